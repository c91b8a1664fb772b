"""A deep Q-network for the whole catalogue: double and duelling, with a replay buffer and a target network."""

from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from restock.models.demand.distribution import DemandDistribution
from restock.models.inventory.items import protection_interval
from restock.models.inventory.scenario import DecisionContext, Scenario
from restock.models.inventory.simulator import ORDERED, costs, round_orders
from restock.models.numerics.arrays import Floats, Ints, running_total
from restock.models.numerics.neural import Layers, Rebuilt, Tensor, descend, keras, tf
from restock.models.policies.base import CAUTION, SHORT_SIGHTED, Policy
from restock.models.policies.observation import Observation, observe

SAFETY = np.linspace(-1, 4, 21)
"""The actions after "order nothing": safety stock, in standard deviations."""
DISCOUNT, BATCH, LANES, BUFFER = 0.8, 512, 1024, 12


def _network(inputs: int, seed: int) -> Any:
    layers, features = Layers(seed), keras.Input((inputs,))
    hidden = layers.dense(64, "silu")(layers.dense(64, "silu")(features))
    advantage = layers.output(1 + len(SAFETY))(hidden)
    return keras.Model(
        features, layers.output(1)(hidden) + advantage - keras.ops.mean(advantage, -1, keepdims=True)
    )


def _forward(network: Any) -> Any:
    return tf.function(network, input_signature=[tf.TensorSpec(network.input_shape)], autograph=False)


def _quantities(seen: Observation, actions: Ints) -> Floats:
    return np.where(actions > 0, seen.gap + SAFETY[actions - 1] * seen.unit + seen.cycle_stock, 0)


class Dqn(Policy, Rebuilt):
    parameter_grid: ClassVar = [(caution,) for caution in CAUTION]
    longest_lot: ClassVar = SHORT_SIGHTED
    rounds, updates = 30, 150

    def learn(self, now: DecisionContext, history: Floats, seed: int) -> None:
        self.weights: list[Floats] = []
        now = now.take(np.flatnonzero(now.distribution.rate > 0))
        if not len(now.items):
            return
        random, inputs = np.random.default_rng(seed), observe(now).features.shape[1]
        online, target = _network(inputs, seed), _network(inputs, seed)

        def loss(before: Tensor, action: Tensor, reward: Tensor, after: Tensor) -> Tensor:
            later = tf.gather(target(after), tf.argmax(online(after), 1), batch_dims=1)
            error = tf.gather(online(before), action, batch_dims=1) - tf.stop_gradient(
                reward + DISCOUNT * later
            )
            return tf.reduce_mean(error**2)

        update = descend(online.trainable_variables, loss, self.rounds * self.updates, 4e-3)
        act = _forward(online)
        buffer: list[list[Any]] = []
        curve = []
        for turn in range(self.rounds):
            buffer = [*buffer[1 - BUFFER :], _explore(now, act, max(0.7**turn, 0.15), random)]
            curve.append(-buffer[-1][2].mean())
            memory = [np.concatenate(part) for part in zip(*buffer, strict=True)]
            memory[2] -= memory[2].mean()  # values near zero are quicker to learn, and rank actions the same
            for k, batch in enumerate(random.integers(0, len(memory[0]), (self.updates, BATCH))):
                update(*(part[batch] for part in memory))
                if k % 75 == 0:
                    target.set_weights(online.get_weights())
        self.weights, self.curve = online.get_weights(), np.array(curve)

    @cached_property
    def _act(self) -> Any:
        network = _network(len(self.weights[0]), 0)
        network.set_weights(self.weights)
        return _forward(network)

    def order_quantity(self, now: DecisionContext, parameters: Floats) -> Floats:
        if not self.weights:
            return np.full(len(now.items), np.nan)
        seen = observe(now, parameters[0])
        wanted = _quantities(seen, self._act(seen.features).numpy().argmax(1))
        return np.where(now.distribution.rate > 0, wanted - now.items["pack"] / 2, np.nan)


def _explore(now: DecisionContext, act: Any, epsilon: float, random: np.random.Generator) -> list[Any]:
    """Transitions (before, action, reward, after) from one batch of simulated items."""
    now = now.take(random.integers(0, len(now.items), LANES))
    items, (rate, variance) = now.items, now.steady_demand()
    items["underage"] *= np.exp(random.normal(0, 0.4, LANES))
    level = np.exp(random.normal(0, 0.25, LANES))
    items["service_level"] = np.nan  # `underage` already holds its price
    lead, review = items["lead"].astype(int), items["review"]
    periods = min(
        int(np.quantile(protection_interval(items) + 24 * review, 0.9)),
        int(protection_interval(items).max()) + 100,
    )
    scenario = Scenario.sampled(
        items,
        DemandDistribution.steady(rate * level, variance * level, now.distribution.counts),
        periods,
        random,
    )
    seen, actions = [], []

    def decide(now: DecisionContext) -> Floats:
        seen.append(observe(now))
        greedy = act(seen[-1].features).numpy().argmax(1)
        actions.append(np.where(random.random(LANES) < epsilon, _wander(random), greedy))
        wanted = (_quantities(seen[-1], actions[-1]) - items["pack"] / 2) * (now.period % review == 0)
        return round_orders(items, now.state, wanted)

    ledger = scenario.replay(decide)
    setup = items["setup"] * (ledger[ORDERED] > 0)
    paid = running_total((costs(items, ledger) - setup).T).T
    t, lane = np.nonzero(
        (np.arange(periods)[:, None] % review == 0) & (np.arange(periods)[:, None] + lead + review < periods)
    )
    # An order changes nothing until it arrives, so it answers for the periods from then until the next can.
    start = t + lead[lane]
    reward = -(paid[start + review[lane], lane] - paid[start, lane] + setup[t, lane]) / seen[0].money[lane]
    features = np.stack([observation.features for observation in seen])
    return [
        features[t, lane],
        np.stack(actions)[t, lane],
        reward.astype(np.float32),
        features[t + review[lane], lane],
    ]


def _wander(random: np.random.Generator) -> Ints:
    """Any action, with "order nothing" a fifth of the time."""
    return np.where(random.random(LANES) < 0.2, 0, random.integers(1, 1 + len(SAFETY), LANES))
