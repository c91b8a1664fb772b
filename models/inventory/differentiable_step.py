"""The simulator's step in TensorFlow, for training by gradient. A property test holds the two equal.

It covers goods with no shelf life.
"""

from restock.models.numerics.neural import Tensor, tf


def step(
    item: dict[str, Tensor], net: Tensor, pipeline: Tensor, order: Tensor, demand: Tensor
) -> tuple[Tensor, ...]:
    """The next net stock and pipeline, the units held, and the units lost or left waiting."""
    late, waits = item["lead"] % 1, item["backorders"]
    pipeline += order[:, None] * tf.one_hot(tf.cast(item["lead"], tf.int32), pipeline.shape[1])
    net -= late * demand
    lost = _positive(-net) * (1 - waits) * tf.sign(late)
    net += lost + pipeline[:, 0] - (1 - late) * demand
    short = _positive(-net)
    held = (net + short) * (1 - item["decay"])
    pipeline = tf.pad(pipeline[:, 1:], [[0, 0], [0, 1]])
    snapshot = pipeline[:, :1] * tf.cast(late == 0, tf.float32)[:, None]
    pipeline -= tf.pad(snapshot, [[0, 0], [0, pipeline.shape[1] - 1]])
    return held - short * waits + snapshot[:, 0], pipeline, held, lost + short


def _positive(x: Tensor) -> Tensor:
    """max(x, 0) with a slope of a half at 0, where whole units so often land."""
    return (x + tf.abs(x)) / 2
