"""The calendar that the demand covers: its period, first date and plan date."""

from collections import Counter
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import pairwise
from statistics import median

from restock.assets.errors import InputError
from restock.assets.inputs.parts import Part, union
from restock.assets.inputs.sql import one
from restock.models.periods import Period, PeriodName

_FINE_TO_COARSE: tuple[PeriodName, ...] = ("day", "week", "month")
SHORT_SHELF_LIFE_DAYS = 21


@dataclass(frozen=True)
class Timeline:
    period: Period
    first_date: date
    plan_date: date
    spacing: Period
    """What one row of the coarsest file covers."""

    def start_sql(self, column: str) -> str:
        """The first day of the period that holds a date."""
        return start_sql(self.period, column)


def start_sql(period: Period, column: str) -> str:
    if period.name == "week":
        return f"({column} - (({column} - DATE '1900-01-01') - {period.week_start})::INTEGER % 7)"
    return f"date_trunc('month', {column})::DATE" if period.name == "month" else column


def _start(period: Period, day: date, later: int = 0) -> date:
    start: date = period.start(period.index(day) + later).item()
    return start


def _next_start(period: Period, day: date) -> date:
    """The first start of a period on or after the day."""
    return _start(period, day - timedelta(1), later=1)


def rows_by_date(part: Part) -> Counter[date]:
    query = f"SELECT date, count(*) FROM {part.rows} WHERE quantity IS NOT NULL GROUP BY date"
    return Counter(dict(part.db.execute(query).fetchall()))


def believable(rows: Counter[date]) -> tuple[date, date]:
    """The first and last date, leaving out the few rows that a mistyped year has put far from the rest."""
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
            resumed = len(beyond) > 2 and count > pace * abs((beyond[-1] - outer).days) / 2
            slight = len(body) >= 8 and count < max(2, usual / 2)
            if gap > max(28, 3 * widest) and not resumed and (gap > 300 or slight):
                return inner
        return outward[-1]

    return last_sound(days[edge::-1]), last_sound(days[-edge - 1 :])


def spacing_of(days: list[date], named: PeriodName = "day") -> Period:
    """What each date stands for, given what the labels themselves said."""
    weekday, on_it = Counter(day.weekday() for day in days).most_common(1)[0]
    months = len({(day.year, day.month) for day in days})
    anchored = all(day.day == 1 or day.day >= 28 for day in days) or len({day.day for day in days}) == 1
    apart = all((later - earlier).days >= 25 for earlier, later in pairwise(sorted(days)))
    if named == "month" or (months == len(days) > 1 and anchored and apart):
        return Period("month")
    # A year's last total is often dated 31 December, whatever the weekday.
    if named == "week" or (on_it > 1 and on_it >= 0.9 * len(days)):
        return Period("week", weekday)
    return Period("day")


def _are_transactions(parts: list[Part], rows: Counter[date]) -> bool:
    """Whether daily rows are single sales, and not each day's total."""
    if any(part.layout.format or "reference" in part.layout.columns for part in parts):
        return True
    if len(rows) * 2 < (max(rows) - min(rows)).days:
        return True
    if all(part.layout.periods for part in parts):
        return False
    sample = " OR ".join(f"date = '{day}'" for day in sorted(rows)[:: rows.total() // 200_000 + 1][:1000])
    where = sample if rows.total() > 200_000 else "true"
    query = f"SELECT count(*), count(DISTINCT (part, item, location, date)) FROM {union(parts, 'item, location, date')} WHERE {where}"
    lines, keys = one(parts[0].db, query)
    return bool(lines - keys > max(2, lines / 100))


def settle(
    parts: list[Part],
    dated: list[Counter[date]],
    wanted: PeriodName | None,
    as_of: date | None,
    perishable: bool,
) -> Timeline:
    """`dated` holds each part's rows by date."""
    rows: Counter[date] = sum(dated, Counter())
    together = spacing_of(list(rows))
    # A file with few dates, such as one day's sales, says little about spacing by itself.
    spacings = [
        Period("day")
        if part.layout.format
        else spacing_of(list(own), part.spacing)
        if len(own) > 3 or part.spacing != "day"
        else together
        for part, own in zip(parts, dated, strict=True)
    ]
    spacing, coarsest = max(
        zip(spacings, parts, strict=True), key=lambda each: _FINE_TO_COARSE.index(each[0].name)
    )
    first = min(_start(each, min(own)) for each, own in zip(spacings, dated, strict=True))
    last = max(_start(each, max(own), later=1) for each, own in zip(spacings, dated, strict=True))

    if as_of and not first < as_of <= last:
        raise InputError(
            f"--as-of {as_of} lies outside the demand, which allows {first + timedelta(1)} to {last}."
        )
    for each, own in zip(spacings, dated, strict=True):
        if (
            as_of
            and as_of != _start(each, as_of)
            and _start(each, min(own)) < as_of < _start(each, max(own), 1)
        ):
            raise InputError(
                f"--as-of {as_of} lies inside a {each.name}'s total. Use {_start(each, as_of)} or {_start(each, as_of, 1)}."
            )
    plan_date = as_of or last

    def complete(period: Period) -> bool:
        return _start(period, _next_start(period, first), later=1) <= plan_date

    name = wanted or spacing.name
    if (
        not wanted
        and name == "day"
        and not perishable
        and complete(Period("week"))
        and _are_transactions(parts, rows)
    ):
        name = "week"
    if spacing.name not in ("day", name) and (spacing.name, name) != ("week", "month"):
        raise InputError(
            f'{coarsest.file} holds totals per {spacing.name}, which cannot be planned by {name}. Set period = "{spacing.name}", '
            "or export each day's sales."
        )
    period = Period(name, spacing.week_start if name == "week" else 0)
    if not complete(period):
        raise InputError(
            f"The demand, {first} to {plan_date - timedelta(1)}, covers no whole {name}. Export more, or set a shorter period."
        )
    for part, each in zip(parts, spacings, strict=True):
        part.spacing = each.name
    return Timeline(period, _next_start(period, first), plan_date, spacing)
