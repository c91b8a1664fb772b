"""Which open orders will be late: the models, their scores, and each supplier's record."""

from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from restock.assets.common.keys import KEY, Calendar
from restock.assets.common.step import step
from restock.assets.core.purchases import TOOK
from restock.assets.supplier_risk.delay_columns import judge_columns
from restock.assets.supplier_risk.delay_features import described, orders_of, settled
from restock.models.delays.orders import Orders
from restock.models.delays.preparation import PRIOR_LINES
from restock.models.delays.scores import auc, calibration, log_loss
from restock.models.numerics.periods import Period
from restock.models.tournament.split import cut_off

if TYPE_CHECKING:
    from restock.models.delays.ensemble import Ensemble

col = pl.col
FEWEST_ORDERS, FEWEST_OF_EACH = 100, 10
SCORES = {"model": pl.String, "lines": pl.Int64, "first_date": pl.Date, "last_date": pl.Date} | dict.fromkeys(
    ("auc", "gauc", "log_loss", "predicted", "observed", "weight"), pl.Float64
)
CALIBRATION = {"model": pl.String, "lines": pl.Int64, "predicted": pl.Float64, "observed": pl.Float64}


@dataclass(frozen=True)
class Examples:
    orders: Orders
    known_by: date
    dates: list[date | None]
    """When each line's outcome was settled."""


def _cut_off(purchases: pl.DataFrame, today: date, retrain_days: int) -> date:
    """The models are trained again as often as the forecasters are."""
    first, day = purchases.select(pl.min("received_date").fill_null(today)).item(), Period("day")
    start = int(day.index(min(first, today)))
    return day.first_day(start + cut_off(day, start, (today - first).days, retrain_days))


def _enough(past: pl.DataFrame) -> bool:
    each = (past.filter(late=late)["hash"].n_unique() for late in (True, False))
    return past["hash"].n_unique() >= FEWEST_ORDERS and min(each) >= FEWEST_OF_EACH


@step(
    {
        "delay_examples": "The order lines that the delay models learn from, as known at the retraining cut-off",
        "delay_columns": "How each other column of deliveries is used to predict lateness, or why it is not",
    },
    publish=("delay_columns",),
)
def delay_preparation(
    purchases: pl.DataFrame, timeline: pl.DataFrame, retrain_days: int
) -> dict[str, object]:
    today = Calendar.of(timeline).plan_date
    # Overdue orders alone would teach that everything is late.
    purchases = purchases.clear() if purchases["open"].all() else purchases
    for known_by in dict.fromkeys([_cut_off(purchases, today, retrain_days), today]):
        lines = described(purchases, known_by)
        if enough := _enough(past := settled(lines, known_by)):
            break
    columns = judge_columns(past.filter(~col("open") & enough), lines.filter("open", "bought"))
    examples = None
    if enough:
        orders = orders_of(past, lines, columns, bool(past["received_date"].count()), known_by)
        examples = Examples(orders, known_by, past["settled"].to_list())
    return {"delay_examples": examples, "delay_columns": columns}


@step(
    {
        "delay_model": "Logistic regression, boosted trees and the ATCN, and their weights",
        "delay_scores": "Each delay model's scores on the last fifth of the orders, which it had not seen",
        "delay_calibration": "On those orders, the predicted and the observed share of late ones",
    },
    publish=("delay_scores", "delay_calibration"),
)
def delay_training(delay_examples: Examples | None, seed: int) -> dict[str, object]:
    model, scores, bins = None, [], []
    if delay_examples:
        from restock.models.delays.ensemble import Ensemble

        model, test, chances = Ensemble.fit(delay_examples.orders, seed)
        dates, late = pl.Series(delay_examples.dates[-len(test) :], dtype=pl.Date), test.late
        weights = dict(zip(model.members.learners, model.weights, strict=False))
        for name, chance in chances.items():
            figures = (auc(late, chance), auc(late, chance, test.lane), log_loss(late, chance))
            scores.append(
                (
                    name,
                    len(test),
                    dates.min(),
                    dates.max(),
                    *figures,
                    chance.mean(),
                    late.mean(),
                    weights.get(name),
                )
            )
            bins += [(name, int(lines), *shares) for lines, *shares in calibration(late, chance)]
    return {
        "delay_model": model,
        "delay_scores": pl.DataFrame(scores, SCORES, orient="row").fill_nan(None),
        "delay_calibration": pl.DataFrame(bins, CALIBRATION, orient="row"),
    }


