/*
 * writer.c
 *		Writes rows into a view's table, merging each with the version already there.
 *
 * INSERT ... ON CONFLICT takes more than twice as long as COPY. Instead rows are gathered in
 * batches, sorted by key, matched against the unique index in one walk, and inserted as COPY does
 * it. A changed row is deleted and inserted again. Loads take turns, so nothing can come between
 * the walk and the insert.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/heapam.h"
#include "access/itup.h"
#include "access/relscan.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/index.h"
#include "executor/executor.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"
#include "utils/sortsupport.h"
#include "utils/typcache.h"

#include "load/details.h"
#include "load/stale_days.h"
#include "load/writer.h"
#include "pg/compat.h"

#define STEPS_BEFORE_DESCENT 32
#define BATCH_BYTES (4 * 1024 * 1024)

struct Writer
{
	const View *view;
	MemoryContext context;
	MemoryContext row_context;
	MemoryContext scratch;
	Deriver *deriver; /* these three only for queries */
	Writer *patterns;
	Details *details;
	StaleDays *stale_days;

	Relation table;
	EState *executor;
	ResultRelInfo *target;
	BulkInsertState bulk;
	TupleTableSlot *row_slot; /* shows a Row to the executor */
	TupleTableSlot *tuple_slots[BATCH_ROWS];

	Relation key_index;
	IndexInfo *key_info;
	int nkeys;
	SortSupportData key_order[MAX_KEY_COLUMNS];
	ScanKeyData equal_to[MAX_KEY_COLUMNS];
	bool has_scattered_keys; /* hashes, of which no two lie close together */
	ScanKeyData at_least;	 /* for the key's last column */

	Row *rows[BATCH_ROWS];
	int nrows;
};

/* A walk through the index entries whose key differs from some row's only in the last column. */
typedef struct Walk
{
	IndexScanDesc scan;
	const Row *begun_at; /* NULL at first */
	bool has_entry;
	Datum last_key; /* of that entry */
	bool last_key_is_null;
	TupleTableSlot *slot;
} Walk;

static void
check_privileges(const View *view)
{
	static const AclMode needed[] = {ACL_SELECT, ACL_INSERT, ACL_DELETE};

	for (size_t i = 0; i < lengthof(needed); i++)
		if (pg_class_aclcheck(view->table, GetUserId(), needed[i]) != ACLCHECK_OK)
			aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_TABLE, view->name);
	if (check_enable_rls(view->table, InvalidOid, false) == RLS_ENABLED)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot load into table \"%s\" under row-level security", view->name));
}

static void
prepare_scan_key(Relation index, int column, StrategyNumber strategy, ScanKey key)
{
	Oid type = index->rd_opcintype[column];
	Oid operator= get_opfamily_member(index->rd_opfamily[column], type, type, strategy);

	ScanKeyEntryInitialize(key, 0, column + 1, strategy, InvalidOid, index->rd_indcollation[column],
						   get_opcode(operator), 0);
}

static void
prepare_key(Writer *writer)
{
	Relation index = writer->key_index = index_open(writer->view->key_index, RowExclusiveLock);

	writer->key_info = BuildIndexInfo(index);
	writer->nkeys = IndexRelationGetNumberOfKeyAttributes(index);
	if (writer->nkeys > MAX_KEY_COLUMNS)
		elog(ERROR, "the key of table \"%s\" is too long", writer->view->name);
	for (int i = 0; i < writer->nkeys; i++)
	{
		SortSupport order = &writer->key_order[i];

		order->ssup_cxt = CurrentMemoryContext;
		order->ssup_collation = index->rd_indcollation[i];
		PrepareSortSupportFromOrderingOp(
			lookup_type_cache(TupleDescAttr(RelationGetDescr(index), i)->atttypid, TYPECACHE_LT_OPR)
				->lt_opr,
			order);
		prepare_scan_key(index, i, BTEqualStrategyNumber, &writer->equal_to[i]);
	}
	prepare_scan_key(index, writer->nkeys - 1, BTGreaterEqualStrategyNumber, &writer->at_least);
}

