"""The workloads of `benches/networks.rs` in JAX. The paper's network uses the code that is written for it alone."""

from collections.abc import Callable
from itertools import pairwise

import jax
import jax.numpy as jnp
import numpy as np
import paper
import timing
from jax import lax
from paper import F32, Array, Tree
from timing import Work

PAPER = [3, 10, 10, 1]
RNG = np.random.default_rng(0)

Layers = list[tuple[Array, Array]]


def ready(function: Callable[..., Tree], *arguments: Tree) -> Work:
    """A call on arguments that are already JAX's, which waits for its result."""
    placed = jax.device_put(arguments)
    return lambda: jax.block_until_ready(function(*placed))


def table(rows: int, widths: list[int]) -> Array:
    """Rows of inputs and then targets."""
    x, count = RNG.uniform(-1, 1, (rows, widths[0])), widths[0]
    targets = [np.sin(3 * x[:, j % count]) * x[:, (j + 1) % count] + x[:, (j + 2) % count] for j in range(widths[-1])]
    return np.c_[x, np.transpose(targets)]


def initial(widths: list[int], members: int) -> Layers:
    return [
        (F32((6 / (a + b)) ** 0.5) * RNG.uniform(-1, 1, (members, b, a)).astype(F32), np.zeros((members, b, 1), F32))
        for a, b in pairwise(widths)
    ]


def single(widths: list[int], dtype: type) -> Layers:
    return [(w[0].astype(dtype), b[0].astype(dtype)) for w, b in initial(widths, 1)]


def units(layers: Layers, z: Array) -> list[Array]:
    """The inputs, each hidden layer and the outputs, each as (width, rows)."""
    values = [z]
    for w, b in layers[:-1]:
        values.append(jnp.tanh(w @ values[-1] + b))
    return [*values, layers[-1][0] @ values[-1] + layers[-1][1]]


def jacobian(layers: Layers, z: Array) -> tuple[Array, Array]:
    """The one output, and its derivatives as (parameters, rows)."""
    *values, out = units(layers, z)
    delta, blocks = jnp.ones_like(out), list[Array]()
    for (w, _), below in zip(reversed(layers), reversed(values), strict=True):
        blocks = [(delta[:, None] * below[None]).reshape(-1, z.shape[1]), delta, *blocks]
        delta = (w.T @ delta) * (1 - below**2)
    return out[0], jnp.concatenate(blocks)


def unflatten(p: Array, widths: list[int]) -> Layers:
    parts = jnp.split(p, np.cumsum([size for a, b in pairwise(widths) for size in (a * b, b)]))
    return [(parts[2 * i].reshape(b, a), parts[2 * i + 1][:, None]) for i, (a, b) in enumerate(pairwise(widths))]


def study() -> Work:
    return lambda: [paper.Study(method).run() for method in ("M1", "M2", "M3", "M4")]


def adam(widths: list[int], members: int, batch: int, steps: int, rows: int) -> Work:
    """The batches are drawn beforehand, and not timed."""
    data, picks = table(rows, widths).astype(F32), RNG.integers(0, rows, (steps, members, batch), np.uint32)
    if widths == PAPER:
        return ready(paper.adam, paper.initial(RNG, members), data, picks, None)

    def loss(layers: Layers, part: Array) -> Array:
        return jnp.mean((units(layers, part[: widths[0]])[-1] - part[widths[0] :]) ** 2)

    def train(layers: Layers, data: Array, picks: Array) -> Layers:
        def step(carry: Tree, given: Tree) -> Tree:
            (p, m, v), (index, rate, debias) = carry, given
            g = jax.vmap(jax.grad(loss))(p, data.at[index].get(mode="promise_in_bounds").mT)
            m = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, m, g)
            v = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, v, g)
            p = jax.tree.map(lambda p, m, v: p - 0.01 * rate * debias * m / (jnp.sqrt(v) + 1e-8), p, m, v)
            return (p, m, v), None

        zero = jax.tree.map(jnp.zeros_like, layers)
        return lax.scan(step, (layers, zero, zero), (picks, *paper.schedule(steps)))[0][0]

    return ready(jax.jit(train), initial(widths, members), data, picks)


