"""ERP ledgers as data: their headers, and what their movements mean."""

from restock.assets.ingest.erp.listings import ODOO_CODE, ODOO_WAREHOUSE
from restock.assets.ingest.erp.movements import IN_TRANSIT, UNKNOWN_STATUS, Format, rule

_AX_OPEN_ISSUE = "picked|reserv.*|onorder|[3-6]"
_AX_OPEN_RECEIPT = "registered|arrived|ordered|[3-5]"
_AX_SALE = "salesorder|sales|0"
_AX_SUPPLY = "purchaseorder|purch|3|production|2|bom|bommain|10|coproductproduction|pmfprodcoby|100"
_AX_SHIPMENT, _AX_ARRIVAL = "transferordership(ment)?|21", "transferorderreceive|22"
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
        "stock_type": "Inventory status, InventStatusId",
        "variant_configuration": "Configuration, ConfigId",
        "variant_style": "Style, InventStyleId",
        "variant_colour": "Color, Colour, InventColorId",
        "variant_size": "Size, InventSizeId",
    },
    base_units=True,
    statuses={
        "issue": {"Sold": "if the goods have left", "On order": "if they have yet to leave"},
        "status": {"Received": "if the goods have come", "Ordered": "if they have yet to come"},
    },
    unusable=({"stock_type": "block.*|damaged?|quarantine|(on)?hold|qc"},),
    known_by=("item", "status", "issue"),
    rules=(
        rule("quotation", type="quotation|salesquotation|24"),
        rule("quotation", issue="quotation.*|7"),
        rule("quotation", status="quotation.*|6"),
        rule("customer_orders", type=_AX_SALE, issue=_AX_OPEN_ISSUE),
        rule("open_orders", type=f"{_AX_SUPPLY}|{_AX_ARRIVAL}", status=_AX_OPEN_RECEIPT),
        rule("not yet posted", issue=_AX_OPEN_ISSUE),
        rule("not yet posted", status=_AX_OPEN_RECEIPT),
        rule(UNKNOWN_STATUS, issue="(?!(sold|deducted|none|[012]|)$).*"),
        rule(UNKNOWN_STATUS, status="(?!(purchased|received|none|[012]|)$).*"),
        rule("demand", type=f"{_AX_SALE}|productionline|prodline|8|bomline|9|statement|150"),
        rule("receipt", type=_AX_SUPPLY),
        rule(
            "transfer",
            type=f"(invent)?transfer|6|{_AX_SHIPMENT}|{_AX_ARRIVAL}|quarantineorder|15|(whs)?work|201|(whs)?quarantine|202|pallettransport|wmstransport|14",
        ),
        rule(
            "adjustment",
            type="(invent)?transaction|4|inventoryadjustment|inventlossprofit|5|(invent)?counting|13|transferorderscrap|23",
        ),
        rule("no movement", type="weightedaverageinventoryclosing|summedup|7|(inventory)?blocking|26"),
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
        "invoiced": "Invoiced Quantity",
        "variant_code": "Variant Code",
    },
    advice={
        "direct": "It lacks the hidden column Drop Shipment. If you have drop shipments, show it and export again.",
        "variant_code": "It lacks the hidden column Variant Code. If items have variants, show it and export again.",
    },
    known_by=("item", "type"),
    rules=(
        rule("drop shipment", direct="yes|true|1"),
        rule("demand", type="sale|(assembly(x0020)?)?consumption"),
        rule("receipt", type="purchase|(assembly(x0020)?)?output"),
        rule("transfer", type="transfer"),
        rule("adjustment", type="(positive|negative)(x0020)?adjmt.*"),
    ),
)

