"""What the pooled models see: each series at an origin, scaled by its own level, and each step ahead."""

import math
from dataclasses import dataclass

import numpy as np

from restock.models.demand.panel import ITEM, LOCATION, Panel
from restock.models.forecasters.profile import day_of_month, time_of_year
from restock.models.numerics.arrays import Array, Floats, Ints, running, sum_by
from restock.models.numerics.jit import kernel, over_rows

WINDOWS = {
    "day": (1, 3, 7, 14, 28, 56, 112, 364),
    "week": (1, 2, 3, 4, 8, 13, 26, 52),
    "month": (1, 2, 3, 4, 6, 12, 24, 48),
}
MID = 5
"""The window whose mean weighs most in a series' scale."""
OWN_STATE, GROUP_STATE, OWN_STEP, GROUP_STEP = 20, 2, 13, 3


@dataclass(frozen=True)
class Examples:
    scale: Floats
    """(example,): the series' level at the origin; 0 where it has none."""
    state: Floats
    """(example, feature)"""
    step: Floats
    """(example, step, feature)"""
    labels: Ints
    """(example, label): category codes of the series."""
    calendar: Ints
    """(example, step, label): category codes of the period forecast."""


def groupings_of(history: Panel) -> list[tuple[int, ...]]:
    """The sets of series whose common movement is worth telling each member."""
    families = history.families()
    wanted = [(), *families[:1], *families[-1:], (LOCATION,), (ITEM,)]
    wanted += [(*family, LOCATION) for family in families[-1:]]
    distinct: dict[int, tuple[int, ...]] = {}
    for columns in wanted:
        groups = len(np.unique(history.group(columns)))
        if groups <= len(history) / (1.5 if columns == (ITEM,) else 8):
            distinct.setdefault(groups, columns)
    return list(distinct.values())


class Features:
    """Running totals of a panel's series and groups, from which any example is quickly cut."""

    def __init__(
        self, panel: Panel, plain: Floats, groupings: list[tuple[int, ...]], labels: Ints, holidays: Ints
    ) -> None:
        """`plain` is demand less the promotions' uplift; `labels` and `holidays` are category codes."""
        self.panel, self.plain, self.labels, self.holidays = panel, plain, labels, holidays
        sold, due = np.zeros((2, *plain.shape), np.float32)
        over_rows(_against_level, len(plain), plain, panel.period.per_year, sold, due, grain=256)
        series, members = [plain], [np.arange(len(panel))]
        for columns in groupings:
            group = np.unique(panel.group(columns), return_inverse=True)[1]
            members.append(group + sum(map(len, series)))
            with np.errstate(invalid="ignore"):
                series.append(sum_by(group, sold) / sum_by(group, due))
        stacked = np.concatenate(series)
        self.totals, self.counts = running(stacked)
        self.members = np.stack(members, 1)

    def cut(self, rows: Ints, origins: Ints, steps: Ints) -> Examples:
        """One example for each row and origin, with the steps in that example's row of `steps`."""
        panel, groups = self.panel, self.members.shape[1] - 1
        scale = np.zeros(len(rows), np.float32)
        state = np.full((len(rows), OWN_STATE + GROUP_STATE * groups), np.nan, np.float32)
        step = np.full((*steps.shape, OWN_STEP + GROUP_STEP * groups), np.nan, np.float32)
        over_rows(
            _describe,
            len(rows),
            (self.plain, self.totals, self.counts, self.members),
            (panel.price, panel.local_event, panel.promotion),
            np.array(WINDOWS[panel.period.name]),
            panel.period.per_year,
            *(np.ascontiguousarray(given, np.int64) for given in (rows, origins, steps)),
            scale,
            state,
            step,
            grain=1024,
        )
        targets = origins[:, None] + steps
        return Examples(scale, state, step, self.labels[rows], self._calendar(targets.max() + 1)[targets])

    def _calendar(self, end: int) -> Ints:
        panel, periods = self.panel, np.arange(end)
        codes = [self.holidays[panel.columns(periods)], self.holidays[panel.columns(periods + 1)]]
        if panel.period.name == "day":
            codes += [
                self.holidays[panel.columns(periods - 1)],
                (panel.first + periods) % 7,
                day_of_month(panel, end)[1],
            ]
        else:
            codes += [time_of_year(panel, end)[1]]
        return np.stack(codes, 1).astype(np.int16)

    def window(self, rows: Ints, origins: Ints, length: int, scale: Floats) -> Floats:
        """The `length` periods before each origin, over the scale, and NaN where not observed."""
        columns = origins[:, None] - np.arange(length, 0, -1)
        values = self.plain[rows[:, None], columns.clip(0)] / scale.clip(1e-30)[:, None]
        return np.where(columns >= 0, values, np.float32(np.nan))


