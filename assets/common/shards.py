"""The panel on disk in shards of series, so that memory follows the shard and a cluster can share the work."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, fields, replace
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple, Self, TypeVar, cast
from zipfile import ZipFile, ZipInfo

import numpy as np
import pyarrow as pa

from restock.assets.common.step import ParallelMap, in_process
from restock.models.demand.panel import BY_SERIES, Panel
from restock.models.demand.traits import Traits
from restock.models.numerics.arrays import Array, Flags, Floats, Ints, find
from restock.models.numerics.periods import Period

T = TypeVar("T")


def dump(value: Any, file: IO[bytes]) -> None:
    """Pickle so that equal values give equal bytes."""
    pickler = pickle.Pickler(file, protocol=5)
    pickler.fast = True  # no back-references, whose pattern differs between equal values
    pickler.dump(value)


class Shard(NamedTuple):
    """One shard as it is stored and sent."""

    ids: Ints
    traits: Traits
    packed: bytes

    @classmethod
    def of(cls, panel: Panel) -> Self:
        buffer = pa.BufferOutputStream()
        with pa.CompressedOutputStream(buffer, "lz4") as stream:
            dump(panel, stream)
        return cls(panel.ids, Traits.of(panel), buffer.getvalue().to_pybytes())


def _unpacked(packed: bytes) -> Panel:
    panel: Panel = pickle.load(pa.CompressedInputStream(pa.BufferReader(packed), "lz4"))
    return panel


def _apply(function: Callable[..., T], packed: bytes, *more: Any) -> T:
    return function(_unpacked(packed), *more)


def joined(parts: list[Any], order: Ints) -> Any:
    """Arrays with a row for each series, or records of such arrays, stacked and put in `order`."""
    first = parts[0]
    if isinstance(first, np.ndarray):
        return np.concatenate(parts)[order]
    if isinstance(first, tuple):
        return tuple(joined(list(each), order) for each in zip(*parts, strict=True))
    by_series = BY_SERIES if isinstance(first, Panel) else [field.name for field in fields(first)]
    return replace(first, **{n: joined([getattr(part, n) for part in parts], order) for n in by_series})


@dataclass(frozen=True)
class Catalogue:
    """Every series, in order of item and location. A shard is a random set of items, with all their locations."""

    period: Period
    first: int
    periods: int
    ids: Ints
    shard: Ints
    """Each series' shard number."""
    traits: Traits
    path: Path = Path()

    @classmethod
    def open(cls, path: Path) -> Self:
        with ZipFile(path) as archive:
            return cls(**pickle.loads(archive.read("index")), path=path)

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def whole(self) -> Flags:
        return self.traits.whole

    @property
    def listed_price(self) -> Floats:
        return self.traits.listed_price

    @property
    def numbers(self) -> list[int]:
        return list(map(int, np.unique(self.shard)))

    def _packed(self, numbers: Iterable[int]) -> Iterator[bytes]:
        with ZipFile(self.path) as archive:
            yield from (archive.read(str(number)) for number in numbers)

    def map(
        self,
        function: Callable[..., T],
        *more: Iterable[Any],
        parallel_map: ParallelMap = in_process,
        numbers: list[int] | None = None,
    ) -> Iterator[T]:
        """`function` of each shard's panel, and of one value from each of `more`."""
        return parallel_map(
            partial(_apply, function), self._packed(self.numbers if numbers is None else numbers), *more
        )

    def split(self, values: Array) -> Iterator[Array]:
        """A value for each series, shard by shard."""
        return (values[self.shard == number] for number in self.numbers)

    def by_series(
        self, function: Callable[..., T], *more: Iterable[Any], parallel_map: ParallelMap = in_process
    ) -> T:
        """The same for a function that gives a row for each series, with the rows in catalogue order."""
        order = np.argsort(np.argsort(self.shard, kind="stable"))
        return cast(T, joined(list(self.map(function, *more, parallel_map=parallel_map)), order))

    def take(self, rows: Any) -> Panel:
        """These series as one panel in memory."""
        ids, shard = self.ids[rows], self.shard[rows]
        numbers = list(map(int, np.unique(shard))) or self.numbers[:1]
        parts = list(self.map(lambda panel: panel.take(np.isin(panel.ids, ids)), numbers=numbers))
        return cast(Panel, joined(parts, find(np.concatenate([part.ids for part in parts]), ids)))


class Writer:
    """Stores a catalogue one shard at a time."""

    def __init__(self, path: Path) -> None:
        self.path, self.shards = path, dict[int, tuple[Ints, Traits]]()

    def add(self, number: int, shard: Shard) -> None:
        self.shards[number] = shard.ids, shard.traits
        with ZipFile(self.path, "a") as archive:
            archive.writestr(ZipInfo(str(number)), shard.packed)

    def finish(self, period: Period, first: int, periods: int, every_id: Ints) -> None:
        """The series are listed in the order of `every_id`."""
        order = np.argsort(find(every_id, np.concatenate([ids for ids, _ in self.shards.values()])))
        parts = [(ids, np.full(len(ids), number), traits) for number, (ids, traits) in self.shards.items()]
        index = dict(zip(("ids", "shard", "traits"), joined(parts, order), strict=True))
        with (
            ZipFile(self.path, "a") as archive,
            archive.open(ZipInfo("index"), "w", force_zip64=True) as file,
        ):
            dump(index | {"period": period, "first": first, "periods": periods}, file)
