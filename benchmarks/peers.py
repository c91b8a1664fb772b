"""The other libraries' side of each benchmark. They run in environments of their own."""

import json
import sys
import time
import zipfile

import numpy as np


def mlforecast(archive: str, held_out: str, out: str) -> None:
    """From the M5 files to 28 days of forecasts, starting `held_out` days before the sales end."""
    import polars as pl
    from lightgbm import LGBMRegressor
    from mlforecast import MLForecast
    from mlforecast.lag_transforms import RollingMean

    with zipfile.ZipFile(archive) as files:
        sales, calendar, prices = (
            pl.read_csv(files.read(f"{name}.csv"), infer_schema_length=3000)
            for name in ("sales_train_evaluation", "calendar", "sell_prices")
        )
    static = ["item_id", "dept_id", "cat_id", "store_id", "state_id"]
    days = [name for name in sales.columns if name.startswith("d_")]
    events = ["event_name_1", "event_type_1"]
    calendar = calendar.with_columns(pl.col("date").str.to_date(), pl.col(events).rank("dense").fill_null(0))
    calendar = calendar[int(days[0][2:]) - 1 :].head(len(days) - int(held_out) + 28)
    codes = sales.select(pl.col(static).rank("dense").cast(pl.Int16)).with_row_index("unique_id")
    keys = sales.select("item_id", "store_id").with_row_index("unique_id")
    long = (
        codes.join(
            calendar.select("date", "wm_yr_wk", *events, "^snap_.*$"),
            how="cross",
            maintain_order="left_right",
        )
        .with_columns(
            y=np.pad(sales.select(days).to_numpy().astype("f4"), ((0, 0), (0, 28)))[
                :, : calendar.height
            ].ravel(),
            snap=pl.concat_arr("snap_CA", "snap_TX", "snap_WI").arr.get(pl.col("state_id") - 1).cast(pl.Int8),
        )
        .join(
            prices.join(keys, on=["item_id", "store_id"]).drop("item_id", "store_id"),
            on=["unique_id", "wm_yr_wk"],
            how="left",
            maintain_order="left",
        )
        .select(
            "unique_id",
            *static,
            "y",
            "snap",
            pl.col(events).cast(pl.Int8),
            pl.col("sell_price").cast(pl.Float32),
            ds="date",
        )
    )
    del sales, prices
    origin = calendar["date"][-28]
    past = long.filter((pl.col("ds") < origin) & pl.col("sell_price").is_not_null())
    future = (
        long.filter(pl.col("ds") >= origin)
        .drop(*static, "y")
        .join(past.select("unique_id").unique(), on="unique_id")
    )
    del long
    trees = LGBMRegressor(
        objective="tweedie", tweedie_variance_power=1.1, n_estimators=150, num_leaves=127, verbosity=-1
    )
    rolling = {lag: [RollingMean(7), RollingMean(28)] for lag in (7, 28)}
    model = MLForecast(
        {"mean": trees}, "1d", [7, 14, 21, 28], rolling, ["weekday", "day", "month"], num_threads=2
    )
    made = model.fit(past, static_features=static).predict(28, X_df=future).sort("unique_id", "ds")
    means = np.zeros((keys.height, 28))
    means[made["unique_id"].unique().sort().to_numpy()] = made["mean"].to_numpy().reshape(-1, 28)
    np.save(out, means)


def statsforecast(model: str, history: str, season: str, horizon: str, out: str) -> None:
    """Means for each row of `history`, from its first observation, with gaps bridged. Prints the seconds taken."""
    import polars as pl
    from statsforecast import StatsForecast, models

    frames = []
    for row, values in enumerate(np.load(history)):
        seen = np.flatnonzero(~np.isnan(values))
        periods = np.arange(seen[0], len(values))
        frames.append(
            pl.DataFrame({"unique_id": row, "ds": periods, "y": np.interp(periods, seen, values[seen])})
        )

    def run(frame: pl.DataFrame, jobs: int) -> pl.DataFrame:
        chosen = getattr(models, model)(season_length=int(season), alias="mean")
        fallback = models.HistoricAverage()
        return StatsForecast([chosen], 1, jobs, fallback).forecast(
            int(horizon), frame, level=[90] if "ETS" in model else None
        )

    run(frames[0], 1)  # compiles
    started = time.perf_counter()
    made = run(pl.concat(frames), 2).sort("unique_id", "ds")
    print(json.dumps(time.perf_counter() - started))
    sd = (made["mean-hi-90"] - made["mean"]) / 1.6449 if "ETS" in model else 0 * made["mean"]
    np.save(out, np.array([made["mean"], sd]).reshape(2, len(frames), -1))


def stockpyl() -> None:
    """Prints item-periods a second of a base-stock policy, with its own checks switched off."""
    from stockpyl.sim import simulation
    from stockpyl.supply_chain_network import single_stage_system

    costs = {"holding_cost": 1, "stockout_cost": 4, "shipment_lead_time": 2}
    network = single_stage_system(demand_type="P", mean=5, policy_type="BS", base_stock_level=18, **costs)
    started = time.perf_counter()
    simulation(network, 10_000, rand_seed=0, progress_bar=False, consistency_checks="N")
    print(10_000 / (time.perf_counter() - started))


def stable_baselines(limit: str) -> None:
    """Trains DQN on restock's default environment until its exact cost is within 3%, or `limit` seconds pass."""
    import gymnasium
    import torch
    from scipy import stats
    from stable_baselines3 import DQN

    import restock.gym
    from restock.models.inventory.markov import Process, Space

    torch.set_num_threads(1)  # faster than two for so small a network
    chances = stats.poisson.pmf(np.arange(26), 5)
    space = Space(restock.gym.make_items(holding=1, shortage=4, lead=2), 40)
    least = Process.of(space, chances).optimal().average_cost()
    env = gymnasium.wrappers.TransformReward(
        gymnasium.make("restock/Inventory-v0"), lambda reward: reward / 10 + 0.5
    )
    env = gymnasium.wrappers.TransformObservation(env, lambda seen: seen / 5, env.observation_space)
    agent = DQN(
        "MlpPolicy", env, 1e-3, batch_size=256, gamma=0.9, train_freq=8, target_update_interval=1000, seed=0
    )

    def orders(state):
        seen = np.column_stack(
            [state.stock, state.backlog, state.pipeline[:, :-1], np.full(len(state.stock), 5)]
        )
        return agent.predict(seen.astype("f4") / 5, deterministic=True)[0]

    spent, best = 0.0, np.inf
    while spent < float(limit) and best > 0.03:
        started = time.perf_counter()
        agent.learn(10_000, reset_num_timesteps=False)
        spent += time.perf_counter() - started
        best = min(best, Process.of(space, chances, orders).average_cost() / least - 1)
    print(f"gap {best:.1%} after {spent:.0f} s")


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
