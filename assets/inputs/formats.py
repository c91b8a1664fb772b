"""ERP exports as data: their headers, and what their movements mean."""

from dataclasses import dataclass, field, replace

from restock.assets.inputs.schemas import DATE, ITEM, LOCATION, REFERENCE, UNIT, Column, Table

LEDGER = Table(
    "Stock movements; quantities are positive into stock",
    (
        replace(ITEM, stand_ins=("description",)),
        LOCATION,
        DATE,
        Column("quantity", "number", "Units moved", required=True),
        REFERENCE,
        UNIT,
        Column("description", "text", "Stands in for a missing item code"),
        Column("invoice_date", "date", "Stands in for a missing date", dispensable=True),
        Column("due_date", "date", "When an open order is due", dispensable=True),
        Column("out", "number", "Units out, where they have their own column"),
        Column("planned", "number", "Units requested, which count until the movement is done"),
        Column("balance", "number", "Stock after the movement"),
        Column("price", "number", "Price per unit", dispensable=True),
        Column("amount", "number", "Net value of the line", dispensable=True),
        Column("discount", "number", "Money off the line", dispensable=True),
        Column("percent_off", "number", "Discount in percent", dispensable=True),
        *(
            Column(name, "text", "Tells the kind of movement")
            for name in ("type", "status", "issue", "source", "target", "cancelled", "direct")
        ),
    ),
    key=("item", "location", "date"),
)


@dataclass(frozen=True)
class Rule:
    kind: str
    """demand, receipt, transfer, adjustment, opening, open_orders, customer_orders, or why it is ignored."""
    when: dict[str, str]
    """A pattern for the whole of each field, in lower case without spaces or punctuation but `/`."""
    sign: int = 1
    """The direction, for an export whose quantities have no sign."""


def _rule(kind: str, sign: int = 1, **when: str) -> Rule:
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
    signed: bool = True
    moves_stock: bool = True
    """False for a list of orders, which has no balance."""
    per_document: tuple[str, ...] = ()
    """Columns that are filled on a document's first line only."""
    extract: dict[str, str] = field(default_factory=dict)
    """A pattern whose group is the code within a longer text."""


_AX_OPEN_ISSUE = "picked|reserv.*|onorder|[3-6]"
_AX_OPEN_RECEIPT = "registered|arrived|ordered|[3-5]"
_AX_SALE = "salesorder|sales|0"
_AX_SUPPLY = "purchaseorder|purch|3|production|2|bom|bommain|10"
DYNAMICS = Format(
    "Dynamics AX / Finance & Operations inventory transactions",
    {
        "item": "Item number, ItemId",
        "location": "Warehouse, InventLocationId, Site, InventSiteId",
        "date": "Physical date, DatePhysical",
        "invoice_date": "Financial date, DateFinancial",
        "due_date": "Expected date, DateExpected",
        "quantity": "Quantity, Qty",
        "unit": "Unit",
        "reference": "Number, ReferenceId",
        "type": "Reference, ReferenceCategory, TransType",
        "status": "Receipt, StatusReceipt, Receipt status",
        "issue": "Issue, StatusIssue, Issue status",
    },
    known_by=("item", "status", "issue"),
    rules=(
        _rule("quotation", type="quotation|salesquotation|24"),
        _rule("quotation", issue="quotation.*|7"),
        _rule("quotation", status="quotation.*|6"),
        _rule("customer_orders", type=_AX_SALE, issue=_AX_OPEN_ISSUE),
        _rule("open_orders", type=_AX_SUPPLY, status=_AX_OPEN_RECEIPT),
        _rule("not yet posted", issue=_AX_OPEN_ISSUE),
        _rule("not yet posted", status=_AX_OPEN_RECEIPT),
        _rule("unknown", issue="(?!(sold|deducted|none|[012]|)$).*"),
        _rule("unknown", status="(?!(purchased|received|none|[012]|)$).*"),
        _rule("demand", type=f"{_AX_SALE}|productionline|prodline|8|bomline|9"),
        _rule("receipt", type=_AX_SUPPLY),
        _rule(
            "transfer", type="transfer|6|transferorder(shipment|receive)|21|22|quarantineorder|15|work|201"
        ),
        _rule("adjustment", type="transaction|4|inventoryadjustment|5|counting|13|transferorderscrap|23"),
        _rule("no movement", type="weightedaverageinventoryclosing|7|inventoryblocking|26"),
    ),
)

BUSINESS_CENTRAL = Format(
    "Business Central item ledger entries",
    {
        "item": "Item No., itemNumber",
        "location": "Location Code",
        "date": "Posting Date",
        "quantity": "Quantity",
        "amount": "Sales Amount (Actual)",
        "reference": "Document No., documentNumber",
        "type": "Entry Type",
        "direct": "Drop Shipment",
    },
    known_by=("item", "type"),
    rules=(
        _rule("drop shipment", direct="yes|true|1"),
        _rule("demand", type="sale|(assembly(x0020)?)?consumption"),
        _rule("receipt", type="purchase|(assembly(x0020)?)?output"),
        _rule("transfer", type="transfer"),
        _rule("adjustment", type="(positive|negative)(x0020)?adjmt.*"),
    ),
)

