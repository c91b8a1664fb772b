"""Every policy against the exact optimum, on the lost-sales and perishable test beds.

python benchmarks/optima.py [POLICY ...]
"""

import sys
import time
from dataclasses import replace
from itertools import product

import numpy as np
from scipy import stats

from restock.models.demand.distribution import DemandDistribution
from restock.models.inventory.items import make_items
from restock.models.inventory.kpis import decision_costs
from restock.models.inventory.markov import Process, Space
from restock.models.inventory.scenario import Scenario
from restock.models.policies import create
from restock.models.tournament.policies import Tuned

COPIES, PERIODS, WARM_UP, MEMORY = 500, 320, 20, 52
SHORTAGE, LEAD = np.array(list(product((4, 9, 19, 39), (1, 2, 3, 4)))).T
LOST_SALES = make_items(16, holding=1, shortage=SHORTAGE, lead=LEAD)
# De Moor et al. pay 3 a unit and 5 for a lost one: that is 2 more than the purchase that it spares.
_lead, _waste, _newest = np.array(list(product((1, 2), (7, 10), (True, False)))).T
PERISHABLE = make_items(
    8, holding=1, shortage=2, unit_cost=3, waste_cost=_waste, lead=_lead, life=2, newest_first=_newest
)
POISSON, GAMMA = stats.poisson.pmf(np.arange(26), 5), np.diff(stats.gamma.cdf(np.arange(32) - 0.5, 4))


def scenario_of(items, chances, copies: int, seed: int) -> Scenario:
    """Demand drawn from the true distribution, whose mean and variance the policy is told."""
    random, units, items = np.random.default_rng(seed), np.arange(len(chances)), items.repeat(copies)
    mean = np.full(len(items), chances @ units)
    distribution = DemandDistribution.steady(mean, chances @ units**2 - mean**2)
    demand = random.choice(units, (len(items), MEMORY + PERIODS), p=chances / chances.sum()).astype(
        np.float32
    )
    scenario = Scenario.sampled(items, distribution, PERIODS, random)
    scenario.scored[:WARM_UP] = False
    distributions = [replace(distribution, recent=demand[:, t : t + MEMORY]) for t in range(PERIODS)]
    return replace(scenario, demand=demand[:, MEMORY:].T.astype(float), distributions=distributions)


def optimum(item, chances, scenario: Scenario) -> tuple[float, float]:
    """The optimal policy's exact cost, and its cost on the scenario's demand."""
    odds = item["underage"][0] / (item["underage"][0] + 1)
    space = Space(
        item, 20 if item["life"][0] else int(stats.poisson.ppf(odds, 5 * (item["lead"][0] + 1))) + 2
    )
    best = Process.of(space, chances).optimal()
    ledger = scenario.replay(lambda now: np.append(best.orders, 0)[space.index(now.state)])
    return best.average_cost(), decision_costs(scenario, ledger)[WARM_UP:].mean()


def test_bed(title: str, items, chances, names: list[str], purchases: float = 0.0) -> None:
    """Gaps are on the same demand as the optimal policy's, and of a total that includes `purchases`."""
    test, past = scenario_of(items, chances, COPIES, 1), scenario_of(items, chances, 40, 2)
    parts = np.arange(len(test.items)).reshape(len(items), -1)
    exact, best = np.array([optimum(items[[k]], chances, test.take(rows)) for k, rows in enumerate(parts)]).T
    print(f"\n{title}: optimal costs {np.round(exact, 4).tolist()}\n")
    print("| policy | mean gap | worst gap | training |\n|---|---|---|---|")
    history = np.random.default_rng(3).choice(len(chances), (len(items), 20_000), p=chances / chances.sum())
    for name in names:
        started, costs, applied = time.perf_counter(), [], []
        # The solver's limit on states is shared among the items, so it takes one at a time.
        for group in np.arange(len(items)).reshape(len(items) if name == "mdp" else 1, -1):
            policy = create("hybrid" if name == "hybrid, beta 0" else name)
            vars(policy).update({"beta": 0.0} if name == "hybrid, beta 0" else {})
            policy.learn(test.decision_context().take(parts[group, 0]), history[group].astype(np.float32), 0)
            took, own = time.perf_counter() - started, test.take(parts[group].ravel())
            tuning = past.take(np.flatnonzero(np.isin(past.items["id"], group)))
            tuned = Tuned.fit(policy, tuning, tuning.items["id"].astype(str))
            ledger, used = policy.simulate(own, tuned.parameters(own.items["id"].astype(str)))
            costs += list(decision_costs(own, ledger)[WARM_UP:].mean(0).reshape(len(group), -1).mean(1))
            applied += list(used)
        gaps = 100 * (np.array(costs) - best) / (exact + purchases)
        if all(applied):
            print(
                f"| {name} | {gaps.mean():.2f}% | {gaps.max():.2f}% | {took:.0f} s |",
                gaps.round(1) if "-v" in sys.argv else "",
                flush=True,
            )


if __name__ == "__main__":
    chosen = [name for name in sys.argv[1:] if name != "-v"]
    chosen = chosen or ["base_stock", "lookahead", "mdp", "q_learning", "dqn", "hybrid", "hybrid, beta 0"]
    test_bed("Lost sales", LOST_SALES, POISSON, chosen)
    test_bed(
        "Perishables", PERISHABLE, GAMMA, [name for name in chosen if "hybrid" not in name], purchases=12
    )
