"""The exceptions about demand: shifts, wild sales, silences, and orders that usage does not explain."""

import numpy as np
import polars as pl

from restock.assets.common.shards import Catalogue
from restock.assets.common.step import step
from restock.assets.monitoring.exceptions import flag
from restock.assets.planning.doubts import SILENT_DAYS
from restock.assets.planning.reasons import DEMAND, units, when
from restock.assets.planning.snapshot import PlanningSnapshot
from restock.models.inventory.items import protection_interval
from restock.models.numerics.arrays import Ints

col = pl.col
ACTIVE = ~col("stopped") & col("replaced_by").is_null()


def _histories(facts: pl.DataFrame, period: str, year: int) -> list[pl.DataFrame]:
    silent = col("silent").is_between(max(year // 52, 1), year) & ~col("closed")
    silent &= (col("pattern") != "dead") | (col("on_hand") <= 0)  # with stock, that is dead_stock
    taken = pl.coalesce(
        when(col("empty"), "It is taken to be out of stock, and planned as before."),
        when(col("missing"), "Its stock still falls, so it is planned as before."),
        pl.lit("It is planned as if demand had gone."),
    )
    return [
        flag(
            facts,
            "demand_shift",
            col("moved") & ~silent,
            (col("now") - col("then")).abs() * col("protection_interval"),
            "worth",
            pl.format(
                f"Demand went from {{}} to {{}} a {period}. Check the forecast, and override it if need be.",
                units("then"),
                units("now"),
            ),
        ),
        flag(
            facts,
            "silent",
            silent & ACTIVE,
            col("before") * col("protection_interval"),
            "loss",
            pl.format(
                f"It sold {{}} a {period}, and nothing since {{}}. {{}} If it still sells, add the missing sales, "
                "its stockouts or a forecast override. If not, add a stop override.",
                units("before"),
                "silent_from",
                taken,
            ),
        ),
        flag(
            facts,
            "wild_sale",
            # The first sale at a new level was capped too.
            col("capped") & ~col("moved"),
            col("usual_rate") * col("protection_interval"),
            "worth",
            pl.format(
                f"The sales of the {period} of {{}} are many times any others, and are taken as a one-off. "
                "Correct them if they are mistyped, or override the forecast if they will go on.",
                "capped_on",
            ),
        ),
    ]


def _orders(facts: pl.DataFrame) -> list[pl.DataFrame]:
    supply = col("on_hand") - col("short_dated") + col("on_order") + col("proposed")
    # Usage would have it ordered, nothing at all is there or coming, and no other exception says why.
    dropped = (col("plain_order") > 0) & (supply <= 0) & (col("need") <= 0) & (col("usual_rate") > 0)
    dropped &= (
        col("reviewed") & col("projected") & col("order_override").is_null() & (col("pattern") != "dead")
    )
    return [
        flag(
            facts,
            "unusual_order",
            col("unusual") & (col("quantity") > 0),
            col("quantity") - col("plain_order"),
            "worth",
            pl.format(
                "The order of {} is held, as its usage alone calls for {}. Correct its sales or terms, "
                "or give the right quantity as an order override.",
                units("quantity", 4),
                units("plain_order", 4),
            ),
        ),
        flag(
            facts,
            "not_ordered",
            dropped & ACTIVE & (col("recent") > 0) & ~col("supplies") & (col("route") != "transfer"),
            pl.max_horizontal(DEMAND, col("usual_rate") * col("protection_interval")),
            "loss",
            pl.format(
                "It has sold {} in the last year, and has no stock and no order. If it must be kept, "
                "give it a service_level or an order override.",
                units("recent"),
            ),
        ),
    ]


def _locations(facts: pl.DataFrame) -> pl.DataFrame:
    """One row for each silent location, with no item."""
    at_risk = col("mean_demand") * col("protection_interval")
    places = (
        facts.filter("closed", ACTIVE)
        .group_by("location")
        .agg(pl.max("closed_from"), at_risk=at_risk.sum(), loss=(at_risk * col("loss")).sum() / at_risk.sum())
    )
    return flag(
        places.with_columns(pl.col("loss").replace(0, None).fill_nan(None), item=pl.lit(None, pl.String)),
        "silent_location",
        pl.lit(True),
        col("at_risk"),
        "loss",
        pl.format(
            "{} has reported no sale since {}, so nothing is sent for it. If it is open, export its sales. "
            "If it has shut, add stop overrides for its items.",
            col("location").fill_null("The firm"),
            "closed_from",
        ),
    )


@step(family="flags", member="demand")
def demand_flags(
    decision_values: pl.DataFrame,
    usage: pl.DataFrame,
    panel: Catalogue,
    snapshot: PlanningSnapshot,
    empty_shelves: Ints,
    missing_sales: Ints,
) -> pl.DataFrame:
    """Demand that shifted, leapt or fell silent, locations that stopped reporting, and orders at odds with usage."""
    traits, period, end = panel.traits, panel.period, panel.first + panel.periods
    (moved, now, then), (silent, before) = traits.shift, traits.silence
    facts = decision_values.with_columns(
        usage["usual_rate"],
        protection_interval=protection_interval(snapshot.now.items),
        recent=traits.yearly,
        mean_demand=np.nan_to_num(traits.mean),
        moved=moved,
        now=now,
        then=then,
        silent=silent,
        before=before,
        silent_from=period.start(end - silent),
        empty=empty_shelves > 0,
        missing=missing_sales > 0,
        closed=traits.closed * period.days >= SILENT_DAYS,
        closed_from=period.start(end - traits.closed),
        capped=traits.capped > 0,
        capped_on=period.start(end - traits.capped),
    )
    return pl.concat([*_histories(facts, period.name, period.per_year), *_orders(facts), _locations(facts)])
