/*
 * mapping.h
 *		Turns a reader's fields into a view's row: the one set of column rules for every way in.
 */
#ifndef SNOWCOST_MAPPING_H
#define SNOWCOST_MAPPING_H

#include "load/reader.h"
#include "load/row.h"
#include "load/values.h"

typedef struct Mapping
{
	const View *view;
	int nfields;
	int columns[MAX_HEADER_COLUMNS *
				2]; /* of each field, or NO_COLUMN; tables can be wider than files */
	List *unknown;	/* names of the fields that are left out */

	/* Fields that name the account, or NO_COLUMN. */
	int account_name;
	int account_locator;
	int organization;

	int export_rows; /* the field that counts the export's rows, or NO_COLUMN */

	DateADT snapshot_date;		/* of rows that have none of their own */
	bool is_date_given;			/* by as_of, so of all rows */
	DateADT own_date;			/* that as_of has overruled; DATEVAL_NOBEGIN at first */
	const char *current_column; /* for error messages */
} Mapping;

/* A row that has yet to be given its account. */
typedef struct ReadRow
{
	Row *row;
	int repairs;			  /* a bit per Repair */
	const char *account_name; /* empty if the row has none */
	const char *account_locator;
} ReadRow;

extern void map_header(Mapping *mapping, const Reader *reader);
extern bool names_accounts(const Header *header);
extern ReadRow read_row(Mapping *mapping, const Reader *reader, Spelling *spelling);

#endif
