"""Decomposition and stationarity tests of one series, with statsmodels."""

import warnings
from dataclasses import dataclass

import numpy as np
from statsmodels.tsa.seasonal import STL
from statsmodels.tsa.stattools import adfuller, kpss

from restock.models.numerics.arrays import Floats, ratio
from restock.models.numerics.periods import Period

SHORTEST = 12


@dataclass(frozen=True)
class Diagnosis:
    trend: Floats
    season: Floats
    residual: Floats
    trend_strength: float
    season_strength: float
    adf_pvalue: float
    """Small when a unit root is rejected."""
    kpss_pvalue: float
    """Small when stationarity is rejected. statsmodels' table runs from 0.01 to 0.1."""


def diagnose(demand: Floats, period: Period) -> Diagnosis | None:
    """None for a series that is too short or constant. Gaps are bridged; the parts are NaN in them."""
    seen = np.flatnonzero(~np.isnan(demand))
    if len(seen) < SHORTEST or np.ptp(demand[seen]) == 0:
        return None
    span = np.arange(seen[0], seen[-1] + 1)
    values = np.interp(span, seen, demand[seen])
    if len(values) >= 2 * period.season:
        # With few cycles a season that may drift soaks up the noise, so it is held fixed.
        fit = STL(values, period.season, seasonal=13, seasonal_deg=0).fit(inner_iter=2)
        trend, season = fit.trend, fit.seasonal
    else:
        window = np.hanning(len(values) // 4 * 2 + 1)
        trend = np.convolve(values, window, "same") / np.convolve(np.ones(len(values)), window, "same")
        season = np.zeros(len(values))
    residual = values - trend - season
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # p-values beyond the table, and near-constant stretches
        lags = int(len(values) ** (1 / 3))
        adf = adfuller(values, maxlag=lags, autolag=None)[1]
        level = kpss(values, nlags=lags)[1]
    parts = np.full((3, len(demand)), np.nan)
    parts[:, seen] = np.stack([trend, season, residual])[:, seen - seen[0]]
    # Wang, Smith and Hyndman (2006): the share of variance that a part explains.
    strength = [max(0.0, 1 - float(ratio(residual.var(), (p + residual).var(), 1))) for p in (trend, season)]
    return Diagnosis(parts[0], parts[1], parts[2], strength[0], strength[1], float(adf), float(level))
