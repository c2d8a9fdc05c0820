"""An environment with every kind of action, which observes the action that it was given."""

import gymnasium
import numpy as np
from gymnasium import spaces


class Echo(gymnasium.Env):
    observation_space = spaces.Box(-9, 9, (6,), np.float64)
    action_space = spaces.Tuple(
        [
            spaces.MultiBinary(2),
            spaces.Box(-5, 5, (1,), np.int32),
            spaces.Discrete(3, start=-1),
            spaces.Dict(gear=spaces.MultiDiscrete([4]), throttle=spaces.Box(0, 1, (1,), np.float64)),
        ]
    )

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple:
        super().reset(seed=seed)
        return np.zeros(6), {}

    def step(self, action: tuple) -> tuple:
        assert self.action_space.contains(action), action
        return np.hstack([*action[:3], *action[3].values()]).astype(float), 0.0, False, False, {}


class Switch(Echo):
    observation_space = spaces.Box(0, 1, (1,), np.float64)
    action_space = spaces.MultiBinary(1)

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple:
        return super().reset(seed=seed)[0][:1], {}

    def step(self, action: np.ndarray) -> tuple:
        return action.astype(float), 0.0, False, False, {}


gymnasium.register("Echo-v0", Echo, max_episode_steps=3)
gymnasium.register("Switch-v0", Switch)
