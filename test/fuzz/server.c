/*
 * server.c
 *		Makes a fuzz target a library that fuzzes when a server loads it. See in-server.
 */
#include "postgres.h"

#include <signal.h>

#include "fmgr.h"
#include "miscadmin.h"

#include "backend.h"

#define MAX_OPTIONS 64

PG_MODULE_MAGIC;

extern int LLVMFuzzerRunDriver(int *argc, char ***argv, int (*test)(const uint8 *, size_t));
extern PGDLLEXPORT void _PG_init(void); /* NOLINT(bugprone-reserved-identifier) */

void
_PG_init(void)
{
	static char *options[MAX_OPTIONS + 1];
	char **argv = options;
	int argc = 0;
	char *rest = getenv("FUZZ_OPTIONS");

	while (rest && argc < MAX_OPTIONS)
		options[argc++] = strsep(&rest, " ");

	/* This was for a failure to load. A target catches its own errors. */
	ExitOnAnyError = false;

	/* libFuzzer leaves a signal alone that has a handler, and notices a hang by the alarm. */
	signal(SIGALRM, SIG_DFL);
	signal(SIGINT, SIG_DFL);
	signal(SIGTERM, SIG_DFL);
	exit(LLVMFuzzerRunDriver(&argc, &argv, LLVMFuzzerTestOneInput));
}
