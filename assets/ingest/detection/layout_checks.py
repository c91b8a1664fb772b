"""Stops at a layout whose columns are missing, repeated or misspelt."""

from collections import Counter
from difflib import get_close_matches

from restock.assets.common.errors import InputError
from restock.assets.ingest.detection import pivots
from restock.assets.ingest.detection.glossary import plain
from restock.assets.ingest.detection.layouts import Layout
from restock.assets.ingest.detection.names import header_key
from restock.assets.ingest.detection.unread import absent_columns, as_column
from restock.assets.ingest.schema.schemas import TABLES


def check_columns(layout: Layout) -> None:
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
    absent = {
        plain(column.name): column for column in absent_columns(layout) if column in layout.table.columns
    }
    for header in layout.others if layout.table.strict else ():
        for near in get_close_matches(plain(header), absent, n=1, cutoff=0.88):
            if header not in settings.attributes:
                raise source.unsettled(
                    f"is the column {header!r} meant to be {absent[near].name}?",
                    as_column(absent[near], header) | source.as_attribute(header),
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
