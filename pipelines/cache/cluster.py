"""Sending shards to a Dask cluster. The functions are those that otherwise run in this process."""

import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from restock.assets.common.errors import InputError

T = TypeVar("T")
CONNECT_SECONDS, WORKER_SECONDS = 10, 60


def _installed() -> str:
    from restock.pipelines.cache.graph import CODE_OF_SHARDS, code_version

    return code_version(*CODE_OF_SHARDS)


def _work(version: str, task: bytes) -> bytes:
    """Tasks travel as bytes, so that the scheduler loads no model. Each checks, as workers join at any time."""
    if _installed() != version:
        raise InputError(
            "A Dask worker has another version of restock or its libraries. Install the same on all."
        )
    return pickle.dumps(pickle.loads(task)(), protocol=5)


@dataclass(frozen=True)
class Cluster:
    address: str

    def __call__(self, function: Callable[..., T], /, *iterables: Iterable[Any]) -> Iterator[T]:
        """Like `map`. Only a few shards for each worker are under way at a time, which bounds memory here."""
        import dask
        from distributed import Client

        try:
            client = Client(self.address, timeout=CONNECT_SECONDS, set_as_default=False)
        except ValueError as error:
            raise InputError(f"Setting cluster: {error}. Write it as tcp://HOST:PORT.") from None
        except OSError:
            raise ConnectionError(f"No Dask scheduler answers at {self.address}.") from None
        # A shard goes with its task and is not scattered, so that it outlives any worker.
        with client, dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
            waiting = deque[Any]()
            for arguments in zip(*iterables, strict=False):
                task = pickle.dumps(partial(function, *arguments), protocol=5)
                waiting.append(client.submit(_work, _installed(), task, pure=False))
                if len(waiting) > 2 * self._threads(client):
                    yield self._result(client, waiting.popleft())
            while waiting:
                yield self._result(client, waiting.popleft())

    def _threads(self, client: Any) -> int:
        try:
            client.wait_for_workers(1, WORKER_SECONDS)
        except TimeoutError:
            raise ConnectionError(f"The Dask scheduler at {self.address} has no workers.") from None
        return int(sum(client.nthreads().values()))

    def _result(self, client: Any, future: Any) -> Any:
        from distributed import KilledWorker

        while self._threads(client):
            try:
                with suppress(TimeoutError):
                    return pickle.loads(future.result(WORKER_SECONDS))
            except KilledWorker:
                raise ChildProcessError(
                    "Several Dask workers died on one shard. Give them more memory, or lower shard_series."
                ) from None
