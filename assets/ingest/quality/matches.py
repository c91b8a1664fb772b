"""Codes that match nothing in the other files, with the codes that they probably mean."""

import re
from collections import defaultdict
from pathlib import Path

from rapidfuzz import process
from rapidfuzz.distance import OSA

from restock.assets.ingest.detection.names import some
from restock.assets.ingest.parsing.parts import SERIES, Notes, Part
from restock.assets.ingest.parsing.sql import Db, parquet, values
from restock.assets.ingest.schema.schemas import TABLES

_SEARCHED = 200
"""Only this many unmatched codes of a file are compared letter by letter with the known ones."""
_CHAINS = {"item": ("bom", "parent", "component"), "location": ("network", "location", "source")}


def unmatched(db: Db, parts: list[Part], built: dict[str, Path]) -> Notes:
    # Each table's notes go to the first of its own files.
    own = [part for part in reversed(parts) if part.used and not part.aside]
    files = {part.name: part.file for part in own if part.name == "demand" or not part.layout.format}
    notes: Notes = []
    for column in SERIES if "demand" in files else ():
        codes = {
            name: set(values(db, f"SELECT DISTINCT {column} FROM {parquet(built[name])}")) - {None}
            for name in files
            if column in TABLES[name].fields
        }
        sold = codes.pop("demand")
        # Components and warehouses are planned without demand of their own. What they serve must have some.
        chain, served, serving = _CHAINS[column]
        ends, inner = (
            set(values(db, f"SELECT DISTINCT {name} FROM {parquet(built[chain])}"))
            if chain in files
            else set()
            for name in (served, serving)
        )
        codes |= {chain: ends} if ends else {}
        alike = defaultdict(list)
        for code in sorted(sold):
            alike[_loose(code)].append(code)
        if twins := [" / ".join(each) for each in alike.values() if len(each) > 1]:
            notes.append((files["demand"], f"Nearly the same {column} codes, kept apart: {some(twins)}."))
        for name, found in codes.items():
            absent = sorted(sold - found)
            if strays := _with_near_matches(sorted(found - sold - inner), alike, absent):
                notes.append(
                    (files[name], f"These {column} codes match none in the demand: {some(strays, 50)}.")
                )
            if found and absent and name in ("items", "stock"):
                notes.append(
                    (files[name], f"These {column} codes of the demand are missing: {some(absent, 50)}.")
                )
    return notes


def _loose(code: str) -> str:
    """Without what spreadsheets and typists change: case, punctuation, leading zeros and a final .0."""
    return re.sub(r"(?<!\d)0+(?=\d)|[\W_]", "", code.casefold().removesuffix(".0"))


def _with_near_matches(strays: list[str], alike: dict[str, list[str]], unclaimed: list[str]) -> list[str]:
    near, far = [], []
    for index, code in enumerate(strays):
        found = alike.get(_loose(code))
        if not found and index < _SEARCHED and len(code) > 3:
            typo = process.extractOne(code, unclaimed, scorer=OSA.distance, score_cutoff=1)
            found = [typo[0]] if typo else None
        if found:
            near.append(f"{code} (near {found[0]})")
        else:
            far.append(code)
    return near + far
