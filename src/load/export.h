/*
 * export.h
 *		The rows of one export: a file, or the numbered parts of one unload.
 */
#ifndef SNOWCOST_EXPORT_H
#define SNOWCOST_EXPORT_H

#include "load/derive.h"

typedef struct Export Export;

/* as_of is DATEVAL_NOBEGIN if the caller gave none. */
extern Export *export_begin(const View *view, DateADT as_of);

/* Rows are made in this context, which the next three may reset. */
extern MemoryContext export_row_context(Export *export);
extern void export_put(Export *export, Row *row);
extern void export_skip(Export *export);
extern void export_flush(Export *export);
extern void export_put_pattern(Export *export, Pattern pattern);

/* The tallies are those of its rows. Their counts are final only after this. */
extern void export_finish(Export *export, List *tallies);

/* Copies every row of one account to another, as if they had been loaded there. */
extern void copy_rows(const View *view, int from_account, int to_account);

#endif
