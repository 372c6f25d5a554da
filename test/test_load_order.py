"""The loaded rows do not depend on the order of loads, on other loads, or on who read the file."""

import csv
import contextlib
import random
from concurrent.futures import ThreadPoolExecutor

import psycopg2
import pytest

from support import BLOCKED, simulate

LOAD = "SELECT * FROM snowcost.load(%s)"
VIEWS = ("query_history", "warehouse_metering_history", "usage_in_currency_daily")


def hour(number):
    return f"2024-06-01 {number:02}:00:00Z"


def random_export(choose):
    """A few rows of one view, whose keys collide often and whose optional columns come and go."""
    def maybe(*values):
        return choose.choice(values) if choose.random() < 0.6 else ""

    view = choose.choice(VIEWS)
    if view == "query_history":
        header = "QUERY_ID,START_TIME,END_TIME,WAREHOUSE_NAME,WAREHOUSE_SIZE,QUERY_TEXT,BYTES_SCANNED"
        rows = [(choose.choice("AB"), hour(1), maybe(hour(2), hour(3), hour(4)), maybe("V", "W"), "Small",
                 maybe("select a", "select b"), maybe(1, 2, 3)) for _ in range(3)]
    elif view == "warehouse_metering_history":
        header = "START_TIME,END_TIME,WAREHOUSE_ID,WAREHOUSE_NAME,CREDITS_USED_COMPUTE,CREDITS_USED_CLOUD_SERVICES"
        warehouse_id = maybe(1)
        rows = [(hour(start), hour(start + 1), warehouse_id, "W", choose.randint(1, 3), maybe(1, 2))
                for start in choose.choices(range(4), k=3)]
    else:
        header = "USAGE_DATE,USAGE_TYPE,USAGE,CURRENCY,USAGE_IN_CURRENCY,BALANCE_SOURCE"
        rows = [(f"2024-06-0{choose.randint(1, 3)}", choose.choice(["compute", "storage"]), choose.randint(1, 2),
                 "USD", choose.randint(1, 3), maybe("capacity", "overage")) for _ in range(3)]
    return header + "\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)


def rows_of(db, account):
    return [db.rows(f"SELECT to_jsonb(row) - 'account' FROM snowcost.{view} AS row WHERE account = %s ORDER BY 1",
                    account) for view in VIEWS] + [
        db.rows("SELECT detail FROM snowcost_internal.load_health JOIN snowcost_internal.accounts USING (account_id) "
                "WHERE account = %s AND problem ~ 'bill|meter' ORDER BY 1", account)]


def test_any_order_of_loads_and_merges_gives_the_same_rows(db, folder):
    for seed in range(12):
        choose = random.Random(seed)
        files = [folder / f"{number}.csv" for number in range(10)]
        for file in files:
            file.write_text(random_export(choose))
        db.run("BEGIN")
        db.run("SELECT snowcost.load(%s, 'at once')", str(folder))
        for file in choose.sample(files, 10) + choose.sample(files, 3):
            db.run("SELECT snowcost.load(%s, 'shuffled')", str(file))
        for number, file in enumerate(choose.sample(files, 10)):
            db.run("SELECT snowcost.load(%s, %s)", str(file), "merged" if number % 2 else "half")
        db.run("SELECT snowcost.rename_account('half', 'merged', merge => true)")
        assert any(rows_of(db, "at once"))
        assert rows_of(db, "at once") == rows_of(db, "shuffled") == rows_of(db, "merged"), seed
        db.run("ROLLBACK")


HELPERS = "FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'snowcost load helper'"


@pytest.fixture
def long_file(folder):
    return simulate(folder, "--queries", 14_000, "--days", 7, "--views", "query_history") / "query_history.csv"


def digest(db):
    return db.row("""SELECT count(*) AS rows, count(pattern) AS patterns, sum(hashtext((row, pattern)::text)) AS hash
                     FROM (SELECT (q).*, fingerprint, text_hash, metadata FROM snowcost.query_history AS q
                           JOIN snowcost_internal.query_history USING (query_id)) AS row
                     LEFT JOIN snowcost_internal.patterns USING (fingerprint)""")


