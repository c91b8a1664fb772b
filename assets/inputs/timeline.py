"""The calendar that the demand covers: its period, first date and plan date."""

from collections import Counter
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import pairwise

from restock.assets.errors import InputError
from restock.assets.inputs.parts import Part, feeding, union
from restock.assets.inputs.sql import among, one
from restock.models.periods import Period, PeriodName

SHORT_SHELF_LIFE_DAYS = 21
_SAMPLED_ROWS = 200_000


@dataclass(frozen=True)
class Timeline:
    period: Period
    first_date: date
    plan_date: date

    def row(self) -> dict[str, object]:
        period = {"period": self.period.name, "week_start": self.period.week_start}
        return period | {"first_date": self.first_date, "plan_date": self.plan_date}

    @property
    def periods(self) -> int:
        return int(self.period.index(self.plan_date) - self.period.index(self.first_date))


def start_sql(period: Period, column: str) -> str:
    """The first day of the period that holds a date."""
    if period.name == "week":
        return f"({column} - ({column} - DATE '1900-01-01' - {period.week_start})::INTEGER % 7)"
    return f"date_trunc('month', {column})::DATE" if period.name == "month" else column


def _start(period: Period, day: date, later: int = 0) -> date:
    return date.fromisoformat(str(period.start(period.index(day) + later)))


def spacing_of(days: list[date], named: PeriodName = "day") -> Period:
    """What each date stands for, given what the labels themselves said."""
    weekday, on_it = Counter(day.weekday() for day in sorted(days)).most_common(1)[0]
    anchored = all(day.day == 1 or day.day >= 28 for day in days) or len({day.day for day in days}) == 1
    apart = all((later - earlier).days >= 25 for earlier, later in pairwise(sorted(days)))
    if named == "month" or (named == "day" and len(days) > 1 and anchored and apart):
        return Period("month")
    # A year's last total is often dated 31 December, whatever the weekday.
    if named == "week" or (on_it > 1 and on_it >= 0.9 * len(days)):
        return Period("week", weekday)
    return Period("day")


def spacing(part: Part, rows: Counter[date] | None = None) -> Period:
    """A file with few dates, such as one day's sales, goes by `rows`: the dates of all the files."""
    if part.layout.format or "reference" in part.layout.columns:
        return Period("day")
    telling = len(part.days) > 3 or part.spacing != "day"
    return spacing_of(list(rows if rows and not telling else part.days), part.spacing)


def settle(parts: list[Part], wanted: PeriodName | None, as_of: date | None) -> Timeline:
    demand = [part for part in feeding(parts, "demand") if part.days]
    if not demand:
        raise InputError(
            "There is no demand in inputs/. Add an ERP export, or demand.csv with the columns date, item "
            "and quantity."
        )
    rows = sum((part.days for part in demand), Counter[date]())
    spacings = [spacing(part, rows) for part in demand]
    spans = []
    for part, each in zip(demand, spacings, strict=True):
        part.spacing = each.name
        spans.append((_start(each, min(part.days)), _start(each, max(part.days), later=1)))
        if as_of and spans[-1][0] < as_of < spans[-1][1] and as_of != _start(each, as_of):
            raise InputError(
                f"--as-of {as_of} lies inside a {each.name}'s total in {part.file}. "
                f"Use {_start(each, as_of)} or {_start(each, as_of, later=1)}."
            )
    first, end = min(span[0] for span in spans), max(span[1] for span in spans)
    if as_of and not first < as_of <= end:
        raise InputError(f"--as-of {as_of} lies beyond the demand. Use {first + timedelta(1)} to {end}.")
    plan_date = as_of or end

    def first_whole(period: Period) -> date | None:
        start = _start(period, first - timedelta(1), later=1)
        return start if _start(period, start, later=1) <= plan_date else None

    coarsest = max(spacings, key=lambda each: each.days)
    period = coarsest if wanted in (None, coarsest.name) else Period(wanted or "day")
    if period.days < coarsest.days:
        raise InputError(
            f"{demand[spacings.index(coarsest)].file} holds totals per {coarsest.name}, which cannot be "
            f'planned by {period.name}. Set period = "{coarsest.name}", or export each day\'s sales.'
        )
    by_week = not wanted and period.name == "day" and first_whole(Period("week"))
    if by_week and not _perishable(feeding(parts, "items")) and _are_transactions(demand, rows):
        period = Period("week")
    if not (first_date := first_whole(period)):
        raise InputError(
            f"The demand, {first} to {plan_date - timedelta(1)}, covers no whole {period.name}. "
            "Export more, or set a shorter period."
        )
    return Timeline(period, first_date, plan_date)


def _perishable(items: list[Part]) -> bool:
    return any(part.count(f"shelf_life_days <= {SHORT_SHELF_LIFE_DAYS}") for part in items)


def _are_transactions(demand: list[Part], rows: Counter[date]) -> bool:
    """Whether daily rows are single sales, and not each day's total."""
    documents = any(part.layout.format or "reference" in part.layout.columns for part in demand)
    if documents or 2 * len(rows) < (max(rows) - min(rows)).days:
        return True
    if not (long := [part for part in demand if not part.layout.periods]):
        return False
    sample = among("date", map(str, sorted(rows)[:: rows.total() // _SAMPLED_ROWS + 1]))
    lines, keys = one(
        demand[0].db,
        f"""SELECT count(*), count(DISTINCT (part, item, location, date))
        FROM {union(long, "item, location, date")} WHERE {sample}""",
    )
    return bool(lines - keys > max(2, lines / 100))
