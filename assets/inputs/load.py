"""From a folder of input files to one clean Parquet file per table."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from restock.assets.database import connect
from restock.assets.errors import InputError
from restock.assets.inputs import balances, demand, ledgers, quality, tables, timeline
from restock.assets.inputs.cleaning import convert_units, validate
from restock.assets.inputs.limits import within
from restock.assets.inputs.matches import unmatched
from restock.assets.inputs.overlaps import keep_latest_count, remove_overlaps
from restock.assets.inputs.parts import Part, union
from restock.assets.inputs.schemas import TABLES
from restock.assets.inputs.settings import InputSettings, matches
from restock.assets.inputs.sources import Finder
from restock.assets.inputs.sql import Db, literal, one
from restock.assets.inputs.survey import Notes, read_all
from restock.models.periods import PeriodName

_TEXT = pl.String
_REPORTS: dict[str, dict[str, type[pl.DataType]]] = {
    "rejected_rows": {"file": _TEXT, "line": pl.Int64, "reason": _TEXT},
    "data_quality": {"file": _TEXT, "table": _TEXT, "outcome": _TEXT, "reason": _TEXT, "rows": pl.Int64},
    "input_notes": {"file": _TEXT, "message": _TEXT},
    "input_files": {"table": _TEXT, "file": _TEXT},
    "timeline": {"period": _TEXT, "week_start": pl.Int64, "first_date": pl.Date, "plan_date": pl.Date}
    | dict.fromkeys(("stock_given", "open_orders_given", "stockouts_given"), pl.Boolean),
}


def load(
    folder: Path, out: Path, settings: InputSettings, period: PeriodName | None, as_of: date | None
) -> None:
    """Writes every input table, the timeline and the account of what was read into `out`."""
    with _workspace(settings) as (db, finder, scratch):
        sources = list(finder.in_folder(folder))
        for pattern, section in settings.files.items():
            if section.table != "ignore" and not any(matches(name, pattern) for name in finder.seen):
                raise InputError(
                    f'[input.files."{pattern}"] in restock.toml matches no file in inputs/. Correct or remove it.'
                )
        notes = [(name, "Not read, as the settings say.") for name in finder.ignored]
        parts = read_all(db, sources, scratch, notes)
        parts, balanced = _sort_rows(parts, settings, as_of)
        calendar = _settle_calendar(parts, settings, period, as_of)
        parts += balances.derived(balanced, calendar) if balanced else []
        parts = _up_to(parts, calendar, as_of)

        feeding = {name: [part for part in parts if part.name == name] for name in TABLES}
        sales = [part for part in feeding["demand"] if part.used]
        frames = {}
        for name, own in feeding.items():
            query = (
                demand.totals(sales, calendar, notes)
                if name == "demand"
                else tables.combined(name, own, calendar)
            )
            frames[name] = db.sql(
                f"FROM ({query}) ORDER BY {'item, location, date' if name == 'demand' else 'ALL'}"
            ).pl()
        series = frames["demand"].select(pl.struct("item", "location").rle_id().max()).item() + 1
        periods = int(calendar.period.index(calendar.plan_date) - calendar.period.index(calendar.first_date))
        within("demand", "series x periods", series * periods, "Set a longer period, or split the catalogue.")

        notes += unmatched([part for part in parts if part.name in TABLES])
        given = (frames["stock"].height > 0, bool(feeding["open_orders"]), bool(feeding["stockouts"]))
        reports: dict[str, Sequence[tuple[object, ...]]] = {
            "rejected_rows": quality.rejected_rows(parts),
            "data_quality": quality.account(parts),
            "input_notes": list({*notes, *((part.file, note) for part in parts for note in part.notes)}),
            "input_files": list(
                {(part.name, part.file) for part in parts if part.name in TABLES and part.used}
            ),
            "timeline": [
                (
                    calendar.period.name,
                    calendar.period.week_start,
                    calendar.first_date,
                    calendar.plan_date,
                    *given,
                )
            ],
        }
    for name, rows in reports.items():
        frames[name] = pl.DataFrame(rows, _REPORTS[name], orient="row").sort(pl.all())
    out.mkdir(parents=True, exist_ok=True)
    for name, frame in frames.items():
        # One chunk, so that the bytes do not depend on how threads shared the work.
        frame.rechunk().write_parquet(out / f"{name}.parquet", compression="lz4", row_group_size=1 << 19)


def read_file(path: Path, settings: InputSettings) -> tuple[pl.DataFrame, list[str]]:
    """The rows of one file under the contract's column names, and notes on how it was read.

    A file that feeds several tables, as a ledger does, shows its demand, or else the first of the others.
    """
    with _workspace(settings) as (db, finder, scratch):
        notes: Notes = []
        if not path.exists():
            raise InputError(f"{path} does not exist.")
        sources = list(finder.in_file(_name_in_project(path), path))
        parts, _ = _sort_rows(read_all(db, sources, scratch, notes, guess=True), settings, None)
        _reject_strays(parts)
        quality.stop_if_unsound(parts, settings.max_rejected)
        name = next(
            (name for name in TABLES if any(part.name == name and not part.aside for part in parts)), None
        )
        if not name:
            raise InputError(f"{path.name} holds no rows for any table.")
        shown = [part for part in parts if part.name == name and not part.aside]
        rows, _ = tables.with_others(shown)
        frame = db.sql(
            f"SELECT * EXCLUDE (_part, _origin) FROM {rows} ORDER BY _part, _origin, {TABLES[name].key[-1]}"
        ).pl()
        notes += [(part.file, note) for part in parts for note in part.notes]
        notes += [
            (file, f"{count:,} rows {outcome}" + (f" ({reason})" if reason else f" for {table}"))
            for file, table, outcome, reason, count in quality.account(parts)
        ]
        notes += [(f"{file}, line {line}", reason) for file, line, reason in quality.rejected_rows(parts)]
    kept = [
        each.name
        for each in frame
        if each.count() or TABLES[name].fields.get(each.name, TABLES["demand"].fields["item"]).required
    ]
    return frame.select(kept), [f"{where}: {note}" for where, note in notes]


def _name_in_project(path: Path) -> str:
    inputs = next((folder for folder in path.absolute().parents if folder.name == "inputs"), None)
    return path.absolute().relative_to(inputs).as_posix() if inputs else path.name


@contextmanager
def _workspace(settings: InputSettings) -> Iterator[tuple[Db, Finder, Path]]:
    with TemporaryDirectory(prefix="restock-") as folder, connect() as db:
        db.execute(
            f"SET temp_directory = {literal(folder + '/spill')}; SET TimeZone = 'UTC'; SET enable_progress_bar = false"
        )
        yield db, Finder(settings, Path(folder)), Path(folder)


def _sort_rows(
    parts: list[Part], settings: InputSettings, as_of: date | None
) -> tuple[list[Part], Part | None]:
    """Leaves each part with sound rows that no other has. Also gives the ledger whose balances are known."""
    exports = [part for part in parts if part.layout.format]
    for part in exports:
        ledgers.classify(part)
    convert_units(parts)
    for part in parts:
        if not part.layout.format:
            validate(part)
        if part.name == "stock":
            keep_latest_count(part)
        if part.name == "demand":
            demand.ignore_corrections(part)
    quality.stop_if_unsound(parts, settings.max_rejected)
    for name in ("ledger", *TABLES):
        remove_overlaps([part for part in parts if part.name == name], settings.overlap)
    balanced = balances.track(exports, as_of)
    for part in exports:
        ledgers.report_unknown(part)
    return parts + [each for part in exports for each in ledgers.split(part)], balanced


def _reject_strays(parts: list[Part]) -> list[tuple[Part, Counter[date]]]:
    """Rejects demand with a mistyped year, and gives the rows by date of each part that still has some."""
    dated = [(part, timeline.rows_by_date(part)) for part in parts if part.name == "demand"]
    if not (rows := sum((own for _, own in dated), Counter[date]())):
        return []
    first, last = timeline.believable(rows)
    for part, own in dated:
        strays = [day for day in own if not first <= day <= last]
        if strays:
            part.reject(
                f"quantity IS NOT NULL AND date NOT BETWEEN '{first}' AND '{last}'",
                "date is far from all the others",
                "date",
            )
        for day in strays:
            del own[day]
        part.ignore(
            f"quantity IS NULL AND date NOT BETWEEN '{first}' AND '{last}'", "blank, outside the history"
        )
    return [(part, own) for part, own in dated if own]


def _settle_calendar(
    parts: list[Part], settings: InputSettings, period: PeriodName | None, as_of: date | None
) -> timeline.Timeline:
    dated = _reject_strays(parts)
    quality.stop_if_unsound(parts, settings.max_rejected)
    if not dated:
        raise InputError(
            "There is no demand in inputs/. Add demand.csv with the columns date, item and quantity, or an ERP export."
        )
    items = [part for part in parts if part.name == "items"]
    shortest = (
        one(parts[0].db, f"SELECT min(shelf_life_days) FROM {union(items, 'shelf_life_days')}")[0]
        if items
        else None
    )
    perishable = shortest is not None and shortest <= timeline.SHORT_SHELF_LIFE_DAYS
    return timeline.settle([part for part, _ in dated], [own for _, own in dated], period, as_of, perishable)


def _up_to(parts: list[Part], calendar: timeline.Timeline, as_of: date | None) -> list[Part]:
    """The parts that count on the plan date."""
    own = {part.name for part in parts if part.used and not part.aside and not part.layout.format}
    kept = []
    for part in parts:
        if as_of and part.name in ("demand", "stockouts", "receipts"):
            part.ignore(f"date >= '{as_of}'", "on or after the as-of date")
        if part.layout.due_in is not None:
            part.redefine(due_date=f"DATE '{calendar.plan_date}' + {part.layout.due_in}")
        if part.layout.format and part.name == "customer_orders":
            part.redefine(due_date=f"coalesce(due_date, DATE '{calendar.plan_date}')")
        # A table's own file outranks what another file says of it in passing.
        if part.name in own - {"demand", "items"} and (part.aside or part.layout.format):
            part.ignore("true", f"{part.name} has a file of its own")
            if part.aside:
                continue
        kept.append(part)
    return kept
