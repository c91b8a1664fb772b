import importlib
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pettingzoo.test import parallel_api_test, parallel_seed_test

import restock.gym
from restock.models.demand.distribution import DemandDistribution
from restock.models.inventory.items import make_items
from restock.models.inventory.simulator import State, advance, round_orders
from restock.models.network.ageing import Transit, arrive, depart
from restock.models.network.agents import MultiAgent
from restock.models.network.policies import EchelonBaseStock, View
from restock.models.network.simulation import reserve, ship
from restock.models.network.tree import Tree

sys.path.append(str(Path(__file__).parents[2] / "benchmarks"))
chains = importlib.import_module("chains")
LEVELS = {
    "Shang-Song 1": (8, 13, 18, 22),
    "Shang-Song 9": (9, 10, 13, 19),
    "Shang-Song 17": (11, 17, 22, 27),
    "Shang-Song 25": (11, 14, 18, 26),
    "Snyder-Shen 6.1": (6.49, 12.02, 22.71),
}


@pytest.mark.parametrize("name", LEVELS)
def test_the_recursion_and_the_policy_give_the_published_chains(name):
    *chain, published = chains.CHAINS[name]
    levels, cost = chains.exact(*chain)
    assert levels == pytest.approx(LEVELS[name], abs=0.02) and cost == pytest.approx(published, abs=0.001)
    # The policy is told only a mean and a variance, and takes demand that is not counted to be gamma.
    each = chains.stretch(*chain, 1, 1, 0)
    assert chains.drafts(EchelonBaseStock(), each)["best"][0] == pytest.approx(
        levels, abs=0.1 if "6.1" in name else 1e-4
    )


def test_agents_learn_a_chain_only_with_their_coordinator():
    *chain, published = chains.CHAINS["Shang-Song 9"]
    policies = {"with": MultiAgent(), "without": MultiAgent(coordinator=False)}
    gaps = chains.gaps(*chain, policies)
    assert gaps["optimum, simulated"] == pytest.approx(published, rel=0.005)
    assert -0.1 < gaps["with"] < 2 < gaps["without"]


@settings(max_examples=200, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 2**32), st.integers(2, 14))
def test_rationing_keeps_to_the_stock_and_the_packs_and_wastes_none(seed, count):
    random = np.random.default_rng(seed)

    def some(*values):
        return random.choice(values, count)

    tree = Tree.of([random.integers(-1, min(node, 3)) if node else -1 for node in range(count)])
    items = make_items(
        count, holding=1, shortage=some(2, 9, 99), lead=1, pack=some(0, 1, 6, 2.5), min_order=some(0, 0, 8)
    )
    rate, free = some(0, 0.3, 5, 40), some(-3.0, 0, 1, 7, 30, 500)
    rules = EchelonBaseStock().draft(View.of(tree, items, DemandDistribution.steady(rate, rate * some(0, 2))))
    asked, (keep, sent) = round_orders(items, State.of(items), some(0, 1, 9, 60)), np.empty((2, count))
    reserve(rules, keep)
    ship(items, tree.shape, rules, some(0.0, 4, 50), asked, free, keep, sent)

    left = free.clip(0) - tree.passed_up(sent)
    assert (left >= -1e-5).all() and (sent <= asked + 1e-9).all()
    assert round_orders(items, State.of(items), sent) == pytest.approx(sent)
    smallest = np.where(sent > 0, items["pack"], round_orders(items, State.of(items), np.full(count, 1e-3)))
    assert ((left - keep)[tree.source] < smallest + 1e-3)[sent < asked - 1e-6].all()


def test_a_short_source_serves_the_emptier_store_and_the_dearer_shortage():
    tree, sent = Tree.of([-1, 0, 0, 0]), np.empty(4)
    items, rate = make_items(4, holding=1, shortage=[9, 9, 9, 30], lead=1), np.array([0, 10, 10, 10])
    rules = EchelonBaseStock().draft(View.of(tree, items, DemandDistribution.steady(rate, rate)))
    ship(
        items,
        tree.shape,
        rules,
        np.array([0.0, 5, 15, 15]),
        np.full(4, 20.0),
        np.full(4, 30.0),
        np.zeros(4),
        sent,
    )
    assert sent[1:].sum() == 30 and sent[1] - sent[2] == pytest.approx(10, abs=1) and sent[3] > sent[2]


def test_the_parallel_environment_passes_pettingzoos_tests():
    parallel_api_test(restock.gym.parallel_env(), num_cycles=250)
    parallel_seed_test(restock.gym.parallel_env)


def test_every_agent_pays_for_the_delay_that_a_source_causes():
    env = restock.gym.parallel_env(delay_weight=0.5)
    env.reset(seed=0)
    for _ in range(30):
        seen, rewards, _, _, info = env.step({"warehouse": 0, "store_1": 5, "store_2": 5, "store_3": 0})
    assert info["warehouse"]["owed"] == 10 and not any(each[0] for each in seen.values())
    assert rewards["warehouse"] == -0.5 * 4 * 10
    assert rewards["store_3"] == -4 * info["store_3"]["short"] - 0.5 * 4 * 10


def test_transferred_goods_keep_their_age():
    """A store that sells nothing is sent five units with three of their six periods left, and they take one."""
    items, source = make_items(2, holding=1, shortage=4, lead=1, life=6), np.array([-1, 0])
    state, leads, held = State.of(items, np.zeros(2)), np.ones(2, np.int64), []
    state.stock[0, 2] = 5
    transit = Transit.of(items, source, state.pipeline.shape[1])
    for units in (5.0, 0.0, 0.0, 0.0):
        sent = np.array([0, units])
        depart(items, transit, state.stock, state.pipeline, sent, leads)
        advance(items, state, sent, sent[::-1].copy(), leads)
        arrive(items, transit, state.stock)
        held.append(state.on_hand[1])
    assert held == [5, 5, 0, 0]
