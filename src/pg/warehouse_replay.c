/*
 * warehouse_replay.c
 *		Replay and inference over the activity that refresh stores for each warehouse-day.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/date.h"
#include "utils/timestamp.h"

#include "compute/fit.h"

static Activity *
activity_argument(FunctionCallInfo fcinfo)
{
	Activity *activity = activity_create(0);
	ArrayIterator days = array_create_iterator(PG_GETARG_ARRAYTYPE_P(0), 0, NULL);
	Datum day;
	bool isnull;

	while (array_iterate(days, &day, &isnull))
	{
		CHECK_FOR_INTERRUPTS();
		if (!isnull)
			activity_add_day(activity, DatumGetByteaPP(day));
	}
	activity_sort(activity);
	return activity;
}

/* The elements of an array of a fixed-length type. If *count is not -1, there must be that many. */
static void *
array_argument(FunctionCallInfo fcinfo, int number, int *count)
{
	ArrayType *array = PG_GETARG_ARRAYTYPE_P(number);
	int length = ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array));

	if (array_contains_nulls(array) || (*count != -1 && *count != length))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("arrays must be of one length and have no nulls"));
	*count = length;
	return ARR_DATA_PTR(array);
}

static TimestampTz *
times_argument(FunctionCallInfo fcinfo, int number, int *count)
{
	TimestampTz *times = array_argument(fcinfo, number, count);

	for (int i = 0; i < *count; i++)
	{
		if (!IS_VALID_TIMESTAMP(times[i]) || (i > 0 && times[i] < times[i - 1]))
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("times must be finite and in order"));
	}
	return times;
}

PG_FUNCTION_INFO_V1(snowcost_infer_auto_suspend);
Datum
snowcost_infer_auto_suspend(PG_FUNCTION_ARGS)
{
	int count = -1;
	TimestampTz *starts = times_argument(fcinfo, 1, &count);
	float8 *credits = array_argument(fcinfo, 2, &count);
	CausalHour *hours = palloc(count * sizeof(CausalHour));
	int32 auto_suspend;
	bool is_clear;
	TupleDesc columns;

	for (int i = 0; i < count; i++)
		hours[i] = (CausalHour){
			.start = starts[i], .end = starts[i] + USECS_PER_HOUR, .credits = credits[i]};
	is_clear =
		infer_auto_suspend(activity_argument(fcinfo), hours, count, DT_NOBEGIN, &auto_suspend);
	get_call_result_type(fcinfo, NULL, &columns);
	return HeapTupleGetDatum(heap_form_tuple(
		columns, (Datum[]){Int32GetDatum(auto_suspend), BoolGetDatum(is_clear)}, (bool[2]){false}));
}

PG_FUNCTION_INFO_V1(snowcost_idle_microseconds);
Datum
snowcost_idle_microseconds(PG_FUNCTION_ARGS)
{
	int count = -1;
	TimestampTz *times = times_argument(fcinfo, 1, &count);
	int64 *idle = palloc(count * sizeof(int64));
	Datum *elements = palloc(count * sizeof(Datum));

	idle_times(activity_argument(fcinfo), times, count, idle);
	for (int i = 0; i < count; i++)
		elements[i] = Int64GetDatum(idle[i]);
	PG_RETURN_ARRAYTYPE_P(
		construct_array(elements, count, INT8OID, sizeof(int64), FLOAT8PASSBYVAL, TYPALIGN_DOUBLE));
}

enum
{
	ARG_ACTIVITY,
	ARG_DATES,
	ARG_IN_FORCE,
	ARG_METERED,
	ARG_STARTS,
	ARG_ENDS,
	ARG_PRICES,
	ARG_SIZE_IS_KNOWN,
	ARG_IS_GUESSED,
	ARG_LATEST,
	ARG_TRIALS,
	ARG_WITHOUT_PATTERNS
};

/* One warehouse's period, and what its replays have in common. */
typedef struct Replays
{
	Activity *activity;
	MeteredDays days;
	const float8 *prices;
	double metered;
	int32 latest; /* auto-suspend */
	double slowdown;
	Calibration calibration;
} Replays;

typedef struct ReplayTotal
{
	double credits;
	double cost;
	int64 resumes;
	int64 cold_runs;
	double added_seconds;
} ReplayTotal;

static ReplayTotal
replay_total(const Replays *replays, int32 auto_suspend)
{
	const MeteredDays *days = &replays->days;
	const Calibration *calibration = &replays->calibration;
	ReplayTotal total = {0};

	check_auto_suspend(auto_suspend);
	replay_activity(replays->activity,
					(ReplaySettings){auto_suspend, numbered_habits(calibration->habits),
									 Max(replays->slowdown, 1)},
					days->spans, days->count);
	for (int day = 0; day < days->count; day++)
	{
		const ReplaySpan *span = &days->spans[day];

		/* A warehouse that never suspends has such a day if it was stopped by hand, or dropped. */
		if (replays->latest == AUTO_SUSPEND_NEVER && days->auto_suspends[day] == UNUSED_DAY)
			continue;
		total.credits += span->credits * calibration->ratio;
		total.cost += span->credits * calibration->ratio * replays->prices[day];
		total.resumes += span->resumes;
		total.cold_runs += span->cold_runs;
		total.added_seconds += span->added_seconds;
	}
	return total;
}

