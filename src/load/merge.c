/*
 * merge.c
 *		Which of two versions of a row wins, such that the order of loads cannot matter.
 *
 * A version's rank is its end time if it is a query, and otherwise the recency of its export and
 * then its amount. Each column takes the value of the highest version that has one, and the greater
 * value in a tie. A value that is filled in from a lower version keeps that version's rank, in
 * column_ranks, so that a third version meets it on the same terms whenever it arrives.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/datum.h"
#include "utils/timestamp.h"

#include "load/row.h"
#include "pg/compat.h"

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

typedef struct Rank
{
	double time;
	double amount;
} Rank;

/* The ranks of one version's values. */
typedef struct Ranks
{
	Rank of_row;
	const Rank *of_columns; /* or NULL */
} Ranks;

Storing storing;

Row *
make_row(const View *view)
{
	Row *row = palloc(sizeof(Row) + view->ncolumns * (sizeof(Datum) + sizeof(bool)));

	row->values = (Datum *) (row + 1);
	row->nulls = (bool *) (row->values + view->ncolumns);
	row->tally = NULL;
	row->line = 0;
	row->is_derived = false;
	row->block = NULL;
	memset(row->nulls, true, view->ncolumns);
	return row;
}

static double
as_float(Oid type, Datum value)
{
	return type == NUMERICOID ? DatumGetFloat8(DirectFunctionCall1(numeric_float8, value))
		   : type == INT8OID  ? (double) DatumGetInt64(value)
							  : DatumGetFloat8(value);
}

static Rank
rank_of_row(const View *view, const Datum *values, const bool *nulls)
{
	int time = view->kind == VIEW_QUERIES ? view->end_time : view->exported_at;
	int amount = view->amount;

	return (Rank){nulls[time] ? -INFINITY : (double) DatumGetTimestampTz(values[time]),
				  amount == NO_COLUMN || nulls[amount]
					  ? -INFINITY
					  : as_float(view->columns[amount].type, values[amount])};
}

static Ranks
ranks_of(const View *view, const Datum *values, const bool *nulls)
{
	Ranks ranks = {rank_of_row(view, values, nulls)};

	if (!nulls[view->column_ranks])
	{
		ArrayType *array = DatumGetArrayTypeP(values[view->column_ranks]);

		if (!ARR_HASNULL(array) &&
			ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array)) == 2 * view->ncolumns)
			ranks.of_columns = (const Rank *) ARR_DATA_PTR(array);
	}
	return ranks;
}

static inline Rank
rank_of_column(const Ranks *ranks, int column)
{
	return ranks->of_columns ? ranks->of_columns[column] : ranks->of_row;
}

static inline int
compare_ranks(Rank a, Rank b)
{
	return a.time != b.time ? COMPARE(a.time, b.time) : COMPARE(a.amount, b.amount);
}

static int
compare_texts(Datum a, Datum b)
{
	text *first = DatumGetTextPP(a);
	text *second = DatumGetTextPP(b);
	size_t first_length = VARSIZE_ANY_EXHDR(first);
	size_t second_length = VARSIZE_ANY_EXHDR(second);
	int order = memcmp(VARDATA_ANY(first), VARDATA_ANY(second), Min(first_length, second_length));

	return order != 0 ? order : COMPARE(first_length, second_length);
}

static int
compare_values(Oid type, Datum a, Datum b)
{
	int order;

	if (a == b)
		return 0;
	switch (type)
	{
		case TEXTOID:
			return compare_texts(a, b);
		case JSONBOID:
			return DatumGetInt32(DirectFunctionCall2(jsonb_cmp, a, b));
		case NUMERICOID:
			/* By size, because the cloud services adjustment grows downwards. */
			order =
				DatumGetInt32(DirectFunctionCall2(numeric_cmp, DirectFunctionCall1(numeric_abs, a),
												  DirectFunctionCall1(numeric_abs, b)));
			return order != 0 ? order : DatumGetInt32(DirectFunctionCall2(numeric_cmp, a, b));
		case FLOAT8OID:
			return COMPARE(DatumGetFloat8(a), DatumGetFloat8(b));
		case INT8OID:
		case TIMESTAMPTZOID:
			return COMPARE(DatumGetInt64(a), DatumGetInt64(b));
		case BOOLOID:
			return COMPARE(DatumGetBool(a), DatumGetBool(b));
		default:
			return COMPARE(DatumGetInt32(a), DatumGetInt32(b));
	}
}

