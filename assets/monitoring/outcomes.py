"""How the plans in history/ turned out: live accuracy, drift, and whether overrides helped."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from restock.assets.common import issued
from restock.assets.common.keys import KEY, Calendar, numbered
from restock.assets.common.shards import Catalogue
from restock.assets.common.step import Options, step
from restock.models.demand.panel import Panel
from restock.models.numerics.arrays import Floats

WINDOW = {"day": 56, "week": 26, "month": 12}
"""The periods that are scored. Older plans are not read."""
FURTHER = {"day": 7, "week": 4, "month": 3}
"""Besides the forecast that stood when a period began, the one that stood this many periods ahead is scored."""
RECENT = {"day": 14, "week": 8, "month": 4}
DRIFT_SIGMAS, DRIFT_SHARE, DRIFT_PERIODS = 3, 0.1, 3
SCORED: dict[str, Any] = {"row": pl.UInt32, "date": pl.Date, "ahead": pl.Int32, "overridden": pl.Boolean}
SCORED |= dict.fromkeys(("mean", "model_mean", "q05", "q95"), pl.Float64)
OVERRIDDEN: dict[str, Any] = dict.fromkeys((*KEY, "kind"), pl.String) | {"covers_until": pl.Date}
OVERRIDDEN |= {"plan_date": pl.Date} | dict.fromkeys(("proposed", "chosen", "position"), pl.Float64)


def _reach(calendar: Calendar) -> int:
    return WINDOW[calendar.period.name] + FURTHER[calendar.period.name]


def _issues(project: Path, calendar: Calendar) -> list[issued.Issue]:
    period, _, plan_date = calendar
    earliest = period.first_day(period.index(plan_date) - _reach(calendar))
    recent = takewhile(lambda issue: issue.plan_date >= earliest, issued.before(project, plan_date))
    kind = period.name, period.week_start
    return [each for each in recent if (each.about.get("period"), each.about.get("week_start")) == kind]


def _fingerprint(project: Path, options: Options, read: Callable[[str], Any]) -> dict[str, str]:
    return issued.fingerprint(_issues(project, Calendar.of(read("timeline"))))


def _last(periods: int, panel: Panel) -> tuple[Floats, Floats]:
    before = ((0, 0), (max(periods - panel.periods, 0), 0))
    actual, demand = (
        np.pad(x[:, -periods:], before, constant_values=np.nan) for x in (panel.actual, panel.demand)
    )
    return actual, np.nan_to_num(np.where(np.isnan(actual), demand, actual))


def _standing(issues: list[issued.Issue], calendar: Calendar, series: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """For each past period and distance, the forecasts of the last plan that was issued by then."""
    period, today = calendar.period, int(calendar.period.index(calendar.plan_date))
    following = today
    for issue in issues:
        first = int(np.ceil(period.position(issue.plan_date)))
        wanted = [
            (period.start(at + ahead - 1).item(), ahead)
            for ahead in (1, FURTHER[period.name])
            for at in range(first, following)
            if today - WINDOW[period.name] <= at + ahead - 1 < today
        ]
        following = min(first, today)
        dates = pl.DataFrame(wanted, {"date": pl.Date, "ahead": pl.Int32}, orient="row")
        among = pl.col("date").is_in(dates["date"].implode())
        if wanted and (made := issue.read("forecasts", among, without=("q25", "q50", "q75"))) is not None:
            yield (
                made.join(dates, on="date", maintain_order="left_right")
                .join(numbered(series), on=KEY, nulls_equal=True, maintain_order="left")
                .with_columns(
                    pl.col("model_mean").fill_null(pl.col("mean")), overridden=pl.col("model") == "override"
                )
                .select(*SCORED)
                .cast(pl.Schema(SCORED))
            )


@step(
    {
        "live_accuracy": "For each past period, how the forecasts that were issued for it did",
        "drift": "The series whose recent demand has run above or below their issued forecasts, beyond chance",
        "override_scores": "For each override whose time has passed, its error beside what restock had proposed",
    },
    publish=True,
    watch=_fingerprint,
)
def outcomes(
    project: Path, timeline: pl.DataFrame, series: pl.DataFrame, panel: Catalogue
) -> dict[str, pl.DataFrame]:
    calendar = Calendar.of(timeline)
    period, issues, reach = calendar.period, _issues(project, calendar), _reach(calendar)
    first = panel.first + panel.periods - reach
    actual, demand = panel.by_series(partial(_last, reach)) if issues else np.zeros((2, len(panel), reach))
    scored = pl.concat([pl.DataFrame(schema=SCORED), *_standing(issues, calendar, series)])
    rows, columns = scored["row"].to_numpy(), period.index(scored["date"].to_numpy()) - first
    scored = scored.with_columns(
        actual=actual[rows, columns].astype(float),
        naive=demand[rows, columns - scored["ahead"].to_numpy()].astype(float),
        whole=panel.whole[rows],
    ).filter(pl.col("actual").is_not_nan())
    latest = scored.filter(ahead=1)
    recent = period.start(first + reach - RECENT[period.name]).item()
    overrides = [_forecast_overrides(latest), _order_overrides(issues, calendar, series, demand, first)]
    tables = {
        "live_accuracy": _accuracy(scored),
        "drift": _named(_drift(latest.filter(pl.col("date") >= recent)), series),
        "override_scores": _named(_judged(pl.concat(overrides, how="vertical_relaxed")), series),
    }
    return {name: table.with_columns(pl.selectors.float().round(4)) for name, table in tables.items()}


def _named(rows: pl.DataFrame, series: pl.DataFrame) -> pl.DataFrame:
    return numbered(series).join(rows, on="row").drop("row").sort(pl.all())


def _missed(forecast: str) -> pl.Expr:
    return (pl.col(forecast) - pl.col("actual")).abs().sum()


def _accuracy(scored: pl.DataFrame) -> pl.DataFrame:
    sums = scored.group_by("date", "ahead").agg(
        series=pl.len(),
        actual=pl.sum("actual"),
        forecast=pl.sum("mean"),
        error=_missed("mean"),
        naive_error=_missed("naive"),
        # Stored quantiles are rounded.
        coverage=pl.col("actual").is_between(pl.col("q05") * 0.999, pl.col("q95") * 1.001).mean(),
    )
    sold = pl.when(pl.col("actual") > 0).then("actual")
    return sums.with_columns(wape=pl.col("error") / sold, bias=pl.col("forecast") / sold - 1).sort(
        "ahead", "date"
    )


def _drift(scored: pl.DataFrame) -> pl.DataFrame:
    """Each error counts in the spread that was forecast for it, and is capped, so that one bulk order is no drift."""
    # A rare seller's 90% range can be nothing, and a count varies at least as a Poisson does.
    spread = pl.max_horizontal(
        (pl.col("q95") - pl.col("q05")) / 3.29, (pl.col("mean") * pl.col("whole")).sqrt(), 1e-6
    )
    error = ((pl.col("actual") - pl.col("mean")) / spread).clip(-DRIFT_SIGMAS, DRIFT_SIGMAS)
    sums = scored.group_by("row").agg(
        periods=pl.len(),
        actual=pl.sum("actual"),
        forecast=pl.sum("mean"),
        sigmas=error.sum() / pl.len().sqrt(),
    )
    return sums.filter(
        pl.col("periods") >= DRIFT_PERIODS,
        pl.col("sigmas").abs() > DRIFT_SIGMAS,
        (pl.col("actual") - pl.col("forecast")).abs() > DRIFT_SHARE * pl.col("forecast"),
    )


def _gaps(supply: pl.Expr, whose: str) -> dict[str, pl.Expr]:
    gap = supply - pl.col("actual")
    return {f"{whose}_under": gap.clip(upper_bound=0).sum().abs(), f"{whose}_over": gap.clip(0).sum()}


def _forecast_overrides(scored: pl.DataFrame) -> pl.DataFrame:
    return (
        scored.filter("overridden")
        .group_by("row", kind=pl.lit("forecast"))
        .agg(times=pl.len(), **_gaps(pl.col("model_mean"), "restock"), **_gaps(pl.col("mean"), "override"))
    )


def _order_overrides(
    issues: list[issued.Issue], calendar: Calendar, series: pl.DataFrame, demand: Floats, first: int
) -> pl.DataFrame:
    """Stock plus the order, beside the demand that came until the order's cover ended."""
    found = [pl.DataFrame(schema=OVERRIDDEN)]
    for issue in issues:
        if (rows := issue.read("overridden")) is not None:
            found.append(rows.with_columns(plan_date=issue.plan_date))
    rows = pl.concat(found, how="diagonal_relaxed").join(numbered(series), on=KEY, nulls_equal=True)
    start, end = (
        calendar.period.position(rows[name].to_numpy() + np.timedelta64(later, "D")) - first
        for name, later in (("plan_date", 0), ("covers_until", 1))
    )
    edges = np.arange(demand.shape[1])
    share = (end[:, None] - edges).clip(0, 1) - (start[:, None] - edges).clip(0, 1)
    return (
        rows.with_columns(actual=(demand[rows["row"].to_numpy()] * share).sum(1))
        .filter(pl.Series(end <= demand.shape[1]))
        .sort("row", "plan_date")
        .group_by("row", "kind")
        .agg(
            times=pl.len(),
            **_gaps(pl.col("position") + pl.col("proposed"), "restock"),
            **_gaps(pl.col("position") + pl.col("chosen"), "override"),
        )
    )


def _judged(scores: pl.DataFrame) -> pl.DataFrame:
    """A forecast is judged by its whole error. An order is judged by its shortage first."""
    under, over = (
        (pl.col(f"restock_{side}") - pl.col(f"override_{side}")).round(4) for side in ("under", "over")
    )
    gain = pl.when((pl.col("kind") == "forecast") | (under == 0)).then(under + over).otherwise(under)
    return scores.with_columns(helped=pl.when(gain != 0).then(gain > 0))
