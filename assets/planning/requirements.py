"""What production and open transfers take from stock, found by planning the made items level by level."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import polars as pl

from restock.assets.common.keys import KEY, Calendar, numbered, of_row, periods_until, with_rows
from restock.assets.common.step import step
from restock.assets.core.routes import FROM, TO, item_levels
from restock.assets.planning.decisions import decisions
from restock.assets.planning.later_reviews import time_phased_plan
from restock.assets.planning.proposals import proposals
from restock.assets.planning.reviews import reviews
from restock.assets.planning.snapshot import plan_date_position
from restock.assets.planning.suppliers import cycles, period_starts
from restock.assets.planning.transfers import of_rows
from restock.assets.policy.trials import CODE
from restock.models.inventory.simulator import ORDERED
from restock.models.numerics.arrays import Ints, ratio
from restock.models.planning.time_phased_plan import continued

CHAIN: tuple[Callable[..., Any], ...] = (
    cycles,
    plan_date_position,
    reviews,
    proposals,
    decisions,
    time_phased_plan,
)
"""The plan's own steps. Made items draw on no budget, so they come out here as in the whole plan."""
MADE_HERE = {"snapshot", "cover", "dependent_demand", *(function.__name__ for function in CHAIN)}
READS = sorted({name for function in CHAIN for name in inspect.signature(function).parameters} - MADE_HERE)
BY_ROW = (
    "series",
    "plan_terms",
    "plan_items",
    "order_dates",
    "todays_overrides",
    "assignment",
    "flows",
    "usage",
    "doubts",
)
STARTS: dict[str, Any] = {
    "user": pl.UInt32,
    "date": pl.Date,
    "step": pl.Int64,
    "kind": pl.String,
    "held": pl.Boolean,
}
STARTS |= dict.fromkeys(("units", "dispersion", "cv"), pl.Float64)
FIRM = pl.col("kind").is_in(["open", "placed", "today"])
col = pl.col


def _planned(given: Mapping[str, Any], rows: Ints, dependent_demand: pl.DataFrame) -> dict[str, Any]:
    """The chain's assets for these series alone, as far ahead as the distribution goes."""
    distribution = of_rows(given["independent_demand"], rows)
    values = {
        **given,
        "dependent_demand": dependent_demand,
        "independent_demand": distribution,
        "horizon": distribution.mean.shape[1],
    }
    values |= {name: given[name][rows] for name in BY_ROW}
    values["series_overrides"] = with_rows(given["series_overrides"].drop("row"), values["series"])
    for function in CHAIN:
        made = function(**{name: values[name] for name in inspect.signature(function).parameters})
        values |= made if isinstance(made, dict) else {function.__name__: made}
    return values


def _production(plan: Mapping[str, Any], rows: Ints, calendar: Calendar) -> pl.DataFrame:
    """When each made series starts how many units. A later start is as uncertain as the demand that calls for it."""
    lines, distribution = plan["decisions"], plan["snapshot"].now.distribution
    units, cycle = plan["time_phased_plan"].ledger[ORDERED].astype(float), calendar.period.week
    units[:, 0] = lines["quantity"]
    # One whose stock is not known is taken to be in its stride, starting what it will sell a lead time on.
    ahead = np.arange(units.shape[1]) + plan["plan_items"]["lead"].astype(int)[:, None]
    usual = np.take_along_axis(
        distribution.mean, continued(ahead, distribution.mean.shape[1], cycle), 1
    ).astype(float)
    units = np.where(lines.select("projected"), units, usual * ~lines.select("stopped").to_numpy())
    # The last steps stand for all later ones, so they hold the rate and not a lot.
    units[:, -cycle:] = usual[:, -cycle:] * units[:, 1:].any(1, keepdims=True)
    lanes, steps = np.nonzero(units * (lines["route"] == "make").to_numpy()[:, None])
    later, mean = steps > 0, distribution.mean.sum(1)
    kind = np.select([steps >= units.shape[1] - cycle, later], ["rate", "planned"], "today")
    starts = {
        "user": rows[lanes],
        "date": period_starts(calendar, units.shape[1])[steps],
        "step": steps,
        "kind": kind,
        "held": (lines["held"] & lines["stock_known"]).to_numpy()[lanes],
        "units": units[lanes, steps].round(4),
        "dispersion": ratio(distribution.period_variance.sum(1), mean, 0)[lanes] * later,
        "cv": ratio(distribution.level_error.sum(1), mean, 0)[lanes] * later,
    }
    return pl.DataFrame(starts).cast(pl.Schema(STARTS))


