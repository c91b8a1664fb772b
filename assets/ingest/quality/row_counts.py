"""The account of every row: used, ignored or rejected."""

from collections import Counter, defaultdict
from collections.abc import Iterable

import polars as pl

from restock.assets.common.errors import InputError
from restock.assets.ingest.parsing.parts import Notes, Part
from restock.assets.ingest.parsing.sql import one
from restock.assets.ingest.schema.schemas import TABLES


def stop_if_unsound(parts: list[Part], allowed: float) -> None:
    files = defaultdict(list)
    for part in parts:
        files[part.file].append(part)
        if part.rejected and part.name in TABLES and TABLES[part.name].strict:
            line, item, reason = _faults(part, "LIMIT 1")[0]
            raise InputError(
                f"{part.file}, line {line}{f', item {item}' if item else ''}: {reason}. Correct it."
            )
    for file, own in files.items():
        if faulty := [part for part in own if part.rejected]:
            for what, share in _shares([part for part in own if part.rejected or not part.aside]).items():
                if share > allowed:
                    first = sorted(
                        (line, why) for part in faulty for line, _, why in _faults(part, "LIMIT 5")
                    )
                    lines = [f"line {line}: {reason}" for line, reason in first[:5]]
                    raise InputError(
                        f"{file}: {share:.1%} of its {what} would be rejected, and max_rejected under [input] "
                        f"allows {allowed:.1%}. Correct these rows and any like them:\n  "
                        + "\n  ".join(lines + [note for part in faulty for note in part.notes])
                    )


def _shares(parts: list[Part]) -> dict[str, float]:
    def units(part: Part, rows: str) -> float:
        query = f"SELECT coalesce(sum(abs(quantity)), 0) FROM {rows}"
        return float(one(part.db, query)[0]) if "quantity" in part.columns else 0

    rejected = sum(part.rejected.total() for part in parts)
    lost = sum(units(part, part.rejects) for part in parts)
    return {
        "rows": rejected / (sum(part.read for part in parts)),
        "quantity": lost and lost / (lost + sum(units(part, part.rows) for part in parts)),
    }


def _faults(part: Part, limit: str = "") -> list[tuple[int, str | None, str]]:
    """The line, item and reason of rejected rows."""
    rows = part.db.execute(f"SELECT origin, item, reason FROM {part.rejects} ORDER BY ALL {limit}").fetchall()
    lines = part.lines([row[0] for row in rows])
    return [(lines[origin], item, reason) for origin, item, reason in rows]


def reports(parts: list[Part], notes: Notes) -> dict[str, pl.DataFrame]:
    counts: Counter[tuple[str, str, str, str | None]] = Counter()
    for part in parts:
        if not part.aside:
            if part.used or not part.layout.format:
                counts[part.file, part.name, "used", None] += part.used
            for outcome, reasons in (("ignored", part.ignored), ("rejected", part.rejected)):
                counts.update({(part.file, part.name, outcome, why): rows for why, rows in reasons.items()})
    faults = [(part.file, line, why) for part in parts if part.rejected for line, _, why in _faults(part)]
    return {
        "rejected_rows": _frame(faults, file=str, line=int, reason=str),
        "data_quality": _frame(
            ((*key, rows) for key, rows in counts.items()),
            file=str,
            table=str,
            outcome=str,
            reason=str,
            rows=int,
        ),
        "input_notes": _frame(
            {*notes, *((part.file, note) for part in parts for note in part.notes)}, file=str, message=str
        ),
        "input_files": _frame({(part.name, part.file) for part in parts if part.used}, table=str, file=str),
    }


def _frame(rows: Iterable[tuple[object, ...]], /, **schema: type) -> pl.DataFrame:
    return pl.DataFrame(list(rows), schema, orient="row").sort(pl.all())


def in_words(report: dict[str, pl.DataFrame]) -> list[str]:
    return [
        *(f"{file}: {message}" for file, message in report["input_notes"].rows()),
        *(
            f"{file}: {rows:,} {outcome} ({reason or table})"
            for file, table, outcome, reason, rows in report["data_quality"].rows()
        ),
        *(f"{file}, line {line}: {reason}" for file, line, reason in report["rejected_rows"].rows()),
    ]
