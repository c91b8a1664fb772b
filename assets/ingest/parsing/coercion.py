"""Reads the cells that were not in their plain form, each distinct text once."""

import re
from collections import Counter
from collections.abc import Mapping
from datetime import date
from itertools import chain, islice

import polars as pl

from restock.assets.common.errors import InputError
from restock.assets.ingest.detection.glossary import resembles
from restock.assets.ingest.detection.money import refuse_money
from restock.assets.ingest.meaning.measures import days_in
from restock.assets.ingest.parsing.dates import Dated, fitting_orders, parse_date
from restock.assets.ingest.parsing.numbers import (
    EXACT,
    MERGED,
    decimal_marks,
    is_ambiguous,
    parse_flag,
    parse_number,
)
from restock.assets.ingest.parsing.parts import SERIES, Part
from restock.assets.ingest.parsing.sql import TYPES, among, literal, one, values
from restock.assets.ingest.schema.settings import DateOrder, Mark

_SPACES = f" \t\r\n\xa0\u202f\ufeff{EXACT}{MERGED}"
_DASHES = ("-", "\u2013", "\u2014")
_BLANK = re.compile(r"|n/?a|nan|nat|null|none|\\n|[-\u2013\u2014]+", re.IGNORECASE)
_NO_DATE = re.compile(r"[0.\-/]+|(1900|1753|0001)-01-01|9999-12-31|0?1[./]0?1[./]1900|(31.12|12.31).9999")
_DURATION = re.compile(r"([\d.,]+)\s*([^\W\d].*)")


def columns_of(part: Part, type_: str) -> list[str]:
    """The columns of one type that were staged from the file."""
    stored = part.db.table(part.store).columns
    suffix = "" if type_ == "text" else "_text"
    fields = part.layout.table.fields
    return [name for name in fields if fields[name].type == type_ and name + suffix in stored]


def read_text(part: Part) -> dict[str, set[str]]:
    """Trims all text, and gives the item and location codes."""
    db, codes = part.db, {}
    for name in columns_of(part, "text") + [f"other_{index}" for index in part.layout.others.values()]:
        db.execute(f'CREATE OR REPLACE TABLE texts AS SELECT DISTINCT "{name}" AS raw FROM {part.store}')
        # ="0017" is how exports make Excel keep the zeros.
        trimmed = f"trim(replace(nfc_normalize(raw), chr(160), ' '), {literal(_SPACES)})"
        tidy = rf"""nullif(regexp_replace({trimmed}, '^=?"([^"]*)"$', '\1'), '')"""
        untidy = f"(SELECT raw, {tidy} AS tidy FROM texts WHERE raw IS DISTINCT FROM {tidy})"
        if values(db, f"FROM {untidy} LIMIT 1"):
            db.execute(f'UPDATE {part.store} SET "{name}" = tidy FROM {untidy} WHERE "{name}" = raw')
        if name in SERIES:
            codes[name] = set(values(db, f"SELECT {tidy} FROM texts")) - {None}
    return codes


def read_flags(part: Part) -> None:
    for name in columns_of(part, "flag"):
        _fill(part, name, {text: parse_flag(text) for text in _texts(part, name)})


def read_dates(part: Part) -> None:
    layout = part.layout
    texts = {name: _texts(part, name, _NO_DATE) for name in columns_of(part, "date")}
    if layout.periods:
        texts["date"] = list(layout.periods.values())
    for name, own in texts.items():
        heading = layout.heading(name)
        found: Mapping[str, Dated | None]
        if layout.labels:
            found = {text: Dated(day) for text, day in layout.labels.items()}
        else:
            order = part.settings.date_order or _order(part, name, own, list(chain(*texts.values())))
            found = {
                text: parse_date(text, order, weeks=resembles(heading, "week|kw|yearweek")) for text in own
            }
        days = {text: dated.day for text, dated in found.items() if dated}
        if name == "date" and layout.periods:
            _date_headings(part, days)
        else:
            _fill(part, name, days)
        if name == "date":
            _note_spacing(part, [dated for dated in found.values() if dated], heading)


def _note_spacing(part: Part, found: list[Dated], heading: str) -> None:
    for spacing, labels in Counter(dated.spacing for dated in found if dated.spacing != "day").items():
        if 2 * labels > one(part.db, f"SELECT count(DISTINCT date) FROM {part.store}")[0]:
            part.spacing = spacing
    if resembles(heading, "week end, weekend") and part.spacing == "day":
        part.redefine(date="date - 6")
        part.spacing = "week"


def _date_headings(part: Part, days: Mapping[str, date]) -> None:
    header = [part.layout.periods.get(index, "") for index in range(len(part.layout.sheet.header))]
    dates = ", ".join(f"DATE '{days[text]}'" if text in days else "NULL::DATE" for text in header)
    part.db.execute(f"UPDATE {part.store} SET date = [{dates}][heading + 1]")
    unread = [f"WHEN {i} THEN {literal(header[i])}" for i in part.layout.periods if header[i] not in days]
    text = f"CASE heading {' '.join(unread)} END" if unread else "NULL::VARCHAR"
    part.rows = f"(SELECT *, {text} AS date_text FROM {part.rows})"


