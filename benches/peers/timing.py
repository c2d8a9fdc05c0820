"""How every peer is timed. The same as `benches/library.rs`."""

import json
import sys
import time
from collections.abc import Callable

Work = Callable[[], object]

LEAST_RUNS, LEAST_SECONDS = 3, 1.0


def fastest(work: Work) -> float:
    """The seconds of the fastest run, after a first one that compiles."""
    work()
    times: list[float] = []
    while len(times) < LEAST_RUNS or sum(times) < LEAST_SECONDS:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def main(*workloads: Callable[..., Work]) -> None:
    """Takes a workload's name and its sizes as JSON from the command line, and prints its seconds."""
    prepare = next(workload for workload in workloads if workload.__name__ == sys.argv[1])
    print(fastest(prepare(**json.loads(sys.argv[2]))))
