/*
 * day.c
 *		What the steps of costing a day share: its statements, and its queries by id.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/guc.h"
#include "utils/timestamp.h"

#include "ledger/day.h"
#include "ledger/packed_cost.h"

Datum
query_id_array(const List *queries)
{
	ArrayBuildState *ids = initArrayResult(TEXTOID, CurrentMemoryContext, false);
	ListCell *cell;

	foreach (cell, queries)
		accumArrayResult(ids, PointerGetDatum(((const DayQuery *) lfirst(cell))->id), false,
						 TEXTOID, CurrentMemoryContext);
	return makeArrayResult(ids, CurrentMemoryContext);
}

void
scan_day(const Day *day, const char *sql, TimestampTz since, TimestampTz until, RowHandler handler,
		 void *state)
{
	Argument arguments[] = {{INT4OID, Int32GetDatum(day->account_id)},
							{DATEOID, DateADTGetDatum(day->date)},
							{TIMESTAMPTZOID, TimestampTzGetDatum(since)},
							{TIMESTAMPTZOID, TimestampTzGetDatum(until)},
							{TEXTARRAYOID, query_id_array(day->early_queries)}};

	scan_rows(sql, arguments, lengthof(arguments), handler, state);
}

/*
 * Fresh tables have no statistics, and rows lie only roughly in order of time. A bitmap scan
 * is right either way: it visits each of the day's pages once.
 */
void
scan_queries(const Day *day, const char *sql, TimestampTz since, TimestampTz until,
			 RowHandler handler, void *state)
{
	static const char *const settings[][2] = {
		{"enable_seqscan", "off"},
		{"enable_indexscan", "off"},
		{"enable_bitmapscan", "on"},
#if PG_VERSION_NUM < 180000
		/* Prefetching page by page defeats read-ahead. */
		{"effective_io_concurrency", "0"},
#endif
		{"max_parallel_workers_per_gather", "0"},
		{"jit", "off"}
	};
	int level = NewGUCNestLevel();

	for (int i = 0; i < lengthof(settings); i++)
		set_config_option(settings[i][0], settings[i][1], PGC_USERSET, PGC_S_SESSION,
						  GUC_ACTION_SAVE, true, 0, false);
	scan_day(day, sql, since, until, handler, state);
	AtEOXact_GUC(true, level);
}

Label
label_at(const TupleTableSlot *row, int id_column, int name_column)
{
	Label label = {.id = int64_at(row, id_column), .has_id = has_value(row, id_column)};
	text *name = text_at(row, name_column);

	if (name)
		label.name = (LabelText){VARDATA_ANY(name), VARSIZE_ANY_EXHDR(name)};
	return label;
}

DayQuery *
find_query(Day *day, const text *query_id)
{
	if (!day->queries_by_key)
	{
		day->queries_by_key = id_map_new(day->query_count);
		for (size_t i = 0; i < day->query_count; i++)
			*id_map_place(day->queries_by_key, day_query(day, i)->key) = day->queries[i];
	}
	return query_id ? id_map_get(day->queries_by_key, query_key(query_id)) : NULL;
}
