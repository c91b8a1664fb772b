"""TensorFlow, loaded quietly, and the layers and training loop that every network shares."""

import os
from collections.abc import Callable
from functools import cached_property
from typing import Any

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # its results depend on the order of threads
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")

import keras
import numpy as np
import tensorflow as tf

__all__ = ["Layers", "Rebuilt", "Tensor", "compiled", "descend", "keras", "tf"]

Tensor = Any


class Rebuilt:
    """For a model that keeps its weights as arrays, and builds its network from them in a cached property."""

    def __getstate__(self) -> dict[str, Any]:
        cached = {name for name in vars(self) if isinstance(getattr(type(self), name, None), cached_property)}
        return {name: value for name, value in vars(self).items() if name not in cached}


def compiled(function: Callable[..., Any], calls: int) -> Any:
    """XLA takes seconds to compile a function, which a few hundred calls do not repay."""
    return tf.function(function, jit_compile=calls > 700, autograph=False)


class Layers:
    """Makes layers whose opening weights follow from one seed, leaving the global generators alone."""

    def __init__(self, seed: int) -> None:
        self.random = np.random.default_rng(seed)

    def seed(self) -> int:
        return int(self.random.integers(2**31))

    def dense(self, units: int, activation: str | None = "relu") -> Any:
        opening = keras.initializers.GlorotUniform(self.seed())
        return keras.layers.Dense(units, activation, kernel_initializer=opening)

    def output(self, units: int) -> Any:
        """Starts at zero, so that an untrained network gives the plain answer that it is there to correct."""
        return keras.layers.Dense(units, kernel_initializer="zeros")

    def lstm(self, units: int) -> Any:
        return keras.layers.LSTM(
            units,
            unroll=True,
            kernel_initializer=keras.initializers.GlorotUniform(self.seed()),
            recurrent_initializer=keras.initializers.Orthogonal(seed=self.seed()),
        )

    def atcn(self, sequence: Tensor, units: int, attention: bool = True) -> Tensor:
        """Dilated causal convolutions with residual links, then softmax attention over the time steps."""
        ops, length = keras.ops, sequence.shape[1]
        hidden = self.dense(units)(sequence)
        for dilation in 2 ** np.arange(int(np.ceil(np.log2(length)))):
            # A two-tap convolution written as a shift and a product, which XLA runs far faster on a CPU.
            earlier = ops.pad(hidden, [[0, 0], [int(dilation), 0], [0, 0]])[:, :length]
            hidden = hidden + self.dense(units)(ops.concatenate([earlier, hidden], -1))
        if not attention:
            return hidden[:, -1]
        weights = ops.softmax(self.output(1)(self.dense(units // 2, "tanh")(hidden)), axis=1)
        return ops.concatenate([hidden[:, -1], ops.sum(weights * hidden, 1)], -1)


def descend(
    variables: list[Any], loss: Callable[..., Tensor], steps: int, rate: float, decay: float = 0.0
) -> Any:
    """A compiled AdamW step on `loss(*batch)`, whose rate warms up and then falls to nothing over `steps`."""
    warm = max(steps // 20, 1)
    schedule = keras.optimizers.schedules.CosineDecay(rate / 10, steps - warm, 0.01, "rate", rate, warm)
    optimizer = keras.optimizers.AdamW(schedule, weight_decay=decay, global_clipnorm=1.0)
    optimizer.build(variables)

    def step(*batch: Tensor) -> Tensor:
        with tf.GradientTape() as tape:
            value = loss(*batch)
        optimizer.apply(tape.gradient(value, [v.value for v in variables]), variables)
        return value

    return compiled(step, steps)
