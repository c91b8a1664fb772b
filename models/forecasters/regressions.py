"""Support-vector and random-forest regressions on the pooled features."""

import numpy as np
from sklearn.ensemble import RandomForestRegressor
from sklearn.kernel_approximation import Nystroem
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVR

from restock.models.forecasters.pooled import Pooled
from restock.models.numerics.arrays import Flags, Floats
from restock.models.numerics.jit import CORES, over_rows


class Svr(Pooled):
    """An RBF kernel through landmark points, as exact SVR grows with the square of the examples."""

    examples = 40_000

    def learn(self, inputs: list[Floats], target: Floats, weight: Floats, held: Flags, seed: int) -> None:
        table = np.nan_to_num(inputs[0][:, : -self.categories])
        self.scaler = StandardScaler().fit(table)
        self.kernel = Nystroem(
            gamma=0.1 / table.shape[1], n_components=min(200, len(table)), random_state=seed
        )
        self.kernel.fit(self.scaler.transform(table).clip(-4, 4))
        # The squared loss aims at the mean; the usual one aims at the median, often 0 for a slow mover.
        self.machine = LinearSVR(epsilon=0.01, C=0.1, loss="squared_epsilon_insensitive", dual=False)
        self.machine.fit(self._expand(inputs[0]), target.ravel() - 1, weight.ravel())

    def apply(self, inputs: list[Floats]) -> Floats:
        return np.asarray(self.machine.predict(self._expand(inputs[0])) + 1)

    def _expand(self, table: Floats) -> Floats:
        scaled = self.scaler.transform(np.nan_to_num(table[:, : -self.categories]))
        return np.asarray(self.kernel.transform(scaled.clip(-4, 4)))


class RandomForest(Pooled):
    examples = 120_000

    def learn(self, inputs: list[Floats], target: Floats, weight: Floats, held: Flags, seed: int) -> None:
        leaf = int(np.clip(np.sqrt(target.size) / 12, 4, 30))
        self.forest = RandomForestRegressor(
            48, min_samples_leaf=leaf, max_features=0.2, max_samples=0.4, n_jobs=CORES, random_state=seed
        ).fit(np.nan_to_num(inputs[0]), target.ravel(), weight.ravel())
        # Threads would add the trees up in any order, and so change the last digits from run to run.
        self.forest.n_jobs = 1

    def apply(self, inputs: list[Floats]) -> Floats:
        table, means = np.nan_to_num(inputs[0]), np.empty(len(inputs[0]))
        over_rows(self._predict, len(table), table, means, grain=4096)
        return means

    def _predict(self, first: int, last: int, table: Floats, means: Floats) -> None:
        means[first:last] = self.forest.predict(table[first:last])
