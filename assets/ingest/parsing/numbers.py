"""Numbers and flags as people write them."""

import re
import unicodedata
from collections.abc import Iterable

from restock.assets.ingest.detection.glossary import CURRENCY, plain
from restock.assets.ingest.schema.declarations import LARGEST
from restock.assets.ingest.schema.settings import Mark

EXACT = "\u200b"
"""Follows a fraction that was a true number in a workbook or database, so that 1.234 is no thousand."""
MERGED = "\u2060"
"""Follows a number that a workbook's merged cell repeats from the row above."""
UNCALCULATED = "=?"
"""Stands for a workbook's formula that has no value."""

_EITHER = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_FORMS: dict[Mark, re.Pattern[str]] = {
    ".": re.compile(r"(\d*|[1-9]\d{0,2}([, ']\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?(e[+-]?\d+)?"),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}([. ']\d{3})+)(,\d*)?(e[+-]?\d+)?"),
}
_FLAGS = dict.fromkeys(
    ("true", "t", "yes", "y", "1", "x", "j", "ja", "wahr", "oui", "vrai", "si", "verdadero"), True
)
_FLAGS |= dict.fromkeys(("false", "f", "no", "n", "0", "nein", "falsch", "non", "faux", "falso"), False)


def is_money(text: str) -> bool:
    return bool(re.search(CURRENCY, text, re.IGNORECASE) and re.search(r"\d", text))


def _split(text: str) -> tuple[str, float]:
    """The digits and marks, and the factor that the sign and any % stand for."""
    text = re.sub(CURRENCY, "", unicodedata.normalize("NFKC", text.replace(MERGED, "")).lower())
    text = text.replace("\u2212", "-").replace("\u2019", "'")
    text = " ".join(text.split())
    factor = 1.0
    if text.endswith("%"):
        text, factor = text[:-1], 100.0
    if negative := re.fullmatch(r"-(.*)|(.*)-|\((.*)\)", text):
        return "".join(filter(None, negative.groups())).strip(), -factor
    return text.removeprefix("+").strip(), factor


def is_ambiguous(text: str) -> bool:
    return bool(_EITHER.fullmatch(_split(text)[0]))


def decimal_marks(texts: Iterable[str]) -> set[Mark]:
    """The marks proved by numbers that can be read in only one way."""
    proved: set[Mark] = set()
    for digits in {_split(text)[0] for text in texts}:
        fits = [mark for mark, form in _FORMS.items() if form.fullmatch(digits)]
        if len(fits) == 1 and len(digits) > 1:
            proved.add(fits[0])
    return proved


def parse_number(text: str, decimal: Mark) -> float | None:
    """The value, if it is a number. `decimal` decides only where both marks would fit."""
    digits, divisor = _split(text.replace(EXACT, ""))
    marks: tuple[Mark, ...] = (".",) if EXACT in text else (decimal, ".", ",")
    for mark in marks:
        if _FORMS[mark].fullmatch(digits) and re.match(r"[.,]?\d", digits):
            value = float(re.sub(rf"[^\de+\-{mark}]", "", digits).replace(",", ".")) / divisor
            return value if abs(value) <= LARGEST else None
    return None


def parse_flag(text: str) -> bool | None:
    return _FLAGS.get(plain(text.strip().removesuffix(".0")))
