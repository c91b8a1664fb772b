"""How an ERP's ledger is declared: its columns, and the rules that sort its movements."""

from dataclasses import dataclass, field, replace

from restock.assets.ingest.schema.declarations import Column, Table
from restock.assets.ingest.schema.fields import DATE, ITEM, LOCATION, ORDER_ID, REFERENCE, UNIT, VARIANTS

IN_TRANSIT, UNKNOWN_STATUS = "in transit", "unknown status"

LEDGER = Table(
    "Stock movements; quantities are positive into stock",
    (
        replace(ITEM, stand_ins=("description",)),
        LOCATION,
        DATE,
        Column("quantity", "number", "Units moved", required=True),
        REFERENCE,
        ORDER_ID,
        UNIT,
        *VARIANTS,
        Column("description", "text", "Stands in for a missing item code"),
        Column("invoice_date", "date", "Stands in for a missing date", dispensable=True),
        Column("due_date", "date", "When an open order is due", dispensable=True),
        Column("time", "text", "The time of day, which orders the balances within it"),
        Column("out", "number", "Units out, where they have their own column"),
        Column("planned", "number", "Units requested, which count until the movement is done"),
        Column("balance", "number", "Stock after the movement"),
        Column("price", "number", "Price per unit", dispensable=True),
        Column("amount", "number", "Net value of the line", dispensable=True),
        Column("invoiced", "number", "The units that the amount is for", dispensable=True),
        Column("discount", "number", "Money off the line", dispensable=True),
        Column("percent_off", "number", "Discount in percent", dispensable=True),
        *(
            Column(name, "text", "Tells the kind of movement")
            for name in (
                "type",
                "status",
                "issue",
                "source",
                "target",
                "final",
                "cancelled",
                "direct",
                "special",
                "stock_type",
            )
        ),
    ),
    key=("item", "location", "date"),
)


Condition = dict[str, str]
"""A pattern for the whole of each field, in lower case without spaces or punctuation but `/`.

Besides the columns, `way` is in or out by the quantity's sign, and `crossing` is yes between two warehouses.
"""


@dataclass(frozen=True)
class Rule:
    kind: str
    """demand, receipt, transfer, in transit, adjustment, opening, a table of open orders, or why it is ignored."""
    when: Condition
    sign: int = 1
    """The direction, for an export whose quantities have no sign."""


def rule(kind: str, sign: int = 1, **when: str) -> Rule:
    return Rule(kind, when, sign)


@dataclass(frozen=True)
class Format:
    name: str
    headers: dict[str, str]
    """The headers of each column of LEDGER, separated by commas, the most trusted first."""
    known_by: tuple[str, ...]
    """The columns that tell this export from any other file."""
    rules: tuple[Rule, ...]
    """The first that matches decides. A movement that matches none is unknown."""
    otherwise: dict[str, str] = field(default_factory=dict)
    """Headers to use together where there is no quantity, so that a quantity keeps its own unit."""
    base_units: bool = False
    """Its `unit` is each item's stock unit, unless that came from `otherwise`."""
    unusable: tuple[Condition, ...] = ()
    """Movements of stock that cannot be used, which leave the balance as it is."""
    arrivals: Condition | None = None
    """Movements that take goods out of transit."""
    statuses: dict[str, dict[str, str]] = field(default_factory=dict)
    """For each column of statuses, those of the ERP's own that an unknown one may be said to stand for."""
    advice: dict[str, str] = field(default_factory=dict)
    """What to tell the user whose export lacks a column."""
    signed: bool = True
    moves_stock: bool = True
    """False for a list of orders, which has no balance."""
    per_document: tuple[str, ...] = ()
    """Columns that are filled on a document's first line only."""
    extract: dict[str, str] = field(default_factory=dict)
    """A pattern whose group is the code within a longer text."""
