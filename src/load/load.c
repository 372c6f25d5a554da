/*
 * load.c
 *		One call of load or load_table.
 *
 * A source goes through a reader (text fields), a mapping (typed rows), an export (rows that add
 * up) and a writer (merged with what is stored). All of it is one transaction.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/value.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "load/accounts.h"
#include "load/export.h"
#include "load/helpers.h"
#include "load/load.h"
#include "load/progress.h"
#include "load/row_count.h"
#include "load/sql.h"

#define ROWS_BEFORE_HELPERS 5000
#define MAX_HEADERS 10000

static const char *const repair_notes[REPAIR_KINDS] = {
	[REPAIR_NUL] = "a NUL byte replaced by \"?\"",
	[REPAIR_ROUNDED_ID] = "an id that had lost digits left out",
	[REPAIR_ROUNDED_NUMBER] = "a count that had lost digits kept as rounded",
	[REPAIR_REPEATED_HOUR] = "a time in the hour that repeats when clocks go back",
	[REPAIR_BROKEN_JSON] = "bind values that are not JSON left out",
	[REPAIR_NO_AMOUNT] = "a missing amount, which counts as 0",
};

typedef struct Load
{
	const LoadOptions *options;
	MemoryContext context;
	List *views;
	Accounts accounts;

	/* The export under way, which the next numbered part may continue. */
	Export *export;
	const View *export_view;
	const char *export_unload;
	const Source *export_source; /* the first */
	RowCount export_count;
	List *export_tallies;

	/* The source being read. */
	Source *source;
	Reader *reader;
	Mapping mapping;
	Spelling spelling;
	int64 repairs[REPAIR_KINDS];
	int64 rows_before_detail;
	bool has_unnamed_rows;
	bool has_named_rows;
} Load;

static void
describe_line(const Source *source, int64 line, const char *column)
{
	errcontext("%s \"%s\"%s%s", source->table ? "table" : "file", source->name,
			   line > 0 ? psprintf(", %s " INT64_FORMAT, source->table ? "row" : "line", line) : "",
			   column ? psprintf(", column %s", column) : "");
}

static void
describe_position(void *argument)
{
	Load *load = argument;

	if (storing.is_active && storing.tally && storing.tally->source)
		describe_line(storing.tally->source, storing.line, NULL);
	else if (storing.is_active)
		errcontext("the export of %s that begins in \"%s\"", load->export_view->name,
				   load->export_source->name);
	else if (load->source)
		describe_line(load->source, load->reader ? load->reader->line : 0,
					  load->mapping.current_column);
}

static void
finish_export(Load *load)
{
	if (load->export)
	{
		now_storing(NULL);
		check_row_count(&load->export_count);
		export_finish(load->export, load->export_tallies);
	}
	load->export = NULL;
	load->export_tallies = NIL;
	load->export_count = (RowCount){0};
}

/* Called at each header. */
static void
begin_rows(Load *load, bool may_continue_export, int64 total_bytes)
{
	Source *source = load->source;
	const View *view = load->reader->view;
	MemoryContext caller;
	ListCell *cell;

	map_header(&load->mapping, load->reader);
	caller = MemoryContextSwitchTo(load->context);
	if (view != load->export_view ||
		!(lacks_rows(&load->export_count) ||
		  (may_continue_export && source->unload && source->unload == load->export_unload)))
		finish_export(load);
	if (load->export == NULL)
	{
		load->export = export_begin(view, load->options->as_of);
		load->export_source = source;
	}
	progress_begin("loading", source->name, view->table, total_bytes);
	load->export_view = view;
	load->export_unload = source->unload;
	foreach (cell, load->accounts.met)
		((Account *) lfirst(cell))->tally = NULL;

	if (view->kind == VIEW_SNAPSHOT && !list_member_ptr(source->views, view))
	{
		if (!load->mapping.is_date_given &&
			find_field(&load->reader->header, "snapshot_date") != NO_COLUMN)
			add_note(source, "snapshot dates from its own column");
		else
			add_note(source, "snapshot of %s, by %s",
					 DatumGetCString(DirectFunctionCall1(date_out, DateADTGetDatum(source->date))),
					 source->date_origin);
	}
	source->views = list_append_unique_ptr(source->views, unconstify(View *, view));
	MemoryContextSwitchTo(caller);
}

/* An account can be met under several spellings, and has one tally per header. */
static Tally *
tally_of(Load *load, Account *account)
{
	MemoryContext caller;
	ListCell *cell;

	if (account->tally)
		return account->tally;
	foreach (cell, load->accounts.met)
	{
		Account *other = lfirst(cell);

		if (other->id == account->id && other->tally)
			return account->tally = other->tally;
	}
	caller = MemoryContextSwitchTo(load->context);
	account->tally = palloc(sizeof(Tally));
	*account->tally = (Tally){.source = load->source,
							  .view = load->export_view,
							  .account_id = account->id,
							  .first_time = DT_NOEND,
							  .last_time = DT_NOBEGIN};
	load->source->tallies = lappend(load->source->tallies, account->tally);
	load->export_tallies = lappend(load->export_tallies, account->tally);
	MemoryContextSwitchTo(caller);
	return account->tally;
}

