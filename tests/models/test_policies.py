"""What must hold for every registered policy, and how champions are chosen."""

from dataclasses import replace

import numpy as np
import pytest
from panels import sales, weekly

from restock.models.demand.distribution import DemandDistribution
from restock.models.forecasters import create as forecaster
from restock.models.inventory.items import make_items
from restock.models.inventory.kpis import decision_costs, kpis
from restock.models.inventory.scenario import DecisionContext, Scenario
from restock.models.inventory.simulator import ORDERED, State
from restock.models.policies import POLICIES, create
from restock.models.tournament.evidence import margin_of_error, winner
from restock.models.tournament.forecasting import Backtest
from restock.models.tournament.policies import Tuned, segments_of
from restock.models.tournament.split import BacktestSplit, Reach

COUNT, AFTER = 12, 9
ITEMS = make_items(
    COUNT,
    holding=0.1,
    shortage=[1, 4, 0] * 4,
    lead=[1, 1, 2, 0, 2.5, 1] * 2,
    review=[1] * 10 + [2, 3],
    pack=[1] * 8 + [6, 0.5, 12, 1],
    min_order=[0] * 9 + [30, 0, 0],
    order_cost=[0] * 6 + [5] * 6,
    life=[0] * 7 + [4] + [0] * 4,
    capacity=[np.inf] * 11 + [260],
    current_min=20,
    current_max=50,
)


def quick(name):
    policy = create(name)
    # Less training than in use; what is tested here does not depend on how well they learn.
    vars(policy).update(
        {"dqn": {"rounds": 3}, "hybrid": {"updates": 40}, "q_learning": {"STEPS": 2e6}}.get(name, {})
    )
    return policy


def orders_of(name, values):
    """From raw sales to orders, by the tournament's own steps: train, calibrate, learn, tune, simulate."""
    split = BacktestSplit.of(weekly(values), Reach(3, 5), 8, 100)
    backtest, policy, panel = Backtest.run("ses", forecaster("ses"), split, 0), quick(name), split.panel
    past = Scenario.from_history(
        panel, ITEMS, backtest.distributions(split, split.tune, split.select), split.tune
    )
    test = Scenario.from_history(
        panel, ITEMS, backtest.distributions(split, split.select, split.end), split.select
    )
    test = replace(test, receipts=np.full(test.demand.shape, 60.0))
    segment = segments_of(split.classes, ITEMS)
    policy.learn(test.decision_context(), panel.demand[:, : split.select], 0)
    ledger, applied = policy.simulate(test, Tuned.fit(policy, past, segment).parameters(segment))
    assert applied.any()
    return ledger[ORDERED]


@pytest.mark.parametrize("name", POLICIES)
def test_demand_after_an_origin_moves_no_order_made_by_then_and_orders_keep_the_rules(name):
    values = sales(COUNT, 110)
    changed = values.copy()
    changed[:, 84 + AFTER :] = changed[:, 84 + AFTER :] * 2 + 3
    before, after = orders_of(name, values), orders_of(name, changed)
    # The hindsight bound is meant to see the future, which shows that this test can tell.
    assert np.array_equal(before[: AFTER + 1], after[: AFTER + 1]) == (name != "wagner_whitin")
    assert np.array_equal(before, after) == (name == "actual")
    if name not in ("actual", "wagner_whitin"):
        assert before.min() >= 0 and not (before % ITEMS["pack"]).any()
        assert ((before == 0) | (before >= ITEMS["min_order"])).all()
        assert not (before * ((2884 + np.arange(len(before)))[:, None] % ITEMS["review"] != 0)).any()


def poisson_scenario(items, mean, periods=300, copies=60):
    lanes = np.arange(len(items)).repeat(copies)
    distribution = DemandDistribution.steady(
        np.broadcast_to(mean, len(items)), np.broadcast_to(mean, len(items))
    )
    return Scenario.sampled(items[lanes], distribution.take(lanes), periods, np.random.default_rng(0))


