"""The columns that several tables share."""

from dataclasses import replace
from typing import Any

from restock.assets.ingest.schema.declarations import Column


def also(column: Column, synonyms: str) -> Column:
    """The column with more headers, which outrank its own."""
    return replace(column, synonyms=f"{synonyms}, {column.synonyms}")


def number(name: str, description: str, synonyms: str = "", **more: Any) -> Column:
    """A column of numbers, which are at least 0 unless another bound is given."""
    bound: dict[str, Any] = {} if "above" in more else {"minimum": 0}
    return Column(name, "number", description, synonyms, **bound | more)


def units(name: str, description: str, synonyms: str = "", **more: Any) -> Column:
    return number(name, description, synonyms, measure="quantity", **more)


def money(name: str, description: str, synonyms: str = "", **more: Any) -> Column:
    return number(name, description, synonyms, measure="money", **more)


def days(name: str, description: str, synonyms: str = "", **more: Any) -> Column:
    return number(name, description, synonyms, measure="time", **more)


def share(name: str, description: str, synonyms: str = "", **more: Any) -> Column:
    return number(name, description, synonyms, measure="share", **more)


def unit(name: str, description: str, role: str, resembles: str = "") -> Column:
    """The name of the unit that goods are stocked, bought or sold in."""
    forms = ("uom", "unit", "unit of measure", "uom code", "unit of measure code", "mengeneinheit", "me")
    synonyms = ", ".join(f"{each} {form}".strip() for each in role.split(",") for form in forms)
    return Column(name, "text", description, synonyms, resembles=resembles, measure="unit")


def status(description: str, synonyms: str = "", but: str = "") -> Column:
    """The columns that say what state a row is in. `but` has the terms of more statuses that are beside the point."""
    others = f"tax|marital|customer|supplier|employee|member|loyalty|sync|date|time|{but}"
    others += "|vat|hazmat|rohs|reach|organic|compliance|certification|image|photo"
    return Column(
        "status", "text", description, synonyms, resembles=f"status|lifecycle -{others}", several=True
    )


def kind(synonyms: str) -> Column:
    """A column that is a status only if its values say so: `Type` and `State` can mean anything."""
    return Column("type", "text", "Kind of line", f"state, {synonyms}", several=True, attribute=True)


ITEM = Column(
    "item",
    "text",
    "Item code",
    "sku, item id, item code, item no, item number, sku id, sku code, sku no, stock code, product id, product code, "
    "product no, product number, part no, part number, part id, part code, article no, article number, material, "
    "material number, material code, item ref, item ref no, internal reference, artikelnummer, unique id, código, "
    "teilenummer, article, artikel, part, product, code",
    vague="ref",
    required=True,
)
LOCATION = Column(
    "location",
    "text",
    "Store or warehouse code",
    "location id, location code, store id, store code, store no, store number, store nbr, store, "
    "warehouse id, warehouse code, warehouse no, warehouse, site, plant, werk, centro, branch, shop, depot, outlet, "
    "loc, filiale, lager, store name, warehouse name, location name",
)
DATE = Column(
    "date",
    "date",
    "The day, or any day of the week, month or quarter",
    "sales date, sale date, date sold, order date, invoice date, transaction date, posting date, document date, "
    "ship date, datum, fecha, ds, timestamp, datetime, week start, week starting, week start date, week beginning, "
    "week commencing, week ending, week end, week end date, period start, period start date, period end, "
    "period end date, month end, quarter end, period, day, week, kw, calendar week, year week, month, year month, "
    "quarter, year quarter, fiscal period, fiscal month, fiscal quarter",
    vague="delivery date",
    required=True,
)
FROM_DATE = Column(
    "from_date", "date", "First day on which it holds", "start date, valid from, effective from"
)
TO_DATE = Column("to_date", "date", "Last day on which it holds", "end date, valid to, effective to")
END_DATE = Column(
    "end_date",
    "date",
    "Its last day",
    "to date, valid to, last day, last date, finish date, finish, end, ends, to",
    resembles="end|ends|finish|stop|stops|through|thru|till|expiry|expires|to",
)
QUANTITY = units(
    "quantity",
    "Units",
    "qty, quantity ordered, qty ordered, order qty, order quantity, ordered qty, units, menge, cantidad, "
    "total quantity",
    required=True,
)
RECEIVED_QUANTITY = "received qty, qty received, quantity received"
PRICE = money(
    "price",
    "Selling price per unit",
    "net price, unit price, unitary price, sell price, selling price, sales price, unitary sale price, "
    "retail price, list price, preis, vk, vk preis, pvp",
)
LEAD_TIME = days(
    "lead_time_days",
    "Calendar days from order to shelf",
    "lead time, lead days, supplier lead time, purchase lead time, delivery lead time, replenishment lead time, "
    "total lead time, lead time calculation, planned delivery time, delivery time, delivery delay, "
    "lead time value, supplier lt, supplier delay, replenishment time, replenishment delay, procurement time, "
    "procurement delay, wbz, planlieferzeit",
    vague="lt, delay",
    resembles="lead time|day|week|month|wd, lt|leadtime|turnaround, delivery|transit|shipping|replenishment|"
    "procurement|supplier|order time|delay|day|week -date|last|since|payment|credit|terms|on, "
    "supply|production time|delay",
)
LEAD_TIME_UNIT = Column(
    "lead_time_unit",
    "text",
    "The unit of the lead time, such as weeks",
    "lead time uom, lead time units, lt unit, lt uom, time unit, delivery time unit, delay unit, delivery delay unit",
    resembles="lead|lt|delay|delivery|time|day|period|basis|calendar|unit|uom -warranty|shelf|payment|billing",
    measure="time unit",
)
SUPPLIER = Column(
    "supplier",
    "text",
    "Supplier",
    "supplier id, supplier code, vendor id, vendor, supplier no, supplier name, main supplier, preferred supplier",
)
ORDER_ID = Column(
    "order_id",
    "text",
    "Order number",
    "po, po number, po no, purchase order, purchase order no, order no, order number",
)
ORDER_DATE = Column("order_date", "date", "The day it was ordered", "po date, ordered on", dispensable=True)
DUE = (
    "due, expected date, expected delivery date, expected receipt date, expected arrival, expected, eta, "
    "delivery date, promised date, arrival date, confirmed delivery date, planned delivery date, "
    "scheduled delivery date, requested delivery date, required date, liefertermin"
)
REFERENCE = Column(
    "reference", "text", "Document", "invoice no, invoice, invoice number, order id, order no, order number"
)

_NOT_OF_GOODS = "working|org|weight|size|volume|length|width|height|dimension|price|cost|value|time|currency"
UNIT = unit(
    "unit", "The unit of the quantities", ",order,sales,purchase,stock,base", f"uom|unit -{_NOT_OF_GOODS}"
)
FACTOR = (
    "conversion factor, conversion, uom factor, unit factor, uom conversion, uom conversion factor, "
    "qty per unit of measure, qty per uom, units per uom"
)
UNITS = (
    UNIT,
    number(
        "unit_factor",
        "Stock units in one of that unit",
        FACTOR,
        above=0,
        resembles="conversion -currency|exchange|fx",
    ),
)

VARIANTS = tuple(
    Column(f"variant_{name}", "text", "Tells an item's variants apart", synonyms, attribute=True)
    for name, synonyms in {
        "code": "variant, variant id, variant no, variant name, variant title, item variant",
        "configuration": "configuration, config id",
        "style": "style, invent style id",
        "colour": "colour, colour code, colour name, item colour, invent colour id",
        "size": "size, size code, item size, invent size id",
    }.items()
)
