"""Where the header of a source is, and which column is which."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from difflib import get_close_matches

from restock.assets.errors import InputError
from restock.assets.inputs.dates import is_date
from restock.assets.inputs.formats import FORMATS, LEDGER, Format
from restock.assets.inputs.names import DAYS_IN, TOTAL, header_key, header_keys, is_personal, plain, words
from restock.assets.inputs.schemas import TABLES, Table
from restock.assets.inputs.sheets import Sheet

_ATTRIBUTES = "category, product group, item group, department, brand, family, dept id, cat id, state id"
_ON_ORDER = "on order, qty on order, on order qty, quantity on order, in transit, incoming"
_SUBTOTAL = re.compile(rf"|.*\b({TOTAL}|q[1-4]|h[12]|fy ?\d*|ytd)\b.*|\d{{4}}", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    name: str
    """The table, or "ledger"."""
    sheet: Sheet
    columns: dict[str, int]
    periods: tuple[int, ...] = ()
    """The columns of a wide file."""
    others: dict[str, int] = field(default_factory=dict)
    """Undeclared columns that are kept, by header."""
    format: Format | None = None
    labels: Mapping[str, date] = field(default_factory=dict)
    """Dates that go by other names."""
    aside: bool = False
    """A second table in a file that is mainly something else. It yields to a file of its own."""
    due_in: int | None = None
    """Days from the plan date until its open orders arrive."""

    @property
    def table(self) -> Table:
        return LEDGER if self.format else TABLES[self.name]

    @property
    def given(self) -> set[str]:
        return {*self.columns, *(("date", str(self.table.wide)) if self.periods else ())}

    @property
    def missing(self) -> list[str]:
        needs = [(column.name, *column.stand_ins) for column in self.table.columns if column.required]
        if self.format and "type" in self.format.headers:
            needs.append(("type",))
        return [names[0] for names in (*needs, self.table.one_of) if names and not self.given & set(names)]

    def heading(self, column: str) -> str:
        return self.sheet.header[self.columns[column]] if column in self.columns else ""

    def factor(self, column: str) -> float:
        """Days in the unit that a header such as `Lead time (weeks)` names."""
        return (
            DAYS_IN.get("".join(words(self.heading(column))[-1:]), 1.0) if column.endswith("_days") else 1.0
        )


def recognise(sheets: list[Sheet], name: str | None) -> Layout | None:
    """The row that best heads an ERP export or the named table. It may still lack a column."""
    # An export is a history of movements, so `prices.csv` is never one, whatever its headers.
    exports = (
        list(filter(None, map(_as_export, sheets))) if name in (None, "demand", "stock", "receipts") else []
    )
    if name in ("stock", "receipts"):
        exports = [export for export in exports if not export.missing]
    return max(exports or [as_table(sheet, name) for sheet in sheets if name], key=_fit, default=None)


def _fit(layout: Layout) -> tuple[int, ...]:
    """A title may hold a synonym and a date or two, but explains less than the header does."""
    named = sum(bool(layout.heading(column)) for column in layout.columns)
    filled = sum(map(bool, layout.sheet.header))
    return named + min(2, len(layout.periods)), not layout.missing, named, len(layout.periods), filled > 1


def _as_export(sheet: Sheet) -> Layout | None:
    for known in FORMATS:
        columns = _find(sheet, known.headers, shared=True)
        if set(known.known_by) <= set(columns):
            columns |= {} if "quantity" in columns else _find(sheet, known.otherwise)
            return Layout("ledger", sheet, columns, format=known)
    return None


def as_table(sheet: Sheet, name: str) -> Layout:
    table = TABLES[name]
    columns = _find(sheet, {each.name: f"{each.name}, {each.synonyms}" for each in table.fields.values()})
    if table.wide and "date" not in columns and ("item" in columns or _heads_pivot(sheet.header)):
        periods = _periods(sheet.header)
        kept = {"item": 0} | {column: index for column, index in columns.items() if column != table.wide}
        if len(periods) > ("item" not in columns):
            return Layout(name, sheet, kept, periods)
    others, taken = {}, {"", *map(plain, table.fields)}
    for index, header in enumerate(sheet.header) if table.keeps_others and columns else ():
        if index not in columns.values() and plain(header) not in taken and not is_personal(header):
            others[header] = index
            taken.add(plain(header))
    return Layout(name, sheet, columns, others=others)


def _heads_pivot(header: tuple[str, ...]) -> bool:
    """A pivot table heads its items `Row Labels`, or not at all."""
    return plain(header[0]) in ("", "rowlabels") and len(header) > 1 and is_date(header[1])


def _find(sheet: Sheet, names: Mapping[str, str], shared: bool = False) -> dict[str, int]:
    """The position of each column: under the header that the settings give it, or else one of its names."""
    mapping = {column: header for column, header in sheet.source.settings.columns.items() if column in names}
    wanted = {column: [header_key(header)] * bool(header) for column, header in mapping.items()}
    wanted |= {column: header_keys(column, each) for column, each in names.items() if column not in mapping}
    found: dict[str, int] = {}
    for column, keys in wanted.items():
        places = (sheet.places[key] for key in keys if key in sheet.places)
        free = [place for place in places if shared or column in mapping or place not in found.values()]
        found |= {column: free[0]} if free else {}
    return found


def _periods(header: tuple[str, ...]) -> tuple[int, ...]:
    """Columns headed by a date, and those that were meant to be, so that their cells are not lost unseen."""
    dated = {index for index, text in enumerate(header) if is_date(text)}
    shapes = [re.sub(r"[^\W\d]", "a", re.sub(r"\d", "0", text)) for text in header]
    usual = {shapes[index] for index in dated}
    between = range(min(dated, default=0), max(dated, default=0))
    meant = (
        i
        for i, text in enumerate(header)
        if (i in between or shapes[i] in usual) and not _SUBTOTAL.fullmatch(text)
    )
    return tuple(sorted({*dated, *meant}))


def check(layout: Layout) -> None:
    """Refuses a layout that lacks a column or would be misread."""
    sheet, settings, section = layout.sheet, layout.sheet.source.settings, layout.sheet.source.section
    for header in (
        *filter(None, settings.columns.values()),
        *settings.only,
        *settings.skip,
        *settings.incoming,
    ):
        sheet.position(header)
    known = {*layout.table.fields, *(TABLES["items"].fields if layout.periods else ())}
    if unknown := sorted(set(settings.columns) - known):
        raise InputError(f"{section}: {layout.name} has no {unknown[0]}. It has {', '.join(sorted(known))}.")
    for column in layout.missing:
        export = f" from these {layout.format.name}" if layout.format else ""
        raise InputError(
            f"{sheet.place}: the column {column} is missing{export}. The columns are: {sheet.listed()}. "
            f'Add it, or set columns.{column} = "its header" under {section}.'
        )
    keys = [text if index in layout.periods else header_key(text) for index, text in enumerate(sheet.header)]
    repeated = {key for key, count in Counter(keys).items() if key and count > 1}
    for index in () if layout.format else (*layout.columns.values(), *layout.periods):
        if keys[index] in repeated:
            raise InputError(f"{sheet.place}: two columns are headed {sheet.header[index]!r}. Rename one.")
    absent = {
        plain(name): name for name in layout.table.fields if name not in {*layout.columns, *settings.columns}
    }
    for header in layout.others if layout.table.strict else ():
        for near in get_close_matches(plain(header), absent, n=1, cutoff=0.88):
            raise InputError(
                f"{sheet.place}: is the column {header!r} meant to be {absent[near]}? Rename it if so, "
                f'or else set columns.{absent[near]} = "" under {section}.'
            )


def asides(layout: Layout) -> list[Layout]:
    """Item data beside the periods of a wide file, and quantities on order beside the stock."""
    sheet = layout.sheet
    key = {column: layout.columns[column] for column in ("item", "location") if column in layout.columns}
    if layout.name == "demand" and layout.periods:
        items = as_table(sheet, "items")
        attributes = {h: i for h, i in items.others.items() if header_key(h) in header_keys("", _ATTRIBUTES)}
        # Min and Max beside a row of sales are more likely statistics than a reorder rule.
        own = {c: i for c, i in items.columns.items() if plain(items.heading(c)) not in ("min", "max")}
        found = replace(items, columns=own | key, others=attributes, aside=True)
        return [found] if attributes or found.columns != key else []
    if layout.name == "stock":
        named = [(sheet.position(header), days) for header, days in sheet.source.settings.incoming.items()]
        usual = [(index, None) for index in _find(sheet, {"on order": _ON_ORDER}).values()]
        return [
            Layout("open_orders", sheet, key | {"quantity": index}, aside=True, due_in=days)
            for index, days in named or usual
        ]
    return []
