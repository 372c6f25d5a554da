"""Billed days that are split across files or restated come out the same in any order, or health says why not."""

import itertools
from datetime import date, timedelta

import pytest

HEADER = "USAGE_DATE,USAGE_TYPE,BALANCE_SOURCE,CONTRACT_NUMBER,USAGE,USAGE_IN_CURRENCY,CURRENCY\n"
BY_DAY = """SELECT extract(day FROM usage_date)::integer, sum(usage_in_currency)
            FROM snowcost.usage_in_currency_daily GROUP BY 1"""
SPLIT, AGE, FILTERED = "bill split or restated", "bill of unknown age", "bill restated or filtered"


def load(db, folder, export):
    """Rows of "day type balance contract usage amount", and after an @ its as_of, counted from 1 June."""
    rows, _, made = export.partition(" @")
    as_of = date(2024, 5, 31) + timedelta(int(made)) if made else None
    (folder / "f").write_text(HEADER + "".join(f"2024-06-0{','.join(row.split())},USD\n" for row in rows.split(";")))
    return db.row("SELECT * FROM snowcost.load(%s, as_of => %s)", str(folder / "f"), as_of)


def problems(db):
    return sorted(row.problem for row in db.rows("SELECT problem FROM snowcost_internal.load_health"))


CASES = {
    "split by service": (["1 compute capacity A 10 20", "1 storage capacity A 1 23"], {1: 43}, []),
    "split by balance": (["1 compute capacity A 10 20", "1 compute overage A 10 30"], {1: 50}, [SPLIT]),
    "split by balance, dated": (["1 compute capacity A 10 20 @31", "1 compute overage A 10 30 @31"], {1: 50}, []),
    "split by contract, ending on different days": (
        ["1 compute capacity A 10 20; 2 compute capacity A 4 8", "2 compute capacity B 6 9; 3 compute capacity B 2 3"],
        {1: 20, 2: 17, 3: 3}, [SPLIT]),
    "split by alternate days": (
        ["1 compute capacity A 1 2; 3 compute capacity A 1 2", "2 compute capacity A 2 4"], {1: 2, 2: 4, 3: 2}, []),
    "a row is removed": (
        ["1 compute capacity A 10 20; 1 snowpipe capacity A 1 2",
         "1 compute capacity A 10 20; 2 snowpipe capacity A 3 6"], {1: 20, 2: 6}, []),
    "a service is removed, or filtered out": (
        ["1 compute capacity A 10 20; 1 snowpipe capacity A 1 2",
         "1 compute capacity A 10 20; 2 compute capacity A 3 6"], {1: 20, 2: 6}, [FILTERED]),
    "a balance is removed, or filtered out": (
        ["1 compute capacity A 10 20; 1 compute overage A 1 3",
         "1 compute capacity A 10 20; 2 compute capacity A 3 6"], {1: 20, 2: 6}, [FILTERED]),
    "a day is removed, or filtered out": (
        ["1 compute capacity A 1 2; 2 compute capacity A 2 4", "1 compute capacity A 1 2; 3 compute capacity A 3 6"],
        {1: 2, 3: 6}, [FILTERED]),
    "money without usage is removed, or filtered out": (
        ["1 compute capacity A 5 10; 1 compute rebate A 0 -4", "1 compute capacity A 5 10; 2 compute capacity A 5 10"],
        {1: 10, 2: 10}, [FILTERED]),
    "overage joins capacity": (
        ["1 compute capacity A 10 20; 1 compute overage A 1 3",
         "1 compute capacity A 11 22; 2 compute capacity A 3 6"], {1: 22, 2: 6}, []),
    "all moves to a new contract": (
        ["1 compute overage A 1 3; 2 compute overage A 2 6; 3 compute overage A 3 9; 4 compute overage A 1 3",
         "1 compute capacity B 1 2; 2 compute capacity B 2 4; 3 compute capacity B 3 6; 4 compute capacity B 4 8;"
         "5 compute capacity B 5 10"], {1: 2, 2: 4, 3: 6, 4: 8, 5: 10}, []),
    "one amount seems to move": (
        ["1 overage-compute overage A 10 30", "1 storage capacity A 1 23",
         "1 compute capacity A 10 20; 2 compute capacity A 1 2"], {1: 43, 2: 2}, [SPLIT]),
    "one amount moves, dated": (["1 compute overage A 10 30 @31", "1 compute capacity A 10 20 @32"], {1: 20}, []),
    "one amount moves and grows, dated": (
        ["1 compute overage A 10 30 @2", "1 compute capacity A 11 22 @32"], {1: 22}, [SPLIT]),
    "the unsettled days move and grow, dated": (
        ["1 compute overage A 10 30; 2 compute overage A 1 3 @3",
         "1 compute capacity B 11 22; 2 compute capacity B 9 18 @32"], {1: 22, 2: 18}, [SPLIT]),
    "split by balance on the day capacity ran out, made on different days": (
        ["1 compute capacity A 50 100; 2 compute capacity A 40 80 @31",
         "2 compute overage A 60 180; 3 compute overage A 50 150 @32"], {1: 100, 2: 260, 3: 150}, [SPLIT]),
    "split by contract, made on different days": (
        ["1 compute capacity A 1 2; 2 compute capacity A 2 4 @31",
         "1 compute capacity B 5 9; 2 compute capacity B 6 8 @32"],
        {1: 11, 2: 12}, [SPLIT]),
    "and loaded again with the latest date": (
        ["1 compute capacity A 1 2; 2 compute capacity A 2 4 @31",
         "1 compute capacity B 5 9; 2 compute capacity B 6 8 @32",
         "1 compute capacity A 1 2; 2 compute capacity A 2 4 @32"], {1: 11, 2: 12}, []),
    "restated with the same last day": (["1 compute capacity A 10 30", "1 compute capacity A 10 20"], {1: 30}, [AGE]),
    "and loaded again with its date": (
        ["1 compute capacity A 10 30", "1 compute capacity A 10 20", "1 compute capacity A 10 20 @31"], {1: 20}, []),
    "overlapping and alike": (
        ["1 compute capacity A 1 2; 2 compute capacity A 2 4", "2 compute capacity A 2 4"], {1: 2, 2: 4}, []),
    "a whole export, then a split one": (
        ["1 compute rollover A 4 4; 1 compute capacity A 5 10; 2 compute capacity A 1 2", "1 compute rollover A 4 4",
         "1 compute capacity A 6 12; 2 compute capacity A 2 4; 3 compute capacity A 3 6"],
        {1: 16, 2: 4, 3: 6}, [SPLIT]),
    "a split export, then a whole one": (
        ["1 compute capacity A 10 20", "1 compute overage A 1 3",
         "1 compute capacity A 10 20; 1 compute overage A 2 6; 2 compute overage A 1 3"], {1: 26, 2: 3}, []),
}


