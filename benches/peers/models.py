"""The workloads of `benches/models.rs` in fastcan, and the mountain car in Gymnasium."""

import gymnasium
import numpy as np
import timing
from fastcan.narx import NARX, make_narx
from timing import Work


def columns(file: str) -> tuple[np.ndarray, np.ndarray]:
    table = np.genfromtxt(file, delimiter=",", names=True)
    return np.array(table["u"])[:, None], np.array(table["y"])


def fitted(u: np.ndarray, y: np.ndarray) -> NARX:
    return make_narx(u, y, n_terms_to_select=30, max_delay=5, poly_degree=3, verbose=0).fit(u, y)


def choose_terms(file: str) -> Work:
    u, y = columns(file)
    return lambda: fitted(u, y)


def free_run(file: str) -> Work:
    u, y = columns(file)
    model = fitted(u, y)
    return lambda: model.predict(u, y_init=y[:5])


def mountain_car(steps: int) -> Work:
    environment, force = gymnasium.make("MountainCarContinuous-v0").unwrapped, np.array([0.1])
    environment.reset(seed=0)
    return lambda: [environment.step(force) for _ in range(steps)]


if __name__ == "__main__":
    timing.main(choose_terms, free_run, mountain_car)
