"""Storage findings: planted waste is found at its true worth, and nothing is called unused without proof."""

import csv
import json

import pytest

from support import simulate

GB = 2 ** 30
OLD = "2024-01-01 00:00:00 Z"


def findings(db, arguments=""):
    return {(row.subject, row.finding): row for row in db.rows(f"SELECT * FROM snowcost.storage_findings({arguments})")}


class Account:
    """June 2025 of an account in which table BUSY is read every day."""

    def __init__(self, db, folder):
        self.db, self.folder = db, folder
        self.tables, self.definitions, self.accesses, self.queries = [], [], [], []
        busy = self.table("BUSY")
        for day in range(1, 31):
            self.query(self.access(day, reads=[busy]), day, hour=12)
        db.run("SELECT snowcost.configure('storage_price', 1024); SELECT snowcost.configure('credit_price', 2)")

    def table(self, name, gb=(100, 0, 0, 0), retention=1, transient=False, clone_of=None, created=OLD, dropped=None,
              kind="BASE TABLE", scanned_gb=None):
        number = len(self.tables) + 1
        self.tables.append([number, "D", "S", name, *(size * GB for size in gb), transient,
                            clone_of["objectId"] if clone_of else number, created, dropped])
        self.definitions.append([number, retention, kind, scanned_gb and scanned_gb * GB])
        return {"objectDomain": "Table", "objectId": number, "objectName": f"D.S.{name}"}

    def access(self, day, reads=(), writes=()):
        query_id = f"q{len(self.accesses)}"
        self.accesses.append([query_id, f"2025-06-{day:02} 10:00:00 Z", json.dumps(reads), json.dumps(writes)])
        return query_id

    def query(self, query_id, day, hour=10):
        self.queries.append([query_id, f"2025-06-{day:02} {hour}:00:00 Z", f"2025-06-{day:02} {hour}:30:00 Z",
                             "WH", "X-Small", "SUCCESS", 1000])

    def write(self, name, header, rows):
        if rows:
            with open(self.folder / f"{name}.csv", "w", newline="") as file:
                csv.writer(file).writerows([header.split(), *rows])

    def load(self, snapshot="2025-06-30", refresh=True):
        self.write(f"metrics_{snapshot}",
                   "id table_catalog table_schema table_name active_bytes time_travel_bytes failsafe_bytes "
                   "retained_for_clone_bytes is_transient clone_group_id table_created table_dropped", self.tables)
        self.write(f"tables_{snapshot}", "table_id retention_time table_type bytes", self.definitions)
        self.write("queries",
                   "query_id start_time end_time warehouse_name warehouse_size execution_status bytes_scanned",
                   self.queries)
        self.write("access", "query_id query_start_time base_objects_accessed objects_modified", self.accesses)
        self.db.run("SELECT * FROM snowcost.load(%s)", str(self.folder))
        if refresh:
            self.db.run("SELECT snowcost.refresh()")
        return findings(self.db)

    def forecast(self, name, days, change="", column="total_bytes"):
        """GB on each day."""
        return [row[0] / GB for row in self.db.rows(
            f"SELECT {column} FROM snowcost.storage_forecast(%s, %s{change and ', ' + change})", f"D.S.{name}", days)]

    def obstacle(self):
        return self.db.value(
            "SELECT detail FROM snowcost_internal.storage_health WHERE problem = 'unused_tables_unknown'")


@pytest.fixture
def account(db, folder):
    return Account(db, folder)


def test_planted_waste_is_found_and_worth_what_the_fix_saves(sample, sample_exports):
    with open(sample_exports / "truth" / "waste.csv") as file:
        planted = {(name, kind) for kind, what, name in csv.reader(file) if what == "table" and kind != "held_by_clone"}
    found = findings(sample)
    assert set(found) == planted

    given_up = {"high_churn": "no Fail-safe", "long_retention": "for 1 day instead of",
                "transient_time_travel": "no UNDROP", "never_read": "gone for good",
                "written_never_read": "gone for good", "clone_holds_dropped_data": "last copy"}
    assert {kind for _, kind in found} == set(given_up)
    assert all(given_up[kind] in finding.trade_off for (_, kind), finding in found.items())

    changes = {"high_churn": "is_transient => true", "long_retention": "retention_days => 1",
               "transient_time_travel": "retention_days => 0", "never_read": "drop_table => true",
               "written_never_read": "drop_table => true"}
    for (name, kind), finding in found.items():
        if kind in changes:
            settled = sample.value(f"""SELECT unchanged_bytes - total_bytes
                                       FROM snowcost.storage_forecast(%s, 40, {changes[kind]}) WHERE day = 40""", name)
            assert float(finding.saved_bytes) == pytest.approx(float(settled), rel=1e-6), name


