"""How earlier plans turned out."""

from typing import Any

import polars as pl

from restock.assets.publishing.report.grid import Tables, grid

READS = ("live_accuracy", "drift", "override_scores")
MOST = 500


def content(tables: Tables) -> dict[str, Any]:
    live, drift, overrides = (tables[name] for name in READS)
    if not live.height:
        return {"title": None}
    sold = pl.when(pl.sum("actual") > 0).then(pl.sum("actual"))
    overall = live.group_by("ahead", maintain_order=True).agg(
        periods=pl.len(),
        wape=pl.sum("error") / sold,
        naive=pl.sum("naive_error") / sold,
        bias=pl.sum("forecast") / sold - 1,
        coverage=(pl.col("coverage") * pl.col("series")).sum() / pl.sum("series"),
    )
    verdict = pl.col("helped").replace_strict({True: "helped", False: "hurt"}, default="no difference")
    key = {"item": "Item|item", "location": "Location"}
    grids = {
        "live": grid(
            overall,
            {
                "ahead": "Periods ahead|whole",
                "periods": "Periods scored|whole",
                "wape": "Error, share of demand|percent",
                "naive": "Error of repeating the last period|percent",
                "bias": "Bias|percent",
                "coverage": "Within the 90% range|percent",
            },
        ),
        "drift": grid(
            drift.sort((pl.col("actual") - pl.col("forecast")).abs(), descending=True, maintain_order=True),
            key | {"periods": "Periods|whole", "forecast": "Forecast|whole", "actual": "Sold|whole"},
            MOST,
        ),
        "override_scores": grid(
            overrides.with_columns(pl.selectors.float().round(1), verdict=verdict),
            key
            | {
                "kind": "Kind",
                "times": "Times|whole",
                "restock_under": "restock: under|number",
                "restock_over": "restock: over|number",
                "override_under": "Override: under|number",
                "override_over": "Override: over|number",
                "verdict": "Verdict",
            },
            MOST,
        ),
    }
    latest = live.filter(ahead=1).select(pl.col("date").cast(pl.String), "wape", "bias")
    return {
        "title": "Track record",
        "grids": grids,
        "data": latest.to_dict(as_series=False),
        "drifting": drift.height,
        "overrides": overrides.height,
        "helped": overrides["helped"].sum(),
        "hurt": overrides["helped"].not_().sum(),
    }
