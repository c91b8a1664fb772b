"""The contract's tables."""

import random
import subprocess
import sys
import zipfile
from datetime import date

import polars as pl
import pytest
from pydantic import ValidationError

from restock.assets.ingest.quality.checks import violations
from restock.assets.ingest.schema.schemas import TABLES, check_default
from restock.assets.ingest.schema.settings import InputSettings

TYPES = {"text": pl.String, "number": pl.Float64, "date": pl.Date, "flag": pl.Boolean}


def test_templates_give_every_table_with_its_declared_columns(project):
    for name, table in TABLES.items():
        project.write(f"{name}.csv", ",".join(column.name for column in table.columns) + "\n")
    assert "no demand" in project.refusal()

    project.write("my export.csv", "Day,SKU,Qty\n2024-01-01,A,1\n2024-01-02,A,2\n").load()
    for name, table in TABLES.items():
        assert project.table(name).schema == {column.name: TYPES[column.type] for column in table.columns}
    assert project.rows("input_files") == [("demand", "my export.csv")]
    assert project.rows("data_span", "stock_given") == [(False,)]


def test_every_table_is_read(project):
    project.sales(step=7)
    project.write("items.csv", "SKU,Lead time (weeks),Service level,Backorders,Colour\nA,2,95%,yes,red\n")
    project.write("stock.csv", "item,on hand,expiry\nA,3,2024-04-01\nA,-1,\n")
    project.write("stockouts.csv", "date,item\n2024-01-10,A\n2024-01-11,A\n")
    project.write("open_orders.csv", "item,qty,eta,po,Mode\nA,10,2024-03-20,007,sea\n")
    project.write("prices.csv", "date,item,price\n2024-01-01,A,2\n2024-02-01,A,2\n2024-06-01,A,3\n")
    project.write("events.csv", "date,name\n2024-02-14,Valentine\n2024-02-14,Valentine\n")
    project.write("customer_orders.csv", "item,quantity,due_date\nA,4,2024-03-12\n")
    project.write("deliveries.csv", "item,quantity,late\nA,4,TRUE\n")
    project.write("receipts.csv", "date,item,quantity\n2024-01-03,A,4\n2024-01-03,A,6\n").load()

    columns = ("lead_time_days", "service_level", "backorders", "Colour")
    assert project.rows("items", *columns) == [(14, 0.95, True, "red")]
    assert project.rows("stock", "on_hand", "expiry_date") == [(-1, None), (3, "2024-04-01")]
    assert project.rows("stockouts") == [("A", None, "2024-01-08")]
    assert project.rows("open_orders") == [("A", None, 10, "2024-03-20", "007", None, None, None, "sea")]
    assert project.rows("prices", "date", "price") == [("2024-01-01", 2), ("2024-06-01", 3)]
    assert project.rows("events") == [("2024-02-14", "Valentine", None, None)]
    assert project.rows("customer_orders") == [("A", None, 4, "2024-03-12")]
    assert project.rows("deliveries", "late") == [(True,)]
    assert project.rows("receipts") == [("2024-01-03", "A", None, 10)]
    assert not project.broken_rules()


def test_checks_count_the_rows_that_break_a_rule(project):
    path = project.sales().write("items.csv", "item,pack_size\nA,6\n").load().out / "items.parquet"
    items = project.table("items")
    pl.concat([items, items.with_columns(pack_size=0.0)]).write_parquet(path)
    broken = {rule: rows for rule, rows in violations("items", path).items() if rows}
    assert broken == {"pack_size must be above 0": 1, "one row per item, location": 1}


@pytest.mark.parametrize(
    ("column", "value"),
    [
        ("unit_cost", "-1"),
        ("service_level", "95"),
        ("pack_size", "0"),
        ("min_order", "ten"),
        ("make_or_buy", "x"),
    ],
)
def test_a_bad_item_value_is_refused(project, column, value):
    project.sales().write("items.csv", f"item,{column}\nB,\nA,{value}\n")
    assert f"items.csv, line 3, item A: {column}" in project.refusal()


