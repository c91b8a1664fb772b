"""One item for each case. Steady demand of 10 a week and a lead time of two weeks call for 30 in all."""

import re

import numpy as np
import polars as pl
import pytest

from restock.assets.common.errors import InputError


@pytest.fixture(scope="module", params=["lookahead", "min_max"])
def firm(request, new_firm):
    firm = new_firm(policy=request.param)
    firm.item("plain", 25)
    firm.item("whole", 0, 11.11, pack_size=1, lead_time_days=0)
    firm.item("odd pack", 0, 362.15, pack_size=362.15, lead_time_days=0)
    firm.item("thirds", 0, 1, pack_size=1 / 3, lead_time_days=0)
    firm.item("by weight", 0.1234, 2.5, lead_time_days=0)
    firm.item("minimum", 20, min_order=25, pack_size=6)
    firm.item("cramped", 20, 20, pack_size=12, max_stock=40)
    firm.item("no room", 20, pack_size=24, max_stock=40)
    firm.item("full", 900)
    firm.item("negative", -5, lead_time_days=0)
    firm.item("owed", -5, lead_time_days=0, backorders=True, shortage_cost=5)
    firm.item("uncounted", None)
    firm.item("no lead", 0, lead_time_days=None)
    firm.item("no cost", 0, unit_cost=None)
    firm.item("no price", 20, np.random.default_rng(0).poisson(10, 52), price=None)
    firm.item("perishable", 0, pack_size=25, shelf_life_days=14, price=100.0)
    firm.item("never sold", 0, 0)
    firm.item("dead", 40, [10] * 10 + [0] * 42)
    firm.item("jumped", 500, [10] * 48 + [40] * 4)
    for item, on_hand, units, days in [
        ("far order", 10, 500, 70),
        ("netted", 10, 20, 7),
        ("overdue", 0, 30, -3),
        ("early", 200, 50, 7),
    ]:
        firm.item(item, on_hand, lead_time_days=7 if item == "overdue" else 14)
        firm.add("open_orders", item=item, quantity=units, due_date=firm.day(days), order_id=f"PO {item}")
    firm.item("over-received", 25)
    firm.add("open_orders", item="over-received", quantity=100, received=120, due_date=firm.day(7))
    for item, on_hand, units, days in [
        ("small booking", 25, 4, 15),
        ("large booking", 25, 100, 15),
        ("early booking", 0, 100, 1),
        ("backlog", 25, 7, -5),
        ("backlog, empty", 0, 50, -5),
    ]:
        firm.item(item, on_hand)
        firm.add("customer_orders", item=item, quantity=units, due_date=firm.day(days))
    firm.item("short-dated", None)
    firm.add("stock", item="short-dated", on_hand=100, expiry_date=firm.day(14))
    firm.add("stock", item="forgotten", on_hand=3)
    firm.add("customer_orders", item="brand new", quantity=8, due_date=firm.day(7))
    return firm.plan()


@pytest.mark.parametrize(
    ("item", "quantity"),
    {
        "plain": 5,
        "whole": 12,
        "odd pack": 362.15,
        "thirds": 1,
        "by weight": 2.38,
        "minimum": 30,
        "full": 0,
        "negative": 10,
        "owed": 15,
        "never sold": 0,
        "netted": 0,
        "over-received": 5,
        "small booking": 5,
        "large booking": 95,
        "short-dated": 10,
    }.items(),
)
def test_quantity(firm, item, quantity):
    assert firm.line(item)["quantity"] == quantity


def test_orders_hold_only_positive_lines_with_their_value(firm):
    orders = firm["orders"]
    assert orders["quantity"].min() > 0
    assert orders.filter(item="plain").select("value", "due_date", "covers_until").row(0) == (
        50,
        firm.day(14),
        firm.day(20),
    )
    assert orders.filter(item="no cost")["value"].item() is None


