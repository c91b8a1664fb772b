"""Classes of series: by variability, speed, cost, value and demand pattern."""

from dataclasses import dataclass

import numpy as np

from restock.models.demand.cleaning import CLOSED
from restock.models.demand.panel import Panel
from restock.models.numerics.arrays import (
    Array,
    Flags,
    Floats,
    Ints,
    mean_observed,
    moments,
    ratio,
    variance_observed,
)
from restock.models.numerics.jit import kernel, over_rows

# Syntetos, Boylan and Croston (2005), "On the categorization of demand patterns".
INTERVAL_CUT, SIZE_CV2_CUT = 1.32, 0.49


@dataclass(frozen=True)
class Life:
    """Each series at each origin, from the periods before that origin."""

    observed: Floats
    low: Floats
    high: Floats
    dead: Flags
    closed: Floats
    """For how many periods its location has reported no sale."""


def life(panel: Panel, origins: Ints) -> Life:
    facts = np.zeros((5, len(panel), len(origins)))
    over_rows(
        _life,
        len(panel),
        panel.demand,
        panel.marks,
        np.asarray(origins),
        panel.period.per_year,
        facts,
        grain=256,
    )
    return Life(facts[0], facts[1], facts[2], facts[3] > 0, facts[4])


@kernel
def _life(
    first: int, last: int, demand: Floats, marks: Ints, origins: Ints, year: int, facts: Floats
) -> None:
    for i in range(first, last):
        seen = sales = quiet = longest = shut = start = 0
        low, high = np.inf, 0.0
        for o in range(len(origins)):
            for t in range(start, origins[o]):
                units = demand[i, t]
                if marks[i, t] == CLOSED:
                    shut += 1
                elif not np.isnan(units):
                    shut = 0
                if np.isnan(units):
                    continue
                seen += 1
                low, high = min(low, units), max(high, units)
                if units > 0:
                    sales, longest, quiet = sales + 1, max(longest, quiet), 0
                else:
                    quiet += 1
            start = origins[o]
            # The chance that a steady seller would have had all its repeat sales so early.
            chance = (1 - quiet / max(seen, 1)) ** max(sales - 1, 0)
            unlike_itself = quiet >= year / 2 and quiet > 1.5 * longest and chance < 0.001
            facts[0, i, o], facts[1, i, o], facts[2, i, o], facts[4, i, o] = seen, low, high, shut
            facts[3, i, o] = sales == 0 or unlike_itself or quiet >= 5 * year or shut >= year / 2


def variation(panel: Panel) -> Floats:
    """CV of demand, over the periods in which the item was on sale and in stock."""
    return ratio(np.sqrt(variance_observed(panel.actual)), mean_observed(panel.actual))


def variability(cv: Floats, cuts: tuple[float, float]) -> Array:
    return np.where(np.isnan(cv), None, np.array(["low", "medium", "high"])[np.digitize(cv, cuts)])  # type: ignore[call-overload, no-any-return]


def thirds(values: Floats, names: tuple[str, str, str]) -> Array:
    """Rank within the catalogue. Equal values share a class, and NaN has none."""
    known = np.sort(values[~np.isnan(values)])
    rank = (np.searchsorted(known, values, "left") + np.searchsorted(known, values, "right")) / 2
    third = np.minimum(3 * rank // max(len(known), 1), 2).astype(int)
    return np.array([*names, None], object)[np.where(np.isnan(values), 3, third)]


def speed(mean: Floats) -> Array:
    return thirds(np.nan_to_num(mean), ("slow", "medium", "fast"))


def abc(value: Floats) -> Array:
    """A is the items that make up the first 80% of value, and B the next 15%."""
    order = np.argsort(-value, kind="stable")
    ahead = np.empty(len(value))
    ahead[order] = ratio(np.cumsum(value[order]) - value[order], value.sum(), 1.0)
    return np.array(["A", "B", "C"])[np.digitize(ahead, (0.8, 0.95))]


def pattern(panel: Panel) -> Array:
    now = life(panel, np.array([panel.periods]))
    (seen, total, squares), sales = moments(panel.actual), np.count_nonzero(panel.actual > 0, axis=1)
    size, sparse = ratio(total, sales), ratio(seen, sales) >= INTERVAL_CUT
    uneven = ratio(ratio(squares - total * size, sales - 1), size**2) >= SIZE_CV2_CUT
    new = now.observed[:, 0] < {"day": 28, "week": 13, "month": 6}[panel.period.name]
    return np.select(
        [now.dead[:, 0], new, sparse & uneven, sparse, uneven],
        ["dead", "new", "lumpy", "intermittent", "erratic"],
        "smooth",
    )


def contest_class(patterns: Array, mean: Floats) -> Array:
    """The class within which models compete, such as "smooth/fast". It depends on demand alone."""
    return np.asarray(np.char.add(np.char.add(patterns, "/"), speed(mean).astype(str)))


def stratified_sample(classes: Array, ids: Ints, size: int) -> Ints:
    """About `size` rows, with each class in proportion but never fewer than 20 of it."""
    if len(ids) <= size:
        return np.arange(len(ids))
    chosen = []
    for name in np.unique(classes):
        rows = np.flatnonzero(classes == name)
        # Ids are hashes: a random order, which moves little when the catalogue does.
        chosen.append(rows[np.argsort(ids[rows])[: max(20, round(size * len(rows) / len(ids)))]])
    return np.sort(np.concatenate(chosen))
