"""The storage views on 30 daily snapshots, against one scan of the latest, and at a tenth of the size."""

SNAPSHOTS = 30

# A fifth of the rows are replaced versions, one in fifty is a clone, and one in a thousand an Iceberg table.
TABLES = """
    CREATE UNLOGGED TABLE versions AS
    SELECT id, id %% 5 = 0 AS dropped, name %% 3 = 0 AS transient, timestamptz '2025-05-01 00:00Z' AS created,
           'DATABASE_' || name / 20000 AS catalog, 'SCHEMA_' || name / 500 AS schema, 'TABLE_' || name AS name,
           (2 ^ (10 + abs(hashint4(id) %% 2500) / 100::float8))::bigint AS first_size
    FROM generate_series(1, %s) AS id, LATERAL (SELECT id + (id %% 5 = 0)::integer AS name) AS derived
"""
METRICS_COLUMNS = """snapshot_date, id, clone_group_id, table_catalog, table_schema, table_name, is_transient, deleted,
    active_bytes, time_travel_bytes, failsafe_bytes, retained_for_clone_bytes,
    table_created, table_dropped, schema_created, catalog_created"""
METRICS = """
    SELECT date '2025-05-31' + {day}, id, CASE WHEN id % 50 = 7 THEN id - 2 ELSE id END, catalog, schema, name,
           transient, dropped, CASE WHEN dropped THEN 0 ELSE size END, size * (id % 4) / 8,
           CASE WHEN transient THEN 0 ELSE size END, CASE WHEN id % 100 = 5 THEN size ELSE 0 END,
           created, CASE WHEN dropped THEN timestamptz '2025-05-21 00:00Z' END, created, created
    FROM versions, LATERAL (SELECT first_size + {day} AS size) AS derived
"""
DEFINITIONS_COLUMNS = "snapshot_date, table_id, retention_time, table_type, is_iceberg"
DEFINITIONS = """
    SELECT date '2025-05-31' + {day}, id, 1 + 29 * (id % 10 = 1)::integer, 'BASE TABLE', id % 1000 = 3 FROM versions
"""
EXPORTS = {"table_storage_metrics": (METRICS_COLUMNS, METRICS), "tables": (DEFINITIONS_COLUMNS, DEFINITIONS)}
OTHER_VIEWS = """
    INSERT INTO snowcost_internal.storage_usage (account_id, usage_date, storage_bytes, stage_bytes, failsafe_bytes)
    SELECT 1, date '2025-05-31' + day, 1e16, 1e12, 1e15 FROM generate_series(1, 30) AS day;
    INSERT INTO snowcost_internal.stale_days SELECT account_id, usage_date FROM snowcost_internal.storage_usage;
    SELECT snowcost.configure('storage_price', 23);
    SELECT snowcost.refresh()
"""
SCAN = """
    SELECT sum(active_bytes), sum(time_travel_bytes) AS b, sum(failsafe_bytes) AS c, sum(retained_for_clone_bytes) AS d
    FROM snowcost_internal.table_storage_metrics WHERE account_id = 1 AND snapshot_date = '2025-06-30'
"""
JOBS = {
    "table_storage_cost, total": "SELECT sum(monthly_cost) FROM snowcost.table_storage_cost",
    "table_storage_cost, top 100": "SELECT * FROM snowcost.table_storage_cost ORDER BY monthly_cost DESC LIMIT 100",
    "clone_groups, top 100": "SELECT * FROM snowcost.clone_groups ORDER BY retained_for_clone_cost DESC LIMIT 100",
    "storage_bill": "SELECT * FROM snowcost.storage_bill",
    "storage_by_database": "SELECT * FROM snowcost.storage_by_database",
    "storage_by_schema": "SELECT * FROM snowcost.storage_by_schema",
    "storage_by_name, top 100": "SELECT * FROM snowcost.storage_by_name ORDER BY monthly_cost DESC LIMIT 100",
}
UNTARGETED = {
    "the snapshot itself, top 100": "SELECT * FROM snowcost.table_storage_metrics ORDER BY active_bytes DESC LIMIT 100",
    "table_storage_cost, top 100 by bytes":
        "SELECT * FROM snowcost.table_storage_cost ORDER BY total_bytes DESC LIMIT 100",
    "storage_findings": "SELECT * FROM snowcost.storage_findings() LIMIT 100",
    "storage_forecast": "SELECT * FROM snowcost.storage_forecast('DATABASE_0.SCHEMA_0.TABLE_1', 90, 7)",
}


def insert(database, view, day):
    columns, rows = EXPORTS[view]
    database.run(f"""INSERT INTO snowcost_internal.{view} (account_id, {columns})
                     SELECT 1, * FROM ({rows.format(day=day)}) AS export""")


def fill(database, tables):
    """Every day but the last, put straight into the tables."""
    database.run("INSERT INTO snowcost_internal.accounts (account_id, account) VALUES (1, 'SIMULATED')")
    database.run(TABLES, tables)
    for day in range(1, SNAPSHOTS):
        insert(database, "table_storage_metrics", day)
    insert(database, "tables", SNAPSHOTS - 1)
    database.run(OTHER_VIEWS)


def load_last_day(bench, database):
    """As a user would, from files."""
    folder = bench.folder / "storage"
    folder.mkdir(exist_ok=True)
    for view, (columns, rows) in EXPORTS.items():
        with open(folder / f"{view}.csv", "w") as file, database.connection.cursor() as cursor:
            cursor.copy_expert(f"COPY (SELECT * FROM ({rows.format(day=SNAPSHOTS)}) AS export ({columns}))"
                               " TO STDOUT (FORMAT csv, HEADER)", file)
    return {"a day's load": bench.time(database, "SELECT snowcost.load(%s, 'SIMULATED')", str(folder), repeat=1),
            "its refresh": bench.time(database, "SELECT snowcost.refresh()", repeat=1)}


def measure(bench, tables):
    database = bench.database("storage")
    fill(database, tables)
    seconds = load_last_day(bench, database)
    database.run("VACUUM ANALYZE")
    seconds |= {job: bench.time(database, sql) for job, sql in {"scan": SCAN, **JOBS, **UNTARGETED}.items()}
    database.run("SELECT snowcost.configure('storage_price', 24)")
    seconds |= {f"{job}, at a new price before refresh": bench.time(database, sql)
                for job, sql in JOBS.items() if job.startswith("table_storage_cost")}
    database.close()
    bench.drop("storage")
    return seconds


def run(bench):
    tables = bench.rows // 9
    small, large = measure(bench, tables // 10), measure(bench, tables)
    for job in JOBS:
        bench.compare(f"{job}, {tables:,} tables", large[job], "one scan", large["scan"], must=0.5)
    for job in large:
        bench.note(job, f"{large[job]:.3f} s, {large[job] / small[job]:.1f} times that of a tenth of the tables")
