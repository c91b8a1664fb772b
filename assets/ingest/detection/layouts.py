"""Where the header of a source is, and which column is which."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from itertools import pairwise

from restock.assets.ingest.detection import headers, pivots
from restock.assets.ingest.detection.glossary import plain
from restock.assets.ingest.detection.names import header_key, is_personal
from restock.assets.ingest.erp.formats import FORMATS
from restock.assets.ingest.erp.listings import LISTINGS, Listing
from restock.assets.ingest.erp.movements import LEDGER, Format
from restock.assets.ingest.schema.declarations import Table
from restock.assets.ingest.schema.fields import VARIANTS
from restock.assets.ingest.schema.schemas import TABLES
from restock.assets.ingest.sources.sheets import Sheet

_ATTRIBUTES = "category, product group, item group, department, brand, family, dept id, cat id, state id"
_IDENTITY = ("item", "location", *(column.name for column in VARIANTS))
_SUPPLY_TERMS = ("lead_time_days", "lead_time_unit", "min_order", "pack_size")


@dataclass(frozen=True)
class Layout:
    name: str
    """The table, or "ledger"."""
    sheet: Sheet
    columns: dict[str, int]
    periods: Mapping[int, str] = field(default_factory=dict)
    """The columns of a wide file, each with its date as written."""
    others: dict[str, int] = field(default_factory=dict)
    """Undeclared columns that are kept, by header."""
    format: Format | None = None
    listing: Listing | None = None
    labels: Mapping[str, date] = field(default_factory=dict)
    """Dates that go by other names."""
    aside: bool = False
    """A second table in a file that is mainly something else. It yields to a file of its own."""
    due_in: int | None = None
    """Days from the plan date until its open orders arrive."""

    @cached_property
    def table(self) -> Table:
        """The declaration, with a hint for each further column of a kind that the file has several of."""
        table = LEDGER if self.format else TABLES[self.name]
        further = (name for name in self.columns if "__" in name)
        hints = (replace(table.fields[name.partition("__")[0]], name=name, choices=()) for name in further)
        return replace(table, hints=(*table.hints, *hints))

    @property
    def given(self) -> set[str]:
        return {*self.columns, *(("date", str(self.table.wide)) if self.periods else ())}

    @property
    def missing(self) -> list[str]:
        needs = [(column.name, *column.stand_ins) for column in self.table.columns if column.required]
        if self.format and "type" in self.format.headers:
            needs.append(("type",))
        return [names[0] for names in (*needs, self.table.one_of) if names and not self.given & set(names)]

    def each(self, column: str) -> list[str]:
        """The names under which a column was read that a file may have several times."""
        return [name for name in self.columns if name.partition("__")[0] == column]

    def heading(self, column: str) -> str:
        return self.sheet.header[self.columns[column]] if column in self.columns else ""

    def unit(self, column: str) -> str | None:
        """The unit that the settings give a column, or that a header such as `Lead time (weeks)` names."""
        given = {header_key(header): unit for header, unit in self.sheet.source.settings.column_units.items()}
        if unit := given.get(header_key(self.heading(column) or column)):
            return unit
        return None if self.format else headers.split_unit(self.table.fields[column], self.heading(column))[1]


def recognise(sheets: list[Sheet], name: str | None) -> Layout | None:
    """The row that best heads an ERP export or the named table. It may still lack a column."""
    exports = [export for sheet in sheets if len(sheet.labels) > 1 and (export := _as_export(sheet, name))]
    if name in ("stock", "receipts"):
        exports = [export for export in exports if not export.missing]
    if exports or not name:
        return max(exports, key=_fit, default=None)
    best = max((as_table(sheet, name) for sheet in sheets), key=_fit)
    rows = [sheet for sheet in sheets if sheet.separator == best.sheet.separator]
    at = rows.index(best.sheet)
    for upper, lower in pairwise(rows[max(at - 1, 0) : at + 2]):
        if lower.line == upper.line + 1 and (sheet := headers.two_rows(upper, lower)):
            both = as_table(sheet, name)
            best = both if _beats(both, best, upper, lower) else best
    return best


def _beats(both: Layout, one: Layout, upper: Sheet, lower: Sheet) -> bool:
    """Whether two rows make a better header than one of them, which might take money for units or a row for data."""
    if (key := both.columns.get(both.table.key[0])) is None:
        return _fit(both) > _fit(one)
    if one.name == "demand" and one.periods and pivots.is_measured(both.sheet.header):
        return True
    no_key_below = lower.header[key : key + 1] in ((), ("",), upper.header[key : key + 1])
    return _fit(both) > _fit(one) or (no_key_below and _fit(both) == _fit(one))


def _fit(layout: Layout) -> tuple[int, ...]:
    """A title may hold a synonym and a date or two, but explains less than the header does."""
    named = sum(bool(layout.heading(column)) for column in layout.columns if "__" not in column)
    filled = sum(map(bool, layout.sheet.header))
    return named + min(2, len(layout.periods)), not layout.missing, named, len(layout.periods), filled > 1


def _as_export(sheet: Sheet, name: str | None) -> Layout | None:
    # Odoo names the exports of its whole inventory module `stock`.
    for listing in (each for each in LISTINGS if name in (None, "stock", each.table)):
        fields = TABLES[listing.table].fields
        columns = headers.match_export(sheet, listing.headers, fields)
        if set(listing.known_by) <= set(columns):
            read = {column: index for column, index in columns.items() if column.partition("__")[0] in fields}
            return Layout(listing.table, sheet, read, listing=listing)
    # Any file of sales may have these columns named in the settings, so they show no format.
    mapped = {column.name for column in TABLES["demand"].columns} & sheet.source.settings.columns.keys()
    # A ledger is a history of movements, so `prices.csv` is never one, whatever its headers.
    for known in FORMATS if name in (None, "demand", "stock", "receipts") else ():
        columns = headers.match_export(sheet, known.headers)
        if set(known.known_by) <= set(columns) and not mapped.issuperset(known.known_by):
            if "quantity" not in columns and known.otherwise:
                columns |= headers.match_export(sheet, known.otherwise)
                known = replace(known, base_units=False)
            return Layout("ledger", sheet, columns, format=known)
    return None


def as_table(sheet: Sheet, name: str) -> Layout:
    table = TABLES[name]
    columns = headers.match(sheet, name)
    if table.wide and "date" not in columns and ("item" in columns or pivots.heads_items(sheet.header)):
        periods = pivots.periods(sheet.header, measured=name == "demand")
        # A status beside a row of periods is the item's.
        beside = {
            c: i for c, i in columns.items() if c != table.wide and not c.startswith(("status", "returned"))
        }
        if len(periods) > ("item" not in columns):
            return Layout(name, sheet, {"item": 0} | beside, periods)
    if not (table.keeps_others and columns):
        return Layout(name, sheet, columns)
    used = {
        index for column, index in columns.items() if not table.fields[column.partition("__")[0]].attribute
    }
    others, taken = {}, {"", *(plain(column.name) for column in table.columns)}
    for index, header in enumerate(sheet.header):
        if index not in used and plain(header) not in taken and not is_personal(header):
            others[header] = index
            taken.add(plain(header))
    return Layout(name, sheet, columns, others=others)


def asides(layout: Layout) -> list[Layout]:
    """Item data beside the periods of a wide file, and supply terms and quantities on order beside the stock."""
    sheet = layout.sheet
    key = {column: layout.columns[column] for column in _IDENTITY if column in layout.columns}
    if layout.name == "demand" and layout.periods:
        items = as_table(sheet, "items")
        wanted = set(map(header_key, _ATTRIBUTES.split(",")))
        attributes = {header: index for header, index in items.others.items() if header_key(header) in wanted}
        # Min and Max beside a row of sales are more likely statistics than a reorder rule.
        own = {
            column: index
            for column, index in items.columns.items()
            if plain(items.heading(column)) not in ("min", "max")
            and (index not in layout.columns.values() or column == "price")
        }
        return [replace(items, columns=own | key, others=attributes, aside=True)] if attributes or own else []
    if layout.name != "stock":
        return []
    named = [(sheet.position(header), days) for header, days in sheet.source.settings.incoming.items()]
    usual = [(layout.columns[column], None) for column in layout.each("on_order")]
    unit = {column: layout.columns[column] for column in layout.each("unit")}
    found = [
        Layout("open_orders", sheet, key | unit | {"quantity": index}, aside=True, due_in=days)
        for index, days in named or usual
    ]
    terms = {
        column: index for column, index in as_table(sheet, "items").columns.items() if column in _SUPPLY_TERMS
    }
    return found + [Layout("items", sheet, key | terms, aside=True)] * bool(terms)
