"""Joins the parts of a table into one file."""

from pathlib import Path

import polars as pl

from restock.assets.common.errors import InputError
from restock.assets.common.keys import Calendar
from restock.assets.ingest.assembly import demand
from restock.assets.ingest.assembly.data_span import start_sql
from restock.assets.ingest.detection.glossary import plain
from restock.assets.ingest.parsing.parts import SERIES, Part
from restock.assets.ingest.parsing.sql import TYPES, Db, literal, millionths, one, parquet, quoted, stacked
from restock.assets.ingest.schema.limits import within
from restock.assets.ingest.schema.schemas import TABLES


def write(db: Db, name: str, parts: list[Part], timeline: Calendar, path: Path) -> None:
    """Sorted rows in row groups of a fixed size, so that equal content gives equal bytes."""
    order = "item, location, date" if name == "demand" else "ALL"
    db.execute(f"COPY (FROM ({_query(name, parts, timeline)}) ORDER BY {order}) TO {literal(str(path))}")
    for part in parts:
        db.execute(f"CREATE OR REPLACE TABLE {part.store} AS FROM {part.store} LIMIT 0")
    if name == "demand":
        (series,) = one(db, f"SELECT count(*) FROM (SELECT DISTINCT item, location FROM {parquet(path)})")
        remedy = "Set a longer period, or split the catalogue."
        within("demand", "series x periods", series * timeline.periods, remedy)


def _query(name: str, parts: list[Part], timeline: Calendar) -> str:
    table = TABLES[name]
    if not parts:
        blanks = (f"NULL::{TYPES[column.type]} AS {quoted(column.name)}" for column in table.columns)
        return f"SELECT {', '.join(blanks)} LIMIT 0"
    rows = _rows(parts)
    match name:
        case "demand":
            return demand.totals(parts, timeline)
        case "items":
            return _items(parts, rows)
        case "prices":
            return _price_changes(parts[0], rows)
        case "stockouts":
            return f"SELECT DISTINCT item, location, {start_sql(timeline.period, 'date')} AS date FROM {rows}"
        case "receipts":
            total = f"sum({millionths('quantity')}) / 1e6"
            return f"SELECT date, item, location, {total} AS quantity FROM {rows} GROUP BY ALL"
    return f"SELECT {'DISTINCT' * table.unique} * EXCLUDE (_part, _origin) FROM {rows}"


def as_read(parts: list[Part]) -> pl.DataFrame:
    """The rows in the order of their file, without the optional columns that none of them fills."""
    table = TABLES[parts[0].name]
    query = f"SELECT * EXCLUDE (_part, _origin) FROM {_rows(parts)} ORDER BY _part, _origin, {table.key[-1]}"
    required = [column.name for column in table.columns if column.required]
    return pl.DataFrame(
        [each for each in parts[0].db.sql(query).pl() if each.count() or each.name in required]
    )


def _rows(parts: list[Part]) -> str:
    """The declared columns of the parts, then the others that any of them keeps."""
    headers = {plain(header): header for part in reversed(parts) for header in part.layout.others}
    selects = []
    for index, part in enumerate(parts):
        own = {plain(header): f"other_{place}" for header, place in part.layout.others.items()}
        cells = [
            f"{index} AS _part",
            "origin AS _origin",
            *(quoted(c.name) for c in TABLES[part.name].columns),
        ]
        cells += [f"{own.get(key, 'NULL::VARCHAR')} AS {quoted(headers[key])}" for key in sorted(headers)]
        selects.append(f"SELECT {', '.join(cells)} FROM {part.rows}")
    return stacked(parts[0].db, selects)


def _price_changes(part: Part, rows: str) -> str:
    """Leaves out a price that only repeats the one before. Of several on one day, the highest counts."""
    part.db.execute(
        f"""CREATE TABLE changes AS
        SELECT item, location, date, price, date = lag(date) OVER series AS clash FROM {rows}
        WINDOW series AS (PARTITION BY item, location ORDER BY date, price)
        QUALIFY price IS DISTINCT FROM lag(price) OVER series"""
    )
    if clash := part.db.execute("SELECT item, date FROM changes WHERE clash ORDER BY ALL LIMIT 1").fetchone():
        part.notes.append(
            f"Of several prices on one day, as for {clash[0]} on {clash[1]}, the highest is used."
        )
    return "SELECT item, location, date, max(price) AS price FROM changes GROUP BY ALL"


def _items(parts: list[Part], rows: str) -> str:
    """One row per item and location. Files may give different columns, but not different values."""
    db = parts[0].db
    columns = [quoted(name) for name in db.sql(f"FROM {rows}").columns[2:] if name not in SERIES]
    db.execute(f"CREATE TABLE given AS SELECT *, {[p.aside for p in parts]}[_part + 1] AS _aside FROM {rows}")
    repeated = "FROM given WHERE NOT _aside QUALIFY count(*) OVER (PARTITION BY item, location) > 1"
    db.execute(f"CREATE TABLE repeated AS {repeated}")
    for column in columns:
        clash = db.execute(
            f"""SELECT list((_part, _origin, {column}) ORDER BY _part, _origin), item FROM repeated
            WHERE {column} NOTNULL GROUP BY item, location HAVING min({column}) <> max({column}) ORDER BY 1"""
        ).fetchone()
        if clash:
            (first, *later), item = clash
            second = next(each for each in later if each[2] != first[2])
            raise InputError(
                f"{parts[second[0]].line(second[1])}, item {item}, column {column[1:-1]}: {second[2]!r} "
                f"conflicts with {first[2]!r} in {parts[first[0]].line(first[1])}. Keep one of them."
            )
    # What a file of items says of an item everywhere outranks a column beside one location's sales.
    merged = (
        f"coalesce(min(given.{c}) FILTER (NOT _aside), min(given.{c}) FILTER (everywhere.{c} IS NULL)) AS {c}"
        for c in columns
    )
    return f"""SELECT item, location, {", ".join(merged)} FROM given LEFT JOIN (
            SELECT item, {", ".join(f"min({c}) AS {c}" for c in columns)} FROM given
            WHERE NOT _aside AND location IS NULL GROUP BY item) everywhere USING (item)
        GROUP BY item, location"""
