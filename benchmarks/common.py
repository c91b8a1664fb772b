"""Projects made from the public data sets, and timing of whole commands."""

import argparse
import os
import runpy
import shutil
import subprocess
import sys
import time
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl

from restock.assets.common.keys import KEY
from restock.pipelines.project import open_project

HERE = Path(__file__).parent
M5_END = date(2016, 5, 23)
"""The day after M5's last."""
RESTOCK = Path(sys.executable).with_name("restock")
vn2 = argparse.Namespace(**runpy.run_path(str(HERE.parent / "examples" / "vn2.py")))


def arguments(about: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=about)
    parser.add_argument("data", type=Path, help="the folder that holds m5/, vn2/ and the other data sets")
    parser.add_argument("work", type=Path, help="a scratch folder for the projects")
    parser.add_argument("--peers", default=".peers/bin/python", help="the Python that has the peer libraries")
    return parser


def measure(*command: object) -> tuple[float, float, str]:
    """Seconds, peak memory in GB, and standard output. Linux never reports less memory than this process has."""
    started = time.perf_counter()
    process = subprocess.Popen(
        list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    printed = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(printed)
    return time.perf_counter() - started, usage.ru_maxrss / 1e6, printed


def peer(python: str, *command: object) -> tuple[float, float, str]:
    return measure(python, "-W", "ignore", HERE / "peers.py", *command)


def table(rows: list[dict]) -> None:
    with (
        pl.Config(
            tbl_formatting="ASCII_MARKDOWN", tbl_hide_column_data_types=True, tbl_hide_dataframe_shape=True
        ),
        pl.Config(tbl_rows=-1, tbl_cols=-1, tbl_width_chars=250, float_precision=3, fmt_str_lengths=60),
    ):
        print(pl.DataFrame(rows, infer_schema_length=None), end="\n\n", flush=True)


def project(name: str, data: Path, work: Path) -> Path:
    """Where a data set has no costs or lead times, those set here are this benchmark's own."""
    folder, settings = work / name, ""
    inputs = folder / "inputs"
    inputs.mkdir(parents=True, exist_ok=True)
    if name == "vn2":
        vn2.write(vn2.read(data / "vn2"), folder)
        return folder
    if name.startswith("m5"):
        shutil.copyfile(
            data / "m5" / ("m5_all_series.zip" if name == "m5_all" else "m5_full_history.zip"),
            inputs / "m5.zip",
        )
        settings = f"today = {M5_END}\n"
        if name == "m5_weekly":
            settings += (
                'period = "week"\n[defaults]\nlead_time_days = 7\nholding_cost = 5.2\nshortage_cost = 1'
            )
    elif name == "oil":
        shutil.copyfile(data / "oil" / "oil.csv.gz", inputs / "demand.csv.gz")
        oil = pl.read_csv(data / "oil" / "oil.csv.gz", columns=["item", "on_hand"], infer_schema=False)
        oil.write_csv(inputs / "stock.csv")
        settings = "today = 2001-09-01"
    elif name == "carparts":
        shutil.copyfile(data / "carparts" / "carparts.csv.gz", inputs / "demand.csv.gz")
        settings = "[defaults]\nlead_time_days = 30\nholding_cost = 12\nshortage_cost = 19"
    elif name == "raf":
        raf = pl.read_csv(data / "raf" / "raf.csv.gz", infer_schema_length=None).rename(
            {"Item Ref no": "item"}
        )
        raf.select("item", *raf.columns[4:]).write_csv(inputs / "demand.csv")
        price, days = pl.col(raf.columns[3]).clip(0.01), pl.col(raf.columns[2]) * 365 / 12
        raf.select("item", lead_time_days=days, unit_cost=price, shortage_cost=price).write_csv(
            inputs / "items.csv"
        )
    (folder / "restock.toml").write_text(settings)
    return folder


def with_stock(folder: Path) -> Path:
    """Where a project has no stock, give each series up to twice the recent sales of its lead time and review."""
    inputs = folder / "inputs"
    if not (inputs / "stock.csv").exists():
        built = open_project(folder)
        sales, terms = built.load("demand"), built.load("item_terms")
        daily = sales.filter(pl.col("date") > pl.max("date") - pl.duration(days=91)).group_by(KEY)
        terms = terms.join(daily.agg(pl.sum("quantity") / 91), on=KEY, how="left", nulls_equal=True)
        days = pl.col("lead_time_days") + pl.col("review_days")
        cover = np.random.default_rng(0).uniform(0, 2, terms.height)
        on_hand = (pl.col("quantity").fill_null(0) * days * cover).ceil()
        terms.sort(KEY).select(*KEY, on_hand=on_hand).write_csv(inputs / "stock.csv")
    if not (inputs / "open_orders.csv").exists():
        (inputs / "open_orders.csv").write_text("item,location,quantity\n")
    return folder
