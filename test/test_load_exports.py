"""What counts as one export, which day its rows belong to, and what is never skipped or left behind."""

import gzip
import json
from datetime import date
from decimal import Decimal

import psycopg2
import pytest

LOAD = "SELECT * FROM snowcost.load(%s)"
METER = "START_TIME,END_TIME,WAREHOUSE_ID,CREDITS_USED_COMPUTE\n"
HOUR = "2024-06-01 10:00:00Z,2024-06-01 11:00:00Z"
METERED = "SELECT sum(credits_used_compute) FROM snowcost.warehouse_metering_history"


def test_as_of_dates_one_snapshot_and_never_mixes_two(db, folder):
    one = "SNAPSHOT_DATE,name,size,auto_suspend\n2024-06-01,V,Small,60\n"
    (folder / "f").write_text(one)
    assert db.value("SELECT notes FROM snowcost.load(%s, as_of => '2024-07-01')", str(folder)).endswith("by as_of")
    assert db.rows("SELECT snapshot_date FROM snowcost.warehouses_history") == [(date(2024, 7, 1),)]
    (folder / "f").write_text(one + "2024-06-02,W,Small,60\n")
    with pytest.raises(psycopg2.Error, match="(?s)snapshots of several days.*line 3"):
        db.run("SELECT snowcost.load(%s, as_of => '2024-07-01')", str(folder))


def test_each_json_array_is_an_export(db, folder):
    def meter(credits):
        return [dict(zip(METER.strip().split(","), [*HOUR.split(","), 1, credits]))]

    status = [{"status": "Statement executed successfully."}]
    daily = [{"SERVICE_TYPE": "PIPE", "USAGE_DATE": "2024-06-01", "CREDITS_BILLED": "7"}]
    (folder / "f").write_text(json.dumps([status, meter("1.0"), [], status, daily], indent=4)
                              + json.dumps(meter("1.0")) + json.dumps(meter("1.6")))
    db.run(LOAD, str(folder))
    assert db.value(METERED) == Decimal("1.6")
    assert db.value("SELECT credits_billed FROM snowcost.metering_daily_history") == 7
    (folder / "f").write_text(json.dumps([meter(1), [{"id": 1}]]))
    with pytest.raises(psycopg2.Error, match="columns of a known view"):
        db.run(LOAD, str(folder))


def test_a_statements_status_between_results_is_no_row(db, folder):
    (folder / "f").write_text(f"status\nStatement executed successfully.\n\n{METER}{HOUR},1,2\n\n" * 2)
    db.run(LOAD, str(folder))
    assert db.value(METERED) == 2


@pytest.mark.parametrize("name, content", [
    ("data_0_1_0.csv.gz", b""),
    ("data_0_1_0.csv.gz", b"<Error>Request has expired</Error>"),
    ("QUERY_HISTORY.csv", f"A,{HOUR},W,Small\n".encode()),
    ("query_history_01b4-0e_0_0_0.csv.gz", gzip.compress(f"A,{HOUR},W,Small\n".encode())),
], ids=["empty part", "not a part", "no header", "unload without header"])
def test_a_file_that_is_an_export_by_its_name_is_never_skipped(db, folder, name, content):
    (folder / "data_0_0_0.csv.gz").write_bytes(gzip.compress(f"{METER}{HOUR},1,1\n".encode()))
    others = {"query_history_summary.csv": "a,b\n", "x_0_0_0.csv": "a,b\n",
              "storage_usage.csv": "status\nStatement executed successfully.\n\n"}
    for other, text in others.items():
        (folder / other).write_text(text)
    assert sum(row.view is None for row in db.rows(LOAD, str(folder))) == 3
    (folder / name).write_bytes(content)
    with pytest.raises(psycopg2.Error, match=f"cannot load .*{name}"):
        db.run(LOAD, str(folder))


def test_two_unloads_under_one_name_do_not_add_up(db, folder):
    old, new = (f"{METER}{HOUR},1,{credits}\n".encode() for credits in (1, 1.5))
    (folder / "data_0_0_0.csv").write_bytes(old)
    (folder / "data_0_0_0.csv.gz").write_bytes(gzip.compress(new))
    db.run(LOAD, str(folder))
    assert db.value(METERED) == Decimal("1.5")
    objects = [db.value("SELECT lo_from_bytea(0, %s)", content) for content in (old, new)]
    for oid in objects:
        db.run(f"COMMENT ON LARGE OBJECT {oid} IS 'data_0_0_0.csv'")
    with pytest.raises(psycopg2.Error, match="two parts are named"):
        db.run("SELECT snowcost.load(%s::oid[])", objects)


