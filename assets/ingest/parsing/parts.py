"""The rows that one file gives one table, and an account of every row that was set aside."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import Any

from restock.assets.ingest.detection.layouts import Layout
from restock.assets.ingest.parsing.dates import Spacing
from restock.assets.ingest.parsing.sql import TYPES, Db, literal, new_name, one, quoted, stacked, values
from restock.assets.ingest.schema.schemas import TABLES
from restock.assets.ingest.schema.settings import FileSettings
from restock.assets.ingest.sources.discovery import Source

SERIES = ("item", "location")
LATER = "on or after the as-of date"
Notes = list[tuple[str, str]]
"""Pairs of file and message."""

_REJECTED = {"origin": "BIGINT", "item": "TEXT", "location": "TEXT", "date": "DATE", "quantity": "DOUBLE"}


@dataclass
class Part:
    db: Db
    layout: Layout
    name: str
    """The table that it feeds, or "ledger"."""
    store: str
    """The DuckDB table."""
    rows: str
    """A subquery with every declared column, `id`, and `origin`: the number of the row in the file.

    Conditions on it may call it `this`.
    """
    read: int
    file_rows: int
    aside: bool = False
    """Made from rows that another part accounts for."""
    spacing: Spacing = "day"
    """What its dates stand for."""
    totals: tuple[date, ...] = ()
    """For totals longer than a period, the first day of each and the day after the last."""
    meanings: set[str] = field(default_factory=set)
    """The values of its `status`, once that has been interpreted."""
    signs_lost: bool = False
    """A ledger that was exported without its minus signs."""
    ignored: Counter[str] = field(default_factory=Counter)
    rejected: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)

    @classmethod
    def create(cls, db: Db, layout: Layout, name: str, query: str, file_rows: int | None = None) -> "Part":
        store = new_name("part")
        (read,) = one(db, f"CREATE TABLE {store} AS {query}")
        db.execute(
            f"CREATE TABLE {store}_rejects ({', '.join(map(' '.join, _REJECTED.items()))}, reason TEXT)"
        )
        defaults = {"origin": "rowid"} | {
            column: f"NULL::{TYPES[each.type]}"
            for column, each in TABLES.get(name, layout.table).fields.items()
        }
        stored = db.table(store).columns
        absent = [f"{sql} AS {quoted(column)}" for column, sql in defaults.items() if column not in stored]
        rows = f"(SELECT {', '.join(['rowid AS id', '*', *absent])} FROM {store})"
        return cls(db, layout, name, store, rows, read, file_rows or read, layout.aside)

    @property
    def source(self) -> Source:
        return self.layout.sheet.source

    @property
    def file(self) -> str:
        return self.source.name

    @property
    def settings(self) -> FileSettings:
        return self.source.settings

    @property
    def section(self) -> str:
        return self.source.section

    @property
    def used(self) -> int:
        return self.read - self.ignored.total() - self.rejected.total()

    @property
    def rejects(self) -> str:
        """The DuckDB table of its rejected rows."""
        return f"{self.store}_rejects"

    @property
    def columns(self) -> list[str]:
        return self.db.sql(f"FROM {self.rows}").columns

    @cached_property
    def days(self) -> Counter[date]:
        """Rows of known quantity by date, before any were found in another file too."""
        query = f"SELECT date, count(*) FROM {self.rows} WHERE quantity IS NOT NULL GROUP BY date"
        return Counter(dict(self.db.execute(query).fetchall()))

    @cached_property
    def codes(self) -> list[set[str | None]]:
        """Its items, and its locations."""
        return [set(values(self.db, f"SELECT DISTINCT {column} FROM {self.rows}")) for column in SERIES]

    def redefine(self, **expressions: str) -> None:
        replaced = ", ".join(f"{sql} AS {quoted(name)}" for name, sql in expressions.items())
        self.rows = f"(SELECT * REPLACE ({replaced}) FROM {self.rows})"

    def rebuild(self, query: str) -> None:
        """Replaces the rows with a query's, which has the same columns. The account stays that of the file's rows."""
        store = new_name("part")
        self.db.execute(f"CREATE TABLE {store} AS SELECT * EXCLUDE (id) FROM ({query})")
        self.db.execute(f"ALTER TABLE {self.rejects} RENAME TO {store}_rejects; DROP TABLE {self.store}")
        self.store, self.rows = store, f"(SELECT rowid AS id, * FROM {store})"
        self.__dict__.pop("days", None)
        self.__dict__.pop("codes", None)

    def distinct(self, expression: str, where: str = "true") -> list[Any]:
        """The values of an expression that are not blank, in order."""
        query = f"SELECT DISTINCT {expression} FROM {self.rows} this WHERE {where}"
        return sorted(value for value in values(self.db, query) if value is not None)

    def count(self, where: str) -> int:
        if where == "false":
            return 0
        return int(one(self.db, f"SELECT count(*) FROM {self.rows} this WHERE {where}")[0])

    def remove(self, where: str) -> int:
        if found := self.count(where):
            chosen = f"SELECT id FROM {self.rows} this WHERE {where}"
            self.db.execute(f"DELETE FROM {self.store} WHERE rowid IN ({chosen})")
        return found

    def ignore(self, where: str, reason: str) -> None:
        self.ignored += Counter({reason: self.remove(where)})

    def reject(self, where: str, reason: str, shown: str = "NULL") -> None:
        """Sets rows aside as faulty, each with the value of `shown`."""
        if self.count(where):
            kept = ", ".join(name if name in self.columns else "NULL" for name in _REJECTED)
            full = f"concat_ws(': ', {literal(reason)}, left(({shown})::VARCHAR, 80))"
            self.db.execute(
                f"INSERT INTO {self.rejects} SELECT {kept}, {full} FROM {self.rows} this WHERE {where}"
            )
            self.rejected[reason] += self.remove(where)

    def leave_blank(self, column: str, where: str, reason: str, shown: str) -> None:
        """Keeps faulty rows without one of their values."""
        if rows := self.count(where):
            origin, value = one(self.db, f"SELECT min((origin, {shown})) FROM {self.rows} WHERE {where}")[0]
            line = self.lines([origin])[origin]
            self.notes.append(f"Left blank on {rows:,} rows, as on line {line}, where {reason}: {value}")
            self.redefine(**{column: f"CASE WHEN {where} THEN NULL ELSE {column} END"})

    def lines(self, origins: list[int]) -> dict[int, int]:
        return self.layout.sheet.lines(origins, self.file_rows)

    def line(self, origin: int) -> str:
        return f"{self.file}, line {self.lines([origin])[origin]}"


def feeding(parts: list[Part], name: str) -> list[Part]:
    return [part for part in parts if part.name == name]


def union(parts: list[Part], columns: str) -> str:
    """The rows of several parts, each with its part's position in the list as `part`."""
    selects = [f"SELECT {index} AS part, {columns} FROM {part.rows}" for index, part in enumerate(parts)]
    return stacked(parts[0].db, selects)


def rows_by_date(parts: list[Part]) -> Counter[date]:
    rows: Counter[date] = Counter()
    for part in parts:
        rows.update(part.days)
    return rows
