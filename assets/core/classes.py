"""What kind of demand each series has."""

import numpy as np
import polars as pl

from restock.assets.common.keys import KEY
from restock.assets.common.shards import Catalogue
from restock.assets.common.step import step
from restock.assets.core.records import items_of
from restock.models.demand import classes
from restock.models.numerics.arrays import Array, Floats, find

DIAGNOSED = 500
"""On a larger catalogue, only the series with the most demand are decomposed."""


def texts(values: Array) -> pl.Series:
    return pl.Series(values.tolist(), dtype=pl.String)


def numbers(values: Floats) -> pl.Series:
    return pl.Series(values, dtype=pl.Float64).fill_nan(None)


@step(publish=True)
def sku_classes(
    panel: Catalogue,
    item_terms: pl.DataFrame,
    sale_prices: pl.DataFrame,
    flows: pl.DataFrame,
    variability_cuts: tuple[float, float],
) -> pl.DataFrame:
    """Each series' variability, speed, cost, ABC and demand-pattern class, counting what others use of it."""
    items, traits = items_of(panel, item_terms, sale_prices), panel.traits
    # Value is at cost, else at price. An item with neither counts at the typical one.
    each = np.where(np.isnan(items["unit_cost"]), items["price"], items["unit_cost"])
    each = np.nan_to_num(each, nan=1.0 if np.isnan(each).all() else float(np.nanmedian(each)))
    used, share, like = (flows[name].to_numpy() for name in ("used", "own_share", "like_row"))
    mean = np.where(used > 0, np.nan_to_num(traits.mean) * share + used, traits.mean)
    value = (traits.yearly * share + used * min(panel.period.per_year, panel.periods)) * each
    cv = traits.cv[like]
    return item_terms.select(
        *KEY,
        cv=numbers(cv),
        variability=texts(classes.variability(cv, variability_cuts)),
        speed=texts(classes.speed(mean)),
        cost=texts(classes.thirds(items["unit_cost"], ("low", "medium", "high"))),
        abc=texts(classes.abc(value)),
        pattern=texts(traits.pattern[like]),
        mean_demand=numbers(mean),
        yearly_value=numbers(value),
    )


@step(
    {
        "diagnostics": "Strength of trend and season, and the ADF and KPSS stationarity tests, up to the cut-off",
        "decomposition": "Demand up to the cut-off, split into trend, season and residual",
    },
    publish=True,
)
def diagnose(history: Catalogue, history_keys: pl.DataFrame) -> dict[str, pl.DataFrame]:
    from restock.models.demand.diagnostics import diagnose

    period, shown = history.period, min(history.periods, max(2 * history.period.per_year, 200))
    rows = np.sort(np.argsort(-history.traits.yearly, kind="stable")[:DIAGNOSED])
    demand = history.take(rows).demand[:, -shown:].astype(float)
    found = {row: result for row, own in zip(rows, demand, strict=True) if (result := diagnose(own, period))}
    keys = history_keys[np.array(list(found), int)]
    dates = period.start(history.first + np.arange(history.periods))

    def column(name: str) -> pl.Series:
        return numbers(np.ravel([getattr(result, name) for result in found.values()])).alias(name)

    cells = keys.join(pl.DataFrame({"date": dates[-shown:]}), how="cross", maintain_order="left_right")
    return {
        "diagnostics": keys.with_columns(
            map(column, ("trend_strength", "season_strength", "adf_pvalue", "kpss_pvalue"))
        ).with_columns(stationary=(pl.col("adf_pvalue") < 0.05) & (pl.col("kpss_pvalue") > 0.05)),
        "decomposition": cells.with_columns(map(column, ("trend", "season", "residual"))).drop_nulls("trend"),
    }


@step()
def history_keys(history: Catalogue, panel: Catalogue, series: pl.DataFrame) -> pl.DataFrame:
    """The series that had begun to sell by the cut-off."""
    return series.select(KEY)[find(panel.ids, history.ids)]
