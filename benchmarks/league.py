"""A default run on each data set: every model's accuracy, the uncertainty beside AutoETS's, and the cost of
the plan beside a weeks-of-cover rule tuned in hindsight. All scores are from the run's own report window."""

from itertools import product

import numpy as np
import polars as pl
from common import RESTOCK, arguments, measure, peer, project, table
from scipy.special import ndtri

from restock.models.demand.forecast import outcomes
from restock.models.forecasters.networks import Atcn
from restock.models.inventory.items import protection_interval
from restock.models.inventory.kpis import decision_costs
from restock.models.inventory.simulator import round_orders
from restock.models.numerics.arrays import mean_observed
from restock.models.numerics.probability import CHANCES
from restock.models.tournament.accuracy import LEVELS, coverage, pinball
from restock.models.tournament.forecasting import Backtest, BacktestScores
from restock.models.tournament.policies import segments_of
from restock.pipelines.project import open_project


def accuracy(built) -> dict[str, float]:
    split, scores = built.load("split"), built.load("forecast_scores").filter(pl.col("class") == "all")
    plain = Backtest.run("atcn", Atcn(attention=False), split, 0)
    ablated = BacktestScores.of(plain, split, built.load("contest_items")).scores(
        np.ones(len(split.panel), bool)
    )
    return dict(scores.select("model", "rmsse").rows()) | {"atcn, no attention": ablated["rmsse"]}


def uncertainty(built, python: str, work) -> dict[str, float]:
    """Demand over each item's lead time plus review, from the first period of the report window."""
    split, distribution = built.load("split"), built.load("scenarios").test.distributions
    distribution, panel = distribution[split.report - split.select], split.panel
    periods = (
        np.ceil(protection_interval(built.load("contest_items")))
        .astype(int)
        .clip(max=split.end - split.report)
    )
    sums = outcomes(panel, np.array([split.report]), periods.max(), split.end)[:, 0].cumsum(1)
    actual = sums[np.arange(len(panel)), periods - 1]
    history = panel.demand[:, max(split.report - 730, 0) : split.report]
    rows = np.flatnonzero(~np.isnan(actual) & (np.sum(~np.isnan(history), 1) >= 12))
    np.save(work / "history.npy", history[rows])
    peer(
        python,
        "statsforecast",
        "AutoETS",
        work / "history.npy",
        panel.period.season,
        periods.max(),
        work / "made.npy",
    )
    mean, sd = np.load(work / "made.npy")
    # The variance of a sum, from the weights of past errors that AutoETS's intervals imply.
    weights = np.sqrt(np.diff(sd**2, prepend=0).clip(0)).cumsum(1)
    mean, variance = (x.cumsum(1)[np.arange(len(rows)), periods[rows] - 1, None] for x in (mean, weights**2))
    tables = {
        "ours": distribution.quantiles_over(periods, CHANCES)[rows],
        "AutoETS": np.rint(mean + np.sqrt(variance) * ndtri(CHANCES)).clip(0),
    }
    at = (LEVELS * len(CHANCES)).astype(int)
    found = {f"coverage, {name}": coverage(each, actual[rows]).mean() for name, each in tables.items()}
    found |= {f"pinball, {name}": pinball(each[:, at], actual[rows]).mean() for name, each in tables.items()}
    scores = built.load("forecast_scores").filter(pl.col("class") == "all", model="ensemble")
    return {"coverage, all origins": scores["coverage"].item()} | found


def money(built) -> dict[str, float]:
    """The rule orders up to `cover` protection intervals of the mean demand of the last `window` periods."""
    split = built.load("split")
    test = built.load("scenarios").test
    champions = built.load("policy_champions")
    places = champions.places(segments_of(split.classes, test.items))
    trials = [built.load(f"trial_{name}").costs for name in champions.names]
    ours, rules = sum(costs[:, places == k].sum(1) for k, costs in enumerate(trials)), []
    for window, cover in product((2, 4, 8, 13, 26, 52), np.arange(0, 4.01, 0.125)):

        def decide(now, window=window, cover=cover):
            t = split.select + now.period - test.first
            rate = mean_observed(split.panel.actual[:, max(t - window, 0) : t], otherwise=0)
            return round_orders(
                now.items, now.state, np.rint(rate * cover * protection_interval(now.items) - now.position)
            )

        rules.append(decision_costs(test, test.replay(decide)).sum(1))
    # The select window tunes nothing, but champions are chosen on it, so it is shown apart.
    windows = {"saving, report window": split.reporting, "with the select window": slice(None)}
    return {
        name: 1 - ours[part].sum() / min(rule[part].sum() for rule in rules) for name, part in windows.items()
    }


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--sets", nargs="+", default=["m5", "m5_weekly", "vn2", "carparts", "raf"])
    given = parser.parse_args()
    runs, errors, bands, costs = [], {}, [], []
    for name in given.sets:
        folder = project(name, given.data, given.work)
        seconds, memory, _ = measure(RESTOCK, "run", folder)
        built = open_project(folder)
        runs.append(
            {"set": name, "series": len(built.load("panel")), "seconds": round(seconds), "GB": memory}
        )
        if name != "m5_weekly":
            errors[name] = accuracy(built)
            bands.append({"set": name} | uncertainty(built, given.peers, given.work))
        if name != "m5":
            costs.append({"set": name} | money(built))
        print(runs[-1], bands[-1:], costs[-1:], flush=True)
    models = next(iter(errors.values()), {})
    for rows in (
        runs,
        [{"RMSSE": m} | {name: each[m] for name, each in errors.items()} for m in models],
        bands,
        costs,
    ):
        table(rows)
