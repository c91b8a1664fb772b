import gymnasium
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from projects import shop, weekly_demand

import restock
import restock.gym


def test_forecast_takes_and_gives_polars_or_pandas():
    made = restock.forecast(weekly_demand(), model="arima", horizon=4, period="week")
    assert made.columns == ["item", "location", "date", "model", "mean"]
    assert made.group_by("item").agg(pl.mean("mean")).sort("item")["mean"].to_list() == pytest.approx(
        [3, 12, 40], rel=0.2
    )
    from_pandas = restock.forecast(weekly_demand().to_pandas(), model="arima", horizon=4)
    assert from_pandas["mean"].tolist() == made["mean"].to_list()


def test_a_backtest_fold_is_the_forecast_from_the_data_before_it():
    demand = weekly_demand()
    last = restock.backtest(demand, ["ses", "ets"], 4, folds=2, quantiles=True).filter(
        pl.col("origin") == pl.max("origin"), contestant="ets"
    )
    made = restock.forecast(demand.filter(pl.col("date") < last["origin"][0]), "ets", 4, quantiles=True)
    assert_frame_equal(last.select(made.columns), made)
    assert (
        last["actual"].to_list() == demand.filter(pl.col("date") >= last["origin"][0])["quantity"].to_list()
    )


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda d: restock.forecast(d, "arma"), "did you mean 'arima'"),
        (lambda d: restock.forecast(d.drop("quantity"), "ses"), "quantity"),
        (lambda d: restock.backtest(d, "ses", 30), "no sales to train on"),
    ],
)
def test_mistakes_are_named(call, words):
    with pytest.raises(ValueError, match=words):
        call(weekly_demand())


def test_environments_from_a_project(tmp_path):
    envs = gymnasium.make_vec("restock/Inventory-v0", **restock.gym.from_project(shop(tmp_path)))
    assert envs.reset(seed=0)[0][:, -1] == pytest.approx([3, 12, 40], rel=0.25)
    env = gymnasium.make("restock/Inventory-v0", **restock.gym.from_project(tmp_path, item="001"))
    assert env.reset(seed=0)[0][-1] == pytest.approx(12, rel=0.25)
