"""Backtests of every forecaster, their scores and champions, and the champions' training."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from restock.assets.common.shards import Catalogue
from restock.assets.common.step import Options, step
from restock.assets.core.records import items_of
from restock.models.forecasters import ENSEMBLE, FORECASTERS, MEMBERS, create, members_of, module_of
from restock.models.inventory.items import Items
from restock.models.numerics.arrays import Array
from restock.models.tournament.forecasting import Backtest, BacktestScores, choose
from restock.models.tournament.split import BacktestSplit, Reach

PREFERRED = (ENSEMBLE, "lightgbm", "ets", "ses")


@step()
def split(
    history: Catalogue, planning_reach: Reach, horizon: int | None, tournament_series: int
) -> BacktestSplit:
    """The sample of series that candidates compete on, split into train, tune, select and report windows."""
    return BacktestSplit.of(
        history, planning_reach, planning_reach.horizon(history.period, horizon), tournament_series
    )


@step()
def contest_items(split: BacktestSplit, item_terms: pl.DataFrame, sale_prices: pl.DataFrame) -> Items:
    """The costs and ordering rules of the contest's series."""
    return items_of(split.panel, item_terms, sale_prices)


def backtest(name: str, split: BacktestSplit, seed: int) -> Backtest:
    """Rolling-origin forecasts by `{name}`, trained on the periods before them."""
    return Backtest.run(name, create(name), split, seed)


def _needed(name: str, options: Options) -> bool:
    return any(name in (model, *members_of(model)) for model in options["models"])


for _name in FORECASTERS:
    step(
        family="backtests",
        member=_name,
        code=(module_of(_name),),
        wanted=partial(_needed, _name),
    )(backtest)


@step(
    family="backtests",
    member=ENSEMBLE,
    uses={"backtests": tuple(MEMBERS)},
    wanted=partial(_needed, ENSEMBLE),
)
def backtest_ensemble(backtests: Mapping[str, Backtest], split: BacktestSplit) -> Backtest:
    """A blend of other models' backtests, weighted by their errors in the tune window."""
    return Backtest.of({name: member.forecast for name, member in backtests.items()}, split)


@dataclass(frozen=True)
class Champions:
    default: str
    by_class: dict[str, str]

    @property
    def names(self) -> list[str]:
        return sorted({self.default, *self.by_class.values()})

    def places(self, classes: Array) -> Array:
        """For each series, its champion's place in `names`."""
        kinds, which = np.unique(classes, return_inverse=True)
        return np.array([self.names.index(self.by_class.get(kind, self.default)) for kind in kinds])[which]


@step(
    {
        "forecast_scores": "Each forecaster's accuracy, and its stock consequences under one policy, on unseen periods",
        "forecast_champions": "The forecaster of each class, chosen on the select window",
    },
    publish=("forecast_scores",),
)
def score_forecasters(
    backtests: Mapping[str, Backtest],
    split: BacktestSplit,
    items_as_of_select: Items,
    models: tuple[str, ...],
) -> dict[str, object]:
    backtest_scores = {name: BacktestScores.of(backtests[name], split, items_as_of_select) for name in models}
    default = next(name for name in (*PREFERRED, *models) if name in models)
    groups = {"all": np.ones(len(split.classes), bool)} | {
        str(c): split.classes == c for c in np.unique(split.classes)
    }
    rows = [
        {"model": name, "class": group, "series": int(rows.sum()), **each.scores(rows)}
        for name, each in backtest_scores.items()
        for group, rows in groups.items()
    ]
    return {
        "forecast_scores": pl.DataFrame(rows).fill_nan(None),
        "forecast_champions": Champions(default, choose(backtest_scores, default, split, items_as_of_select)),
    }
