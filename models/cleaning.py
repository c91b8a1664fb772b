"""From recorded sales to the demand that models learn from.

Each period is judged from itself and earlier periods alone, so cleaning a history and then
cutting it gives the same as cutting it first.
"""

import math

import numpy as np

from restock.models.arrays import Flags, Floats, Ints
from restock.models.jit import kernel, over_rows
from restock.models.periods import Period

BULK = 5.0
"""A sale this many times the largest before it is a one-off."""


def closures(selling: Floats, period: Period) -> Flags:
    """Where a busy location reported nothing. A weekday on which it never trades is real zero demand.

    `selling` is (location, period): how many series sold.
    """
    step = period.week
    padded = np.pad(selling, ((0, 0), (3 * step, 0)))
    usual = np.median([padded[:, k * step : k * step + selling.shape[1]] for k in range(3)], axis=0)
    return np.asarray((selling == 0) & (usual >= 10))


def clean(sales: Floats, out_of_stock: Flags, promoted: Flags) -> Floats:
    """Demand, with NaN before the first sale and where an empty shelf says nothing about it."""
    demand = np.full(sales.shape, np.nan, np.float32)
    over_rows(_clean, len(sales), sales, out_of_stock, promoted, demand, grain=256)
    return demand


@kernel
def _mean_above(floor: float, mean: float, sd: float) -> float:
    """E[D | D >= floor] for normal D."""
    z = (floor - mean) / sd
    if z > 5:
        return floor + sd / z
    return mean + sd * math.sqrt(2 / math.pi) * math.exp(-z * z / 2) / math.erfc(z / math.sqrt(2))


@kernel
def _clean(first: int, last: int, sales: Floats, out: Flags, promoted: Flags, demand: Floats) -> None:
    for i in range(first, last):
        seen = sold = 0
        mean = variance = peak = 0.0
        for t in range(sales.shape[1]):
            recorded = units = float(sales[i, t])
            if np.isnan(units) or (units == 0 and (sold == 0 or out[i, t])):
                continue
            if out[i, t] and variance > 0:
                units = _mean_above(units, mean, math.sqrt(variance))
            elif out[i, t]:
                units = max(units, mean)
            if sold >= 12 and recorded > BULK * peak and not promoted[i, t]:
                units = peak
            # The peak keeps the bulk order, so a second one of its size counts in full.
            peak = max(peak, recorded)
            demand[i, t] = units
            seen += 1
            sold += units > 0
            weight = max(1 / seen, 0.1)
            variance = (1 - weight) * (variance + weight * (units - mean) ** 2)
            mean += weight * (units - mean)


def improbable_zeros(demand: Floats, period: Period) -> Ints:
    """The length of each closing run of zeros that chance cannot explain, if at most a quarter long."""
    latest_first = demand[:, ::-1][:, : period.per_year]
    run, age = np.argmax(latest_first > 0, axis=1), np.arange(latest_first.shape[1], dtype=np.int16)
    since = age - run[:, None].astype(np.int16)
    before = (since >= 0) & (since < period.per_year // 2)
    zeros, seen = (np.count_nonzero(before & test, axis=1) for test in (latest_first == 0, latest_first >= 0))
    return np.asarray(run * ((((zeros + 1) / (seen + 2)) ** run < 0.01) & (run <= period.per_year // 4)))
