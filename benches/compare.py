"""The rows of docs/performance.md. Each side of a row runs in a process of its own, held to one core."""

import argparse
import itertools
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

PAPER, ODD, LARGE = [3, 10, 10, 1], [5, 37, 19, 1], [21, 256, 256, 7]
PLANTS = ["delay_chain", "car", "mountain_car", "pendulum", "arm", "quadrotor", "delayed_servo", "creeping_stage"]
STUDY = ["run", "pipelines/paper_study.atg", "--no-cache", "--json"]

Timer = Callable[[], float]


@dataclass
class Row:
    work: str
    own: Timer
    peer: str
    other: Timer
    wanted: float
    """The least ratio of the peer's time to atg's."""


@dataclass
class Timers:
    atg: str
    library: str

    def on_cores(self, command: list[str], cores: int) -> str:
        chosen = sorted(os.sched_getaffinity(0))[:cores]
        pinned = ["taskset", "-c", ",".join(map(str, chosen)), *command]
        return subprocess.run(pinned, check=True, capture_output=True, text=True).stdout

    def own(self, name: str, cores: int = 1, /, **sizes: object) -> Timer:
        return lambda: float(self.on_cores([self.library, name, json.dumps(sizes)], cores))

    def python(self, script: str, name: str, **sizes: object) -> Timer:
        command = [sys.executable, f"benches/peers/{script}.py", name, json.dumps(sizes)]
        return lambda: float(self.on_cores(command, 1))

    def process(self, arguments: list[str], cores: int = 1) -> Timer:
        def once() -> float:
            start = time.perf_counter()
            self.on_cores([self.atg, *arguments], cores)
            return time.perf_counter() - start

        return lambda: min(once() for _ in range(5))

    def both(self, work: str, peer: str, wanted: float, script: str, name: str, **sizes: object) -> Row:
        return Row(work, self.own(name, 1, **sizes), peer, self.python(script, name, **sizes), wanted)


def shape(widths: list[int]) -> str:
    return "-".join(map(str, widths))


def networks(timers: Timers) -> Iterator[Row]:
    def jax(work: str, wanted: float, name: str, **sizes: object) -> Row:
        return timers.both(work, "JAX", wanted, "networks", name, **sizes)

    yield Row("the paper study, whole process", timers.process(STUDY), "JAX", timers.python("networks", "study"), 3)
    for widths, members, batch, steps, rows, wanted in [
        (PAPER, 20, 64, 2000, 13330, 2.5),
        (PAPER, 1, 64, 2000, 13330, 4),
        (PAPER, 200, 64, 200, 13330, 2),
        (PAPER, 1, 1, 5000, 13330, 2),
        (PAPER, 1, 4096, 200, 1_000_000, 2),
        (ODD, 7, 50, 500, 5000, 2),
        (LARGE, 1, 256, 100, 20000, 2),
    ]:
        work = f"Adam, {shape(widths)}, {members} × batch {batch}, {steps} steps"
        yield jax(work, wanted, "adam", widths=widths, members=members, batch=batch, steps=steps, rows=rows)
    for widths, rows in [(PAPER, 2000), (ODD, 3001)]:
        work = f"Levenberg–Marquardt, {shape(widths)}, {rows} rows, 10 iterations"
        yield jax(work, 2, "marquardt", widths=widths, rows=rows, iterations=10)
    for widths, rows, queries in [(PAPER, 13330, 1107), (PAPER, 1333, 1_000_000), (ODD, 3999, 5000)]:
        work = f"Fisher, {shape(widths)}, {rows} rows, {queries} variances"
        yield jax(work, 2, "fisher", widths=widths, rows=rows, queries=queries)
    for widths, members, queries in [(PAPER, 20, 1107), (ODD, 200, 5001), (LARGE, 5, 10000)]:
        work = f"bagging, {shape(widths)}, {members} members, {queries} variances"
        yield jax(work, 2, "bagging", widths=widths, members=members, queries=queries)
    for widths, passes, queries in [(PAPER, 300, 1107), (ODD, 50, 5001)]:
        work = f"dropout, {shape(widths)}, {passes} passes, {queries} variances"
        yield jax(work, 2, "dropout", widths=widths, passes=passes, queries=queries)
    for members, signals, wanted in [(1, 10, 5), (5, 10, 5), (1, 1, 2), (1, 200, 2)]:
        work = f"closed-loop tracking, {members} × {shape(PAPER)}, {signals} × 3333 steps"
        yield jax(work, wanted, "track", members=members, signals=signals, steps=3333)


