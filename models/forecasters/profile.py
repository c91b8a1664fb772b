"""Multipliers that one series is too short or too noisy to show: the time of year, and promotions."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.ndimage import convolve1d

from restock.models.arrays import Floats, Ints, Keyed, mean_observed, ratio, running_total, sum_by
from restock.models.panel import ITEM, LOCATION, Panel


def _centred_mean(values: Floats, width: int) -> Floats:
    """A moving mean whose window slides inward at a series' ends, so that it always spans a full cycle."""
    periods = values.shape[1]
    seen = ~np.isnan(values)
    latest = max(periods - width, 0)
    launch = np.minimum(seen.argmax(1), latest).astype(np.int32)[:, None]
    start = np.clip(np.arange(periods, dtype=np.int32) - width // 2, launch, latest)
    total, count = running_total(values), running_total(seen, np.int32)
    span = min(width, periods)
    means = ratio(total[:, span:] - total[:, :-span], count[:, span:] - count[:, :-span]).astype(np.float32)
    return np.take_along_axis(means, start, 1)


@dataclass(frozen=True)
class Uplift:
    """How many times its usual demand each series sells on promotion, shrunk toward the catalogue's."""

    typical: float
    own: Keyed

    @classmethod
    def fit(cls, history: Panel) -> Self:
        history = history.take(history.promotion.any(1))
        on = (history.promotion[:, : history.periods] > 0) & ~np.isnan(history.demand)
        usual = _centred_mean(np.where(on, np.nan, history.demand), max(history.period.per_year // 4, 6))
        on &= usual > 0
        periods = on.sum(1)
        lift = ratio(np.sum(history.demand, 1, where=on), np.sum(usual, 1, where=on), 0)
        typical = float((lift @ periods + 1) / (periods.sum() + 1))
        return cls(typical, Keyed(history.ids, (lift * periods + 2 * typical) / (periods + 2)))

    def factors(self, panel: Panel, end: int) -> Floats:
        """Shaped (series, period) up to `end`, or (1, period) with no promotion."""
        if not panel.promotion.any():
            return np.ones((1, end), np.float32)
        lift = self.own.get(panel.ids, self.typical).clip(0.2).astype(np.float32)
        return np.where(panel.promotion[:, panel.columns(np.arange(end))] > 0, lift[:, None], np.float32(1))


def time_of_year(panel: Panel, end: int) -> tuple[Ints, Ints]:
    """The year, and the month or week within it, of the periods up to `end`."""
    period = panel.period
    middle = period.start(panel.first + np.arange(end)) + np.timedelta64(int(period.days // 2), "D")
    year = middle.astype("datetime64[Y]")
    if period.name == "month":
        return year.astype(int), middle.astype("datetime64[M]").astype(int) % 12
    return year.astype(int), np.minimum((middle - year).astype(int) // 7, 51)


@dataclass(frozen=True)
class Season:
    """A yearly shape as a product of layers: the catalogue's, each family's, then each item's own."""

    layers: list[tuple[tuple[int, ...], Keyed]]

    @classmethod
    def fit(cls, history: Panel, demand: Floats, own: bool) -> Self:
        year = history.period.per_year
        if history.periods < year:
            return cls([])
        phases = min(year, 52)
        years, phase = time_of_year(history, history.periods)
        level = _centred_mean(demand, year)
        age = history.periods - np.argmax(~np.isnan(demand), 1)
        usable = ~np.isnan(demand) & (level > 0) & (age >= year)[:, None]
        # Large series are less noisy, but must not speak for the whole group.
        weight = ratio(1, np.sqrt(mean_observed(demand)), 0).astype(np.float32)[:, None]
        # A shape is believed as far as two independent halves of the data agree on it.
        repeats = history.periods >= 1.5 * year
        cells = np.eye(2 * phases, dtype=np.float32)[phase + phases * (years % 2) * repeats]
        sold, due = (
            (np.where(usable, x * weight, 0) @ cells).reshape(-1, 2, phases) for x in (demand, level)
        )
        if not repeats:
            odd = history.ids % 2 == 1
            sold[odd], due[odd] = sold[odd, ::-1], due[odd, ::-1]
        groupings = [(), *history.families(), (ITEM,), *([(ITEM, LOCATION)] if own else [])]
        layers = []
        for columns in groupings:
            keys, group = np.unique(history.group(columns), return_inverse=True)
            if not own and len(keys) == len(history) and history.period.name == "month":
                continue
            shape = np.ones((len(keys), phases))
            for window in ([1, 2, 3, 4, 3, 2, 1], [1]) if phases == 52 else ([1],):
                by_group = (sum_by(group, x.reshape(len(x), -1)).reshape(-1, 2, phases) for x in (sold, due))
                top, bottom = (convolve1d(x, window, mode="wrap") for x in by_group)
                part = _agreed_shape(top, bottom, max(window))
                # One year cannot tell a season from a trend or a shock.
                part = part if repeats else np.sqrt(part)
                shape *= part
                due *= part[group, None]
            layers.append((columns, Keyed(keys, shape.astype(np.float32))))
        return cls(layers)

    def factors(self, panel: Panel, end: int) -> Floats:
        shape: Floats = np.ones((1, min(panel.period.per_year, 52)), np.float32)
        for columns, layer in self.layers:
            shape = shape * layer.get(panel.group(columns), 1.0)
        return shape.clip(0.1)[:, time_of_year(panel, end)[1]]


def _agreed_shape(sold: Floats, due: Floats, smoothing: int) -> Floats:
    """`sold / due` by group and phase, pulled toward 1 unless the two halves (axis 1) correlate."""
    halves = ratio(sold, due)
    halves[np.isnan(halves).any(1, keepdims=True).repeat(2, 1)] = np.nan
    halves -= mean_observed(halves)[..., None]
    correlation = ratio(mean_observed(halves.prod(1)), mean_observed(np.mean(halves**2, 1)), 0)
    chance = 1 / np.sqrt(np.maximum(np.sum(~np.isnan(halves[:, 0]), 1) / smoothing, 1))
    agreement = ratio(correlation - chance, 1 - chance, 0).clip(0)
    trust = 2 * agreement / (1 + agreement)  # Spearman-Brown: the whole is steadier than a half
    shape = ratio(sold.sum(1), due.sum(1), 1)
    shape = ratio(shape, shape.mean(1, keepdims=True), 1)
    return np.asarray(1 + trust[:, None] * (shape - 1)).clip(0.1)
