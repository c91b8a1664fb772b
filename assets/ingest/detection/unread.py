"""Stops at a column that is not read, but could change the plan."""

import re

from restock.assets.ingest.detection.glossary import plain, resembles, terms
from restock.assets.ingest.detection.headers import BRACKETED, split_unit
from restock.assets.ingest.detection.layouts import Layout
from restock.assets.ingest.meaning import measures
from restock.assets.ingest.parsing.dates import is_date
from restock.assets.ingest.parsing.numbers import is_money, parse_flag
from restock.assets.ingest.schema.declarations import Column
from restock.assets.ingest.schema.schemas import TABLES
from restock.assets.ingest.schema.vocabularies import UNKNOWN
from restock.assets.ingest.sources.discovery import toml

_NEVER = {
    "quantity": "value|currency|price|cost|percent",
    "share": "quantity|units",
    "money": "quantity|units",
}
"""Headers that are not offered for a column of each measure."""
_MEASUREMENTS = (
    "diameter|weight|volume|length|width|height|depth|dimensions|mm|cm|content|age|std|dev|variability"
)
_CLASSES = (
    "status|name|description|brand|family|segment|tier|collection|format|shape|payment|tender, "
    "category -document|order|transaction|line"
)
"""Headers of plain attributes, whatever other words they or their cells have."""
_MOST_STATUSES = 20
_FROM = r"(from|source|von|de|desde|origine?n?)(location|warehouse)?"
_TO = r"(to|destination|nach|vers|a|para|hasta|destino)(location|warehouse)?"


def absent_columns(layout: Layout) -> list[Column]:
    """The columns that the file lacks, with all that could stand in, and of which the settings say nothing."""
    named = {*layout.given, *layout.sheet.source.settings.columns}
    return [each for each in layout.table.fields.values() if named.isdisjoint((each.name, *each.stand_ins))]


def refuse_unread(readings: list[Layout]) -> None:
    """Stops at a column that no reading of a file uses, if it looks like one that could change the plan."""
    layout = readings[0]
    sheet, settings = layout.sheet, layout.sheet.source.settings
    if layout.format or layout.listing:
        return
    settled = {index for each in readings for index in (*each.columns.values(), *each.periods)}
    settled |= set(map(sheet.position, (*settings.attributes, *settings.only, *settings.skip)))
    absent = absent_columns(layout)
    if layout.name == "demand" and layout.periods:
        absent += absent_columns(readings[1]) if readings[1:] else TABLES["items"].fields.values()
    unread = sorted(sheet.labels.keys() - settled)
    if layout.name == "demand":
        _refuse_movements(layout, unread)
    _refuse_lone_minimum(layout)
    for index in unread:
        if not resembles(sheet.header[index], _MEASUREMENTS):
            _refuse_by_header(layout, index, absent)
        _refuse_by_statuses(layout, index)


def _refuse_movements(layout: Layout, unread: list[int]) -> None:
    """Stops at rows that go from one place to another, as purchases and transfers do besides sales."""
    sheet = layout.sheet
    headers = [sheet.header[index] for index in unread]
    source, target = (
        next((each for each in headers if re.fullmatch(end, plain(each))), None) for end in (_FROM, _TO)
    )
    if source and target and not all(map(is_date, sheet.sample(sheet.position(target)))):
        raise sheet.source.unsettled(
            f"the columns {source!r} and {target!r} look like those of stock movements, which are not all sales.",
            {f"only.{toml(target)} = [?]": "the places under that header that are customers"}
            | sheet.source.as_attribute(source, target),
        )


def _refuse_lone_minimum(layout: Layout) -> None:
    """Stops at a column headed just `Min`, unless a maximum or a smallest order beside it shows which it is."""
    source, header = layout.sheet.source, layout.heading("current_min")
    told = {
        "current_max",
        "max_stock",
        "min_order",
    } & layout.given or "current_min" in source.settings.columns
    if terms(header) == {"min"} and not told:
        fields = layout.table.fields
        raise source.unsettled(
            f"the column {header!r} may be the smallest order or the reorder point.",
            as_column(fields["min_order"], header) | as_column(fields["current_min"], header),
        )


