"""Compiled pieces that exponential smoothing and ARIMA share."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from restock.models.numerics.arrays import Floats
from restock.models.numerics.jit import inlined, kernel, vectorised


@kernel
def first_seen(values: Floats) -> int:
    for t in range(len(values)):
        if not np.isnan(values[t]):
            return t
    return len(values)


@kernel
def count_seen(values: Floats) -> int:
    seen = 0
    for value in values:
        seen += not np.isnan(value)
    return seen


@kernel
def aicc(squares: float, observations: int, parameters: int) -> float:
    """Of a Gaussian model whose variance is one more parameter, less the terms that all models share."""
    n, k = observations, parameters + 1
    if n - k - 1 <= 0 or not np.isfinite(squares):
        return np.inf
    return n * math.log(max(squares / n, 1e-20)) + 2 * k * n / (n - k - 1)


@kernel
def decompose(values: Floats, season: int, shape: Floats, multiply: bool) -> float:
    """Fill `shape` with classical seasonal indices by position, and return the share of variance explained."""
    trend, weight = np.full(len(values), np.nan), np.zeros(season)
    shape[:season] = 0
    half = season // 2
    for t in range(half, len(values) - half):
        total = seen = 0.0
        for lag in range(-half, half + 1):
            if not np.isnan(values[t + lag]):
                share = 0.5 if abs(lag) == half and season % 2 == 0 else 1.0
                total, seen = total + share * values[t + lag], seen + share
        if not np.isnan(values[t]):
            trend[t] = total / seen
            shape[t % season] += values[t] if multiply else values[t] - trend[t]
            weight[t % season] += trend[t] if multiply else 1.0
    centre = 0.0
    for phase in range(season):
        shape[phase] = shape[phase] / weight[phase] if weight[phase] > 0 else 1.0 * multiply
        centre += shape[phase] / season
    for phase in range(season):
        shape[phase] = shape[phase] / centre if multiply else shape[phase] - centre
    before = after = 0.0
    seen = 0
    for t in range(len(values)):
        if not np.isnan(trend[t]):
            fitted = trend[t] * shape[t % season] if multiply else trend[t] + shape[t % season]
            before, after = before + (values[t] - trend[t]) ** 2, after + (values[t] - fitted) ** 2
            seen += 1
    return 1 - after / before * seen / (seen - season) if before > 0 and seen > season else 0.0


@vectorised
def dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for t in range(len(a)):
        total += a[t] * b[t]
    return total


@kernel
def _damped_step(slopes: Floats, errors: Floats, damping: float, point: Floats, trial: Floats) -> None:
    """Solve the normal equations by elimination, which is stable as they are positive definite."""
    k = len(slopes)
    system = np.empty((k, k + 1))
    for a in range(k):
        for b in range(a + 1):
            system[a, b] = system[b, a] = dot(slopes[a], slopes[b])
        system[a, a] += damping
        system[a, k] = dot(slopes[a], errors)
    for a in range(k):
        for b in range(k):
            if b != a:
                factor = system[b, a] / system[a, a]
                for c in range(k + 1):
                    system[b, c] -= factor * system[a, c]
    for a in range(k):
        trial[a] = point[a] - min(max(system[a, k] / system[a, a], -1.5), 1.5)


@inlined
def least_squares(errors_at: Callable[..., None], point: Floats, size: int, data: Any) -> float:
    """Move `point` to the least sum of squared `errors_at(point, data, out)`, by Levenberg-Marquardt."""
    errors, moved, trial = np.zeros(size), np.zeros(size), point.copy()
    slopes = np.zeros((len(point), size))
    errors_at(point, data, errors)
    best, damping = dot(errors, errors), 1e-3
    for _ in range(20 if len(point) and 0 < best < np.inf else 0):
        for k in range(len(point)):
            point[k] += 1e-6
            errors_at(point, data, moved)
            point[k] -= 1e-6
            for t in range(size):
                slopes[k, t] = (moved[t] - errors[t]) * 1e6
        gain = 0.0
        while gain == 0 and damping < 100:
            _damped_step(slopes, errors, damping * best, point, trial)
            errors_at(trial, data, moved)
            squares = dot(moved, moved)
            if squares < best:
                gain, best, damping = 1 - squares / best, squares, damping / 5
                errors, moved = moved, errors
                for k in range(len(point)):
                    point[k] = trial[k]
            else:
                damping *= 8
        # A step worth a fiftieth of one point of AIC changes no choice.
        if gain * size < 0.02:
            break
    return best
