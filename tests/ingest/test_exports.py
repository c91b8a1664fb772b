"""ERP exports, written here from the vendors' descriptions of them."""

from datetime import date, datetime

import pytest


def daily(project, toml=""):
    return {day[5:]: quantity for day, quantity in project.load(toml, "day").demand.items() if quantity}


def test_dynamics(project):
    project.write(
        "InventTrans.csv",
        """Item number,Physical date,Financial date,Reference,Number,Receipt,Issue,Quantity,Unit,Warehouse
A,1/2/2024,1/2/2024,Inventory adjustment,J1,Purchased,,50,ea,11
A,1/15/2024,2/1/2024,Sales order,S1,,Sold,-4,ea,11
A,1/15/2024,2/1/2024,Sales order,S1,,Sold,-4,ea,11
A,1/16/2024,,Production line,P1,,Deducted,-3,ea,11
A,1/17/2024,1/17/2024,Sales order,S2,Purchased,,1,ea,11
A,1/17/2024,,Sales order,S3,,Deducted,-6,ea,11
A,1/18/2024,,Purchase order,PO1,Received,,20,ea,11
A,1/18/2024,,Transfer order shipment,T1,,Sold,-5,ea,11
A,,,Purchase order,PO2,Ordered,,30,ea,11
A,,,Sales order,S4,,Reserved physical,-7,ea,11
A,,,Quotation,Q1,,Quotation issue,-99,ea,11
""",
    )
    assert daily(project) == {"01-15": 8, "01-16": 3, "01-17": 5}
    assert project.rows("receipts") == [("2024-01-18", "A", "11", 20)]
    assert project.rows("open_orders", "quantity", "order_id") == [(30, "PO2")]
    assert project.rows("customer_orders", "quantity", "due_date") == [(7, "2024-01-18")]
    assert project.rows("stock", "on_hand") == [(49,)]
    assert project.account("InventTrans.csv") == {
        "demand": 5,
        "receipts": 1,
        "open_orders": 1,
        "customer_orders": 1,
        "adjustment": 1,
        "transfer": 1,
        "quotation": 1,
    }
    assert not project.broken_rules()


def test_business_central(project):
    header = ["Posting Date", "Entry Type", "Document No.", "Item No.", "Location Code", "Quantity"]
    rows = [
        [*header, "Remaining Quantity", "Sales Amount (Actual)", "Drop Shipment"],
        [date(2024, 1, 4), "Sale", "S4", 1000, "BLUE", -40, 0, 400, True],
        [date(2024, 1, 3), "Sale", "S3", 1000, "BLUE", -2, 0, 0, False],
        [date(2024, 1, 2), "Sale", "S2", 1000, "BLUE", 9, 0, -90, False],
        [date(2024, 1, 2), "Sale", "S2", 1000, "BLUE", -9, 0, 90, False],
        [date(2024, 1, 1), "Sale", "S1", 1000, "BLUE", -4, 0, 38, False],
        [date(2024, 1, 1), "Negative Adjmt.", "J1", 1000, "BLUE", -1, 0, 0, False],
        [date(2024, 1, 1), "Purchase", "P1", 1000, "BLUE", 10, 3, 0, False],
    ]
    assert daily(project.workbook("Item Ledger Entries.xlsx", Entries=rows)) == {"01-01": 4, "01-03": 2}
    assert project.rows("demand", "item", "price")[::2] == [("1000", 9.5), ("1000", None)]
    assert project.rows("data_span", "stock_given") == [(False,)]
    assert project.load("opening_balance = true", "day").rows("stock", "on_hand") == [(3,)]


SAP_LIST = """07.06.2024        Material Document List          1
----------------------------------------------------
|Material|Plant|MvT|Pstng Date|   Quantity |BUn|Text |
|--------------------------------------------------|
|00042   |1000 |561|01.01.2024|     2.000  |KG |     |
|00042   |1000 |601|02.01.2024|  1.234,500-|KG |"a   |
|00042   |1000 |601|03.01.2024|       700- |KG |     |
----------------------------------------------------
\f07.06.2024        Material Document List          2
|Material|Plant|MvT|Pstng Date|   Quantity |BUn|Text |
|00042   |1000 |602|04.01.2024|       700  |KG |     |
|00042   |1000 |311|04.01.2024|        50- |KG |     |
|00042   |1000 |311|04.01.2024|        50  |KG |     |
|00042   |1000 |103|05.01.2024|       100  |KG |     |
|00042   |1000 |105|05.01.2024|       100  |KG |     |
|00042   |1000 |Z03|05.01.2024|        10- |KG |     |
|*       |     |   |          |   955,500  |KG |     |
"""


