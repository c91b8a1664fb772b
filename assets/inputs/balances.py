"""Stock and stock-outs from a ledger that has an opening balance."""

from datetime import date

from restock.assets.inputs.ledgers import OPEN
from restock.assets.inputs.parts import Part, union
from restock.assets.inputs.sql import among, millionths, one, same
from restock.assets.inputs.timeline import Timeline

SERIES = ("item", "location")


def track(ledgers: list[Part], as_of: date | None) -> Part | None:
    """Makes `closing`: each series' stock after each day on which it moved, where that can be known."""
    ledgers = [
        each for each in ledgers if each.layout.format and each.layout.format.moves_stock and each.used
    ]
    if not ledgers or any(each.settings.opening_balance is False or each.signs_lost for each in ledgers):
        return None
    last = ledgers[-1]
    db = last.db
    for each in ledgers:
        # Within a day only the order of the lines tells which balance is the last.
        (newest_first,) = one(db, f"SELECT arg_min(date, origin) > arg_max(date, origin) FROM {each.rows}")
        each.rows = f"(SELECT *, {'-' if newest_first else ''}origin AS sequence FROM {each.rows})"
    rows = union(ledgers, "item, location, target, date, kind, quantity, balance, sequence")
    db.execute(
        f"""CREATE TABLE movements AS
        WITH posted AS (FROM {rows} WHERE NOT {among("kind", OPEN)} AND date < '{as_of or date.max}')
        SELECT item, location, date, arg_max(balance, (part, sequence)) AS balance, sum({millionths("quantity")}) AS moved,
            bool_or(kind = 'demand' AND quantity < 0) AS sold, bool_or(kind = 'opening') AS opened,
            bool_or(kind = 'adjustment' AND quantity > 0) AS counted, bool_or(kind = 'unknown') AS unknown
        FROM (FROM posted UNION ALL SELECT * REPLACE (target AS location, -quantity AS quantity) FROM posted WHERE target IS NOT NULL)
        GROUP BY ALL"""
    )
    faulty = " UNION ALL ".join(f"SELECT item, location FROM {each.rejects}" for each in ledgers)
    db.execute(
        f"""CREATE TABLE running AS SELECT item, location, date, sold, opened, counted, balance IS NOT NULL AS stated,
            coalesce(balance, sum(moved) OVER (PARTITION BY item, location ORDER BY date) / 1e6) AS on_hand,
            date = min(date) OVER (PARTITION BY item, location) AS first,
            unknown AND {not all(each.layout.format and each.layout.format.signed for each in ledgers)} AS blind
        FROM movements"""
    )
    # Opening stock is often posted as an adjustment: that of most series, on the ledger's first day.
    start = "(SELECT min(date) FROM running)"
    (inferred,) = one(
        db,
        f"SELECT 2 * count(*) FILTER (counted AND date = {start}) > count(*) FILTER (first) AND min(on_hand) >= 0 FROM running",
    )
    opens = (
        "true"
        if last.settings.opening_balance
        else f"opened OR (counted AND date = {start} AND {bool(inferred)})"
    )
    db.execute(
        f"""CREATE TABLE closing AS SELECT item, location, date, on_hand, sold FROM running
        SEMI JOIN (
            SELECT item, location FROM running GROUP BY ALL
            HAVING bool_and(stated) OR (bool_or(first AND ({opens})) AND NOT bool_or(blind)
                AND (item, location) NOT IN ({faulty} WHERE item IS NOT NULL))
        ) known ON {same(SERIES, "running", "known")}"""
    )
    known, every = one(
        db,
        "SELECT (SELECT count(DISTINCT (item, location)) FROM closing), count(*) FILTER (first) FROM running",
    )
    if known < every:
        last.notes.append(
            f"The stock of {every - known:,} of {every:,} series cannot be told from the ledger. Add a stock file or, if the "
            f"export holds every movement since the start, set opening_balance = true under {last.section}."
        )
    return last if known else None


def derived(ledger: Part, timeline: Timeline) -> list[Part]:
    """The stock now, and the periods in which at least half the days began and ended empty, with no sale."""
    stock = "SELECT item, location, arg_max(on_hand, date) AS on_hand FROM closing GROUP BY ALL"
    days = {"day": "1", "week": "7", "month": "day(last_day(start))"}[timeline.period.name]
    stockouts = f"""
        WITH spells AS (
            SELECT *, lead(date, 1, DATE '{timeline.plan_date}') OVER series AS until,
                (sold OR lag(on_hand, 1, 1) OVER series > 0)::INTEGER AS served
            FROM closing WINDOW series AS (PARTITION BY item, location ORDER BY date)),
        empty AS (SELECT item, location, date + unnest(range(served, until - date))::INTEGER AS day FROM spells WHERE on_hand <= 0)
        SELECT item, location, start AS date FROM (SELECT *, {timeline.start_sql("day")} AS start FROM empty WHERE day < '{timeline.plan_date}')
        GROUP BY item, location, start HAVING 2 * count(*) >= {days}"""
    parts = [
        Part.create(ledger.db, ledger.layout, *each) for each in (("stock", stock), ("stockouts", stockouts))
    ]
    for part in parts:
        part.aside = True
    return parts
