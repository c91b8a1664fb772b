"""Dates, weeks and months as people write them."""

import re
from collections.abc import Collection
from datetime import date, timedelta
from functools import lru_cache
from typing import Literal, NamedTuple, get_args

from restock.assets.ingest.detection.glossary import words as words_of
from restock.assets.ingest.schema.settings import DateOrder

Spacing = Literal["day", "week", "month", "quarter"]

FIRST, LAST = date(1950, 1, 1), date(2199, 12, 31)
TIME = r"(?:T|[ ,]+)\d{1,2}:\d\d.*$"
"""The time of day and zone, which are dropped: a sale belongs to the day written on it."""

_MONTHS = (
    "jan january januar janv janvier ene enero",
    "feb february februar févr fév février febrero",
    "mar march mär märz maerz mrz mars marzo",
    "apr april avr avril abr abril",
    "may mai mayo",
    "jun june juni juin junio",
    "jul july juli juil juillet julio",
    "aug august août ago agosto",
    "sep sept september septembre septiembre set",
    "oct october okt oktober octobre octubre out",
    "nov november novembre noviembre",
    "dec december dez dezember déc décembre dic diciembre",
)
MONTHS = {name: number for number, names in enumerate(_MONTHS, 1) for name in words_of(names)}
_FILLER = re.compile(r"(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?|st|nd|rd|th|of|de|er")
_WEEK = ("w", "wk", "week", "cw", "kw", "woche", "s", "sem", "semaine", "semana")
_QUARTER = ("q", "qtr", "quarter", "quartal", "t", "trim", "trimestre")
_EXCEL_EPOCH = date(1899, 12, 30)


class Dated(NamedTuple):
    day: date
    spacing: Spacing = "day"
    """Whether the text named a day, a week, a month or a quarter."""


def parse_date(text: str, order: DateOrder, weeks: bool = False) -> Dated | None:
    """The date, if there is one. `order` settles 01/02/03, and `weeks` makes 2024-05 a week."""
    text = re.sub(TIME, "", text.strip()).lower()
    if serial := re.fullmatch(r"([3-6]\d{4})([.,]\d+\W?)?", text):
        return Dated(_EXCEL_EPOCH + timedelta(int(serial[1])))
    text = re.sub(r"^((?:19|20)\d\d)(\d\d)(\d\d)?$", r"\1 \2 \3", text)
    words = [word for word in words_of(text) if not _FILLER.fullmatch(word)]
    try:
        found = _from_words(words, order, weeks)
    except (ValueError, OverflowError):
        return None
    return found if FIRST <= found.day <= LAST else None


def _from_words(words: list[str], order: DateOrder, weeks: bool) -> Dated:
    digits = [word for word in words if word.isdigit()]
    match [word for word in words if not word.isdigit()], digits:
        case [], [first, _, _]:
            part = dict(zip("ymd" if len(first) == 4 else order, digits, strict=True))
            return Dated(date(_year(part["y"]), int(part["m"]), int(part["d"])))
        case [name], [first, second] if name in MONTHS:
            year, day = digits if len(first) == 4 else (second, first)
            return Dated(date(_year(year), MONTHS[name], int(day)))
        # 24-Jan is how Excel shows a day without its year, so it is no month.
        case [name], [year] if name in MONTHS and (words[0] == name or len(year) == 4):
            return Dated(date(_year(year), MONTHS[name], 1), "month")
        case [name], [first, second] if name in _QUARTER:
            year, number = digits if len(second) == 1 else (second, first)
            return Dated(date(_year(year), 3 * int(number) - 2, 1), "quarter")
        case [] | [_] as names, [first, second] if 4 in (len(first), len(second)):
            year, number = digits if len(first) == 4 else (second, first)
            if names[0] in _WEEK if names else weeks:
                return Dated(date.fromisocalendar(int(year), int(number), 1), "week")
            if names in ([], ["m"]):
                return Dated(date(int(year), int(number), 1), "month")
    raise ValueError


def _year(digits: str) -> int:
    if len(digits) == 2:
        return int(digits) + (2000 if int(digits) < 69 else 1900)
    if len(digits) != 4:
        raise ValueError
    return int(digits)


@lru_cache(maxsize=10_000)
def is_date(text: str) -> bool:
    return any(parse_date(text, order) for order in get_args(DateOrder))


def fitting_orders(texts: Collection[str]) -> tuple[list[DateOrder], str]:
    """The orders that a file's dates leave open, and a date that they would read differently."""
    read = {order: {text: parse_date(text, order) for text in texts} for order in get_args(DateOrder)}
    disputed = sorted(text for text in texts if len({each[text] for each in read.values()}) > 1)
    if not disputed:
        return ["dmy"], ""
    fits = {order: {text for text in disputed if each[text]} for order, each in read.items()}

    def years(order: str) -> int:
        return len({found.day.year for found in read[order].values() if found})

    # Two-digit years rarely come first: only where any other reading scatters the dates over decades.
    rival = max("dmy", "mdy", key=lambda order: len(fits[order]))
    if len(fits["ymd"]) >= len(fits[rival]) and (not fits[rival] or years(rival) > 2 * years("ymd") + 2):
        return ["ymd"], disputed[0]
    if read["dmy"] == read["mdy"]:
        return ["dmy"], ""
    only_dmy, only_mdy = len(fits["dmy"] - fits["mdy"]), len(fits["mdy"] - fits["dmy"])
    # A few dates in the other order are slips of the hand, and are rejected.
    if only_dmy > 10 * only_mdy or (not only_mdy and all("." in text for text in disputed)):
        return ["dmy"], disputed[0]
    if only_mdy > 10 * only_dmy:
        return ["mdy"], disputed[0]
    return ["dmy", "mdy"], next(text for text in disputed if read["dmy"][text] != read["mdy"][text])
