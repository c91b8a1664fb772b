"""Fiscal periods, quarters, other spacings, and totals or files that stand twice."""

from datetime import date, timedelta
from itertools import accumulate

import numpy as np
import polars as pl
import pytest

SUNDAY = date(2023, 1, 1)


def totals(pairs):
    return "date,item,quantity\n" + "".join(f"{day},A,{quantity}\n" for day, quantity in pairs)


def fiscal(weeks, at_end=False):
    """Totals of 100 a week, each dated by its first day or its last."""
    starts = [SUNDAY + timedelta(weeks=n) for n in accumulate(weeks, initial=0)]
    days = [day - timedelta(1) for day in starts[1:]] if at_end else starts
    return totals((day, 100 * length) for day, length in zip(days, weeks, strict=False))


@pytest.mark.parametrize(
    ("weeks", "at_end"),
    [
        ([4, 4, 5] * 8, False),
        ([4, 4, 5] * 8, True),
        ([4, 5, 4] * 7 + [4, 5], False),
        ([5, 4, 4] * 3 + [5, 4, 5] + [5, 4, 4] * 4, True),
        ([4] * 26, False),
        ([13] * 8, False),
    ],
)
def test_fiscal_periods_are_planned_by_week(project, weeks, at_end):
    project.write("demand.csv", fiscal(weeks, at_end)).load()
    end = SUNDAY + timedelta(weeks=sum(weeks))
    assert list(project.demand.values()) == [100] * sum(weeks)
    assert project.timeline == ("week", str(SUNDAY), str(end))
    assert project.table("data_span")["last_total_from"].item() == end - timedelta(weeks=weeks[-1])


def test_a_fiscal_period_that_had_not_ended_is_unknown_as_of_then(project):
    project.write("demand.csv", fiscal([4, 4, 5] * 4)).load(as_of=SUNDAY + timedelta(weeks=11))
    assert (project.total, project.timeline[2]) == (800, str(SUNDAY + timedelta(weeks=8)))


def test_each_fiscal_period_may_have_its_own_file(project):
    header, *rows = fiscal([4, 4, 5] * 2).splitlines()
    for number, row in enumerate(rows):
        project.write(f"demand/P{number}.csv", f"{header}\n{row}\n")
    assert list(project.load().demand.values()) == [100] * 26


@pytest.mark.parametrize(
    "text",
    [
        totals((f"2024-{month:02}-01", 30) for month in (1, 4, 7, 10)),
        totals((f"2024-{day}", 30) for day in ("03-31", "06-28", "09-30", "12-31")),
        totals((f"{month}-24", 30) for month in ("Mar", "Jun", "Sep", "Dec")),
        "item,Q1 2024,Q2 2024,Q3 2024,Q4 2024,2024\nA,30,30,30,30,120",
        "Year,Quarter,item,qty\n2024,1,A,30\n2024,Q2,A,30\n2024,3,A,30\n2024,4,A,30",
        ",2024,,,\nitem,T1,T2,T3,T4\nA,30,30,30,30",
    ],
)
def test_quarters_are_planned_by_month(project, text):
    project.write("demand.csv", text).load()
    assert project.demand == {f"2024-{month:02}-01": 10 for month in range(1, 13)}
    assert project.rows("data_span", "period", "last_total_from") == [("month", "2024-10-01")]


def test_quarters_beside_months_are_subtotals(project):
    project.write("demand.csv", "item,Jan-24,Feb-24,Mar-24,Q1 2024,Apr-24\nA,1,2,3,6,4\n")
    assert project.load().total == 10


@pytest.mark.parametrize("length", [4, 13])
def test_split_totals_keep_their_sums_and_the_variation_of_the_weeks(project, length):
    weekly = np.random.default_rng(0).negative_binomial(11, 0.1, (60, 208))
    summed = weekly.reshape(60, -1, length).sum(2)
    rows = (
        f"{SUNDAY + timedelta(weeks=length * n)},{item:02},{total}\n"
        for (item, n), total in np.ndenumerate(summed)
    )
    project.write("demand.csv", "date,item,quantity\n" + "".join(rows)).load()
    found = project.table("demand")["quantity"].to_numpy().reshape(weekly.shape)
    assert np.array_equal(found.reshape(60, -1, length).sum(2), summed)
    assert not (found % 1).any() and found.min() >= 0
    assert found.std(1).mean() == pytest.approx(weekly.std(1).mean(), rel=0.1)


def test_a_season_is_not_taken_for_noise(project):
    quarters = ((f"{year}-Q{n}", 900 if n == 4 else 300) for year in (2022, 2023, 2024) for n in (1, 2, 3, 4))
    assert set(project.write("demand.csv", totals(quarters)).load().demand.values()) == {100, 300}


