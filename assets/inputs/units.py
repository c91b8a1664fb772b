"""Brings quantities and prices into each item's stock unit. No unit's size is ever guessed."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

import polars as pl

from restock.assets.errors import InputError
from restock.assets.inputs.glossary import terms
from restock.assets.inputs.measures import (
    EACH,
    PACKAGING,
    PURCHASE,
    SALES,
    SCALED,
    STOCK,
    Unit,
    is_outer,
    unit_named,
)
from restock.assets.inputs.names import some
from restock.assets.inputs.parts import Part, feeding
from restock.assets.inputs.sources import toml
from restock.assets.inputs.sql import literal, quoted

_HINTS = {
    "unit",
    "purchase_unit",
    "sales_unit",
    "purchase_factor",
    "sales_factor",
    "min_order_unit",
    "cost_per",
}
_HINTS |= {"unit_factor", "stock_quantity"}
_TRADED_IN = {"open_orders": PURCHASE, "receipts": PURCHASE, "demand": SALES, "customer_orders": SALES}
_SIDES = {PURCHASE: "purchase", SALES: "sales"}
_LEDGER_MEASURES = {"quantity": "quantity", "price": "money"}


@dataclass
class Sizes:
    """What is known of one item's units."""

    stated: dict[Unit, float] = field(default_factory=lambda: {STOCK: 1.0})
    """The stock units in one of each unit that `items` speaks of."""
    stock: Unit | None = None
    """The unit that it is stocked in, whether stated or inferred."""

    def of(self, unit: Unit, settings: dict[Unit, float]) -> float | None:
        """The stock units in one of a unit, if that can be known."""
        if size := self.stated.get(unit) or settings.get(unit):
            return size
        known = {self.stock or EACH: 1.0} | self.stated
        alike = (
            size * unit.size / other.size
            for other, size in known.items()
            if other == unit or (unit.dimension and other.dimension == unit.dimension)
        )
        return next(alike, 1.0 if unit in (PURCHASE, SALES) else None)


Catalogue = defaultdict[str, Sizes]


def names_units(part: Part) -> bool:
    """Whether any of a part's columns or headers names a unit of goods."""
    return bool(_HINTS & set(part.layout.columns)) or any(part.layout.unit(name) for name in _measured(part))


def convert(parts: list[Part]) -> None:
    """Converts every part, and stops at a unit whose size is not known."""
    if not any(map(names_units, parts)):
        return
    catalogue: Catalogue = defaultdict(Sizes)
    for part in feeding(parts, "items"):
        _learn(part, catalogue)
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


def _settings(part: Part) -> dict[Unit, float]:
    return {unit_named(name): size for name, size in part.settings.units.items()}


def _learn(part: Part, catalogue: Catalogue) -> None:
    """Notes what a file of items says of their units."""
    if "sales_unit" in part.layout.columns and "purchase_unit" not in part.layout.columns:
        part.redefine(sales_factor="coalesce(sales_factor, purchase_factor)", purchase_factor="NULL::DOUBLE")
    settings, pack_terms = _settings(part), terms(part.layout.heading("pack_size"))
    # An order multiple may be several cases, but a pack size is one.
    is_pack = not pack_terms & {"multiple", "increment", "rounding"} and not part.layout.unit("pack_size")
    packs = [
        unit for name in pack_terms & PACKAGING | {"case", "pack"} if (unit := Unit(name)) not in settings
    ]
    columns = "item, unit, purchase_unit, purchase_factor, sales_unit, sales_factor, pack_size"
    query = f"SELECT DISTINCT {columns} FROM {part.rows} WHERE item NOTNULL ORDER BY ALL"
    for item, stock, bought, per_bought, sold, per_sold, pack in part.db.execute(query).fetchall():
        sizes, pack = catalogue[item], pack if is_pack else None
        if stock:
            sizes.stock = unit_named(stock)
            _state(part, item, sizes, sizes.stock, 1.0)
        for role, name, factor in ((PURCHASE, bought, per_bought), (SALES, sold, per_sold)):
            unit = unit_named(name) if name else None
            if factor and factor != 1 and (unit is None or (factor < 1 and is_outer(unit))):
                raise _unclear_factor(part, role, item, factor)
            if unit is None:
                continue
            if size := factor or sizes.of(unit, settings) or (role == PURCHASE and is_outer(unit) and pack):
                _state(part, item, sizes, role, size)
                _state(part, item, sizes, unit, size)
            elif stock or is_outer(unit):
                raise _unknown(part, f"{_SIDES[role]}_unit", [(item, name)], catalogue)
        for unit in packs if pack else ():
            sizes.stated.setdefault(unit, pack)