def test_a_well_run_account_gets_none(db, folder):
    db.run("SELECT * FROM snowcost.load(%s)", str(simulate(folder, "--well-run")))
    db.run("SELECT snowcost.refresh()")
    assert db.rows("SELECT * FROM snowcost_internal.storage_health") == []
    assert findings(db) == {}


def test_overlapping_savings_add_up_once(account):
    unread = account.table("UNREAD", (100, 700, 700, 0), retention=7)
    read = account.table("READ", (100, 700, 700, 0), retention=7)
    account.access(5, reads=[read], writes=[unread])
    assert {key: (row.monthly_saving, row.included_in) for key, row in account.load().items()} == {
        ("D.S.UNREAD", "written_never_read"): (1500, None),
        ("D.S.UNREAD", "high_churn"): (1300, "written_never_read"),
        ("D.S.UNREAD", "long_retention"): (600, "written_never_read"),
        ("D.S.READ", "high_churn"): (1300, None),
        ("D.S.READ", "long_retention"): (600, "high_churn"),
    }


def test_what_counts_as_a_read(account):
    account.access(3, reads=[{**account.table("RENAMED"), "objectName": "D.S.BEFORE"}])
    account.access(3, reads=[{**account.table("REPLACED"), "objectId": 999}])
    account.access(3, reads=[{**account.table("lower case"), "objectId": -1, "objectName": 'D.S."lower case"'}])
    account.access(3, reads=[{"objectDomain": "DYNAMIC TABLE", "objectId": str(account.table("TEXT_ID")["objectId"])}])
    account.access(3, reads=[{**account.table("ID_OF_A_STAGE"), "objectDomain": "Stage"}, {"location": "s3://bucket"}])
    merged = account.table("MERGED")
    account.access(3, reads=[merged], writes=[merged])
    feeds_another = account.table("FEEDS_ANOTHER")
    account.access(3, reads=[feeds_another], writes=[feeds_another, account.table("FED", (1, 0, 0, 0))])
    account.table("NAME_USED_BEFORE", (0, 0, 0, 0), dropped=OLD)
    account.table("NAME_USED_BEFORE", created="2025-06-29 00:00:00 Z")
    account.table("YOUNG", created="2025-06-10 00:00:00 Z")
    account.table("TEMPORARY", kind="TEMPORARY TABLE")
    account.table("SMALL", (9, 0, 0, 0))
    assert {key: row.confidence for key, row in account.load().items()} == {
        ("D.S.ID_OF_A_STAGE", "never_read"): "medium", ("D.S.MERGED", "written_never_read"): "medium"}

    account.access(4, reads=[{"objectDomain": "TRUNCATED", "objectId": -1, "objectName": "TRUNCATED"}, 7, None])
    assert {row.confidence for row in account.load().values()} == {"low"}


def test_writers_share_their_compute(account):
    first, second = account.table("FIRST", (1, 0, 0, 0)), account.table("SECOND", (1, 0, 0, 0))
    account.query(account.access(5, writes=[first, second]), 5)
    account.access(6, reads=[second])
    account.write("metering", "start_time end_time warehouse_name credits_used_compute",
                  [["2025-06-05 10:00:00 Z", "2025-06-05 11:00:00 Z", "WH", 8]])
    account.write("warehouses_2025-06-01", "name size auto_suspend", [["WH", "X-Small", 600]])
    # 30 busy minutes of 40 are 6 credits, half of them for FIRST: 6 dollars, and 1 for its bytes.
    (finding,) = account.load().values()
    assert (finding.subject, finding.saved_credits, finding.monthly_saving) == ("D.S.FIRST", 3, 7)

    # Dollars are not added to euros.
    account.db.run("INSERT INTO snowcost.prices (account, service, price, currency) "
                   "VALUES ('default', 'STORAGE', 2048, 'EUR')")
    (finding,) = findings(account.db).values()
    assert (finding.saved_credits, finding.monthly_saving, finding.currency) == (3, 2, "EUR")


