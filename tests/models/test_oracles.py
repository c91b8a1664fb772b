"""Published and exactly recomputed values. docs/methods.md gives their sources."""

import numpy as np
import pytest
from scipy import stats

from restock.models.demand.distribution import DemandDistribution
from restock.models.inventory.items import economic_quantity, make_items
from restock.models.inventory.markov import Process, Space
from restock.models.inventory.scenario import DecisionContext, Scenario
from restock.models.inventory.simulator import HELD, ORDERED, SHORT, SPOILED, State
from restock.models.policies import create
from restock.models.policies.hindsight import wagner_whitin


def poisson(mean):
    return stats.poisson.pmf(np.arange(int(mean + 8 * mean**0.5 + 6)), mean)


def following(name, item, mean, parameters=None):
    """A policy as a function of states, facing Poisson demand."""
    policy, distribution = create(name), DemandDistribution.steady(mean, mean)

    def orders(state):
        lanes = np.zeros(len(state.backlog), int)
        setting = np.tile(parameters or policy.parameter_grid[0], (len(lanes), 1)).T
        return policy.order(DecisionContext(0, item[lanes], state, distribution.take(lanes)), setting)[0]

    return orders


@pytest.mark.parametrize(
    ("shortage", "lead", "optimum"),
    [(4, 1, 4.0407), (4, 2, 4.3953), (4, 3, 4.5987), (9, 2, 6.0936), (19, 3, 8.3625), (39, 1, 7.8359)],
)
def test_lost_sales_optimum_and_untuned_lookahead_near_it(shortage, lead, optimum):
    item = make_items(holding=1, shortage=shortage, lead=lead)
    space = Space(item, int(stats.poisson.ppf(shortage / (shortage + 1), 5 * (lead + 1))) + 2)
    assert Process.of(space, poisson(5)).optimal().average_cost() == pytest.approx(optimum, abs=2e-4)
    assert Process.of(space, poisson(5), following("lookahead", item, 5)).average_cost() < 1.04 * optimum


def test_capped_base_stock_cost():
    item = make_items(holding=1, shortage=4, lead=2)
    process = Process.of(
        Space(item, 17), poisson(5), lambda s: np.minimum(5, 17 - s.stock.sum(1) - s.pipeline.sum(1))
    )
    assert process.average_cost() == pytest.approx(4.4057, abs=1e-4)


@pytest.mark.parametrize(
    ("lead", "waste", "newest_first", "optimum"),
    [
        *[(1, 7, True, -1553.0), (1, 7, False, -1457.3), (1, 10, True, -1570.9), (1, 10, False, -1463.5)],
        *[(2, 7, True, -1551.4), (2, 7, False, -1461.3), (2, 10, True, -1569.2), (2, 10, False, -1469.0)],
    ],
)
def test_perishable_optimum(lead, waste, newest_first, optimum):
    demand = np.diff(stats.gamma.cdf(np.arange(32) - 0.5, 4))
    space = Space(make_items(holding=1, shortage=5, lead=lead, life=2, newest_first=newest_first), 30)
    every = Process.of(space, demand, largest=10)
    # This benchmark pays for goods when they are ordered.
    every.rewards[:] = -every.ledger[:, [ORDERED, SHORT, SPOILED, HELD]] @ [3, 5, waste, 1]
    best, share, total = every.optimal(0.99, 1e-7), np.eye(1, len(every.states))[0], 0
    for day in range(465):
        total += (day >= 100) * 0.99 ** (day - 100) * share @ best.rewards
        share = share @ best.transitions
    assert total == pytest.approx(optimum, abs=0.1)


