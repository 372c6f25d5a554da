/*
 * details.c
 *		Keeps the columns of queries that costing never reads, a block of queries to a row.
 *
 * A block is a row of query_details with an array for each column; see its table. The arrays are
 * compressed here, as the server would do it, so that a helper can take that on.
 */
#include "postgres.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/toast_internals.h"
#include "utils/array.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "load/details.h"
#include "load/sql.h"
#include "load/writer.h"
#include "pg/compat.h"

/* The columns of query_details. */
enum
{
	BLOCK,
	QUERIES,
	FIRST_ARRAY
};

#define CACHED_BLOCKS 8

/* Erasing rewrites a block, so its places are gathered first. */
#define MAX_ERASURES 200000

typedef struct Block
{
	MemoryContext context;
	int64 number;
	int lengths[MAX_VIEW_COLUMNS]; /* 0 for a column that has no array */
	Datum *values[MAX_VIEW_COLUMNS];
	bool *nulls[MAX_VIEW_COLUMNS];
} Block;

struct Details
{
	const View *queries;
	const View *blocks;
	Writer *writer;
	int64 last_block; /* loads take turns, so nothing else takes the next number */

	/* Positions in a query's row. */
	int first, block, place, hash;
	int count;

	Row *completed;
	Block cache[CACHED_BLOCKS];

	StringInfoData erased_blocks;
	StringInfoData erased_places;
	int erasures;
};

static inline Form_pg_attribute
detail_column(const Details *details, int detail)
{
	return TupleDescAttr(details->queries->descriptor, details->first + detail);
}

/* A copy of the last block up to this number, or NULL. */
static HeapTuple
fetch_block(const Details *details, int64 number)
{
	Relation table = table_open(details->blocks->table, AccessShareLock);
	Relation index = writer_key_index(details->writer);
	Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&key, BLOCK + 1, BTLessEqualStrategyNumber, F_INT8LE, Int64GetDatum(number));
	scan = systable_beginscan_ordered(table, index, snapshot, 1, &key);
	tuple = heap_copytuple(systable_getnext_ordered(scan, BackwardScanDirection));
	systable_endscan_ordered(scan);
	UnregisterSnapshot(snapshot);
	table_close(table, AccessShareLock);
	return tuple;
}

static int64
number_of(const Details *details, HeapTuple block)
{
	bool is_null;

	return DatumGetInt64(heap_getattr(block, BLOCK + 1, details->blocks->descriptor, &is_null));
}

Details *
details_describe(const View *queries)
{
	Details *details = palloc0(sizeof(Details));
	const View *blocks = details->blocks = own_view("query_details");
	bool fits;

	details->queries = queries;
	details->first = queries->ntable_columns;
	details->count = queries->ncolumns - details->first;
	fits = blocks->ncolumns == FIRST_ARRAY + details->count;
	for (int i = 0; fits && i < details->count; i++)
		fits = get_element_type(blocks->columns[FIRST_ARRAY + i].type) ==
			   detail_column(details, i)->atttypid;
	if (!fits)
		elog(ERROR, "table \"%s\" is not as the extension made it", blocks->name);
	details->block = find_column(queries, "details_block");
	details->place = find_column(queries, "details_place");
	details->hash = find_column(queries, "details_hash");
	return details;
}

Details *
details_open(const View *queries)
{
	Details *details = details_describe(queries);
	HeapTuple last;

	details->writer = writer_open(details->blocks);
	if ((last = fetch_block(details, PG_INT64_MAX)) != NULL)
		details->last_block = number_of(details, last);
	details->completed = make_row(queries);
	for (int i = 0; i < CACHED_BLOCKS; i++)
		details->cache[i].context =
			AllocSetContextCreate(CurrentMemoryContext, "snowcost block", ALLOCSET_DEFAULT_SIZES);
	initStringInfo(&details->erased_blocks);
	initStringInfo(&details->erased_places);
	return details;
}

static bool
has_details(const Details *details, const Row *row)
{
	return memchr(row->nulls + details->first, false, details->count) != NULL;
}

static uint64
hash_details(const Details *details, const Row *row)
{
	const Datum *values = row->values + details->first;
	const bool *nulls = row->nulls + details->first;
	uint64 parts[MAX_VIEW_COLUMNS];

	for (int i = 0; i < details->count; i++)
		parts[i] = nulls[i] ? 0
				   : detail_column(details, i)->attbyval
					   ? values[i]
					   : XXH3_64bits(VARDATA_ANY(DatumGetPointer(values[i])),
									 VARSIZE_ANY_EXHDR(DatumGetPointer(values[i])));
	return XXH3_64bits_withSeed(parts, details->count * sizeof(uint64),
								XXH3_64bits(nulls, details->count));
}

static void
set_array(const Details *details, Row *block, int detail, Row **rows, int nrows)
{
	Form_pg_attribute column = detail_column(details, detail);
	Datum values[BATCH_ROWS];
	bool nulls[BATCH_ROWS];
	Datum array, compressed;

	for (int i = 0; i < nrows; i++)
	{
		values[i] = rows[i]->values[details->first + detail];
		nulls[i] = rows[i]->nulls[details->first + detail];
	}
	if (!memchr(nulls, false, nrows))
		return;
	array =
		PointerGetDatum(construct_md_array(values, nulls, 1, &nrows, (int[]){1}, column->atttypid,
										   column->attlen, column->attbyval, column->attalign));
	compressed = toast_compress_datum(
		array, TupleDescAttr(details->blocks->descriptor, FIRST_ARRAY + detail)->attcompression);
	set_value(block, FIRST_ARRAY + detail, DatumGetPointer(compressed) ? compressed : array);
}

