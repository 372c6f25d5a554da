/*
 * stale_days.c
 *		Collects the account-days that changed rows touch, for the next refresh.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "utils/hsearch.h"

#include "load/sql.h"
#include "load/stale_days.h"
#include "load/values.h"

typedef struct DayRange
{
	int account_id;
	DateADT first;
	DateADT last;
} DayRange;

struct StaleDays
{
	const View *view;
	HTAB *ranges;
	DayRange latest;
};

/* NULL for the tables that refresh does not read. */
StaleDays *
stale_days_create(const View *view)
{
	HASHCTL control = {
		.keysize = sizeof(DayRange), .entrysize = sizeof(DayRange), .hcxt = CurrentMemoryContext};
	StaleDays *days;

	if (view->kind == VIEW_BILLING || view->kind == VIEW_OWN)
		return NULL;
	days = palloc0(sizeof(StaleDays));
	days->view = view;
	days->ranges =
		hash_create("snowcost stale days", 64, &control, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	return days;
}

void
stale_days_mark(StaleDays *days, const Datum *values, const bool *nulls)
{
	const View *view;
	TimestampTz start;
	DayRange range;

	if (days == NULL)
		return;
	view = days->view;
	start = time_of_row(view, values);
	range = (DayRange){DatumGetInt32(values[0]), utc_day(start), utc_day(start)};
	if (view->end_time != NO_COLUMN && !nulls[view->end_time] &&
		DatumGetTimestampTz(values[view->end_time]) > start)
		range.last = utc_day(DatumGetTimestampTz(values[view->end_time]) - 1);
	if (memcmp(&range, &days->latest, sizeof(range)) != 0)
		hash_search(days->ranges, &range, HASH_ENTER, NULL);
	days->latest = range;
}

void
stale_days_store(StaleDays *days)
{
	HASH_SEQ_STATUS scan;
	StringInfoData ranges;
	DayRange *range;

	if (days == NULL || hash_get_num_entries(days->ranges) == 0)
		return;
	initStringInfo(&ranges);
	hash_seq_init(&scan, days->ranges);
	while ((range = hash_seq_search(&scan)))
		appendStringInfo(&ranges, "%c[%d,%d,%d]", ranges.len > 0 ? ',' : '[', range->account_id,
						 range->first, range->last);
	appendStringInfoChar(&ranges, ']');
	run_sql("INSERT INTO snowcost_internal.stale_days"
			" SELECT (range[0])::integer, date '2000-01-01' + day"
			" FROM jsonb_array_elements($1::jsonb) AS ranges(range),"
			"      generate_series((range[1])::integer, (range[2])::integer) AS day"
			" ON CONFLICT DO NOTHING",
			ranges.data);
}
