"""`restock.forecast` with ARIMA and ETS beside statsforecast: time with both cores, and RMSE on later periods."""

import time

import numpy as np
import polars as pl
from common import arguments, peer, project, table

import restock
from restock.pipelines.project import open_project

if __name__ == "__main__":
    given, rows = arguments(__doc__).parse_args(), []
    for name, horizon in (("m5", 28), ("carparts", 12)):
        panel = open_project(project(name, given.data, given.work)).load("panel").take(slice(None))
        sales = panel.actual[:, -(365 + horizon) :]
        sales = sales[~np.isnan(sales[:, -horizon:]).any(1) & (np.sum(~np.isnan(sales), 1) >= 30 + horizon)]
        dates = pl.DataFrame(
            {"date": panel.period.start(panel.first + np.arange(panel.periods))[-sales.shape[1] : -horizon]}
        )
        # AutoARIMA is slow, so it gets fewer series.
        for model, theirs, count in (("arima", "AutoARIMA", 100), ("ets", "AutoETS", 1000)):
            chosen = np.random.default_rng(0).permutation(sales)[:count]
            history, actual = chosen[:, :-horizon], chosen[:, -horizon:]
            demand = pl.DataFrame({"item": [f"{k:05}" for k in range(len(chosen))]}).join(
                dates, how="cross", maintain_order="left_right"
            )
            demand = demand.with_columns(quantity=pl.Series(history.ravel()).fill_nan(None))
            restock.forecast(demand.filter(item="00000"), model, horizon)  # loads the compiled code
            started = time.perf_counter()
            ours = restock.forecast(demand, model, horizon)["mean"].to_numpy().reshape(actual.shape)
            seconds = time.perf_counter() - started
            np.save(given.work / "history.npy", history)
            command = (
                "statsforecast",
                theirs,
                given.work / "history.npy",
                panel.period.season,
                horizon,
                given.work / "made.npy",
            )
            took = float(peer(given.peers, *command)[2].split()[-1])
            errors = [
                np.sqrt(np.mean((made - actual) ** 2))
                for made in (ours, np.load(given.work / "made.npy")[0].clip(0))
            ]
            rows.append(
                {"set": name, "model": model, "series": len(chosen), "seconds": seconds, "peer seconds": took}
            )
            rows[-1] |= {"speed-up": took / seconds, "RMSE": errors[0], "peer RMSE": errors[1]}
    table(rows)