def _refuse_by_header(layout: Layout, index: int, absent: list[Column]) -> None:
    """Stops at an unread column whose header and cells resemble those of one that is `absent`."""
    sheet, source, header = layout.sheet, layout.sheet.source, layout.sheet.header[index]
    # A lead time may come in parts, so a second one matters too.
    in_parts = (
        each for each in layout.table.columns if each.measure == "time" and each.name in layout.columns
    )
    examples = {
        column: example
        for column in (*absent, *(each for each in in_parts if each.name not in source.settings.columns))
        if resembles(header, column.resembles)
        and (example := next((cell for cell in sheet.column(index) if _matters(column, header, cell)), None))
    }
    if not examples:
        return
    choices: dict[str, str] = {}
    for column in examples:
        if column in absent and not resembles(header, _NEVER.get(column.measure or "", "")):
            choices |= as_column(column, header)
    if layout.table.statuses and layout.table.statuses.flag(header):
        choices[f"columns.status = {toml(header)}"] = "if it holds yes and no"
    raise source.unsettled(
        f"the column {header!r} (such as {min(examples.values())[:40]!r}) was not read, but looks like "
        f"{' or '.join(column.name for column in examples)}, and could change the plan.",
        choices | source.as_attribute(header),
    )


def _refuse_by_statuses(layout: Layout, index: int) -> None:
    """Stops at an unread column of words such as Open and Cancelled."""
    source, header, statuses = layout.sheet.source, layout.sheet.header[index], layout.table.statuses
    if not statuses or "status" in source.settings.columns or resembles(header, _CLASSES):
        return
    if len(cells := set(layout.sheet.sample(index))) > _MOST_STATUSES:
        return
    meanings = {cell: meaning for cell in cells if len(cell) > 2 and (meaning := statuses.meaning(cell))}
    # Transfer may be a way to pay, but not in a column that also has Sale.
    unusual = [*list(statuses.choices)[:-1], *[UNKNOWN] * (statuses.usual in meanings.values())]
    telling = sorted(cell for cell, meaning in meanings.items() if meaning in unusual)
    if telling and 2 * len(meanings) >= len(cells):
        raise source.unsettled(
            f"the column {header!r} was not read, but {telling[0]!r} looks like a status, and could change the plan.",
            {f"columns.status = {toml(header)}": "if it is the row's status"} | source.as_attribute(header),
        )


def _matters(column: Column, header: str, cell: str) -> bool:
    """Whether a cell could be a value of the column, and one that makes a difference."""
    if column.measure == "unit":
        unit = measures.unit_named(cell)
        named = measures.is_known(unit) or (
            terms(header) & {"uom", "measure"} and re.search(r"[^\W\d]", cell)
        )
        return bool(named) and unit != measures.EACH
    if column.measure == "time unit":
        return len(cell) > 1 and measures.days_in(cell) not in (None, 1)
    if column.type == "date":
        return is_date(cell)
    if column.type == "number":
        no_effect = parse_flag(cell) is False or (column.above == 0 and parse_flag(cell))
        other_kind = (is_money(cell) and column.measure != "money") or (len(cell) > 7 and is_date(cell))
        numeric = re.match(r"\W*\d", cell) and not other_kind
        return bool(numeric) and not no_effect and not re.fullmatch(r"0[.,]0+", cell)
    return True


def as_column(column: Column, header: str) -> dict[str, str]:
    """The choice that reads a header as a column."""
    holds = column.description[0].lower() + column.description[1:]
    line = f"columns.{column.name} = {toml(header)}"
    # A unit that is not known must not be lost on the way.
    unit = BRACKETED.fullmatch(header) if column.measure in ("quantity", "time") else None
    if unit and not split_unit(column, header)[1]:
        line += f"\ncolumn_units.{toml(header)} = {toml(unit[2])}"
    return {line: f"if it holds: {holds}"}
