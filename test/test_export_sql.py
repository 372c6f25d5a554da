"""Files in the shape that export_sql asks Snowflake for load with no arguments, and move the next export on."""

import csv
import gzip
import re
import uuid

import pytest

from support import simulate


def unload(script, account, folder):
    """Stands in for Snowflake: runs each COPY INTO on the simulated account's files."""
    folder.mkdir()
    (tables,) = account.glob("tables_*.csv")
    today = tables.stem.removeprefix("tables_")
    for view, query in re.findall(r"COPY INTO @~/snowcost/(\w+) FROM \((.*?)\n\)", script, re.DOTALL):
        values = {"account_name": "SIMULATED", "account_locator": "SIMULATED", "snapshot_date": today,
                  "export_rows": None}
        added = {name.upper(): values[name] for name in re.findall(r" AS (\w+)", query)}
        period = re.search(r"WHERE (\w+) >= '([-0-9]+)'", query)
        for source in [*account.glob(f"{view}*.csv"), *account.glob(f"show_{view}*.csv")]:
            with open(source, newline="", encoding="utf-8") as file:
                rows = [added | row for row in csv.DictReader(file)
                        if not period or row[period[1].upper()] >= period[2]]
            with gzip.open(folder / f"{view}_{uuid.uuid4()}_0_0_0.csv.gz", "wt", 1, "utf-8", newline="") as file:
                writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
                writer.writeheader()
                writer.writerows(row | {"EXPORT_ROWS": len(rows)} for row in rows)
    return str(folder)


def test_a_first_export_and_a_later_one_equal_one_load(new_db, folder, tmp_path):
    size = ("--days", 6, "--queries", 1200)
    daily, whole = new_db(), new_db()
    for last_day in (4, 6):
        script = daily.value("SELECT snowcost.export_sql()")
        account = simulate(tmp_path / str(last_day), *size, "--last-day", last_day)
        daily.run("SELECT snowcost.load(%s)", unload(script, account, folder / str(last_day)))
    assert "query_history\n  WHERE end_time >= '2025-05-04'" in script

    whole.run("SELECT snowcost.load(%s)", str(simulate(folder / "whole", *size)))
    for view in ("query_history", "warehouse_metering_history", "metering_daily_history", "access_history",
                 "usage_in_currency_daily", "table_storage_metrics", "warehouses"):
        rows = f"SELECT loaded::text FROM snowcost.{view} AS loaded ORDER BY 1"
        assert daily.rows(rows) == whole.rows(rows) != []


@pytest.mark.parametrize("prices, account", [("", "default"), (",rate_sheet_daily", "SIMULATED")])
def test_a_worksheet_export_and_a_later_unload_are_one_account(db, folder, tmp_path, prices, account):
    size, views = ("--days", 2, "--queries", 400), "query_history,warehouse_metering_history,tables"
    db.run("SELECT snowcost.load(%s)", str(simulate(folder / "worksheet", *size, "--views", views, "--last-day", 1)))
    script = db.value("SELECT snowcost.export_sql()")
    files = unload(script, simulate(tmp_path, *size, "--views", views + prices), folder / "unload")
    db.run("SELECT snowcost.load(%s)", files)
    assert db.value("SELECT array_agg(account) FROM snowcost.accounts") == [account]
