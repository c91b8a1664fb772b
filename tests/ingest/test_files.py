"""Kinds of file, their faults, and the limits."""

import gzip
import zipfile
from datetime import date, datetime, timedelta

import polars as pl
import pytest
import xlsxwriter

from restock.assets.common.errors import InputError
from restock.assets.ingest.schema.limits import LIMITS

CLEAN = "date,item,quantity\n2024-01-13,A,1\n2024-01-14,A,2\n"
EXPECTED = {"2024-01-13": 1, "2024-01-14": 2}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("demand.csv", "", "demand.csv is empty"),
        ("demand.csv", "\n\n", "no header"),
        ("demand.csv", "date,item\n2024-01-01,A\n", "demand.csv, line 1: the column quantity is missing"),
        ("demand.csv", "date,item,qty,qty\n2024-01-01,A,1,2\n", "two columns"),
        ("demand.csv", "date,item,Sales ($)\n2024-01-01,A,1\n", "quantity is missing"),
        ("demand.csv", 'date,item,qty\n2024-01-01,"A,1\n2024-01-02,B,1\n', "line 2: a quotation mark"),
        ("demand.csv", "date,item,qty\n01/02/2024,A,1\n", "line 2, column date: the dates"),
        ("demand.csv", "date,item,qty\n13/02/2024,A,1\n02/14/2024,A,1\n", "date_order"),
        ("demand.csv", "date;item;qty\n2024-01-01;A;1.234\n", 'decimal = "." or ","'),
        ("demand.csv", "date,item,qty\n2024-01-01,4.00638E+12,1\n", "rounded by a spreadsheet"),
        ("demand.csv", "date,item,qty,Transaction Type\n2024-01-01,A,1,P\n", "not every row is a sale"),
        ("demand.csv", "date,item,qty\n2024-01-01,Ťava,1\n".encode("cp1250"), 'encoding = "cp1250"'),
        ("demand.parquet", "PAR1", "not a whole Parquet file"),
        ("demand.xlsx", "text", "cannot be opened"),
        ("demand.csv.gz", gzip.compress(CLEAN.encode())[:-9], "cannot be opened"),
        ("demand.json", "{}", "not a kind of file"),
        ("demand_forecast.csv", CLEAN, "cannot tell what this file holds"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(project, name, content, cause):
    assert cause in project.write(name, content).refusal()


def test_an_unknown_file_is_refused_but_clutter_is_not(project):
    for name in (".DS_Store", "~$demand.xlsx", "README.txt", "notes.md"):
        project.sales().write(name, "x")
    assert project.load().total == 350
    assert "purchases.csv" in project.write("purchases.csv", CLEAN).refusal()
    assert project.load('files."purch*".table = "ignore"').total == 350


def test_settings_settle_what_is_ambiguous(project):
    project.write("demand.csv", "date;item;qty\n01/02/2024;Café;1.234\n".encode("utf-16"))
    project.load('date_order = "mdy"\ndecimal = ","\nencoding = "utf-16"')
    assert project.rows("demand", "item", "date", "quantity") == [("Café", "2024-01-02", 1234)]


def test_a_mapping_names_columns_and_rows(project):
    project.write(
        "it's [1].csv", 'When,What,"How ""many""",Kind,Store\n2024-01-13,A\');--,1,S,x\n2024-01-13,B,1,P,x\n'
    )
    toml = """[files."it's [1].csv"]
        table = "demand"
        columns = { date = "When", item = "what", quantity = 'How "many"', location = "" }
        only = { Kind = ["s", "o'clock"] }"""
    assert project.load(toml).rows("demand") == [("A');--", None, "2024-01-13", 1, None)]
    assert "no column 'Wen'" in project.refusal(toml.replace('"When"', '"Wen"'))
    assert "matches no file" in project.refusal(toml.replace("[1]", "[2]"))


def test_a_mapped_quantity_does_not_make_a_file_an_erp_export(project):
    project.write("demand.csv", "date,item,Moved\n2024-01,A,5\n")
    assert project.load('files."demand.csv".columns.quantity = "Moved"').total == 5


def test_archives_and_folders(project):
    with zipfile.ZipFile(project.inputs / "export.zip", "w") as archive:
        archive.writestr("../Sales 2024.csv.gz", gzip.compress(CLEAN.encode()))
        archive.writestr("__MACOSX/._Sales 2024.csv.gz", "x")
    (project.inputs / "demand").mkdir()
    typed = pl.DataFrame({"date": [datetime(2024, 1, 15, 23)], "item": [17.0], "quantity": [1.234]})
    typed.write_parquet(project.inputs / "demand" / "part-0.parquet")
    assert project.load().rows("demand", "item", "quantity") == [("17", 1.234), ("A", 1), ("A", 2)]


def test_rejected_rows_name_their_line_in_the_file(project):
    good = "2024-01-13,A,1,\n" * 150_000
    text = f'Report\n\ndate,item,quantity,note\n\n2024-01-13,A,1,"two\nlines"\n,,,\n{good}2024-01-14,A,x,\n'
    project.write("demand.csv", text).load()
    assert project.rows("rejected_rows", "line") == [(150_008,)]
    project.write("demand.csv", text + "2024-01-14,A,1,5,6\nEnd of report\n").load()
    assert project.rows("rejected_rows", "line") == [(150_008,), (150_009,)]
    assert sum(project.account("demand.csv").values()) == 150_005


def test_subtotals_go_and_products_named_total_stay(project):
    rows = "A,1,2\nA Total,1,2\nTotal Care,4,0\nitem,2024-01,2024-02\n,5,2\nPrinted on Monday\n"
    project.write("demand.csv", "item,2024-01,2024-02\n" + rows.replace(",5,2", "TOTAL:,5,2")).load()
    assert project.rows("demand", "item", "quantity") == [
        ("A", 1),
        ("A", 2),
        ("Total Care", 4),
        ("Total Care", 0),
    ]


def test_a_misspelt_period_in_a_wide_header_is_not_passed_over(project):
    project.write("demand.csv", "item,Jan-24,Fbe-24,Mar-24,Q1 total\nA,1,2,3,6\n")
    assert "date is not a date: Fbe-24" in project.refusal()


def test_text_far_down_a_numeric_workbook_column_is_read_or_rejected(project):
    rows = [["date", "item", "quantity"], *[[date(2024, 1, 13), 17, 1.125]] * 5000]
    project.workbook(
        "demand.xlsx", Sheet1=[[], *rows, [date(2024, 1, 14), 17, "1,5"], [date(2024, 1, 13), 17, "?"]]
    )
    assert project.load().rows("demand", "item", "quantity") == [("17", 5625), ("17", 1.5)]
    assert project.rows("rejected_rows", "line") == [(5004,)]


def test_sheets_of_a_workbook(project):
    sales = [line.split(",") for line in CLEAN.split()]
    project.workbook(
        "plan.xlsx", Cover=[["For review"]], Sales=sales, Stock=[["item", "qty"], ["A", 3]], Empty=[]
    )
    assert project.load().demand == EXPECTED
    assert project.rows("input_files") == [("demand", "plan.xlsx/Sales"), ("stock", "plan.xlsx/Stock")]

    (project.inputs / "plan.xlsx").unlink()
    project.workbook("demand.xlsx", Lines=sales, Pivot=[["item", "Jan-24"], ["A", 3]])
    assert "counted twice" in project.refusal()
    assert project.load('files."demand.xlsx/Pivot".table = "ignore"').demand == EXPECTED


def test_dates_that_a_spreadsheet_half_converted_are_refused(project):
    days = [date(2024, day, 1) if day < 13 else f"{day}/01/2024" for day in range(8, 18)]
    project.workbook("demand.xlsx", Sheet1=[["date", "item", "qty"], *([day, "A", 1] for day in days)])
    assert "swapped" in project.refusal()


@pytest.mark.parametrize("limit", ["bytes", "bytes when unpacked", "files", "columns", "series x periods"])
def test_input_past_a_limit_is_refused(project, monkeypatch, limit):
    project.write("demand.csv.gz", gzip.compress(CLEAN.encode())).write("stock.csv", "item,on_hand\n")
    monkeypatch.setitem(LIMITS, limit, 1)
    assert f"{limit} is over the limit" in project.refusal()


def test_a_stray_cell_far_out_in_a_workbook_is_refused(project):
    project.workbook("demand.xlsx", Sheet1=[["date"], *[[]] * 20_000, [None] * 16_000 + ["x"]])
    assert "cells in a worksheet" in project.refusal()


def test_a_label_merged_over_rows_belongs_to_each(project):
    with xlsxwriter.Workbook(project.inputs / "demand.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row("C3", ["Store", "Item", "Jan-24", "Feb-24"])
        sheet.merge_range("C4:C5", "North")
        sheet.write_row("D4", ["A", 1, 2])
        sheet.write_row("D5", ["B", 3, 4])
    assert set(project.load().rows("demand", "item", "location")) == {("A", "North"), ("B", "North")}


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_titles_and_headers_may_hold_dates_quotes_and_line_breaks(project, end):
    top = (
        f'Item,All,2024-01-01,2024-01-31{end}"Two{end}lines"{end}5" pipes{end}date,item,"Units{end}sold"{end}'
    )
    project.write("demand.csv", top + f"2024-01-13,A,1{end}2024-01-14,A,2{end}" * 2)
    assert project.load().demand == {"2024-01-13": 2, "2024-01-14": 4}


def test_a_misspelt_item_column_is_not_taken_for_an_attribute(project):
    assert "meant to be pack_size" in project.sales().write("items.csv", "item,pack_sze\nA,6\n").refusal()
    assert project.load('files."items.csv".columns.pack_size = ""').rows("items", "pack_sze") == [("6",)]


def test_parquet_keeps_its_own_time_zone_and_nan_is_blank(project):
    moments = pl.Series([datetime(2024, 1, 13, 0, 30), datetime(2024, 1, 14), datetime(2024, 1, 15)])
    columns = {"date": moments.dt.replace_time_zone("Asia/Tokyo"), "item": "A", "qty": [1, float("nan"), 2]}
    pl.DataFrame(columns, strict=False).write_parquet(project.inputs / "demand.parquet")
    assert project.load().demand == {"2024-01-13": 1, "2024-01-14": None, "2024-01-15": 2}


def test_a_file_for_each_day(project):
    for day in range(60):
        project.write(f"demand/{day}.csv", f"date,item,qty\n{date(2024, 1, 1) + timedelta(day)},A,{day}\n")
    assert (project.load().total, project.timeline) == (1770, ("day", "2024-01-01", "2024-03-01"))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le", "utf-8-sig"])
@pytest.mark.parametrize(
    "header",
    [
        "Belegdatum;Artikelnr.;Verkaufte Menge",
        "Date de vente;Référence;Qté",
        "DATE;CODE ARTICLE;QUANTITE VENDUE",
        "Fecha;Código de artículo;Unidades vendidas",
    ],
)
def test_code_pages_and_languages_need_no_setting(project, header, encoding):
    project.write("Ventes 2024.csv", f"{header}\r\n13.01.2024;Piña ½ €;1,5\r\n".encode(encoding))
    assert project.load().rows("demand", "item", "quantity") == [("Piña ½ €", 1.5)]


def test_a_large_file_is_utf_8_wherever_its_sample_is_cut(project):
    for padding in ("", "x"):
        project.write(
            "demand.csv", f"date,item,qty,{padding}\n" + f"2024-01-13,{'é' * 2000},1,\n" * 1100
        ).load()
        assert project.rows("demand", "item") == [("é" * 2000,)]


@pytest.mark.parametrize(
    "text",
    [
        "Item,2024,\n,Jan,Feb\nA,1,2",
        ",2024,2024\nItem,1,2\nA,1,2",
        "Item,Jan 2024,,Feb 2024,\n,Value,Qty,Value,Qty\nA,20,1,40,2",
        ",Umsatz,,Menge,\nArtikel,Jan 24,Feb 24,Jan 24,Feb 24\nA,20,40,1,2",
        "Item,Jan-24 Qty,Jan-24 Sales,Jan-24 GM%,Feb-24 Qty,Feb-24 Sales,Total Qty\nA,1,20,5,2,40,3",
        "Item,Jan-24,Feb-24,Mar-24\n,Actual,Actual,Forecast\nA,1,2,9",
        "Sales report,,\nItem,Jan-24,Feb-24\nA,1,2",
        "Item,Sales,\n,Month,Qty\nA,2024-01,1\nA,2024-02,2",
    ],
)
def test_headers_of_two_rows(project, text):
    assert project.write("demand.csv", text).load().demand == {"2024-01-01": 1, "2024-02-01": 2}


def test_a_second_header_row_may_hold_units_or_lie_under_a_group(project):
    project.sales().write("items.csv", "Item,Lead time,Ordering,\n,(weeks),MOQ,Pack size\nA,2,24,6\n").load()
    assert project.rows("items", "lead_time_days", "min_order", "pack_size") == [(14, 24, 6)]


def test_a_row_of_units_may_stand_under_any_tables_header(project):
    project.sales().write("bom.csv", "parent,component,quantity,Scrap\n,,,%\nA,B,2,50\n")
    assert project.load().rows("bom", "quantity") == [(3,)]


def test_a_lead_time_may_head_its_value_and_its_unit(project):
    project.sales().write(
        "items.csv", "Item,Lead time,,Ordering,\n,Value,Unit,Min,Multiple\nA,2,weeks,100,12\n"
    ).load()
    assert project.rows("items", "lead_time_days", "min_order", "pack_size") == [(14, 100, 12)]


def test_a_merged_term_holds_for_each_row_and_a_merged_quantity_counts_once(project):
    with xlsxwriter.Workbook(project.sales().inputs / "firm.xlsx") as book:
        for title, header in (("items", "Lead time"), ("stock", "On hand")):
            sheet = book.add_worksheet(title)
            sheet.write_row("A1", ["Item", header, "Location"])
            sheet.merge_range("A2:A3", 17)
            sheet.merge_range("B2:B3", 1.125)
            sheet.write_column("C2", ["North", "South"])
    assert project.load().rows("items", "item", "lead_time_days") == [("17", 1.125)] * 2
    assert project.rows("stock", "location", "on_hand") == [("North", 1.125)]


def test_a_formula_without_a_value_stops_where_it_is_read(project):
    rows = [["Item", "Pack size", "Margin"], ["A", 6, "=1+1"], ["Total", "=SUM(B2)"]]
    assert project.sales().workbook("items.xlsx", Sheet1=rows).load().rows("items", "pack_size") == [(6,)]
    project.workbook("items.xlsx", Sheet1=[rows[0], ["A", "=6*2"]])
    assert "items.xlsx, line 2, column 'Pack size': a formula has no value" in project.refusal()


def test_a_text_list_may_be_saved_as_xls(project):
    text = "07.06.2024\tMaterial Document List\r\n\r\n\tMaterial\tMvT\tPstng Date\tQuantity\r\n\r\n"
    text += "\t42\t601\t13.01.2024\t1,000-\r\n\t42\t601\t14.01.2024\t2,5-\r\n"
    assert project.write("MB51.XLS", text.encode("utf-16")).load().demand == {
        "2024-01-13": 1,
        "2024-01-14": 2.5,
    }
    assert "web page" in project.write("MB51.XLS", "<html><table>").refusal()


def test_documents_and_pictures_are_passed_over(project):
    project.sales().write("stock.PDF", "%PDF").write("photos/shelf.jpg", b"\xff\xd8").load()
    assert project.table("input_notes")["file"].to_list() == ["photos/shelf.jpg", "stock.PDF"]


@pytest.mark.parametrize(
    ("text", "table"),
    [
        ("SKU,Qty on hand\nA,1", "stock"),
        ("SKU,Cost,Lead time\nA,1,2", "items"),
        ("Vendor,SKU,Order date,Qty,Open qty\nAcme,A,2024-01-01,5,2", "open_orders"),
        ("Parent,Component,Qty\nA,B,1", "bom"),
        ("SKU,Qty\nA,1", None),
        ("Date,SKU,Qty\n2024-01-01,A,1", None),
    ],
)
def test_read_and_run_agree_on_what_a_file_is(project, text, table):
    project.sales().write("export.csv", text)
    if table:
        assert (table, "export.csv") in project.load().rows("input_files")
        assert f"export.csv: 1 used ({table})" in project.read("export.csv")[1]
    else:
        with pytest.raises(InputError) as raised:
            project.read("export.csv")
        assert str(raised.value) == project.refusal()
