"""Codes that match nothing in the other files, with the codes that they probably mean."""

import re

from rapidfuzz import process
from rapidfuzz.distance import OSA

from restock.assets.inputs.parts import Part, some
from restock.assets.inputs.sql import values

_SEARCHED = 200
"""Only this many unmatched codes of a file are compared letter by letter with every known one."""


def _loose(code: str) -> str:
    """Without what spreadsheets and typists change: case, punctuation, leading zeros and a final .0."""
    return re.sub(r"(?<!\d)0+(?=\d)|[\W_]", "", code.casefold().removesuffix(".0"))


def unmatched(parts: list[Part]) -> list[tuple[str, str]]:
    notes = []
    for column in ("item", "location"):
        codes = [
            (part, set(values(part.db, f"SELECT DISTINCT {column} FROM {part.rows}")) - {None})
            for part in parts
        ]
        sold = {code for part, own in codes if part.name == "demand" for code in own}
        loose: dict[str, list[str]] = {}
        for code in sorted(sold):
            loose.setdefault(_loose(code), []).append(code)
        first = next(part.file for part in parts if part.name == "demand")
        if twins := [" / ".join(each) for each in loose.values() if len(each) > 1]:
            notes.append(
                (first, f"These {column} codes are nearly the same, and were kept apart: {some(twins)}.")
            )
        for part, own in codes:
            if part.name != "demand" and not part.layout.format and (strays := sorted(own - sold)):
                free = sorted(sold - own)
                near = {
                    code: _near(code, loose, free if index < _SEARCHED else [])
                    for index, code in enumerate(strays)
                }
                listed = [f"{code} (near {match})" for code, match in near.items() if match]
                listed += [code for code, match in near.items() if not match]
                notes.append(
                    (part.file, f"These {column} codes match none in the demand: {some(listed, 50)}.")
                )
        for name in ("items", "stock"):
            given = [(part, own) for part, own in codes if part.name == name and own and not part.aside]
            if given and (absent := sorted(sold.difference(*(own for _, own in given)))):
                notes.append(
                    (
                        given[0][0].file,
                        f"These {column} codes of the demand are not in {name}: {some(absent, 50)}.",
                    )
                )
    return notes


def _near(code: str, loose: dict[str, list[str]], free: list[str]) -> str | None:
    if _loose(code) in loose:
        return loose[_loose(code)][0]
    found = process.extractOne(code, free, scorer=OSA.distance, score_cutoff=1) if len(code) > 3 else None
    return found[0] if found else None
