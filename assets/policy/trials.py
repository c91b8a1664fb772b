"""Trials of every policy, their scores and champions, the saving, and the champions' training."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from restock.assets.common.keys import KEY, join_quantities
from restock.assets.common.shards import Catalogue
from restock.assets.common.step import Options, ParallelMap, step
from restock.assets.core.records import items_of
from restock.assets.forecasting.backtests import Champions
from restock.assets.forecasting.training import CODE as FORECASTER_CODE
from restock.assets.forecasting.training import Forecasters
from restock.models.inventory.items import Items, protection_interval
from restock.models.inventory.lateness import draw_leads, erratic
from restock.models.inventory.levels import with_shadow_prices
from restock.models.inventory.scenario import DecisionContext, Scenario
from restock.models.inventory.simulator import State
from restock.models.numerics.arrays import Floats, Ints, find
from restock.models.policies import BASELINES, HINDSIGHT, INCUMBENT, POLICIES, create, module_of
from restock.models.tournament.forecasting import Backtest, by_series, has_record
from restock.models.tournament.policies import Trial, Tuned, choose, savings, segments_of, worse_than
from restock.models.tournament.split import BacktestSplit

CODE = tuple(map(module_of, POLICIES))
PREFERRED = ("lookahead", "min_max", "base_stock", "eoq")


@dataclass(frozen=True)
class Scenarios:
    tune: Scenario
    test: Scenario
    """The select and report windows."""
    whole: Scenario
    """All three, for tuning the champions."""


@step()
def contest_receipts(
    split: BacktestSplit, history: Catalogue, history_keys: pl.DataFrame, receipts: pl.DataFrame
) -> Floats | None:
    """What the firm received for each of the contest's series, by period, where it has a record."""
    panel = split.panel
    rows = join_quantities(history_keys, receipts, "receipts")
    lanes = find(panel.ids, history.ids[rows["row"].to_numpy()])
    at = panel.period.index(rows["date"].to_numpy()) - panel.first
    inside = (lanes >= 0) & (at >= 0) & (at < panel.periods)
    if not inside.any() or at[inside].min() > split.tune:
        return None
    received = np.zeros(panel.actual.shape)
    np.add.at(received, (lanes[inside], at[inside]), rows["quantity"].to_numpy()[inside])
    # Before the record starts, take it that whatever was sold came in.
    received[:, : at[inside].min()] = np.nan_to_num(panel.actual[:, : at[inside].min()])
    return np.where(np.isin(np.arange(len(panel)), lanes[inside])[:, None], received.clip(0), np.nan)


def _real_leads(selecting: Items, reporting: Items, split: BacktestSplit) -> Ints | None:
    """Each window's orders meet the delays on record by its end, though the policies know only the earlier ones."""
    if not (erratic(selecting).any() or erratic(reporting).any()):
        return None
    periods, windows = split.report - split.select, []
    for number, items in enumerate((selecting, reporting)):
        drawn = draw_leads(items, periods, np.random.default_rng(split.select + number))
        windows.append(np.tile(items["lead"].astype(np.int64), (periods, 1)) if drawn is None else drawn)
    return np.concatenate(windows)


@step()
def scenarios(
    split: BacktestSplit,
    contest_items: Items,
    items_as_of_select: Items,
    items_as_of_report: Items,
    contest_receipts: Floats | None,
    backtests: Mapping[str, Backtest],
    forecast_champions: Champions,
) -> Scenarios:
    """The real demand that every policy faces, with the champions' forecasts as they were at the time."""
    parts = [(backtests[name].forecast, backtests[name].uncertainty) for name in forecast_champions.names]
    made, uncertainty = by_series(parts, forecast_champions.places(split.classes))
    panel, tuning = split.panel, split.select - split.tune
    distributions = uncertainty.distributions(made, panel, np.arange(split.tune, split.end))
    test = Scenario.from_history(
        panel, items_as_of_select, distributions[tuning:], split.select, contest_receipts
    )
    return Scenarios(
        Scenario.from_history(panel, items_as_of_select, distributions[:tuning], split.tune),
        replace(test, leads=_real_leads(items_as_of_report, contest_items, split)),
        Scenario.from_history(panel, contest_items, distributions, split.tune),
    )


def trial(name: str, scenarios: Scenarios, split: BacktestSplit, seed: int) -> Trial:
    """`{name}`, trained and tuned on earlier periods, then run through the select and report windows."""
    return Trial.run(create(name), scenarios.tune, scenarios.test, split, seed)


def _needed(name: str, options: Options) -> bool:
    return name in (*options["policies"], *BASELINES)


for _name in POLICIES:
    step(family="trials", member=_name, code=(module_of(_name),), wanted=partial(_needed, _name))(trial)


