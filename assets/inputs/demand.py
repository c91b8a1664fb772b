"""Demand per period, net of cancellations and returns."""

from restock.assets.errors import InputError
from restock.assets.inputs.parts import Part, union
from restock.assets.inputs.sql import millionths, one, same
from restock.assets.inputs.timeline import Timeline, start_sql

SERIES = ("item", "location")


def ignore_corrections(part: Part) -> None:
    """Among priced sales, a negative line at no price that undoes no free line corrects the stock."""
    if (
        "price" in part.layout.columns
        and part.count("quantity < 0 AND price = 0")
        and part.count("price > 0")
    ):
        free = f"SELECT 1 FROM {part.rows} free WHERE {same(SERIES, 'free', 'this')} AND free.price = 0 AND free.quantity = -this.quantity"
        part.ignore(
            f"quantity < 0 AND price = 0 AND NOT EXISTS ({free})", "negative at no price: a stock correction"
        )


def totals(parts: list[Part], timeline: Timeline, notes: list[tuple[str, str]]) -> str:
    """A query for the `demand` table."""
    db = parts[0].db
    columns = "item, location, date, quantity, price"
    # A period whose only row was rejected is unknown, not zero.
    lines = " UNION ALL ".join(
        [_lines(part, timeline) for part in parts]
        + [
            f"""SELECT item, location, date, NULL, NULL FROM {part.rejects}
            WHERE item IS NOT NULL AND date >= '{timeline.first_date}' AND date < '{timeline.plan_date}' AND quantity IS NULL"""
            for part in parts
            if part.rejected
        ]
    )
    least, most, dearest = one(
        db, f"SELECT min(quantity), max(abs(quantity)), max(price) FROM {union(parts, columns)}"
    )
    if least < 0 and (daily := [part for part in parts if part.spacing == "day"]):
        lines += f" UNION ALL {_cancellations(daily)}"
    value = millionths("quantity * price", "BIGINT" if most * (dearest or 0) < 1e12 else "HUGEINT")
    priced = "quantity > 0 AND price IS NOT NULL"
    query = f"""
        SELECT item, location, {timeline.start_sql("date")} AS date, sum({millionths("quantity")}) AS net,
            round(sum(CASE WHEN {priced} THEN {value} END) / nullif(sum(CASE WHEN {priced} THEN {millionths("quantity")} END), 0), 6) AS price
        FROM ({lines}) GROUP BY ALL"""
    if least < 0:
        db.execute(f"CREATE TABLE netted AS {query}")
        query = _carry_back(parts[0], notes)
    return f"SELECT item, location, date, net / 1e6 AS quantity, price FROM ({query})"


def _lines(part: Part, timeline: Timeline) -> str:
    if (part.spacing, timeline.period.name) != ("week", "month"):
        return f"SELECT item, location, date, quantity, price FROM {part.rows}"
    # A week that straddles two months is shared between them by its days.
    start = start_sql(timeline.spacing, "date")
    return f"""SELECT item, location, unnest([start, start + 6]) AS date, unnest([early, quantity - early]) AS quantity, price
        FROM (SELECT *, {start} AS start, round(quantity * least(7, last_day(start) - start + 1) / 7, 6) AS early FROM {part.rows})
        """


def _cancellations(parts: list[Part]) -> str:
    """Pairs of lines that move each negative line to the day of the latest sale of just that quantity."""
    rows = union(parts, "item, location, date, quantity")
    parts[0].db.execute(
        f"""CREATE TABLE cancellations AS
        WITH back AS (SELECT item, location, date, -quantity AS quantity FROM {rows} WHERE quantity < 0),
        sale AS (SELECT * FROM {rows} sale SEMI JOIN back ON {same((*SERIES, "quantity"), "sale", "back")})
        SELECT back.*, sale.date AS sold FROM back
        ASOF JOIN sale ON {same((*SERIES, "quantity"), "sale", "back")} AND back.date >= sale.date"""
    )
    return (
        "SELECT item, location, unnest([date, sold]), unnest([quantity, -quantity]), NULL FROM cancellations"
    )


def _carry_back(part: Part, notes: list[tuple[str, str]]) -> str:
    """Takes what a period's returns exceed its sales by from the periods before it, latest first."""
    db = part.db
    db.execute(
        f"""CREATE TABLE carried AS
        WITH running AS (
            SELECT *, sum(net) OVER (PARTITION BY item, location ORDER BY date) AS so_far FROM netted
            SEMI JOIN (FROM netted WHERE net < 0) short ON {same(SERIES, "netted", "short")}),
        kept AS (SELECT *, greatest(0, min(so_far) OVER (PARTITION BY item, location ORDER BY date DESC)) AS total FROM running)
        SELECT item, location, date, net AS before, price,
            CASE WHEN net IS NOT NULL THEN total - lag(total, 1, 0) OVER (PARTITION BY item, location ORDER BY date) END AS net
        FROM kept"""
    )
    (excess,) = one(db, "SELECT coalesce(sum(net) - sum(before), 0) / 1e6 FROM carried")
    if excess > one(db, "SELECT sum(greatest(net, 0)) / 1e6 FROM netted")[0]:
        raise InputError(
            f"{part.file}: most of the quantity is negative, and would count as returns. Export sales as positive "
            "numbers, or a ledger with its signs."
        )
    if excess:
        notes.append(
            (part.file, f"{excess:,.10g} returned units have no earlier sale in the data, and were left out.")
        )
    return f"""SELECT item, location, date, net, price FROM carried UNION ALL
        SELECT * FROM netted ANTI JOIN carried ON {same(SERIES, "netted", "carried")}"""
