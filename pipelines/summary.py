"""A published plan in a few lines."""

import polars as pl

from restock.assets.core.routes import to_buy
from restock.pipelines.cache.builder import Builder

OTHER_ROUTES = {"make": "production orders", "transfer": "transfers"}


def summary(builder: Builder) -> str:
    orders, timeline = builder.load("orders"), builder.load("timeline")
    bought, held = to_buy(orders), orders.drop_nulls("hold_reason")
    line = f"Plan for {timeline['plan_date'].item()}: {bought.height:,} orders"
    if (unpriced := bought["value"].null_count()) < bought.height:
        line += f" worth {bought['value'].sum():,.2f}" + f" ({unpriced:,} have no unit cost)" * bool(unpriced)
    for route, words in OTHER_ROUTES.items():
        if count := orders.filter(pl.col("hold_reason").is_null(), route=route).height:
            line += f", {count:,} {words}"
    # A second opinion names each line's own quantity, which would give each a row here.
    causes = held["hold_reason"].str.replace(r"calls for [\d.]+\.", "calls for less.")
    lines = [f"{line}."] + [
        f"{count:,} more are held: {why}." for why, count in causes.value_counts().sort("hold_reason").rows()
    ]
    if count := builder.load("exceptions").height:
        lines.append(f"{count:,} exceptions need attention; the report ranks them.")
    if rejected := builder.load("rejected_rows").height:
        lines.append(f"{rejected:,} input rows were rejected; see rejected_rows.")
    files = [builder.project / name for name in builder.load("outputs")]
    return "\n".join(
        lines + builder.load("plan_notes") + [f"  {p}" for p in sorted(files) if p.parent == builder.folder]
    )
