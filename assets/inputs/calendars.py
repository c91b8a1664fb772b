"""Recognises totals that are longer than a week and are no calendar month, and refuses any other even spacing."""

from collections import Counter
from datetime import date, timedelta
from itertools import pairwise

import numpy as np

from restock.assets.inputs.disaggregation import disaggregate
from restock.assets.inputs.glossary import resembles
from restock.assets.inputs.parts import LATER, Part, rows_by_date, union
from restock.assets.inputs.timeline import has_documents, spacing
from restock.models.periods import Period

MONTH = Period("month")
_FISCAL_MONTHS, _FISCAL_QUARTERS = {28, 35, 42}, {84, 91, 98, 112, 119}
"""Days in the periods of 4-4-5, four-week and other calendars of whole weeks, with and without a 53rd week."""
_RUN = 6
"""This many gaps of nearly one length are no accident of sparse sales."""


def split_long_totals(demand: list[Part], as_of: date | None) -> None:
    """Turns fiscal periods into weeks, and quarters into months."""
    parts = [part for part in demand if part.days and (part.settings.spacing or not has_documents(part))]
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
        disaggregate(group, bounds, period)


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
    if len(gaps) < 3:
        return None
    if (set(gaps) <= _FISCAL_MONTHS and np.mean(gaps) < 34) or set(gaps) <= _FISCAL_QUARTERS:
        return "fiscal"
    steps = np.diff(MONTH.index(days))
    return "quarter" if steps.all() and not (steps % 3).any() and np.median(steps) == 3 else None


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
    """The same for periods of whole weeks, which may be dated by their first day or by their last."""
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
    """Fortnightly totals, say, would be read as busy weeks with empty ones between."""
    if any(part.settings.spacing for part in group):
        return
    gaps = _gaps(days := _days(group))
    monthly = len(group) == 1 and spacing(group[0]).name == "month"
    monthly |= len(group) > 1 and bool((np.diff(MONTH.index(days)) > 0).all()) and min(gaps, default=0) >= 28
    shortest, length = 45 if monthly else 8, min(_RUN, len(gaps))
    for start in range(len(gaps) - length + 1) if length >= 3 else ():
        run = gaps[start : start + length]
        if min(run) >= shortest and max(run) <= 1.3 * min(run):
            raise group[0].source.unsettled(
                f"from {days[start]}, the column {group[0].layout.heading('date') or 'of each period'!r} has a date "
                f"about every {np.median(run):.0f} days. Totals are read for days, weeks, months, quarters and fiscal "
                "periods, with one kind in each file: export one of those.",
                _choices(days),
            )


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
