"""One reader for every ERP export: sorts its movements by the rules of its format."""

import re

import pyarrow as pa

from restock.assets.errors import InputError
from restock.assets.inputs.formats import Format, Rule
from restock.assets.inputs.layouts import words
from restock.assets.inputs.parts import Part, some
from restock.assets.inputs.sql import among, literal, one, same, values

POSTED = ("demand", "receipt", "transfer", "adjustment", "opening", "unknown")
OPEN = ("open_orders", "customer_orders")
UNKNOWN_SHARE = 0.1
"""How much may leave the stock by unknown movements, as a share of demand, before the run stops."""

_TELLING = ("type", "status", "issue", "source", "target", "cancelled", "direct")


def classify(part: Part) -> None:
    """Gives each row its `kind`, and a quantity that is positive into stock."""
    known = part.layout.format
    assert known
    db = part.db
    for name in known.per_document:
        part.redefine(
            **{
                name: f"coalesce({name}, CASE WHEN reference IS NOT NULL THEN max({name}) OVER (PARTITION BY reference) END)"
            }
        )
    if "description" in part.layout.columns:
        coded = "CASE WHEN min(item) OVER named = max(item) OVER named THEN min(item) OVER named END"
        part.redefine(
            item=f"coalesce(item, {coded}, description)".replace("named", "(PARTITION BY description)")
        )

    telling = [name for name in (*_TELLING, "item") if any(name in rule.when for rule in known.rules)]
    cases = db.execute(f"SELECT DISTINCT {', '.join(telling)} FROM {part.rows}").fetchall()
    rules = [_rule_for(part, known, dict(zip(telling, case, strict=True))) for case in cases]
    table = {name: pa.array([case[i] for case in cases], pa.string()) for i, name in enumerate(telling)}
    table |= {
        "kind": pa.array([rule.kind for rule in rules], pa.string()),
        "sign": pa.array([rule.sign for rule in rules], pa.int8()),
    }
    db.register("ruling", pa.table(table))

    signless = not known.signed or not part.count("quantity < 0 OR out < 0")
    moved = "CASE WHEN out IS NULL THEN quantity ELSE coalesce(quantity, 0) - abs(out) END"

    def code(name: str) -> str:
        pattern = literal(known.extract.get(name, "^$"))
        return (
            f"coalesce(nullif(regexp_extract(this.{name}, {pattern}, 1), ''), this.{name})"
            if name in known.extract
            else f"this.{name}"
        )

    opened = among("kind", OPEN)
    query = f"""SELECT origin, kind, {code("item")} AS item, unit, reference, balance,
            coalesce(location, CASE WHEN sign < 0 THEN {code("source")} ELSE {code("target")} END) AS location,
            CASE WHEN kind = 'transfer' THEN {code("target")} END AS target,
            coalesce(date, invoice_date) AS date,
            CASE WHEN {opened} THEN coalesce(due_date, date) END AS due_date,
            {"sign" if signless else 1} * CASE WHEN {opened} THEN coalesce(planned, quantity) ELSE {moved} END AS quantity,
            coalesce(price * (1 - coalesce(percent_off, 0) / 100) - coalesce(discount / nullif(quantity, 0), 0),
                nullif(abs(amount / nullif(quantity, 0)), 0)) AS price,
            concat_ws(' > ', this.type, this.source, this.target, CASE WHEN this.type IS NULL THEN this.status END) AS type
        FROM {part.rows} this JOIN ruling ON {same(telling, "this", "ruling")} ORDER BY origin"""
    sorted_ = Part.create(db, part.layout, "ledger", query)
    db.execute(f"INSERT INTO {sorted_.rejects} FROM {part.rejects}")
    part.store, part.rows = sorted_.store, sorted_.rows
    part.signs_lost = known.signed and signless

    for kind in values(db, f"SELECT DISTINCT kind FROM {part.rows} WHERE NOT {among('kind', POSTED + OPEN)}"):
        part.ignore(among("kind", [kind]), kind)
    part.reject("item IS NULL", "item is blank")
    part.reject("quantity IS NULL AND balance IS NULL", "quantity is blank")
    part.reject(f"date IS NULL AND NOT {opened}", "date is blank")
    columns = part.layout.columns
    if columns["quantity"] == columns.get("planned"):
        part.notes.append(
            "The export has requested quantities only. Add the Quantity column to use those moved."
        )


def _rule_for(part: Part, known: Format, case: dict[str, str | None]) -> Rule:
    keys = {name: _key(text or "") for name, text in case.items()}
    own = {_key(text): kind for text, kind in part.settings.movements.items()}
    rule = next(
        (
            rule
            for rule in known.rules
            if all(re.fullmatch(pattern, keys[name]) for name, pattern in rule.when.items())
        ),
        Rule("unknown", {}),
    )
    # The settings may name a movement type or a location, but cannot make an open or cancelled row count.
    if rule.kind in POSTED:
        for name, sign in (("type", 0), ("target", -1), ("source", 1)):
            if kind := own.get(keys.get(name, "?")):
                return Rule(
                    kind.replace("ignore", "left out by the settings"),
                    {},
                    sign
                    or (
                        rule.sign if rule.kind == kind else -1 if kind == "demand" and known.otherwise else 1
                    ),
                )
    return rule


def _key(text: str) -> str:
    return "/".join("".join(words(each)) for each in text.split("/"))


def report_unknown(part: Part) -> None:
    types = values(part.db, f"SELECT DISTINCT type FROM {part.rows} WHERE kind = 'unknown' ORDER BY 1")
    if not types:
        return
    advice = (
        f"Unknown movement types were not counted: {some([each or '(blank)' for each in types])}. Say what each is, as in "
        f'movements."{types[0].rpartition(" > ")[2]}" = "demand" (or receipt, transfer, adjustment) under {part.section}.'
    )
    unknown, demand = one(
        part.db,
        f"""SELECT sum(taken) FILTER (kind = 'unknown'), sum(taken) FILTER (kind = 'demand') FROM (
            SELECT kind, greatest(0, {"sum(abs(quantity))" if part.signs_lost else "-sum(quantity)"}) AS taken FROM {part.rows} GROUP BY kind, item)""",
    )
    if unknown > UNKNOWN_SHARE * (demand or 0):
        raise InputError(
            f"{part.file}: {unknown:,.10g} units left the stock by movements that may be demand. {advice}"
        )
    part.notes.append(advice)


def split(ledger: Part) -> list[Part]:
    """Hands each movement to the table that it feeds, and sets the rest aside."""
    feeds = {
        "demand": ("demand", "date, -quantity AS quantity, price"),
        "receipt": ("receipts", "date, quantity"),
        "open_orders": ("open_orders", "quantity, due_date, reference AS order_id"),
        "customer_orders": ("customer_orders", "-quantity AS quantity, due_date"),
    }
    ledger.ignore(
        "kind = 'open_orders' AND quantity <= 0 OR kind = 'customer_orders' AND quantity >= 0",
        "return not yet posted",
    )
    parts = []
    for kind, (name, columns) in feeds.items():
        query = f"SELECT origin, item, location, {columns} FROM {ledger.rows} WHERE kind = '{kind}'"
        parts.append(Part.create(ledger.db, ledger.layout, name, query, ledger.file_rows))
        ledger.read -= ledger.remove(f"kind = '{kind}'")
    for kind, reason in (
        ("transfer", "transfer"),
        ("adjustment", "adjustment"),
        ("opening", "opening stock"),
        ("unknown", "unknown movement type"),
    ):
        ledger.ignore(f"kind = '{kind}'", reason)
    return [part for part in parts if part.read]
