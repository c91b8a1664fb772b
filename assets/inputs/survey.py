"""Decides what each source is, and reads it."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from restock.assets.errors import InputError
from restock.assets.inputs import m5
from restock.assets.inputs.cleaning import clean
from restock.assets.inputs.layouts import Layout, asides, check, recognise, table_named, unknown_file
from restock.assets.inputs.parts import Part, some
from restock.assets.inputs.schemas import TABLES
from restock.assets.inputs.sheets import Sheet, candidates
from restock.assets.inputs.sources import Source
from restock.assets.inputs.sql import Db
from restock.assets.inputs.staging import stage

Notes = list[tuple[str, str]]
"""Pairs of file and message."""


def read_all(db: Db, sources: list[Source], scratch: Path, notes: Notes, guess: bool = False) -> list[Part]:
    """Every source as cleaned parts. With `guess`, a file of unknown name may be any table that it fits."""
    heads = {source.name: list(candidates(db, source)) for source in sources}
    for name, sheets in heads.items():
        if not sheets:
            raise InputError(f"{name} has no header and no rows. Export it again, or remove it.")
    kaggle = [sheets[0] for sheets in heads.values() if m5.role(sheets[0])]
    layouts = _identify(
        [sheets for sheets in heads.values() if not m5.role(sheets[0])], notes, guess, bool(kaggle)
    )
    calendar = m5.Calendar.read(db, kaggle)
    for sheet in kaggle:
        if m5.superseded(sheet, kaggle):
            notes.append((sheet.source.name, "Not read: the other M5 files hold all that it does."))
        elif m5.role(sheet) != "calendar":
            layouts.append(m5.layout(sheet, calendar))

    feeds = Counter("demand" if layout.format else layout.name for layout in layouts)
    parts = []
    for layout in layouts:
        for each in (layout, *asides(layout)):
            parts.append(part := stage(db, each, scratch, alone=feeds[each.name] == 1))
            clean(part)
        parts[-1].notes += _unread(layout) if not asides(layout) else []
    return parts + ([calendar.events(db, parts)] if calendar else [])


def _identify(heads: list[list[Sheet]], notes: Notes, guess: bool, has_demand: bool) -> list[Layout]:
    found: list[tuple[list[Sheet], Layout | None]] = []
    for sheets in heads:
        source = sheets[0].source
        found.append((sheets, recognise(sheets, source.settings.table or table_named(source.name))))
    whole = [layout for _, layout in found if layout and not layout.missing]
    has_demand |= any(layout.name in ("demand", "ledger") and _has_rows(layout) for layout in whole)
    unknown = sum(layout is None for _, layout in found)

    layouts = []
    for sheets, layout in found:
        source = sheets[0].source
        beside = [each for each in whole if source.workbook and each.sheet.source.workbook == source.workbook]
        if beside and not (layout and (not layout.missing or _names_itself(source))):
            notes.append((source.name, "Not read: this sheet is not a table that restock knows."))
            continue
        if not layout and (guess or (unknown == 1 and not has_demand)):
            layout = next(_fitting(sheets, list(TABLES) if guess else ["demand"]), None)
            notes += [(source.name, f"Read as {layout.name}, by its headers.")] if layout else []
        if not layout:
            raise unknown_file(source)
        check(layout)
        for other in beside:
            if (
                other.name == layout.name
                and bool(other.periods) > bool(layout.periods)
                and not source.settings.table
            ):
                raise InputError(
                    f"{other.sheet.source.name} may be a summary of {source.name}, and would be counted twice. Under "
                    f'{other.sheet.source.section} in restock.toml, set table = "ignore" if it is.'
                )
        layouts.append(layout)
    return layouts


def _has_rows(layout: Layout) -> bool:
    return bool(layout.sheet.types) or any(map(any, layout.sheet.cells()))


def _names_itself(worksheet: Source) -> bool:
    return bool(worksheet.settings.table is None and table_named(worksheet.name.rpartition("/")[2]))


def _fitting(sheets: list[Sheet], names: list[str]) -> Iterator[Layout]:
    """The tables that a file fits, those that explain most of its columns first."""
    layouts = (layout for name in names if (layout := recognise(sheets, name)) and not layout.missing)
    return iter(sorted(layouts, key=lambda each: -len(each.columns) - len(each.periods)))


def _unread(layout: Layout) -> list[str]:
    """Says what was taken for what, where that is not plain from the headers."""
    header = layout.sheet.header
    if layout.format:
        return [f"Read as {layout.format.name}."]
    read = {*layout.columns.values(), *layout.periods, *layout.others.values()}
    unread = [text for index, text in enumerate(header) if text and index not in read]
    taken = [
        f"{name} from {header[index]!r}" for name, index in layout.columns.items() if header[index] != name
    ]
    return (
        [f"Columns not read: {some(unread)}." + f" Took {', '.join(taken)}." * bool(taken)] if unread else []
    )
