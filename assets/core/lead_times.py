"""How long deliveries really take.

What reaches the tournament was known by its cut-off, so that a new delivery retrains nothing.
"""

from datetime import date

import numpy as np
import polars as pl

from restock.assets.common.keys import KEY, Calendar, join_attributes, per_series, stated
from restock.assets.common.shards import Catalogue
from restock.assets.common.step import step
from restock.assets.core.purchases import TOOK, with_due_dates
from restock.assets.core.routes import BOUGHT
from restock.models.delays.distribution import DelayDistribution
from restock.models.demand.panel import Panel

col = pl.col
FEWEST_DELIVERIES, HALF_LIFE_DAYS = 5, 730
PAIR = ["supplier", "item"]
QUANTILES = {"q05": 0.05, "q50": 0.5, "q75": 0.75, "q95": 0.95, "q99": 0.99}


def first_day(panel: Panel | Catalogue, column: int) -> date:
    return panel.period.first_day(panel.first + column)


def median_days(
    series: pl.DataFrame, items: pl.DataFrame, purchases: pl.DataFrame, known_by: date
) -> pl.DataFrame:
    supplier = stated(series, items, "supplier").to_frame()
    arrived = purchases.select(*KEY, "supplier", "order_date", "received_date").drop_nulls("received_date")

    def medians(rows: pl.DataFrame) -> list[pl.Series]:
        by_supplier = rows.group_by("supplier").agg(days=TOOK.median())
        return [
            per_series(join_attributes(series, rows), series.height, TOOK.median(), None),
            supplier.join(by_supplier, on="supplier", how="left", maintain_order="left")["days"],
        ]

    (item, whose), ever = medians(arrived.filter(col("received_date") < known_by)), medians(arrived)
    new = item.is_null() & whose.is_null()
    return pl.DataFrame({"item": ever[0].zip_with(new, item), "supplier": ever[1].zip_with(new, whose)})


@step()
def past_lead_days(
    series: pl.DataFrame, items: pl.DataFrame, purchases: pl.DataFrame, history: Catalogue
) -> pl.DataFrame:
    """For each series, the median days that the item's deliveries took, and its supplier's."""
    return median_days(series, items, purchases, first_day(history, history.periods))


def usual_days(medians: pl.DataFrame) -> pl.Expr:
    return pl.coalesce(medians["item"], medians["supplier"])


def learn(purchases: pl.DataFrame, known_by: date) -> pl.DataFrame:
    """The delays of each supplier and item, from the lines due before `known_by`.

    A row with no item is for the supplier's other items. Lines that had not come by then count as still waiting.
    """
    waiting = (col("received_date") >= known_by).fill_null(True)
    lines = (
        with_due_dates(purchases, known_by)
        .filter("bought", col("due") < known_by, col("open") | col("received_date").is_not_null())
        .select(
            *PAIR,
            "order",
            waiting=waiting,
            days=(pl.min_horizontal("received_date", pl.lit(known_by)) - col("due")).dt.total_days(),
            weight=(col("quantity") / col("ordered")).fill_nan(1)
            * 0.5 ** ((pl.lit(known_by) - col("due")).dt.total_days() / HALF_LIFE_DAYS),
        )
        .sort(pl.all())
    )
    arrived = col("order").filter(~col("waiting")).n_unique()
    suppliers = lines.group_by("supplier").agg(supplier_deliveries=arrived, any_late=(col("days") > 0).any())
    pairs = (
        pl.concat(
            [lines.group_by(PAIR).agg(deliveries=arrived), suppliers.select("supplier")], how="diagonal"
        )
        .join(suppliers.sort("supplier").with_row_index("whose"), on="supplier", nulls_equal=True)
        .sort(PAIR)
        .with_row_index("pair")
    )
    spread = DelayDistribution(np.zeros(1), np.zeros((0, 1)))
    if lines.height:
        lines = lines.join(pairs, on=PAIR, nulls_equal=True, maintain_order="left")
        days, unseen, weight, pair = (
            lines[name].to_numpy() for name in ("days", "waiting", "weight", "pair")
        )
        spread = DelayDistribution.fit(days, unseen, weight, pair, pairs["whose"].to_numpy())
    return pairs.drop("pair", "whose").with_columns(
        delay_days=pl.Series(spread.parts()).arr.to_list().cast(pl.List(pl.Float32)),
        probability_late=spread.late.round(4),
        **{name: spread.quantile(chance) for name, chance in QUANTILES.items()},
        learned=col("any_late") & (col("supplier_deliveries") >= FEWEST_DELIVERIES),
    )


