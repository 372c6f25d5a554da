/*
 * sources.c
 *		Applies the source rules: which tool sent a query, and for what.
 *
 * The first rule that matches names the source. The asset comes from the first matching rule of
 * that source whose template can be filled in. Metadata is often unique to a query, so it is
 * taken apart only as far as the rules ask, and a regular expression sees each value once.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"
#include "regex/regex.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "ledger/scan.h"
#include "ledger/id_map.h"
#include "ledger/sources.h"
#include "ledger/workloads.h"

#define METADATA_PREFIX "metadata."
#define TAG_COLUMN NAME_COUNT
#define STATEMENT_COLUMN (TAG_COLUMN + 1)
#define IN_METADATA (-1)

/* In characters; workloads are kept for good. */
#define MAX_ASSET_LENGTH 500

static const char *const column_names[] = {"warehouse_name", "user_name",  "role_name",
										   "database_name",	 "query_type", "query_tag",
										   "statement"};

typedef struct Field
{
	const char *name;
	int column;
	const char *path; /* into the metadata */
	int path_length;

	/* Its value in the query of this number. The length is 0 if there is none. */
	uint64 query_number;
	const char *data;
	int length;
} Field;

/* Literal text, a field, or else the pattern's first group. */
typedef struct TemplatePart
{
	char *literal;
	Field *field;
} TemplatePart;

/* Where a pattern's first group lies in a value, in bytes. */
typedef struct Match
{
	bool tried;
	bool found;
	int start;
	int length;
} Match;

typedef struct Rule
{
	uint64 key_lengths; /* one of which the metadata must have; all for a column */
	text *source;
	uint64 source_hash;
	Field *field;
	text *pattern;
	IdMap *matches; /* by the hash of the value */
	List *asset;	/* of TemplatePart */
	bool built_in;
} Rule;

struct SourceRules
{
	Rule *rules;
	int count;
	List *fields;
	MemoryContext scratch;
	uint64 query_number;
	const QueryNames *query;
	Jsonb *metadata;
	StringInfoData asset;
	Field *statement;
	FmgrInfo *find_statement;
	IdMap *statements; /* by fingerprint */
};

static Field *
enter_field(SourceRules *rules, const char *name)
{
	Field *field;
	ListCell *cell;

	foreach (cell, rules->fields)
		if (strcmp(((Field *) lfirst(cell))->name, name) == 0)
			return lfirst(cell);

	field = palloc0(sizeof(Field));
	*field = (Field){.name = name, .column = IN_METADATA};
	for (int i = 0; i < lengthof(column_names); i++)
		if (strcmp(name, column_names[i]) == 0)
			field->column = i;
	if (field->column == IN_METADATA)
	{
		if (strncmp(name, METADATA_PREFIX, strlen(METADATA_PREFIX)) != 0)
			elog(ERROR, "unknown field \"%s\" in a source rule", name);
		field->path = name + strlen(METADATA_PREFIX);
		field->path_length = (int) strlen(field->path);
	}
	rules->fields = lappend(rules->fields, field);
	return field;
}

static List *
parse_template(SourceRules *rules, const char *template)
{
	List *parts = NIL;

	while (*template)
	{
		TemplatePart *part = palloc0(sizeof(TemplatePart));
		const char *close = *template == '{' ? strchr(template, '}') : NULL;
		size_t length = close ? close + 1 - template : 1 + strcspn(template + 1, "{");

		if (!close)
			part->literal = pnstrdup(template, length);
		else if (strncmp(template, "{1}", length) != 0)
			part->field = enter_field(rules, pnstrdup(template + 1, length - 2));
		parts = lappend(parts, part);
		template += length;
	}
	return parts;
}

/* Most rules are ruled out by the lengths of the keys alone. Bit 0 is in every set. */
static inline uint64
length_bit(size_t length)
{
	return UINT64CONST(1) << (1 + length % 63);
}

static uint64
key_lengths(const Jsonb *metadata)
{
	uint64 lengths = 1;

	for (uint32 i = 0; metadata && JB_ROOT_IS_OBJECT(metadata) && i < JB_ROOT_COUNT(metadata); i++)
		lengths |= length_bit(getJsonbLength(&metadata->root, (int) i));
	return lengths;
}

