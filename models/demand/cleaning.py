"""From recorded sales to the demand that models learn from.

Each period is judged from itself and earlier periods alone, so cleaning a history and then
cutting it gives the same as cutting it first. What only later periods can show is left to `revision.py`.
"""

import math

import numpy as np

from restock.models.numerics.arrays import Flags, Floats, Ints
from restock.models.numerics.jit import kernel, over_rows
from restock.models.numerics.periods import Period

PLAIN, UNSOLD, CLOSED, CAPPED = range(4)
"""What cleaning made of a period. UNSOLD is a recorded zero before the first sale, and CLOSED a silent location."""
BULK = 5.0
"""A sale this many times the largest before it is usually a one-off."""
SETTLED = 12
"""Sales after which the largest of them says what to expect."""


def closures(selling: Floats, period: Period) -> Flags:
    """Where a busy location reported nothing. A weekday on which it does not trade is real zero demand.

    `selling` is (location, period): how many series sold.
    """
    closed = np.zeros(selling.shape, bool)
    _closures(np.asarray(selling, np.float64), period.week, closed)
    return closed


@kernel
def _closures(selling: Floats, week: int, closed: Flags) -> None:
    for i in range(len(selling)):
        # The last open periods of each weekday, so that a closure stays one however long it lasts.
        usual = np.zeros((week, 8))
        for t in range(selling.shape[1]):
            last = usual[t % week]
            if selling[i, t] == 0 and t > 0 and closed[i, t - 1] and closed[i, t - 2]:
                closed[i, t] = True
            elif selling[i, t] == 0 and (np.sum(last[-3:] >= 10) >= 2 or last.min() >= 3):
                trading = selling[i, max(t - week + 1, 0) : t].sum() > 0
                closed[i, t] = not (trading and closed[i, t - week] and closed[i, t - 2 * week])
            if not closed[i, t]:
                last[:-1], last[-1] = last[1:].copy(), selling[i, t]


def clean(
    sales: Floats, hidden: Flags, promoted: Flags, stocked_from: Ints, period: Period
) -> tuple[Floats, Floats, Flags]:
    """The demand to learn from, the sales to score against, and where a sale was capped.

    Zeros count from the first sale, or from a series' column in `stocked_from` if that is earlier.
    In `hidden` periods the shelf was empty or the location shut.
    """
    demand, actual = (np.full(sales.shape, np.nan, np.float32) for _ in range(2))
    capped = np.zeros(sales.shape, bool)
    given = (sales, hidden, promoted, stocked_from, period.week, period.per_year)
    over_rows(_clean, len(sales), *given, demand, actual, capped, grain=256)
    return demand, actual, capped


@kernel
def _mean_above(floor: float, mean: float, sd: float) -> float:
    """E[D | D >= floor] for normal D."""
    z = (floor - mean) / sd
    if z > 5:
        return floor + sd / z
    return mean + sd * math.sqrt(2 / math.pi) * math.exp(-z * z / 2) / math.erfc(z / math.sqrt(2))


@kernel
def _bulk(sold: int, regular: bool) -> float:
    """How many times the largest of `sold` earlier sales makes a one-off.

    Sparse demand comes in lumps, and a few sales say little, so both need a wider margin.
    """
    if sold < SETTLED:
        return 8.0 if regular else 100.0
    return 3.0 if regular and sold >= 2 * SETTLED else BULK


@kernel
def _recurs(sales: Floats, t: int, factor: float, week: int, year: int) -> bool:
    """Whether a sale had its like within a `factor` in the last week, as in a new level, or a year ago."""
    near = max(year // 26, 1)
    for first, end in ((t - week, t), (t - year - near, t - year + near + 1)):
        for units in sales[max(first, 0) : max(end, 0)]:
            if factor * units >= sales[t]:
                return True
    return False


@kernel
def _clean(
    first: int,
    last: int,
    sales: Floats,
    hidden: Flags,
    promoted: Flags,
    stocked_from: Ints,
    week: int,
    year: int,
    demand: Floats,
    actual: Floats,
    capped: Flags,
) -> None:
    for i in range(first, last):
        seen = sold = spikes = 0
        mean = variance = peak = 0.0
        for t in range(sales.shape[1]):
            recorded = units = float(sales[i, t])
            if np.isnan(units) or (units == 0 and (hidden[i, t] or (sold == 0 and t < stocked_from[i]))):
                continue
            if hidden[i, t] and variance > 0:
                units = _mean_above(units, mean, math.sqrt(variance))
            elif hidden[i, t]:
                units = max(units, mean)
            regular = 2 * sold >= seen and sold >= 4
            bulk = _bulk(sold, regular)
            wild = recorded > (20 if regular else 100) * peak
            if sold >= 2 and recorded > bulk * peak and not promoted[i, t]:
                habit = not wild and spikes >= 1 + regular
                capped[i, t] = not (habit or _recurs(sales[i], t, min(bulk, BULK), week, year))
                spikes += not wild
            if capped[i, t]:
                units = peak
            else:
                peak = max(peak, recorded)
            demand[i, t] = units
            # A wild value is most likely mistyped, and would swamp every score that it entered.
            if not (hidden[i, t] or (capped[i, t] and wild)):
                actual[i, t] = recorded
            seen += 1
            sold += units > 0
            weight = max(1 / seen, 0.1)
            variance = (1 - weight) * (variance + weight * (units - mean) ** 2)
            mean += weight * (units - mean)
