"""Today's reorder levels and orders, by the same code that was backtested."""

from dataclasses import replace
from typing import Literal

import numpy as np
import polars as pl

from restock.assets.economics import items_of
from restock.assets.forecasting import Champions
from restock.assets.keys import KEY, Calendar, counting, per_series
from restock.assets.outlook import Today
from restock.assets.policies import CODE
from restock.assets.position import opening_state, with_rows
from restock.assets.step import step
from restock.models.classes import contest_class
from restock.models.inventory.items import span
from restock.models.inventory.levels import with_shadow_prices
from restock.models.inventory.scenario import Situation
from restock.models.inventory.simulator import round_orders
from restock.models.outlook import Outlook
from restock.models.panel import Panel
from restock.models.policies.base import FALLBACK, MinMax
from restock.models.tournament.policies import Tuned, leagues


@step("plan")
def situation(
    today: Today,
    panel: Panel,
    item_terms: pl.DataFrame,
    sale_prices: pl.DataFrame,
    stock_lots: pl.DataFrame,
    incoming: pl.DataFrame,
    customer_orders: pl.DataFrame,
    timeline: pl.DataFrame,
    backdated: bool,
) -> Situation:
    """What the policies see on the plan date: costs, stock, open orders and the outlook."""
    calendar, items = Calendar.of(timeline), items_of(panel, item_terms, sale_prices)
    outlook = today.outlook.from_within(float(calendar.period.position(calendar.plan_date) % 1))
    state = opening_state(items, with_rows(stock_lots, item_terms), with_rows(incoming, item_terms), calendar)
    if customer_orders.height and not backdated:
        outlook = _with_bookings(outlook, counting(item_terms, customer_orders, "customer_orders"), calendar)
    return Situation(0, with_shadow_prices(items, outlook), state, outlook)


def _with_bookings(outlook: Outlook, booked: pl.DataFrame, calendar: Calendar) -> Outlook:
    """Booked orders consume their period's forecast. Overdue ones come on top of the first period's."""
    period, _, plan_date = calendar
    step = np.floor(period.position(booked["due_date"].to_numpy()) - period.position(plan_date)).astype(int)
    units = np.zeros((len(outlook.mean), outlook.mean.shape[1] + 2), np.float32)
    np.add.at(
        units,
        (booked["row"].to_numpy(), (step + 1).clip(0, units.shape[1] - 1)),
        booked["quantity"].to_numpy(),
    )
    mean = np.maximum(outlook.mean, units[:, 1:-1])
    mean[:, 0] += units[:, 0]
    return replace(outlook, mean=mean)


