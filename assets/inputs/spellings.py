"""Reads the cells that were not in their plain form, each distinct text once."""

import re
from collections import Counter
from collections.abc import Mapping
from itertools import islice

import pyarrow as pa

from restock.assets.errors import InputError
from restock.assets.inputs.dates import Dated, fitting_orders, parse_date
from restock.assets.inputs.layouts import plain
from restock.assets.inputs.numbers import EXACT, decimal_marks, is_ambiguous, parse_flag, parse_number
from restock.assets.inputs.parts import Part
from restock.assets.inputs.settings import DateOrder, Mark
from restock.assets.inputs.sql import TYPES, among, literal, one, quoted, values

_SPACES = f" \t\r\n\xa0\u202f\ufeff{EXACT}"
_BLANK = re.compile(r"|n/?a|nan|nat|null|none|\\n|[-\u2013\u2014]+", re.IGNORECASE)
_NO_DATE = re.compile(r"[0.\-/]+|(1900|1753|0001)-01-01|9999-12-31|0?1[./]0?1[./]1900|(31.12|12.31).9999")
_WEEK_ENDS = ("weekending", "weekend", "weekenddate", "weekendingdate")


def columns_of(part: Part, type_: str) -> list[str]:
    """The columns of one type that the file has."""
    stored = part.db.table(part.store).columns
    suffix = "" if type_ == "text" else "_text"
    return [
        name
        for name, each in part.layout.table.fields.items()
        if each.type == type_ and name + suffix in stored
    ]


def read_text(part: Part) -> None:
    others = [f"other_{index}" for index in part.layout.others.values()]
    for name in map(quoted, columns_of(part, "text") + others):
        # ="0017" is how exports make Excel keep the zeros.
        tidy = rf"""nullif(regexp_replace(trim({name}, {literal(_SPACES)}), '^="(.*)"$', '\1'), '')"""
        untidy = f"SELECT {name} FROM (SELECT DISTINCT {name} FROM {part.store}) WHERE {name} IS DISTINCT FROM {tidy}"
        if values(part.db, f"{untidy} LIMIT 1"):
            part.db.execute(f"UPDATE {part.store} SET {name} = {tidy} WHERE {name} IN ({untidy})")


def read_flags(part: Part) -> None:
    for name in columns_of(part, "flag"):
        _fill(part, name, {text: parse_flag(text) for text in _texts(part, name)})


def read_dates(part: Part) -> None:
    layout = part.layout
    texts = {name: _texts(part, name, _NO_DATE) for name in columns_of(part, "date")}
    if layout.periods:
        texts["date"] = [layout.sheet.header[index] for index in layout.periods]
    for name, own in texts.items():
        heading = plain(layout.sheet.header[layout.columns[name]]) if name in layout.columns else ""
        order = (
            "dmy" if layout.labels else _order(part, name, own, [t for each in texts.values() for t in each])
        )
        found = {
            text: Dated(layout.labels[text])
            if text in layout.labels
            else parse_date(text, order, "week" in heading)
            for text in own
        }
        days = {text: dated and dated.day for text, dated in found.items()}
        spacings = Counter(dated.spacing for dated in found.values() if dated)
        if name == "date" and layout.periods:
            _date_headings(part, days)
        else:
            _fill(part, name, days)
        if (
            name == "date"
            and spacings
            and spacings.total() * 2 > one(part.db, f"SELECT count(DISTINCT date) FROM {part.store}")[0]
        ):
            part.spacing = spacings.most_common(1)[0][0]
        if name == "date" and heading in _WEEK_ENDS and part.spacing == "day":
            part.redefine(date="date - 6")
            part.spacing = "week"


def _date_headings(part: Part, days: Mapping[str, object]) -> None:
    header = part.layout.sheet.header
    dates = ", ".join(f"DATE '{day}'" if (day := days.get(text)) else "NULL::DATE" for text in header)
    unread = " ".join(
        f"WHEN {i} THEN {literal(header[i])}" for i in part.layout.periods if not days[header[i]]
    )
    part.db.execute(f"UPDATE {part.store} SET date = [{dates}][heading + 1]")
    part.rows = f"(SELECT *, {f'CASE heading {unread} END' if unread else 'NULL::VARCHAR'} AS date_text FROM {part.rows})"


