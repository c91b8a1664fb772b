"""Rows that several files hold are counted once. Equal rows within one file all count."""

from itertools import combinations
from typing import Literal

from restock.assets.common.errors import InputError
from restock.assets.ingest.assembly.data_span import spacing
from restock.assets.ingest.detection import copies
from restock.assets.ingest.erp.ledgers import IS_OPEN
from restock.assets.ingest.parsing.parts import SERIES, Part, union
from restock.assets.ingest.parsing.sql import one, quoted, same
from restock.assets.ingest.schema.schemas import TABLES
from restock.assets.ingest.sources.discovery import toml

Overlap = Literal["add", "replace"] | None
AGREE, DIFFER = 0.8, 0.5
"""Two files are one export taken twice if this share of their lines agree, and two sources up to that one."""


def remove_overlaps(parts: list[Part], setting: Overlap) -> None:
    """`parts` feed one table, and come in the order of their names."""
    parts = [part for part in parts if part.used and not part.aside]
    if len(parts) < 2 or setting == "add":
        return
    if parts[0].name in ("demand", "receipts", "ledger"):
        _histories(parts, setting)
    elif not parts[0].layout.table.unique:
        for older, newer in combinations([part for part in parts if not part.layout.format], 2):
            if not setting and older.name not in copies.HISTORIES and _versions(older, newer):
                _snapshots(older, newer)
            elif _may_share(older, newer):
                _lists(older, newer, setting)


def _versions(older: Part, newer: Part) -> bool:
    """Whether the names of two files differ only as those of versions do, and they are about the same places."""
    if copies.stem(older.file) != copies.stem(newer.file):
        return False
    return "location" not in older.columns or bool(older.codes[1] & newer.codes[1])


def _snapshots(older: Part, newer: Part) -> None:
    """Keeps one of two versions of a list, or stops. The older has what was since sold or received."""
    if not (older.used and newer.used):
        return
    if older.name == "stock" and not (older.count("as_of IS NULL") or newer.count("as_of IS NULL")):
        loser, winner = sorted((older, newer), key=lambda part: part.distinct("as_of")[-1])
        if loser.distinct("as_of")[-1] < winner.distinct("as_of")[0]:
            loser.ignore(_also_in(winner, ["location"]), f"counted again in {winner.file}")
            return
    if not _equal(older, newer):
        raise _two_versions(older, newer)
    older.ignore("true", f"also in {newer.file}")


def _equal(older: Part, newer: Part) -> bool:
    columns = ", ".join(quoted(column.name) for column in TABLES[older.name].columns)
    query = f"SELECT {columns} FROM {union([older, newer], columns)} GROUP BY ALL HAVING 2 * sum(part) <> count(*)"
    return not older.db.execute(query).fetchone()


def _two_versions(older: Part, newer: Part) -> InputError:
    return InputError(
        f"{older.file} and {newer.file} look like two versions of one list, and give different figures. Remove the "
        "older one, or pass it over in restock.toml:\n\n"
        + "\n\n".join(
            f'[input.files.{toml(part.file)}]\ntable = "ignore"  # if this is the older one'
            for part in (older, newer)
        )
        + '\n\nIf they are separate lists, set overlap = "add" under [input].'
    )


def _may_share(older: Part, newer: Part) -> bool:
    """Spares a query for every pair of files, where each store or item has its own."""
    return "item" not in older.columns or all(
        own & other or None in own or None in other
        for own, other in zip(older.codes, newer.codes, strict=True)
    )


def _histories(parts: list[Part], setting: Overlap) -> None:
    """The file that ends later is the newer."""
    ledgers = parts[0].name == "ledger"
    posted = f"NOT {IS_OPEN}" if ledgers else "true"
    spans = [(one(p.db, f"SELECT max(date), min(date) FROM {p.rows} WHERE {posted}"), p) for p in parts]
    with_open = {part.store for part in parts if ledgers and part.count(IS_OPEN)}
    dated = sorted((span for span in spans if span[0][0]), key=lambda span: span[0][0])
    for ((end, start), older), ((_, later_start), newer) in combinations(dated, 2):
        if not (ledgers or later_start <= end) or not _may_share(older, newer):
            continue
        # Exports of one format are compared whole, and others once they have been split into tables.
        if ledgers != bool(older.layout.format and older.layout.format == newer.layout.format):
            continue
        if older.store in with_open:
            older.ignore(
                f"{IS_OPEN} AND {_also_in(newer, SERIES)}", f"open order, superseded by {newer.file}"
            )
        if later_start <= end:
            _history(
                older, newer, f"{posted} AND date BETWEEN '{max(start, later_start)}' AND '{end}'", setting
            )