def delays_by_series(
    terms: pl.DataFrame, purchases: pl.DataFrame, past_lead_days: pl.DataFrame, known_by: date
) -> pl.DataFrame:
    """What `learn` found, for each series."""
    pairs = learn(purchases, known_by)
    latest = col("supplier").sort_by("due", "supplier").drop_nulls().last()
    sources = (
        with_due_dates(purchases, known_by).filter(col("due") < known_by).group_by("item").agg(latest=latest)
    )
    # A lead time that is the median of deliveries has the usual delay in it already.
    median = usual_days(past_lead_days)
    rows = (
        terms.select(
            *KEY,
            "supplier",
            "lead_time_days",
            "route",
            usual=(col("lead_time_days") == median).fill_null(False),
        )
        .join(sources, on="item", how="left", maintain_order="left")
        .with_columns(supplier=pl.coalesce("supplier", "latest"))
    )
    numbered = pairs.select(PAIR).with_row_index("pair")
    own = rows.join(numbered, on=PAIR, how="left", nulls_equal=True, maintain_order="left")["pair"]
    general = numbered.filter(col("item").is_null())
    other = rows.join(general, on="supplier", how="left", maintain_order="left")["pair"]
    places = rows.select(pl.when(BOUGHT).then(pl.coalesce(own, other))).to_series()
    found = rows.hstack(pairs.drop(PAIR).select(pl.all().gather(places)))
    centre, learned = col("q50") * col("usual"), col("learned").fill_null(False)
    return found.with_columns(
        pl.when(learned).then(col(*QUANTILES) - centre + col("lead_time_days")).clip(0),
        pl.when(learned).then("probability_late"),
        col("deliveries", "supplier_deliveries").fill_null(0),
        usual_delay_days=pl.when(learned).then(centre),
        delay_days=pl.when(learned).then(col("delay_days") - centre.cast(pl.Float32)),
        basis=pl.when(learned & (col("deliveries") > 0))
        .then(pl.lit("the item's and the supplier's deliveries"))
        .when(learned)
        .then(pl.lit("the supplier's deliveries"))
        .when(col("supplier_deliveries") >= FEWEST_DELIVERIES)
        .then(pl.lit("the stated lead time: no delivery was late"))
        .otherwise(pl.lit("the stated lead time: too few dated deliveries from the supplier")),
    )


@step(
    {
        "item_terms": "Each series' costs and ordering rules, with defaults filled in and the delays of its deliveries",
        "lead_times": "Each bought series' lead time in days as a distribution, or why the stated one stands",
    },
    publish=True,
)
def learned_terms(
    stated_terms: pl.DataFrame,
    purchases: pl.DataFrame,
    past_lead_days: pl.DataFrame,
    history: Catalogue,
    timeline: pl.DataFrame,
) -> dict[str, pl.DataFrame]:
    delivered = not purchases["open"].all()
    terms, past = (each.head(stated_terms.height * delivered) for each in (stated_terms, past_lead_days))
    cut = first_day(history, history.periods)
    # If the cut-off leaves nothing to learn from, newer deliveries are worth a retraining.
    for known_by in sorted({cut, Calendar.of(timeline).plan_date}):
        found = delays_by_series(terms, purchases, past, known_by)
        if found["delay_days"].count():
            break
    delays = found.select("delay_days", "usual_delay_days")
    shown = (
        *KEY,
        "supplier",
        "lead_time_days",
        "deliveries",
        "supplier_deliveries",
        "probability_late",
        *QUANTILES,
    )
    return {
        "item_terms": stated_terms.hstack(delays if delivered else delays.clear(stated_terms.height)),
        "lead_times": found.filter(BOUGHT).select(*shown, "basis"),
    }
