"""Built assets on disk, in `.restock/cache/<step>/<key>/`. An entry appears whole or not at all."""

import hashlib
import json
import os
import pickle
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import polars as pl

from restock.assets.shards import Catalogue, dump

KEPT = 2
"""Entries for each step: the current one, and one to return to after a what-if."""


class Damaged(Exception):
    """A stored file is not what was written."""


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


@dataclass(frozen=True)
class Entry:
    folder: Path
    files: dict[str, str]
    digests: dict[str, str]
    run_id: str
    built_at: str

    def checked(self, asset: str) -> Path:
        path = self.folder / self.files[asset]
        if not path.is_file() or _digest(path) != self.digests[asset]:
            raise Damaged(path)
        return path

    def load(self, asset: str, lazily: bool = False) -> Any:
        path = self.checked(asset)
        if path.suffix == ".parquet":
            return pl.scan_parquet(path, glob=False) if lazily else pl.read_parquet(path, glob=False)
        if path.suffix == ".shards":
            return Catalogue.open(path)
        with path.open("rb") as file:
            return pickle.load(file)


@dataclass(frozen=True)
class Cache:
    root: Path

    def find(self, name: str, key: str) -> Entry | None:
        folder = self.root / name / key
        try:
            entry = Entry(folder, **json.loads((folder / "entry.json").read_text()))
        except (OSError, ValueError, TypeError):
            return None
        os.utime(folder)  # in use, so the last to be pruned
        return entry

    def store(self, name: str, key: str, run_id: str, make: Callable[[Path], Mapping[str, Any]]) -> Entry:
        """Keep the assets that `make` returns, and any files that it writes in the folder it is given."""
        folder, draft = self.root / name / key, self.root / name / "draft"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        try:
            for asset, value in make(draft).items():
                _write(value, draft / asset)
            paths = sorted(draft.iterdir())
            record = {
                "files": {path.stem: path.name for path in paths},
                "digests": {path.stem: _digest(path) for path in paths},
                "run_id": run_id,
                "built_at": datetime.now(UTC).isoformat(timespec="seconds"),
            }
            (draft / "entry.json").write_text(json.dumps(record))
            shutil.rmtree(folder, ignore_errors=True)
            draft.rename(folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        others = sorted(
            (p for p in folder.parent.iterdir() if p != folder), key=lambda p: -p.stat().st_mtime_ns
        )
        for old in others[KEPT - 1 :]:
            shutil.rmtree(old, ignore_errors=True)
        return Entry(folder, **record)  # type: ignore[arg-type]


def _write(value: Any, stem: Path) -> None:
    if isinstance(value, pl.DataFrame):
        # One chunk, so that equal tables give equal bytes.
        value.rechunk().write_parquet(stem.with_suffix(".parquet"), compression="lz4")
    else:
        with stem.with_suffix(".pickle").open("wb") as file:
            dump(value, file)
