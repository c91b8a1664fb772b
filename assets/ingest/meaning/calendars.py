"""Recognises totals that are longer than a week and are no calendar month, and refuses any other even spacing."""

from collections import Counter
from datetime import date, timedelta
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from restock.assets.ingest.assembly.data_span import has_documents, spacing_of
from restock.assets.ingest.detection.glossary import resembles
from restock.assets.ingest.meaning.disaggregation import disaggregate
from restock.assets.ingest.parsing.parts import LATER, Part, rows_by_date, union
from restock.models.numerics.arrays import Ints
from restock.models.numerics.periods import Period

MONTH = Period("month")
_FISCAL_MONTHS, _FISCAL_QUARTERS = {28, 35, 42}, {84, 91, 98, 112, 119}
"""Days in the periods of 4-4-5, four-week and other calendars of whole weeks, with and without a 53rd week."""
_RUN = 6
"""This many gaps of nearly one length are no accident of sparse sales."""


def split_long_totals(demand: list[Part], as_of: date | None) -> None:
    """Turns fiscal periods into weeks, and quarters into months."""
    parts = [part for part in demand if part.days and (part.settings.spacing or not has_documents(part))]
    for part in parts:
        _refuse_fiscal_labels(part)
    # Each period may have a file of its own.
    together = len(parts) > 1 and (_kind(parts) or all(len(part.days) < 4 for part in parts))
    for group in [parts] if together else [[part] for part in parts]:
        if not (kind := _kind(group)):
            _refuse_other_spacing(group)
            continue
        bounds = _quarters(group) if kind == "quarter" else _fiscal_periods(group)
        period = MONTH if kind == "quarter" else Period("week", bounds[0].weekday())
        if as_of and (ended := [day for day in bounds if day <= as_of]) and len(ended) < len(bounds):
            bounds = ended
            for part in group:
                part.ignore(f"date >= '{bounds[-1]}'", LATER)
        if len(bounds) > 1:
            disaggregate(group, bounds, period)


def _refuse_fiscal_labels(part: Part) -> None:
    """Stops at a fiscal period that is named like a month or quarter, and so does not tell its days."""
    header = part.layout.heading("date")
    if part.spacing in ("month", "quarter") and resembles(header, "fiscal") and not part.settings.spacing:
        raise part.source.unsettled(
            f"the column {header!r} does not say on which day each period starts. Export that date in its place.",
            {f'spacing = "{part.spacing}"': f"only if each is the calendar {part.spacing} of that name"},
        )


def _days(group: list[Part]) -> list[date]:
    return sorted(rows_by_date(group))


def _gaps(days: list[date]) -> list[int]:
    return [(later - earlier).days for earlier, later in pairwise(days)]


def _kind(group: list[Part]) -> str | None:
    """Whether the rows are totals of each "quarter", of each "fiscal" period, or of neither."""
    said = {part.settings.spacing for part in group}
    if said != {None}:
        return said.pop() if said in ({"quarter"}, {"fiscal"}) else None
    if all(part.spacing == "quarter" for part in group):
        return "quarter"
    gaps = _gaps(days := _days(group))
    if len(gaps) < 2:
        return None
    if len(gaps) > 2 and (
        (set(gaps) <= _FISCAL_MONTHS and np.mean(gaps) < 34) or set(gaps) <= _FISCAL_QUARTERS
    ):
        return "fiscal"
    steps = np.diff(MONTH.index(days))
    quarterly = steps.all() and not (steps % 3).any() and np.median(steps) == 3
    return "quarter" if quarterly and spacing_of(days).name == "month" else None


def _quarters(group: list[Part]) -> list[date]:
    """The first day of each quarter, and the day after the last. A fiscal year may start in any month."""
    days = _days(group)
    months = MONTH.index(days)
    if all(day.day >= 26 for day in days):
        first = months[0] - 2
    elif all(day.day <= 4 for day in days) and group[0].spacing != "month":
        first = months[0]
    else:
        first = months[0] - months[0] % 3
    return [MONTH.first_day(month) for month in range(first, months[-1] + 4, 3)]


