/*
 * sources.h
 *		Applies the source rules: which tool sent a query, and for what.
 */
#ifndef SNOWCOST_SOURCES_H
#define SNOWCOST_SOURCES_H

#include "utils/array.h"
#include "utils/jsonb.h"

/* In the order of the workloads table. */
typedef enum NameColumn
{
	NAME_WAREHOUSE,
	NAME_USER,
	NAME_ROLE,
	NAME_DATABASE,
	NAME_QUERY_TYPE
} NameColumn;

#define NAME_COUNT (NAME_QUERY_TYPE + 1)

/* What rules can see of a query. Any may be NULL, or have a short header. */
typedef struct QueryNames
{
	text *names[NAME_COUNT];
	text *tag;
	struct varlena *metadata;
	int64 fingerprint;
} QueryNames;

typedef struct Origin
{
	text *source;
	text *asset;
	bool from_statement; /* the asset says only what the statement does */
} Origin;

typedef struct SourceRules SourceRules;

/* They live in the current memory context. */
extern SourceRules *source_rules_read(void);

/* The asset is valid until the next call. */
extern Origin source_rules_apply(SourceRules *rules, const QueryNames *query);

/* Whether the last result depended on the query's fingerprint. */
extern bool source_rules_saw_statement(const SourceRules *rules);

/* Whether a statement that ran inside another takes that one's origin in place of its own. */
extern bool takes_callers_origin(const Origin *own, const Origin *caller);

#endif
