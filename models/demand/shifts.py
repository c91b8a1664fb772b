"""Whether the latest demand has left its earlier level."""

import numpy as np

from restock.models.demand.panel import Panel
from restock.models.numerics.arrays import Flags, Floats, mean_observed, ratio, variance_observed

RECENT = {"day": 14, "week": 4, "month": 3}
SIGMAS, CHANGE = 4.0, 1.5


def shifts(panel: Panel) -> tuple[Flags, Floats, Floats]:
    """Which series shifted, with their mean demand lately and in the three such stretches before.

    A promotion is no shift, nor is a change that the same weeks of last year showed too.
    """
    width = RECENT[panel.period.name]

    def windows(end: int) -> tuple[Floats, Floats]:
        middle = max(end - width, 0)
        return panel.actual[:, middle : max(end, 0)], panel.actual[:, max(middle - 3 * width, 0) : middle]

    lately, before = windows(panel.periods)
    now, then = mean_observed(lately), mean_observed(before)
    seen = np.sum(~np.isnan(lately), 1)
    # Differences keep a step that lies within `before` from passing for noise.
    lag = panel.period.week
    noise = np.fmin(variance_observed(before), mean_observed((before[:, lag:] - before[:, :-lag]) ** 2) / 2)
    # Counts vary at least as a Poisson's do, and a rise is judged by the spread that it would bring.
    variance = np.fmax(noise, then * panel.whole) * np.sqrt(ratio(now, then, 1).clip(1))
    error = np.sqrt(ratio(np.fmax(variance, (then == 0) * variance_observed(lately)), seen) * 4 / 3)
    year_ago = [mean_observed(window) for window in windows(panel.periods - panel.period.per_year)]
    last_year = ratio(year_ago[0], year_ago[1], 1)

    def far(usual: Floats) -> Flags:
        return np.asarray(
            (np.abs(now - usual) > SIGMAS * error)
            & (np.maximum(now, usual) > CHANGE * np.minimum(now, usual))
        )

    promoted = panel.promotion[:, max(panel.periods - width, 0) : panel.periods].any(1)
    enough = (2 * seen > width) & (np.sum(~np.isnan(before), 1) >= 2 * width)
    return far(then) & far(then * np.nan_to_num(last_year, nan=1)) & enough & ~promoted, now, then
