/*
 * sources.h
 *		The files, large objects or table that one call loads.
 */
#ifndef SNOWCOST_LOAD_SOURCES_H
#define SNOWCOST_LOAD_SOURCES_H

#include "lib/stringinfo.h"

#include "load/values.h"

typedef struct Source
{
	/* One of these three. */
	const char *path;
	Oid large_object;
	Oid table;

	const char *name;
	bool is_optional;		/* found in a folder or by a pattern, so skipped if it is no export */
	const char *skip_note;	/* set if it is skipped */
	const char *unload;		/* the same for the numbered parts of one unload, or else NULL */
	int part[3];			/* its numbers: server, thread, and place among the thread's files */
	const char *unload_key; /* tells the unload from others, across calls */
	int unload_parts;		/* in this call */
	DateADT date;			/* for a snapshot */
	const char *date_origin;

	/* What became of it. */
	bool is_unrecognized; /* opened, and no export */
	bool has_fields;	  /* a delimiter in its first bytes */
	List *views;
	List *tallies;
	int64 rows_read;
	StringInfoData notes;
} Source;

extern List *file_sources(const char *path);
extern List *large_object_sources(const Oid *objects, int count);
extern List *table_source(Oid table);
extern bool is_named_after(const Source *source, const View *view);

/* outcome.c */
extern void check_something_loaded(List *sources);
extern void check_skipped_sources(List *sources, List *views);
extern void log_source(const Source *source);
extern void add_note(Source *source, const char *format, ...) pg_attribute_printf(2, 3);

#endif
