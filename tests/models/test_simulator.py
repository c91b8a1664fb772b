import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from restock.models.demand.distribution import DemandDistribution
from restock.models.inventory import differentiable_step
from restock.models.inventory.items import make_items
from restock.models.inventory.kpis import decision_costs, kpis
from restock.models.inventory.scenario import Scenario
from restock.models.inventory.simulator import (
    HELD,
    RECEIVED,
    SHORT,
    SOLD,
    SPOILED,
    WAITING,
    State,
    advance,
    round_orders,
)

seeds = st.integers(0, 2**32 - 1)
quick = settings(max_examples=25, derandomize=True, deadline=None)


def any_items(random, count=40, **fixed):
    choices = {
        "lead": [0, 0.4, 1, 2, 3.5],
        "life": [0, 0, 1, 4],
        "decay": [0, 0, 0.1],
        "backorders": [False, True],
        "newest_first": [False, True],
        "holding": [0.1, 2],
        "shortage": [0.5, 3],
        "unit_cost": [1, 4],
        "price": [5, 9],
        "order_cost": [0, 7],
        "waste_cost": [0, 2],
    }
    return make_items(
        count, **{name: random.choice(values, count) for name, values in choices.items()} | fixed
    )


def play(items, on_hand, orders, demand):
    """The ledger of one item, as (entry, period)."""
    state = State.of(items, on_hand)
    return np.hstack(
        [advance(items, state, np.array([q]), np.array([d])) for q, d in zip(orders, demand, strict=True)]
    )


@quick
@given(seeds, st.booleans())
def test_units_are_conserved_and_costs_add_up(seed, random_leads):
    random = np.random.default_rng(seed)
    items, shape = any_items(random), (30, 40)
    demand, orders = random.poisson(4, shape) * 1.0, random.poisson(9, shape) * (random.random(shape) < 0.5)
    start, price = State.of(items, random.poisson(6, 40)), items["price"] + random.integers(0, 3, shape)
    scenario = Scenario(
        *(
            0,
            items,
            start,
            demand,
            demand >= 0,
            [DemandDistribution.steady([4] * 40, [4] * 40)] * 30,
            np.ones(shape),
            price,
        ),
        leads=random.integers(0, 4, shape) if random_leads else None,
    )
    states = []
    ledger = scenario.replay(lambda now: states.append(now.state) or orders[now.period])
    total, end = ledger.sum(1), states[-1]

    assert ledger.min() >= 0 and end.stock.min() >= 0
    assert start.stock.sum(1) + total[RECEIVED] == pytest.approx(
        total[SOLD] + total[SPOILED] + end.stock.sum(1)
    )
    arrival = np.arange(30)[:, None] + (scenario.leads if random_leads else items["lead"].astype(int))
    assert total[RECEIVED] == pytest.approx((orders * (arrival < 30 + (items["lead"] % 1 == 0))).sum(0))
    assert demand.sum(0) == pytest.approx(
        total[SOLD] + np.where(items["backorders"], end.backlog, total[SHORT])
    )

    table = kpis(scenario, ledger)
    bought = start.stock.sum(1) + total[RECEIVED] - end.stock.sum(1)
    assert table["purchase_cost"] == pytest.approx(bought * items["unit_cost"])
    assert table["holding_cost"] == pytest.approx(total[HELD] * items["holding"])
    assert table["ordering_cost"] == pytest.approx((orders > 0).sum(0) * items["order_cost"])
    assert table["profit"] == pytest.approx(
        table["revenue"] - sum(table[n] for n in table if n.endswith("_cost"))
    )
    # Under lost sales, the cost that policies minimise is exactly the profit that they give up.
    lost, perfect = ~items["backorders"], ((price - items["unit_cost"]) * demand).sum(0)
    assert (perfect - table["profit"])[lost] == pytest.approx(decision_costs(scenario, ledger).sum(0)[lost])


@quick
@given(seeds)
def test_the_tensorflow_twin_equals_the_simulator(seed):
    random = np.random.default_rng(seed)
    items = any_items(random, life=0)
    state = State.of(items, random.poisson(6, 40))
    facts = {name: items[name].astype(np.float32) for name in ("lead", "backorders", "decay")}
    net, pipeline = state.on_hand.astype(np.float32), state.pipeline.astype(np.float32)
    for orders, demand in random.poisson(4, (12, 2, 40)).astype(np.float32):
        ledger = advance(items, state, orders, demand)
        net, pipeline, held, missed = differentiable_step.step(facts, net, pipeline, orders, demand)
        expected = [
            state.on_hand,
            ledger[HELD],
            np.where(items["backorders"], ledger[WAITING], ledger[SHORT]),
        ]
        assert np.array([net, held, missed]) == pytest.approx(np.array(expected), abs=1e-3)
        assert pipeline.numpy() == pytest.approx(state.pipeline)


@pytest.mark.parametrize(
    ("lead", "sold"), [(0, [10, 10, 10]), (2, [0, 0, 10]), (0.25, [7.5, 10, 10]), (1.5, [0, 5, 10])]
)
def test_an_order_serves_the_demand_that_comes_after_its_lead_time(lead, sold):
    assert play(make_items(lead=lead), 0, [99, 0, 0], [10] * 3)[SOLD].tolist() == sold


@pytest.mark.parametrize(("newest_first", "spoiled"), [(False, [0, 1, 5]), (True, [0, 4, 2])])
def test_shelf_life_and_issue_order(newest_first, spoiled):
    assert (
        play(make_items(life=2, newest_first=newest_first), 0, [5, 5, 0], [1, 3, 0])[SPOILED].tolist()
        == spoiled
    )


@pytest.mark.parametrize(
    ("rules", "wanted", "order"),
    [
        ({}, 11.11, 12),
        ({"pack": 362.15}, 362.15, 362.15),
        ({"pack": 1 / 3}, 1, 1),
        ({"pack": 0}, 1.25, 1.25),
        ({"pack": 6, "min_order": 20}, 1, 24),
        ({"pack": 6, "capacity": 25}, 14, 12),
        ({"min_order": 20, "capacity": 25}, 14, 0),
        ({}, -3, 0),
    ],
)
def test_rounding_beside_ten_on_hand(rules, wanted, order):
    items = make_items(**rules)
    assert round_orders(items, State.of(items, 10), np.array([wanted])) == pytest.approx(order, abs=1e-9)
