/*
 * rollup_sums.h
 *		Prices and sums the daily rollups by key.
 */
#ifndef SNOWCOST_ROLLUP_SUMS_H
#define SNOWCOST_ROLLUP_SUMS_H

#include "nodes/pg_list.h"

#include "pg/key_total.h"

/* Compute, cloud services and acceleration, in that order. */
#define SERVICES 3

/* The arguments of the aggregate sum_rollups that describe a day. */
enum
{
	ROLLUP_KEYS,
	ROLLUP_QUERIES,
	ROLLUP_CREDITS,
	ROLLUP_PRICES = ROLLUP_CREDITS + SERVICES,
	ROLLUP_OTHER_PRICES,
	ROLLUP_NAIVE_CREDITS,
	ROLLUP_EXECUTION_MS,
	ROLLUP_DAY,
	ROLLUP_ARGUMENTS
};

/* Empty when zeroed. */
typedef struct RollupSums
{
	List *rollups;
	uint64 entries;
	size_t top; /* how many totals the aggregate returns */
} RollupSums;

/* Copies the day into the current memory context. */
extern void add_rollup(RollupSums *sums, const NullableDatum *arguments);

typedef void (*TotalHandler)(const KeyTotal *total, void *state);

/* Hands over every total that is not empty, in the order of the keys. */
extern void each_total(const RollupSums *sums, TotalHandler handler, void *state);

#endif
