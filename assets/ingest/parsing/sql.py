"""Small helpers for writing SQL in which users' text stays text."""

import glob
import itertools
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import duckdb

Db = duckdb.DuckDBPyConnection

TYPES = {"text": "VARCHAR", "number": "DOUBLE", "date": "DATE", "flag": "BOOLEAN"}

_NUMBERS = itertools.count()
_BRANCHES = 50


def literal(text: str) -> str:
    return "'" + text.replace("'", "''").replace("\0", "") + "'"


def among(expression: str, values: Iterable[str]) -> str:
    return f"{expression} IN ({', '.join(map(literal, values))})" if (values := list(values)) else "false"


def extracted(column: str, pattern: str) -> str:
    """The pattern's group within a text, or else the whole text."""
    return f"coalesce(nullif(regexp_extract({column}, {literal(pattern)}, 1), ''), {column})"


def file_literal(path: Path) -> str:
    """DuckDB takes every path for a pattern."""
    return literal(glob.escape(str(path.absolute())))


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def same(columns: Iterable[str], left: str, right: str) -> str:
    """A join condition under which two blanks are equal."""
    return " AND ".join(f"{left}.{c} IS NOT DISTINCT FROM {right}.{c}" for c in map(quoted, columns))


def millionths(number: str, integer: str = "BIGINT") -> str:
    """Sums of whole millionths do not depend on the order of their terms, as sums of doubles do."""
    return f"(({number}) * 1e6)::{integer}"


def one(db: Db, query: str) -> tuple[Any, ...]:
    return db.execute(query).fetchall()[0]


def values(db: Db, query: str) -> list[Any]:
    return [row[0] for row in db.execute(query).fetchall()]


def parquet(path: Path) -> str:
    return f"read_parquet({file_literal(path)}, hive_partitioning = false)"


def new_name(kind: str) -> str:
    return f"{kind}_{next(_NUMBERS)}"


def stacked(db: Db, queries: list[str]) -> str:
    """The rows of all the queries. Each branch of a union takes megabytes, so many go through a table."""
    if len(queries) <= _BRANCHES:
        return f"({' UNION ALL '.join(queries)})"
    db.execute(f"CREATE TABLE {(name := new_name('stack'))} AS {queries[0]}")
    for query in queries[1:]:
        db.execute(f"INSERT INTO {name} {query}")
    return f"(FROM {name})"
