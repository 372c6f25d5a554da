"""load beside plain COPY of the same file into a table with a primary key."""

import contextlib
import re
import shutil
import threading
from pathlib import Path

from support import simulate

LOAD = "SELECT * FROM snowcost.load(%s)"


@contextlib.contextmanager
def private_memory(database):
    """Samples the backend's own memory, in MB, leaving out shared buffers. Linux only."""
    status = Path(f"/proc/{database.value('SELECT pg_backend_pid()')}/status")
    samples = []
    done = threading.Event()

    def watch():
        while status.exists() and not done.wait(0.05):
            samples.append(int(re.search(r"RssAnon:\s*(\d+)", status.read_text())[1]) / 1024)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield samples
    finally:
        done.set()
        watcher.join()


def time_once(bench, database, sql, file):
    """With the file in the page cache and no earlier writes pending."""
    with open(file, "rb") as data:
        while data.read(1 << 24):
            pass
    database.run("CHECKPOINT")
    return bench.time(database, sql, str(file), repeat=1)


def time_copy(bench, file):
    database = bench.database("copy")
    with open(file) as data:
        columns = data.readline().strip().lower()
    database.run(f"CREATE TABLE plain AS SELECT {columns} FROM snowcost.query_history")
    database.run("ALTER TABLE plain ADD PRIMARY KEY (query_id), SET (autovacuum_enabled = false)")
    seconds = time_once(bench, database, "COPY plain FROM %s (FORMAT csv, HEADER)", file)
    bench.drop("copy")
    return seconds


def empty_ledger(bench, name="load"):
    database = bench.database(name)
    database.run("ALTER TABLE snowcost_internal.query_history SET (autovacuum_enabled = false)")
    return database


def whole_file(bench):
    file = bench.exports() / "query_history.csv"
    copy = time_copy(bench, file)
    database = empty_ledger(bench)
    with private_memory(database) as megabytes:
        bench.compare("load", time_once(bench, database, LOAD, file), "COPY", copy, must=1)
        bench.compare("load of the same rows again", time_once(bench, database, LOAD, file), "COPY", copy, must=1)
    if megabytes:
        bench.note("peak memory", f"{max(megabytes):.0f} MB for a file of {file.stat().st_size / 2**20:,.0f} MB")


def day_after_a_year(bench):
    """The year has as many rows as the month above, and a day a thirtieth of them. The best of five days, in turns."""
    year = simulate(bench.folder / "year", "--views", "query_history", "--seed", 102, "--queries", bench.rows,
                    "--days", 365, "--start", "2024-05-01")
    database = empty_ledger(bench, "year")
    database.run(LOAD, str(year))
    shutil.rmtree(year)
    database.run("VACUUM ANALYZE")
    alone, on_top = [], []
    for date in range(2, 7):
        day = simulate(bench.folder / "day", "--views", "query_history", "--seed", 102, "--queries", bench.rows // 30,
                       "--days", 1, "--start", f"2025-05-0{date}")
        alone.append(time_once(bench, empty_ledger(bench), LOAD, day / "query_history.csv"))
        on_top.append(time_once(bench, database, LOAD, day / "query_history.csv"))
        shutil.rmtree(day)
    bench.compare("a day on top of a year", min(on_top), "into an empty database", min(alone), must=0.9)
    bench.drop("year")


def run(bench):
    whole_file(bench)
    bench.drop("load")
    day_after_a_year(bench)
    bench.drop("load")
