/*
 * procedures.c
 *		Finds which statements ran inside which, so that no time is charged twice.
 *
 * A CALL lasts as long as its children, and each has its own row. Snowflake's parent ids are
 * used where they are loaded. Otherwise a statement's parent is the innermost CALL, block or app
 * of its session whose time contains it.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"

#include "ledger/day.h"

/* Far deeper than Snowflake lets procedures nest. It also ends a cycle of parent ids. */
#define MAX_DEPTH 64

/* The conditions are those of the indexes in sql/tables/62_ledger_indexes.sql. */
#define HAS_PARENT "coalesce(parent_query_id, root_query_id) IS NOT NULL"
#define LINKS(view, time, acceleration, condition) \
	"SELECT query_id, parent_query_id, root_query_id, " acceleration \
	" FROM snowcost_internal." view " WHERE account_id = $1 AND (" condition ") " \
	"AND (" time " >= $3 AND " time " < $4 OR query_id = ANY ($5))"

typedef struct Family
{
	Day *day;
	List *children;
} Family;

/* A parent's time that one of its descendants is charged for. */
typedef struct Cut
{
	DayQuery *parent;
	Interval64 run;
} Cut;

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static void
take_link(const TupleTableSlot *row, void *state)
{
	Family *family = state;
	DayQuery *query = find_query(family->day, text_at(row, 0));
	DayQuery *parent = find_query(family->day, text_at(row, 1));

	if (!query)
		return;
	if (float8_at(row, 3) > 0 && query->finished)
		accelerated(family->day, query)->credits = float8_at(row, 3);
	if (!parent)
		parent = find_query(family->day, text_at(row, 2));
	if (parent && parent != query && !query->parent)
	{
		query->parent = parent;
		family->children = lappend(family->children, query);
	}
}

/* The first view also has each query's acceleration credits. */
static void
read_parent_ids(Family *family)
{
	static const char *const statements[] = {
		LINKS("query_attribution_history", "start_time", "credits_used_query_acceleration",
			  HAS_PARENT " OR credits_used_query_acceleration > 0"),
		LINKS("query_metering_history", "query_metering_hour", "0::float8", HAS_PARENT),
		LINKS("access_history", "query_start_time", "0::float8", HAS_PARENT)};
	const Day *day = family->day;

	for (int i = 0; i < lengthof(statements); i++)
		scan_queries(day, statements[i], day->recent_since - USECS_PER_HOUR, day->read_until,
					 take_link, family);
}

/* Within a session, whatever contains a statement comes before it. */
static int
compare_nesting(const ListCell *left, const ListCell *right)
{
	const DayQuery *a = lfirst(left);
	const DayQuery *b = lfirst(right);

	CHECK_FOR_INTERRUPTS();
	if (a->start_time != b->start_time)
		return COMPARE(a->start_time, b->start_time);
	if (a->run.end != b->run.end)
		return COMPARE(b->run.end, a->run.end);
	if (a->may_have_children != b->may_have_children)
		return a->may_have_children ? -1 : 1;
	return COMPARE(a->key, b->key);
}

static void
nest_session(List *queries, List **guessed)
{
	DayQuery *open[MAX_DEPTH];
	int depth = 0;
	ListCell *cell;

	list_sort(queries, compare_nesting);
	foreach (cell, queries)
	{
		DayQuery *query = lfirst(cell);

		while (depth > 0 && open[depth - 1]->run.end <= query->start_time)
			depth--;
		for (int level = depth - 1; level >= 0 && !query->parent; level--)
			if (open[level]->run.end >= query->run.end)
			{
				query->parent = open[level];
				*guessed = lappend(*guessed, query);
			}
		if (query->may_have_children && depth < MAX_DEPTH)
			open[depth++] = query;
	}
}

static void
withdraw_guess(const TupleTableSlot *row, void *state)
{
	find_query(state, text_at(row, 0))->parent = NULL;
}

static void
guess_parents(Family *family)
{
	Day *day = family->day;
	IdMap *sessions = id_map_new(256);
	List *guessed = NIL;
	id_map_iterator iterator;
	IdEntry *session;
	ListCell *cell;

	foreach (cell, day->callers)
		if (((DayQuery *) lfirst(cell))->session_id != 0)
			id_map_place(sessions, ((DayQuery *) lfirst(cell))->session_id);
	for (size_t i = 0; i < day->query_count && sessions->members > 0; i++)
		if (day_query(day, i)->finished &&
			(session = id_map_lookup(sessions, day->queries[i]->session_id)))
			session->value = lappend(session->value, day->queries[i]);

	id_map_start_iterate(sessions, &iterator);
	while ((session = id_map_iterate(sessions, &iterator)))
		nest_session(session->value, &guessed);

	/* A row with no parent says "top level", unless no row has one: the export may lack the ids. */
	if (guessed && family->children)
		scan_rows("SELECT query_id FROM snowcost_internal.query_attribution_history "
				  "WHERE account_id = $1 AND query_id = ANY ($2) AND NOT " HAS_PARENT,
				  (Argument[]){{INT4OID, Int32GetDatum(day->account_id)},
							   {TEXTARRAYOID, query_id_array(guessed)}},
				  2, withdraw_guess, day);
	foreach (cell, guessed)
		if (((DayQuery *) lfirst(cell))->parent)
			family->children = lappend(family->children, lfirst(cell));
}