/* Lays the warehouse's rows over the days. It has several on a day on which it was replaced. */
static void
read_days(FunctionCallInfo fcinfo, Replays *replays)
{
	int rows = -1;
	const DateADT *dates = array_argument(fcinfo, ARG_DATES, &rows);
	const int32 *in_force = array_argument(fcinfo, ARG_IN_FORCE, &rows);
	const float8 *metered = array_argument(fcinfo, ARG_METERED, &rows);
	int count = -1;
	const TimestampTz *starts = times_argument(fcinfo, ARG_STARTS, &count);
	const TimestampTz *ends = times_argument(fcinfo, ARG_ENDS, &count);
	const float8 *prices = array_argument(fcinfo, ARG_PRICES, &count);
	ReplaySpan *spans = palloc(count * sizeof(ReplaySpan));
	double *credits = palloc0(count * sizeof(double));
	int32 *auto_suspends = palloc(count * sizeof(int32));
	int first = count;

	for (int day = 0, row = 0; day < count; day++)
	{
		int64 date = utc_midnight(starts[day]) / USECS_PER_DAY;

		spans[day] = (ReplaySpan){.start = starts[day], .end = ends[day]};
		auto_suspends[day] = UNUSED_DAY;
		for (; row < rows && dates[row] <= date; row++)
		{
			if (dates[row] < date)
				continue;
			auto_suspends[day] = Max(auto_suspends[day], in_force[row]);
			credits[day] += metered[row];
		}
		if (auto_suspends[day] == UNUSED_DAY)
			credits[day] = 0;
		else
			first = Min(first, day);
		replays->metered += credits[day];
	}
	replays->prices = prices + first;
	replays->days = (MeteredDays){.count = count - first,
								  .spans = spans + first,
								  .credits = credits + first,
								  .auto_suspends = auto_suspends + first,
								  .size_is_known = PG_GETARG_BOOL(ARG_SIZE_IS_KNOWN),
								  .auto_suspend_is_guessed = PG_GETARG_BOOL(ARG_IS_GUESSED)};
}

static void
put_trial(ReturnSetInfo *result, const Replays *replays, int32 auto_suspend, ReplayTotal trial,
		  ReplayTotal current)
{
	const Calibration *calibration = &replays->calibration;
	Datum values[] = {Int32GetDatum(auto_suspend),
					  Float8GetDatum(trial.credits),
					  Float8GetDatum(trial.cost),
					  Int64GetDatum(trial.resumes),
					  Int64GetDatum(trial.cold_runs),
					  Float8GetDatum(trial.added_seconds - current.added_seconds),
					  Float8GetDatum(current.credits),
					  Float8GetDatum(current.cost),
					  Int64GetDatum(current.resumes),
					  Int64GetDatum(current.cold_runs),
					  Float8GetDatum(replays->slowdown),
					  Int32GetDatum(replays->days.count),
					  Float8GetDatum(replays->metered),
					  Int32GetDatum(calibration->habits),
					  Float8GetDatum(calibration->ratio),
					  Float8GetDatum(calibration->error),
					  BoolGetDatum(calibration->fits)};
	bool nulls[lengthof(values)] = {false};

	tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
}

PG_FUNCTION_INFO_V1(snowcost_replay_warehouse);
Datum
snowcost_replay_warehouse(PG_FUNCTION_ARGS)
{
	Replays replays = {.latest = PG_GETARG_INT32(ARG_LATEST)};
	int trial_count = -1;
	const int32 *trials = array_argument(fcinfo, ARG_TRIALS, &trial_count);
	int pattern_count = -1;
	const int64 *patterns = array_argument(fcinfo, ARG_WITHOUT_PATTERNS, &pattern_count);
	ReplayTotal current;

	InitMaterializedSRF(fcinfo, 0);
	read_days(fcinfo, &replays);
	if (!(replays.metered > 0))
		return (Datum) 0;

	replays.activity = activity_argument(fcinfo);
	replays.slowdown = cold_slowdown(replays.activity);
	replays.calibration = calibrate_replay(replays.activity, &replays.days);
	current = replay_total(&replays, replays.latest);
	activity_remove_patterns(replays.activity, patterns, pattern_count);
	for (int i = 0; i < trial_count; i++)
	{
		bool is_current = trials[i] == replays.latest && pattern_count == 0;

		put_trial((ReturnSetInfo *) fcinfo->resultinfo, &replays, trials[i],
				  is_current ? current : replay_total(&replays, trials[i]), current);
	}
	return (Datum) 0;
}
