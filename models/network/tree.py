"""Which location supplies which, for any number of items at once, and the demand that each one serves."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from restock.models.demand.distribution import DemandDistribution
from restock.models.inventory.items import Items, protection_interval
from restock.models.numerics.arrays import Flags, Floats, Ints, sum_by
from restock.models.planning.links import MOST_LEVELS, levels

CORRELATION = 0.5
"""Of the errors in the level of one item's forecasts at different locations."""


class Shape(NamedTuple):
    """A tree as compiled code reads it."""

    source: Ints
    order: Ints
    """Tree by tree, with each node before its source."""
    first: Ints
    children: Ints
    """Node i supplies `children[first[i] : first[i + 1]]`."""


@dataclass(frozen=True)
class Tree:
    """A node is a lane. One whose source is -1 is bought or made, without limit."""

    source: Ints
    root: Ints
    depth: Ints
    height: Ints
    """0 for a node that supplies none."""
    shape: Shape

    @classmethod
    def of(cls, source: Any) -> Self:
        source = np.array(source, np.int64)
        fed, root = np.flatnonzero(source >= 0), np.arange(len(source))
        depth, height = levels(source[fed], fed, len(source)), levels(fed, source[fed], len(source))
        if depth.max(initial=0) > MOST_LEVELS:
            raise ValueError(f"The sources form a cycle, or a chain of over {MOST_LEVELS}.")
        for _ in range(depth.max(initial=0)):
            root = np.where(source[root] < 0, root, source[root])
        children = fed[np.argsort(source[fed], kind="stable")]
        first = np.searchsorted(source[children], np.arange(len(source) + 1))
        return cls(source, root, depth, height, Shape(source, np.lexsort((height, root)), first, children))

    def __len__(self) -> int:
        return len(self.source)

    @property
    def supplies(self) -> Flags:
        return self.height > 0

    def by_tree(self, values: Floats) -> Floats:
        """Totals along the last axis, with a column for each tree."""
        return sum_by(np.unique(self.root, return_inverse=True)[1], values.T).T

    def passed_up(self, values: Floats) -> Floats:
        """For each node, the sum of its children's rows."""
        sums = sum_by(self.source + 1, values)[1:]
        return np.concatenate([sums, np.zeros((len(self) - len(sums), *values.shape[1:]), sums.dtype)])

    def total(self, values: Floats) -> Floats:
        """Each node's row plus those of all the nodes that it supplies, directly or not."""
        totals = values
        for _ in range(self.height.max(initial=0)):
            totals = values + self.passed_up(totals)
        return totals

    def highest(self, values: Floats, own: Flags) -> Floats:
        """The greatest of each node's children's results, and of its own value where `own` or it has none."""
        found = np.where(own | ~self.supplies, values, -np.inf)
        for depth in range(self.depth.max(initial=0), 0, -1):
            np.maximum.at(found, self.source[self.depth == depth], found[self.depth == depth])
        return found

    def windows(self, items: Items) -> Floats:
        """Periods from a source's order to the last shipment that it has to cover. For others, the span."""
        soonest, fed = items["review"].copy(), self.shape.children
        np.minimum.at(soonest, self.source[fed], items["review"][fed])
        return np.asarray(protection_interval(items) - soonest * self.supplies)

    def pooled(self, own: DemandDistribution) -> DemandDistribution:
        """The distribution for each node's own demand and all the demand downstream of it."""
        mean, period_variance, level_error = (
            values[own.rows] for values in (own.mean, own.period_variance, own.level_error)
        )
        shared = np.sqrt(
            CORRELATION * self.total(level_error) ** 2 + (1 - CORRELATION) * self.total(level_error**2)
        )
        return replace(
            own,
            mean=self.total(mean),
            period_variance=self.total(period_variance),
            level_error=np.where(self.supplies[:, None], shared, level_error),
            whole=self.total(1.0 - own.counts) == 0,
            rows=np.arange(len(self)),
        )
