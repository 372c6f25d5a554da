/*
 * pattern_costs.c
 *		The rows of cost_by('pattern').
 *
 * There can be as many patterns as queries. Only their numbers are held and sorted; their
 * text is read a batch at a time, as they are returned.
 */
#include "postgres.h"

#include <math.h>

#include "executor/executor.h"
#include "funcapi.h"
#include "miscadmin.h"

#include "ledger/scan.h"
#include "pg/huge_pages.h"
#include "pg/pattern_texts.h"
#include "pg/radix_sort.h"
#include "pg/rollup_sums.h"
#include "pg/round_float.h"
#include "pg/row_stream.h"

/* Of snowcost_internal.pattern_cost_inputs, after a rollup's arguments. */
enum
{
	IN_CURRENCY_NUMBER = ROLLUP_ARGUMENTS,
	IN_CURRENCY,
	IN_LINE,
	IN_CREDITS,
	IN_COST
};

enum
{
	OUT_VALUE,
	OUT_QUERIES,
	OUT_CREDITS,
	OUT_COST,
	OUT_CURRENCY
};

/* As snowcost_internal.as_credits and as_money. */
#define CREDIT_DIGITS 9
#define MONEY_DIGITS 6

#define PREFETCH_ROWS 4
#define PREFETCH_BYTES 512

typedef struct CostRow
{
	double cost;
	double credits; /* -Infinity if no meter covers its run time */
	int64 key;		/* the fingerprint, or the line's place in the list */
	int64 queries;
	ItemPointerData place;
	bool is_line;
} CostRow;

/* What is billed in one currency. */
typedef struct Bill
{
	int64 number;
	text *currency;
	RollupSums sums;
	List *lines; /* of Line */
} Bill;

typedef struct Line
{
	text *name;
	double credits;
	double cost;
} Line;

typedef struct Report
{
	List *bills;
	int bills_begun;
	const Bill *bill;
	CostRow *rows;
	size_t count;
	size_t next;
	PatternTexts *texts;
	const struct varlena **copies; /* of the rows from batch_start up to batch_end */
	size_t batch_start;
	size_t batch_end;
	RowStream stream;
} Report;

/* Dearest first. */
static inline int
compare_rows(const CostRow *a, const CostRow *b)
{
	if (a->cost != b->cost)
		return a->cost > b->cost ? -1 : 1;
	if (a->credits != b->credits)
		return a->credits > b->credits ? -1 : 1;
	return (a->key > b->key) - (a->key < b->key);
}

#define ST_SORT sort_rows
#define ST_ELEMENT_TYPE CostRow
#define ST_COMPARE(a, b) compare_rows(a, b)
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

/* Orders as the cost does, to seven digits. */
static inline uint32
cost_rank(double cost)
{
	float rounded = (float) cost + 0.0F;
	uint32 bits;

	memcpy(&bits, &rounded, sizeof(bits));
	return rounded < 0 ? bits : ~bits & PG_INT32_MAX;
}

static CostRow *
dearest_first(const CostRow *rows, size_t count)
{
	CostRow *sorted = allocate_huge_pages(CurrentMemoryContext, mul_size(count, sizeof(CostRow)));
	Ranked *order = palloc_extended(mul_size(count, sizeof(Ranked)), MCXT_ALLOC_HUGE);

	for (size_t i = 0; i < count; i++)
		order[i] = (Ranked){cost_rank(rows[i].cost), (uint32) i};
	radix_sort(order, count);
	for (size_t i = 0; i < count; i++)
		sorted[i] = rows[order[i].place];
	for (size_t first = 0, end = 1; first < count; end++)
		if (end == count || order[end].rank != order[first].rank)
		{
			if (end - first > 1)
				sort_rows(sorted + first, end - first);
			first = end;
		}
	pfree(order);
	return sorted;
}

static void
take_input(const TupleTableSlot *row, void *state)
{
	Report *report = state;
	Bill *bill = report->bills ? llast(report->bills) : NULL;
	NullableDatum arguments[ROLLUP_ARGUMENTS];

	if (!bill || bill->number != int64_at(row, IN_CURRENCY_NUMBER))
	{
		bill = palloc(sizeof(Bill));
		*bill = (Bill){int64_at(row, IN_CURRENCY_NUMBER), copy_text(text_at(row, IN_CURRENCY))};
		report->bills = lappend(report->bills, bill);
	}
	if (has_value(row, IN_LINE))
	{
		Line *line = palloc(sizeof(Line));

		*line = (Line){copy_text(text_at(row, IN_LINE)), float8_at(row, IN_CREDITS),
					   float8_at(row, IN_COST)};
		bill->lines = lappend(bill->lines, line);
		return;
	}
	for (int i = 0; i < ROLLUP_ARGUMENTS; i++)
		arguments[i] = (NullableDatum){row->tts_values[i], row->tts_isnull[i]};
	add_rollup(&bill->sums, arguments);
}