@kernel
def _against_level(first: int, last: int, plain: Floats, year: int, sold: Floats, due: Floats) -> None:
    """Demand and its slow average so far, whose sums give a group index that launches and gaps do not move."""
    for i in range(first, last):
        level, seen = 0.0, 0
        for t in range(plain.shape[1]):
            if not np.isnan(plain[i, t]):
                seen += 1
                level += max(1 / seen, 1 / year) * (plain[i, t] - level)
                if level > 0:
                    sold[i, t], due[i, t] = plain[i, t] / math.sqrt(level), math.sqrt(level)


@kernel
def _mean(totals: Floats, counts: Ints, row: int, start: int, end: int) -> float:
    start, end = max(start, 0), max(end, 0)
    return float((totals[row, end] - totals[row, start]) / (counts[row, end] - counts[row, start]))


@kernel
def _relative(value: float, to: float) -> float:
    """A log ratio that stays finite at zero."""
    return math.log((value / to + 0.1) / 1.1) if to > 0 else np.nan


@kernel
def _same_phase(totals: Floats, counts: Ints, row: int, origin: int, step: int, cycle: int, n: int) -> float:
    """The target's point in each of the last `n` cycles, against the mean of those cycles."""
    total = seen = 0.0
    for back in range(1, n + 1):
        t = origin + step % cycle - back * cycle
        if t >= 0:
            total += totals[row, t + 1] - totals[row, t]
            seen += counts[row, t + 1] - counts[row, t]
    return _relative(total / seen, _mean(totals, counts, row, origin - n * cycle, origin))


