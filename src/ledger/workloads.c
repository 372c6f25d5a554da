/*
 * workloads.c
 *		The combinations of fixed dimensions that a day's queries have.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "ledger/scan.h"
#include "ledger/workloads.h"

struct Workloads
{
	SourceRules *source_rules;
	int64 rules_hash;
	ArrayType *tag_patterns; /* NULL if no team rule looks at tags */
	FmgrInfo *matching_tags;
	IdMap *tag_matches; /* of TagMatches, by the hash of the tag */
	IdMap *by_id;
	IdMap *without_metadata; /* by the hash of all that the rules can see */
};

typedef struct TagMatches
{
	bool tried;
	ArrayType *patterns;
} TagMatches;

static void
take_rules(const TupleTableSlot *row, void *state)
{
	Workloads *workloads = state;

	workloads->rules_hash = int64_at(row, 0);
	if (has_value(row, 1))
		workloads->tag_patterns = DatumGetArrayTypePCopy(row->tts_values[1]);
}

Workloads *
workloads_create(void)
{
	Workloads *workloads = palloc0(sizeof(Workloads));

	workloads->source_rules = source_rules_read();
	workloads->tag_matches = id_map_new(16);
	workloads->by_id = id_map_new(1024);
	workloads->without_metadata = id_map_new(1024);
	workloads->matching_tags =
		find_function("snowcost_internal.matching_tags(pg_catalog.text, pg_catalog.text[])");
	scan_rows(
		"SELECT rules_hash, snowcost_internal.tag_patterns() FROM snowcost_internal.current_rules",
		NULL, 0, take_rules, workloads);
	return workloads;
}

int64
workloads_rules_hash(const Workloads *workloads)
{
	return workloads->rules_hash;
}

static ArrayType *
match_tag(Workloads *workloads, const text *tag)
{
	TagMatches *matches;

	if (!tag || !workloads->tag_patterns)
		return NULL;
	matches = id_map_enter(workloads->tag_matches, hash_value(0, tag), sizeof(TagMatches));
	if (!matches->tried)
	{
		NullableDatum result = call_function(
			workloads->matching_tags,
			(Datum[]){PointerGetDatum(tag), PointerGetDatum(workloads->tag_patterns)});

		*matches = (TagMatches){true, result.isnull ? NULL : DatumGetArrayTypeP(result.value)};
	}
	return matches->patterns;
}

static uint64
hash_names(text *const *names)
{
	uint64 hash = 0;

	for (int i = 0; i < NAME_COUNT; i++)
		hash = hash_value(hash, names[i]);
	return hash;
}

/* Finds the workload that equals the draft, or adds a copy. */
static Workload *
enter_workload(Workloads *workloads, const Workload *draft, uint64 names_hash)
{
	uint64 id = hash_value(hash_value(names_hash, draft->origin.source), draft->origin.asset);
	Workload *workload;
	void **place;

	id = hash_value(hash_value(id, draft->procedure), draft->tag_matches);
	place = id_map_place(workloads->by_id, id);
	if (*place)
		return *place;

	*place = workload = palloc(sizeof(Workload));
	*workload = *draft;
	workload->id = (int64) id;
	for (int i = 0; i < NAME_COUNT; i++)
		workload->names[i] = copy_text(draft->names[i]);
	workload->origin.asset = copy_text(draft->origin.asset);
	return workload;
}

Workload *
workload_of(Workloads *workloads, const QueryNames *query)
{
	uint64 names_hash = hash_names(query->names);
	void **known = NULL;
	Workload draft = {0};
	Workload *workload;

	if (!query->metadata)
	{
		known = id_map_place(workloads->without_metadata, hash_value(names_hash, query->tag));
		if (*known)
			return *known;
	}
	memcpy(draft.names, query->names, sizeof(draft.names));
	draft.origin = source_rules_apply(workloads->source_rules, query);
	draft.tag_matches = match_tag(workloads, query->tag);
	workload = enter_workload(workloads, &draft, names_hash);
	if (known && !source_rules_saw_statement(workloads->source_rules))
		*known = workload;
	return workload;
}

Workload *
workload_within(Workloads *workloads, const Workload *workload, const Origin *origin,
				text *procedure)
{
	Workload draft = *workload;

	draft.procedure = procedure;
	draft.origin = *origin;
	return enter_workload(workloads, &draft, hash_names(draft.names));
}
