"""The rows of an Excel workbook, as typed cells."""

import re
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, cast
from xml.etree import ElementTree

from python_calamine import CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from restock.assets.common.errors import InputError
from restock.assets.ingest.detection.glossary import CURRENCY
from restock.assets.ingest.parsing.numbers import UNCALCULATED
from restock.assets.ingest.schema.limits import within

Cell = tuple[int, int]
"""Row and column, from 0."""

_CHUNK, _SAMPLED_BYTES = 1 << 24, 1 << 20
_BUILT_IN_CURRENCIES = ("5", "6", "7", "8", "42", "44")
_NUMBER = re.compile(rb'<c r="([A-Z]+)\d+"(?: s="(\d+)")?(?: t="n")?>')
_FORMULA = re.compile(rb'<c r="([A-Z]+)(\d+)"([^>]*)>\s*<f\b(?:[^>]*/>|[^<]*</f>)\s*(?:<v>([^<]*)</v>)?')


class Merged(NamedTuple):
    """A number in a merged cell, below its first row. A lead time holds for each row, and a quantity does not."""

    number: float


class Worksheet(NamedTuple):
    rows: Iterator[list[object]]
    """From row 1."""
    money: frozenset[int]
    """The positions in a row at which the first rows show numbers with a currency."""


def is_workbook(name: str, path: Path) -> bool:
    """Whether a file has the first bytes of an XLS or XLSX workbook."""
    with path.open("rb") as file:
        start = file.read(512)
    if re.match(rb"(\xef\xbb\xbf)?\s*(<(\?xml|!doctype|html|table)|MIME-Version)", start, re.IGNORECASE):
        raise InputError(f"{name} is a web page or XML. Open it in Excel, and save it as XLSX.")
    return start.startswith((b"\xd0\xcf\x11\xe0", b"PK\x03\x04"))


def filled_sheets(name: str, path: Path) -> dict[str, Worksheet]:
    """Each visible sheet that has any rows."""
    uncalculated, money = {}, {}
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            _check_extent(name, archive)
            styles = _currency_styles(archive)
            for title, member in _members(archive):
                uncalculated[title] = _uncalculated(archive, member)
                money[title] = _columns_styled(archive, member, styles)
    with CalamineWorkbook.from_path(path) as book:
        titles = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
        sheets = [book.get_sheet_by_name(title, load_merged_cells=True) for title in titles]
    return {
        sheet.name: Worksheet(
            _rows(sheet, uncalculated.get(sheet.name, [])),
            frozenset(column - _left(sheet) for column in money.get(sheet.name, ())),
        )
        for sheet in sheets
        if sheet.height
    }


def _left(sheet: CalamineSheet) -> int:
    """The column with which the sheet's rows begin."""
    return sheet.start[1] if sheet.start else 0


def _rows(sheet: CalamineSheet, uncalculated: list[Cell]) -> Iterator[list[object]]:
    """The cells, with each merged one repeated down its rows."""
    left = _left(sheet)
    merged, formulas = defaultdict(list), defaultdict(list)
    for (top, column), (bottom, _) in sheet.merged_cell_ranges:
        for number in range(top + 1, bottom + 1):
            merged[number].append(column - left)
    for number, column in uncalculated:
        formulas[number].append(column - left)
    above: list[object] = []
    rows = cast("Iterator[list[object]]", sheet.iter_rows(preserve_errors=True))
    for number, row in enumerate(rows):
        for column in formulas.get(number, ()):
            if 0 <= column < len(row):
                row[column] = UNCALCULATED
        for column in merged.get(number, ()):
            if 0 <= column < len(above):
                cell = above[column]
                row[column] = (
                    Merged(cell) if type(cell) in (int, float) and isinstance(cell, int | float) else cell
                )
        yield (above := row)


def _members(book: zipfile.ZipFile) -> Iterator[tuple[str, str]]:
    """The title of each worksheet, and the file in the archive that holds it."""
    names = ("xl/workbook.xml", "xl/_rels/workbook.xml.rels")
    if set(names) <= set(book.namelist()):
        workbook, links = (ElementTree.fromstring(book.read(name)) for name in names)
        targets = {link.get("Id"): link.get("Target", "") for link in links}
        for sheet in workbook.iterfind(".//{*}sheet"):
            link = next((value for key, value in sheet.items() if key.endswith("}id")), None)
            member = "xl/" + targets.get(link, "").removeprefix("/xl/")
            if member in book.namelist():
                yield sheet.get("name", ""), member


def _uncalculated(book: zipfile.ZipFile, member: str) -> list[Cell]:
    """The formulas that have no value, as when a program wrote them and no spreadsheet has saved them since."""
    formulas, rest = [], b""
    with book.open(member) as xml:
        while chunk := xml.read(_CHUNK):
            whole, _, rest = (rest + chunk).rpartition(b"</row>")
            if b"</f>" in whole or b"<f " in whole:
                formulas += _FORMULA.findall(whole)
    # Some programs give every formula the value 0, and ask Excel to calculate on opening.
    stand_ins = b'fullCalcOnLoad="1"' in book.read("xl/workbook.xml") and all(
        value in (b"", b"0") for *_, value in formulas
    )
    return [
        (int(row) - 1, _column_number(letters) - 1)
        for letters, row, attributes, value in formulas
        if (stand_ins or not value) and b't="str"' not in attributes
    ]


def _currency_styles(book: zipfile.ZipFile) -> set[int]:
    """The numbers of the cell styles that show a currency."""
    if "xl/styles.xml" not in book.namelist():
        return set()
    styles = ElementTree.fromstring(book.read("xl/styles.xml"))
    formats = dict.fromkeys(_BUILT_IN_CURRENCIES, "$") | {
        each.get("numFmtId", ""): each.get("formatCode", "") for each in styles.iterfind("{*}numFmts/*")
    }
    # In [$-407], the dollar sign only introduces a locale, and after _ a sign is a blank of its width.
    shown = (
        re.sub(r"\[\$-|_.", "", formats.get(each.get("numFmtId", ""), ""))
        for each in styles.iterfind("{*}cellXfs/*")
    )
    return {number for number, code in enumerate(shown) if re.search(CURRENCY, code, re.IGNORECASE)}


def _columns_styled(book: zipfile.ZipFile, member: str, styles: set[int]) -> set[int]:
    """The columns in which most of the first numbers have one of the styles."""
    votes: Counter[bytes] = Counter()
    with book.open(member) as xml:
        for letters, style in _NUMBER.findall(xml.read(_SAMPLED_BYTES)) if styles else ():
            votes[letters] += 1 if int(style or 0) in styles else -1
    return {_column_number(letters) - 1 for letters in +votes}


def _column_number(letters: bytes) -> int:
    return int(sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters))))


def _check_extent(name: str, book: zipfile.ZipFile) -> None:
    """A sheet is held as a full rectangle, so one stray cell far out could exhaust the memory."""
    unpacked = sum(member.file_size for member in book.infolist())
    within(name, "bytes of worksheets", unpacked, "Save it as CSV.")
    for member in book.namelist():
        with book.open(member) as xml:
            corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', xml.read(4096))
        if corner:
            remedy = "Delete the rows and columns beyond the table, or save it as CSV."
            within(name, "cells in a worksheet", _column_number(corner[1]) * int(corner[2]), remedy)