def test_the_reason_gives_the_sum(firm):
    assert firm.line("minimum")["reason"].startswith(
        "20 on hand and 0 on order, against 30 expected to sell by 2025-01-19."
    )
    assert firm.line("minimum")["reason"].endswith("Rounded up to 30 (the minimum order is 25).")
    for reason in firm["orders"].filter(pl.col("item") != "uncounted")["reason"]:
        supply = (r"(\S+) on hand", r"(\S+) on order,", r"(\S+) will be missed", r"need is (\S+)\.")
        wants = (r"(\S+) expected", r"(\S+) more are overdue to", r"safety margin of (\S+?)[, ]")
        sums = [sum(float(n) for part in side for n in re.findall(part, reason)) for side in (supply, wants)]
        assert sums[0] == pytest.approx(sums[1], abs=0.16), reason
    assert "no order is needed" in firm.line("full")["reason"]


def test_max_stock_rounds_down_and_says_so(firm):
    assert firm.line("cramped")["quantity"] == 12
    assert "Cut to 12, as no more fits under max_stock of 40" in firm.line("cramped")["reason"]
    assert firm.line("no room")["quantity"] == 0
    assert "does not fit under max_stock" in firm.line("no room")["reason"]
    assert "max_stock" in firm.flags("no room")


def test_a_far_order_does_not_hide_a_shortage(firm):
    assert firm.line("far order")["quantity"] >= 10
    assert {"stockout", "expedite"} <= set(firm.flags("far order"))
    assert firm.flags("far order")["stockout"]["money_at_risk"] == pytest.approx(10 * 10, rel=0.01)
    assert firm.ahead("far order", "stockout_probability")[:3] == [0, 1, 0]
    assert firm.ahead("far order", "planned_arrivals")[10] >= 500


def test_an_overdue_order_is_flagged_and_not_on_the_shelf(firm):
    assert "PO overdue" in firm.flags("overdue")["overdue"]["message"]
    assert firm.line("overdue")["on_hand"] == 0
    assert firm.ahead("overdue", "expected_stock")[:2] == [0, 20]


def test_customers_who_wait_are_served(firm):
    assert firm.line("backlog")["quantity"] in (10, 12)  # min/max does not see that 2 are lost first
    assert 60 <= firm.line("backlog, empty")["quantity"] <= 80
    assert 110 <= firm.line("early booking")["quantity"] <= 120


def test_guesses_are_held(firm):
    held = dict(firm["orders"].drop_nulls("hold_reason").select("item", "hold_reason").rows())
    assert held == {
        "uncounted": 'no row in stock: add one, or set missing_stock = "zero"',
        "no lead": "no lead time given: give lead_time_days in items",
    }
    assert not firm.ahead("uncounted", "expected_stock")


def test_shortages_are_never_free(firm):
    line = firm.line("no price")
    assert line["on_hand"] + line["quantity"] + line["missed"] > line["expected_demand"]


def test_a_pack_that_outlasts_its_life_is_flagged_with_the_waste(firm):
    flag = firm.flags("perishable")["pack_waste"]
    assert (flag["units"], flag["money_at_risk"]) == pytest.approx((5, 50), rel=0.01)


@pytest.mark.parametrize(
    ("item", "kinds"),
    {
        "plain": set(),
        "netted": set(),
        "never sold": set(),
        "full": {"excess"},
        "dead": {"dead_stock"},
        "forgotten": {"dead_stock"},
        "brand new": {"unplanned"},
        "negative": {"negative_stock"},
        "early": {"postpone"},
        "jumped": {"demand_shift"},
        "short-dated": {"expiring"},
        "uncounted": {"missing_stock"},
        "no lead": {"missing_lead_time", "stockout"},
        "no cost": {"missing_cost", "stockout"},
    }.items(),
)
def test_exceptions(firm, item, kinds):
    assert set(firm.flags(item)) == kinds


