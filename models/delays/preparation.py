"""Imputing, capping, scaling and encoding, fitted on training rows only."""

import numpy as np
from scipy.special import logit

from restock.models.delays.orders import Inputs, Orders
from restock.models.numerics.arrays import Floats, Ints, Keyed, find, ratio

RARE, WIDE, FOLDS, PRIOR_LINES = 3, 12, 10, 10
BINS = (0.02, 0.1, 0.3, 0.5, 0.7, 0.85, 0.93, 0.97, 0.99, 0.997)


def late_rates(codes: Ints, late: Floats, order: Ints) -> tuple[Keyed, Floats]:
    """Each category's late rate, drawn toward the overall rate; and each line's, from other orders alone."""
    kinds, kind = np.unique(codes, return_inverse=True)
    cell, usual = kind * FOLDS + order % FOLDS, (late.sum() + 0.5) / (len(late) + 1)
    lates, lines = (np.bincount(cell, each, len(kinds) * FOLDS) for each in (late, None))
    all_lates = lates.reshape(-1, FOLDS).sum(1) + PRIOR_LINES * usual
    all_lines = lines.reshape(-1, FOLDS).sum(1) + PRIOR_LINES
    return Keyed(kinds, all_lates / all_lines), (all_lates[kind] - lates[cell]) / (
        all_lines[kind] - lines[cell]
    )


class Preparation:
    def __init__(self, orders: Orders) -> None:
        numbers, late = orders.numbers, orders.late
        self.usual = (late.sum() + 0.5) / (len(late) + 1)
        self.medians = np.nanmedian(np.where(np.isnan(numbers).all(0), 0, numbers), 0)
        filled = np.where(np.isnan(numbers), self.medians, numbers)
        self.outlying, self.caps = filled.mean(0) + 3 * filled.std(0), np.quantile(filled, 0.99, axis=0)
        capped = np.where(filled > self.outlying, self.caps, filled)
        self.low, self.range = capped.min(0), np.ptp(capped, axis=0)
        self.edges = [np.unique(np.quantile(column, BINS)) for column in filled.T]
        self.gappy = self._blanks(orders).any(0)
        counted = [np.unique(column, return_counts=True) for column in orders.codes.T]
        self.modes = np.array([kinds[(counts * (kinds != 0)).argmax()] for kinds, counts in counted])
        codes = np.where(orders.codes == 0, self.modes, orders.codes)
        counted = [np.unique(column, return_counts=True) for column in codes.T]
        self.counts = [
            Keyed(kinds[counts >= RARE], counts[counts >= RARE] * 1.0) for kinds, counts in counted
        ]
        self.wide = np.flatnonzero([len(each.keys) > WIDE for each in self.counts])
        self.rates = [late_rates(codes[:, k], late, orders.order)[0] for k in self.wide]
        self.lane_rates = late_rates(orders.lane, late, orders.order)[0]

    @staticmethod
    def _blanks(orders: Orders) -> Floats:
        return np.hstack([np.isnan(orders.numbers), orders.codes == 0])

    def apply(self, orders: Orders, training: bool = False) -> Inputs:
        """In `training`, no line's rates hold its own order's outcome, or the models would lean on them."""
        filled = np.where(np.isnan(orders.numbers), self.medians, orders.numbers)
        scaled = ratio(np.where(filled > self.outlying, self.caps, filled) - self.low, self.range, 0).clip(
            0, 1
        )
        raw = np.where(orders.codes == 0, self.modes, orders.codes)
        codes = [find(each.keys, column) + 1 for each, column in zip(self.counts, raw.T, strict=True)]
        bins = [np.searchsorted(edges, column) for edges, column in zip(self.edges, filled.T, strict=True)]
        starts = np.cumsum(
            [0, *(len(each.keys) + 1 for each in self.counts), *(len(e) + 1 for e in self.edges)]
        )

        def rate(fitted: Keyed, column: Ints) -> Floats:
            return (
                late_rates(column, orders.late, orders.order)[1]
                if training
                else fitted.get(column, self.usual)
            )

        rates, counts = np.empty((2, len(orders), len(self.wide)), np.float32)
        for place, (k, fitted) in enumerate(zip(self.wide, self.rates, strict=True)):
            rates[:, place] = logit(rate(fitted, raw[:, k])) - logit(self.usual)
            counts[:, place] = self.counts[k].get(raw[:, k], 0)
        so_far = (orders.tally[:, 0] + PRIOR_LINES * self.usual) / (orders.tally[:, 1] + PRIOR_LINES)
        return Inputs(
            orders,
            np.hstack([scaled, self._blanks(orders)[:, self.gappy]]).astype(np.float32),
            np.stack(codes, 1),
            self.wide,
            rates,
            counts,
            (np.stack(codes + bins, 1) + starts[:-1]).astype(np.int32),
            int(starts[-1]),
            so_far if orders.record.shape[1] else rate(self.lane_rates, orders.lane),
        )
