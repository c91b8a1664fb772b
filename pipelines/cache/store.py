"""Built assets on disk, in `.restock/cache/<step>/<key>/`. An entry appears whole or not at all."""

import hashlib
import json
import pickle
import shutil
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import polars as pl

from restock.assets.common.shards import Catalogue, dump
from restock.assets.ingest.folder import digest

Basis = dict[str, str]
"""All that an entry rests on: a fingerprint of each thing, by its name in words."""


class Damaged(Exception):
    """A stored file is not what was written."""


@dataclass(frozen=True)
class Entry:
    folder: Path
    files: dict[str, str]
    digests: dict[str, str]
    run_id: str
    built_at: str
    basis: Basis
    memos: dict[str, str]
    """The key of each memo that went into it."""
    sound: set[str] = field(default_factory=set)
    """The assets whose files this run has written or verified."""

    def checked(self, asset: str) -> Path:
        path = self.folder / self.files[asset]
        if not path.is_file() or (asset not in self.sound and digest(path) != self.digests[asset]):
            raise Damaged(path)
        self.sound.add(asset)
        return path

    def load(self, asset: str, lazily: bool = False) -> Any:
        path = self.checked(asset)
        if path.suffix == ".parquet":
            return pl.scan_parquet(path, glob=False) if lazily else pl.read_parquet(path, glob=False)
        if path.suffix == ".shards":
            return Catalogue.open(path)
        with path.open("rb") as file:
            return pickle.load(file)


def key_of(basis: Basis) -> str:
    return hashlib.sha256(repr(basis).encode()).hexdigest()[:24]


@dataclass(frozen=True)
class Cache:
    """A step keeps two entries: the published plan's, and its newest. So a what-if or backfill evicts no work."""

    root: Path

    def find(self, name: str, basis: Basis) -> Entry | None:
        return self._open(name, key_of(basis))

    def published(self, name: str) -> Entry | None:
        return self._open(name, key) if (key := self._kept().get(name)) else None

    def store(
        self,
        name: str,
        basis: Basis,
        run_id: str,
        make: Callable[[Path], Mapping[str, Any]],
        memos: dict[str, str],
    ) -> Entry:
        """Keep the assets that `make` returns, and any files that it writes in the folder it is given."""
        folder, draft = self.root / name / key_of(basis), self.root / name / "draft"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        try:
            for asset, value in make(draft).items():
                _write(value, draft / asset)
            paths = sorted(draft.iterdir())
            record: dict[str, Any] = {
                "files": {path.stem: path.name for path in paths},
                "digests": {path.stem: digest(path) for path in paths},
                "run_id": run_id,
                "built_at": datetime.now(UTC).isoformat(timespec="seconds"),
                "basis": basis,
                "memos": memos,
            }
            (draft / "entry.json").write_text(json.dumps(record))
            (draft / "entry.sum").write_text(digest(draft / "entry.json"))
            shutil.rmtree(folder, ignore_errors=True)
            draft.rename(folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        kept = self._kept().get(name)
        others = (path for path in folder.parent.iterdir() if path != folder)
        for old in sorted(others, key=lambda path: (path.name == kept, path.stat().st_mtime_ns))[:-1]:
            shutil.rmtree(old, ignore_errors=True)
        return Entry(folder, **record, sound=set(record["files"]))

    def keep(self, entries: Collection[Entry], names: Collection[str]) -> None:
        """Mark the published plan's entries. Drop drafts, and all that is not theirs or of a step in `names`."""
        kept = {entry.folder.parent.name: entry.folder.name for entry in entries}
        kept |= {name: key for entry in entries for name, key in entry.memos.items()}
        if kept != self._kept():
            (self.root / "published.json").write_text(json.dumps(kept))
        for folder in self.root.iterdir():
            wanted = folder.name in kept or folder.name in names
            shutil.rmtree(folder / "draft" if wanted else folder, ignore_errors=True)

    def _kept(self) -> dict[str, str]:
        try:
            return dict(json.loads((self.root / "published.json").read_bytes()))
        except (OSError, ValueError, TypeError):
            return {}

    def _open(self, name: str, key: str) -> Entry | None:
        record = self.root / name / key / "entry.json"
        try:
            sound = digest(record) == record.with_suffix(".sum").read_text()
            return Entry(record.parent, **json.loads(record.read_bytes())) if sound else None
        except (OSError, ValueError, TypeError):
            return None


def _write(value: Any, stem: Path) -> None:
    if isinstance(value, pl.DataFrame):
        # One chunk, so that equal tables give equal bytes.
        value.rechunk().write_parquet(stem.with_suffix(".parquet"), compression="lz4")
    else:
        with stem.with_suffix(".pickle").open("wb") as file:
            dump(value, file)
