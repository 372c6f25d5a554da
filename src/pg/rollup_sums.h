/*
 * rollup_sums.h
 *		Prices and sums the daily rollups by key.
 */
#ifndef SNOWCOST_ROLLUP_SUMS_H
#define SNOWCOST_ROLLUP_SUMS_H

#include "nodes/pg_list.h"
#include "utils/array.h"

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
	char *room; /* for the next arrays */
	size_t room_bytes;
	size_t top; /* how many totals the aggregate returns */
} RollupSums;

extern int element_count(ArrayType *array);

/* The elements of an array of 8-byte numbers, which must have that length and no nulls. */
extern const void *numbers_of(ArrayType *array, int length);

/* Copies the day into the current memory context. */
extern void add_rollup(RollupSums *sums, const NullableDatum *arguments);

typedef void (*TotalHandler)(const KeyTotal *total, void *state);

/* Hands over every total that is not empty, in the order of the keys. */
extern void each_total(const RollupSums *sums, TotalHandler handler, void *state);

#endif
