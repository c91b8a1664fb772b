"""From the policies' proposals to today's orders: overrides, minimums, the budget, and what is already placed."""

import numpy as np
import polars as pl

from restock.assets.common.keys import KEY, Calendar
from restock.assets.common.step import step
from restock.assets.core.routes import BOUGHT, VALUE
from restock.assets.planning import holds
from restock.assets.planning.reasons import rationing, reason
from restock.assets.planning.reviews import MAY_ORDER
from restock.assets.planning.second_opinion import plain_order
from restock.assets.planning.snapshot import PlanningSnapshot, sendable
from restock.assets.planning.transfers import OF_SOURCE
from restock.models.inventory.simulator import round_orders
from restock.models.numerics.arrays import Floats
from restock.models.planning.allocation import CENT, Terms, allocate

TOP_UP_DAYS = 183
"""The most demand that a top-up buys ahead."""
SAME = 0.05
"""An entered order may differ from the proposal by this share, as when a planner rounds it."""
DOUBTFUL = (pl.col("maybe_placed") * pl.col("unit_cost")).filter(BOUGHT).sum()


def _allocate(
    lines: pl.DataFrame, snapshot: PlanningSnapshot, budget: float, longest: float
) -> dict[str, pl.Series]:
    """Decide as if nothing were placed yet, then take off what is. So placing the orders leaves none.

    `whole` is the first decision.
    """
    now, after = sendable(snapshot.now), sendable(snapshot.placed)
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
    rounds = [allocate(now, wanted * ready, free, terms)]
    quantity = whole = np.where(ready, rounds[0].quantity, wanted)
    if placed.any():
        left = (quantity - placed).round(6).clip(0)
        left = np.where(fixed, left, round_orders(now.items, after.state, left))
        terms = terms._replace(
            spent=np.bincount(supplier, placed * bought * np.nan_to_num(cost), len(minimum))
        )
        rounds.append(allocate(after, left * ready, free, terms))
        quantity = np.where(ready, rounds[1].quantity, left)
    quantity = np.where(lines["route"] == "transfer", lines["transfer"], quantity)
    return {
        "whole": pl.Series(
            np.where(lines["route"] == "transfer", wanted - lines["rationed"].to_numpy(), whole)
        ),
        "top_up": pl.Series(np.sum([each.top_up for each in rounds], 0).round(6)),
        "cut": pl.Series(np.sum([each.cut for each in rounds], 0).round(6)),
        "waiting": pl.Series(np.any([each.waiting for each in rounds], 0)),
        "quantity": pl.Series(quantity.round(9) + 0.0),
    }


def _match_placed(lines: pl.DataFrame) -> pl.DataFrame:
    """An order of about today's quantity settles its line. One of another that was only presumed today's holds it."""
    same = (pl.col("placed") - pl.col("whole")).abs() <= SAME * pl.col("whole")
    other = (pl.col("presumed") > 0) & ~same
    placed = pl.col("placed") - pl.col("presumed") * other
    left = (pl.col("whole") - placed).clip(0)
    settled = same & (pl.col("placed") > 0) & pl.col("order_override").is_null()
    return lines.with_columns(
        pl.col("hold_reason").fill_null(pl.when(other & (left > 0)).then(pl.lit(holds.MAYBE_ENTERED))),
        quantity=pl.when(other).then(left).when(settled).then(0.0).otherwise("quantity"),
        placed=placed,
    )


@step(publish=True)
def decisions(
    snapshot: PlanningSnapshot,
    plan_terms: pl.DataFrame,
    order_dates: pl.DataFrame,
    cover: pl.DataFrame,
    proposals: pl.DataFrame,
    todays_overrides: pl.DataFrame,
    reviews: pl.DataFrame,
    flows: pl.DataFrame,
    usage: pl.DataFrame,
    assignment: pl.DataFrame,
    timeline: pl.DataFrame,
    budget: float | None,
) -> pl.DataFrame:
    """For every series: what its policy proposed, what each rule made of that, and the reason in words."""
    terms = ["replaced_by", "unit_cost", "order_cost", "pack_size", "min_order", "max_stock"]
    terms += ["component", "supplies", "includes_usage"]
    aside = usage.hstack([*flows.select("own_share", "recorded_to_used"), assignment["adjusted"]])
    lines = order_dates.hstack(
        [
            *plan_terms.select(terms),
            *cover.drop(KEY, "early_gap"),
            *proposals,
            *todays_overrides,
            *reviews,
            *aside,
        ]
    )
    lines = lines.with_columns(
        may_order=MAY_ORDER,
        rationing=rationing(),
        wanted=pl.coalesce("order_override", "proposed") * MAY_ORDER,
        expected_waste=pl.Series(_waste(snapshot)),
        plain_order=plain_order(),
    )
    lines = lines.with_columns(unusual=holds.UNUSUAL).with_columns(hold_reason=holds.of_the_order())
    longest = TOP_UP_DAYS / Calendar.of(timeline).period.days
    allocated = _allocate(lines, snapshot, np.inf if budget is None else budget, longest)
    if budget is not None and (doubt := lines.select(DOUBTFUL).item()):
        if_spent = _allocate(lines, snapshot, budget - doubt, longest)
        over_budget = allocated["quantity"] > if_spent["quantity"]
        lines = lines.with_columns(
            pl.col("hold_reason").fill_null(pl.when(over_budget).then(pl.lit(holds.MAYBE_SPENT)))
        )
    lines = _match_placed(lines.with_columns(**allocated))
    sent = pl.col("quantity") * pl.col("hold_reason").is_null()
    value = ((sent + pl.col("placed")) * pl.col("unit_cost")).sum().over("supplier")
    lines = lines.with_columns(
        pl.col("hold_reason").fill_null(
            pl.when((sent > 0) & (value < pl.col("min_order_value") - 100 * CENT)).then(holds.BELOW_MINIMUM)
        ),
        # A series that was put off is looked at again by the next plan, not a whole review period later.
        deferred=(pl.col("wanted") + pl.col("netted") > 0) & (pl.col("quantity") + pl.col("placed") == 0),
    )
    return lines.with_columns(reason=reason(), held=pl.col("hold_reason").is_not_null()).drop(
        *(*terms, *aside.columns, *OF_SOURCE, "open_ended", "may_order", "wanted", "whole", "transfer"),
        *("maybe_placed", "presumed", "repeats_undated"),
    )


def _waste(snapshot: PlanningSnapshot) -> Floats:
    """Of the smallest lot that can be bought, the units expected to expire, where that lot outlasts its life."""
    items, distribution = snapshot.now.items, snapshot.now.distribution
    lot = round_orders(items, snapshot.now.state, np.full(len(items), 1e-3))
    lanes = np.flatnonzero(lot > np.where(items["life"] > 0, distribution.over(items["life"])[0], np.inf))
    waste = 0 * lot
    sells = distribution.take(lanes).quantiles_over(items["life"][lanes], (np.arange(64) + 0.5) / 64)
    waste[lanes] = (lot[lanes, None] - sells).clip(0).mean(1)
    return waste


@step(publish=True)
def reorder_levels(decisions: pl.DataFrame) -> pl.DataFrame:
    """When stock on hand plus on order is below the reorder point, order up to the upper level."""
    return decisions.select(*KEY, "reorder_point", "order_up_to", "policy", "override")


@step(publish=True)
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
