"""Units of goods and of time, variants, recipes and spans of dates."""

import pytest

BOXES = "item,stock_uom,purchase_uom,conversion_factor\nA,Each,Box,100\n"


@pytest.mark.parametrize(
    ("items", "orders"),
    [
        (BOXES, "item,qty,uom\nA,2,Box"),
        (BOXES, "item,qty,received,Unit\nA,3,1,BX"),
        (BOXES, "item,Qty (boxes)\nA,2"),
        (BOXES, "item,qty,uom\nA,200,pcs"),
        (BOXES, "item,qty\nA,200"),
        (
            "Artikel;Einheit;Einkaufseinheit;Umrechnungsfaktor\nA;Stk;Karton;50",
            "Artikel;Menge;Einheit\nA;4;Kartons",
        ),
        ("item,Case Qty\nA,25", "item,Cases ordered\nA,8"),
        ("item,Base UoM\nA,kg", "item,qty,uom\nA,0.2,t"),
        ("item\nA", "item,qty,uom,Conversion Factor\nA,5,Drum,40"),
        ("item\nA", "item,qty,uom,Stock Qty\nA,5,Drum,200"),
        ("item\nA", "item,qty,uom\nA,20,Pack of 10"),
    ],
)
def test_an_order_is_counted_in_stock_units(project, items, orders):
    project.sales().write("items.csv", items).write("open_orders.csv", orders)
    assert project.load().rows("open_orders", "quantity") == [(200,)]
    assert project.read("open_orders.csv")[0]["quantity"].to_list() == [200]


@pytest.mark.parametrize("unit", ["Box", "Pallet", "Drum", "t"])
def test_a_unit_of_unknown_size_stops(project, unit):
    project.sales().write("open_orders.csv", f"item,qty,UoM\nA,2,{unit}\n")
    assert f'units."{unit}" = ?' in project.refusal()
    assert project.load(f"units.{unit} = 30").rows("open_orders", "quantity") == [(60,)]


def test_a_number_that_may_be_boxes_or_pieces_stops(project):
    message = project.sales().write("items.csv", BOXES).write("open_orders.csv", "item,qty\nA,2\n").refusal()
    assert project.follow(message, '"purchase unit"').rows("open_orders", "quantity") == [(200,)]
    assert project.follow(message, '"stock unit"').rows("open_orders", "quantity") == [(2,)]


def test_a_firm_may_count_everything_in_cases(project):
    project.write("demand.csv", "date,item,qty,unit\n2024-01,A,3,Case\n")
    assert project.write("stock.csv", "item,qty,unit\nA,4,CS\n").load().total == 3
    assert "unknown size" in project.write("stock.csv", "item,qty\nA,48\n").refusal()


def test_sales_in_several_units_and_their_prices(project):
    project.write("items.csv", "item,Sales Unit,Sales Factor\nA,Tray,6\n")
    project.write(
        "demand.csv",
        "date,item,qty,Sales Unit,price\n2024-01,A,2,tray,12\n2024-01,A,1,dozen,24\n2024-01,A,1,ea,2\n",
    )
    assert project.load().rows("demand", "quantity", "price") == [(25, 2)]


@pytest.mark.parametrize(
    "text",
    [
        "item,MOQ (cases),Pack,Cost per case\nA,10,12,48",
        "item,MOQ,MOQ UoM,Units per case,Cost,Price unit\nA,10,Case,12,400,100",
        "item,Purchase UoM,Conversion,Min Order Boxes,Cost,Price/Unit\nA,Box,12,10,4,7.5",
        "Référence;Quantité minimum de commande;Colisage;Prix d'achat\nA;120;12;4,00",
        "Código;Pedido mínimo;Unidades por caja;Precio de compra\nA;120;12;4,00",
        "Art.-Nr.;Mindestbestellmenge;VPE;EK\nA;120;12;4,00",
    ],
)
def test_an_items_terms_are_in_stock_units(project, text):
    project.sales().write("items.csv", text).load()
    assert project.rows("items", "item", "min_order", "pack_size", "unit_cost") == [("A", 120, 12, 4)]


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("Lead time (working days)", "10"),
        ("LeadTimeBusinessDays", "10"),
        ("Lieferzeit (Arbeitstage)", "10"),
        ("Lieferzeit in Werktagen", "10"),
        ("Délai (jours ouvrés)", "10"),
        ("Plazo de entrega (dias habiles)", "10"),
        ("LT (wks)", "2"),
        ("Lead time", "2 weeks"),
        ("Lead time (weeks)", "14 days"),
        ("Lead Time Calculation", "2W"),
        ("Lead time,Lead time unit", "2,Weeks"),
        ("Lead time,LT UoM", "10,WD"),
        ("Lead time,Unit", "2,weeks"),
    ],
)
def test_a_lead_time_is_in_calendar_days(project, header, cells):
    project.sales().write("items.csv", f"item,{header}\nA,{cells}\n").load()
    assert project.rows("items", "lead_time_days") == [(14,)]