@pytest.mark.parametrize("fault, obstacle", [
    ("none loaded", "no ACCESS_HISTORY"), ("29 days", "on 1 of"), ("an hour missing", "on 1 of"),
    ("a day missing", "on 1 of"), ("forgotten", "on 2 of"), ("old", "ends 10 days before"),
    ("not refreshed", "await refresh"), ("filtered", "on 1 of"), ("a gap and no queries", "on 2 of"),
    ("no sizes scanned", "on 1 of"), ("no objects", "no table as read")])
def test_nothing_is_unused_without_history_for_the_whole_period(account, fault, obstacle):
    account.table("UNREAD")
    if fault == "none loaded":
        account.accesses.clear()
    elif fault == "29 days":
        del account.accesses[0]
    elif fault in ("an hour missing", "a day missing"):
        account.query("unlogged", 15, hour=20)
        if fault == "a day missing":
            del account.accesses[14]
    elif fault == "filtered":
        account.query(account.access(15), 15)
        account.query("unlogged", 15)
    elif fault == "a gap and no queries":
        del account.accesses[20:22], account.queries[:]
    elif fault == "no sizes scanned":
        account.query("unlogged", 15, hour=20)
        account.queries[-1][-2:] = [None, None]
    elif fault == "no objects":
        account.accesses = [[*access[:2], None, None] for access in account.accesses]
    account.load("2025-07-10" if fault == "old" else "2025-06-30", refresh=fault != "not refreshed")
    if fault == "forgotten":
        account.db.run("SELECT snowcost.forget('default', '2025-06-10', '2025-06-12')")
        account.db.run("SELECT snowcost.refresh()")
    assert findings(account.db) == {}
    assert obstacle in account.obstacle()


def test_quiet_days_and_a_shorter_period_are_covered(account):
    account.table("UNREAD")
    del account.accesses[20:22], account.accesses[0], account.queries[20:22], account.queries[0]
    assert account.load() == {}
    assert set(findings(account.db, "unused_days => 29")) == {("D.S.UNREAD", "never_read")}


def test_clones(account):
    gone = account.table("GONE", (0, 0, 0, 50), dropped=OLD)
    account.table("BACKUP", (0, 0, 0, 0), clone_of=gone)
    live = account.table("LIVE", (100, 0, 0, 70))
    account.table("DEV", (0, 0, 0, 0), clone_of=live, transient=True)
    swapped = account.table("SWAPPED", (0, 0, 0, 90), dropped=OLD)
    forked = account.table("FORKED", (1, 0, 0, 90))
    account.access(9, reads=[account.table("IN_USE", (0, 0, 0, 0), clone_of=swapped)])
    account.access(9, reads=[account.table("FORK", clone_of=forked)])
    account.access(9, reads=[account.table("YEAR_END", (0, 0, 0, 0), clone_of=account.table("LEDGER", (1, 0, 0, 90)))])
    renewed = account.table("RENEWED", (0, 0, 0, 0), clone_of=account.table("SOURCE", (1, 0, 0, 90)))
    account.access(9, reads=[{**renewed, "objectId": 999}])
    account.table("CHANGING", (1, 1, 0, 0), clone_of=account.table("CONVERTED", (0, 0, 0, 90), dropped=OLD))
    account.table("NEW", (0, 0, 0, 0), clone_of=account.table("OLD", (1, 0, 0, 30)), created="2025-06-20 00:00:00 Z")
    # LIVE is not read, but dropping it would free nothing.
    assert {row.subject: (row.monthly_saving, row.statement) for row in account.load().values()} == {
        "D.S.BACKUP": (50, 'DROP TABLE "D"."S"."BACKUP";'), "D.S.DEV": (70, 'DROP TABLE "D"."S"."DEV";'),
        "D.S.NEW": (30, None)}


def test_no_clone_is_dropped_without_access_history(account):
    account.table("T", (0, 0, 0, 0), clone_of=account.table("T", (0, 0, 0, 50), dropped=OLD))
    account.accesses.clear()
    (finding,) = account.load().values()
    assert (finding.monthly_saving, finding.confidence, finding.statement) == (50, "low", None)
    assert "cannot tell whether a clone is in use" in account.db.value("SELECT snowcost.report_html()")


