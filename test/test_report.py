"""The page as Chromium shows it, and the terminal summary."""

import re
import subprocess
from decimal import ROUND_HALF_UP, Decimal

import pytest

from browser import CHROMIUM, Browser
from support import PROJECT, simulate

JUNE = "usage_date >= '2025-06-01' AND usage_date < '2025-07-01'"
HOSTILE = "\"'></title></style></svg></pre><img src=missing.png onerror=alert(1)><script>alert(1)</script>&lt;%s"
HOSTILE += "W" * 60
METER = "START_TIME,END_TIME,WAREHOUSE_NAME,CREDITS_USED_COMPUTE\n2025-05-01 08:00:00,2025-05-01 09:00:00,W,2\n"

# Text that leaves its card or is squeezed to nothing. Lines cut with an ellipsis are meant.
OVERFLOW = """
    document.querySelectorAll('details').forEach(e => e.open = true);
    [...document.querySelectorAll('main *')].filter(e => {
        const own = e.getBoundingClientRect();
        const card = (e.closest('section, .tile') ?? document.body).getBoundingClientRect();
        const spills = !e.closest('svg') && e.clientWidth && e.scrollWidth > e.clientWidth + 1
            && getComputedStyle(e).textOverflow != 'ellipsis';
        return spills || own.height && (own.left < card.left || own.right > Math.min(card.right, innerWidth) + 0.5)
            || e.matches('td, th') && own.width < 24;
    }).map(e => e.outerHTML.slice(0, 100))"""


@pytest.fixture(scope="module")
def browser():
    browser = Browser() if CHROMIUM else pytest.skip("Chromium is not installed")
    yield browser
    browser.close()


def show(browser, database, arguments=""):
    """Opens a page, which must fit a laptop and a phone and ask for nothing."""
    browser.open(database.value(f"SELECT snowcost.report_html({arguments})"))
    for width in (375, 768, 1440):
        browser.resize(width)
        assert browser.evaluate(OVERFLOW) == [], width
    assert len(browser.seen("Network.requestWillBeSent")) == 1
    assert browser.seen("Log.entryAdded") == []
    assert browser.each("script, img, link, iframe, [style], [onerror]") == []
    assert len(browser.each("section")) == 11
    return browser


def text(page, selector):
    (only,) = page.each(selector)
    return only


def table(page, selector):
    cells = "[e.querySelector('div'), ...[...e.cells].slice(1)].map(c => c.textContent)"
    return page.each(f"{selector} tbody tr", cells)


def rounded(number, places=0):
    return f"{Decimal(number).quantize(Decimal(10) ** -places, ROUND_HALF_UP):,}"


def dollars(number, places=0):
    return f"${rounded(number, places)}".replace("$-", "-$")


def spend(database, first, last):
    return [day.sum for day in database.rows("""
        SELECT sum(cost) FROM snowcost.daily_spend WHERE usage_date BETWEEN %s AND %s
        GROUP BY usage_date ORDER BY usage_date""", first, last)]


def test_spend_matches_the_views(browser, sample):
    page = show(browser, sample)
    days = spend(sample, "2025-06-01", "2025-06-30")
    before = sum(spend(sample, "2025-05-02", "2025-05-31"))
    assert text(page, "#total strong") == dollars(sum(days))
    assert text(page, "#difference strong") == "+" + dollars(sum(days) - before)
    assert text(page, "#difference small").endswith(dollars(before))
    assert [tip.split(": ")[1] for tip in page.each("#daily title")] == [dollars(cost) for cost in days]

    # The tallest column, read off the axis as a reader would.
    zero, *_, top = page.each("#daily line", "e.getBoundingClientRect().top")
    peak = min(page.each("#daily path", "e.getBoundingClientRect().top"))
    axis = float(re.sub(r"[$,]", "", page.each("#daily .y")[-1]))
    assert axis * (zero - peak) / (zero - top) == pytest.approx(float(max(days)), rel=0.01)

    reasons = sample.rows(
        "SELECT sum(cost) FROM snowcost.spend_change() GROUP BY reason HAVING abs(sum(cost)) > 0.01 ORDER BY 1 DESC")
    assert [cost.lstrip("+") for _, cost in table(page, "#change")] == [dollars(row.sum) for row in reasons]

    lines = {label: cells for label, *cells in table(page, "#reconciliation")}
    queries = sample.row(f"""SELECT sum(credits) AS credits, sum(cost) AS cost FROM snowcost.reconciliation
                             WHERE {JUNE} AND line = 'queries' AND service = 'WAREHOUSE_METERING'""")
    billed = sample.value(f"SELECT sum(usage_in_currency) FROM snowcost.usage_in_currency_daily WHERE {JUNE}")
    assert lines["Warehouses: queries"] == [rounded(queries.credits, 2), dollars(queries.cost, 2)]
    assert lines["Total"][1] == dollars(billed, 2) == "$" + lines["Billed amounts"][0]
    assert text(page, "#reconciliation .lead").startswith("Yes")
    sample.run("""UPDATE snowcost_internal.metering_daily_history SET credits_billed = 2 * credits_billed
                  WHERE usage_date = '2025-06-03'""")
    assert "Not fully" in sample.value("SELECT snowcost.report_html()")


