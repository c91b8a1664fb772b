"""`restock explain`: one item's dated ledger, read from the published plan."""

from pathlib import Path
from textwrap import fill
from typing import Any

import polars as pl

from restock.assets.common.database import connect
from restock.assets.common.errors import InputError
from restock.assets.ingest.parsing.sql import literal
from restock.pipelines.cli.console import number, print_table

READS = (
    *("decisions", "item_terms", "stock_lots", "incoming", "bookings"),
    *("series_overrides", "planned_orders", "projection", "exceptions", "forecasts"),
)
DRAWS = """
    SELECT location, date, 'For ' || parent || ', ' || kind AS entry, quantity FROM requirements
    WHERE component = $1 AND date <= (SELECT max(date) FROM projection)
    UNION ALL SELECT source, order_date, 'Transfer to ' || location || if(today, ', today', ', planned'), quantity
    FROM planned_orders WHERE item = $1 AND route = 'transfer' ORDER BY ALL"""
LEDGER = {
    "planned_arrivals": "Arrives",
    "planned_demand": "Demand",
    "planned_lost": "Missed",
    "planned_waste": "Expires",
    "planned_stock": "Closing",
}


def explain(project: Path, item: str, location: str | None = None) -> None:
    plan_date, tables = _read(project, item)
    places = tables["decisions"]["location"].to_list()
    if location is not None and location not in places:
        known = ", ".join(filter(None, places))
        raise InputError(
            f"Item {item!r} is not planned at {location!r}. "
            + (f"Try one of {known}." if known else "Leave out --location.")
        )
    for place in places if location is None else [location]:
        own = {
            name: rows.filter(pl.col("location").eq_missing(pl.lit(place, pl.String)))
            for name, rows in tables.items()
        }
        _series(plan_date, own)
    if not places:
        print(f"{item} is not ordered: demand has no row for it, so there is nothing to forecast from.")
        print(*tables["exceptions"]["message"], sep="\n")


def _read(project: Path, item: str) -> tuple[Any, dict[str, pl.DataFrame]]:
    warehouse = project / "outputs" / "warehouse.duckdb"
    no_plan = InputError(f"{project} has no published plan. Run `restock run {project}` first.")
    if not warehouse.exists():
        raise no_plan
    with connect() as db:
        db.execute(f"ATTACH {literal(str(warehouse))} AS w (READ_ONLY); USE w")
        if not {*READS, "requirements"} <= {name for (name,) in db.sql("SHOW TABLES").fetchall()}:
            raise no_plan
        every = "(SELECT item FROM decisions UNION SELECT item FROM items UNION SELECT item FROM exceptions)"
        alike = "jaro_winkler_similarity(lower(item), lower($1))"
        closest = db.sql(f"FROM {every} ORDER BY item <> $1, {alike} DESC, item LIMIT 1", params=[item])
        if (found := closest.pl().item()) != item:
            raise InputError(f"There is no item {item!r} in the plan. Did you mean {found!r}?")
        tables = {name: db.sql(f"FROM {name} WHERE item = ?", params=[item]).pl() for name in READS}
        # What others take of it is listed with the series that gives.
        tables["draws"] = db.sql(DRAWS, params=[item]).pl()
        return db.sql("SELECT plan_date FROM timeline").pl().item(), tables


def _series(plan_date: Any, tables: dict[str, pl.DataFrame]) -> None:
    line, terms = (tables[name].row(0, named=True) for name in ("decisions", "item_terms"))
    title = " at ".join(filter(None, (line["item"], line["location"])))
    print(": ".join(filter(None, (title, terms["description"]))))
    source = f" from {origin}" if (origin := line["supplier"] or line["source"]) else ""
    verb = "order" if line["route"] == "buy" else line["route"]
    verdict = (
        f"{verb} {number(line['quantity'], 4)}{source}, due {line['due_date']}"
        if line["quantity"]
        else "no order"
    )
    models = ", ".join(tables["forecasts"]["model"].unique(maintain_order=True))
    only_feeds = models == "dead" and (terms["component"] or terms["supplies"])
    forecaster = "No demand of its own" if only_feeds else f"Forecaster {models}"
    said = [
        f"Plan for {plan_date}: {verdict}.",
        *([f"Held: {line['hold_reason']}."] if line["held"] and line["quantity"] else []),
        line["reason"],
        f"{forecaster}, policy {line['policy']}, "
        f"lead time {number(terms['lead_time_days'])} days. As a min/max rule: "
        f"{number(line['reorder_point'])} / {number(line['order_up_to'])}.",
        *(f"! {message}" for message in tables["exceptions"]["message"]),
    ]
    print(*(fill(text, 100, break_on_hyphens=False) for text in said), sep="\n")
    if entries := _entries(plan_date, tables):
        print_table("Stock and orders", ["Date", "Entry", "Units"], entries, left=2)
    if (ledger := tables["projection"]).height:
        moving = [
            name for name in LEDGER if name not in ("planned_lost", "planned_waste") or ledger[name].sum()
        ]
        rows = [
            [
                str(row["date"]),
                *(number(row[name]) for name in moving),
                f"{number(row['stock_q05'])} to {number(row['stock_q95'])}",
                f"{row['stockout_probability']:.0%}",
            ]
            for row in ledger.iter_rows(named=True)
        ]
        title = f"If demand is as forecast, from {number(line['on_hand'] - line['backlog'])} usable"
        print_table(title, ["From", *(LEDGER[name] for name in moving), "90% range", "Stock-out"], rows)
    print()


def _entries(plan_date: Any, tables: dict[str, pl.DataFrame]) -> list[list[str]]:
    def marks(*parts: Any) -> str:
        return ", ".join(filter(None, parts))

    def rows(name: str) -> list[dict[str, Any]]:
        return tables[name].to_dicts()

    entries = [
        *(
            (plan_date, marks("On hand", r["expiry_date"] and f"expires {r['expiry_date']}"), r["on_hand"])
            for r in rows("stock_lots")
        ),
        *(
            (
                r["expected_date"],
                marks(
                    "Open order",
                    r["order_id"],
                    r["overdue"] and "overdue",
                    r["estimated"] and "date estimated",
                ),
                r["quantity"],
            )
            for r in rows("incoming")
        ),
        *(
            (r["due_date"], marks("Customer order", r["overdue"] and "overdue"), -r["quantity"])
            for r in rows("bookings")
        ),
        *(
            (
                r["due_date"],
                "Today's order" if r["today"] else f"Planned order, to place on {r['order_date']}",
                r["quantity"],
            )
            for r in rows("planned_orders")
        ),
        *((r["date"], r["entry"], -r["quantity"]) for r in rows("draws")),
        *(
            (
                r["from_date"] or plan_date,
                marks(f"Override: {r['kind']}", r["to_date"] and f"until {r['to_date']}", r["note"]),
                r["value"],
            )
            for r in rows("series_overrides")
        ),
    ]
    return [
        [str(day), text, number(units, 4)] for day, text, units in sorted(entries, key=lambda entry: entry[0])
    ]
