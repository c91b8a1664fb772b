"""The exceptions about timing: stock that will run out, and open orders to expedite, chase or postpone."""

import numpy as np
import polars as pl

from restock.assets.common.keys import KEY, Calendar, of_row, periods_until, with_rows
from restock.assets.common.step import step
from restock.assets.monitoring.exceptions import flag
from restock.assets.planning.reasons import units, when
from restock.assets.planning.snapshot import PlanningSnapshot, arrival_slots
from restock.assets.planning.suppliers import period_starts
from restock.models.inventory.items import protection_interval
from restock.models.inventory.simulator import SHORT
from restock.models.planning.projection import Projection

LIKELY, POSTPONE_DAYS = 0.5, 28
col = pl.col


def _shortages(
    facts: pl.DataFrame,
    orders: pl.DataFrame,
    inventory_paths: Projection,
    snapshot: PlanningSnapshot,
    calendar: Calendar,
) -> list[pl.DataFrame]:
    steps, lanes = inventory_paths.short.shape[1], np.arange(facts.height)
    short = np.pad(inventory_paths.expected[SHORT].cumsum(1), ((0, 0), (1, 0)))
    likely = inventory_paths.short_yet >= LIKELY
    first = np.where(likely.any(1), likely.argmax(1), steps)
    before = np.ceil(periods_until(facts["due_date"], calendar) - 0.05).astype(int).clip(0, steps)
    # Where a later order stands in for a lot, the plan relies on it.
    awaited = ((facts["netted"] > 0) & (facts["proposed"] == 0)) | facts["second_lot"]
    facts = facts.with_columns(
        runs_out=period_starts(calendar, steps + 1)[
            np.where(likely.any(1), first, inventory_paths.short.argmax(1))
        ],
        too_late=first < before,
        chance=inventory_paths.short_yet[lanes, before - 1] * 100,
        early_short=short[lanes, before],
    ).filter("stock_known")
    rows, slots = orders["row"].to_numpy(), arrival_slots(snapshot.now.items, orders, calendar)
    # Only a shortage within today's cover is firm: after that, later orders can still prevent it.
    spans = protection_interval(snapshot.now.items)
    until = np.minimum(slots, np.ceil(spans[rows]).astype(int)).clip(max=steps)
    late = (
        orders.with_columns(
            helps=pl.Series(first[rows] < until)
            | (of_row(awaited) & pl.Series(slots >= np.floor(spans[rows]))),
            saves=pl.min_horizontal("quantity", pl.Series(short[rows, until])),
        )
        .filter(col("helps") & ~col("placed_today"))
        .sort("expected_date", "name")
        .unique("row", keep="first", maintain_order=True)
        .join(facts.select(*KEY, "runs_out", "loss", "projected"), on=KEY, nulls_equal=True)
    )
    period = pl.lit("on" if calendar.period.name == "day" else f"in the {calendar.period.name} of")
    return [
        flag(
            facts,
            "stockout",
            # A source is meant to pass its stock on. Its stores' shortages show at the stores.
            col("too_late")
            & col("projected")
            & ~col("stopped")
            & (~col("supplies") | (col("expected_demand") > 0)),
            col("early_short"),
            "loss",
            pl.format(
                "Likely to run out {} {}, and no new order can arrive before {} ({}% chance, about {} short). "
                "Find stock elsewhere, or warn its customers.",
                period,
                "runs_out",
                "due_date",
                units("chance", 0),
                units("early_short"),
            ),
        ),
        flag(
            late,
            "expedite",
            col("projected"),
            col("saves"),
            "loss",
            pl.format(
                "Ask for {} sooner: it is expected on {}, and stock may run out {} {}.",
                "name",
                "expected_date",
                period,
                "runs_out",
            ),
        ),
    ]


def _open_orders(facts: pl.DataFrame, orders: pl.DataFrame, calendar: Calendar) -> list[pl.DataFrame]:
    names = (
        "unit_cost",
        "worth",
        "holding_cost",
        "daily",
        "on_hand",
        "backlog",
        "booked",
        "required",
        "reorder_point",
        "projected",
        "lead_time_days",
    )
    orders = orders.sort("row", "expected_date", "name").with_columns(
        of_row(facts[name]).alias(name) for name in names
    )
    ahead = (
        col("on_hand")
        - col("backlog")
        - col("booked")
        - col("required")
        + (col("quantity").cum_sum() - col("quantity")).over("row")
    )
    # It is not needed until the day that an order placed at the reorder point would arrive.
    needed = ((ahead - col("reorder_point")) / col("daily").clip(1e-9)).clip(upper_bound=3650) + col(
        "lead_time_days"
    )
    spare = (needed - (col("expected_date") - calendar.plan_date).dt.total_days()).floor()
    orders = orders.with_columns(spare=spare, early=(ahead > col("reorder_point")) & (spare >= POSTPONE_DAYS))
    orders = orders.with_columns(kept=col("holding_cost") * col("spare").clip(upper_bound=365) / 365)
    return [
        flag(
            orders,
            "overdue",
            col("overdue"),
            col("quantity"),
            "worth",
            pl.format("Chase {}: it is overdue, and the plan counts on it for {}.", "name", "planned_date"),
        ),
        flag(
            orders,
            "postpone",
            col("early") & col("projected") & ~col("placed_today"),
            col("quantity"),
            "kept",
            pl.coalesce(
                when(col("spare") > 365, "Cancel or postpone {}: it is not needed within a year.", "name"),
                pl.format(
                    "Postpone {}, expected on {}, by about {} days: other stock lasts that long.",
                    "name",
                    "expected_date",
                    units("spare"),
                ),
            ),
        ),
    ]


@step(family="flags", member="orders")
def order_flags(
    decision_values: pl.DataFrame,
    inventory_paths: Projection,
    snapshot: PlanningSnapshot,
    incoming: pl.DataFrame,
    timeline: pl.DataFrame,
) -> pl.DataFrame:
    """Series that will run out, and open orders that come too late or too soon."""
    calendar, name = Calendar.of(timeline), pl.format("order {} ({} units)", "order_id", units("quantity", 4))
    orders = with_rows(incoming, decision_values).with_columns(
        name=name.fill_null(pl.format("the order of {}", units("quantity", 4)))
    )
    return pl.concat(
        [
            *_shortages(decision_values, orders, inventory_paths, snapshot, calendar),
            *_open_orders(decision_values, orders, calendar),
        ]
    )
