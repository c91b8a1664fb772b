"""The plan follows the calendar and the stock count. Steady demand of 10 a week calls for 30 in all."""

from datetime import date, datetime
from zoneinfo import ZoneInfo

import polars as pl
import pytest

from restock.assets.common.errors import InputError
from restock.pipelines.project import open_project


@pytest.fixture
def firm(new_firm):
    firm = new_firm()
    firm.item("A", 25)
    return firm


def plan_date(firm):
    return firm["timeline"]["plan_date"].item()


def test_recent_sales_give_a_plan_for_today(firm):
    firm.plan(f"today={firm.day(3)}")
    assert plan_date(firm) == firm.day(3)
    assert firm.sendable().select("order_date", "quantity").rows() == [(firm.day(3), 5)]


def test_today_comes_from_the_command_then_the_environment_then_the_file_then_the_clock(firm, monkeypatch):
    assert plan_date(firm.plan()) == firm.today
    monkeypatch.setenv("RESTOCK_TODAY", str(firm.day(1)))
    assert plan_date(firm.plan()) == firm.day(1)
    assert plan_date(firm.plan(f"today={firm.day(2)}")) == firm.day(2)
    monkeypatch.delenv("RESTOCK_TODAY")
    now = datetime.now(ZoneInfo("UTC")).date()
    firm.rows["stock"][0]["as_of"] = now
    (firm.save().root / "restock.toml").write_text(firm.settings)
    assert open_project(firm.root).load("timeline")["plan_date"].item() == now


def test_a_month_that_has_not_ended_is_not_learned(new_firm):
    firm = new_firm()
    firm.today = date(2027, 1, 3)
    for month in pl.date_range(date(2024, 1, 1), date(2027, 1, 1), "1mo", eager=True):
        firm.add("demand", date=month, item="A", quantity=50 if month.year == 2027 else 800)
    firm.add("items", item="A", unit_cost=10, price=20, lead_time_days=30)
    firm.add("stock", item="A", on_hand=900)
    assert plan_date(firm.plan()) == firm.today
    assert firm["forecasts"]["mean"].to_list() == pytest.approx([800] * 12, rel=0.01)
    assert firm.sendable()["quantity"].item() == pytest.approx(700, rel=0.1)


def test_sales_dated_after_today_do_not_move_the_plan_into_the_future(firm):
    firm.plan(f"today={firm.day(-14)}")
    assert plan_date(firm) == firm.day(-14) == firm.sendable()["order_date"].item()


def test_old_sales_with_a_new_count_give_a_plan_for_its_date_and_the_gap_is_unobserved(firm):
    firm.item("booked", 25)
    firm.add("customer_orders", item="booked", quantity=100, due_date=firm.day(49 + 15))
    firm.add("open_orders", item="A", quantity=3, due_date=firm.day(49 + 7))
    for row in firm.rows["stock"]:
        row["as_of"] = firm.day(49)
    firm.plan(f"today={firm.day(49)}")
    assert firm.sendable().select("order_date", "quantity").rows() == [(firm.day(49), 2), (firm.day(49), 95)]
    assert firm["forecasts"]["mean"].to_list() == pytest.approx([10] * 26)


@pytest.mark.parametrize("counted", [None, 14])
def test_old_sales_with_an_undated_or_old_count_are_held(firm, counted):
    if counted:
        firm.rows["stock"][0]["as_of"] = firm.day(counted)
    firm.plan(f"today={firm.day(49)}")
    assert plan_date(firm) == firm.day(counted or 0)
    assert firm.sendable().is_empty() and "as_of" in firm["orders"]["hold_reason"].item()
    assert firm.line("A")["order_up_to"] == 30


def test_a_count_is_rolled_forward_through_the_days_without_recorded_sales(new_firm):
    firm = new_firm()
    firm.item("A", 250, 70)
    firm.rows["stock"][0]["as_of"] = firm.day(-7)
    assert firm.plan(f"today={firm.day(3)}").line("A")["on_hand"] == pytest.approx(250 - 70 - 30)


@pytest.mark.parametrize("receipts", [False, True])
def test_last_weeks_count_is_held_if_goods_have_come_since_and_no_receipts_say_so(firm, receipts):
    firm.item("oversold", 4)
    firm.item("untouched", 29)
    firm.add("open_orders", item="A", quantity=3, due_date=firm.day(4))
    counted_on = firm.today
    firm.pass_time(7, {"A": 25, "oversold": 4, "untouched": 29})
    firm.rows["open_orders"] = [{"item": "oversold", "quantity": 1, "due_date": firm.day(5)}]
    for row in firm.rows["stock"]:
        row["as_of"] = counted_on
    if receipts:
        firm.add("receipts", item="A", quantity=3, date=firm.day(-3))
    held = firm.plan()["orders"].drop_nulls("hold_reason")["item"].to_list()
    assert held == ([] if receipts else ["A", "oversold"])
    assert firm.line("A")["on_hand"] == 15 + 3 * receipts


def test_a_count_from_the_future_is_held(firm):
    firm.rows["stock"][0]["as_of"] = firm.day(30)
    assert plan_date(firm.plan()) == firm.today
    assert "future" in firm.line("A")["hold_reason"]


def test_a_day_before_any_demand_is_refused(firm):
    with pytest.raises(InputError, match="the setting today"):
        firm.plan("today=2020-01-01")["timeline"]
