/*
 * writer.h
 *		Writes rows into a view's table, merging each with the version already there.
 */
#ifndef SNOWCOST_WRITER_H
#define SNOWCOST_WRITER_H

#include "utils/relcache.h"

#include "load/derive.h"

#define BATCH_ROWS 256

typedef struct Writer Writer;

/* The caller is connected to SPI, and has made other writers wait. */
extern Writer *writer_open(const View *view);
extern void writer_close(Writer *writer);

/* Rows are made in this context, which any writer_put may reset. */
extern MemoryContext writer_row_context(Writer *writer);
extern void writer_put(Writer *writer, Row *row);
extern void writer_flush(Writer *writer);

/* For the queries that come derived; the writer finds the others' patterns. */
extern void writer_put_pattern(Writer *writer, Pattern pattern);

/* Puts the rows of a statement that returns the view's columns, and counts them. */
extern int64 writer_put_result(Writer *writer, const char *statement, Tally *tally);

/* The key is that of the table's unique index. */
extern Relation writer_key_index(Writer *writer);
extern void writer_set_key(Writer *writer, Row *row);
extern bool writer_same_key(Writer *writer, const Row *a, const Row *b);

#endif
