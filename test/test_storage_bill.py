"""The storage bill from small exports, and the same money in every report that it feeds."""

import csv
import random

import pytest

TB = 2 ** 40
USAGE = "usage_date storage_bytes stage_bytes failsafe_bytes"
DATABASES = "usage_date database_id database_name average_database_bytes average_failsafe_bytes"
METERING = "start_time end_time warehouse_name credits_used_compute"
METRICS = ("id table_catalog table_schema table_name "
           "active_bytes time_travel_bytes failsafe_bytes retained_for_clone_bytes")


def june(first=1, last=30):
    return [f"2025-06-{day:02}" for day in range(first, last + 1)]


def metered(days):
    return [[f"{day} 10:00:00 Z", f"{day} 11:00:00 Z", "WH", 1] for day in days]


@pytest.fixture
def load(db, folder):
    """Loads and refreshes one export. A TB costs 1 a day in June."""
    db.run("SELECT snowcost.configure('storage_price', 30); SELECT snowcost.configure('credit_price', 2)")

    def load(header, rows, as_of="2025-06-30", account=None):
        path = folder / f"export{len(list(folder.iterdir()))}.csv"
        with open(path, "w", newline="") as file:
            csv.writer(file).writerows([header.split(), *rows])
        db.run("SELECT * FROM snowcost.load(%s, account => %s, as_of => %s)", str(path), account, as_of)
        db.run("SELECT snowcost.refresh()")

    return load


def bill(db, month="2025-06-01"):
    """Cost, projected cost and status."""
    return tuple(db.row("""SELECT round(sum(cost), 2) AS cost, round(sum(projected_cost), 2) AS projected, min(status)
                           FROM snowcost.storage_bill WHERE month = %s""", month))


def spent(db):
    return round(db.value("SELECT sum(cost) FROM snowcost.daily_spend WHERE service = 'STORAGE'"), 2)


def problems(db):
    return dict(db.rows("SELECT problem, detail FROM snowcost.health"))


def test_a_carried_day_keeps_its_negative_remainder(db, load):
    days = june(1, 10) + june(21)
    load(USAGE, [[day, 8 * TB, 0, 0] for day in days])
    load(DATABASES, [[day, 1, "D", 10 * TB, 0] for day in days])
    assert bill(db) == (240, 240, "estimated")
    # Parts that are newer than the total may have outgrown it.
    load(DATABASES, [["2025-06-20", 1, "D", 15 * TB, 0]])
    assert bill(db) == (247, 247, "estimated")
    assert spent(db) == 247


def test_a_day_of_no_bytes_is_a_measured_day(db, load):
    load(USAGE, [[day, 3 * TB * (day in june(11, 20)), 0, 0] for day in june()])
    assert bill(db) == (30, 30, "complete")
    assert db.rows("SELECT line, average_tb, days FROM snowcost.storage_bill") == [("database", 1, 30)]


def test_a_month_that_ends_in_a_long_gap_is_not_in_progress(db, load):
    load(USAGE, [[day, TB, 0, 0] for day in ("2025-04-09", "2025-09-01")])
    assert bill(db) == (10, 30, "partial")


def test_databases_alone_are_complete_only_with_the_stages(db, load):
    load(DATABASES, [[day, 1, "D", TB, 0] for day in june()])
    assert bill(db) == (30, 30, "estimated")
    load("usage_date average_stage_bytes", [[day, TB] for day in june()])
    assert bill(db) == (60, 60, "complete")


def test_storage_is_carried_over_every_metered_day(db, load):
    load(USAGE, [[day, TB, 0, 0] for day in june(1, 20)])
    load(METERING, metered(june()))
    assert spent(db) == 30


@pytest.mark.parametrize("stored, days", [(june(21), "20 days from 2025-06-01 to 2025-06-20"),
                                          (["2025-04-09"], "20 days from 2025-06-11 to 2025-06-30")])
def test_metered_days_without_storage_are_reported(db, load, stored, days):
    load(METERING, metered(june()))
    load(USAGE, [[day, TB, 0, 0] for day in stored])
    assert days in problems(db)["storage_left_out"]
    load(USAGE, [[day, TB, 0, 0] for day in june()])
    assert "storage_left_out" not in problems(db)


