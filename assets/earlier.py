"""What a plan leaves in history/, and what the next plan takes from it."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from restock.assets import issued
from restock.assets.as_of import KNOWN
from restock.assets.keys import KEY, Calendar
from restock.assets.routes import to_buy
from restock.assets.step import Options, step

DECISIONS: dict[str, Any] = {
    "item": pl.String,
    "location": pl.String,
    "order_date": pl.Date,
    "due_date": pl.Date,
    "quantity": pl.Float64,
    "held": pl.Boolean,
    "order_override": pl.Float64,
}
"""One row for each series that was reviewed, with quantity 0 where nothing was ordered."""
AS_THEY_ARE = ("orders", "reorder_levels", "earlier_plans")
READS = (*AS_THEY_ARE, *KNOWN.values(), "decisions", "forecasts", "timeline", "stock_known")


def record(project: Path, stage: Path, given: Mapping[str, Any]) -> None:
    calendar = Calendar.of(given["timeline"])
    decided = given["decisions"].filter(pl.col("reviewed") & ~pl.col("deferred"))
    overridden = decided.filter(
        (pl.col("order_override").is_not_null() | pl.col("stopped")) & ~pl.col("held")
    )
    numbers = pl.selectors.float()
    tables = {name: given[name] for name in AS_THEY_ARE} | {name: given[a] for name, a in KNOWN.items()}
    tables |= {
        "decisions": decided.select(*DECISIONS),
        "overridden": overridden.select(
            *(*KEY, "covers_until", "proposed"),
            kind=pl.when("stopped").then(pl.lit("stop")).otherwise(pl.lit("order")),
            chosen=pl.when("stopped").then(0.0).otherwise("order_override"),
            position=pl.col("on_hand") + pl.col("in_time") - pl.col("expiring") - pl.col("backlog"),
        ),
        # Few distinct values pack well, and date order lets a reader skip to the periods that it scores.
        "forecasts": given["forecasts"]
        .with_columns(numbers.round(3).round_sig_figs(4).cast(pl.Float32))
        .with_columns(model_mean=pl.when(pl.col("model_mean") != pl.col("mean")).then("model_mean"))
        .sort("date", maintain_order=True),
    }
    about = {
        "period": calendar.period.name,
        "week_start": calendar.period.week_start,
        "stock_known": given["stock_known"],
        "order_value": round(to_buy(given["orders"])["value"].sum(), 2),
    }
    issued.add(project, stage, calendar.plan_date, about, tables)


def _latest(project: Path, timeline: pl.DataFrame) -> list[issued.Issue]:
    """From format 2 on, a plan carries what it needs of all before it."""
    found = []
    for issue in issued.before(project, Calendar.of(timeline).plan_date):
        found.append(issue)
        if issue.number:
            break
    return found


def _fingerprint(project: Path, options: Options, read: Callable[[str], Any]) -> dict[str, str]:
    return issued.fingerprint(_latest(project, read("timeline")))


@step("plan", watch=_fingerprint)
def earlier_plans(project: Path, timeline: pl.DataFrame) -> pl.DataFrame:
    """When each series was last reviewed, any override then, and when the last order proposed for it is due."""
    issues = _latest(project, timeline)
    decided = [pl.DataFrame(schema=DECISIONS), *(issue.read("decisions") for issue in issues)]
    rows = (
        pl.concat([each for each in decided if each is not None], how="diagonal")
        .filter(~pl.col("held"))
        .select(
            *KEY,
            last_review="order_date",
            last_due=pl.when(pl.col("quantity") > 0).then("due_date"),
            last_override="order_override",
        )
    )
    if issues and (carried := issues[-1].read("earlier_plans")) is not None:
        rows = pl.concat([rows, carried])
    return (
        rows.sort("last_review", descending=True, maintain_order=True)
        .group_by(KEY)
        .agg(pl.max("last_review", "last_due"), pl.first("last_override"))
        .sort(KEY)
    )