_SAP_SENT, _SAP_RECALLED = "303|313|351|641|647", "304|314|352|642|648"
SAP = Format(
    "SAP MB51 material documents",
    {
        "item": "Material, Article",
        "location": "Plant, Plnt, Centro, Cen., Werk, Division, "
        "Storage Location, SLoc, Almacén, Dep., Lagerort, Magasin",
        "date": "Posting Date, Pstng Date, Fe.contabilización, Dt.lçto., Buchungsdatum, Buch.dat., Date comptable, "
        "Document Date, Fecha de documento, Belegdatum, Entry Date",
        "quantity": "Quantity, Cantidad, Qtd., Menge, Quantité",
        "unit": "Base Unit of Measure, BUn, Unidad medida base, UMB, Basismengeneinheit, BME, "
        "Unité de qté de base, UQB",
        "reference": "Material Document, Mat. Doc., Documento material, Referência, Materialbeleg, Document article",
        "order_id": "Purchase Order, PO, Pedido, Bestellung, Commande",
        "type": "Movement Type, MvT, Clase de movimiento, CMv, TMv, Bewegungsart, BwA, Code mouvement",
        "special": "Special Stock, Stock especial, Sonderbestand, Stock spécial, S",
        "stock_type": "Stock Type, Tipo de stock, Bestandsart, Type de stock",
    },
    otherwise={
        "quantity": "Qty in Un. of Entry, Qty in unit of entry, Quantity in UnE, Ctd.en UM entrada, Menge in ErfassME, "
        "Menge in EME, Qté en unité saisie",
        "unit": "Unit of Entry, EUn, Un.medida de entrada, ErfassungsME, EME, Unité de saisie",
    },
    known_by=("item", "type"),
    base_units=True,
    rules=(
        rule("sales order or project stock", special="e|q"),
        rule(UNKNOWN_STATUS, special="(?![kmotvwy]?$).+"),
        rule("demand", -1, type="601|251|231|261|201|221|281|543|633|652|654|656|658"),
        rule("demand", +1, type="602|252|232|262|202|222|282|544|634|651|653|655|657"),
        rule("receipt", +1, type="101|105|109|123|162|501|511|521|531"),
        rule("receipt", -1, type="102|106|110|122|161|502|512|522|532"),
        rule("receipt into blocked stock", type="103|104|107|108|124|125"),
        # The first step of a transfer has a line at the receiving plant, but the goods are not there yet.
        rule(IN_TRANSIT, type=_SAP_SENT, way="in"),
        rule(IN_TRANSIT, type=_SAP_RECALLED, way="out"),
        rule(
            "transfer",
            type="30[1-69]|31[0-6]|32[1-6]|34[349]|35[0-2]|41[1-4]|45[3-9]|460|54[12]|63[12]|64[1-8]",
        ),
        rule("opening", type="56[1-6]"),
        rule("adjustment", type="33[1-6]|55[1-6]|70[1-478]|71[1-478]"),
    ),
    unusable=(
        {"special": "[motvwy]"},
        # A line between blocked and other stock names one stock type for both of its legs.
        {"stock_type": "s|3|07|blocked.*|gesperrt.*|bloque.*", "type": "(?!34[349]|350).*"},
        {"type": "344|350|454|458", "way": "in"},
        {"type": "343|349|453|457", "way": "out"},
        {"type": "32[56]|33[56]|45[569]|460|55[56]|56[56]|65[1278]|70[78]|71[78]"},
    ),
    arrivals={"type": "10[12]|30[56]|31[56]"},
)

