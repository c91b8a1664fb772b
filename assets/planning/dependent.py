"""Laying the demand of parents and of open transfers on top of each series' own."""

from dataclasses import replace

import numpy as np
import polars as pl

from restock.assets.common.keys import of_row, per_series
from restock.assets.planning.reasons import units
from restock.models.demand.outlook import Outlook
from restock.models.numerics.arrays import Floats

NAMED = 5
col = pl.col


def by_step(draws: pl.DataFrame, value: pl.Expr, shape: tuple[int, ...]) -> Floats:
    """`draws` has each one's `row`. The last step stands for all later ones, so nothing dated goes there."""
    totals, rows = np.zeros(shape), draws.filter((col("step") < shape[1] - 1) | (col("kind") == "rate"))
    np.add.at(
        totals, (rows["row"].to_numpy(), rows["step"].to_numpy()), rows.select(value).to_series().to_numpy()
    )
    return totals


def added_to(outlook: Outlook, draws: pl.DataFrame) -> Outlook:
    """Different parents' errors are taken to be independent."""
    values = (col("quantity"), col("noise"), col("drift") ** 2)
    mean, noise, drift = (by_step(draws, value, outlook.mean.shape) for value in values)
    sums = (
        outlook.mean + mean,
        outlook.noise + noise,
        np.where(drift > 0, np.sqrt(outlook.drift**2 + drift), outlook.drift),
    )
    mean, noise, drift = (each.astype(np.float32) for each in sums)
    return replace(outlook, mean=mean, noise=noise, drift=drift)


def evened(outlook: Outlook, draws: pl.DataFrame) -> Outlook:
    """With the parents' lots spread over time, so that a service level does not hang on where the next one falls."""
    if not len(rows := draws.filter("made")["row"].unique().to_numpy()):
        return outlook
    arrays = {name: getattr(outlook, name).copy() for name in ("mean", "noise", "drift")}
    for values in arrays.values():
        values[rows] = values[rows].mean(1, keepdims=True)
    return replace(outlook, **arrays)


def within(draws: pl.DataFrame, spans: Floats) -> dict[str, pl.Series]:
    """Columns of `cover`: the units required within each series' span, by whom, and how many for held lines."""
    who = pl.when("made").then("parent").otherwise(pl.format("the open transfer to {}", "parent_location"))
    parents = (
        draws.with_columns(col("quantity") * (col("step") < of_row(spans)), who=who)
        .group_by("row", "who")
        .agg(pl.sum("quantity").round(6), held=(col("quantity") * col("held")).sum().round(6))
        .sort("row", -col("quantity"), "who")
    )
    named = pl.format("{} ({})", "who", units("quantity")).head(NAMED).str.join(", ")
    more = pl.when(pl.len() > NAMED).then(pl.format(" and {} more", pl.len().cast(pl.Int64) - NAMED))
    return {
        "required": per_series(parents, len(spans), pl.sum("quantity")),
        "required_held": per_series(parents, len(spans), pl.sum("held")),
        "required_by": per_series(parents, len(spans), pl.concat_str(named, more, ignore_nulls=True), None),
    }
