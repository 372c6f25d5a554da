"""A load or refresh that fails leaves the last good state, and a rerun completes it. Writers can run together."""

import concurrent.futures
import contextlib
import itertools
import os
import re
import signal

import psycopg2
import psycopg2.errors
import pytest

from conftest import readable_folder
from ledger_state import INCIDENTAL, WRITERS, answers, differing, enter_rules, stored
from support import Server, eventually, simulate

DAYS = 6
# A failed load uses up serial numbers.
UNSTABLE = INCIDENTAL | {"load_id"}
serial = itertools.count()


@pytest.fixture(scope="module")
def exports():
    with readable_folder() as path:
        for name, *days in ("early", "--last-day", 2), ("all",):
            simulate(path / name, "--queries", 6000, "--days", DAYS, *days)
        yield path


class Steps:
    """A server of its own, with a database as it is before each step."""

    def __init__(self, server, exports):
        self.server = server
        self.statements = {"load": f"SELECT count(*) FROM snowcost.load('{exports / 'all'}')",
                           "refresh": "SELECT snowcost.refresh()"}
        self.before, self.after = {}, {}
        db = self.copy("template0")
        db.run("CREATE EXTENSION snowcost")
        db.run("SELECT count(*) FROM snowcost.load(%s); SELECT snowcost.refresh()", str(exports / "early"))
        for step, statement in self.statements.items():
            self.before[step] = db.name, stored(db, UNSTABLE)
            db.close()
            db = self.copy(db.name)
            db.run(statement)
            self.after[step] = stored(db, UNSTABLE)

    def copy(self, template):
        name = f"copy_{next(serial)}"
        # A test that failed may have left the server recovering.
        with contextlib.closing(eventually(self.server.connect)) as admin:
            admin.vacate(template)
            admin.run(f"CREATE DATABASE {name} TEMPLATE {template} STRATEGY file_copy")
        return self.server.connect(name)


@pytest.fixture(scope="module")
def steps(exports):
    with Server(min_wal_size="128MB") as server:
        # test_full_disk needs a step's whole log in one file: at the start of the next, the limit would let it commit.
        server.run("pg_resetwal", "--wal-segsize=64", "data")
        yield Steps(server.start(), exports)


def wait_until_blocked(observer, db):
    eventually(lambda: observer.value("SELECT pg_blocking_pids(%s)", db.connection.get_backend_pid()))


def wait_until_lost(observer):
    """A crash ends every connection, and only then does recovery begin."""
    # psycopg2 raises the narrower OperationalError only if the connection outlives the sending of the statement.
    with pytest.raises(psycopg2.DatabaseError):
        observer.run("SELECT pg_sleep(60)")


def check_and_rerun(steps, step, name):
    db = eventually(lambda: steps.server.connect(name))
    assert differing(stored(db, UNSTABLE), steps.before[step][1]) == []
    db.run(steps.statements[step])
    assert differing(stored(db, UNSTABLE), steps.after[step]) == []


@pytest.mark.parametrize("fault", ["cancel", "terminate", "kill", "crash"])
@pytest.mark.parametrize("step, late_table", [("load", "warehouse_metering_history"), ("refresh", "access_days")])
def test_interruption(steps, step, late_table, fault):
    db = steps.copy(steps.before[step][0])
    pid = db.connection.get_backend_pid()
    size = "SELECT pg_database_size(current_database())"
    blocker = db.another()
    size_before = blocker.value(size)
    blocker.run(f"BEGIN; LOCK snowcost_internal.{late_table} IN SHARE MODE")

    with concurrent.futures.ThreadPoolExecutor() as pool, contextlib.closing(blocker):
        running = pool.submit(db.run, steps.statements[step])
        wait_until_blocked(blocker, db)
        assert blocker.value(size) > size_before + 100000, "it was to be stopped with work half done"
        if fault == "kill":
            os.kill(pid, signal.SIGKILL)
            wait_until_lost(blocker)
        elif fault == "crash":
            steps.server.stop("immediate")
            steps.server.start()
        else:
            blocker.run(f"SELECT pg_{fault}_backend(%s)", pid)
        assert isinstance(running.exception(), psycopg2.OperationalError)

    if fault == "cancel":
        # Nothing may be left over in the backend either.
        db.run("BEGIN")
        db.run(steps.statements[step])
        assert differing(stored(db, UNSTABLE), steps.after[step]) == []
        db.run("ROLLBACK")
    check_and_rerun(steps, step, db.name)


