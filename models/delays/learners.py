"""The supplier's past late rate, logistic regression and boosted trees."""

from typing import Any, Self

import lightgbm
import numpy as np
from scipy import sparse
from scipy.special import logit

from restock.models.delays.orders import Inputs
from restock.models.numerics.arrays import Floats
from restock.models.numerics.jit import CORES

BAGS, FEWEST_TREES = 2, 80


class PastRate:
    def fit(self, inputs: Inputs, seed: int) -> Self:
        return self

    def log_odds(self, inputs: Inputs) -> Floats:
        return np.asarray(logit(inputs.past_rate))


class Logistic:
    @staticmethod
    def _design(inputs: Inputs) -> Any:
        lines, width = inputs.tokens.shape
        ones = (np.ones(lines * width), inputs.tokens.ravel(), np.arange(lines + 1) * width)
        return sparse.hstack([sparse.csr_array(ones, (lines, inputs.vocabulary)), 3 * inputs.scaled], "csr")

    def fit(self, inputs: Inputs, seed: int) -> Self:
        from sklearn.linear_model import LogisticRegression

        orders = inputs.orders
        # The lines of an order are late together, so they are less evidence than as many orders.
        strength = len(np.unique(orders.order)) / len(orders) * np.clip(len(orders) / 50_000, 0.1, 1)
        fitted = LogisticRegression(C=strength, max_iter=1000).fit(
            self._design(inputs), orders.late, orders.weight
        )
        self.slopes, self.intercept = fitted.coef_[0], fitted.intercept_[0]
        return self

    def log_odds(self, inputs: Inputs) -> Floats:
        return np.asarray(self._design(inputs) @ self.slopes + self.intercept)


class Boosting:
    """A bag of models on all the orders, with as many trees as did best on the latest fifth when it was held out."""

    @staticmethod
    def _table(inputs: Inputs) -> Floats:
        columns = [inputs.codes, inputs.orders.numbers, inputs.rates, inputs.counts]
        return np.hstack(columns, dtype=np.float32)

    def fit(self, inputs: Inputs, seed: int) -> Self:
        table, orders = self._table(inputs), inputs.orders
        settings = {
            "objective": "binary",
            "learning_rate": 0.06,
            "num_leaves": int(np.clip(np.sqrt(len(table)) / 8, 4, 40)),
            "min_data_in_leaf": int(np.clip(np.sqrt(len(table)) / 3, 5, 50)),
            "feature_fraction": 0.6,
            "lambda_l2": 10,
            "num_threads": min(CORES, 1 + len(table) // 100_000),
            "deterministic": True,
            "force_col_wise": True,
            "verbosity": -1,
        }
        # Sets of many categories are fitted mostly to noise, so those columns are split by rate and number.
        few = sorted(set(range(inputs.codes.shape[1])) - set(inputs.wide))

        def part(rows: Any) -> lightgbm.Dataset:
            return lightgbm.Dataset(
                table[rows], orders.late[rows], weight=orders.weight[rows], categorical_feature=few
            )

        held, rounds = np.arange(len(table)) >= 0.8 * len(table), FEWEST_TREES
        if 0 < orders.late[held].sum() < orders.late.sum():
            stop = lightgbm.early_stopping(30, verbose=False)
            trial = lightgbm.train(
                settings | {"seed": seed}, part(~held), 1000, [part(held)], callbacks=[stop]
            )
            rounds = max(int(trial.best_iteration * 1.1), rounds)
        self.trees = [
            lightgbm.train(
                settings | {"seed": (seed + bag) % 2**31}, part(slice(None)), rounds
            ).model_to_string()
            for bag in range(BAGS)
        ]
        return self

    def log_odds(self, inputs: Inputs) -> Floats:
        table = self._table(inputs)
        return np.asarray(
            np.mean(
                [lightgbm.Booster(model_str=text).predict(table, raw_score=True) for text in self.trees], 0
            )
        )
