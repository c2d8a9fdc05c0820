"""Section VI-B of Zhou & Schoellig in JAX, written for the paper's 3-10-10-1 network alone.

Training and sampling run in f32, the plant and the Fisher matrix in f64. Shapes are padded, so each kernel compiles
once.
"""

import functools
import math
from typing import Any, NamedTuple

import clarabel
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from scipy import sparse

jax.config.update("jax_enable_x64", True)

Array = Any  # NumPy's or JAX's
Tree = Any  # nested tuples of those
F32 = np.float32
DT, H, P = 0.015, 10, 161
EPISODES, SECONDS, STEPS, BATCH = 10, 20.0, 2000, 64
LOWEST, HIGHEST, VELOCITY, ACCELERATION = -8.0, 20.0, 12.0, 12.0


class Scale(NamedTuple):
    """z = w (xi - mu), and u = u0 + su net(z)."""

    w: Array
    mu: Array
    u0: float
    su: float

    def __call__(self, xi: Array) -> Array:
        return self.w @ (xi - self.mu[:, None])


def advance(x: Array, u: Array) -> tuple[Array, Array]:
    """Plant (16): the next state and its output."""
    x = jnp.stack([x[1], -0.15 * x[0] + 0.8 * x[1] + u])
    return x, -0.2 * x[0] + 0.5 * x[1]


def candidates() -> Array:
    axes = np.linspace(-5, 15, 41), np.linspace(-6, 6, 9), np.linspace(-6, 6, 3)
    y, v, a = (axis.ravel() for axis in np.meshgrid(*axes, indexing="ij"))
    return np.stack([(y - 0.5 * v * DT / 0.3) / 0.3, (y - 0.2 * v * DT / 0.3) / 0.3, y + v * DT + a * DT**2])


def scale() -> Scale:
    grid = candidates()
    return Scale(np.diag(2 / np.ptp(grid, axis=1)), grid.mean(1), 5.0, 10.0)


def test_signals(count: int = 10, steps: int = 3333) -> Array:
    """A column for each."""
    rng = np.random.default_rng([0, 1])
    a, b = rng.uniform(0, 5, (2, count)), rng.uniform(5, 50, (2, count))
    t = 2 * np.pi * DT * np.arange(1, steps + 1)[:, None]
    return a[0] * np.sin(t / b[0]) - a[1] * np.cos(t / b[1]) + a[1]


def initial(rng: np.random.Generator, members: int) -> Array:
    """Glorot's weights and zero biases, flat: w1 b1 w2 b2 w3 b3."""
    bound = np.repeat([(6 / 13) ** 0.5, 0, (6 / 20) ** 0.5, 0, (6 / 11) ** 0.5, 0], [30, H, 100, H, H, 1])
    return (rng.uniform(-1, 1, (members, P)) * bound).astype(F32)


def layers(p: Array, z: Array, m1: Array = 1.0, m2: Array = 1.0) -> tuple[Array, Array, Array]:
    """z is (3, rows), and m1 and m2 are dropout's masks."""
    h1 = jnp.tanh(p[:30].reshape(H, 3) @ z + p[30:40, None])
    h2 = jnp.tanh(p[40:140].reshape(H, H) @ (h1 * m1) + p[140:150, None])
    return h1, h2, p[150:160] @ (h2 * m2) + p[160]


def net(p: Array, z: Array, m1: Array = 1.0, m2: Array = 1.0) -> Array:
    return layers(p, z, m1, m2)[2]


def jacobian(p: Array, z: Array) -> tuple[Array, Array]:
    """The outputs, and their derivatives as (P, rows)."""

    def outer(a: Array, b: Array) -> Array:
        return (a[:, None] * b[None]).reshape(-1, z.shape[1])

    h1, h2, out = layers(p, z)
    d2 = p[150:160, None] * (1 - h2**2)
    d1 = (p[40:140].reshape(H, H).T @ d2) * (1 - h1**2)
    return out, jnp.concatenate([outer(d1, z), d1, outer(d2, h1), d2, h2, jnp.ones_like(out)[None]])


def schedule(steps: int) -> tuple[Array, Array]:
    """Each step's share of the first rate, and Adam's correction of its bias."""
    t = np.arange(1, steps + 1)
    rate = 0.01 + 0.495 * (1 + np.cos(np.pi * (t - 1) / steps))
    return rate.astype(F32), (np.sqrt(1 - 0.999**t) / (1 - 0.9**t)).astype(F32)


