"""One firm's data, written in many ways, gives the same tables to plan from, or stops. It never gives others."""

import csv
import io
import random
from contextlib import suppress
from datetime import date, timedelta

import polars as pl
import pytest
from projects import QUICKEST, build

from restock.assets.common.errors import InputError
from restock.assets.ingest.schema.schemas import TABLES

FIRST, WEEKS, BOX = date(2023, 1, 2), 16, 12
TODAY = FIRST + timedelta(weeks=WEEKS)
ITEMS = ("Größe-1", "0017", "OLD")
SALES = {
    (item, FIRST + timedelta(weeks=n)): BOX * (2 + (n * (k + 2)) % 5)
    for k, item in enumerate(ITEMS)
    for n in range(WEEKS)
}

# The last of each list is a spelling that restock does not know, and is drawn only now and then.
WORDS = {
    "item": ["item", "SKU", "Item No.", "Artikelnr.", "Code article", "Código", "PRODUCT_ID", "Thing"],
    "date": ["date", "Week starting", "Belegdatum", "Date de vente", "Fecha", "When"],
    "sold": ["quantity", "Qty Sold", "Verkaufte Menge", "Quantite vendue", "Unidades", "Moved"],
    "on_hand": ["on_hand", "Qty on Hand", "Lagerbestand", "Stock", "Existencias", "Count"],
    "ordered": ["quantity", "Qty Ordered", "Bestellmenge", "Quantité commandée", "Cantidad pedida", "Asked"],
    "received": ["received", "Qty Rcvd", "Gelieferte Menge", "Qté reçue", "Cantidad recibida", "Rcvd so far"],
    "due": ["due_date", "ETA", "Lieferdatum", "Date de livraison", "Fecha de entrega", "Delivery date"],
    "cost": ["unit_cost", "Cost (€)", "Einkaufspreis", "Prix d'achat", "Coste", "Cost"],
    "lead": ["Lead time", "Lieferzeit", "Délai de livraison", "Plazo de entrega", "Usual lead time"],
    "min": ["Min order", "MOQ", "Mindestbestellmenge", "Commande minimum", "Pedido mínimo", "Min Qty"],
    "pack": ["pack_size", "Case Qty", "VPE", "Colisage", "Unidades por caja", "Outer"],
    "status": ["status", "Status", "Statut", "Estado", "Current status"],
    "unit": ["uom", "Unit", "Einheit", "Unité", "Unidad de medida", "Unit used"],
    "active": ["Active", "aktiv", "Actif", "activo", "A1"],
    "ended": ["Discontinued", "EOL", "Auslauf", "Arrêté", "Descatalogado", "Z9"],
    "open": ["Open", "Partially received", "Teilgeliefert", "En cours", "Abierto", "Stage 2"],
    "closed": ["Closed short", "Void", "RFQ", "Storniert", "Soldée", "Anulado", "Dead"],
    "free": ["OK", "Available", "Frei", "Disponible", "Green"],
    "blocked": ["Blocked", "Quarantined", "Gesperrt", "Bloqué", "Dañado", "Red"],
    "invoice": ["Invoice", "Rechnung", "Facture", "Factura", "RV"],
    "quote": ["Estimate", "Angebot", "Devis", "Presupuesto", "AG"],
    "each": ["EA", "pcs", "Stk", "Unidad", "Each"],
    "case": ["Case", "CS", "cases", "colis", "Crate"],
}
DURATIONS = {
    "": 14,
    " (days)": 14,
    " (weeks)": 2,
    " (working days)": 10,
    " (jours ouvrés)": 10,
    " (Wochen)": 2,
}


