"""Every public function and view on inputs that nothing was tuned to, under default work_mem and JIT.

What only reads is timed through psql, through a view and as a materialized view's refresh, and what writes through
psql. Each time is of a new connection, with every row sent.

SHAPES=regex picks inputs by name, and SHOWN=n prints the n slowest statements of each.
"""

import os
import re
import shutil
import subprocess
import time

from harness import SERVER
from ledger_state import relations
from support import simulate

SHOWN = int(os.environ.get("SHOWN", 5))
TIMEOUT = 30

# Simulated accounts have every view. Per shape: the share of the rows, and the simulator's options.
SIMULATED = {
    "small account": (4500, "--days", 7),
    "a year": (90, "--days", 365),
    "stale statistics": (90, "--days", 120),
}
# Per shape: the share of the rows, warehouses, a query's seconds, and its text.
DRAWN = {
    "one warehouse": (90, 1, "random() * 20", "'select ' || n || ' from t' || n % 500"),
    "2,000 warehouses": (60, 2000, "random() * 20", "'select ' || n || ' from t' || n % 500"),
    "day-long queries": (180, 20, "86400 * (0.5 + random())", "'select ' || n || ' from t' || n % 500"),
    "100 KB texts": (9000, 5, "random() * 20", "'select ' || repeat('c' || n || ', ', 16000) || n || ' from t'"),
    "every text unique": (90, 20, "random() * 20", "'select c' || n || ' from t' || n || ' where a = ' || n"),
}
# How a user's own table of queries is made from "drawn".
OWN_TABLE_SHAPE = (45, 20, "random() * 20", "'select ' || n || ' from t' || n % 500")
OWN_TABLES = {
    "plain table": "CREATE TABLE own AS TABLE drawn",
    "partitioned table": "CREATE TABLE own (LIKE drawn) PARTITION BY RANGE (start_time);" + "".join(
        f"CREATE TABLE own_{part} PARTITION OF own FOR VALUES FROM (date '2025-05-01' + interval '{2 * part} hours')"
        f" TO (date '2025-05-01' + interval '{2 * part + 2} hours');" for part in range(360)
    ) + "INSERT INTO own TABLE drawn",
    "foreign table": """CREATE SCHEMA far; CREATE TABLE far.own AS TABLE drawn;
                        COMMIT; IMPORT FOREIGN SCHEMA far FROM SERVER itself INTO public""",
}

QUERIES = """
    SELECT md5(n::text)::uuid::text AS query_id, {text} AS query_text, '' AS query_tag, 'SELECT' AS query_type,
           'SUCCESS' AS execution_status, 'USER_' || n % 300 AS user_name, 'ROLE_' || n % 20 AS role_name,
           'DB_' || n % 7 AS database_name, n % {warehouses} + 1 AS warehouse_id,
           'WH_' || n % {warehouses} AS warehouse_name, 'Small' AS warehouse_size, 1 AS cluster_number,
           start_time, start_time + seconds * interval '1 s' AS end_time,
           (seconds * 1000)::bigint AS execution_time, n AS bytes_scanned, 0.00001 AS credits_used_cloud_services
    FROM (SELECT n, timestamptz '2025-05-01 00:00Z' + interval '30 days' * random() AS start_time, {seconds} AS seconds
          FROM generate_series(1, {rows}) AS n) AS drawn
"""
METERING = """
    SELECT hour AS start_time, hour + interval '1 hour' AS end_time, warehouse_id, warehouse_name,
           2 AS credits_used, 2 AS credits_used_compute, 0 AS credits_used_cloud_services
    FROM (SELECT DISTINCT warehouse_id, warehouse_name, date_trunc('day', start_time) AS day FROM drawn) AS days,
         generate_series(day + interval '8 hours', day + interval '17 hours', '1 hour') AS hour
"""

ALL = "'2025-05-01', 'infinity'"
REPORTS = [
    *(f"{report}({ALL})" for report in ("top_patterns", "top_missed_reuse", "recommendations", "report_html")),
    *(f"cost_by('{dimension}', {ALL})" for dimension in ("user", "pattern", "team", "node_id")),
    f"simulate_warehouse(NULL, NULL, {ALL})", "savings_if_removed('role', (TABLE some_role))",
    "chargeback('2025-05-01')", "spend_change()", "storage_findings()", "export_sql()",
]
FORECAST = "storage_forecast('RAW.WEB.PAGE_EVENTS')"

