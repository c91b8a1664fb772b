"""Every input table, declared once. Readers, checks and templates all derive from this."""

import math
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Literal

LARGEST = 1e12
"""No number may exceed this, so that sums in millionths are exact. A larger one is usually a barcode."""


@dataclass(frozen=True)
class Column:
    name: str
    type: Literal["text", "number", "date", "flag"]
    description: str
    synonyms: str = ""
    """Other headers, separated by commas, the most trusted first."""
    required: bool = False
    minimum: float | None = None
    above: float | None = None
    maximum: float | None = None
    choices: tuple[str, ...] = ()
    stand_ins: tuple[str, ...] = ()
    """Hints that make up for the lack of a required column."""
    dispensable: bool = False
    """An unreadable value is left blank and reported, because losing its row would do more harm."""

    def bounds(self) -> dict[str, str]:
        """Each rule in words, with the SQL condition under which a value breaks it."""
        name = f'"{self.name}"'
        listed = ", ".join(f"'{choice}'" for choice in self.choices)
        rules = (
            (self.minimum, f"at least {self.minimum}", f"{name} < {self.minimum}"),
            (self.above, f"above {self.above}", f"{name} <= {self.above}"),
            (self.maximum, f"at most {self.maximum}", f"{name} > {self.maximum}"),
            (self.choices or None, " or ".join(self.choices), f"{name} NOT IN ({listed})"),
        )
        return {f"{self.name} must be {words}": sql for given, words, sql in rules if given is not None}


@dataclass(frozen=True)
class Table:
    description: str
    columns: tuple[Column, ...]
    key: tuple[str, ...]
    """What a row is about. Two files that share a key speak of the same thing."""
    unique: bool = False
    """The cleaned table has one row per key."""
    synonyms: str = ""
    """Other file names, separated by commas."""
    hints: tuple[Column, ...] = ()
    """Columns that steer the reading and are not kept."""
    wide: str | None = None
    """The column that the cells hold in a file with one column per period."""
    one_of: tuple[str, ...] = ()
    """Columns of which a row needs at least one."""
    keeps_others: bool = False
    strict: bool = False
    """A bad row stops the run instead of being rejected."""

    @property
    def fields(self) -> dict[str, Column]:
        return {column.name: column for column in (*self.columns, *self.hints)}


ITEM = Column(
    "item",
    "text",
    "Item code",
    "sku, item id, item code, item no, item number, sku id, sku code, stock code, product id, product code, "
    "product no, product number, part no, part number, part id, article no, article number, material, "
    "material number, item ref, item ref no, artikelnummer, unique id, article, artikel, part, product, code",
    required=True,
)
LOCATION = Column(
    "location",
    "text",
    "Store or warehouse code",
    "location id, location code, store id, store code, store no, store number, store nbr, store, "
    "warehouse id, warehouse code, warehouse, site, plant, branch, shop, depot, outlet, loc, filiale, lager, "
    "store name, warehouse name, location name",
)
DATE = Column(
    "date",
    "date",
    "The day, or any day of the week or month",
    "sales date, sale date, order date, invoice date, transaction date, posting date, ship date, datum, "
    "fecha, ds, timestamp, datetime, week start, week starting, week beginning, week commencing, "
    "week ending, week end, period, day, week, year week, month, year month",
    required=True,
)
QUANTITY = Column(
    "quantity",
    "number",
    "Units",
    "qty, quantity ordered, qty ordered, order qty, order quantity, ordered qty, units, menge, cantidad",
    required=True,
    minimum=0,
)
PRICE = Column(
    "price",
    "number",
    "Selling price per unit",
    "net price, unit price, sell price, selling price, sales price, retail price, list price, preis",
    minimum=0,
)
SUPPLIER = Column(
    "supplier", "text", "Supplier", "supplier id, supplier code, vendor id, vendor, supplier name"
)
ORDER_ID = Column(
    "order_id", "text", "Order number", "po, po number, po no, purchase order, order no, order number"
)
ORDER_DATE = Column("order_date", "date", "The day it was ordered", "po date, ordered on", dispensable=True)
DUE = "due, expected date, expected delivery date, expected, eta, delivery date, promised date, arrival date"
REFERENCE = Column(
    "reference", "text", "Document", "invoice no, invoice, invoice number, order id, order no, order number"
)
UNIT = Column("unit", "text", "Unit of measure", "uom, unit of measure")
STATUS = Column("status", "text", "State of the order", "order status, line status, po status")


