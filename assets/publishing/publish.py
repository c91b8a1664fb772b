"""What lands in `outputs/`, all in one instant."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import polars as pl

from restock.assets.common import atomic_publish
from restock.assets.common.database import connect
from restock.assets.common.keys import Calendar, join_attributes
from restock.assets.common.step import step
from restock.assets.common.what_if import WhatIf
from restock.assets.ingest.parsing.sql import file_literal, literal
from restock.assets.ingest.timeline import is_recent
from restock.assets.publishing import exports, history_entry

Written = dict[str, tuple[int, int]]
"""The size and time of each file, by its path within the project."""
LOG = "warehouse.duckdb.wal"
"""Left by a program that crashed while writing to a warehouse. It makes any later one unopenable."""


def folder_of(project: Path, as_of: date | None) -> Path:
    """A plan as of a date never replaces today's."""
    return project / "outputs" / (f"as-of/{as_of}" if as_of else "")


@contextmanager
def publishing(folder: Path) -> Iterator[Path]:
    with atomic_publish.switching(folder) as stage:
        yield stage
        (folder / LOG).unlink(missing_ok=True)


def recover(project: Path) -> None:
    """Tidy up after a run that was killed while publishing."""
    for folder in (project / "outputs", *project.glob("outputs/as-of/*")):
        atomic_publish.recover(folder)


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
        db.execute("CHECKPOINT w")  # closing does this too, but says nothing if the disk is full


def _stamps(project: Path, paths: list[str]) -> Written:
    return {
        p: (stat.st_size, stat.st_mtime_ns)
        for p in paths
        if (project / p).exists() and (stat := (project / p).stat())
    }


def _intact(project: Path, written: Written) -> bool:
    logged = any((project / path).with_name(LOG).exists() for path in written)
    return not logged and _stamps(project, list(written)) == written


@step()
def plan_notes(
    timeline: pl.DataFrame,
    data_span: pl.DataFrame,
    overrides: pl.DataFrame,
    suppliers: pl.DataFrame,
    item_terms: pl.DataFrame,
    lead_times: pl.DataFrame,
    bom: pl.DataFrame,
    network: pl.DataFrame,
    incumbent_segments: list[str],
    stale_data: bool,
    backdated: bool,
    stock_known: bool,
    what_if: WhatIf,
) -> list[str]:
    """What a planner must know before sending any order."""
    given = timeline.row(0, named=True)
    if backdated:
        stock = "is taken from history/" if stock_known else "is not known, so it has no orders"
        return [f"This is the plan as of {given['plan_date']}, not one to send. That day's stock {stock}."]
    notes = {
        "There is no stock table, so there are reorder levels and no orders.": not given["stock_given"],
        "There is no open_orders table, so nothing is taken to be on order.": given["stock_given"]
        and not given["open_orders_given"],
        f"The data is old: this plan is for {given['plan_date']}, and its lines are held.": stale_data,
        f"The sales end on {given['observed_until'] - timedelta(1)}, and the time since is taken as unobserved.": (
            not is_recent(given["observed_until"], given["plan_date"], Calendar.of(timeline).period)
        ),
        f"Demand dated {given['plan_date']} or later has not happened yet, and is not used.": (
            data_span["last_total_from"].item() > given["plan_date"]
        ),
        "Deliveries are too few, or none was late, so the stated lead times stand.": lead_times.height > 0
        and not lead_times["q50"].count(),
        "No item in the demand is a parent in bom, so bom is not used.": bom.height > 0
        and not item_terms["item"].is_in(bom["parent"].implode()).any(),
        "No location in the demand is in network, so network is not used.": network.height > 0
        and not item_terms["location"].is_in(network["location"].implode()).any(),
        f"Your own min/max cost less on past demand, so it orders in these classes: {', '.join(incumbent_segments)}.": (
            bool(incumbent_segments)
        ),
        f"This plan is a what-if: {what_if}.": what_if != WhatIf(),
    }
    lines = overrides.with_row_index("line")
    unmatched = {
        "These overrides match no planned item and location, and do nothing": lines.join(
            join_attributes(item_terms, lines), on="line", how="anti"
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


@step(reads=history_entry.READS, intact=_intact)
def outputs(
    project: Path,
    published: Mapping[str, Path],
    lineage: pl.DataFrame,
    given: Mapping[str, Any],
    item_terms: pl.DataFrame,
    odoo_rules: pl.DataFrame,
    odoo_version: int | None,
    report: str,
    plan_notes: list[str],
    trial: bool,
    as_of: date | None,
) -> Written:
    """The warehouse, the report, the order files, the Odoo import, and this plan's entry in history/."""
    timeline, orders, reorder_levels = given["timeline"], given["orders"], given["reorder_levels"]
    folder = folder_of(project, as_of)
    with publishing(folder) as stage, ThreadPoolExecutor(1) as other:
        loading = other.submit(write_warehouse, stage, published, lineage)
        sheet = orders.with_columns(note=pl.lit(" ".join(plan_notes) or None, pl.String))
        exports.write_csv(sheet, stage / "orders.csv")
        exports.write_workbook(orders, plan_notes, timeline["plan_date"].item(), stage / "orders.xlsx")
        # Levels that the second opinion doubts would order the held line by another way.
        usual = ~given["decisions"]["unusual"]
        exports.write_odoo_rules(
            reorder_levels.filter(usual),
            item_terms.filter(usual),
            odoo_rules,
            odoo_version,
            stage / "odoo_reordering_rules.csv",
        )
        (stage / "report.html").write_text(report, "utf-8")
        if not (trial or as_of):
            history_entry.record(project, stage, given)
        loading.result()
        files = [folder / path.relative_to(stage) for path in stage.rglob("*") if path.is_file()]
    return _stamps(project, [str(path.relative_to(project)) for path in files])