def test_sap_text_list(project):
    assert daily(project.write("mb51.txt", SAP_LIST)) == {"01-02": 1234.5}
    assert project.rows("receipts") == [("2024-01-05", "00042", "1000", 100)]
    assert project.rows("stock", "on_hand") == [(855.5,)]
    assert not project.rows("rejected_rows")
    assert "not counted: Z03" in project.notes
    assert daily(project, 'movements.Z03 = "demand"') == {"01-02": 1234.5, "01-05": 10}


def test_unknown_movements_that_could_be_much_of_the_demand_stop_the_run(project):
    assert 'movements."Z03"' in project.write("mb51.txt", SAP_LIST.replace("  10-", " 500-")).refusal()


def sap(*movements):
    header = [
        "Material",
        "Fe.contabilización",
        "Clase de movimiento",
        "Ctd.en UM entrada",
        "Un.medida de entrada",
    ]
    return [header, *([42, date(2024, 1, day), *rest] for day, *rest in movements), ["", "", "", 99, "UN"]]


def test_sap_workbook_without_signs(project):
    project.workbook("EXPORT.XLSX", Sheet1=sap((1, 601, 5, "UN"), (2, 261, 3, "UN"), (3, 262, 3, "UN")))
    assert daily(project) == {"01-01": 5}


def test_mixed_units_are_never_guessed(project):
    project.workbook("EXPORT.XLSX", Sheet1=sap((1, 601, -5, "UN"), (2, 601, -3, "UN"), (3, 601, -2, "CJ")))
    assert "'CJ' for item 42" in project.refusal()
    assert daily(project, "units = { UN = 1, CJ = 12 }") == {"01-01": 5, "01-02": 3, "01-03": 24}


def test_stockouts_follow_from_the_balance(project):
    moves = [(1, 561, 5), (3, 601, -5), (17, 101, 2), (18, 601, -2), (19, 101, 4), (28, 601, -1)]
    project.workbook("mb51.xlsx", Sheet1=sap(*((*move, "UN") for move in moves))).load()
    assert project.rows("stockouts", "date") == [("2024-01-01",), ("2024-01-08",)]
    assert project.load(as_of=date(2024, 1, 18)).rows("stock", "on_hand") == [(2,)]
    assert project.write("stock.csv", "item,on_hand\n42,9\n").load().rows("stock", "on_hand") == [(9,)]


def test_overlapping_ledgers_count_once(project):
    moves = [(1, 561, 50, "UN"), *((day, 601, -1, "UN") for day in (2, 3, 3, 4, 5))]
    project.workbook("a.xlsx", Sheet1=sap(*moves[:5])).workbook("b.xlsx", Sheet1=sap(*moves[2:]))
    assert daily(project) == {"01-02": 1, "01-03": 2, "01-04": 1, "01-05": 1}
    assert project.rows("stock", "on_hand") == [(45,)]
    assert "different kinds" in project.sales(items=["42"]).refusal()