ON_TABLES = [
    "* FROM snowcost.allocate_hourly('{queries}', '{metering}')",
    "* FROM snowcost.allocate_causal('{queries}', '{metering}')",
    "snowcost.query_credits(snowcost.hourly_rates('{queries}', '{metering}'), warehouse_id, warehouse_size,"
    " start_time, end_time{account}) FROM {queries}",
    "hours.* FROM {queries}, snowcost.query_hours(start_time, end_time) AS hours",
    "state.* FROM {queries}, snowcost.storage_steady_state(bytes_scanned, execution_time) AS state",
    *(f"snowcost.{call} FROM {{queries}}" for call in (
        "strip_comments(query_text)", "normalize_query_text(query_text)", "query_fingerprint(query_text)",
        "query_metadata(query_text, query_tag)", "credits_per_hour(warehouse_size)",
        "naive_credits(warehouse_size, execution_time)", "execution_start(start_time, execution_time, 0, 0, 0, 0)",
        "storage_lifecycle_bytes(bytes_scanned, bytes_scanned, bytes_scanned, bytes_scanned)",
        "storage_lifecycle_at(start_time, bytes_scanned, 0, 1, false, timestamptz '2025-06-01Z')")),
]

# In this order, on a loaded ledger.
ACCOUNT = "(SELECT min(account) FROM snowcost.accounts)"
WRITERS = [
    "configure('credit_price', 4)", "close_month('2025-05-01')", "reopen_month('2025-05-01')",
    "grant_access('sweeper', 'viewer')", "revoke_access('sweeper')", f"rename_account({ACCOUNT}, 'RENAMED')",
    "refresh(rebuild => true)", "drop_detail('2025-05-04')", "forget('RENAMED')", "hand_over('sweeper')",
]
FILLERS = ["load('{folder}')", "refresh()"]
COORDINATOR = ["pull_shard('itself')", "forget_shard('itself')"]
REPLICA = "load_table('own')"


def called(sql):
    return re.findall(r"snowcost\.(\w+)\(", sql)


def select(call):
    return f"SELECT * FROM snowcost.{call}"


def check_nothing_is_missing(database):
    """Views come from the catalog, so only a function can be forgotten."""
    calls = [*REPORTS, FORECAST, *WRITERS, *FILLERS, *COORDINATOR, REPLICA]
    swept = set(called(" ".join([*map(select, calls), *ON_TABLES])))
    public = set(database.value("SELECT array_agg(proname::text) FROM pg_proc"
                                " WHERE pronamespace = 'snowcost'::regnamespace"))
    assert public == swept, f"the sweep and the extension differ in {sorted(public ^ swept)}"


class Timings:
    """The seconds of each statement on one shape."""

    def __init__(self, bench, shape):
        self.bench = bench
        self.shape = shape
        self.database = bench.database("sweep")
        self.seconds = {}

    def psql(self, sql, database="sweep"):
        options = f"-c work_mem=4MB -c jit=on -c statement_timeout={TIMEOUT}s -c client_min_messages=error"
        start = time.perf_counter()
        done = subprocess.run(["psql", "-XAtq", "-d", database, "-o", os.devnull, "-c", sql], text=True,
                              stderr=subprocess.PIPE, env={**os.environ, "PGOPTIONS": options})
        if "statement timeout" in done.stderr:
            return float("inf")
        assert done.returncode == 0, f"{sql}: {done.stderr}"
        return time.perf_counter() - start

    def write(self, calls, database="sweep"):
        """Each needs those before it, so a timeout ends the list."""
        for call in calls:
            seconds = self.psql(select(call), database)
            self.seconds[call.split("('/")[0]] = [seconds]
            if seconds == float("inf"):
                break

    def read(self, name, sql):
        self.database.run(f"CREATE VIEW plain AS {sql}; CREATE MATERIALIZED VIEW kept AS {sql} WITH NO DATA")
        self.seconds[name] = [self.psql(way) for way in (sql, "TABLE plain", "REFRESH MATERIALIZED VIEW kept")]
        self.database.run("DROP VIEW plain; DROP MATERIALIZED VIEW kept")

    def read_tables(self, **names):
        for sql in ON_TABLES:
            self.read(called(sql)[0], "SELECT " + sql.format(**names))

    def print(self, queries):
        self.database.close()
        self.bench.note(self.shape, f"{queries:,} queries, {len(self.seconds)} statements; psql, view, refresh (s)")
        slowest = sorted(self.seconds, key=lambda name: -max(self.seconds[name]))
        for name in slowest[:SHOWN]:
            print(f"    {name.replace(ALL, 'all')[:42]:42}", *(f"{way:6.2f}" for way in self.seconds[name]), flush=True)