@pytest.mark.parametrize(
    ("mean", "shortage", "setup", "optimum"),
    [(6, 4, 5, 8.0341), (10, 9, 64, 35.022), (23, 9, 64, 52.757), (40, 9, 64, 64.512), (65, 9, 64, 78.518)],
)
def test_s_S_optimum_and_our_levels_near_it(mean, shortage, setup, optimum):
    item = make_items(holding=1, shortage=shortage, order_cost=setup, backorders=True)
    space = Space(item, 3 * mean + 30, 2 * mean + 20)
    assert Process.of(space, poisson(mean)).optimal(tolerance=1e-7).average_cost() == pytest.approx(
        optimum, abs=1e-3
    )
    for name in ("min_max", "lookahead"):
        assert Process.of(space, poisson(mean), following(name, item, mean)).average_cost() < 1.03 * optimum


def test_eoq():
    assert economic_quantity(make_items(order_cost=8, holding=0.225), 1300) == pytest.approx(304.0468)


@pytest.mark.parametrize("name", ["base_stock", "lookahead"])
def test_newsvendor(name):
    item = make_items(holding=1, shortage=4)
    orders = following(name, item, 6, (1, 0) if name == "lookahead" else None)
    assert orders(State.of(item)) == 8
    assert Process.of(Space(item, 12), poisson(6), orders).average_cost() == pytest.approx(3.5701, abs=1e-4)


def test_order_up_to_level_for_near_normal_demand():
    item = make_items(holding=0.18, shortage=0.7, lead=4, pack=0, backorders=True)
    now = DecisionContext(0, item, State.of(item), DemandDistribution.steady(50, 64, False))
    assert create("base_stock").levels(now, np.ones((2, 1)))[1] == pytest.approx(264.77, abs=0.3)


def test_r_Q_cost_under_near_continuous_review():
    """Fifty reviews to the unit of time approach the textbook's continuous review, at (r, Q) = (3, 5)."""
    item = make_items(400, holding=20 / 50, shortage=150 / 50, order_cost=100, lead=100, backorders=True)
    scenario = Scenario.sampled(
        item, DemandDistribution.steady([0.03] * 400, [0.03] * 400), 4000, np.random.default_rng(0)
    )
    scenario.demand[:] = np.random.default_rng(0).poisson(0.03, scenario.demand.shape)
    from restock.models.inventory.kpis import decision_costs

    ledger = scenario.replay(lambda now: 5.0 * (now.position <= 3))
    assert 50 * decision_costs(scenario, ledger)[500:].mean() == pytest.approx(107.9236, rel=0.015)


@pytest.mark.parametrize(
    ("demand", "setup", "holding", "lots", "cost"),
    [
        ([90, 120, 80, 70], [500] * 4, 2, [210, 0, 150, 0], 1380),
        ([0, 0, 0, 0, 0, 7], [110, 108, 110, 120, 125, 134], 1, [0, 0, 7, 0, 0, 0], 131),
    ],
)
def test_wagner_whitin(demand, setup, holding, lots, cost):
    found = np.zeros(len(demand))
    assert (
        wagner_whitin(np.array(demand, float), np.array(setup, float), float(holding), 0.0, 0, found) == cost
    )
    assert found.tolist() == lots


@pytest.mark.parametrize(
    ("mean", "values"),
    [
        (2, [-119.7993, -112.6300, -110.8881, -113.6300, -111.8881, -112.8881]),
        (1, [-43.5957, -37.9712, -37.3286, -38.9712, -38.3286, -39.3286]),
    ],
)
def test_markov_reward_process(mean, values):
    item = make_items(holding=1, shortage=10, lead=1)
    process = Process.of(Space(item, 2), poisson(mean), lambda state: 2 - state.on_hand)
    # The reference charges holding on the stock carried into a period: that is our own charge, a period late.
    process.rewards[:] = -0.9 * process.ledger[:, HELD] - 10 * process.ledger[:, SHORT]
    states = [(0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (2, 0)]
    assert [process.value(0.9)[a + b] - a for a, b in states] == pytest.approx(values, abs=1e-4)
    assert process.stationary() @ process.transitions == pytest.approx(process.stationary())


def test_too_many_states_are_refused():
    with pytest.raises(ValueError, match="limit is 300,000"):
        Process.of(Space(make_items(holding=1, shortage=4, lead=9), 200), poisson(5))
