"""All delay models as one: weighted and calibrated on lines that they were not trained on."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from restock.models.delays.learners import Boosting, Logistic, PastRate
from restock.models.delays.orders import Learner, Orders
from restock.models.delays.preparation import Preparation
from restock.models.numerics.arrays import Floats

YARDSTICK, ENSEMBLE = "past_rate", "ensemble"
NETWORK_LINES, PLENTY_OF_LINES = 1000, 30_000
Learners = Mapping[str, Callable[[], Learner]]


def learners_for(orders: Orders) -> Learners:
    chosen: Learners = {YARDSTICK: PastRate, "logistic": Logistic, "boosting": Boosting}
    if len(orders) < NETWORK_LINES:
        return chosen
    from restock.models.delays.network import Atcn

    return {**chosen, "atcn": Atcn}


@dataclass(frozen=True)
class Members:
    preparation: Preparation
    learners: dict[str, Learner]

    @classmethod
    def fit(cls, orders: Orders, learners: Learners, seed: int) -> Self:
        preparation = Preparation(orders)
        inputs = preparation.apply(orders, training=True)
        # With one outcome only there is nothing to tell apart.
        makers = learners if np.ptp(orders.late) else dict.fromkeys(learners, PastRate)
        return cls(preparation, {name: make().fit(inputs, seed) for name, make in makers.items()})

    def log_odds(self, orders: Orders) -> Floats:
        """(line, member), and a last column of ones for the blend's intercept."""
        inputs = self.preparation.apply(orders)
        odds = [learner.log_odds(inputs).clip(-9, 9) for learner in self.learners.values()]
        return np.stack([*odds, np.ones(len(orders))], 1)


def blend(odds: Floats, orders: Orders) -> Floats:
    """A logistic regression on the members' log odds, drawn toward their plain mean."""
    members = odds.shape[1] - 1
    plain = np.append(np.full(members, 1 / members), 0)
    weight = orders.weight * len(np.unique(orders.order)) / len(orders)

    def loss(weights: Floats) -> tuple[float, Floats]:
        blended, pull = odds @ weights, 30 * (weights - plain)
        value = weight @ (np.logaddexp(0, blended) - orders.late * blended) + pull @ (weights - plain) / 2
        return value, (weight * (expit(blended) - orders.late)) @ odds + pull

    return np.asarray(minimize(loss, plain, jac=True, bounds=[(0, None)] * members + [(None, None)]).x)


@dataclass(frozen=True)
class Ensemble:
    members: Members
    weights: Floats

    @classmethod
    def fit(
        cls, orders: Orders, seed: int, learners: Learners | None = None
    ) -> tuple[Self, Orders, dict[str, Floats]]:
        """`orders` come oldest first, with each order's lines together.

        Each of the last fifths is predicted from all before it. The very last is the test: it is returned,
        with the chances that each model and the ensemble gave it before any training or weighting saw it.
        """
        learners = learners or learners_for(orders)
        firsts = np.flatnonzero(np.diff(orders.order, prepend=-1))
        fifths = np.arange(2 + (len(orders) > PLENTY_OF_LINES), 5)
        edges = [*firsts[len(firsts) * fifths // 5], len(orders)]
        odds = np.vstack(
            [
                Members.fit(orders.take(slice(start)), learners, seed).log_odds(
                    orders.take(slice(start, end))
                )
                for start, end in pairwise(edges)
            ]
        )
        unseen, test = orders.take(slice(edges[0], None)), edges[-2] - edges[0]
        chances = dict(zip(learners, expit(odds[test:, :-1].T), strict=True))
        chances[ENSEMBLE] = expit(odds[test:] @ blend(odds[:test], unseen.take(slice(test))))
        final = cls(Members.fit(orders, learners, seed), blend(odds, unseen))
        return final, unseen.take(slice(test, None)), chances

    def predict(self, orders: Orders) -> Floats:
        return np.asarray(expit(self.members.log_odds(orders) @ self.weights))
