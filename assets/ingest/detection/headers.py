"""Which header stands for which column, and the unit that a header names."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache, lru_cache
from itertools import islice
from typing import NamedTuple

from restock.assets.ingest.detection.glossary import Terms, plain, resembles, terms
from restock.assets.ingest.detection.names import header_key
from restock.assets.ingest.meaning import measures
from restock.assets.ingest.parsing.dates import is_date
from restock.assets.ingest.parsing.numbers import parse_flag
from restock.assets.ingest.schema.declarations import Column, Table
from restock.assets.ingest.schema.fields import LEAD_TIME
from restock.assets.ingest.schema.schemas import TABLES
from restock.assets.ingest.sources.sheets import Sheet

BRACKETED = re.compile(r"(.*?)\s*[(\[](?:in |en |per )?([^()\[\]]+)[)\]]", re.IGNORECASE)
_NUMBER = re.compile(r"\W*(?:[A-Z]{3} ?)?\d")


def numbered(name: str, count: int) -> str:
    """The name under which a column is read that a file has for the `count`th time."""
    return name if count == 1 else f"{name}__{count}"


@lru_cache(maxsize=1000)
def _names(listed: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in listed.split(",") if name.strip())


@cache
def _synonyms(column: Column) -> tuple[list[Terms], list[Terms]]:
    """The terms of a column's headers, its own name last, and those of its vague ones."""
    return list(map(terms, _names(f"{column.synonyms}, {column.name}"))), list(
        map(terms, _names(column.vague))
    )


def _stands_for(column: Column, found: Terms) -> bool:
    return any(found in names for names in _synonyms(column))


def is_vague(column: Column, header: str) -> bool:
    """Whether a header is one of those that often mean something other than the column."""
    return terms(header) in _synonyms(column)[1]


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
    if column.measure not in ("quantity", "money") or _stands_for(column, found):
        return found, None
    if column.measure == "quantity" and (match := BRACKETED.fullmatch(header)):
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


class _Rank(NamedTuple):
    """How well a header fits a column: the lower, the better."""

    tier: int
    """0 for a synonym, 1 for one with a unit, 2 for a vague header and 3 for a resemblance."""
    position: int
    """That of the synonym among the column's."""
    inexact: bool = True


@cache
def _spellings(table: str) -> tuple[dict[str, list[tuple[str, int]]], Terms]:
    """The columns of a table by the keys of their headers, each with that header's position; and all their terms."""
    exact, fields = defaultdict(list), TABLES[table].fields.values()
    for column in fields:
        for position, name in enumerate(_names(f"{column.name}, {column.synonyms}")):
            exact[header_key(name)].append((column.name, position))
    said = [f"{column.resembles} {column.name} {column.synonyms} {column.vague}" for column in fields]
    if statuses := TABLES[table].statuses:
        said += [*statuses.if_yes.values(), *statuses.if_no.values()]
    return dict(exact), measures.IN_HEADERS.union(
        *(terms(word) for text in said for word in re.split(r"[ ,|]+", text))
    )


@lru_cache(maxsize=100_000)
def _ranks(table: str, header: str) -> dict[str, _Rank]:
    """The columns of a table that a header may stand for."""
    declared, (exact, known) = TABLES[table], _spellings(table)
    ranks = {
        name: _Rank(0, position, False) for name, position in reversed(exact.get(header_key(header), []))
    }
    # A header that is spelt like a declared one is not taken for another by its terms.
    claimed = any(not declared.fields[name].values for name in ranks)
    for column in () if known.isdisjoint(terms(header)) else declared.fields.values():
        if column.name not in ranks and (rank := _rank_by_terms(declared, column, header, claimed)):
            ranks[column.name] = rank
    return ranks


