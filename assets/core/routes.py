"""How each series is replenished, from `bom` and `network`: bought, made, or transferred from a source."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from graphlib import CycleError, TopologicalSorter
from typing import Self

import numpy as np
import polars as pl

from restock.assets.common.errors import InputError
from restock.assets.common.keys import KEY, join_attributes, numbered, per_series
from restock.models.network.tree import Tree
from restock.models.numerics.arrays import Flags, Ints
from restock.models.planning.links import MOST_LEVELS, Links, levels

col = pl.col
BOUGHT = col("route") == "buy"
VALUE = pl.when(BOUGHT).then((col("quantity") * col("unit_cost")).round(6))
"""Making and moving goods pays no supplier."""
FROM, TO = col("from_date").fill_null(date.min), col("to_date").fill_null(date.max)


def to_buy(orders: pl.DataFrame) -> pl.DataFrame:
    """The lines that go to suppliers."""
    return orders.filter(col("hold_reason").is_null(), BOUGHT)


def _refuse_cycle(table: str, edges: Iterable[tuple[str, str]], verb: str) -> None:
    graph = TopologicalSorter[str]()
    for first, second in sorted(edges):
        graph.add(second, first)
    try:
        graph.prepare()
    except CycleError as error:
        ring = error.args[1][1:]
        first = ring.index(min(ring))
        raise InputError(
            f"{table} has a cycle: {' -> '.join(ring[first:] + ring[: first + 1])}, where each {verb} the next. "
            "Remove one of those rows."
        ) from None


def _recipes(bom: pl.DataFrame, plan_date: date) -> pl.DataFrame:
    """The rows that hold now or later. A component on several lines with the same dates is needed for each."""
    pair = ("parent", "component")
    rows = bom.filter(plan_date <= TO, col("quantity") > 0)
    rows = (
        rows.group_by(*pair, "from_date", "to_date").agg(col("quantity").sort().sum()).sort(*pair, FROM, TO)
    )
    faults = {
        "has its to_date before its from_date. Swap them": TO < FROM,
        "is given twice, for dates that overlap. End the earlier row with a to_date": TO.shift().over(pair)
        >= FROM,
    }
    for fault, test in faults.items():
        for parent, component in rows.filter(test).select(pair).head(1).rows():
            raise InputError(f"bom: component {component!r} of {parent!r} {fault}.")
    _refuse_cycle("bom", rows.select(pair).rows(), "is made from")
    return rows


def _lanes(network: pl.DataFrame) -> pl.DataFrame:
    rows = network.unique().sort("location", "item", "source", "lead_time_days")
    for location, item in (
        rows.filter(pl.struct(KEY).is_duplicated()).select("location", "item").head(1).rows()
    ):
        raise InputError(
            f"network: location {location!r} has rows with different sources or lead times"
            + (f" for item {item!r}" if item else "")
            + ". A location has one source, so keep one row."
        )
    general = rows.filter(col("item").is_null()).drop_nulls("source")
    _refuse_cycle("network", general.select("location", "source").rows(), "is supplied by")
    return rows


@dataclass(frozen=True)
class Routes:
    recipes: pl.DataFrame
    lanes: pl.DataFrame
    items: pl.DataFrame
    usual: str | None
    """The default of `make_or_buy`."""

    @classmethod
    def of(
        cls, bom: pl.DataFrame, network: pl.DataFrame, items: pl.DataFrame, usual: str | None, plan_date: date
    ) -> Self:
        return cls(_recipes(bom, plan_date), _lanes(network), items.select(*KEY, "make_or_buy"), usual)

    def routed(self, keys: pl.DataFrame) -> pl.DataFrame:
        """`keys` with each one's `route`, its `source`, and the lead time that the network gives it."""
        own = self.lanes.drop_nulls("item").with_columns(own=True)
        general = self.lanes.filter(col("item").is_null()).drop("item")
        rows = keys.join(own, on=KEY, how="left", maintain_order="left").join(
            general, on="location", how="left", maintain_order="left"
        )
        source, days = (
            pl.when("own").then(name).otherwise(f"{name}_right") for name in ("source", "lead_time_days")
        )
        said = join_attributes(keys, self.items.drop_nulls("make_or_buy")).sort("general", "make_or_buy")
        choice = per_series(said, keys.height, pl.first("make_or_buy"), self.usual)
        parent = col("item").is_in(self.recipes["parent"].implode())
        made = (pl.lit(choice) == "make").fill_null(parent) & (self.recipes.height > 0)
        route = pl.when(source.is_not_null()).then(pl.lit("transfer")).when(made).then(pl.lit("make"))
        return rows.select(*keys.columns, route=route.otherwise(pl.lit("buy")), source=source, lane_days=days)

    def draws(self, routed: pl.DataFrame) -> pl.DataFrame:
        """The item and location on whose stock each series, numbered as `user`, draws. Parts are used on site."""
        rows = routed.with_row_index("user")
        parts = rows.filter(route="make").join(self.recipes, left_on="item", right_on="parent")
        return pl.concat(
            [
                parts.select("user", "location", "quantity", "from_date", "to_date", item="component"),
                rows.filter(route="transfer").select("user", "item", location="source", quantity=1.0),
            ],
            how="diagonal",
        )

    def links(self, series: pl.DataFrame) -> pl.DataFrame:
        """The same by row number, with each replaced component's successor in its place."""
        draws = self.draws(series).join(series.select(*KEY, "replaced_by"), on=KEY, nulls_equal=True)
        made = pl.lit(series["route"]).gather(col("user")) == "make"
        links = (
            draws.with_columns(item=pl.coalesce(pl.when(made).then("replaced_by"), "item"), made=made)
            .join(numbered(series), on=KEY, nulls_equal=True)
            .select("user", pl.col("row").alias("used"), "made", "quantity", "from_date", "to_date")
            .sort(pl.all())
        )
        user, used = links["user"].to_numpy(), links["used"].to_numpy()
        if (
            levels(user, used, series.height).max() > MOST_LEVELS
            or item_levels(series, links).max() > MOST_LEVELS
        ):
            names = series.select(pl.concat_str(KEY, separator=" at ", ignore_nulls=True)).to_series()
            _refuse_cycle("network or bom", zip(names[user], names[used], strict=True), "draws on")
            raise InputError(f"bom and network are over {MOST_LEVELS} levels deep. Merge some of the levels.")
        return links