def test_a_date_shown_as_the_evening_before_keeps_its_day(db, folder):
    (folder / "f").write_text("USAGE_DATE,AVERAGE_STAGE_BYTES\n2024-05-31 17:00:00 -0700,1\n"
                              "2024-06-02 07:00:00Z,2\n2024-06-03 00:00:00 +0900,3\n")
    db.run(LOAD, str(folder))
    db.run("CREATE TABLE copied AS SELECT timestamptz '2024-06-04 Europe/Berlin' AS usage_date, 4 average_stage_bytes")
    with pytest.raises(psycopg2.Error, match="cannot tell which day"):
        db.run("SELECT snowcost.load_table('copied')")
    db.run("SELECT snowcost.load_table('copied', timezone => 'Europe/Berlin')")
    assert db.rows("SELECT usage_date, average_stage_bytes FROM snowcost.stage_storage_usage_history ORDER BY 1") == [
        (date(2024, 6, day), day) for day in (1, 2, 3, 4)]


@pytest.mark.parametrize("column, earlier, later", [
    ("_fivetran_active", "false", "true"),
    ("_airbyte_extracted_at", "timestamptz '2024-06-02Z'", "'2024-06-03Z'"),
    ("_sdc_batched_at", "'2024-06-02T00:00:00Z'", "'2024-06-03T00:00:00Z'"),
    ("_sdc_deleted_at", "now()", "NULL"),
])
def test_only_the_present_version_of_a_replicated_row_is_loaded(db, column, earlier, later):
    versions = f"(VALUES (600, {earlier}), (60, {later})) AS versions(amount, {column})"
    db.run(f"""CREATE TABLE meter AS SELECT '2024-06-01 10:00Z' AS start_time, '2024-06-01 11:00Z' AS end_time,
                   1 AS warehouse_id, amount AS credits_used_compute, {column} FROM {versions};
               CREATE TABLE shown AS SELECT 'W' AS name, 'Small' AS size, amount AS auto_suspend, {column}
                   FROM {versions};
               SELECT snowcost.load_table('meter'); SELECT snowcost.load_table('shown')""")
    assert db.value(METERED) == db.value("SELECT auto_suspend FROM snowcost.warehouses") == 60


def test_forget_removes_the_texts_that_nothing_else_needs(db, folder):
    def patterns():
        return sorted(row.pattern.split()[-1].lower() for row in db.rows("SELECT * FROM snowcost_internal.patterns"))

    header = "ACCOUNT_NAME,QUERY_ID,START_TIME,END_TIME,WAREHOUSE_ID,CLUSTER_NUMBER,QUERY_TEXT\n"
    (folder / "f").write_text(header + "".join(
        f"{account},{day}{table},2024-06-0{day} 10:00:00Z,2024-06-0{day} 10:01:00Z,1,1,select * from {table}\n"
        for account, day, table in [("A", 1, "early"), ("A", 3, "late"), ("A", 3, "both"), ("B", 3, "both")]))
    db.run(LOAD, str(folder))
    db.run("SELECT snowcost.refresh()")
    db.run("SELECT snowcost.forget('A', since => '2024-06-03')")
    assert patterns() == ["both", "early"]
    # Only the day's totals still have it, as after its detail is dropped.
    db.run("DELETE FROM snowcost_internal.query_history WHERE query_id = '1early'")
    db.run("SELECT snowcost.forget('B')")
    assert patterns() == ["early"]
    db.run("SELECT snowcost.forget('A')")
    assert patterns() == []


def test_a_row_of_totals_is_no_warehouse(db, folder):
    (folder / "f").write_text("name,size,auto_suspend\nTOTAL,Small,60\nADAPTIVE,,\nTotal,,60\n")
    with pytest.raises(psycopg2.Error, match="(?s)is a total.*line 4"):
        db.run(LOAD, str(folder))
