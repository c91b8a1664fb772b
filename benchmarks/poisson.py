"""Given only Poisson history as files, what the default's orders cost above the exact optimum."""

import argparse
from datetime import date, timedelta
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
from common import RESTOCK, measure, table
from scipy import stats

from restock.models.inventory.markov import Process, Space
from restock.models.inventory.scenario import DecisionContext
from restock.models.tournament.policies import segments_of
from restock.pipelines.project import open_project

CASES, COPIES, WEEKS, MEAN = list(product((4, 9, 19, 39), (1, 2))), 10, 520, 5

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    folder = parser.parse_args().work / "poisson"
    (folder / "inputs").mkdir(parents=True, exist_ok=True)
    shortage, lead = np.repeat(CASES, COPIES, 0).T
    items = pl.DataFrame(
        {"item": [f"{k:03}" for k in range(len(lead))], "shortage_cost": shortage, "lead_time_days": 7 * lead}
    )
    items.with_columns(holding_cost=365 / 7).write_csv(folder / "inputs" / "items.csv")
    demand = items.select("item").join(
        pl.DataFrame({"date": [date(2015, 1, 5) + timedelta(weeks=k) for k in range(WEEKS)]}), how="cross"
    )
    demand.with_columns(quantity=np.random.default_rng(0).poisson(MEAN, demand.height)).write_csv(
        folder / "inputs" / "demand.csv"
    )
    measure(RESTOCK, "run", folder)

    # The plan's own rule from stock to order, for every stock state, is costed exactly under the true demand.
    built, chances, rows = open_project(folder), stats.poisson.pmf(np.arange(26), MEAN), []
    now = built.load("decision_context")
    champions = built.load("policy_champions")
    policies = built.load("trained_policies")
    segment = segments_of(built.load("panel").traits.contest_class, now.items)
    for lane, place in enumerate(champions.places(segment)):
        tuned, space = policies[champions.names[place]], Space(now.items[[lane]], 34)

        def orders(state, lane=lane, tuned=tuned):
            lanes = np.full(len(state.backlog), lane)
            return tuned.policy.order(
                DecisionContext(0, now.items[lanes], state, now.distribution.take(lanes)),
                tuned.parameters(segment[lanes]),
            )[0]

        cost = Process.of(space, chances, orders).average_cost()
        least = Process.of(space, chances).optimal().average_cost()
        rows.append({"shortage": shortage[lane], "lead": lead[lane], "gap, %": 100 * (cost / least - 1)})
    table(pl.DataFrame(rows).group_by("shortage", "lead", maintain_order=True).mean().to_dicts())
    print(f"Mean gap: {pl.DataFrame(rows)['gap, %'].mean():.2f}%")
