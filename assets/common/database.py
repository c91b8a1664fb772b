"""The only way restock opens DuckDB."""

from pathlib import Path

import duckdb

MEMORY, THREAD_MEMORY = 6 * 10**9, 5 * 10**8


def connect(path: Path | str = ":memory:") -> duckdb.DuckDBPyConnection:
    """A connection that never downloads an extension, and goes on working on disk once it fills its memory."""
    db = duckdb.connect(path, config={"autoinstall_known_extensions": False})
    usual = "SELECT parse_formatted_bytes(current_setting('memory_limit')), current_setting('threads')"
    ((most, threads),) = db.execute(usual).fetchall()
    return db.execute(f"SET memory_limit = '{min(most, max(MEMORY, threads * THREAD_MEMORY))}B'")
