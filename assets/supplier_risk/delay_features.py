"""From `purchases` to the delay models' arrays, with nothing in a row that was unknown when it was ordered."""

from datetime import date

import numpy as np
import polars as pl

from restock.assets.common.keys import hashes
from restock.assets.core.purchases import OTHER, days, with_due_dates
from restock.assets.supplier_risk.delay_columns import CATEGORY, NUMBER, as_numbers
from restock.models.delays.orders import RECORD_STEPS, Orders
from restock.models.numerics.arrays import Floats

col = pl.col
MOST_LINES, USUAL_LEAD_DAYS = 300_000, 30
HALF_LIVES = (4, 16, 64)
"""In deliveries, of the running late rates in a supplier's record."""


def described(purchases: pl.DataFrame, known_by: date) -> pl.DataFrame:
    """With each line's outcome and the day it was settled, and the day on which the order was placed."""
    lines = with_due_dates(purchases, known_by)
    promised = (col("due") - col("order_date")).dt.total_days()
    lead = pl.coalesce("lead_time_days", promised.filter(col("due") < known_by).median(), USUAL_LEAD_DAYS)
    guess = pl.coalesce("due", "received_date") - days(lead)
    overdue = pl.when(col("open") & (col("due") < known_by)).then(True)
    return lines.with_columns(
        late=pl.coalesce("late", col("received_date") > col("due"), overdue),
        settled=pl.coalesce("due", "received_date", "order_date"),
        promised_days=promised,
        # A guessed date must not let the order's own deliveries into the supplier's record.
        placed=pl.coalesce("order_date", pl.min_horizontal(guess, col("received_date").min().over("order"))),
        lane=pl.coalesce("supplier", "item"),
        hash=pl.Series(hashes(lines["order"])),
    )


def settled(lines: pl.DataFrame, known_by: date) -> pl.DataFrame:
    """The lines to learn from, oldest order first.

    An order that is not yet due is left out even if it has come, or early orders would crowd out late ones.
    """
    known = lines.filter(
        col("bought") & col("late").is_not_null() & (col("settled") < known_by).fill_null(True)
    )
    order = (col("settled").max().over("order"), "hash", "item", "location", "settled", "late")
    return known.sort(order, maintain_order=True).tail(MOST_LINES)


def _records(lines: pl.DataFrame, everything: pl.DataFrame) -> tuple[pl.DataFrame, Floats]:
    """Each line's summary of its lane's deliveries before it was placed, and the latest of them one by one."""
    past = (
        everything.drop_nulls(["received_date", "late"])
        .group_by("lane", "received_date", "hash")
        .agg(
            col("late").sum(), lines=pl.len(), delay=(col("received_date") - col("due")).dt.total_days().max()
        )
        .sort("lane", "received_date", "hash")
        .with_columns(delay=(col("delay").fill_null(0) / 7).arcsinh())
        .with_row_index("at")
        .with_columns(
            col("late") / col("lines"),
            lates=col("late").cum_sum().over("lane"),
            lines=col("lines").cum_sum().over("lane"),
            count=pl.int_range(1, pl.len() + 1).over("lane"),
            recent_delay=col("delay").ewm_mean(half_life=HALF_LIVES[1]).over("lane"),
            **{
                f"recent_{n}": (col("late").ewm_mean(half_life=n) / col("lines").ewm_mean(half_life=n)).over(
                    "lane"
                )
                for n in HALF_LIVES
            },
        )
    )
    found = (
        lines.select("lane", "placed")
        .with_row_index("row")
        .sort("placed")
        .join_asof(
            past.sort("received_date", "at"),
            left_on="placed",
            right_on="received_date",
            by="lane",
            allow_exact_matches=False,
            check_sortedness=False,
        )
        .sort("row")
        .with_columns(col("at", "lates", "lines", "count").fill_null(0))
    )
    back = np.arange(RECORD_STEPS)[::-1]
    there = back < found["count"].to_numpy()[:, None]
    record = np.zeros((*there.shape, 4), np.float32)
    rows, steps = np.nonzero(there)
    earlier = past.select("late", "delay", "received_date")[found["at"].to_numpy()[rows] - back[steps]]
    age = (lines["placed"][rows] - earlier["received_date"]).dt.total_days().clip(0, 365).log1p() / 6
    record[rows, steps] = earlier.select("late", "delay", age=age, there=1.0).to_numpy()
    return found, record


def orders_of(
    lines: pl.DataFrame, everything: pl.DataFrame, columns: pl.DataFrame, dated: bool, known_by: date
) -> Orders:
    """`lines` are rows of `everything`. Only where the lines to learn from are `dated` do suppliers have records."""
    used = columns.drop_nulls("used_as").select(OTHER + col("column"), "used_as").rows()
    numbers = lines.select(
        col("ordered").log1p(),
        "promised_days",
        *(as_numbers(lines[name]) for name, use in used if use != CATEGORY),
    )
    codes = lines.select(
        "supplier",
        "item",
        "location",
        col("due").dt.weekday().cast(pl.String).alias("weekday"),
        *(name for name, use in used if use != NUMBER),
    )
    tally, record = np.zeros((lines.height, 2)), np.zeros((lines.height, 0, 0), np.float32)
    if dated:
        found, record = _records(lines, everything)
        tally = found.select("lates", "lines").to_numpy()
        numbers = numbers.hstack(found.select("^recent_.*$"))
    age = lines.select((pl.lit(known_by) - col("settled")).dt.total_days() / 365).to_series()
    return Orders(
        lines["hash"].to_numpy(),
        hashes(lines["lane"]),
        numbers.cast(pl.Float64).to_numpy(order="c"),
        np.stack([hashes(column) for column in codes], 1),
        tally,
        record,
        lines["late"].cast(pl.Float64).to_numpy(),
        age.fill_null(age.mean() or 0).clip(0, 50).to_numpy(),
    )
