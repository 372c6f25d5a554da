/*
 * sources.c
 *		The files, large objects or table that one call loads.
 */
#include "postgres.h"

#include <glob.h>
#include <sys/stat.h>

#include "access/xact.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_largeobject.h"
#include "commands/comment.h"
#include "common/string.h"
#include "miscadmin.h"
#include "storage/fd.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/datetime.h"

#include "load/sources.h"

#define DIGITS "0123456789"
#define QUERY_ID_LENGTH 36

static const char *
base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

/* Takes the last date such as 2024-06-01, 2024_06_01 or 20240601 in the text. */
static void
find_date(Source *source, const char *text)
{
	for (const char *at = text; *at; at++)
	{
		char digits[9] = "";
		long date;
		int year, month, day;

		if (strncmp(at, "20", 2) != 0 || (at > text && isdigit((unsigned char) at[-1])))
			continue;
		if (strspn(at, DIGITS) == 8)
			memcpy(digits, at, 8);
		else if (sscanf(at, "%4[0-9]%*1[-_]%2[0-9]%*1[-_]%2[0-9]", digits, digits + 4,
						digits + 6) != 3)
			continue;
		date = strtol(digits, NULL, 10);
		year = date / 10000;
		month = date / 100 % 100;
		day = date % 100;
		if (year >= 2000 && month >= 1 && month <= 12 && day >= 1 &&
			day <= day_tab[isleap(year)][month - 1])
		{
			source->date = date2j(year, month, day) - POSTGRES_EPOCH_JDATE;
			source->date_origin = "the file's name";
		}
	}
}

static Source *
make_source(const char *name)
{
	Source *source = palloc0(sizeof(Source));

	source->name = printable(name);
	source->date = utc_day(GetCurrentTransactionStartTimestamp());
	source->date_origin = "the day of loading";
	initStringInfo(&source->notes);
	return source;
}

/*
 * COPY INTO names its parts like data_0_3_1.csv.gz. Returns the name without the numbers, or NULL.
 * It writes no number such as 06, which is a month or a day.
 */
static char *
unload_name(const char *name, int *part)
{
	const char *base = base_name(name);

	for (const char *at = strchr(base, '_'); at; at = strchr(at + 1, '_'))
	{
		char numbers[3][5];
		int length = 0;
		bool is_part;

		is_part = sscanf(at, "_%3[0-9]_%3[0-9]_%4[0-9]%n", numbers[0], numbers[1], numbers[2],
						 &length) == 3 &&
				  (at[length] == '.' || at[length] == '\0');
		for (int i = 0; is_part && i < 3; i++)
		{
			is_part = numbers[i][0] != '0' || strlen(numbers[i]) != 2;
			part[i] = pg_strtoint32(numbers[i]);
		}
		if (is_part)
			return psprintf("%.*s%s", (int) (at - name), name, at + length);
	}
	return NULL;
}

static int
compare_sources(const ListCell *a, const ListCell *b)
{
	const Source *first = lfirst(a);
	const Source *second = lfirst(b);
	int order = strcmp(first->unload ? first->unload : first->name,
					   second->unload ? second->unload : second->name);

	return order != 0 ? order : strcmp(first->name, second->name);
}

/* With INCLUDE_QUERY_ID a name is its unload's alone. Any other is used again on another day. */
static const char *
unload_key(const Source *first)
{
	const char *base = base_name(first->unload);

	for (const char *at = base; *at; at++)
		if (strspn(at, DIGITS "abcdef-") == QUERY_ID_LENGTH)
			return base;
	return psprintf("%s %d", first->unload, first->date);
}

/* Files whose names differ only in their numbers are an unload, unless all could be dates. */
static void
join_parts(List *parts)
{
	const Source *first = linitial(parts);
	const char *unload = NULL;
	const char *key = unload_key(first);
	ListCell *cell;

	foreach (cell, parts)
	{
		const Source *source = lfirst(cell);

		if (source->part[0] == 0 || source->part[1] == 0 || source->part[2] == 0)
			unload = first->unload;
	}
	foreach (cell, parts)
	{
		Source *source = lfirst(cell);

		source->unload = unload;
		source->unload_key = unload ? key : NULL;
		source->unload_parts = list_length(parts);
	}
}

/* Sorts by name, keeping the parts of each unload together. Large objects can share a name. */
static List *
group_parts(List *sources)
{
	List *parts = NIL;
	ListCell *cell;

	foreach (cell, sources)
	{
		Source *source = lfirst(cell);

		source->unload = unload_name(source->name, source->part);
	}
	list_sort(sources, compare_sources);
	foreach (cell, sources)
	{
		Source *source = lfirst(cell);
		const Source *next = lnext(sources, cell) ? lfirst(lnext(sources, cell)) : NULL;

		if (source->unload == NULL)
			continue;
		if (next && strcmp(source->name, next->name) == 0)
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("two parts are named \"%s\"", source->name),
					errdetail("The rows of one unload's parts add up, and these may be from two."),
					errhint("Load each unload in a call of its own."));
		parts = lappend(parts, source);
		if (!next || !next->unload || strcmp(source->unload, next->unload) != 0)
		{
			join_parts(parts);
			parts = NIL;
		}
	}
	return sources;
}

