"""Brings quantities and prices into each item's stock unit."""

from collections import Counter, defaultdict

import polars as pl

from restock.assets.ingest.meaning.measures import (
    EACH,
    PURCHASE,
    SALES,
    SCALED,
    STOCK,
    Unit,
    is_outer,
    unit_named,
)
from restock.assets.ingest.meaning.unit_sizes import (
    SIDES,
    Catalogue,
    Sizes,
    learn_sizes,
    sizes_in_settings,
    unknown_sizes,
)
from restock.assets.ingest.parsing.parts import Part, feeding
from restock.assets.ingest.parsing.sql import literal, quoted
from restock.assets.ingest.sources.discovery import toml

_OWN_FACTORS = {"unit_factor": "unit_factor", "stock_quantity": "stock_quantity / nullif(quantity, 0)"}
"""The columns by which a row gives the size of its own unit, each with the SQL for that size."""
_HINTS = {
    "unit",
    "purchase_unit",
    "sales_unit",
    "purchase_factor",
    "sales_factor",
    "min_order_unit",
    "cost_per",
    *_OWN_FACTORS,
}
_TRADED_IN = {"open_orders": PURCHASE, "receipts": PURCHASE, "demand": SALES, "customer_orders": SALES}
_LEDGER_MEASURES = {"quantity": "quantity", "price": "money"}


def names_units(part: Part) -> bool:
    """Whether any of a part's columns or headers names a unit of goods."""
    return bool(_HINTS & set(part.layout.columns)) or any(part.layout.unit(name) for name in _measured(part))


def convert(parts: list[Part]) -> None:
    """Converts every part, and stops at a unit whose size is not known."""
    if not any(map(names_units, parts)):
        return
    catalogue: Catalogue = defaultdict(Sizes)
    for part in feeding(parts, "items"):
        learn_sizes(part, catalogue)
    for part in parts:
        _apply_own_factors(part)
    named = [
        (part, unit, names, _pairs(part, unit)) for part in parts for unit, names in _by_unit(part).items()
    ]
    _infer_stock_units(parts, [(part, pairs) for part, _, _, pairs in named], catalogue)
    for part in parts:
        _refuse_doubt(part, catalogue)
    for part, unit, names, pairs in named:
        _scale(part, unit, names, pairs, catalogue)
    for part in feeding(parts, "items"):
        _complete_terms(part, catalogue)


def _measured(part: Part) -> dict[str, str]:
    """The file's columns of quantities and of money for each unit, with which of the two they hold."""
    if part.layout.format:
        return _LEDGER_MEASURES
    columns = (column for column in part.layout.table.fields.values() if column.name in part.layout.given)
    return {column.name: column.measure for column in columns if column.measure in ("quantity", "money")}


def _item(part: Part) -> str:
    return "component" if part.name == "bom" else "item"


def _apply_own_factors(part: Part) -> None:
    """Converts the rows that bring their own factor, or their quantity in stock units too."""
    if factor := next((sql for name, sql in _OWN_FACTORS.items() if name in part.layout.columns), None):
        size = f"nullif({factor}, 0)"
        part.redefine(
            **_scaled(part, list(_measured(part)), f"coalesce({size}, 1)"),
            unit=f"if({size} NOTNULL, '{STOCK.name}', unit)",
        )


def _scaled(part: Part, names: list[str], size: str) -> dict[str, str]:
    measured = _measured(part)
    return {
        name: f"round({quoted(name)} {'*' if measured[name] == 'quantity' else '/'} {size}, 9)"
        for name in names
    }


def _by_unit(part: Part) -> dict[str, list[str]]:
    """The columns that are in a named unit, by the SQL for that unit."""
    layout, found = part.layout, defaultdict(list)
    measured = _measured(part)
    main = next(
        (unit for name in ("quantity", "on_hand") if name in measured and (unit := layout.unit(name))), None
    )
    for name in measured:
        if part.name == "items":
            column = f"{name}_unit" if f"{name}_unit" in layout.columns else None
        else:
            column = "unit" if "unit" in layout.columns else None
        named = None if layout.format and name == "price" else layout.unit(name)
        if unit := literal(named) if named else literal(main) if main and not column else column:
            found[unit].append(name)
    return found


def _pairs(part: Part, unit: str) -> list[tuple[str, str, int]]:
    """Each item and unit, with its number of rows."""
    if _item(part) not in part.columns:
        return []
    filled = " OR ".join(f"{quoted(name)} <> 0" for name in _by_unit(part)[unit])
    return part.db.execute(
        f"""SELECT {_item(part)} AS own, {unit} AS named, count(*) FROM {part.rows}
        WHERE own NOTNULL AND named NOTNULL AND ({filled}) GROUP BY ALL ORDER BY ALL"""
    ).fetchall()


