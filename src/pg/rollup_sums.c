/*-------------------------------------------------------------------------
 *
 * rollup_sums.c
 *	  Prices and sums the daily rollups by key.
 *
 * A rollup holds one day as parallel arrays. Summing them here, rather than
 * unnesting them, keeps a month's entries out of the executor: only the
 * totals, or only the largest of them, become rows.
 *
 * A month can have a million keys, most of them on one day only. The keys are
 * hashes and each day is sorted by them, so the days are summed one narrow
 * range of keys at a time, in a hash table that stays in the processor's cache.
 * When only the largest are wanted, a first pass over the range adds up buckets
 * of keys, and those whose whole bucket is too small are never inserted.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include <math.h>

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/date.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "pg/compat.h"
#include "pg/huge_pages.h"
#include "pg/rollup_sums.h"

/* About this many entries are summed at a time. */
#define RANGE_ENTRIES 1024
#define BUCKETS 1024

/* From here on, arrays are worth keeping in huge pages. */
#define MANY_ENTRIES 50000

#define SH_PREFIX totals
#define SH_ELEMENT_TYPE KeyTotal
#define SH_KEY_TYPE int64
#define SH_KEY key
#define SH_HASH_KEY(table, key) murmurhash32((uint32) (key) ^ (uint32) ((uint64) (key) >> 32))
#define SH_EQUAL(table, a, b) ((a) == (b))
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

typedef struct ServicePrices
{
	double price[SERVICES];
	bool wanted[SERVICES];
} ServicePrices;

/* Any array but the keys may be NULL. */
typedef struct Rollup
{
	DateADT day;
	int length;
	const int64 *keys;
	const int64 *queries;
	const int64 *execution_ms;
	const double *naive_credits;
	const double *credits[SERVICES];
	ServicePrices prices;
	ServicePrices other_prices;
} Rollup;

/* The largest totals so far. */
typedef struct Leaders
{
	KeyTotal *totals;
	size_t count;
	size_t capacity;
	size_t top;
	bool trimmed; /* totals[top - 1] is the one to beat */
} Leaders;

typedef struct KeyedTotal
{
	int64 key;
	const KeyTotal *total;
} KeyedTotal;

/* Upper bounds for every key that falls in it. */
typedef struct Bucket
{
	double cost;
	double credits;
} Bucket;

int
element_count(ArrayType *array)
{
	return ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array));
}

static void
check_length(ArrayType *array, int length)
{
	if (element_count(array) != length)
		ereport(ERROR, (errcode(ERRCODE_ARRAY_SUBSCRIPT_ERROR),
						errmsg("rollup array has %d elements instead of %d", element_count(array),
							   length)));
}

const void *
numbers_of(ArrayType *array, int length)
{
	check_length(array, length);
	if (array_contains_nulls(array))
		ereport(ERROR, (errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
						errmsg("rollup array must not contain nulls")));
	return ARR_DATA_PTR(array);
}

/* Keeps the elements of an array, if one is given. */
static const void *
keep_numbers(RollupSums *sums, NullableDatum argument, int length)
{
	size_t bytes = length * sizeof(int64);
	ArrayType *array;

	if (argument.isnull)
		return NULL;
	if (!sums->room || bytes > sums->room_bytes)
	{
		sums->room_bytes = sums->entries < MANY_ENTRIES ? bytes : Max(bytes, 16 * HUGE_PAGE_BYTES);
		sums->room = allocate_huge_pages(CurrentMemoryContext, sums->room_bytes);
	}
	array = DatumGetArrayTypeP(argument.value);
	memcpy(sums->room, numbers_of(array, length), bytes);
	if (PointerGetDatum(array) != argument.value)
		pfree(array);
	sums->room_bytes -= bytes;
	sums->room += bytes;
	return sums->room - bytes;
}

/* A NULL price leaves its service out. */
static ServicePrices
service_prices(NullableDatum prices)
{
	ServicePrices result = {0};
	ArrayType *array;
	Datum *values;
	bool *nulls;
	int length;

	if (prices.isnull)
		return result;
	array = DatumGetArrayTypeP(prices.value);
	check_length(array, SERVICES);
	deconstruct_array(array, FLOAT8OID, sizeof(float8), FLOAT8PASSBYVAL, TYPALIGN_DOUBLE, &values,
					  &nulls, &length);
	for (int service = 0; service < SERVICES; service++)
	{
		result.wanted[service] = !nulls[service];
		result.price[service] = nulls[service] ? 0 : DatumGetFloat8(values[service]);
	}
	return result;
}

