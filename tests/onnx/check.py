"""Runs each NAME.onnx in a folder on ONNX Runtime: against atg's own results, which NAME.c carries as its test
vectors, and against that C file on random inputs and on jumps. Its outputs must keep the limits that the C file states."""

import ctypes
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray

Array = NDArray[np.float64]
TOLERANCE = 1e-5


def table(source: str, name: str) -> Array:
    """One of the arrays in the C file's self-test."""
    (numbers,) = re.findall(rf"static const \w+ {name}\[\] = {{(.*?)}};", source, re.DOTALL)
    return np.array([float(number) for number in numbers.split(",") if number.strip()])


def run_onnx(session: onnxruntime.InferenceSession, inputs: Array) -> Array:
    """A row for each step: its status and its outputs."""
    state, rows = np.zeros(session.get_inputs()[1].shape), []
    for row in inputs:
        outputs, status, state = session.run(["outputs", "status", "next_state"], {"inputs": row, "state": state})
        rows.append(np.r_[status, outputs])
    return np.array(rows)


def run_c(source: Path, inputs: Array, outputs: int, state_size: int) -> Array:
    """The same from the C file."""
    built = source.with_suffix(".so")
    subprocess.run(["cc", "-std=c99", "-O2", "-shared", "-fPIC", source, "-lm", "-o", built], check=True)
    library, state, rows = ctypes.CDLL(str(built)), np.zeros(state_size), np.zeros((len(inputs), 1 + outputs))
    library[f"{source.stem}_init"](state.ctypes)
    for given, row in zip(inputs, rows, strict=True):
        row[0] = library[f"{source.stem}_step"](state.ctypes, given.ctypes, row[1:].ctypes)
    return rows


def check_limits(source: str, outputs: Array) -> None:
    """From rest at the first outputs, no difference of them may leave its range."""
    (dt,) = re.findall(r"_DT (\S+) /\*", source)
    for channel, stated in enumerate(re.findall(r"\*   outputs\[\d+\] = (.*)", source)):
        for name, low, high in re.findall(r"(\w+) in \[(\S+), (\S+)\]", stated):
            order = ["value", "velocity", "acceleration", "jerk"].index(name)
            rates = np.diff(np.pad(outputs[:, channel], (3, 0), "edge"), order) / float(dt) ** order
            assert float(low) * (1 + 1e-8) <= rates.min() and rates.max() <= float(high) * (1 + 1e-8), name


def jumps(inputs: Array) -> Array:
    """Windows of a desired signal that rests, and then jumps between random levels."""
    generator, width = np.random.default_rng(1), inputs.shape[1]
    levels = generator.normal(np.nanmean(inputs), 5 * np.nanstd(inputs), 12)
    signal = np.repeat(levels, np.r_[2 * width, generator.integers(1, 100, 11)])
    return np.lib.stride_tricks.sliding_window_view(signal, width).copy()


def largest_gap(path: Path) -> float:
    onnx.checker.check_model(path, full_check=True)
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    source = path.with_suffix(".c").read_text()
    statuses = table(source, "statuses")
    inputs = table(source, "inputs")[:-1].reshape(len(statuses), -1)
    expected = np.c_[statuses, table(source, "expected").reshape(len(statuses), -1)]
    assert len(json.loads(session.get_modelmeta().custom_metadata_map["inputs"])) == inputs.shape[1]

    random = np.random.default_rng(0).normal(np.nanmean(inputs, 0), 3 * np.nanstd(inputs, 0), (300, inputs.shape[1]))
    found, wanted = run_onnx(session, inputs), expected
    for given in (random, jumps(inputs)):
        from_c = run_c(path.with_suffix(".c"), given, expected.shape[1] - 1, session.get_inputs()[1].shape[0])
        found, wanted = np.r_[found, run_onnx(session, given)], np.r_[wanted, from_c]
    check_limits(source, found[-len(given) :, 1:])
    return float(np.max(np.abs(found - wanted) / np.maximum(1, np.abs(wanted))))


def main(folder: Path) -> int:
    gaps = {path.stem: largest_gap(path) for path in sorted(folder.resolve().glob("*.onnx"))}
    for name, gap in gaps.items():
        print(f"{name:12} differs by {gap:.1e}")
    return 0 if gaps and all(gap < TOLERANCE for gap in gaps.values()) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
