"""Reads a file into DuckDB in one pass.

A cell in its plain form is typed at once. Any other is also kept as text in `<column>_text`, for `coercion`
to read with the whole file as evidence.
"""

import re
from dataclasses import replace
from pathlib import Path

import duckdb

from restock.assets.common.errors import InputError
from restock.assets.ingest.detection.glossary import terms
from restock.assets.ingest.detection.layouts import Layout
from restock.assets.ingest.parsing.dates import FIRST, LAST, TIME
from restock.assets.ingest.parsing.numbers import EXACT
from restock.assets.ingest.parsing.parts import Part
from restock.assets.ingest.parsing.sql import TYPES, Db, among, literal, one, quoted
from restock.assets.ingest.schema.declarations import LARGEST, Column
from restock.assets.ingest.sources.sheets import Sheet

_DENSE_CELLS = 500_000
_FRACTIONAL = ("DOUBLE", "FLOAT", "DECIMAL")


def stage(db: Db, layout: Layout, scratch: Path, alone: bool) -> Part:
    """`alone` says that no other file feeds the table, so what only tells files apart may be left unread."""
    sheet = layout.sheet
    if sheet.types or sheet.repaired or sheet.looks_regular():
        try:
            return _wide(db, layout, alone) if layout.periods else _long(db, layout, alone)
        except duckdb.Error as error:
            if sheet.types or sheet.repaired:
                cause = str(error).splitlines()[0]
                raise InputError(f"{sheet.source.name} cannot be read ({cause}). Export it again.") from None
    return stage(db, replace(layout, sheet=sheet.repair(scratch)), scratch, alone)


def _long(db: Db, layout: Layout, alone: bool) -> Part:
    return Part.create(db, layout, layout.name, _fields(layout, alone))


def _wide(db: Db, layout: Layout, alone: bool) -> Part:
    """One row for each cell under a period, with the number of its column as `heading`."""
    sheet, periods = layout.sheet, list(layout.periods)
    (rows,) = one(db, f"SELECT count(*) FROM {sheet.relation()}")
    cells = f"[{', '.join(_text(sheet, index) for index in periods)}] AS cells"
    long = f"""SELECT * EXCLUDE (cells), unnest(cells) AS cell, unnest({periods}::SMALLINT[]) AS heading
        FROM ({_fields(layout, alone, "row_number() OVER () - 1 AS origin", cells)})"""
    if alone and layout.name == "demand" and rows * len(periods) > _DENSE_CELLS:
        # Most cells of a large file of sales are zeros, which a missing row means as well.
        long = f"FROM ({long}) WHERE cell IS DISTINCT FROM '0' OR heading IN ({periods[0]}, {periods[-1]})"
    type_ = "DOUBLE" if all(sheet.type(index) != "VARCHAR" for index in periods) else "VARCHAR"
    value = (layout.table.fields[str(layout.table.wide)], "cell", type_)
    query = _typed([value], ["* EXCLUDE (cell)", "NULL::DATE AS date"], f"({long})")
    part = Part.create(db, layout, layout.name, query, rows)
    part.read = rows * len(periods)
    return part


def _fields(layout: Layout, alone: bool, *more: str) -> str:
    sheet = layout.sheet
    cells = [
        (layout.table.fields[name], *_cell(sheet, name, index))
        for name, index in layout.columns.items()
        if name != "reference" or layout.format or not alone
    ]
    others = [f"{_text(sheet, index)} AS other_{index}" for index in layout.others.values()]
    if unwanted := _unwanted(sheet):
        others.append(f"{unwanted} AS unwanted")
    return _typed(cells, [*others, *more, *["excess"] * bool(sheet.repaired)], sheet.relation())


def _cell(sheet: Sheet, name: str, index: int) -> tuple[str, str]:
    """The cell that holds a column, and its type. A date may be spread over year, month or week, and day."""
    if name != "date":
        return f"c{index}", sheet.type(index)
    places = {" ".join(sorted(terms(text))).replace("kw", "week"): i for i, text in sheet.labels.items()}
    own = next((term for term, place in places.items() if place == index), "")
    coarser = {"quarter": ["year"], "month": ["year"], "week": ["year"], "day": ["year", "month"]}.get(own)
    if not coarser or not set(coarser) <= set(places):
        return f"c{index}", sheet.type(index)
    cell, others = _text(sheet, index), ", ".join(_text(sheet, places[each]) for each in coarser)
    last = rf"'Q' || regexp_extract({cell}, '\d+')" if own == "quarter" else cell
    return (
        rf"if(regexp_full_match(trim({cell}), '\D*\d\d?|\D+'), concat_ws(' ', {others}, {last}), {cell})",
        "VARCHAR",
    )


def _typed(cells: list[tuple[Column, str, str]], others: list[str], rows: str) -> str:
    """Takes each column from a cell of some SQL type. There are two steps, so that each cast runs once."""
    cast, judged = [], []
    for column, cell, type_ in cells:
        name, left, text = quoted(column.name), f"{column.name}_text", _as_text(cell, type_)
        if column.type == "text":
            cast.append(f"{text} AS {name}")
            continue
        if column.type == "flag":
            cast.append(f"NULL::BOOLEAN AS {name}, {text} AS {left}")
            continue
        odd = _as_text(left, type_)
        if column.type == "date":
            odd = f"if(contains({odd}, ':'), regexp_replace({odd}, {literal(TIME)}, ''), {odd})"
            native = type_.startswith(("DATE", "TIMESTAMP"))
            usual = f"{name} BETWEEN '{FIRST}' AND '{LAST}'"
        else:
            native = _is_numeric(type_) and type_ != "FLOAT"
            # 1.234 may be a thousand.
            doubtful = f"strlen({odd}) > 4 AND ({odd} LIKE '%.___' OR suffix({odd}, ' '))"
            usual = f"abs({name}) <= {LARGEST}" + f" AND NOT ({doubtful})" * (not _is_numeric(type_))
        cast.append(f"try_cast({cell if native else text} AS {TYPES[column.type]}) AS {name}")
        cast.append(f"{cell} AS {left}")
        judged.append(f"if({usual}, NULL, {odd}) AS {left}")
    query = f"SELECT {', '.join(cast + others)} FROM {rows}"
    return f"SELECT * REPLACE ({', '.join(judged)}) FROM ({query})" if judged else query


def _is_numeric(type_: str) -> bool:
    return type_.startswith(_FRACTIONAL) or type_.endswith(("INT", "INTEGER"))


def _as_text(cell: str, type_: str) -> str:
    text = f"{cell}::VARCHAR"
    # Tools that hold codes as floats turn 17 into 17.0.
    return rf"regexp_replace({text}, '\.0+$', '')" if type_.startswith(_FRACTIONAL) else text


def _text(sheet: Sheet, index: int) -> str:
    return _as_text(f"c{index}", sheet.type(index))


def _unwanted(sheet: Sheet) -> str:
    """The condition under which the settings leave a row out."""

    def listed(header: str, wanted: list[str]) -> str:
        zeros = "[.,]0+$"
        cell = f"lower(trim(coalesce({_text(sheet, sheet.position(header))}, ''), ' {EXACT}'))"
        texts = (re.sub(zeros, "", each.strip().lower()) for each in wanted)
        return among(f"regexp_replace({cell}, '{zeros}', '')", texts)

    settings = sheet.source.settings
    tests = [f"NOT {listed(*each)}" for each in settings.only.items()]
    return " OR ".join(tests + [listed(*each) for each in settings.skip.items()])
