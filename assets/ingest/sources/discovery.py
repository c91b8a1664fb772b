"""Finds the tables in a folder, unpacking archives, workbooks and queries into a scratch folder."""

import csv
import gzip
import json
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime
from decimal import Decimal
from functools import cached_property
from itertools import count
from pathlib import Path, PurePosixPath
from typing import IO
from xml.etree.ElementTree import ParseError

import chardet
from python_calamine import CalamineError, CellError

from restock.assets.common.errors import InputError
from restock.assets.ingest.folder import NOT_DATA
from restock.assets.ingest.parsing.numbers import EXACT, MERGED
from restock.assets.ingest.schema.limits import within
from restock.assets.ingest.schema.settings import FileSettings, InputSettings, matches
from restock.assets.ingest.sources import workbooks
from restock.assets.ingest.sources.queries import fetch

_TEXT = (".csv", ".tsv", ".txt", ".tab", ".psv", ".dat", "")
_WORKBOOKS = (".xlsx", ".xlsm", ".xls")
_DOCUMENT = re.compile(
    r"\.(pdf|png|jpe?g|gif|bmp|tiff?|hei[cf]|avif|jfif|webp|svg|docx?|odt|rtf|pptx?|eml|msg)$", re.IGNORECASE
)
# Code pages cannot be told apart by a few accents, so any but the Western one has to be named.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_SNIFFED_BYTES = 1 << 22
_SPLIT = "Split it, or export less."


@dataclass(frozen=True)
class Source:
    name: str
    """Its path under inputs/, continued into the archive or workbook that holds it."""
    path: Path
    settings: FileSettings
    pattern: str | None = None
    """The name of the section of restock.toml that it has, if any."""
    parquet: bool = False
    converted: bool = False
    """Written by restock from typed cells, as UTF-8 with commas."""
    workbook: str | None = None
    money: frozenset[int] = frozenset()
    """The columns that a workbook shows with a currency."""

    @cached_property
    def encoding(self) -> str:
        named = "utf-8" if self.converted else self.settings.encoding
        if not named:
            with self.path.open("rb") as file:
                head = file.read(_SNIFFED_BYTES)
            named = chardet.detect(head, max_bytes=_SNIFFED_BYTES, include_encodings=_ENCODINGS)["encoding"]
        return named if named and named.lower() not in ("ascii", "utf-8", "utf-8-sig") else "utf-8-sig"

    @property
    def heading(self) -> str:
        """The line that heads its settings."""
        kind = "sql" if self.converted and not self.workbook else "files"
        return f"[input.{kind}.{toml(self.pattern or self.name)}]"

    @property
    def section(self) -> str:
        """Where its settings go."""
        return f"{self.heading} in restock.toml"

    def unsettled(self, problem: str, choices: Mapping[str, str]) -> InputError:
        """An error with the lines of restock.toml that would settle it, each with when it is the right one."""
        where = "this section of restock.toml" if self.pattern else "restock.toml, with their heading"
        lines = "".join(f"\n{line}  # {meaning}" for line, meaning in choices.items())
        return InputError(
            f"{self.name}: {problem} Add only the lines that are true to {where}:\n\n{self.heading}{lines}"
        )

    def as_attribute(self, *headers: str) -> dict[str, str]:
        """The choice that passes columns over."""
        listed = ", ".join(map(toml, [*self.settings.attributes, *headers]))
        replaces = ", in place of the present list" * bool(self.settings.attributes)
        return {
            f"attributes = [{listed}]": f"if the plan does not depend on {' or '.join(headers)}{replaces}"
        }


def toml(text: str) -> str:
    """A text as a TOML string."""
    return json.dumps(text, ensure_ascii=False)


class Finder:
    def __init__(self, settings: InputSettings, scratch: Path) -> None:
        self.settings = settings
        self.scratch = scratch
        self.passed_over: list[tuple[str, str]] = []
        """Files that are not read, each with the reason."""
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
            sources.append(Source(f"sql/{name}", path, self.settings.under(query), name, converted=True))
        return sources

    def at(self, path: Path) -> tuple[list[Source], list[Source]]:
        """The sources in one file, named as a run would name them, and those in the rest of its inputs/ folder."""
        inputs = next((each for each in path.absolute().parents if each.name == "inputs"), None)
        if not inputs:
            return list(self._walk(path.name, path)), []
        own = list(self._walk(path.absolute().relative_to(inputs).as_posix(), path))
        passed_over = list(self.passed_over)
        beside: list[Source] = []
        for other in sorted(inputs.rglob("*")):
            if other.is_file() and not other.is_relative_to(path.absolute()):
                with suppress(InputError):  # the run will report it
                    beside += self._walk(other.relative_to(inputs).as_posix(), other)
        self.passed_over = passed_over
        return own, beside

    def _walk(self, name: str, path: Path) -> Iterator[Source]:
        try:
            if path.is_dir():
                for child in sorted(path.iterdir()) if not NOT_DATA.search(name) else ():
                    yield from self._walk(f"{name}/{child.name}", child)
            elif self._wanted(name):
                yield from self._open(name, path, PurePosixPath(name.lower()), 0)
        except (
            OSError,
            EOFError,
            zipfile.BadZipFile,
            zlib.error,
            CalamineError,
            ParseError,
            RuntimeError,
        ) as error:
            raise InputError(f"{name} cannot be opened ({error}). Save or export it again.") from None

    def _wanted(self, name: str) -> bool:
        self._seen.append(name)
        within("inputs", "files", len(self._seen), "Join small files together.")
        if NOT_DATA.search(name):
            return False
        if _DOCUMENT.search(name):
            self.passed_over.append((name, "Not read: it is a document or picture."))
            return False
        # Other sections may name what an archive or workbook holds.
        if self.settings.of(name).table == "ignore" and not self._named_within(name):
            self.passed_over.append((name, "Not read, as the settings say."))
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
        elif kind.suffix in (".parquet", ".pq"):
            yield self._source(name, path, parquet=True)
        # SAP gives its text lists the ending .xls.
        elif kind.suffix in _TEXT or (kind.suffix == ".xls" and not workbooks.is_workbook(name, path)):
            yield self._source(name, path)
        elif kind.suffix in _WORKBOOKS:
            yield from self._worksheets(name, path)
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
        for title, sheet in filled.items():
            inner = f"{name}/{title}" if len(filled) > 1 else name
            if inner == name or self._wanted(inner):
                yield replace(
                    self._source(inner, self._write(sheet.rows)),
                    converted=True,
                    workbook=name,
                    money=sheet.money,
                )

    def _source(self, name: str, path: Path, parquet: bool = False) -> Source:
        return Source(name, path, self.settings.of(name), self.settings.pattern_of(name), parquet)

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
        return cell.isoformat(" ")[:19] if isinstance(cell, datetime) else cell.isoformat()
    if isinstance(cell, workbooks.Merged):
        return _text(cell.number) + MERGED
    if isinstance(cell, CellError):
        return cell.value
    return "" if cell is None else _text(str(cell))
