"""Where each series stands on the morning of the plan date: on hand, on order and promised."""

from datetime import date, timedelta

import numpy as np
import polars as pl

from restock.assets.keys import KEY, Calendar, counting, numbered
from restock.assets.records import delay_days
from restock.assets.step import step
from restock.models.arrays import Array, Floats
from restock.models.delays.spread import Spread
from restock.models.inventory.items import DELAY_SHARES

RATE_DAYS = 28
"""Sales that are not recorded yet are taken to run at the rate of this many days before them."""


@step("stock", publish=True)
def stock_lots(
    item_terms: pl.DataFrame,
    known_stock: pl.DataFrame,
    demand: pl.LazyFrame,
    receipts: pl.DataFrame,
    deliveries: pl.DataFrame,
    timeline: pl.DataFrame,
) -> pl.DataFrame:
    """Stock on the plan date by expiry date, with earlier counts rolled forward through sales and receipts."""
    plan_date = Calendar.of(timeline).plan_date
    lots = counting(item_terms, known_stock, "stock")
    arrivals = (
        receipts if receipts.height else deliveries.rename({"received_date": "date"}).drop_nulls("date")
    )
    counts = lots.group_by("row").agg(pl.col("as_of").max()).filter(pl.col("as_of") < plan_date)
    # Only an earlier count and a shelf life need to know where the goods went.
    asked = pl.concat([item_terms["item"][counts["row"]], item_terms.drop_nulls("shelf_life_days")["item"]])
    arrivals = arrivals.filter(pl.col("item").is_in(asked.implode()) & (pl.col("date") < plan_date))
    arrivals = counting(
        item_terms, _where_bought(arrivals.select(*KEY, "date", "quantity"), item_terms), "receipts"
    )
    lots = lots.select("row", "on_hand", "expiry_date")
    if counts.height:
        sold = _sold_since(counts, demand, item_terms, timeline)
        since = arrivals.join(counts, on="row").filter(pl.col("date") >= pl.col("as_of"))
        lots = pl.concat([lots, since.select("row", on_hand="quantity")], how="diagonal")
        lots = lots.join(sold, on="row", how="left", maintain_order="left").sort(
            "row", "expiry_date", nulls_last=True, maintain_order=True
        )
        recorded = pl.col("recorded").fill_null(0)
        # An estimate can empty the shelf, but cannot make the count negative.
        estimated = (
            pl.col("estimated").fill_null(0).clip(0, (pl.sum("on_hand").over("row") - recorded).clip(0))
        )
        left = (pl.col("on_hand").cum_sum().over("row") - recorded - estimated).round(6)
        left = pl.when(pl.col("row").is_last_distinct()).then(left).otherwise(left.clip(0))
        lots = lots.with_columns(left=left).select(
            "row", "expiry_date", on_hand=pl.col("left") - pl.col("left").shift(fill_value=0).over("row")
        )
    lots = _dated_by_receipts(lots, arrivals, item_terms["shelf_life_days"])
    return (
        lots.join(numbered(item_terms), on="row")
        .select(*KEY, "on_hand", "expiry_date")
        .sort(*KEY, "expiry_date", "on_hand")
    )


def _sold_since(
    counts: pl.DataFrame, demand: pl.LazyFrame, item_terms: pl.DataFrame, timeline: pl.DataFrame
) -> pl.DataFrame:
    """The sales `recorded` since each count, and those `estimated` from their end to the plan date."""
    (period, first_date, plan_date), observed_until = Calendar.of(timeline), timeline["observed_until"].item()
    lately = max(period.first_day(period.index(observed_until - timedelta(RATE_DAYS))), first_date)
    earliest = min(period.first_day(period.index(counts["as_of"].min())), lately)
    sales = demand.filter(pl.col("date").is_between(earliest, observed_until, "left")).collect()
    sales = with_rows(sales, item_terms).join(counts, on="row")
    ends = pl.Series(period.start(period.index(sales["date"].to_numpy()) + 1)).clip(
        upper_bound=observed_until
    )
    # A count inside a period has that period's sales shared out evenly by day.
    share = ((pl.col("end") - pl.col("as_of")) / (pl.col("end") - pl.col("date"))).clip(0, 1)
    daily = pl.col("quantity").filter(pl.col("date") >= lately).sum() / (observed_until - lately).days
    unobserved = (plan_date - pl.first("as_of").clip(observed_until)).dt.total_days()
    return (
        sales.with_columns(end=ends)
        .group_by("row")
        .agg(recorded=(pl.col("quantity") * share).sum(), estimated=daily * unobserved)
    )


