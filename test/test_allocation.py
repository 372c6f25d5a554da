"""The hourly model on random histories, on real data, and in its stored form."""

import collections
import csv
import ctypes.util
import random
import shutil
import struct
import subprocess
from datetime import datetime, timedelta, timezone

import psycopg2
import pytest
from psycopg2.extras import execute_values

from conftest import copy_of
from plain_hourly import PLAIN_SQL, PRICED, WAITS
from support import Server

ORIGIN = datetime(2024, 6, 1, tzinfo=timezone.utc)
HOUR = timedelta(hours=1)
IN_PARALLEL = "SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0; SET min_parallel_table_scan_size = 0"


def insert(db, table, rows):
    with db.connection.cursor() as cursor:
        execute_values(cursor, f"INSERT INTO {table} VALUES %s", rows, page_size=5000)


def random_query(rng, number, warehouses, hours):
    """Times often fall on the hour, where mistakes hide."""
    start = ORIGIN + rng.choice([HOUR * rng.randrange(hours), HOUR * rng.uniform(-2, hours + 2)])
    waits = [rng.choice([0, 0, 0, 0, rng.randrange(90_000)]) for _ in WAITS]
    length = rng.choice([HOUR * 0, -HOUR / 7, HOUR, HOUR * rng.uniform(0, 5), HOUR * rng.random() ** 6, HOUR / 600])
    warehouse = rng.randrange(warehouses + 1)
    size = rng.choice(["Small", "Large", "X-Small", None])
    return (f"q{number}", warehouse, f"WH_{warehouse}", size, start, start + length, *waits)


def make_history(db, seed, queries=300):
    rng = random.Random(seed)
    warehouses, hours, metered = rng.choice([1, 3, 20]), rng.choice([2, 30, 200]), rng.choice([0.3, 0.9, 1])
    db.run(f"""
        DROP TABLE IF EXISTS queries, metering CASCADE;
        CREATE TABLE queries (query_id text, warehouse_id bigint, warehouse_name text, warehouse_size text,
                              start_time timestamptz, end_time timestamptz, {" bigint, ".join(WAITS)} bigint);
        CREATE TABLE metering (warehouse_id bigint, warehouse_name text, start_time timestamptz, end_time timestamptz,
                               credits_used_compute numeric(38, 9))""")
    insert(db, "queries", [random_query(rng, number, warehouses, hours) for number in range(queries)])
    rows = [(warehouse, f"WH_{warehouse}", ORIGIN + hour * HOUR, ORIGIN + (hour + 1) * HOUR, rng.uniform(0.1, 9))
            for warehouse in range(warehouses) for hour in range(hours) if hour == 0 or rng.random() < metered]
    insert(db, "metering", rng.sample(rows, len(rows)))


def credits_by_query(db, sql):
    return {row.query_id: float(row.credits) for row in db.rows(sql) if row.credits}


def allocated(db, arguments="'queries', 'metering'"):
    return credits_by_query(db, f"""SELECT query_id, sum(credits) AS credits FROM snowcost.allocate_hourly({arguments})
                                    WHERE status <> 'no_queries' GROUP BY query_id""")


@pytest.fixture(scope="module")
def db(empty_template):
    """One database for the whole file: each test makes its tables anew."""
    with copy_of(empty_template) as database:
        yield database


