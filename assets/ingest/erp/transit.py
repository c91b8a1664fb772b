"""Goods that have left one plant and not yet reached the other, from a ledger that posts both steps."""

from datetime import date

from restock.assets.ingest.erp.movements import IN_TRANSIT
from restock.assets.ingest.parsing.parts import Part, union
from restock.assets.ingest.parsing.sql import millionths


def open_transfers(ledgers: list[Part], as_of: date | None) -> list[Part]:
    """What is still on its way to each location, as open orders."""
    if not (
        sending := [part for part in ledgers if not part.signs_lost and part.count(f"kind = '{IN_TRANSIT}'")]
    ):
        return []
    # An arrival cannot clear more than is on its way: the rest came from suppliers, or left before the export starts.
    query = f"""
        WITH days AS (
                SELECT item, location, order_id, date,
                    sum({millionths(f"if(kind = '{IN_TRANSIT}', quantity, -quantity)")}) AS moved
                FROM {union(ledgers, "item, location, order_id, date, kind, quantity, arrives")}
                WHERE (kind = '{IN_TRANSIT}' OR arrives) AND date < '{as_of or date.max}' GROUP BY ALL),
            running AS (
                SELECT *, sum(moved) OVER (PARTITION BY item, location, order_id ORDER BY date) AS total FROM days)
        SELECT item, location, order_id, true AS issued, max(date) FILTER (moved > 0) AS order_date,
            (sum(moved) - least(0, min(total))) / 1e6 AS quantity
        FROM running GROUP BY item, location, order_id HAVING sum(moved) > least(0, min(total))"""
    part = Part.create(sending[-1].db, sending[-1].layout, "open_orders", query)
    part.aside = True
    return [part] * bool(part.read)
