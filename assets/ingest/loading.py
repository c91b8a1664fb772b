"""The input tables, read from the project's `inputs/` folder."""

import uuid
from collections.abc import Callable
from datetime import date
from pathlib import Path
from typing import Any

from restock.assets.common.errors import InputError
from restock.assets.common.step import Options, step
from restock.assets.ingest import folder
from restock.assets.ingest.schema.schemas import TABLES
from restock.assets.ingest.schema.settings import InputSettings
from restock.models.numerics.periods import PeriodName

REPORTS = {
    "rejected_rows": "Input rows that could not be used, with file, line and reason",
    "data_quality": "For each file, the rows used, ignored and rejected",
    "input_notes": "What was noticed while reading",
    "input_files": "The files behind each input table",
}
FOR_OTHER_STEPS = {
    "data_span": "The period, and the dates that the demand covers",
    "restatements": "The demand of each period that a later return has changed, as it was first booked",
}
DESCRIPTIONS = {name: table.description for name, table in TABLES.items()} | REPORTS


def _fingerprint(project: Path, options: Options, read: Callable[[str], Any]) -> dict[str, str]:
    # A database cannot be fingerprinted without reading it, so every run queries it.
    return folder.digests(project) | {f"the query {name}": uuid.uuid4().hex for name in options["input"].sql}


@step(DESCRIPTIONS | FOR_OTHER_STEPS, publish=tuple(DESCRIPTIONS), watch=_fingerprint)
def inputs(
    project: Path,
    out: Path,
    watched: dict[str, str],
    input: InputSettings,
    period: PeriodName | None,
    as_of: date | None,
) -> None:
    from restock.assets.ingest.assembly.load import load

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
