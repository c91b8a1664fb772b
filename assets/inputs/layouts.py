"""Which table a source holds, where its header is, and which column is which."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from functools import lru_cache

from restock.assets.errors import InputError
from restock.assets.inputs.dates import MONTHS, is_date
from restock.assets.inputs.formats import FORMATS, LEDGER, Format
from restock.assets.inputs.schemas import TABLES, Table
from restock.assets.inputs.sheets import Sheet

TOTAL = r"(grand ?|sub ?-?)?(totals?|sum|summe|gesamt(summe|ergebnis)?|totaal|totale)"
_DAYS_IN = {"days": 1.0, "weeks": 7.0, "wks": 7.0, "months": 365 / 12, "years": 365.0}
_NOT_HISTORY = {"forecast", "forecasts", "budget", "plan", "target", "targets"}
_FILLER = {
    "week",
    "weekly",
    "daily",
    "monthly",
    "export",
    "data",
    "history",
    "list",
    "report",
    "q",
    "w",
    *MONTHS,
}
_PERSONAL = re.compile(
    r"e ?mail|phone|\b(mobile|fax|tel|zip|iban)\b|address|street|post(al)? ?code|contact|buyer|sales ?person|"
    r"(first|last|full|sur|user|customer|billing|shipping|recipient|employee) ?name|(created|modified) by"
)
_ATTRIBUTES = "category, product group, item group, department, brand, family, dept id, cat id, state id"
_MOVEMENT = "transaction type, movement type, entry type, voucher type, trans type"
_ON_ORDER = "on order, qty on order, on order qty, quantity on order, in transit, incoming"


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

    @property
    def table(self) -> Table:
        return LEDGER if self.format else TABLES[self.name]

    @property
    def missing(self) -> list[str]:
        needed = [column.name for column in self.table.columns if column.required]
        if self.format:
            needed = [
                "item",
                "date",
                "quantity",
                *self.format.known_by,
                *["type"] * ("type" in self.format.headers),
            ]
        given = {*self.columns, *(("date", self.table.wide) if self.periods else ())}
        given |= {"quantity"} if "outstanding" in given else set()
        given |= {"item"} if self.format and "description" in given else set()
        missing = [name for name in dict.fromkeys(needed) if name not in given]
        if self.table.one_of and not given & set(self.table.one_of):
            missing.append(self.table.one_of[0])
        return missing

    def factor(self, column: str) -> float:
        """Days in the unit that a header such as `Lead time (weeks)` names."""
        unit = words(self.sheet.header[self.columns[column]])[-1:]
        return _DAYS_IN.get("".join(unit), 1.0) if column.endswith("_days") else 1.0


def words(text: str) -> list[str]:
    """In lower case, without accents or punctuation."""
    text = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return re.findall(r"[^\W\d_]+|\d+", text.casefold())


@lru_cache(maxsize=100_000)
def plain(text: str) -> str:
    return "".join(words(text))


def is_not_history(name: str) -> bool:
    return bool(_NOT_HISTORY & set(words(name.rpartition("/")[2])))


def table_named(name: str) -> str | None:
    """The table that a path names: by its last part that names one."""
    for part in reversed(name.split("/")):
        found = words(re.sub(r"(\.[a-z]\w{1,6})+$", "", part, flags=re.IGNORECASE))
        if is_not_history(part):
            return None
        core = "".join(word for word in found if not word.isdigit() and word not in _FILLER)
        for table, declared in TABLES.items():
            if core and core in map(plain, (table, *declared.synonyms.split(","))):
                return table
        for table in TABLES:
            if found[: len(words(table))] == words(table):
                return table
    return None


def position(sheet: Sheet, header: str) -> int:
    """Where a header that the settings name is."""
    for key in (str.strip, plain):
        if key(header) in (known := [key(each) for each in sheet.header]):
            return known.index(key(header))
    raise InputError(
        f"{sheet.place}: there is no column {header!r}, which {sheet.source.section} names. "
        f"The columns are: {_listed(sheet)}."
    )


def _find(sheet: Sheet, names: Mapping[str, str], shared: bool = False) -> dict[str, int]:
    """The position of each column that has one of its names, or the one that the settings give it."""
    places: dict[str, int] = {}
    for index, header in enumerate(sheet.header):
        places.setdefault(plain(header), index)
        # Price (£) is a price, but Sales (£) is no quantity.
        places.setdefault(plain(re.sub(r"[(\[](?i:[$€£¥₹]|usd|eur|gbp|chf)[)\]]", "money", header)), index)
        places.setdefault(plain(re.sub(r"[(\[](?i:units|pcs|ea|kg|%)[)\]]", "", header)), index)
    mapping = {column: header for column, header in sheet.source.settings.columns.items() if column in names}
    found = {
        column: places[key]
        for column, header in mapping.items()
        if header and (key := plain(header)) in places
    }
    for column, synonyms in names.items():
        for key in () if column in mapping else _keys(column, synonyms):
            if key in places and (shared or places[key] not in found.values()):
                if column != "quantity" or not re.search("[$€£¥₹]", sheet.header[places[key]]):
                    found[column] = places[key]
                    break
    return found


@lru_cache
def _keys(column: str, synonyms: str) -> list[str]:
    keys = [key for name in synonyms.split(",") if (key := plain(name))]
    if column.endswith("_days"):
        stems = [key.removesuffix("days") for key in keys]
        return keys + [stem + word + unit for stem in stems for word in ("", "in") for unit in _DAYS_IN]
    return keys + [key + "money" for key in keys if column.endswith(("cost", "price"))]


def as_table(sheet: Sheet, name: str) -> Layout:
    table = TABLES[name]
    columns = _find(sheet, {each.name: f"{each.name}, {each.synonyms}" for each in table.fields.values()})
    layout = Layout(name, sheet, columns)
    if table.wide and "date" not in columns:
        # A pivot table heads its items `Row Labels`, or not at all.
        if "item" not in columns and plain(sheet.header[0]) in ("", "rowlabels"):
            columns = {**columns, "item": 0}
        if "item" in columns and (periods := _periods(sheet.header)):
            kept = {column: index for column, index in columns.items() if column != table.wide}
            return Layout(name, sheet, kept, periods)
    if table.keeps_others:
        taken = {plain(column) for column in table.fields}
        for index, header in enumerate(sheet.header):
            if (
                index not in columns.values()
                and plain(header) not in {"", *taken}
                and not _is_personal(header)
            ):
                layout.others[header] = index
                taken.add(plain(header))
    return layout


def _is_personal(header: str) -> bool:
    return bool(_PERSONAL.search(" ".join(words(header))))


def _periods(header: tuple[str, ...]) -> tuple[int, ...]:
    """Columns headed by a date, and those that were meant to be, so that their cells are not lost unseen."""
    dated = {index for index, text in enumerate(header) if is_date(text)}
    shapes = {re.sub(r"\d", "0", header[index]) for index in dated}
    subtotal = re.compile(rf"|.*\b({TOTAL}|q[1-4]|h[12]|fy ?\d*|ytd)\b.*|\d{{4}}", re.IGNORECASE)
    return tuple(
        index
        for index, text in enumerate(header)
        if re.sub(r"\d", "0", text) in shapes
        or (dated and min(dated) < index < max(dated) and not subtotal.fullmatch(text))
    )


def as_export(sheet: Sheet) -> Layout | None:
    for known in FORMATS:
        columns = _find(sheet, known.headers, shared=True)
        if "quantity" not in columns:
            columns |= _find(sheet, known.otherwise)
        if set(known.known_by) <= set(columns):
            return Layout("ledger", sheet, columns, format=known)
    return None


def recognise(sheets: list[Sheet], name: str | None) -> Layout | None:
    """The first row that heads an ERP export or the named table; failing that, the nearest miss."""
    nearest = None
    for sheet in sheets:
        # An export is a history of demand, so `open_orders.csv` is never one, whatever its headers.
        export = as_export(sheet) if name in (None, "demand", "stock", "receipts") else None
        for layout in (export, as_table(sheet, name) if name else None):
            if layout and not layout.missing and not (export and export.missing and name == "demand"):
                # A title of one word may be a synonym too.
                if len(layout.columns) + len(layout.periods) + len(layout.others) > 1:
                    return layout
            if layout and (not nearest or _fit(layout) > _fit(nearest)):
                nearest = layout
    return nearest


def _fit(layout: Layout) -> tuple[int, int]:
    return len(layout.columns), min(2, sum(map(bool, layout.sheet.header)))


def check(layout: Layout) -> None:
    """Refuses a layout that lacks a column or would be misread."""
    sheet, settings = layout.sheet, layout.sheet.source.settings
    section = sheet.source.section
    for header in filter(
        None, (*settings.columns.values(), *settings.only, *settings.skip, *settings.incoming)
    ):
        position(sheet, header)
    known = {*layout.table.fields, *(TABLES["items"].fields if layout.periods else ())}
    if unknown := sorted(set(settings.columns) - known):
        raise InputError(
            f"{section}: {layout.name} has no column {unknown[0]}. It has: {', '.join(sorted(known))}."
        )
    if layout.missing:
        column = layout.missing[0]
        raise InputError(
            f"{sheet.place}: the column {column} is missing{f' from these {layout.format.name}' if layout.format else ''}. "
            f'The columns are: {_listed(sheet)}. Add it, or set columns.{column} = "its header" under {section}.'
        )
    headers = [
        plain(header) if index not in layout.periods else header for index, header in enumerate(sheet.header)
    ]
    for index in () if layout.format else (*layout.columns.values(), *layout.periods):
        if headers[index] and headers.count(headers[index]) > 1:
            raise InputError(
                f"{sheet.place}: two columns are headed {sheet.header[index]!r}. Rename or remove one."
            )
    if layout.name == "demand" and (kind := _find(sheet, {"type": _MOVEMENT})):
        header = sheet.header[kind["type"]]
        if plain(header) not in map(plain, (*settings.only, *settings.skip)):
            raise InputError(
                f"{sheet.place}: the column {header!r} suggests that not every row is a sale. "
                f'Name those that are: only."{header}" = ["..."] under {section}.'
            )


def asides(layout: Layout) -> list[Layout]:
    """Item data beside the periods of a wide file, and quantities on order beside the stock."""
    sheet = layout.sheet
    key = {column: layout.columns[column] for column in ("item", "location") if column in layout.columns}
    if layout.name == "demand" and layout.periods:
        items = as_table(sheet, "items")
        attributes = {h: i for h, i in items.others.items() if plain(h) in _keys("", _ATTRIBUTES)}
        # Min and Max beside a row of sales are more likely statistics than a reorder rule.
        columns = {
            c: i for c, i in items.columns.items() if plain(sheet.header[i]) not in ("min", "max")
        } | key
        found = replace(items, columns=columns, others=attributes, aside=True)
        return [found] if attributes or columns != key else []
    if layout.name == "stock":
        due: dict[int, int | None] = {
            position(sheet, h): days for h, days in sheet.source.settings.incoming.items()
        }
        due = due or dict.fromkeys(_find(sheet, {"on order": _ON_ORDER}).values())
        return [
            Layout("open_orders", sheet, key | {"quantity": index}, aside=True, due_in=days)
            for index, days in due.items()
        ]
    return []


def _listed(sheet: Sheet) -> str:
    headers = [header[:40] for header in sheet.header if header]
    return ", ".join(headers[:20]) + ", ..." * (len(headers) > 20)