@pytest.mark.parametrize("full", ["tables", "log"])
@pytest.mark.parametrize("step", ["load", "refresh"])
def test_full_disk(steps, step, full):
    """A limit on the size of the backend's files makes its writes fail as a full disk does."""
    db = steps.copy(steps.before[step][0])
    observer, pid = db.another(), db.connection.get_backend_pid()
    # The limit would also stop the memory that is shared with workers.
    db.run("SET max_parallel_workers_per_gather = 0; SET max_parallel_maintenance_workers = 0; SELECT pg_switch_wal()")
    if full == "log":
        db.run("SELECT pg_logical_emit_message(true, '', repeat('x', 8000000))")
    limit = 7000000 if full == "log" else 100000
    db.run(f"COPY (SELECT WHERE false) TO PROGRAM 'prlimit --pid {pid} --fsize={limit}'")

    with pytest.raises(psycopg2.Error) as failure:
        db.run(steps.statements[step])
    if full == "log":
        wait_until_lost(observer)
        assert re.search(rf"\[{pid}\] PANIC: .* File too large", (steps.server.folder / "log").read_text())
    else:
        failure.match("could not extend file")
    check_and_rerun(steps, step, db.name)


def test_readers_do_not_wait_for_writers(steps):
    writer = steps.copy(steps.before["load"][0])
    reader = writer.another(options="-c lock_timeout=1s")
    asked = ["SELECT snowcost.report_html()", "SELECT * FROM snowcost.query_cost"]
    before = answers(reader, asked)
    writer.run(f"BEGIN; {steps.statements['load']}; SELECT snowcost.refresh(rebuild => true)")
    assert answers(reader, asked) == before


def test_only_writers_are_volatile(db):
    """A volatile function takes a new snapshot for each statement, and could see part of a refresh."""
    volatile = db.rows("SELECT proname FROM pg_proc WHERE pronamespace::regnamespace::text = 'snowcost' "
                       "AND provolatile = 'v'")
    assert {row.proname for row in volatile} == set(WRITERS)


@pytest.mark.parametrize("step", ["load", "refresh"])
def test_a_writer_with_an_old_snapshot_fails(steps, step):
    late = steps.copy(steps.before["load"][0])
    late.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    late.another().run(steps.statements["load"])
    with pytest.raises(psycopg2.errors.SerializationFailure):
        late.run(steps.statements[step])


def test_loads_refreshes_and_readers_together(new_db, folder):
    for seed, account in enumerate("AB"):
        simulate(folder / account, "--account", account, "--seed", seed + 1, "--queries", 2000, "--days", 4, "--daily")
    loads = [f"SELECT count(*) FROM snowcost.load('{day}', '{day.parent.name}')" for day in sorted(folder.glob("*/2*"))]
    in_turn, together = new_db(), new_db()
    enter_rules(in_turn)
    in_turn.run(";".join(loads) + "; SELECT snowcost.refresh()")

    def write(statements):
        db = together.another()
        for statement in statements:
            db.run(statement)

    def read(writers):
        db = together.another()
        while not all(writer.done() for writer in writers):
            by_user, by_pattern, bill = db.value("""
                SELECT ARRAY[(SELECT coalesce(sum(credits), 0) FROM snowcost.cost_by('user', '2025-05-01')),
                             (SELECT coalesce(sum(credits), 0) FROM snowcost.cost_by('pattern', '2025-05-01')),
                             (SELECT coalesce(sum(credits), 0) FROM snowcost.reconciliation)]::float8[]""")
            assert by_user == pytest.approx(bill, abs=1e-4) and by_pattern == pytest.approx(bill, abs=1e-4)

    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        writers = [pool.submit(write, statements) for statements in [
            loads, [f"{load}; SELECT snowcost.refresh()" for load in reversed(loads)],
            ["SELECT snowcost.refresh()", "SELECT snowcost.refresh(rebuild => true)"] * 4]]
        writers.append(pool.submit(enter_rules, together.another()))
        for job in [*writers, pool.submit(read, writers)]:
            job.result()
    together.run("SELECT snowcost.refresh()")

    asked = [f"SELECT * FROM snowcost.{name}" for name in [
        "query_cost", "reconciliation", "warehouse_usage", "cost_by('team')", "top_patterns()", "table_storage_cost"]]
    assert differing(answers(together, asked), answers(in_turn, asked)) == []
