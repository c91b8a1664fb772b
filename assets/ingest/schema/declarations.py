"""How a column and a table are declared. `schemas` holds the declarations."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from restock.assets.ingest.schema.vocabularies import Vocabulary

LARGEST = 1e12
"""No number may exceed this, so that sums in millionths are exact. A larger one is usually a barcode."""


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    type: Literal["text", "number", "date", "flag"]
    description: str
    synonyms: str = ""
    """Other headers, separated by commas, the most trusted first. They are compared by their `glossary` terms."""
    vague: str = ""
    """Headers that often mean something else, and are taken only if there is no better."""
    resembles: str = ""
    """Patterns for `glossary.resembles`. An unread header that fits one stops the run."""
    measure: Literal["quantity", "money", "time", "share", "unit", "time unit"] | None = None
    """What it holds: stock units, money for each of them, calendar days, a fraction, or the name of a unit."""
    values: str = ""
    """A pattern that all its cells must fit for a header to be taken for it."""
    several: bool = False
    """A file may have it many times over. Every header that fits or resembles it is read."""
    required: bool = False
    minimum: float | None = None
    above: float | None = None
    maximum: float | None = None
    choices: tuple[str, ...] = ()
    stand_ins: tuple[str, ...] = ()
    """Hints that make up for the lack of the column."""
    dispensable: bool = False
    """An unreadable value is left blank and reported, because losing its row would do more harm."""
    attribute: bool = False
    """A hint that a table which keeps its other columns keeps too."""

    def bounds(self) -> dict[str, str]:
        """Each rule in words, with the SQL condition under which a value breaks it."""
        name = f'"{self.name}"'
        listed = ", ".join(f"'{choice}'" for choice in self.choices)
        rules = (
            (self.minimum, f"at least {self.minimum}", f"{name} < {self.minimum}"),
            (self.above, f"above {self.above}", f"{name} <= {self.above}"),
            (self.maximum, f"at most {self.maximum}", f"{name} > {self.maximum}"),
            (self.choices or None, " or ".join(self.choices), f"{name} NOT IN ({listed})"),
        )
        return {f"{self.name} must be {words}": sql for given, words, sql in rules if given is not None}


@dataclass(frozen=True)
class Table:
    description: str
    columns: tuple[Column, ...]
    key: tuple[str, ...]
    """What a row is about. Two files that share a key speak of the same thing."""
    unique: bool = False
    """The cleaned table has one row per key."""
    synonyms: str = ""
    """Other file names, separated by commas."""
    known_by: tuple[tuple[str, ...], ...] = ()
    """Sets of columns, any of which tells that a file of unknown name is this table."""
    hints: tuple[Column, ...] = ()
    """Columns that steer the reading and are not kept."""
    statuses: Vocabulary | None = None
    wide: str | None = None
    """The column that the cells hold in a file with one column per period."""
    one_of: tuple[str, ...] = ()
    """Columns of which a row needs at least one."""
    keeps_others: bool = False
    strict: bool = False
    """A bad row stops the run instead of being rejected."""

    @cached_property
    def fields(self) -> dict[str, Column]:
        return {column.name: column for column in (*self.columns, *self.hints)}