Writer *
writer_open(const View *view)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "snowcost writer", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	Writer *writer = palloc0(sizeof(Writer));

	check_privileges(view);
	writer->view = view;
	writer->has_scattered_keys = view->kind == VIEW_OWN;
	writer->context = context;
	/* Its first block outlives a reset, so that batches do not go back to malloc. */
	writer->row_context =
		AllocSetContextCreate(context, "snowcost rows", BATCH_BYTES, BATCH_BYTES, BATCH_BYTES);
	writer->scratch = AllocSetContextCreate(context, "snowcost merge", ALLOCSET_DEFAULT_SIZES);
	if (view->kind == VIEW_QUERIES)
	{
		writer->deriver = deriver_create(view);
		writer->patterns = writer_open(own_view("patterns"));
		writer->details = details_open(view);
	}
	writer->stale_days = stale_days_create(view);

	writer->table = table_open(view->table, RowExclusiveLock);
	writer->executor = CreateExecutorState();
	writer->target = makeNode(ResultRelInfo);
	InitResultRelInfo(writer->target, writer->table, 0, NULL, 0);
	ExecOpenIndices(writer->target, false);
	writer->bulk = GetBulkInsertState();
	writer->row_slot = MakeSingleTupleTableSlot(
		CreateTupleDescCopy(RelationGetDescr(writer->table)), &TTSOpsVirtual);
	prepare_key(writer);
	MemoryContextSwitchTo(caller);
	return writer;
}

void
writer_close(Writer *writer)
{
	writer_flush(writer);
	if (writer->view->kind == VIEW_QUERIES)
	{
		writer_close(writer->patterns);
		details_close(writer->details);
	}
	stale_days_store(writer->stale_days);
	FreeBulkInsertState(writer->bulk);
	table_finish_bulk_insert(writer->table, 0);
	ExecCloseIndices(writer->target);
	FreeExecutorState(writer->executor);
	index_close(writer->key_index, NoLock);
	table_close(writer->table, NoLock);
	MemoryContextDelete(writer->context);
}

MemoryContext
writer_row_context(Writer *writer)
{
	return writer->row_context;
}

Relation
writer_key_index(Writer *writer)
{
	return writer->key_index;
}

static TupleTableSlot *
show_row(Writer *writer, const Row *row)
{
	TupleTableSlot *slot = ExecClearTuple(writer->row_slot);

	slot->tts_values = row->values;
	slot->tts_isnull = row->nulls;
	return ExecStoreVirtualTuple(slot);
}

/* Computed parts of the key last until the next flush. */
void
writer_set_key(Writer *writer, Row *row)
{
	TupleTableSlot *slot = show_row(writer, row);

	GetPerTupleExprContext(writer->executor)->ecxt_scantuple = slot;
	FormIndexDatum(writer->key_info, slot, writer->executor, row->keys, row->key_nulls);
}

static inline int
compare_keys(Writer *writer, const Row *a, const Row *b, int first, int end)
{
	int order = 0;

	for (int i = first; i < end && order == 0; i++)
		order = ApplySortComparator(a->keys[i], a->key_nulls[i], b->keys[i], b->key_nulls[i],
									&writer->key_order[i]);
	return order;
}

bool
writer_same_key(Writer *writer, const Row *a, const Row *b)
{
	return compare_keys(writer, a, b, 0, writer->nkeys) == 0;
}

static int
compare_rows(const void *a, const void *b, void *writer)
{
	return compare_keys(writer, *(Row *const *) a, *(Row *const *) b, 0,
						((Writer *) writer)->nkeys);
}

static void
step(Writer *writer, Walk *walk)
{
	IndexScanDesc scan = walk->scan;

	walk->has_entry = index_getnext_tid(scan, ForwardScanDirection) != NULL;
	if (walk->has_entry)
		walk->last_key =
			index_getattr(scan->xs_itup, writer->nkeys, scan->xs_itupdesc, &walk->last_key_is_null);
}

/* Compares the walk's entry with a row. The end of the walk is greater than any. */
static int
compare_entry(Writer *writer, const Walk *walk, const Row *row)
{
	int last = writer->nkeys - 1;

	return walk->has_entry
			   ? ApplySortComparator(walk->last_key, walk->last_key_is_null, row->keys[last],
									 row->key_nulls[last], &writer->key_order[last])
			   : 1;
}

