"""The size of each item's units, from `items` and the settings. None is ever guessed."""

from collections import defaultdict
from dataclasses import dataclass, field

from restock.assets.common.errors import InputError
from restock.assets.ingest.detection.glossary import terms
from restock.assets.ingest.detection.names import some
from restock.assets.ingest.meaning.measures import (
    EACH,
    PACKAGING,
    PURCHASE,
    SALES,
    STOCK,
    Unit,
    is_outer,
    unit_named,
)
from restock.assets.ingest.parsing.parts import Part
from restock.assets.ingest.sources.discovery import toml

SIDES = {PURCHASE: "purchase", SALES: "sales"}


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


def sizes_in_settings(part: Part) -> dict[Unit, float]:
    """The stock units in each unit that the setting `units` names."""
    return {unit_named(name): size for name, size in part.settings.units.items()}


def learn_sizes(part: Part, catalogue: Catalogue) -> None:
    """Notes what a file of items says of their units."""
    if "sales_unit" in part.layout.columns and "purchase_unit" not in part.layout.columns:
        part.redefine(sales_factor="coalesce(sales_factor, purchase_factor)", purchase_factor="NULL::DOUBLE")
    settings, pack_terms = sizes_in_settings(part), terms(part.layout.heading("pack_size"))
    # An order multiple may be several cases, but a pack size is one.
    is_pack = not pack_terms & {"multiple", "increment", "rounding"} and not part.layout.unit("pack_size")
    packs = {Unit(name) for name in pack_terms & PACKAGING | {"case", "pack"}} - settings.keys()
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
                raise unknown_sizes(part, f"{SIDES[role]}_unit", [(item, name)], catalogue)
        if pack:
            sizes.stated = dict.fromkeys(packs, pack) | sizes.stated


def _state(part: Part, item: str, sizes: Sizes, unit: Unit, size: float) -> None:
    if sizes.stated.setdefault(unit, size) != size:
        raise InputError(
            f"{part.file}, item {item}: one {unit.name} is both {sizes.stated[unit]:g} and {size:g} stock units. "
            "Correct its units and factors."
        )


def _unclear_factor(part: Part, role: Unit, item: str, factor: float) -> InputError:
    side = SIDES[role]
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


def unknown_sizes(
    part: Part, column: str, unknown: list[tuple[str, str]], catalogue: Catalogue
) -> InputError:
    """The error for pairs of item and unit whose size is not known."""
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
