"""Sending shards to a Dask cluster. The functions are those that otherwise run in this process."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

from restock.assets.errors import InputError

T = TypeVar("T")
CONNECT_SECONDS, WORKER_SECONDS = 10, 60


def _installed() -> str:
    from restock.pipelines.graph import CODE_OF_SHARDS, code_version

    return code_version(*CODE_OF_SHARDS)


def _checked(version: str, function: Callable[..., T], *arguments: Any) -> T:
    """Each task checks, as a worker may join at any time."""
    if _installed() != version:
        raise InputError(
            "A Dask worker has another version of restock or its libraries. Install the same on all."
        )
    return function(*arguments)


@dataclass(frozen=True)
class Cluster:
    address: str

    def __call__(self, function: Callable[..., T], /, *iterables: Iterable[Any]) -> Iterator[T]:
        """Like `map`. Only a few shards for each worker are under way at a time, which bounds memory here."""
        from distributed import Client

        try:
            client = Client(self.address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"Setting cluster: no Dask scheduler answers at {self.address} ({error})."
            ) from None
        with client:
            try:
                client.wait_for_workers(1, WORKER_SECONDS)
            except TimeoutError:
                raise InputError(
                    f"Setting cluster: the scheduler at {self.address} has no workers."
                ) from None
            most, waiting = 2 * sum(client.nthreads().values()), deque[Any]()
            for arguments in zip(*iterables, strict=False):
                waiting.append(client.submit(_checked, _installed(), function, *arguments, pure=False))
                if len(waiting) > most:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
