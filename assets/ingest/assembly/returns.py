"""Netting cancellations and returns off the sales."""

import polars as pl

from restock.assets.common.errors import InputError
from restock.assets.ingest.assembly.data_span import start_sql
from restock.assets.ingest.parsing.parts import SERIES, Part, union
from restock.assets.ingest.parsing.sql import Db, millionths, one, same
from restock.models.numerics.periods import Period


def cancellations(parts: list[Part], period: Period) -> str:
    """What each period gains when negative lines move to the latest sale of just their quantity.

    `moved_in_time` is the part of that which was known when the period ended.
    """
    daily = [part.spacing == "day" for part in parts]
    rows = f"(FROM {union(parts, 'item, location, date, quantity')} WHERE {daily}[part + 1])"
    # Numbering each series and quantity keeps the text out of the costly join by date.
    parts[0].db.execute(
        f"""CREATE TABLE back AS
        SELECT item, location, date, -quantity AS quantity,
            dense_rank() OVER (ORDER BY item, location, quantity)::INTEGER AS key
        FROM {rows} WHERE quantity < 0;

        CREATE TABLE sale AS SELECT key, line.date FROM {rows} line
        JOIN (SELECT key, item, location, quantity, max(date) AS last FROM back GROUP BY ALL) wanted
            ON {same((*SERIES, "quantity"), "line", "wanted")} AND line.date <= last;

        CREATE TABLE matched AS SELECT back.*, sale.date AS sold
        FROM back ASOF JOIN sale ON back.key = sale.key AND back.date >= sale.date"""
    )
    # No sale is cancelled twice.
    return f"""
        WITH sales AS (
                SELECT key, date AS sold, count(*) AS lines FROM sale
                SEMI JOIN matched ON sale.key = matched.key AND sale.date = matched.sold GROUP BY ALL),
            once AS (
                FROM matched JOIN sales USING (key, sold)
                QUALIFY row_number() OVER (PARTITION BY key, sold ORDER BY date) <= lines),
            legs AS (
                SELECT item, location, unnest([date, sold]) AS day, unnest([quantity, -quantity]) AS units,
                    {start_sql(period, "date")} AS returned
                FROM once)
        SELECT item, location, {start_sql(period, "day")} AS date, sum({millionths("units")}) AS moved,
            sum({millionths("units")}) FILTER (returned <= day) AS moved_in_time
        FROM legs GROUP BY ALL"""


def carry_back(part: Part) -> str:
    """Takes what a period's returns exceed its sales by from the periods before it, latest first.

    Returns of sales from before the history are given back to the running total, which is then kept from
    ever falling.
    """
    db = part.db
    series = "PARTITION BY item, location ORDER BY date"
    db.execute(
        f"""CREATE TABLE carried AS
        WITH running AS (
                SELECT *, sum(net) OVER ({series}) AS so_far, sum(booked) OVER ({series}) AS booked_so_far
                FROM netted SEMI JOIN (FROM netted WHERE net < 0) short ON {same(SERIES, "netted", "short")}),
            floored AS (SELECT *, so_far - least(0, min(booked_so_far) OVER ({series})) AS sold FROM running),
            kept AS (SELECT *, greatest(0, min(sold) OVER ({series} DESC)) AS total FROM floored)
        SELECT item, location, date, booked, as_booked, price,
            if(net NOTNULL, total - lag(total, 1, 0) OVER ({series}), NULL) AS net
        FROM kept"""
    )
    (excess,) = one(db, "SELECT coalesce(sum(net) - sum(booked), 0) / 1e6 FROM carried")
    if excess > one(db, "SELECT sum(greatest(booked, 0)) / 1e6 FROM netted")[0]:
        raise InputError(
            f"{part.file}: most of the quantity would count as returns. Export sales as positive numbers, "
            "or a ledger with its minus signs."
        )
    if excess:
        part.notes.append(f"{excess:,.10g} returned units had no earlier sale, and were left out.")
    columns = "item, location, date, net, as_booked, price"
    db.execute(
        f"""CREATE VIEW restated AS SELECT {columns} FROM carried UNION ALL
        SELECT {columns} FROM netted ANTI JOIN carried ON {same(SERIES, "netted", "carried")}"""
    )
    return "FROM restated"


def restatements(db: Db) -> pl.DataFrame:
    """The periods that later returns have changed, each with its quantity as known when it ended."""
    if not one(db, "SELECT count(*) FROM duckdb_views() WHERE view_name = 'restated'")[0]:
        return pl.DataFrame(
            schema=dict.fromkeys(SERIES, pl.String) | {"date": pl.Date, "as_booked": pl.Float64}
        )
    changed: pl.DataFrame = db.sql(
        """SELECT item, location, date, greatest(as_booked, 0) / 1e6 AS as_booked FROM restated
        WHERE net <> greatest(restated.as_booked, 0) ORDER BY ALL"""
    ).pl()
    return changed