@pytest.mark.parametrize("seed", range(20))
def test_random_history_equals_plain_sql_and_loses_nothing(db, seed):
    make_history(db, seed)
    expected = pytest.approx(credits_by_query(db, PLAIN_SQL), abs=1e-9)
    assert allocated(db) == expected
    assert credits_by_query(db, PRICED) == expected
    assert credits_by_query(db, PRICED.replace("warehouse_id", "warehouse_name")) == expected

    assert db.value("""
        SELECT max(abs(coalesce(credits, 0) - coalesce(credits_used_compute, 0)))
        FROM (SELECT warehouse_id, hour_start AS start_time, sum(credits) AS credits
              FROM snowcost.allocate_hourly('queries', 'metering') GROUP BY 1, 2) AS hours
        FULL JOIN metering USING (warehouse_id, start_time)""") < 1e-9
    assert db.rows(f"""
        SELECT query_id
        FROM (SELECT * FROM queries WHERE warehouse_size IS NOT NULL) AS ran
        FULL JOIN (SELECT query_id, sum(milliseconds) AS milliseconds
                   FROM snowcost.allocate_hourly('queries', 'metering')
                   WHERE status <> 'no_queries' GROUP BY query_id) AS found USING (query_id)
        WHERE start_time IS NULL OR milliseconds IS NULL OR 1e-6 <
              abs(milliseconds - greatest(0, 1000 * extract(epoch FROM end_time - start_time) - ({" + ".join(WAITS)})))
    """) == []

    db.run("ALTER TABLE queries DROP warehouse_id")
    assert allocated(db) == expected


@pytest.mark.parametrize("seed", range(100, 115))
def test_missing_ids_and_shared_names_still_sum_to_the_meter(db, seed):
    make_history(db, seed)
    db.run("SELECT setseed(%s)", seed / 1000)
    for table in ("queries", "metering"):
        db.run(f"""UPDATE {table} SET warehouse_name = 'WH_' || floor(4 * random()) WHERE random() < 0.1;
                   UPDATE {table} SET warehouse_id = NULL WHERE random() < {seed % 3} * 0.01""")
    rows = "SELECT * FROM snowcost.allocate_hourly('queries', 'metering') ORDER BY query_id, hour_start, 2, 3, credits"
    before = db.rows(rows)
    assert sum(row.credits or 0 for row in before) == pytest.approx(
        float(db.value("SELECT sum(credits_used_compute) FROM metering")), abs=1e-8)
    by_name = credits_by_query(db, PRICED.replace("warehouse_id", "warehouse_name"))
    assert sum(by_name.values()) == pytest.approx(sum(allocated(db).values()), abs=1e-8)

    for table in ("queries", "metering"):
        db.run(f"WITH old AS (DELETE FROM {table} RETURNING *) INSERT INTO {table} SELECT * FROM old ORDER BY random()")
    assert db.rows(rows) == before


def test_numeric_credits_are_read_to_the_last_bit(db):
    make_history(db, 0, queries=1)
    db.run("""
        DELETE FROM queries;
        DELETE FROM metering;
        ALTER TABLE metering ALTER credits_used_compute TYPE numeric;
        SELECT setseed(0.5);
        INSERT INTO metering (warehouse_id, start_time, credits_used_compute)
        SELECT n, %s, round(random()::numeric * 10.0 ^ (n %% 23 - 12), n %% 29) FROM generate_series(1, 3000) AS n
    """, ORIGIN)
    assert db.rows("""
        SELECT warehouse_id
        FROM metering LEFT JOIN snowcost.allocate_hourly('queries', 'metering') USING (warehouse_id)
        WHERE coalesce(credits, 0) <> credits_used_compute::float8""") == []


def test_adjacent_periods_divide_the_rows(db):
    make_history(db, 5)
    cuts = [None, ORIGIN + HOUR / 3, ORIGIN + HOUR, ORIGIN + 17.5 * HOUR, None]
    rows = "SELECT * FROM snowcost.allocate_hourly('queries', 'metering', %s, %s)"
    parts = [tuple(row) for period in zip(cuts, cuts[1:]) for row in db.rows(rows, *period)]
    assert collections.Counter(parts) == collections.Counter(map(tuple, db.rows(rows, None, None)))