Row *
details_pack(const Details *details, Row **rows, int nrows)
{
	Row *members[BATCH_ROWS];
	int nmembers = 0;
	Row *block;

	for (int i = 0; i < nrows; i++)
	{
		Row *row = rows[i];

		row->nulls[details->place] = row->nulls[details->hash] = true;
		if (!has_details(details, row))
			continue;
		members[nmembers++] = row;
		set_value(row, details->place, Int16GetDatum((int16) nmembers));
		set_value(row, details->hash, UInt64GetDatum(hash_details(details, row)));
	}
	if (nmembers == 0)
		return NULL;

	block = make_row(details->blocks);
	set_value(block, QUERIES, Int16GetDatum((int16) nmembers));
	for (int i = 0; i < details->count; i++)
		set_array(details, block, i, members, nmembers);
	return block;
}

/* A helper's block serves only if it holds these rows and no other. */
static Row *
ready_block(const Details *details, Row **rows, int nrows)
{
	Row *block = rows[0]->block;
	int nmembers = 0;

	for (int i = 0; block && i < nrows; i++)
	{
		if (rows[i]->block != block)
			return NULL;
		nmembers += !rows[i]->nulls[details->place];
	}
	return block && nmembers == DatumGetInt16(block->values[QUERIES]) ? block : NULL;
}

void
details_store(Details *details, Row **rows, int nrows)
{
	MemoryContext caller = MemoryContextSwitchTo(writer_row_context(details->writer));
	Row *block = ready_block(details, rows, nrows);

	if (block == NULL)
		block = details_pack(details, rows, nrows);
	MemoryContextSwitchTo(caller);
	for (int i = 0; i < nrows; i++)
	{
		rows[i]->values[details->block] = Int64GetDatum(details->last_block + 1);
		rows[i]->nulls[details->block] = rows[i]->nulls[details->place];
	}
	if (block == NULL)
		return;
	set_value(block, BLOCK, Int64GetDatum(++details->last_block));

	/* At once, because the next batch may bring another version of one of these queries. */
	writer_put(details->writer, block);
	writer_flush(details->writer);
}

static void
read_block(const Details *details, Block *block, int64 number)
{
	HeapTuple tuple = fetch_block(details, number);
	Row *row = make_row(details->blocks);

	if (tuple == NULL || number_of(details, tuple) != number)
		ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
				errmsg("table \"query_details\" lacks block " INT64_FORMAT, number));
	heap_deform_tuple(tuple, details->blocks->descriptor, row->values, row->nulls);
	for (int i = 0; i < details->count; i++)
	{
		Form_pg_attribute column = detail_column(details, i);

		block->lengths[i] = 0;
		if (!row->nulls[FIRST_ARRAY + i])
			deconstruct_array(DatumGetArrayTypePCopy(row->values[FIRST_ARRAY + i]),
							  column->atttypid, column->attlen, column->attbyval, column->attalign,
							  &block->values[i], &block->nulls[i], &block->lengths[i]);
	}
	block->number = number;
}

static const Block *
find_block(Details *details, int64 number)
{
	Block *block = &details->cache[(uint64) number % CACHED_BLOCKS];

	if (block->number != number)
	{
		MemoryContext caller = MemoryContextSwitchTo(block->context);

		MemoryContextReset(block->context);
		read_block(details, block, number);
		MemoryContextSwitchTo(caller);
	}
	return block;
}

const Row *
details_complete(Details *details, const Row *stored, const Row *new_version)
{
	Row *whole = details->completed;
	int first = details->first;

	memcpy(whole->values, stored->values, first * sizeof(Datum));
	memcpy(whole->nulls, stored->nulls, first);
	memset(whole->nulls + first, true, details->count);
	if (stored->nulls[details->block])
		return whole;

	/* Overlapping exports repeat most rows, in any order. Those need no block. */
	if (DatumGetUInt64(stored->values[details->hash]) == hash_details(details, new_version))
	{
		memcpy(whole->values + first, new_version->values + first, details->count * sizeof(Datum));
		memcpy(whole->nulls + first, new_version->nulls + first, details->count);
	}
	else
	{
		const Block *block = find_block(details, DatumGetInt64(stored->values[details->block]));
		int place = DatumGetInt16(stored->values[details->place]) - 1;

		for (int i = 0; i < details->count; i++)
			if (place >= 0 && place < block->lengths[i] && !block->nulls[i][place])
				set_value(whole, first + i, block->values[i][place]);
	}
	return whole;
}

static void
finish_erasures(Details *details)
{
	if (details->erasures == 0)
		return;
	run_sql("SELECT snowcost_internal.erase_details(block, array_agg(place))"
			" FROM unnest(string_to_array($1, ' ', '')::bigint[],"
			"             string_to_array($2, ' ', '')::smallint[]) AS erased (block, place)"
			" GROUP BY block",
			details->erased_blocks.data, details->erased_places.data);
	resetStringInfo(&details->erased_blocks);
	resetStringInfo(&details->erased_places);
	details->erasures = 0;
}

void
details_erase(Details *details, const Row *stored)
{
	if (stored->nulls[details->block])
		return;
	appendStringInfo(&details->erased_blocks, INT64_FORMAT " ",
					 DatumGetInt64(stored->values[details->block]));
	appendStringInfo(&details->erased_places, "%d ", DatumGetInt16(stored->values[details->place]));
	if (++details->erasures == MAX_ERASURES)
		finish_erasures(details);
}

void
details_close(Details *details)
{
	finish_erasures(details);
	writer_close(details->writer);
}
