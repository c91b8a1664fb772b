"""The panel: every series on one calendar, which is all that a forecaster sees."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self, TypeVar

import numpy as np

from restock.models.demand.cleaning import CAPPED, CLOSED, UNSOLD, clean, closures
from restock.models.numerics.arrays import Flags, Floats, Ints, mean_observed, sum_by
from restock.models.numerics.periods import Period

ITEM, LOCATION = 0, 1
"""The first two columns of `Panel.labels`; the items' attributes follow."""
BY_SERIES = ("ids", "labels", "actual", "demand", "marks", "price", "local_event", "promotion")
T = TypeVar("T")


@dataclass(frozen=True)
class Panel:
    """Series in rows and periods in columns. Prices and events may run on past the last period.

    Text is carried as hashes, which stay the same when other series come and go.
    """

    period: Period
    first: int
    """Number of the first period."""
    ids: Ints
    labels: Ints
    actual: Floats
    """What is scored: recorded sales, NaN before launch and wherever they were not the demand."""
    demand: Floats
    """What is learned from: `actual`, with stock-outs filled in where possible and bulk orders capped."""
    marks: Ints
    """What cleaning made of each period, in the codes of `cleaning.py`."""
    price: Floats
    holiday: Ints
    """For each period, the event that concerns every series, or 0."""
    local_event: Ints
    """Days in the period with an event at the series' location."""
    promotion: Ints
    """Days in the period with an event for the series' item."""

    @classmethod
    def of(
        cls,
        sales: Any,
        period: Period,
        first: int = 0,
        out_of_stock: Flags | None = None,
        closed: Flags | None = None,
        stocked_from: Ints | None = None,
        recorded_from: Ints | None = None,
        **known: Any,
    ) -> Self:
        """Clean recorded sales (NaN where blank). `known` takes any field that is not derived from them.

        `closed` marks the closures of each series' location, where these series are too few to show them.
        `stocked_from` is the column from which a series is known to have been stocked, and `recorded_from`
        that of its first recorded zero.
        """
        sales = np.ascontiguousarray(sales, np.float32)
        rows, periods = sales.shape
        ids = np.arange(rows)
        width = known["holiday"].shape[0] if "holiday" in known else periods
        fields = {
            "ids": ids,
            "labels": np.stack([ids, 0 * ids], axis=1),
            "price": np.full((rows, width), np.nan, np.float32),
            "holiday": np.zeros(width, np.int64),
            "local_event": np.zeros((rows, width), np.uint8),
            "promotion": np.zeros((rows, width), np.uint8),
        } | known
        if closed is None:
            place = np.unique(fields["labels"][:, LOCATION], return_inverse=True)[1]
            closed = closures(sum_by(place, (sales > 0).astype(np.float32)), period)[place]
        hidden = closed if out_of_stock is None else closed | out_of_stock
        never = np.full(rows, periods)
        promoted = fields["promotion"][:, :periods] > 0
        demand, actual, capped = clean(
            sales, hidden, promoted, never if stocked_from is None else stocked_from, period
        )
        marks = np.zeros(sales.shape, np.uint8)
        if recorded_from is not None:
            recorded = np.arange(periods) >= recorded_from[:, None]
            marks[recorded & (sales == 0) & np.isnan(demand) & ~hidden] = UNSOLD
        marks[closed], marks[capped] = CLOSED, CAPPED
        return cls(period, first, actual=actual, demand=demand, marks=marks, **fields)

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def periods(self) -> int:
        return int(self.demand.shape[1])

    @property
    def whole(self) -> Flags:
        """Which series are counts."""
        return np.asarray(~np.any(self.actual > np.floor(self.actual), axis=1))

    @property
    def listed_price(self) -> Floats:
        """The mean over the last quarter."""
        return mean_observed(
            self.price[:, max(self.periods - self.period.per_year // 4, 0) : self.periods + 1]
        )

    def by_series(self, function: Callable[["Panel"], T]) -> T:
        return function(self)

    def columns(self, periods: Any) -> Ints:
        """Columns of the prices and events, whose last column stands for all later periods."""
        return np.asarray(np.clip(periods, 0, len(self.holiday) - 1))

    def take(self, rows: Any) -> Self:
        return replace(self, **{name: getattr(self, name)[rows] for name in BY_SERIES})

    def until(self, end: int, keep_future: bool = False) -> Self:
        """The first `end` periods, with no trace of later ones but, if kept, their prices and events."""
        by_period = (
            "actual",
            "demand",
            "marks",
            *(() if keep_future else ("price", "holiday", "local_event", "promotion")),
        )
        cut: dict[str, Any] = {n: np.ascontiguousarray(getattr(self, n)[..., :end]) for n in by_period}
        return replace(self, **cut)

    def group(self, columns: tuple[int, ...]) -> Ints:
        """A key that series share when they agree in these columns of `labels`."""
        key = np.zeros(len(self), np.int64)
        for column in columns:
            key = key * 1_000_003 + self.labels[:, column]
        return key

    def families(self) -> list[tuple[int, ...]]:
        """The attributes that form groups large enough to learn from, coarsest first."""
        sizes = {(c,): len(np.unique(self.labels[:, c])) for c in range(LOCATION + 1, self.labels.shape[1])}
        return sorted(
            (c for c, groups in sizes.items() if 1 < groups <= len(self) / 8), key=lambda c: sizes[c[0],]
        )


class AnyPanel(Protocol):
    """A `Panel`, or a catalogue that is read one shard at a time."""

    @property
    def period(self) -> Period: ...
    @property
    def periods(self) -> int: ...
    @property
    def ids(self) -> Ints: ...
    @property
    def listed_price(self) -> Floats: ...
    def __len__(self) -> int: ...
    def take(self, rows: Any) -> Panel: ...
    def by_series(self, function: Callable[[Panel], T]) -> T: ...