def test_exceptions_are_ranked_by_money(firm):
    assert firm["exceptions"]["money_at_risk"].is_sorted(descending=True, nulls_last=True)
    assert firm.flags("short-dated")["expiring"]["money_at_risk"] == pytest.approx(800, rel=0.01)


def test_the_projection_follows_stock_and_orders(firm):
    assert firm.ahead("full", "expected_stock") == pytest.approx(list(range(890, 760, -10)), abs=0.1)
    assert firm.ahead("netted", "planned_stock")[:4] == [0, 10, 0, 0]
    assert firm["planned_orders"].filter(item="plain")["quantity"].to_list() == [5] + [10] * 12
    noisy = firm["projection"].filter(item="no price")
    assert (noisy["stock_q05"] <= noisy["expected_stock"]).all()
    assert (noisy["expected_stock"] < noisy["stock_q95"]).all()
    assert 0 < noisy["stockout_probability"].mean() < 0.5


def test_cash_need_adds_up(firm):
    cash = firm["cash_need"].sum()
    assert cash["todays_orders"].item() == pytest.approx(
        firm["orders"].filter(pl.col("item") != "uncounted")["value"].sum()
    )
    assert cash["open_orders"].item() == (500 + 20 + 30 + 50) * 10


def test_zero_is_a_real_minimum_and_lead_time(new_firm):
    firm = new_firm(policy="current_rule")
    firm.item("empty", 0, current_min=0, current_max=17, lead_time_days=0)
    firm.item("one left", 1, current_min=0, current_max=17, lead_time_days=0)
    rows = firm.plan()["orders"].select("item", "quantity", "due_date", "policy", "hold_reason").rows()
    assert rows == [("empty", 17, firm.today, "current_rule", None)]


def test_overrides_act_and_are_marked(new_firm):
    firm = new_firm()
    for item in ("forecast", "order", "none", "stop", "past", "later stop"):
        firm.item(item, 25)
    firm.add(
        "overrides", item="forecast", kind="forecast", value=50, from_date=firm.day(14), to_date=firm.day(14)
    )
    firm.add("overrides", item="order", kind="order", value=77, note="Agreed by phone")
    firm.add("overrides", item="none", kind="order", value=0)
    firm.add("overrides", item="stop", kind="stop")
    firm.add("overrides", item="past", kind="stop", to_date=firm.day(-1))
    firm.add("overrides", item="later stop", kind="stop", from_date=firm.day(21))
    firm.add("overrides", item="typo", kind="stop")
    orders = firm.plan()["orders"]
    assert {item: rest for item, *rest in orders.select("item", "quantity", "override").rows()} == {
        "forecast": [45, "forecast"],
        "order": [77, "order"],
        "past": [5, None],
        "later stop": [5, None],
    }
    assert "Override: order 77. Note: Agreed by phone" in firm.line("order")["reason"]
    assert "Override: orders are stopped" in firm.line("stop")["reason"]
    forecasts = firm["forecasts"].filter(item="forecast")[1:4]
    assert forecasts["model"].to_list() == ["ses", "override", "ses"]
    assert forecasts["mean"].to_list() == pytest.approx([10, 50, 10])
    assert forecasts["model_mean"].to_list() == pytest.approx([10] * 3)
    assert firm["planned_orders"].filter(item="later stop")["order_date"].max() == firm.day(14)
    assert firm["reorder_levels"].filter(item="stop")["order_up_to"].item() == 0
    assert any("typo" in note for note in firm["plan_notes"])

    # A week on, the undated order would be placed again.
    firm["outputs"]
    for row in firm.rows["items"]:
        firm.add("demand", date=firm.today, item=row["item"], quantity=10.0)
    firm.place(orders, "due_date", "order_date")
    firm.today = firm.day(7)
    assert "has no to_date" in firm.plan().line("order")["hold_reason"]

    firm.add("overrides", item="past", kind="forecast")
    with pytest.raises(InputError, match="forecast override of item 'past' has no value"):
        firm.plan()["orders"]
