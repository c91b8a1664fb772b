"""The champion forecasters, trained and applied shard by shard."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from restock.assets.common.shards import Catalogue
from restock.assets.common.step import Memo, ParallelMap, step
from restock.assets.forecasting.backtests import Champions
from restock.models.demand.distribution import DemandDistribution
from restock.models.demand.panel import Panel
from restock.models.demand.revision import revised
from restock.models.forecasters import FORECASTERS, Forecaster, create, module_of
from restock.models.forecasters.pooled import Pooled
from restock.models.numerics.arrays import Array, Ints
from restock.models.tournament.forecasting import Backtest, Recipe, look_ahead
from restock.models.tournament.split import BacktestSplit

CODE = tuple(map(module_of, FORECASTERS))
ByShard = dict[int, Forecaster]
"""The largest shard's model comes first, and serves any shard that has none."""


@dataclass(frozen=True)
class Forecasters:
    champions: Champions
    recipes: list[Recipe]
    models: dict[str, ByShard]
    horizon: int

    def look_ahead(
        self, panel: Catalogue, parallel_map: ParallelMap, hidden: Ints | None = None
    ) -> tuple[DemandDistribution, Array]:
        """Also the name of what made each series' forecast. Each one's last `hidden` periods are not used."""
        which = self.champions.places(panel.traits.contest_class)
        models = (
            {name: each.get(number, next(iter(each.values()))) for name, each in self.models.items()}
            for number in panel.numbers
        )
        work = partial(_look_ahead, self.recipes, np.array(self.champions.names), self.horizon)
        hidden = np.zeros(len(panel), int) if hidden is None else hidden
        distribution, made_by = panel.by_series(
            work, models, panel.split(which), panel.split(hidden), parallel_map=parallel_map
        )
        return replace(distribution, rows=np.arange(len(panel))), made_by


def _look_ahead(
    recipes: list[Recipe],
    names: Array,
    horizon: int,
    panel: Panel,
    models: Mapping[str, Forecaster],
    which: Ints,
    hidden: Ints,
) -> tuple[DemandDistribution, Array]:
    unseen = np.arange(panel.periods) >= panel.periods - hidden[:, None]
    demand, actual = (np.where(unseen, np.float32(np.nan), values) for values in (panel.demand, panel.actual))
    made, distribution = look_ahead(
        replace(panel, demand=demand, actual=actual), models, recipes, which, horizon
    )
    return distribution, made.made_by(names[which])


def _fitted(model: Forecaster, horizon: int, seed: int, history: Panel) -> Forecaster:
    model = copy(model)
    model.fit(revised(history), horizon, seed)
    return model


def _adapted(model: Pooled, history: Panel) -> Forecaster:
    model = copy(model)
    model.adapt(revised(history))
    return model


def _train(name: str, history: Catalogue, horizon: int, seed: int, parallel_map: ParallelMap) -> ByShard:
    """A shard is a random sample of the items, so a pooled model learns from the largest alone."""
    numbers = sorted(history.numbers, key=lambda number: -np.sum(history.shard == number))
    fit = partial(_fitted, model := create(name), horizon, seed)
    models = list(
        history.map(
            fit, parallel_map=parallel_map, numbers=numbers[:1] if isinstance(model, Pooled) else numbers
        )
    )
    if isinstance(models[0], Pooled):
        models += history.map(partial(_adapted, models[0]), parallel_map=parallel_map, numbers=numbers[1:])
    return dict(zip(numbers, models, strict=True))


@step(code=CODE)
def trained_forecasters(
    forecast_champions: Champions,
    backtests: Mapping[str, Backtest],
    split: BacktestSplit,
    history: Catalogue,
    seed: int,
    memo: Memo,
    parallel_map: ParallelMap,
) -> Forecasters:
    """The champions, trained up to the cut-off."""
    recipes, horizon = [backtests[name].recipe for name in forecast_champions.names], split.horizon
    models = {
        name: memo(
            f"trained_{name}",
            ("history",),
            (__name__, module_of(name)),
            partial(_train, name, history, horizon, seed, parallel_map),
            horizon,
            seed,
        )
        for name in sorted({member for recipe in recipes for member in recipe.weights})
    }
    return Forecasters(forecast_champions, recipes, models, horizon)
