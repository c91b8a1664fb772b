"""Periods, returns, blanks, codes and overlaps."""

import random
from collections import Counter
from datetime import date, timedelta

import polars as pl
import pytest

HEADER = "date,item,quantity\n"


def lines(*pairs):
    return HEADER + "".join(f"{day},A,{quantity}\n" for day, quantity in pairs)


@pytest.mark.parametrize(
    "labels",
    [
        ("2024-01-01", "2024-06-01"),
        ("2024-01-30", "2024-06-30"),
        ("2024-01-31", "2024-06-30"),
        ("2024-01", "2024-06"),
        ("Jan-24", "Jun-24"),
    ],
)
def test_months_are_calendar_months_however_dated(project, labels):
    project.write("demand.csv", lines(*zip(labels, (3, 4), strict=True))).load()
    assert project.demand == {"2024-01-01": 3, "2024-06-01": 4}
    assert project.timeline == ("month", "2024-01-01", "2024-07-01")


def test_the_last_day_of_the_year_belongs_to_its_week(project):
    mondays = [(date(2024, 12, 23) - timedelta(weeks=n), 1) for n in range(12)]
    project.write("demand.csv", lines(*mondays, ("2024-12-31", 7))).load()
    assert (project.demand["2024-12-30"], project.total) == (7, 19)
    assert project.timeline == ("week", "2024-10-07", "2025-01-06")


def test_week_53_exists_only_in_some_years(project):
    weeks = [(f"2026-W{n:02}", 1) for n in range(1, 54)]
    project.write("demand.csv", lines(*weeks, ("2025-W53", 1))).load()
    assert project.timeline == ("week", "2025-12-29", "2027-01-04")
    assert project.rows("rejected_rows") == [("demand.csv", 55, "date is not a date: 2025-W53")]


def test_weeks_keep_their_own_first_day(project):
    project.write("demand.csv", lines(("2024-01-06", 1), ("2024-01-13", 2))).load()
    assert project.rows("data_span", "week_start", "plan_date") == [(5, "2024-01-20")]
    project.write("demand.csv", "Week ending,item,quantity\n2024-01-07,A,1\n2024-01-14,A,2\n").load()
    assert project.demand == {"2024-01-01": 1, "2024-01-08": 2}


def test_year_and_month_or_week_in_separate_columns(project):
    project.write("demand.csv", "Year,Month,item,quantity\n2023,12,A,1\n2024,Jan,A,2\n").load()
    assert project.demand == {"2023-12-01": 1, "2024-01-01": 2}
    project.write("demand.csv", "Year,Week,item,quantity\n2024,1,A,1\n2024,2,A,2\n").load()
    assert project.demand == {"2024-01-01": 1, "2024-01-08": 2}


def test_totals_can_be_made_coarser_but_not_finer(project):
    project.sales(step=7).load(period="month")
    assert project.demand == pytest.approx(
        {"2024-01-01": 155 / 7, "2024-02-01": 145 / 7, "2024-03-01": 50 / 7}
    )
    assert "totals per week" in project.refusal(period="day")


def test_daily_totals_stay_daily_and_two_lines_for_a_day_are_summed(project):
    project.sales("2024-01-02,A,1\n").load()
    assert (project.timeline[0], project.demand["2024-01-02"]) == ("day", 6)


