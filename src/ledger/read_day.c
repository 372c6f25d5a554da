/*
 * read_day.c
 *		Reads a day's metering and queries, and matches their warehouses.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "ledger/day.h"
#include "ledger/packed_cost.h"

#define RUN_COLUMNS \
	"start_time, end_time, compilation_time, queued_provisioning_time, " \
	"queued_repair_time, queued_overload_time, list_external_files_time, execution_time, " \
	"credits_used_cloud_services, bytes_scanned, percentage_scanned_from_cache, " \
	"bytes_spilled_to_local_storage, bytes_spilled_to_remote_storage, session_id, warehouse_id, " \
	"cluster_number, query_id, warehouse_size, execution_status, warehouse_name"
#define QUERY_COLUMNS \
	RUN_COLUMNS \
	", user_name, role_name, database_name, query_type, reusable, needs_warehouse, " \
	"fingerprint, text_hash, canonical_hash, query_acceleration_bytes_scanned, metadata, query_tag"

enum
{
	START_TIME,
	END_TIME,
	COMPILATION,
	QUEUED_PROVISIONING,
	QUEUED_REPAIR,
	QUEUED_OVERLOAD,
	LIST_FILES,
	EXECUTION,
	GROSS_CLOUD_SERVICES,
	BYTES_SCANNED,
	CACHED_FRACTION,
	SPILLED_LOCAL,
	SPILLED_REMOTE,
	SESSION,
	WAREHOUSE_ID,
	CLUSTER,
	QUERY_ID,
	SIZE,
	STATUS,
	FIRST_NAME,
	REUSABLE = FIRST_NAME + NAME_COUNT,
	NEEDS_WAREHOUSE,
	FINGERPRINT,
	TEXT_HASH,
	CANONICAL_HASH,
	ACCELERATED_BYTES,
	METADATA,
	TAG
};

/* Enough for an auto-suspend of up to an hour. */
#define USUAL_REACH causal_reach(SECS_PER_HOUR)

#define BLOCK_BYTES (256 * 1024)

typedef struct Reader
{
	Day *day;
	IdMap *mentions;
	List *mention_list;
	IdMap *sizes;
	size_t capacity;
	size_t minute_counts[MINUTES_PER_DAY + 2];
	char *block; /* queries and their ids are cut from this */
	size_t block_room;
} Reader;

static void
add_metering_row(const TupleTableSlot *row, void *state)
{
	Day *day = state;
	Label label = label_at(row, 0, 1);

	meter_add_row(day->meter, &label, int64_at(row, 2), int64_at(row, 3), float8_at(row, 4));
	day->read_until = Max(day->read_until, int64_at(row, 3));
}

static void
take_horizon(const TupleTableSlot *row, void *state)
{
	Day *day = state;

	day->horizon = has_value(row, 0) ? int64_at(row, 0) : NO_TIME;
	day->own_hours_since = int64_at(row, 1);
}

static WarehouseMention *
mention_warehouse(Reader *reader, const TupleTableSlot *row)
{
	text *name = text_at(row, FIRST_NAME + NAME_WAREHOUSE);
	uint64 id = has_value(row, WAREHOUSE_ID) ? (uint64) int64_at(row, WAREHOUSE_ID) + 1 : 0;
	WarehouseMention **mention =
		(WarehouseMention **) id_map_place(reader->mentions, hash_value(id, name));

	if (!*mention)
	{
		*mention = palloc0(sizeof(WarehouseMention));
		(*mention)->label = label_at(row, WAREHOUSE_ID, FIRST_NAME + NAME_WAREHOUSE);
		if (name)
			(*mention)->label.name.data = text_to_cstring(name);
		reader->mention_list = lappend(reader->mention_list, *mention);
	}
	return *mention;
}

static const WarehouseSize *
enter_size(Reader *reader, const text *name)
{
	WarehouseSize *size = id_map_enter(reader->sizes, hash_value(0, name), sizeof(WarehouseSize));

	if (name && !size->name)
	{
		char *spelling = text_to_cstring(name);

		size->name = copy_text(name);
		size->rate = size_credit_rate(spelling, (int) strlen(spelling));
		size->adaptive = pg_strcasecmp(spelling, "ADAPTIVE") == 0;
	}
	return size;
}

static DayQuery *
new_query(Reader *reader, const text *id)
{
	Day *day = reader->day;
	size_t bytes = MAXALIGN(sizeof(DayQuery) + VARSIZE_ANY(id));
	DayQuery *query;

	if (bytes > reader->block_room)
		reader->block = palloc(reader->block_room = Max(bytes, BLOCK_BYTES));
	query = (DayQuery *) reader->block;
	reader->block += bytes;
	reader->block_room -= bytes;
	*query = (DayQuery){.key = query_key(id), .id = memcpy(query + 1, id, VARSIZE_ANY(id))};

	if (day->query_count == reader->capacity)
		day->queries = repalloc_huge(day->queries, (reader->capacity *= 2) * sizeof(DayQuery *));
	day->queries[day->query_count++] = query;
	return query;
}

