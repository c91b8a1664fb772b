"""The published files and the commands, from one real run."""

import shutil
from contextlib import ExitStack, redirect_stdout
from io import StringIO

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect, sync_playwright
from python_calamine import CalamineWorkbook

from restock.assets.common.database import connect
from restock.assets.common.errors import InputError
from restock.assets.publishing.exports import sheet_names
from restock.pipelines.cache.graph import MAKER
from restock.pipelines.cli import commands

ODD = [
    "=1+1",
    "{=1+1}",
    "<b>",
    "<r>&</r>",
    "</script><img src=x onerror=console.error(1)>",
    "x'); DROP TABLE orders; --",
    "0017",
]
OFFLINE = "--disable-quic --disable-background-networking --disable-component-update --disable-sync"


def restock(*words):
    # Click's own runner swaps stderr too, and TensorFlow's log handler then closes the one pytest captures.
    with redirect_stdout(StringIO()) as printed:
        commands(list(map(str, words)), standalone_mode=False)
    return printed.getvalue()


@pytest.fixture(scope="module")
def firm(new_firm):
    firm, random = new_firm(), np.random.default_rng(0)
    for k in range(14):
        firm.item(f"bolt {k}", 15 * k, random.poisson(10, 52), current_min=60, current_max=120)
    for item in ODD:
        firm.item(item, 5, supplier="=A1/[B]", description=item)
    firm.item("uncounted", None)
    restock("run", firm.save().root)
    return firm.plan()


@pytest.fixture
def report():
    """Opens a project's report, and fails the test on any error or request."""
    faults = []
    with ExitStack() as stack:

        def opened(firm):
            playwright = stack.enter_context(sync_playwright())
            browser = playwright.chromium.launch(
                executable_path=shutil.which("chromium"), args=OFFLINE.split()
            )
            page, address = browser.new_page(), (firm.root / "outputs" / "report.html").as_uri()
            page.on("console", lambda message: message.type == "error" and faults.append(message.text))
            page.on("pageerror", lambda error: faults.append(error))
            page.on("request", lambda request: request.url == address or faults.append(request.url))
            page.goto(address)
            return page

        yield opened
    assert not faults


def test_the_report_searches_sorts_and_opens_an_item(firm, report):
    page = report(firm)
    ready = firm["orders"].filter(pl.col("hold_reason").is_null())
    expect(page.locator(".card").first).to_contain_text(f"{ready['value'].sum():,.0f}")
    for named in ("stock.csv", "ses, lookahead", firm.builder.current(MAKER["orders"]).run_id[:8]):
        expect(page.locator(".card .source").first).to_contain_text(named)
    saving = firm["savings"].filter(baseline="current_rule").row(0, named=True)
    expect(page.locator(".card").last).to_contain_text(f"{saving['low']:z,.0f} to {saving['high']:z,.0f}")
    expect(page.locator("#tradeoff-chart")).to_contain_text("Stock today")

    items = page.locator("#items-table")
    items.get_by_role("searchbox").fill("BOLT 13")
    expect(items.locator("td.item").first).to_be_visible()
    assert "bolt 13" in items.locator("td.item").all_inner_texts()
    items.get_by_role("searchbox").fill("bolt")
    for top in ("bolt 13", "bolt 0"):
        items.get_by_role("button", name="On hand").click()
        expect(items.locator("td.item").first).to_have_text(top)
    items.get_by_role("button", name="bolt 0").click()
    expect(page.locator("dialog")).to_contain_text(firm.line("bolt 0")["reason"])
    expect(page.locator("dialog .js-plotly-plot")).to_have_count(3)
    page.keyboard.press("Escape")

    page.locator("#suppliers-table").get_by_role("button", name="=A1/[B]").click()
    assert sorted(page.locator("#orders-table td.item").all_inner_texts()) == sorted(ODD)
    page.locator("#orders-table").get_by_role("button", name=ODD[3]).click()
    expect(page.locator("#item-title")).to_have_text(f"{ODD[3]}: {ODD[3]}")
    assert page.locator("img").count() == 0


