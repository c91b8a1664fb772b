"""Every input table, declared once. Readers, checks and templates all derive from this."""

import math
from dataclasses import replace
from difflib import get_close_matches

from restock.assets.ingest.schema import vocabularies
from restock.assets.ingest.schema.declarations import Column, Table
from restock.assets.ingest.schema.fields import (
    DATE,
    DUE,
    END_DATE,
    FACTOR,
    FROM_DATE,
    ITEM,
    LEAD_TIME,
    LEAD_TIME_UNIT,
    LOCATION,
    ORDER_DATE,
    ORDER_ID,
    PRICE,
    QUANTITY,
    RECEIVED_QUANTITY,
    REFERENCE,
    SUPPLIER,
    TO_DATE,
    UNIT,
    UNITS,
    VARIANTS,
    also,
    days,
    kind,
    money,
    number,
    share,
    status,
    unit,
    units,
)

_ORDERED = replace(QUANTITY, vague="ordered", stand_ins=("outstanding",))


def _order_hints(done: str) -> tuple[Column, ...]:
    """The columns that tell what is left of an order. `done` has the terms for what is no longer to come."""
    return (
        units(
            "received",
            "Units already delivered",
            ", ".join(f"{each} quantity, {each} units, {each}, {each} to date" for each in done.split("|"))
            + ", receipt quantity, gr quantity, grn quantity, we menge",
            resembles=f"{done}|shipped|receipt|gr|grn|rec|booked|done -date|by|expected|day|time|to|from|no|cost",
            stand_ins=("outstanding",),
        ),
        units(
            "outstanding",
            "Units still to be delivered",
            "open qty, outstanding qty, remaining qty, pending qty, qty due, balance qty, open order qty, "
            "qty to receive, qty to deliver, remaining, open, pending, "
            "still to be delivered qty, remaining à livrer",
            resembles="open|outstanding|remaining|pending|balance|left|backorder|backordered|undelivered "
            "-date|day|invoice|invoiced|value|currency",
        ),
        units("cancelled_quantity", "Units that were cancelled", "cancelled, cancelled units"),
        Column(
            "received_date",
            "date",
            "The day it was delivered",
            ", ".join(f"{each} date, {each} on, {each} at, actual {each} date" for each in done.split("|"))
            + ", actual delivery date, actual receipt date, goods receipt date, gr date, last receipt date",
            vague="receipt date",
            resembles=f"{done}|gr|grn date -order, actual delivery|arrival|receipt",
            stand_ins=("received", "outstanding"),
        ),
        number(
            "stock_quantity", "The ordered quantity in stock units", "stock qty, base qty, quantity in sku"
        ),
        status("State of the order", but="payment|invoice|billing"),
        kind("document type, order type, line type, order state"),
        *UNITS,
        *VARIANTS,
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
                synonyms="units sold, quantity sold, qty sold, sales qty, sales quantity, sales units, unit sales, "
                f"{QUANTITY.synonyms}, shipped qty, invoiced qty, received qty, demand, sold, absatz, absatzmenge, "
                "nombre vendu, usage, "
                "consumption, verbrauch, consommation, consumo, demanda, demande",
                vague="sales, y",
            ),
            replace(PRICE, dispensable=True),
        ),
        key=("item", "location", "date"),
        unique=True,
        synonyms="sales, sales orders, invoices, invoice lines, transactions, usage, consumption, verkäufe, "
        "verbrauch, demanda, demande",
        hints=(
            REFERENCE,
            units(
                "returned",
                "Units that came back",
                "returned qty, return qty, returned units, returns",
                minimum=None,
            ),
            status("State of the sale"),
            Column(
                "movement",
                "text",
                "Kind of document or stock movement",
                "transaction type, movement type, trans type, txn type, entry type, voucher type, document type, "
                "invoice type, belegart, bewegungsart, type de pièce",
                several=True,
            ),
            kind("kind, order type, line type, sale type, order state, measure, metric, key figure, values"),
            *UNITS,
            *VARIANTS,
        ),
        statuses=vocabularies.SALES,
        wide="quantity",
    ),
    "stockouts": Table(
        "Periods out of stock",
        (ITEM, LOCATION, also(DATE, "start date, from date, start, from")),
        key=("item", "location", "date"),
        unique=True,
        synonyms="stockout, stock outs, out of stock, in stock, availability",
        hints=(
            Column("in_stock", "flag", "True where in stock", "available"),
            Column("out_of_stock", "flag", "True where out of stock", "stockout, oos"),
            END_DATE,
            *VARIANTS,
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
            money(
                "unit_cost",
                "Purchase cost per unit",
                "cost price, purchase price, standard cost, unitary cost, purchase cost, unitary purchase price, "
                "ek, ek preis, einstandspreis, prix de revient, cost",
            ),
            PRICE,
            money("holding_cost", "Cost of holding a unit for a year"),
            share("holding_rate", "Holding cost per year, as a share of unit cost", maximum=5),
            money("shortage_cost", "Cost per unit short, beyond the lost margin"),
            share("service_level", "Target fill rate", "fill rate", maximum=1),
            money("order_cost", "Fixed cost per order", "ordering cost"),
            LEAD_TIME,
            days("review_days", "Days between orders", "review period days, review period", above=0),
            units(
                "min_order",
                "Smallest order, in units",
                "moq, min order qty, minimum order quantity, min purchase qty, min purchase, min buy, "
                "min lot size, supplier moq, mindestabnahme, mindestabnahmemenge",
                resembles="moq|mbm -date, min order|quantity|purchase|buy|lot|batch|units|case|box|carton|pack|pallet",
            ),
            units(
                "pack_size",
                "Orders are multiples of this",
                "order multiple, order increment, "
                "order qty multiple, purchase multiple, multiple, multiple qty, case pack, case qty, "
                "case size, units per case, pack qty, units per pack, carton qty, carton size, units per carton, "
                "box qty, units per box, pcs per case, pcs per carton, pcs per box, rounding value, vpe, "
                "verpackungseinheit, colisage, pcb",
                vague="pack, ve, conditionnement, gebinde, embalaje",
                resembles="multiple|increment|rounding|spq, lot|batch size|quantity|order -min|max|no, "
                "pack|case|carton|box|packing|packaging|package|inner|outer -min|moq|no|id|code|type|weight|kg|length|"
                "width|height|depth|volume|dimensions|barcode|ean|gtin|upc|price|cost|pallet",
                above=0,
            ),
            units("max_stock", "Most units that fit"),
            days(
                "shelf_life_days",
                "Days from receipt to expiry",
                "shelf life, haltbarkeit, vida útil",
                above=0,
            ),
            share("decay_rate", "Share of stock lost per year"),
            money("waste_cost", "Cost of discarding a unit"),
            Column("backorders", "flag", "Whether unmet demand waits"),
            units(
                "current_min",
                "Today's reorder point",
                "reorder point, reorder level, rop, meldebestand, point de commande, punto de pedido, min",
                resembles="min stock|level|quantity -order",
            ),
            units("current_max", "Today's order-up-to level", "order up to, max"),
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
            replace(status("active or discontinued"), choices=tuple(vocabularies.ITEMS.choices)),
            Column(
                "discontinued_on",
                "date",
                "The day from which it is not bought",
                "discontinued date, discontinued from, end of life date, eol date, phase out date",
                vague="discontinued, end of life, eol, phase out, fin de vie",
            ),
        ),
        key=("item", "location"),
        unique=True,
        synonyms="item, products, product, articles, skus, item master, product master, master, artikelstamm",
        known_by=(("lead_time_days",), ("min_order",), ("pack_size",)),
        hints=(
            unit("purchase_unit", "The unit it is bought in", "purchase,order,buy,supplier", UNIT.resembles),
            unit("sales_unit", "The unit it is sold in", "sales,selling", UNIT.resembles),
            unit(
                "unit", "The unit it is stocked in", "stock,base,stocking,warehouse,default,", UNIT.resembles
            ),
            number(
                "purchase_factor",
                "Stock units in one purchase unit",
                "purchase conversion factor, purchase conversion, purchase uom factor, purchase unit factor, "
                f"units per purchase unit, qty per purchase unit, units per purchase uom, qty per purchase uom, "
                f"units per order unit, {FACTOR}",
                vague="factor",
                resembles="conversion, uom|unit|purchase|order factor|ratio, units|quantity unit|uom -weight|volume",
                above=0,
            ),
            number(
                "sales_factor",
                "Stock units in one sales unit",
                "sales conversion factor, sales conversion, sales uom factor, sales unit factor, "
                "units per sales unit, qty per sales unit, units per sales uom",
                resembles="conversion, uom|unit|sale factor|ratio",
                above=0,
            ),
            Column(
                "min_order_unit", "text", "The unit of the smallest order", "moq unit, moq uom, min order uom"
            ),
            number(
                "cost_per",
                "The number of units that the cost is for",
                "price unit, preiseinheit, price per",
                above=0,
                values=r"10*",
            ),
            LEAD_TIME_UNIT,
            Column("shelf_life_unit", "text", "The unit of the shelf life, such as months", "shelf life uom"),
            Column("phantom", "flag", "Whether it is a kit that is never stocked", "phantom item"),
            kind("item state"),
            *VARIANTS,
        ),
        statuses=vocabularies.ITEMS,
        keeps_others=True,
        strict=True,
    ),
    "stock": Table(
        "Usable units on hand; an item may have several rows, such as lots",
        (
            ITEM,
            LOCATION,
            units(
                "on_hand",
                "Units on hand",
                "qty on hand, quantity on hand, on hand qty, on hand quantity, units on hand, stock on hand, soh, "
                "qoh, current stock, closing stock, physical stock, total stock, stock qty, stock, in stock, "
                "actual qty, inventory, bestand",
                vague="balance, quantity, qty, units",
                minimum=None,
                required=True,
                stand_ins=("unrestricted", "available"),
            ),
            Column(
                "as_of",
                "date",
                "The morning of the count",
                "count date, stock date, snapshot date, stichtag, date, datum, week, month",
            ),
            Column(
                "expiry_date", "date", "The day it expires", "expiry, expiration date, best before, mhd, dlc"
            ),
        ),
        key=("item", "location"),
        synonyms="inventory, on hand",
        known_by=(("on_hand",), ("unrestricted",)),
        hints=(
            units(
                "unrestricted",
                "Units on hand that are not blocked",
                "unrestricted use, unrestricted stock, unrestricted qty, frei verwendbar, libre utilización, "
                "utilisation libre",
                minimum=None,
            ),
            units(
                "available",
                "Units on hand that are neither blocked nor reserved",
                "available qty, available stock, available units, available physical, free stock, free qty, "
                "free to use, usable, usable qty",
                resembles="available|usable|sellable -date|day|value|currency, free stock|quantity|units",
                minimum=None,
            ),
            units(
                "reserved",
                "Units on hand that are set aside for orders",
                ", ".join(
                    f"{each}, {each} qty, {each} stock" for each in ("reserved", "allocated", "committed")
                )
                + ", physical reserved, on sales order, qty on sales order",
                resembles="reserved|allocated|committed|picked|reservation -date|value|currency",
            ),
            units(
                "unusable",
                "Units on hand that cannot be used",
                vocabularies.UNUSABLE_QUANTITIES,
                resembles="blocked|quarantine|damaged|hold|inspection|expired|subcontractor|unusable|scrap|rejected|"
                "consignment -rate|date|day|reason|code|value|cost|currency",
                several=True,
            ),
            units(
                "on_order",
                "Units on their way",
                "qty on order, on order qty, in transit, incoming, incoming qty, ordered qty, ordered, unterwegs, "
                "stock in transit, transit and transfer",
                resembles="transit|incoming|inbound -date|day|time|value, on order -date|day|value|sale|customer",
                dispensable=True,
            ),
            status(
                "State of the stock", "stock type, stock category, special stock, disposition, bestandsart"
            ),
            kind("condition, location type, usage, quality"),
            Column(
                "area",
                "text",
                "A place within the location, such as Quarantine",
                "bin, bin code, zone, storage location, subinventory, lagerort",
                several=True,
            ),
            *UNITS,
            *VARIANTS,
        ),
        statuses=vocabularies.STOCK,
    ),
    "open_orders": Table(
        "Ordered from suppliers and not yet received; other columns are delay features",
        (
            ITEM,
            LOCATION,
            _ORDERED,
            Column(
                "due_date",
                "date",
                "The day it should arrive",
                DUE,
                dispensable=True,
                resembles="delivery|arrival|due|eta|promise|promised -actual",
            ),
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
        synonyms="open purchase orders, open pos, open po, on order, in transit, offene bestellungen, "
        "commandes en cours, pedidos pendientes",
        known_by=(("outstanding", "supplier"), ("received", "supplier", "due_date")),
        hints=_order_hints("received"),
        statuses=vocabularies.PURCHASES,
        keeps_others=True,
    ),
    "prices": Table(
        "Selling prices, future ones too; each holds until the item's next row",
        (ITEM, LOCATION, also(DATE, "valid from, from date, start date"), replace(PRICE, required=True)),
        key=("item", "location", "date"),
        unique=True,
        synonyms="price, price list, sell prices, sales prices",
        hints=(END_DATE, UNIT, *VARIANTS),
        wide="price",
    ),
    "events": Table(
        "Holidays, promotions and other dated causes of demand, with a row for each day",
        (
            also(DATE, "start date, from date, valid from, first day, start, starts, from"),
            Column(
                "name",
                "text",
                "Name of the event",
                "event, event name, holiday, promotion, promotion name, promo, campaign, aktion, promoción",
                required=True,
            ),
            replace(ITEM, required=False),
            LOCATION,
        ),
        key=("date", "name", "item", "location"),
        unique=True,
        synonyms="holidays, promotions",
        statuses=vocabularies.EVENTS,
        hints=(
            END_DATE,
            status("State of the event"),
            days("duration_days", "How long it lasts", "duration, length days, days, weeks", above=0),
            *VARIANTS,
        ),
    ),
    "customer_orders": Table(
        "Booked by customers and not yet shipped",
        (
            ITEM,
            LOCATION,
            _ORDERED,
            Column("due_date", "date", "The day it must ship", f"ship date, {DUE}, date", required=True),
        ),
        key=("item", "location", "due_date"),
        synonyms="open sales orders, open customer orders, backlog",
        hints=_order_hints("shipped|received"),
        statuses=vocabularies.BOOKINGS,
    ),
    "deliveries": Table(
        "Past supplier deliveries; other columns are delay features",
        (
            ITEM,
            LOCATION,
            also(QUANTITY, RECEIVED_QUANTITY),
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
        hints=(*UNITS, *VARIANTS),
        one_of=("received_date", "late"),
        keeps_others=True,
    ),
    "receipts": Table(
        "Units really received, per day; negative where more went back to the supplier",
        (
            also(DATE, "received date, receipt date"),
            ITEM,
            LOCATION,
            replace(also(QUANTITY, RECEIVED_QUANTITY), minimum=None),
        ),
        key=("item", "location", "date"),
        unique=True,
        synonyms="goods receipts",
        hints=(REFERENCE, status("State of the receipt", but="payment|invoice|quality"), *UNITS, *VARIANTS),
        statuses=vocabularies.RECEIPTS,
    ),
    "suppliers": Table(
        "Each supplier's terms; one with several closures has a row for each",
        (
            replace(SUPPLIER, required=True),
            money(
                "min_order_value",
                "Smallest order, at cost",
                "minimum order value, min order amount, mov",
                resembles="min order|value|purchase|spend",
            ),
            Column("order_weekdays", "text", "Days on which it takes orders, such as Mon, Thu", "order days"),
            Column("closed_from", "date", "First day of a closure"),
            Column("closed_to", "date", "Last day of a closure", "closed until"),
        ),
        key=("supplier", "closed_from"),
        synonyms="supplier, vendors",
        hints=(LEAD_TIME, LEAD_TIME_UNIT),
        strict=True,
    ),
    "bom": Table(
        "Bills of materials: what one good unit of each parent takes",
        (
            Column(
                "parent",
                "text",
                "The item that is made",
                "parent item, parent id, parent code, parent item no, parent item code, parent sku, assembly, "
                "assembly id, product assembly id, finished good, finished item, baugruppe, composé, kit",
                vague="item, sku",
                required=True,
            ),
            Column(
                "component",
                "text",
                "An item that goes into it",
                "component item, component id, component code, component no, component item no, component sku, "
                "child, child item, ingredient",
                required=True,
            ),
            replace(
                also(
                    QUANTITY, "component qty, quantity per, qty per, per assembly qty, qty per parent, usage"
                ),
                vague="bom qty",
            ),
            replace(FROM_DATE, vague="effective, effective date, from"),
            replace(
                TO_DATE, vague="expiry, expiry date, inactive, obsolete, to", resembles=END_DATE.resembles
            ),
        ),
        key=("parent", "component", "from_date"),
        synonyms="boms, bill of materials, bills of materials, stückliste, stücklisten, nomenclature, "
        "nomenclatures, lista de materiales",
        known_by=(("parent", "component"),),
        hints=(
            number(
                "batch_size",
                "Units of the parent that the quantities are for",
                "bom qty, base qty, batch qty, output qty, parent qty, qty produced, yield qty, per series, per, "
                "basismenge, taille de lot, tamaño de lote",
                vague="batch, lot size",
                resembles="batch|base|output|lot|makes|produces|quantity -no|id|code|level|scrap|waste|loss",
                above=0,
            ),
            share(
                "scrap",
                "The share that is added to the component for scrap",
                "scrap rate, scrap factor, component scrap, variable scrap, waste, wastage",
                resembles="scrap|waste|wastage|shrinkage|overage",
            ),
            share(
                "process_loss",
                "The share of the output that is lost",
                "loss, loss rate, yield loss",
                resembles="loss",
                maximum=0.99,
            ),
            share("yield_rate", "The share of the output that is good", "yield", resembles="yield", above=0),
            Column(
                "bom_id",
                "text",
                "The recipe that the row belongs to",
                "bom, bom no, bom code, bom name, recipe",
            ),
            Column(
                "version",
                "text",
                "The version of the recipe",
                "bom version, version code, version no, revision, rev, bom revision, alternative bom",
                resembles="version|revision|alternative|alternate|substitute",
            ),
            status("State of the recipe"),
            kind("bom type, line type, component type, supply type"),
            replace(
                also(UNIT, "component unit, component uom"),
                resembles=f"{UNIT.resembles} -output|parent|batch|bom",
            ),
        ),
        statuses=vocabularies.RECIPES,
    ),
    "network": Table(
        "Which location supplies which",
        (
            replace(LOCATION, required=True),
            Column(
                "source", "text", "The location that supplies it; blank for suppliers", "supplied by, from"
            ),
            replace(
                also(LEAD_TIME, "transit days, transit time"),
                description="Calendar days from a transfer order to the shelf",
            ),
            replace(ITEM, required=False),
        ),
        key=("location", "item"),
        synonyms="supply network, distribution network",
        hints=(LEAD_TIME_UNIT,),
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
            units("value", "Units per period, or units to order", "quantity, qty"),
            also(FROM_DATE, "from"),
            also(TO_DATE, "to, until"),
            Column("note", "text", "Why", "comment, reason"),
        ),
        key=("item", "location", "kind", "from_date"),
        synonyms="override",
        hints=(UNIT, *VARIANTS),
        strict=True,
    ),
    "odoo_rules": Table(
        "The reordering rules that Odoo has now, which the export updates",
        (
            ITEM,
            LOCATION,
            Column("rule_id", "text", "The rule's external ID", "external id, id", required=True),
            Column("stock_location", "text", "The location within the warehouse, such as WH/Stock"),
        ),
        key=("item", "location"),
        synonyms="reordering rules",
    ),
}


def check_default(column: str, value: object) -> object:
    """One `[defaults]` setting, checked against the `items` declaration and typed like its column."""
    items = TABLES["items"]
    own_to_an_item = (*items.key, "status", "stocked_since", "discontinued_on")
    known = {each.name: each for each in items.columns if each.name not in own_to_an_item}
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
