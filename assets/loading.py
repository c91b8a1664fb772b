"""The input tables, read from the project's `inputs/` folder."""

import hashlib
import math
import uuid
from collections.abc import Callable
from datetime import date
from pathlib import Path
from typing import Any

import polars as pl

from restock.assets.errors import InputError
from restock.assets.inputs.schemas import TABLES
from restock.assets.inputs.settings import InputSettings
from restock.assets.step import Options, step
from restock.models.periods import PeriodName

REPORTS = {
    "rejected_rows": "Input rows that could not be used, with file, line and reason",
    "data_quality": "For each file, the rows used, ignored and rejected",
    "input_notes": "What was noticed while reading",
    "input_files": "The files behind each input table",
    "timeline": "The period, the first date and the plan date",
}


def _contents(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(path for top in folder.glob("*") for path in (top, *top.rglob("*")) if path.is_file()):
        with path.open("rb") as file:
            digest.update(bytes(path.relative_to(folder)) + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _fingerprint(project: Path, options: Options, read: Callable[[str], Any]) -> str:
    # A database cannot be fingerprinted without reading it, so every run queries it.
    return _contents(project / "inputs") + (uuid.uuid4().hex if options["input"].sql else "")


@step(
    "inputs",
    {name: table.description for name, table in TABLES.items()} | REPORTS,
    publish=True,
    watch=_fingerprint,
)
def inputs(
    project: Path,
    out: Path,
    watched: str,
    input: InputSettings,
    period: PeriodName | None,
    as_of: date | None,
) -> None:
    from restock.assets.inputs.load import load

    load(project / "inputs", out, input, period, as_of)
    if not watched.startswith(_contents(project / "inputs")):
        raise InputError("A file in inputs/ changed while it was being read. Run again once it is saved.")


@step("plan", watch=lambda *_: str(date.today()))
def stale_data(timeline: pl.DataFrame, item_terms: pl.DataFrame, scheduled: bool, watched: str) -> bool:
    """Whether the plan date is over a review period ago. A scheduled run stops here if so."""
    plan_date, review = timeline["plan_date"].item(), item_terms.select(pl.median("review_days")).item()
    stale = (date.fromisoformat(watched) - plan_date).days > math.ceil(review)
    if stale and scheduled:
        raise InputError(
            f"The demand ends before {plan_date}, over a review period ago. Put newer files in inputs/."
        )
    return bool(stale)
