"""An ATCN forecaster and a policy head, trained as one network through a differentiable simulator."""

from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from restock.models.demand.distribution import DemandDistribution
from restock.models.inventory.differentiable_step import step
from restock.models.inventory.items import Items, overage, protection_interval, usual_lot
from restock.models.inventory.levels import late_margin
from restock.models.inventory.scenario import DecisionContext
from restock.models.numerics.arrays import Flags, Floats, mean_observed
from restock.models.numerics.neural import Layers, Rebuilt, Tensor, descend, keras, tf
from restock.models.policies.base import CAUTION, SHORT_SIGHTED, BaseStock, Policy

PATCHES, PATCH, FORECASTS, HEAD = 12, 4, 4, 14
WINDOW = PATCHES * PATCH
CHECKED_EVERY = 25
LONGEST = 40
"""Items whose lead time plus review is more periods than this, or that have a shelf life, are left out."""


class Network:
    def __init__(self, seed: int) -> None:
        layers = Layers(seed)
        sequence, about = keras.Input((PATCHES, 2 * PATCH)), keras.Input((3,))
        hidden = layers.dense(16)(keras.ops.concatenate([layers.atcn(sequence, 12), about], -1))
        self.forecaster = keras.Model(
            [sequence, about], layers.output(2)(keras.ops.concatenate([hidden, about], -1))
        )
        state = keras.Input((HEAD,))
        self.head = keras.Model(
            state, layers.output(1)(layers.dense(32, "elu")(layers.dense(32, "elu")(state)))
        )
        self.variables = self.forecaster.trainable_variables + self.head.trainable_variables

    def forecast(self, windows: Tensor, periods: Tensor) -> tuple[Tensor, Tensor]:
        """Demand's mean and variance per period over the next `periods`, from windows with NaN for gaps."""
        seen = tf.cast(~tf.math.is_nan(windows), tf.float32)
        units = tf.where(seen > 0, windows, 0.0)
        count = tf.reduce_sum(seen, 1, keepdims=True) + 1e-6
        # The floor is for a window with no sales, whose gradients would overflow.
        level = tf.maximum((tf.reduce_sum(units, 1, keepdims=True) + 1e-3) / (count + 1e-3), 0.01)
        spread = tf.reduce_sum(seen * (units - level) ** 2, 1, keepdims=True) / count + 0.01 * level**2
        sequence = tf.stack([seen * (tf.math.log1p(units / level) - 0.69), 1 - seen], -1)
        about = tf.math.log(tf.concat([level, spread / level, periods[:, None]], 1))
        out = self.forecaster([tf.reshape(sequence, (-1, PATCHES, 2 * PATCH)), about])
        moments = tf.concat([level, spread], 1) * tf.exp(tf.clip_by_value(out, -4.0, 4.0))
        return moments[:, 0], moments[:, 1]

    def order_quantity(
        self, item: dict[str, Tensor], net: Tensor, pipeline: Tensor, rate: Tensor, variance: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Units wanted, which may be negative, and the unit in which the head thinks."""
        periods = item["lead"] + item["review"]
        unit, slots = tf.sqrt(variance * periods), tf.range(pipeline.shape[1], dtype=tf.float32)
        ahead = tf.floor(item["lead"])[:, None] - slots  # periods by which each slot precedes today's order
        coming = tf.reduce_sum(pipeline * tf.cast(ahead > -item["review"][:, None], tf.float32), 1)
        # The worst shortfall before the order arrives: under lost sales, that demand never draws on it.
        used = rate[:, None] * (slots + item["lead"][:, None] % 1)
        lacking = used - net[:, None] - tf.cumsum(pipeline, 1, exclusive=True)
        lost = tf.reduce_max(tf.where(ahead >= 0, lacking, -1e9), 1)
        gap = rate * periods - net - coming - tf.nn.relu(lost) * (1 - item["backorders"])
        last = [tf.reduce_sum(tf.where(ahead == k, pipeline - rate[:, None], 0.0), 1) for k in (1, 2, 3)]
        in_units = [
            gap,
            lost,
            net - rate,
            *last,
            rate,
            item["cycle"],
            item["pack"],
            net + coming - rate * periods,
        ]
        facts = [
            item["odds"] / 3,
            tf.math.log1p(item["lead"]),
            tf.math.log(item["review"]),
            item["backorders"],
        ]
        safety = self.head(tf.stack([tf.asinh(x / unit) for x in in_units] + facts, 1))[:, 0]
        return gap + unit * (safety + 0.4 * item["odds"]), unit


def _facts(items: Items, rate: Floats, caution: Any = 1.0) -> dict[str, Floats]:
    cycle = (usual_lot(items, rate) - rate * items["review"] - items["pack"]).clip(0)
    facts = {name: items[name] for name in ("lead", "review", "backorders", "decay", "pack", "underage")}
    facts |= {"keep": overage(items) / items["review"], "cycle": cycle}
    facts["odds"] = np.log((items["underage"] * caution / overage(items)).clip(0.05, 2000))
    return {name: values.astype(np.float32) for name, values in facts.items()}


def _order(wanted: Tensor, unit: Tensor, item: dict[str, Tensor], rounded: Tensor) -> Tensor:
    """Whole packs and economic lots going forward, and a smooth likeness of them for the gradient."""
    packs = tf.where(rounded, tf.round(wanted / (item["pack"] + 1e-12)) * item["pack"], wanted)
    hard = tf.where(packs > 0, packs + item["cycle"], 0.0)
    # A lot that switched on more steeply would multiply the gradient in every period, until it overflowed.
    lot = item["cycle"] * tf.sigmoid(2 * wanted / tf.maximum(unit, item["cycle"] / 2))
    soft = tf.nn.softplus(8 * wanted / unit) * unit / 8 + lot
    return soft + tf.stop_gradient(hard - soft)


class _Referee:
    """Early stopping for the forecaster, which can learn a short history by heart while the head is still learning."""

    def __init__(
        self, network: Network, history: Floats, known: int, cover: Floats, random: np.random.Generator
    ) -> None:
        """It judges by demand from column `known` on, which training does not see."""
        slots = int(cover.max()) + 1
        rows = random.integers(0, len(history), 4096)
        starts = random.integers(known - 1, history.shape[1], 4096) + 1
        padded = np.pad(history, ((0, 0), (WINDOW, slots)), constant_values=np.nan)
        series = padded[rows[:, None], starts[:, None] + np.arange(WINDOW + slots)].astype(np.float32)
        selling = (series[:, :WINDOW] > 0).any(1)
        series, cover = series[selling], cover[rows[selling]].astype(np.float32)

        def miss() -> Tensor:
            rate, variance = (x[:, None] for x in network.forecast(series[:, :WINDOW], tf.constant(cover)))
            return _forecast_loss(series[:, None, WINDOW:], cover, rate, variance, 1.0)

        self.miss, self.forecaster = tf.function(miss, autograph=False), network.forecaster
        self.least, self.best = self.miss(), self.forecaster.get_weights()

    def check(self) -> None:
        """Keep what was learned since the last check only if it forecasts no worse."""
        if (miss := self.miss()) > self.least:
            self.forecaster.set_weights(self.best)
        else:
            self.least, self.best = miss, self.forecaster.get_weights()


class Hybrid(Policy, Rebuilt):
    """The loss is forecast loss + `beta` x inventory cost. With `beta` 0, its forecast goes to `base_stock`."""

    parameter_grid: ClassVar = [(caution,) for caution in CAUTION]
    longest_lot: ClassVar = SHORT_SIGHTED
    follows_forecast: ClassVar = False

    def __init__(self, beta: float = 1.0, updates: int = 2500, batch: int = 256) -> None:
        self.beta, self.updates, self.batch = beta, updates, batch

    def learn(self, now: DecisionContext, history: Floats, seed: int) -> None:
        self.weights: list[Floats] = []
        lanes = np.flatnonzero(_applies(now.items) & (np.sum(history > 0, 1) > 1))
        if not len(lanes):
            return
        items, history = now.items[lanes], history[lanes]
        slots = int(protection_interval(items).max()) + 1
        stride = -(-(slots + 16) // FORECASTS)
        periods, network, random = FORECASTS * stride, Network(seed), np.random.default_rng(seed)
        known = history.shape[1] - history.shape[1] // 5
        referee = _Referee(network, history, known, protection_interval(items), random)
        padded = np.pad(history[:, :known], ((0, 0), (WINDOW, periods + slots + 1)), constant_values=np.nan)
        launch = np.argmax(history > 0, 1).clip(max=known - 1)

        def loss(series: Tensor, luck: Tensor, item: dict[str, Tensor]) -> Tensor:
            cover = item["lead"] + item["review"]
            windows = tf.signal.frame(series[:, : WINDOW + periods - stride], WINDOW, stride)
            moments = network.forecast(tf.reshape(windows, (-1, WINDOW)), tf.repeat(cover, FORECASTS))
            rate, variance = (tf.reshape(x, (-1, FORECASTS)) for x in moments)
            future = series[:, WINDOW:]
            error = _forecast_loss(
                tf.signal.frame(future, slots, stride)[:, :FORECASTS],
                cover,
                rate,
                variance,
                tf.stop_gradient(variance),
            )
            return (
                error + self.beta * _rollout(network, item, future[:, :periods], luck, rate, variance, slots)
                if self.beta
                else error
            )

        learned = network.variables if self.beta else network.forecaster.trainable_variables
        update, curve = descend(learned, loss, self.updates, 1e-2), []
        for turn in range(self.updates):
            rows = random.integers(0, len(items), self.batch)
            latest = np.maximum(known - periods, (launch[rows] + known) // 2)
            starts = random.integers(launch[rows] + 1, np.maximum(latest, launch[rows] + 1) + 1)
            series = padded[rows[:, None], starts[:, None] + np.arange(WINDOW + periods + slots)].astype(
                np.float32
            )
            facts = _facts(items[rows], mean_observed(series[:, :WINDOW], otherwise=0))
            curve.append(update(series, random.random(self.batch, np.float32), facts))
            if (self.updates - 1 - turn) % CHECKED_EVERY == 0:
                referee.check()
        self.weights = [variable.numpy() for variable in network.variables]
        self.curve = np.array([part.mean() for part in np.array_split(np.array(curve), 30)])

    @cached_property
    def _network(self) -> tuple[Any, Any]:
        network = Network(0)
        for variable, weight in zip(network.variables, self.weights, strict=True):
            variable.assign(weight)
        return tf.function(network.forecast, autograph=False, reduce_retracing=True), network.order_quantity

    def order_quantity(self, now: DecisionContext, parameters: Floats) -> Floats:
        items, state, distribution = now.items, now.state, now.distribution
        if not self.weights:
            return np.full(len(items), np.nan)
        rows, first, lanes = np.unique(distribution.rows, return_index=True, return_inverse=True)
        recent = distribution.recent[rows, -WINDOW:]
        windows = np.pad(recent, ((0, 0), (WINDOW - recent.shape[1], 0)), constant_values=np.nan).astype(
            np.float32
        )
        forecast, order_quantity = self._network
        rate, variance = (
            x.numpy()[lanes] for x in forecast(windows, protection_interval(items)[first].astype(np.float32))
        )
        if self.beta:
            facts = _facts(items, rate, parameters[0])
            stock = (x.astype(np.float32) for x in (state.on_hand, state.pipeline))
            units, unit = order_quantity(facts, *stock, rate, variance)
            units += late_margin(items, distribution).astype(np.float32)  # the twin delivers when due
            wanted = _order(units, unit, facts, items["pack"] > 0).numpy() - 1e-3 * items["pack"]
        else:
            own = DecisionContext(
                now.period, items, state, DemandDistribution.steady(rate, variance, distribution.counts)
            )
            wanted = BaseStock().order_quantity(own, np.stack([parameters[0], np.full(len(items), np.inf)]))
        return np.where(
            _applies(items) & (distribution.rate > 0) & (np.sum(windows > 0, 1) > 0)[lanes], wanted, np.nan
        )


def _applies(items: Items) -> Flags:
    return np.asarray((protection_interval(items) <= LONGEST) & (items["life"] == 0))


def _forecast_loss(future: Tensor, cover: Tensor, rate: Tensor, variance: Tensor, unit: Tensor) -> Tensor:
    """Gaussian likelihood of the demand observed in each protection interval, with a heavy tail for wild misses."""
    counted = ~tf.math.is_nan(future) & (tf.range(future.shape[-1], dtype=tf.float32) < cover[:, None, None])
    count = tf.reduce_sum(tf.cast(counted, tf.float32), -1)
    miss = (tf.reduce_sum(tf.where(counted, future, 0.0), -1) - rate * count) ** 2 / (
        variance * tf.maximum(count, 1)
    )
    spread = tf.math.log(variance / unit)
    return tf.reduce_mean(tf.where(count > 0, 25 * tf.math.log1p(miss / 50) + spread / 2, 0.0))


def _rollout(
    network: Network,
    item: dict[str, Tensor],
    demand: Tensor,
    luck: Tensor,
    rate: Tensor,
    variance: Tensor,
    slots: int,
) -> Tensor:
    """Mean cost per period, over what a good policy would pay, from a random running start."""
    periods, usual = demand.shape[1], tf.stop_gradient(rate[:, 0])
    unit = tf.stop_gradient(tf.sqrt(variance[:, 0] * (item["lead"] + item["review"])))
    places = tf.range(slots, dtype=tf.float32)

    def whole(units: Tensor) -> Tensor:
        return tf.where(item["pack"] > 0, tf.round(units), units)

    pipeline = whole(usual)[:, None] * tf.cast(
        (places > 0) & (places < tf.floor(item["lead"])[:, None]), tf.float32
    )
    scored = ~tf.math.is_nan(demand) & (tf.range(periods, dtype=tf.float32) >= item["lead"][:, None])

    def one_period(state: tuple[Tensor, ...], now: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        (net, pipeline, _), (t, units, mean, spread) = state, now
        # Rounding to fine packs would leave training dithering between two of them.
        wanted, scale = network.order_quantity(item, net, pipeline, mean, spread)
        order = _order(wanted, scale, item, item["pack"] > 2 * scale) * tf.cast(
            t % item["review"] == 0, tf.float32
        )
        net, pipeline, held, missed = step(item, net, pipeline, order, units)
        return net, pipeline, item["keep"] * held + item["underage"] * missed

    by_period = [tf.where(tf.math.is_nan(demand), usual[:, None], demand)]
    by_period += [tf.repeat(x, periods // FORECASTS, 1) for x in (rate, variance)]
    start = (whole(usual + luck * (2 * unit + item["cycle"])), pipeline, 0 * usual)
    paid = tf.scan(one_period, (tf.range(periods, dtype=tf.float32), *map(tf.transpose, by_period)), start)[2]
    fair = item["keep"] * (unit * (1 + tf.nn.relu(item["odds"]) / 3) + item["cycle"] + 0.1 * item["pack"])
    return tf.reduce_mean(
        tf.where(scored, tf.math.asinh(tf.transpose(paid) / fair[:, None] / 300) * 300, 0.0)
    )
