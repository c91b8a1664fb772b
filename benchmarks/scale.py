"""All of M5 from files to orders and report, beside mlforecast: in full, one more day, unchanged, and ten times over.

Stock, costs and lead times are generated. The larger catalogue repeats the items under new codes, with
each copy's sales thinned at random, so that no two series are alike.
"""

import shutil
import zipfile
from datetime import timedelta
from pathlib import Path

import numpy as np
import polars as pl
from common import M5_END, RESTOCK, arguments, measure, peer, table


def write(archive: Path, folder: Path, copies: int = 1, days_short: int = 0) -> Path:
    """The M5 files less their last days, with items and stock tables."""
    inputs, random = folder / "inputs", np.random.default_rng(0)
    inputs.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(archive) as files:
        files.extract("calendar.csv", inputs)
        sales, prices = (
            pl.read_csv(files.read(f"{n}.csv")) for n in ("sales_train_evaluation", "sell_prices")
        )
    days = [name for name in sales.columns if name.startswith("d_")]
    units, days = sales.select(days).to_numpy(), days[: len(days) - days_short]
    listed = prices.group_by("item_id", "store_id").agg(pl.last("sell_price"))
    price = sales.join(listed, on=["item_id", "store_id"], maintain_order="left")["sell_price"]
    lead = sales["dept_id"].rank("dense").cast(int) * 2
    items, stock = [], []
    with (
        (inputs / "sales_train_evaluation.csv").open("wb") as sold,
        (inputs / "sell_prices.csv").open("wb") as paid,
    ):
        for copy in range(copies):
            code = pl.col("item_id") + (f"_{copy}" if copy else "")
            own = (random.binomial(units, 0.95) if copy else units)[:, : len(days)]
            keys = sales.select(pl.exclude("^d_.*$", "id")).with_columns(code)
            keys.hstack(pl.DataFrame(own, days)).write_csv(sold, include_header=not copy)
            prices.with_columns(code).write_csv(paid, include_header=not copy)
            keys = keys.select(item="item_id", location="store_id", supplier="dept_id")
            items.append(keys.with_columns(unit_cost=(price * 0.7).round(2), lead_time_days=lead))
            cover = (lead.to_numpy() + 1) * random.uniform(0.5, 2.5, len(own))
            stock.append(
                keys.drop("supplier").with_columns(on_hand=np.ceil(own[:, -28:].mean(1) * cover + 1))
            )
    pl.concat(items).write_csv(inputs / "items.csv")
    pl.concat(stock).write_csv(inputs / "stock.csv")
    (inputs / "open_orders.csv").write_text("item,location,quantity\n")
    (folder / "restock.toml").write_text(f"today = {M5_END - timedelta(days_short)}")
    return folder


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--copies", nargs="+", type=int, default=[1, 10])
    given = parser.parse_args()
    archive, rows = given.data / "m5" / "m5_all_series.zip", []

    def note(run: str, seconds: float, memory: float, _: str) -> None:
        rows.append({"run": run, "seconds": seconds, "GB": memory})
        print(rows[-1], flush=True)

    note(
        "mlforecast, forecast alone", *peer(given.peers, "mlforecast", archive, 28, given.work / "means.npy")
    )
    for copies in given.copies:
        folder = given.work / f"m5_times_{copies}"
        shutil.rmtree(folder, ignore_errors=True)
        note(
            f"{copies} x M5, in full", *measure(RESTOCK, "run", write(archive, folder, copies, days_short=2))
        )
        if copies == 1:
            note("one more day", *measure(RESTOCK, "run", write(archive, folder, copies, days_short=1)))
        note("nothing changed", *measure(RESTOCK, "run", folder))
    table(rows)
