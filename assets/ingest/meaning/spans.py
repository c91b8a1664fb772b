"""Rows that hold from one date to another."""

from datetime import date

from restock.assets.ingest.parsing.parts import SERIES, Part
from restock.assets.ingest.parsing.sql import same

LONGEST_DAYS = 3660


def check(part: Part) -> None:
    """Gives a row that has a duration its `end_date`, and rejects a span that cannot be meant."""
    if "duration_days" in part.layout.columns:
        days = f"least(ceil(duration_days), {LONGEST_DAYS + 2})::INTEGER"
        part.redefine(end_date=f"coalesce(end_date, if(duration_days NOTNULL, date + {days} - 1, NULL))")
    if _has_spans(part):
        part.reject("end_date < date", "end_date is before the date", "end_date")
        if part.name != "prices":
            part.reject(
                f"end_date - date > {LONGEST_DAYS}", "end_date is over ten years after the date", "end_date"
            )


def _has_spans(part: Part) -> bool:
    return bool({"end_date", "duration_days"} & set(part.layout.columns))


def unroll(part: Part, as_of: date | None) -> None:
    """Gives an event or stock-out a row for each day, and has a price that ends give way to the one before it."""
    if not _has_spans(part):
        return
    if part.name != "prices":
        day = "date + unnest(range(coalesce(end_date - date, 0) + 1))::INTEGER"
        known = f"date < '{as_of}'" if as_of and part.name == "stockouts" else "true"
        part.rebuild(f"FROM (SELECT * REPLACE ({day} AS date) FROM {part.rows}) WHERE {known}")
        return
    part.rebuild(
        f"""FROM {part.rows} UNION ALL
        SELECT * EXCLUDE (since) FROM (
            SELECT holding.* REPLACE (ended.end_date + 1 AS date), holding.date AS since
            FROM {part.rows} ended JOIN {part.rows} holding ON {same(SERIES, "ended", "holding")}
                AND holding.date <= ended.end_date + 1 AND coalesce(holding.end_date > ended.end_date, true))
        QUALIFY since = max(since) OVER (PARTITION BY item, location, date) AND since < date"""
    )
