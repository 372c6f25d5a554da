/*
 * memory.c
 *		Each allocation is a malloc of its own, so that AddressSanitizer sees every overrun.
 */
#include "postgres.h"

#include "lib/ilist.h"

#include "backend.h"

static dlist_head allocations = DLIST_STATIC_INIT(allocations);

void
fail(const char *what)
{
	fprintf(stderr, "does not hold: %s\n", what);
	abort();
}

static void *
track(dlist_node *header)
{
	REQUIRE(header != NULL);
	dlist_push_head(&allocations, header);
	return header + 1;
}

static dlist_node *
untrack(void *pointer)
{
	dlist_node *header = (dlist_node *) pointer - 1;

	dlist_delete(header);
	return header;
}

void
free_everything(void)
{
	dlist_mutable_iter each;

	dlist_foreach_modify(each, &allocations) free(each.cur);
	dlist_init(&allocations);
}

void *
palloc(Size size)
{
	return track(malloc(sizeof(dlist_node) + size));
}

void *
palloc0(Size size)
{
	return memset(palloc(size), 0, size);
}

void *
repalloc(void *pointer, Size size)
{
	return track(realloc(untrack(pointer), sizeof(dlist_node) + size));
}

void
pfree(void *pointer)
{
	free(untrack(pointer));
}

void *
repalloc_huge(void *pointer, Size size)
{
	return repalloc(pointer, size);
}

void *
MemoryContextAllocHuge(MemoryContext context, Size size)
{
	return palloc(size);
}

void *
MemoryContextAllocZero(MemoryContext context, Size size)
{
	return palloc0(size);
}

char *
pnstrdup(const char *in, Size length)
{
	return memcpy(palloc0(length + 1), in, length);
}

char *
pstrdup(const char *in)
{
	return pnstrdup(in, strlen(in));
}