static void
add_rule(const TupleTableSlot *row, void *state)
{
	SourceRules *rules = state;
	Rule *rule;

	rules->rules = repalloc(rules->rules, (rules->count + 1) * sizeof(Rule));
	rule = memset(&rules->rules[rules->count++], 0, sizeof(Rule));
	rule->source = copy_text(text_at(row, 0));
	rule->source_hash = hash_value(0, rule->source);
	rule->field = enter_field(rules, text_to_cstring(text_at(row, 1)));
	rule->pattern = copy_text(text_at(row, 2));
	rule->matches = rule->pattern ? id_map_new(16) : NULL;
	if (has_value(row, 3))
		rule->asset = parse_template(rules, text_to_cstring(text_at(row, 3)));
	rule->built_in = bool_at(row, 4);
	rule->key_lengths =
		rule->field->column != IN_METADATA
			? PG_UINT64_MAX
			: length_bit(rule->field->path_length) | length_bit(strcspn(rule->field->path, "."));
}

SourceRules *
source_rules_read(void)
{
	SourceRules *rules = palloc0(sizeof(SourceRules));

	rules->scratch =
		AllocSetContextCreate(CurrentMemoryContext, "source rules", ALLOCSET_DEFAULT_SIZES);
	rules->rules = palloc(0);
	initStringInfo(&rules->asset);
	rules->statement = enter_field(rules, column_names[STATEMENT_COLUMN]);
	rules->find_statement = find_function("snowcost_internal.pattern_name(pg_catalog.int8)");
	rules->statements = id_map_new(64);
	scan_rows("SELECT source, field, pattern, asset, built_in "
			  "FROM snowcost_internal.ordered_source_rules ORDER BY place",
			  NULL, 0, add_rule, rules);
	return rules;
}

/* A dot in the path leads into an object, unless it is part of a key. */
static bool
find_path(JsonbContainer *object, const char *path, int length, JsonbValue *value)
{
	const char *dot;

	while (JsonContainerIsObject(object))
	{
		if (getKeyJsonValueFromContainer(object, path, length, value))
			return true;
		dot = memchr(path, '.', length);
		if (!dot || !getKeyJsonValueFromContainer(object, path, (int) (dot - path), value) ||
			value->type != jbvBinary)
			break;
		object = value->val.binary.data;
		length -= (int) (dot + 1 - path);
		path = dot + 1;
	}
	return false;
}

/* As the ->> operator would give it. */
static void
set_json_value(Field *field, JsonbValue *value)
{
	if (value->type == jbvString)
	{
		field->data = value->val.string.val;
		field->length = value->val.string.len;
	}
	else if (value->type != jbvNull)
	{
		if (value->type == jbvNumeric)
			field->data = DatumGetCString(
				DirectFunctionCall1(numeric_out, NumericGetDatum(value->val.numeric)));
		else if (value->type == jbvBool)
			field->data = value->val.boolean ? "true" : "false";
		else
			field->data = JsonbToCString(NULL, value->val.binary.data, value->val.binary.len);
		field->length = (int) strlen(field->data);
	}
}

static text *
read_statement(SourceRules *rules)
{
	void **place = id_map_place(rules->statements, rules->query->fingerprint);

	if (!*place)
	{
		Datum found = call_function(rules->find_statement,
									(Datum[]){Int64GetDatum(rules->query->fingerprint)})
						  .value;
		MemoryContext scratch = MemoryContextSwitchTo(rules->statements->ctx);

		*place = DatumGetTextPCopy(found);
		MemoryContextSwitchTo(scratch);
	}
	return *place;
}

static bool
read_field(SourceRules *rules, Field *field)
{
	JsonbValue value;

	if (field->query_number == rules->query_number)
		return field->length > 0;
	field->query_number = rules->query_number;
	field->length = 0;

	if (field->column != IN_METADATA)
	{
		text *name = field->column == STATEMENT_COLUMN ? read_statement(rules)
					 : field->column == TAG_COLUMN	   ? rules->query->tag
													   : rules->query->names[field->column];

		field->data = name ? VARDATA_ANY(name) : NULL;
		field->length = name ? VARSIZE_ANY_EXHDR(name) : 0;
	}
	else if (rules->metadata &&
			 find_path(&rules->metadata->root, field->path, field->path_length, &value))
		set_json_value(field, &value);
	return field->length > 0;
}

