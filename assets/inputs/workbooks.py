"""The rows of an Excel workbook, as typed cells."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import cast

from python_calamine import CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from restock.assets.inputs.limits import within


def filled_sheets(name: str, path: Path) -> dict[str, Iterator[list[object]]]:
    """The rows of each visible sheet that has any, from row 1."""
    if zipfile.is_zipfile(path):
        _check_extent(name, path)
    with CalamineWorkbook.from_path(path) as book:
        titles = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
        sheets = [book.get_sheet_by_name(title, load_merged_cells=True) for title in titles]
    return {sheet.name: _rows(sheet) for sheet in sheets if sheet.height}


def _rows(sheet: CalamineSheet) -> Iterator[list[object]]:
    """A label merged over several rows belongs to each. A number does not, or it would count twice."""
    left = sheet.start[1] if sheet.start else 0
    merged: dict[int, list[int]] = {}
    for (top, column), (bottom, _) in sheet.merged_cell_ranges:
        for number in range(top + 1, bottom + 1):
            merged.setdefault(number, []).append(column - left)
    above: list[object] = []
    rows = cast("Iterator[list[object]]", sheet.iter_rows(preserve_errors=True))
    for number, row in enumerate(rows):
        for column in merged.get(number, ()):
            if 0 <= column < len(above) and not isinstance(above[column], int | float):
                row[column] = above[column]
        yield (above := row)


def _check_extent(name: str, path: Path) -> None:
    """A sheet is held as a full rectangle, so one stray cell far out could exhaust the memory."""
    with zipfile.ZipFile(path) as book:
        unpacked = sum(member.file_size for member in book.infolist())
        within(name, "bytes of worksheets", unpacked, "Save it as CSV.")
        for member in book.namelist():
            with book.open(member) as xml:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', xml.read(4096))
            if corner:
                width = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(corner[1])))
                remedy = "Delete the rows and columns beyond the table, or save it as CSV."
                within(name, "cells in a worksheet", width * int(corner[2]), remedy)
