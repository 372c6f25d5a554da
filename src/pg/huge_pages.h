/*
 * huge_pages.h
 *		Allocates memory that is about to be filled.
 */
#ifndef SNOWCOST_HUGE_PAGES_H
#define SNOWCOST_HUGE_PAGES_H

#include <sys/mman.h>

#define HUGE_PAGE_BYTES ((size_t) 2 * 1024 * 1024)

/* Faulting in small pages can take longer than the work that is done in them. */
static inline void *
allocate_huge_pages(MemoryContext context, size_t bytes)
{
	char *memory = MemoryContextAllocHuge(context, bytes);

#ifdef MADV_HUGEPAGE
	if (bytes >= 2 * HUGE_PAGE_BYTES)
		madvise(memory + (TYPEALIGN(HUGE_PAGE_BYTES, memory) - (uintptr_t) memory),
				bytes - HUGE_PAGE_BYTES, MADV_HUGEPAGE);
#endif
	return memory;
}

#endif
