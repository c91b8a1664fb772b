"""Which of the other columns of `deliveries` may predict lateness, and whether as numbers or categories."""

import re

import numpy as np
import polars as pl

from restock.assets.common.keys import hashes
from restock.assets.core.purchases import OTHER
from restock.assets.ingest.detection.glossary import words
from restock.assets.ingest.parsing.dates import TIME, is_date
from restock.assets.ingest.parsing.numbers import decimal_marks, parse_number
from restock.assets.ingest.schema.declarations import LARGEST
from restock.models.delays.preparation import late_rates
from restock.models.delays.scores import auc

NUMBER, CATEGORY, BOTH = "number", "category", "number and category"
MOST_COLUMNS, FEW_VALUES, TELLS_ALL = 50, 20, 0.97
_OUTCOME = re.compile(
    r"\b(actual|received|delivered|arrived|recorded|delay(ed|s)?|late(ness)?|overdue|otif|on ?time|status)\b"
)
_CODE = re.compile(r"\b(id|code|no|nr|number|ref)$")


def as_numbers(texts: pl.Series) -> pl.Series:
    numbers = texts.cast(pl.Float64, strict=False)
    if numbers.null_count() > texts.null_count():
        distinct = texts.drop_nulls().unique().to_list()
        marks = decimal_marks(distinct)
        read = {text: parse_number(text, "," if marks == {","} else ".") for text in distinct}
        numbers = texts.replace_strict(read, default=None, return_dtype=pl.Float64)
    return numbers.set(~(numbers.abs() <= LARGEST).fill_null(True), None)


def _use(heading: str, texts: pl.Series) -> str | None:
    """How the values can be read, and None for dates."""
    filled = texts.drop_nulls()
    sample = filled.gather_every(len(filled) // 500 + 1)
    numbers = as_numbers(sample).drop_nulls()
    dated = [is_date(re.sub(TIME, "", text)) and not text.isdigit() for text in sample]
    if "date" in heading.split() or (np.mean(dated) > 0.3 and 2 * len(numbers) < len(sample)):
        return None
    if 2 * len(numbers) < len(sample):
        return CATEGORY
    coded = _CODE.search(heading) or sample.str.contains(r"^0\d").any() or filled.n_unique() <= FEW_VALUES
    return BOTH if coded and (numbers % 1 == 0).all() else NUMBER


def _tells_all(texts: pl.Series, use: str, past: pl.DataFrame) -> bool:
    late = past["late"].to_numpy().astype(float)
    hints = [late_rates(hashes(texts), late, past["hash"].to_numpy())[1]]
    if use != CATEGORY:
        numbers = as_numbers(texts).fill_null(0).to_numpy()
        hints += [numbers, -numbers]
    return any(auc(late, hint) > TELLS_ALL for hint in hints)


def _judge(name: str, past: pl.DataFrame, opened: pl.DataFrame) -> tuple[str | None, str | None]:
    """The column's use, or why it has none."""
    heading = " ".join(words(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name.removeprefix(OTHER))))
    then, now = past[name], opened[name]
    if _OUTCOME.search(heading):
        return None, "its heading names an outcome"
    if then.n_unique() < 2:
        return None, "it never varies"
    if len(now) and (not now.count() or now.null_count() / len(now) > then.null_count() / len(then) + 0.5):
        return None, "open orders do not have it"
    if not (use := _use(heading, then)):
        return None, "it holds dates, which may have been set after ordering"
    if use == CATEGORY and len(then.drop_nulls().unique()) > past["hash"].n_unique() / 2:
        return None, "its values seldom repeat"
    if len(now) >= FEW_VALUES and now.n_unique() == 1 and then.eq_missing(now[0]).sum() < len(then) / 2:
        return None, "all open orders have one value, which most deliveries do not"
    # A column that settles the matter alone is believed only if open orders show that it is known in advance.
    known = now.drop_nulls() if use == NUMBER else now.filter(now.is_in(then.implode())).drop_nulls()
    if known.n_unique() < 2 and _tells_all(then, use, past):
        return None, "it gives the outcome away"
    return use, None


def judge_columns(past: pl.DataFrame, opened: pl.DataFrame) -> pl.DataFrame:
    """`past` are the deliveries whose outcome is known, and `opened` the open orders."""
    rows: list[tuple[str, str | None, str | None]] = []
    for name in (name for name in past.columns if name.startswith(OTHER) and past.height):
        full = sum(use is not None for _, use, _ in rows) == MOST_COLUMNS
        outcome = (None, f"only {MOST_COLUMNS} columns are used") if full else _judge(name, past, opened)
        rows.append((name.removeprefix(OTHER), *outcome))
    return pl.DataFrame(
        rows, dict.fromkeys(("column", "used_as", "left_out_because"), pl.String), orient="row"
    )
