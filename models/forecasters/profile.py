"""Multipliers that one series is too short or too noisy to show: seasons and promotions."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from scipy.ndimage import convolve1d

from restock.models.demand.panel import ITEM, LOCATION, Panel
from restock.models.numerics.arrays import Floats, Ints, Keyed, mean_observed, ratio, running, sum_by
from restock.models.numerics.jit import kernel, over_rows


@kernel
def _slide(first: int, last: int, totals: Floats, counts: Ints, width: int, means: Floats) -> None:
    periods = means.shape[1]
    span, latest = min(width, periods), max(periods - width, 0)
    for i in range(first, last):
        launch = min(np.searchsorted(counts[i], 1) - 1, latest)
        for t in range(periods):
            start = min(max(t - width // 2, launch), latest)
            means[i, t] = (totals[i, start + span] - totals[i, start]) / (
                counts[i, start + span] - counts[i, start]
            )


def _centred_mean(values: Floats, width: int) -> Floats:
    """A moving mean whose window slides inward at a series' ends, so that it always spans a full cycle."""
    means = np.empty(values.shape, np.float32)
    over_rows(_slide, len(values), *running(values), width, means, grain=256)
    return means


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


def day_of_month(panel: Panel, end: int) -> tuple[Ints, Ints]:
    """The month, and the day within it, on which each period up to `end` starts."""
    dates = panel.period.start(panel.first + np.arange(end))
    months = dates.astype("datetime64[M]")
    return months.astype(int), (dates - months).astype(int)


Layers = list[tuple[tuple[int, ...], Keyed]]


@dataclass(frozen=True)
class Season:
    """The shapes of the year, week and month, each a product of layers from the catalogue's to the item's own.

    A layer is believed as far as two independent halves of the data agree on it.
    """

    yearly: Layers = field(default_factory=list)
    weekly: Layers = field(default_factory=list)
    monthly: Layers = field(default_factory=list)
    """By day of the month: pay days."""

    @classmethod
    def fit(cls, history: Panel, demand: Floats, own: bool) -> Self:
        """`own` adds each series' own layer, for a model that fits no season itself."""
        shared = [(), *history.families()]
        finest: list[tuple[int, ...]] = [(ITEM,)] * (len(np.unique(history.labels[:, ITEM])) < len(history))
        finest += [(ITEM, LOCATION)] * own
        yearly, weekly, monthly = cls().yearly, cls().weekly, cls().monthly
        if history.period.name == "day":
            local = list(dict.fromkeys([*shared, (LOCATION,), (*shared[-1], LOCATION)]))
            weeks, weekday = np.divmod(history.first + np.arange(history.periods), 7)
            sums = _by_half(demand, _centred_mean(demand, 7), weekday + 7 * (weeks % 2), 7)
            weekly = _layers(history, *sums, local + finest)
            level = _centred_mean(demand, 28) * cls(weekly=weekly).factors(history, history.periods)
            months, day = day_of_month(history, history.periods)
            monthly = _layers(history, *_by_half(demand, level, day + 31 * (months % 2), 31), local)
        year = history.period.per_year
        if history.periods > year * 13 / 12:
            (years, phase), phases = time_of_year(history, history.periods), min(year, 52)
            demand = _from_the_start(demand, year)
            # Over the first and last half year a centred mean stands still, so the trend is put back.
            t = np.arange(history.periods, dtype=np.float32)
            level = _centred_mean(demand, year) * yearly_growth(demand, year) ** (
                (t - t.clip(year / 2, len(t) - year / 2)) / year
            )
            level[np.argmax(~np.isnan(demand), 1) > history.periods - year] = np.nan
            if history.periods >= 1.5 * year:
                yearly = _layers(
                    history, *_by_half(demand, level, phase + phases * (years % 2), phases), shared + finest
                )
            else:
                # With no second year, the halves are series, and what they share may be a one-off shock.
                sold, due = _by_half(demand, level, phase, phases)
                sold[1::2], due[1::2] = sold[1::2, ::-1], due[1::2, ::-1]
                yearly = [
                    (by, Keyed(k.keys, np.sqrt(k.values))) for by, k in _layers(history, sold, due, shared)
                ]
        return cls(yearly, weekly, monthly)

    def factors(self, panel: Panel, end: int, start: int = 0) -> Floats:
        """For the periods from `start` up to `end`."""
        factors: Floats = np.ones((1, end - start), np.float32)
        phases = (
            time_of_year(panel, end)[1],
            (panel.first + np.arange(end)) % 7,
            day_of_month(panel, end)[1],
        )
        for layers, phase in zip((self.yearly, self.weekly, self.monthly), phases, strict=True):
            if layers:
                shape = np.prod([layer.get(panel.group(columns), 1.0) for columns, layer in layers], 0)
                factors = factors * np.take(shape.clip(0.02), phase[start:], 1)
        return factors


def _weights(demand: Floats) -> Floats:
    """Large series are less noisy, but must not speak for the whole group."""
    return ratio(1, np.sqrt(mean_observed(demand)), 0).astype(np.float32)[:, None]


def _from_the_start(demand: Floats, year: int) -> Floats:
    """Demand with early launches taken as lulls, for a history too short to spare its first months.

    Series that were in a lull when the history began look unlaunched, which flatters those months.
    """
    if demand.shape[1] >= 1.5 * year:
        return demand
    launch = np.argmax(demand > 0, 1)[:, None]
    return np.where((np.arange(demand.shape[1]) < launch) & (launch < year / 2), np.float32(0), demand)


def yearly_growth(demand: Floats, year: int) -> float:
    """The catalogue's demand against the same periods a year before, or 1 without a month to compare."""
    if demand.shape[1] <= year * 13 / 12:
        return 1.0
    latest = _from_the_start(demand, year)[:, -2 * year :] * _weights(demand)
    now, before = latest[:, year:], latest[:, :-year]
    both = ~np.isnan(now + before)
    return float(ratio(now.sum(where=both), before.sum(where=both), 1).clip(0.5, 2))


def _by_half(demand: Floats, level: Floats, cell: Ints, phases: int) -> tuple[Floats, Floats]:
    """Weighted sums of demand and of its level, as (series, half, phase). `cell` places each period."""
    usable, cells = ~np.isnan(demand) & (level > 0), np.eye(2 * phases, dtype=np.float32)[cell]
    sold, due = (
        (np.where(usable, x, 0) @ cells * _weights(demand)).reshape(-1, 2, phases) for x in (demand, level)
    )
    return sold, due


def _layers(history: Panel, sold: Floats, due: Floats, groupings: list[tuple[int, ...]]) -> Layers:
    layers, phases = [], sold.shape[-1]
    for columns in groupings:
        keys, group = np.unique(history.group(columns), return_inverse=True)
        shape = np.ones((len(keys), phases))
        # Over many phases, a broad swell can be believed where single ones cannot.
        for window in ([1, 2, 3, 4, 3, 2, 1], [1]) if phases > 12 else ([1],):
            by_group = (sum_by(group, x.reshape(len(x), -1)).reshape(-1, 2, phases) for x in (sold, due))
            top, bottom = (convolve1d(x, window, mode="wrap") for x in by_group)
            part = _agreed_shape(top, bottom, max(window))
            shape *= part
            due *= part[group, None]
        layers.append((columns, Keyed(keys, shape.astype(np.float32))))
    return layers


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
    return np.asarray(1 + trust[:, None] * (shape - 1)).clip(0.02)
