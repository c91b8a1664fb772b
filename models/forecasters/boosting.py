"""Gradient-boosted trees on lags, prices, events and hierarchy."""

from typing import Any

import lightgbm
import numpy as np

from restock.models.forecasters.pooled import Pooled
from restock.models.numerics.arrays import Flags, Floats
from restock.models.numerics.jit import CORES


class LightGbm(Pooled):
    examples = 1_000_000

    def learn(self, inputs: list[Floats], target: Floats, weight: Floats, held: Flags, seed: int) -> None:
        table = inputs.pop()
        rows, width = table.shape
        settings = {
            "objective": "poisson",
            "poisson_max_delta_step": 0.3,
            "learning_rate": 0.13 if rows > 5e5 else 0.08,
            "num_leaves": int(np.clip(np.sqrt(rows) / 14, 4, 63)),
            "min_data_in_leaf": int(np.clip(np.sqrt(rows) / 2, 5, 500)),
            "lambda_l2": 20,
            "feature_fraction": 0.4,
            "max_bin": 63,
            # One category against the rest: sets of days or stores are fitted mostly to noise.
            "max_cat_to_onehot": 64,
            "seed": seed,
            "num_threads": CORES,
            "deterministic": True,
            "force_col_wise": True,
            "verbosity": -1,
        }
        codes = list(range(width - self.categories, width))
        target, weight, held, rounds = target.ravel(), weight.ravel(), held.ravel(), 150

        def part(rows: Any) -> lightgbm.Dataset:
            return lightgbm.Dataset(table[rows], target[rows], weight=weight[rows], categorical_feature=codes)

        if held.any() and target[~held].any() and target[held].any():
            stop = lightgbm.early_stopping(20, verbose=False)
            rounds = lightgbm.train(
                settings, part(~held), rounds, [part(held)], callbacks=[stop]
            ).best_iteration
        self.trees = lightgbm.train(settings, part(slice(None)), rounds)

    def apply(self, inputs: list[Floats]) -> Floats:
        return np.asarray(self.trees.predict(inputs[0], num_threads=CORES))
