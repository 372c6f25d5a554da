/*
 * outcome.c
 *		What is told and recorded of each source after a load.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "load/row.h"
#include "load/sources.h"
#include "load/sql.h"

void
add_note(Source *source, const char *format, ...)
{
	va_list arguments;
	int needed;

	if (source->notes.len > 0)
		appendStringInfoString(&source->notes, "; ");
	do
	{
		va_start(arguments, format);
		needed = appendStringInfoVA(&source->notes, format, arguments);
		va_end(arguments);
		enlargeStringInfo(&source->notes, needed);
	} while (needed > 0);
}

void
log_source(const Source *source)
{
	static const char *const statement =
		"INSERT INTO snowcost_internal.load_log (account_id, file, view, rows_read, rows_added, rows_replaced,"
		"                                        rows_repaired, first_time, last_time, notes, unload, part, parts)"
		" VALUES ($1::integer, $2, $3, $4::bigint, $5::bigint, $6::bigint, $7::bigint, $8::timestamptz,"
		"         $9::timestamptz, nullif($10, ''), $11, $12::integer[], $13::integer)";
	const char *part =
		source->unload ? psprintf("{%d,%d,%d}", source->part[0], source->part[1], source->part[2])
					   : NULL;
	const char *parts = source->unload ? integer_text(source->unload_parts) : NULL;
	ListCell *cell;

	foreach (cell, source->tallies)
	{
		const Tally *tally = lfirst(cell);

		run_sql(statement, integer_text(tally->account_id), source->name, tally->view->name,
				integer_text(tally->read), integer_text(tally->added),
				integer_text(tally->replaced), integer_text(tally->repaired),
				time_text(tally->first_time), time_text(tally->last_time), source->notes.data,
				source->unload_key, part, parts);
	}
	if (source->views != NIL && source->tallies == NIL)
		run_sql(statement, NULL, source->name, ((const View *) linitial(source->views))->name, "0",
				"0", "0", "0", NULL, NULL, source->notes.data, source->unload_key, part, parts);
}

static bool
is_loaded_unload(List *sources, const char *unload)
{
	ListCell *cell;

	foreach (cell, sources)
		if (unload && ((Source *) lfirst(cell))->unload == unload &&
			((Source *) lfirst(cell))->views != NIL)
			return true;
	return false;
}

/* To skip a file that its name shows to be an export would lose its rows, if it has any. */
void
check_skipped_sources(List *sources, List *views)
{
	ListCell *cell;

	foreach (cell, sources)
	{
		const Source *source = lfirst(cell);
		ListCell *view;

		CHECK_FOR_INTERRUPTS();
		if (!source->is_unrecognized || !source->is_optional)
			continue;
		if (is_loaded_unload(sources, source->unload))
			ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
					errmsg("cannot load \"%s\": %s", source->name, source->skip_note),
					errdetail("The other parts of its unload are exports."),
					errhint("Download or copy it again."));
		foreach (view, views)
			if (source->has_fields && is_named_after(source, lfirst(view)))
				ereport(
					ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
					errmsg("cannot load \"%s\": %s", source->name, source->skip_note),
					errhint("Export it with a header (HEADER = TRUE in COPY INTO), plain or gzip. "
							"If it is no export, rename it."));
	}
}

void
check_something_loaded(List *sources)
{
	const Source *first = linitial(sources);
	ListCell *cell;

	foreach (cell, sources)
		if (((Source *) lfirst(cell))->views != NIL)
			return;
	ereport(
		ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
		first->is_optional ? errmsg("none of the files is an export of a view that snowcost reads")
						   : errmsg("cannot load \"%s\": %s", first->name, first->skip_note),
		first->is_optional ? errdetail("Skipped \"%s\": %s.", first->name, first->skip_note) : 0,
		errhint(
			"An export is CSV or TSV with Snowflake's column names as its header (HEADER = TRUE in COPY "
			"INTO), or JSON, in UTF-8, plain or gzip."));
}
