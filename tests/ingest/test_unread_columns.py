"""Columns that are not understood, plain attributes, and money in the place of units."""

import pytest
import xlsxwriter


@pytest.mark.parametrize(
    ("name", "header", "cell", "column"),
    [
        ("items", "Min Qty", "500", "min_order"),
        ("items", "Vendor MOQ 2024", "500", "min_order"),
        ("items", "Outer carton", "48", "pack_size"),
        ("items", "Avg lead time", "9", "lead_time_days"),
        ("open_orders", "Qty recd so far", "40", "received"),
        ("items", "Losgröße", "48", "pack_size"),
        ("items", "Replen days", "9", "lead_time_days"),
        ("open_orders", "Booked in", "40", "received"),
        ("open_orders", "Stage", "Cancelled", "status"),
        ("stock", "Reserved for jobs", "4", "reserved"),
    ],
)
def test_an_unread_column_that_could_change_the_plan_stops(project, name, header, cell, column):
    message = project.sales().write(f"{name}.csv", f"item,qty,{header}\nA,100,{cell}\n").refusal()
    assert f"{name}.csv: the column {header!r}" in message
    passed_over = project.follow(message, "attributes").rows(name)
    assert project.follow(message, f"columns.{column}").rows(name) != passed_over


def test_a_lone_minimum_may_be_an_order_or_a_reorder_point(project):
    message = project.sales().write("items.csv", "item,Minimum\nA,500\n").refusal()
    assert project.follow(message, "min_order").rows("items", "min_order", "current_min") == [(500, None)]
    project.write("items.csv", "item,Min,Max\nA,5,9\n").load()
    assert project.rows("items", "min_order", "current_min") == [(None, 5)]


def test_money_or_a_share_is_never_offered_as_a_quantity(project):
    assert (
        "columns." not in project.sales().write("open_orders.csv", "item,qty,% Received\nA,9,50\n").refusal()
    )
    assert "columns." not in project.write("items.csv", "item,Min order value\nA,500\n").refusal()


def test_plain_attributes_pass_in_silence(project):
    attributes = {
        "Brand": "Acme", "Unit weight": "2", "Weight UoM": "kg", "Business unit": "Box", "Packaging": "Bottle",
        "Lead designer": "7", "Lead free": "yes", "Min age": "3", "Case material": "steel", "Box length": "30",
        "Tax status": "taxable", "Type": "Standard", "Colour": "red", "Size": "XL", "Pack": "Jar", "State": "OK",
        "Min lot": "", "Barcode": "4006381333931", "Pallet qty": "400", "Outer diameter": "20",
        "Days of supply": "9", "RoHS status": "exempt", "Shape": "Disc", "Gewichtseinheit": "kg",
    }  # fmt: skip
    project.sales().write(
        "items.csv", f"item,{','.join(attributes)}\nA,{','.join(attributes.values())}\n"
    ).load()
    assert project.table("items").select(*attributes).row(0) == tuple(
        each or None for each in attributes.values()
    )
    assert not project.notes


@pytest.mark.parametrize(
    "text",
    [
        "date,item,Sales\n2024-01,A,$120.50\n2024-02,A,$99.99",
        "date,item,Sales\n2024-01,A,120.50\n2024-02,A,99.99",
        "date;item;Menge\n2024-01;A;120 €",
        "date,item,Umsatz\n2024-01,A,120",
        "item,2024-01,2024-02\nA,$12,$14",
        "item,Jan 2024 Value,Feb 2024 Value\nA,12,14",
        "Revenue in EUR,,\nitem,2024-01,2024-02\nA,12,14",
    ],
)
def test_money_is_never_read_as_units(project, text):
    message = project.write("demand.csv", text).refusal()
    assert "money" in message or "quantity is missing" in message


@pytest.mark.parametrize("code", ["$#,##0", "#,##0 [$€-407]", 44])
@pytest.mark.parametrize(
    "rows", [[["date", "item", "Sales"], ["2024-01", "A"]], [["item", "2024-01"], ["A"]]]
)
def test_numbers_that_a_workbook_shows_as_money_are_no_units(project, rows, code):
    def save(code):
        with xlsxwriter.Workbook(project.inputs / "demand.xlsx") as book:
            sheet = book.add_worksheet()
            for index, row in enumerate(rows):
                sheet.write_row(index, 1, row)
            sheet.write(1, len(rows[0]), 120, book.add_format({"num_format": code}))
        return project

    assert project.follow(save(code).refusal(), "only if it holds units").total == 120
    assert save("[$-407]#,##0_€").load().total == 120


@pytest.mark.parametrize(("cell", "value"), [("1,200", 1200), ("12,5", 12.5), ("150%", None), ("$5", None)])
def test_an_override_is_a_number_of_units(project, cell, value):
    project.sales().write("overrides.csv", f'item,kind,value\nA,order,"{cell}"\n')
    assert project.load().rows("overrides", "value") == [(value,)] if value else cell in project.refusal()