/* Sums of these cannot overflow, whatever an export holds. */
static inline int64
milliseconds_at(const TupleTableSlot *row, int column)
{
	return Max(0, Min(int64_at(row, column), (int64) MAX_RUN_DAYS * SECS_PER_DAY * 1000));
}

static void
read_run(DayQuery *query, const TupleTableSlot *row)
{
	int64 waited_ms = 0;

	query->start_time = int64_at(row, START_TIME);
	query->finished = has_value(row, END_TIME);
	for (int column = COMPILATION; column <= LIST_FILES; column++)
		waited_ms += milliseconds_at(row, column);
	query->run.start = execution_start_after(query->start_time, waited_ms * 1000);
	query->run.end = query->finished ? int64_at(row, END_TIME) : query->start_time;

	/* A run of no length is placed within the query, so that the query's own day prices it. */
	if (query->run.end <= query->run.start)
		query->run.start = query->run.end = Max(query->start_time, query->run.end);
	settle_run(&query->run.start, &query->run.end);
}

static void
add_to_totals(DayQuery *query, const TupleTableSlot *row)
{
	ScanTotals *totals = &query->mention->totals;
	bool resumed = int64_at(row, QUEUED_PROVISIONING) > 0;
	int64 scanned = Max(int64_at(row, BYTES_SCANNED), 0);
	float8 fraction = float8_at(row, CACHED_FRACTION);

	totals->queued_queries += int64_at(row, QUEUED_OVERLOAD) > 0;
	totals->resumed_queries += resumed;
	totals->queued_overload_ms += milliseconds_at(row, QUEUED_OVERLOAD);
	totals->queued_provisioning_ms += milliseconds_at(row, QUEUED_PROVISIONING);
	totals->spilled_local += Max(int64_at(row, SPILLED_LOCAL), 0);
	totals->spilled_remote += Max(int64_at(row, SPILLED_REMOTE), 0);
	if (has_value(row, CACHED_FRACTION) && fraction >= 0 && fraction <= 1)
	{
		totals->scanned[resumed] += scanned;
		totals->cached[resumed] += (uint64) ((float8) scanned * fraction + 0.5);
	}
}

/* 0 before the day, and MINUTES_PER_DAY + 1 after it. */
static inline int
minute_of(const Day *day, const DayQuery *query)
{
	if (query->start_time < day->start)
		return 0;
	return (int) Min((query->start_time - day->start) / USECS_PER_MINUTE, MINUTES_PER_DAY) + 1;
}

static void
note_select(Day *day, DayQuery *query, const TupleTableSlot *row)
{
	ReuseQuery select = {.start_time = query->start_time,
						 .end_time = query->run.end,
						 .text_hash = int64_at(row, TEXT_HASH),
						 .canonical_hash = int64_at(row, CANONICAL_HASH),
						 .fingerprint = query->fingerprint,
						 .reusable = bool_at(row, REUSABLE),
						 .needs_warehouse = bool_at(row, NEEDS_WAREHOUSE),
						 .ran_on_warehouse = query->ran,
						 .scanned_bytes = int64_at(row, BYTES_SCANNED) > 0};

	add_select(&day->selects, &select);
	day->select_queries = lappend(day->select_queries, query);
}

/* Needs only the RUN_COLUMNS. */
static inline DayQuery *
enter_query(Reader *reader, const TupleTableSlot *row)
{
	const Day *day = reader->day;
	DayQuery *query = new_query(reader, text_at(row, QUERY_ID));
	text *size = text_at(row, SIZE);

	read_run(query, row);
	reader->minute_counts[minute_of(day, query)]++;
	query->starts_today = query->start_time >= day->start && query->start_time < day->end;
	query->session_id = int64_at(row, SESSION);
	query->execution_ms = has_value(row, EXECUTION) ? milliseconds_at(row, EXECUTION)
													: (query->run.end - query->run.start) / 1000;
	query->cluster = has_value(row, CLUSTER) ? int32_at(row, CLUSTER) : 1;
	query->size = enter_size(reader, size);
	query->ran = ran_on_warehouse(size ? VARSIZE_ANY_EXHDR(size) : 0, has_value(row, CLUSTER));
	query->failed = has_failed(text_at(row, STATUS));
	query->served_from = query->ran							 ? SERVED_FROM_WAREHOUSE
						 : query->failed || !query->finished ? NOT_SERVED
															 : SERVED_FROM_METADATA;
	query->queued = int64_at(row, QUEUED_OVERLOAD) > 0;
	query->spilled = int64_at(row, SPILLED_LOCAL) > 0 || int64_at(row, SPILLED_REMOTE) > 0;
	query->mention = mention_warehouse(reader, row);
	query->mention->ran |= query->ran;
	return query;
}