def test_access_history_that_no_queries_confirm_is_doubted(account):
    account.table("UNREAD")
    del account.queries[10:]
    (finding,) = account.load().values()
    assert finding.confidence == "low" and "QUERY_HISTORY" in finding.evidence


def test_history_counts_where_it_shows_a_writer_that_is_not_logged(account):
    account.table("PIPED", (100, 100, 700, 0))
    account.table("UNSURE", (100, 3000, 700, 0), retention=30)
    assert {key: row.monthly_saving for key, row in account.load().items() if not row.included_in} == {
        ("D.S.PIPED", "written_never_read"): 900, ("D.S.UNSURE", "high_churn"): 3600}


def test_the_statements_that_make_a_table_transient(account):
    account.access(5, reads=[account.table("T", (100, 0, 700, 0), retention=0),
                             account.table("DT", (100, 100, 700, 0), kind="DYNAMIC TABLE")])
    assert {row.subject: row.statement.replace('"D"."S".', "").splitlines() for row in account.load().values()} == {
        "D.S.T": ['CREATE TRANSIENT TABLE "SNOWCOST_SWAP_2" LIKE "T" COPY GRANTS;',
                  'INSERT INTO "SNOWCOST_SWAP_2" SELECT * FROM "T";',
                  'ALTER TABLE "SNOWCOST_SWAP_2" SET DATA_RETENTION_TIME_IN_DAYS = 0;',
                  "-- Go on only if the copy is whole.",
                  'ALTER TABLE "T" SWAP WITH "SNOWCOST_SWAP_2";'],
        "D.S.DT": ['CREATE TRANSIENT DYNAMIC TABLE "SNOWCOST_SWAP_3" CLONE "DT" COPY GRANTS;',
                   'ALTER DYNAMIC TABLE "SNOWCOST_SWAP_3" RESUME;',
                   "-- Go on only if the copy is whole.",
                   'ALTER DYNAMIC TABLE "DT" SWAP WITH "SNOWCOST_SWAP_3";']}


def test_names_stay_names(account):
    account.table('a"; drop database %s; --', (100, 100, 0, 0), transient=True)
    assert {row.statement for row in account.load().values()} == {
        'DROP TABLE "D"."S"."a""; drop database %s; --";',
        'ALTER TABLE "D"."S"."a""; drop database %s; --" SET DATA_RETENTION_TIME_IN_DAYS = 0;'}


both_ways = pytest.mark.parametrize("refresh", [False, True])


@both_ways
def test_each_stage_and_each_family_has_its_cost(account, refresh):
    origin = account.table("ORIGIN", (1, 2, 4, 8))
    account.table("GONE", (16, 0, 0, 0), clone_of=origin, dropped="2025-06-30 00:00:00 Z")
    account.table("KEPT", (32, 0, 0, 0), clone_of=origin)
    account.load(refresh=refresh)
    assert account.db.rows("""SELECT active_cost, time_travel_cost, failsafe_cost, retained_for_clone_cost, monthly_cost
                              FROM snowcost.table_storage_cost WHERE table_name = 'ORIGIN'""") == [(1, 2, 4, 8, 15)]
    assert account.db.rows("""SELECT members, dropped_members, dropped_tables, held_by, retained_for_clone_cost,
                                     monthly_cost FROM snowcost.clone_groups
                           """) == [(3, 1, ["D.S.GONE"], ["D.S.KEPT"], 8, 63)]
    for view in ("storage_by_schema", "storage_by_database"):
        assert account.db.rows(f"""SELECT versions, dropped_versions, time_travel_bytes, monthly_cost
                                   FROM snowcost.{view}""") == [(4, 1, 18 * GB, 163)]


