/*
 * radix_sort.h
 *		Sorts the places of an array by a 32-bit rank, in linear time.
 */
#ifndef SNOWCOST_RADIX_SORT_H
#define SNOWCOST_RADIX_SORT_H

typedef struct Ranked
{
	uint32 rank;
	uint32 place;
} Ranked;

/* Keeps the order of equal ranks. */
extern void radix_sort(Ranked *items, size_t count);

#endif