def test_reader_accounts_are_not_left_out_in_silence(db, load):
    load("service_type usage_date average_bytes",
         [[service, day, size * TB] for day in june() for service, size in [("STORAGE", 1), ("STORAGE_READER", 2)]])
    assert db.rows("SELECT line, average_tb, cost FROM snowcost.storage_bill ORDER BY 1") == [
        ("reader", 2, None), ("remainder", 1, 30)]
    assert problems(db)["unpriced_storage"].startswith("Up to 2 TB of STORAGE_READER has no price from 2025-06-01")
    load("date usage_type currency effective_rate", [["2025-06-01", "reader storage", "USD", 24]])
    assert bill(db)[0] == 30 + 2 * 24
    assert "unpriced_storage" not in problems(db)


def totals(db):
    """June's cost in each report that storage feeds."""
    return {round(db.value(f"SELECT sum({cost}) FROM snowcost.{source}"), 2) for cost, source in [
        ("cost", "storage_bill"), ("cost", "daily_spend"), ("cost", "reconciliation"), ("cost", "cost_by('database')"),
        ("storage_cost", "chargeback('2025-06-01')")]}


def test_hybrid_and_archived_bytes_take_their_own_prices(db, load):
    load(USAGE + " hybrid_table_storage_bytes archive_storage_cool_bytes archive_storage_cold_bytes"
         " archive_storage_retrieval_temp_bytes", [[day, TB, 0, 0, TB // 2, 10 * TB, 100 * TB, TB] for day in june()])
    # The price of a credit is not theirs.
    assert totals(db) == {60}
    assert db.value("SELECT coalesce(sum(credits), 0) FROM snowcost.daily_spend") == 0
    assert "100 TB of ARCHIVE_STORAGE_COLD and 10 TB of ARCHIVE_STORAGE_COOL and" in problems(db)["unpriced_storage"]

    load("date service_type currency effective_rate",
         [["2025-06-01", "HYBRID_TABLE_STORAGE", "USD", 256], ["2025-06-01", "ARCHIVE_STORAGE_COOL", "USD", 4]])
    db.run("INSERT INTO snowcost.prices (service, price) VALUES ('ARCHIVE_STORAGE_COLD', 1)")
    assert dict(db.rows("SELECT line, cost FROM snowcost.storage_bill")) == {
        "database": 30, "retrieval": 30, "hybrid": 128, "archive_cool": 40, "archive_cold": 100}
    assert totals(db) == {328}
    assert not {"unpriced_storage", "low_hybrid_price"} & problems(db).keys()


def test_retrieval_bytes_are_reported_until_the_organization_gives_the_total(db, load):
    load(USAGE + " archive_storage_retrieval_temp_bytes",
         [[day, 5 * TB, 0, 0, 2 * TB * (day in june(11, 13))] for day in june()])
    assert bill(db)[0] == 150 + 6
    assert "3 days from 2025-06-11 to 2025-06-13, up to 2 TB" in problems(db)["retrieval_bytes_added"]
    load("service_type usage_date average_bytes", [["STORAGE", day, 5 * TB] for day in june()])
    assert bill(db)[0] == 150
    assert "retrieval_bytes_added" not in problems(db)


def test_a_small_hybrid_amount_is_no_price_of_a_gb(db, load):
    load(USAGE + " hybrid_table_storage_bytes", [[day, TB, 0, 0, TB // 64] for day in june()])
    load("usage_date usage_type usage currency usage_in_currency",
         [["2025-06-01", "storage", 0.033, "USD", 1], ["2025-06-01", "hybrid table storage", 0.001, "USD", 0.09]])
    assert db.value("SELECT cost FROM snowcost.storage_bill WHERE line = 'hybrid'") == 90 / 64


def test_a_hybrid_price_of_a_gb_is_reported(db, load):
    load(USAGE + " hybrid_table_storage_bytes", [[day, TB, 0, 0, TB] for day in june()])
    db.run("INSERT INTO snowcost.prices (service, price) VALUES ('HYBRID_TABLE_STORAGE', 0.34)")
    assert "0.34 for a TB-month, less than the 30 of" in problems(db)["low_hybrid_price"]


@pytest.mark.parametrize("service", ["ARCHIVE_STORAGE_COLD", "ANOTHER_NAME", "STORAGE"])
def test_billed_days_keep_their_total_whatever_the_measured_bytes_are_billed_as(db, load, service):
    load(USAGE + " archive_storage_cold_bytes archive_storage_retrieval_temp_bytes",
         [[day, TB, 0, 0, 60 * TB, TB] for day in june()])
    db.run("INSERT INTO snowcost.prices (service, price) VALUES ('ARCHIVE_STORAGE_COLD', 1)")
    load("usage_date service_type usage_type usage currency usage_in_currency",
         [[day, *line] for day in june()
          for line in [("STORAGE", "storage", 0.033, "USD", 1), (service, "archive", 2, "USD", 2)]])
    assert db.value("SELECT sum(cost) FROM snowcost.daily_spend") == 90
    assert db.value("SELECT sum(cost) FROM snowcost.chargeback('2025-06-01')") == 90


def test_billed_hybrid_storage_counts_once(db, load):
    load(USAGE + " hybrid_table_storage_bytes", [[day, TB, 0, 0, 3 * TB] for day in june()])
    load("usage_date usage_type usage currency usage_in_currency",
         [[day, kind, usage, "USD", amount] for day in june(1, 27)
          for kind, usage, amount in [("storage", 0.033, 1), ("hybrid table storage", 0.1, 30)]])
    assert totals(db) == {30 + 900}


def test_storage_that_only_one_view_shows_is_not_lost(db, load):
    load(USAGE, [[day, TB, 0, 0] for day in june()])
    load(METRICS + " archive_storage_cold_active_bytes archive_storage_cold_early_deletion_penalty_bytes",
         [[1, "D", "S", "T", TB, 0, 0, 0, 2 * TB, TB]])
    assert "3 TB of ARCHIVE_STORAGE_COLD" in problems(db)["unpriced_storage"]
    load("service_type usage_date average_bytes", [["NEW_KIND", "2025-06-30", 5 * TB]])
    assert "5 TB of NEW_KIND" in problems(db)["unpriced_storage"]
    load("table_id retention_time is_hybrid", [[2, 1, "YES"]])
    assert "hybrid_storage_missing" in problems(db)


WHOLE_ROW = dict(id=1, table_catalog="D", table_schema="S", table_name="T", active_bytes=TB, time_travel_bytes=0,
                 failsafe_bytes=0, retained_for_clone_bytes=0, clone_group_id=1, is_transient="NO", deleted="true",
                 table_created="2025-01-01 00:00:00 Z", table_dropped="2025-06-30 00:00:00 Z")


@pytest.mark.parametrize("lacking", ["table_name", "table_schema", "table_catalog", "clone_group_id", "is_transient",
                                     "table_created", "table_dropped", "table_dropped deleted"])
def test_a_snapshot_that_lacks_columns_says_so(db, load, lacking):
    row = {column: value for column, value in WHOLE_ROW.items() if column not in lacking.split()}
    load(" ".join(row), [row.values()], as_of="2025-06-29")
    detail = problems(db)["storage_columns_missing"]
    assert f"has no {lacking.split()[0].upper()}, so" in detail and ";" not in detail
    load(" ".join(WHOLE_ROW), [{**WHOLE_ROW, "deleted": "false", "table_dropped": ""}.values()])
    assert "storage_columns_missing" not in problems(db)


def test_an_empty_snapshot_is_reported_until_the_next(db, load):
    load(METRICS, [])
    assert "has no rows" in problems(db)["empty_storage_snapshot"]
    load(METRICS, [[1, "D", "S", "T", TB, 0, 0, 0]])
    assert "empty_storage_snapshot" not in problems(db)


def test_a_forecast_says_when_a_retention_cannot_be_had(db, load):
    load(METRICS + " is_transient", [[1, "D", "S", "T", TB, TB, 0, 0, "YES"]])
    load("table_id retention_time", [[1, 1]])
    assert db.value("SELECT max(total_bytes) FROM snowcost.storage_forecast('D.S.T', 5, 30)") == 2 * TB
    assert "at most 1 day" in db.connection.notices[-1]


def test_snapshots_and_totals_that_disagree_are_reported(db, load):
    load(USAGE, [[day, 9 * TB, 0, TB] for day in june()])
    load(METRICS, [[1, "D", "S", "T", TB, 0, 0, 0]], as_of="2025-06-10")
    load(METRICS, [[1, "D", "S", "T", 9 * TB, 0, 0, 0]], as_of="2025-06-29")
    found = problems(db)
    assert "0 GB of the account's 1 TB in Fail-safe" in found["partial_storage_snapshot"]
    assert "from 2025-06-10 to 2025-06-10" in found["partial_storage_history"]
    assert "storage_total_low" not in found
    load(METRICS, [[1, "D", "S", "T", 20 * TB, 0, TB, 0]])
    assert "is 10 TB, but its databases and stages hold 21 TB" in problems(db)["storage_total_low"]


def test_forecasts_and_findings_follow_a_change_of_price(db, load):
    load(METRICS, [[1, "D", "S", "T", TB, TB, 7 * TB, 0]], as_of="2025-06-10")
    load("table_id retention_time", [[1, 1]], as_of="2025-06-10")
    load(USAGE, [[day, 2 * TB, 0, 7 * TB] for day in june()])
    db.run("INSERT INTO snowcost.prices (service, valid_from, price) VALUES ('STORAGE', '2025-06-12', 60)")
    assert [row.cost for row in db.rows("SELECT cost FROM snowcost.storage_forecast('D.S.T', 3)")] == [9, 9, 18, 18]
    assert db.value("SELECT monthly_saving FROM snowcost.storage_findings()") == 7 * 60
    assert db.value("SELECT monthly_cost FROM snowcost.table_storage_cost") == 9 * 30


def test_table_costs_follow_every_change_before_and_after_refresh(db, load, folder):
    def check(*expected):
        for _ in ("before", "after"):
            for view in ("table_storage_cost", "storage_by_name"):
                assert db.rows(f"""SELECT account, table_name, retention_days, monthly_cost, currency
                                   FROM snowcost.{view} ORDER BY monthly_cost DESC LIMIT 5
                                """) == [*expected, ("B", "U", None, 15, "USD")]
            db.run("SELECT snowcost.refresh()")
        assert db.value("SELECT bool_and(is_priced) FROM snowcost_internal.storage_snapshots(true)")

    def load_only(text, as_of):
        (folder / "change.csv").write_text(text)
        db.run("SELECT * FROM snowcost.load(%s, account => 'A', as_of => %s)", str(folder / "change.csv"), as_of)

    header = METRICS.replace(" ", ",")
    load(METRICS, [[1, "D", "S", "U", TB // 2, 0, 0, 0]], account="B")
    load_only(f"{header}\n1,,,,{TB},0,0,0\n", "2025-06-20")
    check(("A", None, None, 30, "USD"))
    load_only(f"{header}\n1,D,S,T,5,0,0,0\n", "2025-06-19")
    check(("A", "T", None, 30, "USD"))
    load_only(f"{header}\n1,,,,{2 * TB},0,0,0\n", "2025-06-20")
    check(("A", "T", None, 60, "USD"))
    load_only("table_id,retention_time\n1,7\n", "2025-06-25")
    check(("A", "T", 7, 60, "USD"))
    db.run("INSERT INTO snowcost.prices (account, service, price, currency) VALUES ('A', 'STORAGE', 40, 'EUR')")
    check(("A", "T", 7, 80, "EUR"))
    db.run("SELECT snowcost.rename_account('A', 'Z')")
    check(("Z", "T", 7, 80, "EUR"))
    load_only(f"{header}\n1,D,S,NEW,{TB},0,0,0\n", "2025-06-26")
    check(("Z", "NEW", 7, 40, "EUR"))
    db.run("SELECT snowcost.forget('Z', '2025-06-25')")
    check(("Z", "T", None, 80, "EUR"))
    db.run("SELECT snowcost.forget('Z', '2025-06-01')")
    check()


def test_schema_totals_follow_a_change_of_which_tables_are_iceberg(db, load):
    load(METRICS, [[1, "D", "S", "A", TB, 0, 0, 0], [2, "D", "S", "B", 2 * TB, 0, 0, 0]], as_of="2025-06-20")
    for first, second, cost in [("YES", "NO", 60), ("NO", "YES", 30)]:
        db.run("SELECT snowcost.forget('default', '2025-06-30')")
        load("table_id retention_time is_iceberg", [[1, 1, first], [2, 1, second]])
        assert db.value("SELECT monthly_cost FROM snowcost.storage_by_schema") == cost


def test_schema_totals_follow_the_source_of_a_lost_name(db, load):
    load(METRICS, [[1, "", "", "", 0, 0, TB, 0]], as_of="2025-06-20")
    load("table_id table_catalog table_schema table_name retention_time", [[1, "D", "S", "T", 1]])
    assert db.value("SELECT database_name FROM snowcost.storage_by_schema") == "D"
    for statement in ("forget('default', '2025-06-30')", "refresh()"):
        db.run(f"SELECT snowcost.{statement}")
        assert db.value("SELECT database_name FROM snowcost.storage_by_schema") is None


def test_stored_digests_never_change_an_answer(db, folder):
    chance = random.Random(1)

    def load_only(header, rows):
        with open(folder / "change.csv", "w", newline="") as file:
            csv.writer(file).writerows([header.split(), *rows])
        db.run("SELECT * FROM snowcost.load(%s, account => %s, as_of => %s)", str(folder / "change.csv"), account, day)

    def name(table):
        return [chance.choice("DE"), "S", f"T{table % 3}"]

    def answers():
        return [db.rows(f"SELECT answer::text FROM snowcost.{source} AS answer ORDER BY 1") for source in [
            "table_storage_cost", "table_storage_cost_history", "storage_by_name", "storage_by_schema", "storage_bill",
            "storage_findings()"]]

    db.run("SELECT snowcost.configure('storage_price', 30)")
    for step in range(30):
        loaded = [row.account for row in db.rows("SELECT account FROM snowcost.accounts ORDER BY 1")]
        account, day, tables = chance.choice("AB"), chance.choice(june(1, 4)), chance.sample(range(1, 6), 3)
        change = chance.choice(["metrics", "metrics", "tables", "tables", "forget", "rename", "price"])
        if change == "metrics" or account not in loaded and change != "rename" or not loaded:
            load_only(METRICS, [[table, *chance.choice([name(table), [""] * 3]),
                                 *(chance.randint(0, 3) ** 2 * TB for _ in range(4))] for table in tables])
        elif change == "tables":
            load_only("table_id table_catalog table_schema table_name retention_time is_iceberg",
                      [[table, *name(table), chance.randint(0, 9), chance.random() < 0.2] for table in tables])
        elif change == "forget":
            db.run("SELECT snowcost.forget(%s, %s, %s::date + 1)", account, day, day)
        elif change == "rename":
            db.run("SELECT snowcost.rename_account(%s, %s, merge => true)", chance.choice(loaded), account)
        else:
            db.run("INSERT INTO snowcost.prices VALUES (%s, 'STORAGE', %s, %s, %s) ON CONFLICT DO NOTHING",
                   account, day, step + 1, chance.choice(["USD", "EUR"]))

        db.run("BEGIN; DELETE FROM snowcost_internal.digested_snapshots; DELETE FROM snowcost_internal.snapshot_totals")
        expected = answers()
        db.run("ROLLBACK")
        assert answers() == expected, step
        if chance.random() < 0.7:
            db.run("SELECT snowcost.refresh()")
            assert answers() == expected, step


def test_iceberg_tables_are_known_by_name_too(db, load):
    load(METRICS, [[1, "D", "S", "LAKE", 5 * TB, 0, 0, 0], [2, "D", "S", "T", TB, 0, 0, 0]])
    load("table_catalog table_schema table_name retention_time is_iceberg", [["D", "S", "LAKE", 1, "YES"]])
    assert dict(db.rows("SELECT table_name, monthly_cost FROM snowcost.table_storage_cost")) == {"LAKE": 0, "T": 30}
    assert bill(db) == (1, 30, "partial")


@pytest.mark.parametrize("order", [1, -1])
def test_databases_with_and_without_ids_count_once(db, load, order):
    for header, key in [(DATABASES, [1, "D"]), (DATABASES.replace("database_id ", ""), ["D"])][::order]:
        load(header, [[day, *key, TB, 0] for day in june()])
    assert spent(db) == 30


def test_accounts_prices_and_currencies_stay_apart(db, load):
    for account, size in [("A", 1), ("B", 2)]:
        load(USAGE, [[day, size * TB, 0, size * TB] for day in ["2025-05-31", *june()]], account=account)
        load(DATABASES, [[day, 1, "D", TB, 0] for day in june()], account=account)
    db.run("""INSERT INTO snowcost.prices (account, service, valid_from, price, currency)
              VALUES ('A', 'STORAGE', '2025-01-01', 31, 'USD'), ('A', 'STORAGE', '2025-06-01', 30, 'USD'),
                     ('A', 'STORAGE', '2025-06-21', 60, 'USD'), ('B', 'STORAGE', '2025-01-01', 15, 'EUR')""")
    expected = {"USD": 2 * (20 + 10 * 2), "EUR": 4 * 15}
    for source in ("storage_bill WHERE month = '2025-06-01'", "daily_spend WHERE usage_date >= '2025-06-01'",
                   "chargeback('2025-06-01')", "cost_by('database', '2025-06-01', '2025-07-01')"):
        totals = db.rows(f"SELECT currency, round(sum(cost), 2) FROM snowcost.{source} GROUP BY 1")
        assert dict(totals) == expected, source
    assert db.value("SELECT sum(cost) FROM snowcost.storage_bill WHERE account = 'A' AND month < '2025-06-01'") == 2


def test_billed_storage_replaces_the_measured_and_is_not_added_to_it(db, load):
    load(METERING, metered(june()))
    load(USAGE, [[day, TB, 0, 0] for day in june(6)])
    load("usage_date usage_type usage currency usage_in_currency",
         [[day, "storage", 0.05, "USD", 1.5] for day in june(1, 10)])
    assert spent(db) == 10 * 1.5 + 20
    assert db.value("SELECT sum(storage_cost) FROM snowcost.chargeback('2025-06-01')") == 35
    assert "storage_left_out" not in problems(db)


def test_forgetting_and_reloading_restores_the_bill(db, load):
    snapshots = {"2025-06-01": 1, "2025-06-11": 2, "2025-06-30": 4}
    for day in reversed(snapshots):
        load(METRICS, [[1, "D", "S", "T", snapshots[day] * TB, 0, 0, 0]], as_of=day)
    assert spent(db) == 10 + 19 * 2 + 4
    db.run("SELECT snowcost.forget('default', '2025-06-11', '2025-06-12')")
    assert bill(db)[0] == 29 + 4
    load(METRICS, [[1, "D", "S", "T", 3 * TB, 0, 0, 0]], as_of="2025-06-11")
    assert spent(db) == 10 + 19 * 3 + 4


def test_totals_that_were_low_on_earlier_days_are_reported(db, load):
    load(DATABASES, [[day, database, f"D{database}", 4 * TB, TB] for day in june() for database in (1, 2)])
    load(USAGE, [[day, 10 if day in june(11, 20) else 10 * TB, 0, 0] for day in june()])
    assert bill(db)[0] == 200
    assert "10 earlier days from 2025-06-11 to 2025-06-20" in problems(db)["storage_total_low"]
    load("service_type usage_date average_bytes", [["STORAGE", day, 9 * TB] for day in june()])
    assert "storage_total_low" not in problems(db)


def test_snapshots_far_below_those_on_either_side_are_reported(db, load):
    for day, size in [("01", 1), ("02", 10), ("11", 1), ("12", 1), ("30", 10)]:
        load(METRICS, [[1, "D", "S", "T", size * TB, 0, 0, 0]], as_of=f"2025-06-{day}")
    assert "2 earlier snapshots from 2025-06-11 to 2025-06-12" in problems(db)["partial_storage_history"]
    load(USAGE, [[day, TB, 0, 0] for day in june(11, 12)])
    assert "partial_storage_history" not in problems(db)
