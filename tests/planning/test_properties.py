"""What holds for any firm, from its files to its orders."""

import numpy as np
import polars as pl
import pytest

ITEMS = 24


def random_firm(new_firm, seed, scale=1, rounded=True):
    """Items of every kind, counted in units that are `scale` times smaller."""
    random = np.random.default_rng(seed)
    firm = new_firm(periods=80, policy='lookahead", "min_max", "base_stock')
    for k in range(ITEMS):
        rate, cost, lead = np.exp(random.uniform(-1, 5)), random.uniform(1, 50), int(random.integers(1, 5))
        sells = random.poisson(rate, 80) if rounded else random.gamma(6, rate / 6, 80).round(3)
        on_hand, on_order = np.ceil(rate * random.uniform(0, [lead + 2, 2]))
        firm.item(
            *(f"A{k:02}", scale * on_hand, scale * sells, "Here"),
            unit_cost=cost / scale,
            price=cost * random.uniform(1.2, 2) / scale,
            lead_time_days=7 * lead,
            review_days=random.choice([7, 7, 14]),
            order_cost=random.choice([0.0, 0.0, 30.0]),
            pack_size=scale * float(random.choice([1, 6]) if rounded else 0.001),
            shelf_life_days=random.choice([None, None, None, 70]),
            backorders=bool(random.random() < 0.2),
            shortage_cost=cost / 4 / scale,
        )
        dates = {"order_date": firm.day(-21), "due_date": firm.day(int(random.integers(1, 7 * lead + 20)))}
        firm.add("open_orders", item=f"A{k:02}", location="Here", quantity=scale * on_order, **dates)
    return firm


def ordered(firm):
    return firm.plan()["decisions"].filter(location="Here").sort("item")["quantity"].to_numpy()[:ITEMS]


@pytest.fixture(params=range(2))
def seed(request):
    return request.param


def test_more_stock_or_another_open_order_never_raises_an_order(new_firm, seed):
    firm, random = random_firm(new_firm, seed), np.random.default_rng(seed)
    first = before = ordered(firm)
    for turn in range(6):
        for row in firm.rows["stock"]:
            more = float(random.integers(0, 0.2 * row["on_hand"] + 2))
            if turn % 2:
                row["on_hand"] += more
            else:
                dates = {"order_date": firm.day(-21), "due_date": firm.day(int(random.integers(1, 50)))}
                firm.add("open_orders", item=row["item"], location="Here", quantity=more, **dates)
        after = ordered(firm)
        assert not np.flatnonzero(after > before).tolist()
        before = after
    assert 0 < after.sum() < first.sum()


def test_grams_and_kilos_give_the_same_plan(new_firm, seed):
    kilos, grams = (ordered(random_firm(new_firm, seed, scale, rounded=False)) for scale in (1, 1000))
    assert kilos.any() and grams / 1000 == pytest.approx(kilos, rel=0.01, abs=0.01)


def test_an_unrelated_item_or_location_barely_moves_the_rest(new_firm, seed):
    firm, random = random_firm(new_firm, seed), np.random.default_rng(seed)
    before = ordered(firm)
    firm.item("Z", 0, random.poisson(3000, 80) * (random.random(80) < 0.5), "Here")
    for k in range(4):
        firm.item(f"A{k:02}", 0, np.r_[random.poisson(50, 60), np.zeros(20)], "Elsewhere")
    assert np.abs(ordered(firm) - before).sum() < 0.05 * before.sum()


def test_entering_the_orders_and_running_again_proposes_nothing(new_firm, seed):
    firm = random_firm(new_firm, seed).plan()
    orders = firm["orders"]
    assert firm["outputs"] is not None and orders.height > 5 and orders["hold_reason"].is_null().all()
    firm.place(orders, "location", "order_date", "due_date")
    assert firm.plan()["orders"].is_empty()
    assert firm["decisions"].select(pl.sum("placed")).item() == orders["quantity"].sum()