@jax.jit
def adam(params: Array, data: Array, rows: Array, keep: Array | None) -> Array:
    """params is (members, P), data (N, 4), rows (steps, members, batch) and keep (steps, 2, H, batch)."""

    def step(carry: Tree, given: Tree) -> Tree:
        (p, m, v), (index, mask, rate, debias) = carry, given
        masks = () if mask is None else tuple(mask.astype(F32) / F32(0.95))

        def loss(q: Array, batch: Array) -> Array:
            return jnp.mean((net(q, batch[:, :3].T, *masks) - batch[:, 3]) ** 2)

        g = jax.vmap(jax.grad(loss))(p, data.at[index].get(mode="promise_in_bounds"))
        m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g * g
        return (p - 0.01 * rate * (debias * m / (jnp.sqrt(v) + 1e-8)), m, v), None

    zero = jnp.zeros_like(params)
    return lax.scan(step, (params, zero, zero), (rows, keep, *schedule(len(rows))))[0][0]


@jax.jit
def information(p: Array, data: Array, count: Array) -> tuple[Array, Array]:
    """J'J and S^2 over the first `count` episodes of data, which is (episodes, rows, 4)."""

    def add(episode: Array, sums: Tree) -> Tree:
        out, j = jacobian(p.astype(float), data[episode, :, :3].T)
        return sums[0] + j @ j.T, sums[1] + jnp.sum((out - data[episode, :, 3]) ** 2)

    gram, squares = lax.fori_loop(0, count, add, (jnp.zeros((P, P)), jnp.zeros(())))
    return gram, squares / (2 * count * data.shape[1])


def inverse_root(gram: Array, s2: Array) -> Array:
    eye = jnp.eye(len(gram))
    factor = jnp.linalg.cholesky(gram / s2 + (1 + 1e-14 * jnp.trace(gram) / s2) * eye)
    return jax.scipy.linalg.solve_triangular(factor, eye, lower=True)


@jax.jit
def fisher(p: Array, gram: Array, s2: Array, z: Array) -> tuple[Array, Array]:
    out, j = jacobian(p.astype(float), z)
    return out, jnp.sum((inverse_root(gram, s2) @ j) ** 2, 0)


@jax.jit
def bagging(params: Array, z: Array) -> tuple[Array, Array]:
    out = lax.map(lambda p: net(p, z), params)
    return out.mean(0), out.var(0, ddof=1)


@jax.jit
def dropout(p: Array, keep: Array, z: Array) -> tuple[Array, Array]:
    """One mask a pass, shared by all rows and folded into the weights."""
    h1, _, centre = layers(p, z)

    def one(sums: Tree, m: Array) -> Tree:
        h2 = jnp.tanh((p[40:140].reshape(H, H) * m[0]) @ h1 + p[140:150, None])
        d = (p[150:160] * m[1]) @ h2 + p[160] - centre
        return (sums[0] + d, sums[1] + d * d), None

    s1, s2 = lax.scan(one, (0 * centre, 0 * centre), keep.astype(F32) / F32(0.95))[0]
    return centre + s1 / len(keep), s2 / len(keep) - (s1 / len(keep)) ** 2


@jax.jit
def simulate(u: Array) -> Array:
    """Rows of x1(k), x2(k), y(k+1) and u(k), from rest."""

    def step(x: Array, now: Array) -> Tree:
        following, y = advance(x, now)
        return following, jnp.stack([x[0], x[1], y, now])

    return lax.scan(step, jnp.zeros(2), u)[1]


@jax.jit
def track(params: Array, s: Scale, desired: Array) -> Array:
    """The closed loop's RMS error on each column of desired, which holds y(k+1)."""

    def step(carry: Tree, wanted: Array) -> Tree:
        x, squares = carry
        z = s(jnp.concatenate([x, wanted[None]])).astype(params.dtype)
        x, y = advance(x, s.u0 + s.su * jax.vmap(net, (0, None))(params, z).mean(0))
        return (x, squares + (y - wanted) ** 2), None

    count = desired.shape[1]
    return jnp.sqrt(lax.scan(step, (jnp.zeros((2, count)), jnp.zeros(count)), desired)[0][1] / len(desired))


def basis(tau: Array, order: int) -> Array:
    n = np.arange(8)
    return np.array([math.perm(k, order) for k in n]) * np.asarray(tau, float)[..., None] ** np.maximum(n - order, 0)


