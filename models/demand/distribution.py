"""What is believed about coming demand at one moment: all that a policy knows of it."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from restock.models.numerics.arrays import Flags, Floats, Ints
from restock.models.numerics.jit import kernel
from restock.models.numerics.probability import POINTS, fill_paths, quantiles, ranks


@dataclass(frozen=True)
class DemandDistribution:
    """Demand at each step is its mean, plus noise of its own, plus an error in the level that all steps share.

    Arrays are (series, step). Steps past the last repeat it.
    """

    mean: Floats
    period_variance: Floats
    """Of each step's own noise."""
    level_error: Floats
    """The standard deviation of the shared error."""
    whole: Flags
    recent: Floats
    """The demand just before now, oldest first, and NaN where not observed."""
    rows: Ints
    """The series behind each lane. Lanes that try one series under several settings share its row."""

    @classmethod
    def steady(cls, mean: Any, variance: Any, whole: Any = True) -> Self:
        """Independent periods that are all alike."""
        mean, variance = (np.array(x, np.float32).reshape(-1, 1) for x in (mean, variance))
        flags = np.array(np.broadcast_to(whole, len(mean)))
        return cls(mean, variance, 0 * mean, flags, mean, np.arange(len(mean)))

    def take(self, lanes: Any) -> Self:
        return replace(self, rows=self.rows[lanes])

    @property
    def counts(self) -> Flags:
        return self.whole[self.rows]

    @property
    def rate(self) -> Floats:
        """Mean demand per period, over the whole forecast."""
        return np.asarray(self.mean.mean(1, dtype=np.float64)[self.rows])

    def over(self, periods: Any) -> tuple[Floats, Floats]:
        """Mean and variance of each lane's demand summed over its next `periods`, which may be fractional."""
        moments = np.empty((2, len(self.rows)))
        spans = np.array(np.broadcast_to(periods, len(self.rows)), np.float64)
        _over(self.mean, self.period_variance, self.level_error, self.rows, spans, moments)
        return moments[0], moments[1]

    def quantiles_over(self, periods: Any, chances: Any) -> Floats:
        return quantiles(*self.over(periods), self.counts, chances)

    def quantiles_by_step(self, chances: Any) -> Floats:
        """(lane, step, chance). These do not add up to quantiles of a sum: use `quantiles_over`."""
        mean, variance = self.mean[self.rows], (self.period_variance + self.level_error**2)[self.rows]
        whole = self.counts.repeat(mean.shape[1])
        return quantiles(mean.ravel(), variance.ravel(), whole, chances).reshape(*mean.shape, -1)

    def paths(self, lane: int, steps: int) -> Floats:
        """(step, path): equally likely futures of one lane, correlated over time."""
        paths, row = np.empty((steps, POINTS), np.float32), self.rows[lane]
        fill_paths(
            self.mean[row],
            self.period_variance[row],
            self.level_error[row],
            self.whole[row],
            ranks(steps),
            paths,
        )
        return paths

    def from_within(self, elapsed: float) -> Self:
        """The same distribution in periods that start when `elapsed` of the first has gone by."""

        def shift(values: Floats) -> Floats:
            following = np.concatenate([values[:, 1:], values[:, -1:]], 1)
            return np.asarray((1 - elapsed) * values + elapsed * following, np.float32)

        return replace(
            self,
            mean=shift(self.mean),
            period_variance=shift(self.period_variance),
            level_error=shift(self.level_error),
        )


@kernel
def _over(
    mean: Floats, period_variance: Floats, level_error: Floats, rows: Ints, spans: Floats, out: Floats
) -> None:
    for lane in range(len(rows)):
        total = variance = shared = 0.0
        for step in range(int(np.ceil(spans[lane]))):
            t, share = min(step, mean.shape[1] - 1), min(spans[lane] - step, 1.0)
            total += share * mean[rows[lane], t]
            variance += share * period_variance[rows[lane], t]
            shared += share * level_error[rows[lane], t]
        out[0, lane], out[1, lane] = total, variance + shared**2
