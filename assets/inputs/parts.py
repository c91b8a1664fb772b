"""The rows that one file gives one table, and an account of every row that was set aside."""

from collections import Counter
from dataclasses import dataclass, field

from restock.assets.inputs.layouts import Layout
from restock.assets.inputs.schemas import TABLES
from restock.assets.inputs.settings import FileSettings
from restock.assets.inputs.sql import TYPES, Db, literal, one, quoted
from restock.models.periods import PeriodName


@dataclass
class Part:
    db: Db
    layout: Layout
    name: str
    """The table that it feeds, or "ledger"."""
    store: str
    """The DuckDB table."""
    rows: str
    """A subquery with every declared column, `id`, and `origin`: the number of the row in the file."""
    read: int
    file_rows: int
    aside: bool = False
    """Made from rows that another part accounts for."""
    spacing: PeriodName = "day"
    """What its dates named."""
    signs_lost: bool = False
    """A ledger that was exported without its minus signs."""
    ignored: Counter[str] = field(default_factory=Counter)
    rejected: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)

    @property
    def file(self) -> str:
        return self.layout.sheet.source.name

    @property
    def settings(self) -> FileSettings:
        return self.layout.sheet.source.settings

    @property
    def section(self) -> str:
        return f"{self.layout.sheet.source.section} in restock.toml"

    @property
    def used(self) -> int:
        return self.read - self.ignored.total() - self.rejected.total()

    @property
    def rejects(self) -> str:
        """The DuckDB table of its rejected rows."""
        return f"{self.store}_rejects"

    @classmethod
    def create(cls, db: Db, layout: Layout, name: str, query: str, file_rows: int | None = None) -> "Part":
        store = f"part_{one(db, 'SELECT count(*) FROM duckdb_tables()')[0]}"
        (read,) = one(db, f"CREATE TABLE {store} AS {query}")
        db.execute(
            f"CREATE TABLE {store}_rejects (origin BIGINT, item TEXT, location TEXT, date DATE, quantity DOUBLE, reason TEXT)"
        )
        stored = db.table(store).columns
        declared = (TABLES[name] if name in TABLES else layout.table).fields.values()
        absent = [
            f"NULL::{TYPES[each.type]} AS {quoted(each.name)}" for each in declared if each.name not in stored
        ]
        absent += ["rowid AS origin"] * ("origin" not in stored)
        rows = f"(SELECT {', '.join(['rowid AS id', '*', *absent])} FROM {store})"
        return cls(db, layout, name, store, rows, read, file_rows or read, layout.aside)

    def redefine(self, **expressions: str) -> None:
        replaced = ", ".join(f"{sql} AS {quoted(name)}" for name, sql in expressions.items())
        self.rows = f"(SELECT * REPLACE ({replaced}) FROM {self.rows})"

    def count(self, where: str) -> int:
        return int(one(self.db, f"SELECT count(*) FROM {self.rows} this WHERE {where}")[0])

    def remove(self, where: str) -> int:
        if where == "false" or not self.count(where):
            return 0
        chosen = f"SELECT id FROM {self.rows} this WHERE {where}"
        return int(one(self.db, f"DELETE FROM {self.store} WHERE rowid IN ({chosen})")[0])

    def ignore(self, where: str, reason: str) -> None:
        self.ignored += Counter({reason: self.remove(where)})

    def reject(self, where: str, reason: str, shown: str = "NULL") -> None:
        """Sets rows aside as faulty, each with the value of `shown`."""
        if where == "false" or not self.count(where):
            return
        has = self.db.sql(f"FROM {self.rows}").columns
        kept = ", ".join(
            name if name in has else "NULL" for name in ("origin", "item", "location", "date", "quantity")
        )
        full = f"concat_ws(': ', {literal(reason)}, left(({shown})::VARCHAR, 80))"
        self.db.execute(
            f"INSERT INTO {self.rejects} SELECT {kept}, {full} FROM {self.rows} this WHERE {where}"
        )
        self.rejected[reason] += self.remove(where)

    def lines(self, origins: list[int]) -> dict[int, int]:
        return self.layout.sheet.lines(origins, self.file_rows)

    def line(self, origin: int) -> str:
        return f"{self.file}, line {self.lines([origin])[origin]}"


def union(parts: list[Part], columns: str) -> str:
    """The rows of several parts, each with its part's position in the list as `part`."""
    selects = (f"SELECT {index} AS part, {columns} FROM {part.rows}" for index, part in enumerate(parts))
    return f"({' UNION ALL '.join(selects)})"


def some(texts: list[str], most: int = 20) -> str:
    return ", ".join(texts[:most]) + f" and {len(texts) - most:,} more" * (len(texts) > most)
