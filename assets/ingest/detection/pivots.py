"""The columns of a file that has one for each period."""

import re

from restock.assets.ingest.detection.glossary import CURRENCY, plain, terms
from restock.assets.ingest.detection.names import TOTAL
from restock.assets.ingest.parsing.dates import is_date, parse_date

_SUBTOTAL = re.compile(rf"|.*\b({TOTAL}|q[1-4]|h[12]|fy ?\d*|ytd)\b.*|\d{{4}}", re.IGNORECASE)
_UNITS = {"quantity", "units", "pcs", "volume", "demand", "usage", "absatz", "stück"}
_SALES = {"sale", "sold", "actual", "actuals", "ist", "net", "sum"}
_OTHER = {
    "value",
    "price",
    "cost",
    "currency",
    "margin",
    "profit",
    "forecast",
    "budget",
    "plan",
    "target",
    "stock",
}
_MEASURES = frozenset().union(*map(terms, _UNITS | _SALES | _OTHER))


def heads_items(header: tuple[str, ...]) -> bool:
    """Whether the first column holds the items, which a pivot table heads `Row Labels` or not at all."""
    labels = ("", "rowlabels", "zeilenbeschriftungen", "etiquettesdelignes", "etiquetasdefila")
    return plain(header[0]) in labels and len(header) > 1 and is_date(_split(header[1])[0])


def _split(text: str) -> tuple[str, frozenset[str]]:
    """`Jan 2026 Qty` as its date and the terms of its measure."""
    found: set[str] = set()

    def take(word: re.Match[str]) -> str:
        if not terms(word[0]) <= _MEASURES:
            return word[0]
        found.update(terms(word[0]))
        return ""

    rest = re.sub(rf"{CURRENCY}|[^\W\d_]{{2,}}", take, text, flags=re.IGNORECASE)
    return (rest.strip(" ()[]-_:/,"), frozenset(found)) if found else (text, frozenset())


def _rank(measure: frozenset[str]) -> int:
    """2 for a measure that is units, 1 for one that may be, and 0 for any other."""
    return 0 if measure & _OTHER else 2 if measure - _SALES else 1


def is_measured(header: tuple[str, ...]) -> bool:
    """Whether the periods say what they hold, as in `Jan 2026 Qty`."""
    return any(measure and is_date(label) for label, measure in map(_split, header))


def periods(header: tuple[str, ...], measured: bool) -> dict[int, str]:
    """The date label of each column of units. With `measured`, a header may also name money or a forecast.

    Columns that were meant to be periods are among them, so that their cells are not lost unseen.
    """
    split = [_split(text) if measured else (text, frozenset[str]()) for text in header]
    dated = {index for index, (label, _) in enumerate(split) if is_date(label)}
    best = max((_rank(split[index][1]) for index in dated), default=0)
    own = {index: label for index, (label, measure) in enumerate(split) if best and _rank(measure) == best}
    dated &= set(own)
    # Quarters beside months or weeks are their subtotals.
    quarters = {i for i in dated if (found := parse_date(own[i], "dmy")) and found.spacing == "quarter"}
    dated = dated - quarters or dated
    shapes = {index: re.sub(r"[^\W\d]", "a", re.sub(r"\d", "0", label)) for index, label in own.items()}
    usual, between = {shapes[index] for index in dated}, range(min(dated, default=0), max(dated, default=0))
    return {
        index: label
        for index, label in own.items()
        if index in dated or ((index in between or shapes[index] in usual) and not _SUBTOTAL.fullmatch(label))
    }