def tables(rng):
    """The firm's four files, as rows under a header."""
    word = {
        name: known[-1] if rng.random() < 0.03 else rng.choice(known[:-1]) for name, known in WORDS.items()
    }

    def counted(*quantities):
        """In pieces or in cases, followed by the unit."""
        size, unit = rng.choice([(1, word["each"]), (BOX, word["case"])])
        return [*(each // size for each in quantities), unit]

    if rng.random() < 0.5:
        demand = [[word["item"], word["date"], word["sold"], word["unit"], "Document type"]]
        demand += [[item, day, *counted(sold), word["invoice"]] for (item, day), sold in SALES.items()]
        demand += [[ITEMS[0], FIRST, *counted(600), word["quote"]]]
    else:
        days = sorted({day for _, day in SALES})
        demand = [
            [word["item"], *(cell for day in days for cell in (day, ""))],
            ["", *["Value", "Qty"] * WEEKS],
        ]
        demand += [[item, *(SALES[item, day] * k for day in days for k in (7, 1))] for item in ITEMS]
    suffix, lead = rng.choice(list(DURATIONS.items()))
    in_cases, least = rng.choice([("", 10 * BOX), (" (cases)", 10)])
    items = [
        [
            word["item"],
            word["cost"],
            word["lead"] + suffix,
            word["min"] + in_cases,
            word["pack"],
            word["status"],
        ]
    ]
    items += [[item, 4.5, lead, least, BOX, word["ended" if item == "OLD" else "active"]] for item in ITEMS]
    if rng.random() < 0.5:
        stock = [[word["item"], word["on_hand"], word["unit"], word["status"]]]
        stock += [[item, *counted(n), word[s]] for item in ITEMS for n, s in ((24, "free"), (480, "blocked"))]
    else:
        stock = [[word["item"], word["on_hand"], word["blocked"].replace("Red", "Blocked today"), "Reserved"]]
        stock += [[item, 540, 480, 36] for item in ITEMS]
    orders = [[word["item"], word["ordered"], word["received"], word["unit"], word["due"], word["status"]]]
    orders += [
        [ITEMS[0], *counted(60, 24), TODAY + timedelta(3), word[state]] for state in ("open", "closed")
    ]
    return {"demand": demand, "items": items, "stock": stock, "open_orders": orders}


def save(project, rng):
    for path in project.inputs.iterdir():
        path.unlink()
    for name, rows in tables(rng).items():
        if rng.random() < 0.3:
            project.workbook(f"{name}.xlsx", Sheet1=rows)
            continue
        text, separator = io.StringIO(), rng.choice(",;\t")
        cells = (
            [str(cell).replace("4.5", "4,5" if separator == ";" else "4.5") for cell in row] for row in rows
        )
        csv.writer(text, delimiter=separator).writerows(cells)
        project.write(f"{name}.csv", text.getvalue().encode(rng.choice(["utf-8", "cp1252", "utf-16"])))


@pytest.mark.parametrize("seed", range(40))
def test_any_spelling_gives_the_same_tables_or_stops(project, seed):
    save(project, random.Random(seed))
    try:
        project.load()
    except InputError as error:
        saved = random.Random(seed)
        unknown = {known[-1] for known in WORDS.values()} | {"Blocked today"}
        cells = {str(cell) for rows in tables(saved).values() for row in rows for cell in row}
        assert any(cell.startswith(word) for cell in cells for word in unknown), error
        return
    assert {(item, day): sold for item, _, day, sold, _ in project.table("demand").rows()} == SALES
    terms = project.rows("items", "item", "unit_cost", "lead_time_days", "min_order", "pack_size", "status")
    assert set(terms) == {
        (item, 4.5, 14, 120, 12, "discontinued" if item == "OLD" else "active") for item in ITEMS
    }
    assert dict(project.table("stock").group_by("item").agg(pl.sum("on_hand")).rows()) == dict.fromkeys(
        ITEMS, 24
    )
    assert project.rows("open_orders", "item", "quantity", "due_date") == [
        (ITEMS[0], 36, str(TODAY + timedelta(3)))
    ]
    assert not any(
        project.table(name).height for name in TABLES.keys() - {"demand", "items", "stock", "open_orders"}
    )


def test_they_give_the_same_orders_and_none_for_a_discontinued_item(project):
    (project.inputs.parent / "restock.toml").write_text(f'today = "{TODAY}"\n{QUICKEST}')
    plans = []
    for seed in (0, 1, 2, 3):
        save(project, random.Random(seed))
        with suppress(InputError):
            plans.append(
                build(project.inputs.parent, asset="orders").load("orders").select("item", "quantity").rows()
            )
    assert len(plans) > 1 and all(plan == plans[0] for plan in plans)
    assert {item for item, _ in plans[0]} == set(ITEMS) - {"OLD"}