@pytest.mark.parametrize(
    ("name", "gap"), [("mdp", 0.01), ("q_learning", 0.04), ("dqn", 0.04), ("hybrid", 0.02)]
)
def test_learners_come_near_the_lost_sales_optimum(name, gap):
    scenario = poisson_scenario(make_items(holding=1, shortage=9, lead=1), 5, copies=300)
    policy = create(name)
    history = np.random.default_rng(1).poisson(5, (1, 5000)).astype(np.float32)
    policy.learn(scenario.decision_context().take(np.array([0])), history, 0)
    scenario = replace(
        scenario,
        distributions=[replace(scenario.distributions[0], recent=history[:, t : t + 52]) for t in range(300)],
    )
    ledger, applied = policy.simulate(scenario)
    assert applied.all() and decision_costs(scenario, ledger)[20:].mean() == pytest.approx(5.4382, rel=gap)


def test_hybrids_gradients_stay_small_after_a_window_with_no_sales():
    from restock.models.policies.hybrid import FORECASTS, WINDOW, Network, _facts, _rollout, tf

    network, item = Network(0), _facts(make_items(8, holding=1, shortage=9, min_order=5), np.zeros(8))
    demand = np.random.default_rng(0).poisson(0.3, (8, 20)).astype(np.float32)
    with tf.GradientTape() as tape:
        moments = network.forecast(tf.zeros((8 * FORECASTS, WINDOW)), tf.ones(8 * FORECASTS))
        cost = _rollout(network, item, demand, tf.zeros(8), *(tf.reshape(x, (8, -1)) for x in moments), 3)
    assert tf.linalg.global_norm(tape.gradient(cost, [each.value for each in network.variables])) < 1e3


@pytest.mark.parametrize("target", [0.9, 0.98])
@pytest.mark.parametrize("rules", [{}, {"order_cost": 60}, {"pack": 48}, {"review": 3}, {"backorders": True}])
def test_a_service_level_is_met_without_much_to_spare(target, rules):
    scenario = poisson_scenario(make_items(holding=0.1, service_level=target, lead=2, **rules), 12)
    table = kpis(scenario, create("lookahead").simulate(scenario)[0], slice(20, None))
    assert 0.35 < table["short"].sum() / table["demand"].sum() / (1 - target) < 1.1


@pytest.mark.parametrize(
    "rules", [{"life": 2}, {"life": 3, "newest_first": True}, {"decay": 0.2}, {"lead": 1.5}]
)
def test_lookahead_beats_a_plain_level_where_stock_spoils_or_comes_in_mid_period(rules):
    scenario = poisson_scenario(
        make_items(**{"holding": 0.1, "unit_cost": 3, "price": 6, "lead": 2} | rules), 6
    )
    ours, plain = (
        decision_costs(scenario, create(name).simulate(scenario)[0]).sum()
        for name in ("lookahead", "min_max")
    )
    assert ours < plain


def test_a_challenger_needs_a_lead_beyond_the_noise():
    costs = np.random.default_rng(0).gamma(2, 1, (200, 8, 13, 30))
    assert np.mean([winner(each, 0) != 0 for each in costs]) < 0.1
    costs[:, 3] *= 0.6
    assert np.mean([winner(each, 0) == 3 for each in costs]) > 0.9


def test_the_interval_allows_for_shocks_that_all_items_share():
    random = np.random.default_rng(0)
    gains = random.normal(size=(400, 12, 1)) + 0.1 * random.normal(size=(400, 12, 50))
    assert 0.92 < np.mean([abs(gain.sum()) < margin_of_error(gain, 0.975) for gain in gains]) < 0.99


@pytest.mark.parametrize("name", ["lookahead", "min_max", "base_stock", "eoq"])
def test_more_stock_never_raises_a_slow_movers_order(name):
    random, count, policy = np.random.default_rng(0), 300, create(name)
    rate = random.uniform(0.02, 1.5, count)
    lead = random.uniform(0, 4, count)
    pack = random.choice([1, 6], count)
    items = make_items(count, holding=1, shortage=random.uniform(5, 200, count), lead=lead, pack=pack)
    distribution = DemandDistribution.steady(rate, rate * random.uniform(1, 3, count), np.ones(count, bool))
    parameters = np.tile(policy.parameter_grid[0], (count, 1)).T
    orders = [
        policy.order(
            DecisionContext(0, items, State.of(items, np.full(count, on_hand)), distribution), parameters
        )[0]
        for on_hand in range(8)
    ]
    assert orders[0].any() and (np.diff(orders, axis=0) <= 0).all()
