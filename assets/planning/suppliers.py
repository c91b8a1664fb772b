"""Each supplier's order days, closures and minimum order value, as they bear on each series."""

import re

import numpy as np
import polars as pl

from restock.assets.common.errors import InputError
from restock.assets.common.keys import KEY, Calendar
from restock.assets.common.shards import Catalogue
from restock.assets.common.step import step
from restock.assets.core.records import items_of
from restock.models.inventory.items import Items
from restock.models.numerics.arrays import Array, Flags
from restock.models.planning.cycles import Cycles
from restock.models.tournament.split import HORIZON

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


def period_starts(calendar: Calendar, count: int) -> Array:
    """The plan's periods start on the plan date, even where that lies inside a calendar period."""
    period, _, plan_date = calendar
    starts = period.start(period.index(plan_date) + np.arange(count + 1))
    into = np.floor(period.position(plan_date) % 1 * np.diff(starts).astype(int) + 0.5)
    return np.asarray(starts[:-1] + into.astype("timedelta64[D]"))


def weekdays(text: str, supplier: str) -> Flags:
    """From lists and ranges, such as "Mon, Thu" or "Mon-Fri". Monday is also 1."""

    def number(word: str) -> int:
        for day, name in enumerate(WEEKDAYS):
            if word == str(day + 1) or (len(word) > 1 and name.startswith(word)):
                return day
        raise InputError(
            f"suppliers: {supplier!r} has order_weekdays {text!r}. Write them as Mon, Thu or Mon-Fri."
        )

    days = np.zeros(7, bool)
    for part in re.split(r"[\s,;/|]+", re.sub(r"\s*-\s*", "-", text.lower().strip(" ,;"))):
        first, last = number(part.partition("-")[0]), number(part.split("-", 1)[-1])
        days[(first + np.arange((last - first) % 7 + 1)) % 7] = True
    return days


@step()
def plan_items(
    panel: Catalogue, plan_terms: pl.DataFrame, sale_prices: pl.DataFrame, flows: pl.DataFrame
) -> Items:
    """The simulator's record of each series. Production waits for a component, where a customer may not."""
    items, component = items_of(panel, plan_terms, sale_prices), plan_terms["component"].to_numpy()
    items["backorders"] |= component & (flows["own_share"].to_numpy() * panel.traits.yearly == 0)
    # What a source orders today is not there for today's transfers, however soon it comes.
    items["least_lead"] = np.select([plan_terms["supplies"].to_numpy(), component], [1, 0], np.nan)
    return items


@step()
def cycles(
    suppliers: pl.DataFrame,
    plan_terms: pl.DataFrame,
    plan_items: Items,
    timeline: pl.DataFrame,
    horizon: int | None,
) -> Cycles:
    """The days on which each series can be ordered and delivered."""
    calendar = Calendar.of(timeline)
    closures = (pl.col("closed_from").is_null() != pl.col("closed_to").is_null()) | (
        pl.col("closed_to") < pl.col("closed_from")
    )
    for name in suppliers.filter(closures)["supplier"].head(1):
        raise InputError(
            f"suppliers: give {name!r} both closed_from and closed_to, the first no later than the last."
        )
    lead_days = plan_terms["lead_time_days"].ceil().cast(pl.Int64).to_numpy()
    dates = period_starts(
        calendar, (horizon or HORIZON[calendar.period.name]) + plan_items["review"].max() + 1
    )
    starts = (dates - dates[0]).astype(int)
    # No order covers a closure of more than a year.
    days = dates[0] + np.arange(starts[-1] + lead_days.max() + 366)
    # The last row is for suppliers without rules.
    names = {name: row for row, name in enumerate(suppliers["supplier"].unique().sort())}
    week, closed = np.zeros((len(names) + 1, 7), bool), np.zeros((len(names) + 1, len(days)), bool)
    for name, text, first, last in suppliers.select(
        "supplier", "order_weekdays", "closed_from", "closed_to"
    ).rows():
        week[names[name]] |= weekdays(text, name) if text else False
        closed[names[name]] |= (
            (days >= np.datetime64(first)) & (days <= np.datetime64(last)) if first else False
        )
    week[~week.any(1)] = True
    own = plan_terms["supplier"].replace_strict(names, default=len(names), return_dtype=pl.Int64).to_numpy()
    order_days = week[:, (calendar.plan_date.weekday() + np.arange(len(days))) % 7]
    return Cycles.of(order_days, closed, own, lead_days, starts, calendar.period.days)


@step()
def order_dates(
    cycles: Cycles,
    suppliers: pl.DataFrame,
    plan_terms: pl.DataFrame,
    plan_items: Items,
    timeline: pl.DataFrame,
) -> pl.DataFrame:
    """For each series: when its next order can be placed and arrive, and until when it has to cover."""
    cycle, today = cycles.at(0, plan_items), np.datetime64(Calendar.of(timeline).plan_date)
    minimums = suppliers.group_by("supplier").agg(pl.max("min_order_value"))
    return plan_terms.select(
        *KEY,
        *("supplier", "route", "source"),
        order_date=pl.Series(today + cycle.order_day),
        due_date=pl.Series(today + cycle.due_day),
        covers_until=pl.Series(today + np.maximum(cycle.next_due_day - 1, cycle.due_day)),
        order_day=pl.Series(cycle.open),
        rescheduled=pl.Series(cycle.rescheduled),
    ).join(minimums, on="supplier", how="left", maintain_order="left")