@step(
    {
        "policy_scores": "Each policy's money and service for each series, on periods that no model saw",
        "policy_champions": "The policy of each class, chosen on the select window",
        "incumbent_segments": "The classes in which the firm's own min/max keeps ordering, as it cost less",
        "champions": "The forecaster and policy of each class",
        "savings": "What the champions saved in the report window, with a 95% interval",
        "learning_curves": "Each learner's cost in each round of training",
        "windows": "The dates of the train, tune, select and report windows",
    },
    publish=("policy_scores", "champions", "savings", "learning_curves", "windows"),
)
def score_policies(
    trials: Mapping[str, Trial],
    split: BacktestSplit,
    contest_items: Items,
    history: Catalogue,
    history_keys: pl.DataFrame,
    forecast_champions: Champions,
    policies: tuple[str, ...],
) -> dict[str, object]:
    segment, eligible = segments_of(split.classes, contest_items), has_record(split, contest_items)
    able = {name: trials[name] for name in policies if name not in HINDSIGHT}
    # A rule that never looks at the shelf can win a short window by luck, so it orders only when forced.
    able = {name: trial for name, trial in able.items() if name != "fixed_order"} or able
    default = next(name for name in (*PREFERRED, *able) if name in able)
    champions = Champions(default, choose(able, default, segment, eligible, split.selecting))
    chosen = np.array(champions.names)[champions.places(segment)]
    kept = (
        worse_than(trials[INCUMBENT], trials, chosen, segment, split.reporting)
        if INCUMBENT in policies
        else []
    )
    ordering = np.where(np.isin(segment, kept) & trials[INCUMBENT].applied, INCUMBENT, chosen)
    forecaster = np.array(forecast_champions.names)[forecast_champions.places(split.classes)]
    keys = history_keys[find(history.ids, split.panel.ids)].with_columns(pl.Series("class", segment))
    scores = [
        keys.select(pl.lit(name).alias("policy"), *KEY, "class")
        .with_columns(**trials[name].kpis, chosen=chosen == name)
        .filter(trials[name].applied & (trials[name].kpis["periods"] > 0))
        for name in policies
    ]
    # Young items count too, gain or lose, so long as the firm's history is long enough for their orders.
    provable = (~np.isnan(split.panel.actual)).any(0).sum() >= 3 * protection_interval(contest_items)
    saved = savings(trials, chosen, contest_items, provable, split.reporting)
    curves = [
        (n, k, float(c))
        for n in policies
        if (curve := trials[n].curve) is not None
        for k, c in enumerate(curve)
    ]
    edges = history.period.start(
        history.first + np.array([0, split.tune, split.select, split.report, split.end])
    )
    return {
        "policy_scores": pl.concat(scores).fill_nan(None),
        "policy_champions": champions,
        "incumbent_segments": kept,
        "champions": pl.DataFrame({"class": segment, "model": forecaster, "policy": ordering})
        .group_by("class", "model", "policy")
        .len("series")
        .sort("class"),
        "savings": pl.DataFrame(saved, SAVINGS),
        "learning_curves": pl.DataFrame(
            curves, {"policy": pl.String, "round": pl.Int64, "cost": pl.Float64}, orient="row"
        ),
        "windows": pl.DataFrame(
            {
                "name": ["train", "tune", "select", "report"],
                "first_date": edges[:-1],
                "last_date": edges[1:] - np.timedelta64(1, "D"),
            }
        ),
    }


SAVINGS = {"baseline": pl.String, "basis": pl.String, "items": pl.Int64} | dict.fromkeys(
    (
        "saving",
        "low",
        "high",
        "baseline_cost",
        "demand",
        "baseline_short",
        "plan_short",
        "baseline_average_inventory",
        "plan_average_inventory",
    ),
    pl.Float64,
)


@step()
def history_items(history: Catalogue, item_terms: pl.DataFrame, sale_prices: pl.DataFrame) -> Items:
    """The costs and ordering rules of the series that had begun to sell by the cut-off."""
    return items_of(history, item_terms, sale_prices)


@step(code=CODE + FORECASTER_CODE)
def trained_policies(
    policy_champions: Champions,
    trained_forecasters: Forecasters,
    scenarios: Scenarios,
    split: BacktestSplit,
    history: Catalogue,
    history_items: Items,
    seed: int,
    parallel_map: ParallelMap,
) -> dict[str, Tuned]:
    """The champions, trained and tuned up to the cut-off."""
    segment, tuned = segments_of(split.classes, scenarios.whole.items), {}
    policies = {name: create(name) for name in policy_champions.names}
    if any(policy.learns for policy in policies.values()):
        distribution = trained_forecasters.look_ahead(history, parallel_map)[0]
        now = DecisionContext(
            0, with_shadow_prices(history_items, distribution), State.of(history_items), distribution
        )
        places = policy_champions.places(segments_of(history.traits.contest_class, history_items))
    for place, (name, policy) in enumerate(policies.items()):
        rows = np.arange(len(segment))
        if policy.learns:
            # It learns the series that it will order for, and is tuned on those that are in the contest.
            own = np.flatnonzero(places == place)
            own = own if len(own) else rows[:1]
            policy.learn(now.take(own), history.take(own).demand, seed)
            rows = np.flatnonzero(np.isin(split.panel.ids, history.ids[own]))
        tuned[name] = Tuned.fit(policy, scenarios.whole.take(rows), segment[rows])
    # The firm's rule has nothing to tune, and may order in any segment.
    return tuned | {INCUMBENT: Tuned.fit(create(INCUMBENT), scenarios.whole, segment)}