static void
add_run(const TupleTableSlot *row, void *state)
{
	if (ran_on_warehouse(has_value(row, SIZE), has_value(row, CLUSTER)))
		enter_query(state, row);
}

static void
add_query(const TupleTableSlot *row, void *state)
{
	Day *day = ((Reader *) state)->day;
	DayQuery *query = enter_query(state, row);
	QueryNames names = {.tag = text_at(row, TAG), .metadata = text_at(row, METADATA)};

	query->fingerprint = names.fingerprint = int64_at(row, FINGERPRINT);
	query->found_nothing_cached =
		has_value(row, CACHED_FRACTION) && float8_at(row, CACHED_FRACTION) == 0;
	for (int i = 0; i < NAME_COUNT; i++)
		names.names[i] = text_at(row, FIRST_NAME + i);
	query->workload = workload_of(day->workloads, &names);
	query->may_have_children = may_have_children(names.names[NAME_QUERY_TYPE]);

	if (query->may_have_children)
		day->callers = lappend(day->callers, query);
	if (query->start_time < day->recent_since)
		day->early_queries = lappend(day->early_queries, query);
	if (query->starts_today && query->ran)
		add_to_totals(query, row);
	if (!query->finished)
	{
		query->status = query->starts_today ? COST_RUNNING : 0;
		return;
	}

	query->gross_cloud_services = Max(float8_at(row, GROSS_CLOUD_SERVICES), 0);
	if (int64_at(row, ACCELERATED_BYTES) > 0)
		accelerated(day, query)->bytes = (float8) int64_at(row, ACCELERATED_BYTES);
	if (is_select(names.names[NAME_QUERY_TYPE]) && !query->failed && has_value(row, TEXT_HASH) &&
		query->start_time < day->end && query->run.end >= day->start)
		note_select(day, query, row);
}

typedef struct KeyedQuery
{
	uint64 key;
	DayQuery *query;
} KeyedQuery;

#define ST_SORT sort_by_key
#define ST_ELEMENT_TYPE KeyedQuery
#define ST_COMPARE(a, b) (((a)->key > (b)->key) - ((a)->key < (b)->key))
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

/* The order in which costs are stored. Being fixed, it also fixes how every sum is rounded. */
static void
order_queries(Day *day, const size_t *minute_counts)
{
	size_t ends[MINUTES_PER_DAY + 2] = {0};
	KeyedQuery *keyed = palloc_extended(day->query_count * sizeof(KeyedQuery), MCXT_ALLOC_HUGE);

	for (int minute = 1; minute < lengthof(ends); minute++)
		ends[minute] = ends[minute - 1] + minute_counts[minute - 1];
	memcpy(day->minute_starts, ends + 1, sizeof(day->minute_starts));
	for (size_t i = 0; i < day->query_count; i++)
	{
		DayQuery *query = day_query(day, i);

		keyed[ends[minute_of(day, query)]++] = (KeyedQuery){query->key, query};
	}
	for (int minute = 0; minute < lengthof(ends); minute++)
		sort_by_key(keyed + ends[minute] - minute_counts[minute], minute_counts[minute]);
	for (size_t i = 0; i < day->query_count; i++)
		day->queries[i] = keyed[i].query;
	pfree(keyed);
}

/* Follows meter->warehouses, which grows as unmetered ones are met. */
static void
add_new_warehouses(Day *day)
{
	while (list_length(day->warehouses) < list_length(day->meter->warehouses))
	{
		WarehouseDay *warehouse = palloc0(sizeof(WarehouseDay));

		warehouse->metered = list_nth(day->meter->warehouses, list_length(day->warehouses));
		warehouse->metered->account->horizon = day->horizon;
		warehouse->auto_suspend = AUTO_SUSPEND_DEFAULT;
		for (int i = 0; i < warehouse->metered->hour_count; i++)
			warehouse->metered_credits += warehouse->metered->hours[i].credits;
		day->warehouses = lappend(day->warehouses, warehouse);
	}
}

WarehouseDay *
warehouse_of_label(Day *day, const Label *label)
{
	int number = meter_find_warehouse(day->meter, label)->number;

	add_new_warehouses(day);
	return list_nth(day->warehouses, number);
}

