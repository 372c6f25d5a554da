/*
 * mapping.c
 *		Turns a reader's fields into a view's row: the one set of column rules for every way in.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "nodes/value.h"
#include "utils/builtins.h"

#include "load/mapping.h"
#include "pg/compat.h"

#define MAX_RUN_DAYS 60
#define MAX_KEY_BYTES 255

static int
account_name_field(const Header *header)
{
	static const char *const names[] = {"account_name", "account", "reader_account_name"};
	int field = NO_COLUMN;

	for (size_t i = 0; i < lengthof(names) && field == NO_COLUMN; i++)
		field = find_field(header, names[i]);
	return field;
}

bool
names_accounts(const Header *header)
{
	return account_name_field(header) != NO_COLUMN ||
		   find_field(header, "account_locator") != NO_COLUMN;
}

/* Columns of ORGANIZATION_USAGE, of replication tools and of pandas, not worth a note. */
static bool
is_expected_extra(const char *name)
{
	const char *label = label_of(name);

	return name[0] == '_' || label[0] == '\0' || strcmp(label, "region") == 0 ||
		   strcmp(label, "unnamed0") == 0;
}

void
map_header(Mapping *mapping, const Reader *reader)
{
	const Header *header = &reader->header;
	const View *view = reader->view;
	bool is_mapped[MAX_VIEW_COLUMNS] = {0};

	if (!reader->header_grows)
		check_required_columns(view, header);
	mapping->view = view;
	mapping->nfields = header->count;
	mapping->account_name = account_name_field(header);
	mapping->account_locator = find_field(header, "account_locator");
	mapping->organization = find_field(header, "organization_name");
	mapping->export_rows = find_field(header, "export_rows");

	for (int i = 0; i < header->count; i++)
	{
		int column = find_column(view, header->names[i]);

		if (column != NO_COLUMN && view->columns[column].is_exported)
		{
			if (is_mapped[column] && !reader->header_grows)
				ereport(ERROR, errcode(ERRCODE_DUPLICATE_COLUMN),
						errmsg("column \"%s\" is in the header twice", view->columns[column].name),
						errhint("Keep one of them."));
			is_mapped[column] = true;
			mapping->columns[i] = column;
			continue;
		}
		mapping->columns[i] = NO_COLUMN;
		if (i != mapping->account_name && i != mapping->account_locator &&
			i != mapping->organization && i != mapping->export_rows &&
			!is_expected_extra(header->names[i]) &&
			list_length(mapping->unknown) < MAX_VIEW_COLUMNS)
			mapping->unknown =
				list_append_unique(mapping->unknown, makeString(printable(header->names[i])));
	}
}

/*
 * A time without a zone is read as the later one where clocks go back. A known duration shows
 * which end of the row was the earlier one.
 */
static void
resolve_repeated_hour(const View *view, Row *row)
{
	int elapsed = find_column(view, "total_elapsed_time");
	TimestampTz start = DatumGetTimestampTz(row->values[view->time]);
	TimestampTz end = DatumGetTimestampTz(row->values[view->end_time]);
	double excess = (double) (end - start);

	if (view->kind == VIEW_METER)
		excess -= USECS_PER_HOUR;
	else if (elapsed != NO_COLUMN && !row->nulls[elapsed])
		excess -= 1000.0 * (double) DatumGetInt64(row->values[elapsed]);
	else
		excess = end < start ? -USECS_PER_HOUR : 0;

	if (excess < -USECS_PER_HOUR / 2.0)
		row->values[view->time] = TimestampTzGetDatum(start - USECS_PER_HOUR);
	else if (excess > USECS_PER_HOUR / 2.0)
		row->values[view->end_time] = TimestampTzGetDatum(end - USECS_PER_HOUR);
}

static void
check_period(const View *view, const Row *row)
{
	int64 length =
		DatumGetTimestampTz(row->values[view->end_time]) - time_of_row(view, row->values);

	if (length > MAX_RUN_DAYS * USECS_PER_DAY)
		ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
				errmsg("row lasts more than %d days", MAX_RUN_DAYS));
	if (view->kind == VIEW_METER && (length <= 0 || length > USECS_PER_DAY))
		ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
				length <= 0 ? errmsg("metered period does not end after it starts")
							: errmsg("metered period is longer than a day"),
				errhint("Export the view's own hourly rows."));
}

