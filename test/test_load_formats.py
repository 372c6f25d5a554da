"""However a tool writes an export, it loads as the same rows; damage is an error that changes nothing."""

import csv
import gzip
import io
import json
import os
import random
import re
import subprocess
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal

import psycopg2
import pytest

from support import PROJECT

LOAD = "SELECT * FROM snowcost.load(%s)"
PACIFIC = timezone(timedelta(hours=-7))
COLUMNS = ("QUERY_ID", "QUERY_TEXT", "START_TIME", "END_TIME", "WAREHOUSE_NAME", "WAREHOUSE_SIZE", "SESSION_ID",
           "CREDITS_USED_CLOUD_SERVICES", "IS_CLIENT_GENERATED_STATEMENT", "QUERY_TAG", "BIND_VALUES")
TEXTS = ['select "a", \'b\'', "ends in a backslash \\", "one\n\\.\ntwo", "a,b;c\td|e", "dos\r\nline\rend", '"',
         " Σ ☺ 🙂 ", '\\"', "\\n is not a line end", "QUERY_ID,START_TIME,END_TIME", None]
METER = "START_TIME,END_TIME,WAREHOUSE_ID,CREDITS_USED_COMPUTE\n"
HOUR = "2024-06-01 10:00:00Z,2024-06-01 11:00:00Z"


def queries():
    choose = random.Random(3)
    for number, text in enumerate(TEXTS):
        start = datetime(2024, 6, 1, tzinfo=PACIFIC) + timedelta(milliseconds=choose.randrange(10**8))
        yield (f"q{number:02}", text, start, start + timedelta(seconds=number), "WH", choose.choice(["Small", None]),
               31234567890123456 + number, choose.randrange(2000) / 10**8, number % 2 == 0,
               choose.choice([None, '{"app": "dbt"}']), choose.choice([None, [1, "x"]]))