/* A day that "since" falls in is taken whole. */
static bool
is_before_since(const Load *load, const View *view, TimestampTz time)
{
	bool is_day = view->columns[view->time].type == DATEOID;

	return view->kind != VIEW_SNAPSHOT &&
		   time + (is_day ? USECS_PER_DAY - 1 : 0) < load->options->since;
}

static void
load_row(Load *load, ReadRow read)
{
	const View *view = load->export_view;
	Row *row = read.row;
	Account *account;
	Tally *tally;
	TimestampTz time = time_of_row(view, row->values);

	load->export_count.read++;
	if (is_before_since(load, view, time))
	{
		export_skip(load->export);
		return;
	}
	progress_rows(++load->source->rows_read);

	account =
		account_of_row(&load->accounts, &load->mapping, read.account_name, read.account_locator);
	load->has_unnamed_rows |= account == load->accounts.unnamed;
	load->has_named_rows |= account != load->accounts.unnamed;
	set_value(row, 0, Int32GetDatum(account->id));
	row->tally = tally = tally_of(load, account);
	row->line = load->reader->line;
	tally->read++;
	tally->first_time = Min(tally->first_time, time);
	tally->last_time = Max(tally->last_time, time);
	if (read.repairs)
	{
		tally->repaired++;
		for (int kind = 0; kind < REPAIR_KINDS; kind++)
			load->repairs[kind] += (read.repairs >> kind) & 1;
	}

	if (view->kind == VIEW_QUERIES && time < account->detail_since)
	{
		load->rows_before_detail++;
		export_skip(load->export);
	}
	else
		export_put(load->export, row);
}

static ReadResult
load_next_row(Load *load)
{
	Reader *reader = load->reader;
	MemoryContext caller = MemoryContextSwitchTo(export_row_context(load->export));
	ReadResult result;

	CHECK_FOR_INTERRUPTS();
	result = reader->next(reader);
	if (result == READ_ROW && reader->header.count > load->mapping.nfields)
	{
		MemoryContextSwitchTo(caller);
		map_header(&load->mapping, reader);
		MemoryContextSwitchTo(export_row_context(load->export));
	}
	if (result == READ_ROW && load->mapping.export_rows != NO_COLUMN && !load->source->table)
		state_row_count(&load->export_count, &load->spelling,
						reader->fields[load->mapping.export_rows]);
	if (result == READ_ROW)
		load_row(load, read_row(&load->mapping, reader, &load->spelling));
	MemoryContextSwitchTo(caller);
	return result;
}

/* False if no slice is out. */
static bool
load_slice(Load *load, Helpers *helpers)
{
	Reader *file = load->reader;
	Reader *unread;
	MemoryContext caller;
	ReadRow read;
	Pattern pattern;

	if (!helpers_return_slice(helpers, &unread))
		return false;
	caller = MemoryContextSwitchTo(export_row_context(load->export));
	if (unread)
	{
		load->reader = unread;
		while (load_next_row(load) == READ_ROW)
			continue;
		load->reader = file;
	}
	else
	{
		/* As a batch of their own, these rows can use the block that the helper made of them. */
		export_flush(load->export);
		while (helpers_next_row(helpers, &read, &pattern, &file->line))
		{
			export_put_pattern(load->export, pattern);
			load_row(load, read);
		}
		export_flush(load->export);
	}
	MemoryContextSwitchTo(caller);
	return true;
}

static ReadResult
load_until_header(Load *load)
{
	bool can_be_helped = load->export_view->kind == VIEW_QUERIES && load->reader->delimiter;
	Helpers *helpers = NULL;
	ReadResult result;

	for (int64 rows = 1; (result = load_next_row(load)) == READ_ROW; rows++)
	{
		if (rows == ROWS_BEFORE_HELPERS && can_be_helped)
			helpers = helpers_start(load->reader, &load->spelling, load->export_count.stated);
		while (helpers && helpers_give_slices(helpers) && load_slice(load, helpers))
			continue;
	}
	if (helpers)
	{
		int64 line = load->reader->line;

		while (load_slice(load, helpers))
			continue;
		helpers_stop(helpers);
		load->reader->line = line;
	}
	return result;
}

