"""Small projects on disk, and running them."""

import re
import subprocess
import sys
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl

from restock.assets.common.database import connect
from restock.assets.ingest.parsing.sql import literal
from restock.pipelines.checks import Terms
from restock.pipelines.project import open_project
from restock.pipelines.work import work

QUICK = '[forecast]\nmodels = ["ses", "croston"]\n[policy]\npolicies = ["base_stock", "lookahead"]\n'
QUICKEST = '[forecast]\nmodels = ["ses"]\n[policy]\npolicies = ["base_stock"]\n'
MONDAY = date(2024, 1, 1)


def weekly_demand(weeks=80, rates=(3, 12, 40), first=MONDAY):
    return pl.DataFrame(
        {"date": first + timedelta(weeks=week), "item": f"00{k}", "quantity": int(units)}
        for k, rate in enumerate(rates)
        for week, units in enumerate(np.random.default_rng(k).poisson(rate, weeks))
    )


def write(project, settings=QUICK, old=False, **tables):
    """Tables are frames, dicts of columns, or None to remove one.

    Unless `old`, today is pinned to the end of the demand.
    """
    (project / "inputs").mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        path = project / "inputs" / f"{name}.csv"
        path.unlink() if table is None else pl.DataFrame(table).write_csv(path)
    if not old and (demand := project / "inputs" / "demand.csv").exists():
        before, last = (
            pl.read_csv(demand, infer_schema=False, glob=False)["date"].str.to_date().unique().sort()[-2:]
        )
        today = (
            last + (last - before) if last - before <= timedelta(7) else (last + timedelta(31)).replace(day=1)
        )
        settings = f"today = {today}\n" + re.sub(r"(?m)^today = .*\n", "", settings)
    (project / "restock.toml").write_text(settings)
    return project


def shop(project, settings=QUICK, **tables):
    codes = ["000", "001", "002"]
    usual = {
        "demand": weekly_demand(),
        "items": {"item": codes, "unit_cost": 4.0, "price": 7.0, "lead_time_days": 14},
        "stock": {"item": codes, "on_hand": 2},
        "open_orders": pl.DataFrame(schema=["item", "quantity"]),
    }
    return write(project, settings, **{name: t for name, t in (usual | tables).items() if t is not None})


def build(project, *overrides, asset="outputs", as_of=None, accept=False):
    """In this process and without Dagster's bookkeeping, which the command-line tests cover."""
    builder = open_project(project, overrides, as_of)
    with builder.locked(print):
        list(work(builder, [asset], Terms(accept=accept)))
    return builder


def command(*arguments):
    return [Path(sys.executable).with_name("restock"), *map(str, arguments)]


def restock(*arguments, **options):
    return subprocess.run(command(*arguments), capture_output=True, text=True, check=False, **options)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def warehouse(project, folder="outputs"):
    with connect() as db:
        db.execute(f"ATTACH {literal(str(project / folder / 'warehouse.duckdb'))} AS w (READ_ONLY); USE w")
        return {name: db.table(name).pl() for (name,) in db.sql("SHOW TABLES").fetchall()}
