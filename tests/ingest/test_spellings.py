"""One table, written in many ways, reads back the same."""

import csv
import gzip
import io
import random
from datetime import date, timedelta

import pytest

from restock.assets.ingest.parsing.dates import fitting_orders, parse_date
from restock.assets.ingest.parsing.numbers import parse_number

DATES = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%m/%d/%y", "%y-%m-%d", "%Y%m%d", "%d-%b-%y"]
DATES += ["%B %d, %Y", "%a %d %b %Y", "%Y/%m/%d 23:59", "%m/%d/%Y 1:05 PM", "%Y-%m-%dT00:30:00+04:00"]
MARKS = [(".", ""), (".", ","), (",", ""), (",", "."), (",", "\xa0"), (".", "'")]


def spell(rng, sales):
    """The rows of a file that holds the sales."""
    form, (decimal, thousands) = rng.choice(DATES), rng.choice(MARKS)
    case = rng.choice([str, str.upper, str.title])
    pad = rng.choice(["{}", " {}", "{} ", "\xa0{} "]).format

    def number(value):
        return f"{value:,}".removesuffix(".0").translate({ord("."): decimal, ord(","): thousands})

    names = [("item", "SKU", "Product code"), ("location", "Store"), ("date", "Day"), ("quantity", "Qty")]
    header = [case(rng.choice(each)) for each in names]
    if rng.random() < 0.3:
        days = sorted({day for _, _, day in sales})
        header[2:] = [day.strftime(form) for day in days]
        series = sorted({key[:2] for key in sales})
        rows = [[*key, *(number(sales[*key, day]) for day in days)] for key in series]
    else:
        rows = [
            [item, place, day.strftime(form), number(value)] for (item, place, day), value in sales.items()
        ]
    rng.shuffle(rows)
    if rng.random() < 0.5:
        rows.append(["Total", *[""] * (len(header) - 2), number(sum(sales.values()))])
    order = rng.sample(range(len(header)), len(header)) if len(header) == 4 else range(len(header))
    rows = [[pad(row[index]) for index in order] for row in (header, *rows)]
    for _ in range(rng.randrange(3)):
        rows.insert(rng.randrange(1, len(rows) + 1), rng.choice([[], [""] * len(header)]))
    return rng.choice([[], [["Sales by item, 2024"], []], [["Item"], ["Printed", "today"]]]) + rows


@pytest.mark.parametrize("seed", range(60))
def test_any_spelling_gives_the_same_table(project, seed):
    rng = random.Random(seed)
    sales = {
        (item, place, date(2024, 1, 1) + timedelta(day)): rng.choice([0, 3, 12.5, 1234, 1.125, 1234567.25])
        for item in ("0017", "17", 'Pipe 1/2", größer; long')
        for place in ("N", "01")
        for day in range(20)
    }
    rows = spell(rng, sales)
    if rng.random() < 0.2:
        project.workbook("demand.xlsx", Sheet1=rows)
    else:
        text = io.StringIO()
        style = {"delimiter": rng.choice(",;\t|"), "lineterminator": rng.choice(["\n", "\r\n", "\r"])}
        csv.writer(text, quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), **style).writerows(rows)
        content = text.getvalue().encode(rng.choice(["utf-8", "utf-8-sig"]))
        project.write(*rng.choice([("demand.csv", content), ("Sales.TSV.gz", gzip.compress(content))]))
    assert {row[:3]: row[3] for row in project.load().table("demand").rows()} == sales


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1.234,500-", -1234.5),
        ("(1,200.50)", -1200.5),
        ("\u22123", -3),
        ("$ 4.50", 4.5),
        ("4,5 €", 4.5),
        ("12,34,567", 1234567),
        ("97,5 %", 0.975),
        ("1,5E+03", 1500),
        ("1,2,3", None),
        ("12 34", None),
        ("5 boxes", None),
        ("--5", None),
        ("inf", None),
        ("4006381333931", None),
    ],
)
def test_numbers(text, value):
    assert parse_number(text, ".") == value


@pytest.mark.parametrize(
    ("text", "day"),
    [
        ("45292", "2024-01-01"),
        ("1st March 2024", "2024-03-01"),
        ("3. Mär 2024", "2024-03-03"),
        ("202403", "2024-03-01"),
        ("03/2024", "2024-03-01"),
        ("KW 2 2024", "2024-01-08"),
        ("24-Jan", None),
        ("2024-02-30", None),
        ("2024-Q2", "2024-04-01"),
        ("Q5 2024", None),
        ("2024", None),
    ],
)
def test_dates(text, day):
    found = parse_date(text, "dmy")
    assert (found and str(found.day)) == day


def test_the_order_of_day_and_month():
    assert fitting_orders(["01/02/2024", "03/04/2024"])[0] == ["dmy", "mdy"]
    assert fitting_orders(["01/02/2024", "03/14/2024"])[0] == ["mdy"]
    assert fitting_orders(["01.02.2024"])[0] == ["dmy"]
    assert len(fitting_orders(["01/01/2024", "02/02/2024"])[0]) == 1