def signals_and_plants(timers: Timers) -> Iterator[Row]:
    yield timers.both("spline of 5 segments, active limits", "Clarabel", 3, "splines", "limited_spline")
    for segments, wanted in [(100, 2), (100_000, 1)]:
        yield timers.both(
            f"spline of {segments} segments, 3 axes", "SciPy", wanted, "splines", "spline", segments=segments
        )
    yield Row(
        "spline of 1000 segments, active limits", timers.own("long_spline", segments=1000), "0.5 s", lambda: 0.5, 1
    )
    for plant in PLANTS:
        own, native = (timers.own("plant", 1, name=plant, steps=50_000, native=native) for native in (False, True))
        yield Row(f"std/{plant}, 50000 steps", own, "plain Rust", native, 1 / 3)
        if plant == "mountain_car":
            yield Row(
                "std/mountain_car, 50000 steps", own, "Gymnasium", timers.python("models", plant, steps=50_000), 30
            )


def models(timers: Timers, file: str) -> Iterator[Row]:
    yield timers.both("choosing and fitting 30 cubic terms", "fastcan", 10, "models", "choose_terms", file=file)
    yield timers.both("their free run", "fastcan", 50, "models", "free_run", file=file)


def scaling(timers: Timers) -> Iterator[Row]:
    yield Row("the paper study on two threads", timers.process(STUDY, 2), "one thread", timers.process(STUDY), 1.7)
    for work, name, sizes in [
        ("one large Adam fit", "adam", {"widths": LARGE, "members": 1, "batch": 4096, "steps": 20, "rows": 20000}),
        ("one large Levenberg–Marquardt fit", "marquardt", {"widths": ODD, "rows": 20000, "iterations": 3}),
    ]:
        two, one = (timers.own(name, cores, **sizes) for cores in (2, 1))
        yield Row(f"{work} on two threads", two, "one thread", one, 1.7)
    for file in ("pipelines/suite.atg", "pipelines/paper_study.atg", "pipelines/figures/figure4.atg"):
        yield Row(f"atg check {file}", timers.process(["check", file]), "20 ms", lambda: 0.02, 1)
    # A weight takes one multiply-add forward, one for its gradient and, beyond the first layer, one backward.
    for widths, members, batch, steps in [(PAPER, 20, 64, 2000), (LARGE, 1, 256, 100)]:
        layers = [a * b for a, b in itertools.pairwise(widths)]
        peak = timers.own("fused_peak", operations=(3 * sum(layers) - layers[0]) * members * batch * steps)
        own = timers.own("adam", widths=widths, members=members, batch=batch, steps=steps, rows=13330)
        yield Row(f"Adam, {shape(widths)}", own, "the core's peak FMA rate", peak, 0)


def seconds(value: float) -> str:
    return f"{value:.3g} s" if value >= 1 else f"{1e3 * value:.3g} ms"


def main() -> None:
    parser = argparse.ArgumentParser(prog="benches/run", description=__doc__)
    parser.add_argument("--atg", required=True, help=argparse.SUPPRESS)
    parser.add_argument("--library", required=True, help=argparse.SUPPRESS)
    parser.add_argument("--avx2", action="store_true", help="hold atg and JAX to AVX2")
    parser.add_argument(
        "--log", type=Path, help="a CSV of the columns u and y, such as Silverbox's, to race fastcan on"
    )
    parser.add_argument("only", nargs="*", help="time only the rows that contain one of these words")
    options = parser.parse_args()
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", PYTHONDONTWRITEBYTECODE="1")
    os.environ["XLA_FLAGS"] = "--xla_cpu_max_isa=AVX2" if options.avx2 else "--xla_cpu_prefer_vector_width=512"
    if options.avx2:
        os.environ["ATG_SIMD"] = "avx2"

    timers = Timers(options.atg, options.library)
    rows = [*networks(timers), *signals_and_plants(timers), *scaling(timers)]
    rows += models(timers, str(options.log.resolve())) if options.log else []
    print("| Work | atg | Against | Its time | Ratio | Target |\n|---|---:|---|---:|---:|---|")
    for row in rows:
        if not options.only or any(word in row.work for word in options.only):
            own, other = row.own(), row.other()
            target = f"{row.wanted:.2g}{'' if other / own >= row.wanted else ', **missed**'}" if row.wanted else ""
            print(
                f"| {row.work} | {seconds(own)} | {row.peer} | {seconds(other)} | {other / own:.3g} | {target} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
