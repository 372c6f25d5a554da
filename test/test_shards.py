"""A coordinator of two shards, each a server on loopback, reports what one server with all the accounts does."""

import contextlib
import csv
import socket
import types

import psycopg2.errors
import pytest

from conftest import copy_of, readable_folder
from ledger_state import CALLS, CALLS_ON_ANY_TABLE, answer, differing, enter_rules, small_account, statements
from support import Server, simulate

NotReady = psycopg2.errors.ObjectNotInPrerequisiteState
# Both shards have an account with id 1, and the single server numbers them in another order.
ACCOUNTS = {"east": ["C", "A"], "west": ["B"]}
PASSWORD = "only for this test"
NEED_QUERIES = [f"SELECT * FROM snowcost.{name}" for name in [
    "query_history", "query_history_enriched", "query_cost", "query_attribution_history", "query_metering_history",
    "access_history", "export_sql()", "cost_by('node_id')", "cost_by('pattern', team => 'BI')",
    *CALLS_ON_ANY_TABLE, *(call for call in CALLS if call.startswith("savings_if_removed"))]]


def start_shard(server):
    """Only a viewer can come in over the network."""
    (server.folder / "data" / "pg_hba.conf").write_text(
        "local all all trust\nhost all puller 127.0.0.1/32 scram-sha-256\n")
    # Bound but not listening, a port is given to no one else, yet the server can take it.
    with socket.socket() as reserved:
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", 0))
        server.configure(listen_addresses="127.0.0.1", port=reserved.getsockname()[1])
        server.start().connect().run("CREATE DATABASE shard")
    db = server.connect("shard")
    db.run("CREATE EXTENSION snowcost; CREATE ROLE puller LOGIN PASSWORD %s", PASSWORD)
    db.run("SELECT snowcost.grant_access('puller', 'viewer')")
    enter_rules(db)
    # The coordinator's own model and prices must be the ones that count.
    db.run("SELECT snowcost.configure('attribution_model', 'hourly'); DELETE FROM snowcost.prices")
    return db


def rewrite(file, change):
    """Replaces an export's rows by what a function makes of them."""
    with open(file, newline="") as text:
        rows = list(change(list(csv.DictReader(text))))
    with open(file, "w", newline="") as text:
        writer = csv.DictWriter(text, rows[0].keys())
        writer.writeheader()
        writer.writerows(rows)


def make_awkward(folder):
    """Gives the accounts what one server can only judge by looking at their queries."""
    def without_day(name, column):
        rewrite(folder / name, lambda rows: (row for row in rows if not row[column].startswith("2025-06-01")))

    # B's access history lacks a day. A has a day without any queries, which is no gap.
    without_day("B/access_history.csv", "QUERY_START_TIME")
    without_day("A/access_history.csv", "QUERY_START_TIME")
    without_day("A/query_history.csv", "START_TIME")
    # C has an adaptive warehouse, and its own meter for one day.
    rewrite(folder / "C/query_history.csv", lambda rows: (
        {**row, "WAREHOUSE_SIZE": "ADAPTIVE"} if row["WAREHOUSE_NAME"] == "BI_WH" else row for row in rows))
    (folder / "C/query_metering_history.csv").write_text(
        "QUERY_ID,QUERY_METERING_HOUR,WAREHOUSE_NAME,CREDITS_USED_COMPUTE\nq,2025-05-27 10:00:00+00:00,BI_WH,0.1\n")


def load(db, folder):
    db.run("SELECT count(*) FROM snowcost.load(%s); SELECT snowcost.refresh()", str(folder))


def pull(db, *arguments):
    return dict(db.rows(f"SELECT * FROM snowcost.pull_shard({', '.join(['%s'] * len(arguments))})", *arguments))


@pytest.fixture(scope="module")
def first_pull(empty_template):
    """The databases after it, closed so that they can be copied."""
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(readable_folder())
        single, admin = (stack.enter_context(copy_of(empty_template)) for _ in range(2))
        role = f"{admin.name}_loader"
        admin.run(f"CREATE EXTENSION postgres_fdw; CREATE ROLE {role} LOGIN")
        admin.run("SELECT snowcost.grant_access(%s, 'loader')", role)
        coordinator = admin.another(user=role)
        enter_rules(single)
        enter_rules(coordinator)
        for seed, account in enumerate("ABC"):
            small_account(folder, account, "--seed", seed + 1, "--first-day", 1 + 10 * seed)
        make_awkward(folder)
        for account in "ABC":
            load(single, folder / account)

        shards = {}
        for name, accounts in ACCOUNTS.items():
            server = stack.enter_context(Server())
            shards[name] = start_shard(server)
            admin.run(f"""
                CREATE SERVER {name} FOREIGN DATA WRAPPER postgres_fdw
                    OPTIONS (host '127.0.0.1', port '{server.port}', dbname 'shard');
                CREATE USER MAPPING FOR {role} SERVER {name} OPTIONS (user 'puller', password '{PASSWORD}');
                GRANT USAGE ON FOREIGN SERVER {name} TO {role}""")
            for account in accounts:
                load(shards[name], folder / account)
            assert pull(coordinator, name).keys() == set(accounts)
        for db in single, admin, coordinator, *shards.values():
            db.close()
        yield types.SimpleNamespace(single=single, coordinator=coordinator, folder=folder, shards=shards)


