"""From a folder of input files to one clean Parquet file per table."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from restock.assets.common.database import connect
from restock.assets.common.errors import InputError
from restock.assets.ingest.assembly import data_span, returns, tables
from restock.assets.ingest.assembly.overlaps import remove_overlaps
from restock.assets.ingest.detection import copies
from restock.assets.ingest.detection.names import table_named
from restock.assets.ingest.detection.readings import read_all
from restock.assets.ingest.erp import balances, ledgers, transit
from restock.assets.ingest.meaning import (
    boms,
    calendars,
    scales,
    spans,
    statuses,
    units,
    usable_stock,
    variants,
)
from restock.assets.ingest.parsing.date_outliers import reject_outliers
from restock.assets.ingest.parsing.parts import LATER, Part, feeding, union
from restock.assets.ingest.parsing.sql import Db, literal
from restock.assets.ingest.parsing.validation import validate
from restock.assets.ingest.quality import row_counts
from restock.assets.ingest.quality.matches import unmatched
from restock.assets.ingest.schema.schemas import TABLES
from restock.assets.ingest.schema.settings import InputSettings
from restock.assets.ingest.sources.discovery import Finder
from restock.models.numerics.periods import PeriodName


def load(
    folder: Path, out: Path, settings: InputSettings, period: PeriodName | None, as_of: date | None
) -> None:
    """Writes every input table, the span of the demand and the account of what was read into `out`."""
    with _workspace(settings) as (db, finder):
        parts, notes = read_all(db, finder.in_folder(folder), finder.scratch)
        notes += finder.passed_over
        parts, balanced = _sound_rows(parts, settings, as_of)
        calendars.split_long_totals(feeding(parts, "demand"), as_of)
        calendar = data_span.calendar_of(parts, period, as_of)
        parts += balances.derived(balanced, calendar) if balanced else []
        backdated = _on_plan_date(parts, calendar.plan_date, as_of)
        boms.explode_phantoms(parts, calendar.plan_date)
        _complete(parts, as_of)
        parts += _supplier_lead_times(parts)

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
        reports = row_counts.reports(parts, notes + unmatched(db, parts, built))
        last_total = {"last_total_from": data_span.last_total_from(parts, calendar)}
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
        sources, beside = finder.at(path)
        queried = filter(None, (query.table or table_named(name) for name, query in settings.sql.items()))
        parts, notes = read_all(db, sources, finder.scratch, beside, queried)
        files = {part.file for part in parts}
        # The other files tell the sizes of units, an item's variants, and what stock is reserved for.
        if beside and any(
            units.names_units(p)
            or variants.has_variants(p)
            or (p.name == "stock" and "reserved" in p.layout.columns)
            for p in parts
        ):
            parts, _ = read_all(db, sources + beside, finder.scratch)
        parts, _ = _sound_rows(parts, settings, None)
        _complete(parts, None)
        parts = [part for part in parts if part.file in files]
        calendars.split_long_totals(feeding(parts, "demand"), None)
        notes += finder.passed_over
        own = [part for part in parts if not part.aside]
        shown = next((found for name in TABLES if (found := feeding(own, name))), None)
        said = row_counts.in_words(row_counts.reports(parts, notes))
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
    for part in parts:
        if part.name == "ledger":
            ledgers.classify(part)
        else:
            statuses.interpret(part)
            scales.rescale(part)
    ledgers.share_codes(parts)
    units.convert(parts)
    variants.separate(parts)
    for part in parts:
        if part.name in TABLES:
            validate(part)
    row_counts.stop_if_unsound(parts, settings.max_rejected)

    remove_overlaps(exports, settings.overlap)
    balanced = balances.track(exports, as_of)
    parts = parts + transit.open_transfers(exports, as_of)
    parts += [each for part in exports for each in ledgers.split(part)]
    for part in feeding(parts, "demand"):
        copies.drop_repeated_totals(part)
    reject_outliers(feeding(parts, "demand"))
    row_counts.stop_if_unsound(parts, settings.max_rejected)
    for name in TABLES:
        remove_overlaps(feeding(parts, name), settings.overlap)
    return parts, balanced


def _complete(parts: list[Part], as_of: date | None) -> None:
    """The last changes to the rows, after which they no longer stand one for each row of a file."""
    usable_stock.less_reserved(parts)
    for part in parts:
        spans.unroll(part, as_of)


def _supplier_lead_times(parts: list[Part]) -> list[Part]:
    """The lead time in `suppliers`, for each item that has none of its own."""
    suppliers = [part for part in feeding(parts, "suppliers") if "lead_time_days" in part.layout.columns]
    if not (suppliers and (items := feeding(parts, "items"))):
        return []
    rows = union(items, "item, location, supplier, lead_time_days")
    query = f"""SELECT item, location, max(terms.lead_time_days) AS lead_time_days
        FROM {rows} own JOIN {union(suppliers, "supplier, lead_time_days")} terms USING (supplier)
        WHERE item NOT IN (SELECT item FROM {rows} WHERE lead_time_days NOTNULL) GROUP BY ALL"""
    part = Part.create(items[0].db, suppliers[0].layout, "items", query)
    part.aside = True
    return [part]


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
