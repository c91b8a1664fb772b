"""Forecasts with nothing to fit, which every other model should beat."""

import numpy as np

from restock.models.demand.panel import Panel
from restock.models.numerics.arrays import Floats, Ints
from restock.models.numerics.jit import kernel


class MovingAverage:
    """The mean of the latest observations."""

    def fit(self, history: Panel, horizon: int, seed: int) -> None:
        self.window = {"day": 28, "week": 13, "month": 12}[history.period.name]

    def predict(self, panel: Panel, origins: Ints, horizon: int) -> Floats:
        return _latest_mean(panel.demand, origins, self.window)[..., None].repeat(horizon, -1)


class Naive(MovingAverage):
    """The latest observation."""

    def fit(self, history: Panel, horizon: int, seed: int) -> None:
        self.window = 1


class SeasonalNaive:
    """The latest observation at the same point of the season."""

    def fit(self, history: Panel, horizon: int, seed: int) -> None:
        self.season = history.period.season

    def predict(self, panel: Panel, origins: Ints, horizon: int) -> Floats:
        means = np.empty((len(panel), len(origins), horizon), np.float32)
        phases = (origins[:, None] + np.arange(horizon)) % self.season
        for phase in range(self.season):
            cycles = (origins - phase + self.season - 1) // self.season
            latest = _latest_mean(panel.demand[:, phase :: self.season].copy(), cycles, 1)
            np.copyto(means, latest[..., None], where=phases == phase)
        return means


@kernel
def _latest_mean(demand: Floats, origins: Ints, window: int) -> Floats:
    """The mean of the last `window` observations before each origin, however far back they lie."""
    means = np.empty((len(demand), len(origins)), np.float32)
    for i in range(len(demand)):
        for o in range(len(origins)):
            total, seen, t = 0.0, 0, origins[o]
            while t > 0 and seen < window:
                t -= 1
                if not np.isnan(demand[i, t]):
                    total, seen = total + demand[i, t], seen + 1
            means[i, o] = total / seen
    return means
