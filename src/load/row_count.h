/*
 * row_count.h
 *		Holds an export to the number of rows that its EXPORT_ROWS column states.
 */
#ifndef SNOWCOST_ROW_COUNT_H
#define SNOWCOST_ROW_COUNT_H

#include "load/values.h"

typedef struct RowCount
{
	int64 stated; /* 0 if the export does not say */
	int64 read;
} RowCount;

/* The field may be NULL. */
extern void state_row_count(RowCount *count, Spelling *spelling, char *field);
extern void check_row_count(const RowCount *count);

static inline bool
lacks_rows(const RowCount *count)
{
	return count->read < count->stated;
}

#endif
