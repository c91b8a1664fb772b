"""The ATCN over a supplier's earlier deliveries, beside embeddings of the order's own columns."""

from typing import Any, Self

import numpy as np
from scipy.special import logit

from restock.models.delays.orders import Inputs
from restock.models.numerics.arrays import Array, Floats
from restock.models.numerics.neural import Layers, Tensor, descend, keras, tf

EMBEDDING, EPOCHS = 8, 10
PRIOR = 4
"""The penalty on squared weights, which the orders outweigh as they grow in number."""


def _arrays(inputs: Inputs) -> list[Array]:
    dense = np.hstack([2 * inputs.scaled - 1, inputs.rates])
    return [inputs.tokens, dense, *[inputs.orders.record] * bool(inputs.orders.record.shape[1])]


class Atcn:
    def __init__(self, attention: bool = True) -> None:
        self.attention = attention

    def _network(self, inputs: Inputs, seed: int) -> Any:
        layers, ops = Layers(seed), keras.ops
        given = [keras.Input(each.shape[1:], dtype=each.dtype.name) for each in _arrays(inputs)]
        opening = keras.initializers.RandomNormal(0, 0.05, layers.seed())
        embedded = keras.layers.Embedding(inputs.vocabulary, EMBEDDING, opening)(given[0])
        parts = [ops.reshape(embedded, (-1, EMBEDDING * given[0].shape[1])), given[1]]
        seen = ops.concatenate(parts + [layers.atcn(record, 8, self.attention) for record in given[2:]], -1)
        hidden = layers.dense(48, "silu")(layers.dense(96, "silu")(seen))
        return keras.Model(given, layers.output(1)(ops.concatenate([hidden, seen], -1))[:, 0])

    def fit(self, inputs: Inputs, seed: int) -> Self:
        orders, network, random = inputs.orders, self._network(inputs, seed), np.random.default_rng(seed)
        self.usual = float(logit(orders.late.mean()))
        batch = int(np.clip(len(orders) // 64, 128, 512))
        steps = max(EPOCHS * len(orders) // batch, 150)
        turns = np.concatenate(
            [random.permutation(len(orders)) for _ in range(steps * batch // len(orders) + 1)]
        )
        batches = turns[: steps * batch].reshape(steps, batch)
        matrices = [each for each in network.trainable_variables if len(each.shape) == 2]
        pull = PRIOR / len(np.unique(orders.order))

        def loss(late: Tensor, weight: Tensor, *given: Tensor) -> Tensor:
            misses = tf.nn.sigmoid_cross_entropy_with_logits(late, network(list(given)) + self.usual)
            return tf.reduce_mean(weight * misses) + pull * tf.add_n([tf.reduce_sum(m * m) for m in matrices])

        update = descend(network.trainable_variables, loss, steps, 1e-2, 0.3)
        arrays = [orders.late.astype(np.float32), orders.weight.astype(np.float32), *_arrays(inputs)]
        for rows in batches:
            update(*(each[rows] for each in arrays))
        self.weights = network.get_weights()
        return self

    def log_odds(self, inputs: Inputs) -> Floats:
        network, arrays = self._network(inputs, 0), _arrays(inputs)
        network.set_weights(self.weights)
        starts = range(0, len(inputs.orders), 16384)
        parts = [network([each[k : k + 16384] for each in arrays]) for k in starts]
        return np.asarray(np.concatenate(parts) + self.usual)
