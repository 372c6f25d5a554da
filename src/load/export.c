/*
 * export.c
 *		The rows of one export: a file, or the numbered parts of one unload.
 *
 * Queries go straight to the writer. Other rows are sorted first, because rows for one hour add up
 * and because an export's recency is known only at its end.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "executor/spi.h"
#include "executor/tuptable.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/tuplesort.h"
#include "utils/typcache.h"

#include "load/export.h"
#include "load/progress.h"
#include "load/sql.h"
#include "load/writer.h"
#include "pg/compat.h"

#define SORT_KILOBYTES (64 * 1024)

struct Export
{
	const View *view;
	Writer *writer;
	MemoryContext context;
	DateADT as_of;
	TimestampTz latest_time;
	uint64 hash; /* of all its rows, in any order */

	/* A sorted tuple is the row's key, the fields below, and then its columns. */
	Tuplesortstate *sort;
	TupleTableSlot *slot;
	int nkeys;
};

enum
{
	SORTED_HASH,
	SORTED_TALLY,
	SORTED_LINE,
	SORTED_COLUMNS
};

static void
begin_sort(Export *export)
{
	Relation index = writer_key_index(export->writer);
	int nkeys = export->nkeys = IndexRelationGetNumberOfKeyAttributes(index);
	TupleDesc descriptor = CreateTemplateTupleDesc(nkeys + SORTED_COLUMNS + export->view->ncolumns);
	AttrNumber columns[MAX_KEY_COLUMNS + 1];
	Oid operators[MAX_KEY_COLUMNS + 1];
	Oid collations[MAX_KEY_COLUMNS + 1] = {0};
	bool nulls_first[MAX_KEY_COLUMNS + 1] = {0};

	for (int i = 0; i < descriptor->natts; i++)
	{
		Oid type = i < nkeys ? TupleDescAttr(RelationGetDescr(index), i)->atttypid
				   : i < nkeys + SORTED_COLUMNS
					   ? INT8OID
					   : export->view->columns[i - nkeys - SORTED_COLUMNS].type;

		TupleDescInitEntry(descriptor, i + 1, NULL, type, -1, 0);
		if (i <= nkeys)
		{
			columns[i] = i + 1;
			operators[i] = lookup_type_cache(type, TYPECACHE_LT_OPR)->lt_opr;
			collations[i] = i < nkeys ? index->rd_indcollation[i] : InvalidOid;
		}
	}
	export->slot = MakeSingleTupleTableSlot(descriptor, &TTSOpsMinimalTuple);
	export->sort = tuplesort_begin_heap(descriptor, nkeys + 1, columns, operators, collations,
										nulls_first, SORT_KILOBYTES, NULL, TUPLESORT_NONE);
}

Export *
export_begin(const View *view, DateADT as_of)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "snowcost export", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	Export *export = palloc(sizeof(Export));

	*export = (Export){.view = view,
					   .writer = writer_open(view),
					   .context = context,
					   .as_of = as_of,
					   .latest_time = DT_NOBEGIN};
	if (view->kind != VIEW_QUERIES)
		begin_sort(export);
	MemoryContextSwitchTo(caller);
	return export;
}

MemoryContext
export_row_context(Export *export)
{
	return writer_row_context(export->writer);
}

static uint64
hash_row(const View *view, const Row *row)
{
	uint64 hash = 0;

	for (int i = 1; i < view->ncolumns; i++)
	{
		Pointer value = DatumGetPointer(row->values[i]);

		if (row->nulls[i])
			continue;
		hash = TupleDescAttr(view->descriptor, i)->attbyval
				   ? hash_bytes_extended((unsigned char *) &row->values[i], sizeof(Datum), hash + i)
				   : hash_bytes_extended((unsigned char *) VARDATA_ANY(value),
										 VARSIZE_ANY_EXHDR(value), hash + i);
	}
	return hash;
}

/* All rows of a snapshot have one date, so its recency shows in its other times. */
static void
note_latest_time(Export *export, const Row *row)
{
	const View *view = export->view;

	if (view->kind != VIEW_SNAPSHOT)
		export->latest_time = Max(export->latest_time, time_of_row(view, row->values));
	else
		for (int i = 0; i < view->ncolumns; i++)
			if (view->columns[i].type == TIMESTAMPTZOID && !row->nulls[i])
				export->latest_time = Max(export->latest_time, DatumGetTimestampTz(row->values[i]));
}