static int
bytes_in_characters(const char *data, int length, int64 characters)
{
	return pg_mbcharcliplen(data, length, (int) characters);
}

static const Match *
match_pattern(const Rule *rule)
{
	const Field *field = rule->field;
	Match *match =
		id_map_enter(rule->matches, XXH3_64bits(field->data, field->length), sizeof(Match));
	regmatch_t groups[2];

	if (match->tried)
		return match;
	match->tried = true;
	match->found = RE_compile_and_execute(rule->pattern, (char *) field->data, field->length,
										  REG_ADVANCED | REG_ICASE, C_COLLATION_OID, 2, groups);
	if (match->found && groups[1].rm_so >= 0)
	{
		match->start = bytes_in_characters(field->data, field->length, groups[1].rm_so);
		match->length =
			bytes_in_characters(field->data, field->length, groups[1].rm_eo) - match->start;
	}
	return match;
}

/* NULL if the rule has no template, or a part of it has no value. */
static text *
fill_template(SourceRules *rules, const Rule *rule, const Match *match)
{
	StringInfo asset = &rules->asset;
	ListCell *cell;

	if (rule->asset == NIL)
		return NULL;
	asset->len = VARHDRSZ;
	foreach (cell, rule->asset)
	{
		TemplatePart *part = lfirst(cell);

		if (part->literal)
			appendStringInfoString(asset, part->literal);
		else if (part->field && read_field(rules, part->field))
			appendBinaryStringInfo(asset, part->field->data, part->field->length);
		else if (!part->field && match && match->length > 0)
			appendBinaryStringInfo(asset, rule->field->data + match->start, match->length);
		else
			return NULL;
	}
	if (asset->len - VARHDRSZ > MAX_ASSET_LENGTH)
		asset->len = VARHDRSZ + bytes_in_characters(asset->data + VARHDRSZ, asset->len - VARHDRSZ,
													MAX_ASSET_LENGTH);
	SET_VARSIZE(asset->data, asset->len);
	return (text *) asset->data;
}

Origin
source_rules_apply(SourceRules *rules, const QueryNames *query)
{
	MemoryContext caller = MemoryContextSwitchTo(rules->scratch);
	Origin origin = {0};
	uint64 source_hash = 0;
	uint64 lengths;

	MemoryContextReset(rules->scratch);
	rules->query_number++;
	rules->query = query;
	rules->metadata = query->metadata ? DatumGetJsonbP(PointerGetDatum(query->metadata)) : NULL;
	lengths = key_lengths(rules->metadata);

	for (const Rule *rule = rules->rules; rule < rules->rules + rules->count; rule++)
	{
		const Match *match = NULL;

		if (!(rule->key_lengths & lengths) || (origin.source && rule->source_hash != source_hash))
			continue;
		/* Looking up every statement would slow each refresh, and few of them name their tool. */
		if (rule->field == rules->statement && rule->built_in && !origin.source &&
			!starts_with(query->names[NAME_QUERY_TYPE], "EXECUTE"))
			continue;
		if (!read_field(rules, rule->field))
			continue;
		if (rule->pattern && !(match = match_pattern(rule))->found)
			continue;
		origin = (Origin){rule->source, fill_template(rules, rule, match),
						  rule->field == rules->statement};
		source_hash = rule->source_hash;
		if (origin.asset)
			break;
	}
	MemoryContextSwitchTo(caller);
	return origin;
}

bool
source_rules_saw_statement(const SourceRules *rules)
{
	return rules->statement->query_number == rules->query_number;
}

static bool
same_text(const text *a, const text *b)
{
	return hash_value(0, a) == hash_value(0, b);
}

/* A task is the procedure that it calls, not each table that this writes. A notebook's cells have
 * its name, but the tag of an app. */
bool
takes_callers_origin(const Origin *own, const Origin *caller)
{
	if (!own->source || !caller->asset)
		return !own->source;
	if (same_text(own->source, caller->source))
		return !own->asset || own->from_statement;
	return caller->from_statement && same_text(own->asset, caller->asset);
}
