"""Forecasts that are safe to order on: a model's means, with a named fallback wherever it cannot serve."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from restock.models.demand.classes import life
from restock.models.demand.panel import Panel
from restock.models.forecasters import MEMBERS, Forecaster
from restock.models.forecasters.baselines import MovingAverage
from restock.models.numerics.arrays import Array, Floats, Ints, mean_observed, ratio, sum_by

FALLBACKS = ("moving_average", "short_history", "dead")
SHORT = 6
"""Fewer observations than this are a short history."""


@dataclass(frozen=True)
class Forecast:
    origins: Ints
    mean: Floats
    """(series, origin, step)"""
    fallback: Ints
    """(series, origin): the place in `FALLBACKS` of what stood in for the model, or -1."""

    def made_by(self, model: str | Array) -> Array:
        """For each series, the name of what made its latest forecast."""
        return np.where(self.fallback[:, -1] < 0, model, np.array(FALLBACKS)[self.fallback[:, -1]])


def forecast(model: Forecaster, panel: Panel, origins: Ints, horizon: int) -> Forecast:
    mean = np.asarray(model.predict(panel, origins, horizon), np.float32)
    so_far = life(panel, origins)
    fallback = np.select([so_far.dead, so_far.observed < SHORT, ~np.isfinite(mean).all(-1)], [2, 1, 0], -1)
    if np.isin(fallback, (0, 1)).any():
        average = MovingAverage()
        average.fit(panel, horizon, 0)
        level = average.predict(panel, origins, 1)[..., 0]
        level = np.where(fallback == 1, _borrow(level, so_far.observed, panel, fallback < 1), level)
        mean = np.where(fallback[..., None] < 0, mean, level[..., None].astype(np.float32))
    # No model may stray far outside all that a series has ever done; so a constant stays constant.
    with np.errstate(invalid="ignore"):
        room = np.where(so_far.observed >= SHORT + 2, 3 * (so_far.high - so_far.low), np.inf)
        low, high = np.fmax(so_far.low - room, 0), so_far.high + room
    mean = mean.clip(low[..., None].astype(np.float32), high[..., None].astype(np.float32))
    mean[so_far.dead] = 0
    return Forecast(origins, mean, fallback.astype(np.int8))


def _borrow(level: Floats, observed: Floats, panel: Panel, established: Array) -> Floats:
    """Pull a young series' level toward its family's, as far as that family's members resemble each other."""
    group = np.unique(panel.group([(), *panel.families()][-1]), return_inverse=True)[1]
    logs = np.log(np.where(level > 0, level, np.nan), dtype=np.float64)
    peers = np.where(established & (level > 0), logs, np.nan)
    count, total, squares = (
        sum_by(group, np.nan_to_num(peers**k) * ~np.isnan(peers))[group] for k in range(3)
    )
    centre = ratio(total, count)
    spread = ratio(squares, count) - centre**2
    noise = ratio(ratio(1, level) + 0.25, observed)  # of the log of a mean of counts
    pulled = np.exp(logs + noise / (noise + spread) * (centre - logs))
    return np.where((count >= 5) & np.isfinite(pulled), pulled.clip(level / 2, level * 2), level)


def blend(members: Mapping[str, Forecast], weights: Mapping[str, float]) -> Forecast:
    parts = [members[name] for name in weights]
    mean = sum(np.float32(weight) * members[name].mean for name, weight in weights.items())
    return Forecast(parts[0].origins, np.asarray(mean), np.min([part.fallback for part in parts], 0))


def outcomes(panel: Panel, origins: Ints, horizon: int, end: int) -> Floats:
    """What happened at each origin and step, shaped like a forecast; NaN from period `end` on."""
    targets = origins[:, None] + np.arange(horizon)
    return np.where(targets < end, panel.actual[:, targets.clip(max=end - 1)], np.float32(np.nan))


def blend_weights(members: Mapping[str, Forecast], panel: Panel, end: int) -> dict[str, float]:
    """The mix with the least error in running totals before period `end`, pulled halfway to the prior."""
    from scipy.optimize import nnls

    first = next(iter(members.values()))
    actual = outcomes(panel, first.origins, first.mean.shape[-1], end)
    # A miss is weighed against the noise that a series of that size has anyway.
    size = mean_observed(panel.actual[:, :end], otherwise=0)[:, None, None]
    unit = np.sqrt((size + 0.2 * size**2) * np.arange(1, actual.shape[-1] + 1))
    errors = [
        ratio(np.nan_to_num(m.mean - actual).cumsum(-1), unit, 0)[~np.isnan(actual)] for m in members.values()
    ]
    prior = np.array([MEMBERS[name] for name in members])
    misses = np.stack(errors, 1).clip(-10, 10)
    best = prior
    if misses.any():
        # Least squares over weights that sum to one: the last row holds them to it.
        fitted = nnls(
            np.vstack([misses / np.linalg.norm(misses), np.ones(len(members))]),
            np.append(0 * misses[:, 0], 1),
        )[0]
        best = fitted / fitted.sum()
    return dict(zip(members, ((best + prior) / 2).tolist(), strict=True))