void
export_put(Export *export, Row *row)
{
	const View *view = export->view;
	TupleTableSlot *slot = export->slot;
	int nkeys = export->nkeys;
	uint64 hash;

	if (export->sort == NULL)
	{
		writer_put(export->writer, row);
		return;
	}

	note_latest_time(export, row);
	hash = hash_row(view, row);
	export->hash += hash;
	writer_set_key(export->writer, row);

	ExecClearTuple(slot);
	memcpy(slot->tts_values, row->keys, nkeys * sizeof(Datum));
	memcpy(slot->tts_isnull, row->key_nulls, nkeys);
	slot->tts_values[nkeys + SORTED_HASH] = UInt64GetDatum(hash);
	slot->tts_values[nkeys + SORTED_TALLY] = Int64GetDatum((intptr_t) row->tally);
	slot->tts_values[nkeys + SORTED_LINE] = Int64GetDatum(row->line);
	memset(slot->tts_isnull + nkeys, false, SORTED_COLUMNS);
	memcpy(slot->tts_values + nkeys + SORTED_COLUMNS, row->values, view->ncolumns * sizeof(Datum));
	memcpy(slot->tts_isnull + nkeys + SORTED_COLUMNS, row->nulls, view->ncolumns);
	tuplesort_puttupleslot(export->sort, ExecStoreVirtualTuple(slot));
	writer_flush(export->writer);
}

void
export_skip(Export *export)
{
	writer_put(export->writer, NULL);
}

void
export_flush(Export *export)
{
	writer_flush(export->writer);
}

void
export_put_pattern(Export *export, Pattern pattern)
{
	writer_put_pattern(export->writer, pattern);
}

static TimestampTz
recency(const Export *export)
{
	return DATE_IS_NOBEGIN(export->as_of) ? export->latest_time
										  : (export->as_of + 1) * USECS_PER_DAY - 1;
}

/* The row in the slot, which it points into. */
static Row
sorted_row(Export *export)
{
	TupleTableSlot *slot = export->slot;
	const View *view = export->view;
	int nkeys = export->nkeys;
	Row row = {.values = slot->tts_values + nkeys + SORTED_COLUMNS,
			   .nulls = slot->tts_isnull + nkeys + SORTED_COLUMNS};

	slot_getallattrs(slot);
	memcpy(row.keys, slot->tts_values, nkeys * sizeof(Datum));
	memcpy(row.key_nulls, slot->tts_isnull, nkeys);
	row.tally = (Tally *) (intptr_t) DatumGetInt64(slot->tts_values[nkeys + SORTED_TALLY]);
	row.line = DatumGetInt64(slot->tts_values[nkeys + SORTED_LINE]);
	set_value(&row, view->exported_at, TimestampTzGetDatum(recency(export)));
	return row;
}

static Row *
copy_row(Export *export, const Row *original)
{
	const View *view = export->view;
	Row *row = make_row(view);

	for (int i = 0; i < view->ncolumns; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(view->descriptor, i);

		if (!original->nulls[i])
			set_value(row, i,
					  datumCopy(original->values[i], attribute->attbyval, attribute->attlen));
	}
	row->tally = original->tally;
	row->line = original->line;
	writer_set_key(export->writer, row);
	return row;
}

/* Adds in another row with the same key, which may be altered. */
static Row *
combine_rows(const View *view, Row *row, Row *other)
{
	if (view->kind == VIEW_METER || view->kind == VIEW_BILLING)
		for (int i = 0; i < view->ncolumns; i++)
			if (view->columns[i].type == NUMERICOID && !view->columns[i].is_key && !row->nulls[i] &&
				!other->nulls[i])
				row->values[i] = other->values[i] = DirectFunctionCall1(
					numeric_trim_scale,
					DirectFunctionCall2(numeric_add, row->values[i], other->values[i]));
	merge_rows(view, row, other->values, other->nulls, CurrentMemoryContext);
	row->nulls[view->column_ranks] = true;
	return row;
}

/* Frees what adding up very many rows has left behind in the writer's context. */
static Row *
compact(Export *export, Row *row)
{
	MemoryContext rows = CurrentMemoryContext;
	MemoryContext shelter;

	if (MemoryContextMemAllocated(rows, false) < SORT_KILOBYTES * 1024 / 2)
		return row;
	shelter = AllocSetContextCreate(export->context, "snowcost row", ALLOCSET_SMALL_SIZES);
	MemoryContextSwitchTo(shelter);
	row = copy_row(export, row);
	MemoryContextSwitchTo(rows);
	writer_flush(export->writer);
	row = copy_row(export, row);
	MemoryContextDelete(shelter);
	return row;
}

static void
write_sorted(Export *export)
{
	const View *view = export->view;
	MemoryContext caller = MemoryContextSwitchTo(writer_row_context(export->writer));
	Row *pending = NULL;
	int64 previous_hash = 0;
	int64 rows = 0;

	progress_begin("storing", view->name, view->table, 0);
	tuplesort_performsort(export->sort);
	for (bool has_more = true; has_more;)
	{
		Row row;

		CHECK_FOR_INTERRUPTS();
		has_more = tuplesort_gettupleslot(export->sort, true, false, export->slot, NULL);
		if (has_more)
		{
			row = sorted_row(export);
			progress_rows(++rows);
		}
		if (pending && !(has_more && writer_same_key(export->writer, pending, &row)))
		{
			if (view->export_hash != NO_COLUMN)
				set_value(pending, view->export_hash, UInt64GetDatum(export->hash));
			writer_put(export->writer, pending);
			pending = NULL;
		}
		if (!has_more)
			break;

		now_storing(&row);
		if (pending == NULL)
			pending = copy_row(export, &row);
		else if (DatumGetInt64(export->slot->tts_values[export->nkeys + SORTED_HASH]) !=
				 previous_hash)
			pending = compact(export, combine_rows(view, pending, &row));
		previous_hash = DatumGetInt64(export->slot->tts_values[export->nkeys + SORTED_HASH]);
		now_storing(NULL);
	}
	MemoryContextSwitchTo(caller);
	progress_end();
}

