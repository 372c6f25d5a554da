/*
 * run_sort.c
 *		Sorts labelled runs by warehouse and start, on disk beyond a memory budget.
 *
 * Runs are gathered by warehouse-hour, and tuplesort orders those batches. As
 * query histories are roughly in order of time, it sees hundreds of times
 * fewer tuples than there are runs. Each hour is then sorted in memory.
 */
#include "postgres.h"

#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "executor/tuptable.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/tuplesort.h"

#include "pg/compat.h"
#include "pg/record_queue.h"
#include "pg/run_sort.h"

/* What is gathered stays in the processor's cache, unless shuffled rows make the batches small. */
#define FIRST_GATHERED_BYTES (512 * 1024)
#define SMALL_BATCH_BYTES 2048
#define MAX_GATHERED_BYTES (16 * 1024 * 1024)

/* Room for the varlena header, keeping the records aligned. */
#define BATCH_HEADER MAXALIGN(VARHDRSZ)

typedef struct Batch
{
	int64 key;
	char status;
	StringInfoData records;
} Batch;

#define SH_PREFIX batches
#define SH_ELEMENT_TYPE Batch
#define SH_KEY_TYPE int64
#define SH_KEY key
#define SH_HASH_KEY(table, key) murmurhash32((uint32) (key) + (uint32) ((key) >> 32) * 0x9e3779b1U)
#define SH_EQUAL(table, a, b) ((a) == (b))
#define SH_SCOPE static inline pg_attribute_unused()
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

struct RunSort
{
	Tuplesortstate *tuples; /* (key, batch) */
	TupleTableSlot *written;
	TupleTableSlot *read; /* the next batch; empty after the last */

	MemoryContext context; /* of the batches being gathered, or the hour being read */
	batches_hash *batches;
	size_t gathered;
	size_t gather_limit;
	size_t highest_limit;

	const LabelledRun **hour;
	uint32 *order;
	size_t count;
	size_t next;
};

/* Every valid timestamp's hour fits the lower half. */
static inline int64
batch_key(int warehouse, int64 start)
{
	return (int64) warehouse << 32 | ((uint64) start - (uint64) MIN_TIMESTAMP) / USECS_PER_HOUR;
}

RunSort *
run_sort_begin(int kilobytes)
{
	RunSort *sort = palloc0(sizeof(RunSort));
	TupleDesc columns = CreateTemplateTupleDesc(2);
	AttrNumber key = 1;
	Oid less = Int8LessOperator;
	Oid collation = InvalidOid;
	bool nulls_first = false;

	TupleDescInitEntry(columns, 1, "key", INT8OID, -1, 0);
	TupleDescInitEntry(columns, 2, "batch", BYTEAOID, -1, 0);
	sort->tuples = tuplesort_begin_heap(columns, 1, &key, &less, &collation, &nulls_first,
										kilobytes, NULL, TUPLESORT_NONE);
	sort->written = MakeSingleTupleTableSlot(columns, &TTSOpsVirtual);
	sort->read = MakeSingleTupleTableSlot(columns, &TTSOpsMinimalTuple);
	sort->context = AllocSetContextCreate(CurrentMemoryContext, "runs", ALLOCSET_DEFAULT_SIZES);
	sort->batches = batches_create(sort->context, 64, NULL);
	sort->highest_limit = Min((size_t) kilobytes * 1024 / 4, MAX_GATHERED_BYTES);
	sort->gather_limit = Min(sort->highest_limit, FIRST_GATHERED_BYTES);
	return sort;
}

static void
hand_over_batches(RunSort *sort)
{
	batches_iterator iterator;
	Batch *batch;

	batches_start_iterate(sort->batches, &iterator);
	while ((batch = batches_iterate(sort->batches, &iterator)) != NULL)
	{
		SET_VARSIZE(batch->records.data, batch->records.len);
		ExecClearTuple(sort->written);
		sort->written->tts_values[0] = Int64GetDatum(batch->key);
		sort->written->tts_values[1] = PointerGetDatum(batch->records.data);
		sort->written->tts_isnull[0] = sort->written->tts_isnull[1] = false;
		tuplesort_puttupleslot(sort->tuples, ExecStoreVirtualTuple(sort->written));
	}
	if (sort->gathered < (size_t) sort->batches->members * SMALL_BATCH_BYTES)
		sort->gather_limit = Min(2 * sort->gather_limit, sort->highest_limit);
	MemoryContextReset(sort->context);
	sort->batches = batches_create(sort->context, 64, NULL);
	sort->gathered = 0;
}

