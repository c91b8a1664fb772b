"""Gradient-boosted trees on lags, prices, events and hierarchy."""

import lightgbm
import numpy as np

from restock.models.arrays import Floats
from restock.models.forecasters.pooled import Pooled
from restock.models.jit import CORES


class LightGbm(Pooled):
    examples = 2_000_000

    def learn(self, inputs: list[Floats], target: Floats, weight: Floats, seed: int) -> None:
        table = inputs.pop()
        rows, width = table.shape
        settings = {
            "objective": "poisson",
            "poisson_max_delta_step": 0.3,
            "learning_rate": 0.1 if rows > 1e6 else 0.06,
            "num_leaves": int(np.clip(np.sqrt(rows) / 12, 4, 127)),
            "min_data_in_leaf": int(np.clip(np.sqrt(rows) / 2, 5, 500)),
            "lambda_l2": 20,
            "feature_fraction": 0.5,
            "max_bin": 63,
            "cat_smooth": 50,
            "cat_l2": 50,
            "seed": seed,
            "num_threads": CORES,
            "deterministic": True,
            "force_col_wise": True,
            "verbosity": -1,
        }
        codes = list(range(width - self.categories, width))
        data = lightgbm.Dataset(table, target.ravel(), weight=weight.ravel(), categorical_feature=codes)
        self.trees = lightgbm.train(settings, data, num_boost_round=200 if rows > 5000 else 80)

    def apply(self, inputs: list[Floats]) -> Floats:
        return np.asarray(self.trees.predict(inputs[0], num_threads=CORES))
