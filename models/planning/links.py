"""Which series' orders draw on which others' stock: parents on components, and locations on their sources."""

from dataclasses import dataclass

import numpy as np

from restock.models.numerics.arrays import Flags, Floats, Ints, mean_observed, ratio

MOST_LEVELS = 40
SAME = 0.2
"""Recorded demand within this share of the usage is the usage."""
NOISE = 0.05
EXACT = 0.01
"""A source's recorded demand is its shipments if it is within this share of them throughout."""


def levels(above: Ints, below: Ints, count: int) -> Ints:
    """The longest chain of links down to each node. In or under a cycle, it passes `MOST_LEVELS`."""
    level = np.zeros(count, int)
    for _ in range(MOST_LEVELS + 1):
        if (level[below] > level[above]).all():
            break
        np.maximum.at(level, below, level[above] + 1)
    return level


@dataclass(frozen=True)
class Links:
    user: Ints
    used: Ints
    quantity: Floats
    """(link, period): the units of `used` that one unit of `user` takes."""

    def downwards(self, count: int) -> list[Ints]:
        """The links in batches, so that all the links to a series come before any link from it."""
        level = levels(self.user, self.used, count)[self.used]
        return [np.flatnonzero(level == each) for each in np.unique(level)]

    def longest(self, own: Floats) -> Floats:
        """For each series, the greatest sum of `own` along a chain that ends with it."""
        total = own.copy()
        for batch in self.downwards(len(own)):
            np.maximum.at(total, self.used[batch], total[self.user[batch]] + own[self.used[batch]])
        return total

    def usage(self, recorded: Floats, stated: Floats, sources: Flags) -> tuple[Floats, Floats, Floats]:
        """What others used of each series, the share of its recorded demand that is its own, and their ratio.

        `recorded` is (series, period), NaN where unknown. `stated` is 1 where it includes the usage, 0 where
        it does not, and NaN where that is to be inferred: demand clearly below the usage cannot include it.
        That of `sources`, which often have customers of their own, must also equal it in every column.
        """
        used, share, times = np.zeros(recorded.shape), np.ones(len(recorded)), np.full(len(recorded), np.nan)
        for batch in self.downwards(len(recorded)):
            users, rows = self.user[batch], np.unique(self.used[batch])
            flow = used[users] + share[users, None] * np.nan_to_num(recorded[users])
            np.add.at(used, self.used[batch], self.quantity[batch] * flow)
            # Only the periods since both began can be compared.
            both = np.where(used[rows].cumsum(1) > 0, recorded[rows], np.nan)
            times[rows] = ratio(mean_observed(both), mean_observed(0 * both + used[rows]))
            equal = ~np.any(np.abs(both - used[rows]) > EXACT * used[rows], 1)
            inferred = (times[rows] >= 1 - SAME) & (equal | ~sources[rows])
            includes = np.where(np.isnan(stated[rows]), inferred, stated[rows] > 0)
            excess = np.where(np.isnan(times[rows]), 1, 1 - ratio(1, times[rows], 1))
            share[rows] = np.where(includes, excess * (excess > NOISE), 1)
        return used, share, times
