"""Joins the parts of each table but demand into one query."""

from restock.assets.errors import InputError
from restock.assets.inputs.layouts import plain
from restock.assets.inputs.parts import Part
from restock.assets.inputs.schemas import TABLES
from restock.assets.inputs.sql import TYPES, millionths, quoted
from restock.assets.inputs.timeline import Timeline


def declared(name: str) -> str:
    return ", ".join(quoted(column.name) for column in TABLES[name].columns)


def with_others(parts: list[Part]) -> tuple[str, list[str]]:
    """The rows of the parts, with the undeclared columns that any of them keeps, and those columns' names."""
    headers = {plain(header): header for part in reversed(parts) for header in part.layout.others}
    others = [quoted(headers[key]) for key in sorted(headers)]
    selects = []
    for index, part in enumerate(parts):
        own = {plain(header): f"other_{place}" for header, place in part.layout.others.items()}
        cells = [f"{own.get(key, 'NULL::VARCHAR')} AS {quoted(headers[key])}" for key in sorted(headers)]
        selects.append(
            f"SELECT {', '.join([f'{index} AS _part, origin AS _origin', declared(part.name), *cells])} FROM {part.rows}"
        )
    return f"({' UNION ALL '.join(selects)})", others


def combined(name: str, parts: list[Part], timeline: Timeline) -> str:
    table = TABLES[name]
    if not parts:
        return f"SELECT {', '.join(f'NULL::{TYPES[each.type]} AS {quoted(each.name)}' for each in table.columns)} LIMIT 0"
    rows, others = with_others(parts)
    if name == "items":
        return _items(parts, rows, others)
    if name == "stockouts":
        return f"SELECT DISTINCT item, location, {timeline.start_sql('date')} AS date FROM {rows}"
    if name == "receipts":
        return f"SELECT date, item, location, sum({millionths('quantity')}) / 1e6 AS quantity FROM {rows} GROUP BY ALL"
    if name == "prices":
        return f"""SELECT item, location, date, price FROM (SELECT item, location, date, min(price) AS price FROM {rows} GROUP BY ALL)
            QUALIFY price IS DISTINCT FROM lag(price) OVER (PARTITION BY item, location ORDER BY date)"""
    return f"SELECT {'DISTINCT' * table.unique} * EXCLUDE (_part, _origin) FROM {rows}"


def _items(parts: list[Part], rows: str, others: list[str]) -> str:
    """One row per item and location. Files may give different columns, but not different values."""
    db = parts[0].db
    db.execute(
        f"CREATE TABLE given AS SELECT *, {[part.aside for part in parts]}[_part + 1] AS _aside FROM {rows}"
    )
    columns = [quoted(column.name) for column in TABLES["items"].columns[2:]] + others
    for column in columns:
        clash = db.execute(
            f"""SELECT item, min((_part, _origin, {column})) AS one, list((_part, _origin, {column}) ORDER BY _part, _origin)
            FROM given WHERE NOT _aside AND {column} IS NOT NULL
            GROUP BY item, location HAVING min({column}) <> max({column}) ORDER BY one LIMIT 1"""
        ).fetchone()
        if clash:
            item, first, every = clash
            second = next(each for each in every if each[2] != first[2])
            raise InputError(
                f"{parts[second[0]].line(second[1])}, item {item}, column {column[1:-1]}: {second[2]!r} conflicts with "
                f"{first[2]!r} in {parts[first[0]].line(first[1])}. Keep one value for each item and location."
            )
    # What a file of items says of an item anywhere outranks a column beside the sales of one location.
    general = ", ".join(f"min({column}) AS {column}" for column in columns)
    merged = ", ".join(
        f"coalesce(min(given.{c}) FILTER (NOT _aside), min(given.{c}) FILTER (general.{c} IS NULL)) AS {c}"
        for c in columns
    )
    return f"""SELECT item, location, {merged} FROM given
        LEFT JOIN (SELECT item, {general} FROM given WHERE NOT _aside AND location IS NULL GROUP BY item) general USING (item)
        GROUP BY item, location"""
