"""The forecast of each series' own customers, where series feed others."""

from dataclasses import replace

import numpy as np
import polars as pl

from restock.assets.common.shards import Catalogue
from restock.assets.common.step import step
from restock.assets.core.overrides import by_period
from restock.assets.core.routes import counted_whole
from restock.assets.forecasting.forecasts import moved_to
from restock.models.demand.distribution import DemandDistribution
from restock.models.planning.time_phased_plan import continued
from restock.models.tournament.split import HORIZON, Reach


@step()
def independent_demand(
    consensus_forecast: DemandDistribution,
    flows: pl.DataFrame,
    links: pl.DataFrame,
    series_overrides: pl.DataFrame,
    panel: Catalogue,
    planning_reach: Reach,
    horizon: int | None,
) -> DemandDistribution | None:
    """Where series feed others: the demand of their own customers, far enough ahead for the lowest component."""
    if not links.height:
        return None
    distribution, width = consensus_forecast, consensus_forecast.mean.shape[1]
    starts = panel.period.start(panel.first + panel.periods + np.arange(width + 1))
    forecast = np.isnan(by_period(series_overrides, "forecast", len(panel), starts))
    distribution = moved_to(
        distribution, distribution.mean * np.where(forecast, flows.select("own_share").to_numpy(), 1)
    )
    if links["made"].any():
        cycle = panel.period.week
        steps = max((horizon or HORIZON[panel.period.name]) + planning_reach.longest + cycle, width)
        at = continued(np.arange(steps), width, cycle)
        longer = {
            name: np.take(getattr(distribution, name), at, 1)
            for name in ("mean", "period_variance", "level_error")
        }
        distribution = replace(distribution, **longer)
    return replace(distribution, whole=counted_whole(distribution.whole, links))
