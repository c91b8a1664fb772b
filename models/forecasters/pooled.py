"""One regression for all series: demand at a step ahead, as a multiple of the series' level at the origin."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from restock.models.demand.panel import LOCATION, Panel
from restock.models.forecasters.features import Examples, Features, groupings_of
from restock.models.forecasters.profile import Uplift
from restock.models.forecasters.totals import Totals
from restock.models.numerics.arrays import Flags, Floats, Ints, find, ratio

FEWEST = 20
"""With fewer examples than this nothing is learned, and the named fallback forecasts."""
MOST_PER_SERIES = 400
LITTLE = 3000
"""Observations."""
BATCH = 100_000
"""Forecasts made at a time, which bounds memory."""


class Pooled(ABC):
    examples: ClassVar[int]
    """The most training examples that are drawn."""
    steps: ClassVar[int] = 1
    """Steps ahead that are drawn for each."""

    @abstractmethod
    def learn(self, inputs: list[Floats], target: Floats, weight: Floats, held: Flags, seed: int) -> None:
        """`target`, `weight` and `held` are (example, step). `held` marks any that are kept for early stopping."""

    @abstractmethod
    def apply(self, inputs: list[Floats]) -> Floats: ...

    def inputs(self, features: Features, rows: Ints, origins: Ints, examples: Examples) -> list[Floats]:
        """One table with a row for each example and step; its last `self.categories` columns are codes."""
        steps = examples.step.shape[:2]
        parts = [examples.state[:, None], examples.step, examples.labels[:, None], examples.calendar]
        self.categories = examples.labels.shape[-1] + examples.calendar.shape[-1]
        table = np.concatenate([np.broadcast_to(p, (*steps, p.shape[-1])) for p in parts], -1, dtype="f4")
        return [table.reshape(-1, table.shape[-1])]

    def fit(self, history: Panel, horizon: int, seed: int) -> None:
        self.period, self.reach = history.period, max(1, min(horizon, history.periods // 2))
        self.uplift, self.groupings = Uplift.fit(history), groupings_of(history)
        self.label_columns = [LOCATION, *(column for (column,) in history.families())]
        self.vocabularies = [_commonest(history.labels[:, column]) for column in self.label_columns]
        self.holidays = _commonest(history.holiday[history.holiday != 0])
        features = self._features(history, self.uplift.factors(history, history.periods))
        rows, origins, steps, chance = self._draw(features.plain, np.random.default_rng(seed))
        self.trained = len(rows) >= FEWEST
        if not self.trained:
            return
        self.totals = Totals.fit(history, features.plain)
        examples = features.cut(rows, origins, steps)
        # A feature that few examples have, such as last year in a 14-month history, would be learned badly.
        self.rare = np.isnan(examples.step[:: len(rows) // 20_000 + 1, 0]).mean(0) > 0.75
        examples.step[..., self.rare] = np.nan
        units = features.plain[rows[:, None], origins[:, None] + steps]
        scale = examples.scale[:, None]
        target = ratio(units, scale).astype(np.float32)
        # Larger series are less noisy and worth more, up to a cap that keeps one giant from ruling.
        weight = np.minimum(scale, np.quantile(scale, 0.98)) ** 0.75 / chance[:, None] * ~np.isnan(target)
        weight *= 0.5 ** ((history.periods - origins[:, None]) / (3 * history.period.per_year))
        # On little data a model learns the noise, so the latest periods tell it when to stop.
        recent = origins[:, None] + steps >= np.quantile(origins[:, None] + steps, 0.75)
        small = np.sum(~np.isnan(features.plain)) < LITTLE and weight[recent].any() and weight[~recent].any()
        self.trained = bool(weight.any() and np.nansum(target) > 0)
        if self.trained:
            inputs = self.inputs(features, rows, origins, examples)
            del features, examples
            self.learn(
                inputs,
                np.nan_to_num(target),
                (weight / weight.mean()).astype(np.float32),
                recent & small,
                seed,
            )

    def adapt(self, history: Panel) -> None:
        """Take on other series of the same catalogue, keeping the regression."""
        self.uplift = Uplift.fit(history)

    def predict(self, panel: Panel, origins: Ints, horizon: int) -> Floats:
        means = np.full((len(panel) * len(origins), horizon), np.nan, np.float32)
        lift = self.uplift.factors(panel, panel.periods + horizon)
        if self.trained:
            features, size = self._features(panel, lift), max(BATCH // horizon, 1)
            for start in range(0, len(means), size):
                rows, which = np.divmod(np.arange(start, min(start + size, len(means))), len(origins))
                examples = features.cut(rows, origins[which], np.tile(np.arange(horizon), (len(rows), 1)))
                # Steps past those trained on are taken as the furthest that was.
                examples.step[..., 0].clip(max=np.log1p(self.reach - 1), out=examples.step[..., 0])
                examples.step[..., self.rare] = np.nan
                multiple = self.apply(self.inputs(features, rows, origins[which], examples))
                means[start : start + size] = multiple.reshape(-1, horizon) * examples.scale[:, None]
            self.totals.reconcile(
                means.reshape(len(panel), len(origins), horizon), panel, features.plain, origins
            )
        return (
            means.reshape(len(panel), len(origins), horizon) * lift[:, origins[:, None] + np.arange(horizon)]
        )

    def _features(self, panel: Panel, lift: Floats) -> Features:
        labels = [
            find(v, panel.labels[:, c]) + 1
            for c, v in zip(self.label_columns, self.vocabularies, strict=True)
        ]
        plain = panel.demand / lift[:, : panel.periods]
        holidays = find(self.holidays, panel.holiday) + 1
        return Features(panel, plain, self.groupings, np.stack(labels, 1).astype(np.int16), holidays)

    def _draw(self, plain: Floats, random: np.random.Generator) -> tuple[Ints, Ints, Ints, Floats]:
        """Rows, origins and steps to train on, and each one's relative chance of being drawn."""
        periods = plain.shape[1]
        launch = np.argmax(plain > 0, 1)
        room = np.where((plain > 0).any(1), periods - 1 - launch, 0)
        if not room.any():
            return np.empty(0, int), np.empty(0, int), np.empty((0, self.steps), int), np.empty(0)
        size = np.nansum(plain, 1) / (periods - launch)
        chance = np.sqrt(np.minimum(size, np.quantile(size[room > 0], 0.98)))
        count = min(
            self.examples,
            MOST_PER_SERIES * max(len(plain), 100),
            int(room.sum()) * -(-min(self.reach, 6) // self.steps),
        )
        rows = np.sort(random.choice(len(plain), count, p=room * chance / (room @ chance)))
        # The target is drawn first, so that the newest periods count as much as any other.
        target = random.integers(launch[rows] + 1, periods)
        step = random.integers(0, np.minimum(self.reach, target - launch[rows]))
        origins = target - step
        others = random.integers(0, np.minimum(self.reach, periods - origins), (self.steps - 1, count))
        return rows, origins, np.column_stack([step, *others]), chance[rows]


def _commonest(keys: Ints) -> Ints:
    """At most 250 categories; the rest, like any that appear later, share the code 0."""
    values, counts = np.unique(keys, return_counts=True)
    return np.asarray(values[np.argsort(-counts, kind="stable")[:250]])
