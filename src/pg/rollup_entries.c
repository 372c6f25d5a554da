/*
 * rollup_entries.c
 *		Looks up keys in a day's rollup.
 */
#include "postgres.h"

#include "fmgr.h"
#include "miscadmin.h"

#include "pg/rollup_sums.h"

static int
compare_keys(const void *first, const void *second)
{
	int64 a = *(const int64 *) first;
	int64 b = *(const int64 *) second;

	return (a > b) - (a < b);
}

/*
 * rollup_entries(keys, wanted, entries): the entry beside each wanted key, or NULL.
 * Subscripting in SQL would read the whole stored array again for each.
 */
PG_FUNCTION_INFO_V1(rollup_entries);
Datum
rollup_entries(PG_FUNCTION_ARGS)
{
	ArrayType *entries = PG_GETARG_ARRAYTYPE_P(2);
	int length = element_count(entries);
	int wanted_length = element_count(PG_GETARG_ARRAYTYPE_P(1));
	const int64 *keys = numbers_of(PG_GETARG_ARRAYTYPE_P(0), length);
	const int64 *wanted = numbers_of(PG_GETARG_ARRAYTYPE_P(1), wanted_length);
	ArrayBuildState *result = initArrayResult(ARR_ELEMTYPE(entries), CurrentMemoryContext, false);
	Datum *values;
	bool *nulls;

	deconstruct_array(entries, result->element_type, result->typlen, result->typbyval,
					  result->typalign, &values, &nulls, &length);
	for (int i = 0; i < wanted_length; i++)
	{
		const int64 *found = bsearch(&wanted[i], keys, length, sizeof(int64), compare_keys);

		CHECK_FOR_INTERRUPTS();
		accumArrayResult(result, found ? values[found - keys] : 0, !found || nulls[found - keys],
						 result->element_type, CurrentMemoryContext);
	}
	PG_RETURN_DATUM(makeMdArrayResult(result, wanted_length > 0, &wanted_length, (int[]){1},
									  CurrentMemoryContext, false));
}
