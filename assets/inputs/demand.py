"""Demand per period, net of cancellations and returns."""

from restock.assets.errors import InputError
from restock.assets.inputs.parts import SERIES, Part, union
from restock.assets.inputs.sql import millionths, one, same, stacked
from restock.assets.inputs.timeline import spacing, start_sql
from restock.assets.keys import Calendar
from restock.models.periods import Period


def totals(parts: list[Part], timeline: Calendar) -> str:
    """The query for the `demand` table."""
    db, period = parts[0].db, timeline.period
    lines = [_lines(part, period) for part in parts]
    # A period whose only row could not be read is unknown, not zero.
    unread = f"quantity IS NULL AND date >= '{timeline.first_date}' AND date < '{timeline.plan_date}'"
    lines += [
        f"SELECT item, location, date, NULL, NULL FROM {part.rejects} WHERE item NOTNULL AND {unread}"
        for part in parts
        if part.rejected
    ]
    extremes = "coalesce(min(quantity), 0), coalesce(max(abs(quantity)) * max(price), 0)"
    least, dearest = one(db, f"SELECT {extremes} FROM {union(parts, 'quantity, price')}")
    value = millionths("quantity * price", "BIGINT" if dearest < 1e12 else "HUGEINT")
    priced = "units > 0 AND price NOTNULL"
    query = f"""
        SELECT item, location, {start_sql(period, "date")} AS date, sum(units) AS net,
            round(sum(if({priced}, {value}, NULL)) / sum(if({priced}, units, NULL)), 6) AS price
        FROM (SELECT *, {millionths("quantity")} AS units FROM {stacked(db, lines)}) GROUP BY ALL"""
    if least < 0:
        db.execute(
            f"""CREATE TABLE netted AS
            SELECT booked.* REPLACE (net + coalesce(moved, 0) AS net), net AS booked
            FROM ({query}) booked LEFT JOIN ({_cancellations(parts, period)}) moves
                ON {same((*SERIES, "date"), "booked", "moves")}"""
        )
        query = _carry_back(parts[0])
    return f"SELECT item, location, date, net / 1e6 AS quantity, price FROM ({query})"


def _lines(part: Part, period: Period) -> str:
    if (part.spacing, period.name) != ("week", "month"):
        return f"SELECT item, location, date, quantity, price FROM {part.rows}"
    # A week that straddles two months is shared between them by its days.
    return f"""
        SELECT item, location, unnest([start, start + 6]) AS date,
            unnest([early, quantity - early]) AS quantity, price
        FROM (
            SELECT *, {start_sql(spacing(part), "date")} AS start,
                round(quantity * least(7, last_day(start) - start + 1) / 7, 6) AS early
            FROM {part.rows})"""


def _cancellations(parts: list[Part], period: Period) -> str:
    """What each period gains when negative lines move to the latest sale of just their quantity."""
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
                SELECT item, location, unnest([date, sold]) AS day, unnest([quantity, -quantity]) AS units
                FROM once)
        SELECT item, location, {start_sql(period, "day")} AS date, sum({millionths("units")}) AS moved
        FROM legs GROUP BY ALL"""


def _carry_back(part: Part) -> str:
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
        SELECT item, location, date, booked, price,
            if(net NOTNULL, total - lag(total, 1, 0) OVER ({series}), NULL) AS net
        FROM kept"""
    )
    (excess,) = one(db, "SELECT coalesce(sum(net) - sum(booked), 0) / 1e6 FROM carried")
    if excess > one(db, "SELECT sum(greatest(net, 0)) / 1e6 FROM netted")[0]:
        raise InputError(
            f"{part.file}: most of the quantity would count as returns. Export sales as positive numbers, "
            "or a ledger with its minus signs."
        )
    if excess:
        part.notes.append(f"{excess:,.10g} returned units had no earlier sale, and were left out.")
    return f"""SELECT item, location, date, net, price FROM carried UNION ALL
        SELECT item, location, date, net, price FROM netted ANTI JOIN carried ON {same(SERIES, "netted", "carried")}"""
