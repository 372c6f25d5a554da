/*
 * row.h
 *		A row on its way into a table, and which of two versions of it wins.
 */
#ifndef SNOWCOST_ROW_H
#define SNOWCOST_ROW_H

#include "datatype/timestamp.h"

#include "load/views.h"

#define MAX_KEY_COLUMNS 12

/* What one file has brought to one view of one account. */
typedef struct Tally
{
	const struct Source *source;
	const View *view;
	int account_id;
	int64 read;
	int64 added;
	int64 replaced;
	int64 repaired;
	TimestampTz first_time;
	TimestampTz last_time;
} Tally;

typedef struct Row
{
	Datum *values;
	bool *nulls;
	Datum keys[MAX_KEY_COLUMNS];
	bool key_nulls[MAX_KEY_COLUMNS];
	Tally *tally;	 /* or NULL */
	int64 line;		 /* in the tally's source */
	bool is_derived; /* it has the columns that come from its text */

	/* The block that a helper made of it and its neighbours, while it is unchanged; or NULL. */
	struct Row *block;
} Row;

/* How a merged row differs from the other version. */
typedef enum MergeResult
{
	MERGE_SAME,
	MERGE_CONFIRMED, /* only in that a more recent export vouches for it */
	MERGE_CHANGED
} MergeResult;

/* Rows are stored long after they were read, so errors take their place from here if it is set. */
typedef struct Storing
{
	bool is_active;
	const Tally *tally; /* NULL if no one row is in hand */
	int64 line;
} Storing;

extern Storing storing;

static inline void
now_storing(const Row *row)
{
	storing = row ? (Storing){true, row->tally, row->line} : (Storing){true};
}

extern Row *make_row(const View *view);
extern MergeResult merge_rows(const View *view, Row *row, const Datum *values, const bool *nulls,
							  MemoryContext row_context);

static inline void
set_value(Row *row, int column, Datum value)
{
	row->values[column] = value;
	row->nulls[column] = false;
}

#endif
