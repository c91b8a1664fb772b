"""A SQL query as a source."""

import os
import re
import sqlite3
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import cast

from restock.assets.common.errors import InputError
from restock.assets.ingest.schema.settings import Query

_NOT_CODE = re.compile(r"""'[^']*'|"[^"]*"|`[^`]*`|\[[^\]]*\]|--[^\n]*|/\*(?!!).*?\*/""", re.DOTALL)
_WRITES = re.compile(
    r";\s*\S|(?<![.\w])(insert|update|delete|merge|into|drop|alter|create|truncate|grant|revoke|exec|execute)\b(?!\()",
    re.IGNORECASE,
)
_SQLITE_READS = (
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
)


def _only_reads(query: str) -> bool:
    """Whether a query is one SELECT. Many databases commit a DROP at once, whatever the transaction."""
    code = _NOT_CODE.sub(lambda found: " " if found[0][0] in "-/" else " x ", query)
    return bool(re.match(r"[\s(]*(select|with|table|values)\b", code, re.IGNORECASE)) and not _WRITES.search(
        code
    )


def fetch(name: str, source: Query) -> Iterator[Iterable[object]]:
    """The header, then the rows. PostgreSQL and SQLite are also opened so that they refuse to write."""
    import sqlalchemy  # slow to import, and most projects have no query

    section = f"[input.sql.{name}]"
    if not (source.url and source.query):
        raise InputError(f"{section} needs both url and query.")
    if not _only_reads(source.query):
        raise InputError(
            f"{section}: a source is read-only, so its query must be a single SELECT that changes nothing."
        )
    try:
        url = sqlalchemy.make_url(source.url)
        if url.password or "password" in url.query:
            raise InputError(
                f"{section}: take the password out of url, put it in an environment variable, "
                "and name that variable in password_env."
            )
        if source.password_env:
            if source.password_env not in os.environ:
                raise InputError(f"{section}: set the environment variable {source.password_env}.")
            url = url.set(password=os.environ[source.password_env])
        sqlite = url.get_backend_name() == "sqlite"
        if sqlite and url.database and "uri" not in url.query:
            # Else a mistyped path would leave an empty database behind.
            url = url.set(
                database=Path(url.database).absolute().as_uri(), query={"mode": "ro", "uri": "true"}
            )
        engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
        options = {"stream_results": True, "no_parameters": True, "postgresql_readonly": True}
        with engine.connect().execution_options(**options) as connection:
            if sqlite:
                cast("sqlite3.Connection", connection.connection.driver_connection).set_authorizer(
                    lambda action, *_: sqlite3.SQLITE_OK if action in _SQLITE_READS else sqlite3.SQLITE_DENY
                )
            result = connection.exec_driver_sql(source.query)
            yield result.keys()
            for batch in result.partitions(10_000):
                yield from batch
    except ImportError as error:
        raise InputError(f"{section}: install this database's driver, {error.name}.") from None
    except (sqlalchemy.exc.SQLAlchemyError, ValueError) as error:
        if isinstance(error, InputError):
            raise
        cause = str(getattr(error, "orig", error)).partition("\n")[0]
        raise InputError(f"{section}: {cause}. Check its url, query and password.") from None
