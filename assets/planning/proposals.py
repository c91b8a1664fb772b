"""What each series' policy would order today, and the reorder levels that give the same order."""

from dataclasses import replace

import numpy as np
import polars as pl

from restock.assets.common.keys import Calendar, with_rows
from restock.assets.common.step import step
from restock.assets.planning.reviews import MAY_ORDER
from restock.assets.planning.rulebook import Rulebook
from restock.assets.planning.snapshot import PlanningSnapshot, arrival_slots, sendable
from restock.assets.planning.transfers import OF_SOURCE, todays
from restock.assets.policy.trials import CODE
from restock.models.inventory.levels import late_margin
from restock.models.inventory.scenario import DecisionContext
from restock.models.network.contest import NetworkChampions
from restock.models.numerics.arrays import Flags, Floats
from restock.models.policies.base import FALLBACK
from restock.models.policies.later_orders import net_of_later_orders
from restock.models.tournament.policies import Tuned


def _agreeing(
    levels: Floats, orders: Floats, cover: pl.DataFrame, now: DecisionContext, known: Flags
) -> Floats:
    """The policies' usual `levels`, moved as far as it takes to give today's `orders` from today's stock.

    Most policies weigh when stock arrives and expires, so no two levels can give their order in every state.
    """
    counts, (reorder, up_to) = now.distribution.counts, levels.clip(0)
    reorder, up_to = (np.where(counts, np.ceil(each - 1e-4), each) for each in (reorder, up_to))
    lot, on_hand = (up_to - reorder).clip(0), cover["on_hand"]
    in_time = (on_hand + cover["in_time"]).to_numpy()
    in_all = (on_hand + cover["on_order"] - cover["placed"]).to_numpy()
    just_above = in_time + np.minimum(np.where(counts, 1, 0.01 * orders), orders)
    ordering = [np.maximum(in_time + orders - lot, just_above), in_time + orders]
    waiting = np.minimum(reorder, in_all) + np.stack([0 * lot, lot])
    found = np.where(known, np.where(orders > 0, ordering, waiting), [reorder, reorder + lot])
    return np.asarray(found.clip(0, now.items["capacity"]).round(6) + 0.0)


def _repeats_undated(
    book: Rulebook, now: DecisionContext, orders: pl.DataFrame, proposed: Floats, calendar: Calendar
) -> Flags:
    """Where an open order with no dates at all is just what would be ordered without it, and so may be today's."""
    undated = orders.filter(pl.col("unsure"), pl.col("due_date").is_null()).unique("row", keep="last")
    rows, units, asked = undated["row"].to_numpy(), np.zeros(len(proposed)), np.zeros(len(proposed), bool)
    units[rows], asked[rows] = undated["quantity"], proposed[rows] > 0
    state = now.state.take(np.arange(len(proposed)))
    state.pipeline[rows, arrival_slots(now.items, undated, calendar)] -= units[rows]
    return np.asarray(asked & np.isclose(book.order(replace(now, state=state), asked)[0], units, 0.002))


@step(code=CODE)
def proposals(
    snapshot: PlanningSnapshot,
    cover: pl.DataFrame,
    trained_policies: dict[str, Tuned],
    network_champions: NetworkChampions,
    assignment: pl.DataFrame,
    todays_overrides: pl.DataFrame,
    reviews: pl.DataFrame,
    series: pl.DataFrame,
    incoming: pl.DataFrame,
    timeline: pl.DataFrame,
) -> pl.DataFrame:
    """Each series' levels, what it needs, that need in packs, and what a source can send of it."""
    book, now, count = Rulebook.of(trained_policies, assignment), snapshot.now, cover.height
    bound = snapshot.covered + cover["backlog"].to_numpy() > 0
    need, proposed, used_fallback, owed = book.covering(snapshot, np.ones(count, bool), bound)
    columns = dict(zip(("reorder_point", "order_up_to"), book.levels(now), strict=True))
    columns |= {"missed": (cover["early_gap"].to_numpy() - owed).clip(0), "need": need, "proposed": proposed}
    columns["late_margin"] = late_margin(now.items, now.distribution)
    columns |= {name: np.zeros(count) for name in ("sends", "rationed", "transfer", *OF_SOURCE)}
    if network := snapshot.network:
        lines, override = reviews.hstack([*todays_overrides, series["replaced_by"]]), pl.col("order_override")
        fixed, turns = lines.select(
            fixed=pl.when(MAY_ORDER).then(override).otherwise(0),
            # An override comes first, and a held line gets only what the others leave.
            turns=pl.when(override.is_not_null()).then(0).otherwise(1 + pl.col("hold_reason").is_not_null()),
        )
        known, stopped = lines["projected"].to_numpy(), lines["stopped"].to_numpy()
        requests = network.requests(network_champions, now, snapshot.booked, fixed.to_numpy(), known, stopped)
        found = todays(network, requests, sendable(now), snapshot.placed, turns.to_numpy(), known)
        for name, values in found.items():
            columns[name][network.lanes] = values
    lot, outside = columns["proposed"], (series["route"] != "transfer").to_numpy()
    proposed, columns["second_lot"] = net_of_later_orders(sendable(now), lot, outside, snapshot.promised > 0)
    columns |= {"proposed": proposed, "netted": (lot - proposed).round(6)}
    orders = with_rows(incoming, series)
    columns["repeats_undated"] = _repeats_undated(book, now, orders, proposed, Calendar.of(timeline))
    levels = np.array([columns["reorder_point"], columns["order_up_to"]])
    levels = _agreeing(levels, proposed, cover, now, reviews["projected"].to_numpy())
    columns["reorder_point"], columns["order_up_to"] = (
        levels * (~todays_overrides["stopped"] & series["replaced_by"].is_null()).to_numpy()
    )
    return pl.DataFrame({"policy": np.where(used_fallback, FALLBACK, book.names), **columns})
