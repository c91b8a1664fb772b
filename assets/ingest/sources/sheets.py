"""A source as rows of cells, for Python to find the header in and for DuckDB to read."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice, takewhile
from pathlib import Path
from typing import Literal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from restock.assets.common.database import connect
from restock.assets.common.errors import InputError
from restock.assets.ingest.detection.names import header_key, some
from restock.assets.ingest.parsing.numbers import EXACT, MERGED
from restock.assets.ingest.parsing.sql import Db, file_literal, literal
from restock.assets.ingest.schema.limits import within
from restock.assets.ingest.sources.discovery import Source

SEPARATORS = ",;\t|"
HEAD = 60
"""The header must lie within this many rows."""
SAMPLE = 2000
"""The rows that are looked at to tell what a column holds."""


@dataclass(frozen=True)
class Sheet:
    source: Source
    header: tuple[str, ...]
    line: int = 0
    """The line on which the header ends."""
    separator: str = ","
    types: tuple[str, ...] = ()
    """The column types of a Parquet file."""
    repaired: Path | None = None

    @property
    def place(self) -> str:
        return f"{self.source.name}, line {self.line}" if self.line else self.source.name

    @property
    def printed(self) -> bool:
        """A list printed between bars, which quotes nothing."""
        return self.separator == "|" and not self.header[0] and not self.header[-1]

    @cached_property
    def places(self) -> dict[str, int]:
        return {header_key(text): index for index, text in reversed(list(enumerate(self.header)))}

    @cached_property
    def labels(self) -> dict[int, str]:
        """The headers that have a letter in them, by position."""
        return {index: text for index, text in enumerate(self.header) if re.search(r"[^\W\d_]", text)}

    def position(self, header: str) -> int:
        """Where a header that the settings name is."""
        if header_key(header) not in self.places:
            raise InputError(
                f"{self.place}: there is no column {header!r}, which {self.source.section} names. "
                f"The columns are: {self.listed()}."
            )
        return self.places[header_key(header)]

    def listed(self) -> str:
        return some([text[:40] for text in self.header if text])

    def type(self, index: int) -> str:
        return self.types[index] if self.types else "VARCHAR"

    def looks_regular(self) -> bool:
        """Whether DuckDB may try the file itself. It counts skipped lines differently where they hold quotes."""
        top = takewhile(lambda record: record[0] <= self.line, _records(self.source, self.separator))
        quotes = any(first < last or '"' in "".join(cells) for first, last, cells in top)
        return self.source.encoding == "utf-8-sig" and not (self.printed or quotes)

    def has_rows(self) -> bool:
        return bool(self.types) or any(map(any, self.cells()))

    def relation(self) -> str:
        """The rows below the header, as columns c0, c1, ... and `excess`, for cells beyond the header."""
        names = [f"c{index}" for index in range(len(self.header))]
        if self.types:
            # A sale belongs to the day it was in its own time zone.
            with _reading_parquet(self.source):
                zones = {f.name: getattr(f.type, "tz", None) or "" for f in pq.read_schema(self.source.path)}
            cells = (
                f"timezone({literal(zone)}, {name}) AS {name}"
                if "/" in (zone := zones.get(header, ""))
                else name
                for name, header in zip(names, self.header, strict=True)
            )
            file = f"read_parquet({file_literal(self.source.path)}, can_have_nan = true)"
            return f"(SELECT {', '.join(cells)} FROM {file} AS file({', '.join(names)}))"
        columns = ", ".join(f"{name}: 'VARCHAR'" for name in names + ["excess"] * bool(self.repaired))
        path, separator, skip = (
            (self.repaired, ",", 0) if self.repaired else (self.source.path, self.separator, self.line)
        )
        return (
            f"read_csv({file_literal(path)}, columns = {{{columns}}}, delim = {literal(separator)}, "
            f"""skip = {skip}, header = false, auto_detect = false, quote = '"', escape = '"', """
            "hive_partitioning = false)"
        )

    def repair(self, scratch: Path) -> "Sheet":
        """A regular copy of a file with ragged rows, stray quotes, mixed line ends or another encoding."""
        width = len(self.header)
        path = scratch / "repaired"
        with path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file)
            for cells in self.cells():
                row = [*cells[:width], *[""] * (width - len(cells)), "".join(cells[width:]).strip()]
                writer.writerow(cell.replace("\r", " ").replace("\n", " ") for cell in row)
        return replace(self, repaired=path)

    def lines(self, rows: Collection[int], total: int) -> dict[int, int]:
        """The line on which each row starts, given the total number of rows."""
        if self.types or not rows or self._one_line_each(total):
            return {row: self.line + row + 1 for row in rows}
        wanted = set(rows)
        body = islice(enumerate(self._body()), max(wanted) + 1)
        return {row: line for row, (line, _) in body if row in wanted}

    def cells(self) -> Iterator[list[str]]:
        return iter(()) if self.types else (cells for _, cells in self._body())

    def column(self, index: int) -> Iterator[str]:
        """The cells of one column that are not blank."""
        return _filled(self.rows(), index)

    def sample(self, index: int) -> list[str]:
        """The same, of the first rows."""
        return [cell for cell in _filled(self._head, index) if cell != self.header[index]]

    @cached_property
    def _head(self) -> list[list[str]]:
        return list(islice(self.rows(), SAMPLE))

    def rows(self) -> Iterator[list[str]]:
        """The rows below the header as text, for a look at them. Unlike `cells`, this finds no faults."""
        if self.types:
            with _reading_parquet(self.source), connect() as db:
                db.execute(f"SELECT coalesce(COLUMNS(*)::VARCHAR, '') FROM {self.relation()}")
                while batch := db.fetchmany(SAMPLE):
                    yield from map(list, batch)
        else:
            records = _records(self.source, self.separator, quoted=not self.printed)
            yield from (cells for first, _, cells in records if first > self.line)

    def _one_line_each(self, rows: int) -> bool:
        with self.source.path.open("rb") as file:
            ends = sum(chunk.count(b"\n") for chunk in iter(lambda: file.read(1 << 24), b""))
            file.seek(-1, 2)
            return ends + (file.read(1) != b"\n") == self.line + rows

    def _body(self) -> Iterator[tuple[int, list[str]]]:
        records = _records(self.source, self.separator, strict=True, quoted=not self.printed)
        return ((first, cells) for first, _, cells in records if first > self.line and cells)


@contextmanager
def _reading_parquet(source: Source) -> Iterator[None]:
    try:
        yield
    except (duckdb.Error, pa.ArrowException, OSError, UnicodeError):
        raise InputError(f"{source.name} is not a whole Parquet file. Export it again.") from None


def _filled(rows: Iterable[list[str]], index: int) -> Iterator[str]:
    return filter(None, (row[index].strip(f" \xa0{EXACT}{MERGED}") for row in rows if index < len(row)))


def candidates(db: Db, source: Source) -> list[Sheet]:
    """The sheet that each early row would head, under each separator."""
    if source.parquet:
        with _reading_parquet(source):
            columns = db.execute(f"DESCRIBE FROM read_parquet({file_literal(source.path)})").fetchall()
        sheets = [Sheet(source, tuple(c[0] for c in columns), types=tuple(c[1] for c in columns))]
    else:
        sheets = [
            Sheet(source, header, last, separator)
            for separator in ("," if source.converted else SEPARATORS)
            for _, last, cells in islice(_records(source, separator), HEAD)
            if (len(cells) > 1 or separator == ",")
            and any(header := tuple(" ".join(cell.strip(f"\ufeff{MERGED}").split()) for cell in cells))
        ]
    if not sheets:
        raise InputError(f"{source.name} has no header and no rows. Export it again, or remove it.")
    within(source.name, "columns", max(len(each.header) for each in sheets), "Put one period on each row.")
    return sorted(sheets, key=lambda sheet: (sheet.line, -len(sheet.header)))


def _records(
    source: Source, separator: str, strict: bool = False, quoted: bool = True
) -> Iterator[tuple[int, int, list[str]]]:
    """The first line, last line and cells of each record."""
    quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    reader = partial(csv.reader, delimiter=separator, skipinitialspace=True, quoting=quoting)
    last = 0
    try:
        with source.path.open(encoding=source.encoding, newline="") as file:
            held: list[str] = []

            def lines() -> Iterator[str]:
                for line in file:
                    held.append(line)
                    yield line

            for cells in reader(lines()):
                if strict and len(held) > 1:
                    # A quote left open would silently swallow the lines after it.
                    next(reader(held, strict=True))
                yield last + 1, last + len(held), cells
                last += len(held)
                held.clear()
    except UnicodeError:
        raise source.unsettled(
            f"it is not {source.encoding.removesuffix('-sig')} text throughout. Save it as CSV UTF-8.",
            {
                'encoding = "cp1252"': "if it was saved on Windows in Western Europe or the Americas",
                'encoding = "cp1250"': "if in Central Europe; other regions have other code pages",
            },
        ) from None
    except csv.Error:
        if strict:
            raise InputError(
                f"{source.name}, line {last + 1}: a quotation mark is never closed. Close or remove it."
            ) from None
