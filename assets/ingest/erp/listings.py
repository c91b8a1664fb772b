"""ERP exports that hold one input table, under headers that would mislead if taken at their word."""

from dataclasses import dataclass, field

ODOO_CODE = r"^\[(.+?)\]"
ODOO_WAREHOUSE = "^(?:Physical Locations/)?([^/]+)"


@dataclass(frozen=True)
class Listing:
    name: str
    table: str
    headers: dict[str, str]
    """The headers of each column, separated by commas. No other column is read."""
    known_by: tuple[str, ...]
    """The columns that tell this export from any other file."""
    statuses: dict[str, str] = field(default_factory=dict)
    extract: dict[str, str] = field(default_factory=dict)
    """A pattern whose group is the code within a longer text."""
    per_record: tuple[str, ...] = ()
    """Columns that are filled on a record's first line only. The first of them is never blank there."""


LISTINGS = (
    Listing(
        "SAP ME2N purchase order items",
        "open_orders",
        {
            "item": "Material, Article",
            "location": "Plant, Centro, Werk, Division",
            "quantity": "Order Quantity, Cantidad de pedido, Bestellmenge, Quantité de commande",
            "outstanding": "Still to be delivered (qty), Por entregar (cantidad), noch zu liefern (Menge), "
            "Encore à livrer (quantité), Reste à livrer (quantité)",
            "unit": "Order Unit, Unidad medida pedido, Bestellmengeneinheit, Unité d'achat",
            "stock_quantity": "Quantity in SKU, Cantidad en UMA, Menge in LME",
            "due_date": "Delivery Date, Fecha de entrega, Lieferdatum, Date de livraison",
            "order_id": "Purchasing Document, Documento compras, Einkaufsbeleg, Document d'achat, Document achat",
            "order_date": "Document Date, Fecha documento, Belegdatum, Date document",
            "supplier": "Supplier/Supplying Plant, Vendor/supplying plant, Proveedor/Centro suministrador, "
            "Lieferant/Lieferwerk, Fournisseur/Division fourn., Supplier, Vendor",
            "status": "Deletion Indicator, Indicador de borrado, Löschkennzeichen, Code de suppression",
            "status__2": "Delivery Completed, Endlieferung",
        },
        known_by=("item", "order_id", "outstanding"),
        statuses={"L": "closed", "S": "closed"},
    ),
    Listing(
        "Odoo bills of materials",
        "bom",
        {
            "parent": "Product, product_tmpl_id",
            "component": "BoM Lines/Component, bom_line_ids/product_id",
            "quantity": "BoM Lines/Quantity, bom_line_ids/product_qty",
            "unit": "BoM Lines/Product Unit of Measure, BoM Lines/Unit, bom_line_ids/product_uom_id",
            "batch_size": "Quantity, product_qty",
            "version": "Reference, code",
            "status": "Active",
            "type": "BoM Type, type",
        },
        known_by=("parent", "component"),
        extract={"parent": ODOO_CODE, "component": ODOO_CODE},
        per_record=("parent", "batch_size", "version", "status", "type"),
    ),
    Listing(
        "ERPNext bills of materials",
        "bom",
        {
            "parent": "Item, Item to Manufacture",
            "component": "Item Code (Items), Item Code (Components)",
            "quantity": "Qty (Items), Qty (Components)",
            "unit": "UOM (Items), UOM (Components)",
            "batch_size": "Quantity",
            "process_loss": "% Process Loss",
            "version": "ID",
            "status": "Is Active",
            "status__2": "Is Default",
            "status__3": "Is Phantom BOM",
        },
        known_by=("parent", "component"),
        per_record=("parent", "batch_size", "process_loss", "version", "status", "status__2", "status__3"),
    ),
    Listing(
        "Odoo reordering rules",
        "odoo_rules",
        {
            "item": "product_id, Product",
            "location": "location_id, Location",
            "stock_location": "location_id, Location",
            "rule_id": "External ID, id",
            "minimum": "product_min_qty, Min Quantity",
        },
        known_by=("item", "rule_id", "minimum"),
        extract={"item": ODOO_CODE, "location": ODOO_WAREHOUSE},
    ),
)
