"""The input tables, read from the project's `inputs/` folder."""

import math
import uuid
from collections.abc import Callable
from datetime import date, datetime
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from restock.assets import folder
from restock.assets.errors import InputError
from restock.assets.inputs.schemas import TABLES
from restock.assets.inputs.settings import InputSettings
from restock.assets.step import Options, step
from restock.models.periods import PeriodName

AGE = "the age of the data"
REPORTS = {
    "rejected_rows": "Input rows that could not be used, with file, line and reason",
    "data_quality": "For each file, the rows used, ignored and rejected",
    "input_notes": "What was noticed while reading",
    "input_files": "The files behind each input table",
    "timeline": "The period, the first date and the plan date",
}


def _fingerprint(project: Path, options: Options, read: Callable[[str], Any]) -> dict[str, str]:
    # A database cannot be fingerprinted without reading it, so every run queries it.
    return folder.digests(project) | {f"the query {name}": uuid.uuid4().hex for name in options["input"].sql}


@step(
    "inputs",
    {name: table.description for name, table in TABLES.items()} | REPORTS,
    publish=True,
    watch=_fingerprint,
)
def inputs(
    project: Path,
    out: Path,
    watched: dict[str, str],
    input: InputSettings,
    period: PeriodName | None,
    as_of: date | None,
) -> None:
    from restock.assets.inputs.load import load

    def refuse_change(changed: bool) -> None:
        if changed:
            raise InputError("A file in inputs/ changed while it was being read. Run again once it is saved.")

    stamps = folder.stamps(project)
    refuse_change(folder.digests(project) != {n: d for n, d in watched.items() if n.startswith("inputs/")})
    try:
        load(project / "inputs", out, input, period, as_of)
    except Exception:
        refuse_change(folder.stamps(project) != stamps)  # half a file is no fault of its author
        raise
    refuse_change(folder.stamps(project) != stamps)


def _age(project: Path, options: Options, read: Callable[[str], Any]) -> dict[str, str]:
    days = (datetime.now(ZoneInfo(options["timezone"])).date() - read("timeline")["plan_date"].item()).days
    return {AGE: "old" if days > math.ceil(read("item_terms")["review_days"].median()) else "fresh"}


@step("plan", reads=("timeline", "item_terms"), watch=_age)
def stale_data(watched: dict[str, str]) -> bool:
    """Whether the plan date is over a review period ago."""
    return watched[AGE] == "old"
