"""The stock of each series on the morning of the plan date, by expiry date."""

from datetime import timedelta

import polars as pl

from restock.assets.common.keys import KEY, Calendar, join_quantities, numbered, of_row, with_rows
from restock.assets.common.step import step

RATE_DAYS = 28
"""Sales that are not recorded yet are taken to run at the rate of this many days before them."""


@step(publish=True)
def stock_lots(
    item_terms: pl.DataFrame,
    stock_as_of: pl.DataFrame,
    demand: pl.LazyFrame,
    receipts: pl.DataFrame,
    deliveries: pl.DataFrame,
    timeline: pl.DataFrame,
) -> pl.DataFrame:
    """Stock on the plan date by expiry date, with earlier counts rolled forward through sales and receipts."""
    plan_date = Calendar.of(timeline).plan_date
    lots = join_quantities(item_terms, stock_as_of, "stock")
    arrivals = (
        receipts if receipts.height else deliveries.rename({"received_date": "date"}).drop_nulls("date")
    )
    counts = lots.group_by("row").agg(pl.col("as_of").max()).filter(pl.col("as_of") < plan_date)
    # Only an earlier count and a shelf life need to know where the goods went.
    asked = pl.concat([item_terms["item"][counts["row"]], item_terms.drop_nulls("shelf_life_days")["item"]])
    arrivals = arrivals.filter(pl.col("item").is_in(asked.implode()) & (pl.col("date") < plan_date))
    arrivals = join_quantities(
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
