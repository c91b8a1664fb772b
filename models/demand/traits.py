"""What the plan needs to know of each series' history, so that it need not read the history again."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from restock.models.demand import classes
from restock.models.demand.cleaning import CAPPED
from restock.models.demand.panel import Panel
from restock.models.demand.revision import closing_silence, revised
from restock.models.demand.shifts import RECENT, shifts
from restock.models.numerics.arrays import Array, Flags, Floats, Ints, mean_observed, moments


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
    silence: tuple[Ints, Floats]
    """The length of a closing run of zeros that chance cannot explain, and the mean demand before it."""
    closed: Ints
    """For how many periods its location has reported no sale."""
    capped: Ints
    """How many periods ago a recent sale was capped, or 0."""
    event_days: Ints
    """(series, step): days with an event in the coming periods. The last step stands for all later ones."""

    @classmethod
    def of(cls, panel: Panel) -> Self:
        panel = revised(panel)
        capped = panel.marks[:, ::-1][:, : RECENT[panel.period.name]] == CAPPED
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
            closing_silence(panel),
            classes.life(panel, np.array([panel.periods])).closed[:, 0].astype(int),
            np.where(capped.any(1), capped.argmax(1) + 1, 0),
            np.maximum(own, panel.holiday[ahead] > 0),
        )

    @property
    def contest_class(self) -> Array:
        return classes.contest_class(self.pattern, self.mean)
