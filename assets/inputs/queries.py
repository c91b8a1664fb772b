"""A SQL query as a source."""

import os
from collections.abc import Iterable, Iterator

from restock.assets.errors import InputError
from restock.assets.inputs.settings import Query


def fetch(name: str, source: Query) -> Iterator[Iterable[object]]:
    """The header, then the rows. Nothing is ever committed."""
    import sqlalchemy  # slow to import, and most projects have no query

    section = f"[input.sql.{name}]"
    if not (source.url and source.query):
        raise InputError(f"{section} needs both url and query.")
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
        engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
        options = {"stream_results": True, "no_parameters": True, "postgresql_readonly": True}
        with engine.connect().execution_options(**options) as connection:
            result = connection.exec_driver_sql(source.query)
            yield result.keys()
            for batch in result.partitions(10_000):
                yield from batch
    except ImportError as error:
        raise InputError(f"{section}: install this database's driver, {error.name}.") from None
    except sqlalchemy.exc.SQLAlchemyError as error:
        cause = str(getattr(error, "orig", error)).splitlines()[0]
        raise InputError(f"{section}: {cause}. Check its url, query and password.") from None
