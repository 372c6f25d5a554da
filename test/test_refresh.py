"""refresh on whole exports: against references, in any order of loads, and beside other sessions."""

import concurrent.futures
import contextlib
import csv
import random
from datetime import datetime, timedelta, timezone

import psycopg2
import pytest

from support import BLOCKED, simulate

LOAD = "SELECT * FROM snowcost.load(%s, 'acme')"
REFRESH = "SELECT snowcost.refresh()"
TABLES = ("ledger_days", "day_lines", "workload_rollups", "pattern_rollups", "warehouse_days", "hour_rollups",
          "missed_reuse_days", "failed_days", "minute_costs", "carried_costs")
START = datetime(2025, 1, 29, tzinfo=timezone.utc)
DAYS = 6
HOUR = timedelta(hours=1)


def ledger(db):
    """Everything that refresh stores, to the last bit."""
    contents = {table: sorted(db.rows(f"SELECT t::text FROM snowcost_internal.{table} AS t")) for table in TABLES}
    return {**contents, "query_cost": sorted(db.rows("SELECT t::text FROM snowcost.query_cost AS t"))}


def write(path, rows):
    with open(path, "w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def random_query(rng, number):
    near_midnight = START + timedelta(days=rng.randrange(1, DAYS), seconds=rng.randrange(-5000, 2000))
    start = rng.choice([near_midnight, START + timedelta(seconds=rng.randrange(DAYS * 86400))])
    warehouse = rng.randrange(1, 5)
    seconds = rng.choice([0, 1, 20, 300, 4000] * 8 + [100000, 200000])
    is_call = rng.random() < 0.15
    text = f"call p{number % 3}()" if is_call else f"select {number % 40} from t"
    size = rng.choice([None, "Small", "Small", "Large"]) if warehouse < 4 else "ADAPTIVE"
    return dict(query_id=f"q{number}", query_text=text,
                query_type="CALL" if is_call else "SELECT", session_id=rng.randrange(1, 4), user_name=f"U{number % 3}",
                warehouse_id=warehouse, warehouse_name=f"W{warehouse}", warehouse_size=size,
                execution_status=rng.choice(["SUCCESS"] * 9 + ["FAIL"]), start_time=start,
                end_time=start + timedelta(seconds=seconds), compilation_time=rng.choice([0, 500, 90000]),
                credits_used_cloud_services=rng.choice([0, rng.random()]),
                query_acceleration_bytes_scanned=rng.choice([0] * 9 + [rng.randrange(1000)]))


def random_views(rng):
    """Each view's rows in order of time. They need not be plausible, only awkward."""
    queries = sorted((random_query(rng, number) for number in range(300)), key=lambda query: query["start_time"])
    first_hour = START + rng.choice([0, 0.5]) * HOUR
    hours = [first_hour + step * HOUR for step in range(DAYS * 24 - 5)]
    meter = [dict(start_time=hour, end_time=hour + HOUR, warehouse_id=warehouse, warehouse_name=f"W{warehouse}")
             for hour in hours for warehouse in range(1, 5) if rng.random() < 0.7]
    return {
        "queries": queries,
        "meter": [dict(row, credits_used_compute=rng.randrange(400) / 100,
                       credits_used_cloud_services=rng.randrange(50) / 100) for row in meter],
        "acceleration": [dict(row, credits_used=1, num_bytes_scanned=1) for row in meter[::25]],
        "attribution": [dict(query_id=query["query_id"], start_time=query["start_time"], end_time=query["end_time"],
                             parent_query_id=rng.choice([None, earlier["query_id"]]), credits_attributed_compute=1,
                             credits_used_query_acceleration=rng.choice([None, None, 0.3]))
                        for earlier, query in zip(queries[::4], queries[1::4])],
        "adaptive": [dict(query_id=query["query_id"], query_metering_hour=hour, warehouse_id=4, warehouse_name="W4",
                          credits_used_compute=rng.randrange(200) / 100)
                     for query in queries if query["warehouse_id"] == 4 and rng.random() < 0.5
                     for hour in hours if hour <= query["end_time"] and query["start_time"] < hour + HOUR],
    }


def write_overlapping_exports(rng, folder, snapshots):
    for view, rows in random_views(rng).items():
        cuts = [0, *sorted(rng.sample(range(1, len(rows)), 3)), len(rows)]
        for part, (first, end) in enumerate(zip(cuts, cuts[1:])):
            exported = [dict(row) for row in rows[max(first - rng.randrange(1, 20), 0):end]]
            if end < len(rows) and view == "queries":
                exported[-1]["end_time"] = datetime(1970, 1, 1, tzinfo=timezone.utc)
            if end < len(rows) and view == "meter":
                exported[-1]["credits_used_compute"] /= 2
            write(folder / f"{view}_{'abcd'[part]}.csv", exported)
    for day in rng.sample(range(-40, 40), snapshots):
        write(folder / f"warehouses_{START + timedelta(days=day):%Y-%m-%d}.csv",
              [dict(name=name, state="SUSPENDED", size="Small", auto_suspend=rng.choice([0, 5, 600, 20000]))
               for name in ("W1", "W2")])


def assert_adds_up(db):
    for model in ("causal", "hourly"):
        db.run("SELECT snowcost.configure('attribution_model', %s)", model)
        sums = db.row("""
            SELECT (SELECT sum(credits) FROM snowcost.query_cost) AS by_query,
                   (SELECT sum(credits) FROM snowcost_internal.daily_lines WHERE line = 'queries') AS by_day,
                   (SELECT sum(credits) FROM snowcost_internal.daily_lines
                    WHERE service = 'WAREHOUSE_METERING') AS compute,
                   (SELECT sum(metered_credits) FROM snowcost_internal.warehouse_days) AS metered""")
        assert sums.by_query == pytest.approx(sums.by_day, abs=1e-8)
        assert sums.compute == pytest.approx(sums.metered, abs=1e-8)


@pytest.mark.parametrize("seed", range(6))
def test_any_order_of_loads_and_refreshes_gives_one_ledger(new_db, folder, seed):
    rng = random.Random(seed)
    write_overlapping_exports(rng, folder, snapshots=seed % 3)
    at_once, by_steps = new_db(), new_db()
    at_once.run(LOAD, str(folder))
    at_once.run("SELECT snowcost.refresh(rebuild => true)")

    files = sorted(folder.iterdir())
    for file in rng.sample(files, len(files)) + rng.sample(files, 3):
        by_steps.run(LOAD, str(file))
        if rng.random() < 0.5:
            by_steps.run(REFRESH)
    by_steps.run(REFRESH)
    assert ledger(by_steps) == ledger(at_once)
    assert_adds_up(by_steps)

    day = START.date() + timedelta(days=rng.randrange(DAYS))
    for db, rebuild in ((at_once, True), (by_steps, False)):
        db.run("SELECT snowcost.forget('acme', %s, %s)", day, day + timedelta(days=1))
        db.run("SELECT snowcost.refresh(%s)", rebuild)
    assert ledger(by_steps) == ledger(at_once)


def test_equals_the_functions_where_no_procedure_ran(sample):
    differences = sample.row("""
        WITH calls AS (SELECT DISTINCT warehouse_name FROM snowcost.query_cost WHERE procedure IS NOT NULL),
        hourly AS (SELECT query_id, sum(credits) AS credits
                   FROM snowcost.allocate_hourly('snowcost.query_history', 'snowcost.warehouse_metering_history')
                   GROUP BY 1)
        SELECT count(*) AS compared, max(abs(hourly.credits - compute_credits)) AS worst,
               count(*) FILTER (WHERE (hourly.credits IS NULL) <> (compute_credits IS NULL)) AS unpriced
        FROM snowcost.query_cost JOIN hourly USING (query_id) WHERE warehouse_name NOT IN (TABLE calls)""")
    assert differences.compared > 20000 and differences.worst < 1e-9 and differences.unpriced == 0
    assert_adds_up(sample)


def test_real_week(db, real_data):
    exports = real_data("real-week")
    (exports / "warehouse_events_history.csv").unlink()
    db.run(LOAD, str(exports))
    db.run(REFRESH)
    lines = db.rows("""SELECT line, sum(hourly_credits) AS hourly, sum(causal_credits) AS causal
                       FROM snowcost_internal.day_lines WHERE service = 'WAREHOUSE_METERING' GROUP BY 1 ORDER BY 1""")
    assert lines == [("no_queries", pytest.approx(0.493611112), pytest.approx(0.398055556)),
                     ("queries", pytest.approx(8.464999999), pytest.approx(8.560555555))]
    assert db.row("""SELECT count(*), sum(causal_idle_credits) / sum(causal_idle_credits + causal_busy_credits) AS idle
                     FROM snowcost.query_cost""") == (13431, pytest.approx(0.94, abs=0.005))


def test_workers_give_the_same_ledger(sample):
    parallel = ledger(sample)
    sample.run("SET max_parallel_workers_per_gather = 0")
    sample.run("SELECT snowcost.refresh(rebuild => true)")
    assert ledger(sample) == parallel


def test_days_are_costed_by_workers(db, folder):
    write(folder / "meter.csv", [dict(start_time=START + day * 24 * HOUR, end_time=START + (day * 24 + 1) * HOUR,
                                      warehouse_name="W", credits_used_compute=1) for day in range(4)])
    db.run(LOAD, str(folder))
    db.run("UPDATE snowcost_internal.warehouse_metering_history SET credits_used_compute = -1")
    with pytest.raises(psycopg2.DataError, match=r"(?s)is negative.*costing 2025-0.*parallel worker"):
        db.run(REFRESH)
    assert db.value("SELECT count(*) FROM snowcost_internal.stale_days") == 4


@pytest.fixture
def two_loads(db, folder):
    """B alone in an hour of 2 credits is loaded; A, as long, waits in a file."""
    write(folder / "meter.csv",
          [dict(start_time=START, end_time=START + HOUR, warehouse_name="W", credits_used_compute=2)])
    for name, start in (("B", START + HOUR / 2), ("A", START)):
        write(folder / f"{name}.csv", [dict(query_id=name, start_time=start, end_time=start + HOUR / 6,
                                            warehouse_name="W", warehouse_size="X-Small")])
    db.run(LOAD, str(folder / "meter.csv"))
    db.run(LOAD, str(folder / "B.csv"))
    return str(folder / "A.csv")


def credits(db):
    return dict(db.rows("SELECT query_id, credits FROM snowcost.query_cost"))


def test_readers_see_the_old_ledger_until_a_refresh_commits(db, two_loads):
    db.run(REFRESH)
    db.run(LOAD, two_loads)
    reader = db.another(options="-c lock_timeout=1s")
    db.run("BEGIN; SELECT snowcost.refresh(rebuild => true)")
    assert credits(reader) == {"A": None, "B": 2}
    assert "1 day awaits a refresh" in reader.connection.notices[-1]
    db.run("COMMIT")
    reader.connection.notices.clear()
    assert credits(reader) == {"A": 1, "B": 1} and reader.connection.notices == []


def test_a_load_during_a_refresh_is_costed_by_the_next(db, two_loads):
    with concurrent.futures.ThreadPoolExecutor() as threads, contextlib.closing(db.another()) as first:
        first.run("BEGIN; " + REFRESH)
        load = threads.submit(db.another().run, LOAD, two_loads)
        db.wait_for(BLOCKED)
        first.run("COMMIT")
        load.result()
    assert db.value(REFRESH) == 1 and credits(db) == {"A": 1, "B": 1}


def test_a_refresh_during_a_load_waits_for_its_rows(db, two_loads):
    with concurrent.futures.ThreadPoolExecutor() as threads, contextlib.closing(db.another()) as first:
        first.run("BEGIN; " + LOAD, two_loads)
        refreshes = [threads.submit(db.another().value, REFRESH) for _ in range(2)]
        db.wait_for(BLOCKED)
        first.run("COMMIT")
        assert sorted(refresh.result() for refresh in refreshes) == [0, 1]
    assert credits(db) == {"A": 1, "B": 1}


def test_a_snapshot_older_than_a_load_cannot_clear_its_days(db, two_loads):
    db.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    db.another().run(LOAD, two_loads)
    with pytest.raises(psycopg2.errors.SerializationFailure):
        db.run(REFRESH)
    db.run("ROLLBACK")
    assert db.value(REFRESH) == 1 and credits(db) == {"A": 1, "B": 1}


def test_table_privileges_are_enough_and_are_needed(db, two_loads):
    db.run("""BEGIN; CREATE ROLE refresher; GRANT SELECT ON ALL TABLES IN SCHEMA snowcost TO refresher;
              GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA snowcost_internal TO refresher;
              SAVEPOINT granted; REVOKE INSERT ON snowcost_internal.minute_costs FROM refresher; SET ROLE refresher""")
    with pytest.raises(psycopg2.errors.InsufficientPrivilege, match="minute_costs"):
        db.run(REFRESH)
    db.run("ROLLBACK TO granted; SET ROLE refresher; SELECT snowcost.refresh(rebuild => true)")
    assert credits(db) == {"B": 2}
    db.run("ROLLBACK")


def test_row_security_that_hides_queries_is_refused(db, two_loads):
    db.run("""BEGIN; CREATE ROLE refresher; GRANT SELECT ON ALL TABLES IN SCHEMA snowcost TO refresher;
              GRANT ALL ON ALL TABLES IN SCHEMA snowcost_internal TO refresher;
              ALTER TABLE snowcost_internal.query_history ENABLE ROW LEVEL SECURITY; SET ROLE refresher""")
    with pytest.raises(psycopg2.errors.InsufficientPrivilege, match="row-level security"):
        db.run(REFRESH)
    db.run("ROLLBACK")


def test_dropping_detail_keeps_the_totals(db, folder):
    simulate(folder, "--days", 8, "--queries", 4000)
    db.run("SELECT * FROM snowcost.load(%s)", str(folder))
    db.run(REFRESH)
    recent = "SELECT * FROM snowcost.query_cost WHERE start_time >= '2025-05-05 00:00+00' ORDER BY query_id"
    totals = [table for table in TABLES if table not in ("ledger_days", "minute_costs", "carried_costs")]
    before, recent_before = ledger(db), db.rows(recent)

    dropped = db.value("SELECT snowcost.drop_detail('2025-05-05')")
    db.run("SELECT * FROM snowcost.load(%s)", str(folder))
    db.run("SELECT snowcost.refresh(rebuild => true)")
    after = ledger(db)
    assert dropped > 1000 and len(after["query_cost"]) == len(before["query_cost"]) - dropped
    assert set(after["query_cost"]) < set(before["query_cost"]) and db.rows(recent) == recent_before
    assert [after[table] for table in totals] == [before[table] for table in totals]

    # The way back.
    db.run("SELECT snowcost.forget('SIMULATED', until => '2025-05-05')")
    db.run("SELECT * FROM snowcost.load(%s)", str(folder))
    db.run(REFRESH)
    assert ledger(db) == before


def test_detail_that_is_not_priced_is_not_dropped(db, folder, two_loads):
    write(folder / "late.csv", [dict(query_id="C", start_time=START + 2 * HOUR, end_time=START + 3 * HOUR,
                                     warehouse_name="W", warehouse_size="X-Small"),
                                dict(query_id="D", start_time=START + 48 * HOUR, end_time=START + 49 * HOUR,
                                     warehouse_name="W", warehouse_size="X-Small")])
    db.run(LOAD, str(folder / "late.csv"))
    with pytest.raises(psycopg2.errors.ObjectNotInPrerequisiteState, match="on 2025-01-29 are not priced yet"):
        db.run("SELECT snowcost.drop_detail('2025-03-01')")
    assert set(credits(db)) == {"B", "C", "D"}
