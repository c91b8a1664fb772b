"""Keeps a mistyped year from stretching the calendar."""

from collections import Counter
from datetime import date
from itertools import pairwise
from statistics import median

from restock.assets.ingest.parsing.parts import Part, rows_by_date


def reject_outliers(demand: list[Part]) -> None:
    if not (rows := rows_by_date(demand)):
        return
    first, last = _believable(rows)
    outside = f"date NOT BETWEEN '{first}' AND '{last}'"
    for part in demand:
        part.ignore(f"quantity IS NULL AND {outside}", "blank, outside the history")
        if any(not first <= day <= last for day in part.days):
            part.reject(outside, "date is far from all the others", "date")
            del part.days


def _believable(rows: Counter[date]) -> tuple[date, date]:
    """The first and last date, less those beyond a gap much wider than any in the body of the history."""
    days = sorted(rows)
    edge = len(days) // 20 + 1
    body = days[edge:-edge]
    if len(body) < 3:
        return days[0], days[-1]
    widest = max((later - earlier).days for earlier, later in pairwise(body))
    usual = median(rows[day] for day in body)
    pace = sum(rows[day] for day in body) / ((body[-1] - body[0]).days + 1)

    def last_sound(outward: list[date]) -> date:
        for index, (inner, outer) in enumerate(pairwise(outward), 1):
            gap, beyond = abs((outer - inner).days), outward[index:]
            count = sum(rows[day] for day in beyond)
            # Trade that goes on at its usual pace after a gap was a closure.
            resumed = len(beyond) > 2 and count > pace * abs((beyond[-1] - outer).days) / 2
            slight = len(body) >= 8 and count < max(2, usual / 2)
            if gap > max(28, 3 * widest) and not resumed and (gap > 300 or slight):
                return inner
        return outward[-1]

    return last_sound(days[edge::-1]), last_sound(days[-edge - 1 :])