@pytest.mark.parametrize("relation, first_pass", [
    ("queries", "with 2 parallel workers"),
    ("filtered", "Workers Launched: 2"),
])
def test_workers_change_no_digit(db, relation, first_pass):
    make_history(db, 1, queries=3000)
    db.run("CREATE VIEW filtered AS SELECT * FROM queries WHERE query_id <> ''")
    alone = credits_by_query(db, PRICED)
    workers = db.another()
    workers.run(f"""{IN_PARALLEL}; SET parallel_leader_participation = off; SET client_min_messages = debug1;
                    LOAD 'auto_explain'; SET auto_explain.log_min_duration = 0; SET auto_explain.log_analyze = on;
                    SET auto_explain.log_nested_statements = on""")
    assert credits_by_query(workers, PRICED.replace("'queries'", f"'{relation}'")) == alone
    *inner, outer = workers.connection.notices
    assert first_pass in "".join(inner) and "Workers Launched: 2" in outer
    workers.close()


def test_an_error_in_a_worker_reaches_the_caller(db):
    make_history(db, 1, queries=3000)
    db.run("UPDATE queries SET start_time = '1700-01-01Z', warehouse_size = 'Small' WHERE query_id LIKE '%00'")
    workers = db.another()
    workers.run(IN_PARALLEL)
    with pytest.raises(psycopg2.errors.ProgramLimitExceeded, match="reading relation public.queries"):
        allocated(workers)
    workers.close()


@pytest.mark.parametrize("seed", range(200, 210))
def test_tables_of_any_layout_are_read_as_the_executor_reads_them(db, seed):
    """Columns in any order, among others of every width, added, dropped and toasted."""
    make_history(db, seed)
    rng = random.Random(seed)
    columns = ["query_id || repeat(md5(query_id), 100) AS query_id", "warehouse_id::int2", "start_time", "end_time",
               "warehouse_name || repeat('x', 3000) AS warehouse_name", "warehouse_size::varchar(20)",
               "nullif(compilation_time, 0)::numeric AS compilation_time", "queued_overload_time::int",
               "nullif(random() < 0.1, random() < 0.5) AS _fivetran_deleted"]
    others = ["true", "1::int2", "1", "'a'::name", "repeat('x', (300 * random())::int)", "gen_random_uuid()",
              "interval '1 day'", "ARRAY[1::int8]", "'(1,2)'::tid"]
    columns += [f"CASE WHEN random() < 0.8 THEN {other} END AS other_{i}" for i, other in enumerate(others)]
    db.run(f"""
        SELECT setseed({seed / 1000});
        CREATE TABLE odd AS SELECT {", ".join(rng.sample(columns, len(columns)))} FROM queries;
        ALTER TABLE odd DROP other_{rng.randrange(len(others))}, ADD cluster_number int,
                        ADD queued_repair_time int8 DEFAULT 9, ALTER query_id SET STORAGE external;
        UPDATE odd SET cluster_number = 1, queued_repair_time = 5000, query_id = query_id || '!' WHERE random() < 0.2;
        CREATE TABLE child (first int, LIKE odd);
        ALTER TABLE child INHERIT odd;
        WITH moved AS (DELETE FROM odd WHERE random() < 0.3 RETURNING *) INSERT INTO child SELECT 1, * FROM moved;
        CREATE VIEW through_executor AS SELECT * FROM odd WHERE query_id <> ''""")
    rows = "SELECT * FROM snowcost.allocate_hourly(%s, 'metering') ORDER BY query_id, hour_start, warehouse_id"
    direct = db.rows(rows, "odd")
    assert len(direct) > 100 and direct == db.rows(rows, "through_executor")
    db.run("DROP TABLE odd CASCADE")


def test_both_passes_see_the_statements_snapshot(db):
    make_history(db, 7)
    rows = "SELECT * FROM snowcost.allocate_hourly('queries', 'metering')"
    expected = db.rows(rows)
    reader = db.another()
    reader.run(f"BEGIN; DECLARE held CURSOR WITH HOLD FOR {rows}")
    db.run("DELETE FROM queries WHERE query_id LIKE '%1'")
    first = reader.rows("FETCH 3 FROM held")
    db.run("DELETE FROM queries")
    reader.run("COMMIT")
    assert first + reader.rows("FETCH ALL FROM held") == expected
    assert reader.connection.notices == []
    reader.close()