def test_odoo_moves(project):
    moves = [
        (1, "Virtual Locations/Inventory adjustment", "WH/Stock", 20, "Done"),
        (2, "Partners/Vendors", "WH/Input", 10, "Done"),
        (2, "WH/Input", "WH/Stock/Shelf 1", 10, "Done"),
        (3, "WH/Stock/Shelf 1", "Partners/Customers", 6, "done"),
        (3, "Partners/Customers", "WH/Stock", 1, "Done"),
        (4, "WH/Stock", "Virtual Locations/Production", 2, "Done"),
        (4, "WH/Stock", "Partners/Customers", 99, "Cancelled"),
        (5, "WH/Stock", "Sample Issuance", 0.5, "Done"),
        (9, "WH/Stock", "Partners/Customers", 3, "Available"),
        (9, "Partners/Vendors", "WH/Stock", 8, "Available"),
    ]
    rows = [[datetime(2024, 1, day, 9), "[D-1] Desk", *rest] for day, *rest in moves]
    project.workbook(
        "stock.move.line.xlsx", Sheet1=[["Date", "Product", "From", "To", "Done", "Status"], *rows]
    )
    assert daily(project) == {"01-03": 5, "01-04": 2}
    assert project.rows("receipts") == [("2024-01-02", "D-1", "WH", 10)]
    assert project.rows("open_orders", "quantity", "due_date") == [(8, "2024-01-09")]
    assert project.rows("customer_orders", "quantity") == [(3,)]
    assert ("Sample Issuance" in project.notes, project.rows("stock")) == (True, [])
    project.load('movements."Sample Issuance" = "adjustment"', "day")
    assert project.rows("stock", "location", "on_hand") == [("WH", 22.5)]


def test_odoo_sales_lines(project):
    text = """Order Reference,Order Date,Customer,Product,Quantity,Unit Price,Discount (%),Order Status
S1,2024-01-02 10:00:00,x,[D-1] Desk,2,100,10,Sales Order
S1,2024-01-02 10:00:00,x,,0,0,0,Sales Order
S2,2024-01-03 10:00:00,x,[D-1] Desk,7,100,0,Quotation
"""
    project.write("sale.order.line.csv", text).load()
    assert project.rows("demand") == [("D-1", None, "2024-01-02", 2, 90)]
    assert (
        "date is missing" in project.write("sale.order.line.csv", text.replace("Order Date", "x")).refusal()
    )


@pytest.mark.parametrize("step", [1, -1])
def test_erpnext(project, step):
    rows = [
        ",'Opening',,0,0,10,,,,",
        "2024-01-02 09:00:00,A,Nos,0,-4,6,D1,Stores,Delivery Note,D1",
        "2024-01-02 10:00:00,A,Nos,1,0,7,D2,Stores,Delivery Note,D2",
        "2024-01-03 09:00:00,A,Nos,5,0,12,P1,Stores,Purchase Receipt,P1",
        "2024-01-03 10:00:00,A,Nos,0,0,11,R1,Stores,Stock Reconciliation,R1",
    ]
    header = "Date,Item,Stock UOM,In Qty,Out Qty,Balance Qty,Voucher #,Warehouse,Voucher Type,Voucher #"
    assert daily(project.write("Stock Ledger.csv", "\n".join([header, *rows[::step]]))) == {"01-02": 3}
    assert project.rows("stock", "location", "on_hand") == [("Stores", 11)]


def test_erpnext_raw_table_drops_cancellations(project):
    text = "item_code,posting_date,actual_qty,voucher_type,is_cancelled\n"
    text += "A,2024-01-02,-4,Sales Invoice,1\nA,2024-01-03,-2,Sales Invoice,0\n"
    assert daily(project.write("sle.csv", text)) == {"01-03": 2}


def test_shopify(project):
    header = (
        "Name,Email,Financial Status,Created at,Lineitem quantity,Lineitem name,Lineitem price,Lineitem sku"
    )
    text = f"""{header},Lineitem discount,Cancelled at
#1,a@example.com,pending,2024-01-02 00:50:32 +0400,2,Mug,10.00,M1,4.00,
#1,a@example.com,,2024-01-02 00:50:32 +0400,1,Tea,3.00,,0.00,
#2,b@example.com,paid,2024-01-03 23:50:32 -0800,1,Mug,10.00,,0.00,
#3,c@example.com,paid,2024-01-03 10:00:00 +0400,5,Mug,10.00,M1,0.00,2024-01-04 10:00:00 +0400
#3,c@example.com,,2024-01-03 10:00:00 +0400,5,Tea,3.00,,0.00,
"""
    project.write("orders_export.csv", text).load()
    assert project.rows("demand", "item", "date", "quantity", "price") == [
        ("M1", "2024-01-02", 2, 8),
        ("M1", "2024-01-03", 1, 10),
        ("Tea", "2024-01-02", 1, 3),
    ]
    assert not any("example.com" in str(project.rows(path.stem)) for path in project.out.iterdir())


