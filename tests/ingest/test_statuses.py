"""Statuses of orders, stock, items and sales."""

import pytest

ENDED = "Closed|Short Closed|closed - short|FINALLY CLOSED|Void|Lost|Rejected|RFQ|Quotation|Fully Billed|90 Cancelled"
ENDED += "|Storniert|Clôturée|Cerrado|Erledigt|Pending Approval|Vollständig|Brouillon"
GOING = "Open|Released|Partially Received|part. received|In Transit|Teilweise geliefert|Confirmée|Pendiente|Shipped|"


def test_only_open_orders_have_more_to_come(project):
    statuses = [*ENDED.split("|"), *GOING.split("|")]
    rows = "".join(f"{status or 'blank'},100,60,{status}\n" for status in statuses)
    project.sales().write("open_orders.csv", f"item,Qty Ordered,Qty Rcvd,Line Status\n{rows}").load()
    assert dict(project.rows("open_orders", "item", "quantity")) == {
        s or "blank": 40 for s in GOING.split("|")
    }


def test_what_is_shipped_to_a_customer_is_no_longer_booked(project):
    text = "item,qty,qty shipped,due date,status\nA,9,4,2024-04-01,Open\nB,9,,2024-04-01,Shipped\n"
    assert project.sales().write("customer_orders.csv", text).load().rows("customer_orders", "quantity") == [
        (5,)
    ]


def test_an_unknown_status_stops_with_lines_that_settle_it(project):
    message = (
        project.sales().write("open_orders.csv", 'item,qty,PO Status\nA,7,"Ph ""2"""\nA,1,Open\n').refusal()
    )
    assert "open_orders.csv" in message and "'PO Status'" in message
    assert project.follow(message, '= "open"').table("open_orders")["quantity"].sum() == 8
    assert project.follow(message, '= "closed"').table("open_orders")["quantity"].sum() == 1


def test_advice_goes_to_the_section_that_the_file_has(project):
    project.sales().write("open_orders.csv", "item,qty,status\nA,7,Zeta\nA,1,Eta\n")
    assert '\n[input.files."open*"]\n' in project.refusal('files."open*".decimal = "."')
    toml = 'statuses.Eta = "open"\nfiles."open*".statuses.Zeta = "closed"'
    assert project.load(toml).rows("open_orders", "quantity") == [(1,)]


@pytest.mark.parametrize(
    ("header", "done", "waiting"),
    [
        ("Received Date", "2024-03-01", ""),
        ("Received", "2024-03-01", ""),
        ("Received", "Yes", "No"),
        ("Received", "100", "0"),
        ("Gelieferte Menge", "100", ""),
        ("Quantité reçue", "100", "0"),
        ("QtyDelivered", "120", "0"),
        ("Qty Cancelled", "100", "0"),
        ("Balance Qty", "0", "100"),
        ("Cancelled at", "2024-03-01 10:00", ""),
        ("is_closed", "1", "0"),
        ("Document Type", "Quote", "Order"),
        ("State", "cancel", "purchase"),
    ],
)
def test_an_order_that_has_come_or_never_will_is_not_open(project, header, done, waiting):
    project.sales().write("open_orders.csv", f"item,qty,{header}\nA,100,{done}\nB,100,{waiting}\n")
    assert project.load().rows("open_orders", "item", "quantity") == [("B", 100)]


def test_a_cancelled_receipt_brought_nothing(project):
    project.sales().write(
        "receipts.csv", "date,item,qty,status\n2024-01-08,A,5,Cancelled\n2024-01-08,A,4,Posted\n"
    )
    assert project.load().rows("receipts", "quantity") == [(4,)]


def test_a_partial_delivery_needs_its_quantity(project):
    project.sales().write("open_orders.csv", "item,Qty Ordered,Status\nA,100,Partial\n")
    assert "no column says how much" in project.refusal()


@pytest.mark.parametrize(
    "text",
    [
        "item,qty,Status\nA,20,OK\nA,50,Quarantined\nA,30,Destroyed",
        "item,qty,Stock Type,QC status\nA,20,Unrestricted,Passed\nA,5,Blocked stock,\nA,6,Unrestricted,Failed",
        "item,On hand,Blocked,Qty in Quarantine,Allocated\nA,100,30,10,40",
        "item,On hand,Blocked\nA,20,No\nA,80,Yes",
        "item,On hand,Available\nA,100,20",
        "item,Available Qty,Reserved Qty\nA,20,80",
        "Material,Unrestricted,Quality Inspection,Blocked\nA,20,50,60",
        "Artikel;Bestand;Gesperrt;Reserviert\nA;100;30;50",
        "item,Warehouse,qty\nA,Main,20\nA,Quarantine,50\nA,Subcontractor,9",
        "item,Location,qty\nA,WH/Stock,20\nA,Virtual Locations/Scrap,5\nA,Damaged goods,9",
        "Artículo;Stock físico;Comprometido\nA;100;80",
        "item,On hand,On Sales Order\nA,100,80",
        "item,qty,Bin,State\nA,20,B-1,OK\nA,4,Damaged,TX",
    ],
)
def test_only_usable_stock_counts(project, text):
    assert project.sales().write("stock.csv", text).load().table("stock")["on_hand"].sum() == 20


def test_a_location_that_may_be_a_status_is_asked_about(project):
    message = project.sales().write("stock.csv", "item,location,qty\nA,ON,20\nA,QC,5\n").refusal()
    assert project.follow(message, '= "usable"').table("stock")["on_hand"].sum() == 25
    assert project.follow(message, '= "unusable"').table("stock")["on_hand"].sum() == 20


def test_stock_that_is_all_blocked_is_none_and_not_unknown(project):
    project.sales().write("stock.csv", "item,qty,status\nA,50,Blocked\n")
    assert project.load().rows("stock", "on_hand") == [(0,)]