def _rank_by_terms(table: Table, column: Column, header: str, claimed: bool) -> _Rank | None:
    found, (stem, unit) = terms(header), split_unit(column, header)
    synonyms, vague = _synonyms(column)
    if not claimed and found in synonyms:
        return _Rank(0, 1 + synonyms.index(found))
    if found in vague:
        return _Rank(2, vague.index(found))
    dropped = measures.TIME_TERMS if column.measure == "time" else frozenset()
    for tier, names in ((1, synonyms), (2, vague)) if not claimed and stem != found else ():
        for position, name in enumerate(names):
            if name - dropped in (stem, stem | {"quantity"}):
                return _Rank(tier, position if unit in (None, measures.STOCK.name) else len(names) + position)
    is_flag = column.name == "status" and table.statuses and table.statuses.flag(header)
    if is_flag or (column.several and column.type == "text" and resembles(header, column.resembles)):
        return _Rank(3, 0)
    return None


def _has_numbers(sheet: Sheet, index: int) -> bool:
    """Whether a column is blank or has numbers. `Sales Unit` has the terms of `Unit Sales`, but none."""
    return not (cells := sheet.sample(index)) or any(map(_NUMBER.match, cells))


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


def match(sheet: Sheet, name: str) -> dict[str, int]:
    """The position of each column of a table: under the header that the settings give it, or one of its own."""
    table, settings = TABLES[name], sheet.source.settings
    found = _mapped(sheet, table.fields)
    taken = {*found.values(), *(sheet.places.get(header_key(header)) for header in settings.attributes)}
    fitting = defaultdict(list)
    for index, header in sheet.labels.items():
        for candidate, rank in _ranks(name, header).items():
            fitting[candidate].append((rank, index))
    # A column that is known by its values goes first, and one that takes many headers last.
    columns = [column for column in table.fields.values() if column.name in fitting] if fitting else []
    for column in sorted(columns, key=lambda each: (not each.values, each.several, each.name == "status")):
        if settings.columns.get(column.name) == "" or (
            column.name in settings.columns and not column.several
        ):
            continue
        free = (
            i
            for rank, i in sorted(fitting[column.name])
            if i not in taken and _holds(sheet, table, column, i, rank)
        )
        for count, index in enumerate(
            free if column.several else islice(free, 1), 1 + (column.name in found)
        ):
            found[numbered(column.name, count)] = index
            taken.add(index)
    return found


def _holds(sheet: Sheet, table: Table, column: Column, index: int, rank: _Rank) -> bool:
    """Whether the cells under a header bear out that it is the column."""
    if column.values:
        return all(re.fullmatch(column.values, cell) for cell in sheet.sample(index))
    if column.name == "status":
        return bool(_flag_or_number(sheet, table, index)) or not _counts(table, sheet.header[index])
    if column.type == "date" and rank.tier == 2 and not column.required:
        return all(is_date(cell) or cell == sheet.header[index] for cell in sheet.column(index))
    if column.type != "number":
        return True
    if column in table.hints:
        return _flag_or_number(sheet, table, index) == "number" and _has_numbers(sheet, index)
    return not rank.inexact or (column.required and rank.tier == 2) or _has_numbers(sheet, index)


def _counts(table: Table, header: str) -> bool:
    """Whether a header stands for a number that steers the reading."""
    return any(_stands_for(column, terms(header)) for column in table.hints if column.type == "number")


def _mapped(sheet: Sheet, names: Iterable[str]) -> dict[str, int]:
    """The columns that the settings give a header which the sheet has."""
    keys = {name: header_key(header) for name, header in sheet.source.settings.columns.items() if header}
    return {name: sheet.places[keys[name]] for name in names if keys.get(name) in sheet.places}


def match_export(sheet: Sheet, headers: Mapping[str, str], fields: Iterable[str] = ()) -> dict[str, int]:
    """The position of each column of an ERP export, whose headers are known to the letter."""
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
        _stands_for(column, terms(header)) or _stands_for(column, split_unit(column, header)[0])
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
        alone = low and in_group and not re.search(r"\d", joined) and is_known(low) and not is_known(joined)
        header.append(low if alone and not resembles(group, LEAD_TIME.resembles) else joined)
    return replace(lower, header=tuple(header))
