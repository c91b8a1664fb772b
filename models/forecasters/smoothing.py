"""Exponential smoothing: simple, and with a damped trend and a season chosen by AICc.

The recursions are the additive-error forms of Hyndman, Koehler, Ord and Snyder (2008), table 2.2.
A period that was not observed has no error, so the state carries on through it.
"""

import math
from functools import partial
from typing import Any

import numpy as np

from restock.models.forecasters.fitting import aicc, count_seen, decompose, first_seen, least_squares
from restock.models.forecasters.local import Local
from restock.models.numerics.arrays import Floats
from restock.models.numerics.jit import kernel

ADDED, MULTIPLIED = 1, 2  # 0 is no season
# A row of parameters: the form of the season, four constants, then the opening season by calendar phase.
FORM, ALPHA, BETA, GAMMA, PHI, SHAPE = range(6)
LONGEST_SEASON = 12
WIDTH = SHAPE + LONGEST_SEASON
USUAL_ALPHA = -1.7  # as a logit: 0.16


@kernel
def smooth(
    values: Floats, start: int, season: int, model: Floats, level: float, trend: float, fitted: Floats
) -> None:
    """One-step forecasts from an opening state, running on as far as `fitted` is longer than `values`."""
    form, alpha, beta, gamma, phi = model[FORM], model[ALPHA], model[BETA], model[GAMMA], model[PHI]
    season = season if form else 1
    shape = model[SHAPE : SHAPE + season].copy()
    phase = start % season
    for t in range(len(fitted)):
        trend *= phi
        level += trend
        fitted[t] = level * shape[phase] if form == MULTIPLIED else level + shape[phase]
        if t < len(values) and not np.isnan(values[t]):
            error = values[t] - fitted[t]
            if form == MULTIPLIED:
                error, shape[phase] = error / shape[phase], shape[phase] + gamma * error / level
            elif form == ADDED:
                shape[phase] += gamma * error
            level += alpha * error
            trend += beta * error
        phase = phase + 1 if phase + 1 < season else 0


@kernel
def _run(values: Floats, start: int, season: int, model: Floats, fitted: Floats) -> None:
    """Open on a line through the first observations, weighted as the same smoothing would look at them."""
    n = sum_t = sum_y = sum_tt = sum_ty = trend = 0.0
    weight, fade = 1.0, max(1 - model[ALPHA], 0.8) if model[PHI] else 1 - model[ALPHA]
    for t in range(min(len(values), 60)):
        if not np.isnan(values[t]):
            index = model[SHAPE + (start + t) % season] if model[FORM] else 0.0
            y = values[t] / index if model[FORM] == MULTIPLIED else values[t] - index
            n, sum_t, sum_y = n + weight, sum_t + weight * (t + 1), sum_y + weight * y
            sum_tt, sum_ty = sum_tt + weight * (t + 1) ** 2, sum_ty + weight * (t + 1) * y
            weight *= fade
    if model[PHI] and n > 1:
        trend = (n * sum_ty - sum_t * sum_y) / (n * sum_tt - sum_t**2)
    smooth(values, start, season, model, (sum_y - trend * sum_t) / n, trend, fitted)


@kernel
def _share(x: float) -> float:
    return 1 / (1 + math.exp(-x))


@kernel
def _errors(point: Floats, data: Any, out: Floats) -> None:
    values, start, season, trended, pull, model = data
    model[ALPHA] = 0.01 + 0.98 * _share(point[0])
    if trended:
        model[BETA], model[PHI] = model[ALPHA] * _share(point[1]), 0.8 + 0.18 * _share(point[2])
    if model[FORM]:
        model[GAMMA] = (1 - model[ALPHA]) * _share(point[-1])
    _run(values, start, season, model, out)
    out[-1] = pull * (point[0] - USUAL_ALPHA)
    for t in range(len(values)):
        out[t] = 0.0 if np.isnan(values[t]) else values[t] - out[t]


@kernel
def _choose(series: Floats, start: int, season: int, full: bool, chosen: Floats) -> None:
    launch = first_seen(series)
    values, start = series[launch:], start + launch
    seen, best = count_seen(values), np.inf
    if seen == 0:
        return
    forms = 1
    if full and season > 1 and seen >= 2 * season:
        forms = 3 if np.nanmin(values) > 0 else 2
    shape, scratch = np.zeros(LONGEST_SEASON), np.empty(len(values) + 1)
    # One more error draws the constant toward the usual one, which steadies it on short or noisy series.
    pull = 0.0
    for t in range(1, len(values) if full else 0):
        pull += 0.0 if np.isnan(values[t] - values[t - 1]) else abs(values[t] - values[t - 1]) / seen
    for form in range(forms):
        if form:
            decompose(values, season, shape, form == MULTIPLIED)
        for trended in range(2 if full and seen >= 10 else 1):
            model = np.zeros(len(chosen))
            model[FORM] = form
            for t in range(season if form else 0):
                model[SHAPE + (start + t) % season] = shape[t]
            point = np.full(1 + 2 * trended + (form > 0), -3.0)
            point[0] = USUAL_ALPHA
            if trended:
                point[1], point[2] = -1.5, 1.0
            data = (values, start, season, trended, pull, model)
            squares = least_squares(_errors, point, len(scratch), data)
            score = aicc(squares, seen, len(point) + 1 + trended + (season - 1) * (form > 0))
            if score < best or form + trended == 0:
                best = score
                _errors(point, data, scratch)
                for k in range(len(model)):
                    chosen[k] = model[k]


@kernel
def _estimate(
    full: bool, first: int, last: int, demand: Floats, start: int, season: int, models: Floats
) -> None:
    for i in range(first, last):
        _choose(demand[i], start, season, full, models[i])


@kernel
def _project(
    first: int, last: int, demand: Floats, start: int, season: int, models: Floats, out: Floats
) -> None:
    for i in range(first, last):
        launch = first_seen(demand[i])
        values = demand[i, launch:]
        if len(values) and not np.isnan(models[i, FORM]):
            fitted = np.empty(len(values) + out.shape[1])
            _run(values, start + launch, season, models[i], fitted)
            for step in range(out.shape[1]):
                out[i, step] = fitted[len(values) + step]


class Ses(Local):
    """Simple exponential smoothing, with the constant fitted per series."""

    estimate, project, width = partial(_estimate, False), _project, WIDTH


class Ets(Ses):
    """The best of level, damped trend and season by AICc, on top of the season that items share."""

    estimate, shares_season, fits_season = partial(_estimate, True), True, True