def test_split_and_restated_days_in_any_order(db, folder):
    for name, (exports, billed, warnings) in CASES.items():
        for order in itertools.permutations(exports):
            db.run("BEGIN")
            for export in order + order[:1]:
                load(db, folder, export)
            assert (dict(db.rows(BY_DAY)), problems(db)) == (billed, warnings), (name, order)
            db.run("ROLLBACK")


@pytest.mark.parametrize("again, billed, warned", [
    ("1 compute capacity A 10 18", 20, True), ("1 compute capacity A 10 18 @31", 18, False),
    ("1 compute capacity A 10 20", 20, False)])
def test_a_closed_month_exported_again_is_used_or_warned_of(db, folder, again, billed, warned):
    load(db, folder, "1 compute capacity A 10 20; 2 compute capacity A 3 6")
    load(db, folder, again)
    assert dict(db.rows(BY_DAY)) == {1: billed, 2: 6}
    assert any("They first differ on 2024-06-01" in notice for notice in db.connection.notices) == warned


def test_forgotten_days_never_return_and_take_their_doubts_along(db, folder):
    old, new = CASES["a service is removed, or filtered out"][0]
    load(db, folder, old)
    assert load(db, folder, new).rows_replaced == 1
    db.run("SELECT snowcost.forget('default', '2024-06-01', '2024-06-02')")
    load(db, folder, "1 storage capacity A 1 23; 2 storage capacity A 1 23")
    assert (dict(db.rows(BY_DAY)), problems(db)) == ({1: 23, 2: 29}, [])
    load(db, folder, new)
    assert (dict(db.rows(BY_DAY)), problems(db)) == ({1: 43, 2: 29}, [])