def test_a_report_on_demand_alone_claims_nothing(new_firm, report):
    firm = new_firm(periods=5)
    for item in "ABC":
        firm.item(item, None)
    del firm.rows["items"]
    assert "no orders" in restock("run", firm.save().root)
    page = report(firm)
    expect(page.locator(".cards")).to_contain_text("None claimed")
    expect(page.locator(".note").first).to_contain_text("no stock table")
    page.locator("#items-table td.item button").first.click()
    expect(page.locator("dialog .js-plotly-plot")).to_have_count(1)
    assert "The stock is not known" in restock("explain", firm.root, "A")
    assert "3 series have no stock count" in restock("compare", firm.root, "--set", "what_if.demand_factor=2")


def test_the_workbook_has_a_sheet_for_each_supplier_and_text_stays_text(firm):
    book = CalamineWorkbook.from_path(firm.root / "outputs" / "orders.xlsx")
    sheets = {
        name: book.get_sheet_by_name(name, load_merged_cells=False).to_python() for name in book.sheet_names
    }
    assert list(sheets) == ["Summary", "=A1  B", "Acme", "Held"]
    items = {name: {row[0]: row for row in rows} for name, rows in sheets.items()}
    assert set(ODD) < set(items["=A1  B"])
    assert "uncounted" in items["Held"]
    assert "uncounted" not in items["Acme"]
    assert items["Acme"]["bolt 0"][1] == firm.line("bolt 0")["quantity"]
    assert items["Acme"]["Total"][4] == items["Summary"]["Acme"][4] > 0
    assert any("no open_orders table" in str(cell) for row in sheets["Acme"] for cell in row)


def test_sheet_names_are_legal_and_distinct():
    names = sheet_names(["a" * 40, "A" * 35, "held", "'", "x/y", "x:y"])
    assert names == ["a" * 31, "A" * 25 + " (2)", "held (2)", "Supplier", "x y", "x y (2)"]


def test_text_stays_text_in_csv_and_sql(firm):
    listed = pl.read_csv(firm.root / "outputs" / "orders.csv", infer_schema=False)
    assert {"'=1+1", "<b>", "0017"} <= set(listed["item"])
    with connect(firm.root / "outputs" / "warehouse.duckdb") as db:
        assert set(ODD) <= set(db.sql("SELECT item FROM orders").pl()["item"])
    assert all(restock("explain", firm.root, "--", item).startswith(item) for item in ODD)


def test_the_odoo_import_holds_the_levels(firm):
    rules = pl.read_csv(firm.root / "outputs" / "odoo_reordering_rules.csv")
    line = firm.line("bolt 3")
    assert rules["id"].is_unique().all()
    assert rules.filter(product_id="bolt 3").row(0)[2:5] == (
        line["reorder_point"],
        line["order_up_to"],
        "manual",
    )
    assert (rules["product_min_qty"] <= rules["product_max_qty"]).all()


def test_explain(firm):
    ordered, stocked = (
        " ".join(restock("explain", firm.root, item).split()) for item in ("bolt 1", "bolt 13")
    )
    assert f"order {firm.line('bolt 1')['quantity']:g} from Acme, due 2025-01-13" in ordered
    assert "2025-01-13 Today's order" in ordered
    assert "no order is needed" in stocked
    assert "2024-12-30 On hand 195" in stocked
    with pytest.raises(InputError, match="Did you mean 'bolt 13'"):
        restock("explain", firm.root, "Bolt13")


@pytest.mark.parametrize(
    ("setting", "rises", "falls"),
    [
        ("what_if.service_level=0.7", "Shortage cost", "Average stock value"),
        ("what_if.extra_lead_days=21", "Shortage cost", "Fill rate"),
        ("what_if.holding_cost_factor=8", "Holding cost", "Average stock value"),
        ("what_if.weekend_factor=3", "Purchases", "Fill rate"),
        ("budget=100", "Shortage cost", "Order value today"),
    ],
)
def test_compare_shows_the_change_and_leaves_the_plan(firm, setting, rises, falls):
    def stamps():
        return {path: path.stat().st_mtime_ns for path in (firm.root / "outputs").rglob("*")}

    before, lines = stamps(), restock("compare", firm.root, "--set", setting).splitlines()
    up, down = (
        next(line for line in lines if line.startswith(label)).split()[-1] for label in (rises, falls)
    )
    assert float(up.strip("%").replace(",", "")) > 0 > float(down.strip("%").replace(",", ""))
    assert stamps() == before