static void
begin_walk(Writer *writer, Walk *walk, const Row *row)
{
	int last = writer->nkeys - 1;
	ScanKeyData keys[MAX_KEY_COLUMNS];

	for (int i = 0; i <= last; i++)
	{
		if (row->key_nulls[i])
			ScanKeyEntryInitialize(&keys[i], SK_ISNULL | SK_SEARCHNULL, i + 1, InvalidStrategy,
								   InvalidOid, InvalidOid, InvalidOid, 0);
		else
		{
			keys[i] =
				i == last && !writer->has_scattered_keys ? writer->at_least : writer->equal_to[i];
			keys[i].sk_argument = row->keys[i];
		}
	}
	index_rescan(walk->scan, keys, writer->nkeys, NULL, 0);
	walk->begun_at = row;
	step(writer, walk);
}

/*
 * Whether the row is stored; it is then in the walk's slot. Rows whose keys lie close together
 * share one descent of the index, and only a match is looked up in the table.
 */
static bool
find_stored(Writer *writer, Walk *walk, const Row *row)
{
	int last = writer->nkeys - 1;
	int order;

	if (!walk->begun_at || writer->has_scattered_keys || row->key_nulls[last] ||
		compare_keys(writer, walk->begun_at, row, 0, last) != 0)
		begin_walk(writer, walk, row);
	for (int steps = 0; (order = compare_entry(writer, walk, row)) <= 0; steps++)
	{
		if (order == 0 && index_fetch_heap(walk->scan, walk->slot))
			return true;
		if (order < 0 && steps == STEPS_BEFORE_DESCENT)
			begin_walk(writer, walk, row);
		else
			step(writer, walk);
	}
	return false;
}

static MergeResult
merge_into(Writer *writer, Row *row, const Datum *values, const bool *nulls)
{
	MemoryContext caller = MemoryContextSwitchTo(writer->scratch);
	MergeResult result = merge_rows(writer->view, row, values, nulls, writer->row_context);

	MemoryContextSwitchTo(caller);
	MemoryContextReset(writer->scratch);
	row->is_derived = false;
	row->block = NULL;
	return result;
}

/* Merges the row with its stored version, if any. Returns whether it is to be inserted. */
static bool
reconcile(Writer *writer, Walk *walk, Row *row)
{
	TupleTableSlot *stored = walk->slot;
	Row other;
	MergeResult result;

	if (!find_stored(writer, walk, row))
	{
		stale_days_mark(writer->stale_days, row->values, row->nulls);
		if (row->tally)
			row->tally->added++;
		return true;
	}

	slot_getallattrs(stored);
	other = (Row){stored->tts_values, stored->tts_isnull};
	if (writer->details)
		other = *details_complete(writer->details, &other, row);
	result = merge_into(writer, row, other.values, other.nulls);
	if (result == MERGE_CHANGED)
	{
		stale_days_mark(writer->stale_days, stored->tts_values, stored->tts_isnull);
		stale_days_mark(writer->stale_days, row->values, row->nulls);
		if (row->tally)
			row->tally->replaced++;
	}
	if (result != MERGE_SAME)
	{
		CheckCmdReplicaIdentity(writer->table, CMD_DELETE);
		simple_table_tuple_delete(writer->table, &stored->tts_tid, walk->scan->xs_snapshot);
		if (writer->details)
			details_erase(writer->details, &other);
	}
	return result != MERGE_SAME;
}

/* Leaves in the batch the rows that are to be inserted. */
static void
reconcile_batch(Writer *writer)
{
	/* The latest, to see what the load that this one waited for has written. */
	Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
	Walk walk = {.scan =
					 begin_index_scan(writer->table, writer->key_index, snapshot, writer->nkeys),
				 .slot = table_slot_create(writer->table, NULL)};
	int kept = 0;

	walk.scan->xs_want_itup = true;
	for (int next = 0; next < writer->nrows;)
	{
		Row *row = writer->rows[next++];

		now_storing(row);
		CHECK_FOR_INTERRUPTS();
		for (; next < writer->nrows && writer_same_key(writer, row, writer->rows[next]); next++)
			merge_into(writer, row, writer->rows[next]->values, writer->rows[next]->nulls);
		if (reconcile(writer, &walk, row))
			writer->rows[kept++] = row;
	}
	writer->nrows = kept;
	ExecDropSingleTupleTableSlot(walk.slot);
	index_endscan(walk.scan);
	UnregisterSnapshot(snapshot);
}