/* Each warehouse has its own meter, so only time on the same one can be counted twice. */
static DayQuery *
ancestor_on_same_warehouse(const DayQuery *query)
{
	DayQuery *ancestor = query->parent;

	for (int depth = 0; ancestor && ancestor != query && depth < MAX_DEPTH; depth++)
	{
		if (ancestor->ran && ancestor->mention->warehouse == query->mention->warehouse)
			return ancestor;
		ancestor = ancestor->parent;
	}
	return NULL;
}

static int
compare_cuts(const ListCell *left, const ListCell *right)
{
	const Cut *a = lfirst(left);
	const Cut *b = lfirst(right);

	CHECK_FOR_INTERRUPTS();
	return a->parent != b->parent ? COMPARE(a->parent->key, b->parent->key)
								  : COMPARE(a->run.start, b->run.start);
}

/* Takes the cuts from `first` on that belong to one parent out of its run. Returns how many. */
static int
cut_parent(List *cuts, int first)
{
	DayQuery *parent = ((Cut *) list_nth(cuts, first))->parent;
	TimestampTz position = parent->run.start;
	RunPieces *left;
	int count = 0;

	while (first + count < list_length(cuts) &&
		   ((Cut *) list_nth(cuts, first + count))->parent == parent)
		count++;
	left = parent->own_time = palloc0(sizeof(RunPieces) + (count + 1) * sizeof(Interval64));
	for (int i = 0; i < count; i++)
	{
		Interval64 cut = ((Cut *) list_nth(cuts, first + i))->run;

		if (position < Min(cut.start, parent->run.end))
			left->pieces[left->count++] = (Interval64){position, Min(cut.start, parent->run.end)};
		position = Max(position, cut.end);
	}
	if (position < parent->run.end)
		left->pieces[left->count++] = (Interval64){position, parent->run.end};
	return count;
}

static void
cut_out_children(const Family *family)
{
	List *cuts = NIL;
	ListCell *cell;

	foreach (cell, family->children)
	{
		DayQuery *query = lfirst(cell);
		DayQuery *parent;

		if (query->ran && query->run.start < query->run.end &&
			(parent = ancestor_on_same_warehouse(query)))
		{
			Cut *cut = palloc(sizeof(Cut));

			*cut = (Cut){parent, query->run};
			cuts = lappend(cuts, cut);
			parent->mention->warehouse->cuts++;
		}
	}
	list_sort(cuts, compare_cuts);
	for (int first = 0; first < list_length(cuts);)
		first += cut_parent(cuts, first);
}

static void
take_procedure_name(const TupleTableSlot *row, void *state)
{
	*id_map_place(state, int64_at(row, 0)) = copy_text(text_at(row, 1));
}

/* By fingerprint, for the statements that have or may have children. */
static IdMap *
read_procedure_names(const List *callers)
{
	IdMap *names = id_map_new(64);
	ArrayBuildState *wanted = initArrayResult(INT8OID, CurrentMemoryContext, false);
	ListCell *cell;

	foreach (cell, callers)
	{
		int64 fingerprint = ((const DayQuery *) lfirst(cell))->fingerprint;

		if (!id_map_lookup(names, fingerprint))
			accumArrayResult(wanted, Int64GetDatum(fingerprint), false, INT8OID,
							 CurrentMemoryContext);
		id_map_place(names, fingerprint);
	}
	scan_rows("SELECT fingerprint, snowcost_internal.procedure_name(pattern) "
			  "FROM snowcost_internal.patterns WHERE fingerprint = ANY ($1)",
			  &(Argument){INT8ARRAYOID, makeArrayResult(wanted, CurrentMemoryContext)}, 1,
			  take_procedure_name, names);
	return names;
}

static Workload *
workload_in_procedure(const Day *day, const DayQuery *query, IdMap *names)
{
	const Origin *origin = &query->workload->origin;
	const DayQuery *level = query;
	text *procedure = NULL;

	for (int depth = 0; level && depth < MAX_DEPTH; level = level->parent, depth++)
	{
		text *name = id_map_get(names, level->fingerprint);

		procedure = name ? name : procedure;
		if (takes_callers_origin(origin, &level->workload->origin))
			origin = &level->workload->origin;
	}
	return workload_within(day->workloads, query->workload, origin, procedure);
}

/* Workloads are replaced only at the end, so that no query sees its parent's new one. */
static void
name_procedures(const Family *family)
{
	List *members = list_copy(family->day->callers);
	List *workloads = NIL;
	IdMap *names;
	ListCell *cell, *workload;

	foreach (cell, family->children)
		if (!((DayQuery *) lfirst(cell))->parent->may_have_children)
			members = lappend(members, ((DayQuery *) lfirst(cell))->parent);
	if (members == NIL)
		return;
	names = read_procedure_names(members);
	members = list_concat(members, family->children);
	foreach (cell, members)
	{
		CHECK_FOR_INTERRUPTS();
		workloads = lappend(workloads, workload_in_procedure(family->day, lfirst(cell), names));
	}
	forboth (cell, members, workload, workloads)
		((DayQuery *) lfirst(cell))->workload = lfirst(workload);
}

void
link_procedures(Day *day)
{
	Family family = {day, NIL};

	read_parent_ids(&family);
	guess_parents(&family);
	cut_out_children(&family);
	name_procedures(&family);
}
