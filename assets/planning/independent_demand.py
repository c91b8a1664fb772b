"""The forecast of each series' own customers, where series feed others."""

from dataclasses import replace

import numpy as np
import polars as pl

from restock.assets.common.shards import Catalogue
from restock.assets.common.step import step
from restock.assets.core.overrides import by_period
from restock.assets.core.routes import counted_whole
from restock.assets.forecasting.forecasts import moved_to
from restock.models.demand.outlook import Outlook
from restock.models.planning.course import continued
from restock.models.tournament.contest import HORIZON, Reach


@step()
def own_outlook(
    agreed_outlook: Outlook,
    flows: pl.DataFrame,
    links: pl.DataFrame,
    series_overrides: pl.DataFrame,
    panel: Catalogue,
    planning_reach: Reach,
    horizon: int | None,
) -> Outlook | None:
    """Where series feed others: the demand of their own customers, far enough ahead for the lowest component."""
    if not links.height:
        return None
    outlook, width = agreed_outlook, agreed_outlook.mean.shape[1]
    starts = panel.period.start(panel.first + panel.periods + np.arange(width + 1))
    forecast = np.isnan(by_period(series_overrides, "forecast", len(panel), starts))
    outlook = moved_to(outlook, outlook.mean * np.where(forecast, flows.select("own_share").to_numpy(), 1))
    if links["made"].any():
        cycle = panel.period.week
        steps = max((horizon or HORIZON[panel.period.name]) + planning_reach.longest + cycle, width)
        at = continued(np.arange(steps), width, cycle)
        longer = {name: np.take(getattr(outlook, name), at, 1) for name in ("mean", "noise", "drift")}
        outlook = replace(outlook, **longer)
    return replace(outlook, whole=counted_whole(outlook.whole, links))
