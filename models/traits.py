"""What the plan needs to know of each series' history, so that it need not read the history again."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from restock.models import classes
from restock.models.arrays import Array, Flags, Floats, Ints, mean_observed, moments
from restock.models.cleaning import improbable_zeros
from restock.models.panel import Panel
from restock.models.shifts import shifts


@dataclass(frozen=True)
class Traits:
    whole: Flags
    listed_price: Floats
    mean: Floats
    """NaN where nothing was observed."""
    cv: Floats
    pattern: Array
    yearly: Floats
    """Units sold in the last year."""
    shift: tuple[Flags, Floats, Floats]
    improbable_zeros: Ints
    event_days: Ints
    """(series, step): days with an event in the coming periods. The last step stands for all later ones."""

    @classmethod
    def of(cls, panel: Panel) -> Self:
        year, ahead = panel.period.per_year, panel.columns(np.arange(panel.periods, len(panel.holiday) + 1))
        own = np.maximum(panel.local_event[:, ahead], panel.promotion[:, ahead])
        return cls(
            panel.whole,
            panel.listed_price,
            mean_observed(panel.actual),
            classes.variation(panel),
            classes.pattern(panel),
            moments(panel.actual[:, -year:])[1],
            shifts(panel),
            improbable_zeros(panel.demand, panel.period),
            np.maximum(own, panel.holiday[ahead] > 0),
        )

    @property
    def contest_class(self) -> Array:
        return classes.contest_class(self.pattern, self.mean)
