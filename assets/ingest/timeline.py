"""The plan date: where today's date, the end of the sales and the stock count put the plan on the calendar."""

from collections.abc import Callable
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import polars as pl

from restock.assets.common.errors import InputError
from restock.assets.common.keys import Calendar
from restock.assets.common.step import Options, step
from restock.models.numerics.periods import Period

TODAY = "today's date"
LEEWAY = timedelta(1)
"""A count may be dated this far ahead of today, as one from another time zone is."""


def is_recent(day: date, today: date, period: Period) -> bool:
    """Whether less than a week has passed since `day` or, in a plan by month, less than a month."""
    return bool(period.position(today) - period.position(day) < max(7 / period.days, 1) - 1e-9)


def _today(project: Path, options: Options, read: Callable[[str], Any]) -> dict[str, str]:
    return {TODAY: str(options["today"] or datetime.now(ZoneInfo(options["timezone"])).date())}


@step(publish=True, watch=_today)
def timeline(
    data_span: pl.DataFrame, stock: pl.DataFrame, watched: dict[str, str], as_of: date | None
) -> pl.DataFrame:
    """The period, the plan date, and the day until which demand was observed. A stale plan is for a past date."""
    (period, first_date, end), today = Calendar.of(data_span), date.fromisoformat(watched[TODAY])
    span = data_span.row(0, named=True)
    if as_of and as_of > today:
        raise InputError(f"--as-of {as_of} lies in the future. Use {today} or an earlier date.")
    # A total that has not ended is partial, and what is dated later has not happened.
    observed_until = end if end <= today else min(today, span["last_total_from"])
    has_demand = first_date < end
    if has_demand and period.index(observed_until) <= period.index(first_date):
        raise InputError(
            f"Today is {today}, and the demand, which starts on {first_date}, holds no whole {period.name} "
            "before that. Check its dates, and the setting today."
        )
    counted = stock.filter(pl.col("as_of") <= today + LEEWAY).select(pl.max("as_of")).item()
    latest = max(end, counted or end)
    current = today if latest >= today or (has_demand and is_recent(latest, today, period)) else latest
    plan_date = as_of or current
    return data_span.drop("last_total_from").with_columns(
        first_date=min(first_date, plan_date),
        plan_date=plan_date,
        observed_until=observed_until,
        backdated=span["backdated"] or plan_date < current,
        stale=has_demand and plan_date < today and not as_of,
    )


@step()
def stale_data(timeline: pl.DataFrame) -> bool:
    """Whether the sales and the stock count are both too old to plan for today."""
    return bool(timeline["stale"].item())
