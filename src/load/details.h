/*
 * details.h
 *		Keeps the columns of queries that costing never reads, a block of queries to a row.
 */
#ifndef SNOWCOST_DETAILS_H
#define SNOWCOST_DETAILS_H

#include "load/row.h"

typedef struct Details Details;

/* Needs no privileges, and is good only for details_pack. */
extern Details *details_describe(const View *queries);

/* The details of these queries as a block without a number, or NULL. Notes each row's place. */
extern Row *details_pack(const Details *details, Row **rows, int nrows);

extern Details *details_open(const View *queries);
extern void details_close(Details *details);

/* Stores the details of these queries as one block, and notes in each row where they are. */
extern void details_store(Details *details, Row **rows, int nrows);

/* A row of query_history with its details, until the next call. */
extern const Row *details_complete(Details *details, const Row *stored, const Row *new_version);

/* For a row of query_history that has been deleted. */
extern void details_erase(Details *details, const Row *stored);

#endif
