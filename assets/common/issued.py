"""`outputs/history/`: each plan as issued. It is the user's data, so it is only added to, and is versioned.

Format 2 is a folder `DATE/N/` for the Nth plan of a date, with `plan.json` and a Parquet file for each table.
Format 1 is `DATE/decisions.parquet` alone.
"""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from restock.assets.common.atomic_publish import share
from restock.assets.common.errors import InputError

FORMAT = 2


@dataclass(frozen=True)
class Issue:
    plan_date: date
    number: int
    """0 for format 1."""
    folder: Path

    @cached_property
    def about(self) -> dict[str, Any]:
        with _reading(path := self.folder / ("plan.json" if self.number else "decisions.parquet")):
            if self.number:
                about: dict[str, Any] = json.loads(path.read_bytes())
            else:
                about = {"format": int(pl.read_parquet_metadata(path)["restock_format"])}
            newer = about["format"] > FORMAT
        if newer:
            raise InputError(
                f"{path} has format {about['format']}, and this restock reads up to {FORMAT}. Upgrade restock."
            )
        return {"tables": ["decisions"]} | about

    def read(self, table: str, *where: pl.Expr, without: Iterable[str] = ()) -> pl.DataFrame | None:
        if table not in self.about["tables"]:
            return None
        with _reading(path := self.folder / f"{table}.parquet"):
            rows = pl.scan_parquet(path, glob=False, hive_partitioning=False)
            return rows.filter(True, *where).drop(without).collect()


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{path} is damaged or missing. Restore it, or move its folder out of outputs/history/."
        ) from error


def of_date(project: Path, day: date) -> list[Issue]:
    """Every plan issued for this date, in order."""
    folder = project / "outputs" / "history" / str(day)
    numbers = sorted(int(path.name) for path in folder.glob("*") if path.name.isdecimal())
    found = [Issue(day, number, folder / str(number)) for number in numbers]
    return [Issue(day, 0, folder)] * (folder / "decisions.parquet").exists() + found


def before(project: Path, day: date) -> Iterator[Issue]:
    """The last plan of each earlier date, newest first."""
    for path in sorted(project.glob("outputs/history/????-??-??"), reverse=True):
        with _reading(path):
            issued = date.fromisoformat(path.name)
        if issued < day:
            yield from of_date(project, issued)[-1:]


def fingerprint(issues: Iterable[Issue]) -> dict[str, str]:
    files = [path for issue in issues for path in sorted(issue.folder.iterdir())]
    return {"outputs/history": str([(p.parts[-3:], (s := p.stat()).st_size, s.st_mtime_ns) for p in files])}


def add(
    project: Path, stage: Path, day: date, about: Mapping[str, Any], tables: Mapping[str, pl.DataFrame]
) -> None:
    """Write a plan in `stage`, which will become `outputs/`, unless it only repeats the last of its date."""
    last = next(reversed(of_date(project, day)), None)
    folder = stage / "history" / str(day) / str(last.number + 1 if last else 1)
    folder.mkdir(parents=True)
    about, same = {"format": FORMAT, "plan_date": str(day), **about, "tables": list(tables)}, []
    for name, table in tables.items():
        # Arrow's writer, which packs numbers by dictionary too.
        table.rechunk().write_parquet(
            path := folder / f"{name}.parquet", row_group_size=1 << 17, use_pyarrow=True
        )
        if last and (old := last.folder / path.name).exists() and old.read_bytes() == path.read_bytes():
            path.unlink()
            same.append(old)
    if last and len(same) == len(tables) and about.items() <= last.about.items():
        return
    for old in same:
        share(old, folder / old.name)
    issued_at = datetime.now(UTC).isoformat(timespec="seconds")
    (folder / "plan.json").write_text(json.dumps(about | {"issued_at": issued_at}, indent=1))
