import numpy as np
import pytest
from panels import weekly
from scipy import stats

from restock.models.demand.distribution import DemandDistribution
from restock.models.demand.forecast import forecast, outcomes
from restock.models.demand.uncertainty import Uncertainty
from restock.models.forecasters import create
from restock.models.numerics.probability import CHANCES, quantiles
from restock.models.tournament.accuracy import coverage, point_scores


@pytest.mark.parametrize(
    ("mean", "variance", "whole", "law"),
    [
        (0.2, 0.2, True, stats.poisson(0.2)),
        (6, 18, True, stats.nbinom(3, 1 / 3)),
        (500, 1e6, False, stats.gamma(0.25, scale=2000)),
        (3e6, 1e10, True, stats.gamma(900, scale=1e4 / 3)),
    ],
)
def test_quantiles_match_scipy(mean, variance, whole, law):
    table = quantiles(np.array([mean]), np.array([variance]), np.array([whole]), CHANCES)[0]
    assert table == pytest.approx(law.ppf(CHANCES), rel=0.01, abs=0.002 * mean)


def test_paths_add_up_to_the_distribution_of_the_sum():
    steps = np.ones((1, 12), np.float32)
    distribution = DemandDistribution(
        20 * steps, 30 * steps, 4 * steps, np.array([True]), steps, np.array([0])
    )
    sums, (mean, variance) = distribution.paths(0, 12).sum(0), distribution.over(12)
    assert variance == pytest.approx(12 * 30 + 48**2)  # far more than twelve periods' own
    assert sums.mean() == pytest.approx(mean[0], rel=0.01) and sums.var() == pytest.approx(
        variance[0], rel=0.1
    )


@pytest.mark.parametrize("kind", ["counts", "sparse", "wandering", "by weight"])
def test_the_band_for_lead_time_demand_covers_nine_in_ten_on_later_periods(kind):
    random = np.random.default_rng(0)
    level = np.geomspace(1, 200, 400)[:, None] * np.ones(130)
    values = {
        "counts": lambda: random.poisson(level),
        "sparse": lambda: (random.random(level.shape) < 0.15) * (1 + random.poisson(level / 20)),
        "wandering": lambda: random.poisson(level * np.exp(random.normal(0, 0.08, level.shape).cumsum(1))),
        "by weight": lambda: random.gamma(3, level / 300),
    }[kind]()
    panel, model = weekly(values), create("ses")
    model.fit(panel.until(80), 6, 0)
    made, later = forecast(model, panel, np.arange(80, 125), 6), np.arange(105, 125, 4)
    distributions = Uncertainty.calibrate(made, panel, 105, 6).distributions(made, panel, later)
    tables = np.stack([distribution.quantiles_over(4, CHANCES) for distribution in distributions], 1)
    assert 0.87 < np.nanmean(coverage(tables, outcomes(panel, later, 4, 130).sum(-1))) < 0.93


def test_point_scores_by_hand():
    scores = point_scores(np.array([[[3.0, 1, 9, 6]]]), np.array([[[2.0, 0, np.nan, 10]]]), np.array([1.5]))
    expected = {
        "mae": 2,
        "mse": 6,
        "rmse": 6**0.5,
        "mape": 0.45,
        "mape_left_out": 1 / 3,
        "rmsse": 2,
        "bias": -1 / 6,
    }
    assert scores == pytest.approx(expected | {"r2": 1 - 18 / 56})


def test_a_forecast_that_has_faded_to_almost_nothing_has_paths_of_zeros():
    assert not DemandDistribution.steady(1e-44, 1e-3).paths(0, 3).any()


@pytest.mark.parametrize(
    "oddity", [np.r_[np.ones(90), np.full(10, 30), np.ones(30)], np.r_[np.ones(85), np.zeros(45)]]
)
def test_one_odd_series_does_not_widen_the_uncertainty_of_the_others(oddity):
    def deviations(values):
        panel, model = weekly(values), create("ses")
        model.fit(panel.until(80), 6, 0)
        made = forecast(model, panel, np.arange(80, 125), 6)
        uncertainty = Uncertainty.calibrate(made, panel, 120, 6)
        (distribution,) = uncertainty.distributions(made, panel, np.array([124]))
        return np.sqrt(distribution.over(4)[1][1:])

    plain = np.random.default_rng(0).poisson(40, (6, 130)).astype(float)
    odd = plain.copy()
    odd[0] *= oddity
    assert deviations(odd) == pytest.approx(deviations(plain), rel=0.1)
