"""What a plan leaves in history/."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl

from restock.assets.common import issued
from restock.assets.common.keys import KEY, Calendar
from restock.assets.core.earlier_plans import DECISIONS
from restock.assets.core.routes import to_buy
from restock.assets.ingest.as_of import AS_OF

AS_THEY_ARE = ("orders", "reorder_levels", "earlier_plans")


READS = (*AS_THEY_ARE, *AS_OF.values(), "decisions", "forecasts", "timeline", "stock_known")


def record(project: Path, stage: Path, given: Mapping[str, Any]) -> None:
    calendar = Calendar.of(given["timeline"])
    decided = given["decisions"].filter(pl.col("reviewed") & ~pl.col("deferred"))
    overridden = decided.filter(
        (pl.col("order_override").is_not_null() | pl.col("stopped")) & ~pl.col("held")
    )
    numbers = pl.selectors.float()
    tables = {name: given[name] for name in AS_THEY_ARE} | {name: given[a] for name, a in AS_OF.items()}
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
