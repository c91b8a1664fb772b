"""Decides what each source is, and reads it."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from restock.assets.common.errors import InputError
from restock.assets.ingest.detection import copies
from restock.assets.ingest.detection.headers import is_vague
from restock.assets.ingest.detection.layout_checks import check_columns
from restock.assets.ingest.detection.layouts import Layout, asides, recognise
from restock.assets.ingest.detection.names import misleads, some, table_named
from restock.assets.ingest.detection.unread import refuse_unread
from restock.assets.ingest.erp import m5
from restock.assets.ingest.parsing.cleaning import clean
from restock.assets.ingest.parsing.parts import Notes, Part
from restock.assets.ingest.parsing.sql import Db
from restock.assets.ingest.parsing.staging import stage
from restock.assets.ingest.schema.schemas import TABLES
from restock.assets.ingest.sources.discovery import Source
from restock.assets.ingest.sources.sheets import Sheet, candidates

Head = list[Sheet]
"""The rows of one source that may be its header."""

# A list of purchase orders has all the columns of demand, and demand may have the stock beside it.
_BY_HEADERS = ("open_orders", "bom", "demand", "stock", "items")


def read_all(
    db: Db, sources: list[Source], scratch: Path, beside: Iterable[Source] = (), queried: Iterable[str] = ()
) -> tuple[list[Part], Notes]:
    """Every source as typed parts. Sources `beside` them and `queried` tables only bear on what each is taken for."""
    heads = [candidates(db, source) for source in sources]
    kaggle = [sheets[0] for sheets in heads if m5.role(sheets[0])]
    for source in beside:
        with suppress(InputError):
            heads.append(candidates(db, source))
    held = {*queried, *["demand"] * any(m5.role(sheets[0]) for sheets in heads)}
    layouts, notes = _identify([sheets for sheets in heads if not m5.role(sheets[0])], held, sources)
    calendar = m5.Calendar.read(kaggle)
    for sheet in kaggle:
        if m5.superseded(sheet, kaggle):
            notes.append((sheet.source.name, "Not read: the other M5 files hold all that it does."))
        elif m5.role(sheet) != "calendar":
            layouts.append(m5.layout(sheet, calendar))

    feeds = Counter(
        "demand" if layout.format else layout.name for layout in layouts if layout.sheet.has_rows()
    )
    parts = []
    for layout in layouts:
        readings = [layout, *asides(layout)]
        refuse_unread(readings)
        notes += [(layout.sheet.source.name, note) for note in _choices(readings)]
        for each in readings:
            parts.append(stage(db, each, scratch, alone=feeds[each.name] < 2))
            clean(parts[-1])
    return parts + ([calendar.events(db, parts)] if calendar else []), notes


def _identify(heads: list[Head], held: set[str], wanted: list[Source]) -> tuple[list[Layout], Notes]:
    found = [
        recognise(head, head[0].source.settings.table or table_named(head[0].source.name)) for head in heads
    ]
    whole = [layout for layout in found if layout and not layout.missing]
    held = held | {"demand" if each.format else each.name for each in whole if each.sheet.has_rows()}
    # A file of unknown name is known by its headers, if no other file holds that table or could.
    guesses = {
        index: guess for index, head in enumerate(heads) if not found[index] and (guess := _guess(head))
    }
    claims = {(each.name, each.sheet.source.workbook or each.sheet.source.name) for each in guesses.values()}
    notes = []
    for index, guess in guesses.items():
        if guess.name not in held and sum(name == guess.name for name, _ in claims) == 1:
            found[index] = guess
            whole.append(guess)
            notes += [(guess.sheet.source.name, f"Read as {guess.name}, by its headers.")] * (
                guess.sheet.source in wanted
            )

    layouts, names = [], {source.name for source in wanted}
    for head, layout in zip(heads, found, strict=True):
        if (source := head[0].source).name not in names:
            continue
        beside = [each for each in whole if source.workbook and each.sheet.source.workbook == source.workbook]
        if beside and (not layout or (layout.missing and not _meant_as_table(layout))):
            notes.append((source.name, "Not read: this sheet is not a table that restock knows."))
        elif not layout:
            raise _unknown(head)
        elif not source.settings.table and (newer := copies.successor(layout, whole)):
            notes.append((source.name, f"Not read: by its name, it is an older copy of {newer}."))
        else:
            check_columns(layout)
            _refuse_summary(layout, beside)
            layouts.append(layout)
    return layouts, notes


def _fitting(head: Head, names: Iterable[str]) -> Iterator[Layout]:
    """The tables of which a file has all the required columns."""
    return (layout for name in names if (layout := recognise(head, name)) and not layout.missing)


def _guess(head: Head) -> Layout | None:
    """The table that a file's headers show it to be."""
    for layout in () if misleads(head[0].source.name) else _fitting(head, _BY_HEADERS):
        telling = {
            name for name in layout.columns if not is_vague(layout.table.fields[name], layout.heading(name))
        }
        if layout.name == "demand" or any(telling >= set(columns) for columns in layout.table.known_by):
            return layout
    return None


def _unknown(head: Head) -> InputError:
    fitting = sorted(_fitting(head, TABLES), key=lambda each: -len(each.columns) - len(each.periods))
    if misleads(head[0].source.name):
        fitting = [layout for layout in fitting if layout.name not in ("demand", "stock")]
    choices = {
        f'table = "{each.name}"': f"if it holds: {each.table.description.partition(';')[0].lower()}"
        for each in fitting[:4]
        if len(each.columns) + len(each.periods) > 1
    }
    return head[0].source.unsettled(
        f"restock cannot tell what this file holds. Start its name with one of {', '.join(TABLES)}.",
        choices | {'table = "ignore"': "if it is none of those"},
    )


def _meant_as_table(worksheet: Layout) -> bool:
    """A sheet that is named for a table, or lacks just one of several columns, is faulty and not a remark."""
    named = table_named(worksheet.sheet.source.name.rpartition("/")[2])
    return bool(named) or (len(worksheet.missing) == 1 and "date" in worksheet.columns)


def _refuse_summary(layout: Layout, beside: list[Layout]) -> None:
    source = layout.sheet.source
    for other in beside:
        if other.name == layout.name and layout.periods and not other.periods and not source.settings.table:
            raise InputError(
                f"{source.name} may be a summary of {other.sheet.source.name}, and would be counted twice. "
                f'Set table = "ignore", or else table = "{layout.name}", under {source.section}.'
            )


def _choices(readings: list[Layout]) -> list[str]:
    """Says what was taken for what, where a file has more columns than were needed."""
    layout = readings[0]
    header = layout.sheet.header
    if layout.listing:
        return [f"Read as {layout.listing.name}."]
    if known := layout.format:
        lacking = (advice for name, advice in known.advice.items() if name not in layout.columns)
        return [f"Read as {known.name}.", *lacking]
    read = {i for each in readings for i in (*each.columns.values(), *each.periods, *each.others.values())}
    unread = [text for index, text in enumerate(header) if text and index not in read]
    taken = [f"{name} from {header[i]}" for name, i in layout.columns.items() if header[i].lower() != name]
    return (
        [f"Columns not read: {some(unread)}." + f" Took {', '.join(taken)}." * bool(taken)] if unread else []
    )
