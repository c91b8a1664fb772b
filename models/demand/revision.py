"""What a history shows only in hindsight: a wild first sale, an unrecorded stock-out, and zeros before a first use.

A revision reads nothing from its `end` on, so a backtest that revises up to its first origin sees no later period.
"""

from dataclasses import replace

import numpy as np

from restock.models.demand.cleaning import CAPPED, UNSOLD
from restock.models.demand.panel import Panel
from restock.models.numerics.arrays import Flags, Floats, Ints
from restock.models.numerics.jit import kernel, over_rows

GOOD_SELLER = 0.1
"""A good seller has no sale in at most this share of periods."""
GAP_DAYS = 21
"""A good seller that was silent for this long, and then came back, was out of stock or missing from the export."""


def revised(panel: Panel, end: int | None = None) -> Panel:
    """The panel as it looks from column `end`, which by default is after the last."""
    end, year = panel.periods if end is None else end, panel.period.per_year
    demand, actual, marks = panel.demand.copy(), panel.actual.copy(), panel.marks.copy()
    shortest = max(round(GAP_DAYS / panel.period.days), 2)
    stocked = np.full(len(panel), np.nan)
    over_rows(_revise, len(panel), demand, actual, marks, end, year, shortest, stocked, grain=256)
    # What has not sold by the end is taken to be like most of what has.
    stocked[np.isnan(stocked)] = np.nansum(stocked) > np.sum(stocked == 0)
    zeros = (marks == UNSOLD) & (stocked > 0)[:, None]
    demand[zeros] = actual[zeros] = 0
    return replace(panel, demand=demand, actual=actual, marks=marks)


def closing_silence(panel: Panel) -> tuple[Ints, Floats]:
    """The length of each closing run of zeros that chance cannot explain, and the mean demand before it."""
    found = np.zeros((2, len(panel)))
    over_rows(_closing, len(panel), panel.demand, panel.period.per_year, found, grain=256)
    return found[0].astype(int), found[1]


@kernel
def _before(demand: Floats, start: int, year: int) -> tuple[float, float]:
    """The chance of a period with no sale, and the mean demand, in the half year before `start`."""
    seen = zeros = total = 0.0
    for units in demand[max(start - year // 2, 0) : start]:
        if not np.isnan(units):
            seen, zeros, total = seen + 1, zeros + (units == 0), total + units
    # Half a zero on top, since a short history without one does not rule it out.
    return (zeros + 0.5) / (seen + 1), total / max(seen, 1)


@kernel
def _off_season(demand: Floats, start: int, stop: int, year: int) -> bool:
    """Whether most of the same periods a year earlier had no sale either."""
    same = demand[max(start - year, 0) : max(stop - year, 0)]
    return bool(np.sum(same == 0) > max(2 * np.sum(same > 0), (stop - start) / 3))


@kernel
def _closing(first: int, last: int, demand: Floats, year: int, found: Floats) -> None:
    end = demand.shape[1]
    for i in range(first, last):
        start, zeros = end, 0
        while start > 0 and not demand[i, start - 1] > 0:
            start, zeros = start - 1, zeros + (demand[i, start - 1] == 0)
        chance, mean = _before(demand[i], start, year)
        if start > 0 and chance**zeros < 0.01 and not _off_season(demand[i], start, end, year):
            found[0, i], found[1, i] = end - start, mean


@kernel
def _cap_wild_start(demand: Floats, actual: Floats, marks: Ints, sales: Ints, regular: bool) -> None:
    """Cleaning has nothing to compare the first few `sales` with, so compare them with those that followed."""
    for k in range(min(4, len(sales) - 2) - 1, -1, -1):
        peak = demand[sales[k + 1 :]].max()
        if demand[sales[k]] > (10 if regular else 100) * peak:
            demand[sales[k]], actual[sales[k]], marks[sales[k]] = peak, np.nan, CAPPED


@kernel
def _hide_gaps(demand: Floats, actual: Floats, sales: Ints, year: int, shortest: int) -> None:
    """Hide a good seller's long silences. Where several come within a year, they are how it sells."""
    zeros = np.cumsum(demand == 0)[sales]
    gaps = np.flatnonzero(zeros[1:] - zeros[:-1] >= shortest)
    for gap in gaps:
        start, stop = sales[gap] + 1, sales[gap + 1]
        alone = np.sum(np.abs(sales[gaps] - start) < 1.2 * year) == 1
        if alone and _before(demand, start, year)[0] <= GOOD_SELLER:
            demand[start:stop] = actual[start:stop] = np.nan


@kernel
def _was_stocked(demand: Floats, unsold: Flags, sales: Ints, regular: bool) -> bool:
    """Whether the `unsold` periods are like those since the first sale, and not the time before a launch."""
    since = np.sum(~np.isnan(demand))
    if regular and (len(sales) >= 3 or demand[sales].sum() >= 10):
        return False
    # The chance that an item in stock throughout would have had all its repeat sales so late.
    return bool((since / (since + unsold.sum())) ** (len(sales) - 1) > 0.001)


@kernel
def _revise(
    first: int,
    last: int,
    demand: Floats,
    actual: Floats,
    marks: Ints,
    end: int,
    year: int,
    shortest: int,
    stocked: Floats,
) -> None:
    for i in range(first, last):
        known = demand[i, :end]
        sales = np.flatnonzero(known > 0)
        if len(sales):
            regular = len(sales) > np.sum(known == 0)
            _cap_wild_start(known, actual[i], marks[i], sales, regular)
            _hide_gaps(known, actual[i], sales, year, shortest)
            stocked[i] = _was_stocked(known, marks[i, :end] == UNSOLD, sales, regular)
