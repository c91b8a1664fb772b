"""What the names of files and columns say."""

import re
import unicodedata
from functools import lru_cache

from restock.assets.inputs.dates import MONTHS
from restock.assets.inputs.schemas import TABLES

TOTAL = r"(grand ?|sub ?-?)?(totals?|sum|summe|gesamt(summe|ergebnis)?|totaal|totale)"
DAYS_IN = {"days": 1.0, "weeks": 7.0, "wks": 7.0, "months": 365 / 12, "years": 365.0}

_MISLEADING = re.compile(r"\b(forecasts?|budget|plan|targets?|moves?|movements?|ledger)\b")
_FILLER = re.compile(rf"\d+|week(ly)?|daily|monthly|export|data|history|list|report|[qw]|{'|'.join(MONTHS)}")
_MONEY = re.compile(r"[$€£¥₹]|\b(usd|eur|gbp|chf)\b", re.IGNORECASE)
_MEASURE = re.compile(r"[(\[](units|pcs|ea|kg)[)\]]", re.IGNORECASE)
_PERSONAL = re.compile(
    r"e ?mail|phone|\b(mobile|fax|tel|zip|iban)\b|address|street|post(al)? ?code|contact|buyer|sales ?person|"
    r"(first|last|full|sur|user|customer|billing|shipping|recipient|employee) ?name|(created|modified) by"
)


def words(text: str) -> list[str]:
    """In lower case, without accents or punctuation."""
    text = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return re.findall(r"[^\W\d_]+|\d+", text.casefold())


@lru_cache(maxsize=100_000)
def plain(text: str) -> str:
    return "".join(words(text))


@lru_cache(maxsize=100_000)
def header_key(header: str) -> str:
    """A currency stays in the key, since `Price (£)` is a price but `Sales (£)` is no quantity."""
    return plain(_MONEY.sub("", _MEASURE.sub("", header))) + "$" * bool(_MONEY.search(header))


@lru_cache(maxsize=1000)
def header_keys(column: str, synonyms: str) -> list[str]:
    """The keys of the headers that stand for a column, the most trusted first."""
    keys = [key for name in synonyms.split(",") if (key := header_key(name))]
    if column.endswith("_days"):
        stems = [key.removesuffix("days") for key in keys]
        return keys + [stem + word + unit for stem in stems for word in ("", "in") for unit in DAYS_IN]
    return keys + [f"{key}$" for key in keys if column.endswith(("cost", "price", "amount"))]


def is_personal(header: str) -> bool:
    return bool(_PERSONAL.search(" ".join(words(header))))


def misleads(path: str) -> bool:
    """`demand forecast` is not demand, and `stock movements` are not stock."""
    return bool(_MISLEADING.search(" ".join(words(path.rpartition("/")[2]))))


def table_named(path: str) -> str | None:
    """The table that a path names, by the last part of it that names one."""
    for part in reversed(path.split("/")):
        if misleads(part):
            return None
        found = words(re.sub(r"(\.[a-z]\w{1,6})+$", "", part, flags=re.IGNORECASE))
        core = "".join(word for word in found if not _FILLER.fullmatch(word))
        for table, declared in TABLES.items():
            if core and core in map(plain, (table, *declared.synonyms.split(","))):
                return table
        for table in TABLES:
            if found[: len(words(table))] == words(table):
                return table
    return None


def some(texts: list[str], most: int = 20) -> str:
    return ", ".join(texts[:most]) + f" and {len(texts) - most:,} more" * (len(texts) > most)
