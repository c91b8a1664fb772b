"""The compiled ARIMA and smoothing against statsmodels, and the wavelet bands against their input."""

import numpy as np
import pytest
from panels import DAY, MONTH
from statsmodels.tsa import stattools
from statsmodels.tsa.arima_process import arma_generate_sample
from statsmodels.tsa.exponential_smoothing.ets import ETSModel
from statsmodels.tsa.statespace.sarimax import SARIMAX

from restock.models.demand.diagnostics import diagnose
from restock.models.demand.panel import Panel
from restock.models.forecasters import arima, create, smoothing
from restock.models.forecasters.wavelets import bands

pytestmark = pytest.mark.filterwarnings("ignore")


def arma(ar, ma, periods=400, seed=0):
    normal = np.random.default_rng(seed).standard_normal
    return arma_generate_sample(np.r_[1, -np.array(ar)], np.r_[1, ma], periods, distrvs=normal)


def arima_model(orders, coefficients=()):
    model = np.zeros(arima.WIDTH)
    model[:6] = orders
    places = [block + k for block, order in zip(arima.BLOCK, orders, strict=False) for k in range(order)]
    model[places[: len(coefficients)]] = coefficients
    return model, places


@pytest.mark.parametrize(
    ("orders", "coefficients"),
    [((2, 1, 0, 0, 0, 0), [0.5, -0.2, 0.4]), ((1, 2, 1, 1, 0, 0), [0.6, -0.3, 0.2, 0.4, -0.5])],
)
def test_arima_likelihood_equals_statsmodels_from_the_same_zero_state(orders, coefficients):
    values, errors = arma([0.5], [0.3]), np.zeros(400)
    arima.run_filter(values, 7, arima_model(orders, coefficients)[0], np.zeros(400), errors)
    peer = SARIMAX(values, order=(orders[0], 0, orders[1]), seasonal_order=(orders[2], 0, orders[3], 7))
    peer.update(np.r_[coefficients, 1])
    shock = peer.ssm["selection"]
    peer.initialize_known(np.zeros(peer.k_states), shock @ shock.T)
    assert -(errors @ errors + 400 * np.log(2 * np.pi)) / 2 == pytest.approx(
        peer.loglike(np.r_[coefficients, 1])
    )


def test_differenced_seasonal_arima_forecasts_equal_statsmodels():
    values = 100 + arma([0.5], [0.3]).cumsum() + np.resize([5, 0, -3, 2, 9, -4, 1], 400)
    filled, coefficients = np.zeros(414), [0.4, -0.3, -0.6]
    arima.run_filter(values, 7, arima_model((1, 1, 0, 1, 1, 1), coefficients)[0], filled, np.zeros(400))
    peer = SARIMAX(values, order=(1, 1, 1), seasonal_order=(0, 1, 1, 7)).filter([*coefficients, 1])
    assert filled[400:] == pytest.approx(peer.forecast(14), abs=1e-4)


def test_arima_estimates_match_maximum_likelihood():
    values = arma([0.7, -0.2], [0.4], 700)
    model, places = arima_model((2, 1, 0, 0, 0, 0))
    arima.fit_orders(values, 1, model)
    assert model[places] == pytest.approx(
        SARIMAX(values, order=(2, 0, 1)).fit(disp=False).params[:3], abs=0.03
    )


def test_arima_search_differences_a_walk_and_a_strong_season_but_not_noise():
    noise = arma([0.3], [], 300)
    panel = Panel.of(
        200 + np.stack([noise, noise.cumsum(), noise + np.resize([9, 0, 0, 0, 0, 0, 20], 300)]), DAY
    )
    model = create("arima")
    model.fit(panel, 7, 0)
    assert model.parameters.values[:, [arima.D, arima.SEASONAL_D]].tolist() == [[0, 0], [1, 0], [0, 1]]


def test_kpss_equals_statsmodels():
    values = arma([0.9], [], 200)
    assert arima.kpss(values) == pytest.approx(stattools.kpss(values, nlags=3)[0])


def test_smoothing_likelihood_and_forecasts_equal_statsmodels():
    import pandas as pd

    shape = np.array([4.0, -1, -5, 2])
    values = 50 + 0.3 * np.arange(80) + np.resize(shape, 80) + arma([0.4], [], 80)
    model = np.zeros(smoothing.WIDTH)
    model[: smoothing.SHAPE + 4] = [smoothing.ADDED, 0.3, 0.06, 0.2, 0.9, *shape]
    fitted = np.zeros(86)
    smoothing.smooth(values, 0, 4, model, 49.0, 0.5, fitted)
    opening = {"initial_level": 49, "initial_trend": 0.5, "initial_seasonal": shape}
    peer = ETSModel(pd.Series(values), "add", "add", True, "add", 4, "known", **opening).smooth(
        [0.3, 0.06, 0.2, 0.9]
    )
    assert fitted == pytest.approx(np.r_[peer.fittedvalues, peer.forecast(6)])
    assert -40 * (np.log(2 * np.pi * np.mean((values - fitted[:80]) ** 2)) + 1) == pytest.approx(peer.llf)


def test_ets_follows_a_trend_and_a_season_by_the_calendar():
    t = np.arange(60)
    truth = (100 + 4 * t) * (1 + 0.3 * np.sin(2 * np.pi * t / 12))
    values = truth * np.random.default_rng(0).normal(1, 0.02, (2, 60))
    values[1, :17] = 0  # launched in another month
    panel, model = Panel.of(values[:, :54], MONTH, 603), create("ets")
    model.fit(panel, 6, 0)
    assert model.predict(panel, np.array([54]), 6)[:, 0] == pytest.approx(
        np.tile(truth[54:], (2, 1)), rel=0.06
    )


@pytest.mark.parametrize("length", [5, 24, 51])
def test_wavelet_bands_add_up_to_their_window(length):
    windows = (np.random.default_rng(0).random((3, length)) < 0.2).astype(np.float32)
    assert bands(windows).shape[-1] > 1
    assert bands(windows).sum(-1) == pytest.approx(windows, abs=1e-5)


def test_diagnostics_tell_a_season_from_a_walk():
    noise = arma([], [], 120)
    seasonal = diagnose(50 + 10 * np.sin(np.arange(120) * np.pi / 6) + noise, MONTH)
    walk, flat = diagnose(50 + (noise + 0.4).cumsum(), MONTH), diagnose(50 + noise, MONTH)
    assert seasonal.season_strength > 0.9 > 0.4 > flat.season_strength
    assert walk.adf_pvalue > 0.05 > walk.kpss_pvalue and flat.adf_pvalue < 0.05 < flat.kpss_pvalue
    assert flat.trend + flat.season + flat.residual == pytest.approx(50 + noise)
    assert diagnose(np.full(30, 7.0), MONTH) is None