CALL = "snowcost.hourly_rates('counted', 'metering')"
PRICE = "snowcost.query_credits({}, warehouse_id, warehouse_size, start_time, end_time)"


@pytest.mark.parametrize("statement", [
    f"SELECT {PRICE.format(CALL)} FROM queries",
    f"SELECT {PRICE.format(CALL)} AS again, {PRICE.format(f'(SELECT {CALL})')} FROM queries"
    f" WHERE {PRICE.format(CALL)} > 0",
    f"SELECT {PRICE.format('rates')} FROM queries, LATERAL {CALL} AS rates",
    f"SELECT {PRICE.format('wrapped_rates()')} FROM queries",
    f"SELECT {PRICE.format('procedural_rates()')} FROM queries",
    f"DECLARE priced CURSOR FOR SELECT {PRICE.format(CALL)} FROM queries; FETCH 5 FROM priced; FETCH 5 FROM priced",
], ids=["argument", "several", "from", "sql", "plpgsql", "cursor"])
def test_rates_are_computed_once_per_statement(db, statement):
    make_history(db, 2, queries=50)
    db.run(f"""
        CREATE OR REPLACE FUNCTION announce() RETURNS boolean STABLE LANGUAGE plpgsql
        AS $$ BEGIN RAISE NOTICE 'read'; RETURN true; END $$;
        CREATE VIEW counted AS SELECT * FROM queries WHERE (SELECT announce());
        CREATE OR REPLACE FUNCTION wrapped_rates() RETURNS snowcost.rates STABLE LANGUAGE sql SET jit = off
        AS $$ SELECT {CALL} $$;
        CREATE OR REPLACE FUNCTION procedural_rates() RETURNS snowcost.rates LANGUAGE plpgsql
        AS $$ BEGIN RETURN {CALL}; END $$""")
    db.connection.notices.clear()
    db.run(statement)
    db.run(statement)
    assert db.connection.notices == ["NOTICE:  read\n"] * 2


@pytest.mark.parametrize("statement", [
    "SELECT {price} FROM queries",
    "SELECT warehouse_id, max({price}) FROM queries GROUP BY ROLLUP (1) HAVING min({price}) >= 0",
    "SELECT {price} + 1, count(*) FROM queries GROUP BY {price} HAVING {price} > 0 OR count(*) > 1",
    "SELECT DISTINCT {price}, rank() OVER (ORDER BY {price}) FROM queries",
    "SELECT credits FROM queries, LATERAL {price} AS credits",
    "SELECT (SELECT max({price}) FROM queries WHERE warehouse_id = metering.warehouse_id) FROM metering",
    "SELECT query_id FROM (TABLE queries UNION ALL TABLE queries) AS twice WHERE {price} > 0.1",
    "SELECT credits FROM metering LEFT JOIN (SELECT *, {price} AS credits FROM queries) AS q USING (warehouse_id)",
    "UPDATE queries SET query_id = query_id WHERE {price} > 0.1 RETURNING {price}",
])
def test_a_call_of_hourly_rates_may_stand_wherever_a_value_can(db, statement):
    make_history(db, 5, queries=50)
    call = "snowcost.hourly_rates('queries', 'metering')"
    value = f"'{db.value(f'SELECT {call}')}'::snowcost.rates"
    called, given = (collections.Counter(map(tuple, db.rows(statement.format(price=PRICE.format(rates)))))
                     for rates in (call, value))
    assert called == given and len(given) > 1


