"""Wavelet bands of the window before an origin. The rest of the series never enters, so nothing leaks."""

from functools import cache

import numpy as np
import pywt

from restock.models.numerics.arrays import Floats

WAVELET, LEVELS = "db2", 3


@cache
def _transform(length: int) -> Floats:
    """The analysis is linear, so its effect on the identity is a matrix that does any batch at once."""
    levels = max(min(LEVELS, pywt.dwt_max_level(length, WAVELET)), 1)
    # Mirrored ends: a periodic transform would wrap the oldest periods onto the newest.
    parts = pywt.mra(np.eye(length), WAVELET, levels, axis=1, transform="dwt", mode="symmetric")
    return np.stack(parts, -1).astype(np.float32)


def bands(windows: Floats) -> Floats:
    """(window, period) to (window, period, band): one smooth band, then details. They sum to the input."""
    return np.asarray(np.tensordot(windows, _transform(windows.shape[1]), 1))
