"""Serves a Gymnasium environment to `process_plant`, step by step."""

import argparse
import itertools
import math
import sys
from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np
from atg_protocol import Connection
from gymnasium import spaces
from numpy.typing import ArrayLike


def names(given: list[str] | None, stem: str, count: int) -> list[str]:
    if given is None:
        return [stem] if count == 1 else [f"{stem}{number + 1}" for number in range(count)]
    if len(given) != count:
        raise SystemExit(f"{' '.join(given)} are {len(given)} names, but the environment has {count} such numbers")
    return given


def nearest_action(space: spaces.Space[Any], wanted: Iterator[float], applied: list[float]) -> object:
    """The action nearest to the next numbers of `wanted`. Adds its own to `applied`; a discrete choice is its index."""
    if isinstance(space, spaces.Tuple):
        return tuple(nearest_action(part, wanted, applied) for part in space.spaces)
    if isinstance(space, spaces.Dict):
        return {key: nearest_action(part, wanted, applied) for key, part in space.spaces.items()}
    low: ArrayLike
    high: ArrayLike
    if isinstance(space, spaces.Box):
        low, high = space.low, space.high
    elif isinstance(space, spaces.Discrete):
        low, high = space.start, space.start + space.n - 1
    elif isinstance(space, spaces.MultiDiscrete):
        low, high = space.start, space.start + space.nvec - 1
    elif isinstance(space, spaces.MultiBinary):
        low, high = 0, 1
    else:
        raise SystemExit(f"the action space {space} has no fixed number of numbers")
    shape = space.shape or ()
    numbers = np.fromiter(wanted, float, math.prod(shape)).reshape(shape)
    if not np.issubdtype(space.dtype, np.floating):
        numbers = np.rint(numbers)
    action = np.clip(numbers, low, high).astype(space.dtype)
    applied.extend(map(float, action.ravel()))
    return action


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("environment", help="an id such as Pendulum-v1, or module:id")
    parser.add_argument("--dt", type=float, help="the sample time (default: the environment's own, else 1)")
    parser.add_argument("--inputs", nargs="+", help="names for the action (default: u, or u1 u2 ...)")
    parser.add_argument("--observations", nargs="+", help="names for the observation (default: y, or y1 y2 ...)")
    parser.add_argument("--outputs", nargs="+", help="the observations to track (default: all of them)")
    options = parser.parse_args()

    connection = Connection()
    # The reference decides how long an experiment is, so the time limit is put out of reach: 0.29 cannot lift it.
    with gymnasium.make(options.environment, max_episode_steps=sys.maxsize) as env:
        idle: list[float] = []
        nearest_action(env.action_space, itertools.repeat(0.0), idle)
        inputs = names(options.inputs, "u", len(idle))
        states = names(options.observations, "y", spaces.flatdim(env.observation_space))
        outputs = options.outputs or states
        tracked = [states.index(name) for name in outputs]
        dt = options.dt or getattr(env.unwrapped, "dt", None) or getattr(env.unwrapped, "tau", 1)

        for request in connection.requests("step", float(dt), inputs=inputs, outputs=outputs, states=states):
            if request["type"] == "reset":
                observation, reply = env.reset(seed=request["seed"])[0], {}
            else:
                applied: list[float] = []
                action = nearest_action(env.action_space, iter(request["inputs"]), applied)
                observation, _, terminated, truncated, _ = env.step(action)
                reply = {"inputs": applied, "done": bool(terminated or truncated)}
            seen = np.asarray(spaces.flatten(env.observation_space, observation), dtype=float)
            connection.send({"outputs": seen[tracked].tolist(), "states": seen.tolist(), **reply})


if __name__ == "__main__":
    main()