static void
add_notes(Load *load)
{
	Source *source = load->source;
	StringInfoData names;
	ListCell *cell;

	initStringInfo(&names);
	foreach (cell, load->mapping.unknown)
		appendStringInfo(&names, "%s%s", names.len > 0 ? ", " : "",
						 shortened(strVal(lfirst(cell))));
	if (names.len > 0)
		add_note(source, "unknown columns left out: %s", names.data);
	for (int kind = 0; kind < REPAIR_KINDS; kind++)
		if (load->repairs[kind] > 0)
			add_note(source, "repaired " INT64_FORMAT " %s: %s", load->repairs[kind],
					 load->repairs[kind] == 1 ? "row" : "rows", repair_notes[kind]);
	if (load->rows_before_detail > 0)
		add_note(source, "queries left out, as their days' detail has been dropped: " INT64_FORMAT,
				 load->rows_before_detail);
	if (load->has_unnamed_rows && load->accounts.adopted_name)
		add_note(source, "account %s, as in the other files", load->accounts.adopted_name);
	if (load->has_named_rows && load->accounts.given && names_accounts(&load->reader->header))
		add_note(source, "accounts from its own column");
}

static void
load_rows(Load *load, int64 total_bytes)
{
	Reader *reader = load->reader;

	load->mapping.unknown = NIL;
	load->mapping.snapshot_date = load->source->date;
	load->mapping.is_date_given = !DATE_IS_NOBEGIN(load->options->as_of);
	load->mapping.own_date = DATEVAL_NOBEGIN;
	load->spelling = load->options->spelling;
	load->spelling.usual_mark = reader->delimiter == ';' ? 0 : '.';
	memset(load->repairs, 0, sizeof(load->repairs));
	load->rows_before_detail = 0;
	load->has_named_rows = load->has_unnamed_rows = false;
	begin_rows(load, true, total_bytes);

	for (int headers = 1; load_until_header(load) == READ_HEADER; headers++)
	{
		if (headers == MAX_HEADERS)
			ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
					errmsg("file has more than %d headers", MAX_HEADERS));
		begin_rows(load, false, total_bytes);
	}

	reader->line = 0;
	check_required_columns(reader->view, &reader->header);
	check_decimal_mark(&load->spelling);
	add_notes(load);
	progress_end();
}

static const char *
why_no_export(const Input *input)
{
	return input && input->at_end && input->size == 0 && input->line == 1
			   ? "it is empty"
			   : "it has no header that names the columns of a known view";
}

/* Returns false, having done nothing, if it is to wait for the sources that name their accounts. */
static bool
load_source(Load *load, Source *source, bool only_if_named)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "snowcost source", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	Input *input = NULL;
	bool is_done = true;

	load->source = source;
	if (source->table)
		load->reader = open_table(source->table, load->options->since, load->views, source->name);
	else
	{
		input = input_open(source->path, source->large_object);
		for (const char *delimiter = DELIMITERS; *delimiter; delimiter++)
			source->has_fields |= memchr(input->data, *delimiter, input->size) != NULL;
		load->reader =
			(looks_like_json(input) ? open_json : open_delimited)(input, load->views, source->name);
	}

	if (load->reader == NULL)
	{
		source->is_unrecognized = true;
		source->skip_note = why_no_export(input);
	}
	else
	{
		is_done = !only_if_named || names_accounts(&load->reader->header);
		if (is_done)
			load_rows(load, input ? input->stored_size : 0);
		load->reader->close(load->reader);
	}
	if (input)
		input_close(input);
	load->source = NULL;
	load->reader = NULL;
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
	return is_done;
}

void
begin_loading(void)
{
	PreventCommandIfReadOnly("snowcost.load");
	run_sql("SELECT snowcost_internal.lock_accounts()");
}

void
load_sources(List *sources, const LoadOptions *options)
{
	Load *load = palloc0(sizeof(Load));
	ErrorContextCallback position = {
		.callback = describe_position, .arg = load, .previous = error_context_stack};
	List *waiting = NIL;
	ListCell *cell;

	begin_loading();
	load->options = options;
	load->context = CurrentMemoryContext;
	load->views = read_views();
	load->accounts = (Accounts){.context = CurrentMemoryContext, .given = options->account};
	storing.is_active = false;
	progress_reset();

	error_context_stack = &position;
	foreach (cell, sources)
	{
		Source *source = lfirst(cell);

		if (!DATE_IS_NOBEGIN(options->as_of))
		{
			source->date = options->as_of;
			source->date_origin = "as_of";
		}
		if (!source->skip_note &&
			!load_source(load, source, !options->account && list_length(sources) > 1))
			waiting = lappend(waiting, source);
	}
	foreach (cell, waiting)
		load_source(load, lfirst(cell), false);
	finish_export(load);
	error_context_stack = position.previous;

	check_skipped_sources(sources, load->views);
	check_something_loaded(sources);
	foreach (cell, sources)
		log_source(lfirst(cell));
	run_sql("SELECT snowcost_internal.merge_twin_accounts($1)", load->accounts.adopted_name);
}
