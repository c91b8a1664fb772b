"""Reads a file into DuckDB in one pass.

A cell in its plain form is typed at once. Any other is kept as text in `<column>_text`, for `spellings` to
read with the whole file as evidence.
"""

import re
from dataclasses import replace
from pathlib import Path

import duckdb

from restock.assets.errors import InputError
from restock.assets.inputs.dates import FIRST, LAST, TIME
from restock.assets.inputs.layouts import Layout, position
from restock.assets.inputs.parts import Part
from restock.assets.inputs.schemas import LARGEST, Column
from restock.assets.inputs.sheets import Sheet
from restock.assets.inputs.sql import Db, among, literal, one, quoted

_DENSE_CELLS = 2_000_000
_FRACTIONAL = ("DOUBLE", "FLOAT", "DECIMAL")


def stage(db: Db, layout: Layout, scratch: Path, alone: bool) -> Part:
    """`alone` says that no other file feeds the table, so what only tells files apart may be left unread."""
    try:
        return _stage(db, layout, alone)
    except (duckdb.InvalidInputException, duckdb.ConversionException, duckdb.IOException) as error:
        sheet = layout.sheet
        if sheet.types or sheet.repaired:
            raise InputError(
                f"{sheet.source.name} cannot be read ({str(error).splitlines()[0]}). Export it again."
            ) from None
        return stage(db, replace(layout, sheet=sheet.repair(scratch)), scratch, alone)


def _stage(db: Db, layout: Layout, alone: bool) -> Part:
    sheet = layout.sheet
    if sheet.source.settings.encoding not in (None, "utf-8") and not (
        sheet.repaired or sheet.types or sheet.source.converted
    ):
        raise duckdb.InvalidInputException
    fields = layout.table.fields
    cells = [
        _cell(fields[name], f"c{index}", sheet.types[index] if sheet.types else "VARCHAR")
        for name, index in layout.columns.items()
        if name != "reference" or layout.format or not alone
    ]
    cells += [f"{_text(sheet, index)} AS other_{index}" for index in layout.others.values()]
    cells += [f"{_unwanted(sheet)} AS unwanted", *["excess"] * bool(sheet.repaired)]
    if not layout.periods:
        return Part.create(db, layout, layout.name, f"SELECT {', '.join(cells)} FROM {sheet.relation()}")

    db.execute(f"CREATE OR REPLACE TEMP VIEW wide AS FROM {sheet.relation()}")
    (rows,) = one(db, "SELECT count(*) FROM wide")
    texts = ", ".join(_text(sheet, index) for index in layout.periods)
    long = f"""SELECT * EXCLUDE (cells), unnest(cells) AS cell, unnest({list(layout.periods)}::SMALLINT[]) AS heading
        FROM (SELECT row_number() OVER () - 1 AS origin, {", ".join(cells)}, [{texts}] AS cells FROM wide)"""
    # Most cells of a large file of sales are zeros, which a missing row means as well.
    sparse = alone and layout.name == "demand" and rows * len(layout.periods) > _DENSE_CELLS
    kept = f"cell IS DISTINCT FROM '0' OR heading IN ({layout.periods[0]}, {layout.periods[-1]})"
    value = _cell(fields[layout.table.wide or ""], "cell", "DOUBLE" if _all_numeric(layout) else "VARCHAR")
    query = f"SELECT * EXCLUDE (cell), {value}, NULL::DATE AS date FROM ({long}) WHERE {kept if sparse else 'true'}"
    part = Part.create(db, layout, layout.name, query, rows)
    part.read = rows * len(layout.periods)
    return part


def _all_numeric(layout: Layout) -> bool:
    return bool(layout.sheet.types) and all(
        _is_numeric(layout.sheet.types[index]) for index in layout.periods
    )


def _is_numeric(type_: str) -> bool:
    return type_.startswith(_FRACTIONAL) or type_.endswith(("INT", "INTEGER"))


def _as_text(cell: str, type_: str) -> str:
    # Tools that hold codes as floats turn 17 into 17.0.
    return (
        rf"regexp_replace({cell}::VARCHAR, '\.0+$', '')"
        if type_.startswith(_FRACTIONAL)
        else f"{cell}::VARCHAR"
    )


def _text(sheet: Sheet, index: int) -> str:
    return _as_text(f"c{index}", sheet.types[index] if sheet.types else "VARCHAR")


def _cell(column: Column, cell: str, type_: str) -> str:
    name, text = quoted(column.name), _as_text(cell, type_)
    if column.type == "text":
        return f"{text} AS {name}"
    if column.type == "flag":
        return f"NULL::BOOLEAN AS {name}, {text} AS {column.name}_text"
    if column.type == "date":
        value = f"try_cast({cell if type_.startswith(('DATE', 'TIMESTAMP')) else text} AS DATE)"
        plain = f"{value} BETWEEN '{FIRST}' AND '{LAST}'"
        text = f"regexp_replace({text}, {literal(TIME)}, '')"
    else:
        value = f"try_cast({text if type_ == 'FLOAT' or not _is_numeric(type_) else cell} AS DOUBLE)"
        plain = f"abs({value}) <= {LARGEST}"
        if not _is_numeric(type_):
            # 1.234 may be a thousand.
            plain += f" AND {text} NOT LIKE '%.___' AND {text} NOT LIKE '% '"
    return f"CASE WHEN {plain} THEN {value} END AS {name}, CASE WHEN {plain} THEN NULL ELSE {text} END AS {column.name}_text"


def _unwanted(sheet: Sheet) -> str:
    """Whether the settings leave the row out."""

    def listed(header: str, wanted: list[str]) -> str:
        cell = rf"regexp_replace(lower(trim(coalesce({_text(sheet, position(sheet, header))}, ''))), '[.,]0+$', '')"
        return among(cell, (re.sub(r"[.,]0+$", "", each.strip().lower()) for each in wanted))

    settings = sheet.source.settings
    tests = [f"NOT {listed(*each)}" for each in settings.only.items()] + [
        listed(*each) for each in settings.skip.items()
    ]
    return f"({' OR '.join(tests) or 'false'})"