@pytest.fixture
def fleet(first_pull):
    """A copy of each, so that no test depends on how another ended."""
    with contextlib.ExitStack() as stack:
        single, admin = (stack.enter_context(copy_of(db.name)) for db in (first_pull.single, first_pull.coordinator))
        shards = {name: stack.enter_context(copy_of(db.name, **db.options)) for name, db in first_pull.shards.items()}
        for name, db in shards.items():
            admin.run(f"ALTER SERVER {name} OPTIONS (SET dbname %s)", db.name)
        coordinator = admin.another(**first_pull.coordinator.options)
        yield types.SimpleNamespace(single=single, coordinator=coordinator, folder=first_pull.folder, **shards)


def outcomes(db, asked):
    """Each statement's rows and warnings."""
    found = {}
    for statement in asked:
        db.connection.notices.clear()
        found[statement] = answer(db, statement), sorted(set(db.connection.notices))
    return found


def check_equal(fleet, *reports):
    asked = [f"SELECT * FROM snowcost.{report}" for report in reports]
    assert outcomes(fleet.coordinator, asked) == outcomes(fleet.single, asked)


def test_every_report_equals_a_single_servers(fleet):
    shards = "SELECT * FROM snowcost.shards"
    asked = [statement for statement in statements(fleet.single) if statement not in [*NEED_QUERIES, shards]]
    asked += [f"SELECT * FROM snowcost.{call}" for call in [
        *(f"cost_by('{name}', team => 'BI')" for name in ("role", "database", "query_type", "source", "day")),
        "storage_findings('C', 3, 0, 0)", "report_html(account => 'A')", "spend_change()", "simulate_warehouse()"]]
    # Comments are raw text, which stays on the shards.
    fleet.single.run("UPDATE snowcost_internal.warehouses SET comment = NULL")
    # Other plans sum in another order, and one cost of top_missed_reuse lies halfway between two roundings.
    fleet.single.run("ANALYZE")
    assert differing(outcomes(fleet.coordinator, asked), outcomes(fleet.single, asked)) == []
    assert [row[:2] for row in answer(fleet.coordinator, shards)] == [["east", "A"], ["east", "C"], ["west", "B"]]


def test_what_depends_on_queries_is_judged_as_on_the_shard(fleet):
    assert fleet.coordinator.rows("""SELECT DISTINCT account FROM snowcost.storage_findings(unused_days => 7)
                                     WHERE saved_credits > 0 ORDER BY 1""") == [("A",), ("C",)]
    adaptive = "SELECT detail FROM snowcost.health WHERE problem = 'adaptive meter missing'"
    days = fleet.coordinator.value("""SELECT count(*) FROM snowcost_internal.warehouse_days
                                      WHERE upper(warehouse_size) = 'ADAPTIVE' AND metered_credits > 0""")
    assert f"On {days - 1} days" in fleet.coordinator.value(adaptive)


def test_what_needs_query_rows_says_so(fleet):
    for statement in NEED_QUERIES:
        with pytest.raises(NotReady, match="no rows of single queries"):
            fleet.coordinator.run(statement)
            pytest.fail(statement)


def test_no_query_row_is_copied(fleet):
    for table in "query_history", "access_history", "minute_costs", "carried_costs":
        assert fleet.east.value(f"SELECT count(*) FROM snowcost_internal.{table}") > 0
        assert fleet.coordinator.value(f"SELECT count(*) FROM snowcost_internal.{table}") == 0


@pytest.mark.parametrize("call", [
    "refresh()", "forget('A')", "rename_account('A', 'Z')", "drop_detail('2025-05-09')",
    "load_table('snowcost.storage_usage')"])
def test_a_coordinator_keeps_its_totals(fleet, call):
    with pytest.raises(NotReady, match="a coordinator cannot"):
        fleet.coordinator.run(f"SELECT snowcost.{call}")


