"""What is on its way to each series, and what its customers have ordered."""

from datetime import date, timedelta

import polars as pl

from restock.assets.common.keys import KEY, Calendar, join_quantities, numbered, of_row
from restock.assets.common.step import step
from restock.assets.core.records import delay_days
from restock.models.delays.distribution import DelayDistribution
from restock.models.inventory.items import DELAY_SHARES


@step(publish=True)
def incoming(
    item_terms: pl.DataFrame,
    open_orders_as_of: pl.DataFrame,
    earlier_orders: pl.DataFrame,
    delay_risk: pl.DataFrame,
    order_dates: pl.DataFrame,
    timeline: pl.DataFrame,
) -> pl.DataFrame:
    """Open orders, each with the date on which it is expected and the one at which the policies count it.

    Those differ because safety stock allows for delays already. `unsure` marks those whose dates do not show
    whether they were placed today.
    """
    plan_date = Calendar.of(timeline).plan_date
    columns = ("quantity", "due_date", "order_date", "order_id", "issued")
    mark = pl.coalesce("order_id", *(pl.col(name).cast(pl.String) for name in ("due_date", "quantity")))
    mark = pl.concat_str(*KEY, mark, separator="\0", ignore_nulls=True)
    new = ~mark.is_in(earlier_orders.select(mark).to_series().implode())
    orders = open_orders_as_of.select(*KEY, *columns, delay_risk["probability_late"], new=new)
    orders = join_quantities(item_terms, orders, "open_orders")
    lead = of_row(item_terms["lead_time_days"]).ceil().cast(pl.Int64)
    due = pl.coalesce("due_date", pl.col("order_date") + pl.duration(days=lead))
    # What is overdue or undated is not on the shelf, and is taken to need half a lead time more.
    guess = plan_date + pl.duration(days=(lead // 2).clip(1))
    # An order with no order date, which the last plan did not have, is presumed to be today's unless it is due
    # sooner than that could be. It is `unsure` unless it is due just then.
    undated, asked = pl.col("order_date").is_null() & pl.col("new"), of_row(order_dates["due_date"])
    today = (pl.col("order_date") >= plan_date) | (
        undated & (pl.col("due_date") >= asked.clip(plan_date + timedelta(1)))
    )
    # It may be confirmed a little later than asked, but a call-off for much later is not today's order.
    cover = of_row(order_dates["covers_until"]) - plan_date + pl.duration(days=1)
    soon = due - pl.col("order_date").fill_null(plan_date) <= cover * 2
    orders = orders.filter(pl.col("quantity") > 0).with_columns(
        promised_date=due,
        planned_date=pl.when(due >= plan_date).then(due).otherwise(guess),
        estimated=(due < plan_date).fill_null(True),
        overdue=(due < plan_date).fill_null(False),
        placed_today=(today & soon).fill_null(False),
        unsure=undated & pl.col("due_date").ne_missing(asked),
    )
    delay = pl.lit(delays_ahead(orders, item_terms, plan_date).quantile(0.5)).fill_nan(None)
    likely = (due + pl.duration(days=delay.clip(0).round().cast(pl.Int64))).clip(
        lower_bound=plan_date + pl.duration(days=pl.col("overdue").cast(pl.Int64))
    )
    return (
        orders.with_columns(
            expected_date=pl.coalesce(likely, "planned_date"),
            planned_date=pl.min_horizontal(likely, "planned_date"),
        )
        .drop("item")
        .join(numbered(item_terms), on="row", maintain_order="left")
        .select(
            *KEY,
            *columns,
            "promised_date",
            "planned_date",
            "expected_date",
            "probability_late",
            "estimated",
            "overdue",
            "placed_today",
            "unsure",
        )
    )


def delays_ahead(orders: pl.DataFrame, item_terms: pl.DataFrame, plan_date: date) -> DelayDistribution:
    """Days after its promised date at which each order comes, given its own risk and that it has not come yet."""
    terms = item_terms.select("delay_days", "usual_delay_days")[orders["row"]]
    # A lead time that was measured includes the usual delay, and a supplier's promise does not.
    unpromised = terms["usual_delay_days"].fill_null(0) * orders["due_date"].is_not_null()
    days = delay_days(terms) + unpromised.to_numpy()[:, None]
    waited = (plan_date - orders["promised_date"]).dt.total_days().cast(pl.Float64).to_numpy()
    usual = DelayDistribution(days, DELAY_SHARES * days.any(1, keepdims=True))
    return usual.given(orders["probability_late"].to_numpy(), waited)


@step(publish=True)
def bookings(
    item_terms: pl.DataFrame, customer_orders_as_of: pl.DataFrame, timeline: pl.DataFrame
) -> pl.DataFrame:
    """What customers have ordered, by series and due date."""
    booked = join_quantities(item_terms, customer_orders_as_of, "customer_orders")
    return (
        booked.group_by("row", "due_date")
        .agg(pl.sum("quantity"))
        .join(numbered(item_terms), on="row")
        .select(*KEY, "due_date", "quantity", overdue=pl.col("due_date") < Calendar.of(timeline).plan_date)
        .sort(*KEY, "due_date")
    )