def test_item_files_may_add_columns_but_not_conflict(project):
    project.sales().write("items.csv", "item,unit_cost,current_min\nA,2,0\nA,2,\n")
    project.write("items_supply.csv", "item,lead_time_days\nA,0\n").load()
    assert project.rows("items", "unit_cost", "current_min", "lead_time_days") == [(2, 0, 0)]
    project.write("items_supply.csv", "item,unit_cost\nA,3\n")
    assert "items_supply.csv, line 2, item A, column unit_cost" in project.refusal()


def test_item_data_beside_wide_demand_yields_to_the_items_file(project):
    project.write(
        "demand.csv", "Item,Lead Time (months),Price (£),JAN96,FEB96,Total\nA,12,2,1,2,3\nB,0,4,0,1,1\n"
    )
    project.write("items.csv", "item,price\nA,2.5\n").load()
    assert project.rows("items", "item", "price", "lead_time_days") == [("A", 2.5, 365), ("B", 4, 0)]
    assert project.total == 4


def test_open_orders_hold_what_is_still_to_come(project):
    project.sales().write(
        "open_orders.csv",
        "item,quantity,received,status,due date\nA,100,120,open,\nA,100,30,open,TBC\nA,9,,Cancelled,\n",
    )
    assert project.load().rows("open_orders", "quantity", "due_date") == [(70, None)]
    assert "line 3, where due_date is not a date: TBC" in project.notes


def test_quantities_on_order_beside_the_stock(project):
    project.sales().write("stock.csv", "item,on hand,on order,next\nA,1,8,3\n").load()
    assert project.rows("open_orders", "quantity", "due_date") == [(8, None)]
    project.load('files."stock.csv".incoming = { next = 7 }')
    assert project.rows("open_orders", "quantity", "due_date") == [(3, "2024-03-18")]
    project.write("open_orders.csv", "item,quantity\nA,8\n").load()
    assert project.rows("open_orders", "quantity") == [(8,)]


def test_a_doubtful_count_leaves_the_item_without_stock(project):
    project.sales().write("stock.csv", "item,on_hand\nA,5\nA,lots\nB,\nC,0\n").load("max_rejected = 1")
    assert project.rows("stock", "item", "on_hand") == [("C", 0)]


def test_personal_columns_are_dropped(project):
    project.sales().write(
        "open_orders.csv", "item,quantity,Buyer,Contact Email,Ship Address,Port\nA,1,p,q,r,s\n"
    )
    assert project.load().table("open_orders").columns[-2:] == ["issued", "Port"]


def test_bytes_depend_on_content_alone(project):
    rng = random.Random(0)
    lines = [
        f"2024-01-{rng.randint(1, 28):02},I{rng.randrange(9000)},{rng.random():.4f},{rng.random():.2f}\n"
        for _ in range(300_000)
    ]
    project.write("demand.csv", "date,item,quantity,price\n" + "".join(lines)).load(period="day")
    before = (project.out / "demand.parquet").read_bytes()
    project.write("demand.csv", "date,item,quantity,price\n" + "".join(reversed(lines)))
    project.write("stock.csv", "item,on_hand\nI1,4\n").load(period="day")
    assert (project.out / "demand.parquet").read_bytes() == before