static void
match_warehouses(Day *day, List *mentions)
{
	ListCell *cell;

	foreach (cell, mentions)
		if (((WarehouseMention *) lfirst(cell))->ran)
			meter_note_query(day->meter, &((WarehouseMention *) lfirst(cell))->label);
	meter_match(day->meter, false);
	add_new_warehouses(day);
	foreach (cell, mentions)
	{
		WarehouseMention *mention = lfirst(cell);

		mention->warehouse = warehouse_of_label(day, &mention->label);
		mention->warehouse->mentions = lappend(mention->warehouse->mentions, mention);
	}
	for (size_t i = 0; i < day->query_count; i++)
	{
		DayQuery *query = day_query(day, i);
		WarehouseDay *warehouse = query->mention->warehouse;

		if (query->starts_today)
			day->gross_cloud_services += query->gross_cloud_services;
		if (query->ran && query->finished)
			warehouse->queries = lappend(warehouse->queries, query);
	}
}

static void
take_auto_suspend(const TupleTableSlot *row, void *state)
{
	WarehouseDay *warehouse = list_nth(((Day *) state)->warehouses, (int) int64_at(row, 0) - 1);

	warehouse->auto_suspend = int32_at(row, 1);
	warehouse->auto_suspend_origin = copy_text(text_at(row, 2));
}

/* Returns how far before midnight a query can end and still hold one of the warehouses. */
static int64
read_auto_suspends(Day *day)
{
	ArrayBuildState *ids = initArrayResult(INT8OID, CurrentMemoryContext, false);
	ArrayBuildState *names = initArrayResult(TEXTOID, CurrentMemoryContext, false);
	int64 reach = 0;
	ListCell *cell;

	foreach (cell, day->warehouses)
	{
		const Label *label = &((WarehouseDay *) lfirst(cell))->metered->label;
		text *name = label_text(label->name);

		accumArrayResult(ids, Int64GetDatum(label->id), !label->has_id, INT8OID, ids->mcontext);
		accumArrayResult(names, PointerGetDatum(name), !name, TEXTOID, names->mcontext);
	}
	scan_rows("SELECT * FROM snowcost_internal.auto_suspends_to_use($1, $2, $3, $4)",
			  (Argument[]){{INT4OID, Int32GetDatum(day->account_id)},
						   {DATEOID, DateADTGetDatum(day->date)},
						   {INT8ARRAYOID, makeArrayResult(ids, CurrentMemoryContext)},
						   {TEXTARRAYOID, makeArrayResult(names, CurrentMemoryContext)}},
			  4, take_auto_suspend, day);
	foreach (cell, day->warehouses)
		reach = Max(reach, causal_reach(((WarehouseDay *) lfirst(cell))->auto_suspend));
	return reach;
}

static Day *
read_day_reaching(int32 account_id, DateADT date, int64 reach, bool runs_only)
{
	Day *day = palloc0(sizeof(Day));
	Reader reader = {
		.day = day, .mentions = id_map_new(64), .sizes = id_map_new(16), .capacity = 1024};

	day->account_id = account_id;
	day->date = date;
	day->start = date * USECS_PER_DAY;
	day->read_until = day->end = day->start + USECS_PER_DAY;
	day->recent_since = day->start - USUAL_REACH;
	day->meter = meter_create();
	day->workloads = workloads_create();
	day->queries = palloc(reader.capacity * sizeof(DayQuery *));
	day->accelerated = id_map_new(16);

	scan_day(day,
			 "SELECT warehouse_id, warehouse_name, start_time, end_time, "
			 "credits_used_compute::float8 FROM snowcost_internal.warehouse_metering_history "
			 "WHERE account_id = $1 AND start_time >= $3 AND start_time < $4",
			 day->start, day->end, add_metering_row, day);
	scan_day(
		day,
		"SELECT snowcost_internal.day_horizon(horizon, $2), greatest($3, (SELECT max(end_time) "
		"FROM snowcost_internal.warehouse_metering_history WHERE account_id = $1 "
		"AND start_time >= $3 - interval '1 hour' AND start_time < $3)) "
		"FROM snowcost_internal.horizons WHERE account_id = $1",
		day->start, 0, take_horizon, day);
	scan_queries(day, runs_only ? QUERIES_DURING(RUN_COLUMNS) : QUERIES_DURING(QUERY_COLUMNS),
				 day->start - reach, day->read_until, runs_only ? add_run : add_query, &reader);
	if (!runs_only)
		order_queries(day, reader.minute_counts);
	match_warehouses(day, reader.mention_list);
	return day;
}

Day *
read_day(int32 account_id, DateADT date)
{
	Day *day = read_day_reaching(account_id, date, USUAL_REACH, false);
	int64 reach = read_auto_suspends(day);

	/* Rare: a warehouse waits more than an hour to suspend. */
	if (reach > USUAL_REACH)
	{
		day = read_day_reaching(account_id, date, reach, false);
		read_auto_suspends(day);
	}
	return day;
}

Day *
survey_day(int32 account_id, DateADT date)
{
	return read_day_reaching(account_id, date, USUAL_REACH, true);
}
