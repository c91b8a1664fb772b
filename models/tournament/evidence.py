"""Whether one candidate's lead over another is more than noise."""

import numpy as np
from scipy.special import stdtrit

from restock.models.numerics.arrays import Floats

FEW = 5


def margin_of_error(gain: Floats, confidence: float) -> float:
    """One-sided, on the total of `gain` (period, item).

    Items share shocks and periods share stock, so the error is measured both across items and
    across blocks of time, and the wider stands.
    """
    gain = gain[np.abs(gain).any(1).argmax() :]
    most = 6 if gain.shape[1] >= FEW else 4  # a few items' stock runs in long, slow cycles
    blocks = np.array([block.sum() for block in np.array_split(gain.sum(1), min(max(len(gain), 1), most))])
    groups = [blocks, gain.sum(0)] if gain.shape[1] >= FEW else [blocks]
    if len(blocks) < 2:
        return np.inf
    return max(float(stdtrit(len(g) - 1, confidence) * np.sqrt(len(g) * g.var(ddof=1))) for g in groups)


def winner(costs: Floats, holder: int, confidence: float | None = None) -> int:
    """The cheapest of `costs` (candidate, period, item) that beats the holder beyond noise, else the holder."""
    totals = costs.sum((1, 2))
    # The more challengers there are, the likelier it is that one leads by luck.
    confidence = confidence or 1 - 0.1 / max(len(costs), 2)
    for challenger in np.argsort(totals, kind="stable"):
        lead = totals[holder] - totals[challenger]
        if lead > max(margin_of_error(costs[holder] - costs[challenger], confidence), 1e-3 * totals[holder]):
            return int(challenger)
    return holder
