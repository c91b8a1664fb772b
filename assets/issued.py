"""`outputs/history/`: the decisions of each plan as issued. It is the user's data, so its format is versioned."""

from collections.abc import Callable
from datetime import date
from pathlib import Path
from typing import Any

import polars as pl

from restock.assets.errors import InputError
from restock.assets.keys import KEY, Calendar
from restock.assets.step import Options, step

FORMAT = "1"
SCHEMA: dict[str, Any] = {
    "item": pl.String,
    "location": pl.String,
    "order_date": pl.Date,
    "due_date": pl.Date,
    "quantity": pl.Float64,
    "held": pl.Boolean,
    "order_override": pl.Float64,
}
"""One row for each series that was reviewed, with quantity 0 where nothing was ordered."""


def file_of(plan_date: date) -> Path:
    return Path("history", str(plan_date), "decisions.parquet")


def write(decisions: pl.DataFrame, path: Path) -> None:
    decisions.select(*SCHEMA).write_parquet(path, metadata={"restock_format": FORMAT})


def _earlier(project: Path, timeline: pl.DataFrame) -> list[Path]:
    today = project / "outputs" / file_of(Calendar.of(timeline).plan_date)
    return sorted(path for path in project.glob(f"outputs/history/????-??-??/{today.name}") if path < today)


def _fingerprint(project: Path, options: Options, read: Callable[[str], Any]) -> str:
    return str(
        [(p.parent.name, p.stat().st_size, p.stat().st_mtime_ns) for p in _earlier(project, read("timeline"))]
    )


@step("plan", watch=_fingerprint)
def earlier_plans(project: Path, timeline: pl.DataFrame) -> pl.DataFrame:
    """When each series was last reviewed, any override then, and when the last order proposed for it is due."""
    plans = [pl.LazyFrame(schema=SCHEMA)]
    for path in _earlier(project, timeline):
        try:
            version = pl.read_parquet_metadata(path).get("restock_format")
        except (pl.exceptions.PolarsError, OSError) as error:
            raise InputError(f"{path} is damaged. Restore it, or move it out of outputs/history/.") from error
        if version != FORMAT:
            raise InputError(
                f"{path} has format {version}, and this restock reads format {FORMAT}. Upgrade restock."
            )
        plans.append(pl.scan_parquet(path, glob=False, schema=SCHEMA, missing_columns="insert"))
    return (
        pl.concat(plans)
        .filter(~pl.col("held"))
        .group_by(KEY)
        .agg(
            last_review=pl.max("order_date"),
            last_due=pl.col("due_date").filter(pl.col("quantity") > 0).max(),
            last_override=pl.col("order_override").sort_by("order_date").last(),
        )
        .sort(KEY)
        .collect()
    )