@both_ways
def test_a_copy_pays_for_what_it_shared_with_a_clone(account, refresh):
    churning = (100, 100, 700, 0)
    account.table("IDLE", (0, 0, 0, 0), clone_of=account.table("ORIGIN", churning))
    for name, scanned in [("WHOLE", 100), ("PART", 400), ("SLIVER", 10000), ("UNKNOWN", None)]:
        account.table(name, churning, clone_of=account.table(f"{name}_ORIGIN"), scanned_gb=scanned)
    account.accesses.clear()
    assert {row.subject: (row.monthly_saving, row.confidence) for row in account.load(refresh=refresh).values()} == {
        "D.S.ORIGIN": (600, "high"), "D.S.WHOLE": (700, "high"), "D.S.PART": (400, "high"), "D.S.UNKNOWN": (700, "low")}
    for name, settled in [("ORIGIN", 300), ("WHOLE", 200), ("PART", 500), ("SLIVER", 10100), ("UNKNOWN", 200)]:
        assert not account.db.connection.notices
        assert account.forecast(name, 10, "is_transient => true")[-1] == settled
    assert "is a clone" in account.db.connection.notices[-1]


@both_ways
@pytest.mark.parametrize("failsafe", [0, 700])
def test_the_history_of_permanent_versions_is_no_churn_of_a_transient_one(account, refresh, failsafe):
    account.table("T", (0, 2900, failsafe, 0), retention=30, dropped="2025-06-29 00:00:00 Z")
    account.table("T", (100, 100, 0, 0), transient=True, created="2025-06-29 00:00:00 Z")
    account.accesses.clear()
    assert account.load(refresh=refresh) == {}
    assert account.db.value("SELECT daily_churn_bytes FROM snowcost.storage_by_name WHERE table_name = 'T'") is None
    assert account.forecast("T", 40)[-1] == 200


def test_nor_is_that_history_saved_by_a_drop(account):
    account.table("T", (0, 2900, 700, 0), retention=30, dropped="2025-06-29 00:00:00 Z")
    account.access(1, writes=[account.table("T", transient=True, created="2025-06-29 00:00:00 Z")])
    assert [(row.finding, row.monthly_saving) for row in account.load().values()] == [("written_never_read", 100)]


def test_a_retention_set_before_a_drop_releases_time_travel(account):
    account.table("T", (100, 300, 70, 0), retention=30)
    account.load()
    assert account.forecast("T", 8, "retention_days => 0, drop_table => true") == [
        470, 460, 450, 440, 430, 420, 410, 400, 0]


def test_a_dropped_table_runs_out_day_by_day_but_for_what_a_clone_shares(account):
    today = "2025-06-30 00:00:00 Z"
    account.table("ALONE", (100, 20, 70, 0), retention=2, dropped=today)
    account.table("CLONE", (0, 0, 0, 0), clone_of=account.table("CLONED", (100, 20, 70, 0), retention=2, dropped=today))
    old = account.table("IN_FAILSAFE", (0, 0, 100, 0), dropped="2025-06-24 00:00:00 Z")
    account.table("SIBLING", (0, 0, 0, 0), clone_of=old)
    account.table("DROPPED_CLONE", (5, 0, 0, 0), clone_of=old, transient=True, dropped=today)
    account.load()
    assert account.forecast("ALONE", 9) == [190, 180, 170, 160, 150, 140, 130, 120, 110, 0]
    assert account.forecast("CLONED", 9) == [190, 180, 170, 160, 150, 140, 130, 120, 110, 100]
    assert account.forecast("IN_FAILSAFE", 3, column="retained_for_clone_bytes") == [0, 0, 100, 100]
    assert account.forecast("DROPPED_CLONE", 1) == [5, 0]


def test_versions_that_tables_does_not_list_take_the_retention_of_the_live_one(account):
    for day in range(21, 31):
        account.table("T", (100, 0, 0, 0) if day > 27 else (0, 0, 100, 0),
                      created=f"2025-06-{day - 1} 00:00:00 Z", dropped=f"2025-06-{day} 00:00:00 Z")
    account.definitions.clear()
    account.table("T", retention=3, created="2025-06-30 00:00:00 Z")
    account.load()
    assert account.forecast("T", 12) == [1100] * 13


def test_a_forecast_says_when_it_cannot_see_the_churn(account):
    account.table("T", transient=True, retention=0)
    account.load()
    assert account.forecast("T", 1) == [100, 100] and not account.db.connection.notices
    account.forecast("T", 1, "is_transient => false")
    account.forecast("T", 1, "retention_days => 1")
    assert ["keeps no history" in notice for notice in account.db.connection.notices] == [True, True]
