"""What lands in `outputs/`. Every file is finished beside its place before any is renamed into it."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from restock.assets import exports, issued
from restock.assets.database import connect
from restock.assets.inputs.sql import file_literal, literal
from restock.assets.keys import describing
from restock.assets.step import step
from restock.assets.what_if import WhatIf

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


def _stamps(project: Path, paths: list[str]) -> Written:
    return {
        p: (stat.st_size, stat.st_mtime_ns)
        for p in paths
        if (project / p).exists() and (stat := (project / p).stat())
    }


@step("outputs")
def plan_notes(
    timeline: pl.DataFrame,
    overrides: pl.DataFrame,
    suppliers: pl.DataFrame,
    item_terms: pl.DataFrame,
    stale_data: bool,
    backdated: bool,
    what_if: WhatIf,
) -> list[str]:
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
        f"This plan is a what-if: {what_if}.": what_if != WhatIf(),
    }
    lines = overrides.with_row_index("line")
    unmatched = {
        "These overrides match no planned item and location, and do nothing": lines.join(
            describing(item_terms, lines), on="line", how="anti"
        )["item"],
        "These suppliers are named by no planned item, so their terms are not used": suppliers.join(
            item_terms, on="supplier", how="anti"
        )["supplier"],
    }
    for note, column in unmatched.items():
        names = sorted(set(column))
        notes[f"{note}: {', '.join(names[:5])}" + (f" and {len(names) - 5} more." if names[5:] else ".")] = (
            bool(names)
        )
    return [note for note, applies in notes.items() if applies]


@step("outputs", intact=lambda project, written: _stamps(project, list(written)) == written)
def outputs(
    project: Path,
    published: Mapping[str, Path],
    lineage: pl.DataFrame,
    timeline: pl.DataFrame,
    orders: pl.DataFrame,
    decisions: pl.DataFrame,
    reorder_levels: pl.DataFrame,
    item_terms: pl.DataFrame,
    report: str,
    plan_notes: list[str],
    backdated: bool,
) -> Written:
    """The warehouse, the report, the order files, the Odoo import, and this plan's entry in history/."""
    folder = folder_of(project, timeline, backdated)
    with publishing(folder) as stage:
        write_warehouse(stage, published, lineage)
        sheet = orders.with_columns(note=pl.lit(" ".join(plan_notes) or None, pl.String))
        exports.write_csv(sheet, stage / "orders.csv")
        exports.write_workbook(orders, plan_notes, timeline["plan_date"].item(), stage / "orders.xlsx")
        exports.write_csv(exports.odoo_rules(reorder_levels, item_terms), stage / "odoo_reordering_rules.csv")
        (stage / "report.html").write_text(report, "utf-8")
        if decisions["stock_known"].any():
            entry = stage / issued.file_of(timeline["plan_date"].item())
            entry.parent.mkdir(parents=True)
            issued.write(decisions.filter(pl.col("reviewed") & ~pl.col("deferred")), entry)
        files = [folder / path.relative_to(stage) for path in stage.rglob("*") if path.is_file()]
    return _stamps(project, [str(path.relative_to(project)) for path in files])
