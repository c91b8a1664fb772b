"""Refuses a layout that lacks a column, or that leaves one unread which could change the plan."""

import re
from collections import Counter
from difflib import get_close_matches

from restock.assets.errors import InputError
from restock.assets.inputs import measures, pivots
from restock.assets.inputs.dates import is_date
from restock.assets.inputs.declarations import Column
from restock.assets.inputs.glossary import plain, resembles, terms
from restock.assets.inputs.headers import BRACKETED, split_unit
from restock.assets.inputs.layouts import Layout
from restock.assets.inputs.names import header_key, some
from restock.assets.inputs.numbers import is_money, parse_flag
from restock.assets.inputs.schemas import TABLES
from restock.assets.inputs.sources import toml

_MONEY = "value|currency|price|cost"


def check(layout: Layout) -> None:
    """Stops if the settings name what is not there, or if a column is missing, repeated or misspelt."""
    sheet, source = layout.sheet, layout.sheet.source
    settings = source.settings
    known = {*layout.table.fields, *(TABLES["items"].fields if layout.periods else ())}
    for header in (
        *filter(None, settings.columns.values()),
        *settings.only,
        *settings.skip,
        *settings.incoming,
        *settings.attributes,
        *(header for header in settings.column_units if header not in known),
    ):
        sheet.position(header)
    if unknown := sorted(set(settings.columns) - known):
        raise InputError(
            f"{source.section}: {layout.name} has no {unknown[0]}. It has {', '.join(sorted(known))}."
        )
    if layout.missing:
        raise _missing(layout)
    keys = [layout.periods.get(index) or header_key(text) for index, text in enumerate(sheet.header)]
    repeated = {key for key, count in Counter(keys).items() if key and count > 1}
    for index in () if layout.format or layout.listing else (*layout.columns.values(), *layout.periods):
        if keys[index] in repeated:
            raise InputError(f"{sheet.place}: two columns are headed {sheet.header[index]!r}. Rename one.")
    absent = {plain(column.name): column for column in _absent(layout) if column in layout.table.columns}
    for header in layout.others if layout.table.strict else ():
        for near in get_close_matches(plain(header), absent, n=1, cutoff=0.88):
            if header not in settings.attributes:
                raise source.unsettled(
                    f"is the column {header!r} meant to be {absent[near].name}?",
                    _reading(absent[near], header) | source.as_attribute(header),
                )


def _missing(layout: Layout) -> InputError:
    sheet, column = layout.sheet, layout.missing[0]
    if layout.name == "demand" and "date" in layout.missing and pivots.is_measured(sheet.header):
        return InputError(
            f"{sheet.place}: its periods hold money or a forecast, and not units sold: {sheet.listed()}. "
            f'Export the quantities, or set table = "ignore" under {sheet.source.section}.'
        )
    export = f" from these {known.name}" if (known := layout.format or layout.listing) else ""
    return InputError(
        f"{sheet.place}: the column {column} is missing{export}. The columns are: {sheet.listed()}. "
        f'Add it, or set columns.{column} = "its header" under {sheet.source.section}.'
    )


def _absent(layout: Layout) -> list[Column]:
    """The columns that the file lacks, and of which the settings say nothing."""
    named = {*layout.given, *layout.sheet.source.settings.columns}
    return [column for column in layout.table.fields.values() if column.name not in named]


def refuse_unread(readings: list[Layout]) -> None:
    """Stops at a column that no reading of a file uses, if its header and cells look like one that matters."""
    layout = readings[0]
    sheet, source = layout.sheet, layout.sheet.source
    if layout.format or layout.listing:
        return
    settled = {index for each in readings for index in (*each.columns.values(), *each.periods)}
    settled |= {
        sheet.position(h) for h in (*source.settings.attributes, *source.settings.only, *source.settings.skip)
    }
    open_ = _absent(layout)
    if layout.name == "demand" and layout.periods:
        open_ += _absent(readings[1]) if readings[1:] else TABLES["items"].fields.values()
    # A lead time may come in parts, so a second one matters too.
    parts = [column for column in layout.table.columns if column.measure == "time" and column not in open_]
    parts = [column for column in parts if column.name not in source.settings.columns]
    for index, header in sheet.labels.items():
        fitting = [column for column in (*open_, *parts) if resembles(header, column.resembles)]
        alike = [
            c
            for c in fitting
            if index not in settled and any(_matters(c, header, x) for x in sheet.column(index))
        ]
        if not alike:
            continue
        choices: dict[str, str] = {}
        for column in (column for column in alike if column in open_):
            if column.measure == "money" or not resembles(header, _MONEY):
                choices |= _reading(column, header)
        if layout.table.statuses and layout.table.statuses.flag(header):
            choices[f"columns.status = {toml(header)}"] = "if it holds yes and no"
        first = next(cell for cell in sheet.column(index) if _matters(alike[0], header, cell))
        raise source.unsettled(
            f"the column {header!r} (such as {first[:40]!r}) was not read, but looks like "
            f"{some([column.name for column in alike])} and could change the plan.",
            choices | source.as_attribute(header),
        )


def _matters(column: Column, header: str, cell: str) -> bool:
    """Whether a cell could be a value of the column, and one that makes a difference."""
    if column.measure == "unit":
        unit = measures.unit_named(cell)
        named = measures.is_known(unit) or (
            terms(header) & {"uom", "measure"} and re.search(r"[^\W\d]", cell)
        )
        return bool(named) and unit != measures.EACH
    if column.type == "date":
        return is_date(cell)
    if column.type == "number":
        no_effect = parse_flag(cell) is False or (column.above == 0 and parse_flag(cell))
        numeric = re.match(r"\W*\d", cell) and not (is_money(cell) and column.measure != "money")
        return bool(numeric) and not no_effect and not re.fullmatch(r"0[.,]0+", cell)
    return True


def _reading(column: Column, header: str) -> dict[str, str]:
    """The choice that reads a header as a column."""
    holds = column.description[0].lower() + column.description[1:]
    line = f"columns.{column.name} = {toml(header)}"
    # A unit that is not known must not be lost on the way.
    unit = BRACKETED.fullmatch(header) if column.measure in ("quantity", "time") else None
    if unit and not split_unit(column, header)[1]:
        line += f"\ncolumn_units.{toml(header)} = {toml(unit[2])}"
    return {line: f"if it holds: {holds}"}
