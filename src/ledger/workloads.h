/*
 * workloads.h
 *		The combinations of fixed dimensions that a day's queries have.
 */
#ifndef SNOWCOST_WORKLOADS_H
#define SNOWCOST_WORKLOADS_H

#include "nodes/pg_list.h"

#include "ledger/id_map.h"
#include "ledger/sources.h"

typedef struct Workload
{
	int64 id;
	text *names[NAME_COUNT];
	Origin origin;
	text *procedure;
	ArrayType *tag_matches;
} Workload;

typedef struct Workloads Workloads;

/* Ignores case. The prefix is in capitals. */
static inline bool
starts_with(const text *value, const char *prefix)
{
	size_t length = strlen(prefix);

	if (!value || VARSIZE_ANY_EXHDR(value) < length)
		return false;
	for (size_t i = 0; i < length; i++)
		if ((VARDATA_ANY(value)[i] & ~0x20) != prefix[i])
			return false;
	return true;
}

static inline bool
may_have_children(const text *query_type)
{
	return starts_with(query_type, "CALL") || starts_with(query_type, "EXECUTE") ||
		   starts_with(query_type, "MULTI");
}

static inline bool
is_select(const text *query_type)
{
	return starts_with(query_type, "SELECT");
}

/* Reads the source rules and the team rules' tag patterns. */
extern Workloads *workloads_create(void);

/* Of the rules that were read. */
extern int64 workloads_rules_hash(const Workloads *workloads);

extern Workload *workload_of(Workloads *workloads, const QueryNames *query);

/* The same work done inside a procedure, which may have given it another origin. */
extern Workload *workload_within(Workloads *workloads, const Workload *workload,
								 const Origin *origin, text *procedure);

#endif
