"""The only way restock opens DuckDB."""

from pathlib import Path

import duckdb


def connect(path: Path | str = ":memory:") -> duckdb.DuckDBPyConnection:
    """A connection that never downloads an extension."""
    return duckdb.connect(path, config={"autoinstall_known_extensions": False})
