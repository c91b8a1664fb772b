"""The effective bill of materials: one version of each recipe, per good unit, and with phantom kits exploded."""

from collections import defaultdict
from datetime import date
from graphlib import CycleError, TopologicalSorter

import polars as pl

from restock.assets.common.errors import InputError
from restock.assets.ingest.detection.glossary import resembles
from restock.assets.ingest.detection.names import some
from restock.assets.ingest.parsing.parts import Part, feeding, union
from restock.assets.ingest.parsing.sql import among, one
from restock.assets.ingest.sources.discovery import toml

Line = tuple[str, date, date]
"""A component, with the first and last day on which it is used."""

_EXPLODED = ("demand", "customer_orders", "open_orders", "receipts", "events")
_FROM, _TO = f"coalesce(from_date, DATE '{date.min}')", f"coalesce(to_date, DATE '{date.max}')"


def per_good_unit(part: Part) -> None:
    """Keeps one version of each recipe, and makes each quantity what one good unit of the parent takes."""
    if {"version", "bom_id"} & set(part.layout.columns):
        _choose_versions(part)
    if {"batch_size", "scrap", "process_loss", "yield_rate"} & set(part.layout.columns):
        # What belongs to the whole recipe may stand on its first row only.
        batch, loss = (
            f"coalesce({name}, max({name}) OVER (PARTITION BY parent, version))"
            for name in ("batch_size", "process_loss")
        )
        good = f"coalesce({batch}, 1) * (1 - coalesce({loss}, 0)) * coalesce(yield_rate, 1)"
        part.rebuild(
            f"SELECT * REPLACE (quantity * (1 + coalesce(scrap, 0)) / ({good}) AS quantity) FROM {part.rows}"
        )


def _choose_versions(part: Part) -> None:
    # Running numbers that never repeat are those of the rows, and not of recipes.
    numbered = "count(DISTINCT bom_id) = count(*) AND bool_and(regexp_full_match(bom_id, '\\d+'))"
    (of_rows,) = one(part.db, f"SELECT {numbered} FROM {part.rows}")
    part.redefine(version=f"nullif(concat_ws('/', {'NULL' if of_rows else 'bom_id'}, version), '')")
    for parent, version in part.settings.versions.items():
        own = among("parent", [parent])
        if part.count(own) and not part.count(f"{own} AND {among('version', [version])}"):
            raise InputError(f"{part.section}: {parent} has no active version {version!r} in {part.file}.")
        part.ignore(f"{own} AND NOT {among('version', [version])}", "another version is used")
    defaults = f"(SELECT parent, version FROM {part.rows} WHERE status = 'default')"
    part.ignore(
        f"parent IN (SELECT parent FROM {defaults}) AND (parent, version) NOT IN {defaults}",
        "another version is used",
    )
    # A version that has no last day ends when the next one starts.
    versions = f"""(
        SELECT *, lead(first) OVER (PARTITION BY parent ORDER BY first) AS next
        FROM (SELECT parent, version, min({_FROM}) AS first FROM {part.rows} WHERE version NOTNULL GROUP BY ALL))"""
    clashes = part.db.execute(
        f"""SELECT a.parent, list(DISTINCT a.version ORDER BY a.version) FROM {versions} a JOIN {versions} b
            ON a.parent = b.parent AND a.version <> b.version AND a.first = b.first GROUP BY ALL ORDER BY ALL"""
    ).fetchall()
    if clashes:
        header = part.layout.heading("version") or part.layout.heading("bom_id") or "version"
        choices = {
            f"versions.{toml(parent)} = {toml(version)}": "if it is made by this one"
            for parent, found in clashes[:10]
            for version in found
        }
        raise part.source.unsettled(
            f"the column {header!r} shows several recipes in use for {some([each[0] for each in clashes], 10)}. "
            "Mark all but one as inactive.",
            choices,
        )
    part.rebuild(
        f"""SELECT this.* REPLACE (if(to_date IS NULL, next - 1, to_date) AS to_date) FROM {part.rows} this
        LEFT JOIN {versions} own ON this.parent = own.parent AND this.version = own.version ORDER BY id"""
    )


