/*
 * views.c
 *		The Snowflake views that can be loaded, and how a header is matched to one.
 *
 * Names, types and keys come from the tables themselves, and the rest from
 * snowcost_internal.export_views.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "catalog/namespace.h"
#include "executor/spi.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/rel.h"

#include "load/sql.h"
#include "load/views.h"

static const char *const own_columns[] = {
	"account_id",  "exported_at",	"export_hash",	  "column_ranks", "tied_amount",
	"fingerprint", "text_hash",		"canonical_hash", "reusable",	  "needs_warehouse",
	"metadata",	   "details_block", "details_place",  "details_hash", NULL};
static const char *const free_text_columns[] = {"query_text", "query_tag", "error_message",
												"comment", NULL};
static const char *const nonnegative_columns[] = {
	"active_bytes", "time_travel_bytes", "failsafe_bytes", "retained_for_clone_bytes", NULL};

static bool
is_among(const char *name, const char *const *names)
{
	while (*names && strcmp(name, *names) != 0)
		names++;
	return *names != NULL;
}

/* A name without its case and punctuation: START_TIME, StartTime and "start time" are one. */
char *
label_of(const char *name)
{
	char *label = pstrdup(name);
	char *end = label;

	for (; *name; name++)
		if (!IS_HIGHBIT_SET(*name) && isalnum((unsigned char) *name))
			*end++ = pg_ascii_tolower(*name);
	*end = '\0';
	/* INFORMATION_SCHEMA's spelling */
	return strcmp(label, "listexternalfiletime") == 0 ? pstrdup("listexternalfilestime") : label;
}

int
find_column(const View *view, const char *name)
{
	char *label = label_of(name ? name : "");
	int column = view->ncolumns - 1;

	while (column != NO_COLUMN && strcmp(view->columns[column].label, label) != 0)
		column--;
	pfree(label);
	return column;
}

int
find_field(const Header *header, const char *name)
{
	const char *wanted = label_of(name);

	for (int i = 0; i < header->count; i++)
	{
		char *label = label_of(header->names[i]);
		bool found = strcmp(label, wanted) == 0;

		pfree(label);
		if (found)
			return i;
	}
	return NO_COLUMN;
}

static void
find_key(View *view, Relation table)
{
	ListCell *cell;

	foreach (cell, RelationGetIndexList(table))
	{
		Relation index = index_open(lfirst_oid(cell), AccessShareLock);

		if (index->rd_index->indisunique && !OidIsValid(view->key_index))
		{
			view->key_index = RelationGetRelid(index);
			for (int i = 0; i < index->rd_index->indnkeyatts; i++)
				if (index->rd_index->indkey.values[i] > 0)
					view->columns[index->rd_index->indkey.values[i] - 1].is_key = true;
		}
		index_close(index, AccessShareLock);
	}
}

static Relation
open_internal(const char *name)
{
	return table_openrv(makeRangeVar("snowcost_internal", pstrdup(name), -1), AccessShareLock);
}

static View *
describe_table(const char *name, ViewKind kind)
{
	View *view = palloc0(sizeof(View));
	Relation table = open_internal(name);
	Relation whole;

	/* The account's own meters may carry corrections; what is shared among queries may not. */
	bool is_shared_out = strncmp(name, "query_", 6) == 0 || strncmp(name, "warehouse_", 10) == 0;

	view->name = name;
	view->kind = kind;
	view->table = RelationGetRelid(table);
	view->relation = kind == VIEW_QUERIES ? "whole_queries" : name;
	whole = open_internal(view->relation);
	view->descriptor = CreateTupleDescCopy(RelationGetDescr(whole));
	table_close(whole, AccessShareLock);
	view->ncolumns = view->descriptor->natts;
	view->ntable_columns = RelationGetNumberOfAttributes(table);
	view->columns = palloc0(view->ncolumns * sizeof(Column));
	for (int i = 0; i < view->ncolumns; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(view->descriptor, i);
		Column *column = &view->columns[i];

		column->name = NameStr(attribute->attname);
		column->label = label_of(column->name);
		column->type = attribute->atttypid;
		column->is_exported = !attribute->attisdropped && !is_among(column->name, own_columns);
		column->is_required =
			i < view->ntable_columns && TupleDescAttr(RelationGetDescr(table), i)->attnotnull;
		column->is_id = strcmp(column->name, "id") == 0 || strstr(column->name, "_id") != NULL;
		column->is_serial_number = strcmp(column->name, "contract_number") == 0;
		column->is_free_text = is_among(column->name, free_text_columns);
		column->is_nonnegative = is_among(column->name, nonnegative_columns) ||
								 (is_shared_out && strncmp(column->name, "credits_", 8) == 0);
	}
	find_key(view, table);
	table_close(table, AccessShareLock);
	if (view->ncolumns > MAX_VIEW_COLUMNS || view->ncolumns < view->ntable_columns ||
		!OidIsValid(view->key_index))
		elog(ERROR, "table \"%s\" is not as the extension made it", name);

	for (int i = 0; i < view->ncolumns; i++)
		if (view->columns[i].is_exported &&
			(view->columns[i].is_key || view->columns[i].is_required))
			view->checked[view->nchecked++] = i;
	view->time = view->amount = view->id = NO_COLUMN;
	view->end_time = find_column(view, "end_time");
	view->exported_at = find_column(view, "exported_at");
	view->export_hash = find_column(view, "export_hash");
	view->column_ranks = find_column(view, "column_ranks");
	view->tied_amount = find_column(view, "tied_amount");
	return view;
}

