"""What the models that are fitted series by series have in common."""

from collections.abc import Callable
from typing import ClassVar

import numpy as np

from restock.models.demand.panel import Panel
from restock.models.forecasters.profile import Season, Uplift
from restock.models.forecasters.totals import Totals
from restock.models.numerics.arrays import Floats, Ints, Keyed
from restock.models.numerics.jit import over_rows

MEMORY = 730
"""Periods that a model looks back."""
SETTLED = 24
"""A series with fewer observations at training is fitted again at every origin."""


def _plain(panel: Panel, factors: Floats) -> Floats:
    """Demand less its factors. A period far out of season says too little of the level to be counted."""
    return np.where(factors < 0.3, np.float32(np.nan), panel.demand / factors)


class Local:
    """A subclass gives two kernels, each over rows `first:last` of a window of demand.

    `estimate(first, last, demand, start, season, parameters)` fills the parameters, and
    `project(first, last, demand, start, season, parameters, out)` the forecasts from the window's end.
    `start` is the number of the window's first period, which lines seasons up by the calendar.
    """

    estimate: ClassVar[Callable[..., None]]
    project: ClassVar[Callable[..., None]]
    width: ClassVar[int]
    shares_season: ClassVar[bool] = False
    fits_season: ClassVar[bool] = False

    def fit(self, history: Panel, horizon: int, seed: int) -> None:
        self.uplift = Uplift.fit(history)
        self.season, self.totals = Season(), None
        lift = self.uplift.factors(history, history.periods)
        if self.shares_season:
            unpromoted = history.demand / lift
            self.season = Season.fit(
                history, unpromoted, not self.fits_season or history.period.name != "month"
            )
            self.totals = Totals.fit(history, unpromoted, self.season)
        plain = _plain(history, lift * self.season.factors(history, history.periods))
        settled = np.sum(~np.isnan(plain), 1) >= SETTLED
        self.parameters = Keyed(history.ids[settled], self._estimate(plain[settled], history))

    def predict(self, panel: Panel, origins: Ints, horizon: int) -> Floats:
        lift, season = (each.factors(panel, panel.periods + horizon) for each in (self.uplift, self.season))
        plain = _plain(panel, (lift * season)[:, : panel.periods])
        parameters = self.parameters.get(panel.ids)
        young = np.isnan(parameters).all(1)
        means = np.empty((len(panel), len(origins), horizon), np.float32)
        for o, origin in enumerate(origins):
            parameters[young] = self._estimate(plain[young, :origin], panel)
            out = np.full((len(panel), horizon), np.nan)
            over_rows(
                type(self).project, len(panel), *self._window(plain[:, :origin], panel), parameters, out
            )
            means[:, o] = out * season[:, origin : origin + horizon]
        if self.totals:
            self.totals.reconcile(means, panel, panel.demand / lift[:, : panel.periods], origins)
        return means * lift[:, origins[:, None] + np.arange(horizon)]

    def _window(self, demand: Floats, panel: Panel) -> tuple[Floats, int, int]:
        skipped = max(demand.shape[1] - MEMORY, 0)
        # Fifty-two factors are too many for one series: weekly seasons come from the shared shape.
        season = 1 if self.shares_season and panel.period.name == "week" else panel.period.season
        return np.ascontiguousarray(demand[:, skipped:], np.float64), panel.first + skipped, season

    def _estimate(self, demand: Floats, panel: Panel) -> Floats:
        parameters = np.full((len(demand), self.width), np.nan)
        over_rows(type(self).estimate, len(demand), *self._window(demand, panel), parameters, grain=4)
        return parameters
