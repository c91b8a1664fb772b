"""Whichever policy orders, it weighs the same facts, and its exported levels give its order."""

import numpy as np
import polars as pl
import pytest

from restock.models.policies import HINDSIGHT, POLICIES

# The networks are left to benchmarks/levels.py, as they take long to train.
ORDERING = [name for name in POLICIES if name not in (*HINDSIGHT, "fixed_order", "dqn", "hybrid")]
LOT = {"unit_cost": 1.0, "price": 1.3, "order_cost": 100.0, "current_min": 350, "current_max": 2350}
col = pl.col


def noisy(rate, seed=0):
    return np.random.default_rng(seed).poisson(rate, 104)


@pytest.fixture(scope="module", params=ORDERING)
def firm(request, new_firm):
    firm = new_firm(policy=request.param, periods=104)
    rule = {"current_min": 33, "current_max": 45}
    for item in ("lot", "lot on order"):
        firm.item(item, 200, noisy(100), **LOT)
    firm.add(
        "open_orders", item="lot on order", quantity=2000, due_date=firm.day(21), order_date=firm.day(-7)
    )
    for item in ("empty", "expiring", "overridden", "stopped"):
        firm.item(item, None if item == "expiring" else 0, noisy(10), lead_time_days=7, **rule)
    firm.add("stock", item="expiring", on_hand=1000, expiry_date=firm.day(2))
    firm.item("perishable", None, noisy(10), lead_time_days=7, shelf_life_days=42, **rule)
    firm.add("stock", item="perishable", on_hand=1000, expiry_date=firm.day(2))
    firm.add("overrides", item="overridden", kind="forecast", value=100)
    firm.add("overrides", item="stopped", kind="stop")
    for on_hand in range(10, 60, 7):
        firm.item(f"at {on_hand}", on_hand, noisy(10, on_hand), **rule)
    return firm.plan()


def test_a_lot_that_is_due_a_little_late_is_expedited_and_not_bought_again(firm):
    assert firm.line("lot")["quantity"] > 1000
    assert firm.line("lot on order")["quantity"] == 0 and "expedite" in firm.flags("lot on order")


@pytest.mark.parametrize("item", ["expiring", "perishable"])
def test_stock_that_will_expire_is_no_cover(firm, item):
    assert 10 <= firm.line(item)["quantity"] <= 45
    assert "expiring" in firm.flags(item)


def test_a_forecast_override_reaches_the_order(firm):
    assert 100 <= firm.line("overridden")["quantity"] <= 320


def test_a_what_if_reaches_the_order(new_firm, firm):
    before = firm.line("empty")["quantity"]
    other = new_firm()
    other.rows, other.settings, other.root = firm.rows, firm.settings, firm.root
    assert other.plan("what_if.demand_factor=10").line("empty")["quantity"] > 2.5 * before


def test_the_exported_levels_give_todays_orders(firm):
    lines = firm["reorder_levels"].with_columns(firm["decisions"].select("on_hand", "on_order", "quantity"))
    lines = lines.filter(col("item").str.starts_with("at ") | col("item").is_in(["lot", "empty", "stopped"]))
    position = col("on_hand") + col("on_order")
    by_levels = (col("order_up_to") - position) * (position < col("reorder_point"))
    assert lines.select(by_levels).to_series().to_list() == pytest.approx(lines["quantity"].to_list(), abs=1)
    assert 0 < lines["quantity"].gt(0).sum() < lines.height - 1
    assert lines.filter(item="stopped").select("reorder_point", "order_up_to").row(0) == (0, 0)


@pytest.mark.parametrize("policy", ["lookahead", "min_max", "eoq", "base_stock"])
def test_a_dear_order_cost_gives_the_economic_lot(new_firm, policy):
    firm = new_firm(policy=policy, periods=104)
    firm.item("A", 0, noisy(2), order_cost=500.0)
    economic = np.sqrt(2 * 500 * 2 * 52 / 2.5)
    assert firm.plan().line("A")["quantity"] == pytest.approx(economic, rel=0.2)
    assert firm.line("A")["hold_reason"] is None and firm.line("A")["order_up_to"] < 1.3 * economic
