/*
 * views.h
 *		The Snowflake views that can be loaded, and how a header is matched to one.
 */
#ifndef SNOWCOST_VIEWS_H
#define SNOWCOST_VIEWS_H

#include "access/tupdesc.h"
#include "catalog/pg_type.h"
#include "nodes/pg_list.h"
#include "utils/date.h"
#include "utils/timestamp.h"

#define MAX_VIEW_COLUMNS 128
#define MAX_HEADER_COLUMNS 1000
#define NO_COLUMN (-1)

/* sql/load/10_export_views.sql describes the kinds. */
typedef enum ViewKind
{
	VIEW_QUERIES,
	VIEW_METER,
	VIEW_RECORD,
	VIEW_SNAPSHOT,
	VIEW_BILLING,
	VIEW_OWN /* not an export, and never merged: patterns and query_details */
} ViewKind;

typedef struct Column
{
	const char *name;
	const char *label; /* see label_of */
	Oid type;
	bool is_exported; /* Snowflake's, not the loader's own */
	bool is_key;
	bool is_required;
	bool is_id;		   /* a number that is useless unless exact */
	bool is_free_text; /* keeps its surrounding spaces */
	bool is_nonnegative;
	bool is_serial_number; /* a text of digits */
} Column;

typedef struct View
{
	const char *name;
	ViewKind kind;
	const char *identifying;
	const char *required;
	Oid table;
	Oid key_index;
	const char *relation; /* that has all the columns: the table, or for queries a view */
	TupleDesc descriptor;
	int ncolumns;
	int ntable_columns; /* the first ones; the rest are a query's details */
	Column *columns;
	int nchecked; /* exported columns that are in the key or cannot be NULL */
	int checked[MAX_VIEW_COLUMNS];

	/* Positions of columns, or NO_COLUMN. The account's is always the first. */
	int time;
	int end_time;
	int amount;
	int id;
	int exported_at;
	int export_hash;
	int column_ranks;
	int tied_amount;
} View;

/* The column names of a file or table, as written. */
typedef struct Header
{
	int count;
	char **names;
} Header;

extern List *read_views(void);
extern View *own_view(const char *table);
extern View *queries_view(void);
extern char *label_of(const char *name);
extern int find_column(const View *view, const char *name);
extern int find_field(const Header *header, const char *name);
extern const View *recognize_view(List *views, const Header *header, const char *source_name);
extern void check_required_columns(const View *view, const Header *header);

/* A day is placed at its start. */
static inline TimestampTz
time_of_row(const View *view, const Datum *values)
{
	return view->columns[view->time].type == DATEOID
			   ? DatumGetDateADT(values[view->time]) * USECS_PER_DAY
			   : DatumGetTimestampTz(values[view->time]);
}

#endif
