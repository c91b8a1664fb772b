"""Where a figure came from: its input files, its models and the run that made it."""

from typing import Any

import polars as pl

from restock.assets.publishing.report.grid import Tables


def source_of(asset: str, tables: Tables, lineage: pl.DataFrame) -> dict[str, Any]:
    made = {row["asset"]: row for row in lineage.iter_rows(named=True)}
    behind, waiting = set(), {asset}
    while waiting:
        behind |= waiting
        waiting = {parent for name in waiting for parent in made[name]["reads"]} - behind
    forecasters, policies = (list(tables["champions"][kind]) for kind in ("model", "policy"))
    networks = tables["network_scores"]
    # Every candidate lies behind a figure of the plan, but only the champions shaped it.
    models = {
        "sku_classes": [],
        "forecast_scores": list(tables["forecast_scores"]["model"]),
        "policy_scores": [*forecasters, *tables["policy_scores"]["policy"]],
        "learning_curves": [*forecasters, *tables["learning_curves"]["policy"]],
        "tradeoff": [*forecasters, "min_max", *policies],
        "savings": [*forecasters, *policies, *tables["savings"]["baseline"]],
        "network_scores": list(networks["policy"]),
    }.get(asset, [*forecasters, *policies, *networks.filter("chosen")["policy"]])
    return {
        "table": asset,
        "files": sorted(set(tables["input_files"].filter(pl.col("table").is_in(behind))["file"])),
        "models": list(dict.fromkeys(models)),
        "run": made[asset]["run_id"][:8],
        "built_at": made[asset]["built_at"][:16].replace("T", " "),
    }