/* Stores the ranks only if some value's is not the row's own. */
static void
store_ranks(const View *view, Row *row, const Rank *ranks, MemoryContext row_context)
{
	Rank own = rank_of_row(view, row->values, row->nulls);
	Datum numbers[2 * MAX_VIEW_COLUMNS];
	bool is_mixed = false;

	for (int i = 0; i < view->ncolumns; i++)
	{
		Rank rank = view->columns[i].is_exported && !row->nulls[i] ? ranks[i] : own;

		is_mixed |= compare_ranks(rank, own) != 0;
		numbers[2 * i] = Float8GetDatum(rank.time);
		numbers[2 * i + 1] = Float8GetDatum(rank.amount);
	}
	row->nulls[view->column_ranks] = !is_mixed;
	if (is_mixed)
	{
		MemoryContext caller = MemoryContextSwitchTo(row_context);

		row->values[view->column_ranks] =
			PointerGetDatum(construct_array(numbers, 2 * view->ncolumns, FLOAT8OID, sizeof(float8),
											FLOAT8PASSBYVAL, TYPALIGN_DOUBLE));
		MemoryContextSwitchTo(caller);
	}
}

/* The least amount among the versions that are as recent as the row's amount. */
static Datum
least_amount(const View *view, const Datum *values, const bool *nulls)
{
	return values[nulls[view->tied_amount] ? view->amount : view->tied_amount];
}

static bool
is_less(Datum a, Datum b)
{
	return DatumGetBool(DirectFunctionCall2(numeric_lt, a, b));
}

/*
 * Equally recent exports with different amounts may be pieces that should add up, so the least is
 * kept for health to tell of. Returns whether it is another than the other version's.
 */
static bool
merge_ties(const View *view, Row *row, const Ranks *mine, const Datum *values, const bool *nulls,
		   const Ranks *other, MemoryContext row_context)
{
	int amount = view->amount;
	int order;
	Datum least;
	Datum greatest;

	if (nulls[amount])
		return !row->nulls[view->tied_amount];
	order = row->nulls[amount]
				? -1
				: COMPARE(rank_of_column(mine, amount).time, rank_of_column(other, amount).time);
	if (order > 0)
		return true;
	least = least_amount(view, values, nulls);
	greatest = values[amount];
	if (order == 0 && is_less(least_amount(view, row->values, row->nulls), least))
		least = least_amount(view, row->values, row->nulls);
	if (order == 0 && is_less(greatest, row->values[amount]))
		greatest = row->values[amount];

	row->nulls[view->tied_amount] = !is_less(least, greatest);
	if (!row->nulls[view->tied_amount])
	{
		MemoryContext caller = MemoryContextSwitchTo(row_context);

		row->values[view->tied_amount] = datumCopy(least, false, -1);
		MemoryContextSwitchTo(caller);
	}
	return is_less(least, least_amount(view, values, nulls));
}

/* Merges another version into a row. What the row takes from it is copied into row_context. */
MergeResult
merge_rows(const View *view, Row *row, const Datum *values, const bool *nulls,
		   MemoryContext row_context)
{
	Ranks mine;
	Ranks other;
	Rank ranks[MAX_VIEW_COLUMNS];
	MergeResult result = MERGE_SAME;

	if (view->kind == VIEW_OWN)
		return MERGE_SAME;
	mine = ranks_of(view, row->values, row->nulls);
	other = ranks_of(view, values, nulls);
	if (view->tied_amount != NO_COLUMN &&
		merge_ties(view, row, &mine, values, nulls, &other, row_context))
		result = MERGE_CONFIRMED;

	for (int i = 0; i < view->ncolumns; i++)
	{
		int by_rank;
		int by_value;

		ranks[i] = mine.of_row;
		if (!view->columns[i].is_exported || (row->nulls[i] && nulls[i]))
			continue;
		if (row->nulls[i] || nulls[i])
			by_rank = by_value = nulls[i] ? 1 : -1;
		else
		{
			by_rank = compare_ranks(rank_of_column(&mine, i), rank_of_column(&other, i));
			by_value = compare_values(view->columns[i].type, row->values[i], values[i]);
		}

		ranks[i] = rank_of_column(by_rank > 0 ? &mine : &other, i);
		if (by_value == 0)
			result = by_rank > 0 && result == MERGE_SAME ? MERGE_CONFIRMED : result;
		else if (by_rank > 0 || (by_rank == 0 && by_value > 0))
			result = MERGE_CHANGED;
		else
		{
			Form_pg_attribute attribute = TupleDescAttr(view->descriptor, i);
			MemoryContext caller = MemoryContextSwitchTo(row_context);

			set_value(row, i, datumCopy(values[i], attribute->attbyval, attribute->attlen));
			MemoryContextSwitchTo(caller);
		}
	}

	if (view->exported_at != NO_COLUMN && other.of_row.time > mine.of_row.time)
		set_value(row, view->exported_at, values[view->exported_at]);
	store_ranks(view, row, ranks, row_context);
	return result;
}