@functools.cache
def spline_program(segments: int) -> tuple[Any, Any, int]:
    """Degree 7, C3, at rest at both ends, with bounds at 12 samples a segment."""
    eye, following = np.eye(segments), np.eye(segments, k=1)
    n, d = np.arange(8), basis(1.0, 4)
    cost = np.outer(d, d) / np.maximum(n[:, None] + n - 7, 1)
    equal = [np.kron(eye, basis(0.0, 0)), np.kron(eye, basis(1.0, 0))]
    for order in (1, 2, 3):
        start, end = basis(0.0, order), basis(1.0, order)
        joints = np.kron(eye[:-1], end) - np.kron(following[:-1], start)
        equal += [joints, np.kron(eye[:1], start), np.kron(eye[-1:], end)]
    places = (np.arange(12) + 0.5) / 12
    below = [sign * np.kron(eye, basis(places, order)) for order in range(3) for sign in (1, -1)]
    matrix = sparse.csc_matrix(np.vstack(equal + below))
    return sparse.triu(np.kron(eye, cost / 1e4), format="csc"), matrix, sum(map(len, equal))


def minimum_snap(waypoints: Array) -> Array:
    """Eq. (15) through 0, the waypoints and 0. They shrink by a tenth while it is infeasible."""
    segments, steps = len(waypoints) + 1, round(SECONDS / DT)
    (cost, matrix, equalities), span = spline_program(segments), SECONDS / segments
    limits = np.repeat([HIGHEST, -LOWEST, *[VELOCITY * span] * 2, *[ACCELERATION * span**2] * 2], 12 * segments)
    knots = np.r_[0, np.clip(waypoints, LOWEST, HIGHEST), 0]
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    cones = [clarabel.ZeroConeT(equalities), clarabel.NonnegativeConeT(len(limits))]
    for _ in range(50):
        bounds = np.r_[knots[:-1], knots[1:], np.zeros(equalities - 2 * segments), limits]
        solution = clarabel.DefaultSolver(cost, np.zeros(8 * segments), matrix, bounds, cones, settings).solve()
        if str(solution.status) in ("Solved", "AlmostSolved"):
            index, tau = np.divmod(np.arange(steps) * segments / steps, 1)
            return np.sum(basis(tau, 0) * np.reshape(solution.x, (-1, 8))[index.astype(int)], 1)
        knots = 0.9 * knots
    raise RuntimeError("no feasible spline")


class Study:
    """Algorithm 1 by one method: M1 sinusoids, M2 Fisher, M3 bagging or M4 dropout."""

    def __init__(self, method: str) -> None:
        self.method, self.rng = method, np.random.default_rng([0, 0])
        self.t = DT * np.arange(round(SECONDS / DT))
        self.data = np.zeros((EPISODES, len(self.t), 4))
        self.scale, self.grid = scale(), candidates()
        self.params = initial(self.rng, 20 if method == "M3" else 1)

    def train(self, count: int) -> None:
        rows = self.rng.integers(0, count * len(self.t), (STEPS, len(self.params), BATCH), np.uint32)
        keep = self.rng.random((STEPS, 2, H, BATCH), F32) >= 0.05 if self.method == "M4" else None
        self.params = np.asarray(adam(self.params, self.data.reshape(-1, 4).astype(F32), rows, keep))

    def predict(self, count: int) -> tuple[Array, Array]:
        p, z = self.params[0], self.scale(self.grid)
        if self.method == "M3":
            return bagging(self.params, z.astype(F32))
        if self.method == "M4":
            return dropout(p, self.rng.random((300, 2, H)) >= 0.05, z.astype(F32))
        return fisher(p, *information(p, self.data, count), z)

    def plan(self, count: int) -> Array:
        if self.method == "M1":
            hertz = np.linspace(0.02, 0.2, EPISODES - 1)[count - 1]
            return (1 + 4.5 * count / (EPISODES - 1)) * np.sin(2 * np.pi * hertz * self.t)
        mean, variance = map(np.asarray, self.predict(count))
        top = np.argsort(-variance)[:4]
        return minimum_snap(self.scale.u0 + self.scale.su * self.rng.normal(mean[top], 2 * np.sqrt(variance[top])))

    def run(self) -> list[float]:
        """The RMS error after each episode."""
        desired, errors = test_signals(), []
        for episode in range(EPISODES):
            raw = np.asarray(simulate(self.plan(episode) if episode else np.sin(np.pi * self.t / 10)))
            self.data[episode] = np.c_[self.scale(raw[:, :3].T).T, (raw[:, 3] - self.scale.u0) / self.scale.su]
            self.train(episode + 1)
            errors.append(float(np.mean(np.asarray(track(self.params[:5], self.scale, desired)))))
        return errors