@kernel
def _past_years(
    totals: Floats, counts: Ints, row: int, origin: int, step: int, year: int, half: int, recent: int
) -> float:
    """How the periods around the target stood to those before the origin, in up to three earlier years."""
    then = before = 0.0
    for back in range(step // year + 1, step // year + 4):
        start = origin - back * year
        around = _mean(totals, counts, row, start + step - half, min(start + step + half + 1, origin))
        level = _mean(totals, counts, row, start - recent, start)
        if not np.isnan(around + level):
            then, before = then + around, before + level
    return _relative(then, before)


@kernel
def _describe(
    first: int,
    last: int,
    series: tuple[Floats, Floats, Ints, Ints],
    known: tuple[Floats, Array, Array],
    windows: Ints,
    year: int,
    rows: Ints,
    origins: Ints,
    steps: Ints,
    scales: Floats,
    state: Floats,
    ahead: Floats,
) -> None:
    plain, totals, counts, members = series
    price, local_event, promotion = known
    mid, daily = windows[MID], year > 52
    for e in range(first, last):
        i, origin = rows[e], origins[e]
        scale = _mean(totals, counts, i, 0, origin)
        if not scale > 0:
            continue
        for width, share in ((year, 0.75), (mid, 0.7)):
            recent = _mean(totals, counts, i, origin - width, origin)
            scale += 0.0 if np.isnan(recent) else share * (recent - scale)
        scales[e] = scale
        for k in range(len(windows)):
            state[e, k] = _relative(_mean(totals, counts, i, origin - windows[k], origin), scale)
        quiet = -1
        seen = sales = squares = peak = paid = priced = promoted = local = 0.0
        start = max(origin - 2 * mid, 0)
        for t in range(origin - 1, start - 1, -1):
            units = plain[i, t] / scale
            promoted, local = promoted + promotion[i, t], local + local_event[i, t]
            if price[i, t] > 0:
                paid, priced = paid + price[i, t], priced + 1
            if not np.isnan(units):
                quiet = int(seen) if quiet < 0 and units > 0 else quiet
                seen, sales = seen + 1, sales + (units > 0)
                squares, peak = squares + (units - 1) ** 2, max(peak, units)
        quiet = int(seen) if quiet < 0 else quiet
        usual_price = paid / priced
        state[e, 8] = math.log(scale)
        state[e, 9] = math.log1p(quiet)
        state[e, 10] = math.log1p(quiet * scale)
        state[e, 11] = sales / seen
        state[e, 12] = math.log1p(squares / seen)
        state[e, 13] = math.log1p(peak)
        state[e, 14] = math.log(min(counts[i, origin], 2 * mid))
        state[e, 15] = (counts[i, origin] - counts[i, max(origin - windows[3], 0)]) / windows[3]
        state[e, 16] = math.log(usual_price)
        state[e, 17] = promoted / (origin - start)
        state[e, 18] = _relative(_mean(totals, counts, i, 0, origin), scale)
        state[e, 19] = _relative(squares / seen * scale, 1.0)
        for g in range(1, members.shape[1]):
            row, at = members[i, g], OWN_STATE + GROUP_STATE * (g - 1)
            level = _mean(totals, counts, row, origin - mid, origin)
            state[e, at] = _relative(_mean(totals, counts, row, origin - windows[2], origin), level)
            state[e, at + 1] = _relative(level, _mean(totals, counts, row, origin - year, origin))
        for s in range(steps.shape[1]):
            step, out = steps[e, s], ahead[e, s]
            t = min(origin + step, price.shape[1] - 1)
            out[0] = math.log1p(step)
            out[1] = _relative(price[i, t], usual_price)
            out[2] = _relative(price[i, t], price[i, origin - 1])
            out[3] = _relative(price[i, t], price[i, max(t - windows[2], 0)])
            out[4], out[5] = promotion[i, t], promotion[i, t - 1]
            out[6] = local_event[i, t] - local / (origin - start)
            last_year = origin + step - year * (step // year + 1)
            around = _mean(totals, counts, i, last_year - windows[1], min(last_year + windows[1] + 1, origin))
            out[7] = _relative(around, scale)
            out[8] = _past_years(totals, counts, i, origin, step, year, windows[1], mid)
            if daily:
                out[9] = _same_phase(totals, counts, i, origin, step, 7, 4)
                out[10] = _same_phase(totals, counts, i, origin, step, 7, 26)
                out[11] = _month_phase(totals, counts, i, origin, step)
            else:
                out[9] = _past_years(totals, counts, i, origin, step, year, 0, mid)
                out[10] = _same_phase(totals, counts, i, origin, step, year, 3)
            out[12] = local_event[i, t] > 0
            for g in range(1, members.shape[1]):
                row, at = members[i, g], OWN_STEP + GROUP_STEP * (g - 1)
                if daily:
                    out[at] = _same_phase(totals, counts, row, origin, step, 7, 13)
                    out[at + 1] = _month_phase(totals, counts, row, origin, step)
                    out[at + 2] = _past_years(totals, counts, row, origin, step, year, 3, mid)
                else:
                    out[at] = _past_years(totals, counts, row, origin, step, year, 0, mid)
                    out[at + 1] = _past_years(totals, counts, row, origin, step, year, 1, windows[3])
                    out[at + 2] = _same_phase(totals, counts, row, origin, step, year, 3)


@kernel
def _month_phase(totals: Floats, counts: Ints, row: int, origin: int, step: int) -> float:
    """The week around the target's day of the month, against its whole month, over half a year: pay days."""
    week = month = 0.0
    for back in range(1, 8):
        centre = origin + step % 30 - int(back * 30.44 + 0.5)
        if centre >= 15 and centre + 4 <= origin:
            near = _mean(totals, counts, row, centre - 3, centre + 4)
            end = min(centre + 14, origin)
            if not np.isnan(near):
                week, month = week + near, month + _mean(totals, counts, row, end - 28, end)
    return _relative(week, month)