def _state(part: Part, item: str, sizes: Sizes, unit: Unit, size: float) -> None:
    if sizes.stated.setdefault(unit, size) != size:
        raise InputError(
            f"{part.file}, item {item}: one {unit.name} is both {sizes.stated[unit]:g} and {size:g} stock units. "
            "Correct its units and factors."
        )


def _unclear_factor(part: Part, role: Unit, item: str, factor: float) -> InputError:
    side = _SIDES[role]
    header = part.layout.heading(f"{side}_factor") or part.layout.heading("purchase_factor")
    choices = {}
    if (unit := part.layout.heading("unit")) and f"{side}_unit" not in part.layout.columns:
        choices[f"columns.{side}_unit = {toml(unit)}"] = (
            f"if {unit!r} is the {side} unit, and stock is kept in pieces"
        )
    return part.source.unsettled(
        f"the column {header!r} ({factor:g} for item {item}) must be the stock units in one {side} unit, and "
        "that unit must be named beside it.",
        choices | part.source.as_attribute(header),
    )


def _apply_own_factors(part: Part) -> None:
    """Converts the rows that bring their own factor, or their quantity in stock units too."""
    factors = {"unit_factor": "unit_factor", "stock_quantity": "stock_quantity / nullif(quantity, 0)"}
    for factor in (
        sql for name, sql in factors.items() if name in part.layout.columns and not part.layout.format
    ):
        size = f"nullif({factor}, 0)"
        part.redefine(
            **_scaled(part, list(_measured(part)), f"coalesce({size}, 1)"),
            unit=f"if({size} NOTNULL, '{STOCK.name}', unit)",
        )
        break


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
        known, settings = part.layout.format, _settings(part)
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
    if layout.format or part.aside or {"unit_factor", "stock_quantity"} & set(layout.columns):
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
            side, (item, number, size) = _SIDES[role], doubtful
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
    settings = _settings(part)
    sizes = {(item, name): catalogue[item].of(unit_named(name), settings) for item, name, _ in pairs}
    if unknown := [pair for pair, size in sizes.items() if size is None]:
        raise _unknown(part, unit if unit in part.layout.columns else names[0], unknown, catalogue)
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


def _unknown(part: Part, column: str, unknown: list[tuple[str, str]], catalogue: Catalogue) -> InputError:
    header = part.layout.heading(column) or column
    cases = [
        f"{name!r} for item {item}"
        + (f" (stocked in {stock.name})" if (stock := catalogue[item].stock) else "")
        for item, name in unknown
    ]
    choices = {
        f"units.{toml(name)} = ?": "the stock units in one, if that is the same for every item"
        for name in sorted({name for _, name in unknown})[:12]
    }
    return part.source.unsettled(
        f"the column {header!r} has units of unknown size: {some(cases, 5)}. Where sizes differ by item, "
        "give items the columns unit, purchase_unit and purchase_factor, or sales_unit and sales_factor.",
        choices | (part.source.as_attribute(header) if part.name == "items" else {}),
    )


def _complete_terms(part: Part, catalogue: Catalogue) -> None:
    """Makes a cost that is for 100 units the cost of one, and has what is bought by the box ordered in whole boxes."""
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
