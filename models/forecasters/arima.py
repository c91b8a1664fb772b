"""Seasonal ARIMA, with the stepwise order search of Hyndman and Khandakar (2008).

The likelihood is conditional on a zero state before the first differenced value. A period that was
not observed is filled with its own forecast.
"""

import math
from typing import Any

import numpy as np

from restock.models.forecasters.fitting import aicc, count_seen, decompose, first_seen, least_squares
from restock.models.forecasters.local import Local
from restock.models.numerics.arrays import Floats, Ints
from restock.models.numerics.jit import kernel

# A row of parameters: the orders, the mean of the differenced series, then the coefficients
# of the four polynomials, each in a block as long as its largest order.
D, SEASONAL_D, MEAN = 4, 5, 6
LARGEST = np.array([3, 3, 1, 1])  # p, q, P, Q
BLOCK = np.array([7, 10, 13, 14])
WIDTH = 15
KPSS_5_PERCENT = 0.463
STRONG_SEASON = 0.64
MOVES = np.array(
    [[0, 0, 1, 0], [0, 0, 0, 1], [0, 0, 1, 1], [1, 0, 0, 0], [0, 1, 0, 0], [1, 1, 0, 0], [1, -1, 0, 0]]
)


@kernel
def kpss(values: Floats) -> float:
    """The statistic for level stationarity, over the observed values."""
    errors = values[~np.isnan(values)]
    n, mean = len(errors), np.nanmean(values)
    lags = int(3 * math.sqrt(n) / 13)
    walk = drift = variance = 0.0
    for t in range(n):
        errors[t] -= mean
        walk += errors[t]
        drift += walk * walk
        for lag in range(min(lags, t) + 1):
            variance += (2 * (1 - lag / (lags + 1)) if lag else 1) * errors[t] * errors[t - lag]
    return drift / (n * variance) if variance > 1e-12 * n * mean * mean else 0.0


@kernel
def _difference(values: Floats, lag: int) -> Floats:
    changes = np.empty(max(len(values) - lag, 0))
    for t in range(len(changes)):
        changes[t] = values[t + lag] - values[t]
    return changes


@kernel
def _expand(model: Floats, part: int, season: int, lags: Ints, weights: Floats) -> int:
    """Multiply out the plain and seasonal polynomials of the AR (0) or MA (1) side; count the terms."""
    terms, sign = 0, 2 * part - 1
    for cycle in range(int(model[2 + part]) + 1):
        for lag in range(cycle == 0, int(model[part]) + 1):
            weight = model[BLOCK[part] + lag - 1] if lag else float(sign)
            lags[terms] = cycle * season + lag
            weights[terms] = weight * sign * model[BLOCK[2 + part]] if cycle else weight
            terms += 1
    return terms


@kernel
def run_filter(values: Floats, season: int, model: Floats, filled: Floats, errors: Floats) -> None:
    """Fill in the one-step errors, and `filled`: the values, with forecasts in their gaps and beyond."""
    lags, weights = np.empty((2, 8), np.int64), np.empty((2, 8))
    ar = _expand(model, 0, season, lags[0], weights[0])
    ma = _expand(model, 1, season, lags[1], weights[1])
    d, cycle, mean = int(model[D]), season * int(model[SEASONAL_D]), model[MEAN]
    pad = season + 4
    change, shock = np.zeros(pad + len(filled)), np.zeros(pad + len(filled))
    for t in range(len(filled)):
        value = values[t] if t < len(values) else np.nan
        if t < d + cycle:
            filled[t] = filled[t - 1] if np.isnan(value) else value
            continue
        base = mean + (filled[t - 1] if d else 0.0)
        if cycle:
            base += filled[t - cycle] - (filled[t - cycle - 1] if d else 0.0)
        expected = 0.0
        for k in range(ar):
            expected += weights[0, k] * change[np.uintp(pad + t - lags[0, k])]
        for k in range(ma - 1, -1, -1):
            expected += weights[1, k] * shock[np.uintp(pad + t - lags[1, k])]
        if np.isnan(value):
            filled[t], change[pad + t] = base + expected, expected
        else:
            filled[t], change[pad + t] = value, value - base
            errors[t] = shock[pad + t] = value - base - expected