static Rollup *
read_rollup(RollupSums *sums, const NullableDatum *arguments)
{
	Rollup *rollup = palloc0(sizeof(Rollup));
	ArrayType *keys = DatumGetArrayTypeP(arguments[ROLLUP_KEYS].value);

	rollup->day = arguments[ROLLUP_DAY].isnull ? DATEVAL_NOBEGIN
											   : DatumGetDateADT(arguments[ROLLUP_DAY].value);
	rollup->length = element_count(keys);
	rollup->keys = keep_numbers(sums, (NullableDatum){PointerGetDatum(keys)}, rollup->length);
	if (PointerGetDatum(keys) != arguments[ROLLUP_KEYS].value)
		pfree(keys);
	for (int i = 1; i < rollup->length; i++)
		if (rollup->keys[i] < rollup->keys[i - 1])
			ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
							errmsg("rollup keys must be in ascending order")));
	rollup->prices = service_prices(arguments[ROLLUP_PRICES]);
	rollup->other_prices = service_prices(arguments[ROLLUP_OTHER_PRICES]);
	for (int service = 0; service < SERVICES; service++)
		if (rollup->prices.wanted[service])
			rollup->credits[service] =
				keep_numbers(sums, arguments[ROLLUP_CREDITS + service], rollup->length);

	/* Where a day's services are in several currencies, its queries count under that of compute. */
	if (rollup->prices.wanted[0])
	{
		rollup->queries = keep_numbers(sums, arguments[ROLLUP_QUERIES], rollup->length);
		rollup->naive_credits = keep_numbers(sums, arguments[ROLLUP_NAIVE_CREDITS], rollup->length);
		rollup->execution_ms = keep_numbers(sums, arguments[ROLLUP_EXECUTION_MS], rollup->length);
	}
	return rollup;
}

void
add_rollup(RollupSums *sums, const NullableDatum *arguments)
{
	Rollup *rollup;

	if (arguments[ROLLUP_KEYS].isnull)
		return;
	rollup = read_rollup(sums, arguments);
	sums->rollups = lappend(sums->rollups, rollup);
	sums->entries += rollup->length;
}

PG_FUNCTION_INFO_V1(sum_rollups_step);
Datum
sum_rollups_step(PG_FUNCTION_ARGS)
{
	NullableDatum top = fcinfo->args[1 + ROLLUP_ARGUMENTS];
	MemoryContext context;
	RollupSums *sums;

	if (!AggCheckCallContext(fcinfo, &context))
		elog(ERROR, "sum_rollups_step called outside an aggregate");
	context = MemoryContextSwitchTo(context);
	if (PG_ARGISNULL(0))
	{
		sums = palloc0(sizeof(RollupSums));
		sums->top = top.isnull ? PG_INT32_MAX : Max(DatumGetInt32(top.value), 0);
	}
	else
		sums = (RollupSums *) PG_GETARG_POINTER(0);

	add_rollup(sums, &fcinfo->args[1]);
	MemoryContextSwitchTo(context);
	PG_RETURN_POINTER(sums);
}

static inline size_t
bucket_of(int64 key)
{
	return (uint64) key % BUCKETS;
}

/* Where the entries from `start` on whose keys are at most `last_key` end. */
static int
range_end(const Rollup *rollup, int start, int64 last_key)
{
	int end = start;

	while (end < rollup->length && rollup->keys[end] <= last_key)
		end++;
	return end;
}

static void
add_to_buckets(Bucket *buckets, const Rollup *rollup, int start, int end)
{
	for (int service = 0; service < SERVICES; service++)
	{
		const double *credits = rollup->credits[service];
		double price = rollup->prices.price[service];

		for (int i = start; credits != NULL && i < end; i++)
		{
			Bucket *bucket = &buckets[bucket_of(rollup->keys[i])];

			bucket->cost += fabs(credits[i] * price);
			bucket->credits += fabs(credits[i]);
		}
	}
}