def test_the_other_sections_match_the_views(browser, sample):
    sample.run(
        "INSERT INTO snowcost.team_rules (team, role_name) VALUES ('Data', 'TRANSFORMER'), ('Finance', 'FINANCE')")
    page = show(browser, sample)
    # The backfill ran on one day, so it has no yearly cost.
    assert [(runs, cost, year) for _, runs, _, cost, year in table(page, "#patterns")] == [
        (rounded(row.runs), dollars(row.cost), "\N{EN DASH}" if "BACKFILL" in row.pattern else dollars(row.annual_cost))
        for row in sample.rows("SELECT * FROM snowcost.top_patterns(n => 10)")]
    for dimension, count in (("asset", 8), ("team", 2)):
        assert [row[:2] for row in table(page, f"#{dimension}s")][:count] == [
            [row.value, dollars(row.cost)]
            for row in sample.rows("SELECT * FROM snowcost.cost_by(%s) WHERE value !~ '^[(]'", dimension)][:count]

    advice = sample.rows("SELECT * FROM snowcost.recommendations")
    assert page.each(".advice pre") == [row.statement for row in advice]
    assert page.each(".saving strong") == [dollars(row.monthly_saving) for row in advice if row.monthly_saving]
    assert text(page, "#saving strong") == dollars(sum(row.monthly_saving or 0 for row in advice))
    sure = sum(row.monthly_saving or 0 for row in advice if row.confidence == "high")
    assert text(page, "#saving small") == f"a month; {dollars(sure)} with high confidence"

    warehouses = sample.rows(f"""
        SELECT warehouse_name, sum(cost) AS cost, sum(idle_credits + always_on_credits) AS idle,
               sum(metered_credits) AS metered
        FROM snowcost.warehouse_usage WHERE {JUNE} GROUP BY 1 HAVING sum(cost) > 0""")
    costs = [lead.split(", ")[0] for lead in page.each("#warehouses article .lead")]
    assert sorted(zip(page.each("#warehouses h3"), costs)) == sorted(
        (row.warehouse_name, dollars(row.cost)) for row in warehouses)
    idle = sum(row.idle for row in warehouses) / sum(row.metered for row in warehouses)
    assert text(page, "#idle strong") == f"{idle:.0%}"
    minute = sample.row("SELECT * FROM snowcost.simulate_warehouse('BI_WH', 60)")
    assert f"{dollars(minute.cost)}, {minute.resumes:,} resumes" in page.each("#warehouses title")

    failsafe = sample.value("SELECT sum(failsafe_bytes) / 2 ^ 40::numeric FROM snowcost.table_storage_cost")
    assert ["Fail-safe", f"{rounded(failsafe, 2)} TB"] in [row[:2] for row in table(page, "#storage")]
    hits = sample.value(
        "SELECT count(*) FROM snowcost.query_cost WHERE served_from = 'result_cache' AND start_time >= '2025-06-01Z'")
    assert ["The result cache", rounded(hits)] in [row[:2] for row in table(page, "#caches")]
    repeats = sample.row("SELECT * FROM snowcost.top_missed_reuse(n => 0) WHERE cause = 'identical_text'")
    assert ["With the same text", rounded(repeats.runs), dollars(repeats.cost)] in table(page, "#caches")


def test_a_month_in_progress_is_compared_with_as_many_days(browser, sample):
    page = show(browser, sample, "'2025-06-21', '2025-07-21'")
    before = sum(spend(sample, "2025-06-11", "2025-06-20"))
    assert text(page, "header p").startswith("21 Jun 2025 to 30 Jun 2025")
    assert text(page, "#difference small").endswith(dollars(before))


def test_the_page_ignores_the_connections_settings_and_writes_nothing(sample):
    plain = sample.value("SELECT snowcost.report_html()")
    sample.run("""SET TimeZone = 'Pacific/Kiritimati'; SET DateStyle = 'German'; SET search_path = '';
                  SET enable_hashagg = off;
                  SET default_transaction_read_only = on""")
    assert sample.value("SELECT snowcost.report_html()") == plain