_CUSTOMER = "(partners?(locations)?/)?customers.*"
_VENDOR = "(partners?(locations)?/)?(vendors|suppliers).*"
_PRODUCTION = "(virtuallocations/.*)?production"
_SUBCONTRACTOR = "(physicallocations/.*)?subcontracting(location)?(/.*)?"
_LOSS = "(virtuallocations/.*)?(inventoryadjustment|inventoryloss|scrap)|virtuallocations/scrap.*"
_TRANSIT = ".*transit(location)?"
ODOO_STOCK = ".+/(stock|input|output|packingzone|qualitycontrol|(pre|post)production)(/.*)?"
_INTERNAL = f"{ODOO_STOCK}|{_TRANSIT}"
ODOO_PLACES = f"{_CUSTOMER}|{_VENDOR}|{_PRODUCTION}|{_SUBCONTRACTOR}|{_LOSS}|{_INTERNAL}"
"""The locations that Odoo itself makes."""
_WAITING = "waiting.*|(partially)?available|ready|assigned|confirmed"
ODOO_MOVES = Format(
    "Odoo stock moves",
    {
        "item": "Product, product_id",
        "date": "Date, Date Scheduled, Scheduled Date",
        "quantity": "Done, Quantity Done, qty_done, Quantity, Demand, product_uom_qty",
        "planned": "Demand, product_uom_qty",
        "unit": "Unit of Measure, UoM, Unit, product_uom, product_uom_id",
        "reference": "Reference",
        "source": "From, Source Location, location_id",
        "target": "To, Intermediate Location, Destination Location, location_dest_id",
        "final": "Final Location, location_final_id",
        "status": "Status, state",
    },
    known_by=("item", "source", "target"),
    statuses={
        "status": {
            "Done": "if the goods have moved",
            "Waiting": "if they will",
            "Cancelled": "if they will not",
        }
    },
    rules=(
        rule("not done", status="new|draft|cancel.*"),
        rule(UNKNOWN_STATUS, status=f"(?!(done|{_WAITING})$).+"),
        rule("drop shipment", source=f"{_VENDOR}|{_SUBCONTRACTOR}", target=f"{_CUSTOMER}|{_SUBCONTRACTOR}"),
        # Components count when they leave for the subcontractor, and its output when that arrives.
        rule("at a subcontractor", source=_SUBCONTRACTOR, target=f"{_PRODUCTION}|{_LOSS}"),
        rule("at a subcontractor", source=f"{_PRODUCTION}|{_LOSS}", target=_SUBCONTRACTOR),
        rule("customer_orders", -1, status=_WAITING, target=_CUSTOMER),
        # From Odoo 18, a delivery's later steps exist only once the first is done.
        rule("customer_orders", -1, status=_WAITING, source=ODOO_STOCK, final=_CUSTOMER),
        rule("open_orders", +1, status=_WAITING, source=f"{_VENDOR}|{_PRODUCTION}|{_SUBCONTRACTOR}"),
        rule("open_orders", +1, status=_WAITING, source=_INTERNAL, target=ODOO_STOCK, crossing="yes"),
        rule("not done", status=_WAITING),
        rule("demand", -1, target=f"{_CUSTOMER}|{_PRODUCTION}|{_SUBCONTRACTOR}"),
        rule("demand", +1, source=_CUSTOMER),
        rule("receipt", +1, source=f"{_VENDOR}|{_PRODUCTION}|{_SUBCONTRACTOR}"),
        rule("receipt", -1, target=_VENDOR),
        rule("adjustment", +1, source=_LOSS),
        rule("adjustment", -1, target=_LOSS),
        rule("transfer", -1, source=_INTERNAL, target=_INTERNAL),
    ),
    signed=False,
    extract={"item": ODOO_CODE, "source": ODOO_WAREHOUSE, "target": ODOO_WAREHOUSE},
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
    statuses={"status": {"Sales Order": "if the sale is confirmed", "Cancelled": "if it is no sale"}},
    rules=(
        rule("quotation", status="quotation.*|draft|sent"),
        rule("cancelled", status="cancel.*"),
        rule("no product", item=""),
        rule("demand", -1, status="salesorder|sale|locked|done"),
        rule(UNKNOWN_STATUS, status=".*"),
    ),
    signed=False,
    moves_stock=False,
    extract={"item": ODOO_CODE},
)

ERPNEXT = Format(
    "ERPNext stock ledger",
    {
        "item": "Item, item_code",
        "location": "Warehouse",
        "date": "Date, posting_date, posting_datetime",
        "time": "posting_time, posting_datetime, Date",
        "quantity": "In Qty, actual_qty, Qty Change, Actual Quantity",
        "out": "Out Qty",
        "balance": "Balance Qty, qty_after_transaction",
        "unit": "Stock UOM",
        "reference": "Voucher #, voucher_no",
        "type": "Voucher Type",
        "cancelled": "is_cancelled",
    },
    known_by=("quantity", "type"),
    base_units=True,
    rules=(
        rule("opening balance row", item="opening", type=""),
        rule("cancelled", cancelled="1|yes|true"),
        rule("demand", type="deliverynote|salesinvoice|posinvoice"),
        rule("receipt", type="purchasereceipt|purchaseinvoice"),
        rule("adjustment", type="stockreconciliation"),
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
        "issue": "Fulfillment Status",
        "special": "Lineitem fulfillment status",
        "direct": "Lineitem requires shipping",
    },
    known_by=("quantity", "date"),
    rules=(
        rule("cancelled", cancelled=".+"),
        rule("cancelled", status="voided"),
        rule("restocked", issue="restocked"),
        rule("restocked", special="restocked"),
        rule(
            "never paid for or shipped",
            status="expired",
            issue="(?!fulfilled$).*",
            special="(?!fulfilled$).*",
        ),
        rule("refunded before it was shipped", status="refunded", issue="unfulfilled"),
        # Goods sold over the counter need no shipping either, so the name has to tell.
        rule("tip or gift card", direct="false|", description="tip|trinkgeld|pourboire|propina|giftcard.*"),
        rule("demand", -1),
    ),
    signed=False,
    moves_stock=False,
    per_document=("status", "cancelled", "issue"),
)

FORMATS = (DYNAMICS, BUSINESS_CENTRAL, SAP, ODOO_MOVES, ODOO_SALES, ERPNEXT, SHOPIFY)
