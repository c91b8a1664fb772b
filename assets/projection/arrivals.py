"""When the open orders may really arrive."""

import numpy as np
import polars as pl

from restock.assets.common.keys import Calendar, with_rows
from restock.assets.common.step import step
from restock.assets.planning.open_orders import delays_ahead
from restock.assets.planning.snapshot import PlanningSnapshot, arrival_slots
from restock.models.planning.projection import LateArrivals


@step()
def late_arrivals(
    snapshot: PlanningSnapshot, incoming: pl.DataFrame, item_terms: pl.DataFrame, timeline: pl.DataFrame
) -> LateArrivals:
    """The periods in which each open order may really come."""
    calendar, items = Calendar.of(timeline), snapshot.now.items
    orders = with_rows(incoming, item_terms).sort("row", maintain_order=True)
    days = delays_ahead(orders, item_terms, calendar.plan_date).parts()
    known = ~np.isnan(days[:, 0])
    orders, days = orders.filter(known), days[known]
    if not orders.height:
        return LateArrivals()
    slots, lanes = arrival_slots(items, orders, calendar), orders["row"].to_numpy().astype(np.int64)
    allowed = (orders["planned_date"] - orders["promised_date"]).dt.total_days().to_numpy()
    arrivals = slots[:, None] + np.rint((days - allowed[:, None]) / calendar.period.days).astype(np.int64)
    return LateArrivals(
        lanes,
        orders["quantity"].to_numpy(writable=True),
        slots,
        arrivals.clip(orders["overdue"].to_numpy()[:, None]),
    )