def test_names_stay_text_and_values_stay_out(browser, db, folder):
    simulate(folder, "--days", 8, "--queries", 5000)
    quoted = HOSTILE.replace('"', '""')
    names = "LEGACY_WH|MONITORING_WH|TRANSFORM_WH|MONITOR_SVC|ORDER_LINES_WIDE|FINANCE|SIMULATED|AUTO_CLUSTERING"
    for path in folder.glob("*.csv"):
        content = re.sub(f'(?<=[,\n])"?({names})"?(?=,)', lambda name: f'"{name[1]}{quoted}"', path.read_text())
        content = content.replace("is_deleted = false", f"""x = 'secret' /* secret */ or ""{quoted[2:]}"" = 1""")
        path.write_text(content.replace("model.shop.fct_orders", HOSTILE[2:]))
    db.run("SELECT * FROM snowcost.load(%s)", str(folder))
    db.run("INSERT INTO snowcost.team_rules (team, role_name) VALUES (%s, 'MONITOR')", "\x01\u202e" + HOSTILE)
    db.run("INSERT INTO snowcost.prices (account, price) VALUES (%s, 1)", HOSTILE)
    db.run("SELECT snowcost.refresh()")

    page = show(browser, db, "since => '2025-05-05', notice => '<img src=missing.png>'")
    for place in ("title", "header", "#daily", "#recommendations", "#patterns", "#assets", "#teams", "#warehouses",
                  "#storage", "#reconciliation", "#health"):
        assert "</svg></pre><img" in page.each(place)[0].lower(), place
    assert text(page, ".notice") == "<img src=missing.png>"
    assert table(page, "#teams")[0][0].startswith("\ufffd\ufffd" + HOSTILE[:50])
    assert "secret" not in page.evaluate("document.documentElement.outerHTML").lower()


def test_one_failed_query_on_a_thursday_morning(browser, db, folder):
    (folder / "meter.csv").write_text(METER)
    (folder / "queries.csv").write_text(
        "QUERY_ID,QUERY_TEXT,QUERY_TAG,EXECUTION_STATUS,ERROR_MESSAGE,USER_NAME,WAREHOUSE_NAME,WAREHOUSE_SIZE,"
        "START_TIME,END_TIME\n"
        "q,call load('secret') -- secret,owner=secret,FAIL,secret,(EU) Ann (old),W,Small,"
        "2025-05-01 08:00:00,2025-05-01 09:00:00\n"
        "r,call unmetered(),,SUCCESS,,BOB,V,Small,2025-05-01 12:00:00,2025-05-01 13:00:00\n")
    db.run("SELECT * FROM snowcost.load(%s, timezone => 'UTC'); SELECT snowcost.refresh()", str(folder))
    page = show(browser, db)
    assert table(page, "#teams") == [["(EU) Ann (old)", "2.00", "100%"]]
    metered, unmetered = table(page, "#patterns")
    assert metered == ["CALL LOAD(?)", "1", "1 h", "2.00"]
    # Its estimate from run time must not stand among metered amounts.
    assert unmetered[0] == "CALL UNMETERED()" and unmetered[3] != "2.00"
    assert "secret" not in page.evaluate("document.documentElement.outerHTML").lower()

    # Hour 80 of the week, ten units an hour, is busy up to the top of the axis.
    week = "#warehouses figure:first-child"
    assert page.each(f"{week} path", "[e.classList[0], e.getBBox().x, e.getBBox().height]") == [["s1", 800, 1000]]
    assert page.each(f"{week} .y")[-1] == "2.0"


def test_an_empty_database_says_what_to_load(browser, db):
    page = show(browser, db)
    assert len([advice for advice in page.each("section .empty") if re.search(r"Load [A-Z_]{10}", advice)]) == 10
    assert not re.search(r"\d", "".join(page.each(".tile")))


@pytest.mark.parametrize("views", ["query_history", "warehouse_metering_history", "metering_daily_history",
                                   "table_storage_metrics", "usage_in_currency_daily"])
def test_one_export_alone_makes_a_page(browser, db, folder, views):
    db.run("SELECT * FROM snowcost.load(%s)", str(simulate(folder, "--days", 3, "--queries", 2000, "--views", views)))
    db.run("SELECT snowcost.refresh()")
    page = show(browser, db)
    filled = {"query_history": "#patterns tr", "table_storage_metrics": "#storage tr"}.get(views, "#daily path")
    assert page.each(filled) and page.each("#change .empty")


def test_the_real_week_speaks_in_credits(browser, db, real_data):
    db.run("SELECT * FROM snowcost.load(%s)", str(real_data("real-week")))
    db.run("SELECT snowcost.refresh()")
    page = show(browser, db)
    billed = db.value("SELECT sum(credits_billed) FROM snowcost.metering_daily_history")
    assert text(page, "#total strong") == f"{rounded(billed, 2)} credits"
    assert text(page, "#idle strong") == "94%"
    assert "$" not in text(page, ".tiles") + text(page, "#daily") + text(page, "#recommendations")
    warnings = db.value("SELECT count(*) FROM snowcost.health WHERE severity = 'warning'")
    assert len(page.each(".is-warning")) == warnings > 0