@kernel
def _errors(point: Floats, data: Any, out: Floats) -> None:
    """Each polynomial is given by its partial autocorrelations, so any point is stationary and invertible."""
    values, season, model, filled = data
    at = 0
    for part in range(4):
        block, sign = BLOCK[part], 1 - 2 * (part % 2)
        for order in range(int(model[part])):
            partial = 0.99 * math.tanh(point[at])
            at += 1
            for lag in range((order + 1) // 2):  # Durbin-Levinson, in place
                low, high = model[block + lag], model[block + order - 1 - lag]
                model[block + lag] = low - partial * high
                model[block + order - 1 - lag] = high - partial * low
            model[block + order] = sign * partial
    run_filter(values, season, model, filled, out)


@kernel
def fit_orders(values: Floats, season: int, model: Floats) -> float:
    """Fit the coefficients for the orders in `model`, and return the sum of squared errors."""
    point = np.full(int(model[0] + model[1] + model[2] + model[3]), 0.0)
    if model[0] and model[1]:  # off the ridge on which the two sides cancel
        point[0], point[int(model[0])] = 0.6, 0.4
    data = (values, season, model, np.empty(len(values)))
    squares = least_squares(_errors, point, len(values), data)
    _errors(point, data, np.empty(len(values)))
    return squares


@kernel
def _search(values: Floats, season: int, chosen: Floats) -> None:
    seen = count_seen(values)
    if seen < 6:
        return
    seasonal = season > 1 and seen >= 2 * season + 4
    base, steady = np.zeros(WIDTH), values.copy()
    if seasonal and decompose(values, season, np.empty(season), False) > STRONG_SEASON:
        base[SEASONAL_D], steady = 1, _difference(steady, season)
    if count_seen(steady) > 3 and kpss(steady) > KPSS_5_PERCENT:
        base[D], steady = 1, _difference(steady, 1)
    n = count_seen(steady)
    if n < 4:
        return
    mean, differences = np.nanmean(steady), base[D] + base[SEASONAL_D]
    # A drift must stand out from the noise, as it is projected without end.
    constant = differences == 0 or (differences == 1 and mean * mean * n > 4 * np.nanvar(steady))
    base[MEAN] = mean if constant else 0.0
    tried = np.zeros(256, np.bool_)
    starts = np.array([[0, 0, 0, 0], [1, 0, 1, 0], [0, 1, 0, 1], [1, 1, 0, 1]])
    best, move = np.inf, -len(starts)
    while move < 2 * len(MOVES):
        model, code, size, allowed = base.copy(), 0, 0, True
        for part in range(4):
            if move < 0:
                order = starts[move, part] * (part < 2 or seasonal)
            else:
                order = int(chosen[part]) + MOVES[move // 2, part] * (2 * (move % 2) - 1)
            allowed &= 0 <= order <= LARGEST[part] * (part < 2 or seasonal)
            model[part], code, size = order, 4 * code + order, size + order
        move += 1
        if allowed and not tried[code]:
            tried[code] = True
            score = aicc(fit_orders(values, season, model), n, size + constant)
            if score < best:
                best, move = score, min(move, 0)
                for k in range(WIDTH):
                    chosen[k] = model[k]
        if move == 0 and best == np.inf:
            return


@kernel
def _estimate(first: int, last: int, demand: Floats, start: int, season: int, models: Floats) -> None:
    for i in range(first, last):
        _search(demand[i, first_seen(demand[i]) :], season, models[i])


@kernel
def _project(
    first: int, last: int, demand: Floats, start: int, season: int, models: Floats, out: Floats
) -> None:
    for i in range(first, last):
        values = demand[i, first_seen(demand[i]) :]
        if len(values) and not np.isnan(models[i, MEAN]):
            filled = np.empty(len(values) + out.shape[1])
            run_filter(values, season, models[i], filled, np.empty(len(values)))
            for step in range(out.shape[1]):
                out[i, step] = filled[len(values) + step]


class Arima(Local):
    """ARIMA(p,d,q)(P,D,Q): d by the KPSS test, D by seasonal strength, and the orders by AICc."""

    estimate, project, width = _estimate, _project, WIDTH