/*
 * Resolves what the key cannot, among an account's rows in the tally's period: a row that is there
 * both with and without its id, or a billed day that is there from two exports. The
 * tally's "added" becomes the number of rows that this removed, and "replaced" the number that it
 * changed.
 */
static void
settle(const View *view, Writer *writer, uint64 export_hash, Tally *period)
{
	const char *account = integer_text(period->account_id);

	writer_flush(writer);
	if (view->kind == VIEW_BILLING)
	{
		run_sql(
			"SELECT * FROM snowcost_internal.settle_billing($1, $2::integer, $3::bigint, $4::timestamptz, $5::timestamptz)",
			view->name, account, integer_text((int64) export_hash), time_text(period->first_time),
			time_text(period->last_time));
		period->added = strtoll(result_text(0, 1), NULL, 10);
		period->replaced = strtoll(result_text(0, 2), NULL, 10);
	}
	else if (view->id != NO_COLUMN)
	{
		Tally merged = {0};

		run_sql(
			"SELECT snowcost_internal.identify_rows_statement($1, $2::integer, $3::timestamptz, $4::timestamptz)",
			view->name, account, time_text(period->first_time), time_text(period->last_time));
		period->added = writer_put_result(writer, result_text(0, 1), &merged);
		period->replaced = merged.replaced;
	}
}

static void
settle_accounts(Export *export, List *tallies)
{
	List *settled = NIL;
	ListCell *cell;

	foreach (cell, tallies)
	{
		Tally *first = lfirst(cell);
		Tally period = {
			.account_id = first->account_id, .first_time = DT_NOEND, .last_time = DT_NOBEGIN};
		List *same_account = NIL;
		ListCell *other;

		if (list_member_int(settled, first->account_id))
			continue;
		settled = lappend_int(settled, first->account_id);
		foreach (other, tallies)
		{
			Tally *tally = lfirst(other);

			if (tally->account_id != first->account_id)
				continue;
			same_account = lappend(same_account, tally);
			period.first_time = Min(period.first_time, tally->first_time);
			period.last_time = Max(period.last_time, tally->last_time);
		}

		settle(export->view, export->writer, export->hash, &period);
		first->replaced += period.replaced;
		foreach (other, same_account)
		{
			Tally *tally = lfirst(other);
			int64 not_new = Min(tally->added, period.added);

			tally->added -= not_new;
			period.added -= not_new;
		}
	}
}

/* A drop folder's files are loaded again and again, and choosing among bills is not cheap. */
static bool
is_known_bill(const Export *export, List *tallies)
{
	ListCell *cell;

	if (export->view->kind != VIEW_BILLING)
		return false;
	foreach (cell, tallies)
	{
		const Tally *tally = lfirst(cell);

		run_sql(
			"SELECT snowcost_internal.has_billing_export($1, $2::integer, $3::bigint, $4::timestamptz, $5::timestamptz, $6::timestamptz)",
			export->view->name, integer_text(tally->account_id), integer_text((int64) export->hash),
			time_text(recency(export)), time_text(tally->first_time), time_text(tally->last_time));
		if (result_text(0, 1)[0] != 't')
			return false;
	}
	return true;
}

void
export_finish(Export *export, List *tallies)
{
	MemoryContext caller = MemoryContextSwitchTo(export->context);

	now_storing(NULL);
	if (export->sort && !is_known_bill(export, tallies))
	{
		write_sorted(export);
		settle_accounts(export, tallies);
	}
	if (export->sort)
		tuplesort_end(export->sort);
	writer_close(export->writer);
	storing.is_active = false;
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(export->context);
}

void
copy_rows(const View *view, int from_account, int to_account)
{
	Writer *writer = writer_open(view);
	Tally period = {.account_id = to_account, .first_time = DT_NOBEGIN, .last_time = DT_NOEND};
	StringInfoData statement;

	initStringInfo(&statement);
	appendStringInfo(&statement, "SELECT %d", to_account);
	for (int i = 1; i < view->ncolumns; i++)
		appendStringInfo(&statement, ", %s", quote_identifier(view->columns[i].name));
	appendStringInfo(&statement, " FROM snowcost_internal.%s WHERE account_id = %d",
					 quote_identifier(view->relation), from_account);
	if (writer_put_result(writer, statement.data, NULL) > 0)
		settle(view, writer, 0, &period);
	writer_close(writer);
}
