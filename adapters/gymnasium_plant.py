"""Serves a Gymnasium environment to `process_plant`, step by step."""

import argparse
from typing import Any

import gymnasium
import numpy as np
from atg_protocol import Connection
from gymnasium import spaces
from numpy.typing import NDArray


def names(given: list[str] | None, stem: str, count: int) -> list[str]:
    if given is None:
        return [stem] if count == 1 else [f"{stem}{number + 1}" for number in range(count)]
    if len(given) != count:
        raise SystemExit(f"{' '.join(given)} are {len(given)} names, but the environment has {count} such numbers")
    return given


def nearest_action(space: spaces.Space[Any], wanted: NDArray[np.float64]) -> tuple[Any, list[float]]:
    """The action nearest to `wanted`, and its numbers. A discrete choice is one number, its index."""
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        count = space.n if isinstance(space, spaces.Discrete) else space.nvec
        choice = np.clip(np.rint(wanted).reshape(space.shape or ()), space.start, space.start + count - 1)
        return choice.astype(space.dtype), choice.ravel().tolist()
    box = spaces.flatten_space(space)
    if not isinstance(box, spaces.Box):
        raise SystemExit(f"the action space {space} has no fixed number of numbers")
    numbers = np.clip(wanted, box.low, box.high).astype(box.dtype)
    return spaces.unflatten(space, numbers), numbers.tolist()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("environment", help="an id such as Pendulum-v1, or module:id")
    parser.add_argument("--dt", type=float, help="the sample time (default: the environment's own, else 1)")
    parser.add_argument("--inputs", nargs="+", help="names for the action (default: u, or u1 u2 ...)")
    parser.add_argument("--observations", nargs="+", help="names for the observation (default: y, or y1 y2 ...)")
    parser.add_argument("--outputs", nargs="+", help="the observations to track (default: all of them)")
    options = parser.parse_args()

    connection = Connection()
    # The reference decides how long an experiment is, so the environment's time limit is lifted.
    with gymnasium.make(options.environment, max_episode_steps=-1) as env:
        discrete = isinstance(env.action_space, spaces.Discrete | spaces.MultiDiscrete)
        width = int(np.prod(env.action_space.shape or ())) if discrete else spaces.flatdim(env.action_space)
        inputs = names(options.inputs, "u", width)
        states = names(options.observations, "y", spaces.flatdim(env.observation_space))
        outputs = options.outputs or states
        tracked = [states.index(name) for name in outputs]
        dt = options.dt or getattr(env.unwrapped, "dt", None) or getattr(env.unwrapped, "tau", 1)

        for request in connection.requests("step", float(dt), inputs=inputs, outputs=outputs, states=states):
            if request["type"] == "reset":
                observation, reply = env.reset(seed=request["seed"])[0], {}
            else:
                action, applied = nearest_action(env.action_space, np.array(request["inputs"]))
                observation, _, terminated, truncated, _ = env.step(action)
                reply = {"inputs": applied, "done": bool(terminated or truncated)}
            seen = np.asarray(spaces.flatten(env.observation_space, observation), dtype=float)
            connection.send({"outputs": seen[tracked].tolist(), "states": seen.tolist(), **reply})


if __name__ == "__main__":
    main()