def marquardt(widths: list[int], rows: int, iterations: int) -> Work:
    """The damping starts at 1e-3, and is divided by 5 after a step that gains and multiplied by 4 after one that loses."""
    ridge = 1e-8

    def derivatives(p: Array, z: Array) -> tuple[Array, Array]:
        return paper.jacobian(p, z) if widths == PAPER else jacobian(unflatten(p, widths), z)

    def train(start: Array, z: Array, target: Array) -> Array:
        def iterate(_: Array, carry: Tree) -> Tree:
            p, damping = carry
            out, j = derivatives(p, z)
            r = out - target
            gram, slope, now = j @ j.T / rows, j @ r / rows + ridge * p, jnp.mean(r * r) + ridge * p @ p

            def attempt(state: Tree) -> Tree:
                damping = state[1]
                factor = jax.scipy.linalg.cho_factor(gram + (damping + ridge) * jnp.eye(len(p)))
                q = p - jax.scipy.linalg.cho_solve(factor, slope)
                gains = jnp.mean((derivatives(q, z)[0] - target) ** 2) + ridge * q @ q < now
                damping = jnp.clip(jnp.where(gains, damping / 5, damping * 4), 1e-14, 1e6)
                return jnp.where(gains, q, p), damping, gains, state[3] + 1

            return lax.while_loop(lambda state: ~state[2] & (state[3] < 12), attempt, (p, damping, False, 0))[:2]

        return lax.fori_loop(0, iterations, iterate, (start, jnp.asarray(1e-3)))[0]

    data, start = table(rows, widths), np.concatenate([part.ravel() for part in jax.tree.leaves(single(widths, float))])
    return ready(jax.jit(train), start, data[:, :-1].T, data[:, -1])


def fisher(widths: list[int], rows: int, queries: int) -> Work:
    """Forms the matrix from `rows`, factorises it, and gives the variances of `queries`. Both go in blocks."""
    data = table(rows, widths).reshape(max(rows // 1333, 1), -1, widths[0] + 1)
    z = table(queries, widths)[:, :-1].T
    if widths == PAPER and queries <= 10_000:
        p = paper.initial(RNG, 1)[0]
        return ready(lambda p, data, z: paper.fisher(p, *paper.information(p, data, len(data)), z), p, data, z)

    def variances(layers: Layers, data: Array, blocks: Array) -> Array:
        def add(sums: Tree, block: Array) -> Tree:
            out, j = jacobian(layers, block[:, :-1].T)
            return (sums[0] + j @ j.T, sums[1] + jnp.sum((out - block[:, -1]) ** 2)), None

        size = sum(part.size for part in jax.tree.leaves(layers))
        gram, squares = lax.scan(add, (jnp.zeros((size, size)), 0.0), data)[0]
        root = paper.inverse_root(gram, squares / (2 * rows))
        return lax.map(lambda z: jnp.sum((root @ jacobian(layers, z)[1]) ** 2, 0), blocks)

    return ready(jax.jit(variances), single(widths, float), data, np.stack(np.split(z, max(queries // 1000, 1), 1)))


def bagging(widths: list[int], members: int, queries: int) -> Work:
    z = table(queries, widths)[:, : widths[0]].T.astype(F32)
    if widths == PAPER:
        return ready(paper.bagging, paper.initial(RNG, members), z)

    def variances(layers: Layers, z: Array) -> Array:
        return lax.map(lambda member: units(member, z)[-1], layers).var(0, ddof=1)

    return ready(jax.jit(variances), initial(widths, members), z)


def dropout(widths: list[int], passes: int, queries: int) -> Work:
    z = table(queries, widths)[:, : widths[0]].T.astype(F32)
    if widths == PAPER:
        return ready(paper.dropout, paper.initial(RNG, 1)[0], RNG.random((passes, 2, paper.H)) >= 0.05, z)

    def variances(layers: Layers, masks: list[Array], z: Array) -> Array:
        _, first, *_, centre = units(layers, z)

        def one(sums: Tree, masks: list[Array]) -> Tree:
            d = units([(w * mask, b) for (w, b), mask in zip(layers[1:], masks, strict=True)], first)[-1] - centre
            return (sums[0] + d, sums[1] + d * d), None

        s1, s2 = lax.scan(one, (0 * centre, 0 * centre), masks)[0]
        return s2 / passes - (s1 / passes) ** 2

    masks = [(RNG.random((passes, width)) >= 0.05).astype(F32) / F32(0.95) for width in widths[1:-1]]
    return ready(jax.jit(variances), single(widths, F32), masks, z)


def track(members: int, signals: int, steps: int) -> Work:
    return ready(paper.track, paper.initial(RNG, members), paper.scale(), paper.test_signals(signals, steps))


if __name__ == "__main__":
    timing.main(study, adam, marquardt, fisher, bagging, dropout, track)