def draw(bench, database, share, warehouses, seconds, text):
    queries = QUERIES.format(rows=bench.rows // share, warehouses=warehouses, seconds=seconds, text=text)
    database.run(f"SELECT setseed(0.3); CREATE TEMP TABLE drawn AS {queries}; CREATE TABLE metering AS {METERING}")


def write_drawn(database, folder):
    folder.mkdir()
    for table in ("drawn", "metering"):
        with open(folder / f"{table}.csv", "w") as file, database.connection.cursor() as cursor:
            cursor.copy_expert(f"COPY {table} TO STDOUT (FORMAT csv, HEADER)", file)


def link_to_sweep(database):
    database.run("""CREATE EXTENSION postgres_fdw;
                    CREATE SERVER itself FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host %s, dbname 'sweep');
                    CREATE USER MAPPING FOR CURRENT_USER SERVER itself""", str(SERVER))


def freeze_statistics(database, folder):
    """They stay those of another account's two days, so the planner expects about one row of whatever comes next."""
    for table in relations(database, "r"):
        database.run(f"ALTER TABLE {table} SET (autovacuum_enabled = off)")
    simulate(folder, "--account", "Z", "--start", "2025-04-01", "--days", 2, "--queries", 2000,
             "--views", "query_history,warehouse_metering_history")
    database.run("SELECT count(*) FROM snowcost.load(%s); SELECT snowcost.refresh(); ANALYZE", str(folder))
    shutil.rmtree(folder)


def sweep_ledger(timings, folder, reports):
    database = timings.database
    database.run("SELECT snowcost.configure('credit_price', 3)")
    timings.write(call.format(folder=folder) for call in FILLERS)
    shutil.rmtree(folder)
    database.run("CREATE TABLE some_role AS SELECT min(role_name) FROM snowcost.query_history")
    if timings.shape != "stale statistics":
        database.run("VACUUM ANALYZE")
    queries = database.value("SELECT count(*) FROM snowcost.query_history")

    views = database.rows("SELECT relname FROM pg_class WHERE relnamespace = 'snowcost'::regnamespace"
                          " AND relkind IN ('v', 'r')")
    for source in [name for name, in views] + reports:
        timings.read(source, select(source))
    timings.read_tables(queries="snowcost.query_history", metering="snowcost.warehouse_metering_history",
                        account=", account")

    coordinator = timings.bench.database("coordinator")
    link_to_sweep(coordinator)
    coordinator.close()
    timings.write(COORDINATOR, "coordinator")
    has_whole_month = database.value("SELECT max(usage_date) > '2025-05-31' FROM snowcost.daily_spend")
    timings.write(call for call in WRITERS if has_whole_month or "_month" not in call)
    timings.print(queries)


def sweep_own_table(timings, definition):
    database = timings.database
    draw(timings.bench, database, *OWN_TABLE_SHAPE)
    link_to_sweep(database)
    database.run(definition)
    database.run("ANALYZE own, metering")
    timings.read_tables(queries="own", metering="metering", account="")
    timings.write([REPLICA])
    timings.print(database.value("SELECT count(*) FROM own"))


def run(bench):
    admin = bench.database("coordinator")
    check_nothing_is_missing(admin)
    admin.run("DROP ROLE IF EXISTS sweeper; CREATE ROLE sweeper")
    admin.close()

    folder = bench.folder / "sweep"
    wanted = re.compile(os.environ.get("SHAPES", ""))
    for shape in filter(wanted.search, (*SIMULATED, *DRAWN, *OWN_TABLES)):
        timings = Timings(bench, shape)
        if shape == "stale statistics":
            freeze_statistics(timings.database, folder)
        if shape in SIMULATED:
            share, *options = SIMULATED[shape]
            sweep_ledger(timings, simulate(folder, "--queries", bench.rows // share, *options), [*REPORTS, FORECAST])
        elif shape in DRAWN:
            draw(bench, timings.database, *DRAWN[shape])
            write_drawn(timings.database, folder)
            sweep_ledger(timings, folder, REPORTS)
        else:
            sweep_own_table(timings, OWN_TABLES[shape])
    bench.drop("sweep")
    bench.drop("coordinator")
