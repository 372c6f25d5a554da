"""Recommendations against the simulator's planted waste, and against histories worked by hand."""

import csv
from decimal import Decimal

import pytest

from support import simulate

# What finds each kind of planted waste.
KINDS = {"long_auto_suspend": "auto_suspend", "kept_awake": "auto_suspend", "always_fails": "failing_query",
         "held_by_clone": "clone_holds_dropped_data"}


def read(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def load(database, folder):
    database.run("SELECT * FROM snowcost.load(%s)", str(folder))
    database.run("SELECT snowcost.refresh()")
    return database


def advice(database):
    return database.rows("SELECT * FROM snowcost.recommendations")


def page(database):
    return database.value("SELECT snowcost.report_html()")


def assert_finds_only_the_planted_waste(database, folder):
    jobs = {job["job"]: job for job in read(folder / "truth" / "jobs.csv")}
    found = advice(database)
    senders = dict(database.rows("""
        SELECT fingerprint, array_agg(DISTINCT user_name) FROM snowcost.query_cost
        WHERE fingerprint = ANY (%s) GROUP BY 1
    """, [row.fingerprint for row in found]))
    matched = set()
    for waste in read(folder / "truth" / "waste.csv"):
        name = jobs[waste["name"]]["user_name"] if waste["object"] == "job" else waste["name"]
        rows = [row for row in found if row.kind == KINDS.get(waste["kind"], waste["kind"])
                and (name == row.subject or [name] == senders.get(row.fingerprint) or name in row.evidence)]
        assert len(rows) == 1, waste
        (row,) = rows
        assert row.statement.endswith(";") and row.trade_off and row.action
        assert row.monthly_saving is None if row.kind == "spend_spike" else row.monthly_saving > 0
        matched.add(row)
    assert len(matched) == 16
    assert set(found) == matched


def test_the_sample_has_its_planted_waste(sample, sample_exports):
    assert_finds_only_the_planted_waste(sample, sample_exports)
    found = advice(sample)
    assert [row.rank for row in found] == list(range(1, 17))
    savings = [row.monthly_saving or 0 for row in found]
    assert savings == sorted(savings, reverse=True)

    # The ping and the long auto-suspend each waste nearly all of one X-Small's 720 hours, which is saved once.
    overlapping = [row.monthly_credits for row in found if "MONITORING_WH" in row.subject + row.action]
    assert len(overlapping) == 2 and sum(overlapping) == pytest.approx(720, abs=0.1)


# The last five weeks hold all the planted waste, and enough days to find it by.
RECENT = ("--first-day", 26)


@pytest.mark.parametrize("seed", [21, 22])
def test_other_histories_have_their_planted_waste(db, folder, seed):
    assert_finds_only_the_planted_waste(load(db, simulate(folder, "--seed", seed, *RECENT)), folder)


@pytest.mark.parametrize("seed", [21, 22, 23])
def test_a_well_run_account_gets_no_advice(db, folder, seed):
    assert advice(load(db, simulate(folder, "--well-run", "--seed", seed, *RECENT))) == []


def test_taking_the_advice_saves_what_it_says(sample, folder):
    """The simulator is run again with every auto-suspend changed and the ping gone."""
    taken = [row for row in advice(sample) if row.kind in ("auto_suspend", "never_suspends", "keeps_warehouse_awake")]
    options = ["--without-job", "ping"]
    for row in taken:
        if row.fingerprint is None:
            options += ["--auto-suspend", f"{row.subject}={row.statement.split(' = ')[1].split()[0].rstrip(';')}"]
    simulate(folder, "--views", "warehouse_metering_history", "--first-day", 32, *options)
    after = sum(Decimal(hour["CREDITS_USED_COMPUTE"]) for hour in read(folder / "warehouse_metering_history.csv"))
    before = sample.value(
        "SELECT sum(credits_used_compute) FROM snowcost.warehouse_metering_history WHERE start_time >= '2025-06-01Z'")
    assert sum(row.monthly_credits for row in taken) == pytest.approx(before - after, rel=Decimal("0.03"))


def test_a_warehouse_that_is_no_longer_used_gets_no_advice(db, folder):
    simulate(folder, "--days", 14, "--queries", 8000, "--views", "query_history,warehouse_metering_history")
    for path in folder.glob("*.csv"):
        rows = read(path)
        kept = [row for row in rows if row["WAREHOUSE_NAME"] != "MONITORING_WH" or row["START_TIME"] < "2025-05-07"]
        with open(path, "w", newline="") as file:
            csv.writer(file).writerows([rows[0].keys(), *map(dict.values, kept)])
    load(db, folder)
    advised = "SELECT subject FROM snowcost.recommendations(until => %s) WHERE kind = 'auto_suspend'"
    assert ("MONITORING_WH",) in db.rows(advised, "2025-05-07")
    assert ("MONITORING_WH",) not in db.rows(advised, "2025-05-15")


def daily_history(database, name, minutes, days=35, status="'SUCCESS'", shown=True, text="'select ' || day"):
    """From Monday 2 June 2025, one X-Small query a day, at noon, that runs for the minutes of an expression in `day`.

    The warehouse suspends after a minute.
    """
    database.run(f"""
        CREATE TABLE queries AS
        SELECT 'q''\\' || day AS query_id, {text} AS query_text, %s AS warehouse_name,
               'X-Small' AS warehouse_size,
               'ANN' AS user_name, {status} AS execution_status,
               noon AS start_time, noon + ({minutes}) * interval '1 minute' AS end_time
        FROM generate_series(0, {days} - 1) AS day,
             LATERAL (SELECT timestamptz '2025-06-02 12:00Z' + day * interval '24 hours') AS at (noon);
        CREATE TABLE metering AS
        SELECT warehouse_name, hour AS start_time, hour + interval '1 hour' AS end_time,
               least(1, extract(epoch FROM end_time + interval '1 minute' - hour) / 3600) AS credits_used_compute
        FROM queries, generate_series(start_time, end_time, '1 hour') AS hour;
        SELECT FROM snowcost.load_table('queries'); SELECT FROM snowcost.load_table('metering')""", name)
    if shown:
        database.run("""CREATE TABLE shown AS SELECT %s AS name, 'SUSPENDED' AS state,
                        'X-Small' AS size, 60 AS auto_suspend;
                        SELECT FROM snowcost.load_table('shown', as_of => '2025-06-02')""", name)
    database.run("SELECT snowcost.refresh()")
    return advice(database)


def test_a_weekly_peak_is_no_spike(db):
    assert daily_history(db, "W", "CASE mod(day, 7) WHEN 0 THEN 599 ELSE 59 END") == []


def test_a_setting_that_the_meter_cannot_tell_gets_no_advice(db):
    assert daily_history(db, "W", "119", shown=False) == []


def test_the_same_peak_on_another_weekday_is_one(db):
    (spike,) = daily_history(db, 'a"; DROP x', "CASE WHEN mod(day, 7) = 0 OR day = 24 THEN 599 ELSE 59 END")
    # Every Monday uses 10 credits, and must not set the monitor off.
    assert "CREDIT_QUOTA = 13 " in spike.statement
    assert (spike.action, spike.monthly_credits) == ("Look into the spike of 26 Jun 2025", None)
    assert spike.evidence.startswith("It used 10.0 credits, against 1.00 on a usual Thursday.")
    assert spike.statement.endswith('ALTER WAREHOUSE "a""; DROP x" SET RESOURCE_MONITOR = "a""; DROP x_DAILY";')


def test_a_failing_query_is_priced_for_a_month(db):
    (failing,) = daily_history(db, "W", "30", days=10, status="'FAIL'")
    assert (failing.kind, failing.monthly_credits, failing.monthly_saving) == ("failing_query", 15, None)
    assert failing.statement.endswith(r"query_id = 'q''\\9';")
    db.run("SELECT snowcost.configure('credit_price', 2)")
    assert [(row.monthly_saving, row.currency) for row in advice(db)] == [(30, "USD")]


def test_rare_failures_have_a_cost_and_no_saving(db):
    (failed,) = daily_history(db, "W", "179", days=30, status="CASE WHEN day IN (3, 28) THEN 'FAIL' ELSE 'SUCCESS' END")
    assert failed.monthly_credits is None
    assert failed.evidence == "2 queries failed, and their busy time cost 5.97 credits."
    assert "start_time >= '2025-06-02 00:00:00 +00:00' AND start_time < '2025-07-02 00:00:00" in failed.statement
    assert "2 queries failed on a warehouse, and their busy time cost 5.97 credits." in page(db)


@pytest.mark.parametrize("text", ["''", "'<redacted>'"])
def test_queries_without_text_are_not_one_failing_job(db, text):
    found = daily_history(db, "W", "30", days=10, status="'FAIL'", text=text)
    assert [(row.kind, row.monthly_credits) for row in found] == [("failed_queries", None)]


def test_a_query_that_failed_only_weeks_ago_saves_nothing(db):
    found = daily_history(db, "W", "119", days=30, status="CASE WHEN day < 10 THEN 'FAIL' ELSE 'SUCCESS' END")
    assert [(row.kind, row.monthly_credits) for row in found] == [("failed_queries", None)]


def ping_history(database, cloud_services=0, first="2025-06-02Z", last="2025-06-09 23:55Z"):
    """A 15-second statement every five minutes keeps an X-Small up for 8 days: 720 credits a month, 36 of them busy."""
    database.run("""
        CREATE TABLE queries AS
        SELECT 'q' || step AS query_id, 'insert into beats values (1)' AS query_text, 'W' AS warehouse_name,
               'X-Small' AS warehouse_size, at AS start_time, at + interval '15 s' AS end_time
        FROM generate_series(%s::timestamptz, %s, '5 min')
             WITH ORDINALITY AS runs (at, step);
        CREATE TABLE metering AS
        SELECT 'W' AS warehouse_name, hour AS start_time, hour + interval '1 hour' AS end_time,
               1 AS credits_used_compute, %s AS credits_used_cloud_services
        FROM generate_series(%s::timestamptz, %s, '1 hour') AS hour;
        CREATE TABLE shown AS SELECT 'W' AS name, 'STARTED' AS state, 'X-Small' AS size, 600 AS auto_suspend;
        SELECT FROM snowcost.load_table('queries'); SELECT FROM snowcost.load_table('metering');
        SELECT FROM snowcost.load_table('shown', as_of => '2025-06-02'); SELECT snowcost.refresh()""",
                 first, last, cloud_services, first, last)


def test_an_export_from_noon_to_noon_saves_as_much_a_month(db):
    ping_history(db, first="2025-06-02 12:00Z", last="2025-06-09 11:55Z")
    assert float(sum(row.monthly_credits for row in advice(db))) == pytest.approx(720, abs=0.1)


def test_a_heartbeat_leaves_its_busy_time_to_the_table_it_writes(db):
    ping_history(db)
    assert float(sum(row.monthly_credits for row in advice(db))) == pytest.approx(720, abs=0.1)
    assert "Cloud services are free" not in page(db)
    db.run("""
        CREATE TABLE access AS
        SELECT query_id, start_time AS query_start_time, '[]' AS base_objects_accessed,
               '[{"objectDomain": "Table", "objectId": 1, "objectName": "D.S.BEATS"}]' AS objects_modified FROM queries;
        SELECT FROM snowcost.load_table('access'); SELECT snowcost.refresh()""")
    assert float(sum(row.monthly_credits for row in advice(db))) == pytest.approx(720 - 36, abs=0.1)


def test_the_page_says_what_free_cloud_services_the_savings_give_up(db):
    """0.05 credits an hour are free while the warehouse runs, and all billed once it does not."""
    ping_history(db, cloud_services=0.05)
    assert "about 36.0 credits a month of them would no longer be" in page(db)
