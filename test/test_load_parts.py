"""Missing and scattered parts are noticed, and messages say truly and safely where a load is."""

import itertools
from decimal import Decimal

import psycopg2
import pytest

LOAD = "SELECT * FROM snowcost.load(%s)"
METER = "START_TIME,END_TIME,WAREHOUSE_ID,CREDITS_USED_COMPUTE"
METERED = "SELECT sum(credits_used_compute) FROM snowcost.warehouse_metering_history"
QUERIES = "QUERY_ID,START_TIME,END_TIME,WAREHOUSE_ID,CLUSTER_NUMBER"
HEALTH = "SELECT severity, problem FROM snowcost_internal.load_health"


def hour(day=1):
    return f"2024-06-0{day} 10:00:00Z,2024-06-0{day} 11:00:00Z"


def write_parts(folder, numbers, prefix="data", count=None):
    """Parts with 1, 2, 3... credits for one hour of one warehouse."""
    files = [folder / f"{prefix}_{number}.csv" for number in numbers.split()]
    for credits, file in enumerate(files, 1):
        file.write_text(f"{METER},EXPORT_ROWS\n{hour()},1,{credits},{count or ''}\n")
    return files


@pytest.mark.parametrize("numbers, missing", [
    ("0_0_0 0_0_1 0_3_0", None), ("0_1_0 0_2_0 0_3_0", None), ("1_2_0 1_2_1 2_5_0", None),
    ("0_0_0 0_0_2 0_1_0", "0_0_1"), ("0_0_1 0_1_0 0_1_1", "0_0_0")])
def test_parts_add_up_and_only_a_gap_within_a_thread_is_reported(db, folder, numbers, missing):
    write_parts(folder, numbers)
    db.run(LOAD, str(folder))
    assert db.value(METERED) == 6
    if missing:
        assert f"part {missing}" in db.value("SELECT detail FROM snowcost.health WHERE problem = 'unload incomplete'")
        write_parts(folder, f"{numbers} {missing}")
        db.run(LOAD, str(folder))
        assert db.value(METERED) == 10
    assert db.rows("SELECT * FROM snowcost_internal.load_health WHERE severity = 'warning'") == []


def test_a_new_export_of_the_period_makes_up_for_a_lost_part(db, folder):
    db.run(LOAD, str(write_parts(folder, "0_0_1")[0]))
    assert db.rows(HEALTH) == [("warning", "unload incomplete")]
    (folder / "f").write_text(f"{METER}\n{hour(1)},1,3\n{hour(2)},1,3\n")
    db.run(LOAD, str(folder / "f"))
    assert db.rows(HEALTH) == []


def test_dated_files_are_not_parts(db, folder):
    write_parts(folder, "24_11_12 24_11_14")
    db.run(LOAD, str(folder))
    assert db.value(METERED) == 2 and db.rows(HEALTH) == [("note", "meter of unknown age")]


def test_parts_in_separate_calls_are_reported_where_their_rows_add_up(db, folder):
    for number in range(3):
        (folder / f"q_0_0_{number}.csv").write_text(f"{QUERIES}\n{number},{hour()},1,1\n")
        db.run(LOAD, str(folder / f"q_0_0_{number}.csv"))
    assert db.rows(HEALTH) == []
    for file in write_parts(folder, "0_0_0 0_1_0", "m_01b4c1a2-0000-4d5e-0000-000000012345"):
        db.run(LOAD, str(file))
    assert ("warning", "unload loaded in pieces") in db.rows(HEALTH)
    db.run(LOAD, str(folder))
    assert db.value(METERED) == 3 and ("warning", "unload loaded in pieces") not in db.rows(HEALTH)


def test_an_export_that_counts_its_rows_must_have_them_all(db, folder):
    *_, last = files = write_parts(folder, "0_0_0 0_1_0 0_2_0", count=3)
    joined = "".join(file.read_text() for file in files)
    last.unlink()
    with pytest.raises(psycopg2.Error, match="(?s)only 2 of its 3 rows.*begins in .*data_0_0_0"):
        db.run(LOAD, str(folder))
    last.write_text(f"{METER},EXPORT_ROWS\n{hour()},1,3,7\n")
    with pytest.raises(psycopg2.Error, match='(?s)two exports are mixed.*data_0_2_0.csv", line 2'):
        db.run(LOAD, str(folder))
    (folder / "joined").write_text(joined)
    assert db.row(LOAD, str(folder / "joined")).notes is None
    assert db.value(METERED) == 6


def test_equally_recent_meters_that_differ_are_reported_until_a_later_one(db, folder):
    for credits in "1", "0.5", "0.75":
        (folder / credits).write_text(f"{METER}\n{hour(1)},1,{credits}\n{hour(5)},1,2\n")
    (folder / "later").write_text(f"{METER}\n{hour(1)},1,1.5\n{hour(6)},1,2\n")
    for order in itertools.permutations(["1", "0.5", "0.75"]):
        db.run("BEGIN")
        for name in order:
            db.run(LOAD, str(folder / name))
        assert db.value(METERED) == 3
        assert db.rows(HEALTH) == [("warning", "meter of unknown age")]
        assert "by 0.500 credits" in db.value("SELECT detail FROM snowcost_internal.load_health")
        db.run(LOAD, str(folder))
        assert db.value(METERED) == Decimal("5.5") and db.rows(HEALTH) == []
        db.run("ROLLBACK")


@pytest.mark.parametrize("view, header, row", [
    ("query_history", QUERIES, "{},%s,1,1" % hour()),
    ("query_attribution_history", "QUERY_ID,START_TIME,CREDITS_ATTRIBUTED_COMPUTE", "{},2024-06-01 10:00:00Z,1")])
@pytest.mark.parametrize("rows, following", [(3, "b.csv"), (3, "a_0_0_1.csv"), (3, None), (7000, "b.csv")])
def test_an_error_while_storing_names_the_rows_file_and_line(db, folder, view, header, row, rows, following):
    db.run(f"CREATE INDEX ON snowcost_internal.{view} ((1 / (query_id::integer - 2)))")
    (folder / "a_0_0_0.csv").write_text("\n".join([header, *map(row.format, range(rows, 0, -1)), ""]))
    if following:
        (folder / following).write_text(f"{header}\n{row.format(0)}\n")
    with pytest.raises(psycopg2.errors.DivisionByZero) as error:
        db.run(LOAD, str(folder))
    assert error.value.diag.context == f'file "{folder}/a_0_0_0.csv", line {rows}'


def test_no_message_or_result_passes_on_a_control_character(db, folder):
    file = folder / "é\x1b[2J\r\x9b.csv"
    file.write_text(f"{METER},a\x07b\n{hour()},1,1,\n")
    loaded = db.row(LOAD, str(folder))
    assert (loaded.file, loaded.notes) == (f"{folder}/é?[2J???.csv", "unknown columns left out: a?b")
    for content in f"{METER}\n{hour()},1,\x1b[2J\n", f"{METER},ACCOUNT\n{hour()},1,1,\x1b[2J\n", None:
        file.write_text(content) if content else file.unlink()
        with pytest.raises(psycopg2.Error) as error:
            db.run(LOAD, str(file))
        assert "é?[2J" in str(error.value) and str(error.value).replace("\n", "").isprintable()