def _fiscal_periods(group: list[Part]) -> list[date]:
    """The first day of each period of whole weeks, and the day after the last. Rows may be dated by either end."""
    gaps = _gaps(days := _days(group))
    if not gaps or any(gap % 7 for gap in gaps):
        raise group[0].source.unsettled(
            "its dates are not whole weeks apart, as those of fiscal periods are.", _choices(days)
        )
    header = group[0].layout.heading("date")
    at_end = resembles(header, "end") or (not resembles(header, "start") and _steadier_backwards(group, gaps))
    if not at_end:
        return [*days, days[-1] + timedelta(_next_gap(gaps))]
    # The reader has moved a week's ending to its first day.
    ends = [day + timedelta(7 if group[0].spacing == "week" else 1) for day in days]
    return [ends[0] - timedelta(_next_gap(gaps[::-1])), *ends]


def _next_gap(gaps: list[int]) -> int:
    """The usual length of the period that comes next, in a pattern that repeats each quarter or each year."""
    alike = gaps[-4::-4] if max(gaps) > 60 else gaps[-3::-3]
    return Counter(sorted(alike or gaps)).most_common(1)[0][0]


def _steadier_backwards(group: list[Part], gaps: list[int]) -> bool:
    """Whether the large totals come after the long gaps, and so are dated by their last day."""
    rows = union(group, "date, quantity")
    query = f"SELECT sum(quantity) FROM {rows} WHERE quantity NOTNULL GROUP BY date ORDER BY date"
    totals = np.array(group[0].db.execute(query).fetchall()).ravel()
    forwards, backwards = (np.abs(np.diff(each / gaps)).sum() for each in (totals[:-1], totals[1:]))
    return bool(len(set(gaps)) > 1 and backwards < 0.8 * forwards)


def _refuse_other_spacing(group: list[Part]) -> None:
    """Stops at totals such as fortnightly ones, which would be read as busy weeks with empty ones between."""
    gaps = _gaps(days := _days(group))
    if len(gaps) < 2 or any(part.settings.spacing for part in group):
        return
    named = {part.spacing for part in group}
    monthly = spacing_of(days, named.pop() if len(named) == 1 else "day").name == "month"
    # Single sales fall on any day, so dates that several series share, or that head columns, are those of totals.
    shared = all(part.layout.periods for part in group) or min(rows_by_date(group).values()) >= 3
    # Gaps of under a week are those of totals only if they never vary.
    constant = len(gaps) >= 2 * _RUN and len(set(gaps)) == 1 and gaps[0] != 7
    steps, least = (np.diff(MONTH.index(days)), 2) if monthly else (np.array(gaps), 2 if constant else 8)
    if (start := _even_stretch(steps, least, shared)) is not None:
        raise group[0].source.unsettled(
            f"from {days[start]}, the column {group[0].layout.heading('date') or 'of each period'!r} has a date "
            f"about every {np.median(gaps[start : start + _RUN]):.0f} days. Totals are read for days, weeks, months, "
            "quarters and fiscal periods, with one kind in each file: export one of those.",
            _choices(days),
        )


def _even_stretch(steps: Ints, least: int, shared: bool) -> int | None:
    """Where steps of at least `least` begin that are too regular to be gaps between sales."""
    unit = np.gcd.reduce(steps)
    with_holes = len(steps) >= 4 and unit >= least and 2 * (steps == unit).sum() >= len(steps)
    if with_holes or (shared and steps.min() >= least):
        return 0
    if len(steps) < 3:
        return None
    runs = sliding_window_view(steps, min(_RUN, len(steps)))
    even = np.flatnonzero((runs.min(1) >= least) & (runs.max(1) <= 1.3 * runs.min(1)))
    return int(even[0]) if len(even) else None


def _choices(days: list[date]) -> dict[str, str]:
    gaps, steps = _gaps(days), np.diff(MONTH.index(days))
    offers = {
        "fiscal": (gaps and not any(gap % 7 for gap in gaps), "if each row is the total up to the next date"),
        "month": (
            steps.all(),
            "if each row is the total of its calendar month, and other months had no sales",
        ),
        "day": (True, "if each row is one day's sales, and nothing was sold on the days between"),
    }
    return {f'spacing = "{name}"': meaning for name, (fits, meaning) in offers.items() if fits}
