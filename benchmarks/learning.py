"""The speed of the simulator, Q-learning and DQN, each beside a peer, on lost sales with Poisson(5) demand."""

import argparse
import time

import gymnasium
import numpy as np
from common import peer, table
from scipy import stats

from restock.gym import make_items
from restock.models.demand.distribution import DemandDistribution
from restock.models.inventory.markov import Process, Space
from restock.models.inventory.scenario import DecisionContext
from restock.models.inventory.simulator import State, advance
from restock.models.policies import create
from restock.models.policies.q_learning import Schedule, Tables, train

ITEM = make_items(holding=1, shortage=4, lead=2)


def per_second(count: float, work) -> float:
    work()  # loads the compiled code
    started = time.perf_counter()
    work()
    return count / (time.perf_counter() - started)


def simulate(count: int = 20_000, periods: int = 500) -> float:
    """A base-stock policy, with the demand drawn beforehand and the ledger summed."""
    items, demand = ITEM.repeat(count), np.random.default_rng(0).poisson(5, (periods, count)).astype(float)

    def work():
        state = State.of(items, 18)
        return sum(
            advance(items, state, (18 - state.position(items)).clip(0), units).sum(1) for units in demand
        )

    return per_second(count * periods, work)


def q_compiled(count: int = 8, episodes: int = 5000) -> float:
    demand = np.random.default_rng(0).poisson(5, (count, 20_000))
    tables = Tables(
        np.empty((count, 1, 40, 21), np.float32),
        np.zeros(count),
        np.ones(count),
        np.full(count, 40),
        np.tile(np.arange(21.0), (count, 1)),
    )
    arguments = (
        ITEM.repeat(count),
        demand,
        0 * demand,
        np.full((count, 1), 4),
        tables,
        Schedule(episodes, 200),
        0,
    )
    return per_second(count * episodes * 200, lambda: train(*arguments))


def q_python(episodes: int = 100) -> float:
    env, values, random = gymnasium.make("restock/Inventory-v0"), np.zeros((40, 21)), np.random.default_rng(0)

    def work():
        for _ in range(episodes):
            state, truncated = min(int(env.reset()[0][:-1].sum()), 39), False
            while not truncated:
                action = random.integers(21) if random.random() < 0.1 else values[state].argmax()
                seen, reward, _, truncated, _ = env.step(action)
                after = min(int(seen[:-1].sum()), 39)
                values[state, action] += 0.1 * (reward + 0.95 * values[after].max() - values[state, action])
                state = after

    return per_second(episodes * 200, work)


def dqn(seed: int) -> float:
    """Seconds of the shortest training, from scratch and with its compilation, that comes within 3%."""
    chances = stats.poisson.pmf(np.arange(26), 5)
    distribution = DemandDistribution.steady(5, 5)
    space = Space(ITEM, 40)
    least = Process.of(space, chances).optimal().average_cost()
    for rounds in (2, 4, 8, 16, 32):
        policy = create("dqn")
        policy.rounds, started = rounds, time.perf_counter()
        policy.learn(DecisionContext(0, ITEM, State.of(ITEM), distribution), np.empty((1, 0)), seed)
        took = time.perf_counter() - started

        def orders(state, policy=policy):
            lanes = np.zeros(len(state.backlog), int)
            return policy.order(
                DecisionContext(0, ITEM[lanes], state, distribution.take(lanes)), np.ones((1, len(lanes)))
            )[0]

        if Process.of(space, chances, orders).average_cost() < 1.03 * least:
            return took
    return np.nan


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", default=".peers/bin/python")
    parser.add_argument("--rl-peers", default=".peers-rl/bin/python")
    given = parser.parse_args()
    rows = [
        (
            "item-periods a second",
            simulate(),
            "stockpyl",
            float(peer(given.peers, "stockpyl")[2].split()[-1]),
        ),
        ("Q-learning steps a second", q_compiled(), "a Python loop", q_python()),
    ]
    table(
        [
            {"what": a, "ours": ours, "peer": b, "theirs": theirs, "ratio": ours / theirs}
            for a, ours, b, theirs in rows
        ]
    )
    print("DQN, seconds to a 3% gap, three seeds:", [round(dqn(seed), 1) for seed in range(3)])
    print("Stable-Baselines3:", peer(given.rl_peers, "stable_baselines", 150)[2].splitlines()[-1])