/* The margin allows for sums taken in another order. */
static inline bool
cannot_beat(const Bucket *bucket, const KeyTotal *total)
{
	const double margin = 1 + 1e-9;

	if (bucket->cost == 0 && total->cost == 0)
		return bucket->credits * margin < total->credits;
	return bucket->cost * margin < total->cost;
}

static void
add_entry(totals_hash *totals, const Rollup *rollup, int entry)
{
	bool found;
	KeyTotal *total = totals_insert(totals, rollup->keys[entry], &found);

	CHECK_FOR_INTERRUPTS();
	if (!found)
		*total =
			(KeyTotal){.key = total->key, .last_day = DATEVAL_NOBEGIN, .status = total->status};
	for (int service = 0; service < SERVICES; service++)
	{
		double credits;

		if (rollup->credits[service] == NULL)
			continue;
		credits = rollup->credits[service][entry];
		total->credits += credits;
		total->cost += credits * rollup->prices.price[service];
		total->other_cost += credits * rollup->other_prices.price[service];
	}
	if (rollup->queries != NULL && rollup->queries[entry] > 0)
	{
		total->queries += rollup->queries[entry];
		total->last_day = Max(total->last_day, rollup->day);
	}
	if (rollup->naive_credits != NULL)
		total->naive_credits += rollup->naive_credits[entry];
	if (rollup->execution_ms != NULL)
		total->execution_ms += rollup->execution_ms[entry];
}

/* Sums the keys up to `last_key` that could beat `least`, if given, and moves each rollup's `next`
 * past the range. */
static void
sum_range(totals_hash *totals, const List *rollups, int *next, int64 last_key,
		  const KeyTotal *least)
{
	Bucket buckets[BUCKETS] = {0};

	for (int i = 0; least != NULL && i < list_length(rollups); i++)
		add_to_buckets(buckets, list_nth(rollups, i), next[i],
					   range_end(list_nth(rollups, i), next[i], last_key));
	for (int i = 0; i < list_length(rollups); i++)
	{
		const Rollup *rollup = list_nth(rollups, i);
		int entry = next[i];

		CHECK_FOR_INTERRUPTS();
		for (; entry < rollup->length && rollup->keys[entry] <= last_key; entry++)
			if (least == NULL || !cannot_beat(&buckets[bucket_of(rollup->keys[entry])], least))
				add_entry(totals, rollup, entry);
		next[i] = entry;
	}
}

/* Dearest first. Naive credits rank what no meter has priced. */
static int
compare_totals(const void *first, const void *second)
{
	const KeyTotal *a = first;
	const KeyTotal *b = second;

	CHECK_FOR_INTERRUPTS();
	if (a->cost != b->cost)
		return a->cost > b->cost ? -1 : 1;
	if (a->credits != b->credits)
		return a->credits > b->credits ? -1 : 1;
	if (a->naive_credits != b->naive_credits)
		return a->naive_credits > b->naive_credits ? -1 : 1;
	return (a->key > b->key) - (a->key < b->key);
}

static void
trim_leaders(Leaders *leaders)
{
	if (leaders->count <= leaders->top)
		return;
	qsort(leaders->totals, leaders->count, sizeof(KeyTotal), compare_totals);
	leaders->count = leaders->top;
	leaders->trimmed = true;
}

static void
offer_total(Leaders *leaders, const KeyTotal *total)
{
	if (leaders->trimmed && compare_totals(total, &leaders->totals[leaders->top - 1]) > 0)
		return;
	if (leaders->count == leaders->capacity)
	{
		leaders->capacity *= 2;
		leaders->totals =
			repalloc_huge(leaders->totals, mul_size(leaders->capacity, sizeof(KeyTotal)));
	}
	leaders->totals[leaders->count++] = *total;
	if (leaders->count / 2 >= leaders->top)
		trim_leaders(leaders);
}

/* Days in order, so that the last digits of a sum do not depend on the plan. */
static int
compare_rollups(const ListCell *first, const ListCell *second)
{
	const Rollup *a = lfirst(first);
	const Rollup *b = lfirst(second);

	return (a->day > b->day) - (a->day < b->day);
}

#define ST_SORT sort_by_key
#define ST_ELEMENT_TYPE KeyedTotal
#define ST_COMPARE(a, b) (((a)->key > (b)->key) - ((a)->key < (b)->key))
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

