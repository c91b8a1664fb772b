"""The spread around any model's means, calibrated on that model's out-of-sample errors.

Noise and drift are each a product of powers of the forecast, the series' past mean and its past
dispersion. The powers are fitted to the errors of demand summed over several periods.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import digamma, gammaln

from restock.models.demand.classes import life
from restock.models.demand.distribution import DemandDistribution
from restock.models.demand.forecast import Forecast, outcomes
from restock.models.demand.panel import Panel
from restock.models.numerics.arrays import Flags, Floats, Ints, ratio
from restock.models.numerics.jit import kernel, over_rows

# Rows: log variance of noise, of drift. Columns: constant, log dispersion, log past mean,
# log (forecast / past mean), log (1 + step). This is what holds until errors say otherwise.
PRIOR = np.array([[-0.1, 1.0, 1.0, 1.1, 0.0], [-2.6, 1.0, 1.0, 1.1, 0.5]])
PRIOR_SD = np.array([[0.4, 0.1, 0.1, 0.2, 0.05], [0.8, 0.2, 0.2, 0.3, 0.3]])
RECENT = {"day": 56, "week": 52, "month": 24}
MOST_CASES = 6000
WANDER = 0.3
"""As a squared CV. Without this bound, lumpy series would make every slow mover's level look unknown."""


@kernel
def _level_and_dispersion(
    first: int, last: int, demand: Floats, origins: Ints, lag: int, memory: int, out: Floats
) -> None:
    """Each series' mean and its variance over mean, weighted to the periods just before each origin."""
    for i in range(first, last):
        level = variance = weight = 0.0
        seen = pairs = start = 0
        for o in range(len(origins)):
            for t in range(start, origins[o]):
                if not np.isnan(demand[i, t]):
                    seen += 1
                    level += max(1 / seen, 1 / memory) * (demand[i, t] - level)
                    # Differences leave out the level and the weekday, which a model can know.
                    if t >= lag and not np.isnan(demand[i, t - lag]):
                        pairs += 1
                        now, before = float(demand[i, t]), float(demand[i, t - lag])
                        share = max(1 / pairs, 1 / memory)
                        variance += share * ((now - before) ** 2 / 2 - variance)
                        weight += share * ((now + before) / 2 - weight)
            start = origins[o]
            # A few observations can agree by luck, so a wide guess stands in until there are enough.
            guess = math.exp(-pairs / 4) if weight > 0 else 1.0
            own = variance / weight if weight > 0 else 0.0
            out[0, i, o], out[1, i, o] = level, (1 - guess) * own + guess * (min(level, 1.0) + 0.3 * level)


def level_and_dispersion(panel: Panel, origins: Ints) -> Floats:
    out = np.empty((2, len(panel), len(origins)))
    lag, memory = (panel.period.week), RECENT[panel.period.name]
    over_rows(
        _level_and_dispersion, len(panel), panel.demand, np.asarray(origins), lag, memory, out, grain=256
    )
    return out


def _terms(mean: Floats, level: Floats, dispersion: Floats) -> list[Floats]:
    """The logs that the coefficients multiply, each broadcastable to `mean` (series, step)."""
    level = level[:, None].clip(1e-9)
    spread = np.log(dispersion[:, None].clip(1e-12 * level))
    steps = np.log1p(np.arange(mean.shape[1]))
    return [np.ones(1), spread, np.log(level), np.log((mean / level).clip(1e-4)), steps]


def _worst_misses(actual: Floats, mean: Floats, level: Floats, dispersion: Floats) -> Floats:
    """Each case's largest error in demand summed from its origin, in standard deviations under `PRIOR`."""
    period_variance, level_error = _variances(PRIOR, mean, level, dispersion)
    variance, due = period_variance.cumsum(1) + np.sqrt(level_error).cumsum(1) ** 2, mean.cumsum(1)
    # Square roots make the errors of small and large counts alike.
    error = 2 * np.abs(np.sqrt(actual.cumsum(1)) - np.sqrt(due))
    return np.asarray(np.nan_to_num(ratio(error, np.sqrt(ratio(variance, due)))).max(1))


def _outliers(worst: Floats) -> Flags:
    """The series whose `worst` miss is far beyond the usual one. They say nothing of the others' uncertainty."""
    usual = np.median(worst[worst > 0]) if worst.any() else 0
    return np.asarray(worst > max(3, 2.5 * usual))


def _variances(coefficients: Floats, mean: Floats, level: Floats, dispersion: Floats) -> list[Floats]:
    """Of the noise and of the drift, shaped like `mean`."""
    terms = _terms(mean, level, dispersion)
    return [np.exp(sum(map(np.multiply, row, terms))) * (mean > 0) for row in coefficients]


def _most_drift(mean: Floats, level: Floats, dispersion: Floats, observed: Floats) -> Floats:
    """The largest variance of a level: the sampling error of the series' own mean, and what a level may wander."""
    relative = WANDER + ratio(dispersion, level * observed, 1)
    return np.asarray(mean * np.maximum(mean, level[:, None]) * relative[:, None])


