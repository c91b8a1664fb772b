"""What needs a planner's attention, ranked by the money at risk."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from restock.assets.flags import flag
from restock.assets.keys import KEY, Calendar, describing
from restock.assets.position import of_row, periods_until, with_rows
from restock.assets.reasons import DEMAND, money, units, when
from restock.assets.shards import Catalogue
from restock.assets.situation import Morning, arrival_slots
from restock.assets.step import step
from restock.assets.suppliers import period_starts
from restock.models.inventory.items import margin
from restock.models.inventory.simulator import SHORT
from restock.models.projection import Projection

LIKELY = 0.5
EXCESS_DAYS, POSTPONE_DAYS = 183, 28
col = pl.col


def _facts(
    decisions: pl.DataFrame,
    plan_terms: pl.DataFrame,
    sku_classes: pl.DataFrame,
    morning: Morning,
    calendar: Calendar,
) -> pl.DataFrame:
    items, days = morning.now.items, calendar.period.days
    missed = items["shortage"] + margin(items, items["price"])
    price = pl.Series(items["price"]).fill_nan(None)
    terms = (
        "unit_cost",
        "holding_cost",
        "waste_cost",
        "lead_time_days",
        "lead_time_assumed",
        "replaced_by",
        "supplies",
    )
    return decisions.hstack([*plan_terms.select(terms), sku_classes["pattern"]]).with_columns(
        worth=pl.coalesce("unit_cost", price),
        loss=pl.coalesce(pl.Series(missed).replace(0, None), price, "unit_cost"),
        spoil=pl.coalesce("unit_cost", price) + col("waste_cost").fill_null(0),
        # Stock that waits for its season is not excess, so the usual rate counts where it is higher.
        daily=pl.max_horizontal(pl.Series(morning.now.outlook.rate), sku_classes["mean_demand"]) / days,
    )


def _shortages(
    facts: pl.DataFrame, orders: pl.DataFrame, futures: Projection, morning: Morning, calendar: Calendar
) -> list[pl.DataFrame]:
    steps, lanes = futures.short.shape[1], np.arange(facts.height)
    short = np.pad(futures.expected[SHORT].cumsum(1), ((0, 0), (1, 0)))
    likely = futures.short_yet >= LIKELY
    first = np.where(likely.any(1), likely.argmax(1), steps)
    before = np.ceil(periods_until(facts["due_date"], calendar) - 0.05).astype(int).clip(0, steps)
    facts = facts.with_columns(
        runs_out=period_starts(calendar, steps + 1)[first],
        too_late=first < before,
        chance=futures.short_yet[lanes, before - 1] * 100,
        early_short=short[lanes, before],
    ).filter("stock_known")
    rows, slots = orders["row"].to_numpy(), arrival_slots(morning.now.items, orders, calendar)
    # Only a shortage within today's cover is firm: after that, later orders can still prevent it.
    covered = np.ceil(morning.now.items["lead"] + morning.now.items["review"]).astype(int)
    until = np.minimum(slots, covered[rows]).clip(max=steps)
    late = (
        orders.with_columns(
            helps=first[rows] < until, saves=pl.min_horizontal("quantity", pl.Series(short[rows, until]))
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
                "Likely to run out {} {}, and no new order can arrive before {} ({}% chance, about {} short).",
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
                "Ask for {} sooner: it is expected on {}, and stock is likely to run out {} {}.",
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


def _stock(facts: pl.DataFrame) -> list[pl.DataFrame]:
    dead = ((col("pattern") == "dead") | col("replaced_by").is_not_null()) & (
        col("booked") + col("backlog") + col("required") + col("sends") == 0
    )
    keep = pl.max_horizontal("order_up_to", col("daily") * EXCESS_DAYS) + col("booked") + col("backlog")
    keep += col("required")
    facts = facts.with_columns(
        excess=(col("on_hand") - col("expiring") - keep).floor(), lasts=col("on_hand") / col("daily")
    )
    facts = facts.with_columns(
        kept=pl.min_horizontal(col("holding_cost") * (col("lasts") + EXCESS_DAYS) / 730, "worth")
    )
    return [
        flag(
            facts,
            "dead_stock",
            dead & (col("on_hand") > 0),
            col("on_hand"),
            "worth",
            pl.format("{} in stock, and it no longer sells.", units("on_hand")),
        ),
        flag(
            facts,
            "excess",
            ~dead & (col("excess") > 0) & (col("daily") > 0),
            col("excess"),
            "kept",
            pl.format(
                "{} in stock last about {} months: {} more than half a year needs.",
                units("on_hand"),
                units(col("lasts") * 12 / 365, 0),
                units("excess"),
            ),
        ),
        flag(
            facts,
            "expiring",
            col("expiring") >= 0.5,
            col("expiring"),
            "spoil",
            pl.format(
                "About {} of the {} in stock expire before they sell.", units("expiring"), units("counted")
            ),
        ),
        flag(
            facts,
            "negative_stock",
            col("counted") < 0,
            -col("counted"),
            "worth",
            pl.format(
                "The stock count is {}. It is planned as {}.",
                units("counted"),
                pl.when(col("on_hand") < 0).then(pl.lit("owed to customers")).otherwise(pl.lit("zero")),
            ),
        ),
    ]


def _rules(facts: pl.DataFrame) -> list[pl.DataFrame]:
    quantity, selling = col("quantity"), DEMAND > 0
    blocked = (col("need") - col("proposed")) * col("reviewed") * ~col("stopped")
    return [
        flag(
            facts,
            "pack_waste",
            (col("expected_waste") > 0) & selling,
            col("expected_waste"),
            "spoil",
            pl.format(
                "The smallest order is more than sells before expiry: expect to waste {} of each.",
                units("expected_waste"),
            ),
        ),
        flag(
            facts,
            "max_stock",
            blocked > 0.01,
            blocked,
            "loss",
            pl.format(
                "The need is {}, and max_stock lets {} be ordered.", units("need"), units("proposed", 4)
            ),
        ),
        flag(
            facts,
            "supplier_minimum",
            col("waiting"),
            col("proposed"),
            "loss",
            pl.format(
                "An order of {} waits for the supplier's minimum of {}.",
                units("proposed", 4),
                money("min_order_value"),
            ),
        ),
        flag(
            facts,
            "budget",
            col("cut") > 0,
            col("cut"),
            "loss",
            pl.format("The budget cuts {} from the order.", units("cut", 4)),
        ),
        flag(
            facts,
            "missing_cost",
            col("stock_known") & col("unit_cost").is_null() & selling,
            quantity,
            "unit_cost",
            pl.lit("No unit_cost in items, so its orders have no value."),
        ),
        flag(
            facts,
            "missing_lead_time",
            col("lead_time_assumed") & selling,
            quantity,
            "loss",
            pl.format(
                "No lead_time_days in items, so {} days are assumed and orders are held.",
                units("lead_time_days"),
            ),
        ),
        flag(
            facts,
            "missing_stock",
            col("stock_known") & ~col("projected") & selling,
            quantity,
            "loss",
            pl.lit("No row in stock, so its orders are held."),
        ),
    ]


def _shifted(facts: pl.DataFrame, panel: Catalogue, morning: Morning) -> pl.DataFrame:
    moved, now, then = panel.traits.shift
    change = np.abs(now - then) * (morning.now.items["lead"] + morning.now.items["review"])
    return flag(
        facts.with_columns(moved=moved, now=now, then=then, change=change),
        "demand_shift",
        col("moved"),
        col("change"),
        "worth",
        pl.format(
            f"Demand went from {{}} to {{}} a {panel.period.name}. Check the forecast.",
            units("then"),
            units("now"),
        ),
    )


@step("projection", family="flags", member="unplanned")
def unplanned(
    series: pl.DataFrame, known_stock: pl.DataFrame, known_bookings: pl.DataFrame, items: pl.DataFrame
) -> pl.DataFrame:
    """Rows about items that have no demand history, which no series takes up."""
    costs = items.group_by("item").agg(pl.max("unit_cost"))

    def strays(table: pl.DataFrame, name: str) -> pl.DataFrame:
        totals = table.group_by(KEY).agg(pl.sum(name)).with_row_index("line")
        return totals.join(describing(series, totals), on="line", how="anti").join(
            costs, on="item", how="left"
        )

    found = [
        flag(
            strays(known_stock, "on_hand"),
            "dead_stock",
            col("on_hand") > 0,
            col("on_hand"),
            "unit_cost",
            pl.format("{} in stock, and no demand under this code.", units("on_hand")),
        ),
        flag(
            strays(known_bookings, "quantity"),
            "unplanned",
            col("quantity") > 0,
            col("quantity"),
            "unit_cost",
            pl.format(
                "Customers have booked {}, but it has no demand history and is not planned.",
                units("quantity"),
            ),
        ),
    ]
    return pl.concat(found)


@step("projection", publish=True)
def exceptions(
    decisions: pl.DataFrame,
    futures: Projection,
    morning: Morning,
    incoming: pl.DataFrame,
    plan_terms: pl.DataFrame,
    sku_classes: pl.DataFrame,
    panel: Catalogue,
    timeline: pl.DataFrame,
    flags: Mapping[str, pl.DataFrame],
) -> pl.DataFrame:
    """What needs attention, the most money first. Where no cost or price is known, the money is blank."""
    calendar = Calendar.of(timeline)
    facts = _facts(decisions, plan_terms, sku_classes, morning, calendar)
    name = pl.format("order {} ({} units)", "order_id", units("quantity", 4))
    orders = with_rows(incoming, plan_terms).with_columns(
        name=name.fill_null(pl.format("the order of {}", units("quantity", 4)))
    )
    found = [
        *_shortages(facts, orders, futures, morning, calendar),
        *_open_orders(facts, orders, calendar),
        *_stock(facts),
        *_rules(facts),
        _shifted(facts, panel, morning),
        *flags.values(),
    ]
    return pl.concat(found).sort(
        -col("money_at_risk"), -col("units"), *KEY, "kind", "message", nulls_last=True
    )