/* Offers the totals that are not empty to the leaders, or without those hands them over in order.
 */
static void
pass_on_totals(totals_hash *totals, Leaders *leaders, TotalHandler handler, void *state)
{
	KeyedTotal *keyed = palloc(mul_size(totals->members, sizeof(KeyedTotal)));
	size_t count = 0;
	totals_iterator iterator;
	KeyTotal *total;

	totals_start_iterate(totals, &iterator);
	while ((total = totals_iterate(totals, &iterator)) != NULL)
		if (total->queries != 0 || total->credits != 0)
			keyed[count++] = (KeyedTotal){total->key, total};
	if (leaders == NULL)
		sort_by_key(keyed, count);
	for (size_t i = 0; i < count; i++)
		if (leaders != NULL)
			offer_total(leaders, keyed[i].total);
		else
			handler(keyed[i].total, state);
	pfree(keyed);
}

static void
sum_ranges(const RollupSums *sums, Leaders *leaders, TotalHandler handler, void *state)
{
	List *rollups = list_copy(sums->rollups);
	int *next = palloc0(mul_size(list_length(rollups), sizeof(int)));
	uint64 ranges = sums->entries / Max(RANGE_ENTRIES, 16 * (uint64) list_length(rollups)) + 1;
	totals_hash *totals = totals_create(CurrentMemoryContext, 64, NULL);

	list_sort(rollups, compare_rollups);
	for (uint64 range = 1; range <= ranges; range++)
	{
		int64 last_key = range == ranges
							 ? PG_INT64_MAX
							 : (int64) (PG_UINT64_MAX / ranges * range + (uint64) PG_INT64_MIN);

		sum_range(totals, rollups, next, last_key,
				  leaders && leaders->trimmed ? &leaders->totals[leaders->top - 1] : NULL);
		if (totals->members == 0)
			continue;
		pass_on_totals(totals, leaders, handler, state);
		if (totals->members < totals->size / 8)
		{
			/* Pruning has set in, and a smaller table is quicker to go through. */
			uint32 members = totals->members;

			totals_destroy(totals);
			totals = totals_create(CurrentMemoryContext, 2 * members, NULL);
		}
		else
			totals_reset(totals);
	}
}

void
each_total(const RollupSums *sums, TotalHandler handler, void *state)
{
	sum_ranges(sums, NULL, handler, state);
}

/* The largest totals that are not empty, in no particular order. */
static Leaders
largest_totals(const RollupSums *sums)
{
	Leaders leaders = {.totals = palloc(sizeof(KeyTotal)), .capacity = 1, .top = sums->top};

	if (sums->top > 0)
		sum_ranges(sums, &leaders, NULL, NULL);
	trim_leaders(&leaders);
	return leaders;
}

PG_FUNCTION_INFO_V1(sum_rollups_final);
Datum
sum_rollups_final(PG_FUNCTION_ARGS)
{
	Oid row_type = get_element_type(get_func_rettype(fcinfo->flinfo->fn_oid));
	TupleDesc descriptor = lookup_rowtype_tupdesc_copy(row_type, -1);
	Leaders leaders = largest_totals((RollupSums *) PG_GETARG_POINTER(0));
	Datum *rows = palloc(mul_size(leaders.count, sizeof(Datum)));

	for (size_t i = 0; i < leaders.count; i++)
	{
		const KeyTotal *total = &leaders.totals[i];
		bool nulls[KEY_TOTAL_FIELDS] = {0};
		Datum values[KEY_TOTAL_FIELDS] = {
			Int64GetDatum(total->key),			Int64GetDatum(total->queries),
			Float8GetDatum(total->credits),		Float8GetDatum(total->cost),
			Float8GetDatum(total->other_cost),	Float8GetDatum(total->naive_credits),
			Int64GetDatum(total->execution_ms), DateADTGetDatum(total->last_day)};

		CHECK_FOR_INTERRUPTS();
		rows[i] = HeapTupleGetDatum(heap_form_tuple(descriptor, values, nulls));
	}
	PG_RETURN_ARRAYTYPE_P(
		construct_array(rows, (int) leaders.count, row_type, -1, false, TYPALIGN_DOUBLE));
}
