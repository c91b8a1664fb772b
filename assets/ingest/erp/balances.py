"""Stock and stock-outs from a ledger that has an opening balance."""

from datetime import date

from restock.assets.common.keys import Calendar
from restock.assets.ingest.assembly.data_span import start_sql
from restock.assets.ingest.erp.ledgers import IS_OPEN
from restock.assets.ingest.parsing.parts import SERIES, Part, union
from restock.assets.ingest.parsing.sql import millionths, one, same, stacked

_OVER_TIME = "(PARTITION BY item, location ORDER BY date)"


def track(exports: list[Part], as_of: date | None) -> Part | None:
    """Makes `closing`: each series' stock after each day on which it moved, where that can be known."""
    ledgers = [
        each for each in exports if each.layout.format and each.layout.format.moves_stock and each.used
    ]
    if not ledgers or any(each.settings.opening_balance is False or each.signs_lost for each in ledgers):
        return None
    last = ledgers[-1]
    db = last.db
    _make_running(ledgers, as_of)
    # Opening stock is often posted as an adjustment: for most series, on the ledger's first day.
    at_start = "counted AND date = (SELECT min(date) FROM running)"
    query = f"SELECT 2 * count_if({at_start}) > count_if(first) AND min(on_hand) >= 0 FROM running"
    opens = last.settings.opening_balance or f"opened OR ({at_start} AND {bool(one(db, query)[0])})"
    faulty = stacked(db, [f"SELECT item FROM {each.rejects} WHERE item NOTNULL" for each in ledgers])
    db.execute(
        f"""CREATE TABLE closing AS
        SELECT item, location, date, on_hand, sold FROM running SEMI JOIN (
            SELECT item, location FROM running GROUP BY ALL
            HAVING bool_and(stated) OR (bool_or(first AND ({opens})) AND NOT bool_or(blind)
                AND item NOT IN {faulty})
        ) known ON {same(SERIES, "running", "known")}"""
    )
    known, every = (
        one(db, f"SELECT count(DISTINCT (item, location)) FROM {t}")[0] for t in ("closing", "running")
    )
    if known < every:
        last.notes.append(
            f"The stock of {every - known:,} of {every:,} series cannot be told from this ledger. Add a stock "
            f"file or, if it holds every movement there has been, set opening_balance = true under {last.section}."
        )
    return last if known else None


def _make_running(ledgers: list[Part], as_of: date | None) -> None:
    db = ledgers[0].db
    # Where the time of day does not tell which balance is the last, the order of the lines does.
    descending = [
        bool(one(db, f"SELECT arg_min(date, origin) > arg_max(date, origin) FROM {each.rows}")[0])
        for each in ledgers
    ]
    # Where direction follows from the kind of movement, an unknown one has none.
    directed = all(each.layout.format and each.layout.format.signed for each in ledgers)
    db.execute(
        f"""CREATE TABLE running AS
        WITH posted AS (
                FROM {union(ledgers, "item, location, target, date, kind, quantity, balance, time, usable, origin")}
                WHERE NOT {IS_OPEN} AND usable AND date < '{as_of or date.max}'),
            legs AS (
                FROM posted UNION ALL
                SELECT * REPLACE (target AS location, -quantity AS quantity) FROM posted WHERE target NOTNULL),
            days AS (
                SELECT item, location, date, sum({millionths("quantity")}) AS moved,
                    arg_max(balance, (part, time, if({descending}[part + 1], -origin, origin))) AS balance,
                    bool_or(kind = 'demand' AND quantity < 0) AS sold,
                    bool_or(kind = 'opening') AS opened,
                    bool_or(kind = 'adjustment' AND quantity > 0) AS counted,
                    bool_or(kind = 'unknown' AND NOT {directed}) AS blind
                FROM legs GROUP BY ALL)
        SELECT *, balance NOTNULL AS stated, row_number() OVER {_OVER_TIME} = 1 AS first,
            coalesce(balance, sum(moved) OVER {_OVER_TIME} / 1e6) AS on_hand
        FROM days"""
    )


def derived(ledger: Part, timeline: Calendar) -> list[Part]:
    """The stock now, and the periods in which at least half the days began and ended empty, with no sale."""
    stock = "SELECT item, location, arg_max(on_hand, date) AS on_hand FROM closing GROUP BY ALL"
    days = {"day": "1", "week": "7", "month": "day(last_day(start))"}[timeline.period.name]
    stockouts = f"""
        WITH spells AS (
                SELECT *, lead(date, 1, DATE '{timeline.plan_date}') OVER {_OVER_TIME} AS until,
                    (sold OR lag(on_hand, 1, 1) OVER {_OVER_TIME} > 0)::INTEGER AS served
                FROM closing),
            empty AS (
                SELECT item, location, date + unnest(range(served, until - date))::INTEGER AS day
                FROM spells WHERE on_hand <= 0)
        SELECT item, location, start AS date
        FROM (SELECT *, {start_sql(timeline.period, "day")} AS start FROM empty)
        WHERE day < '{timeline.plan_date}' GROUP BY item, location, start HAVING 2 * count(*) >= {days}"""
    parts = [
        Part.create(ledger.db, ledger.layout, *each) for each in (("stock", stock), ("stockouts", stockouts))
    ]
    for part in parts:
        part.aside = True
    return parts