@step(publish=True)
def delay_risk(
    purchases: pl.DataFrame,
    delay_examples: Examples | None,
    delay_columns: pl.DataFrame,
    delay_model: "Ensemble | None",
    timeline: pl.DataFrame,
) -> pl.DataFrame:
    """For each open order, the chance that it comes late, and what that chance rests on."""
    today = Calendar.of(timeline).plan_date
    lines = described(purchases, delay_examples.known_by if delay_examples else today)
    lines = lines.with_columns(col("placed").fill_null(pl.when("open").then(today)))
    known = col("late").filter("bought")
    usual = (known.sum() + 0.5) / (known.count() + 1)
    rate = (
        (known.sum().over("lane") + PRIOR_LINES * usual) / (known.count().over("lane") + PRIOR_LINES)
    ).cast(float)
    opened = lines.with_columns(chance=pl.when(col("late").filter(~col("open")).count() > 0).then(rate))
    opened = opened.filter("open")
    basis = "the supplier's late rate: too few late or punctual orders for a model"
    if delay_examples and delay_model and opened.height:
        orders = orders_of(opened, lines, delay_columns, bool(delay_examples.orders.record.shape[1]), today)
        opened, basis = opened.with_columns(chance=np.asarray(delay_model.predict(orders))), "ensemble"
    overdue = col("due") < today
    return opened.select(
        "order_id",
        *KEY,
        "supplier",
        "quantity",
        "order_date",
        due_date="promised_date",
        probability_late=pl.when(overdue).then(1.0).when("bought").then(col("chance").round(6)),
        basis=pl.when(overdue)
        .then(pl.lit("overdue"))
        .when(~col("bought"))
        .then(pl.lit("none: not a purchase"))
        .when(col("chance").is_null())
        .then(pl.lit("none: no delivery is known to have been late or on time"))
        .otherwise(pl.lit(basis)),
    )


@step(publish=True)
def supplier_scorecard(
    purchases: pl.DataFrame, delay_risk: pl.DataFrame, timeline: pl.DataFrame
) -> pl.DataFrame:
    """Each supplier's deliveries: how many came late and by how much, and what is on order now."""
    today = Calendar.of(timeline).plan_date
    delay = (col("received_date") - col("due")).dt.total_days()
    recent = (pl.lit(today) - col("settled")).dt.total_days() <= 365
    record = (
        described(purchases.filter(~col("open")), today)
        .group_by("supplier")
        .agg(
            deliveries=pl.len(),
            late=col("late").mean(),
            late_last_year=col("late").filter(recent).mean(),
            days_late=delay.filter(delay > 0).mean(),
            days_late_q95=delay.clip(0).quantile(0.95, "higher"),
            promised_days=col("promised_days").median(),
            lead_days=TOOK.median(),
        )
    )
    opened = delay_risk.group_by("supplier").agg(
        open_orders=pl.len(),
        overdue=(col("basis") == "overdue").sum(),
        expected_late=col("probability_late").sort().sum(),
    )
    return (
        record.join(opened, on="supplier", how="left", nulls_equal=True)
        .with_columns(col("open_orders", "overdue", "expected_late").fill_null(0))
        .with_columns(pl.selectors.float().round(4))
        .sort("late", "supplier", descending=[True, False], nulls_last=True)
    )
