"""What the backtests showed: the saving, the model league, the policy table and the learning curves."""

import math
from typing import Any

import polars as pl

from restock.assets.common.keys import KEY
from restock.assets.publishing.report.grid import Grid, Tables, beside, grid

BASELINES = {
    "actual": "what you really received",
    "current_rule": "your current min/max",
    "reorder_point": "a fixed reorder point",
}
BASES = {
    "profit": "more profit",
    "cost at the same fill rate": "less cost at the same fill rate",
    "stock at the same fill rate": "less stock at the same fill rate",
}
MONEY = {
    "profit": "Profit|money",
    "revenue": "Revenue|money",
    "purchase_cost": "Purchase|money",
    "holding_cost": "Holding|money",
    "ordering_cost": "Ordering|money",
    "shortage_cost": "Shortage|money",
    "waste_cost": "Waste|money",
}
SERVICE = {
    "fill_rate": "Fill rate|percent",
    "average_inventory": "Average stock|whole",
    "stockouts": "Stock-outs|whole",
}
FLOWS = {"demand": "Demand|whole", "procured": "Procured|whole", "orders": "Orders|whole"}


def savings(tables: Tables) -> list[dict[str, Any]]:
    """Each saving in words, the one that covers the most series first."""
    found = []
    for row in tables["savings"].sort("items", descending=True, maintain_order=True).iter_rows(named=True):
        # Where holding has no price the cost is notional, so only its share means anything.
        money = row["basis"] != "stock at the same fill rate"
        if not money and not row["baseline_cost"]:
            continue
        scale, form = (1, "z,.0f") if money else (row["baseline_cost"], "z.0%")
        saving, low, high = (format(row[name] / scale, form) for name in ("saving", "low", "high"))
        gain = BASES[row["basis"]]
        loss = "less profit" if row["basis"] == "profit" else gain.replace("less", "more")
        found.append(
            row
            | {
                "amount": saving.lstrip("-"),
                "of": gain if row["saving"] >= 0 else loss,
                "against": BASELINES[row["baseline"]],
                "interval": f"{low} to {high}" if math.isfinite(row["low"]) else None,
                "verdict": "gain" if row["low"] > 0 else "loss" if row["high"] < 0 else "unclear",
            }
        )
    return found


def left_out(tables: Tables) -> int:
    """Series that the policy table counts and the saving does not, as the history is too short for their lead times."""
    return int(tables["policy_scores"]["chosen"].sum()) - int(tables["savings"]["items"].sum())


def tradeoff(tables: Tables) -> list[dict[str, Any]]:
    points = tables["tradeoff"].with_columns(label=pl.col("point").replace(BASELINES))
    return points.to_dicts() if points["fill_rate"].is_not_null().any() else []


def league(tables: Tables) -> dict[str, Grid]:
    """The forecasters within each class, the cheapest first."""
    chosen = tables["champions"].with_columns(pl.col("class").str.strip_suffix("/service"))
    chosen = pl.concat([chosen, chosen.with_columns(pl.lit("all").alias("class"))])
    scores = (
        tables["forecast_scores"]
        .join(chosen.group_by("class", "model").agg(won=pl.sum("series")), on=["class", "model"], how="left")
        .sort(pl.col("class") != "all", "class", "cost", "rmsse", "model", nulls_last=True)
    )
    columns = {
        "model": "Model",
        "won": "Chosen for|whole",
        "cost": "Cost|money",
        "holding_cost": "Holding|money",
        **SERVICE,
        "rmsse": "RMSSE|fine",
        "mae": "MAE|fine",
        "rmse": "RMSE|fine",
        "mape": "MAPE|percent",
        "r2": "R²|fine",
        "bias": "Bias|percent",
        "coverage": "In 90% band|percent",
    }
    return {
        str(name): grid(rows, columns, lean=True)
        for (name,), rows in scores.group_by("class", maintain_order=True)
    }


def policies(tables: Tables) -> Grid:
    """Policies cover different series, so each is set against the plan on its own."""
    scores = tables["policy_scores"]
    plan = scores.filter("chosen").with_columns(policy=pl.lit("the plan"))
    both = beside(pl.concat([plan, scores]), plan.select(*KEY, planned="profit"), "planned")
    totals = (
        both.group_by("policy")
        .agg(
            pl.col(*MONEY, *FLOWS, "average_inventory", "stockouts").sum(),
            series=pl.len(),
            lead=(pl.col("profit") - pl.col("planned")).sum(),
            fill_rate=1 - pl.sum("short") / pl.sum("demand"),
        )
        .sort(pl.col("policy") != "the plan", -pl.col("lead"), "policy")
        .with_columns(pl.col("policy").replace("wagner_whitin", "wagner_whitin (hindsight bound)"))
    )
    columns = {"policy": "Policy", "series": "Series|whole", "lead": "Against the plan|signed"}
    return grid(totals, columns | MONEY | SERVICE | FLOWS, lean=True)


def curves(tables: Tables) -> dict[str, list[float]]:
    rounds = tables["learning_curves"].sort("policy", "round").fill_nan(None)
    return dict(rounds.group_by("policy", maintain_order=True).agg(pl.col("cost").round_sig_figs(5)).rows())
