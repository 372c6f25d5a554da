/*
 * radix_sort.c
 *		Sorts the places of an array by a 32-bit rank, in linear time.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "pg/radix_sort.h"

static void
sort_by_byte(const Ranked *from, Ranked *to, size_t count, int shift)
{
	size_t next[257] = {0};

	CHECK_FOR_INTERRUPTS();
	for (size_t i = 0; i < count; i++)
		next[(from[i].rank >> shift & 0xFF) + 1]++;
	for (int byte = 1; byte < 256; byte++)
		next[byte] += next[byte - 1];
	for (size_t i = 0; i < count; i++)
		to[next[from[i].rank >> shift & 0xFF]++] = from[i];
}

void
radix_sort(Ranked *items, size_t count)
{
	Ranked *spare = palloc_extended(mul_size(count, sizeof(Ranked)), MCXT_ALLOC_HUGE);
	uint32 used_bits = 0;

	for (size_t i = 0; i < count; i++)
		used_bits |= items[i].rank;
	for (int shift = 0; shift < 32 && used_bits >> shift != 0; shift += 16)
	{
		sort_by_byte(items, spare, count, shift);
		sort_by_byte(spare, items, count, shift + 8);
	}
	pfree(spare);
}
