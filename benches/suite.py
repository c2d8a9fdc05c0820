"""The tables of docs/learning.md: the defaults against the baselines, on each plant of pipelines/suite.atg."""

import argparse
import json
import subprocess
from statistics import correlation, median
from typing import Any

PLANTS = ["paper", "pendulum", "arm", "quadrotor", "delayed_servo", "creeping_stage"]

Reports = dict[str, Any]


def sweep(atg: str, seeds: str, **settings: object) -> list[Reports]:
    """The reports of each seed that ran to its end."""
    options = [part for name, value in settings.items() for part in ("--set", f"{name}={value}")]
    command = [atg, "run", "pipelines/suite.atg", "--no-cache", "--json", "--seeds", seeds, *options]
    done = subprocess.run(command, capture_output=True, text=True, check=settings["method"] != "m2")
    return [run["reports"] for run in json.loads(done.stdout or '{"runs": []}')["runs"] if run.get("reports")]


def error(runs: list[Reports], episode: int) -> float:
    return float(median(run["rms"][episode - 1] for run in runs)) if runs else float("inf")


def ranks(values: list[float]) -> list[int]:
    return [sorted(values).index(value) for value in values]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--atg", default="target/release/atg")
    parser.add_argument("--seeds", default="100..120")
    parser.add_argument("--episodes", type=int, default=10)
    parser.add_argument("--no-paper", action="store_true", help="leave out the paper's method")
    parser.add_argument("plants", nargs="*", default=PLANTS)
    options = parser.parse_args()

    print(
        "| Plant | Noise | No model | M2 | Default | Worst seed | After 3: default | Random splines | Multisines "
        "| Ratio | Coverage | Correlation |\n|---|---|" + "---:|" * 10
    )
    for name, noisy in ((name, noisy) for name in options.plants for noisy in ("false", "true")):
        default, splines, multisines, paper = (
            sweep(options.atg, options.seeds, name=name, noisy=noisy, method=method, episodes=count) if count else []
            for method, count in [
                ("default", options.episodes),
                ("random_splines", 3),
                ("multisines", 3),
                ("m2", 0 if options.no_paper else options.episodes),
            ]
        )
        early = [error(runs, 3) for runs in (default, splines, multisines)]
        errors = [
            median(run["without_network"] for run in default),
            error(paper, options.episodes),
            error(default, options.episodes),
            max(run["rms"][-1] for run in default),
            *early,
        ]
        at_three = ([run[report][2] for run in default] for report in ("uncertainty", "rms"))
        cells = [name, "yes" if noisy == "true" else "no", *(f"{value:.2g}" for value in errors)]
        cells += [f"{early[0] / min(early[1:]):.2f}", f"{median(run['coverage'] for run in default):.0%}"]
        cells += [f"{correlation(*map(ranks, at_three)):.2f}"]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
