"""Cleaning, classes and the retraining cut-off."""

import numpy as np
import pytest
from panels import DAY, WEEK, weekly

from restock.models.demand import classes
from restock.models.demand.panel import Panel
from restock.models.demand.revision import closing_silence, revised
from restock.models.tournament.split import cut_off


def test_time_before_launch_is_not_zero_demand():
    assert np.array_equal(weekly([0, 0, 3, 0]).demand[0], [np.nan, np.nan, 3, 0], equal_nan=True)


def test_a_stockout_is_a_lower_bound_and_is_not_scored():
    values, out = np.tile([8.0, 12.0], (1, 10)), np.zeros((1, 20), bool)
    values[0, 15], values[0, 17], out[0, [15, 17]] = 0, 11, True
    panel = weekly(values, out_of_stock=out)
    assert np.isnan(panel.demand[0, 15]) and 11 < panel.demand[0, 17] < 15
    assert np.isnan(panel.actual[0, [15, 17]]).all()


@pytest.mark.parametrize(
    ("later", "learned"),
    {
        "a bulk order": ([80, 10], [10, 10]),
        "two, and a third that makes a habit": ([80, 10, 80, 10, 80], [10, 10, 10, 10, 80]),
        "wild values, however many": ([9000, 10, 9000, 10, 9000], [10] * 5),
        "a new level": ([500, 500, 500], [10, 500, 500]),
        "a season": ([500, *[10] * 51, 500], [*[10] * 52, 500]),
    }.values(),
)
def test_a_leap_is_capped_until_it_recurs_as_real_demand_would(later, learned):
    assert weekly([*[10] * 20, *later]).demand[0, 20:].tolist() == learned


def test_a_wild_value_is_capped_in_a_young_item_and_is_not_scored():
    panel = weekly([100, 110, 90, 100_000])
    assert panel.demand[0, -1] == 110 and np.isnan(panel.actual[0, -1])
    assert revised(weekly([500, 10, 12])).demand[0].tolist() == [12, 10, 12]
    assert revised(weekly([1, 80, 100, 90])).demand[0].tolist() == [1, 80, 100, 90]


def test_a_closure_lasts_until_the_location_reopens_or_is_given_up():
    values = np.full((4, 80), 20.0)
    values[:, 30:70] = 0
    panel = weekly(values)
    assert np.isnan(panel.demand[:, 30:70]).all() and (panel.demand[:, 70:] == 20).all()
    assert classes.life(panel, np.array([40, 60, 71])).dead[0].tolist() == [False, True, False]


def test_a_good_sellers_one_long_gap_is_unobserved_and_a_yearly_one_is_a_season():
    once, yearly = [*[20] * 80, *[0] * 10, *[20] * 14], [*[20] * 30, *[0] * 10, *[20] * 12] * 2
    demand = revised(weekly([once, yearly])).demand
    assert np.isnan(demand[0, 80:90]).all() and demand[1].tolist() == yearly


def test_recorded_zeros_before_a_first_use_count_unless_the_item_was_launched():
    rows = np.array([[*[0] * 50, 1, 0, 0], [*[0] * 50, 90, 100, 95], [*[0] * 50, 1, 0, 0]])
    panel = revised(weekly(rows, recorded_from=np.array([0, 0, 99])))
    assert (~np.isnan(panel.demand)).sum(1).tolist() == [53, 3, 3]
    assert (~np.isnan(weekly(rows, stocked_from=np.full(3, 40)).demand)).sum(1).tolist() == [13] * 3


@pytest.mark.parametrize("seed", range(5))
def test_cleaning_and_revising_read_nothing_later(seed):
    random = np.random.default_rng(seed)

    def untidy():
        values = random.poisson(random.choice([0.05, 1, 30], (40, 1)), (40, 90)).astype(float)
        values *= np.where(random.random(values.shape) < 0.02, 300, 1)
        return values * (np.abs(np.arange(90) - random.integers(0, 90, (40, 1))) > 4)

    values = untidy()
    other = np.column_stack([values[:, :60], untidy()[:, 60:]])
    one, two = (weekly(each, recorded_from=np.zeros(40, int)) for each in (values, other))
    assert np.array_equal(revised(one, 60).demand[:, :60], revised(two, 60).demand[:, :60], equal_nan=True)
    assert not np.array_equal(revised(one).demand[:, :60], revised(two).demand[:, :60], equal_nan=True)


def test_a_closed_day_is_unknown_but_a_weekday_that_never_trades_is_zero():
    values = np.full((12, 70), 3.0)
    values[:, 6::7] = values[:, 50] = 0
    demand = Panel.of(values, DAY).demand
    assert np.isnan(demand[:, 50]).all() and (demand[:, 6::7] == 0).all()


def test_only_an_improbable_run_of_zeros_can_be_a_stockout():
    steady, slow = [*[5] * 30, 0, 0, 0], [*[0, 0, 0, 0, 1] * 6, 0, 0, 0]
    assert closing_silence(weekly([steady, slow]))[0].tolist() == [3, 0]


def test_patterns():
    rows = {
        "smooth": [9, 11] * 40,
        "erratic": [1, 30] * 40,
        "intermittent": [4, 0, 0, 5] * 20,
        "lumpy": [1, 0, 0, 30] * 20,
        "new": [0] * 75 + [5] * 5,
        "dead": [9] * 30 + [0] * 50,
    }
    assert classes.pattern(weekly(list(rows.values()))).tolist() == list(rows)


def test_cv_leaves_out_periods_before_launch_and_out_of_stock():
    panel = weekly([0, 0, 4, 0, 6], out_of_stock=np.array([[0, 0, 0, 1, 0]], bool))
    assert classes.variation(panel) == pytest.approx(np.std([4, 6], ddof=1) / 5)


def test_ranked_and_cut_classes():
    assert classes.variability(np.array([0.37, 0.45, 0.65]), (0.4, 0.6)).tolist() == ["low", "medium", "high"]
    assert classes.thirds(np.array([9, np.nan, 1, 5]), ("a", "b", "c")).tolist() == ["c", None, "a", "b"]
    assert classes.abc(np.array([3.0, 80, 1, 16])).tolist() == ["C", "A", "C", "B"]


def test_the_sample_keeps_small_classes():
    kinds = np.array(["common"] * 4970 + ["rare"] * 30)
    rows = classes.stratified_sample(kinds, np.random.default_rng(0).permutation(5000), 500)
    assert np.unique(kinds[rows], return_counts=True)[1].tolist() == [497, 20]


def test_the_cut_off_moves_every_retrain_days_but_a_short_history_is_used_whole():
    ends = [cut_off(WEEK, 0, periods, 28) for periods in range(100, 109)]
    assert ends == [100] * 4 + [104] * 4 + [108]
    assert cut_off(WEEK, 0, 23, 28) == 23
