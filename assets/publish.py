"""What lands in `outputs/`. Every file is finished beside its place before any is renamed into it."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from restock.assets import issued
from restock.assets.database import connect
from restock.assets.inputs.schemas import TABLES
from restock.assets.inputs.sql import file_literal, literal
from restock.assets.loading import REPORTS
from restock.assets.step import step

PUBLISHED = (
    *TABLES,
    *REPORTS,
    *("item_terms", "assumptions", "sku_classes", "diagnostics", "decomposition"),
    *("windows", "forecast_scores", "policy_scores", "learning_curves", "champions", "savings"),
    *("forecasts", "stock_lots", "incoming", "decisions", "reorder_levels", "orders"),
)
Written = dict[str, tuple[int, int]]
"""The size and time of each file, by its path within the project."""


def folder_of(project: Path, timeline: pl.DataFrame, backdated: bool) -> Path:
    """A plan for a past date never replaces today's."""
    return project / "outputs" / (f"as-of/{timeline['plan_date'].item()}" if backdated else "")


@contextmanager
def publishing(folder: Path) -> Iterator[Path]:
    """A folder to write in. Its files move to the same places in `folder` if nothing fails."""
    stage = folder / ".staging"
    shutil.rmtree(stage, ignore_errors=True)
    stage.mkdir(parents=True)
    try:
        yield stage
        # A log left by a reader that crashed would make the new database unopenable.
        (folder / "warehouse.duckdb.wal").unlink(missing_ok=True)
        for path in sorted(path for path in stage.rglob("*") if path.is_file()):
            target = folder / path.relative_to(stage)
            target.parent.mkdir(parents=True, exist_ok=True)
            path.replace(target)
    finally:
        shutil.rmtree(stage, ignore_errors=True)


def write_warehouse(folder: Path, tables: Mapping[str, Path], lineage: pl.DataFrame) -> None:
    with connect() as db:
        # The oldest storage format, so that readers with an earlier DuckDB can open it.
        db.execute(f"ATTACH {literal(str(folder / 'warehouse.duckdb'))} AS w (STORAGE_VERSION 'v1.0.0')")
        db.execute("SET enable_progress_bar = false")
        for name, path in tables.items():
            db.execute(
                f'CREATE TABLE w."{name}" AS FROM read_parquet({file_literal(path)}, hive_partitioning = false)'
            )
        db.register("made", lineage)
        db.execute("CREATE TABLE w.lineage AS FROM made")


def _as_text(frame: pl.DataFrame) -> pl.DataFrame:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    return frame.with_columns(pl.col(pl.String).str.replace(r"^([=+\-@\t\r])", "'$1"))


def _stamps(project: Path, paths: list[str]) -> Written:
    return {
        p: (stat.st_size, stat.st_mtime_ns)
        for p in paths
        if (project / p).exists() and (stat := (project / p).stat())
    }


@step("outputs")
def plan_notes(timeline: pl.DataFrame, stale_data: bool, backdated: bool) -> list[str]:
    """What a planner must know before sending any order."""
    given = timeline.row(0, named=True)
    if backdated:
        return [
            f"This is the plan as of {given['plan_date']}. That day's stock is not known, so it has no orders."
        ]
    notes = {
        "There is no stock table, so there are reorder levels and no orders.": not given["stock_given"],
        "There is no open_orders table, so nothing is taken to be on order.": given["stock_given"]
        and not given["open_orders_given"],
        f"The data is old: this plan is for {given['plan_date']}.": stale_data,
    }
    return [note for note, applies in notes.items() if applies]


@step("outputs", reads=PUBLISHED, intact=lambda project, written: _stamps(project, list(written)) == written)
def outputs(
    project: Path,
    tables: Mapping[str, Path],
    lineage: pl.DataFrame,
    timeline: pl.DataFrame,
    orders: pl.DataFrame,
    decisions: pl.DataFrame,
    report: str,
    plan_notes: list[str],
    backdated: bool,
) -> Written:
    """warehouse.duckdb, orders.csv, report.html, and this plan's entry in history/."""
    folder = folder_of(project, timeline, backdated)
    with publishing(folder) as stage:
        write_warehouse(stage, tables, lineage)
        sheet = orders.with_columns(note=pl.lit(" ".join(plan_notes) or None, pl.String))
        _as_text(sheet).write_csv(stage / "orders.csv", float_scientific=False)
        (stage / "report.html").write_text(report, "utf-8")
        if decisions["reviewed"].any():
            entry = stage / issued.file_of(timeline["plan_date"].item())
            entry.parent.mkdir(parents=True)
            issued.write(decisions.filter("reviewed"), entry)
        files = [folder / path.relative_to(stage) for path in stage.rglob("*") if path.is_file()]
    return _stamps(project, [str(path.relative_to(project)) for path in files])
