"""Forecasts and backtests of a data frame, through the same readers and models as a project."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl

from restock.assets.common.errors import InputError
from restock.assets.common.keys import KEY, Calendar, series_ids
from restock.assets.core.panel import Grid, records
from restock.assets.core.series import series
from restock.assets.forecasting.forecasts import forecast_table
from restock.assets.ingest.assembly.load import load
from restock.models.demand.forecast import outcomes
from restock.models.demand.panel import Panel
from restock.models.demand.revision import revised
from restock.models.demand.uncertainty import PRIOR, Uncertainty
from restock.models.forecasters import ENSEMBLE, create, members_of
from restock.models.numerics.periods import PeriodName
from restock.models.tournament.forecasting import Backtest, Recipe, look_ahead
from restock.models.tournament.split import HORIZON, BacktestSplit, Reach
from restock.pipelines.settings import Settings, settings_from


def forecast(
    demand: Any,
    model: str = ENSEMBLE,
    horizon: int | None = None,
    period: PeriodName | None = None,
    *,
    quantiles: bool = False,
    seed: int = 0,
    **tables: Any,
) -> Any:
    """Forecast a Polars or pandas frame of `demand` columns, and return the same kind of frame.

    It has item, location, date, model and mean. `quantiles` adds q05 to q95, for the price of a backtest.
    `tables` takes frames of `items`, `prices`, `events` and `stockouts`.
    """
    settings = settings_from(
        {"forecast": {"models": [model]}, "horizon": horizon, "period": period, "seed": seed}
    )
    keys, panel = _read(settings, demand=demand, **tables)
    table = _forecast(keys, panel, panel.periods, model, settings, quantiles)
    return table if isinstance(demand, pl.DataFrame | pl.LazyFrame) else table.to_pandas()


def backtest(
    demand: Any,
    model: str | Sequence[str] = ENSEMBLE,
    horizon: int | None = None,
    period: PeriodName | None = None,
    *,
    folds: int = 3,
    quantiles: bool = False,
    seed: int = 0,
    **tables: Any,
) -> Any:
    """The same at the start of each of the last `folds` horizons, trained afresh on what came before.

    It adds `contestant`, `origin` and `actual`, which is null where demand was not observed.
    """
    models = [model] if isinstance(model, str) else list(model)
    settings = settings_from(
        {"forecast": {"models": models}, "horizon": horizon, "period": period, "seed": seed}
    )
    keys, panel = _read(settings, demand=demand, **tables)
    steps = horizon or HORIZON[panel.period.name]
    if folds < 1 or not (panel.demand[:, : max(panel.periods - folds * steps, 0)] > 0).any():
        raise InputError(
            f"{folds} folds of {steps} periods leave no sales to train on. Lower folds or horizon."
        )
    table = pl.concat(
        _forecast(keys, panel, origin, name, settings, quantiles).with_columns(
            contestant=pl.lit(name),
            origin=pl.lit(panel.period.start(panel.first + origin).item()),
            actual=pl.Series(
                outcomes(panel, np.array([origin]), steps, panel.periods).ravel(), dtype=pl.Float64
            ).fill_nan(None),
        )
        for name in models
        for origin in range(panel.periods - folds * steps, panel.periods, steps)
    )
    return table if isinstance(demand, pl.DataFrame | pl.LazyFrame) else table.to_pandas()


def _read(settings: Settings, **frames: Any) -> tuple[pl.DataFrame, Panel]:
    others = ("stockouts", "prices", "events")
    if unknown := set(frames) - {"demand", "items", *others}:
        raise InputError(f"There is no argument {min(unknown)}. The tables are items, {', '.join(others)}.")
    with TemporaryDirectory(prefix="restock-") as name:
        given, out = Path(name, "inputs"), Path(name, "tables")
        given.mkdir()
        for table, frame in frames.items():
            frame = frame if isinstance(frame, pl.DataFrame | pl.LazyFrame) else pl.from_pandas(frame)
            frame.lazy().sink_parquet(given / f"{table}.parquet", compression="lz4")
        load(given, out, settings.input.model_copy(update={"max_rejected": 0.0}), settings.period, None)
        read = {path.stem: pl.scan_parquet(path, glob=False) for path in out.iterdir()}
        keys = series(read["demand"], read["items"].collect())
        stockouts, prices, events, span = (read[table].collect() for table in (*others, "data_span"))
        keys = keys.with_columns(id=series_ids(keys), shard=0)
        grid = Grid.of(Calendar.of(span), span["plan_date"].item(), prices, events)
        (every,) = records(grid, keys, read["demand"], read["items"].collect(), stockouts, prices, events)
        return keys.select(KEY), every.panel()


def _forecast(
    keys: pl.DataFrame, panel: Panel, origin: int, name: str, settings: Settings, quantiles: bool
) -> pl.DataFrame:
    horizon, history = settings.horizon or HORIZON[panel.period.name], panel.until(origin)
    recipe = Recipe({name: 1.0}, Uncertainty(PRIOR))
    if quantiles or name == ENSEMBLE:
        split = BacktestSplit.of(history, Reach(horizon // 2, horizon), horizon, settings.tournament_series)
        members = {m: Backtest.run(m, create(m), split, settings.seed).forecast for m in members_of(name)}
        recipe = Backtest.of(members, split).recipe
    models = {member: create(member) for member in recipe.weights}
    for model in models.values():
        model.fit(revised(history), horizon, settings.seed)
    known = panel.until(origin, keep_future=True)
    made, distribution = look_ahead(known, models, [recipe], np.zeros(len(panel), int), horizon)
    table = forecast_table(keys, known, distribution, made.made_by(name), horizon)
    return table if quantiles else table.drop(r"^q\d+$")
