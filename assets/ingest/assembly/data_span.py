"""The calendar that the demand covers: its period, first date and plan date."""

from collections import Counter
from datetime import date, timedelta
from itertools import pairwise

from restock.assets.common.errors import InputError
from restock.assets.common.keys import Calendar
from restock.assets.ingest.parsing.dates import Spacing
from restock.assets.ingest.parsing.parts import Part, feeding, rows_by_date, union
from restock.assets.ingest.parsing.sql import among, one
from restock.models.numerics.periods import Period, PeriodName

SHORT_SHELF_LIFE_DAYS = 21
UNDATED = date(1970, 1, 1)
"""The plan date of files that hold no date at all."""
_SAMPLED_ROWS = 200_000


def start_sql(period: Period, column: str) -> str:
    """The first day of the period that holds a date."""
    if period.name == "week":
        return f"({column} - ({column} - DATE '1900-01-01' - {period.week_start})::INTEGER % 7)"
    return f"date_trunc('month', {column})::DATE" if period.name == "month" else column


def _start(period: Period, day: date, later: int = 0) -> date:
    return period.first_day(period.index(day) + later)


def spacing_of(days: list[date], named: Spacing = "day") -> Period:
    """What each date stands for, given what the labels themselves said."""
    weekday, on_it = Counter(day.weekday() for day in sorted(days)).most_common(1)[0]
    # Totals are dated at a period's edge, give or take a weekend or holiday.
    anchored = all(day.day <= 4 or day.day >= 26 for day in days) or len({day.day for day in days}) == 1
    apart = all((later - earlier).days >= 25 for earlier, later in pairwise(sorted(days)))
    monthly = anchored and apart and len({(day.year, day.month) for day in days}) == len(days) > 1
    if named in ("month", "quarter") or (named == "day" and monthly):
        return Period("month")
    one_a_week = len(set(Period("week", weekday).index(days))) == len(days)
    if named == "week" or (on_it > 1 and on_it >= (0.7 if one_a_week else 0.9) * len(days)):
        return Period("week", weekday)
    return Period("day")


def has_documents(part: Part) -> bool:
    """Whether its rows are the lines of invoices or stock movements, and so no totals."""
    return bool(part.layout.format) or "reference" in part.layout.columns


def spacing(part: Part, common: Period | None = None) -> Period:
    """A file with few dates, such as one day's sales, has the spacing `common` to all the files."""
    said = part.settings.spacing
    if said == "day" or (not said and has_documents(part)):
        return Period("day")
    if said == "week" or said == "month":
        return spacing_of(list(part.days), said)
    telling = len(part.days) > 3 or part.spacing != "day"
    return common if common and not telling else spacing_of(list(part.days), part.spacing)


def calendar_of(parts: list[Part], wanted: PeriodName | None, as_of: date | None) -> Calendar:
    demand = [part for part in feeding(parts, "demand") if part.days]
    if not demand and (deliveries := [part for part in feeding(parts, "deliveries") if part.used]):
        return _without_demand(deliveries, as_of)
    if not demand:
        raise InputError(
            "There is no demand in inputs/. Add an ERP export, or demand.csv with the columns date, item "
            "and quantity."
        )
    rows = rows_by_date(demand)
    common = spacing_of(list(rows))
    spacings = [spacing(part, common) for part in demand]
    spans = []
    for part, each in zip(demand, spacings, strict=True):
        part.spacing = each.name
        spans.append((_start(each, min(part.days)), _start(each, max(part.days), later=1)))
    first, end = min(span[0] for span in spans), max(span[1] for span in spans)
    coarsest = max(spacings, key=lambda each: each.days)
    if as_of and as_of <= first:
        raise InputError(f"--as-of {as_of} lies before the demand. Use a date after {first}.")
    # The total that holds an as-of date had not ended by then.
    plan_date = min(end, _start(coarsest, as_of)) if as_of else end

    def first_whole(period: Period) -> date | None:
        start = _start(period, first - timedelta(1), later=1)
        return start if _start(period, start, later=1) <= plan_date else None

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
    return Calendar(period, first_date, plan_date)


def last_total_from(parts: list[Part], calendar: Calendar) -> date:
    """The first day of the last total in the demand, which for single sales is their last day."""
    last = calendar.plan_date - timedelta(1)

    def start(part: Part) -> date:
        if part.totals and part.totals[0] <= last < part.totals[-1]:
            return max(day for day in part.totals if day <= last)
        return _start(
            Period("month" if part.spacing == "quarter" else part.spacing, calendar.period.week_start), last
        )

    return min(map(start, feeding(parts, "demand")), default=last)


def _without_demand(deliveries: list[Part], as_of: date | None) -> Calendar:
    """Enough for delay risk. Today follows the last day by which a delivery was both due and received."""
    days = union(deliveries, "coalesce(least(received_date, promised_date), order_date) AS day")
    (last,) = one(deliveries[0].db, f"SELECT max(day) FROM {days}")
    today = as_of or (last + timedelta(1) if last else UNDATED)
    return Calendar(Period("day"), today, today)


def _perishable(items: list[Part]) -> bool:
    return any(part.count(f"shelf_life_days <= {SHORT_SHELF_LIFE_DAYS}") for part in items)


def _are_transactions(demand: list[Part], rows: Counter[date]) -> bool:
    """Whether daily rows are single sales, and not each day's total."""
    if any(map(has_documents, demand)) or 2 * len(rows) < (max(rows) - min(rows)).days:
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
