"""Dagster's event log in one SQLite file, over connections that stay open.

The stock storage opens the file, compiles its SQL and syncs the disk for each of a run's hundreds of events.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import sqlalchemy
from dagster._core.storage.event_log import ConsolidatedSqliteEventLogStorage
from dagster._core.storage.event_log.polling_event_watcher import SqlPollingEventWatcher


class EventLog(ConsolidatedSqliteEventLogStorage):
    @cached_property
    def _engine(self) -> sqlalchemy.Engine:
        engine = sqlalchemy.create_engine(self._conn_string, connect_args={"timeout": 30}, max_overflow=-1)
        # With a write-ahead log, a power cut can then lose the last events but not damage the file.
        sqlalchemy.event.listen(engine, "connect", lambda raw, _: raw.execute("PRAGMA synchronous = NORMAL"))
        return engine

    @cached_property
    def _poller(self) -> SqlPollingEventWatcher:
        """Events wait in the write-ahead log, so watching the main file would miss them."""
        return SqlPollingEventWatcher(self)

    @contextmanager
    def _connect(self) -> Iterator[sqlalchemy.Connection]:
        with self._engine.begin() as connection:
            yield connection

    def watch(self, run_id: str, cursor: str | None, callback: Any) -> None:
        self._poller.watch_run(run_id, cursor, callback)

    def end_watch(self, run_id: str, handler: Any) -> None:
        self._poller.unwatch_run(run_id, handler)

    def dispose(self) -> None:
        self._poller.close()
        self._engine.dispose()