SAP = Format(
    "SAP MB51 material documents",
    {
        "item": "Material",
        "location": "Plant, Plnt, Centro, Cen., Storage Location, SLoc, Almacén, Dep.",
        "date": "Posting Date, Pstng Date, Fe.contabilización, Dt.lçto., Document Date, Fecha de documento, "
        "Entry Date",
        "quantity": "Quantity, Cantidad, Qtd.",
        "unit": "Base Unit of Measure, BUn, Unidad medida base, UMB",
        "reference": "Material Document, Mat. Doc., Documento material, Referência",
        "type": "Movement Type, MvT, Clase de movimiento, TMv",
    },
    otherwise={
        "quantity": "Qty in Un. of Entry, Qty in unit of entry, Quantity in UnE, Ctd.en UM entrada",
        "unit": "Unit of Entry, EUn, Un.medida de entrada",
    },
    known_by=("item", "type"),
    rules=(
        _rule("demand", -1, type="601|251|231|261|201|221|281|652|654|656|658"),
        _rule("demand", +1, type="602|252|232|262|202|222|282|651|653|655|657"),
        _rule("receipt", +1, type="101|105|123|162"),
        _rule("receipt", -1, type="102|106|122|161"),
        _rule("receipt into blocked stock", type="103|104"),
        _rule("transfer", type="30[1-69]|31[0-2]|32[12]|35[12]|41[1-4]|64[12]"),
        _rule("opening", type="561|562"),
        _rule("adjustment", type="551|552|701|702"),
    ),
)

_CUSTOMER = "(partners?(locations)?/)?customers.*"
_VENDOR = "(partners?(locations)?/)?(vendors|suppliers).*"
_PRODUCTION = "(virtuallocations/.*)?production"
_LOSS = "(virtuallocations/.*)?(inventoryadjustment|inventoryloss|scrap)"
_STOCK = ".+/(stock|input|output|packingzone|qualitycontrol|(pre|post)production)(/.*)?|.*transit"
_WAITING = "waiting.*|(partially)?available|ready|assigned|confirmed"
_ODOO_CODE = r"^\[(.+?)\]"
_WAREHOUSE = "^(?:Physical Locations/)?([^/]+)"
ODOO_MOVES = Format(
    "Odoo stock moves",
    {
        "item": "Product",
        "date": "Date, Date Scheduled, Scheduled Date",
        "quantity": "Done, Quantity Done, Quantity, Demand",
        "planned": "Demand",
        "unit": "Unit of Measure, UoM, Unit",
        "reference": "Reference",
        "source": "From, Source Location",
        "target": "To, Destination Location",
        "status": "Status",
    },
    known_by=("item", "source", "target"),
    rules=(
        _rule("drop shipment", source=_VENDOR, target=_CUSTOMER),
        _rule("customer_orders", -1, status=_WAITING, target=_CUSTOMER),
        _rule("open_orders", +1, status=_WAITING, source=f"{_VENDOR}|{_PRODUCTION}"),
        _rule("not done", status=f"{_WAITING}|new|draft|cancel.*"),
        _rule("unknown", status="(?!done$).+"),
        _rule("demand", -1, target=f"{_CUSTOMER}|{_PRODUCTION}"),
        _rule("demand", +1, source=_CUSTOMER),
        _rule("receipt", +1, source=f"{_VENDOR}|{_PRODUCTION}"),
        _rule("receipt", -1, target=_VENDOR),
        _rule("adjustment", +1, source=_LOSS),
        _rule("adjustment", -1, target=_LOSS),
        _rule("transfer", -1, source=_STOCK, target=_STOCK),
    ),
    signed=False,
    extract={"item": _ODOO_CODE, "source": _WAREHOUSE, "target": _WAREHOUSE},
)

ODOO_SALES = Format(
    "Odoo sales order lines",
    {
        "item": "Product",
        "date": "Order Date, Order Reference/Order Date, Creation Date, Created on, Date",
        "quantity": "Quantity",
        "unit": "Unit, Unit of Measure, UoM",
        "price": "Unit Price",
        "percent_off": "Discount (%), Disc.%",
        "reference": "Order Reference",
        "status": "Order Status",
    },
    known_by=("item", "reference", "status"),
    rules=(
        _rule("quotation", status="quotation.*|draft|sent"),
        _rule("cancelled", status="cancel.*"),
        _rule("no product", item=""),
        _rule("demand", -1, status="salesorder|sale|locked|done"),
    ),
    signed=False,
    moves_stock=False,
    extract={"item": _ODOO_CODE},
)

ERPNEXT = Format(
    "ERPNext stock ledger",
    {
        "item": "Item, item_code",
        "location": "Warehouse",
        "date": "Date, posting_date",
        "quantity": "In Qty, actual_qty",
        "out": "Out Qty",
        "balance": "Balance Qty, qty_after_transaction",
        "unit": "Stock UOM",
        "reference": "Voucher #, voucher_no",
        "type": "Voucher Type",
        "cancelled": "is_cancelled",
    },
    known_by=("quantity", "type"),
    rules=(
        _rule("opening balance row", item="opening", type=""),
        _rule("cancelled", cancelled="1|yes|true"),
        _rule("demand", type="deliverynote|salesinvoice"),
        _rule("receipt", type="purchasereceipt|purchaseinvoice"),
        _rule("adjustment", type="stockreconciliation"),
    ),
)

SHOPIFY = Format(
    "Shopify orders",
    {
        "item": "Lineitem sku",
        "description": "Lineitem name",
        "date": "Created at",
        "quantity": "Lineitem quantity",
        "price": "Lineitem price",
        "discount": "Lineitem discount",
        "reference": "Name",
        "status": "Financial Status",
        "cancelled": "Cancelled at",
    },
    known_by=("quantity",),
    rules=(_rule("cancelled", cancelled=".+"), _rule("cancelled", status="voided"), _rule("demand", -1)),
    signed=False,
    moves_stock=False,
    per_document=("status", "cancelled"),
)

FORMATS = (DYNAMICS, BUSINESS_CENTRAL, SAP, ODOO_MOVES, ODOO_SALES, ERPNEXT, SHOPIFY)
