"""Kills runs with SIGKILL at random moments, and checks what each leaves and what the next run makes of it.

python benchmarks/faults.py WORK [--kills 100] [--seed 0]

Every run orders its own quantity of one item, which tells whose each output is. Runs are forked with the
libraries loaded, so that no kill is spent on imports. Half of the kills are aimed at publishing.
"""

import argparse
import json
import multiprocessing
import os
import re
import shutil
import time
from collections import Counter
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
from common import table
from polars.testing import assert_frame_equal
from python_calamine import CalamineWorkbook

from restock.assets.common.database import connect
from restock.pipelines.cli.run import run
from restock.pipelines.orchestration.instance import open_instance

SETTINGS = '[forecast]\nmodels = ["ses"]\n[policy]\npolicies = ["base_stock"]\n'
PRELOADED = [
    "__main__",
    "restock.pipelines.orchestration.dagster_assets",
    "restock.pipelines.orchestration.event_log",
    "plotly.offline",
]
AIMS = {"any moment": None, "writing outputs": ".publishing", "switching outputs": ".publishing/now"}
MARKED = 1000


def edit(project: Path, weeks: int, mark: int) -> None:
    first, items = date(2024, 1, 1), ["a", "b", "marked"]
    demand = [
        {"date": first + timedelta(weeks=week), "item": item, "quantity": int(units)}
        for k, item in enumerate(items)
        for week, units in enumerate(np.random.default_rng(k).poisson(10, weeks))
    ]
    tables = {
        "demand": demand,
        "items": {"item": items, "unit_cost": 4, "price": 7, "lead_time_days": 7},
        "stock": {"item": items, "on_hand": mark % 7},
        "open_orders": {"item": [], "quantity": []},
        "overrides": {"item": ["marked"], "kind": "order", "value": mark, "to_date": "2099-01-01"},
    }
    (project / "inputs").mkdir(parents=True, exist_ok=True)
    (project / "restock.toml").write_text(f"today = {first + timedelta(weeks=weeks)}\n{SETTINGS}")
    for name, rows in tables.items():
        pl.DataFrame(rows).write_csv(project / "inputs" / f"{name}.csv")


def warehouse(project: Path) -> dict[str, pl.DataFrame]:
    with connect(project / "outputs" / "warehouse.duckdb") as db:
        return {name: db.table(name).pl() for (name,) in db.sql("SHOW TABLES").fetchall()}


def history(project: Path) -> dict[Path, bytes]:
    return {
        path: path.read_bytes() for path in sorted(project.glob("outputs/history/*/*/*")) if path.exists()
    }


def marks(project: Path) -> set[float]:
    """Reads every output in full, with no recovery first."""
    outputs = project / "outputs"
    plans = [path.parent for path in history(project) if path.name == "plan.json"]
    plan = max(plans, key=lambda folder: (folder.parent.name, int(folder.name)))
    kept = {
        n: pl.read_parquet(plan / f"{n}.parquet")
        for n in json.loads((plan / "plan.json").read_text())["tables"]
    }
    page = (outputs / "report.html").read_text()
    assert page.rstrip().endswith("</html>")
    shown = json.loads(re.search(r'id="report-data"[^>]*>(.*?)</script>', page)[1])["grids"]["orders"]
    sheet = (
        CalamineWorkbook.from_path(outputs / "orders.xlsx")
        .get_sheet_by_index(1, load_merged_cells=False)
        .to_python()
    )
    heads = next(row for row in sheet if "Quantity" in row)
    frames = [warehouse(project)["orders"], pl.read_csv(outputs / "orders.csv"), kept["orders"]]
    frames.append(pl.DataFrame(shown["rows"], [column["key"] for column in shown["columns"]], orient="row"))
    found = {frame.filter(item="marked")["quantity"].item() for frame in frames}
    return found | {next(row for row in sheet if "marked" in row)[heads.index("Quantity")]}


def quietly(project: Path) -> None:
    with (project / "log").open("w") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
        run(project)


def start(project: Path) -> multiprocessing.Process:
    process = multiprocessing.Process(target=quietly, args=(project,))
    process.start()
    return process


def finish(project: Path) -> float:
    started = time.perf_counter()
    (process := start(project)).join()
    assert process.exitcode == 0, (project / "log").read_text()
    return time.perf_counter() - started


def kill(project: Path, aim: str, delay: float) -> bool:
    """Whether the run was still going."""
    process = start(project)
    while AIMS[aim] and process.is_alive() and not os.path.lexists(project / "outputs" / AIMS[aim]):
        time.sleep(0.0003)
    process.join(delay)
    process.kill()
    process.join()
    assert process.exitcode <= 0, (project / "log").read_text()
    return process.exitcode < 0


def main(work: Path, kills: int, seed: int) -> None:
    multiprocessing.set_start_method("forkserver")
    multiprocessing.set_forkserver_preload(PRELOADED)
    os.environ.pop("DAGSTER_HOME", None)
    random, project, clean = np.random.default_rng(seed), work / "faults", work / "faults_clean"
    for folder in (project, clean):
        shutil.rmtree(folder, ignore_errors=True)
    weeks, mark, counts = 80, MARKED, {aim: Counter() for aim in AIMS}
    for _ in range(2):
        edit(project, weeks, mark := mark + 1)
        seconds = finish(project)
    while sum(each["kills"] for each in counts.values()) < kills:
        before, aim = history(project), random.choice(list(AIMS), p=[0.5, 0.25, 0.25])
        edit(project, weeks := weeks + (random.random() < 0.2), mark := mark + 1)
        if random.random() < 0.1:
            shutil.rmtree(project / ".restock")
        longest = {"any moment": 1.1 * seconds, "writing outputs": 0.3, "switching outputs": 0.02}[aim]
        if not kill(project, aim, random.uniform(0, longest)):
            continue
        left = marks(project)
        whole = left in ({mark - 1}, {mark}) and before.items() <= history(project).items()
        links = any(path.is_symlink() for path in (project / "outputs").rglob("*"))
        finish(project)
        with open_instance(project) as instance:
            closed = all(each.is_finished for each in instance.get_runs(limit=3))
        tidy = closed and not (project / "outputs" / ".publishing").exists()
        recovered = tidy and marks(project) == {mark} and before.items() < history(project).items()
        counts[aim].update(
            {
                "kills": 1,
                "old outputs": left == {mark - 1},
                "new outputs": left == {mark},
                "mid-switch": links,
            }
        )
        counts[aim].update({"mixed or lost": not whole, "not recovered": not recovered})
    table([{"aimed at": aim, **{name: int(n) for name, n in each.items()}} for aim, each in counts.items()])

    finish(shutil.copytree(project, clean, ignore=shutil.ignore_patterns(".restock")))
    kept, fresh = warehouse(project), warehouse(clean)
    for name in fresh.keys() - {"lineage"}:
        assert_frame_equal(kept[name], fresh[name], check_exact=True)
    print(f"After all of it, the {len(fresh) - 1} tables equal those of a clean run.")
    if any(each["mixed or lost"] or each["not recovered"] for each in counts.values()):
        raise SystemExit(1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="a scratch folder for the projects")
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    main(**vars(parser.parse_args()))
