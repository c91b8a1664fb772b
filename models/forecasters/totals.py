"""Keeping a model's totals honest.

Millions of examples still hold only a few dozen months, so what a model learns about moves that all
series share is mostly noise, and models of single series lag such moves. Large groups are therefore
drawn toward a plain forecast of their own total.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from restock.models.demand.panel import LOCATION, Panel
from restock.models.forecasters.profile import Season, yearly_growth
from restock.models.numerics.arrays import Floats, Ints, mean_observed, ratio, sum_by, variance_observed

MONTH = {"day": 28, "week": 4, "month": 2}
PULL = 0.7
FEW = 20
"""A group of this many series is pulled half as far as a large one."""
USUAL_MISS = 0.04
"""Of a model on a group's total. A group whose own noise is larger than this is left mostly alone."""


@dataclass(frozen=True)
class Totals:
    season: Season
    growth: float
    """Per period."""
    groupings: list[tuple[int, ...]]

    @classmethod
    def fit(cls, history: Panel, plain: Floats, season: Season | None = None) -> Self:
        year, families = history.period.per_year, history.families()[-1:]
        groupings = [(), *families, *((*family, LOCATION) for family in families or [()])]
        return cls(
            season or Season.fit(history, plain, own=False),
            yearly_growth(plain, year) ** (1 / year),
            groupings,
        )

    def reconcile(self, means: Floats, panel: Panel, plain: Floats, origins: Ints) -> None:
        """Scale (series, origin, step) in place."""
        month = MONTH[panel.period.name]
        steps = min(month, means.shape[-1])
        start = max(int(origins.min()) - 3 * month, 0)
        season, plain = self.season.factors(panel, panel.periods + steps, start), plain[:, start:]
        groups = [np.unique(panel.group(columns), return_inverse=True)[1] for columns in self.groupings]
        for o, origin in enumerate(origins - start):
            before = slice(max(origin - month, 0), origin)
            recent = plain[:, before]
            usual = mean_observed(np.where(np.isnan(recent), np.nan, season[:, before]))
            trend = self.growth ** ((month + steps) / 2)
            plainly = ratio(mean_observed(recent), usual) * season[:, origin : origin + steps].mean(1) * trend
            noise = np.nan_to_num(variance_observed(plain[:, max(origin - 3 * month, 0) : origin])) / month
            modelled = means[:, o, :steps].mean(1, dtype=float)
            known, scale = ~np.isnan(plainly + modelled), np.ones(len(panel))
            for group in groups:
                # Each grouping corrects the shares within the one before, so the pulls do not compound.
                top, bottom, spread = (
                    sum_by(group, np.where(known, x, 0)) for x in (plainly, modelled, noise)
                )
                members = np.bincount(group, known)
                trust = (ratio(top**2, top**2 + spread / USUAL_MISS**2, 0) * members / (members + FEW))[group]
                wanted = ratio(top, bottom, 1).clip(0.7, 1.4)[group] ** PULL
                scale *= (wanted / scale) ** trust
            means[:, o] *= scale[:, None]