def mb51(*movements):
    header = "Material,Plant,Movement Type,Special Stock,Posting Date,Quantity\n"
    return header + "".join(
        f"M,{line.replace(',', f',2024-01-{day:02},').replace(' ', ',')}\n"
        for day, line in enumerate(movements, 1)
    )


def test_a_two_step_transfer_is_on_order_until_it_arrives(project):
    sent = ["A 561 ,200", "B 561 ,10", "B 601 ,-5", "A 641 ,-50", "B 641 ,50", "A 303 ,-20", "B 303 ,20"]
    project.write("mb51.csv", mb51(*sent, "B 101 ,30")).load()
    assert project.rows("stock", "location", "on_hand") == [("A", 130), ("B", 35)]
    assert project.rows("open_orders", "location", "quantity", "issued") == [("B", 40, True)]
    project.write("mb51.csv", mb51(*sent, "B 101 ,50", "B 305 ,20", "B 101 ,7")).load()
    assert (project.rows("stock", "on_hand"), project.rows("open_orders")) == ([(130,), (82,)], [])


def test_blocked_and_special_stock_is_not_on_hand(project):
    away = ["A 541 ,-60", "A 541 O,60", "A 543 O,-7", "A 101 E,9", "A 601 E,-9", "A 101 K,2"]
    blocked = ["A 344 ,-30", "A 344 ,30", "A 555 ,-10", "A 343 ,-4", "A 343 ,4"]
    project.write("mb51.csv", mb51("A 561 ,100", *away, *blocked, "A 601 ,-5")).load()
    assert (project.rows("stock", "on_hand"), project.total) == ([(11,)], 12)
    assert "'Z'" in project.write("mb51.csv", mb51("A 601 Z,-5")).refusal()


def test_me2n_lists_open_orders(project):
    text = """Purchasing Document,Item,Material,Deletion Indicator,Order Quantity,Order Unit,Quantity in SKU,\
Still to be delivered (qty)
45,10,A,,10,CAR,120,4
45,20,A,L,10,CAR,120,10
45,30,,,1,AU,0,1
46,10,A,,5,EA,5,0
"""
    project.sales().write("EXPORT.csv", text).load()
    assert project.rows("open_orders", "item", "quantity", "order_id") == [("A", 48, "45")]


def test_dynamics_by_enum_name_with_sizes_and_an_open_transfer(project):
    text = """ItemId,InventSizeId,InventLocationId,DatePhysical,ReferenceCategory,ReferenceId,\
StatusReceipt,StatusIssue,Qty
A,S,12,2024-01-02,Sales,S1,None,Sold,-4
A,XL,12,2024-01-02,ProdLine,P1,None,Deducted,-9
A,S,11,2024-01-03,InventLossProfit,J1,None,Sold,-40
A,S,11,2024-01-03,TransferOrderShip,T1,None,Sold,-50
A,S,12,,TransferOrderReceive,T1,Ordered,None,50
"""
    assert project.write("x.csv", text).load().rows("demand", "item", "quantity") == [("A-S", 4), ("A-XL", 9)]
    assert project.rows("open_orders", "item", "location", "quantity") == [("A-S", "12", 50)]


def test_business_central_variants_and_the_price_of_what_is_invoiced(project):
    text = """Posting Date,Entry Type,Item No.,Variant Code,Quantity,Invoiced Quantity,Sales Amount (Actual)
2024-01-02,Sale,A,RED,-10,-1,10
2024-01-02,Sale,A,,-3,0,0
"""
    project.write("x.csv", text).load()
    assert project.rows("demand", "item", "quantity", "price") == [("A", 3, None), ("A-RED", 10, 10)]
    assert "Drop Shipment" in project.notes


def odoo(*moves, target="Intermediate Location"):
    rows = "".join(f"2024-01-{day:02},[A] Desk,{move}\n" for day, move in enumerate(moves, 1))
    return f"Date,Product,Source Location,{target},Quantity,Status\n{rows}"


