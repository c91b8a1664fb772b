"""The orders and levels as files for people and ERPs. Users' text never becomes a formula."""

import re
from collections.abc import Iterable
from datetime import date
from pathlib import Path
from typing import Any

import polars as pl

from restock.assets.common.keys import KEY, join_attributes, per_series

# Heading and width. What follows the value is for the planner, and is not printed.
LINE = {
    "item": ("Item", 18),
    "description": ("Description", 34),
    "location": ("Location", 14),
    "quantity": ("Quantity", 11),
    "due_date": ("Deliver by", 12),
    "unit_cost": ("Unit cost", 11),
    "value": ("Value", 14),
}
WHY = {"override": ("Override", 10), "reason": ("Why (not printed)", 150)}
HELD = {"supplier": ("Supplier", 24), "hold_reason": ("Held because", 50)}
SUMMARY = {
    "supplier": ("Supplier", 34),
    "sheet": ("Sheet", 32),
    "order_date": ("Send on", 12),
    "lines": ("Lines", 8),
    "value": ("Value", 14),
}
FORMATS = {
    "due_date": "yyyy-mm-dd",
    "order_date": "yyyy-mm-dd",
    "unit_cost": "#,##0.00##",
    "value": "#,##0.00",
}
NO_SUPPLIER = "No supplier"
SENT_TO = (
    pl.when(route="make")
    .then(pl.concat_str(pl.lit("Production"), "location", separator=" at ", ignore_nulls=True))
    .when(route="transfer")
    .then(pl.format("Transfers from {}", "source"))
    .otherwise(pl.col("supplier").fill_null(NO_SUPPLIER))
)


_FORMULA = r"^([=+\-@\t\r])"
_NEGATIVE_NUMBER = r"^-\d+$"


def write_csv(frame: pl.DataFrame, path: Path) -> None:
    """Writes a CSV file in which a leading apostrophe keeps a spreadsheet from running text as a formula."""
    frame.with_columns(pl.col(pl.String).str.replace(_FORMULA, "'$1")).write_csv(path, float_scientific=False)


def write_odoo_rules(
    reorder_levels: pl.DataFrame,
    item_terms: pl.DataFrame,
    odoo_rules: pl.DataFrame,
    version: int | None,
    path: Path,
) -> None:
    """Writes the levels for an import into `stock.warehouse.orderpoint`.

    Odoo allows one rule for each product and location, so a rule that it has keeps its id. Any other gets a
    stable one, which a later import updates.
    """
    levels = reorder_levels.hstack(item_terms.select("series_id", "pack_size"))
    # Of several rules within a warehouse, the one for the location nearest to its top is taken.
    existing = join_attributes(levels, odoo_rules).sort(
        "general", pl.col("stock_location").str.len_chars(), "stock_location", "rule_id"
    )
    rule_id, place = (
        per_series(existing, levels.height, pl.first(name), None) for name in ("rule_id", "stock_location")
    )
    item, location, pack = pl.col("item"), pl.col("location"), pl.col("pack_size")
    # Goods are bought into the warehouse's stock location. `WH` itself is a view, on which no route ends.
    stock = pl.when(location.str.contains("/", literal=True)).then(location).otherwise(location + "/Stock")
    maximum = pl.col("order_up_to")
    if version in (17, 18):
        # These round an order down to the multiple, and so order nothing while less than a pack is missing.
        maximum += pl.when(maximum > 0).then((pack - 1).clip(0)).fill_null(0)
    rules = levels.select(
        id=pl.coalesce(rule_id, pl.format("restock_{}", "series_id")),
        # Odoo finds `[code]` too, and a spreadsheet does not run it. An apostrophe would be part of the code.
        product_id=pl.when(item.str.contains(_FORMULA) & ~item.str.contains(_NEGATIVE_NUMBER))
        .then(pl.format("[{}]", item))
        .otherwise(item),
        location_id=pl.coalesce(place, stock),
        product_min_qty=pl.col("reorder_point").round(4),
        product_max_qty=maximum.round(4),
        trigger=pl.lit("manual"),
        qty_multiple=pack.fill_null(0),
    ).with_columns(pl.col("id", "location_id").str.replace(_FORMULA, "'$1"))
    unknown = ["location_id"] * rules["location_id"].is_null().all() + ["qty_multiple"] * (
        (version or 0) >= 19
    )
    rules.drop(unknown).write_csv(path, float_scientific=False)


