"""All 30,490 M5 series, from the files to 28 days of forecasts, beside mlforecast, on the last three windows."""

import shutil
import zipfile
from datetime import timedelta

import numpy as np
import polars as pl
from common import M5_END, RESTOCK, arguments, measure, peer, project, table

from restock.assets.common.database import connect
from restock.models.numerics.arrays import sum_by

LEVELS = (
    *(
        "",
        "state_id",
        "store_id",
        "cat_id",
        "dept_id",
        "state_id cat_id",
        "state_id dept_id",
        "store_id cat_id",
    ),
    *("store_id dept_id", "item_id", "state_id item_id", "item_id store_id"),
)


def wrmsse(errors: np.ndarray, sales: pl.DataFrame, scales: pl.DataFrame) -> list[float]:
    """By level, with the competition's own scales and weights in every window."""
    scores = []
    for level, columns in enumerate(LEVELS, 1):
        known = scales.filter(level=level).with_row_index()
        key = pl.concat_str(columns.split(), separator="/") if columns else pl.lit("Total")
        group = sales.with_columns(key=key).join(known, on="key", maintain_order="left")["index"].to_numpy()
        scores.append(
            np.sqrt((sum_by(group, errors) ** 2).mean(1) / known["scale"].to_numpy())
            @ known["weight"].to_numpy()
        )
    return scores


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--windows", nargs="+", type=int, default=[3, 2, 1], help="counted back from the end")
    parser.add_argument("--who", nargs="+", default=["mlforecast", "lightgbm", "default"])
    given = parser.parse_args()
    archive, rows = given.data / "m5" / "m5_all_series.zip", []
    sales = pl.read_csv(zipfile.ZipFile(archive).read("sales_train_evaluation.csv"))
    scales = pl.read_csv(given.data / "m5" / "wrmsse_scales.csv.gz")
    keys = sales.select(item="item_id", location="store_id")
    for window in given.windows:
        start = M5_END - timedelta(28 * window)
        actual = sales[:, sales.width - 28 * window :][:, :28].to_numpy()
        for who in given.who:
            shutil.rmtree(given.work / "m5_all", ignore_errors=True)
            folder = project("m5_all", given.data, given.work)
            if who == "mlforecast":
                seconds, memory, _ = peer(
                    given.peers, "mlforecast", archive, 28 * window, folder / "means.npy"
                )
                means = np.load(folder / "means.npy")
            else:
                forced = [] if who == "default" else ["--set", f"forecast.models={who}"]
                seconds, memory, _ = measure(
                    RESTOCK, "run", folder, "--select", "forecasts", "--as-of", start, *forced
                )
                with connect(folder / "outputs" / "as-of" / str(start) / "warehouse.duckdb") as db:
                    made = db.sql("SELECT item, location, mean FROM forecasts ORDER BY date").pl()
                made = keys.join(made, on=keys.columns, how="left", maintain_order="left_right")
                means = made["mean"].to_numpy().reshape(-1, 28)
            scores = wrmsse(means - actual, sales, scales)
            rows.append({"from": str(start), "who": who, "WRMSSE": np.mean(scores), "per SKU": scores[-1]})
            rows[-1] |= {"bias": means.sum() / actual.sum() - 1, "seconds": seconds, "GB": memory}
            print(rows[-1], flush=True)
    table(rows)
    table(pl.DataFrame(rows).drop("from").group_by("who", maintain_order=True).mean().to_dicts())