def test_m5_files_as_they_come(project):
    sales = "id,item_id,dept_id,cat_id,store_id,state_id,d_2,d_3{}\nx,F_1,F,FOOD,CA_1,CA,0,2{}\n"
    files = {
        "calendar.csv": "date,wm_yr_wk,d,event_name_1,event_name_2,snap_CA,snap_TX\n"
        "2020-01-03,7,d_1,,,0,1\n2020-01-04,8,d_2,Fair,Derby,1,0\n2020-01-05,8,d_3,,,0,1\n2020-01-06,8,d_4,,,0,0\n",
        "sell_prices.csv": "store_id,item_id,wm_yr_wk,sell_price\nCA_1,F_1,7,1.5\nCA_1,F_1,8,1.25\n",
        "sales_train_validation.csv": sales.format("", ""),
        "sales_train_evaluation.csv": sales.format(",d_4", ",3"),
        "sample_submission.csv": "id,F1,F2\nx,0,0\n",
    }
    with zipfile.ZipFile(project.inputs / "m5.zip", "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    assert project.load().demand == {"2020-01-04": 0, "2020-01-05": 2, "2020-01-06": 3}
    assert project.rows("prices", "date", "price") == [("2020-01-03", 1.5), ("2020-01-04", 1.25)]
    assert project.rows("events", "name", "location") == [("Derby", None), ("Fair", None), ("SNAP", "CA_1")]
    assert project.rows("items", "location", "cat_id", "dept_id", "state_id") == [("CA_1", "FOOD", "F", "CA")]

    (project.inputs / "m5.zip").unlink()
    assert "needs calendar.csv" in project.write("sales.csv", files["sales_train_evaluation.csv"]).refusal()


def test_read_shows_a_file_under_the_contracts_names(project):
    project.write("x.csv", "SKU;Store;Datum;Menge;Who\n007;N;13.01.2024;1,5;someone\n;;Total;1,5;\n")
    frame, notes = project.read("x.csv")
    assert frame.to_dicts() == [{"item": "007", "location": "N", "date": date(2024, 1, 13), "quantity": 1.5}]
    assert "x.csv: 1 ignored (total row)" in notes


def test_defaults_are_checked_like_items():
    assert isinstance(check_default("lead_time_days", 0), float)
    assert check_default("backorders", True) is True
    for column, value, cause in [
        ("lead_time", 3, "lead_time_days"),
        ("pack_size", 0, "above 0"),
        ("service_level", 95, "at most 1"),
        ("unit_cost", True, "a number"),
        ("backorders", "no", "true or false"),
        ("make_or_buy", "rent", "make or buy"),
    ]:
        with pytest.raises(ValueError, match=cause):
            check_default(column, value)


@pytest.mark.parametrize(
    "settings", [{"decimals": ","}, {"encoding": "klingon"}, {"files": {"a.csv": {"table": "sails"}}}]
)
def test_wrong_settings_are_refused(settings):
    with pytest.raises(ValidationError):
        InputSettings(**settings)


def test_settings_and_schemas_import_nothing_heavy():
    code = "import sys, restock.assets.ingest.schema.settings; print({'duckdb', 'polars', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_delivery_is_received_after_its_order_and_before_the_as_of_date(project):
    rows = "A,1,2024-01-05,2024-01-05\n" * 60 + "A,1,2024-01-09,2024-01-08\nA,1,2024-01-09,2024-02-05\n"
    project.sales().write("deliveries.csv", f"item,quantity,order_date,received_date\n{rows}")
    assert project.load(as_of=date(2024, 2, 5)).table("deliveries").height == 60
    assert project.rows("rejected_rows") == [
        ("deliveries.csv", 62, "received before it was ordered: 2024-01-08")
    ]


def test_components_and_warehouses_need_no_demand_but_what_they_serve_does(project):
    project.write("demand.csv", "date,item,location,quantity\n2024-01-01,KIT,Shop,1\n2024-01-02,KIT,Shop,1\n")
    project.write(
        "bom.csv", "parent,component,quantity\n,KIT,1\nKIT,SET,2\nSET,BOLT,4\nkit,BOLT,1\nTotal,,8\n"
    )
    project.write("network.csv", "location,source\nShop,Zu\u0308rich\nZürich,\nKiosk,Zürich\nTotal,\n")
    project.write("stock.csv", "item,location,on_hand\nKIT,Shop,1\nBOLT,Zürich,5\n").load()
    assert project.table("input_notes").rows() == [
        ("bom.csv", "These item codes match none in the demand: kit (near KIT)."),
        ("network.csv", "These location codes match none in the demand: Kiosk."),
    ]
