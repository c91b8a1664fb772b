"""By how many days deliveries miss their dates: Kaplan-Meier estimates, each item's drawn toward its supplier's."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from restock.models.inventory.items import DELAY_SHARES
from restock.models.numerics.arrays import Flags, Floats, Ints, ratio

PRIOR_DELIVERIES = (2, 20)
"""The fewest and the most of an item's own deliveries that its supplier's record counts as."""
LONGEST_DAYS, SURE_WAIT_DAYS = 365, 30


@dataclass(frozen=True)
class DelayDistribution:
    days: Floats
    """Rising. Either one list for all rows, or one for each."""
    chances: Floats
    """(row, day), and NaN in a row of which nothing is known."""

    @classmethod
    def fit(cls, days: Floats, waiting: Flags, weight: Floats, pair: Ints, supplier_of: Ints) -> Self:
        """A row for each pair of supplier and item. Where an order is still `waiting`, its delay is at least `days`.

        A pair's hazard is that of a Dirichlet process around its supplier's distribution.
        """
        supplier, longest = supplier_of[pair], np.full(supplier_of.max() + 1, -np.inf)
        np.maximum.at(longest, supplier[~waiting], days[~waiting])
        # An order that has outwaited every delivery may just have been left open, so it sets no long tail.
        outwaited = waiting & (days >= longest[supplier])
        days = np.where(outwaited, np.minimum(days, longest.clip(SURE_WAIT_DAYS)[supplier]), days)
        grid, at = np.unique(_rounded(days.clip(-LONGEST_DAYS, LONGEST_DAYS)), return_inverse=True)

        def counts(group: Ints, groups: int) -> tuple[Floats, Floats]:
            arrived, left = np.zeros((2, groups, len(grid)), np.float32)
            np.add.at(arrived, (group, at), weight * (~waiting | outwaited))
            np.add.at(left, (group, at), weight * (waiting & ~outwaited))
            return arrived, _from_here_on(arrived + left) - left

        lates, lines = (np.bincount(pair, each, len(supplier_of)) for each in (weight * (days > 0), weight))
        strength = _likeness(lates, lines, supplier_of)[:, None]
        prior = (strength * _from_hazard(*counts(supplier, len(longest))))[supplier_of]
        arrived, at_risk = counts(pair, len(supplier_of))
        return cls(grid, _from_hazard(arrived + prior, at_risk + _from_here_on(prior)))

    def quantile(self, chance: float) -> Floats:
        place = (self.chances.cumsum(1) < chance - 1e-6).sum(1).clip(max=self.chances.shape[1] - 1)
        days = np.broadcast_to(self.days, self.chances.shape)[np.arange(len(place)), place]
        return np.where(np.isnan(self.chances[:, 0]), np.nan, days)

    @property
    def late(self) -> Floats:
        return np.asarray((self.chances * (self.days >= 0.5)).sum(1))

    def parts(self) -> Floats:
        """(row, share): the mean delay within each of `DELAY_SHARES`."""
        below = self.chances.cumsum(1) - self.chances
        totals = [((edge - below).clip(0, self.chances) * self.days).sum(1) for edge in DELAY_SHARES.cumsum()]
        return np.asarray(np.sort(np.diff(np.stack(totals, 1), prepend=0) / DELAY_SHARES).round(2) + 0.0)

    def given(self, late: Floats, at_least: Floats) -> Self:
        """For orders with their own chance of being `late`, or NaN, whose delay is by now `at_least` this."""
        usual, is_late = self.late[:, None], self.days >= 0.5
        late = np.where(np.isnan(late[:, None]), usual, late[:, None])
        chances = self.chances * np.where(is_late, ratio(late, usual, 0), ratio(1 - late, 1 - usual, 0))
        chances *= self.days >= at_least[:, None] - 0.5
        return type(self)(self.days, ratio(chances, chances.sum(1, keepdims=True)))


def _likeness(lates: Floats, lines: Floats, supplier: Ints) -> Floats:
    """The size of each supplier's beta prior, by moments: the less its items' late rates differ, the larger."""
    total, others = np.bincount(supplier, lines), np.bincount(supplier, lines > 0) - 1
    rate = ratio(np.bincount(supplier, lates), total, 0)
    scatter = np.bincount(supplier, ratio((lates - rate[supplier] * lines) ** 2, lines, 0))
    room = total - ratio(np.bincount(supplier, lines**2), total, 0) - others
    correlation = ratio(ratio(scatter, rate * (1 - rate), 0) - others, room, 0)
    return np.asarray((ratio(1, correlation, np.inf) - 1).clip(*PRIOR_DELIVERIES))


def _rounded(days: Floats) -> Floats:
    """To the day within a fortnight, and in steps of a tenth beyond."""
    coarse = np.sign(days) * 14 * 1.1 ** np.rint(np.log(np.abs(days).clip(14) / 14) / np.log(1.1))
    return np.asarray(np.rint(np.where(np.abs(days) > 14, coarse, days)))


def _from_here_on(values: Floats) -> Floats:
    return np.asarray(values[:, ::-1].cumsum(1)[:, ::-1])


def _from_hazard(arrived: Floats, at_risk: Floats) -> Floats:
    hazard = ratio(arrived, at_risk, 1).clip(0, 1).astype(float)
    return np.asarray(-np.diff(np.cumprod(1 - hazard, 1), prepend=1))
