"""Files that their names show to be versions of one another, and totals that stand twice in one file."""

import re

from restock.assets.ingest.assembly.data_span import has_documents, spacing
from restock.assets.ingest.detection.glossary import words
from restock.assets.ingest.detection.layouts import Layout
from restock.assets.ingest.detection.names import COPY, OLD, table_named
from restock.assets.ingest.parsing.dates import MONTHS
from restock.assets.ingest.parsing.parts import Part
from restock.assets.ingest.parsing.sql import one

HISTORIES = ("demand", "ledger", "receipts", "deliveries", "prices", "events", "stockouts")
"""In these tables, an old file may hold what came before the new one. Any other is about today alone."""

_EXTENSION = re.compile(r"\.[a-z]\w{1,6}(?=[./]|$)", re.IGNORECASE)
_DATE = re.compile(r"(?<!\d)(\d\d?[-_. ]?){0,2}20\d\d([-_. ]?\d\d?){0,5}(?!\d)")
_NUMBERED = re.compile(r"\(\d+\)|(?<![a-z])(v|copy ?)\d+", re.IGNORECASE)
_OLD = re.compile(f"{OLD}|archive")


def _words(name: str) -> list[str]:
    return words(_NUMBERED.sub(" copy ", _DATE.sub(" ", _EXTENSION.sub("", name))))


def stem(name: str) -> list[str]:
    """What is left of a file's path without its table, dates and words such as `old` and `copy`."""
    kept = [
        word
        for word in _words(name)
        if not (_OLD.fullmatch(word) or re.fullmatch(f"{COPY}|of|von|de", word) or word in MONTHS)
    ]
    return [] if table_named(" ".join(kept), exactly=True) else kept


def is_old(name: str) -> bool:
    """Whether a file's name has a word such as `old` or `backup`."""
    return any(map(_OLD.fullmatch, _words(name)))


def is_copy(name: str) -> bool:
    """Whether a file's name has a word such as `copy` or `final`, which does not tell the newer version."""
    return any(re.fullmatch(COPY, word) for word in _words(name))


def successor(layout: Layout, layouts: list[Layout]) -> str | None:
    """The file that takes the place of one such as `stock_old.csv`."""
    name = layout.sheet.source.name
    if layout.name in HISTORIES or not is_old(name):
        return None
    others = (
        each.sheet.source.name for each in layouts if each.name == layout.name and each.sheet.has_rows()
    )
    return next((other for other in others if not is_old(other) and stem(other) == stem(name)), None)


def drop_repeated_totals(part: Part) -> None:
    """In a file with one total for each item and week or month, counts a row that stands twice only once."""
    if (
        len(part.days) < 4
        or has_documents(part)
        or part.settings.repeats == "add"
        or spacing(part).name == "day"
    ):
        return
    totals, repeated, differing, example = one(
        part.db,
        f"""SELECT count(*), count_if(rows > 1), count_if(differs), min(origin) FILTER (rows > 1) FROM (
            SELECT count(*) AS rows, min(quantity) <> max(quantity) AS differs, max(origin) AS origin
            FROM {part.rows} WHERE quantity <> 0 GROUP BY item, location, date)""",
    )
    if not repeated:
        return
    layout = part.layout
    read = {*layout.columns.values(), *layout.periods}
    # Another column, such as the customer, or unequal rows show that a period has several lines by design.
    lines = differing or any(index not in read and _tells_apart(part, index) for index in layout.sheet.labels)
    if lines and not part.settings.repeats:
        if 4 * repeated < totals:
            part.notes.append(
                f"{repeated:,} totals stand more than once, as at {part.line(example)}, and were added up."
            )
        return
    if 4 * repeated > totals and not part.settings.repeats:
        raise part.source.unsettled(
            f"{repeated:,} of its {totals:,} totals are repeated with the same quantity, as at {part.line(example)}.",
            {'repeats = "drop"': "if they are copies", 'repeats = "add"': "if they are separate sales"},
        )
    part.notes.append(f"{repeated:,} totals are repeated, as at {part.line(example)}, and were counted once.")
    first = f"SELECT min(id) FROM {part.rows} GROUP BY item, location, date, quantity"
    part.ignore(f"quantity <> 0 AND id NOT IN ({first})", "repeated total")


def _tells_apart(part: Part, index: int) -> bool:
    """Whether an unread column differs between rows of one item, as a customer does and a description does not."""
    item = part.layout.columns["item"]
    pairs = {(row[item], row[index]) for row in part.layout.sheet.rows() if len(row) > max(item, index)}
    return len(pairs) > len({code for code, _ in pairs})
