"""From a folder of input files to one clean Parquet file per table."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from restock.assets.database import connect
from restock.assets.errors import InputError
from restock.assets.inputs import balances, ledgers, quality, returns, tables, timeline, units
from restock.assets.inputs.matches import unmatched
from restock.assets.inputs.overlaps import remove_overlaps
from restock.assets.inputs.parts import Part, feeding
from restock.assets.inputs.schemas import TABLES
from restock.assets.inputs.settings import InputSettings
from restock.assets.inputs.sources import Finder
from restock.assets.inputs.sql import Db, literal
from restock.assets.inputs.strays import reject_strays
from restock.assets.inputs.survey import read_all
from restock.assets.inputs.validation import validate
from restock.models.periods import PeriodName

LATER = "on or after the as-of date"


def load(
    folder: Path, out: Path, settings: InputSettings, period: PeriodName | None, as_of: date | None
) -> None:
    """Writes every input table, the span of the demand and the account of what was read into `out`."""
    with _workspace(settings) as (db, finder):
        parts, notes = read_all(db, finder.in_folder(folder), finder.scratch)
        notes += [(name, "Not read, as the settings say.") for name in finder.ignored]
        parts, balanced = _sound_rows(parts, settings, as_of)
        calendar = timeline.settle(parts, period, as_of)
        parts += balances.derived(balanced, calendar) if balanced else []
        backdated = _on_plan_date(parts, calendar.plan_date, as_of)

        built = {name: finder.scratch / f"{name}.parquet" for name in TABLES}
        # Demand goes last, when the other tables have given back their memory.
        for name in sorted(TABLES, key=lambda name: name == "demand"):
            own = [part for part in feeding(parts, name) if part.used or name != "demand"]
            tables.write(db, name, own, calendar, built[name])
        given = {
            "backdated": backdated,
            "stock_given": any(part.used for part in feeding(parts, "stock")),
            "open_orders_given": bool(feeding(parts, "open_orders")),
            "stockouts_given": any(part.read or part.aside for part in feeding(parts, "stockouts")),
        }
        reports = quality.reports(parts, notes + unmatched(db, parts, built))
        last_total = {"last_total_from": timeline.last_total_from(parts, calendar)}
        reports["data_span"] = pl.DataFrame([calendar.row() | last_total | given])
        reports["restatements"] = returns.restatements(db)
        out.mkdir(parents=True, exist_ok=True)
        for path in built.values():
            shutil.move(path, out / path.name)
    for name, report in reports.items():
        report.write_parquet(out / f"{name}.parquet")


def read_file(path: Path, settings: InputSettings) -> tuple[pl.DataFrame, list[str]]:
    """The rows of one file under the contract's column names, and notes on how it was read.

    A file that feeds several tables, as a ledger does, shows its demand, or else the first of the others.
    """
    with _workspace(settings) as (db, finder):
        parts, notes = read_all(db, finder.at(path), finder.scratch, guess=True)
        parts, _ = _sound_rows(parts, settings, None)
        own = [part for part in parts if not part.aside]
        shown = next((found for name in TABLES if (found := feeding(own, name))), None)
        said = quality.in_words(quality.reports(parts, notes))
        if not shown:
            raise InputError("\n".join([f"{path.name} holds no rows for any table.", *said]))
        return tables.as_read(shown), said


@contextmanager
def _workspace(settings: InputSettings) -> Iterator[tuple[Db, Finder]]:
    with TemporaryDirectory(prefix="restock-") as folder, connect() as db:
        db.execute(f"SET temp_directory = {literal(folder + '/spill')}")
        db.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
        yield db, Finder(settings, Path(folder))


def _sound_rows(
    parts: list[Part], settings: InputSettings, as_of: date | None
) -> tuple[list[Part], Part | None]:
    """Leaves each part with sound rows that no other has. Also gives a ledger whose balances are known."""
    exports = feeding(parts, "ledger")
    for part in exports:
        ledgers.classify(part)
    units.convert(parts)
    for part in parts:
        if part.name in TABLES:
            validate(part)
    quality.stop_if_unsound(parts, settings.max_rejected)

    remove_overlaps(exports, settings.overlap)
    balanced = balances.track(exports, as_of)
    parts = parts + [each for part in exports for each in ledgers.split(part)]
    reject_strays(feeding(parts, "demand"))
    quality.stop_if_unsound(parts, settings.max_rejected)
    for name in TABLES:
        remove_overlaps(feeding(parts, name), settings.overlap)
    return parts, balanced


def _on_plan_date(parts: list[Part], plan_date: date, as_of: date | None) -> bool:
    """Takes out what was unknown on an `as_of` date, and says if anything was. Dates the orders that had none."""
    filed = {part.name for part in parts if part.used and not part.aside and not part.layout.format}
    for part in parts:
        if as_of and part.name in ("demand", "stockouts", "receipts"):
            part.ignore(f"date >= '{plan_date if part.name == 'demand' else as_of}'", LATER)
        if as_of and part.name == "deliveries":
            part.ignore(f"coalesce(received_date, promised_date, order_date) >= '{as_of}'", LATER)
        if part.layout.due_in is not None:
            part.redefine(due_date=f"DATE '{plan_date}' + {part.layout.due_in}")
        if part.layout.format and part.name == "customer_orders":
            part.redefine(due_date=f"coalesce(due_date, DATE '{plan_date}')")
        # A table's own file outranks what another file says of it in passing.
        if part.name in filed - {"demand", "items"} and (part.aside or part.layout.format):
            part.ignore("true", f"{part.name} has a file of its own")
    return any(part.ignored.get(LATER) for part in parts)