/* As in query_history.csv or QUERY_HISTORY_0_0_0.csv.gz. "tables" and "warehouses" could be
 * anything. */
bool
is_named_after(const Source *source, const View *view)
{
	const char *name = base_name(source->name);
	size_t length = strlen(view->name);
	const char *ending;

	if (!strchr(view->name, '_') || pg_strncasecmp(name, view->name, length) != 0)
		return false;
	/* A date, or the query id and numbers of an unload. */
	ending = name + length + strspn(name + length, DIGITS "abcdef_-");
	return pg_strncasecmp(ending, ".csv", 4) == 0 || pg_strncasecmp(ending, ".tsv", 4) == 0;
}

/* Scripts and notes can list column names, and a download in progress is cut short. */
static bool
is_never_an_export(const char *name)
{
	static const char *const endings[] = {".md",	".sql",		   ".py",	  ".sh",
										  ".ipynb", ".html",	   ".tmp",	  "~",
										  ".part",	".crdownload", ".partial"};

	for (size_t i = 0; i < lengthof(endings); i++)
		if (pg_str_endswith(name, endings[i]))
			return true;
	return name[0] == '.' || pg_strncasecmp(name, "readme", 6) == 0;
}

static Source *
file_source(const char *path, bool is_optional)
{
	Source *source = make_source(path);
	struct stat status;

	if (stat(path, &status) != 0)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not open file \"%s\": %m", source->name));
	source->path = pstrdup(path);
	source->is_optional = is_optional;
	source->date = utc_day(time_t_to_timestamptz(status.st_mtime));
	source->date_origin = "the file's time of change";
	find_date(source, base_name(path));

	if (S_ISDIR(status.st_mode))
		source->skip_note = "a folder, and folders are not searched recursively";
	else if (!S_ISREG(status.st_mode))
		source->skip_note = "not a regular file";
	else if (is_optional && is_never_an_export(base_name(path)))
		source->skip_note = "not an export, by its name";
	return source;
}

static List *
folder_sources(const char *path)
{
	DIR *folder = AllocateDir(path);
	const char *separator = pg_str_endswith(path, "/") ? "" : "/";
	List *sources = NIL;
	struct dirent *entry;

	while ((entry = ReadDir(folder, path)))
	{
		CHECK_FOR_INTERRUPTS();
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
			sources = lappend(
				sources, file_source(psprintf("%s%s%s", path, separator, entry->d_name), true));
	}
	FreeDir(folder);
	return sources;
}

static List *
pattern_sources(const char *pattern)
{
	List *volatile sources = NIL;
	glob_t found = {0};

	PG_TRY();
	{
		if (glob(pattern, GLOB_NOSORT, NULL, &found) == 0)
			for (size_t i = 0; i < found.gl_pathc; i++)
				sources = lappend(sources, file_source(found.gl_pathv[i], true));
	}
	PG_FINALLY();
	{
		globfree(&found);
	}
	PG_END_TRY();
	return sources;
}

List *
file_sources(const char *path)
{
	struct stat status;
	bool exists;
	List *sources;

	if (!has_privs_of_role(GetUserId(), ROLE_PG_READ_SERVER_FILES))
		ereport(
			ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("permission denied to load files on the server"),
			errdetail("Only roles with the privileges of \"pg_read_server_files\" may do that."),
			errhint("Send the file with psql's \\lo_import, and load the large object."));

	exists = stat(path, &status) == 0;
	if (!exists && !strpbrk(path, "*?["))
		ereport(
			ERROR, errcode_for_file_access(), errmsg("could not open \"%s\": %m", printable(path)),
			errhint(
				"The server opens this path, as its own user. Send a file on your own machine with "
				"psql's \\lo_import, and load the large object."));
	if (exists && !S_ISDIR(status.st_mode))
		return group_parts(list_make1(file_source(path, false)));

	sources = exists ? folder_sources(path) : pattern_sources(path);
	if (sources == NIL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_FILE),
				errmsg("found no files in \"%s\"", printable(path)),
				errhint("Name the folder that holds the exports: subfolders are not searched."));
	return group_parts(sources);
}

/* \lo_import keeps no name, unless it is given one as a comment. */
List *
large_object_sources(const Oid *objects, int count)
{
	List *sources = NIL;

	for (int i = 0; i < count; i++)
	{
		char *comment = GetComment(objects[i], LargeObjectRelationId, 0);
		Source *source = make_source(comment ? comment : psprintf("large object %u", objects[i]));

		source->large_object = objects[i];
		source->is_optional = count > 1;
		if (comment)
			find_date(source, base_name(comment));
		sources = lappend(sources, source);
	}
	return group_parts(sources);
}

List *
table_source(Oid table)
{
	Source *source =
		make_source(DatumGetCString(DirectFunctionCall1(regclassout, ObjectIdGetDatum(table))));

	source->table = table;
	return list_make1(source);
}
