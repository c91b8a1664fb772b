"""Today's forecasts: the trained champions applied to the newest demand."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from restock.assets.common.keys import KEY, per_series, with_rows
from restock.assets.common.shards import Catalogue
from restock.assets.common.step import ParallelMap, step
from restock.assets.common.what_if import WhatIf
from restock.assets.core.overrides import by_period
from restock.assets.forecasting.training import CODE, Forecasters
from restock.models.demand.distribution import DemandDistribution
from restock.models.demand.panel import Panel
from restock.models.numerics.arrays import Array, Floats, Ints, ratio
from restock.models.tournament.accuracy import LEVELS
from restock.models.tournament.split import HORIZON

REMNANT = 0.1
"""Stock of up to this share of a week's sales, or a month's, is taken to be a miscount or unsaleable."""
STILL_SELLING = 0.25
"""A silent series is still selling if its stock falls at this share of its former sales."""


@dataclass(frozen=True)
class BaselineForecast:
    distribution: DemandDistribution
    """From the start of the period that holds the plan date."""
    made_by: Array


@step()
def empty_shelves(
    panel: Catalogue, item_terms: pl.DataFrame, stock_lots: pl.DataFrame, timeline: pl.DataFrame
) -> Ints:
    """For how many of the latest periods each series must have been out of stock, where no table of stock-outs says."""
    on_hand = per_series(with_rows(stock_lots, item_terms), len(panel), pl.sum("on_hand"), np.inf).to_numpy()
    (silent, usual), period = panel.traits.silence, panel.period
    empty = (on_hand <= REMNANT * usual * period.week) & (not timeline["stockouts_given"].item())
    return np.asarray(silent * (empty & (silent < period.per_year / 2)))


@step()
def missing_sales(panel: Catalogue, item_terms: pl.DataFrame, unexplained_usage: pl.DataFrame) -> Ints:
    """For how many of the latest periods each series' sales must be missing from the export, as its stock falls."""
    (silent, usual), period = panel.traits.silence, panel.period
    other_uses = pl.col("supplies") | pl.col("component") | pl.col("shelf_life_days").is_not_null()
    falling = unexplained_usage["per_day"].to_numpy() * period.days >= STILL_SELLING * usual
    falling &= ~item_terms.select(other_uses).to_series().to_numpy()
    return np.asarray(silent * (falling & (silent < period.per_year / 2)))


@step(code=CODE)
def baseline_forecast(
    trained_forecasters: Forecasters,
    panel: Catalogue,
    empty_shelves: Ints,
    missing_sales: Ints,
    parallel_map: ParallelMap,
) -> BaselineForecast:
    """The distribution of each series' coming demand."""
    return BaselineForecast(
        *trained_forecasters.look_ahead(panel, parallel_map, np.maximum(empty_shelves, missing_sales))
    )


def forecast_table(
    keys: pl.DataFrame,
    panel: Panel | Catalogue,
    distribution: DemandDistribution,
    made_by: Array,
    horizon: int,
) -> pl.DataFrame:
    distribution = replace(
        distribution,
        **{
            name: getattr(distribution, name)[:, :horizon]
            for name in ("mean", "period_variance", "level_error")
        },
    )
    quantiles = distribution.quantiles_by_step(LEVELS).reshape(-1, len(LEVELS))
    dates = pl.DataFrame({"date": panel.period.start(panel.first + panel.periods + np.arange(horizon))})
    return (
        keys.select(*KEY, model=pl.Series(made_by, dtype=pl.String))
        .join(dates, how="cross", maintain_order="left_right")
        .select(*KEY, "date", "model", mean=pl.Series(distribution.mean.ravel(), dtype=pl.Float64))
        .with_columns(pl.Series(f"q{level * 100:02.0f}", quantiles[:, k]) for k, level in enumerate(LEVELS))
    )


def moved_to(distribution: DemandDistribution, mean: Floats) -> DemandDistribution:
    """The distribution with another mean. Variances grow as a count's do, and the level error in proportion."""
    scale = ratio(mean, distribution.mean, 1)
    period_variance = np.where(distribution.mean > 0, distribution.period_variance * scale, mean)
    mean, period_variance, level_error = (
        np.asarray(x, np.float32) for x in (mean, period_variance, distribution.level_error * scale)
    )
    return replace(distribution, mean=mean, period_variance=period_variance, level_error=level_error)


def _overridden(series_overrides: pl.DataFrame, panel: Catalogue, steps: int) -> Floats:
    starts = panel.period.start(panel.first + panel.periods + np.arange(steps + 1))
    return by_period(series_overrides, "forecast", len(panel), starts)


@step()
def consensus_forecast(
    baseline_forecast: BaselineForecast, series_overrides: pl.DataFrame, panel: Catalogue, what_if: WhatIf
) -> DemandDistribution:
    """The models' distribution, with the planner's overrides and any what-if."""
    given = _overridden(series_overrides, panel, baseline_forecast.distribution.mean.shape[1])
    return moved_to(
        baseline_forecast.distribution,
        what_if.demand(np.where(np.isnan(given), baseline_forecast.distribution.mean, given), panel),
    )


@step(publish=True)
def forecasts(
    baseline_forecast: BaselineForecast,
    consensus_forecast: DemandDistribution,
    series_overrides: pl.DataFrame,
    series: pl.DataFrame,
    panel: Catalogue,
    horizon: int | None,
) -> pl.DataFrame:
    """Mean and quantiles of demand for each coming period, and the model, fallback or override that made them."""
    steps = horizon or HORIZON[panel.period.name]
    given = pl.Series(~np.isnan(_overridden(series_overrides, panel, steps)).ravel())
    return forecast_table(series, panel, consensus_forecast, baseline_forecast.made_by, steps).with_columns(
        model=pl.when(given).then(pl.lit("override")).otherwise("model"),
        model_mean=pl.Series(baseline_forecast.distribution.mean[:, :steps].ravel(), dtype=pl.Float64),
    )
