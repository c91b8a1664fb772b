"""The delay models, the distribution of delays, and what random lead times do to stock."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import CensoredData, ecdf
from sklearn.metrics import roc_auc_score

from restock.models.delays.distribution import DelayDistribution
from restock.models.delays.ensemble import Ensemble, Members
from restock.models.delays.network import Atcn
from restock.models.delays.orders import RECORD_STEPS, Orders
from restock.models.delays.preparation import Preparation
from restock.models.delays.scores import auc
from restock.models.demand.distribution import DemandDistribution
from restock.models.inventory.items import DELAY_SHARES, make_items
from restock.models.inventory.kpis import decision_costs, kpis
from restock.models.inventory.lateness import late_moments, pace, punctual
from restock.models.inventory.scenario import DecisionContext, Scenario
from restock.models.inventory.simulator import ORDERED, RECEIVED, State
from restock.models.planning.projection import LateArrivals, project
from restock.models.planning.time_phased_plan import Ordering
from restock.models.policies import create

THREE_LATE = 3.0 * (np.arange(16) >= 8)
"""Three periods late, 94 times in 512."""
CHANCE = DELAY_SHARES[8:].sum()


def orders(late, numbers=None, codes=None, record=None):
    count, random = len(late), np.random.default_rng(5)
    return Orders(
        random.permutation(count) + 1,
        np.ones(count, int),
        random.random((count, 1)) if numbers is None else numbers,
        np.ones((count, 1), int) if codes is None else codes,
        np.zeros((count, 2)),
        np.zeros((count, 0, 0), np.float32) if record is None else record,
        late * 1.0,
        np.zeros(count),
    )


def test_auc_and_gauc_agree_with_scikit_learn():
    random = np.random.default_rng(0)
    chance, group = random.integers(0, 8, 300) / 8, random.integers(0, 4, 300)
    late = (random.random(300) < chance) * (group > 0) * 1.0
    assert auc(late, chance) == pytest.approx(roc_auc_score(late, chance))
    each = [roc_auc_score(late[group == k], chance[group == k]) for k in (1, 2, 3)]
    assert auc(late, chance, group) == pytest.approx(np.average(each, weights=np.bincount(group)[1:]))


def test_preparation_imputes_caps_and_scales_by_the_training_rows():
    numbers, codes = np.r_[0:199, 5000, np.nan][:, None], np.r_[[7] * 150, [9] * 50, 0][:, None]
    fitted = Preparation(orders(np.arange(201) % 2, numbers, codes))
    made = fitted.apply(orders(np.zeros(3), np.array([[np.nan], [1e6], [99.0]]), np.array([[0], [9], [4]])))
    assert made.scaled == pytest.approx(
        np.array([[99.5 / 198, 1, 1], [197 / 198, 0, 0], [0.5, 0, 0]]), abs=6e-3
    )
    assert made.codes[:, 0].tolist() == [1, 2, 0]


def test_the_test_fifths_outcomes_move_none_of_its_chances():
    random = np.random.default_rng(0)
    numbers, codes = random.random((900, 1)), random.integers(1, 40, (900, 1))
    given = orders(random.random(900) < numbers[:, 0] ** 2, numbers, codes)
    flipped = replace(given, late=np.r_[given.late[:720], 1 - given.late[720:]])
    (model, test, chances), (other, _, same) = (Ensemble.fit(each, 0) for each in (given, flipped))
    assert len(test) == 180 and auc(test.late, chances["ensemble"]) > 0.8
    assert all(np.array_equal(chances[name], same[name]) for name in chances)
    assert not np.allclose(model.predict(test), other.predict(test))


def test_the_atcn_reads_the_suppliers_record():
    record = np.random.default_rng(0).integers(0, 2, (2500, RECORD_STEPS, 1)).astype(np.float32)
    given = orders(record[:, -4, 0], record=record)
    model = Members.fit(given.take(slice(2000)), {"atcn": Atcn}, 0)
    assert auc(given.late[2000:], model.log_odds(given.take(slice(2000, None)))[:, 0]) > 0.95


def test_a_suppliers_delays_are_kaplan_meiers():
    random = np.random.default_rng(0)
    days, waiting = np.r_[random.integers(-2, 12, 200), 13], np.r_[random.random(200) < 0.3, False]
    spread = DelayDistribution.fit(days, waiting, np.ones(201), np.zeros(201, int), np.zeros(2, int))
    # An order that is still waiting after 5 days may come on the fifth.
    expected = ecdf(CensoredData.right_censored(days - 0.5 * waiting, waiting)).cdf.evaluate(spread.days)
    assert spread.chances.cumsum(1) == pytest.approx(np.tile(expected, (2, 1)), abs=1e-5)
    assert spread.parts()[0] @ DELAY_SHARES == pytest.approx(spread.chances[0] @ spread.days, abs=0.01)


@pytest.mark.parametrize(("alike", "prior"), [(True, 20), (False, 2)])
def test_an_item_is_drawn_toward_its_supplier_as_far_as_the_suppliers_items_are_alike(alike, prior):
    pair, line = np.repeat([0, 1, 2], [2, 198, 800]), np.arange(1000)
    days = 10 * ((line % 5 == 0) if alike else (line < 200))
    spread = DelayDistribution.fit(days, days < 0, np.ones(1000), pair, np.zeros(4, int))
    lates, lines = np.bincount(pair, days > 0, 4), np.bincount(pair, minlength=4)
    assert spread.late == pytest.approx((lates + 0.2 * prior) / (lines + prior), abs=1e-5)


def test_an_order_left_open_for_years_sets_no_long_tail():
    days = np.r_[[0] * 18, 5, 900]
    assert (
        DelayDistribution.fit(days, days > 5, np.ones(20), np.zeros(20, int), np.zeros(1, int)).quantile(0.99)
        < 32
    )


@pytest.mark.parametrize(
    ("pack", "variance"), [(0, 3 * CHANCE * (1 - CHANCE)), (100, 9 * CHANCE * (1 - CHANCE))]
)
def test_orders_that_cross_spread_the_risk_and_rare_ones_do_not(pack, variance):
    items = make_items(lead=2, delays=THREE_LATE, pack=pack, backorders=True)
    moments = late_moments(items, pace(items, np.ones(1), np.zeros(1)))[:, 0]
    assert moments == pytest.approx([3 * CHANCE, variance], rel=0.1)


def late_scenario(copies=30, periods=150, **terms):
    items = make_items(copies, **{"holding": 1, "shortage": 19, "lead": 2, "delays": THREE_LATE} | terms)
    return Scenario.sampled(
        items, DemandDistribution.steady([20] * copies, [20] * copies), periods, np.random.default_rng(0)
    )


@pytest.mark.parametrize("lead", [0, 2, 1.5])
def test_a_policy_learns_of_a_delay_only_when_the_order_fails_to_come(lead):
    scenario, policy = late_scenario(5, 30, lead=lead), create("lookahead")
    longer = scenario.leads + 4 * (np.arange(30)[:, None] >= 10) * (scenario.leads > lead)
    first, second = (policy.simulate(replace(scenario, leads=each))[0] for each in (scenario.leads, longer))
    apart = (first[RECEIVED] != second[RECEIVED]).any(1).argmax()
    assert apart > 10 and np.allclose(first[ORDERED, : apart + 1], second[ORDERED, : apart + 1])
    # Nor is an overdue order placed twice.
    assert second[ORDERED].sum() < 1.15 * scenario.demand.sum()


@pytest.mark.parametrize(
    "name", ["lookahead", "min_max", "base_stock", "eoq", "dynamic_reorder_point", "q_learning"]
)
def test_policies_that_know_the_delays_cost_less(name):
    scenario, policy = late_scenario(backorders=True), create(name)
    recent = np.random.default_rng(1).poisson(20, (30, 52)).astype(np.float32)
    scenario = replace(scenario, distributions=[replace(scenario.distributions[0], recent=recent)] * 150)
    vars(policy).update(STEPS=6e6)
    policy.learn(scenario.decision_context(), recent, 0)
    aware, unaware = (
        decision_costs(scenario, policy.simulate(replace(scenario, items=items))[0]).mean()
        for items in (scenario.items, punctual(scenario.items))
    )
    assert aware < 0.7 * unaware


@pytest.mark.parametrize("rules", [{}, {"backorders": True}, {"order_cost": 200}])
def test_a_service_level_is_met_despite_delays(rules):
    scenario = late_scenario(60, service_level=0.95, **rules)
    table = kpis(scenario, create("lookahead").simulate(scenario)[0], slice(20, None))
    assert 0.01 < table["short"].sum() / table["demand"].sum() < 0.055


def test_a_sure_lead_time_is_planned_alike_beside_random_ones():
    mixed = late_scenario(2, 40, delays=[THREE_LATE, 0 * THREE_LATE])
    alone = replace(mixed.take(np.array([1])), leads=None)
    assert np.array_equal(*(create("lookahead").simulate(each)[0][..., -1] for each in (mixed, alone)))


def test_the_projection_delays_todays_order_and_open_ones():
    items = make_items(2, lead=1, delays=THREE_LATE)
    state = State.of(items, 10, 3)
    state.pipeline[1, 1] = 50
    now = DecisionContext(0, items, state, DemandDistribution.steady([10, 10], [0, 0]))
    late_arrivals = LateArrivals(
        np.array([1]), np.array([50.0]), np.array([1]), 1 + THREE_LATE.astype(int)[None]
    )
    futures = project(now, np.array([50.0, 0]), Ordering.never(items), np.full(2, 5), late_arrivals)
    assert futures.short == pytest.approx(np.tile([0, CHANCE, CHANCE, CHANCE, 0], (2, 1)))
