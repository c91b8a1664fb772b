"""Kaggle's M5 layout: sales by numbered day, prices by numbered week, and a calendar that dates both."""

from dataclasses import dataclass, replace
from datetime import date

import polars as pl

from restock.assets.common.errors import InputError
from restock.assets.ingest.detection.layouts import Layout, as_table
from restock.assets.ingest.parsing.dates import fitting_orders, parse_date
from restock.assets.ingest.parsing.parts import Part
from restock.assets.ingest.parsing.sql import Db, values
from restock.assets.ingest.sources.sheets import Sheet


def role(sheet: Sheet) -> str | None:
    header = set(sheet.header)
    if {"date", "d", "wm_yr_wk"} <= header:
        return "calendar"
    if {"item_id", "store_id", "wm_yr_wk", "sell_price"} <= header:
        return "prices"
    if {"item_id", "store_id"} <= header and _days(sheet):
        return "sales"
    return "submission" if sheet.header[:3] == ("id", "F1", "F2") else None


def _days(sheet: Sheet) -> dict[int, str]:
    return {i: header for i, header in enumerate(sheet.header) if header[:2] == "d_" and header[2:].isdigit()}


def superseded(sheet: Sheet, sheets: list[Sheet]) -> bool:
    """Kaggle's download also holds a sample answer, and the sales again less their last four weeks."""
    longer = sheet.source.name.replace("validation", "evaluation")
    return role(sheet) == "submission" or any(
        each.source.name == longer != sheet.source.name for each in sheets
    )


@dataclass(frozen=True)
class Calendar:
    sheet: Sheet
    days: list[tuple[date, dict[str, str]]]

    @classmethod
    def read(cls, sheets: list[Sheet]) -> "Calendar | None":
        sheet = next((each for each in sheets if role(each) == "calendar"), None)
        if not sheet:
            return None
        rows = [dict(zip(sheet.header, row, strict=False)) for row in sheet.rows() if any(row)]
        order = (
            sheet.source.settings.date_order or fitting_orders([row.get("date", "") for row in rows])[0][0]
        )
        days = [(dated.day, row) for row in rows if (dated := parse_date(row.get("date", ""), order))]
        return cls(sheet, sorted(days, key=lambda day: day[0]))

    def first_days(self, label: str) -> dict[str, date]:
        return {row.get(label, ""): day for day, row in reversed(self.days)}

    def events(self, db: Db, parts: list[Part]) -> Part:
        """Named days, and each state's SNAP days for its stores, whose codes start with the state's."""
        sales = [part for part in parts if role(part.layout.sheet) == "sales" and part.aside]
        stores = {
            store for part in sales for store in values(db, f"SELECT DISTINCT location FROM {part.rows}")
        }
        events = []
        for day, row in self.days:
            names = (row.get("event_name_1"), row.get("event_name_2"))
            events += [(day, name, None) for name in names if name and name != "NA"]
            events += [
                (day, "SNAP", each) for each in stores if row.get(f"snap_{each}".rpartition("_")[0]) == "1"
            ]
        db.register(
            "calendar", pl.DataFrame(events, {"date": date, "name": str, "location": str}, orient="row")
        )
        part = Part.create(db, Layout("events", self.sheet, {}), "events", "FROM calendar")
        part.read = len(self.days)
        return part


def layout(sheet: Sheet, calendar: Calendar | None) -> Layout:
    """The layout of the sales or the prices."""
    if not calendar:
        raise InputError(f"{sheet.source.name} is an M5 file, and needs calendar.csv beside it.")
    if role(sheet) == "sales":
        return replace(as_table(sheet, "demand"), periods=_days(sheet), labels=calendar.first_days("d"))
    prices = as_table(sheet, "prices")
    columns = prices.columns | {"date": sheet.header.index("wm_yr_wk")}
    return replace(prices, columns=columns, labels=calendar.first_days("wm_yr_wk"))