@pytest.mark.parametrize(
    "days",
    [
        [SUNDAY + timedelta(step * n) for n in range(30)] for step in (10, 14, 21, 30, 42, 56)
    ] + [
        [date(2023, month, day) for month in range(1, 13) for day in (1, 16)],
        [date(year, month, 1) for year in (2022, 2023) for month in (1, 7)],
        [date(2023, month, 1) for month in range(1, 13, 2)],
        [SUNDAY + timedelta(weeks=n) for n in (0, 4, 8, 16, 20, 24, 32, 36)],
        [SUNDAY + timedelta(weeks=n) for n in (0, 2, 5, 7, 10, 12)] * 3,
        [SUNDAY + timedelta(5 * n) for n in range(20)],
        [date(year, 1, 1) for year in range(2018, 2024)],
        [date(2022, month, 1) for month in range(1, 13)] + [SUNDAY + timedelta(weeks=n) for n in range(30)],
    ],
)  # fmt: skip
def test_any_other_spacing_stops(project, days):
    assert (
        "has a date about every"
        in project.write("demand.csv", totals((day, 70 + n) for n, day in enumerate(days))).refusal()
    )


def test_a_fiscal_period_is_not_taken_for_the_month_of_its_number(project):
    message = project.write("demand.csv", "Fiscal Period,item,qty\n2024-01,A,4\n2024-02,A,5\n").refusal()
    assert project.follow(message, "spacing").demand == {"2024-01-01": 4, "2024-02-01": 5}


def test_the_sales_of_one_slow_item_are_no_totals(project):
    project.write("demand.csv", totals((SUNDAY + timedelta(weeks=n), 2) for n in (0, 3, 12, 14, 21, 35, 40)))
    assert list(project.load().demand.values()) == [2] * 7


def test_the_setting_says_what_the_rows_are_totals_of(project):
    message = project.write(
        "demand.csv", totals((SUNDAY + timedelta(14 * n), 70) for n in range(9))
    ).refusal()
    assert list(project.follow(message, '"fiscal"').demand.values()) == [35] * 18
    assert list(project.follow(message, '"day"').demand.values()) == [70] * 9


def test_a_total_that_stands_twice_counts_once(project):
    weeks = [(SUNDAY + timedelta(weeks=n), 10 + n) for n in range(8)]
    project.write("demand.csv", totals([*weeks, weeks[2]])).load()
    assert (project.total, project.account("demand.csv")["repeated total"]) == (108, 1)
    assert "repeated" in project.notes
    message = project.write("demand.csv", totals(weeks * 2)).refusal()
    assert project.follow(message, '"drop"').total == 108


def test_equal_totals_of_two_customers_both_count(project):
    rows = "".join(f"2024-0{month},A,5,{who}\n" for month in range(1, 7) for who in "XY")
    assert project.write("demand.csv", f"date,item,qty,customer\n{rows}").load().total == 60


@pytest.mark.parametrize(
    "name", ["open_orders_old.csv", "open orders backup 2024-02.csv", "old/open_orders.csv"]
)
def test_an_older_copy_is_not_added(project, name):
    project.sales().write(name, "po,item,qty\n1,A,70\n").write(
        "open_orders.csv", "po,item,qty\n2,A,5\n"
    ).load()
    assert project.table("open_orders").select(pl.sum("quantity")).item() == 5
    assert "older copy of open_orders.csv" in project.notes


@pytest.mark.parametrize(
    "name",
    ["open_orders (1).csv", "Copy of open_orders.csv", "open_orders_2024-02-01.csv", "open_orders_v2.csv"],
)
def test_two_versions_of_a_list_stop(project, name):
    project.sales().write(name, "po,item,qty\n1,B,70\n").write("open_orders.csv", "po,item,qty\n2,A,5\n")
    assert "two versions" in project.refusal()
    assert project.load('overlap = "add"').table("open_orders").height == 2


def test_lists_of_different_places_or_suppliers_add_up(project):
    for name in ("old_town", "mall", "2024"):
        project.sales().write(f"stock_{name}.csv", f"item,location,qty\nA,{name},1\n")
        project.write(f"open_orders_{name}.csv", f"po,item,qty\n{name},A,1\n")
    assert (project.load().table("stock").height, project.table("open_orders").height) == (3, 3)


def test_an_older_copy_of_the_sales_yields_where_they_overlap(project):
    project.sales().write("demand_old.csv", totals((date(2023, 12, 30) + timedelta(n), 9) for n in range(20)))
    assert project.load().total == 350 + 18