def test_a_blocked_lot_does_not_stand_in_for_a_blank_count(project):
    project.sales().write("stock.csv", "item,qty,status\nA,,OK\nA,50,Blocked\nB,3,OK\n")
    assert project.load().rows("stock", "item", "on_hand") == [("B", 3)]


def test_stock_reserved_for_listed_orders_is_not_taken_twice(project):
    project.sales().write("stock.csv", "item,on_hand,reserved\nA,70,60\nA,50,40\nB,9,2\n")
    project.write("customer_orders.csv", "item,quantity,due_date\nA,70,2024-03-20\n").load()
    assert project.rows("stock", "item", "on_hand") == [("A", 20), ("A", 70), ("B", 7)]


def test_doubtful_blocked_columns_stop(project):
    message = project.sales().write("stock.csv", "item,on_hand,Blocked\nA,20,0\nA,80,1\n").refusal()
    assert project.follow(message, "columns.status").table("stock")["on_hand"].sum() == 20
    assert project.follow(message, "columns.unusable").table("stock")["on_hand"].sum() == 99
    message = project.write("stock.csv", "item,Stock,Blocked\nA,20,80\n").refusal()
    assert project.follow(message, "unrestricted").table("stock")["on_hand"].sum() == 20


@pytest.mark.parametrize(
    ("header", "ended", "going"),
    [
        ("Status", "Discontinued", "Active"),
        ("Lifecycle", "Phase-out", "New"),
        ("Artikelstatus", "Auslauf", "aktiv"),
        ("Statut", "Arrêté", "Actif"),
        ("Active", "FALSE", "TRUE"),
        ("is_active", "0", "1"),
        ("Discontinued", "x", ""),
        ("Purchasing Blocked", "Yes", "No"),
    ],
)
def test_discontinued_items(project, header, ended, going):
    project.sales().write("items.csv", f"item,{header}\nA,{ended}\nB,{going}\n").load()
    assert project.table("items").filter(status="discontinued")["item"].to_list() == ["A"]


def test_an_end_of_life_holds_from_its_date(project):
    text = "item,Disabled,End of Life\nA,0,2099-12-31\nB,1,2099-12-31\nC,0,2024-06-30\n"
    assert project.sales().write("items.csv", text).load().rows("items", "status", "discontinued_on") == [
        ("active", None),
        ("discontinued", None),
        ("active", "2024-06-30"),
    ]


def test_what_cannot_be_bought_may_be_made(project):
    message = project.sales().write("items.csv", "item,Can be Purchased\nA,True\nB,False\n").refusal()
    assert project.follow(message, '= "discontinued"').rows("items", "status") == [
        ("active",),
        ("discontinued",),
    ]


def test_an_items_status_may_stand_beside_its_sales(project):
    project.write("demand.csv", "item,Status,2024-01,2024-02\nA,Obsolete,1,2\nB,Active,3,4\n").load()
    assert (project.total, project.rows("items", "status")) == (10, [("discontinued",), ("active",)])


@pytest.mark.parametrize(
    ("header", "kinds"),
    [
        ("Type", "Invoice,Credit Memo,Estimate"),
        ("Document Type", "Sales Invoice,Sales Return,Sales Quote"),
        ("Belegart", "Rechnung,Gutschrift,Angebot"),
        ("Tipo", "Factura,Abono,Presupuesto"),
        ("Type", "Retail,Refund,Void"),
        ("Type", "Cash Sale,Cash Refund,Pro-forma Invoice"),
        ("Type", "Tax Invoice,Credit Note,Draft Invoice"),
    ],
)
def test_a_credit_is_a_return_and_an_estimate_is_no_sale(project, header, kinds):
    rows = "".join(
        f"2024-01,A,{units},{kind}\n" for units, kind in zip((10, 3, 500), kinds.split(","), strict=True)
    )
    assert project.write("demand.csv", f"date,item,qty,{header}\n{rows}").load().total == 7


@pytest.mark.parametrize(
    ("header", "kinds"),
    [
        ("Tipo", ("Factura", "Factura rectificativa")),
        ("Type", ("S", "R")),
        ("Status", ("Paid", "Partially cancelled")),
        ("Postenart", ("Verkauf", "Einkauf")),
        ("Von,Nach", ("Lager,Kunden", "Lieferanten,Lager")),
    ],
)
def test_rows_that_may_be_no_sales_stop(project, header, kinds):
    rows = "".join(f"2024-01,A,5,{kind}\n" for kind in kinds)
    message = project.write("demand.csv", f"date,item,qty,{header}\n{rows}").refusal()
    assert project.follow(message, "attributes").total == 10


def test_ways_to_pay_and_classes_of_goods_are_no_statuses(project):
    text = """date,item,qty,Payment method,Category,Segment,Order type,Delivery status
2024-01,A,5,Credit,Draft beer,Budget,Delivery,Late
2024-01,A,4,Transfer,Wine,Value,Pickup,On time
"""
    assert project.write("demand.csv", text).load().total == 9


def test_an_order_and_its_invoice_are_not_both_counted(project):
    message = project.write(
        "demand.csv", "date,item,qty,Type\n2024-01,A,9,Sales Order\n2024-01,A,9,Invoice\n"
    ).refusal()
    assert project.follow(message, '= "ignore"').total == 9


def test_returns_in_a_column_and_values_on_rows_of_their_own(project):
    assert project.write("demand.csv", "date,item,Qty Sold,Qty Returned\n2024-01,A,9,2\n").load().total == 7
    project.write("demand.csv", "item,Measure,2024-01,2024-02\nA,Qty,1,2\nA,Revenue,90,180\nA,Forecast,5,5\n")
    assert project.load().total == 3