def test_a_column_of_units_of_time_is_never_passed_over(project):
    text = "item,Lead time,Lead time type,Shelf life,Shelf life unit\nA,10,Working days,2,weeks\n"
    message = project.sales().write("items.csv", text).refusal()
    assert project.follow(message, "lead_time_unit").rows("items", "lead_time_days", "shelf_life_days") == [
        (14, 14)
    ]


def test_an_unknown_unit_of_time_stops(project):
    project.sales().write("items.csv", "item,Lead time,Lead time unit\nA,1,Fortnight\n")
    assert 'units."Fortnight" = ?' in project.refusal()
    assert project.load("units.fortnight = 14").rows("items", "lead_time_days") == [(14,)]


def test_advice_does_not_lose_a_headers_unknown_unit(project):
    message = project.sales().write("items.csv", "item,Lead time (hours)\nA,48\n").refusal()
    assert (
        'columns.lead_time_days = "Lead time (hours)"\ncolumn_units."Lead time (hours)" = "hours"' in message
    )


def test_terms_beside_the_stock_or_the_supplier_are_the_items(project):
    project.sales().write("items.csv", "item,supplier,lead time\nA,Acme,\nB,Acme,3\nC,,\n")
    project.write("suppliers.csv", "supplier,Lead time (weeks)\nAcme,3\n").write(
        "stock.csv", "item,qty,MOQ\nC,1,9\n"
    )
    assert project.load().rows("items", "lead_time_days", "min_order") == [(21, None), (3, None), (None, 9)]


def test_variants_are_items_of_their_own(project):
    project.write(
        "demand.csv", "date,item,Colour,Size,qty\n2024-01,A,Red,S,1\n2024-01,A,Red,XL,2\n2024-01,B,Red,S,3\n"
    )
    project.write("items.csv", "item,cost\nA,4\nB,5\n").write(
        "stock.csv", "item,Talla,qty\nA,s,7\nA,M,8\nB,S,9\n"
    ).load()
    assert project.rows("demand", "item", "quantity") == [("A-S", 1), ("A-XL", 2), ("B", 3)]
    assert project.rows("stock", "item", "on_hand") == [("A-M", 8), ("A-S", 7), ("B", 9)]
    assert project.rows("items", "item", "unit_cost") == [("A-M", 4), ("A-S", 4), ("A-XL", 4), ("B", 5)]

    assert "which size" in project.write("stock.csv", "item,qty\nA,15\n").refusal()
    assert project.load('files."demand.csv".attributes = ["Size"]').rows("demand", "quantity") == [(3,), (3,)]


@pytest.mark.parametrize(
    ("columns", "rows", "quantity"),
    [
        ("bom_quantity", ["25,100"], 0.25),
        ("Base Qty,Scrap %", ["20,10,5"], 2.1),
        ("scrap", ["2,5%"], 2.1),
        ("scrap", ["2,0.05"], 2.1),
        ("process_loss_percentage", ["1,20"], 1.25),
        ("Yield", ["1,80"], 1.25),
        ("Yield %", ["1,0.8"], 1.25),
        ("Version,Status", ["3,1,Obsolete", "4,2,Certified"], 4),
        ("bom_id,is_active,is_default", ["3,B1,1,0", "4,B2,1,1", "5,B3,0,0"], 4),
    ],
)
def test_a_recipe_is_for_one_good_unit(project, columns, rows, quantity):
    project.sales().write(
        "bom.csv", f"parent,component,qty,{columns}\n" + "".join(f"A,B,{row}\n" for row in rows)
    )
    assert project.load().rows("bom", "quantity") == [(pytest.approx(quantity),)]


