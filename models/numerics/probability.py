"""Demand with a given mean and variance: negative binomial for small counts, gamma for the rest.

Every distribution is a table of `POINTS` equally likely values, so results carry no sampling noise.
"""

import math
from functools import cache

import numpy as np
from scipy.special import gammaincinv

from restock.models.numerics.arrays import Flags, Floats, Ints
from restock.models.numerics.jit import kernel, lean, over_rows

POINTS = 512
CHANCES = (np.arange(POINTS) + 0.5) / POINTS
LOG_SHAPE_FROM, LOG_SHAPE_STEP, SHAPES = -7.0, 0.2, 80
_shapes = np.exp(LOG_SHAPE_FROM + LOG_SHAPE_STEP * np.arange(SHAPES))[:, None]
STANDARD_GAMMA = ((gammaincinv(_shapes, CHANCES) - _shapes) / np.sqrt(_shapes)).astype(np.float32)
LOADINGS = 16


@lean
def tabulate(mean: float, variance: float, whole: bool, out: Floats) -> None:
    """Fill `out` with the distribution's values, in rising order."""
    sd = math.sqrt(variance)
    if not (mean > 0 and sd > 1e-6 * mean):
        out[:] = max(mean, 0.0)
    elif whole and mean + 6 * sd < 300 and (variance > 0.75 * mean or mean < 0.8):
        odds = min(max(variance / mean - 1, 1e-6), 1e12)  # Poisson near 0; a faded mean overflows
        size, tail = mean / odds, odds / (1 + odds)
        chance = below = math.exp(-size * math.log1p(odds))
        units = filled = 0
        while filled < POINTS:
            reached = min(int(below * POINTS + 0.5), POINTS)  # how many of `CHANCES` are at most `below`
            out[filled:reached] = units
            chance *= tail * (size + units) / (units + 1)
            below, units, filled = below + chance, units + 1, reached
    else:
        at = min(max((2 * math.log(mean / sd) - LOG_SHAPE_FROM) / LOG_SHAPE_STEP, 0.0), SHAPES - 1.001)
        low, high, share = STANDARD_GAMMA[int(at)], STANDARD_GAMMA[int(at) + 1], at - int(at)
        for k in range(POINTS):
            value = max(mean + sd * (low[k] + share * (high[k] - low[k])), 0.0)
            out[k] = np.rint(value) if whole else value


@kernel
def _pick(first: int, last: int, mean: Floats, variance: Floats, whole: Flags, at: Ints, out: Floats) -> None:
    table = np.empty(POINTS, np.float32)
    for i in range(first, last):
        tabulate(mean[i], variance[i], whole[i], table)
        for k in range(at.shape[1]):
            out[i, k] = table[at[i, k]]


def quantiles(mean: Floats, variance: Floats, whole: Flags, chances: Floats) -> Floats:
    """(row, chance). `chances` is one list for all rows, or one for each; random ones draw a sample."""
    at = (np.asarray(chances) * POINTS).astype(np.int16).clip(0, POINTS - 1)
    at = np.array(np.broadcast_to(at, (len(mean), at.shape[-1])), order="C")
    out = np.empty(at.shape)
    moments = (np.array(mean, np.float64), np.array(variance, np.float64), np.array(whole))
    over_rows(_pick, len(mean), *moments, at, out, grain=256)
    return out


@cache
def ranks(steps: int) -> Ints:
    """A Gaussian copula as (loading, step, path): which table value each path takes at each step.

    The loading is the weight of a shock that all steps of a path share.
    """
    random = np.random.default_rng(0)
    shared = STANDARD_GAMMA[-1].astype(float)
    own = []
    for _ in range(0, steps, 64):
        # Exactly uncorrelated with the shared shock and with each other, so sums have the right variance.
        basis = np.linalg.qr(np.column_stack([np.ones(POINTS), shared, random.normal(size=(POINTS, 64))]))[0]
        own.append(basis[:, 2:].T * math.sqrt(POINTS))
    loading = (np.arange(LOADINGS) / LOADINGS)[:, None, None]
    scores = loading * shared + np.sqrt(1 - loading**2) * np.concatenate(own)[:steps]
    return np.asarray(scores.argsort(-1).argsort(-1), np.uint16)


@kernel
def fill_paths(
    mean: Floats, period_variance: Floats, level_error: Floats, whole: bool, order: Ints, paths: Floats
) -> None:
    """Fill (step, path) with one series' demand. Steps past the forecast repeat its last."""
    table = np.empty(POINTS, np.float32)
    for step in range(len(paths)):
        t = min(step, len(mean) - 1)
        variance = float(period_variance[t]) + float(level_error[t]) ** 2
        tabulate(float(mean[t]), variance, whole, table)
        loading = level_error[t] / math.sqrt(variance) if variance > 0 else 0.0
        taken = order[min(int(loading * LOADINGS + 0.5), LOADINGS - 1), step]
        for k in range(paths.shape[1]):
            paths[step, k] = table[taken[k]]