def _unissued(given: Mapping[str, Any], calendar: Calendar) -> pl.DataFrame:
    """Open orders whose goods are still in stock: those that say so, or else that need not have started yet."""
    terms, today = given["plan_terms"], calendar.plan_date
    lead = pl.duration(days=of_row(terms["lead_time_days"]).ceil().cast(pl.Int64))
    start = (
        pl.when(~col("placed_today") | col("unsure"))
        .then(pl.coalesce(col("due_date") - lead, "order_date"))
        .fill_null(today)
    )
    route = of_row(terms["route"])
    # Today's transfers are the network's to account for.
    counted = (route == "make") | ((route == "transfer") & ~col("placed_today"))
    starts = (
        with_rows(given["incoming"], terms)
        .filter(counted & ~col("issued").fill_null(start < today))
        .select(
            user="row",
            date=start.clip(today),
            kind=pl.when("placed_today").then(pl.lit("placed")).otherwise(pl.lit("open")),
            held=False,
            units="quantity",
            dispersion=0.0,
            cv=0.0,
        )
    )
    return starts.with_columns(step=periods_until(starts["date"], calendar).astype(int))


def _exploded(
    starts: pl.DataFrame, links: pl.DataFrame, series: pl.DataFrame, calendar: Calendar
) -> pl.DataFrame:
    rows = starts.join(links, on="user").filter(col("date").is_between(FROM, TO))
    quantity = (col("units") * col("quantity")).round(6)
    users = series.select(parent="item", parent_location="location").with_row_index("user")
    return (
        rows.join(numbered(series), left_on="used", right_on="row")
        .join(users, on="user")
        .select(
            *(*KEY, "parent", "parent_location", "date", "step", "kind", "made", "held"),
            quantity=quantity,
            firm=FIRM,
            period_variance=quantity * col("quantity") * col("dispersion"),
            level_error=quantity * col("cv"),
        )
        .sort(pl.all())
    )


@step(reads=tuple(READS), code=CODE)
def dependent_demand(given: Mapping[str, Any], links: pl.DataFrame) -> pl.DataFrame:
    """What each series has to give, and when: to its parents' production, and to transfers that have yet to leave."""
    series, calendar = given["series"], Calendar.of(given["timeline"])
    found = _exploded(_unissued(given, calendar), links, series, calendar)
    level = item_levels(series, links)
    parents = series["item"].is_in(series["item"].gather(links.filter("made")["user"]).implode()).to_numpy()
    for each in np.unique(level[parents]):
        rows = np.flatnonzero(parents & (level == each))
        starts = _production(_planned(given, rows, found), rows, calendar)
        found = pl.concat([found, _exploded(starts, links, series, calendar)])
    return found


@step(publish=True)
def requirements(dependent_demand: pl.DataFrame) -> pl.DataFrame:
    """The units of each component that each parent's open, today's and planned production takes, by start date."""
    return (
        dependent_demand.filter(col("made"), col("kind") != "rate")
        .group_by(
            col("item").alias("component"),
            "location",
            "parent",
            "date",
            col("kind").replace("placed", "open"),
        )
        .agg(pl.sum("quantity").round(6), col("held").any())
        .sort(pl.all())
    )
