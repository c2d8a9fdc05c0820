"""The workloads of `benches/splines.rs` in SciPy and Clarabel."""

from math import perm

import clarabel
import numpy as np
import timing
from scipy import sparse
from scipy.interpolate import make_interp_spline
from timing import Work

TERMS = 8
# So few leak by about a percent between them, but they are the peer's fastest usable setting.
SAMPLES_PER_SEGMENT = 12


def spline(segments: int) -> Work:
    """Minimum snap on three axes, from rest to rest."""
    times, points = np.arange(segments + 1.0), np.random.default_rng(0).random((segments + 1, 3))
    rest = [(order, np.zeros(3)) for order in (1, 2, 3)]
    return lambda: make_interp_spline(times, points, k=7, bc_type=(rest, rest))


def limited_spline() -> Work:
    """Five segments under sampled limits. Building the matrices is left out of the time."""
    points, span, segments = [0, 3, -2, 4, 1, 0], 4.0, 5

    def row(segment: int, place: float, order: int) -> np.ndarray:
        out = np.zeros((segments, TERMS))
        out[segment] = [perm(n, order) * place ** max(n - order, 0) for n in range(TERMS)]
        return out.ravel()

    equal = [(row(k, s, 0), points[k + s]) for k in range(segments) for s in (0, 1)]
    equal += [(row(k, 1, d) - row(k + 1, 0, d), 0) for k in range(segments - 1) for d in (1, 2, 3)]
    equal += [(row(k, s, d), 0) for k, s in ((0, 0), (segments - 1, 1)) for d in (1, 2, 3)]
    below = [
        (sign * row(k, s, d), limit * span**d)
        for k in range(segments)
        for s in np.linspace(0, 1, SAMPLES_PER_SEGMENT)
        for d, limit in ((1, 2.2), (2, 2.6))
        for sign in (1, -1)
    ]
    snap = np.array([[perm(i, 4) * perm(j, 4) / max(i + j - 7, 1) for j in range(TERMS)] for i in range(TERMS)])
    cost = sparse.triu(sparse.block_diag([snap / span**7] * segments), format="csc")
    cost.eliminate_zeros()
    matrix = sparse.csc_matrix(np.array([line for line, _ in [*equal, *below]]))
    bounds = np.array([bound for _, bound in [*equal, *below]], float)
    cones = [clarabel.ZeroConeT(len(equal)), clarabel.NonnegativeConeT(len(below))]
    settings = clarabel.DefaultSettings()
    settings.verbose = False

    def solve() -> None:
        solution = clarabel.DefaultSolver(cost, np.zeros(segments * TERMS), matrix, bounds, cones, settings).solve()
        if str(solution.status) != "Solved":
            raise RuntimeError(f"Clarabel stopped with {solution.status}")

    return solve


if __name__ == "__main__":
    timing.main(spline, limited_spline)
