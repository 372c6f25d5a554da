/*
 * backend.c
 *		The little of the server that fuzz targets need beside memory: interrupts, a UTF-8 database.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"

#include "backend.h"

MemoryContext CurrentMemoryContext;
volatile sig_atomic_t InterruptPending;

void
ProcessInterrupts(void)
{
	fail("nothing interrupts a fuzz target");
}

int
GetDatabaseEncoding(void)
{
	return PG_UTF8;
}

bool
pg_verifymbstr(const char *text, int length, bool noError)
{
	return pg_encoding_verifymbstr(PG_UTF8, text, length) == length;
}
