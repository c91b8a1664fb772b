"""Intermittent demand: sizes and their frequency are smoothed apart.

SBA (Syntetos and Boylan, 2005) smooths the interval between sales. TSB (Teunter, Syntetos and Babai,
2011) smooths the chance of a sale in every period, so it fades when sales stop.
"""

import numpy as np

from restock.models.forecasters.local import Local
from restock.models.numerics.arrays import Floats
from restock.models.numerics.jit import kernel

# Rows of (size constant, chance constant); a chance constant of 0 stands for SBA.
CANDIDATES = np.array([(a, b) for a in (0.05, 0.1, 0.2) for b in (0.0, 0.02, 0.05, 0.1, 0.2)])


@kernel
def _run(values: Floats, alpha: float, beta: float) -> tuple[float, float]:
    """The final rate and the sum of squared one-step errors. Early on, each average is a plain mean."""
    size, interval, chance, rate, squares = 0.0, 1.0, 0.0, np.nan, 0.0
    seen = sales = waited = 0
    for units in values:
        if np.isnan(units):
            continue
        squares += (units - rate) ** 2 if seen else 0.0
        seen, waited = seen + 1, waited + 1
        chance += max(beta, 1 / seen) * ((units > 0) - chance)
        if units > 0:
            sales += 1
            size += max(alpha, 1 / sales) * (units - size)
            interval += max(alpha, 1 / max(sales - 1, 1)) * (waited - interval)
            waited = 0
        # The correction is for the noise in the interval, so it vanishes when every period has a sale.
        rate = size * chance if beta else size / interval * (1 - alpha / 2 * (1 - 1 / interval))
    return rate, squares


@kernel
def _estimate(first: int, last: int, demand: Floats, start: int, season: int, models: Floats) -> None:
    for i in range(first, last):
        best = np.inf
        for k in range(len(CANDIDATES)):
            squares = _run(demand[i], CANDIDATES[k, 0], CANDIDATES[k, 1])[1]
            if squares < best:
                best, models[i, 0], models[i, 1] = squares, CANDIDATES[k, 0], CANDIDATES[k, 1]


@kernel
def _project(
    first: int, last: int, demand: Floats, start: int, season: int, models: Floats, out: Floats
) -> None:
    for i in range(first, last):
        out[i] = _run(demand[i], models[i, 0], models[i, 1])[0]


class Croston(Local):
    """SBA or TSB, whichever fits each series better."""

    estimate, project, width, shares_season = _estimate, _project, 2, True