@pytest.mark.parametrize("second, rates", [("2024-06-01,B,compute,USD,2", [2, 3]),
                                           ("2024-06-01,A,compute,USD,2\n2024-06-02,A,compute,USD,2", [2])])
def test_a_rate_sheet_is_split_and_restated_alike(db, folder, second, rates):
    for name, rows in ("a", "2024-06-01,A,compute,USD,3"), ("b", second):
        (folder / name).write_text(f"DATE,CONTRACT_NUMBER,USAGE_TYPE,CURRENCY,EFFECTIVE_RATE\n{rows}\n")
    db.run("SELECT snowcost.load(%s)", str(folder))
    assert db.value("SELECT array_agg(effective_rate ORDER BY effective_rate) FROM snowcost.rate_sheet_daily "
                    "WHERE date = '2024-06-01'") == rates


@pytest.mark.parametrize("order", ["AB", "BA"])
def test_a_later_rate_sheet_under_a_new_contract_sets_the_price(db, folder, order):
    for contract in order:
        rate, as_of = {"A": (3, "2024-07-01"), "B": (2, "2024-07-02")}[contract]
        (folder / "f").write_text("DATE,CONTRACT_NUMBER,USAGE_TYPE,CURRENCY,EFFECTIVE_RATE\n"
                                  + "".join(f"2024-06-0{day},{contract},compute,USD,{rate}\n" for day in (1, 2)))
        db.run("SELECT snowcost.load(%s, as_of => %s)", str(folder / "f"), as_of)
    assert db.value("SELECT array_agg(effective_rate) FROM snowcost.rate_sheet_daily") == [2, 2]
    assert SPLIT in problems(db)


@pytest.mark.parametrize("case, billed", [
    ("one amount moves and grows, dated", {1: 22}), ("split by contract, made on different days", {1: 9, 2: 8})])
def test_forgetting_and_loading_the_later_export_settles_a_doubt(db, folder, case, billed):
    older, later = CASES[case][0]
    load(db, folder, older)
    load(db, folder, later)
    db.run("SELECT snowcost.forget('default', '2024-06-01', '2024-06-03')")
    load(db, folder, later)
    assert (dict(db.rows(BY_DAY)), problems(db)) == (billed, [])


def test_one_as_of_brings_back_a_piece_that_passed_for_restated(db, folder):
    older, later = CASES["one amount moves and grows, dated"][0]
    for export in older, later, older.replace("@2", "@32"):
        load(db, folder, export)
    assert (dict(db.rows(BY_DAY)), problems(db)) == ({1: 52}, [])


def test_an_export_with_fewer_columns_is_a_version_of_one_with_more(db, folder):
    load(db, folder, "1 compute capacity A 10 20; 1 compute overage A 1 3")
    (folder / "f").write_text("USAGE_DATE,USAGE_TYPE,USAGE,CURRENCY,USAGE_IN_CURRENCY\n"
                              "2024-06-01,compute,12,USD,26\n2024-06-02,compute,1,USD,3\n")
    db.run("SELECT snowcost.load(%s)", str(folder))
    assert (dict(db.rows(BY_DAY)), problems(db)) == ({1: 26, 2: 3}, [])


def test_a_billed_day_from_unlike_exports_is_reported(db, folder):
    for column, name in ("USAGE_TYPE", "trust centre"), ("SERVICE_TYPE", "TRUST_CENTER"):
        (folder / column).write_text(f"USAGE_DATE,{column},USAGE,CURRENCY,USAGE_IN_CURRENCY\n"
                                     f"2024-06-01,{name},1,USD,3\n")
    db.run("SELECT snowcost.load(%s)", str(folder))
    assert problems(db) == ["bill from unlike exports"]


@pytest.mark.parametrize("contract, rebate", [
    ("100001.0", "(1.5)"), ('"100,001"', "\u22121.5"), ("100\xa0001", "-1.5")])
def test_a_bill_that_went_through_a_spreadsheet_is_the_same_bill(db, folder, contract, rebate):
    load(db, folder, "1 rebate rebate 100001 0 -1.5")
    (folder / "f").write_text(f"{HEADER}2024-06-01,rebate,rebate,{contract},0,{rebate},USD\n", encoding="utf-8")
    db.run("SELECT snowcost.load(%s)", str(folder))
    assert db.rows("SELECT contract_number, usage_in_currency FROM snowcost.usage_in_currency_daily") == [
        ("100001", -1.5)]
