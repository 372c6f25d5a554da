"""The storage views on 30 daily snapshots, against one scan of the latest, and at a tenth of the size."""

SNAPSHOTS = 30

# A fifth of the rows are replaced versions, one in fifty is a clone, and one in a thousand an Iceberg table.
SNAPSHOT = """
    INSERT INTO snowcost_internal.table_storage_metrics (
        account_id, snapshot_date, id, clone_group_id, table_catalog, table_schema, table_name, is_transient, deleted,
        active_bytes, time_travel_bytes, failsafe_bytes, retained_for_clone_bytes,
        table_created, table_dropped, schema_created, catalog_created)
    SELECT 1, date '2025-05-31' + day, id, CASE WHEN id %% 50 = 7 THEN id - 2 ELSE id END,
           'DATABASE_' || name / 20000, 'SCHEMA_' || name / 500, 'TABLE_' || name, name %% 3 = 0, dropped,
           CASE WHEN dropped THEN 0 ELSE size END, size * (id %% 4) / 8, CASE WHEN name %% 3 = 0 THEN 0 ELSE size END,
           CASE WHEN id %% 100 = 5 THEN size ELSE 0 END,
           created, CASE WHEN dropped THEN created + interval '20 days' END, created, created
    FROM (VALUES (%s, timestamptz '2025-05-01 00:00Z')) AS snapshot (day, created), generate_series(1, %s) AS id,
         LATERAL (SELECT id %% 5 = 0 AS dropped, id + (id %% 5 = 0)::integer AS name,
                         (2 ^ (10 + abs(hashint4(id) %% 2500) / 100::float8))::bigint + day AS size) AS derived
"""
OTHER_VIEWS = """
    INSERT INTO snowcost_internal.tables (account_id, snapshot_date, table_id, retention_time, table_type, is_iceberg)
    SELECT 1, snapshot_date, id, 1 + 29 * (id % 10 = 1)::integer, 'BASE TABLE', id % 1000 = 3
    FROM snowcost.table_storage_metrics;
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
    "storage_findings": "SELECT * FROM snowcost.storage_findings() LIMIT 100",
    "storage_forecast": "SELECT * FROM snowcost.storage_forecast('DATABASE_0.SCHEMA_0.TABLE_1', 90, 7)",
}


def fill(database, tables):
    database.run("INSERT INTO snowcost_internal.accounts (account_id, account) VALUES (1, 'SIMULATED')")
    for day in range(1, SNAPSHOTS + 1):
        database.run(SNAPSHOT, day, tables)
    database.run(OTHER_VIEWS)
    database.run("VACUUM ANALYZE")


def measure(bench, tables):
    database = bench.database("storage")
    fill(database, tables)
    seconds = {job: bench.time(database, sql) for job, sql in {"scan": SCAN, **JOBS, **UNTARGETED}.items()}
    database.close()
    bench.drop("storage")
    return seconds


def run(bench):
    tables = bench.rows // 9
    small, large = measure(bench, tables // 10), measure(bench, tables)
    for job in JOBS:
        bench.compare(f"{job}, {tables:,} tables", large[job], "one scan", large["scan"], must=0.5)
    for job in [*JOBS, *UNTARGETED]:
        bench.note(job, f"{large[job]:.3f} s, {large[job] / small[job]:.1f} times that of a tenth of the tables")
