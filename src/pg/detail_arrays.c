/*
 * detail_arrays.c
 *		Reads and erases single queries in the arrays of query_details.
 */
#include "postgres.h"

#include "fmgr.h"
#include "utils/array.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "pg/compat.h"

typedef struct Elements
{
	Oid type;
	int16 length;
	bool by_value;
	char alignment;

	int count;
	Datum *values;
	bool *nulls;
} Elements;

typedef struct CachedArray
{
	MemoryContext context;
	bool is_read;
	int64 block;
	Elements elements;
} CachedArray;

PG_FUNCTION_INFO_V1(snowcost_element_of);
PG_FUNCTION_INFO_V1(snowcost_erased_at);

static Elements
elements_of(ArrayType *array)
{
	Elements elements = {.type = ARR_ELEMTYPE(array)};

	get_typlenbyvalalign(elements.type, &elements.length, &elements.by_value, &elements.alignment);
	deconstruct_array(array, elements.type, elements.length, elements.by_value, elements.alignment,
					  &elements.values, &elements.nulls, &elements.count);
	return elements;
}

/* element_of(elements, block, place) */
Datum
snowcost_element_of(PG_FUNCTION_ARGS)
{
	CachedArray *cached = fcinfo->flinfo->fn_extra;
	int place = PG_GETARG_INT16(2) - 1;

	if (PG_ARGISNULL(0) || PG_ARGISNULL(1) || PG_ARGISNULL(2))
		PG_RETURN_NULL();
	if (cached == NULL)
	{
		cached = fcinfo->flinfo->fn_extra =
			MemoryContextAllocZero(fcinfo->flinfo->fn_mcxt, sizeof(CachedArray));
		cached->context = AllocSetContextCreate(fcinfo->flinfo->fn_mcxt, "snowcost elements",
												ALLOCSET_DEFAULT_SIZES);
	}
	if (!cached->is_read || cached->block != PG_GETARG_INT64(1))
	{
		MemoryContext caller = MemoryContextSwitchTo(cached->context);

		cached->is_read = false;
		MemoryContextReset(cached->context);
		cached->elements = elements_of(PG_GETARG_ARRAYTYPE_P_COPY(0));
		cached->block = PG_GETARG_INT64(1);
		cached->is_read = true;
		MemoryContextSwitchTo(caller);
	}
	if (place < 0 || place >= cached->elements.count || cached->elements.nulls[place])
		PG_RETURN_NULL();
	return datumCopy(cached->elements.values[place], cached->elements.by_value,
					 cached->elements.length);
}

/* erased_at(elements, places) */
Datum
snowcost_erased_at(PG_FUNCTION_ARGS)
{
	Elements elements = elements_of(PG_GETARG_ARRAYTYPE_P(0));
	Elements places = elements_of(PG_GETARG_ARRAYTYPE_P(1));

	for (int i = 0; i < places.count; i++)
	{
		int place = places.nulls[i] ? -1 : DatumGetInt16(places.values[i]) - 1;

		if (place >= 0 && place < elements.count)
			elements.nulls[place] = true;
	}
	PG_RETURN_ARRAYTYPE_P(construct_md_array(elements.values, elements.nulls, 1, &elements.count,
											 (int[]){1}, elements.type, elements.length,
											 elements.by_value, elements.alignment));
}