def test_rates_are_not_carried_in_every_row_nor_keep_workers_away(db):
    make_history(db, 2)
    call = "snowcost.hourly_rates('queries'::text::regclass, 'metering')"
    planner = db.another()
    planner.run(f"{IN_PARALLEL}; SET enable_hashagg = off")

    def plan(statement):
        return "\n".join(line for (line,) in planner.rows(f"EXPLAIN VERBOSE {statement}"))

    assert "Partial Aggregate" in plan(f"SELECT sum({PRICE.format(call)}) FROM queries")
    for prefix, source in [("", f"{call} AS given (rates)"), ("", f"(SELECT {call} AS rates LIMIT 1) AS given"),
                           (f"WITH given AS MATERIALIZED (SELECT * FROM {call} AS rates)", "given")]:
        sort = plan(f"{prefix} SELECT sum({PRICE.format('rates')}) FROM queries, {source} GROUP BY query_id")
        assert "rates" not in sort.split("->  Sort")[1].splitlines()[1]
    assert planner.value(f"""SELECT count({PRICE.format("given")}) FROM queries LEFT JOIN {call} AS given ON false
                             WHERE warehouse_size IS NOT NULL""") == 0
    planner.close()


def test_remembered_rates_follow_writes_rollbacks_and_settings(db):
    make_history(db, 3, queries=1)
    db.run("""
        UPDATE queries SET warehouse_id = 0, warehouse_size = 'Small', start_time = %s, end_time = %s;
        UPDATE metering SET credits_used_compute = 1;
        CREATE VIEW scaled AS SELECT warehouse_id, start_time,
            credits_used_compute * current_setting('test.scale')::int AS credits_used_compute FROM metering;
        CREATE FUNCTION price() RETURNS float8 LANGUAGE plpgsql AS $$ BEGIN
            RETURN snowcost.query_credits(snowcost.hourly_rates('queries', 'scaled'), 0, 'Small',
                                          '2024-06-01 00:00Z', '2024-06-01 01:00Z');
        END $$;
        CREATE FUNCTION prices() RETURNS SETOF float8 LANGUAGE plpgsql AS $$ BEGIN
            SET LOCAL test.scale = 1;
            RETURN NEXT price();
            SET LOCAL test.scale = 2;
            RETURN NEXT price();
            BEGIN
                UPDATE metering SET credits_used_compute = 5;
                RETURN NEXT price();
                RAISE division_by_zero;
            EXCEPTION WHEN division_by_zero THEN
                RETURN NEXT price();
            END;
        END $$""", ORIGIN, ORIGIN + HOUR)
    db.run(f"UPDATE queries SET {' = 0, '.join(WAITS)} = 0")
    assert db.value("SELECT array_agg(price) FROM prices() AS price") == [1, 2, 10, 2]


def test_stored_rates_survive_text_and_binary_copies(db, folder):
    make_history(db, 4)
    folder.chmod(0o777)
    db.run(f"""
        CREATE TABLE stored AS SELECT day, snowcost.hourly_rates('queries', 'metering', day, day + '1 day') AS rates
        FROM generate_series(%s::timestamptz, %s, '1 day') AS day;
        COPY stored TO '{folder}/stored' (FORMAT binary);
        TRUNCATE stored;
        COPY stored FROM '{folder}/stored' (FORMAT binary);
        UPDATE stored SET rates = rates::text::snowcost.rates""", ORIGIN, ORIGIN + 240 * HOUR)
    by_day = PRICED.replace("(SELECT snowcost.hourly_rates('queries', 'metering'))", "rates") + ", stored"
    assert credits_by_query(db, f"SELECT query_id, sum(credits) AS credits FROM ({by_day}) AS days GROUP BY 1") == \
        pytest.approx(allocated(db), abs=1e-9)


def test_a_changed_or_cut_rates_value_is_refused(db):
    make_history(db, 0, queries=5)
    value = bytes.fromhex(db.value("SELECT snowcost.hourly_rates('queries', 'metering', NULL, %s)", ORIGIN + HOUR))
    forgeries = [value[:at] for at in range(len(value))] + [value + b"\0"]
    forgeries += [value[:at] + bytes([value[at] ^ 1]) + value[at + 1:] for at in range(len(value))]
    for forgery in forgeries:
        with pytest.raises(psycopg2.errors.InvalidBinaryRepresentation):
            db.run("SELECT %s::snowcost.rates", forgery.hex())
    with pytest.raises(psycopg2.errors.CannotCoerce):
        db.run("SELECT %s::snowcost.rates", value)