def _order(part: Part, name: str, own: list[str], all_dates: list[str]) -> DateOrder:
    orders, example = fitting_orders(own)
    if len(orders) > 1:
        orders, _ = fitting_orders(all_dates)
    if len(orders) > 1:
        raise InputError(
            f"{_first(part, name, example)}: the dates in this file, such as {example!r}, do not show "
            f'whether the day or the month comes first. Set date_order = "dmy" or "mdy" under {part.section}.'
        )
    if example and part.layout.sheet.source.workbook and _half_converted(part, name, own):
        raise InputError(
            f"{_first(part, name, example)}: dates after the 12th are text and all others are date cells, so "
            "the spreadsheet probably swapped their day and month on import. Use the original export or, "
            f"if the cells are right, set date_order under {part.section}."
        )
    return orders[0]


def _half_converted(part: Part, name: str, texts: list[str]) -> bool:
    """Excel, given dates in a foreign order, swaps day and month where it can and leaves the rest as text."""
    cells, last_day = one(part.db, f"SELECT count(DISTINCT {name}), max(day({name})) FROM {part.store}")
    swappable = any(parse_date(text, "dmy") and parse_date(text, "mdy") for text in texts)
    return bool(cells > 2 and last_day <= 12 and len(texts) > 2 and not swappable)


def read_numbers(part: Part) -> None:
    texts = {name: _texts(part, name) for name in columns_of(part, "number")}
    decimal = part.settings.decimal or _decimal(part, texts)
    for name, own in texts.items():
        measure = part.layout.table.fields[name].measure
        _fill(part, name, {text: _number(text, measure, decimal) for text in own})
        if measure == "quantity" or name == "quantity":
            refuse_money(part, name, own)


def _number(text: str, measure: str | None, decimal: Mark) -> float | None:
    """A cell's value. `2 weeks` is read as days, and only a share may be in percent."""
    if measure == "time" and (duration := _DURATION.fullmatch(text.strip(_SPACES))):
        count, days = parse_number(duration[1], decimal), days_in(duration[2])
        return None if count is None or days is None else count * days
    return None if "%" in text and measure in ("quantity", "money", "time") else parse_number(text, decimal)


def _decimal(part: Part, texts: dict[str, list[str]]) -> Mark:
    doubtful = next(((name, text) for name, own in texts.items() for text in own if is_ambiguous(text)), None)
    if not doubtful:
        return "."
    sheet = part.layout.sheet
    typed = sheet.source.workbook or sheet.types
    marks = decimal_marks(text for own in texts.values() for text in own if EXACT not in text)
    if not sheet.types and part.count(" OR ".join(f"{name} % 1 <> 0" for name in texts)):
        marks.add(".")
    if not typed and not marks:
        # Money in the columns that restock does not read is evidence too.
        cells = (cell.strip() for row in islice(sheet.cells(), 2000) for cell in row)
        marks = decimal_marks(cell for cell in cells if re.fullmatch(r"-?[\d.,]+[.,]\d\d-?", cell))
    if not typed and not marks and sheet.separator == ",":
        # Where the decimal mark is a comma, cells are separated by something else.
        return "."
    if len(marks) != 1:
        raise InputError(
            f"{_first(part, *doubtful)}: the mark in {doubtful[1].strip()!r} may be a decimal or a thousands "
            f'mark, and the other numbers do not settle it. Set decimal = "." or "," under {part.section}.'
        )
    return marks.pop()


def _texts(part: Part, name: str, also_blank: re.Pattern[str] = _BLANK) -> list[str]:
    """The distinct texts still to be read, once those that stand for nothing are cleared."""
    column = f"{name}_text"
    texts = values(part.db, f"SELECT DISTINCT {column} FROM {part.store} WHERE {column} NOTNULL ORDER BY 1")
    if texts:
        # Whatever DuckDB made of them is not to be trusted.
        part.db.execute(f"UPDATE {part.store} SET {name} = NULL WHERE {column} NOTNULL AND {name} NOTNULL")
    blanks = {text for text in texts for form in (_BLANK, also_blank) if form.fullmatch(text.strip(_SPACES))}
    if name in ("quantity", "on_hand"):
        # A merged quantity would count again on each of its rows.
        blanks |= {text for text in texts if MERGED in text and part.name != "bom"}
        # Accounting formats show zero as a dash.
        _fill(part, name, {text: 0.0 for text in blanks if text.strip(_SPACES) in _DASHES})
    if blanks:
        part.db.execute(f"UPDATE {part.store} SET {column} = NULL WHERE {among(column, blanks)}")
    return [text for text in texts if text not in blanks]


def _fill(part: Part, name: str, found: Mapping[str, object]) -> None:
    if read := {text: value for text, value in found.items() if value is not None}:
        part.db.register("spelling", pl.DataFrame({"text": list(read), "value": list(read.values())}))
        value = f"spelling.value::{TYPES[part.layout.table.fields[name].type]}"
        part.db.execute(
            f"UPDATE {part.store} SET {name} = {value} FROM spelling WHERE {name}_text = spelling.text"
        )


def _first(part: Part, name: str, text: str) -> str:
    if name == "date" and part.layout.periods:
        return part.layout.sheet.place
    (origin,) = one(part.db, f"SELECT min(origin) FROM {part.rows} WHERE {name}_text = {literal(text)}")
    return f"{part.line(origin)}, column {name}"
