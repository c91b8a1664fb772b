import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from restock.assets.common.errors import InputError
from restock.assets.planning.suppliers import weekdays
from restock.models.demand.distribution import DemandDistribution
from restock.models.inventory.items import make_items
from restock.models.inventory.scenario import DecisionContext
from restock.models.inventory.simulator import State, round_orders
from restock.models.planning.allocation import Terms, allocate


@pytest.fixture(scope="module")
def firm(new_firm):
    firm = new_firm()
    for supplier, minimum in {"Near": 400, "Far": 100_000, "Fresh": 600, "Vague": 400, "Idle": 400}.items():
        firm.add("suppliers", supplier=supplier, min_order_value=minimum)
    firm.item("needed", 20, supplier="Near")
    firm.item("soon", 32, supplier="Near")
    firm.item("slow", 40, 1, supplier="Near")
    firm.item("stopped", 20, supplier="Near")
    firm.add("overrides", item="stopped", kind="stop")
    firm.item("waits", 20, supplier="Far")
    firm.item("milk", 0, supplier="Fresh", shelf_life_days=14, lead_time_days=0)
    firm.item("salt", 100, 5, supplier="Fresh")
    firm.item("priced", 20, supplier="Vague")
    firm.item("unpriced", 20, supplier="Vague", unit_cost=None)
    firm.item("stocked", 500, supplier="Idle")
    firm.add("suppliers", supplier="Thursdays", order_weekdays="Thu")
    firm.add("suppliers", supplier="Closed", closed_from=firm.day(-3), closed_to=firm.day(9))
    firm.add("suppliers", supplier="Closing", closed_from=firm.day(21), closed_to=firm.day(41))
    for supplier in ("Thursdays", "Closed", "Closing"):
        firm.item(supplier, 25, supplier=supplier)
    return firm.plan()


def test_a_minimum_is_reached_with_the_units_that_sell_soonest(firm):
    lines = {item: firm.line(item) for item in ("needed", "soon", "slow", "stopped")}
    assert sum(line["quantity"] for line in lines.values()) == 40
    assert lines["slow"]["quantity"] == lines["stopped"]["quantity"] == 0
    assert lines["needed"]["quantity"] > lines["soon"]["quantity"] > 0
    assert "to reach the supplier's minimum of 400" in lines["soon"]["reason"]
    assert firm.line("stocked")["quantity"] == 0


def test_an_order_waits_for_a_minimum_out_of_reach(firm):
    assert firm.line("waits")["quantity"] == 0
    assert "Waits" in firm.line("waits")["reason"]
    assert "supplier_minimum" in firm.flags("waits")


def test_a_top_up_sells_before_it_expires(firm):
    assert 10 <= firm.line("milk")["quantity"] <= 20
    assert firm.line("milk")["quantity"] + firm.line("salt")["quantity"] == 60


def test_a_minimum_that_cannot_be_checked_holds_the_lines(firm):
    assert all("minimum of 400" in firm.line(item)["hold_reason"] for item in ("priced", "unpriced"))


def test_order_days_and_closures_move_dates_and_cover(firm):
    def dated(item):
        line = firm.line(item)
        return tuple((line[name] - firm.today).days for name in ("order_date", "due_date", "covers_until"))

    assert dated("Thursdays") == (3, 17, 23)
    assert firm.line("Thursdays")["quantity"] == 10  # until day 24, 34.3 sell
    assert firm.line("Closed")["quantity"] == 0
    assert "next takes orders on 2025-01-09" in firm.line("Closed")["reason"]
    assert firm["planned_orders"].filter(item="Closed")["order_date"].min() == firm.day(10)
    # Next week's order would fall due in the closure, so today's has to last six weeks.
    assert dated("Closing") == (0, 14, 41)
    assert firm.line("Closing")["quantity"] == 35
    assert max(firm.ahead("Closing", "expected_short")[:6]) < 0.01


def test_a_daily_plan_covers_until_the_next_order_day(new_firm):
    firm = new_firm(step=1, periods=70)
    for days in ("Mon, Thu", "Tue-Fri"):
        firm.add("suppliers", supplier=days, order_weekdays=days)
        firm.item(days, 20, supplier=days, lead_time_days=2)
    assert firm.plan()["orders"].select("item", "quantity").rows() == [("Mon, Thu", 30)]
    assert set(firm["planned_orders"].filter(item="Mon, Thu")["order_date"].dt.weekday()) == {1, 4}
    # Entered the next morning, and confirmed for after its cover ends, it is still that order.
    firm.add("open_orders", item="Mon, Thu", quantity=30, order_date=firm.day(1), due_date=firm.day(6))
    assert firm.plan()["orders"].is_empty()


def test_weekdays():
    assert np.flatnonzero(weekdays("Sat - Mon; wednesday,4", "A")).tolist() == [0, 2, 3, 5, 6]
    with pytest.raises(InputError, match="'A' has order_weekdays 'weekly'"):
        weekdays("weekly", "A")


