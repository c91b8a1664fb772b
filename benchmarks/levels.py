"""Whether an ERP that follows `reorder_levels` does what the plan does, with each policy forced in turn.

Today: the levels' orders beside the plan's. Replayed: the levels stay as exported for a year of steady demand at
today's forecast, beside the policy on the same demand and from the same stock.
"""

from dataclasses import replace

import numpy as np
import polars as pl
from common import arguments, project, table, with_stock

from restock.assets.planning.rulebook import Rulebook
from restock.models.demand.distribution import DemandDistribution
from restock.models.inventory.items import protection_interval
from restock.models.inventory.kpis import decision_costs
from restock.models.inventory.scenario import Scenario
from restock.models.inventory.simulator import round_orders
from restock.models.policies import HINDSIGHT, POLICIES
from restock.models.policies.base import up_to_level
from restock.pipelines.project import open_project

CHAMPIONS = [name for name in POLICIES if name not in (*HINDSIGHT, "fixed_order")]
YEARS = 5


def today(built) -> dict[str, float]:
    lines, items = built.load("decisions"), built.load("decision_context").items
    position = (lines["on_hand"] + lines["on_order"]).to_numpy()
    levels = built.load("reorder_levels").select("reorder_point", "order_up_to").to_numpy().T
    by_levels = round_orders(items, built.load("decision_context").state, up_to_level(position, *levels))
    planned = lines["quantity"].to_numpy()
    either = (by_levels > 0) | (planned > 0)
    close = np.abs(by_levels - planned) <= items["pack"].clip(0.01)
    return {
        "lines": either.sum(),
        "within a pack": close[either].mean(),
        "total": by_levels.sum() / planned.sum(),
    }


def replayed(built) -> dict[str, float]:
    now = built.load("decision_context")
    moments = now.distribution.over(protection_interval(now.items)) / protection_interval(now.items)
    steady = DemandDistribution.steady(*moments, now.distribution.counts)
    now = replace(now, distribution=replace(steady, recent=now.distribution.recent[now.distribution.rows]))
    book = Rulebook.of(built.load("trained_policies"), built.load("assignment"))
    levels = built.load("reorder_levels").select("reorder_point", "order_up_to").to_numpy().T
    periods, costs = built.load("panel").period.per_year, np.zeros(2)

    def by_policy(then):
        return book.order(then, then.period % then.items["review"] == 0)[0]

    def by_levels(then):
        wanted = up_to_level(then.state.on_hand + then.state.pipeline.sum(1) - then.state.backlog, *levels)
        return round_orders(then.items, then.state, wanted * (then.period % then.items["review"] == 0))

    for seed in range(YEARS):
        year = Scenario.sampled(now.items, now.distribution, periods, np.random.default_rng(seed))
        year = replace(
            year, start=now.state, underage=np.broadcast_to(now.items["underage"], year.underage.shape)
        )
        costs += [decision_costs(year, year.replay(decide)).sum() for decide in (by_policy, by_levels)]
    return {"replayed": costs[1] / costs[0]}


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--sets", nargs="+", default=["vn2", "m5_weekly", "oil"])
    parser.add_argument("--policies", nargs="+", default=CHAMPIONS)
    given, rows = parser.parse_args(), []
    for name in given.sets:
        folder = with_stock(project(name, given.data, given.work))
        for policy in given.policies:
            built = open_project(folder, ["forecast.models=ets,croston", f"policy.policies={policy}"])
            if built.load("decisions").select((pl.col("policy") == policy).any()).item():
                rows.append({"set": name, "policy": policy} | today(built) | replayed(built))
                print(rows[-1], flush=True)
    table(rows)
