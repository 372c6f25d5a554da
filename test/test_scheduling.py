"""The recipes of docs/scheduling.md, as written there, under the real pg_cron."""

import re

import pytest

from support import PROJECT, Server, simulate

PAGE = (PROJECT / "docs" / "scheduling.md").read_text()
ENDED = "SELECT status, return_message FROM cron.job_run_details WHERE end_time IS NOT NULL"


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)


def run_job(server, name, recipes=""):
    """Has pg_cron run one job now, which it does for a job that is scheduled at start-up."""
    db = server.connect()
    # One transaction, or a recipe's own time of day could come in between.
    db.run(f"BEGIN; {recipes}; DELETE FROM cron.job_run_details")
    db.run("SELECT cron.alter_job(jobid, schedule => '@reboot', active => jobname = %s) FROM cron.job; COMMIT", name)
    server.stop()
    db = server.start().connect()
    db.wait_for(ENDED)
    # pg_cron logs an end after each statement, so the job is over only once its worker has gone.
    db.wait_for("SELECT 1 WHERE NOT EXISTS (SELECT FROM pg_stat_activity WHERE backend_type = 'pg_cron')")
    return db, db.row(ENDED)


def test_cron_loads_refreshes_and_drops(db, folder):
    if not db.rows("SELECT name FROM pg_available_extensions WHERE name = 'pg_cron'"):
        pytest.skip("pg_cron is not installed")
    schedule, last_runs, schedule_with_view, retention = (
        block.replace("/srv/snowflake", str(folder)) for block in blocks("postgresql"))
    settings = dict(re.findall(r"(\S+) = '?(\w+)", blocks("ini")[0]))
    account = ("--days", 6, "--queries", 1500, "--start", "2020-05-01")
    total = "SELECT sum(credits) FROM snowcost_internal.daily_lines"

    with Server(**settings) as server:
        db = server.start().connect()
        # Until it first sleeps, pg_cron is still starting up, and would run the job before the restart too.
        db.wait_for("SELECT 1 FROM pg_stat_activity WHERE backend_type = 'pg_cron launcher' "
                    "AND wait_event = 'Extension'")
        db, run = run_job(server, "snowcost", "CREATE EXTENSION snowcost; " + schedule + blocks("sql")[0])
        assert run.status == "failed" and db.rows(last_runs)[0].return_message == run.return_message

        simulate(folder, *account, "--last-day", 3)
        db, run = run_job(server, "snowcost")
        assert run.status == "succeeded", run.return_message
        first_days = db.value("SELECT count(*) FROM snowcost.query_cost WHERE status <> 'awaiting_refresh'")
        assert first_days == db.value("SELECT count(*) FROM snowcost.query_history") > 0

        simulate(folder, *account, "--first-day", 3)
        db, run = run_job(server, "snowcost", schedule_with_view + retention)
        assert run.status == "succeeded", run.return_message
        assert db.value("SELECT count(DISTINCT day) FROM daily_user_cost") == 6
        of_queries = db.value(total + " WHERE line = 'queries'")
        assert db.value("SELECT sum(credits) FROM daily_user_cost") == pytest.approx(of_queries)

        credits = db.value(total)
        db, run = run_job(server, "snowcost-retention")
        assert run.status == "succeeded", run.return_message
        # The last day stays open, and is costed with the day before it.
        first_kept = db.value("SELECT (min(end_time) AT TIME ZONE 'UTC')::date::text FROM snowcost.query_history")
        assert first_kept == "2020-05-05"
        assert db.value(total) == credits