LabelledRun *
run_sort_add(RunSort *sort, int warehouse, int64 start, size_t label_size)
{
	size_t size = offsetof(LabelledRun, label) + label_size;
	bool found;
	Batch *batch;

	if (sort->gathered >= sort->gather_limit)
		hand_over_batches(sort);
	batch = batches_insert(sort->batches, batch_key(warehouse, start), &found);
	if (!found)
	{
		/* Smaller than a StringInfo starts out, since shuffled rows make a batch each. */
		batch->records = (StringInfoData){
			.data = MemoryContextAllocZero(sort->context, 128), .len = BATCH_HEADER, .maxlen = 128};
		sort->gathered += sizeof(Batch);
	}
	sort->gathered += size;
	return append_record(&batch->records, size);
}

static void
read_batch(RunSort *sort)
{
	if (tuplesort_gettupleslot(sort->tuples, true, false, sort->read, NULL))
		slot_getallattrs(sort->read);
}

void
run_sort_perform(RunSort *sort)
{
	hand_over_batches(sort);
	tuplesort_performsort(sort->tuples);
	read_batch(sort);
}

/* Copies the records of the batch that was read, which aligns them. */
static StringInfoData
copy_batch(RunSort *sort)
{
	Pointer batch = DatumGetPointer(sort->read->tts_values[1]);
	int padding = BATCH_HEADER - VARHDRSZ;
	int size = VARSIZE_ANY_EXHDR(batch) - padding;
	StringInfoData records = {.data = MemoryContextAlloc(sort->context, size), .len = size};

	memcpy(records.data, VARDATA_ANY(batch) + padding, size);
	return records;
}

static void
read_hour(RunSort *sort)
{
	int64 key = DatumGetInt64(sort->read->tts_values[0]);
	size_t capacity = 64;
	MemoryContext outer;
	CausalRun *runs;

	MemoryContextReset(sort->context);
	sort->hour = MemoryContextAlloc(sort->context, capacity * sizeof(LabelledRun *));
	sort->count = sort->next = 0;
	for (; !TTS_EMPTY(sort->read) && DatumGetInt64(sort->read->tts_values[0]) == key;
		 read_batch(sort))
	{
		StringInfoData records = copy_batch(sort);
		const LabelledRun *run;

		CHECK_FOR_INTERRUPTS();
		while ((run = next_record(&records)) != NULL)
		{
			if (sort->count == capacity)
			{
				capacity *= 2;
				sort->hour = repalloc(sort->hour, capacity * sizeof(LabelledRun *));
			}
			sort->hour[sort->count++] = run;
		}
		if (sort->count > MAX_RUNS_IN_HOUR)
			ereport(ERROR,
					(errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
					 errmsg("more than %d queries start on one warehouse in one hour",
							MAX_RUNS_IN_HOUR),
					 errhint("Check the queries for repeated rows and for damaged start times.")));
	}

	outer = MemoryContextSwitchTo(sort->context);
	runs = palloc(sort->count * sizeof(CausalRun));
	for (size_t i = 0; i < sort->count; i++)
		runs[i] = without_label(sort->hour[i]);
	sort->order = causal_order(runs, sort->count);
	MemoryContextSwitchTo(outer);
}

const LabelledRun *
run_sort_next(RunSort *sort, int warehouse)
{
	if (sort->next == sort->count)
	{
		if (TTS_EMPTY(sort->read) || DatumGetInt64(sort->read->tts_values[0]) >> 32 != warehouse)
			return NULL;
		read_hour(sort);
	}
	return sort->hour[sort->order[sort->next++]];
}

void
run_sort_end(RunSort *sort)
{
	ExecDropSingleTupleTableSlot(sort->read);
	ExecDropSingleTupleTableSlot(sort->written);
	tuplesort_end(sort->tuples);
	MemoryContextDelete(sort->context);
}
