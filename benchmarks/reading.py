"""How fast and how exactly restock reads its inputs.

python benchmarks/reading.py speed 2000000 20000000    against DuckDB's bare read_csv and GROUP BY
python benchmarks/reading.py totals DATA_FOLDER        public data sets, against sums made without restock
"""

import argparse
import csv
import gzip
import io
import resource
import shutil
import time
import tomllib
import zipfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import forkserver, get_context
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import polars as pl

from restock.assets.common.database import connect
from restock.assets.ingest.assembly.load import load
from restock.assets.ingest.parsing.sql import literal
from restock.assets.ingest.schema.settings import InputSettings

MAPPINGS = Path(__file__).parents[1] / "examples" / "mappings"
# The form of the dates, and the share of lines that are returns.
CASES = {"plain": ("%Y-%m-%d", 0), "2% returns": ("%Y-%m-%d", 2), "day-first dates": ("%d/%m/%Y", 0)}


def write_sales(path: Path, lines: int, dates: str, returns: int) -> None:
    """Two years of sales at four stores, with a thousand lines for each series."""
    item = f"hash(i) % {max(1, lines // 4000)}"
    connect().execute(
        f"""SET enable_progress_bar = false; COPY (
            SELECT strftime(DATE '2023-01-02' + (i * 728 // {lines})::INTEGER, '{dates}') AS date,
                'SKU-' || {item} AS item, 'S' || hash(i + {lines}) % 4 AS location,
                (1 + hash(i + {2 * lines}) % 9)::INTEGER * if(hash(-i) % 100 < {returns}, -1, 1) AS quantity,
                (100 + hash({item}) % 5000) / 100 AS price
            FROM range({lines}) lines(i)) TO {literal(str(path))}"""
    )


def bare(inputs: Path) -> None:
    connect().execute(
        f"""SET enable_progress_bar = false; CREATE TABLE demand AS
        SELECT item, location, date_trunc('week', date), sum(quantity), sum(quantity * price)
        FROM read_csv({literal(str(inputs / "demand.csv"))}) GROUP BY ALL"""
    )


def full(inputs: Path, mapping: str = "") -> None:
    toml = tomllib.loads((MAPPINGS / f"{mapping}.toml").read_text("utf-8")) if mapping else {}
    load(inputs, inputs.with_name("out"), InputSettings(**toml.get("input", {})), None, None)


def _timed(job: Callable[..., None], *arguments: object) -> tuple[float, float]:
    start = time.perf_counter()
    job(*arguments)
    return time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def measure(job: Callable[..., None], *arguments: object) -> tuple[float, float]:
    """Seconds and peak gigabytes, in a process of its own."""
    with ProcessPoolExecutor(1, get_context("forkserver")) as pool:
        return pool.submit(_timed, job, *arguments).result()


def speed(sizes: list[int], cases: list[str], repeats: int) -> None:
    print("| Case | Lines | DuckDB, s | restock, s | Ratio | Peak, GB |\n|---|---|---|---|---|---|")
    for case in cases:
        for lines in sizes:
            with TemporaryDirectory() as folder:
                (inputs := Path(folder, "inputs")).mkdir()
                measure(write_sales, inputs / "demand.csv", lines, *CASES[case])
                runs = [(measure(bare, inputs)[0], *measure(full, inputs)) for _ in range(repeats)]
            base, own, peak = map(median, zip(*runs, strict=True))
            print(
                f"| {case} | {lines:,} | {base:.2f} | {own:.2f} | {own / base:.2f} | {peak:.1f} |", flush=True
            )


def wide_total(file: io.TextIOBase, first: int) -> float:
    return sum(float(cell or 0) for row in list(csv.reader(file))[1:] for cell in row[first:])


def retail_total(lines: pl.DataFrame) -> float:
    """Goods sold less returns. Write-offs are not returns, and no item's running total goes below zero."""
    skipped = tomllib.loads((MAPPINGS / "online_retail.toml").read_text())["input"]["files"]["online_retail*"]
    rows = [
        (code, day.date().isocalendar()[:2], units, price)
        for code, day, units, price in lines.select(
            "StockCode", "InvoiceDate", "Quantity", "UnitPrice"
        ).rows()
        if code.upper() not in skipped["skip"]["StockCode"]
    ]
    free = {(code, units) for code, _, units, price in rows if price == 0}
    weeks: dict[tuple[str, object], int] = {}
    for code, week, units, price in rows:
        if not (units < 0 and price == 0 and (code, -units) not in free):
            weeks[code, week] = weeks.get((code, week), 0) + units
    totals: dict[str, int] = {}
    for (code, _), units in sorted(weeks.items()):
        totals[code] = max(0, totals.get(code, 0) + units)
    return sum(totals.values())


def data_sets(data: Path, scratch: Path) -> Iterator[tuple[list[Path], str, float]]:
    """The files of each set, its mapping, and its total demand."""
    lines = pl.read_parquet(data / "online_retail" / "online_retail.parquet")
    lines.write_csv(scratch / "online_retail.csv")
    lines.write_excel(scratch / "online_retail.xlsx")
    for kind in ("csv", "xlsx"):
        yield [scratch / f"online_retail.{kind}"], "online_retail", retail_total(lines)
    for name, mapping, first in (("raf", "raf", 4), ("carparts", "", 1)):
        with gzip.open(path := data / name / f"{name}.csv.gz", "rt", encoding="utf-8") as file:
            yield [path], mapping, wide_total(file, first)
    with next((data / "vn2").glob("*Sales.csv")).open() as file:
        yield sorted((data / "vn2").glob("*.csv")), "vn2", wide_total(file, 2)
    with zipfile.ZipFile(path := data / "adventureworks" / "adventureworks.zip") as archive:
        orders = csv.DictReader(io.TextIOWrapper(archive.open("SalesOrderDetail_derived.csv")))
        yield [path], "adventureworks", sum(float(row["OrderQty"]) for row in orders)
    with zipfile.ZipFile(path := data / "m5" / "m5_all_series.zip") as archive:
        yield [path], "", wide_total(io.TextIOWrapper(archive.open("sales_train_evaluation.csv")), 6)


def totals(data: Path) -> None:
    print("| Data | Independent total | restock's | Seconds | Peak, GB |\n|---|---|---|---|---|")
    with TemporaryDirectory() as folder:
        for number, (files, mapping, expected) in enumerate(data_sets(data, Path(folder))):
            (inputs := Path(folder, str(number), "inputs")).mkdir(parents=True)
            for file in files:
                shutil.copy(file, inputs)
            seconds, peak = measure(full, inputs, mapping)
            total = pl.read_parquet(inputs.with_name("out") / "demand.parquet")["quantity"].sum()
            name = files[0].name if len(files) == 1 else mapping
            print(f"| {name} | {expected:,.0f} | {total:,.0f} | {seconds:.1f} | {peak:.1f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    timing = commands.add_parser("speed")
    timing.add_argument("sizes", type=int, nargs="+")
    timing.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    timing.add_argument("--repeats", type=int, default=3)
    commands.add_parser("totals").add_argument("data", type=Path)
    options = parser.parse_args()
    # A process inherits its parent's peak memory, so the server that forks them starts before any work.
    forkserver.ensure_running()
    if options.command == "speed":
        speed(options.sizes, options.cases, options.repeats)
    else:
        totals(options.data)
