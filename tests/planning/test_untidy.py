"""Histories as they really are, and the second opinion. Items sell about 100 a week, so an order is about 110."""

import numpy as np
import polars as pl
import pytest

WEEKS = 104


def sales(seed, rate=100, **changes):
    """`changes` maps `w_3` to the sales of three weeks ago, and `last_8` to those of the last eight."""
    units = np.random.default_rng(seed).poisson(rate, WEEKS).astype(float)
    for when, value in changes.items():
        kind, weeks = when.split("_")
        units[slice(-int(weeks), None) if kind == "last" else -int(weeks)] = value
    return units


@pytest.fixture(scope="module")
def firm(new_firm):
    firm = new_firm(periods=WEEKS)
    for k in range(8):
        firm.item(f"plain {k}", 230, sales(k))
    firm.item("typo", 230, sales(10, w_1=100_000))
    firm.item("old typo", 230, sales(11, w_70=100_000))
    firm.item("two typos", 230, sales(12, w_30=100_000, w_2=90_000))
    firm.item("young typo", 230, np.r_[np.full(WEEKS - 7, np.nan), 100, 104, 97, 10_000, 95, 103, 99])
    firm.item("first typo", 230, np.r_[np.full(WEEKS - 7, np.nan), 10_000, 104, 97, 100, 95, 103, 99])
    firm.item("tripled", 230, sales(13, last_6=300))
    firm.item("one left", 1, sales(14, last_4=0))
    firm.item("long out", 0, sales(15, last_15=0))
    firm.item("not exported", 230, sales(16, last_8=np.nan))
    firm.item(
        "used once", 2, sales(17, 0, w_20=1), unit_cost=9000.0, price=None, stocked_since=firm.day(-900)
    )
    return firm.plan()


@pytest.mark.parametrize(
    "item", ["plain 0", "plain 1", "typo", "old typo", "two typos", "young typo", "first typo"]
)
def test_a_wild_sale_moves_neither_its_own_order_nor_the_others(firm, item):
    line = firm.line(item)
    assert 80 <= line["quantity"] <= 180 and not line["held"]
    assert ("wild_sale" in firm.flags(item)) == (item in ("typo", "two typos", "young typo"))


def test_a_new_level_is_believed_and_flagged(firm):
    assert firm.line("tripled")["quantity"] > 250 and "demand_shift" in firm.flags("tripled")


def test_a_good_seller_with_an_empty_shelf_is_ordered_as_before(firm):
    for item in ("one left", "long out"):
        assert 100 <= firm.line(item)["quantity"] <= 170 and "silent" in firm.flags(item)
    assert not firm.line("one left")["held"]
    assert "out of stock for over a quarter" in firm.line("long out")["hold_reason"]


def test_a_good_seller_that_falls_silent_with_stock_is_asked_about(firm):
    assert "add the missing sales" in firm.flags("not exported")["silent"]["message"]


@pytest.mark.parametrize(("on_hand", "quantity"), [(130, 70), (230, 0)])
def test_a_silent_seller_is_ordered_for_as_long_as_its_stock_falls(new_firm, on_hand, quantity):
    firm = new_firm(periods=WEEKS)
    firm.item("plain", 900, 100)
    firm.item("A", 230, [100] * (WEEKS - 5) + [np.nan] * 5, lead_time_days=7)
    firm.add("open_orders", item="plain", quantity=1, due_date=firm.day(30))
    firm.pass_time(7, {"plain": 800, "A": on_hand})
    assert firm.plan().line("A")["quantity"] == pytest.approx(quantity, rel=0.3)
    assert ("still falls" in firm.flags("A")["silent"]["message"]) == (quantity > 0)


def test_zeros_before_a_first_use_are_no_demand(firm):
    assert firm.line("used once")["quantity"] == 0 and firm.line("used once")["order_up_to"] <= 2


@pytest.mark.parametrize(
    ("silent", "held"), [(slice(-8, None), True), (slice(-30, None), False), (slice(-16, -4), False)]
)
def test_a_location_that_falls_silent_shuts_or_reopens(new_firm, silent, held):
    firm = new_firm(periods=WEEKS)
    for k in range(10):
        there = sales(20 + k)
        there[silent] = np.nan
        firm.item(f"A{k}", 230, sales(k), "Open")
        firm.item(f"A{k}", 230, there, "Other")
    sent = firm.plan().sendable().group_by("location").agg(pl.len(), pl.mean("quantity"))
    assert sent["len"].to_list() == [10] * (2 if silent.stop else 1)
    assert sent["quantity"].is_between(95, 135).all()
    assert firm["orders"]["hold_reason"].str.contains("stopped reporting").any() == held
    flagged = firm["exceptions"].filter(kind="silent_location")["location"].to_list()
    assert flagged == ["Other"] * (not silent.stop)


def test_an_order_far_beyond_usage_is_held_from_the_first_run_with_the_plain_alternative(new_firm):
    firm = new_firm(policy="current_rule")
    firm.item("plain", 20, current_min=25, current_max=35)
    firm.item("huge minimum", 20, min_order=5000, current_min=25, current_max=35)
    firm.item("wild", 20, [10] * 50 + [9000, 9000])
    firm.item("cheap", 20, [10] * 50 + [90, 90], unit_cost=0.001, price=0.002)
    held = firm.plan()["decisions"].filter("held")
    assert held["item"].to_list() == ["wild"] and 10 <= held["plain_order"].item() <= 40
    assert f"calls for {held['plain_order'].item():g}" in held["hold_reason"].item()
    assert "unusual_order" in firm.flags("wild") and firm["outputs"]
    rules = pl.read_csv(firm.root / "outputs" / "odoo_reordering_rules.csv")
    assert set(rules["product_id"]) == {"plain", "huge minimum", "cheap"}
    firm.add("overrides", item="wild", kind="order", value=9000, to_date=firm.today)
    assert firm.plan().sendable().filter(item="wild")["quantity"].item() == 9000


def test_the_firms_rule_keeps_ordering_where_restock_measured_worse(new_firm):
    firm = new_firm(periods=WEEKS, policy='reorder_point", "current_rule')
    for k in range(12):
        # The rule fits a level that a reorder point, set once, never learns of.
        firm.item(f"A{k}", 250, np.r_[sales(k, 30)[:-16], sales(k)[-16:]], current_min=340, current_max=345)
    assert firm.plan()["orders"].select("policy", "quantity").unique().rows() == [("current_rule", 95)]
