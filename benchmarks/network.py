"""One warehouse and the ten M5 stores: each network policy's cost on 56 later days of real demand.

The costs and lead times are this benchmark's own, as M5 has none.
"""

import time

import numpy as np
import polars as pl
from common import arguments, project, table

from restock.models.network.agents import MultiAgent
from restock.models.network.contest import POLICIES
from restock.models.network.policies import Independent, Tunable
from restock.models.network.simulation import COST, STOCK, UNMET
from restock.models.tournament.evidence import margin_of_error
from restock.pipelines.project import open_project

STORES = [f"{state}_{k + 1}" for state, count in {"CA": 4, "TX": 3, "WI": 3}.items() for k in range(count)]
SETTINGS = (
    "[defaults]\nlead_time_days = 14\nholding_cost = 5.2\nshortage_cost = 1\n[supply]\nnetwork_series = {}"
)


class TunedTogether(Independent):
    """The same local rules, with the warehouse's caution tuned to the whole network's cost and not its own."""

    fit = Tunable.fit


OTHERS = {
    "multi_agent, no sharing": lambda: MultiAgent(sharing=False),
    "multi_agent, no coordinator": lambda: MultiAgent(coordinator=False),
    "multi_agent, neither": lambda: MultiAgent(sharing=False, coordinator=False),
    "independent, tuned together": TunedTogether,
}


def scores(field) -> list[dict]:
    """The choice is the plan's own: among its three policies, on the select window."""
    window, tree, demand = field.split.reporting, field.test.tree, field.test.scenario
    drafts, results, seconds = {}, {}, {}
    for name, make in (POLICIES | OTHERS).items():
        policy, started = make(), time.process_time()
        if (kind := type(policy).draft) not in drafts:
            drafts[kind] = field.whole.drafts(policy)
        results[name], seconds[name] = field.trial(policy, drafts[kind], 0), time.process_time() - started
    chosen = field.champions({name: results[name] for name in POLICIES})[0]
    alone = results["independent"][COST, window]
    return [
        {
            "policy": name + " (chosen)" * (name == chosen),
            "cost": each[COST, window].sum(),
            "saving %": 100 * (1 - each[COST, window].sum() / alone.sum()),
            "95% margin": 100
            * margin_of_error(tree.by_tree(alone - each[COST, window]), 0.975)
            / alone.sum(),
            "fill rate": 1 - each[UNMET, window].sum() / (demand.demand * demand.scored)[window].sum(),
            "at the warehouse": each[STOCK, window].mean(0) @ tree.supplies,
            "in stores": each[STOCK, window].mean(0) @ ~tree.supplies,
            "CPU s": seconds[name],
        }
        for name, each in results.items()
    ]


def sample(given, holding: float):
    """The project's own sample, where a unit costs `holding` a year at the warehouse."""
    folder = project("m5_all", given.data, given.work)
    (folder / "restock.toml").write_text(SETTINGS.format(11 * given.items))
    lanes = pl.DataFrame({"location": STORES, "source": "Warehouse", "lead_time_days": 2})
    lanes.write_csv(folder / "inputs" / "network.csv")
    found = open_project(folder).load("network_sample")
    for name in ("holding", "carrying_cost"):
        found.items[name] *= np.where(found.tree.supplies, holding / 5.2, 1)
    return found


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--items", type=int, default=200)
    parser.add_argument(
        "--holding", nargs="+", type=float, default=[2.6, 5.2], help="a year, at the warehouse"
    )
    given = parser.parse_args()
    for holding in given.holding:
        field = sample(given, holding).field("ets", 0)
        first = field.split.panel.period.start(field.split.panel.first + field.split.report)
        print(f"Holding costs 5.2 in stores and {holding} at the warehouse. Scored from {first}.")
        table(scores(field))