def sheet_names(names: Iterable[str]) -> list[str]:
    """Excel allows 31 characters, none of `[]:*?/\\`, and no two names that differ only in case."""
    taken, found = {"summary", "held", "history"}, []
    for name in names:
        plain = re.sub(r"[\[\]:*?/\\\x00-\x1f]", " ", name)[:31].strip(" '") or "Supplier"
        sheet, number = plain, 1
        while sheet.lower() in taken:
            number += 1
            sheet = f"{plain[:25]} ({number})"
        taken.add(sheet.lower())
        found.append(sheet)
    return found


def write_workbook(orders: pl.DataFrame, notes: list[str], plan_date: date, path: Path) -> None:
    """A summary, a sheet to send to each supplier, workshop and source, and the held lines apart."""
    from xlsxwriter import Workbook

    ready, held = orders.filter(pl.col("hold_reason").is_null()), orders.drop_nulls("hold_reason")
    by_supplier = ready.with_columns(
        supplier=SENT_TO, unit_cost=pl.when(route="buy").then("unit_cost")
    ).group_by("route", "supplier", maintain_order=True)
    total = pl.when(pl.col("value").is_not_null().all()).then(pl.sum("value"))
    summary = by_supplier.agg(pl.min("order_date"), lines=pl.len(), value=total)
    summary = summary.with_columns(sheet=pl.Series(sheet_names(summary["supplier"]), dtype=pl.String))
    with Workbook(path) as book:
        styles = {name: book.add_format({"num_format": code}) for name, code in FORMATS.items()}
        large, bold = book.add_format({"bold": True, "font_size": 14}), book.add_format({"bold": True})
        head = {
            side: book.add_format({"bold": True, "bottom": 1, "align": side}) for side in ("left", "right")
        }

        def write(name: str, title: str, day: date, rows: pl.DataFrame, printed: Any, aside: Any) -> None:
            sheet, top = book.add_worksheet(name), 3 + len(notes)
            columns = {k: v for k, v in (printed | aside).items() if rows[k].is_not_null().any()}
            last = max(sum(key in printed for key in columns), 1) - 1
            sheet.write_string(0, 0, title, large)
            sheet.write_string(1, 0, f"Date: {day}")
            for row, note in enumerate(notes, 2):
                sheet.write_string(row, last + 1 if aside is WHY else 0, note, bold)
            for at, (key, (heading, width)) in enumerate(columns.items()):
                # Not `write`, which would take text for a formula or a link.
                put = {pl.String: sheet.write_string, pl.Date: sheet.write_datetime}.get(
                    type(rows[key].dtype), sheet.write_number
                )
                sheet.set_column(at, at, width)
                sheet.write_string(
                    top, at, heading, head["left" if rows[key].dtype == pl.String else "right"]
                )
                for row, value in enumerate(rows[key], top + 1):
                    if value is not None:
                        put(row, at, value, styles.get(key))
            end = top + rows.height + 1
            if "value" in columns and not rows.filter(route="buy")["value"].has_nulls():
                sheet.write_string(end, 0, "Total", bold)
                sheet.write_number(end, list(columns).index("value"), rows["value"].sum(), styles["value"])
            if not rows.height:
                sheet.write_string(top, 0, "There is nothing to send.")
            sheet.freeze_panes(top + 1, 0)
            sheet.repeat_rows(top)
            sheet.print_area(0, 0, end, last)
            sheet.fit_to_pages(1, 0)

        write("Summary", "Orders to send", plan_date, summary, SUMMARY, {})
        for (_, lines), each in zip(by_supplier, summary.iter_rows(named=True), strict=True):
            title = "Order: " * (each["route"] == "buy") + each["supplier"]
            write(each["sheet"], title, each["order_date"], lines.sort(KEY), LINE, WHY)
        if held.height:
            write("Held", "Held: settle these before ordering", plan_date, held, LINE | HELD, dict(WHY))
