"""From the policies' proposals to today's orders: overrides, minimums, the budget, and what is already placed."""

import numpy as np
import polars as pl

from restock.assets.keys import KEY, Calendar
from restock.assets.reasons import money, rationing, reason
from restock.assets.reviews import MAY_ORDER
from restock.assets.routes import BOUGHT, VALUE
from restock.assets.situation import Morning, sendable
from restock.assets.step import step
from restock.assets.transfers import OF_SOURCE
from restock.models.allocation import CENT, Terms, settle
from restock.models.arrays import Floats
from restock.models.inventory.simulator import round_orders

TOP_UP_DAYS = 183
"""The most demand that a top-up buys ahead."""
DOUBTFUL = (pl.col("maybe_placed") * pl.col("unit_cost")).filter(BOUGHT).sum()


def _settle(lines: pl.DataFrame, morning: Morning, budget: float, longest: float) -> dict[str, pl.Series]:
    """Decide as if nothing were placed yet, then take off what is. So placing the orders leaves none."""
    now, after = sendable(morning.now), sendable(morning.placed)
    supplier = lines["supplier"].rank("dense").fill_null(0).cast(pl.Int64).to_numpy()
    bought = (lines["route"] == "buy").to_numpy()
    ready = (lines["may_order"] & lines["hold_reason"].is_null()).to_numpy() & bought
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
        terms = terms._replace(
            spent=np.bincount(supplier, placed * bought * np.nan_to_num(cost), len(minimum))
        )
        rounds.append(settle(after, left * ready, free, terms))
        quantity = np.where(ready, rounds[1].quantity, left)
    quantity = np.where(lines["route"] == "transfer", lines["transfer"], quantity)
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
    flows: pl.DataFrame,
    timeline: pl.DataFrame,
    budget: float | None,
) -> pl.DataFrame:
    """For every series: what its policy proposed, what each rule made of that, and the reason in words."""
    terms = ["replaced_by", "unit_cost", "order_cost", "pack_size", "min_order", "max_stock"]
    terms += ["component", "supplies", "includes_usage"]
    usage = flows.select("own_share", "recorded_to_used")
    lines = order_dates.hstack(
        [*plan_terms.select(terms), *cover.drop(KEY, "early_gap"), *proposals, *manual, *reviews, *usage]
    )
    lines = lines.with_columns(
        may_order=MAY_ORDER,
        rationing=rationing(),
        wanted=pl.coalesce("order_override", "proposed") * MAY_ORDER,
        expected_waste=pl.Series(_waste(morning)),
    )
    longest = TOP_UP_DAYS / Calendar.of(timeline).period.days
    settled = _settle(lines, morning, np.inf if budget is None else budget, longest)
    if budget is not None and (doubt := lines.select(DOUBTFUL).item()):
        over = settled["quantity"] > _settle(lines, morning, budget - doubt, longest)["quantity"]
        why = "open orders with no order_date may have used today's budget"
        lines = lines.with_columns(pl.col("hold_reason").fill_null(pl.when(over).then(pl.lit(why))))
    lines = lines.with_columns(**settled)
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
        *terms, *usage.columns, *OF_SOURCE, "open_ended", "may_order", "wanted", "transfer", "maybe_placed"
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
    """What to order on the plan date, and why. A line with a `hold_reason` rests on a guess.

    Only a purchase has a supplier and a value.
    """
    return (
        decisions.hstack(plan_terms.select("description", "unit_cost"))
        .filter(pl.col("quantity") > 0)
        .with_columns(value=VALUE)
        .select(
            *(*KEY, "description", "supplier", "order_date", "due_date", "quantity", "unit_cost", "value"),
            *("policy", "reason", "hold_reason", "covers_until", "override", "route", "source"),
        )
        .sort("route", "supplier", "source", *KEY, nulls_last=True)
    )
