"""Planning with learned lead times against planning with promised ones, on SCMS's real delays.

Each vendor's item is ordered week by week. An order meets the delay of one of the item's real lines that was due in
the quarter after it. Delays are learned anew every 28 days from what was known by then. Demand and costs are generated.
"""

from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import polars as pl
from common import arguments, table
from delays import project, scms

from restock.assets.core.lead_times import PAIR, learn
from restock.assets.core.records import delay_days
from restock.models.demand.distribution import DemandDistribution
from restock.models.inventory.items import make_items
from restock.models.inventory.kpis import decision_costs
from restock.models.inventory.scenario import Scenario
from restock.models.inventory.simulator import SHORT
from restock.models.policies import create

col = pl.col
FIRST, FEWEST_LINES, QUARTER, OWN_CENTRES = date(2009, 1, 5), 10, 91, "SCMS from RDC"
BASE = {
    "variation": 0.2,
    "shortage": 19,
    "backorders": True,
    "order_cost": 0,
    "review": 1,
    "line": "drawn",
    "foresight": 0,
    "policy": "lookahead",
}
"""Demand is 100 a week, with this coefficient of variation. Holding a unit for a week costs 1."""
SETTINGS = [
    {},
    {"shortage": 4},
    {"shortage": 9},
    {"shortage": 49},
    {"shortage": 99},
    {"backorders": False},
    {"backorders": False, "shortage": 99},
    {"variation": 0.1},
    {"variation": 0.5},
    {"review": 4},
    {"order_cost": 800},
    {"policy": "min_max"},
    {"never_early": True},
    {"line": "next"},
    {"foresight": 52},  # a bound: the delays as they will be learned a year later
]


@dataclass(frozen=True)
class Record:
    """Arrays are (week, lane), and times are in weeks."""

    lanes: pl.DataFrame
    weeks: pl.Series
    real: dict[str, np.ndarray]
    """Each order's delay: of a line drawn from the quarter, or of its very next line."""
    weight: np.ndarray
    """Real lines due in the next quarter, so that every line counts about equally."""
    learned: list[np.ndarray]


def record(lines: pl.DataFrame, purchases: pl.DataFrame, last: date, every: int) -> Record:
    weeks = pl.date_range(FIRST, last, "1w", eager=True).alias("week")
    lines = lines.filter(col("promised_date") >= FIRST).sort("promised_date", "order_id")
    promised = (col("promised_date") - col("order_date")).dt.total_days().median()
    lanes = (
        lines.group_by(PAIR, maintain_order=True)
        .agg(pl.len(), lead=(promised.fill_null(lines.select(promised).item()) / 7).round().clip(1))
        .filter(col("len") >= FEWEST_LINES)
    )
    delay = (col("received_date") - col("promised_date")).dt.total_days() / 7
    pairs = lines.join(lanes.with_row_index("lane"), on=PAIR).sort("lane", "promised_date", "order_id", delay)
    keys = (pairs["lane"].cast(int) * 100_000 + pairs["promised_date"].cast(int)).to_numpy()
    ordered = np.arange(lanes.height) * 100_000 + weeks.cast(int).to_numpy()[:, None]
    first = np.searchsorted(keys, ordered + 7 * lanes["lead"].to_numpy())
    count = np.searchsorted(keys, ordered + 7 * lanes["lead"].to_numpy() + QUARTER) - first
    delays = np.append(pairs.select(delay).to_series(), 0)
    drawn = first + np.random.default_rng(0).integers(count.clip(1))
    real = {"drawn": delays[drawn] * (count > 0), "next": delays[first] * (count > 0)}
    weight = np.searchsorted(keys, ordered + QUARTER) - np.searchsorted(keys, ordered)

    def known(day: date) -> np.ndarray:
        found = learn(purchases, day).filter("learned")
        usual = found.filter(col("item").is_null()).select("supplier", usual="delay_days")
        own = lanes.join(found, on=PAIR, how="left", maintain_order="left")
        own = own.join(usual, on="supplier", how="left", maintain_order="left")
        return delay_days(own.select(pl.coalesce("delay_days", "usual"))) / 7

    learned = [each for day in weeks.gather_every(every) for each in [known(day)] * every]
    return Record(lanes, weeks, real, weight, learned)


def replay(past: Record, setting: dict) -> pl.DataFrame:
    """Each week's and lane's cost and shortage under both plans, on the same demand and the same delays."""
    lead, count, policy = past.lanes["lead"].to_numpy(), past.lanes.height, create(setting["policy"])
    terms = {name: setting[name] for name in ("shortage", "backorders", "order_cost", "review")}
    least = -lead * ("never_early" not in setting)
    parameters = np.tile(policy.parameter_grid[0], (count, 1)).T
    distribution = DemandDistribution.steady([100] * count, [(100 * setting["variation"]) ** 2] * count)
    items, random = make_items(count, holding=1, lead=lead, **terms), np.random.default_rng(0)
    scenario = Scenario.sampled(items, distribution, len(past.weeks), random)
    scenario = replace(scenario, leads=(lead + np.rint(past.real[setting["line"]]).clip(least)).astype(int))

    def informed(now):
        now.items["delays"] = past.learned[
            min(now.period + setting["foresight"], len(past.learned) - 1)
        ].clip(least[:, None])
        return policy.order(now, parameters)[0]

    found = {"demand": scenario.demand}
    for name, ledger in {
        "promised": policy.simulate(scenario)[0],
        "learned": scenario.replay(informed),
    }.items():
        found |= {name: decision_costs(scenario, ledger), f"{name} short": ledger[SHORT]}
    cells = past.weeks.to_frame().join(past.lanes, how="cross", maintain_order="left_right")
    weighted = {name: (values * past.weight).ravel() for name, values in found.items()}
    return cells.with_columns(**weighted, weight=past.weight.ravel()).filter(
        col("week").dt.year() > FIRST.year
    )


COSTS = col("promised", "learned").sum() / col("weight").sum()
SAVING = 100 * (1 - col("learned").sum() / col("promised").sum())

if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument(
        "--last", type=date.fromisoformat, default=date(2015, 8, 31), help="the last week replayed"
    )
    parser.add_argument("--every", type=int, default=4, help="weeks between learning the delays")
    parser.add_argument(
        "--settings", type=int, default=len(SETTINGS), help="how many of the cost settings to run"
    )
    given = parser.parse_args()
    lines = scms(given.data)
    past = record(
        lines, project(given.work / "scms", lines, lines.clear()).load("purchases"), given.last, given.every
    )
    own, rows = col("supplier") == OWN_CENTRES, []
    groups = {"own centres": own, "vendors": ~own, "from 2013": col("week").dt.year() >= 2013}
    for change in SETTINGS[: given.settings]:
        found = replay(past, BASE | change)
        fills = {
            f"{plan} fill": 1 - col(f"{plan} short").sum() / col("demand").sum()
            for plan in ("promised", "learned")
        }
        rows.append(
            {"setting": ", ".join(f"{name} {value}" for name, value in change.items()) or "base"}
            | found.select(COSTS, SAVING.alias("saving, %"), **fills).row(0, named=True)
            | {name: found.filter(test).select(SAVING).item() for name, test in groups.items()}
        )
        if not change:
            print(f"{past.lanes.height} pairs of vendor and item")
            by_year = found.group_by(col("week").dt.year().alias("year")).agg(
                COSTS, SAVING.alias("saving, %")
            )
            table(by_year.sort("year").to_dicts())
    table(rows)
