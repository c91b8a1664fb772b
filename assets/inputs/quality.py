"""The account of every row: used, ignored or rejected."""

from collections import Counter, defaultdict

from restock.assets.errors import InputError
from restock.assets.inputs.parts import Part
from restock.assets.inputs.schemas import TABLES
from restock.assets.inputs.sql import one


def _by_file(parts: list[Part]) -> dict[str, list[Part]]:
    files = defaultdict(list)
    for part in parts:
        if not part.aside:
            files[part.file].append(part)
    return files


def _faults(part: Part, limit: str = "") -> list[tuple[int, str | None, str]]:
    """The line, item and reason of rejected rows."""
    rows = part.db.execute(
        f"SELECT origin, item, reason FROM {part.rejects} ORDER BY origin, reason {limit}"
    ).fetchall()
    lines = part.lines([row[0] for row in rows])
    return [(lines[origin], item, reason) for origin, item, reason in rows]


def stop_if_unsound(parts: list[Part], allowed: float) -> None:
    for part in parts:
        if part.rejected and part.name in TABLES and TABLES[part.name].strict:
            line, item, reason = _faults(part, "LIMIT 1")[0]
            raise InputError(
                f"{part.file}, line {line}{f', item {item}' if item else ''}: {reason}. Correct it, or leave it blank."
            )
    for file, own in _by_file(parts).items():
        faulty = [part for part in own if part.rejected]
        if not faulty:
            continue
        rejected = sum(part.rejected.total() for part in own)
        shares = {"rows": rejected / (rejected + sum(part.used for part in own))}
        counted = [part for part in own if "quantity" in part.db.sql(f"FROM {part.rows}").columns]
        lost = sum(_units(part, part.rejects) for part in counted)
        if lost:
            shares["quantity"] = lost / (lost + sum(_units(part, part.rows) for part in counted))
        for what, share in shares.items():
            if share > allowed:
                first = sorted(
                    (line, reason) for part in faulty for line, _, reason in _faults(part, "LIMIT 5")
                )[:5]
                raise InputError(
                    f"{file}: {share:.1%} of its {what} would be rejected, and max_rejected under [input] allows "
                    f"{allowed:.1%}. Correct these rows and any like them:\n"
                    + "\n".join(
                        [f"  line {line}: {reason}" for line, reason in first]
                        + [n for part in faulty for n in part.notes]
                    )
                )


def _units(part: Part, rows: str) -> float:
    return float(one(part.db, f"SELECT coalesce(sum(abs(quantity)), 0) FROM {rows}")[0])


def rejected_rows(parts: list[Part]) -> list[tuple[str, int, str]]:
    return [(part.file, line, reason) for part in parts if part.rejected for line, _, reason in _faults(part)]


def account(parts: list[Part]) -> list[tuple[str, str, str, str | None, int]]:
    """File, table, outcome, reason and rows. A file's rows add up to all that were read from it."""
    counts: Counter[tuple[str, str, str, str | None]] = Counter()
    for file, own in _by_file(parts).items():
        for part in own:
            if part.used or not part.layout.format:
                counts[file, part.name, "used", None] += part.used
            for outcome, reasons in (("ignored", part.ignored), ("rejected", part.rejected)):
                counts.update({(file, part.name, outcome, reason): rows for reason, rows in reasons.items()})
    return [(*key, rows) for key, rows in counts.items()]