def _infer_stock_units(
    parts: list[Part], named: list[tuple[Part, list[tuple[str, str, int]]]], catalogue: Catalogue
) -> None:
    """Takes the stock unit of an item that `items` gives none from the units that its rows are in."""
    unnamed_stock = any(part.used and not _by_unit(part) for part in feeding(parts, "stock"))
    evidence: defaultdict[str, Counter[tuple[int, Unit]]] = defaultdict(Counter)
    for part, pairs in named:
        known, settings = part.layout.format, sizes_in_settings(part)
        in_base_units = known and known.base_units
        for item, name, rows in pairs:
            unit, sold = unit_named(name), part.name in ("demand", "ledger")
            measure = unit.dimension not in (None, "count")
            # The lower the rank, the better the evidence.
            ranks = (
                in_base_units,
                unit == EACH,
                measure and part.name == "stock",
                sold and not (is_outer(unit) and unnamed_stock),
                measure and unit.name not in SCALED,
            )
            stated = unit in catalogue[item].stated or unit in (PURCHASE, SALES) or settings.get(unit, 1) != 1
            if any(ranks) and not stated:
                evidence[item][[bool(each) for each in ranks].index(True), unit] += rows
    for item, units in evidence.items():
        best = min(
            units,
            key=lambda each: (each[0], is_outer(each[1]), each[1].name in SCALED, -units[each], each[1].name),
        )
        catalogue[item].stock = catalogue[item].stock or best[1]


def _refuse_doubt(part: Part, catalogue: Catalogue) -> None:
    """Stops where an item is traded in another unit than it is stocked in, and a number may be in either."""
    layout = part.layout
    if layout.format or part.aside or _OWN_FACTORS.keys() & layout.columns.keys():
        return
    if part.name == "items":
        role, tests = PURCHASE, {"min_order": "min_order % size <> 0", "unit_cost": "unit_cost > price"}
    elif part.name in _TRADED_IN:
        role, tests = _TRADED_IN[part.name], dict.fromkeys(("quantity", "outstanding"), "{0} % size <> 0")
    else:
        return
    named = {name for names in _by_unit(part).values() for name in names}
    sizes = {item: size for item, each in catalogue.items() if (size := each.stated.get(role, 1)) != 1}
    for name, test in tests.items():
        header = layout.heading(name) or name
        # In `items`, a column under its own name is in stock units by definition.
        if not sizes or name not in layout.given - named or (part.name == "items" and header == name):
            continue
        part.db.register("sizes", pl.DataFrame({"item": list(sizes), "size": list(sizes.values())}))
        query = (
            f"SELECT item, {name}, size FROM {part.rows} JOIN sizes USING (item) WHERE {test.format(name)}"
        )
        if doubtful := part.db.execute(f"{query} ORDER BY origin").fetchone():
            side, (item, number, size) = SIDES[role], doubtful
            raise part.source.unsettled(
                f"the column {header!r} has {number:g} for item {item}, whose {side} unit is {size:g} stock units, "
                "and does not say which of the two it is in.",
                {
                    f'column_units.{toml(header)} = "{each} unit"': f"if it is in {each} units"
                    for each in (side, "stock")
                },
            )


def _scale(
    part: Part, unit: str, names: list[str], pairs: list[tuple[str, str, int]], catalogue: Catalogue
) -> None:
    settings = sizes_in_settings(part)
    sizes = {(item, name): catalogue[item].of(unit_named(name), settings) for item, name, _ in pairs}
    if unknown := [pair for pair, size in sizes.items() if size is None]:
        raise unknown_sizes(part, unit if unit in part.layout.columns else names[0], unknown, catalogue)
    if other := {pair: size for pair, size in sizes.items() if size != 1}:
        items, units = zip(*other, strict=True)
        part.db.register(
            "sizes", pl.DataFrame({"sized": items, "sized_in": units, "size": list(other.values())})
        )
        scaled = ", ".join(
            f"{sql} AS {quoted(name)}" for name, sql in _scaled(part, names, "coalesce(size, 1)").items()
        )
        part.rebuild(
            f"""SELECT this.* REPLACE ({scaled}) FROM {part.rows} this
            LEFT JOIN sizes ON sized = {_item(part)} AND sized_in = {unit} ORDER BY id"""
        )


def _complete_terms(part: Part, catalogue: Catalogue) -> None:
    """Makes a cost for 100 units the cost of one, and has what is bought by the box ordered in whole boxes."""
    if "cost_per" in part.layout.columns:
        cost = "unit_cost" if "unit_cost" in part.layout.columns else "price"
        part.redefine(**{cost: f"{cost} / coalesce(nullif(cost_per, 0), 1)"})
    if "purchase_unit" not in part.layout.columns:
        return
    rows = part.db.execute(
        f"SELECT DISTINCT item, purchase_unit FROM {part.rows} WHERE purchase_unit NOTNULL"
    ).fetchall()
    packed = (item for item, name in rows if item and unit_named(name).dimension in (None, "count"))
    if sizes := {item: size for item in packed if (size := catalogue[item].stated.get(PURCHASE, 1)) > 1}:
        part.db.register("sizes", pl.DataFrame({"sized": list(sizes), "size": list(sizes.values())}))
        part.rebuild(
            f"""SELECT this.* REPLACE (coalesce(pack_size, size) AS pack_size)
            FROM {part.rows} this LEFT JOIN sizes ON sized = item ORDER BY id"""
        )
