"""Array types, and the few array helpers that several models share."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

# The names tell the reader what an array holds. Widths vary, and numpy's stubs lose track of them.
Floats = NDArray[Any]
Ints = NDArray[Any]
Flags = NDArray[np.bool_]
Array = NDArray[Any]


def ratio(top: Any, bottom: Any, otherwise: Any = np.nan) -> Floats:
    """`top / bottom`, or `otherwise` where the bottom is not positive."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(np.where(bottom > 0, np.divide(top, bottom), otherwise))


def mean_observed(values: Floats, axis: int = -1, otherwise: Any = np.nan) -> Floats:
    """The mean of what is not NaN, without numpy's warning where nothing is."""
    return ratio(np.nansum(values, axis, np.float64), np.sum(~np.isnan(values), axis), otherwise)


def variance_observed(values: Floats) -> Floats:
    """Sample variance along each row; NaN with fewer than two observations."""
    squares = np.square(values - mean_observed(values)[:, None].astype(values.dtype))
    return ratio(np.nansum(squares, 1, np.float64), np.sum(~np.isnan(values), 1) - 1)


def running_total(values: Array, dtype: Any = np.float64) -> Array:
    """Totals along the last axis with a leading zero, so that `[b] - [a]` sums `a:b`. NaN adds nothing."""
    total = np.zeros((*values.shape[:-1], values.shape[-1] + 1), dtype)
    np.cumsum(np.nan_to_num(values), -1, dtype, total[..., 1:])
    return total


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
