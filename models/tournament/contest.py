"""The series that candidates compete on, and how their history is split in time."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from restock.models.arrays import Array, Ints
from restock.models.classes import contest_class, stratified_sample
from restock.models.panel import Panel
from restock.models.periods import Period

WINDOW = {"day": 56, "week": 13, "month": 6}
HORIZON = {"day": 28, "week": 13, "month": 12}
MOST_ORIGINS = 40
SHORT_HISTORY = 12
"""A history of fewer retraining steps than this is used whole."""


def cut_off(panel: Panel, retrain_days: int) -> Panel:
    """The history that models train on. It changes once every `retrain_days`, counted from a fixed epoch."""
    period = panel.period
    if period.days < retrain_days <= panel.periods * period.days / SHORT_HISTORY:
        today = period.start(panel.first + panel.periods).astype(int)
        last = (today - 4) // retrain_days * retrain_days + 4  # day 4 is a Monday
        panel = panel.until(int(period.index(last.astype("datetime64[D]"))) - panel.first)
    else:
        panel = panel.until(panel.periods)
    launched = (panel.demand > 0).any(1)
    return panel.take(launched) if launched.any() and not launched.all() else panel


@dataclass(frozen=True)
class Reach:
    """How far ahead the items' orders look, in whole periods."""

    typical: int
    longest: int

    def horizon(self, period: Period, published: int | None) -> int:
        return max(published or 0, HORIZON[period.name], self.longest + 1)


@dataclass(frozen=True)
class Contest:
    """Models train before `tune`. Spreads, blends and knobs are set on the periods from `tune`,
    champions are chosen on those from `select`, and all figures come from those from `report`."""

    panel: Panel
    classes: Array
    reach: Reach
    horizon: int
    tune: int
    select: int
    report: int

    @classmethod
    def of(cls, history: Panel, reach: Reach, horizon: int, size: int) -> Self:
        end = history.periods
        window = min(max(WINDOW[history.period.name], 2 * reach.typical), end // 6)
        # Who takes part, and in which class, is settled before the periods that score them.
        known = history.until(end - 2 * window)
        classes = contest_class(known)
        classes = np.where((known.demand > 0).any(1), classes, "new/slow")
        rows = stratified_sample(classes, history.ids, size)
        return cls(history.take(rows), classes[rows], reach, horizon, *(end - k * window for k in (3, 2, 1)))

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
