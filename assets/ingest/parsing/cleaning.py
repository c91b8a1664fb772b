"""Types the cells of a staged file, and sets aside the rows that are not data or cannot be read."""

import re

from restock.assets.common.errors import InputError
from restock.assets.ingest.detection.names import TOTAL
from restock.assets.ingest.parsing import coercion
from restock.assets.ingest.parsing.numbers import UNCALCULATED
from restock.assets.ingest.parsing.parts import Part
from restock.assets.ingest.parsing.sql import among, extracted, one, quoted

_NOUNS = {"date": "a date", "number": "a number", "flag": "true or false"}
_TOTAL = re.compile(rf"{TOTAL}(?::|:? (?:for |of )?(?P<after>.+))?|(?P<before>.+) {TOTAL}:?", re.IGNORECASE)


def clean(part: Part) -> None:
    if "unwanted" in part.columns:
        part.ignore("unwanted", "left out by the settings")
    codes = coercion.read_text(part)
    coercion.read_dates(part)
    coercion.read_flags(part)
    # Totals go before the numbers are read, since they alone may have thousands marks.
    _ignore_non_data(part, codes)
    if part.layout.sheet.source.workbook:
        _refuse_uncalculated(part)
    coercion.read_numbers(part)

    if part.layout.sheet.repaired:
        part.reject("excess NOTNULL", "more cells than the header has")
    # Excel turns long codes into 4.00638E+12, and so different items into one.
    mangled = (item for item in codes.get("item", ()) if re.fullmatch(r"\d[.,]\d+E\+\d+", item))
    part.reject(among("item", mangled), "item code was rounded by a spreadsheet", "item")
    staged = part.columns
    for name, column in part.layout.table.fields.items():
        if f"{name}_text" in staged:
            fault = (f"{name} IS NULL AND {name}_text NOTNULL", f"{name} is not {_NOUNS[column.type]}")
            if column.dispensable:
                part.leave_blank(name, *fault, f"{name}_text")
            else:
                part.reject(*fault, f"{name}_text")
    if part.layout.listing:
        _complete_listing(part)


def _refuse_uncalculated(part: Part) -> None:
    """Stops at a formula without a value in any column that is read."""
    staged = part.db.table(part.store).columns
    for name, column in part.layout.table.fields.items():
        cell = name if column.type == "text" else f"{name}_text"
        first = f"SELECT min(origin) FROM {part.rows} WHERE {quoted(cell)} = '{UNCALCULATED}'"
        if cell in staged and (origin := one(part.db, first)[0]) is not None:
            raise InputError(
                f"{part.line(origin)}, column {part.layout.heading(name) or name!r}: a formula has no value, as the "
                "workbook was never calculated. Open it in a spreadsheet, and save it again."
            )


def _complete_listing(part: Part) -> None:
    """Gives each line of an ERP's listing its record's columns, and bare codes."""
    listing = part.layout.listing
    assert listing
    if shared := [name for name in listing.per_record if name in part.layout.columns]:
        first = f"max(if({shared[0]} NOTNULL, origin, NULL)) OVER (ORDER BY origin)"
        filled = ", ".join(f"any_value({name}) OVER (PARTITION BY record) AS {name}" for name in shared)
        part.rebuild(f"SELECT * REPLACE ({filled}) FROM (SELECT *, {first} AS record FROM {part.rows})")
        # Recipes without a name are still separate ones.
        part.redefine(version="coalesce(version, 'row ' || (record + 1))")
    for name, pattern in listing.extract.items():
        part.redefine(**{name: extracted(name, pattern)})
    if listing.table == "open_orders":
        part.ignore("item IS NULL", "no material")


def _ignore_non_data(part: Part, codes: dict[str, set[str]]) -> None:
    layout = part.layout
    if layout.name == "network" or "item" not in layout.table.fields:
        cells = set(part.db.table(part.store).columns) - {"unwanted", "excess"}
        part.ignore(" AND ".join(f"{quoted(cell)} IS NULL" for cell in cells), "empty row")
        return
    bare = _nothing_but_item(part)
    part.ignore(f"item IS NULL AND {bare}", "empty row")
    for name, found in codes.items():
        part.ignore(among(name, found & {layout.heading(name)}), "repeated header")
        part.ignore(among(name, _totals(found)), "total row")
    if "date" in layout.columns:
        part.ignore(rf"date IS NULL AND regexp_matches(date_text, '\b{TOTAL}\b', 'i')", "total row")
    if layout.name == "events":
        part.ignore("date IS NULL AND name IS NULL", "total or note")
    elif "date" in layout.columns:
        part.ignore(f"date IS NULL AND (item IS NULL OR {bare})", "total or note")
        if stars := [item for item in codes.get("item", ()) if not item.strip("*")]:
            # SAP marks its totals with stars.
            part.ignore(among("item", stars), "total row")
    else:
        if any(" " in item for item in codes.get("item", ())):
            part.ignore(f"contains(item, ' ') AND {bare}", "total or note")
        if part.count("item IS NULL"):
            last = f"(SELECT max(origin) FROM {part.rows} WHERE item NOTNULL)"
            part.ignore(f"item IS NULL AND origin > {last}", "total or note")


def _nothing_but_item(part: Part) -> str:
    if part.layout.periods:
        value = part.layout.table.wide
        return f"origin NOT IN (SELECT origin FROM {part.rows} WHERE {value} NOTNULL OR {value}_text NOTNULL)"
    cells = set(part.db.table(part.store).columns) - {"item", "unwanted", "excess"}
    return " AND ".join(f"{quoted(cell)} IS NULL" for cell in cells) or "item IS NULL"


def _totals(codes: set[str]) -> list[str]:
    """`Total`, or a subtotal such as `A-17 Total`. `Total Care 250ml` is a product."""
    found = ((code, match["after"] or match["before"]) for code in codes if (match := _TOTAL.fullmatch(code)))
    return [code for code, subject in found if subject is None or subject in codes]