def test_accounts_add_up_and_currencies_do_not(browser, db, folder):
    for seed, account in enumerate(("EAST", "WEST"), 1):
        simulate(folder / account, "--seed", seed, "--days", 8, "--queries", 5000,
                 "--views", "query_history,warehouse_metering_history")
        db.run("SELECT * FROM snowcost.load(%s, %s)", str(folder / account), account)
    db.run("SELECT snowcost.refresh()")
    east, west = (row.sum for row in db.rows(
        "SELECT sum(credits) FROM snowcost.daily_spend GROUP BY account ORDER BY account"))

    db.run("INSERT INTO snowcost.prices (account, price, currency) VALUES ('EAST', 2, 'USD')")
    assert text(show(browser, db), "#total small") == f"{dollars(2 * east)} and {rounded(west)} credits without a price"

    db.run("INSERT INTO snowcost.prices (account, price, currency) VALUES ('WEST', 4, 'USD')")
    page = show(browser, db)
    assert text(page, "#total strong") == dollars(2 * east + 4 * west)
    assert {"BI_WH in EAST", "BI_WH in WEST"} < set(page.each("#warehouses h3"))

    db.run("UPDATE snowcost.prices SET currency = 'EUR' WHERE account = 'WEST'")
    page = show(browser, db)
    assert text(page, "#total strong") == f"{rounded(east + west)} credits"
    assert text(page, "#total small") == f"{rounded(4 * west)} EUR and {dollars(2 * east)}"
    euros, usd = (row.sum for row in db.rows("""SELECT sum(monthly_saving) FROM snowcost.recommendations
                                                WHERE currency IS NOT NULL GROUP BY currency ORDER BY currency"""))
    assert text(page, "#saving strong") == f"{rounded(euros)} EUR + {dollars(usd)}"
    assert text(show(browser, db, "since => '2025-05-05'"), "#difference strong").endswith(" credits")

    page = show(browser, db, "account => 'WEST'")
    assert text(page, "#total strong") == f"{rounded(4 * west)} EUR"
    assert "EAST" not in text(page, "main")


def test_a_page_read_before_a_refresh_says_so(browser, db, folder):
    db.run("SELECT * FROM snowcost.load(%s)", str(simulate(folder, "--days", 2, "--queries", 1000)))
    page = show(browser, db)
    assert page.each(".alert") and "Awaiting refresh" in text(page, "#health")
    assert len([notice for notice in db.connection.notices if "a refresh" in notice]) == 1


def summarize(database, folder, **variables):
    database.run("DROP EXTENSION snowcost CASCADE")
    variables = {"exports": folder, "timezone": "", "credit_price": "", "simulated": "false",
                 "page": folder / "report.html", **variables}
    command = ["psql", "-Xq", "-v", "ON_ERROR_STOP=1", *(f"--set={name}={value}" for name, value in variables.items()),
               "-f", PROJECT / "tools" / "report.sql", database.name]
    return subprocess.run(command, capture_output=True, text=True)


def test_the_summary_of_a_simulation_is_labelled(db, folder):
    result = summarize(db, simulate(folder, "--days", 8, "--queries", 5000), simulated="true")
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.startswith("SIMULATED")
    assert dollars(db.value("SELECT sum(usage_in_currency) FROM snowcost.usage_in_currency_daily")) in result.stdout
    assert "LEGACY_WH" in result.stdout and max(map(len, result.stdout.splitlines())) <= 110
    assert '<p class="notice">SIMULATED' in (folder / "report.html").read_text()


@pytest.mark.parametrize("variables, expected", [
    ({}, "TIMEZONE=UTC"),
    ({"timezone": "UTC", "credit_price": ".50"}, "CREDIT_PRICE=2.50"),
    ({"timezone": "UTC", "credit_price": "three"}, "invalid value for CREDIT_PRICE"),
    ({"timezone": "Mars\x1b[2J\u202e"}, "Mars?[2J "),
    ({"timezone": "UTC", "credit_price": "2.50"}, "Total, 1 May 2025: $5.00 (2.00 credits; no storage is included)"),
])
def test_the_summary_speaks_of_makes_variables(db, folder, variables, expected):
    (folder / "meter.csv").write_text(METER)
    result = summarize(db, folder, **variables)
    assert expected in result.stdout + result.stderr
    assert (result.returncode == 0) == (folder / "report.html").exists() == expected.startswith("Total")
    assert "SIMULATED" not in result.stdout and str(folder) not in result.stderr
