"""Kinds of file, their faults, and the limits."""

import gzip
import zipfile
from datetime import date, datetime, timedelta

import polars as pl
import pytest
import xlsxwriter

from restock.assets.inputs.limits import LIMITS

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