View *
own_view(const char *table)
{
	return describe_table(table, VIEW_OWN);
}

/* For a helper, which reads rows of queries and needs no privileges for that. */
View *
queries_view(void)
{
	View *view = describe_table("query_history", VIEW_QUERIES);

	view->time = find_column(view, "start_time");
	view->required = "";
	return view;
}

List *
read_views(void)
{
	List *views = NIL;

	run_sql("SELECT view, array_position('{queries,meter,record,snapshot,billing}', kind) - 1,"
			"       identifying, required, time_column, amount, id_column"
			" FROM snowcost_internal.export_views ORDER BY position");
	for (uint64 i = 0; i < SPI_processed; i++)
	{
		View *view = describe_table(result_text(i, 1), pg_strtoint32(result_text(i, 2)));

		view->identifying = result_text(i, 3);
		view->required = result_text(i, 4);
		view->time = find_column(view, result_text(i, 5));
		view->amount = find_column(view, result_text(i, 6));
		view->id = find_column(view, result_text(i, 7));
		views = lappend(views, view);
	}
	return views;
}

/* The first of "a b|c ..." that the header lacks, or NULL. */
static char *
first_missing(const char *needs, const Header *header)
{
	char *rest;

	for (char *need = strtok_r(pstrdup(needs), " ", &rest); need; need = strtok_r(NULL, " ", &rest))
	{
		char *others;
		char *name = strtok_r(pstrdup(need), "|", &others);

		while (name && find_field(header, name) == NO_COLUMN)
			name = strtok_r(NULL, "|", &others);
		if (name == NULL)
			return need;
	}
	return NULL;
}

/*
 * QUERY_ACCELERATION_HISTORY has the columns of a WAREHOUSE_METERING_HISTORY that was exported with
 * CREDITS_USED alone. Only the file's name, or Snowflake's order of columns, tells them apart.
 */
static bool
is_acceleration(const Header *header, const char *source_name)
{
	const char *last_slash = strrchr(source_name, '/');
	const char *name = label_of(last_slash ? last_slash : source_name);

	if (find_field(header, "credits_used_compute") != NO_COLUMN ||
		find_field(header, "credits_used_cloud_services") != NO_COLUMN)
		return false;
	if (strstr(name, "accel") || find_field(header, "num_bytes_scanned") != NO_COLUMN)
		return true;
	return !strstr(name, "meter") &&
		   find_field(header, "warehouse_id") == find_field(header, "credits_used") + 1 &&
		   find_field(header, "warehouse_name") == find_field(header, "credits_used") + 2;
}

static bool
knows_most_of(const View *view, const Header *header)
{
	int known = 0;

	for (int i = 0; i < header->count; i++)
		known += find_column(view, header->names[i]) != NO_COLUMN ||
				 strstr(",organizationname,accountname,accountlocator,account,region,exportrows,,",
						psprintf(",%s,", label_of(header->names[i])));
	return known * 3 >= header->count * 2;
}

/*
 * The view that a header belongs to, or NULL. One that lacks a required column is still that
 * view's, damaged, unless it is mostly foreign: Snowflake has many views that look alike.
 */
const View *
recognize_view(List *views, const Header *header, const char *source_name)
{
	ListCell *cell;

	foreach (cell, views)
	{
		const View *view = lfirst(cell);

		if (first_missing(view->identifying, header) == NULL &&
			(strcmp(view->name, "query_acceleration_history") != 0 ||
			 is_acceleration(header, source_name)) &&
			(first_missing(view->required, header) == NULL || knows_most_of(view, header)))
			return view;
	}
	return NULL;
}

void
check_required_columns(const View *view, const Header *header)
{
	char *missing = first_missing(view->required, header);
	char *alternative = missing ? strchr(missing, '|') : NULL;

	if (missing == NULL)
		return;
	if (alternative)
		missing =
			psprintf("%.*s\" or \"%s", (int) (alternative - missing), missing, alternative + 1);
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
			errmsg("export of %s has no column \"%s\"", view->name, missing),
			strcmp(missing, "credits_used_compute") == 0 &&
					strcmp(view->name, "warehouse_metering_history") == 0
				? errhint("Export it again with that column. If it is QUERY_ACCELERATION_HISTORY, "
						  "put \"acceleration\" in its name.")
				: errhint("Export it again with that column."));
}
