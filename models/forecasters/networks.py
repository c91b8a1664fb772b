"""Pooled neural forecasters. They differ in how they read the recent window; the rest is shared."""

from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from restock.models.forecasters.features import Examples, Features
from restock.models.forecasters.pooled import Pooled
from restock.models.forecasters.wavelets import bands
from restock.models.numerics.arrays import Flags, Floats, Ints, mean_observed, variance_observed
from restock.models.numerics.neural import Layers, Rebuilt, Tensor, compiled, descend, keras, tf

# The window, as steps of several periods each: a short sequence trains many times faster.
PATCHES = {"day": (8, 7), "week": (13, 4), "month": (12, 2)}
BATCH, CODES = 256, 256


class Ann(Pooled, Rebuilt):
    """A feed-forward network."""

    examples, steps = 400_000, 4
    wavelets: ClassVar[bool] = False

    def read(self, layers: Layers, sequence: Tensor) -> Tensor:
        return layers.dense(32)(keras.layers.Flatten()(sequence))

    def inputs(self, features: Features, rows: Ints, origins: Ints, examples: Examples) -> list[Any]:
        length, patch = PATCHES[self.period.name]
        window = features.window(rows, origins, length * patch, examples.scale)
        missing = np.isnan(window)
        values = np.log1p(np.where(missing, np.float32(1), window)) - np.float32(np.log(2))
        channels = np.concatenate(
            [bands(values) if self.wavelets else values[..., None], missing[..., None]], -1
        )
        sequence = channels.reshape(len(rows), length, -1).astype(np.float16)
        return [sequence, examples.state, examples.step, examples.labels, examples.calendar]

    def learn(self, inputs: list[Floats], target: Floats, weight: Floats, held: Flags, seed: int) -> None:
        self.shapes = [part.shape[-1] for part in inputs]
        columns = [part[:: len(part) // 20_000 + 1].reshape(-1, part.shape[-1]).T for part in inputs[1:3]]
        self.spread = [
            (mean_observed(c, otherwise=0), np.nan_to_num(np.sqrt(variance_observed(c))) + 0.05)
            for c in columns
        ]
        self._standardise(inputs)
        vars(self).pop("_trained", None)
        network = self._build(seed)

        def loss(target: Tensor, weight: Tensor, *inputs: Tensor) -> Tensor:
            log_mean = network(list(inputs))
            return tf.reduce_mean(weight * (tf.exp(log_mean) - target * log_mean))  # Poisson deviance

        # Small data repeats itself among the examples, so it gets few passes and a strong pull to zero.
        steps = int(np.clip(2 * len(target) / BATCH, 100, 3000))
        decay = 2.0 - 1.7 * (len(target) / self.examples) ** 4
        step = descend(
            network.trainable_variables, loss, steps, 4e-3 * min(len(target) / 6000, 1) ** 0.5, decay
        )
        check, best, taught = compiled(loss, steps // 4), np.inf, weight * ~held
        judged = [part[held.any(1)] for part in (target, weight * held, *inputs)]
        for k, batch in enumerate(np.random.default_rng(seed).integers(0, len(target), (steps, BATCH))):
            if len(judged[0]) and k % 4 == 3 and (score := float(check(*judged))) < best:
                best, self.weights = score, network.get_weights()
            step(target[batch], taught[batch], *(part[batch] for part in inputs))
        if best == np.inf:
            self.weights = network.get_weights()

    def apply(self, inputs: list[Floats]) -> Floats:
        self._standardise(inputs)
        return np.asarray(np.exp(self._trained(inputs).numpy()))

    @cached_property
    def _trained(self) -> Any:
        network = self._build(0)
        network.set_weights(self.weights)
        return network

    def _standardise(self, inputs: list[Floats]) -> None:
        for part, (mean, sd) in zip(inputs[1:3], self.spread, strict=True):
            part -= mean.astype(np.float32)
            part /= sd.astype(np.float32)
            np.nan_to_num(part.clip(-5, 5, out=part), copy=False)

    def _build(self, seed: int) -> Any:
        layers, ops, (patch, states, steps, labels, dates) = Layers(seed), keras.ops, self.shapes
        sequence = keras.Input((PATCHES[self.period.name][0], patch))
        state, step = keras.Input((states,)), keras.Input((None, steps))
        label, calendar = keras.Input((labels,), dtype="int32"), keras.Input((None, dates), dtype="int32")

        def embed(codes: Tensor, count: int) -> Tensor:
            # From zero, so that a category never trained on adds nothing.
            table = keras.layers.Embedding(CODES * count, 8, embeddings_initializer="zeros")
            return ops.sum(table(codes + CODES * np.arange(count, dtype="int32")), -2)

        summary = layers.dense(64)(
            ops.concatenate([self.read(layers, sequence), state, embed(label, labels)], -1)
        )
        ahead = ops.concatenate([step, embed(calendar, dates)], -1)
        hidden = ops.relu(layers.dense(64, None)(ahead) + ops.expand_dims(layers.dense(64, None)(summary), 1))
        log_mean = layers.output(1)(ops.concatenate([layers.dense(32)(hidden), ahead], -1))
        return keras.Model([sequence, state, step, label, calendar], ops.clip(log_mean[..., 0], -8, 5))


class Lstm(Ann):
    """A recurrent network."""

    examples = 200_000

    def read(self, layers: Layers, sequence: Tensor) -> Tensor:
        return layers.lstm(24)(sequence)


class WaveletAnn(Ann):
    """The feed-forward network, fed the wavelet bands of its window."""

    examples, wavelets = 200_000, True


class WaveletLstm(Lstm):
    """The recurrent network, fed the wavelet bands of its window."""

    wavelets = True


class Atcn(Ann):
    """A temporal convolutional network with attention."""

    examples = 200_000

    def __init__(self, attention: bool = True) -> None:
        self.attention = attention

    def read(self, layers: Layers, sequence: Tensor) -> Tensor:
        return layers.atcn(sequence, 16, self.attention)
