"""The five published serial chains: the recursion beside stockpyl, and each network policy's gap to the optimum.

python benchmarks/chains.py [--peers PYTHON]
"""

import argparse
import json
import subprocess
import time
from timeit import repeat

import numpy as np
from common import table
from scipy import stats

from restock.models.demand.distribution import DemandDistribution
from restock.models.inventory.items import make_items
from restock.models.inventory.scenario import Scenario
from restock.models.inventory.simulator import State
from restock.models.network.agents import MultiAgent
from restock.models.network.clark_scarf import chain
from restock.models.network.policies import EchelonBaseStock, Independent, Stretch, View
from restock.models.network.simulation import COST
from restock.models.network.tree import Tree

# Echelon holding costs and lead times from the customers' stage up, the shortage cost, and the optimal cost.
CHAINS = {
    "Shang-Song 1": ((0.25, 0.25, 0.25, 0.25), (1, 1, 1, 1), 9, 12.688),
    "Shang-Song 9": ((0.25, 2.5, 2.5, 0.25), (1, 1, 1, 1), 9, 53.008),
    "Shang-Song 17": ((0.25, 0.25, 0.25, 0.25), (1, 1, 1, 1), 99, 16.206),
    "Shang-Song 25": ((0.25, 2.5, 2.5, 0.25), (1, 1, 1, 1), 99, 74.564),
    "Snyder-Shen 6.1": ((3, 2, 2), (1, 1, 2), 37.12, 47.660),
}
STOCKPYL = """
import json, sys, time
from stockpyl.demand_source import DemandSource
from stockpyl.ssm_serial import optimize_base_stock_levels
holding, leads, shortage, _ = json.loads(sys.argv[1])
demand = DemandSource(type="P", mean=4) if len(leads) == 4 else DemandSource(type="N", mean=5, standard_deviation=1)
times = []
for _ in range(3):
    started = time.process_time()
    levels, cost = optimize_base_stock_levels(
        num_nodes=len(leads), echelon_holding_cost=dict(enumerate(holding, 1)), lead_time=dict(enumerate(leads, 1)),
        stockout_cost=shortage, demand_source=demand)
    times.append(time.process_time() - started)
print(json.dumps([min(times), float(cost)]))
"""


def exact(holding, leads, shortage):
    """Four stages face Poisson(4) a period, and three Normal(5, 1)."""
    units, z = np.arange(30.0), np.linspace(-5, 5, 2001)
    if len(leads) == 4:
        demands = [(units, stats.poisson.pmf(units, 4))] * 4
    else:
        demands = [(5 * n + z * n**0.5, np.exp(-z * z / 2) / np.exp(-z * z / 2).sum()) for n in leads]
    return chain(demands, np.array(holding, float), shortage, 128 if len(leads) == 4 else 2048)


def stretch(holding, leads, shortage, copies: int, periods: int, seed: int) -> Stretch:
    """The published chains order after demand, so here the customers' stage has a period less."""
    random, stages, counts = np.random.default_rng(seed), len(leads), len(leads) == 4
    stage = np.arange(stages * copies) % stages
    local, first = np.cumsum(holding[::-1])[::-1][stage], stage == 0
    items = make_items(
        len(stage),
        holding=local,
        shortage=shortage,
        lead=np.array(leads)[stage] - first,
        backorders=True,
        pack=counts,
    )
    shape = (periods, len(stage))
    demand = first * (random.poisson(4, shape) if counts else random.normal(5, 1, shape))
    own = DemandDistribution.steady(first * (4 if counts else 5), first * (4 if counts else 1), counts)
    underage = np.broadcast_to(items["underage"], shape)
    scenario = Scenario(0, items, State.of(items, 5), demand, np.ones(shape, bool), [own], underage)
    return Stretch(Tree.of(np.where(stage == stages - 1, -1, np.arange(len(stage)) + 1)), scenario, 20)


def drafts(policy, each: Stretch):
    rules = policy.draft(View.of(each.tree, each.items, each.scenario.distributions[0]))
    return np.tile(rules, (len(each.scenario.demand), 1))


def cost(test: Stretch, rules, shift, holding) -> float:
    """Per period, with the period in transit that the published order of events adds."""
    results = test.simulate(rules, shift)[COST, test.warm_up :]
    mean = test.scenario.demand[test.warm_up :].sum(1).mean()
    return (results.sum(1).mean() + sum(holding[1:]) * mean) * len(holding) / len(test.tree)


def gaps(holding, leads, shortage, policies, seed=0, periods=20_000) -> dict[str, float]:
    """The optimal levels' simulated cost, and each policy's excess in percent on the same unseen demand."""
    past, test = (stretch(holding, leads, shortage, 4, *each) for each in ((2000, seed), (periods, 99)))
    optimal = drafts(EchelonBaseStock(), test)
    optimal["reorder"] = optimal["up_to"] = optimal["best"] = np.tile(exact(holding, leads, shortage)[0], 4)
    found = {"optimum, simulated": (best := cost(test, optimal, np.zeros(optimal.shape), holding))}
    for name, policy in policies.items():
        policy.fit(past, drafts(policy, past), seed)
        rules = drafts(policy, test)
        found[name] = 100 * (
            cost(test, rules, policy.shift(test.tree, test.items, rules), holding) / best - 1
        )
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--peers", default=".stockpyl/bin/python", help="a Python with stockpyl and NumPy 1, or ''"
    )
    parser.add_argument("--seed", type=int, default=0)
    given, solved, simulated = parser.parse_args(), [], []
    for name, (*each, published) in CHAINS.items():
        levels, least = exact(*each)
        seconds = min(repeat(lambda each=each: exact(*each), timer=time.process_time, number=5, repeat=3)) / 5
        row = {"chain": name, "levels": str(levels.round(2).tolist()), "cost": least, "published": published}
        if given.peers:
            printed = subprocess.check_output(
                [given.peers, "-W", "ignore", "-c", STOCKPYL, json.dumps(CHAINS[name])]
            )
            slow, theirs = json.loads(printed)
            row |= {
                "stockpyl": theirs,
                "ms": 1e3 * seconds,
                "stockpyl ms": 1e3 * slow,
                "ratio": slow / seconds,
            }
        solved.append(row)
        policies = {
            "echelon_base_stock": EchelonBaseStock(),
            "multi_agent": MultiAgent(),
            "no sharing": MultiAgent(sharing=False),
            "no coordinator": MultiAgent(coordinator=False),
            "independent": Independent(),
        }
        simulated.append({"chain": name} | gaps(*each, policies, given.seed))
    table(solved)
    table(simulated)
