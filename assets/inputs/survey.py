"""Decides what each source is, and reads it."""

from collections import Counter
from pathlib import Path

from restock.assets.errors import InputError
from restock.assets.inputs import m5
from restock.assets.inputs.cleaning import clean
from restock.assets.inputs.layouts import Layout, asides, check, recognise
from restock.assets.inputs.names import misleads, some, table_named
from restock.assets.inputs.parts import Notes, Part
from restock.assets.inputs.schemas import TABLES
from restock.assets.inputs.sheets import Sheet, candidates
from restock.assets.inputs.sources import Source
from restock.assets.inputs.sql import Db
from restock.assets.inputs.staging import stage


def read_all(db: Db, sources: list[Source], scratch: Path, guess: bool = False) -> tuple[list[Part], Notes]:
    """Every source as typed parts. With `guess`, a file of unknown name may be any table that it fits."""
    heads = [candidates(db, source) for source in sources]
    kaggle = [sheets[0] for sheets in heads if m5.role(sheets[0])]
    layouts, notes = _identify([sheets for sheets in heads if not m5.role(sheets[0])], guess, bool(kaggle))
    calendar = m5.Calendar.read(db, kaggle)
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
        notes += [(layout.sheet.source.name, note) for note in _choices(readings)]
        for each in readings:
            parts.append(stage(db, each, scratch, alone=feeds[each.name] < 2))
            clean(parts[-1])
    return parts + ([calendar.events(db, parts)] if calendar else []), notes


def _identify(heads: list[list[Sheet]], guess: bool, has_demand: bool) -> tuple[list[Layout], Notes]:
    found = [
        (sheets, recognise(sheets, sheets[0].source.settings.table or table_named(sheets[0].source.name)))
        for sheets in heads
    ]
    whole = [layout for _, layout in found if layout and not layout.missing]
    has_demand |= any(layout.name in ("demand", "ledger") and layout.sheet.has_rows() for layout in whole)
    # Where there is no demand, one file of unknown name can only be that.
    unknown = {sheets[0].source.workbook or sheets[0].source.name for sheets, layout in found if not layout}
    possible = list(TABLES) if guess else ["demand"] * (len(unknown) == 1 and not has_demand)
    notes = []
    for index, (sheets, layout) in enumerate(found):
        if not layout and (fitting := _best_fit(sheets, possible)):
            notes.append((fitting.sheet.source.name, f"Read as {fitting.name}, by its headers."))
            found[index] = (sheets, fitting)
            whole.append(fitting)

    layouts = []
    for sheets, layout in found:
        source = sheets[0].source
        beside = [each for each in whole if source.workbook and each.sheet.source.workbook == source.workbook]
        if beside and (not layout or (layout.missing and not _meant_as_table(layout))):
            notes.append((source.name, "Not read: this sheet is not a table that restock knows."))
        elif layout:
            check(layout)
            _refuse_summary(layout, beside)
            layouts.append(layout)
        else:
            raise InputError(
                f"{source.name}: restock cannot tell what this file holds. Start its name with one of "
                f'{", ".join(TABLES)}; or set table = "demand" (or another, or "ignore") under {source.section}.'
            )
    return layouts, notes


def _best_fit(sheets: list[Sheet], names: list[str]) -> Layout | None:
    """The table that explains most of a file's columns."""
    if misleads(sheets[0].source.name):
        return None
    layouts = (layout for name in names if (layout := recognise(sheets, name)) and not layout.missing)
    return max(layouts, key=lambda each: len(each.columns) + len(each.periods), default=None)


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
    if layout.format:
        return [f"Read as {layout.format.name}."]
    read = {i for each in readings for i in (*each.columns.values(), *each.periods, *each.others.values())}
    unread = [text for index, text in enumerate(header) if text and index not in read]
    taken = [f"{name} from {header[i]}" for name, i in layout.columns.items() if header[i].lower() != name]
    return (
        [f"Columns not read: {some(unread)}." + f" Took {', '.join(taken)}." * bool(taken)] if unread else []
    )
