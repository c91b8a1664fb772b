"""Builds assets, each only if its code, the settings it reads or its inputs' content have changed."""

import ctypes
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import polars as pl
from filelock import FileLock, Timeout

from restock.assets.common.step import STEPS, Options, Step, in_process
from restock.assets.publishing.publish import folder_of, recover
from restock.pipelines.cache.cluster import Cluster
from restock.pipelines.cache.graph import (
    MAKER,
    PUBLISHED,
    code_version,
    members,
    parents,
    upstream,
    version_of,
)
from restock.pipelines.cache.store import Basis, Cache, Damaged, Entry, key_of

T = TypeVar("T")
CODE, SETTING = "restock's code or libraries", "setting "


class _Family(Mapping[str, Any]):
    """A family's assets by member, loaded on use: a large one may never be needed."""

    def __init__(self, assets: dict[str, str], load: Callable[[str], Any]) -> None:
        self.assets, self.load = assets, load

    def __getitem__(self, member: str) -> Any:
        return self.load(self.assets[member])

    def __iter__(self) -> Iterator[str]:
        return iter(self.assets)

    def __len__(self) -> int:
        return len(self.assets)


def _release_memory() -> None:
    """glibc keeps what TensorFlow's threads have freed, which is hundreds of megabytes."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def lock_of(project: Path) -> FileLock:
    """The system releases it if its holder is killed."""
    return FileLock(project / ".restock" / "lock")


class Builder:
    """One run over one project. It looks at the world outside the graph once, so all its assets agree."""

    def __init__(self, project: Path, options: Options) -> None:
        self.project, self.options, self.run_id = project, options, ""
        self.cache = Cache(project / ".restock" / "cache")
        self.folder = folder_of(project, options["as_of"])
        self.built: list[str] = []
        self.on_start: Callable[[Step], None] = lambda step: None
        self._entries: dict[Step, Entry | None] = {}
        self._watched: dict[Step, dict[str, str]] = {}
        self._memos: dict[str, str] = {}

    @contextmanager
    def locked(self, waiting: Callable[[str], object]) -> Iterator[None]:
        """Runs on one project take turns. Each first clears away what a killed one left."""
        self.cache.root.mkdir(parents=True, exist_ok=True)
        lock = lock_of(self.project)
        try:
            lock.acquire(timeout=0)
        except Timeout:
            waiting("Waiting for another run on this project to finish.")
            lock.acquire()
        scratch, usual = self.cache.root.with_name("scratch"), tempfile.tempdir
        try:
            shutil.rmtree(scratch, ignore_errors=True)
            scratch.mkdir(exist_ok=True)
            tempfile.tempdir = str(scratch)
            recover(self.project)
            yield
        finally:
            tempfile.tempdir = usual
            shutil.rmtree(scratch, ignore_errors=True)
            lock.release()

    def current(self, step: Step) -> Entry | None:
        """The step's stored result, if it and all that it rests on are up to date."""
        if step not in self._entries:
            ready = all(self.current(MAKER[parent]) for parent in parents(step, self.options))
            entry = self.cache.find(step.name, self.basis(step)) if ready else None
            try:
                gone = entry and step.intact and not step.intact(self.project, entry.load(step.name))
            except Damaged:
                gone = True
            self._entries[step] = None if gone else entry
        return self._entries[step]

    def basis(self, step: Step) -> Basis:
        """Its parents and what it watches are in it only once all of those are up to date."""
        settings = {SETTING + name: repr(value) for name, value in self._settings(step).items()}
        basis, reads = {CODE: version_of(step)} | settings, parents(step, self.options)
        if not all(self.current(MAKER[parent]) for parent in reads):
            return basis
        if step.watch and step not in self._watched:
            self._watched[step] = step.watch(self.project, self.options, self.load)
        return basis | self._digests(reads) | self._watched.get(step, {})

    def look_again(self) -> None:
        """Forget which steps were out of date, since some of their parents have been built."""
        self._entries = {step: entry for step, entry in self._entries.items() if entry}

    def ensure(self, step: Step) -> Entry:
        if entry := self.current(step):
            return entry
        for parent in parents(step, self.options):
            self.ensure(MAKER[parent])
        # A parent may have come out the same as before, and then there is nothing to do.
        del self._entries[step]
        return self.current(step) or self._build(step)

    def load(self, asset: str, lazily: bool = False) -> Any:
        return self._mended(asset, lambda entry: entry.load(asset, lazily))

    def path(self, asset: str) -> Path:
        return self._mended(asset, lambda entry: entry.checked(asset))

    def is_table(self, asset: str) -> bool:
        return self.ensure(MAKER[asset]).files[asset].endswith(".parquet")

    def lineage(self, steps: list[Step]) -> pl.DataFrame:
        """How each of these steps' assets was made."""
        rows = [
            {
                "asset": asset,
                "reads": parents(step, self.options),
                "settings": [
                    f"{name} = {value}" for name, value in self._settings(step).items() if name != "input"
                ],
                "code_version": version_of(step),
                "data_version": entry.digests[asset],
                "run_id": entry.run_id,
                "built_at": entry.built_at,
            }
            for step in steps
            if (entry := self.current(step))
            for asset in step.outputs
        ]
        return pl.DataFrame(rows, schema_overrides=dict.fromkeys(("reads", "settings"), pl.List(pl.String)))

    def memo(
        self, name: str, reads: tuple[str, ...], code: tuple[str, ...], make: Callable[[], T], *extra: object
    ) -> T:
        basis = {CODE: code_version(*code), "extra": repr(extra)} | self._digests(reads)
        self._memos[name] = key_of(basis)
        try:
            if entry := self.cache.find(name, basis):
                return entry.load(name)  # type: ignore[no-any-return]
        except Damaged:
            pass
        return self.cache.store(name, basis, self.run_id, lambda _: {name: make()}, {}).load(name)  # type: ignore[no-any-return]

    def _mended(self, asset: str, read: Callable[[Entry], T]) -> T:
        try:
            return read(self.ensure(MAKER[asset]))
        except Damaged:
            return read(self._build(MAKER[asset]))

    def _settings(self, step: Step) -> dict[str, Any]:
        return {name: self.options[name] for name in (*step.parameters, *step.reads) if name in self.options}

    def _digests(self, assets: tuple[str, ...] | list[str]) -> dict[str, str]:
        return {asset: self.ensure(MAKER[asset]).digests[asset] for asset in assets}

    def _argument(self, step: Step, name: str, out: Path) -> Any:
        if name in MAKER:
            return self.load(name, step.parameters[name].annotation is pl.LazyFrame)
        if name in self.options:
            return self.options[name]
        if name == "lineage":
            return self.lineage(upstream([step], self.options)[:-1])
        if name in ("tables", "published"):
            return {asset: self.path(asset) for asset in (step.reads if name == "tables" else PUBLISHED)}
        if name == "given":
            return {each: self.load(each) if each in MAKER else self.options[each] for each in step.reads}
        if name == "parallel_map":
            return Cluster(self.options["cluster"]) if self.options["cluster"] else in_process
        if any(other.family == name for other in STEPS):
            return _Family(members(step, name, self.options), self.load)
        given = {"project": self.project, "out": out, "name": step.member, "memo": self.memo}
        return (given | {"watched": self._watched.get(step)})[name]

    def _call(self, step: Step, out: Path) -> Mapping[str, Any]:
        result = step.function(**{name: self._argument(step, name, out) for name in step.parameters})
        return {step.name: result} if step.name in step.outputs else result or {}

    def _build(self, step: Step) -> Entry:
        self.on_start(step)
        outer, self._memos = self._memos, {}  # a damaged parent is built in the middle of its child
        try:
            entry = self.cache.store(
                step.name, self.basis(step), self.run_id, partial(self._call, step), self._memos
            )
        finally:
            self._memos = outer
        _release_memory()
        self._entries[step] = entry
        self.built.append(step.name)
        return entry