def test_transactions_go_by_week_unless_they_perish(project):
    days = [(date(2024, 1, 4) + timedelta(n // 2), 1) for n in range(2 * 27)]
    project.write("demand.csv", lines(*days)).load()
    # From a Thursday to a Tuesday: neither short week is a whole period, and neither is lost.
    assert project.timeline == ("week", "2024-01-08", "2024-01-31")
    assert project.total == 54
    assert project.write("items.csv", "item,shelf_life_days\nA,4\n").load().timeline[0] == "day"


def test_as_of_hides_all_that_came_later(project):
    project.sales("2024-02-20,A,-5\n", step=7).write(
        "receipts.csv", lines(("2024-01-14", 1), ("2024-01-15", 2))
    )
    project.load(as_of=date(2024, 1, 15))
    assert project.demand == {"2024-01-01": 5, "2024-01-08": 5}
    assert (project.timeline[2], project.rows("receipts", "quantity")) == ("2024-01-15", [(1,)])
    assert project.load(as_of=date(2024, 1, 17)).demand == {"2024-01-01": 5, "2024-01-08": 5}
    assert "before the demand" in project.refusal(as_of=date(2024, 1, 1))


@pytest.mark.parametrize("typo", ["2042-02-01", "2023-02-01", "2025-01-03", "0224-02-01"])
def test_a_mistyped_year_does_not_stretch_the_calendar(project, typo):
    project.sales(f"{typo},A,5\n", days=300).load()
    assert project.timeline == ("day", "2024-01-01", "2024-10-27")
    assert project.rows("rejected_rows", "line") == [(302,)]


def test_trade_after_a_long_closure_is_kept(project):
    project.sales("".join(f"2026-01-0{day},A,5\n" for day in range(1, 6)), days=300).load()
    assert project.timeline[2] == "2026-01-06"


def test_a_cancelled_order_is_netted_against_its_original(project):
    project.sales("2024-01-10,A,900\n2024-02-20,A,-900\n").load(period="week")
    assert set(project.demand.values()) == {35}


def test_returns_beyond_a_periods_sales_come_off_earlier_periods(project):
    months = lines(("2024-01", -2), ("2024-02", 10), ("2024-03", 3), ("2024-04", -7), ("2024-05", 4))
    project.write("demand.csv", months).load()
    assert list(project.demand.values()) == [0, 6, 0, 0, 4]
    assert "2 returned units" in project.notes


def test_sales_written_as_negatives_are_refused(project):
    assert "positive" in project.write("demand.csv", lines(("2024-01", -2), ("2024-02", -3))).refusal()


def test_price_is_weighted_and_write_offs_are_not_returns(project):
    text = "date,item,quantity,price\n2024-01,A,1,10\n2024-01,A,3,2\n2024-01,A,6,\n2024-01,A,-8,0\n"
    assert project.write("demand.csv", text).load().rows("demand", "quantity", "price") == [(10, 4)]


def test_blank_is_not_zero(project):
    project.write("demand.csv", "item,2024-01,2024-02,2024-03,2024-04\nA,1,,0,\nB,,,,\n").load()
    assert project.rows("demand", "quantity") == [(1,), (None,), (0,), (None,), (None,), (None,)]
    assert project.timeline == ("month", "2024-01-01", "2024-04-01")


def test_blanks_of_a_pivot_table_need_the_setting(project):
    project.write(
        "demand.csv", "Row Labels,2024-01,2024-02,2024-03,2024-04\nA,1,,,2\nB,3,,,4\nGrand Total,4,,,6\n"
    )
    assert 'blank = "zero"' in project.refusal()
    assert project.load('blank = "zero"').table("demand")["quantity"].to_list() == [1, 0, 0, 2, 3, 0, 0, 4]


def test_an_unreadable_total_leaves_its_period_unknown(project):
    project.sales("2024-01-05,B,many\n").load()
    assert project.rows("demand")[-1] == ("B", None, "2024-01-05", None, None)


def test_codes_stay_text_and_near_matches_are_listed(project):
    project.sales(items=("0017", "BOLT-M8")).write("stock.csv", "item,on_hand\n17,1\nBOTL-M8,1\nZ,1\n").load()
    assert project.table("demand")["item"].unique().sort().to_list() == ["0017", "BOLT-M8"]
    assert "17 (near 0017), BOTL-M8 (near BOLT-M8), Z" in project.notes


def test_too_many_rejected_rows_or_units_stop_the_run(project):
    message = project.sales("soon,A,1\n" * 2).refusal()
    assert "2.8% of its rows" in message
    assert "line 72: date is not a date: soon" in message
    assert "of its quantity" in project.sales("soon,A,100\n").refusal()
    assert project.load("max_rejected = 0.5").account("demand.csv") == {"demand": 70, "date is not a date": 1}


def test_overlapping_exports_count_once_and_repeats_within_one_count_twice(project):
    sales = [(date(2024, 1, 1) + timedelta(n // 3), 2 + n // 3) for n in range(90)]
    # Each export is cut in the middle of a day.
    project.write("demand_b.csv", lines(*sales[:61])).write("demand_a.csv", lines(*sales[31:])).load()
    assert project.total == sum(quantity for _, quantity in sales)
    assert project.account("demand_b.csv") == {"demand": 33, "also in demand_a.csv": 28}


def test_separate_sources_are_added(project):
    project.sales().write(
        "demand_web.csv", lines(*[(f"2024-01-{day:02}", day) for day in range(1, 11)])
    ).load()
    assert project.total == 350 + 55


def test_totals_that_disagree_need_the_setting(project):
    project.write("demand_1.csv", lines(("2024-01", 9), ("2024-02", 4)))
    project.write("demand_2.csv", lines(("2024-02", 10), ("2024-03", 8)))
    assert 'overlap = "replace"' in project.refusal()
    assert list(project.load('overlap = "replace"').demand.values()) == [9, 10, 8]
    assert list(project.load('overlap = "add"').demand.values()) == [9, 14, 8]


def test_a_second_copy_of_stock_or_orders_is_not_added(project):
    project.sales()
    for copy in ("", " (1)"):
        project.write(f"stock{copy}.csv", "item,on_hand\nA,4\nA,4\n")
        project.write(f"open_orders{copy}.csv", "item,quantity\nA,7\n")
    project.load()
    assert (project.rows("stock", "on_hand"), project.rows("open_orders", "quantity")) == (
        [(4,), (4,)],
        [(7,)],
    )
    assert "different figures" in project.write("stock.csv", "item,on_hand\nA,3\n").refusal()

    project.write("stock (1).csv", "item,on_hand,as_of\nA,9,2024-03-01\nA,8,2024-03-02\n")
    project.write("stock.csv", "item,on_hand,as_of\nA,3,2024-02-01\n")
    assert project.load().rows("stock", "on_hand") == [(8,)]


def test_lines_marked_as_returns_are_negative(project):
    project.write("demand.csv", "date,item,quantity,Type\n2024-01,A,9,Sale\n2024-01,A,2,Return\n").load()
    assert project.total == 7


def test_daily_snapshots_of_stock_are_not_added_up(project):
    project.sales().write("stock_history.csv", "date,item,qty\n2024-03-01,A,9\n2024-03-02,A,4\n").load()
    assert project.rows("stock", "on_hand", "as_of") == [(4, "2024-03-02")]


def test_months_dated_on_working_days_are_months(project):
    project.write("demand.csv", lines(("2024-05-31", 1), ("2024-06-28", 1), ("2024-07-31", 1))).load()
    assert project.timeline == ("month", "2024-05-01", "2024-08-01")


def test_a_sale_is_cancelled_only_once(project):
    project.sales("2024-01-10,A,20\n2024-02-20,A,-20\n2024-03-05,A,-20\n").load(period="week")
    assert list(project.demand.values()) == [35] * 9 + [15]


@pytest.mark.parametrize("seed", range(5))
def test_netting_never_goes_below_zero_and_loses_only_returns_without_a_sale(project, seed):
    rng = random.Random(seed)
    days = [date(2024, 1, 1) + timedelta(day) for day in range(40)]
    sales = [(day, item, rng.choice([-3, -2, 1, 2, 3, 5])) for day in days for item in range(30)]
    project.write("demand.csv", HEADER + "".join(f"{d},{i},{q}\n" for d, i, q in sales)).load()
    expected = Counter()
    for _, item, quantity in sales:
        expected[str(item)] = max(0, expected[str(item)] + quantity)
    demand = project.table("demand")
    assert demand["quantity"].min() >= 0
    assert dict(demand.group_by("item").agg(pl.sum("quantity")).rows()) == expected
