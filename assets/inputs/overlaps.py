"""Rows that several files hold are counted once. Equal rows within one file all count."""

from itertools import combinations
from typing import Literal

from restock.assets.errors import InputError
from restock.assets.inputs.ledgers import OPEN
from restock.assets.inputs.parts import Part, union
from restock.assets.inputs.sql import among, one, quoted, same
from restock.assets.inputs.timeline import spacing_of

Overlap = Literal["add", "replace"] | None
AGREE, DIFFER = 0.8, 0.5
"""Two files are one export taken twice if this share of their lines agree, and two sources below that share."""

_SERIES = ("item", "location")


def remove_overlaps(parts: list[Part], setting: Overlap) -> None:
    """`parts` feed one table."""
    parts = [part for part in parts if part.used and not part.aside]
    if len(parts) < 2:
        return
    name = parts[0].name
    if name in ("demand", "receipts", "ledger"):
        _histories(parts, setting)
    elif not parts[0].layout.table.unique and setting != "add":
        for older, newer in combinations(parts, 2):
            _lists(older, newer, setting)


def _histories(parts: list[Part], setting: Overlap) -> None:
    posted = f"NOT {among('kind', OPEN)}" if parts[0].name == "ledger" else "true"
    spans = [
        (one(part.db, f"SELECT max(date), min(date) FROM {part.rows} WHERE {posted}"), part) for part in parts
    ]
    dated = sorted((each for each in spans if each[0][0]), key=lambda each: each[0][0])
    for ((end, start), older), ((_, later_start), newer) in combinations(dated, 2):
        if older.layout.format != newer.layout.format and not setting:
            continue
        if posted != "true":
            again = f"EXISTS (FROM {newer.rows} newer WHERE {same(_SERIES, 'newer', 'this')})"
            older.ignore(f"NOT ({posted}) AND {again}", f"open order, superseded by {newer.file}")
        if later_start > end or setting == "add":
            continue
        window = f"{posted} AND date BETWEEN '{max(start, later_start)}' AND '{end}'"
        if setting == "replace" or _same_export(older, newer, window):
            # An export may start or stop in the middle of a day, so each day comes from the fuller file.
            key = (*_SERIES, "date")
            older.db.execute(
                f"""CREATE OR REPLACE TABLE shared AS
                SELECT item, location, date, count(quantity) FILTER (part = 0) > count(quantity) FILTER (part = 1) AS older_wins
                FROM {union([older, newer], f"item, location, date, quantity, {window} AS inside")} WHERE inside
                GROUP BY item, location, date HAVING count(DISTINCT part) = 2"""
            )
            for loser, winner, test in ((older, newer, "NOT older_wins"), (newer, older, "older_wins")):
                loser.ignore(
                    f"{posted} AND EXISTS (FROM shared WHERE {same(key, 'shared', 'this')} AND {test})",
                    f"also in {winner.file}",
                )


def _agreement(older: Part, newer: Part, columns: str, where: str) -> float | None:
    """The share of the smaller file's lines that the other has too, within the series that both have."""
    agreed, smaller = one(
        older.db,
        f"""SELECT sum(agreed), least(sum(older), sum(newer)) FROM (
            SELECT sum(least(older, newer)) AS agreed, sum(older) AS older, sum(newer) AS newer FROM (
                SELECT {columns}, count(*) FILTER (part = 0) AS older, count(*) FILTER (part = 1) AS newer
                FROM {union([older, newer], f"{columns}, {where} AS inside")} WHERE inside GROUP BY ALL)
            GROUP BY item, location HAVING sum(older) > 0 AND sum(newer) > 0)""",
    )
    return agreed / smaller if smaller else None


def _same_export(older: Part, newer: Part, window: str) -> bool:
    documents = all("reference" in part.layout.columns for part in (older, newer))
    columns = "item, location, date, quantity" + ", reference" * documents
    share = _agreement(older, newer, columns, f"{window} AND quantity <> 0")
    if share is None:
        return False
    if share >= AGREE or (documents and share > 0):
        return True
    days = [day for (day,) in older.db.execute(f"SELECT DISTINCT date FROM {older.rows}").fetchall()]
    totals = older.layout.periods or spacing_of(days, older.spacing).name != "day"
    if not documents and (share > DIFFER or totals):
        raise _ambiguous(older, newer, share)
    newer.notes.append(
        f"Covers the same items and dates as {older.file} with different lines, so the two were added."
    )
    return False


def _lists(older: Part, newer: Part, setting: Overlap) -> None:
    """Stock, orders and deliveries: the file whose name sorts last stands for the keys that both have."""
    table = older.layout.table
    shared = f"EXISTS (FROM {newer.rows} newer WHERE {same(table.key, 'newer', 'this')})"
    if not older.count(shared):
        return
    if older.name == "stock" and not (older.count("as_of IS NULL") or newer.count("as_of IS NULL")):
        for loser, winner, later in ((older, newer, ">="), (newer, older, ">")):
            recounted = f"EXISTS (FROM {winner.rows} other WHERE {same(table.key, 'other', 'this')} AND other.as_of {later} this.as_of)"
            loser.ignore(recounted, f"counted again in {winner.file}")
        return
    share = _agreement(older, newer, ", ".join(quoted(column.name) for column in table.columns), "true")
    if not setting and share != 1 and older.name != "deliveries":
        raise _ambiguous(older, newer, share or 0)
    older.ignore(shared, f"also in {newer.file}")


def keep_latest_count(part: Part) -> None:
    """A stock file may hold a snapshot for each day."""
    if "as_of" in part.layout.columns:
        lot = same((*_SERIES, "expiry_date"), "later", "this")
        part.ignore(
            f"EXISTS (FROM {part.rows} later WHERE {lot} AND later.as_of > this.as_of)", "counted again later"
        )


def _ambiguous(older: Part, newer: Part, share: float) -> InputError:
    return InputError(
        f"{older.file} and {newer.file} overlap, and {share:.0%} of their lines there agree. Remove the one that is out of date, "
        f'or under [input] in restock.toml set overlap = "replace" if {newer.file} corrects {older.file}, or '
        'overlap = "add" if they are separate sources.'
    )