def _where_bought(arrivals: pl.DataFrame, item_terms: pl.DataFrame) -> pl.DataFrame:
    """What a supplier delivers with no location goes to the one place at which the item is bought."""
    sole = item_terms.filter(route="buy").unique("item", keep="none").select("item", bought_at="location")
    placed = arrivals.join(sole, on="item", how="left", maintain_order="left")
    return placed.with_columns(pl.col("location").fill_null(pl.col("bought_at"))).drop("bought_at")


def _dated_by_receipts(lots: pl.DataFrame, arrivals: pl.DataFrame, shelf_life: pl.Series) -> pl.DataFrame:
    """Perishable stock with no expiry date is taken to be the latest receipts, as far as those go."""
    life = of_row(shelf_life)
    undated = (
        lots.filter(pl.col("expiry_date").is_null() & life.is_not_null())
        .group_by("row")
        .agg(pl.col("on_hand").sum())
    )
    newest = (
        arrivals.filter(pl.col("quantity") > 0).join(undated, on="row").sort("row", "date", descending=True)
    )
    newer = (pl.col("quantity").cum_sum() - pl.col("quantity")).over("row")
    dated = newest.select(
        "row",
        on_hand=(pl.col("on_hand") - newer).clip(0, pl.col("quantity")),
        expiry_date=pl.col("date") + pl.duration(days=life.cast(pl.Int64)),
    ).filter(pl.col("on_hand") > 0)
    moved = pl.concat([lots, dated, dated.select("row", on_hand=-pl.col("on_hand"))], how="diagonal")
    return moved.group_by("row", "expiry_date").agg(pl.col("on_hand").sum().round(6))


@step("stock", publish=True)
def incoming(
    item_terms: pl.DataFrame,
    known_orders: pl.DataFrame,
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
    orders = known_orders.select(*KEY, *columns, delay_risk["probability_late"], new=new)
    orders = counting(item_terms, orders, "open_orders")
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


def delays_ahead(orders: pl.DataFrame, item_terms: pl.DataFrame, plan_date: date) -> Spread:
    """Days after its promised date at which each order comes, given its own risk and that it has not come yet."""
    terms = item_terms.select("delay_days", "usual_delay_days")[orders["row"]]
    # A lead time that was measured includes the usual delay, and a supplier's promise does not.
    unpromised = terms["usual_delay_days"].fill_null(0) * orders["due_date"].is_not_null()
    days = delay_days(terms) + unpromised.to_numpy()[:, None]
    waited = (plan_date - orders["promised_date"]).dt.total_days().cast(pl.Float64).to_numpy()
    usual = Spread(days, DELAY_SHARES * days.any(1, keepdims=True))
    return usual.given(orders["probability_late"].to_numpy(), waited)


@step("stock", publish=True)
def bookings(item_terms: pl.DataFrame, known_bookings: pl.DataFrame, timeline: pl.DataFrame) -> pl.DataFrame:
    """What customers have ordered, by series and due date."""
    booked = counting(item_terms, known_bookings, "customer_orders")
    return (
        booked.group_by("row", "due_date")
        .agg(pl.sum("quantity"))
        .join(numbered(item_terms), on="row")
        .select(*KEY, "due_date", "quantity", overdue=pl.col("due_date") < Calendar.of(timeline).plan_date)
        .sort(*KEY, "due_date")
    )


def with_rows(table: pl.DataFrame, item_terms: pl.DataFrame) -> pl.DataFrame:
    return table.join(numbered(item_terms), on=KEY, nulls_equal=True, maintain_order="left")


def of_row(by_series: pl.Series | Array) -> pl.Expr:
    """For a table that comes `with_rows`, the value of each row's series."""
    return pl.lit(pl.Series(by_series)).gather(pl.col("row"))


def periods_until(dates: pl.Series, calendar: Calendar) -> Floats:
    position = calendar.period.position
    return np.asarray((position(dates.to_numpy()) - position(calendar.plan_date)).round(9))