def test_two_loads_at_once_are_as_one(db, folder):
    (folder / "f").write_text(f"START_TIME,END_TIME,WAREHOUSE_ID,CREDITS_USED_COMPUTE\n{hour(1)},{hour(2)},1,2\n")
    first, second = db.another(), db.another()
    first.run("BEGIN")
    assert first.row(LOAD, str(folder)).rows_added == 1
    with ThreadPoolExecutor() as pool, contextlib.closing(first):
        waiting = pool.submit(second.row, LOAD, str(folder))
        db.wait_for(BLOCKED)
        assert db.value("SELECT count(*) FROM snowcost.accounts") == 0
        first.run("COMMIT")
        assert waiting.result().rows_added == 0
    assert db.rows("SELECT account, credits_used_compute FROM snowcost.warehouse_metering_history") == [("default", 2)]


# Holds a load at its 8,000th query, for as long as another session has advisory lock 1.
PAUSE = """
    CREATE SEQUENCE written;
    CREATE FUNCTION pause(text) RETURNS boolean IMMUTABLE LANGUAGE plpgsql AS $$
    BEGIN
        RETURN CASE nextval('public.written') WHEN 8000 THEN pg_advisory_xact_lock(1) IS NULL ELSE false END;
    END $$;
    CREATE INDEX ON snowcost_internal.query_history (account_id) WHERE pause(query_id)"""


def test_helpers_change_nothing_even_when_killed_and_progress_shows(new_db, long_file):
    alone = new_db()
    alone.run("SET max_parallel_maintenance_workers = 0")
    added = alone.row(LOAD, str(long_file)).rows_added
    expected = digest(alone)
    assert expected.rows == expected.patterns == added > 12_000

    for kill in False, True:
        db = new_db()
        db.run(PAUSE)
        with ThreadPoolExecutor() as pool, contextlib.closing(db.another()) as holder:
            holder.run("SELECT pg_advisory_lock(1)")
            loading = pool.submit(db.another().row, LOAD, str(long_file))
            (loader,) = db.wait_for(BLOCKED)
            db.wait_for(f"SELECT pid {HELPERS} AND wait_event_type = 'Extension'")
            progress = db.row("SELECT *, relid::regclass::text AS name FROM pg_stat_progress_copy WHERE pid = %s",
                              loader.pid)
            assert progress.name == "snowcost_internal.query_history" and 7000 < progress.tuples_processed < 9000
            assert 0 < progress.bytes_processed <= progress.bytes_total == long_file.stat().st_size
            if kill:
                db.run(f"SELECT pg_terminate_backend(pid) {HELPERS}")
        assert loading.result().rows_added == added
        assert digest(db) == expected
        db.wait_for(f"SELECT 1 WHERE NOT EXISTS (SELECT {HELPERS})")


@pytest.mark.parametrize("line_end", ["\n", "\r\r\n"])
def test_helpers_change_nothing_where_rows_are_known_or_repeated(new_db, long_file, line_end):
    """Some slices have a row that is loaded already, some one that was loaded otherwise, some one twice."""
    with open(long_file, newline="") as file:
        header, *rows = csv.reader(file)
    # Merged, such a row has this text and the later user.
    other = {"QUERY_TEXT": "~ another text", "USER_NAME": ""}
    earlier = rows[::900] + [[other.get(name, field) for name, field in zip(header, row)] for row in rows[300::900]]
    repeated = [copy for number, row in enumerate(rows) for copy in [row] * (1 + (number % 1300 == 600))]
    for name, written in ("earlier", earlier), ("later", repeated):
        with open(long_file.with_name(name), "w", newline="") as file:
            csv.writer(file, lineterminator=line_end).writerows([header, *written])

    digests = []
    for workers in 0, 2:
        db = new_db()
        db.run(LOAD, str(long_file.with_name("earlier")))
        db.run(PAUSE)
        with ThreadPoolExecutor() as pool, contextlib.closing(db.another()) as holder:
            holder.run("SELECT pg_advisory_lock(1)")
            loader = db.another(options=f"-c max_parallel_maintenance_workers={workers}")
            loading = pool.submit(loader.row, LOAD, str(long_file.with_name("later")))
            db.wait_for(BLOCKED)
            db.wait_for(f"SELECT 1 {HELPERS} AND wait_event_type = 'Extension' HAVING count(*) = {workers}")
        assert loading.result().rows_added == len(rows) - len(earlier)
        assert db.value("SELECT sum(queries) FROM snowcost_internal.query_details") == len(rows)
        digests.append(digest(db))
    assert digests[0] == digests[1]


