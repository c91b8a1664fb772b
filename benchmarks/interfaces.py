"""Every command, the Python API and the environments, on a 3-item project and a large generated one.

Each is run twice in a new process. For a command that builds, the first run starts from an empty cache.
Compiled code is on disk already, unless `--compile` is given.
"""

import argparse
import os
import shutil
import sys
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
from common import RESTOCK, measure, table

FORECAST = (
    "import polars, restock; restock.forecast(polars.read_csv({file!r}, infer_schema=False), {model!r})"
)
STEPS = """
import gymnasium, restock.gym
env = gymnasium.{make}
env.reset(seed=0)
action = env.action_space.sample()
for _ in range({steps}):
    if env.step(action)[3] is True:
        env.reset()
"""


def write(folder: Path, items: int, stores: int, weeks: int) -> Path:
    """Weekly sales with a season, of which `weeks` are written."""
    random, count = np.random.default_rng(1), items * stores
    keys = pl.DataFrame({"item": [f"A{k // stores}" for k in range(count)]}).with_columns(
        location=pl.format("S{}", pl.int_range(count) % stores)
    )
    rate = random.lognormal(1, 1.2, (count, 1))
    season = 1 + 0.4 * np.sin(np.arange(160) / 8.3 + random.integers(0, 4, (items, 1)).repeat(stores, 0))
    sales = random.poisson(rate * season * random.gamma(6, 1 / 6, season.shape))[:, :weeks]
    dates = pl.DataFrame({"date": [date(2024, 1, 1) + timedelta(weeks=week) for week in range(weeks)]})
    (inputs := folder / "inputs").mkdir(parents=True, exist_ok=True)
    demand = keys.join(dates, how="cross", maintain_order="left_right").with_columns(quantity=sales.ravel())
    demand.filter(pl.col("quantity") > 0).write_csv(inputs / "demand.csv")
    keys.with_columns(on_hand=np.rint(rate[:, 0] * random.uniform(0, 6, count))).write_csv(
        inputs / "stock.csv"
    )
    cost = random.lognormal(2, 1, items).round(2)
    keys.select("item").unique(maintain_order=True).with_columns(
        unit_cost=cost, price=cost * 1.5, lead_time_days=random.integers(1, 6, items) * 7, order_cost=5
    ).write_csv(inputs / "items.csv")
    (inputs / "open_orders.csv").write_text("item,location,quantity\n")
    (folder / "restock.toml").write_text(f"today = {dates['date'].max() + timedelta(weeks=1)}")
    return folder


def calls(folder: Path, lanes: int) -> dict[str, list]:
    file, python = str(folder / "inputs" / "demand.csv"), [sys.executable, "-c"]
    make = f"make_vec('restock/Inventory-v0', {lanes})" if lanes > 1 else "make('restock/Inventory-v0')"
    return {
        "restock --help": [RESTOCK, "--help"],
        "restock init": [RESTOCK, "init", folder / "empty"],
        "restock read": [RESTOCK, "read", file],
        "restock run": [RESTOCK, "run", folder],
        "restock explain": [RESTOCK, "explain", folder, "A1"],
        "restock compare": [RESTOCK, "compare", folder, "--set", "what_if.demand_factor=1.2"],
        "restock.forecast, ets": [*python, FORECAST.format(file=file, model="ets")],
        "restock.forecast, ensemble": [*python, FORECAST.format(file=file, model="ensemble")],
        "10,000 environment steps": [*python, STEPS.format(make=make, steps=10_000)],
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="a scratch folder for the projects")
    parser.add_argument("--sizes", nargs="+", default=["small", "large"])
    parser.add_argument("--compile", action="store_true")
    given, rows = parser.parse_args(), []
    if given.compile:
        shutil.rmtree(given.work / "compiled", ignore_errors=True)
        os.environ["NUMBA_CACHE_DIR"] = str(given.work / "compiled")
    for size in given.sizes:
        (items, stores, lanes) = {"small": (3, 1, 1), "large": (3000, 8, 4096)}[size]
        folder = given.work / size
        shutil.rmtree(folder, ignore_errors=True)
        for name, command in calls(write(folder, items, stores, 157), lanes).items():
            (first, memory, _), (again, _, _) = measure(*command), measure(*command)
            rows.append({"size": size, "call": name, "first": first, "again": again, "GB": memory})
            print(rows[-1], flush=True)
        seconds, memory, _ = measure(RESTOCK, "run", write(folder, items, stores, 158))
        rows.append({"size": size, "call": "restock run, one more week", "first": seconds, "GB": memory})
    table(rows)