static void
check_row(Mapping *mapping, Spelling *spelling, Row *row)
{
	const View *view = mapping->view;

	if (view->amount != NO_COLUMN && row->nulls[view->amount])
		spelling->repairs |= 1 << REPAIR_NO_AMOUNT;

	for (int i = 0; i < view->nchecked; i++)
	{
		int position = view->checked[i];
		const Column *column = &view->columns[position];

		mapping->current_column = column->name;
		if (row->nulls[position] && view->columns[position].is_required)
			ereport(ERROR, errcode(ERRCODE_NOT_NULL_VIOLATION),
					errmsg("%s is missing", column->name),
					errhint("Every row of %s needs one. Remove totals and remarks from the file.",
							view->name));
		if (!row->nulls[position] && column->type == TEXTOID &&
			VARSIZE_ANY_EXHDR(DatumGetPointer(row->values[position])) >
				MAX_KEY_BYTES * MAX_MULTIBYTE_CHAR_LEN)
			ereport(ERROR, errcode(ERRCODE_STRING_DATA_RIGHT_TRUNCATION),
					errmsg("%s is longer than Snowflake allows", column->name));
	}

	if (view->end_time != NO_COLUMN && !row->nulls[view->end_time])
	{
		mapping->current_column = "end_time";
		if (spelling->repairs & (1 << REPAIR_REPEATED_HOUR))
			resolve_repeated_hour(view, row);
		check_period(view, row);
	}
}

/* In other views a row of totals lacks a time or an id. A warehouse needs only a name. */
static void
check_not_totals(const View *view, const Row *row)
{
	const char *name;

	if (strcmp(view->name, "warehouses") != 0 || !row->nulls[find_column(view, "size")])
		return;
	name = label_of(TextDatumGetCString(row->values[find_column(view, "name")]));
	if (strstr(",total,totals,grandtotal,sum,", psprintf(",%s,", name)))
		ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
				errmsg("row is a total, not a warehouse"),
				errhint("Remove totals and remarks from the file."));
}

/* One date for several snapshots would mix their rows. */
static void
date_snapshot(Mapping *mapping, Row *row)
{
	int column = mapping->view->time;

	if (mapping->is_date_given && !row->nulls[column])
	{
		DateADT own = DatumGetDateADT(row->values[column]);

		mapping->current_column = mapping->view->columns[column].name;
		if (!DATE_IS_NOBEGIN(mapping->own_date) && own != mapping->own_date)
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("as_of cannot date an export that holds snapshots of several days"),
					errhint("Leave as_of out, and each keeps its own date."));
		mapping->own_date = own;
	}
	if (mapping->is_date_given || row->nulls[column])
		set_value(row, column, DateADTGetDatum(mapping->snapshot_date));
}

static const char *
field_text(char **fields, int field)
{
	const char *text =
		field == NO_COLUMN || fields[field] == NULL ? "" : trim_spaces(fields[field]);

	return is_null_text(text) ? "" : text;
}

ReadRow
read_row(Mapping *mapping, const Reader *reader, Spelling *spelling)
{
	Row *row = make_row(mapping->view);
	const Column *columns = mapping->view->columns;

	spelling->needs_seconds = mapping->view->kind == VIEW_QUERIES;
	spelling->needs_midnight = mapping->view->kind != VIEW_SNAPSHOT;
	spelling->repairs = reader->had_nul ? 1 << REPAIR_NUL : 0;
	for (int i = 0; i < mapping->nfields; i++)
	{
		char *field = reader->fields[i];
		int column = mapping->columns[i];
		int64 integer;

		if (field == NULL || column == NO_COLUMN)
			continue;
		if (columns[column].type == INT8OID && read_plain_integer(field, &integer))
			set_value(row, column, Int64GetDatum(integer));
		else
		{
			mapping->current_column = columns[column].name;
			if (read_value(spelling, &columns[column], field, &row->values[column]))
				row->nulls[column] = false;
		}
	}
	if (mapping->view->kind == VIEW_SNAPSHOT)
		date_snapshot(mapping, row);
	check_row(mapping, spelling, row);
	mapping->current_column = NULL;
	if (mapping->view->kind == VIEW_SNAPSHOT)
		check_not_totals(mapping->view, row);
	return (ReadRow){row, spelling->repairs, field_text(reader->fields, mapping->account_name),
					 field_text(reader->fields, mapping->account_locator)};
}
