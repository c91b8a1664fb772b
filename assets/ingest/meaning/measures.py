"""Units of measure and of time, by the names that people give them."""

import re
from functools import lru_cache
from typing import NamedTuple

from restock.assets.ingest.detection.glossary import plain, terms


class Unit(NamedTuple):
    name: str
    dimension: str | None = None
    """count, mass, volume or length. A unit without one, such as a box, has a size for each item."""
    size: float = 1.0
    """In pieces, kilograms, litres or metres."""


EACH = Unit("each", "count")
STOCK, PURCHASE, SALES = Unit("stockunit"), Unit("purchaseunit"), Unit("salesunit")
"""Stand for whatever unit an item is stocked, bought or sold in."""
ROLES = (STOCK.name, PURCHASE.name, SALES.name)
PACKAGING = frozenset(("case", "box", "carton", "pack", "pallet"))
IN_HEADERS = PACKAGING | {
    "units",
    "pcs",
    "pieces",
    "each",
    "dozen",
    "dozens",
    "kg",
    "lbs",
    "tonnes",
    "litres",
}
"""Units that a header may name without brackets."""
SCALED = frozenset(("mg", "g", "t", "ml", "cl", "mm", "cm"))
"""Units that stock is seldom kept in, so that a file without units is probably in another."""

_UNITS = {
    EACH: "ea eaches pc pcs pce piece pieces unit units nos no u un ud uds und unidad unidades pza pieza piezas "
    "st stk stck stück stueck unité unités einheit einheiten item items",
    Unit("dozen", "count", 12): "dozens doz dz dutzend douzaine docena docenas",
    Unit("kg", "mass"): "kgs kgm kilo kilos kilogram kilograms kilogramm kilogramme kilogramo",
    Unit("g", "mass", 1e-3): "gr gram grams gramm gramme grammes gramo gramos",
    Unit("mg", "mass", 1e-6): "",
    Unit("t", "mass", 1e3): "tonne tonnes tonnen tonelada toneladas",
    Unit("lb", "mass", 0.45359237): "lbs pound pounds",
    Unit("oz", "mass", 0.028349523125): "ounce ounces",
    Unit("l", "volume"): "ltr litre litres liter liters litro litros",
    Unit("ml", "volume", 1e-3): "",
    Unit("cl", "volume", 1e-2): "",
    Unit("m", "length"): "mtr metre metres meter meters metro metros",
    Unit("cm", "length", 1e-2): "",
    Unit("mm", "length", 1e-3): "",
    Unit("ft", "length", 0.3048): "foot feet",
    Unit("in", "length", 0.0254): "inch inches",
    Unit("case"): "cs",
    Unit("box"): "bx cj",
    Unit("carton"): "kar krt",
    Unit("pack"): "pk pck pac pak pkg",
    Unit("pallet"): "pal plt",
}
_NAMED = {plain(name): unit for unit, names in _UNITS.items() for name in (unit.name, *names.split())}

_DAYS = {"day": 1.0, "calendar day": 1.0, "month": 365 / 12, "year": 365.0}
_DAYS |= dict.fromkeys(("week", "calendar week", "w"), 7.0)
_DAYS |= dict.fromkeys(("working day", "weekday", "werktage", "werktagen", "wd", "bd"), 7 / 5)
_DAYS_BY_TERMS = {terms(name): days for name, days in _DAYS.items()}
_DAYS_BY_LETTER = {"d": 1.0, "t": 1.0, "j": 1.0, "m": 365 / 12, "y": 365.0}
TIME_TERMS = frozenset[str]().union(*_DAYS_BY_TERMS)


@lru_cache(maxsize=10_000)
def unit_named(text: str) -> Unit:
    """The unit that a text names. `Box of 12` has a known size, and an unknown name is a unit of its own."""
    key, found = plain(text.replace("(s)", "")), terms(text)
    if key in _NAMED:
        return _NAMED[key]
    if len(packaging := found & PACKAGING) == 1:
        (name,) = packaging
        if found == packaging:
            return Unit(name)
        if count := re.fullmatch(r"[^\d]+([1-9]\d*)\W*", text):
            return Unit(f"{name}{count[1]}", "count", float(count[1]))
    return Unit(key or text)


def is_known(unit: Unit) -> bool:
    """Whether a unit is one of those listed here."""
    return bool(unit.dimension) or unit.name in PACKAGING


def is_outer(unit: Unit) -> bool:
    """Whether a unit holds several pieces."""
    return unit.name in PACKAGING or (unit.dimension == "count" and unit.size > 1)


def days_in(text: str) -> float | None:
    """The calendar days in the unit of time that a text names."""
    return _DAYS_BY_LETTER.get(plain(text)) or _DAYS_BY_TERMS.get(terms(text.replace("(s)", "")))