static void
take_total(const KeyTotal *total, void *state)
{
	Report *report = state;
	bool lacks_meter = total->credits == 0 && (total->naive_credits > 0 || total->execution_ms > 0);

	report->rows[report->count++] =
		(CostRow){total->cost, lacks_meter ? -INFINITY : total->credits, total->key, total->queries,
				  locate_pattern(report->texts, total->key)};
}

static void
begin_next_bill(Report *report)
{
	const Bill *bill = report->bill = list_nth(report->bills, report->bills_begun++);
	CostRow *unsorted;
	ListCell *cell;

	if (report->rows)
		pfree(report->rows);
	report->rows = unsorted = allocate_huge_pages(
		CurrentMemoryContext,
		mul_size(bill->sums.entries + list_length(bill->lines), sizeof(CostRow)));
	report->count = report->next = report->batch_end = 0;
	each_total(&bill->sums, take_total, report);
	foreach (cell, bill->lines)
	{
		const Line *line = lfirst(cell);

		report->rows[report->count++] =
			(CostRow){line->cost, line->credits, foreach_current_index(cell), .is_line = true};
	}
	report->rows = dearest_first(unsorted, report->count);
	pfree(unsorted);
}

static void
begin_next_batch(Report *report)
{
	size_t count = Min(report->count - report->next, pattern_batch_size());
	ItemPointerData *places = palloc(count * sizeof(ItemPointerData));

	for (size_t i = 0; i < count; i++)
		places[i] = report->rows[report->next + i].place;
	report->copies = copy_patterns(report->texts, places, count);
	report->batch_start = report->next;
	report->batch_end = report->next + count;
	pfree(places);
}

static void
close_report(Datum report)
{
	pattern_texts_close(((Report *) DatumGetPointer(report))->texts);
}

static Report *
open_report(FunctionCallInfo fcinfo)
{
	Report *report = palloc0(sizeof(Report));

	row_stream_begin(&report->stream, fcinfo);
	scan_rows("SELECT * FROM snowcost_internal.pattern_cost_inputs($1)",
			  &(Argument){get_fn_expr_argtype(fcinfo->flinfo, 0), PG_GETARG_DATUM(0)}, 1,
			  take_input, report);
	report->texts = pattern_texts_open();
	return report;
}

static Datum
next_row(Report *report)
{
	const struct varlena **copy = &report->copies[report->next - report->batch_start];
	const CostRow *row = &report->rows[report->next++];
	text *currency = report->bill->currency;
	bool known = row->credits != -INFINITY;
	bool priced = known && currency;
	RowStream *stream = &report->stream;

	if (report->next + PREFETCH_ROWS <= report->batch_end && copy[PREFETCH_ROWS])
		for (int at = 0; at < PREFETCH_BYTES; at += PG_CACHE_LINE_SIZE / 2)
			__builtin_prefetch((const char *) copy[PREFETCH_ROWS] + at);
	row_stream_set(
		stream, OUT_VALUE,
		row->is_line
			? PointerGetDatum(((Line *) list_nth(report->bill->lines, (int) row->key))->name)
			: read_pattern(report->texts, row->key, *copy),
		false);
	row_stream_set(stream, OUT_QUERIES, Int64GetDatum(row->queries), false);
	row_stream_set(stream, OUT_CREDITS, known ? rounded_numeric(row->credits, CREDIT_DIGITS) : 0,
				   !known);
	row_stream_set(stream, OUT_COST, priced ? rounded_numeric(row->cost, MONEY_DIGITS) : 0,
				   !priced);
	row_stream_set(stream, OUT_CURRENCY, PointerGetDatum(currency), !priced);
	return row_stream_row(stream);
}

/* pattern_costs(request) */
PG_FUNCTION_INFO_V1(pattern_costs);
Datum
pattern_costs(PG_FUNCTION_ARGS)
{
	FuncCallContext *call;
	Report *report;
	ExprContext *caller;

	if (SRF_IS_FIRSTCALL())
	{
		MemoryContext per_row;

		call = SRF_FIRSTCALL_INIT();
		per_row = MemoryContextSwitchTo(call->multi_call_memory_ctx);
		call->user_fctx = open_report(fcinfo);
		MemoryContextSwitchTo(per_row);
		RegisterExprContextCallback(((ReturnSetInfo *) fcinfo->resultinfo)->econtext, close_report,
									PointerGetDatum(call->user_fctx));
	}
	call = SRF_PERCALL_SETUP();
	report = call->user_fctx;

	while (report->next == report->count && report->bills_begun < list_length(report->bills))
	{
		MemoryContext per_row = MemoryContextSwitchTo(call->multi_call_memory_ctx);

		begin_next_bill(report);
		MemoryContextSwitchTo(per_row);
	}
	if (report->next < report->count)
	{
		if (report->next == report->batch_end)
			begin_next_batch(report);
		SRF_RETURN_NEXT(call, next_row(report));
	}

	caller = ((ReturnSetInfo *) fcinfo->resultinfo)->econtext;
	UnregisterExprContextCallback(caller, close_report, PointerGetDatum(report));
	pattern_texts_close(report->texts);
	SRF_RETURN_DONE(call);
}