def explode_phantoms(parts: list[Part], plan_date: date) -> None:
    """Puts a phantom's components in its place: in other recipes, and in its own sales, orders and promotions."""
    boms, items = feeding(parts, "bom"), feeding(parts, "items")
    if not boms:
        return
    phantoms = {item for part in boms for item in _marked(part)}
    phantoms.update(item for part in items for item in part.distinct("item", "phantom"))
    if not phantoms or not (kits := _contents(boms, phantoms)):
        return
    lines = [(kit, *line, quantity) for kit, contents in kits.items() for line, quantity in contents.items()]
    names = ("kit", "part", "first", "last", "per")
    boms[0].db.register("kits", pl.DataFrame(lines, names, orient="row"))
    for part in boms:
        part.rebuild(
            f"""SELECT this.* REPLACE (
                coalesce(kits.part, component) AS component, quantity * coalesce(per, 1) AS quantity,
                nullif(greatest({_FROM}, first), '{date.min}') AS from_date,
                nullif(least({_TO}, last), '{date.max}') AS to_date)
            FROM {part.rows} this LEFT JOIN kits ON component = kit
            WHERE NOT {among("parent", kits)} AND greatest({_FROM}, first) <= least({_TO}, last) ORDER BY id"""
        )
    counted = among("kits.part", [item for part in items for item in part.distinct("item", "includes_usage")])
    for part in parts:
        if (
            "item" not in part.columns
            or part.name == "ledger"
            or not part.count(is_kit := among("item", kits))
        ):
            continue
        if part.name not in _EXPLODED:
            # An ERP works out a kit's stock from that of its components.
            if part.name in ("stock", "items"):
                part.ignore(is_kit, "phantom kit")
            continue
        changes = ["coalesce(kits.part, item) AS item"]
        changes += ["quantity * coalesce(per, 1) AS quantity"] * (part.name != "events")
        changes += ["if(kit IS NULL, price, NULL) AS price"] * (part.name == "demand")
        now = f"'{plan_date}' BETWEEN first AND last" + f" AND NOT {counted}" * (part.name == "demand")
        part.rebuild(
            f"""SELECT this.* REPLACE ({", ".join(changes)}) FROM {part.rows} this
            LEFT JOIN kits ON item = kit AND {now} WHERE kit NOTNULL OR item IS NULL OR NOT {is_kit} ORDER BY id"""
        )
        part.db.execute(f"UPDATE {part.rejects} SET item = NULL WHERE {is_kit}")


def _marked(part: Part) -> list[str]:
    """The phantoms of one file. Some ERPs mark a phantom's own recipe, and others the lines that use it."""
    if "phantom" not in part.meanings:
        return []
    marked = "status = 'phantom'"
    parents, components = (part.distinct(name, marked) for name in ("parent", "component"))
    whole = not part.count(f"{among('parent', parents)} AND status IS DISTINCT FROM 'phantom'")
    made = set(components) <= set(part.distinct("parent"))
    if whole != made:
        return parents if whole else components
    headers = [part.layout.heading(name) for name in (*part.layout.each("type"), *part.layout.each("status"))]
    of_lines, of_recipes = (
        any(resembles(h, each) for h in headers) for each in ("line|component|supply", "bom")
    )
    if whole and of_lines != of_recipes:
        return components if of_lines else parents
    raise InputError(
        f"{part.file}: it is not clear whether {some(parents, 3)} or {some(components, 3)} is the phantom. Head the "
        "column 'BOM type' if it marks a phantom's own rows, or 'Line type' if it marks the rows that use one, and "
        "give each phantom its components."
    )


def _contents(boms: list[Part], phantoms: set[str]) -> dict[str, dict[Line, float]]:
    """What one of each phantom takes, through any phantoms within it."""
    recipes = defaultdict(list)
    rows = union(boms, f"parent, component, {_FROM} AS first, {_TO} AS last, quantity")
    query = f"SELECT * EXCLUDE (part) FROM {rows} WHERE {among('parent', phantoms)} ORDER BY ALL"
    for parent, *line in boms[0].db.execute(query).fetchall():
        recipes[parent].append(line)
    graph = TopologicalSorter(
        {kit: [line[0] for line in lines if line[0] in recipes] for kit, lines in recipes.items()}
    )
    try:
        order = list(graph.static_order())
    except CycleError as error:
        raise InputError(
            f"bom has a cycle: {' -> '.join(error.args[1])}. Remove one of those rows."
        ) from None
    kits: dict[str, dict[Line, float]] = {}
    for kit in order:
        contents = kits[kit] = defaultdict(float)
        for component, first, last, quantity in recipes[kit]:
            for (inner, start, end), per in kits.get(component, {(component, first, last): 1.0}).items():
                contents[inner, max(first, start), min(last, end)] += quantity * per
    return kits
