/*
 * helpers.h
 *		Background workers that turn slices of a long file of queries into finished rows.
 */
#ifndef SNOWCOST_HELPERS_H
#define SNOWCOST_HELPERS_H

#include "load/derive.h"
#include "load/mapping.h"

typedef struct Helpers Helpers;

/* NULL if no worker is to be had. They serve until the reader's next header. */
extern Helpers *helpers_start(Reader *reader, const Spelling *spelling, int64 stated_rows);
extern void helpers_stop(Helpers *helpers);

/* False if the next record is one that the file's reader must see. */
extern bool helpers_give_slices(Helpers *helpers);

/*
 * Takes back a slice, at best one that a helper is through with; false if none is out. Its rows
 * then come from *unread if that is set, or else from helpers_next_row.
 */
extern bool helpers_return_slice(Helpers *helpers, Reader **unread);
extern bool helpers_next_row(Helpers *helpers, ReadRow *read, Pattern *pattern, int64 *line);

extern PGDLLEXPORT void snowcost_load_helper(Datum segment_handle);

#endif
