"""Makes each size, colour or other variant of an item an item of its own, such as `SHIRT-RED-XL`."""

from restock.assets.common.errors import InputError
from restock.assets.ingest.parsing.parts import Part, union
from restock.assets.ingest.parsing.sql import among, one, stacked, values
from restock.assets.ingest.schema.fields import VARIANTS

_DIMENSIONS = [column.name for column in VARIANTS]
_DESCRIPTIVE = ("items", "prices", "events", "stockouts")
"""A row of these that names no variant holds for them all."""


def has_variants(part: Part) -> bool:
    return bool(set(_DIMENSIONS) & set(part.layout.columns))


def separate(parts: list[Part]) -> None:
    """Renames the items that come in several variants. Where a code has only one, its columns merely describe it."""
    telling = [part for part in parts if has_variants(part)]
    sales = [part for part in parts if part.name in ("demand", "ledger")]
    if not telling or (sales and not any(map(has_variants, sales))):
        return
    db = telling[0].db
    dimensions = [
        name for name in _DIMENSIONS if any(name in part.layout.columns for part in sales or telling)
    ]
    splits = {name: _split_items(telling, sales, name) for name in dimensions}
    if not (splits := {name: items for name, items in splits.items() if items}):
        return
    split = among("item", sorted(set().union(*splits.values())))
    own = ", ".join(f"{value} AS {name}" for name, value in _applying(splits).items())
    whole = [part for part in telling if splits.keys() <= part.layout.columns.keys()]
    # Rows that leave out a variant describe all of them, and are none themselves.
    listed = [
        f"SELECT item, {own} FROM {part.rows} WHERE {split}"
        for part in whole
        if part.name not in _DESCRIPTIVE
    ]
    listed = listed or [
        f"SELECT item, {own} FROM {union(telling, 'item, ' + ', '.join(splits))} WHERE {split}"
    ]
    keys = ", ".join(f"lower({name}) AS {name}" for name in splits)
    code = f"concat_ws('-', item, {', '.join(splits)})"
    db.execute(
        f"CREATE TABLE variants AS SELECT item, {keys}, min({code}) AS code FROM {stacked(db, listed)} GROUP BY ALL"
    )
    for part in parts:
        if "item" in part.layout.given and part.count(split):
            _rename(part, splits)


def _applying(splits: dict[str, set[str]], prefix: str = "") -> dict[str, str]:
    """SQL for a row's value in each dimension, if that is one by which its item is split."""
    return {
        name: f"if({among(prefix + 'item', sorted(items))}, {prefix}{name}, NULL)"
        for name, items in splits.items()
    }


def _split_items(telling: list[Part], sales: list[Part], name: str) -> set[str]:
    """The items whose sales name a variant, and of which one file has several at one location."""
    several: set[str] = set()
    for part in (part for part in telling if name in part.layout.columns):
        # In a ledger, no variant is one more variant.
        value = f"coalesce(lower({name}), '')" if part.layout.format else f"lower({name})"
        query = f"SELECT item FROM {part.rows} GROUP BY item, location HAVING count(DISTINCT {value}) > 1"
        several.update(values(part.db, query))
    sold = {
        item
        for part in sales
        if name in part.layout.columns
        for item in part.distinct("item", f"{name} NOTNULL")
    }
    return several & sold if sales else several - {None}


def _rename(part: Part, splits: dict[str, set[str]]) -> None:
    spreads = part.name in _DESCRIPTIVE or part.name == "overrides"
    tests = []
    for name, items in splits.items():
        own = f"lower(this.{name})" if name in part.layout.columns else "NULL"
        applies = among("this.item", sorted(items))
        if name not in part.layout.columns and part.name != "deliveries":
            counted = "kind <> 'stop'" if part.name == "overrides" else str(not spreads)
            _refuse_pooled(part, name, f"{applies} AND {counted}")
        tests.append(
            f"(NOT {applies} OR {own} IS NOT DISTINCT FROM variants.{name} OR ({spreads} AND {own} IS NULL))"
        )
    # A variant that was never sold or stocked is not among the `variants`.
    own_code = f"concat_ws('-', this.item, {', '.join(_applying(splits, 'this.').values())})"
    part.rebuild(
        f"""SELECT this.* REPLACE (coalesce(variants.code, {own_code}) AS item) FROM {part.rows} this
        LEFT JOIN variants ON this.item = variants.item AND {" AND ".join(tests)} ORDER BY id, variants.code"""
    )


def _refuse_pooled(part: Part, name: str, where: str) -> None:
    (item,) = one(part.db, f"SELECT min(item) FROM {part.rows} this WHERE {where}")
    if item is not None:
        what = name.removeprefix("variant_").replace("code", "variant")
        raise InputError(
            f"{part.file}: item {item} is sold in several variants, and this file does not say which {what} its "
            f'quantity is. Add a column headed {what}, or plan the variants as one item: set columns.{name} = "" '
            "in the section of restock.toml for the file of sales."
        )
