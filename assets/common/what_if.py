"""The `[what_if]` settings: changes to today's costs, lead times and demand, with nothing trained again."""

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from restock.assets.common.shards import Catalogue
from restock.models.numerics.arrays import Floats, ratio


def _factor(description: str) -> float:
    return Field(default=1.0, ge=0, le=1000, description=description)


class WhatIf(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    service_level: float | None = Field(
        default=None, ge=0, le=1, description="Plan every item to this fill rate.", examples=[0.98]
    )
    extra_lead_days: float = Field(default=0, ge=-750, le=750, description="Added to every lead time.")
    unit_cost_factor: float = _factor("Multiplies unit costs, and the holding costs that follow from them.")
    holding_cost_factor: float = _factor("Multiplies holding costs.")
    order_cost_factor: float = _factor("Multiplies order costs.")
    shortage_cost_factor: float = _factor("Multiplies shortage costs.")
    demand_factor: float = _factor("Multiplies the forecast.")
    weekend_factor: float = _factor("Multiplies the forecast on Saturdays and Sundays.")
    event_factor: float = _factor("Multiplies the forecast on days with an event.")
    smooth: bool = Field(default=False, description="Average a daily forecast over 7 days.")

    def __str__(self) -> str:
        return ", ".join(
            f"{name} = {value}" for name, value in self.model_dump(exclude_defaults=True).items()
        )

    def demand(self, mean: Floats, panel: Catalogue) -> Floats:
        """`mean` is (series, step) from the end of `panel`. Within a period, each day has an equal share."""
        from scipy.ndimage import uniform_filter1d

        steps = panel.periods + np.arange(mean.shape[1] + 1)
        starts, events = panel.period.start(panel.first + steps), panel.traits.event_days
        days = np.diff(starts).astype(int)
        weekend = np.busday_count(starts[:-1], starts[1:], weekmask="Sat Sun") / days
        event = events[:, np.arange(len(days)).clip(max=events.shape[1] - 1)]
        if self.smooth and panel.period.name == "day":
            mean = uniform_filter1d(mean, 7, axis=1).clip(0)
        uplift = (1 + (self.weekend_factor - 1) * weekend) * (
            1 + (self.event_factor - 1) * ratio(event, days)
        )
        return np.asarray(mean * self.demand_factor * uplift, np.float32)