def snowflake_text(value):
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M:%S}.{value.microsecond // 1000:03} {value:%z}"
    if isinstance(value, float):
        return f"{value:.9f}"
    return json.dumps(value, indent=1) if isinstance(value, (bool, list)) else str(value)


def python_text(value):
    return value.isoformat() if isinstance(value, datetime) else json.dumps(value) if type(value) is list else value


def written(rows, header=COLUMNS, null="", text=snowflake_text, **dialect):
    output = io.StringIO()
    csv.writer(output, **dialect).writerows([header] + [[null if v is None else text(v) for v in row] for row in rows])
    return output.getvalue()


def unloaded(rows, field):
    return "".join(",".join(map(field, row)) + "\n" for row in [COLUMNS, *rows])


def escaped_field(value):
    text = "\\N" if value is None else snowflake_text(value)
    return text.replace("\\", "\\\\").replace(",", "\\,").replace("\n", "\\\n")


def enclosed_field(value):
    if isinstance(value, (int, float)):
        return snowflake_text(value)
    return '"\\N"' if value is None else '"' + snowflake_text(value).replace('"', '""') + '"'


def as_object(row, text):
    return {name: text(v) if isinstance(v, datetime) else v for name, v in zip(COLUMNS, row) if v is not None}


def in_german(value):
    if isinstance(value, datetime):
        return f"{value:%d.%m.%Y %H:%M:%S.%f %z}"
    return snowflake_text(value).replace(".", ",") if isinstance(value, float) else snowflake_text(value)


WRITERS = {
    "snowsight": lambda rows: "\ufeff" + written(rows).rstrip("\r\n"),
    "tsv": lambda rows: written(rows, delimiter="\t"),
    "copy_into_default": lambda rows: unloaded(rows, escaped_field),
    "copy_into_enclosed": lambda rows: unloaded(rows, enclosed_field),
    "copy_into_json": lambda rows: "".join(
        json.dumps(as_object(row, snowflake_text), sort_keys=True) + "\n" for row in rows),
    "snowsql": lambda rows: "* SnowSQL * v1.2.32\nType SQL statements or !help\n" + "".join(
        written(part, null="NULL", quoting=csv.QUOTE_ALL) + "5 Row(s) produced. Time Elapsed: 0.4s\nGoodbye!\n"
        for part in (rows[:6], rows[4:])),
    "snow_sql": lambda rows: written(rows[:3], text=python_text) + "\n" + written(rows[3:], text=python_text),
    "snow_sql_json": lambda rows: json.dumps([as_object(row, python_text) for row in rows], indent=4),
    "pandas": lambda rows: written([(index, *row) for index, row in enumerate(rows)], text=python_text,
                                   header=["", *map(str.lower, COLUMNS)]),
    "spreadsheet": lambda rows: 'sep=;\r\nQueries of "June;;\r\n;;;\r\n' + written(
        rows, header=[name.title().replace("_", "") for name in COLUMNS], text=in_german, delimiter=";") + ";;;\n\n",
}


def test_every_tool_gives_the_same_rows(db, folder):
    rows = list(queries())
    for name, write in WRITERS.items():
        data = write(rows).encode()
        for suffix, content in ("", data), (".gz", gzip.compress(data[:300]) + gzip.compress(data[300:])):
            (folder / name).write_bytes(content)
            db.run("SELECT snowcost.load(%s, %s)", str(folder / name), name + suffix)
            loaded = db.rows(f"SELECT {','.join(COLUMNS)} FROM snowcost.query_history WHERE account = %s ORDER BY 1",
                             name + suffix)
            assert [tuple(row) for row in loaded] == rows, name + suffix


def test_nul_bytes_are_repaired_and_long_texts_load(db, folder):
    rows = [(f"q{n}", text, *next(queries())[2:]) for n, text in enumerate(["a\0b\\u0000", 'é"\n' * 333_334])]
    for name in "copy_into_enclosed", "copy_into_default", "copy_into_json":
        (folder / name).write_bytes(WRITERS[name](rows).encode())
        assert "repaired 1 row: a NUL" in db.value("SELECT notes FROM snowcost.load(%s, %s)", str(folder / name), name)
        texts = db.rows("SELECT query_text FROM snowcost.query_history WHERE account = %s ORDER BY query_id", name)
        assert texts == [("a?b\\u0000",), (rows[1][1],)]


@pytest.mark.parametrize("written_text, text", [
    ("final backslash\\\n", "final backslash\\"),
    ("two\\\nlines\n", "two\nlines"),
    ("a\\, b\n", "a, b"),
    ('a 5" disk\n', 'a 5" disk'),
    ("rlike '\\d\\\\'\n", "rlike '\\d\\\\'"),
])
def test_backslashes_are_escapes_only_where_the_file_shows_it(db, folder, written_text, text):
    header = "QUERY_ID,START_TIME,END_TIME,WAREHOUSE_ID,CLUSTER_NUMBER,QUERY_TEXT"
    (folder / "f").write_text(f"{header}\nA,{HOUR},1,1,{written_text}")
    db.run(LOAD, str(folder))
    assert db.value("SELECT query_text FROM snowcost.query_history") == text


def test_a_json_array_is_recognized_wherever_it_begins(db, folder):
    first = json.dumps([{"USAGE_DATE": "2024-06-01", "AVERAGE_STAGE_BYTES": 1}])
    # Its first row alone names no view, and ends the first megabyte.
    begun = '[{"USAGE_DATE": "2024-06-02"}'
    (folder / "f").write_text(first + begun.rjust(2**20 - len(first))
                              + ', {"USAGE_DATE": "2024-06-03", "AVERAGE_STAGE_BYTES": 3}]')
    db.run(LOAD, str(folder))
    assert db.value("SELECT array_agg(average_stage_bytes ORDER BY usage_date)"
                    " FROM snowcost.stage_storage_usage_history") == [1, None, 3]


def test_a_nul_in_the_first_row_of_a_later_array_is_counted(db, folder):
    arrays = [[as_object((name, text, *next(queries())[2:]), snowflake_text)] for name, text in ("ab", "c\0")]
    (folder / "f").write_text("".join(map(json.dumps, arrays)))
    assert "repaired 1 row: a NUL" in db.value("SELECT max(notes) FROM snowcost.load(%s)", str(folder))


def test_a_column_of_ones_own_may_have_the_delimiter_in_its_name(db, folder):
    (folder / "f").write_text(f'"Cost, ""net"", USD",{METER}9,{HOUR},1,2.5\n' * 2)
    db.run(LOAD, str(folder))
    assert db.rows("SELECT warehouse_id, credits_used_compute FROM snowcost.warehouse_metering_history") == [(1, 2.5)]


def test_an_export_saved_with_each_line_in_one_cell_is_refused_and_not_skipped(db, folder):
    (folder / "f").write_text(f'"{METER.strip()}"\n"{HOUR},1,2.5"\n')
    with pytest.raises(psycopg2.Error, match="header has 4 fields, but this row has 1"):
        db.run(LOAD, str(folder))


@pytest.mark.parametrize("last", ["1", "b"])
def test_a_row_that_lists_columns_is_no_header(db, folder, last):
    header = "QUERY_ID,START_TIME,END_TIME,WAREHOUSE_NAME,WAREHOUSE_SIZE,QUERY_TEXT"
    text = f"select a,{header},{last}"
    (folder / "f").write_text(f'{header}\nA,Jun 1 2024 10:00:00 +0000,Jun 1 2024 11:00:00 +0000,WH,Small,"{text}"\n')
    db.run(LOAD, str(folder))
    assert db.rows("SELECT query_text FROM snowcost.query_history") == [(text,)]


def test_the_manuals_large_object_recipe_leaves_no_copy(db, folder):
    (recipe,) = re.findall(r"```text\n(BEGIN;.*?)```", (PROJECT / "docs" / "loading.md").read_text(), re.DOTALL)
    for content, rows in (GOOD + b"damage", 0), (GOOD, 1):
        (folder / "queries.csv.gz").write_bytes(gzip.compress(content))
        subprocess.run(["psql", "-X", db.name], input=recipe, text=True, cwd=folder, capture_output=True, check=True)
        assert db.value("SELECT count(*) FROM snowcost.warehouse_metering_history") == rows
        assert db.value("SELECT count(*) FROM pg_largeobject_metadata") == 0
    assert db.value("SELECT file FROM snowcost.load_log") == "queries.csv.gz"


def test_floats_are_read_as_python_reads_them(db, folder):
    choose = random.Random(5)
    texts = [choose.choice(["%r", "%.9f", "%.15e", "%.3E"]) % (choose.random() * 10 ** choose.randint(-25, 12))
             for _ in range(2000)]
    (folder / "f").write_text("QUERY_ID,START_TIME,END_TIME,WAREHOUSE_ID,CLUSTER_NUMBER,CREDITS_USED_CLOUD_SERVICES\n"
                              + "".join(f"{n:04},{HOUR},1,1,{text}\n" for n, text in enumerate(texts)))
    db.run(LOAD, str(folder))
    loaded = db.value("SELECT array_agg(credits_used_cloud_services ORDER BY query_id) FROM snowcost.query_history")
    assert loaded == [float(text) for text in texts]


GOOD = (METER + f"{HOUR},1,1\n").encode()
DAMAGED = {
    "gzip file is cut short": lambda: gzip.compress(GOOD)[:-6],
    "gzip file is damaged": lambda: gzip.compress(GOOD)[:-8] + bytes(8),
    "expands to more than 500 times": lambda: gzip.compress(GOOD) + gzip.compress((b" " * 2**20 + b"\n") * 4) * 2500,
    "row is longer than 16 MB": lambda: GOOD + b'"' + b"x" * 2**24,
    "this row has 5000001": lambda: GOOD + b"1" + b"," * 5_000_000,
    "this row has 1": lambda: GOOD + bytes(4096),
    "is not in UTF-8": lambda: GOOD.decode().encode("utf-16"),
    "invalid byte sequence": lambda: GOOD + b"\xe9",
    "has no column \"end_time\"": lambda: b'{"QUERY_ID": "a", "START_TIME": 1717236000}',
    "ends in the middle of a row": lambda: b'{"QUERY_ID": "a", "START_TIME": 1717236000, "END',
    "middle of a JSON array": lambda: b'[{"USAGE_DATE": "2024-06-01", "AVERAGE_STAGE_BYTES": 1},',
}


def test_a_damaged_export_fails_the_whole_call(db, folder):
    (folder / "a.csv").write_bytes(GOOD)
    for cause, content in DAMAGED.items():
        (folder / "b.csv").write_bytes(content())
        with pytest.raises(psycopg2.Error) as error:
            db.run(LOAD, str(folder))
        assert cause in str(error.value) and "b.csv" in str(error.value)
    assert db.value("SELECT count(*) FROM snowcost.warehouse_metering_history") == 0


def test_other_files_are_skipped_unless_there_is_nothing_else(db, folder):
    others = {"README.md": METER, "export.sql": METER, "people.csv": "id,name\n1,Ada\n", "empty.csv": "",
              "config.json": '{"a": [1}', "tasks.csv": "QUERY_ID,NAME,QUERY_TEXT,STATE,SCHEDULED_TIME\n",
              "clustering.csv": "START_TIME,END_TIME,CREDITS_USED,NUM_BYTES_RECLUSTERED,TABLE_ID,TABLE_NAME\n",
              "load.csv": "START_TIME,END_TIME,WAREHOUSE_ID,WAREHOUSE_NAME,AVG_RUNNING\n", "bare.csv": f"{HOUR},1,1\n"}
    for name, text in others.items():
        (folder / name).write_text(text)
    (folder / "data.bin").write_bytes(random.Random(1).randbytes(100_000))
    (folder / "inner").mkdir()
    (folder / "inner" / "meter.csv").write_bytes(GOOD)
    os.mkfifo(folder / "pipe")
    with pytest.raises(psycopg2.Error, match="none of the files is an export"):
        db.run(LOAD, str(folder))

    (folder / "meter.csv").write_bytes(GOOD)
    results = db.rows(LOAD, str(folder))
    assert [row.view for row in results if row.view] == ["warehouse_metering_history"]
    assert sum(row.notes.startswith("skipped") for row in results if not row.view) == len(others) + 3
    assert [row.file for row in db.rows(LOAD, f"{folder}/*/m*.csv")] == [f"{folder}/inner/meter.csv"]
    for missing in "nothing", "*.tsv":
        with pytest.raises(psycopg2.errors.UndefinedFile):
            db.run(LOAD, str(folder / missing))


@pytest.mark.parametrize("names, credits", [
    (("data_0_0_0.csv.gz", "data_0_10_0.csv.gz"), "1.5"),
    (("data_01b4-0e_006_4_0.csv", "data_01b4-0e_106_0_0.csv"), "1.5"),
    (("monday_0_0_0.csv", "tuesday_0_0_0.csv"), "1"),
    (("meter_2024_10_11.csv", "meter_2024_10_12.csv"), "1"),
    (("meter_10_11_24.csv", "meter_10_12_24.csv"), "1"),
])
def test_only_the_parts_of_one_unload_add_up(db, folder, names, credits):
    for name, value in zip(names, (1, 0.5)):
        (folder / name).write_text(f"{METER}{HOUR},1,{value}\n")
    db.run(LOAD, str(folder))
    assert db.value("SELECT credits_used_compute FROM snowcost.warehouse_metering_history") == Decimal(credits)


def test_a_snapshot_is_dated_by_its_name_or_else_its_time_of_change(db, folder):
    for name in "warehouses_20240601.csv", "warehouses.csv":
        (folder / name).write_text("name,size,auto_suspend,auto_resume,is_default\nW,Small,null,true,N\n")
        os.utime(folder / name, (0, datetime(2024, 7, 1, 23, tzinfo=timezone.utc).timestamp()))
    db.run(LOAD, str(folder))
    assert db.rows("SELECT snapshot_date, auto_suspend, auto_resume FROM snowcost.warehouses_history ORDER BY 1") == [
        (date(2024, 6, 1), None, True), (date(2024, 7, 1), None, True)]


ORGANIZATION = "ORGANIZATION_NAME ACCOUNT_NAME REGION ACCOUNT_LOCATOR "
SHAPES = [
    ("warehouse_metering_history", "START_TIME END_TIME WAREHOUSE_NAME CREDITS_USED CREDITS_USED_COMPUTE"),
    ("warehouse_metering_history", ORGANIZATION + "SERVICE_TYPE START_TIME END_TIME WAREHOUSE_ID WAREHOUSE_NAME "
                                                  "CREDITS_USED CREDITS_USED_COMPUTE"),
    ("query_acceleration_history", "START_TIME END_TIME CREDITS_USED WAREHOUSE_NAME NUM_BYTES_SCANNED"),
    ("query_history", "QUERY_ID START_TIME END_TIME WAREHOUSE_NAME WAREHOUSE_SIZE LIST_EXTERNAL_FILE_TIME"),
    ("tables", "TABLE_CATALOG TABLE_SCHEMA TABLE_NAME TABLE_TYPE RETENTION_TIME"),
    ("database_storage_usage_history", "USAGE_DATE DATABASE_NAME AVERAGE_DATABASE_BYTES AVERAGE_FAILSAFE_BYTES"),
    ("storage_daily_history", ORGANIZATION + "SERVICE_TYPE USAGE_DATE AVERAGE_BYTES CREDITS"),
]


def test_every_view_is_recognized_and_loads_once(db, folder):
    types = {}
    for view, column, kind in db.rows("""
            SELECT view, attname, atttypid::regtype::text FROM snowcost_internal.export_views
            JOIN pg_attribute ON attrelid = ('snowcost.' || view)::regclass AND attnum > 1 ORDER BY attnum"""):
        types.setdefault(view, {})[column.upper()] = kind
    manual = (PROJECT / "docs" / "loading.md").read_text()
    assert len(types) == 18 and all(f"`{view}`" in manual for view in types)

    for number, (view, header) in enumerate([(view, " ".join(columns)) for view, columns in types.items()] + SHAPES):
        values = ["2024-06-01 11:00:00Z" if name == "END_TIME"
                  else "2024-06-01 10:00:00Z" if types[view].get(name, "").startswith(("time", "date"))
                  else f"account {number}" if name.startswith("ACCOUNT") else "1" for name in header.split()]
        (folder / "f").write_text(f"{header.replace(' ', ',')}\n{','.join(values)}\n")
        for added in 1, 0:
            result = db.row("SELECT * FROM snowcost.load(%s, %s)", str(folder / "f"), f"account {number}")
            assert (result.view, result.rows_added, result.rows_replaced) == (view, added, 0)
            assert "unknown" not in (result.notes or "")


def test_real_exports_load_whole(db, real_data):
    for name in "real-week", "real-storage":
        for result in db.rows("SELECT * FROM snowcost.load(%s, timezone => %s) WHERE view IS NOT NULL",
                              str(real_data(name)), "America/Los_Angeles"):
            with open(result.file, newline="") as file:
                assert result.rows_added == len(list(csv.reader(file))) - 1
    metered = db.value("SELECT sum(credits_used_compute) FROM snowcost.warehouse_metering_history")
    assert metered == Decimal("8.958611111")


def test_a_fraction_in_a_count_is_not_taken_for_thousands(db, folder):
    header = "QUERY_ID,START_TIME,END_TIME,WAREHOUSE_ID,CLUSTER_NUMBER,BYTES_SCANNED,CREDITS_USED_CLOUD_SERVICES"
    (folder / "f").write_text(f"{header}\nA,{HOUR},1,1,1.234,0.5\n")
    with pytest.raises(psycopg2.Error, match="does not fit the decimal mark"):
        db.run(LOAD, str(folder))
    (folder / "f").write_text(f'{header}\nA,{HOUR},1,1,1.234,"0,5"\n')
    db.run(LOAD, str(folder))
    assert db.rows("SELECT bytes_scanned, credits_used_cloud_services FROM snowcost.query_history") == [(1234, 0.5)]