@step("plan", code=CODE)
def decisions(
    situation: Situation,
    trained_policies: dict[str, Tuned],
    policy_champions: Champions,
    panel: Panel,
    item_terms: pl.DataFrame,
    stock_lots: pl.DataFrame,
    incoming: pl.DataFrame,
    earlier_plans: pl.DataFrame,
    timeline: pl.DataFrame,
    missing_stock: Literal["hold", "zero"],
) -> pl.DataFrame:
    """For every series: its levels, what its policy would order today, and the figures behind that."""
    period, _, plan_date = Calendar.of(timeline)
    now, items, count = situation, situation.items, len(panel)
    league = leagues(contest_class(panel), items)
    places = policy_champions.places(league)
    policy, (wanted, reorder, up_to) = np.array(policy_champions.names, object)[places], np.zeros((3, count))
    for place, name in enumerate(policy_champions.names):
        if len(lanes := np.flatnonzero(places == place)):
            own, tuned = now.take(lanes), trained_policies[name]
            wanted[lanes], stood_in = tuned.policy.order(own, tuned.knobs(league[lanes]))
            levels = np.array(tuned.policy.levels(own, tuned.knobs(league[lanes])))
            plain = MinMax().levels(own, np.ones((1, len(lanes))))
            reorder[lanes], up_to[lanes] = np.where(np.isnan(levels), plain, levels).clip(0)
            policy[lanes[stood_in]] = FALLBACK
    open_orders = with_rows(incoming, item_terms)
    placed = per_series(open_orders.filter("placed_today"), count, pl.sum("quantity")).to_numpy()
    quantity = round_orders(items, now.state, np.round(wanted - placed, 6)) if placed.any() else wanted
    reorder, up_to = (
        np.where(now.outlook.counts, np.ceil(level - 1e-4) + 0.0, level) for level in (reorder, up_to)
    )

    earlier = item_terms.join(earlier_plans, on=KEY, how="left", nulls_equal=True, maintain_order="left")
    last_order = per_series(open_orders.filter(~pl.col("placed_today")), count, pl.max("order_date"), None)
    waited = (
        plan_date - pl.max_horizontal(pl.lit(earlier["last_review"]), pl.lit(last_order))
    ).dt.total_days()
    review = pl.lit(pl.Series(items["review"]))
    lead = pl.col("lead_time_days").ceil().cast(pl.Int64)
    counted = per_series(with_rows(stock_lots, item_terms), count, pl.sum("on_hand"), None)
    unconfirmed = (pl.lit(earlier["last_due"]) > plan_date) & (not timeline["open_orders_given"].item())
    holds = {
        "no row in stock": pl.lit(counted).is_null() & (missing_stock == "hold"),
        "no lead time given": pl.col("lead_time_assumed"),
        "an earlier plan's order may still be on its way, and there is no open_orders table": unconfirmed,
    }
    hold = pl.concat_str(
        [pl.when(test).then(pl.lit(why)) for why, test in holds.items()], separator="; ", ignore_nulls=True
    )
    return item_terms.select(
        *KEY,
        "supplier",
        policy=pl.Series(policy.tolist(), dtype=pl.String),
        reorder_point=pl.Series(np.minimum(reorder, items["capacity"])),
        order_up_to=pl.Series(np.minimum(np.maximum(up_to, reorder), items["capacity"])),
        reviewed=((review == 1) | (waited >= (review - 0.5) * period.days).fill_null(True))
        & (stock_lots.height > 0),
        order_date=pl.lit(plan_date),
        due_date=plan_date + pl.duration(days=lead),
        covers_until=plan_date + pl.duration(days=lead + (review * period.days).round().cast(pl.Int64) - 1),
        quantity=pl.Series(quantity.round(6) * item_terms["replaced_by"].is_null().to_numpy()),
        counted=counted,
        on_hand=pl.Series(now.state.on_hand),
        on_order=pl.Series(now.position - now.state.on_hand + placed),
        overdue=per_series(open_orders.filter("overdue"), count, pl.sum("quantity")),
        expected_demand=pl.Series(now.outlook.over(span(items))[0]),
        hold_reason=hold.replace("", None),
    ).with_columns(quantity=pl.col("quantity") * pl.col("reviewed"), held=pl.col("hold_reason").is_not_null())


@step("plan")
def reorder_levels(decisions: pl.DataFrame) -> pl.DataFrame:
    """When stock on hand plus on order is below the reorder point, order up to the upper level."""
    return decisions.select(*KEY, "reorder_point", "order_up_to", "policy")


@step("plan")
def orders(decisions: pl.DataFrame, item_terms: pl.DataFrame) -> pl.DataFrame:
    """What to order on the plan date, and why. A line with a `hold_reason` rests on a guess."""

    def units(value: str | pl.Expr) -> pl.Expr:
        exact = pl.col(value) if isinstance(value, str) else value
        return (exact.round(1) + 0.0).cast(pl.String).str.strip_suffix(".0")

    def note(test: pl.Expr, text: str, *values: pl.Expr) -> pl.Expr:
        return pl.when(test).then(pl.format(text, *values) if values else pl.lit(text))

    supply = pl.col("on_hand") + pl.col("on_order") + pl.col("quantity")
    reason = [
        pl.format(
            "{} on hand and {} on order, against {} expected to sell by {}. With this order the margin is {}.",
            *(units("on_hand"), units("on_order"), units("expected_demand"), "covers_until"),
            units(supply - pl.col("expected_demand")),
        ),
        note(pl.col("counted") < 0, "The stock count is negative ({}).", units("counted")),
        note(pl.col("overdue") > 0, "{} on order are overdue.", units("overdue")),
        note(
            pl.col("pack_size") != 1,
            "Packs of {}.",
            pl.col("pack_size").cast(pl.String).str.strip_suffix(".0"),
        ),
        note(pl.col("quantity") <= pl.col("min_order"), "This is the minimum order."),
        note(
            supply + pl.col("pack_size").fill_null(1e-6) > pl.col("max_stock"),
            "No more fits under max_stock.",
        ),
    ]
    terms = item_terms.select("description", "unit_cost", "pack_size", "min_order", "max_stock")
    return (
        decisions.hstack(terms)
        .filter(pl.col("quantity") > 0)
        .select(
            *(*KEY, "description", "supplier", "order_date", "due_date", "quantity"),
            value=(pl.col("quantity") * pl.col("unit_cost")).round(6),
            policy="policy",
            reason=pl.concat_str(reason, separator=" ", ignore_nulls=True),
            hold_reason="hold_reason",
            covers_until="covers_until",
        )
        .sort("supplier", *KEY, nulls_last=True)
    )