static void
insert_batch(Writer *writer)
{
	TupleDesc descriptor = writer->row_slot->tts_tupleDescriptor;

	now_storing(NULL);
	if (writer->details)
		details_store(writer->details, writer->rows, writer->nrows);
	for (int i = 0; i < writer->nrows; i++)
	{
		Row *row = writer->rows[i];

		now_storing(row);
		if (writer->tuple_slots[i] == NULL)
		{
			MemoryContextSwitchTo(writer->context);
			writer->tuple_slots[i] = MakeSingleTupleTableSlot(descriptor, &TTSOpsHeapTuple);
			MemoryContextSwitchTo(writer->row_context);
		}
		if (writer->deriver && !row->is_derived)
			writer_put_pattern(writer, derive_from_text(writer->deriver, row));
		/* A slot that owns its tuple is not copied again. */
		ExecStoreHeapTuple(heap_form_tuple(descriptor, row->values, row->nulls),
						   writer->tuple_slots[i], true);
	}
	now_storing(NULL);
	table_multi_insert(writer->table, writer->tuple_slots, writer->nrows, GetCurrentCommandId(true),
					   0, writer->bulk);

	for (int i = 0; i < writer->nrows; i++)
	{
		TupleTableSlot *slot = show_row(writer, writer->rows[i]);

		now_storing(writer->rows[i]);
		slot->tts_tid = writer->tuple_slots[i]->tts_tid;
		insert_index_entries(writer->target, slot, writer->executor);
		ExecClearTuple(writer->tuple_slots[i]);
	}
}

void
writer_flush(Writer *writer)
{
	MemoryContext caller = MemoryContextSwitchTo(writer->row_context);
	Storing before = storing;

	if (writer->nrows > 0)
	{
		now_storing(NULL);
		for (int i = 0; i < writer->nrows; i++)
			writer_set_key(writer, writer->rows[i]);
		qsort_arg(writer->rows, writer->nrows, sizeof(Row *), compare_rows, writer);
		reconcile_batch(writer);
	}
	if (writer->nrows > 0)
	{
		insert_batch(writer);
		CommandCounterIncrement();
	}

	storing = before;
	writer->nrows = 0;
	ResetPerTupleExprContext(writer->executor);
	MemoryContextSwitchTo(caller);
	MemoryContextReset(writer->row_context);
}

/* A NULL row only gives the writer its chance to free memory. */
void
writer_put(Writer *writer, Row *row)
{
	if (row)
		writer->rows[writer->nrows++] = row;
	if (writer->nrows == BATCH_ROWS ||
		MemoryContextMemAllocated(writer->row_context, false) > BATCH_BYTES)
		writer_flush(writer);
}

void
writer_put_pattern(Writer *writer, Pattern pattern)
{
	MemoryContext caller;
	Row *row;

	if (pattern.text == NULL)
		return;
	caller = MemoryContextSwitchTo(writer->patterns->row_context);
	row = make_row(writer->patterns->view);
	set_value(row, 0, Int64GetDatum(pattern.fingerprint));
	set_value(row, 1, PointerGetDatum(cstring_to_text_with_len(pattern.text, pattern.length)));
	MemoryContextSwitchTo(caller);
	writer_put(writer->patterns, row);
}

int64
writer_put_result(Writer *writer, const char *statement, Tally *tally)
{
	MemoryContext caller = CurrentMemoryContext;
	Portal cursor = SPI_cursor_open_with_args(NULL, statement, 0, NULL, NULL, NULL, false,
											  CURSOR_OPT_NO_SCROLL);
	int64 count = 0;

	for (SPI_cursor_fetch(cursor, true, 1); SPI_processed > 0; SPI_cursor_fetch(cursor, true, 1))
	{
		Row *row;

		MemoryContextSwitchTo(writer->row_context);
		row = make_row(writer->view);
		row->tally = tally;
		heap_deform_tuple(heap_copytuple(SPI_tuptable->vals[0]), SPI_tuptable->tupdesc, row->values,
						  row->nulls);
		SPI_freetuptable(SPI_tuptable);
		writer_put(writer, row);
		count++;
	}
	SPI_cursor_close(cursor);
	MemoryContextSwitchTo(caller);
	writer_flush(writer);
	return count;
}
