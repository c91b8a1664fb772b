"""The series that candidates compete on, and how their history is split in time."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from restock.models.demand.classes import contest_class, pattern, stratified_sample
from restock.models.demand.panel import AnyPanel, Panel
from restock.models.demand.revision import revised
from restock.models.numerics.arrays import Array, Ints, mean_observed
from restock.models.numerics.periods import Period

WINDOW = {"day": 56, "week": 13, "month": 6}
HORIZON = {"day": 28, "week": 13, "month": 12}
MOST_ORIGINS = 40
SHORT_HISTORY = 12
"""A history of fewer retraining steps than this is used whole."""


def cut_off(period: Period, first: int, periods: int, retrain_days: int) -> int:
    """How many periods models train on. It steps once every `retrain_days`, counted from a fixed epoch."""
    if not period.days < retrain_days <= periods * period.days / SHORT_HISTORY:
        return periods
    today = period.start(first + periods).astype(int)
    last = (today - 4) // retrain_days * retrain_days + 4  # day 4 is a Monday
    return int(period.index(last.astype("datetime64[D]"))) - first


@dataclass(frozen=True)
class Reach:
    """How far ahead the items' orders look, in whole periods."""

    typical: int
    longest: int

    def horizon(self, period: Period, published: int | None) -> int:
        return max(published or 0, HORIZON[period.name], self.longest + 1)


@dataclass(frozen=True)
class BacktestSplit:
    """Models train before `tune`. Spreads, blends and parameters are set on the periods from `tune`,
    champions are chosen on those from `select`, and all figures come from those from `report`."""

    panel: Panel
    classes: Array
    reach: Reach
    horizon: int
    tune: int
    select: int
    report: int

    @classmethod
    def of(cls, history: AnyPanel, reach: Reach, horizon: int, size: int) -> Self:
        end = history.periods
        window = min(max(WINDOW[history.period.name], 2 * reach.typical), end // 6)

        def early(panel: Panel) -> tuple[Array, Array, Array]:
            """Who takes part, and in which class, is settled before the periods that score them."""
            known = revised(panel.until(end - 2 * window))
            return pattern(known), mean_observed(known.actual), np.asarray((known.demand > 0).any(1))

        patterns, mean, launched = history.by_series(early)
        classes = np.where(launched, contest_class(patterns, mean), "new/slow")
        rows = stratified_sample(classes, history.ids, size)
        tune, select, report = (end - k * window for k in (3, 2, 1))
        return cls(revised(history.take(rows), tune), classes[rows], reach, horizon, tune, select, report)

    @property
    def end(self) -> int:
        return self.panel.periods

    @property
    def stride(self) -> int:
        """Periods between forecasts."""
        return math.ceil((self.end - self.tune) / MOST_ORIGINS)

    @property
    def origins(self) -> Ints:
        starts = (self.tune, self.select, self.report)
        return np.concatenate([np.arange(t, t + self.select - self.tune, self.stride) for t in starts])

    @property
    def selecting(self) -> slice:
        """The select window, within a simulation that starts with it."""
        return slice(0, self.report - self.select)

    @property
    def reporting(self) -> slice:
        return slice(self.report - self.select, None)
