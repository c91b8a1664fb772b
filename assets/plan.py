"""From the policies' proposals to today's orders: review days, holds, overrides, minimums and the budget."""

from collections.abc import Mapping
from datetime import date
from typing import Literal

import numpy as np
import polars as pl

from restock.assets.keys import KEY, Calendar, per_series
from restock.assets.overrides import overlaps
from restock.assets.position import of_row, with_rows
from restock.assets.reasons import money, reason
from restock.assets.situation import Morning, sendable
from restock.assets.step import step
from restock.models.allocation import CENT, Terms, settle
from restock.models.arrays import Floats
from restock.models.inventory.items import Items
from restock.models.inventory.simulator import round_orders

TOP_UP_DAYS = 183
"""The most demand that a top-up buys ahead."""


def _listed(tests: Mapping[str, pl.Expr]) -> pl.Expr:
    texts = [pl.when(test).then(pl.lit(why)) for why, test in tests.items()]
    return pl.concat_str(texts, separator="; ", ignore_nulls=True).replace("", None)


@step("plan")
def manual(series_overrides: pl.DataFrame, order_dates: pl.DataFrame, timeline: pl.DataFrame) -> pl.DataFrame:
    """For each series, the overrides that bear on today's order."""
    (period, _, today), kind = Calendar.of(timeline), pl.col("kind")
    # A forecast override names calendar periods, and a plan's period may lie across two of those.
    start = date.fromisoformat(str(period.start(period.index(today))))
    reach = of_row(order_dates["covers_until"]) + pl.duration(days=round(period.days) * (start < today))
    first = pl.when(kind == "forecast").then(start).otherwise(today)
    last = pl.when(kind == "forecast").then(reach).otherwise(of_row(order_dates["order_date"]))
    rows, count = series_overrides.filter(overlaps(first, last)), order_dates.height
    fixed = rows.filter(kind == "order")
    return pl.DataFrame(
        {
            "override": per_series(rows, count, kind.unique().sort().str.join(", "), None),
            "override_note": per_series(
                rows, count, pl.col("note").drop_nulls().unique(maintain_order=True).str.join("; "), None
            ).replace("", None),
            "stopped": per_series(rows, count, (kind == "stop").any(), False),
            "order_override": per_series(fixed, count, pl.last("value"), None),
            "open_ended": per_series(fixed, count, pl.last("to_date").is_null(), False),
        }
    )


@step("plan")
def reviews(
    plan_terms: pl.DataFrame,
    plan_items: Items,
    order_dates: pl.DataFrame,
    cover: pl.DataFrame,
    manual: pl.DataFrame,
    incoming: pl.DataFrame,
    earlier_plans: pl.DataFrame,
    timeline: pl.DataFrame,
    missing_stock: Literal["hold", "zero"],
    budget: float | None,
    stock_known: bool,
) -> pl.DataFrame:
    """Whether each series may be ordered today, when it is next reviewed, and what guess would hold its line."""
    period, _, plan_date = Calendar.of(timeline)
    open_orders = with_rows(
        incoming.filter(~pl.col("placed_today") & (pl.col("order_date") < plan_date)), plan_terms
    )
    rows = (
        plan_terms.join(earlier_plans, on=KEY, how="left", nulls_equal=True, maintain_order="left")
        .hstack([*manual, cover["counted"], order_dates["order_day"], order_dates["order_date"]])
        .with_columns(last_order=per_series(open_orders, len(plan_items), pl.max("order_date"), None))
    )
    review, fixed = pl.Series(plan_items["review"]), pl.col("order_override").is_not_null()
    wait = pl.duration(days=pl.lit((review - 0.5) * period.days).ceil().cast(pl.Int64))
    due = pl.when(review > 1).then(pl.max_horizontal("last_review", "last_order") + wait)
    guesses = {
        "no row in stock": pl.col("counted").is_null() & (missing_stock == "hold") & ~fixed,
        "no lead time given": pl.col("lead_time_assumed") & ~fixed,
        "no unit cost to count against the budget": pl.col("unit_cost").is_null()
        & (budget is not None)
        & ~fixed,
        "an earlier plan's order may still be on its way, and there is no open_orders table": (
            (pl.col("last_due") > plan_date) & (not timeline["open_orders_given"].item()) & ~fixed
        ),
        "this order override has no to_date, and the last plan already followed it": pl.col("open_ended")
        & (pl.col("last_override") == pl.col("order_override")),
    }
    return rows.select(
        stock_known=pl.lit(stock_known),
        projected=(pl.col("counted").is_not_null() | (missing_stock == "zero")) & stock_known,
        reviewed=pl.col("order_day") & ((due <= pl.col("order_date")).fill_null(True) | fixed) & stock_known,
        next_review=pl.max_horizontal(due, "order_date"),
        hold_reason=_listed(guesses),
    )


