"""The reports add up: to each other, to the simulator's bill, and to a real account's meter."""

import csv
import random
import re
from collections import defaultdict
from datetime import date, timedelta
from decimal import ROUND_HALF_UP, Decimal

import pytest

from support import simulate

DIMENSIONS = ["account", "warehouse", "user", "role", "database", "query_type", "pattern", "source", "asset",
              "procedure", "team", "day", "app"]
START = date(2025, 5, 27)
DAYS = 10
WHOLE = (START, START + timedelta(DAYS))


def near(value):
    return pytest.approx(value, abs=Decimal("0.001"))


def read(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def sums(rows, key, column):
    totals = defaultdict(Decimal)
    for row in rows:
        totals[row[key]] += Decimal(row[column])
    return totals


def by_day(db, view, column):
    return dict(db.rows(f"SELECT usage_date::text, sum({column}) FROM snowcost.{view} GROUP BY 1"))


def by_currency(db, source, *arguments):
    """Totals under the keys (currency, "credits") and (currency, "cost")."""
    rows = db.rows(f"SELECT currency, coalesce(sum(credits), 0) AS credits, sum(cost) AS cost "
                   f"FROM snowcost.{source} GROUP BY 1", *arguments)
    return {(row.currency, unit): getattr(row, unit) for row in rows for unit in ("credits", "cost")
            if getattr(row, unit) is not None}


def bill(db, since, until):
    return by_currency(db, "reconciliation WHERE usage_date >= %s AND usage_date < %s", since, until)


def add_random_rules(db, rng):
    choices = {
        "user_name": ["%_SVC", "analyst_0%", "DBT%"], "warehouse_name": ["BI%", "%_WH", "LEGACY_WH"],
        "database_name": ["ANALYTICS", "RAW%"], "role_name": ["%A%"], "source": ["dbt", "looker"], "asset": ["%o%"],
        "query_tag": ["%a%"], "account": ["ONE", "TWO"],
    }
    for _ in range(10):
        rule = {column: rng.choice(choices[column]) for column in rng.sample(sorted(choices), rng.randint(1, 2))}
        rule.update(team=rng.choice("abcdefg"), priority=rng.randrange(3))
        if rng.random() < 0.4:
            rule[rng.choice(["valid_from", "valid_until"])] = START + timedelta(rng.randrange(DAYS))
        db.run(f"INSERT INTO snowcost.team_rules ({', '.join(rule)}) VALUES %s", tuple(rule.values()))


@pytest.fixture(params=[1, 2, 3])
def books(request, db, folder):
    """Two accounts over a month's end: one billed; one priced by hand, from a random day, in odd currencies."""
    rng = random.Random(request.param)
    for account in ("ONE", "TWO"):
        exports = simulate(folder / account, "--seed", rng.randrange(1000), "--account", account,
                           "--start", START, "--days", DAYS, "--queries", 3000)
        if account == "TWO":
            (exports / "rate_sheet_daily.csv").unlink()
            (exports / "usage_in_currency_daily.csv").unlink()
        db.run("SELECT * FROM snowcost.load(%s, %s)", str(exports), account)
    # Without the allowance, queries pay for cloud services.
    db.run("""UPDATE snowcost_internal.metering_daily_history
              SET credits_billed = credits_used, credits_adjustment_cloud_services = 0 WHERE account_id = 2""")
    for step in rng.sample(range(1, DAYS), 3) + [0] * (request.param > 1):
        for service in (None, "STORAGE", "CLOUD_SERVICES"):
            db.run("INSERT INTO snowcost.prices VALUES ('TWO', %s, %s, %s, %s)", service, START + timedelta(step),
                   round(rng.uniform(1, 30), 2), rng.choice(["EUR", "USD"]) if request.param == 2 else "USD")
    add_random_rules(db, rng)
    db.run("SELECT snowcost.configure('attribution_model', %s)", "causal" if request.param == 3 else "hourly")
    db.run("SELECT snowcost.refresh()")
    return db, rng


def check_every_dimension_gives_the_bill(db, since, until):
    whole = bill(db, since, until)
    queries = db.value("""SELECT count(*) FROM snowcost.query_history
                          WHERE (start_time AT TIME ZONE 'UTC')::date <@ daterange(%s, %s)""", since, until)
    assert queries > 0
    for dimension in DIMENSIONS:
        assert by_currency(db, "cost_by(%s, %s, %s)", dimension, since, until) == near(whole), dimension
        assert db.row("""SELECT sum(queries), count(*) FILTER (WHERE value = '(no_query_detail)')
                         FROM snowcost.cost_by(%s, %s, %s)""", dimension, since, until) == (queries, 0), dimension


def check_each_value_has_its_queries(db):
    columns = {"user": "user_name", "role": "role_name", "query_type": "query_type", "source": "source",
               "asset": "asset", "procedure": "procedure", "pattern": "pattern", "app": "metadata ->> 'app'"}
    for dimension, column in columns.items():
        found = db.rows("SELECT * FROM snowcost.cost_by(%s, account => 'ONE') WHERE queries > 0", dimension)
        expected = db.rows(f"""SELECT coalesce({column}, '(none)'), count(*), coalesce(sum(cost), 0) AS cost
                               FROM snowcost.query_history_enriched WHERE account = 'ONE' GROUP BY 1""")
        assert {row.value: (row.queries, row.cost or 0) for row in found} == {
            value: (queries, near(cost)) for value, queries, cost in expected}, dimension


def check_teams_match_the_rules(db):
    """Against the rules applied here, query by query, with regular expressions."""
    rules = db.rows("SELECT * FROM snowcost.team_rules ORDER BY priority, rule_id")
    columns = ["account", "user_name", "role_name", "warehouse_name", "database_name", "source", "asset", "query_tag"]

    def applies(rule, query):
        pairs = [(getattr(rule, column), getattr(query, column)) for column in columns]
        return rule.valid_from <= query.day < rule.valid_until and all(
            pattern is None or value is not None and re.fullmatch(pattern.replace("%", ".*"), value, re.I | re.S)
            for pattern, value in pairs)

    expected = defaultdict(int)
    for query in db.rows(f"""SELECT {', '.join(columns)}, (start_time AT TIME ZONE 'UTC')::date AS day, count(*) AS runs
                             FROM snowcost.query_history_enriched GROUP BY {', '.join(columns)}, day"""):
        expected[next((rule.team for rule in rules if applies(rule, query)), "(unowned)")] += query.runs
    assert len(expected) > 1
    found = db.rows("SELECT value, sum(queries) FROM snowcost.cost_by('team') WHERE queries > 0 GROUP BY 1")
    assert dict(found) == expected

    team = max(expected, key=expected.get)
    share = by_currency(db, "cost_by('team') WHERE value = %s", team)
    for dimension in ("user", "day", "pattern", "database"):
        assert by_currency(db, "cost_by(%s, team => %s)", dimension, team) == near(share), dimension


def check_statements_equal_the_bill(db, month, next_month):
    cents = {currency: cost.quantize(Decimal("0.01"), ROUND_HALF_UP)
             for (currency, unit), cost in bill(db, month, next_month).items() if unit == "cost"}
    exact = {(row.value, row.currency): row.cost
             for row in db.rows("SELECT * FROM snowcost.cost_by('team', %s, %s)", month, next_month)}
    for spread in (False, True):
        statements = db.rows("SELECT * FROM snowcost.chargeback(%s, %s) WHERE currency IS NOT NULL", month, spread)
        assert sums((row._asdict() for row in statements), "currency", "cost") == cents
        for row in statements:
            assert row.cost == row.query_cost + row.storage_cost + row.other_cost + row.spread_cost
            assert abs(row.cost - row.spread_cost - exact[row.team, row.currency]) < (0.03 if spread else 0.01)


def check_reasons_sum_to_the_change(db, before, after):
    old, new = bill(db, *before), bill(db, *after)
    change = {key: new.get(key, 0) - old.get(key, 0) for key in old | new}
    if (None, "credits") in change:  # partly priced, and so told in credits
        change = {(None, "credits"): sum(value for (_, unit), value in change.items() if unit == "credits")}
    for n in (3, None):
        reasons = by_currency(db, "spend_change(daterange(%s, %s), daterange(%s, %s), %s)", *before, *after, n)
        assert reasons == near(change)


def check_top_patterns_match_the_queries(db):
    top = db.rows("SELECT * FROM snowcost.top_patterns(n => 20, account => 'ONE')")
    expected = db.rows("""
        SELECT fingerprint, count(*) AS runs, sum(cost) AS cost, max(start_time) AS latest
        FROM snowcost.query_cost WHERE account = 'ONE' GROUP BY 1 ORDER BY 3 DESC NULLS LAST LIMIT 20""")
    starts = dict(db.rows("SELECT query_id, start_time FROM snowcost.query_history WHERE account = 'ONE'"))
    assert [(row.fingerprint, row.runs, row.cost, starts[row.latest_query_id]) for row in top] == [
        (row.fingerprint, row.runs, near(row.cost), row.latest) for row in expected]
    for row in top:
        assert abs(row.annual_cost - row.cost * 365 / DAYS) < 0.01


def test_the_parts_add_up(books):
    db, rng = books
    cut = START + timedelta(rng.randrange(3, DAYS - 2))
    check_every_dimension_gives_the_bill(db, START + timedelta(rng.randrange(2)), cut)
    check_each_value_has_its_queries(db)
    check_teams_match_the_rules(db)
    check_statements_equal_the_bill(db, date(2025, 5, 1), date(2025, 6, 1))
    check_statements_equal_the_bill(db, date(2025, 6, 1), date(2025, 7, 1))
    check_reasons_sum_to_the_change(db, (START, cut), (cut, WHOLE[1]))
    check_top_patterns_match_the_queries(db)


def test_every_report_says_that_days_await_a_refresh(db, folder):
    db.run("SELECT snowcost.load(%s)", str(simulate(folder, "--days", 2, "--queries", 200)))
    reports = ["query_cost", "query_history_enriched", "reconciliation", "daily_spend", "top_patterns()",
               "chargeback()", "spend_change()", "cost_by('user')", "cost_by('day')", "cost_by('pattern')"]
    for stale in (True, False):
        for report in reports:
            db.connection.notices.clear()
            db.run(f"SELECT * FROM snowcost.{report}")
            assert any("await a refresh" in notice for notice in db.connection.notices) == stale, report
        db.run("SELECT snowcost.refresh()")


@pytest.mark.parametrize("price", [0, 3])
def test_the_top_of_many_keys_is_that_of_plain_sql(db, price):
    """Enough keys for several ranges, with ties, and with steady small ones that beat large one-offs."""
    db.run("""CREATE TABLE entries AS
              SELECT day, hashint8extended(key, 1) AS key,
                     (abs(hashint8(key * 31 + day)) % 8 + 1)
                     * CASE WHEN key > 300 THEN 3 ELSE 1 END / 4.0::float8 AS credits
              FROM generate_series(1, 6) AS day, generate_series(1, 20000) AS key
              WHERE key <= 300 OR key % 6 + 1 = day""")
    for top in (1, 50, 700, None):
        found = db.rows("""
            SELECT key, credits FROM unnest((
                SELECT snowcost_internal.sum_rollups(keys, NULL, credits, NULL, NULL, ARRAY[%s, NULL, NULL]::float8[],
                                                     NULL, NULL, NULL, NULL, %s)
                FROM (SELECT array_agg(key ORDER BY key) AS keys, array_agg(credits ORDER BY key) AS credits
                      FROM entries GROUP BY day) AS days))
            ORDER BY 2 DESC, 1""", price, top)
        assert found == db.rows("SELECT key, sum(credits) FROM entries GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT %s", top)


def test_reconciliation_equals_the_simulated_bill(sample, sample_exports):
    credits = sums(read(sample_exports / "metering_daily_history.csv"), "USAGE_DATE", "CREDITS_BILLED")
    money = sums(read(sample_exports / "usage_in_currency_daily.csv"), "USAGE_DATE", "USAGE_IN_CURRENCY")
    for view in ("reconciliation", "daily_spend"):
        assert by_day(sample, view, "credits") == credits
        assert by_day(sample, view, "cost") == money
    # Not by way of the difference lines: those hold only Snowflake's rounding to cents.
    assert sample.rows("""SELECT * FROM snowcost.reconciliation
                          WHERE line = 'metering_difference'
                             OR line = 'billing_difference' AND abs(cost) > 0.011""") == []

    # The rate sheet alone comes to the same.
    sample.run("DELETE FROM snowcost_internal.usage_in_currency_daily")
    assert by_day(sample, "reconciliation", "cost") == pytest.approx(money, abs=Decimal("0.04"))


def test_each_real_day_equals_its_billed_credits(db, real_data):
    exports = real_data("real-week")
    db.run("SELECT * FROM snowcost.load(%s)", str(exports))
    db.run("SELECT snowcost.refresh()")
    billed = sums(read(exports / "metering_daily_history.csv"), "USAGE_DATE", "CREDITS_BILLED")
    assert len(billed) == 8
    for model in ("hourly", "causal"):
        db.run("SELECT snowcost.configure('attribution_model', %s)", model)
        assert by_day(db, "reconciliation", "credits") == billed
        assert db.rows("SELECT * FROM snowcost.reconciliation WHERE line = 'metering_difference'") == []


def test_costs_become_numeric_as_by_the_cast(db):
    db.run("SELECT setseed(0.1)")
    assert db.value("""
        SELECT count(*) FILTER (WHERE snowcost_internal.float_as_numeric(value)::text = value::numeric::text)
        FROM (SELECT (random() - 0.1) * 10 ^ (n % 30 - 12) FROM generate_series(1, 30000) AS n
              UNION ALL SELECT n / 8::float8 * 10 ^ (n % 20 - 10) FROM generate_series(1, 1000) AS n
              UNION ALL SELECT unnest('{0, -0, 1, 1e14, 1e15, 0.9999999999999999, NaN, Infinity}'::float8[])
        ) AS samples (value)""") == 31008
