"""Demand per period, net of cancellations and returns."""

from restock.assets.common.keys import Calendar
from restock.assets.ingest.assembly import returns
from restock.assets.ingest.assembly.data_span import spacing, start_sql
from restock.assets.ingest.parsing.parts import SERIES, Part, union
from restock.assets.ingest.parsing.sql import millionths, one, same, stacked
from restock.models.numerics.periods import Period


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
            SELECT booked.* REPLACE (net + coalesce(moved, 0) AS net), net AS booked,
                net + coalesce(moved_in_time, 0) AS as_booked
            FROM ({query}) booked LEFT JOIN ({returns.cancellations(parts, period)}) moves
                ON {same((*SERIES, "date"), "booked", "moves")}"""
        )
        query = returns.carry_back(parts[0])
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