def _settle(lines: pl.DataFrame, morning: Morning, budget: float, longest: float) -> dict[str, pl.Series]:
    """Decide as if nothing were placed yet, then take off what is. So placing the orders leaves none."""
    now, after = sendable(morning.now), sendable(morning.placed)
    supplier = lines["supplier"].rank("dense").fill_null(0).cast(pl.Int64).to_numpy()
    ready = (lines["may_order"] & lines["hold_reason"].is_null()).to_numpy()
    fixed, placed = lines["order_override"].is_not_null().to_numpy(), lines["placed"].to_numpy()
    wanted, cost = lines["wanted"].to_numpy(), now.items["unit_cost"]
    free, minimum = ready & ~fixed & (cost > 0), np.zeros(supplier.max() + 1)
    minimum[supplier] = lines["min_order_value"].fill_null(0).to_numpy()
    # With a line of unknown value, the gap to the minimum is unknown too.
    minimum[supplier[ready & (wanted > 0) & np.isnan(cost)]] = 0
    terms = Terms(supplier, minimum, 0 * minimum, budget, longest)
    rounds = [settle(now, wanted * ready, free, terms)]
    quantity = np.where(ready, rounds[0].quantity, wanted)
    if placed.any():
        left = (quantity - placed).round(6).clip(0)
        left = np.where(fixed, left, round_orders(now.items, after.state, left))
        terms = terms._replace(spent=np.bincount(supplier, placed * np.nan_to_num(cost), len(minimum)))
        rounds.append(settle(after, left * ready, free, terms))
        quantity = np.where(ready, rounds[1].quantity, left)
    return {
        "top_up": pl.Series(np.sum([each.top_up for each in rounds], 0).round(6)),
        "cut": pl.Series(np.sum([each.cut for each in rounds], 0).round(6)),
        "waiting": pl.Series(np.any([each.waiting for each in rounds], 0)),
        "quantity": pl.Series(quantity.round(9) + 0.0),
    }


@step("plan", publish=True)
def decisions(
    morning: Morning,
    plan_terms: pl.DataFrame,
    order_dates: pl.DataFrame,
    cover: pl.DataFrame,
    proposals: pl.DataFrame,
    manual: pl.DataFrame,
    reviews: pl.DataFrame,
    timeline: pl.DataFrame,
    budget: float | None,
) -> pl.DataFrame:
    """For every series: what its policy proposed, what each rule made of that, and the reason in words."""
    terms = ("replaced_by", "unit_cost", "order_cost", "pack_size", "min_order", "max_stock")
    lines = order_dates.hstack(
        [*plan_terms.select(terms), *cover.drop(KEY, "early_gap"), *proposals, *manual, *reviews]
    )
    may_order = pl.col("reviewed") & ~pl.col("stopped") & pl.col("replaced_by").is_null()
    lines = lines.with_columns(
        may_order=may_order,
        wanted=pl.coalesce("order_override", "proposed") * may_order,
        expected_waste=pl.Series(_waste(morning)),
    )
    longest = TOP_UP_DAYS / Calendar.of(timeline).period.days
    lines = lines.with_columns(**_settle(lines, morning, np.inf if budget is None else budget, longest))
    sent = pl.col("quantity") * pl.col("hold_reason").is_null()
    value = ((sent + pl.col("placed")) * pl.col("unit_cost")).sum().over("supplier")
    below = pl.format("the known value is below the supplier's minimum of {}", money("min_order_value"))
    lines = lines.with_columns(
        pl.col("hold_reason").fill_null(
            pl.when((sent > 0) & (value < pl.col("min_order_value") - 100 * CENT)).then(below)
        ),
        # A series that was put off is looked at again by the next plan, not a whole review period later.
        deferred=(pl.col("wanted") > 0) & (pl.col("quantity") + pl.col("placed") == 0),
    )
    return lines.with_columns(reason=reason(), held=pl.col("hold_reason").is_not_null()).drop(
        *terms, "open_ended", "may_order", "wanted"
    )


def _waste(morning: Morning) -> Floats:
    """Of the smallest lot that can be bought, the units expected to expire, where that lot outlasts its life."""
    items, outlook = morning.now.items, morning.now.outlook
    lot = round_orders(items, morning.now.state, np.full(len(items), 1e-3))
    lanes, waste = (
        np.flatnonzero(lot > np.where(items["life"] > 0, outlook.over(items["life"])[0], np.inf)),
        0 * lot,
    )
    sells = outlook.take(lanes).quantiles_over(items["life"][lanes], (np.arange(64) + 0.5) / 64)
    waste[lanes] = (lot[lanes, None] - sells).clip(0).mean(1)
    return waste


@step("plan", publish=True)
def reorder_levels(decisions: pl.DataFrame) -> pl.DataFrame:
    """When stock on hand plus on order is below the reorder point, order up to the upper level."""
    return decisions.select(
        *KEY, pl.col("reorder_point", "order_up_to") * ~pl.col("stopped"), "policy", "override"
    )


@step("plan", publish=True)
def orders(decisions: pl.DataFrame, plan_terms: pl.DataFrame) -> pl.DataFrame:
    """What to order on the plan date, and why. A line with a `hold_reason` rests on a guess."""
    return (
        decisions.hstack(plan_terms.select("description", "unit_cost"))
        .filter(pl.col("quantity") > 0)
        .with_columns(value=(pl.col("quantity") * pl.col("unit_cost")).round(6))
        .select(
            *(*KEY, "description", "supplier", "order_date", "due_date", "quantity", "unit_cost", "value"),
            *("policy", "reason", "hold_reason", "covers_until", "override"),
        )
        .sort("supplier", *KEY, nulls_last=True)
    )