def item_levels(series: pl.DataFrame, links: pl.DataFrame) -> Ints:
    """Low-level codes: each series' item lies below all of its parents, wherever they are made."""
    item, made = series["item"].rank("dense").to_numpy(), links.filter("made")
    return np.asarray(levels(item[made["user"]], item[made["used"]], item.max() + 1)[item])


def links_of(links: pl.DataFrame) -> Links:
    return Links(links["user"].to_numpy(), links["used"].to_numpy(), links.select("quantity").to_numpy())


def counted_whole(whole: Flags, links: pl.DataFrame) -> Flags:
    """Which series move in whole units, given those whose own demand does."""
    each, whole = links_of(links), whole.copy()
    for batch in each.downwards(len(whole)):
        np.logical_and.at(
            whole, each.used[batch], whole[each.user[batch]] & (each.quantity[batch, 0] % 1 == 0)
        )
    return whole


def source_rows(terms: pl.DataFrame) -> Ints:
    """The row of each series' source, or -1."""
    sources = terms.select("item", location="source").join(
        numbered(terms), on=KEY, how="left", maintain_order="left"
    )
    return sources["row"].cast(pl.Int64).fill_null(-1).to_numpy()


def tree_of(terms: pl.DataFrame) -> tuple[Ints, Tree]:
    """The rows of the series that supply or are supplied, and their tree."""
    source = source_rows(terms)
    lanes = np.union1d(np.flatnonzero(source >= 0), source[source >= 0])
    return lanes, Tree.of(np.where(source[lanes] < 0, -1, np.searchsorted(lanes, source[lanes])))