def sealed(body):
    """A value with the right checksum, whatever it holds."""
    library = ctypes.CDLL(ctypes.util.find_library("xxhash"))
    library.XXH3_64bits.restype = ctypes.c_uint64
    return (struct.pack(">Q", library.XXH3_64bits(body, ctypes.c_size_t(len(body)))) + body).hex()


def rates_body(version=1, lists=1, hours=1, start=0, end=3_600_000_000, credits=8, run_time=4_000_000, name=0, place=0):
    """Warehouse 7 in the first hour of the year 2000."""
    return struct.pack(">BiiBqqdqiiiBqi", version, lists, hours, 0, start, end, credits, run_time,
                       1, 0, name, 1, 7, place)


def test_a_forged_rates_value_with_a_right_checksum_is_checked_all_the_same(db):
    price = "SELECT snowcost.query_credits(%s, 7, 'Small', '2000-01-01 00:00:00Z', '2000-01-01 00:00:01Z')"
    assert db.value(price, sealed(rates_body())) == 2
    for fault in [{"version": 2}, {"lists": 2 ** 30}, {"hours": -1}, {"hours": 2}, {"end": 0}, {"end": 2 ** 62},
                  {"start": -2 ** 63}, {"credits": -1}, {"credits": float("nan")}, {"run_time": -1},
                  {"name": -1}, {"name": 2 ** 30}, {"place": 1}, {"place": -2}]:
        with pytest.raises(psycopg2.errors.InvalidBinaryRepresentation):
            db.run(price, sealed(rates_body(**fault)))


@pytest.mark.parametrize("arguments", [
    "'', 1",
    "'', VARIADIC ARRAY[1]",
    "'', 1, 1, 1, 1, 1, now(), now(), 0, 0, 0, 0, 0",
    "'odd', ''::text, 1, ''::text, ''::text, 1, now(), now(), 0, 0, 0, 0, 0",
    "'samesamesamesame', ''::text, 1, ''::text, ''::text, 1, now(), now(), 0, 0, 0, 0, 0",
])
def test_the_aggregate_refuses_forged_arguments(db, arguments):
    with pytest.raises(psycopg2.errors.InvalidParameterValue):
        db.run(f"SELECT snowcost_internal.tally_runs({arguments})")


def test_a_standby_allocates():
    with Server() as primary, Server() as standby:
        db = primary.start().connect()
        db.run("CREATE EXTENSION snowcost")
        make_history(db, 6)
        expected = allocated(db)
        db.close()
        primary.stop()
        shutil.rmtree(standby.folder / "data")
        subprocess.run(["cp", "-a", primary.folder / "data", standby.folder], check=True)
        (standby.folder / "data" / "standby.signal").touch()
        standby.configure(unix_socket_directories=standby.folder)

        db = standby.start().connect()
        assert db.value("SELECT pg_is_in_recovery()")
        db.run(IN_PARALLEL)
        assert allocated(db) == pytest.approx(expected)
        assert credits_by_query(db, PRICED) == pytest.approx(expected)
        db.close()


def test_real_week(db, real_data):
    for table in ("query_history", "warehouse_metering_history"):
        with open(real_data("real-week") / f"{table}.csv") as file, db.connection.cursor() as cursor:
            names = next(csv.reader([file.readline()]))
            columns = (f'"{name}" {"timestamptz" if name in ("START_TIME", "END_TIME") else "text"}' for name in names)
            db.run(f"CREATE TABLE {table} ({', '.join(columns)})")
            cursor.copy_expert(f"COPY {table} FROM STDIN (FORMAT csv)", file)
    credits = dict(db.rows("""SELECT status, sum(credits) FROM snowcost.allocate_hourly('query_history',
                              'warehouse_metering_history') WHERE credits IS NOT NULL GROUP BY status"""))
    assert credits == pytest.approx({"allocated": 8.464999999, "no_queries": 0.493611112}, abs=1e-10)
