"""What must hold for every registered forecaster. Each is trained once, on a catalogue full of odd series."""

import numpy as np
import pytest
from panels import MONTH, sales, weekly

from restock.models.demand.forecast import FALLBACKS, blend, blend_weights, forecast
from restock.models.demand.panel import Panel
from restock.models.demand.uncertainty import Uncertainty
from restock.models.forecasters import ENSEMBLE, NAMES, create, members_of
from restock.models.tournament.accuracy import LEVELS

PERIODS, TRAINED, ORIGIN, HORIZON = 121, 101, 111, 5
ORIGINS = np.array([TRAINED, 106, ORIGIN, PERIODS])


def ending(values):
    return np.r_[np.zeros(PERIODS - len(values)), values]


random = np.random.default_rng(1)
ODD = {
    "constant": np.full(PERIODS, 7.0),
    "zeros": np.zeros(PERIODS),
    "one": ending([4]),
    "two": ending([4, 6]),
    "three": ending([4, 0, 9]),
    "wild": ending([1, 900, 3, 40_000, 12]),
    "seasonal zeros": np.rint(20 * np.sin(np.arange(PERIODS) * 2 * np.pi / 52).clip(0)),
    "under a season": ending(random.poisson(10, 15) + 1),
    "falling": np.linspace(120, 0, PERIODS).round(),
    "sparse": 5.0 * (random.random(PERIODS) < 0.08),
    "millions": random.normal(3e6, 1e5, PERIODS).round(),
    "ones": random.poisson(1, PERIODS),
    "dead": np.r_[random.poisson(10, 60), np.zeros(PERIODS - 60)],
    "bulk order": np.where(np.arange(PERIODS) == PERIODS - 3, 2000, random.poisson(10, PERIODS)),
    "gaps": np.where(random.random(PERIODS) < 0.3, np.nan, random.poisson(10, PERIODS)),
    "by weight": random.gamma(4, 0.6, PERIODS),
}
ROW = {name: row for row, name in enumerate(ODD)}
SALES = np.vstack([*ODD.values(), sales(24, PERIODS)])
MODELS = {}


def run(name, values):
    """The forecasts, and the distribution at each origin, with everything fitted on what came before `ORIGIN`."""
    panel = weekly(values)
    for member in set(members_of(name)) - set(MODELS):
        MODELS[member] = create(member)
        MODELS[member].fit(panel.until(TRAINED), HORIZON, 0)
    members = {member: forecast(MODELS[member], panel, ORIGINS, HORIZON) for member in members_of(name)}
    made = blend(members, blend_weights(members, panel, ORIGIN)) if name == ENSEMBLE else members[name]
    return made, Uncertainty.calibrate(made, panel, ORIGIN, 4).distributions(made, panel, ORIGINS)


@pytest.fixture(scope="module", params=NAMES)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def result(name):
    return run(name, SALES)


def test_demand_after_an_origin_does_not_move_its_forecast(name, result):
    changed = SALES.copy()
    changed[:, ORIGIN:] = np.nan_to_num(changed[:, ORIGIN:]) * 3 + 5
    assert np.array_equal(
        weekly(changed).until(ORIGIN).demand, weekly(SALES).demand[:, :ORIGIN], equal_nan=True
    )
    (before, distributions), (after, others) = result, run(name, changed)
    assert np.array_equal(before.mean[:, :3], after.mean[:, :3])
    assert np.array_equal(distributions[2].quantiles_by_step(LEVELS), others[2].quantiles_by_step(LEVELS))
    assert not np.allclose(before.mean[:, 3], after.mean[:, 3])


def test_forecasts_are_finite_and_quantiles_neither_cross_nor_fall_below_zero(result):
    made, distributions = result
    quantiles = distributions[-1].quantiles_by_step(LEVELS)
    assert np.isfinite(made.mean).all() and made.mean.min() >= 0
    assert np.isfinite(quantiles).all() and quantiles.min() >= 0
    assert (np.diff(quantiles) >= 0).all()


def test_a_constant_stays_constant_with_next_to_no_safety_stock(result):
    made, distributions = result
    assert made.mean[ROW["constant"], -1] == pytest.approx(7)
    assert distributions[-1].quantiles_over(3, [0.99])[ROW["constant"]] == pytest.approx(21, abs=0.5)


def test_no_demand_and_dead_items_get_zero(result):
    made, distributions = result
    rows = [ROW["zeros"], ROW["dead"]]
    assert not distributions[-1].quantiles_by_step(LEVELS)[rows].any()
    assert list(made.made_by("model")[rows]) == ["dead", "dead"]


def test_short_histories_name_their_fallback(result):
    made, _ = result
    rows = [ROW[case] for case in ("one", "two", "three", "wild")]
    assert set(made.made_by("model")[rows]) == {"short_history"}
    assert (made.mean[rows[:3], -1] > 2).all() and (made.mean[rows[:3], -1] < 10).all()
    assert made.made_by("model")[ROW["millions"]] not in FALLBACKS


@pytest.mark.parametrize(
    ("case", "level", "slack"),
    [("millions", 3e6, 0.25), ("under a season", 11, 0.6), ("bulk order", 10, 0.8), ("gaps", 10, 0.6)],
)
def test_each_series_is_forecast_on_its_own_scale(result, case, level, slack):
    assert result[0].mean[ROW[case], -1].mean() == pytest.approx(level, rel=slack)


def test_a_slow_mover_is_not_lifted_by_a_giant_beside_it(result):
    assert result[0].mean[ROW["ones"], -1].mean() < 3.1


@pytest.mark.parametrize("model", ["ets", "croston", "lightgbm", "ann"])
def test_a_young_item_takes_the_season_that_others_show(model):
    values = sales(60, 60, season=12)
    values[-1, :53] = 0  # seven months old, and never yet sold at the coming peak
    panel, fitted = Panel.of(values, MONTH, 600), create(model)
    fitted.fit(panel, 12, 0)
    mean = forecast(fitted, panel, np.array([60]), 12).mean[-1, 0]
    assert mean[2:5].mean() > 1.8 * mean[8:11].mean()


@pytest.mark.parametrize("model", ["ses", "arima", "lightgbm"])
def test_a_promotion_lifts_its_own_period_and_not_the_baseline_after_it(model):
    promotion = np.zeros((30, 104), np.uint8)
    promotion[:, [20, 45, 70, 98, 99, 102]] = 7
    values = np.random.default_rng(0).poisson(np.where(promotion[:, :100], 90, 30))
    panel, fitted = weekly(values, holiday=np.zeros(104, int), promotion=promotion), create(model)
    fitted.fit(panel, 4, 0)
    mean = forecast(fitted, panel, np.array([100]), 4).mean[:, 0].mean(0)
    assert mean == pytest.approx([30, 30, 90, 30], rel=0.1)
