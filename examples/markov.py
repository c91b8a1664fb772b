"""An order-up-to rule as a Markov reward process: its transitions, rewards, values and long-run states.

python examples/markov.py [markov.png]
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
from scipy.stats import poisson

from restock.gym import make_items
from restock.models.inventory.markov import Process, Space
from restock.models.inventory.simulator import HELD, SHORT

CAPACITY, HOLDING, SHORTAGE, DISCOUNT = 2, 1, 10, 0.9
ITEM = make_items(holding=HOLDING, shortage=SHORTAGE, lead=1)


def process(mean: float, level: int) -> Process:
    return Process.of(Space(ITEM, level), poisson.pmf(range(30), mean), lambda state: level - state.on_hand)


# The textbook's state is (a on hand, b arriving), and it charges holding on a. The simulator sees
# a + b, and charges the same units at the end of the period before.
states = [(a, b) for a in range(CAPACITY + 1) for b in range(CAPACITY + 1 - a)]
figure, (matrix, values, levels) = plt.subplots(1, 3, figsize=(13, 4), layout="constrained")
for mean in (2, 1):
    rule = process(mean, CAPACITY)
    rewards = [-HOLDING * a - SHORTAGE * rule.ledger[a + b, SHORT] for a, b in states]
    shifted = process(mean, CAPACITY)
    shifted.rewards[:] = -DISCOUNT * HOLDING * rule.ledger[:, HELD] - SHORTAGE * rule.ledger[:, SHORT]
    worth = [shifted.value(DISCOUNT)[a + b] - HOLDING * a for a, b in states]
    print(f"Mean demand {mean}\n  (a, b) {states}\n  R {np.round(rewards, 4)}\n  V {np.round(worth, 4)}")
    print(f"  long-run share of periods with 0, 1, 2 units to sell: {rule.stationary().round(4)}")
    values.plot(list(map(str, states)), worth, "os"[mean - 1], label=f"mean demand {mean}")
    levels.plot([process(mean, level).average_cost() for level in range(11)], "os"[mean - 1] + "-")

chances = process(2, CAPACITY).transitions.toarray()
matrix.imshow(chances, cmap="Blues", vmin=0, vmax=1.3)
for (row, column), chance in np.ndenumerate(chances):
    matrix.text(column, row, f"{chance:.3f}", ha="center")
matrix.set(
    title="Transitions, mean demand 2",
    xlabel="units next period",
    ylabel="units now",
    xticks=range(3),
    yticks=range(3),
)
values.set(title="Value of each state", xlabel="(on hand, arriving)")
values.legend()
levels.set(title="Exact long-run cost per period", xlabel="order-up-to level")
figure.savefig(sys.argv[1] if sys.argv[1:] else "markov.png")
