/*
 * pattern_texts.c
 *		Reads the text of many patterns, in any order.
 *
 * Descending the index for each costs several times as much as reading its row, and a hash
 * join would hold all the text in memory. So the index is walked once to note where the rows
 * are, and they are copied in the table's order, as many at a time as a hash join could hold.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "access/genam.h"
#include "access/itup.h"
#include "access/table.h"
#include "access/tableam.h"
#include "catalog/namespace.h"
#include "executor/tuptable.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"

#include "ledger/scan.h"
#include "pg/huge_pages.h"
#include "pg/pattern_texts.h"
#include "pg/radix_sort.h"

/* Passing this many index entries takes about as long as descending again. */
#define MAX_STEPS 32

/* Longer values are usually compressed or kept out of line. */
#define ROW_BYTES 2048

struct PatternTexts
{
	Relation table;
	Relation index;
	Snapshot snapshot;
	IndexScanDesc scan;
	bool positioned; /* the scan is at the first entry from `sought` on, or has ended */
	bool ended;
	int64 sought;
	IndexFetchTableData *fetch;
	TupleTableSlot *row;
	FmgrInfo *look_up;
	MemoryContext batch;
	char *room;
	size_t room_bytes;
};

PatternTexts *
pattern_texts_open(void)
{
	PatternTexts *texts = palloc0(sizeof(PatternTexts));
	Oid schema = LookupExplicitNamespace("snowcost_internal", false);
	Oid table = get_relname_relid("patterns", schema);

	texts->look_up = find_function("snowcost_internal.pattern_name(pg_catalog.int8)");
	texts->batch =
		AllocSetContextCreate(CurrentMemoryContext, "pattern texts", ALLOCSET_DEFAULT_SIZES);

	/* With anything less than the right to the whole table, the executor decides. */
	if (pg_class_aclcheck(table, GetUserId(), ACL_SELECT) != ACLCHECK_OK ||
		check_enable_rls(table, InvalidOid, true) == RLS_ENABLED)
		return texts;
	texts->table = table_open(table, AccessShareLock);
	texts->index = index_open(get_relname_relid("patterns_pkey", schema), AccessShareLock);
	texts->snapshot = RegisterSnapshot(GetActiveSnapshot());
	texts->scan = begin_index_scan(texts->table, texts->index, texts->snapshot, 1);
	texts->scan->xs_want_itup = true;
	texts->fetch = table_index_fetch_begin(texts->table);
	texts->row = table_slot_create(texts->table, NULL);
	return texts;
}

void
pattern_texts_close(PatternTexts *texts)
{
	if (!texts->table)
		return;
	ExecDropSingleTupleTableSlot(texts->row);
	table_index_fetch_end(texts->fetch);
	index_endscan(texts->scan);
	UnregisterSnapshot(texts->snapshot);
	index_close(texts->index, NoLock);
	table_close(texts->table, NoLock);
	texts->table = NULL;
}

static inline int64
current_fingerprint(const PatternTexts *texts)
{
	bool isnull;

	return DatumGetInt64(index_getattr(texts->scan->xs_itup, 1, texts->scan->xs_itupdesc, &isnull));
}

ItemPointerData
locate_pattern(PatternTexts *texts, int64 fingerprint)
{
	ItemPointerData nowhere;
	ScanKeyData key;

	ItemPointerSetInvalid(&nowhere);
	if (!texts->table)
		return nowhere;
	texts->positioned &= fingerprint >= texts->sought;
	for (int steps = 0;
		 texts->positioned && !texts->ended && current_fingerprint(texts) < fingerprint; steps++)
	{
		texts->ended = !index_getnext_tid(texts->scan, ForwardScanDirection);
		texts->positioned = steps < MAX_STEPS;
	}
	if (!texts->positioned)
	{
		ScanKeyInit(&key, 1, BTGreaterEqualStrategyNumber, F_INT8GE, Int64GetDatum(fingerprint));
		index_rescan(texts->scan, &key, 1, NULL, 0);
		texts->ended = !index_getnext_tid(texts->scan, ForwardScanDirection);
		texts->positioned = true;
	}
	texts->sought = fingerprint;
	return !texts->ended && current_fingerprint(texts) == fingerprint ? texts->scan->xs_heaptid
																	  : nowhere;
}

size_t
pattern_batch_size(void)
{
	return Min(get_hash_memory_limit(), MaxAllocSize) / (ROW_BYTES / 2);
}

static void
reserve_room(PatternTexts *texts, size_t bytes)
{
	if (bytes <= texts->room_bytes)
		return;
	if (texts->room)
		pfree(texts->room);
	texts->room = allocate_huge_pages(GetMemoryChunkContext(texts), bytes);
	texts->room_bytes = bytes;
}

/* NULL if the index entry was that of a deleted row. */
static const struct varlena *
stored_pattern(PatternTexts *texts, ItemPointerData place)
{
	bool call_again = false;

	CHECK_FOR_INTERRUPTS();
	if (!ItemPointerIsValid(&place) ||
		!table_index_fetch_tuple(texts->fetch, &place, texts->snapshot, texts->row, &call_again,
								 NULL))
		return NULL;
	slot_getsomeattrs(texts->row, 2);
	return (struct varlena *) DatumGetPointer(texts->row->tts_values[1]);
}

/* A block's rows come in no order, so the processor cannot foresee that many are wanted. */
static inline bool
starts_dense_block(const Ranked *order, size_t i, size_t count)
{
	return (i == 0 || order[i - 1].rank != order[i].rank) && i + 4 < count &&
		   order[i + 4].rank == order[i].rank;
}

const struct varlena **
copy_patterns(PatternTexts *texts, const ItemPointerData *places, size_t count)
{
	MemoryContext caller;
	size_t used = 0;
	const struct varlena **copies;
	Ranked *order;

	reserve_room(texts, Min(count, pattern_batch_size() / 2) * ROW_BYTES);
	MemoryContextReset(texts->batch);
	caller = MemoryContextSwitchTo(texts->batch);
	copies = palloc0(count * sizeof(*copies));
	order = palloc(count * sizeof(Ranked));
	for (size_t i = 0; i < count; i++)
		order[i] = (Ranked){
			ItemPointerIsValid(&places[i]) ? ItemPointerGetBlockNumber(&places[i]) : 0, (uint32) i};
	radix_sort(order, count);
	MemoryContextSwitchTo(caller);

	for (size_t i = 0; i < count; i++)
	{
		const struct varlena *stored = stored_pattern(texts, places[order[i].place]);

		if (stored && starts_dense_block(order, i, count))
			for (int at = 0; at < BLCKSZ; at += 64)
				__builtin_prefetch((char *) TYPEALIGN_DOWN(BLCKSZ, stored) + at, 0, 2);
		if (stored && INTALIGN(VARSIZE_ANY(stored)) <= texts->room_bytes - used)
		{
			copies[order[i].place] = memcpy(texts->room + used, stored, VARSIZE_ANY(stored));
			used += INTALIGN(VARSIZE_ANY(stored));
		}
	}
	return copies;
}

Datum
read_pattern(PatternTexts *texts, int64 fingerprint, const struct varlena *copy)
{
	if (!copy)
		return call_function(texts->look_up, (Datum[]){Int64GetDatum(fingerprint)}).value;
	return PointerGetDatum(VARATT_IS_EXTERNAL(copy)
							   ? detoast_external_attr(unconstify(struct varlena *, copy))
							   : copy);
}
