"""The other libraries' side of each benchmark. It runs in an environment of its own, without restock."""

import json
import sys
import time
import zipfile

import numpy as np
import polars as pl


def mlforecast(archive: str, held_out: str, out: str) -> None:
    """From the M5 files to 28 days of forecasts, starting `held_out` days before the sales end."""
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
    np.save(out, made["mean"].to_numpy().reshape(len(frames), -1))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
