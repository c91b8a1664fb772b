"""Finds the rule that each of a ledger's movements falls under, and asks about those that fall under none."""

import re
from collections.abc import Mapping

import polars as pl

from restock.assets.common.errors import InputError
from restock.assets.ingest.detection.glossary import plain
from restock.assets.ingest.detection.names import some
from restock.assets.ingest.erp.formats import ODOO_PLACES, ODOO_STOCK
from restock.assets.ingest.erp.movements import IN_TRANSIT, UNKNOWN_STATUS, Condition, Format, Rule
from restock.assets.ingest.parsing.parts import Part
from restock.assets.ingest.parsing.sql import extracted, one, same
from restock.assets.ingest.sources.discovery import toml

UNKNOWN_SHARE = 0.1
"""How much may leave the stock by unknown movements, as a share of demand, before the run stops."""

_RULING = {"kind": str, "sign": int, "usable": bool, "arrives": bool, "unknown": str}
_POSTED = ("demand", "receipt", "transfer", "adjustment", "opening", "unknown", IN_TRANSIT)
_ENDS = ("source", "target")
_OWN_STOCK = "own/stock"
_STANDS_FOR = {"demand": "customers", "receipt": "vendors", "adjustment": "scrap", "transfer": _OWN_STOCK}
"""The Odoo location like which one is treated that the settings name."""
_MEANINGS = {
    "demand": "if the goods were sold or used up",
    "receipt": "if the goods were bought or made",
    "transfer": "if the goods stay in the firm's own stock",
    "adjustment": "if it is scrap, a count or another correction",
}


def with_rules(part: Part, known: Format) -> str:
    """The rows, with their rule's `kind` and `sign`, `usable`, `arrives`, and what is `unknown` about them."""
    conditions = [*(rule.when for rule in known.rules), *known.unusable, known.arrivals or {}]
    telling = sorted({name for condition in conditions for name in condition})
    source, target = (extracted(end, known.extract.get(end, "")) for end in _ENDS)
    derived = {"way": "if(quantity < 0, 'out', 'in')", "crossing": f"if({source} <> {target}, 'yes', 'no')"}
    more = "".join(f", {sql} AS {name}" for name, sql in derived.items() if name in telling)
    rows = f"(SELECT *{more} FROM {part.rows})"
    distinct = part.db.sql(f"SELECT DISTINCT {', '.join(telling)} FROM {rows} ORDER BY ALL").pl()
    cases = distinct.fill_null("").to_dicts()
    places = _places(part, cases) if "source" in telling else {}
    rulings = pl.DataFrame([_ruling(part, known, case, places) for case in cases], _RULING, orient="row")
    part.db.register("ruling", distinct.hstack(rulings))
    return f"(SELECT this.*, {', '.join(_RULING)} FROM {rows} this JOIN ruling ON {same(telling, 'this', 'ruling')})"


def _key(text: str) -> str:
    return "/".join(map(plain, text.removesuffix(".0").split("/")))


def _fits(condition: Condition, keys: Mapping[str, str]) -> bool:
    return all(re.fullmatch(form, keys[name]) for name, form in condition.items())


def _places(part: Part, cases: list[dict[str, str]]) -> dict[str, str]:
    """What the firm's own Odoo locations stand for. One that trades with customers or vendors holds stock."""
    own = {}
    for case in cases:
        for end, other in (_ENDS, _ENDS[::-1]):
            place = _key(case[end])
            trades = re.search("(^|/)(customers|vendors|suppliers)", _key(case[other]))
            if re.fullmatch(ODOO_STOCK, place) or (trades and not re.fullmatch(ODOO_PLACES, place)):
                own[place] = _OWN_STOCK
    for text, kind in part.settings.movements.items():
        if _key(text) in own and kind in ("demand", "receipt"):
            raise InputError(
                f'{part.file}: movements.{toml(text)} = "{kind}" in restock.toml cannot be right. That location '
                f"is the firm's own stock, so whatever was put there would count as {kind}. Remove the line, and "
                "name the location at the other end of the move."
            )
    return own | {
        _key(text): _STANDS_FOR[kind] for text, kind in part.settings.movements.items() if kind in _STANDS_FOR
    }