def test_a_budget_goes_to_the_highest_return(new_firm):
    firm = new_firm()
    for item, price in {"thin": 11.0, "fair": 15.0, "rich": 40.0}.items():
        firm.item(item, 20, price=price)
    firm.item("unpriced", 20, unit_cost=None)
    firm.plan("budget=150")
    assert [firm.line(item)["quantity"] for item in ("rich", "fair", "thin")] == [10, 5, 0]
    assert "The budget cuts 5" in firm.line("fair")["reason"]
    assert "budget" in firm.line("unpriced")["hold_reason"]
    # What the planner bought on their own today leaves less for the rest.
    firm.add("open_orders", item="thin", quantity=8, order_date=firm.today)
    firm.plan("budget=150")
    assert [(firm.line(item)["quantity"], firm.line(item)["cut"]) for item in ("rich", "fair")] == [
        (7, 3),
        (0, 10),
    ]


@pytest.mark.parametrize("due", [None, 12])
def test_orders_entered_with_no_order_date_do_not_free_the_budget(new_firm, due):
    firm = new_firm(settings="budget = 100\n")
    for item, price in {"thin": 11.0, "rich": 40.0}.items():
        firm.item(item, 20, price=price)
    firm.add("open_orders", item="rich", quantity=10, due_date=due and firm.day(due))
    assert "no order_date" in firm.plan().line("thin")["hold_reason"]
    assert firm.plan("budget=200").line("thin")["hold_reason"] is None


@pytest.mark.parametrize("policy", ["lookahead", "base_stock"])
def test_a_mixed_plan_keeps_every_rule_and_is_not_proposed_twice(new_firm, policy):
    firm, random = new_firm(policy=policy, settings="budget = 9000\n"), np.random.default_rng(1)
    for k in range(5):
        firm.add(
            "suppliers", supplier=f"S{k}", min_order_value=700 * k, order_weekdays="Wed" if k == 2 else None
        )
    for k in range(60):
        rate = random.uniform(0.5, 30)
        firm.item(
            f"I{k}",
            int(rate * random.uniform(0, 5)),
            random.poisson(rate, 52),
            supplier=f"S{k % 5}",
            unit_cost=round(random.uniform(1, 15), 2),
            pack_size=[1, 6, 2.5][k % 3],
            min_order=[0, 0, 0, 14][k % 4],
            max_stock=round(rate * random.uniform(3, 12)),
            lead_time_days=int(random.integers(1, 25)),
            review_days=[7, 7, 14][k % 3],
        )
    orders = firm.plan()["orders"]
    assert firm["decisions"]["cut"].sum() > 0
    assert orders.drop_nulls("hold_reason").select("reason", "hold_reason").rows() == []
    assert 8900 < orders["value"].sum() <= 9000
    assert all(
        value >= 700 * int(name[1]) for name, value in orders.group_by("supplier").agg(pl.sum("value")).rows()
    )

    first = orders.filter(supplier=orders["supplier"][0])
    firm.place(first, "due_date")
    rest = orders.join(first, on="item", how="anti")
    assert firm.plan()["orders"].select("item", "quantity").equals(rest.select("item", "quantity"))
    firm.place(rest, "due_date", "order_date")
    assert firm.plan()["orders"].is_empty()


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 2**32), st.integers(1, 12), st.sampled_from([0, 30, 300, 3000, np.inf]))
def test_no_proposal_breaks_a_pack_minimum_capacity_or_budget(seed, count, budget):
    random = np.random.default_rng(seed)

    def some(*values):
        return random.choice(values, count)

    rate, cost = some(0, 0.2, 3, 40), some(0.07, 2.5, 90)
    items = make_items(
        count,
        lead=some(0, 0.5, 3),
        unit_cost=cost,
        price=cost * some(1.05, 2),
        holding=cost / 200,
        order_cost=some(0, 5),
        pack=some(0, 1 / 3, 1, 12, 362.15),
        min_order=some(0, 0, 5, 100),
        capacity=some(30, 400, np.inf),
        life=some(0, 0, 3),
        backorders=some(False, False, True),
        shortage=1.0,
    )
    now = DecisionContext(
        0, items, State.of(items, some(0, 4, 35)), DemandDistribution.steady(rate, 2 * rate)
    )
    wanted = round_orders(items, now.state, rate * some(0, 1, 4))
    supplier, minimum = random.integers(0, 3, count), random.choice([0.0, 50, 1000], 3)
    quantity, top_up, _, _ = allocate(
        now, wanted, cost > 0, Terms(supplier, minimum, np.zeros(3), budget, 26)
    )

    assert (quantity >= 0).all()
    # Rounding leaves alone just those quantities that keep the pack, the minimum and the capacity.
    assert round_orders(items, now.state, quantity) == pytest.approx(quantity, abs=1e-6)
    assert quantity @ cost <= budget + 1e-4
    value = np.bincount(supplier, quantity * cost, 3)
    assert ((value == 0) | (value >= minimum - 1e-4)).all()
    fresh = (items["life"] > 0) & (top_up > 0)
    assert (wanted + top_up <= rate * items["life"] + 1e-6)[fresh].all()
    if budget == np.inf:
        assert (quantity == wanted)[minimum[supplier] == 0].all()