def _also(column: Column, synonyms: str) -> Column:
    return replace(column, synonyms=f"{synonyms}, {column.synonyms}")


def _amount(name: str, description: str, synonyms: str = "") -> Column:
    return Column(name, "number", description, synonyms, minimum=0)


ORDERED = replace(QUANTITY, stand_ins=("outstanding",))
ORDER_HINTS = (
    _amount(
        "received",
        "Units already delivered",
        "received qty, qty received, quantity received, received quantity, delivered qty, qty delivered, "
        "quantity delivered, delivered quantity, shipped qty, qty shipped, quantity shipped",
    ),
    _amount(
        "outstanding",
        "Units still to be delivered",
        "open qty, open quantity, outstanding qty, outstanding quantity, remaining qty, remaining quantity",
    ),
    UNIT,
    STATUS,
)

TABLES: dict[str, Table] = {
    "demand": Table(
        "Units sold, per period",
        (
            ITEM,
            LOCATION,
            DATE,
            replace(
                QUANTITY,
                synonyms=f"units sold, quantity sold, qty sold, sales qty, sales quantity, sales units, "
                f"unit sales, {QUANTITY.synonyms}, demand, sold, usage, consumption, sales, y",
            ),
            replace(PRICE, dispensable=True),
        ),
        key=("item", "location", "date"),
        unique=True,
        synonyms="sales, sales orders, invoices, invoice lines, transactions, usage, consumption",
        hints=(
            REFERENCE,
            UNIT,
            STATUS,
            Column(
                "movement",
                "text",
                "Kind of stock movement",
                "transaction type, movement type, trans type, entry type, voucher type",
            ),
            Column("type", "text", "Kind of line", "document type, order type, line type"),
        ),
        wide="quantity",
    ),
    "stockouts": Table(
        "Periods out of stock",
        (ITEM, LOCATION, DATE),
        key=("item", "location", "date"),
        unique=True,
        synonyms="stockout, stock outs, out of stock, in stock, availability",
        hints=(
            Column("in_stock", "flag", "True where in stock", "available"),
            Column("out_of_stock", "flag", "True where out of stock", "stockout, oos"),
        ),
        wide="in_stock",
    ),
    "items": Table(
        "Costs, lead times and ordering rules; other columns are attributes for pooling",
        (
            ITEM,
            LOCATION,
            Column("description", "text", "Name", "item name, product name, item description, name"),
            SUPPLIER,
            _amount("unit_cost", "Purchase cost per unit", "cost price, purchase price, standard cost, cost"),
            PRICE,
            _amount("holding_cost", "Cost of holding a unit for a year"),
            Column(
                "holding_rate",
                "number",
                "Holding cost per year, as a share of unit cost",
                minimum=0,
                maximum=5,
            ),
            _amount("shortage_cost", "Cost per unit short, beyond the lost margin"),
            Column("service_level", "number", "Target fill rate", "fill rate", minimum=0, maximum=1),
            _amount("order_cost", "Fixed cost per order", "ordering cost"),
            _amount("lead_time_days", "Days from order to shelf", "lead time"),
            Column("review_days", "number", "Days between orders", "review period days", above=0),
            _amount("min_order", "Smallest order, in units", "moq, min order qty, minimum order quantity"),
            Column(
                "pack_size", "number", "Orders are multiples of this", "case pack, order multiple", above=0
            ),
            _amount("max_stock", "Most units that fit"),
            Column("shelf_life_days", "number", "Days from receipt to expiry", "shelf life", above=0),
            _amount("decay_rate", "Share of stock lost per year"),
            _amount("waste_cost", "Cost of discarding a unit"),
            Column("backorders", "flag", "Whether unmet demand waits"),
            _amount("current_min", "Today's reorder point", "reorder point, min"),
            _amount("current_max", "Today's order-up-to level", "order up to, max"),
            Column("replaces", "text", "The item whose history this one takes over"),
            Column(
                "stocked_since", "date", "The day it was first kept in stock", "first stocked, in stock since"
            ),
            Column("make_or_buy", "text", "make or buy", choices=("make", "buy")),
            Column(
                "includes_usage",
                "flag",
                "Whether its demand includes what went into parents or to other locations",
            ),
            Column("newest_first", "flag", "Whether customers take the freshest units first"),
        ),
        key=("item", "location"),
        unique=True,
        synonyms="item, products, product, articles, skus, item master, product master, master",
        keeps_others=True,
        strict=True,
    ),
    "stock": Table(
        "Units on hand; an item may have several rows, such as lots",
        (
            ITEM,
            LOCATION,
            Column(
                "on_hand",
                "number",
                "Units on hand",
                "qty on hand, quantity on hand, on hand qty, on hand quantity, stock on hand, soh, "
                "current stock, closing stock, stock, in stock, inventory, bestand, balance, "
                "quantity, qty, units",
                required=True,
            ),
            Column(
                "as_of",
                "date",
                "The morning of the count",
                "count date, stock date, snapshot date, date, datum, week, month",
            ),
            Column("expiry_date", "date", "The day it expires", "expiry, expiration date, best before"),
        ),
        key=("item", "location"),
        synonyms="inventory, on hand",
        hints=(UNIT,),
    ),
    "open_orders": Table(
        "Ordered from suppliers and not yet received; other columns are delay features",
        (
            ITEM,
            LOCATION,
            ORDERED,
            Column("due_date", "date", "The day it should arrive", DUE, dispensable=True),
            ORDER_ID,
            ORDER_DATE,
            SUPPLIER,
            Column(
                "issued",
                "flag",
                "For a production order or transfer: whether the goods it takes have left stock",
            ),
        ),
        key=("item", "location", "order_id"),
        synonyms="open purchase orders, open pos, open po, on order, in transit",
        hints=ORDER_HINTS,
        keeps_others=True,
    ),
    "prices": Table(
        "Selling prices, future ones too; each holds until the item's next row",
        (ITEM, LOCATION, _also(DATE, "valid from, from date, start date"), replace(PRICE, required=True)),
        key=("item", "location", "date"),
        unique=True,
        synonyms="price, price list, sell prices, sales prices",
        wide="price",
    ),
    "events": Table(
        "Holidays, promotions and other dated causes of demand",
        (
            DATE,
            Column(
                "name", "text", "Name of the event", "event, event name, holiday, promotion", required=True
            ),
            replace(ITEM, required=False),
            LOCATION,
        ),
        key=("date", "name", "item", "location"),
        unique=True,
        synonyms="holidays, promotions",
    ),
    "customer_orders": Table(
        "Booked by customers and not yet shipped",
        (
            ITEM,
            LOCATION,
            ORDERED,
            Column("due_date", "date", "The day it must ship", f"ship date, {DUE}, date", required=True),
        ),
        key=("item", "location", "due_date"),
        synonyms="open sales orders, open customer orders, backlog",
        hints=ORDER_HINTS,
    ),
    "deliveries": Table(
        "Past supplier deliveries; other columns are delay features",
        (
            ITEM,
            LOCATION,
            _also(QUANTITY, "received qty, qty received, quantity received"),
            Column(
                "received_date",
                "date",
                "The day it arrived",
                "receipt date, delivered date, arrival date, date received, received on, actual delivery date",
            ),
            Column("late", "flag", "Whether it came late", "is late, late order"),
            ORDER_ID,
            ORDER_DATE,
            Column(
                "promised_date",
                "date",
                "The day it was promised for",
                "due date, expected date, scheduled date, scheduled delivery date",
                dispensable=True,
            ),
            SUPPLIER,
        ),
        key=("item", "location", "order_id", "received_date"),
        one_of=("received_date", "late"),
        keeps_others=True,
    ),
    "receipts": Table(
        "Units really received, per day; negative where more went back to the supplier",
        (
            _also(DATE, "received date, receipt date"),
            ITEM,
            LOCATION,
            replace(_also(QUANTITY, "received qty, qty received, quantity received"), minimum=None),
        ),
        key=("item", "location", "date"),
        unique=True,
        synonyms="goods receipts",
        hints=(REFERENCE, UNIT),
    ),
    "suppliers": Table(
        "Each supplier's terms; one with several closures has a row for each",
        (
            replace(SUPPLIER, required=True),
            _amount(
                "min_order_value", "Smallest order, at cost", "minimum order value, min order amount, mov"
            ),
            Column("order_weekdays", "text", "Days on which it takes orders, such as Mon, Thu", "order days"),
            Column("closed_from", "date", "First day of a closure"),
            Column("closed_to", "date", "Last day of a closure", "closed until"),
        ),
        key=("supplier", "closed_from"),
        synonyms="supplier, vendors",
        strict=True,
    ),
    "bom": Table(
        "Bills of materials: what one unit of each parent takes",
        (
            Column(
                "parent",
                "text",
                "The item that is made",
                "parent item, parent id, parent code, assembly, assembly id, product assembly id, finished good",
                required=True,
            ),
            Column(
                "component",
                "text",
                "An item that goes into it",
                "component item, component id, component code, child, child item",
                required=True,
            ),
            _also(QUANTITY, "quantity per, qty per, per assembly qty, qty per parent, usage"),
            Column("from_date", "date", "First day on which it holds", "start date, valid from"),
            Column("to_date", "date", "Last day on which it holds", "end date, valid to"),
        ),
        key=("parent", "component", "from_date"),
        synonyms="boms, bill of materials, bills of materials",
    ),
    "network": Table(
        "Which location supplies which",
        (
            replace(LOCATION, required=True),
            Column(
                "source", "text", "The location that supplies it; blank for suppliers", "supplied by, from"
            ),
            _amount("lead_time_days", "Days from a transfer order to the shelf", "lead time, transit days"),
            replace(ITEM, required=False),
        ),
        key=("location", "item"),
        synonyms="supply network, distribution network",
        strict=True,
    ),
    "overrides": Table(
        "The planner's own forecasts, order quantities and stops",
        (
            ITEM,
            LOCATION,
            Column(
                "kind",
                "text",
                "forecast, order or stop",
                required=True,
                choices=("forecast", "order", "stop"),
            ),
            _amount("value", "Units per period, or units to order", "quantity, qty"),
            Column("from_date", "date", "First day on which it holds", "from, start date"),
            Column("to_date", "date", "Last day on which it holds", "to, until, end date"),
            Column("note", "text", "Why", "comment, reason"),
        ),
        key=("item", "location", "kind", "from_date"),
        synonyms="override",
        strict=True,
    ),
}


def check_default(column: str, value: object) -> object:
    """One `[defaults]` setting, checked against the `items` declaration and typed like its column."""
    items = TABLES["items"]
    known = {each.name: each for each in items.columns if each.name not in items.key}
    if column not in known:
        nearest = get_close_matches(column, known, n=1, cutoff=0)[0]
        raise ValueError(f"{column} is not a column of items that takes a default; did you mean {nearest}?")
    declared = known[column]
    if declared.type == "flag":
        if not isinstance(value, bool):
            raise ValueError(f"{column} must be true or false, not {value!r}")
        return value
    if declared.type == "text":
        if not isinstance(value, str) or (declared.choices and value not in declared.choices):
            raise ValueError(f"{column} must be {' or '.join(declared.choices) or 'text'}, not {value!r}")
        return value
    if isinstance(value, bool) or not isinstance(value, int | float) or not math.isfinite(value):
        raise ValueError(f"{column} must be a number, not {value!r}")
    if (
        (declared.minimum is not None and value < declared.minimum)
        or (declared.above is not None and value <= declared.above)
        or (declared.maximum is not None and value > declared.maximum)
    ):
        raise ValueError(f"{' and '.join(declared.bounds())}, not {value!r}")
    return float(value)
