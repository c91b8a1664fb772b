"""What the names of files and columns say."""

import re
from functools import lru_cache

from restock.assets.ingest.detection.glossary import CURRENCY, plain, terms, words
from restock.assets.ingest.parsing.dates import MONTHS
from restock.assets.ingest.schema.schemas import TABLES

TOTAL = r"(grand ?|sub ?-?)?(totals?|sum|summe|gesamt(summe|ergebnis)?|totaal|totale|total g[eé]n[eé]ral)"
OLD = r"old|older|backup|bak|previous|prev|outdated|superseded|alt|ancien|ancienne|antiguo|anterior"
COPY = r"copy|kopie|copie|copia|new|neu|final|latest|updated|current|last|lastweek|yesterday|orig|original|v"
"""Words by which people tell one file's versions apart."""

_MISLEADING = re.compile(
    r"\b(forecasts?|budget|plan|targets?|moves?|movements?|ledger|revenues?|turnover|umsatz)\b"
)
_FILLER = re.compile(
    rf"\d+|week(ly)?|daily|monthly|quarterly|export|data|history|list|report|[qw]|of|{OLD}|{COPY}|{'|'.join(MONTHS)}"
)
_PERSONAL = re.compile(
    r"e ?mail|phone|\b(mobile|fax|tel|zip|iban)\b|address|street|post(al)? ?code|contact|buyer|sales ?person|"
    r"(first|last|full|sur|user|customer|billing|shipping|recipient|employee) ?name|(created|modified) by"
)


@lru_cache(maxsize=100_000)
def header_key(header: str) -> str:
    """A header's letters and digits. A currency or percent sign stays in the key, since `Sales (£)` is no quantity."""
    return plain(re.sub(CURRENCY, " currency ", header.replace("%", " percent "), flags=re.IGNORECASE))


def is_personal(header: str) -> bool:
    return bool(_PERSONAL.search(" ".join(words(header))))


def misleads(path: str) -> bool:
    """`demand forecast` is not demand, and `stock movements` are not stock."""
    return bool(_MISLEADING.search(" ".join(words(path.rpartition("/")[2]))))


def _name_words(part: str) -> list[str]:
    """The words of a file's name, without its extensions."""
    return words(re.sub(r"(\.[a-z]\w{1,6})+$", "", part, flags=re.IGNORECASE))


def table_named(path: str, exactly: bool = False) -> str | None:
    """The table that a path names, by the last part of it that names one. With `exactly`, it says no more."""
    for part in reversed(path.split("/")):
        if misleads(part):
            return None
        found = _name_words(part)
        core = " ".join(word for word in found if exactly or not _FILLER.fullmatch(word))
        for table, declared in TABLES.items():
            for name in (table, *declared.synonyms.split(",")):
                # By its terms alone, `in stock` would be `stock`.
                translated = terms(core) == terms(name) and "in" not in name.split()
                if core and (plain(core) == plain(name) or translated):
                    return table
        for table in () if exactly else TABLES:
            if found[: len(words(table))] == words(table):
                return table
    return None


def some(texts: list[str], most: int = 20) -> str:
    return ", ".join(texts[:most]) + f" and {len(texts) - most:,} more" * (len(texts) > most)
