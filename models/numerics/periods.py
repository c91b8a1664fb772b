"""Days, weeks and months as whole numbers counted from a fixed epoch."""

from dataclasses import dataclass
from datetime import date
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

PeriodName = Literal["day", "week", "month"]

# Weeks start on Monday unless the data's own labels say otherwise.
MONDAY = np.datetime64("1970-01-05")


@dataclass(frozen=True)
class Period:
    name: PeriodName
    week_start: int = 0
    """First weekday of a week; Monday is 0."""

    @property
    def days(self) -> float:
        return {"day": 1.0, "week": 7.0, "month": 365 / 12}[self.name]

    @property
    def per_year(self) -> int:
        """The lag that lands on the same time of year, and for days on the same weekday."""
        return {"day": 364, "week": 52, "month": 12}[self.name]

    @property
    def season(self) -> int:
        """Length of the strongest cycle."""
        return 7 if self.name == "day" else self.per_year

    @property
    def week(self) -> int:
        """The shortest lag that lands on the same weekday."""
        return 7 if self.name == "day" else 1

    def index(self, dates: Any) -> NDArray[np.int64]:
        """The number of the period that holds each date."""
        days = np.asarray(dates, "datetime64[D]")
        if self.name == "month":
            return days.astype("datetime64[M]").astype(np.int64)
        return np.asarray(((days - MONDAY).astype(np.int64) - self.week_start) // int(self.days))

    def start(self, index: Any) -> NDArray[np.datetime64]:
        """The first day of each numbered period."""
        index = np.asarray(index, np.int64)
        if self.name == "month":
            return np.asarray(index.astype("datetime64[M]").astype("datetime64[D]"))
        return np.asarray(MONDAY + (index * int(self.days) + self.week_start).astype("timedelta64[D]"))

    def first_day(self, index: Any) -> date:
        """The same for one period."""
        return date.fromisoformat(str(self.start(index)))

    def position(self, dates: Any) -> NDArray[np.float64]:
        """Period number plus the share of that period gone by on the morning of each date."""
        index = self.index(dates)
        first, following = self.start(index), self.start(index + 1)
        return np.asarray(index + (np.asarray(dates, "datetime64[D]") - first) / (following - first))
