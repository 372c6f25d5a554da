"""refresh beside plain SQL that strips comments, allocates the hours and stores the result."""

import shutil

from plain_hourly import PLAIN_SQL
from support import simulate

LOAD = "SELECT * FROM snowcost.load(%s, 'SIMULATED')"
REFRESH = "SELECT snowcost.refresh()"
REBUILD = "SELECT snowcost.refresh(rebuild => true)"
PEER_TABLES = {"queries": "query_history", "metering": "warehouse_metering_history"}
VIEWS = "query_history,warehouse_metering_history,show_warehouses"

# It keeps only a hash of the cleaned text, which is the least that it could.
PLAIN_REFRESH = rf"""
    DROP TABLE IF EXISTS costs;
    CREATE TABLE costs AS
    SELECT query_id, start_time, credits,
           hashtextextended(regexp_replace(regexp_replace(query_text, '/\*.*\*/', '', 'gp'),
                                           '--.*$|--.*\n', '', 'gp'), 0) AS pattern
    FROM queries LEFT JOIN ({PLAIN_SQL}) AS allocated USING (query_id)
"""
PLAIN_TOP = "SELECT pattern, count(*), sum(credits) FROM costs GROUP BY 1 ORDER BY 3 DESC NULLS LAST LIMIT 100"


def time_plain_sql(bench):
    """Seconds from files to the top patterns, and then for the allocation again on vacuumed tables."""
    database = bench.database("plain")
    seconds = 0
    for table, view in PEER_TABLES.items():
        file = bench.exports() / f"{view}.csv"
        with open(file) as data:
            database.run(f"CREATE TABLE {table} AS SELECT {data.readline().strip().lower()} FROM snowcost.{view}")
        if table == "queries":
            database.run("ALTER TABLE queries ADD PRIMARY KEY (query_id)")
        copy = f"COPY {table} FROM %s (FORMAT csv, HEADER); ANALYZE {table}"
        seconds += bench.time(database, copy, str(file), repeat=1)
    seconds += bench.time(database, PLAIN_REFRESH, repeat=1) + bench.time(database, PLAIN_TOP, repeat=1)
    database.run("VACUUM")
    database.run("CHECKPOINT")
    again = bench.time(database, PLAIN_REFRESH, repeat=1)
    bench.drop("plain")
    return seconds, again


def time_new_day(bench, day, *databases):
    """For each database the best of seven, each undone. They take turns, so that a slow spell hits all alike."""
    for database in databases:
        database.run("VACUUM ANALYZE")
    for database in databases:
        database.run("BEGIN")
        database.run(LOAD, str(day))
        database.run("SAVEPOINT loaded")
        database.run("CHECKPOINT")
    seconds = [[] for _ in databases]
    for _ in range(7):
        for database, times in zip(databases, seconds):
            times.append(bench.time(database, REFRESH, repeat=1))
            database.run("ROLLBACK TO loaded")
    for database in databases:
        database.run("ROLLBACK")
    return [min(times) for times in seconds]


def with_history(bench, name, days, start):
    """The history has a twelfth of the month's queries a day, and the same warehouses however long it is."""
    history = simulate(bench.folder / "history", "--views", VIEWS, "--narrow", "--seed", 103, "--departments", 2,
                       "--queries", bench.rows // 365 * days, "--days", days, "--start", start)
    database = bench.database(name)
    database.run(LOAD, str(history))
    database.run(REFRESH)
    shutil.rmtree(history)
    return database


def run(bench):
    plain_from_files, plain = time_plain_sql(bench)

    database = bench.database("refresh")
    files = [file for view in VIEWS.split(",") for file in bench.exports().glob(f"{view}*.csv")]
    loading = sum(bench.time(database, LOAD, str(file), repeat=1) for file in files)
    first = bench.time(database, REFRESH, repeat=1)
    top = bench.time(database, "SELECT * FROM snowcost.top_patterns()", repeat=1)
    database.run("VACUUM ANALYZE")
    database.run("CHECKPOINT")
    full = bench.time(database, REBUILD, repeat=2)
    bench.compare("full refresh", full, "plain SQL", plain, must=5)
    bench.compare("files to top 100 patterns", loading + first + top, "COPY and plain SQL", plain_from_files, must=2)
    bench.note("of which", f"load {loading:.3f} s, first refresh {first:.3f} s, top_patterns {top:.3f} s")

    day = simulate(bench.folder / "day", "--views", VIEWS, "--seed", 102, "--queries", bench.rows // 30,
                   "--days", 1, "--start", "2025-05-31")
    bench.compare("refresh after one new day", *time_new_day(bench, day, database), "full refresh", full, must=8)
    bench.drop("refresh")

    on_month, on_year = time_new_day(bench, day, with_history(bench, "one_month", 30, "2025-05-01"),
                                     with_history(bench, "one_year", 365, "2024-05-31"))
    bench.drop("one_month")
    bench.drop("one_year")
    bench.compare("the same on 12 months of history", on_year, "on one", on_month, must=0.9)
    shutil.rmtree(day)