def _history(older: Part, newer: Part, window: str, setting: Overlap) -> None:
    def kind(part: Part) -> tuple[object, ...]:
        totals = part.name == "demand" and part.days and spacing(part).name
        return part.layout.format, bool(part.count("location NOTNULL")), totals == "month"

    comparable = kind(older) == kind(newer)
    shared = f"{window} AND {_also_in(newer, SERIES if comparable else ['item'])}"
    outdated = [part for part in (older, newer) if copies.is_old(part.file)]
    if setting == "replace":
        older.ignore(shared, f"replaced by {newer.file}")
    elif len(outdated) == 1 and comparable and _versions(older, newer):
        winner = newer if outdated[0] is older else older
        outdated[0].ignore(f"{window} AND {_also_in(winner, SERIES)}", f"replaced by {winner.file}")
    elif not comparable and older.count(shared):
        raise _ambiguous(older, newer, "are different kinds of file for the same items and dates")
    elif comparable and _same_export(older, newer, window):
        # An export may start or stop in the middle of a day, so each day comes from the fuller file.
        older.db.execute(
            f"""CREATE OR REPLACE TABLE shared AS
            SELECT item, location, date, count(quantity) FILTER (part = 0) > count(quantity) FILTER (part = 1) AS older
            FROM {union([older, newer], f"item, location, date, quantity, {window} AS inside")} WHERE inside
            GROUP BY item, location, date HAVING count(DISTINCT part) = 2"""
        )
        for loser, winner, test in ((older, newer, "NOT older"), (newer, older, "older")):
            lost = f"EXISTS (FROM shared WHERE {same((*SERIES, 'date'), 'shared', 'this')} AND {test})"
            loser.ignore(f"{window} AND {lost}", f"also in {winner.file}")


def _same_export(older: Part, newer: Part, window: str) -> bool:
    documents = all("reference" in part.layout.columns for part in (older, newer))
    columns = "item, location, date, quantity" + ", reference" * documents
    share = _agreement(older, newer, columns, f"{window} AND quantity <> 0")
    if share is None:
        return False
    if share >= AGREE or (documents and share > 0):
        return True
    copied = _versions(older, newer) and (copies.is_copy(older.file) or copies.is_copy(newer.file))
    if not documents and (copied or share > DIFFER or older.layout.periods or spacing(older).name != "day"):
        raise _ambiguous(older, newer, f"overlap, and {share:.0%} of their lines there agree")
    newer.notes.append(f"Added to {older.file}, which has other lines for the same items and dates.")
    return False


def _lists(older: Part, newer: Part, setting: Overlap) -> None:
    """Stock, orders and deliveries."""
    table = older.layout.table
    if not older.count(shared := _also_in(newer, table.key)):
        return
    if older.name == "stock" and not (older.count("as_of IS NULL") or newer.count("as_of IS NULL")):
        for loser, winner, later in ((older, newer, ">="), (newer, older, ">")):
            recounted = _also_in(winner, table.key, f"other.as_of {later} this.as_of")
            loser.ignore(recounted, f"counted again in {winner.file}")
        return
    columns = [column.name for column in table.columns]
    # An order that only one of two exports has may have been received since.
    if (
        older.name == "open_orders"
        and not setting
        and older.count(f"order_id NOTNULL AND {shared}")
        and not _equal(older, newer)
    ):
        raise _two_versions(older, newer)
    if (
        setting == "replace"
        or _agreement(older, newer, ", ".join(map(quoted, columns)), "true", table.key[:2]) == 1
    ):
        fuller = setting or older.count(shared) <= newer.count(_also_in(older, table.key))
        loser, winner = (older, newer) if fuller else (newer, older)
        loser.ignore(_also_in(winner, table.key if setting else columns), f"also in {winner.file}")
    elif older.name == "deliveries":
        older.ignore(_also_in(newer, columns), f"also in {newer.file}")
    else:
        raise _ambiguous(older, newer, "give different figures for the same items")


def _also_in(other: Part, key: tuple[str, ...] | list[str], test: str = "true") -> str:
    return f"EXISTS (FROM {other.rows} other WHERE {same(key, 'other', 'this')} AND {test})"


def _agreement(
    older: Part, newer: Part, columns: str, where: str, series: tuple[str, ...] = SERIES
) -> float | None:
    """The share of the smaller file's lines that the other has too, within the series that both have."""
    agreed, smaller = one(
        older.db,
        f"""SELECT sum(agreed), least(sum(older), sum(newer)) FROM (
            SELECT sum(least(older, newer)) AS agreed, sum(older) AS older, sum(newer) AS newer FROM (
                SELECT {columns}, count_if(part = 0) AS older, count_if(part = 1) AS newer
                FROM {union([older, newer], f"{columns}, {where} AS inside")} WHERE inside GROUP BY ALL)
            GROUP BY {", ".join(series)} HAVING sum(older) > 0 AND sum(newer) > 0)""",
    )
    return agreed / smaller if smaller else None


def _ambiguous(older: Part, newer: Part, why: str) -> InputError:
    return InputError(
        f"{older.file} and {newer.file} {why}. Remove one, or under [input] in restock.toml set "
        f'overlap = "replace" if {newer.file} stands for both, or overlap = "add" if they are separate sources.'
    )