def _order(part: Part, name: str, own: list[str], all_dates: list[str]) -> DateOrder:
    if part.settings.date_order:
        return part.settings.date_order
    orders, example = fitting_orders(own)
    if len(orders) > 1:
        orders, _ = fitting_orders(all_dates)
    if len(orders) > 1:
        where = (
            f"{part.file}, line {part.layout.sheet.line}"
            if part.layout.periods
            else _first(part, name, example)
        )
        raise InputError(
            f"{where}: the dates in this file, such as {example!r}, do not show whether the day or the month "
            f'comes first. Set date_order = "dmy" or "mdy" under [input] or {part.section}.'
        )
    if example and part.layout.sheet.source.workbook and not part.layout.periods:
        _check_not_half_converted(part, name, own, example)
    return orders[0]


def _check_not_half_converted(part: Part, name: str, texts: list[str], example: str) -> None:
    """Excel, given dates in a foreign order, swaps day and month where it can and leaves the rest as text."""
    cells, last_day = one(part.db, f"SELECT count(DISTINCT {name}), max(day({name})) FROM {part.store}")
    if (
        cells > 2
        and last_day <= 12
        and len(texts) > 2
        and not any(parse_date(t, "dmy") and parse_date(t, "mdy") for t in texts)
    ):
        raise InputError(
            f"{_first(part, name, example)}: dates after the 12th are text and all others are date cells, so the "
            "spreadsheet probably swapped their day and month on import. Use the original export, or, if "
            f"the cells are right, set date_order under {part.section}."
        )


def read_numbers(part: Part) -> None:
    texts = {name: _texts(part, name) for name in columns_of(part, "number")}
    decimal = part.settings.decimal or _decimal(part, texts)
    for name, own in texts.items():
        _fill(part, name, {text: parse_number(text, decimal) for text in own})
        if name in part.layout.columns and (factor := part.layout.factor(name)) != 1:
            part.redefine(**{name: f"{name} * {factor}"})


def _decimal(part: Part, texts: dict[str, list[str]]) -> Mark:
    doubtful = next(((name, text) for name, own in texts.items() for text in own if is_ambiguous(text)), None)
    if not doubtful:
        return "."
    sheet = part.layout.sheet
    marks = decimal_marks(text for own in texts.values() for text in own if EXACT not in text)
    if not sheet.source.converted and part.count(" OR ".join(f"{name} % 1 <> 0" for name in texts)):
        marks.add(".")
    if not marks and sheet.separator == "," and not (sheet.source.workbook or sheet.types):
        # Where the decimal mark is a comma, cells are separated by something else.
        return "."
    if not marks and not sheet.source.converted:
        # Money in the columns that restock does not read is evidence too.
        cells = (cell.strip() for row in islice(sheet.cells(), 2000) for cell in row)
        marks = decimal_marks(cell for cell in cells if re.fullmatch(r"-?[\d.,]+[.,]\d\d-?", cell))
    if len(marks) != 1:
        raise InputError(
            f"{_first(part, *doubtful)}: the mark in {doubtful[1].strip()!r} may be a decimal or a thousands mark, and "
            f'the other numbers do not settle it. Set decimal = "." or "," under [input] or {part.section}.'
        )
    return marks.pop()


def _texts(part: Part, name: str, also_blank: re.Pattern[str] = _BLANK) -> list[str]:
    """The distinct texts still to be read, once those that stand for nothing are cleared."""
    column = f"{name}_text"
    texts = values(
        part.db, f"SELECT DISTINCT {column} FROM {part.store} WHERE {column} IS NOT NULL ORDER BY 1"
    )
    blanks = {
        t for t in texts if _BLANK.fullmatch(t.strip(_SPACES)) or also_blank.fullmatch(t.strip(_SPACES))
    }
    if name in ("quantity", "on_hand"):
        # Accounting formats show zero as a dash.
        _fill(part, name, {text: 0.0 for text in blanks if text.strip(_SPACES) in ("-", "\u2013", "\u2014")})
    if blanks:
        part.db.execute(f"UPDATE {part.store} SET {column} = NULL WHERE {among(column, blanks)}")
    return [text for text in texts if text not in blanks]


def _fill(part: Part, name: str, found: Mapping[str, object]) -> None:
    if read := {text: value for text, value in found.items() if value is not None}:
        part.db.register("spelling", pa.table({"text": list(read), "value": list(read.values())}))
        type_ = TYPES[part.layout.table.fields[name].type]
        part.db.execute(
            f"UPDATE {part.store} SET {name} = value::{type_} FROM spelling WHERE {name}_text = text"
        )


def _first(part: Part, name: str, text: str) -> str:
    (origin,) = one(part.db, f"SELECT min(origin) FROM {part.rows} WHERE {name}_text = {literal(text)}")
    return f"{part.line(origin)}, column {name}"
