"""The exceptions about deliveries: open orders that may be late, and lead times that are too short."""

import polars as pl

from restock.assets.common.keys import KEY, Calendar, join_attributes, of_row, per_series, with_rows
from restock.assets.common.step import step
from restock.assets.core.purchases import TOOK
from restock.assets.monitoring.exceptions import flag, loss
from restock.assets.planning.open_orders import delays_ahead
from restock.assets.planning.reasons import units
from restock.assets.planning.snapshot import PlanningSnapshot

col = pl.col
WORRYING, USUAL_DAYS_LATE = 0.25, 7.0
FEWEST_TIMED, OFF_BY_DAYS, OFF_BY_SHARE = 3, 3, 0.25


@step(family="flags", member="late_orders")
def late_orders(
    snapshot: PlanningSnapshot,
    incoming: pl.DataFrame,
    cover: pl.DataFrame,
    item_terms: pl.DataFrame,
    timeline: pl.DataFrame,
) -> pl.DataFrame:
    """Open orders that may well be late, where stock would not last until they came."""
    calendar, items = Calendar.of(timeline), snapshot.now.items
    orders = with_rows(incoming, item_terms).sort("row", "planned_date", "order_id", "quantity")
    delay = delays_ahead(orders.with_columns(probability_late=1.0), item_terms, calendar.plan_date)
    orders = orders.with_columns(
        days=pl.Series(delay.quantile(0.5)).fill_nan(USUAL_DAYS_LATE).ceil(),
        until_due=(col("planned_date") - calendar.plan_date).dt.total_days(),
        supply=of_row(cover["on_hand"] - cover["backlog"])
        + (col("quantity").cum_sum() - col("quantity")).over("row"),
        loss=of_row(loss(items)),
    )
    distribution = snapshot.now.distribution.take(orders["row"].to_numpy())
    until_due = orders["until_due"].to_numpy()
    by_due, by_then = (
        distribution.over(days / calendar.period.days)[0]
        for days in (until_due, until_due + orders["days"].to_numpy())
    )
    spare = (col("supply") - by_due).clip(0)
    orders = orders.with_columns(
        short=pl.min_horizontal("quantity", pl.lit(by_then - by_due) - spare).round(6)
    )
    return flag(
        orders,
        "likely_late",
        (col("probability_late") >= WORRYING)
        & (col("short") >= 1)
        & ~col("estimated")
        & ~col("placed_today")
        & of_row(cover["counted"]).is_not_null(),
        col("short") * col("probability_late"),
        "loss",
        pl.format(
            "Confirm {} ({} units), due on {}: it has a {}% chance of coming late. "
            "{} days late, it leaves stock about {} short.",
            pl.format("order {}", "order_id").fill_null("the order"),
            units("quantity", 4),
            "planned_date",
            units(col("probability_late") * 100, 0),
            units("days"),
            units("short"),
        ),
    )


@step(family="flags", member="short_lead_times")
def short_lead_times(
    purchases: pl.DataFrame, item_terms: pl.DataFrame, lead_times: pl.DataFrame, cover: pl.DataFrame
) -> pl.DataFrame:
    """Series whose latest deliveries took clearly longer than the plan allows, even if they came as promised."""
    timed = purchases.filter(TOOK.is_not_null()).select(*KEY, "order_date", "received_date")
    rows = join_attributes(item_terms, timed).sort("received_date", "order_date")
    took = pl.when(pl.len() >= FEWEST_TIMED).then(TOOK.tail(10).median())
    facts = (
        item_terms.select(*KEY, "unit_cost", "review_days", demand=cover["expected_demand"])
        .with_columns(took=per_series(rows, item_terms.height, took, None))
        .join(lead_times, on=KEY, nulls_equal=True)
        .with_columns(gap=col("took") - pl.coalesce("q95", "lead_time_days"))
    )
    return flag(
        facts,
        "lead_time",
        (col("gap") >= OFF_BY_DAYS)
        & (col("gap") >= OFF_BY_SHARE * col("lead_time_days"))
        & (col("demand") > 0),
        col("demand") * col("gap") / (col("lead_time_days") + col("review_days")),
        "unit_cost",
        pl.format(
            "Its latest deliveries took about {} days from the order, and lead_time_days is {}. Check it in items.",
            units("took", 0),
            units("lead_time_days"),
        ),
    )
