"""Laying the demand of parents and of open transfers on top of each series' own."""

from dataclasses import replace

import numpy as np
import polars as pl

from restock.assets.common.keys import of_row, per_series
from restock.assets.planning.reasons import units
from restock.models.demand.distribution import DemandDistribution
from restock.models.numerics.arrays import Floats

NAMED = 5
col = pl.col


def by_step(dependent_demand: pl.DataFrame, value: pl.Expr, shape: tuple[int, ...]) -> Floats:
    """`dependent_demand` has each one's `row`. The last step stands for all later ones, so nothing dated goes there."""
    totals = np.zeros(shape)
    rows = dependent_demand.filter((col("step") < shape[1] - 1) | (col("kind") == "rate"))
    np.add.at(
        totals, (rows["row"].to_numpy(), rows["step"].to_numpy()), rows.select(value).to_series().to_numpy()
    )
    return totals


def added_to(distribution: DemandDistribution, dependent_demand: pl.DataFrame) -> DemandDistribution:
    """Different parents' errors are taken to be independent."""
    values = (col("quantity"), col("period_variance"), col("level_error") ** 2)
    mean, period_variance, level_error = (
        by_step(dependent_demand, value, distribution.mean.shape) for value in values
    )
    sums = (
        distribution.mean + mean,
        distribution.period_variance + period_variance,
        np.where(
            level_error > 0,
            np.sqrt(distribution.level_error**2 + level_error),
            distribution.level_error,
        ),
    )
    mean, period_variance, level_error = (each.astype(np.float32) for each in sums)
    return replace(distribution, mean=mean, period_variance=period_variance, level_error=level_error)


def evened(distribution: DemandDistribution, dependent_demand: pl.DataFrame) -> DemandDistribution:
    """With the parents' lots spread over time, so that a service level does not hang on where the next one falls."""
    if not len(rows := dependent_demand.filter("made")["row"].unique().to_numpy()):
        return distribution
    arrays = {name: getattr(distribution, name).copy() for name in ("mean", "period_variance", "level_error")}
    for values in arrays.values():
        values[rows] = values[rows].mean(1, keepdims=True)
    return replace(distribution, **arrays)


def within(dependent_demand: pl.DataFrame, spans: Floats) -> dict[str, pl.Series]:
    """Columns of `cover`: the units required in each protection interval, by whom, and how many for held lines."""
    who = pl.when("made").then("parent").otherwise(pl.format("the open transfer to {}", "parent_location"))
    parents = (
        dependent_demand.with_columns(col("quantity") * (col("step") < of_row(spans)), who=who)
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
