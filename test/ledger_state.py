"""All that a database holds and reports, in a form that compares across roles, servers and versions."""

import decimal
import re

from support import simulate

QUERIES = "'snowcost.query_history', 'snowcost.warehouse_metering_history'"

# Calls of every public function that only reads. A test checks the list against the catalog.
CALLS = [
    "report_html()", "recommendations('2025-05-03', '2025-05-09')", "top_patterns()", "top_missed_reuse()",
    *(f"cost_by('{dimension}')" for dimension in "account warehouse user asset procedure pattern team day".split()),
    "cost_by('pattern', team => 'BI')", "cost_by('node_id')",
    "chargeback('2025-05-01')", "chargeback('2025-06-01', spread => true)",
    "spend_change('[2025-05-01,2025-05-08)', '[2025-05-08,2025-05-15)')",
    "simulate_warehouse('BI_WH')", "savings_if_removed('user', 'MONITOR_SVC', '2025-05-02', '2025-05-05')",
    "storage_findings(unused_days => 7)", "storage_forecast('RAW.WEB.PAGE_EVENTS', 5, account => 'A')", "export_sql()",
]
CALLS_ON_ANY_TABLE = [
    f"allocate_hourly({QUERIES}, until => '2025-05-02Z')", f"allocate_causal({QUERIES}, until => '2025-05-02Z')",
    f"query_credits(snowcost.hourly_rates({QUERIES}), 'BI_WH'::pg_catalog.text, 'Small'::pg_catalog.text,"
    " '2025-05-01 09:00Z', '2025-05-01 19:00Z', 'A')",
]
PURE_CALLS = [
    "credits_per_hour('Large')", "naive_credits('Small', 1800000::bigint)",
    "execution_start('2025-05-01Z', 1, 2, 3, 4, 5)", "query_hours('2025-05-01 00:30Z', '2025-05-01 02:10Z')",
    "strip_comments('select 1 -- a')", "normalize_query_text('select 1')", "query_fingerprint('select 1')",
    """query_metadata('select 1', '{"a": 1}')""", "storage_steady_state(100, 10)",
]
AGGREGATE_CALLS = [
    "storage_lifecycle_bytes(1.0, 2.0, 3.0, 4.0)", "storage_lifecycle_at('2025-05-01Z', 9, 5, 1, false, '2025-05-04Z')",
]
WRITERS = """load load_table refresh configure close_month reopen_month rename_account forget drop_detail
             grant_access revoke_access hand_over pull_shard forget_shard""".split()

# These differ between two databases that were filled alike.
INCIDENTAL = {"loaded_at", "last_loaded_at", "loaded_by", "changed_at", "closed_at", "closed_by", "file"}


def small_account(folder, name="A", *options):
    """A simulated account that crosses the end of a month, in few rows."""
    return simulate(folder / name, "--account", name, "--queries", 1500, "--days", 34, *options)


def enter_rules(db):
    db.run("""
        SELECT snowcost.configure('attribution_model', 'causal');
        INSERT INTO snowcost.prices (service, price) VALUES ('PIPE', 1.25);
        INSERT INTO snowcost.source_rules (source, field, pattern) VALUES ('finance', 'user_name', '^FINANCE');
        INSERT INTO snowcost.team_rules (team, warehouse_name, query_tag)
        VALUES ('BI', 'BI_WH', NULL), ('Pipelines', NULL, '%dag_id%')""")


def fill(db, exports):
    """Puts in loaded rows, totals and every kind of user's entry."""
    enter_rules(db)
    db.run("SELECT * FROM snowcost.load(%s)", str(exports))
    db.run("SELECT snowcost.refresh()")
    db.run("SELECT snowcost.close_month('2025-05-01')")


def relations(db, kind, *schemas):
    """The extension's relations of a kind: r for tables, v for views."""
    found = db.rows("""
        SELECT format('%%s.%%I', relnamespace::regnamespace, relname) AS name
        FROM pg_class JOIN pg_depend ON (classid, objid, deptype) = ('pg_class'::regclass, pg_class.oid, 'e')
        WHERE relkind = %s AND relnamespace::regnamespace::text = ANY (%s) ORDER BY 1
    """, kind, list(schemas or ["snowcost", "snowcost_internal"]))
    return [row.name for row in found]


def statements(db, calls=CALLS + CALLS_ON_ANY_TABLE + PURE_CALLS):
    """A statement for each public view and reading function."""
    return ([f"SELECT * FROM {view}" for view in relations(db, "v", "snowcost")]
            + [f"SELECT * FROM snowcost.{call}" for call in calls]
            + [f"SELECT snowcost.{call}" for call in AGGREGATE_CALLS])


def plain(value):
    """Sums of floats differ in their last digits with the order of the rows."""
    return f"{float(value):.7g}" if isinstance(value, (float, decimal.Decimal)) else str(value)


def answer(db, statement):
    with db.connection.cursor() as cursor:
        cursor.execute(statement)
        kept = [place for place, column in enumerate(cursor.description) if column.name not in INCIDENTAL]
        return sorted([plain(row[place]) for place in kept] for row in cursor)


def answers(db, asked=None):
    return {statement: answer(db, statement) for statement in asked or statements(db)}


def stored(db, without=frozenset()):
    """Each table's count of rows and an exact digest of them.

    Which queries share a block of details depends on the load's helpers, so details are taken query by query.
    """
    details = "snowcost_internal.query_details"
    digests = {details: (db.value(f"SELECT coalesce(sum(queries), 0) FROM {details}"), None)}
    without = {*without, "details_block", "details_place"}
    for table in {*relations(db, "r"), "snowcost_internal.whole_queries"} - {details}:
        columns = db.value("""SELECT string_agg(quote_ident(attname), ', ' ORDER BY attname) FROM pg_attribute
                              WHERE attrelid = %s::regclass AND attnum > 0 AND NOT attisdropped
                                AND attname <> ALL (%s)""", table, list(without))
        digests[table] = tuple(db.row(f"SELECT count(*), sum(hashtextextended(ROW({columns})::text, 0)) FROM {table}"))
    return digests


def differing(one, other):
    """The keys under which two of the above disagree."""
    return sorted(key for key in one.keys() | other.keys() if one.get(key) != other.get(key))


def called_functions():
    calls = CALLS + CALLS_ON_ANY_TABLE + PURE_CALLS + AGGREGATE_CALLS
    return {name for call in calls for name in re.findall(r"(?:^|snowcost\.)(\w+)\(", call)}