def test_a_wrong_pull_is_refused(fleet):
    with pytest.raises(psycopg2.errors.UndefinedObject, match='server "north" does not exist'):
        pull(fleet.coordinator, "north")
    with pytest.raises(psycopg2.errors.UndefinedObject, match='account "A" is not loaded on "west"'):
        pull(fleet.coordinator, "west", ["A"])

    fleet.coordinator.run("BEGIN; INSERT INTO snowcost.team_rules (team, query_tag) VALUES ('New', 'new')")
    with pytest.raises(NotReady, match="other rules"):
        pull(fleet.coordinator, "west")
    fleet.coordinator.run("ROLLBACK")

    fleet.single.run("CREATE EXTENSION postgres_fdw; CREATE SERVER west FOREIGN DATA WRAPPER postgres_fdw")
    with pytest.raises(NotReady, match="accounts of its own"):
        pull(fleet.single, "west")


def test_an_account_is_never_counted_twice(fleet):
    load(fleet.west, fleet.folder / "C" / "usage_in_currency_daily.csv")
    with pytest.raises(psycopg2.errors.DuplicateObject, match='account "C" is on both "east" and "west"'):
        pull(fleet.coordinator, "west")
    assert pull(fleet.coordinator, "west", ["b"]).keys() == {"B"}


def test_an_account_left_out_or_under_two_names_is_reported(fleet):
    def warnings():
        return fleet.coordinator.rows("SELECT problem, detail FROM snowcost.health WHERE problem LIKE 'account %'")

    twin = simulate(fleet.folder / "twin", "--account", "A", "--queries", 1500, "--days", 34, "--seed", 1,
                    "--first-day", 5, "--last-day", 5, "--views", "query_history")
    for db in fleet.single, fleet.west:
        db.run("SELECT snowcost.load(%s, 'Twin'); SELECT snowcost.refresh()", str(twin))
    pull(fleet.coordinator, "west", ["B"])
    assert warnings() == [("account not pulled", 'Account "Twin" is on "west" and in no total here.')]
    pull(fleet.coordinator, "west")
    assert "account loaded twice" in dict(warnings())
    check_equal(fleet, "health")

    for db in fleet.single, fleet.west:
        db.run("SELECT snowcost.forget('Twin')")
    pull(fleet.coordinator, "west")
    assert warnings() == []


def test_a_forgotten_snapshot_gives_way_to_the_one_before(fleet):
    file = fleet.folder / "snapshot.csv"
    file.write_text("ID,TABLE_NAME,ACTIVE_BYTES,TIME_TRAVEL_BYTES,FAILSAFE_BYTES,RETAINED_FOR_CLONE_BYTES\n"
                    "1,T,5,0,0,0\n")
    for change in (f"load('{file}', account => 'B', as_of => '2025-08-01')", "forget('B', '2025-08-01')"):
        for db in fleet.single, fleet.west:
            db.run(f"SELECT snowcost.{change}; SELECT snowcost.refresh()")
        pull(fleet.coordinator, "west")
        check_equal(fleet, "table_storage_cost", "storage_by_name", "storage_by_schema")


def test_later_pulls_copy_only_changes(fleet):
    def check():
        check_equal(fleet, "reconciliation", "top_patterns()", "cost_by('asset')", "accounts", "load_log", "health",
                    "storage_findings(unused_days => 7)")

    assert pull(fleet.coordinator, "east") == {"A": 0, "C": 0}

    for db in fleet.single, fleet.east:
        db.run("SELECT snowcost.forget('A', '2025-06-01')")
    with pytest.raises(NotReady, match='"A" awaits a refresh on "east"'):
        pull(fleet.coordinator, "east")
    for db in fleet.single, fleet.east:
        db.run("SELECT snowcost.refresh()")
    copied = pull(fleet.coordinator, "east")
    assert copied["C"] == 0 and 0 < copied["A"] < 1000
    check()

    for db in fleet.single, fleet.east:
        load(db, fleet.folder / "A")
        db.run("SELECT snowcost.rename_account('C', 'D'), snowcost.drop_detail('2025-05-31', 'A')")
    pull(fleet.coordinator, "east")
    fleet.coordinator.run("SELECT snowcost.forget_shard('west')")
    fleet.single.run("SELECT snowcost.forget('B')")
    check()

    for db in fleet.single, fleet.east:
        db.run("SELECT snowcost.drop_detail('2025-06-01', 'A')")
    pull(fleet.coordinator, "east")
    check_equal(fleet, "storage_findings(unused_days => 7)")
    assert "those before 2025-05-31" in fleet.coordinator.value(
        "SELECT max(evidence) FROM snowcost.storage_findings('A', 7) WHERE saved_credits > 0")

    fleet.coordinator.run("SELECT snowcost.forget_shard('east')")
    assert fleet.coordinator.value("SELECT count(*) FROM snowcost_internal.patterns") == 0
