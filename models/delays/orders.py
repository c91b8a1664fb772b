"""Order lines as the delay models see them: only what was known when each was placed."""

from dataclasses import dataclass, fields
from typing import Any, Protocol, Self

import numpy as np

from restock.models.numerics.arrays import Floats, Ints

RECORD_STEPS = 16
"""How many of a supplier's earlier deliveries the ATCN reads."""


@dataclass(frozen=True)
class Orders:
    """Every array has a row for each line."""

    order: Ints
    """A random number that the lines and partial deliveries of one order share."""
    lane: Ints
    """The supplier or, where none is known, the item."""
    numbers: Floats
    """(line, column), and NaN where blank."""
    codes: Ints
    """(line, column) of categories, and 0 where blank."""
    tally: Floats
    """(line, 2): the lane's late lines, and all its lines, received before the order was placed."""
    record: Floats
    """(line, step, channel): the latest of those deliveries, oldest first. It has no steps where there are no dates."""
    late: Floats
    """1 or 0, and NaN where not yet known."""
    age: Floats
    """Years since the outcome was known, and 0 where there are no dates."""

    def __len__(self) -> int:
        return len(self.order)

    def take(self, rows: Any) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    @property
    def weight(self) -> Floats:
        """Suppliers change, so an outcome counts half as much for every two years of its age."""
        weight = 0.5 ** (self.age / 2)
        return np.asarray(weight / weight.mean())


@dataclass(frozen=True)
class Inputs:
    """Orders once prepared."""

    orders: Orders
    scaled: Floats
    """Numbers from 0 to 1, then flags for what was blank."""
    codes: Ints
    """Categories, numbered from 1 in each column, with 0 for the rare and unseen."""
    wide: Ints
    """The columns of `codes` that have many categories."""
    rates: Floats
    counts: Floats
    """For those, each category's log odds of being late against the usual odds, and how common it is."""
    tokens: Ints
    """Categories and bins of numbers, numbered through all columns."""
    vocabulary: int
    past_rate: Floats


class Learner(Protocol):
    def fit(self, inputs: Inputs, seed: int) -> Self: ...

    def log_odds(self, inputs: Inputs) -> Floats: ...
