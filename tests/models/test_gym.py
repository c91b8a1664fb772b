import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import restock.gym

NAME = "restock/Inventory-v0"


def test_the_default_environment_passes_the_checker_and_truncates():
    env = gymnasium.make(NAME)
    check_env(env.unwrapped)
    env.reset(seed=0)
    ends = [env.step(5)[2:4] for _ in range(200)]
    assert ends == [(False, False)] * 199 + [(False, True)]


def test_a_capped_base_stock_rule_earns_its_exact_cost_in_the_vector_environment():
    envs = gymnasium.make_vec(NAME, 2000)
    seen, rewards = envs.reset(seed=0)[0], []
    for _ in range(200):
        seen, reward, _, overage, _ = envs.step((17 - seen[:, :-1].sum(1)).clip(0, 5).astype(int))
        rewards.append(reward)
    assert -np.mean(rewards[20:]) == pytest.approx(4.4057, rel=0.01)
    assert overage.all() and not envs.step(envs.action_space.sample())[1].any()


def test_history_and_random_lead_times():
    items = restock.gym.make_items(holding=1, shortage=4)
    env = gymnasium.make(
        NAME, items=items, history=np.arange(30.0), periods=30, lead_chances=[0, 0.5, 0, 0.5]
    )
    env.reset(seed=0)
    steps = [env.step(1) for _ in range(30)]
    assert [step[4]["demand"] for step in steps] == list(range(30))
    assert len({tuple(step[0][2:-1]) for step in steps[5:]}) > 2