def _ruling(
    part: Part, known: Format, case: dict[str, str], places: dict[str, str]
) -> tuple[str, int, bool, bool, str | None]:
    written = {name: _key(text) for name, text in case.items()}
    statuses = {_key(text): _key(meaning) for text, meaning in part.settings.statuses.items()}
    keys = {name: (places if name in _ENDS else statuses).get(key, key) for name, key in written.items()}
    rule = next((rule for rule in known.rules if _fits(rule.when, keys)), Rule("unknown", {}))
    if rule.kind == UNKNOWN_STATUS:
        raise _unknown_status(part, known, next(iter(rule.when)), case)
    # The settings may name a movement type or a place, but cannot make an open or cancelled row count.
    movements = {_key(text): kind for text, kind in part.settings.movements.items()}
    for name in ("type", *_ENDS) if rule.kind in _POSTED else ():
        kind = movements.get(written.get(name, "?"))
        if kind and kind != rule.kind and (name == "type" or kind not in _STANDS_FOR):
            outward = name == "target" or kind in ("transfer", "demand")
            rule = Rule("left out by the settings" if kind == "ignore" else kind, {}, -1 if outward else 1)
            break
    unknown = None
    if rule.kind == "unknown":
        end = next(
            (end for end in _ENDS[::-1] if not re.fullmatch(ODOO_PLACES, keys.get(end, _OWN_STOCK))), None
        )
        unknown = case[end] if end else case.get("type", "")
        rule = Rule("unknown", {}, -1 if end == "target" else 1)
    usable = rule.kind != IN_TRANSIT and not any(_fits(condition, keys) for condition in known.unusable)
    return rule.kind, rule.sign, usable, bool(known.arrivals and _fits(known.arrivals, keys)), unknown


def _unknown_status(part: Part, known: Format, name: str, case: dict[str, str]) -> InputError:
    header, status = part.layout.heading(name), case[name]
    choices = {
        f"statuses.{toml(status)} = {toml(word)}": meaning
        for word, meaning in known.statuses.get(name, {}).items()
    }
    return part.source.unsettled(
        f"restock does not know what {status!r} means in the column {header!r}.",
        choices | {f"skip.{toml(header)} = [{toml(status)}]": "if these rows have no bearing on the plan"},
    )


def refuse_unknown(part: Part) -> None:
    """Reports the unknown movements, and stops if they could be much of the demand."""
    ways = part.db.execute(
        f"""SELECT type, bool_or(quantity < 0), bool_or(quantity > 0) FROM {part.rows}
        WHERE kind = 'unknown' GROUP BY type ORDER BY type"""
    ).fetchall()
    if not ways:
        return
    problem = f"Unknown movement types were not counted: {some([name or '(blank)' for name, _, _ in ways])}."
    # Without signs, either way is possible. What only ever adds to the stock is no demand.
    choices = {
        f'movements.{toml(name)} = "{kind}"': meaning
        for name, out, in_ in ways[:12]
        for kind, meaning in _MEANINGS.items()
        if part.signs_lost or {"demand": out, "receipt": in_}.get(kind, True)
    }
    taken = "sum(abs(quantity))" if part.signs_lost else "greatest(0, -sum(quantity))"
    if not part.layout.format or not part.layout.format.signed:
        taken = "greatest(0, -sum(quantity) FILTER (kind = 'demand' OR quantity < 0))"
    unknown, demand = one(
        part.db,
        f"""SELECT sum(taken) FILTER (kind = 'unknown'), sum(taken) FILTER (kind = 'demand')
        FROM (SELECT kind, {taken} AS taken FROM {part.rows} GROUP BY kind, item)""",
    )
    if (unknown or 0) > UNKNOWN_SHARE * (demand or 0):
        raise part.source.unsettled(
            f"{unknown:,.10g} units left the stock, and may be demand. {problem}", choices
        )
    part.notes.append(
        f"{problem} Say what each is with movements under {part.section}: {', '.join(_MEANINGS)}."
    )
