"""Which header stands for which column, and the unit that a header names."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache, lru_cache

from restock.assets.inputs import measures
from restock.assets.inputs.declarations import Column, Table
from restock.assets.inputs.glossary import Terms, plain, resembles, terms
from restock.assets.inputs.names import header_key
from restock.assets.inputs.numbers import parse_flag
from restock.assets.inputs.schemas import TABLES
from restock.assets.inputs.sheets import Sheet

_BRACKETED = re.compile(r"(.*?)\s*[(\[](?:in |en |per )?([^()\[\]]+)[)\]]", re.IGNORECASE)
_NUMBER = re.compile(r"\W*(?:[A-Z]{3} ?)?\d")


def numbered(name: str, count: int) -> str:
    """The name under which a column is read that a file has for the `count`th time."""
    return name if count == 1 else f"{name}__{count}"


@lru_cache(maxsize=1000)
def _names(listed: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in listed.split(",") if name.strip())


@lru_cache(maxsize=1000)
def _terms_of(column: Column) -> frozenset[Terms]:
    return frozenset(map(terms, _names(f"{column.name}, {column.synonyms}, {column.vague}")))


def is_vague(column: Column, header: str) -> bool:
    return terms(header) in map(terms, _names(column.vague))


def split_unit(column: Column, header: str) -> tuple[Terms, str | None]:
    """The terms of a header such as `MOQ (cases)` without the unit that it names, and that unit."""
    found = terms(header)
    if column.measure == "time":
        unit = " ".join(sorted(found & measures.TIME_TERMS))
        return (found - measures.TIME_TERMS, unit) if measures.days_in(unit) else (found, None)
    if column.measure == "share":
        return found - {"percent"}, "percent" if "percent" in found else None
    if column.measure == "money":
        found -= {"currency"}
    if column.measure not in ("quantity", "money") or found in _terms_of(column):
        return found, None
    if column.measure == "quantity" and (match := _BRACKETED.fullmatch(header)):
        if terms(match[2]) in ({"units"}, {"unit"}):
            return terms(match[1]), measures.STOCK.name
        if measures.is_known(measures.unit_named(match[2])) or plain(match[2]) in measures.ROLES:
            return terms(match[1]), match[2]
    loose = found & (measures.PACKAGING if column.measure == "money" else measures.IN_HEADERS)
    # In `Bottles per case`, the case is what is measured and not the unit.
    if len(loose) == 1 and column.name != "pack_size":
        (unit,) = loose
        return found - loose, measures.STOCK.name if unit == "units" else unit
    return found, None


def _fitting(sheet: Sheet, column: Column, claimed: frozenset[str]) -> Iterator[int]:
    """The positions of the headers that stand for a column, the most trusted first.

    A header that is spelt like a declared one, and so is `claimed`, is not taken for anything by its terms.
    """
    exact = sheet.places.get
    open_ = {index: text for index, text in sheet.labels.items() if header_key(text) not in claimed}
    stems = {index: split_unit(column, text) for index, text in open_.items()}

    def by_terms(name: str) -> Iterator[int]:
        return (i for i, text in open_.items() if terms(text) == terms(name) and _may_hold(sheet, column, i))

    def with_unit(name: str) -> list[int]:
        wanted = terms(name) - (measures.TIME_TERMS if column.measure == "time" else set())
        found = [
            index
            for index, (stem, unit) in stems.items()
            if (unit or column.measure in ("money", "share"))
            and wanted in (stem, stem | {"quantity"})
            and _may_hold(sheet, column, index)
        ]
        return sorted(found, key=lambda index: stems[index][1] not in (None, measures.STOCK.name))

    names = _names(f"{column.name}, {column.synonyms}")
    for rank, name in enumerate(names):
        if (index := exact(header_key(name))) is not None:
            yield index
        yield from by_terms(name) if rank else ()
    yield from by_terms(column.name)
    for name in names:
        yield from with_unit(name)
    for name in _names(column.vague):
        for index in (i for i, text in sheet.labels.items() if terms(text) == terms(name)):
            if column.required or _may_hold(sheet, column, index):
                yield index
        yield from with_unit(name)


def _may_hold(sheet: Sheet, column: Column, index: int) -> bool:
    """`Sales Unit` has the terms of `Unit Sales`, but no numbers."""
    return column.type != "number" or not (cells := sheet.sample(index)) or any(map(_NUMBER.match, cells))


def _flag_or_number(sheet: Sheet, table: Table, index: int) -> str | None:
    """Whether a column such as `Blocked` holds a "flag" or a "number". Noughts and ones could be either."""
    header, cells = sheet.header[index], set(sheet.sample(index))
    if not (table.statuses and table.statuses.flag(header)):
        return "number"
    if re.match(r"(?i:is[ _])|[iI]s[A-Z]|.*(?i:flag|indicator)", header):
        return "flag"
    if cells and not any(re.fullmatch(r"\W*\d[\d.,' ]*\W*", cell) and cell.count(".") < 2 for cell in cells):
        return "flag"
    doubtful = all(parse_flag(cell) is not None for cell in cells) and any(map(parse_flag, cells))
    return None if doubtful and header not in table.fields else "number"


def match(sheet: Sheet, table: Table) -> dict[str, int]:
    """The position of each column: under the header that the settings give it, or else under one of its own."""
    settings, fields = sheet.source.settings, table.fields
    found = _mapped(sheet, fields)
    taken = {*found.values(), *(sheet.places.get(header_key(header)) for header in settings.attributes)}
    claimed = _claimed(table)
    # A column that is known by its values goes first, and one that takes many headers last.
    for column in sorted(
        fields.values(), key=lambda each: (not each.values, each.several, each.name == "status")
    ):
        if settings.columns.get(column.name) == "" or (
            column.name in settings.columns and not column.several
        ):
            continue
        places = list(_fitting(sheet, column, claimed))
        if column.several:
            places += [i for i, text in sheet.labels.items() if _also_fits(table, column, text)]
        if column.values:
            places = [i for i in places if all(re.fullmatch(column.values, cell) for cell in sheet.sample(i))]
        if column.type == "number" and column in table.hints:
            places = [i for i in places if _flag_or_number(sheet, table, i) == "number"]
            places = [i for i in places if _may_hold(sheet, column, i)]
        if column.name == "status":
            places = [
                i for i in places if _flag_or_number(sheet, table, i) or not _counts(table, sheet.header[i])
            ]
        free = [index for index in dict.fromkeys(places) if index not in taken]
        for count, index in enumerate(free if column.several else free[:1], 1 + (column.name in found)):
            found[numbered(column.name, count)] = index
            taken.add(index)
    return found


def _also_fits(table: Table, column: Column, header: str) -> bool:
    is_flag = column.name == "status" and table.statuses and table.statuses.flag(header)
    return bool(is_flag) or (column.type == "text" and resembles(header, column.resembles))


def _counts(table: Table, header: str) -> bool:
    """Whether a header stands for a number that steers the reading."""
    return any(terms(header) in _terms_of(column) for column in table.hints if column.type == "number")


@lru_cache(maxsize=100)
def _claimed_keys(columns: tuple[Column, ...]) -> frozenset[str]:
    return frozenset(
        header_key(name)
        for each in columns
        if not each.values
        for name in _names(f"{each.name}, {each.synonyms}")
    )


def _claimed(table: Table) -> frozenset[str]:
    return _claimed_keys((*table.columns, *table.hints))


def _mapped(sheet: Sheet, names: Iterable[str]) -> dict[str, int]:
    """The columns that the settings give a header which the sheet has."""
    keys = {name: header_key(header) for name, header in sheet.source.settings.columns.items() if header}
    return {name: sheet.places[keys[name]] for name in names if keys.get(name) in sheet.places}


def match_export(sheet: Sheet, headers: Mapping[str, str], fields: Iterable[str] = ()) -> dict[str, int]:
    """The same for an ERP export, whose headers are known to the letter."""
    settings, found = sheet.source.settings, {}
    passed = set(map(header_key, settings.attributes))
    for column in (column for column in headers if column not in settings.columns):
        keys = (key for key in map(header_key, _names(headers[column])) if key not in passed)
        if places := [sheet.places[key] for key in keys if key in sheet.places]:
            found[column] = places[0]
    return found | _mapped(sheet, (*headers, *fields))


@cache
def _all_columns() -> frozenset[Column]:
    return frozenset(column for table in TABLES.values() for column in table.fields.values())


def is_known(header: str) -> bool:
    """Whether a header stands for a column of any table."""
    return any(
        terms(header) in _terms_of(column) or split_unit(column, header)[0] in _terms_of(column)
        for column in _all_columns()
    )


def two_rows(upper: Sheet, lower: Sheet) -> Sheet | None:
    """The sheet that two rows head together, as a year does over its months. None if they cannot be one header."""
    width = max(len(upper.header), len(lower.header))
    above, below = ((*each.header, *[""] * (width - len(each.header))) for each in (upper, lower))
    spans = [not text or text in above[:index] for index, text in enumerate(above)]
    if not any(spans) and all(low and low != up for up, low in zip(above, below, strict=True)):
        return None
    header, group = [], ""
    for index, (up, low) in enumerate(zip(above, below, strict=True)):
        group = up or group
        joined = up if low in ("", up) else f"{group} {low}".strip()
        in_group = spans[index] or (index + 1 < width and spans[index + 1])
        # `Ordering` over `Lead time` only groups it, and `Received` over `Qty` says which it is.
        alone = low and in_group and not re.search(r"\d", joined) and not is_known(joined)
        header.append(low if alone and not resembles(low, "day|week|month") else joined)
    return replace(lower, header=tuple(header))
