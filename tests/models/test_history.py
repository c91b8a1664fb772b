"""Cleaning, classes and the retraining cut-off."""

import numpy as np
import pytest
from panels import DAY, WEEK, weekly

from restock.models import classes
from restock.models.cleaning import improbable_zeros
from restock.models.panel import Panel
from restock.models.tournament.contest import cut_off


def test_time_before_launch_is_not_zero_demand():
    assert np.array_equal(weekly([0, 0, 3, 0]).demand[0], [np.nan, np.nan, 3, 0], equal_nan=True)


def test_a_stockout_is_a_lower_bound_and_is_not_scored():
    values, out = np.tile([8.0, 12.0], (1, 10)), np.zeros((1, 20), bool)
    values[0, 15], values[0, 17], out[0, [15, 17]] = 0, 11, True
    panel = weekly(values, out_of_stock=out)
    assert np.isnan(panel.demand[0, 15]) and 11 < panel.demand[0, 17] < 15
    assert np.isnan(panel.actual[0, [15, 17]]).all()


def test_a_bulk_order_is_capped_once_and_believed_when_it_comes_again():
    demand = weekly([*[10] * 20, 500, 10, 500]).demand[0]
    assert (demand[20], demand[22]) == (10, 500)


def test_a_closed_day_is_unknown_but_a_weekday_that_never_trades_is_zero():
    values = np.full((12, 70), 3.0)
    values[:, 6::7] = values[:, 50] = 0
    demand = Panel.of(values, DAY).demand
    assert np.isnan(demand[:, 50]).all() and (demand[:, 6::7] == 0).all()


def test_only_an_improbable_run_of_zeros_can_be_a_stockout():
    steady, slow = [*[5] * 30, 0, 0, 0], [*[0, 0, 0, 0, 1] * 6, 0, 0, 0]
    found = improbable_zeros(np.array([steady, slow], float), WEEK)
    assert found.tolist() == [3, 0]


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