@pytest.mark.parametrize(("partners", "physical"), [("Partners/", "Physical Locations/"), ("", "")])
def test_odoo_open_transfers_and_subcontracting(project, partners, physical):
    transit, subcontractor = f"{physical}Inter-warehouse transit", f"{physical}Subcontracting Location"
    text = odoo(
        f"B/Stock,{partners}Customers,8,Done",
        f"A/Stock,{subcontractor},3,Done",
        f"{subcontractor},Production,3,Done",
        f"A/Stock,{transit},50,Waiting",
        f"{transit},B/Stock,50,Waiting Another Move",
        "A/Stock,B/Stock,6,Available",
        "A/Input,A/Stock,9,Available",
        f"{subcontractor},A/Stock,70,Available",
    )
    assert project.write("moves.csv", text).load().rows("demand", "location", "quantity") == [
        ("A", 3),
        ("B", 8),
    ]
    assert project.rows("open_orders", "location", "quantity") == [("A", 70), ("B", 6), ("B", 50)]


def test_odoos_other_exports_share_the_codes_of_its_moves(project):
    moves = "".join(f"2024-01-{day},[A] Desk,WH/Stock,Partners/Customers,5\n" for day in ("01", "14"))
    project.write("moves.csv", f"Date,Product,From,To,Quantity\n{moves}")
    project.write("stock.csv", "Product,Location,Quantity\n[A] Desk,WH/Stock/Shelf 1,9\n")
    project.write("open_orders.csv", "Product,Quantity\n[A] Desk,7\n").load()
    assert project.rows("stock", "item", "location", "on_hand") == [("A", "WH", 9)]
    assert project.rows("open_orders", "item", "quantity") == [("A", 7)]


def test_odoo_stock_locations_are_never_demand(project):
    text = odoo(
        "AW/Floor,AW/Factory,100,Done", "AW/Factory,Partners/Customers,10,Done", "AW/Factory,Van,30,Done"
    )
    message = project.write("moves.csv", text).refusal()
    assert "Factory" not in message and '"AW/Floor" = "demand"' not in message
    assert project.follow(message, '"Van" = "demand"').total == 40
    assert project.load('movements = { Van = "transfer", "AW/Factory" = "transfer" }').total == 10
    assert "own stock" in project.refusal('movements."AW/Factory" = "demand"')


def test_an_unknown_status_in_a_ledger_stops(project):
    text = odoo(*["A/Stock,Customers,50,Done"] * 3, "A/Stock,Customers,1,Fait")
    assert project.follow(project.write("moves.csv", text).refusal(), '= "Done"').total == 151


@pytest.mark.parametrize(
    ("header", "form"), [("Posting Date,Posting Time", "2024-01-03,{}"), ("Date", "2024-01-03 {}")]
)
def test_erpnext_entries_count_in_order_of_posting_time(project, header, form):
    rows = [("16:00:00.5", "-140,5,Delivery Note"), ("8:00:00", "50,145,Purchase Receipt")]
    text = f"Item Code,{header},Qty Change,Qty After Transaction,Voucher Type\n"
    project.write("sle.csv", text + "".join(f"A,{form.format(time)},{rest}\n" for time, rest in rows))
    assert project.load().rows("stock", "on_hand") == [(5,)]


def test_shopify_orders_that_took_no_goods(project):
    text = """Name,Financial Status,Fulfillment Status,Created at,Lineitem quantity,Lineitem name,\
Lineitem requires shipping
#1,refunded,restocked,2024-01-02,7,Mug,true
#1,,,2024-01-02,7,Tea,true
#2,expired,unfulfilled,2024-01-02,3,Mug,true
#3,paid,fulfilled,2024-01-02,2,Mug,false
#3,,,2024-01-02,1,Tip,false
"""
    assert project.write("orders.csv", text).load().rows("demand", "item", "quantity") == [("Mug", 2)]


def test_odoo_bills_of_materials(project):
    text = """Product,Quantity,BoM Type,BoM Lines/Component,BoM Lines/Quantity
[A] Desk,2,Manufacture this product,[LEG] Leg,8
,,,[SET] Fittings,2
[SET] Fittings,1,Kit,[NUT] Nut,3
,,,[BOLT] Bolt,5
"""
    project.sales().write("mrp.bom.csv", text).load()
    assert project.rows("bom", "component", "quantity") == [("BOLT", 5), ("LEG", 4), ("NUT", 3)]