def test_doubtful_recipes_stop(project):
    message = (
        project.sales()
        .write("bom.csv", "parent,component,qty,version\nA,B,3,1\nA,C,4,2\nD,B,1,1\n")
        .refusal()
    )
    assert project.follow(message, '= "2"').rows("bom", "parent", "quantity") == [("A", 4), ("D", 1)]
    message = project.write("bom.csv", "parent,component,qty,Scrap %\nA,B,2,0.5\n").refusal()
    assert project.follow(message, '"percent"').rows("bom", "quantity") == [(pytest.approx(2.01),)]
    message = project.write("bom.csv", "parent,component,qty,Yield\nA,B,6,24\n").refusal()
    assert project.follow(message, "batch_size").rows("bom", "quantity") == [(0.25,)]


def test_a_version_ends_when_the_next_starts(project):
    project.sales().write(
        "bom.csv", "parent,component,qty,rev,valid from\nA,B,3,a,2023-01-01\nA,C,4,b,2024-06-01\n"
    )
    assert project.load().rows("bom", "component", "to_date") == [("B", "2024-05-31"), ("C", None)]


def test_a_line_that_goes_inactive_on_a_date_holds_until_then(project):
    project.sales().write("bom.csv", "parent,component,qty,Inactive,Current\nA,X,2,2030-01-01,Y\nA,Y,3,,N\n")
    assert project.load().rows("bom", "component", "to_date") == [("X", "2030-01-01")]


def test_abbreviations_with_a_stroke(project):
    project.sales().write("items.csv", "item,L/T\nA,9\n").write(
        "open_orders.csv", "item,qty,U/M\nA,2,Dozen\n"
    ).load()
    assert (project.rows("items", "lead_time_days"), project.rows("open_orders", "quantity")) == (
        [(9,)],
        [(24,)],
    )


def test_a_phantom_kit_sells_its_components(project):
    bom = "parent,component,qty,BOM Type\nA,BOLT,2,phantom\nA,SET,1,phantom\nSET,NUT,3,Kit\nDESK,A,2,normal\n"
    project.sales(step=7).write("bom.csv", bom).write("stock.csv", "item,qty\nA,20\nBOLT,40\n")
    project.write("customer_orders.csv", "item,qty,due\nA,1,2024-04-01\n").load()
    assert set(project.rows("demand", "item", "quantity")) == {("BOLT", 10), ("NUT", 15)}
    assert project.rows("bom", "parent", "component", "quantity") == [("DESK", "BOLT", 4), ("DESK", "NUT", 6)]
    assert project.rows("customer_orders", "item", "quantity") == [("BOLT", 2), ("NUT", 3)]
    assert (project.rows("stock", "item"), project.timeline[0]) == ([("BOLT",)], "week")


def test_a_phantom_may_be_marked_where_it_is_used(project):
    project.sales().write(
        "bom.csv", "parent,component,qty,Line type\nA,SET,2,Phantom\nSET,NUT,3,Item\n"
    ).load()
    assert project.rows("bom", "parent", "component", "quantity") == [("A", "NUT", 6)]
    assert (
        "cycle" in project.write("bom.csv", "parent,component,qty,BOM type\nA,B,1,kit\nB,A,1,kit\n").refusal()
    )


@pytest.mark.parametrize(
    "text",
    [
        "date,end_date,name\n2024-02-28,2024-03-01,Offer",
        "Promotion,Start,End\nOffer,2024-02-28,2024-03-01",
        "Aktion;Von;Bis\nOffer;28.02.2024;01.03.2024",
        "Date de début;Date de fin;Nom\n28/02/2024;01/03/2024;Offer",
        "date,name,Duration (days)\n2024-02-28,Offer,3",
    ],
)
def test_an_event_has_a_row_for_each_day(project, text):
    project.sales().write("events.csv", text).load()
    assert project.rows("events", "date") == [("2024-02-28",), ("2024-02-29",), ("2024-03-01",)]
    assert project.account("events.csv") == {"events": 1}


def test_a_price_that_ends_gives_way_to_the_one_before(project):
    text = "item,price,valid from,valid to\nA,10,2024-01-01,\nA,8,2024-02-01,2024-02-07\n"
    project.sales().write("prices.csv", text).load()
    assert project.rows("prices", "date", "price") == [
        ("2024-01-01", 10),
        ("2024-02-01", 8),
        ("2024-02-08", 10),
    ]
