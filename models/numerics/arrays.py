"""Array types, and the few array helpers that several models share."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from restock.models.numerics.jit import kernel, over_rows

# The names tell the reader what an array holds. Widths vary, and numpy's stubs lose track of them.
Floats = NDArray[Any]
Ints = NDArray[Any]
Flags = NDArray[np.bool_]
Array = NDArray[Any]


def ratio(top: Any, bottom: Any, otherwise: Any = np.nan) -> Floats:
    """`top / bottom`, or `otherwise` where the bottom is not positive."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(np.where(bottom > 0, np.divide(top, bottom), otherwise))


def _rows(values: Array) -> Floats:
    """The last axis as contiguous rows of floats, so that the kernels are compiled for two types alone."""
    rows = values.reshape(math.prod(values.shape[:-1]), values.shape[-1])
    return np.require(rows, np.float32 if values.dtype in (np.float32, bool) else np.float64, ["C", "W"])


@kernel
def _moments(first: int, last: int, values: Floats, centre: Floats, out: Floats) -> None:
    for i in range(first, last):
        count = total = squares = 0.0
        for value in values[i]:
            gap = 0.0 if np.isnan(value) else value - centre[i]
            count, total, squares = count + (not np.isnan(value)), total + gap, squares + gap * gap
        out[0, i], out[1, i], out[2, i] = count, total, squares


def moments(values: Array, centre: Any = 0.0) -> Floats:
    """The count, sum and sum of squares of what is not NaN along the last axis, each less `centre`."""
    rows = _rows(values)
    out = np.empty((3, len(rows)))
    over_rows(_moments, len(rows), rows, np.zeros(len(rows)) + centre, out, grain=2048)
    return out.reshape(3, *values.shape[:-1])


def mean_observed(values: Floats, otherwise: Any = np.nan) -> Floats:
    """The mean of what is not NaN along the last axis."""
    count, total, _ = moments(values)
    return ratio(total, count, otherwise)


def variance_observed(values: Floats) -> Floats:
    """Sample variance along each row; NaN with fewer than two observations."""
    count, _, squares = moments(values, mean_observed(values))
    return ratio(squares, count - 1)


@kernel
def _accumulate(first: int, last: int, values: Floats, totals: Floats, counts: Ints) -> None:
    for i in range(first, last):
        total, count = 0.0, 0
        totals[i, 0] = counts[i, 0] = 0
        for t in range(values.shape[1]):
            seen = not np.isnan(values[i, t])
            total, count = total + (values[i, t] if seen else 0.0), count + seen
            totals[i, t + 1], counts[i, t + 1] = total, count


def running(values: Array) -> tuple[Floats, Ints]:
    """Each row's total and count of what is not NaN, with a leading zero, so that `[b] - [a]` is of `a:b`."""
    shape = (len(values), values.shape[1] + 1)
    totals, counts = np.empty(shape), np.empty(shape, np.int32)
    over_rows(_accumulate, len(values), _rows(values), totals, counts, grain=2048)
    return totals, counts


def running_total(values: Array) -> Floats:
    return running(values)[0]


def sum_by(groups: Ints, values: Array) -> Floats:
    """Sum the rows of `values` within each of the groups 0, 1, ..."""
    from scipy.sparse import csr_array

    members = csr_array((np.ones(len(groups), values.dtype), (groups, np.arange(len(groups)))))
    return np.asarray(members @ values)


def find(keys: Ints, wanted: Ints) -> Ints:
    """Where each wanted key stands in `keys`, or -1."""
    if not len(keys):
        return np.full(wanted.shape, -1)
    order = np.argsort(keys)
    at = order[np.searchsorted(keys, wanted, sorter=order).clip(max=len(keys) - 1)]
    return np.where(keys[at] == wanted, at, -1)


@dataclass(frozen=True)
class Keyed:
    """Fitted values by key rather than by position, so that they outlive changes to the catalogue."""

    keys: Ints
    values: Floats

    def get(self, keys: Ints, otherwise: float = np.nan) -> Floats:
        at = find(self.keys, keys)
        found = np.full((len(keys), *self.values.shape[1:]), otherwise, self.values.dtype)
        found[at >= 0] = self.values[at[at >= 0]]
        return found