def test_an_error_among_the_helpers_rows_names_its_line(db, long_file):
    text = long_file.read_text()
    position = text.index(" +0000,", len(text) * 9 // 10)
    long_file.write_text(text[:position] + text[position + 6:])
    line = text.count("\n", 0, text.rindex("\n01b", 0, position)) + 2
    with pytest.raises(psycopg2.Error, match=f"(?s)has no time zone.*line {line}, column"):
        db.run(LOAD, str(long_file))
    db.wait_for(f"SELECT 1 WHERE NOT EXISTS (SELECT {HELPERS})")
    assert digest(db).rows == 0


def test_rows_of_another_export_are_noticed_among_the_helpers_rows(db, folder):
    rows = [f"{number},{hour(1)},{hour(2)},WH,Small,{20000 if number == 15000 else 20001}\n" for number in range(20001)]
    (folder / "f").write_text("QUERY_ID,START_TIME,END_TIME,WAREHOUSE_NAME,WAREHOUSE_SIZE,EXPORT_ROWS\n"
                              + "".join(rows))
    with pytest.raises(psycopg2.Error, match="(?s)rows of two exports are mixed.*line 15002"):
        db.run(LOAD, str(folder))


def test_a_cancelled_load_leaves_no_rows_and_no_helpers(db, long_file):
    db.run(PAUSE)
    with ThreadPoolExecutor() as pool, contextlib.closing(db.another()) as holder:
        holder.run("SELECT pg_advisory_lock(1)")
        loading = pool.submit(db.another().row, LOAD, str(long_file))
        (loader,) = db.wait_for(BLOCKED)
        db.wait_for(f"SELECT pid {HELPERS}")
        db.run("SELECT pg_cancel_backend(%s)", loader.pid)
        with pytest.raises(psycopg2.errors.QueryCanceled):
            loading.result()
    db.wait_for(f"SELECT 1 WHERE NOT EXISTS (SELECT {HELPERS})")
    assert digest(db).rows == db.value("SELECT count(*) FROM pg_stat_progress_copy WHERE pid = %s", loader.pid) == 0


@pytest.mark.parametrize("obstacle", ["TRUNCATE snowcost_internal.query_history",
                                      "DROP EXTENSION snowcost CASCADE; CREATE EXTENSION snowcost"])
def test_a_transaction_that_locks_the_helpers_out_loads_the_same_rows(new_db, long_file, obstacle):
    helped, alone = new_db(), new_db()
    helped.run(LOAD, str(long_file))
    alone.run(f"BEGIN; {obstacle}")
    alone.run(LOAD, str(long_file))
    alone.run("COMMIT")
    assert digest(alone) == digest(helped)


def test_progress_shows_while_sorted_rows_are_stored(db, folder):
    (folder / "f").write_text("QUERY_ID,START_TIME,CREDITS_ATTRIBUTED_COMPUTE\n"
                              + "".join(f"{number},{hour(1)},1\n" for number in range(9000)))
    db.run(PAUSE.replace("query_history", "query_attribution_history"))
    with ThreadPoolExecutor() as pool, contextlib.closing(db.another()) as holder:
        holder.run("SELECT pg_advisory_lock(1)")
        loading = pool.submit(db.another().row, LOAD, str(folder))
        (loader,) = db.wait_for(BLOCKED)
        progress = db.rows("SELECT tuples_processed FROM pg_stat_progress_copy WHERE pid = %s", loader.pid)
    assert loading.result().rows_added == 9000
    assert 7000 < progress[0].tuples_processed < 9000


def stored_texts(db):
    return db.value("""SELECT array_agg(text ORDER BY text)
                       FROM snowcost_internal.query_details, unnest(query_text) AS text WHERE text IS NOT NULL""")


def test_nothing_stays_of_a_replaced_or_removed_query(db, folder):
    def load(*rows):
        (folder / "f").write_text("QUERY_ID,START_TIME,END_TIME,WAREHOUSE_ID,CLUSTER_NUMBER,QUERY_TEXT,ROWS_PRODUCED\n"
                                  + "".join(f"{id},2025-05-0{day} 10:00Z,2025-05-0{day} 10:0{minutes}Z,,,{text},{n}\n"
                                            for id, day, minutes, text, n in rows))
        db.run(LOAD, str(folder))

    load(("a", 1, 1, "first", 1), ("b", 2, 1, "second", 2), ("c", 3, 1, "third", 3), ("d", 3, 1, "", ""))
    load(("a", 1, 2, "revised", ""), ("c", 3, 1, "", ""))
    assert stored_texts(db) == ["revised", "second", "third"]
    db.run("SELECT snowcost.forget('default', '2025-05-02', '2025-05-03')")
    assert stored_texts(db) == ["revised", "third"]
    assert db.rows("SELECT query_id, query_text, rows_produced FROM snowcost.query_history ORDER BY 1") == [
        ("a", "revised", 1), ("c", "third", 3), ("d", None, None)]
    db.run("SELECT snowcost.forget('default')")
    assert db.value("SELECT count(*) FROM snowcost_internal.query_details") == 0


def test_queries_keep_their_own_text_when_a_block_number_is_used_again(db, folder):
    for id, day in ("a", 1), ("b", 2), ("c", 3), ("d", 4):
        (folder / "f").write_text("QUERY_ID,START_TIME,END_TIME,WAREHOUSE_ID,CLUSTER_NUMBER,QUERY_TEXT\n"
                                  f"{id},2025-05-0{day} 10:00Z,2025-05-0{day} 10:01Z,,,select {id}\n")
        db.run(LOAD, str(folder))
        db.run("SELECT snowcost.forget('default', '2025-05-02', '2025-05-03')")
    assert dict(db.rows("SELECT query_id, query_text FROM snowcost.query_history")) == {
        "a": "select a", "c": "select c", "d": "select d"}


def test_every_column_is_as_exported_whatever_the_order_of_rows(db, long_file):
    """Half the queries first come without their later columns; then all come whole, shuffled."""
    with open(long_file, newline="") as file:
        header, *rows = csv.reader(file)
    random.Random(1).shuffle(rows)
    cut = header.index("ROWS_PRODUCED")
    for name, lines in ("half", [row[:cut] for row in [header, *rows[::2]]]), ("shuffled", [header, *rows[::-1]]):
        with open(long_file.with_name(name), "w", newline="") as file:
            csv.writer(file).writerows(lines)
        db.run(LOAD, str(long_file.with_name(name)))

    columns = ", ".join(header)
    db.run(f"CREATE TABLE plain AS SELECT {columns} FROM snowcost.query_history LIMIT 0")
    db.run(f"COPY plain FROM %s (FORMAT csv, HEADER, FORCE_NULL ({columns}))", str(long_file))
    assert db.value("SELECT count(*) FROM snowcost.query_history") == len(rows)
    assert db.rows(f"TABLE plain EXCEPT SELECT {columns} FROM snowcost.query_history LIMIT 1") == []
    assert db.value("SELECT sum(queries) FROM snowcost_internal.query_details") == len(rows)


def test_details_are_read_before_rows_are_sorted(db, long_file):
    """Afterwards, each row would decompress a block."""
    db.run(LOAD, str(long_file))
    db.run("SET enable_hashagg = off; SET max_parallel_workers_per_gather = 0")
    [explained] = db.value("""EXPLAIN (VERBOSE, FORMAT JSON)
                              SELECT min(query_text) FROM snowcost.query_history GROUP BY user_name""")
    [sort] = [node for node in explained["Plan"]["Plans"] if node["Node Type"] == "Sort"]
    assert any("element_of" in column for column in sort["Output"])
