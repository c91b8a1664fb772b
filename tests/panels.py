"""Generated demand for the model tests."""

import numpy as np

from restock.models.demand.panel import Panel
from restock.models.numerics.periods import Period

WEEK, MONTH, DAY = Period("week"), Period("month"), Period("day")


def sales(series=24, periods=110, seed=0, season=52):
    """Counts from slow to fast, with a season that they share."""
    random = np.random.default_rng(seed)
    shape = 1 + 0.5 * np.sin(2 * np.pi * np.arange(periods) / season)
    return random.poisson(np.geomspace(0.3, 60, series)[:, None] * shape).astype(float)


def weekly(values, **known):
    return Panel.of(np.atleast_2d(values), WEEK, 2800, **known)