@dataclass(frozen=True)
class Uncertainty:
    coefficients: Floats

    @classmethod
    def calibrate(cls, forecast: Forecast, panel: Panel, end: int, reach: int) -> Self:
        """From the errors before period `end`, on sums of up to `reach` periods."""
        reach = min(max(reach, 4), forecast.mean.shape[-1])
        actual = outcomes(panel, forecast.origins, reach, end).reshape(-1, reach)
        mean = forecast.mean[..., :reach].reshape(-1, reach).astype(float)
        level, dispersion = level_and_dispersion(panel, forecast.origins).reshape(2, -1)
        usable = ~np.isnan(actual[:, 0]) & (mean[:, 0] > 0) & (dispersion > 1e-6 * level)
        miss = _worst_misses(actual, mean, level, dispersion) * usable
        cases = np.flatnonzero(
            usable & ~_outliers(miss.reshape(len(panel), -1).max(1)).repeat(len(forecast.origins))
        )
        if not len(cases):
            return cls(PRIOR)
        # Overlapping origins and nested sums tell much the same story, so they count for less.
        evidence = len(cases) / min(reach, 4)
        cases = np.random.default_rng(0).permutation(cases)[:MOST_CASES]
        terms = np.stack(np.broadcast_arrays(*_terms(mean[cases], level[cases], dispersion[cases])), -1)
        # Centred, so that the prior on the powers does not depend on the unit that demand is counted in.
        centre = terms[:, 0].mean(0) * [0, 1, 1, 0, 0]
        lengths = np.unique(np.geomspace(1, reach, 4).round().astype(int)) - 1
        # Likelihood of counts needs a unit: the item's own, or a fine one for goods sold by measure.
        whole = panel.whole.repeat(len(forecast.origins))[cases]
        unit = np.where(whole & (dispersion[cases] > 0.6), 1, dispersion[cases] / 20)[:, None]
        sold, due = (x[cases].cumsum(1)[:, lengths] / unit for x in (actual, mean))
        known = ~np.isnan(sold)
        sold, prior = np.nan_to_num(sold), terms @ PRIOR.T
        terms = terms - centre

        def loss(shift: Floats) -> tuple[float, Floats]:
            period_variance, level_error = np.exp(
                prior + terms @ (shift.reshape(2, -1) * PRIOR_SD).T
            ).transpose(2, 0, 1)
            shared = np.sqrt(level_error).cumsum(1)[:, lengths]
            variance = (period_variance.cumsum(1)[:, lengths] + shared**2) / unit**2
            score, slope = _log_likelihood(sold, due, variance)
            by_variance, by_shared = np.zeros((2, *period_variance.shape))
            by_variance[:, lengths] = slope * known / unit**2
            by_shared[:, lengths] = by_variance[:, lengths] * shared
            later = [x[:, ::-1].cumsum(1)[:, ::-1] for x in (by_variance, by_shared)]
            gradient = (
                np.tensordot(
                    np.stack([later[0] * period_variance, later[1] * np.sqrt(level_error)]), terms, 2
                )
                * PRIOR_SD
            )
            worth = evidence / known.sum()
            return shift @ shift / 2 - worth * score[known].sum(), shift - worth * gradient.ravel()

        fit = minimize(loss, np.zeros(PRIOR.size), jac=True, method="L-BFGS-B", bounds=[(-6, 6)] * PRIOR.size)
        shift = fit.x.reshape(2, -1) * PRIOR_SD
        shift[:, 0] -= shift @ centre
        return cls(PRIOR + shift)

    def distributions(self, forecast: Forecast, panel: Panel, periods: Ints) -> list[DemandDistribution]:
        """The distribution at the start of each period, from the latest forecast made by then."""
        level, dispersion = level_and_dispersion(panel, forecast.origins)
        whole, rows, width = panel.whole, np.arange(len(panel)), RECENT[panel.period.name]
        observed, distributions = life(panel, forecast.origins).observed, []
        for t in periods:
            o = np.searchsorted(forecast.origins, t, "right") - 1
            mean = forecast.mean[:, o]
            period_variance, level_error = _variances(self.coefficients, mean, level[:, o], dispersion[:, o])
            level_error = np.minimum(
                level_error, _most_drift(mean, level[:, o], dispersion[:, o], observed[:, o])
            )
            ahead = [
                np.array(x[:, t - forecast.origins[o] :], np.float32)
                for x in (mean, period_variance, np.sqrt(level_error))
            ]
            distributions.append(
                DemandDistribution(
                    ahead[0], ahead[1], ahead[2], whole, panel.demand[:, max(t - width, 0) : t], rows
                )
            )
        return distributions


def _log_likelihood(sold: Floats, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
    """Of a negative binomial, with its slope in the variance. One wild miss counts only so much."""
    excess = variance / mean - 1
    odds = np.logaddexp(0, 20 * excess) / 20 + 1e-4  # a smooth floor at Poisson
    size, log_odds = mean / odds, np.log1p(odds)
    score = (
        gammaln(sold + size)
        - gammaln(size)
        - gammaln(sold + 1)
        + sold * np.log(odds)
        - (size + sold) * log_odds
    )
    by_odds = (
        sold / odds
        - (size + sold) / (1 + odds)
        - size / odds * (digamma(sold + size) - digamma(size) - log_odds)
    )
    floor = -12 - np.log1p(mean)
    capped = np.logaddexp(score, floor)
    return capped, ratio(np.exp(score - capped) * by_odds * (1 + np.tanh(10 * excess)) / 2, mean, 0)
