"""Accuracy of means and of distributions."""

import numpy as np

from restock.models.numerics.arrays import Floats, mean_observed, ratio

LEVELS = np.array([0.05, 0.25, 0.5, 0.75, 0.95])


def naive_scale(history: Floats) -> Floats:
    """Mean squared change from one period to the next: RMSSE's denominator."""
    return mean_observed(np.diff(history.astype(float), axis=1) ** 2)


def point_scores(mean: Floats, actual: Floats, scale: Floats) -> dict[str, float]:
    """Over (series, origin, step), leaving out what was not observed."""
    error = mean.astype(float) - actual
    seen = ~np.isnan(error)
    misses, sold = error[seen], actual[seen].astype(float)
    mse = mean_observed(misses**2)
    scores = {
        "mae": mean_observed(np.abs(misses)),
        "mse": mse,
        "rmse": np.sqrt(mse),
        "mape": mean_observed(ratio(np.abs(misses), sold)),
        "mape_left_out": mean_observed(1.0 * (sold == 0)),
        "r2": 1 - ratio(mse, mean_observed((sold - mean_observed(sold)) ** 2)),
        "rmsse": mean_observed(np.sqrt(ratio(mean_observed((error**2).reshape(len(error), -1)), scale))),
        "bias": ratio(misses.sum(), sold.sum()),
    }
    return {name: float(score) for name, score in scores.items()}


def pinball(quantiles: Floats, actual: Floats) -> Floats:
    """The mean loss over `LEVELS`, which are the last axis of `quantiles`."""
    miss = actual[..., None] - quantiles
    return np.asarray(np.maximum(LEVELS * miss, (LEVELS - 1) * miss).mean(-1))


def coverage(table: Floats, actual: Floats) -> Floats:
    """Whether `actual` fell in the 5-95% band of its row of equally likely values.

    A count spans a range of ranks, and scores the share of that range inside the band: the expected
    result of randomising it.
    """
    low, high = (table < actual[..., None]).mean(-1), (table <= actual[..., None]).mean(-1)
    inside = ratio(high.clip(0.05, 0.95) - low.clip(0.05, 0.95), high - low, (low >= 0.05) & (low <= 0.95))
    return np.where(np.isnan(actual), np.nan, inside)
