"""Finds the tables in a folder, unpacking archives, workbooks and queries into a scratch folder."""

import csv
import gzip
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from itertools import count
from pathlib import Path, PurePosixPath
from typing import IO

from python_calamine import CalamineError, CellError

from restock.assets.errors import InputError
from restock.assets.folder import NOT_DATA
from restock.assets.inputs import workbooks
from restock.assets.inputs.limits import within
from restock.assets.inputs.numbers import EXACT
from restock.assets.inputs.queries import fetch
from restock.assets.inputs.settings import FileSettings, InputSettings, matches

_TEXT = (".csv", ".tsv", ".txt", ".tab", ".psv", ".dat", "")
_WORKBOOKS = (".xlsx", ".xlsm", ".xls")
_SPLIT = "Split it, or export less."


@dataclass(frozen=True)
class Source:
    name: str
    """Its path under inputs/, continued into the archive or workbook that holds it."""
    path: Path
    settings: FileSettings
    parquet: bool = False
    converted: bool = False
    """Written by restock from typed cells, as UTF-8 with commas."""
    workbook: str | None = None

    @property
    def encoding(self) -> str:
        named = self.settings.encoding
        return named if named and named != "utf-8" and not self.converted else "utf-8-sig"

    @property
    def section(self) -> str:
        """Where its settings go."""
        own = f'sql."{self.name[4:]}"' if self.name.startswith("sql/") else f'files."{self.name}"'
        return f"[input.{own}] in restock.toml"


class Finder:
    def __init__(self, settings: InputSettings, scratch: Path) -> None:
        self.settings = settings
        self.scratch = scratch
        self.ignored: list[str] = []
        self._seen: list[str] = []
        self._paths = (scratch / str(number) for number in count())
        self._unpacked = 0

    def in_folder(self, folder: Path) -> list[Source]:
        paths = sorted(folder.iterdir()) if folder.is_dir() else []
        sources = [source for path in paths for source in self._walk(path.name, path)]
        for pattern, section in self.settings.files.items():
            if section.table != "ignore" and not any(matches(name, pattern) for name in self._seen):
                raise InputError(
                    f'[input.files."{pattern}"] in restock.toml matches no file. Correct or remove it.'
                )
        for name, query in self.settings.sql.items():
            path = self._write(fetch(name, query))
            sources.append(Source(f"sql/{name}", path, self.settings.under(query), converted=True))
        return sources

    def at(self, path: Path) -> list[Source]:
        """The sources in one file, named as a run would name them."""
        inputs = next((each for each in path.absolute().parents if each.name == "inputs"), None)
        return list(self._walk(path.absolute().relative_to(inputs).as_posix() if inputs else path.name, path))

    def _walk(self, name: str, path: Path) -> Iterator[Source]:
        try:
            if path.is_dir():
                for child in sorted(path.iterdir()) if not NOT_DATA.search(name) else ():
                    yield from self._walk(f"{name}/{child.name}", child)
            elif self._wanted(name):
                yield from self._open(name, path, PurePosixPath(name.lower()), 0)
        except (OSError, EOFError, zipfile.BadZipFile, zlib.error, CalamineError, RuntimeError) as error:
            raise InputError(f"{name} cannot be opened ({error}). Save or export it again.") from None

    def _wanted(self, name: str) -> bool:
        self._seen.append(name)
        within("inputs", "files", len(self._seen), "Join small files together.")
        if NOT_DATA.search(name):
            return False
        # Other sections may name what an archive or workbook holds.
        if self.settings.of(name).table == "ignore" and not self._named_within(name):
            self.ignored.append(name)
            return False
        return True

    def _named_within(self, name: str) -> bool:
        others = any(section.table != "ignore" for section in self.settings.files.values())
        inner = any(pattern.lower().startswith(f"{name.lower()}/") for pattern in self.settings.files)
        return inner or (others and name.lower().endswith(".zip"))

    def _open(self, name: str, path: Path, kind: PurePosixPath, depth: int) -> Iterator[Source]:
        size = path.stat().st_size
        within(name, "bytes", size, _SPLIT)
        if size == 0:
            raise InputError(f"{name} is empty. Export it again, or remove it.")
        if kind.suffix in (".gz", ".zip") and depth > 2:
            raise InputError(f"{name} lies in too many archives. Unpack it.")
        if kind.suffix == ".gz":
            with gzip.open(path) as packed:
                unpacked = self._unpack(name, packed, kind.with_suffix("").suffix)
            yield from self._open(name, unpacked, kind.with_suffix(""), depth + 1)
        elif kind.suffix == ".zip":
            yield from self._members(name, path, depth + 1)
        elif kind.suffix in _WORKBOOKS:
            yield from self._worksheets(name, path)
        elif kind.suffix in (".parquet", ".pq", *_TEXT):
            yield Source(name, path, self.settings.of(name), parquet=kind.suffix not in _TEXT)
        else:
            raise InputError(
                f"{name} is not a kind of file that restock reads. Save it as CSV, XLSX or Parquet, "
                "or move it out of inputs/."
            )

    def _members(self, name: str, path: Path, depth: int) -> Iterator[Source]:
        with zipfile.ZipFile(path) as archive:
            members = sorted(archive.infolist(), key=lambda member: member.filename)
            within(name, "bytes when unpacked", sum(member.file_size for member in members), _SPLIT)
            for member in members:
                if not member.is_dir() and self._wanted(inner := f"{name}/{member.filename}"):
                    kind = PurePosixPath(inner.lower())
                    with archive.open(member) as packed:
                        unpacked = self._unpack(inner, packed, kind.suffix)
                    yield from self._open(inner, unpacked, kind, depth)

    def _unpack(self, name: str, packed: IO[bytes] | gzip.GzipFile, suffix: str) -> Path:
        path = next(self._paths).with_suffix(suffix if suffix in _WORKBOOKS else "")
        with path.open("wb") as file:
            while chunk := packed.read(1 << 24):
                self._unpacked += file.write(chunk)
                within(name, "bytes when unpacked", self._unpacked, _SPLIT)
        return path

    def _worksheets(self, name: str, path: Path) -> Iterator[Source]:
        filled = workbooks.filled_sheets(name, path)
        if not filled:
            raise InputError(f"{name} is empty. Export it again, or remove it.")
        for title, rows in filled.items():
            inner = f"{name}/{title}" if len(filled) > 1 else name
            if inner == name or self._wanted(inner):
                path = self._write(rows)
                yield Source(inner, path, self.settings.of(inner), converted=True, workbook=name)

    def _write(self, rows: Iterable[Iterable[object]]) -> Path:
        path = next(self._paths)
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(map(_text, row) for row in rows)
        return path


def _text(cell: object) -> str:
    if isinstance(cell, str):
        # One line for each row, so that line numbers are row numbers.
        return cell.replace("\n", " ").replace("\r", " ")
    if isinstance(cell, float | Decimal):
        text = str(cell).removesuffix(".0")
        return text + EXACT * ("." in text)
    if isinstance(cell, date):
        return cell.isoformat()[:10]
    if isinstance(cell, CellError):
        return cell.value
    return "" if cell is None else _text(str(cell))
