"""Sorting, running sums and selection, against PyTorch on the same data in the same run.

Each result is checked against PyTorch's, and a wrong one ends the run with status 1.
"""

import argparse
import functools
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

import phalanx as px

# Of a running sum, relative to its largest value in float64.
TOLERANCE = 1e-5
CALLS, ROUNDS = 5, 5


@dataclass(frozen=True)
class Case:
    name: str
    shape: tuple[int, ...]
    ours: Callable[[Any], Any]
    theirs: Callable[[Any], Any]
    exact: bool = True


def cases() -> list[Case]:
    def sort(*shape: int) -> Case:
        return Case("sort", shape, px.sort, lambda x: torch.sort(x, stable=True).values)

    def argsort(*shape: int) -> Case:
        return Case("argsort", shape, px.argsort, lambda x: torch.sort(x, stable=True).indices)

    def scan(*shape: int, axis: int = -1) -> Case:
        ours = functools.partial(px.cumulative_sum, axis=axis)
        return Case(f"cumulative_sum, axis {axis}", shape, ours, lambda x: torch.cumsum(x, axis), exact=False)

    return [
        sort(-1),
        argsort(-1),
        argsort(-1, 16),
        argsort(-1, 128),
        argsort(-1, 4096),
        argsort(-1, 65536),
        scan(-1),
        scan(-1, 16),
        scan(-1, 1024),
        scan(-1, 65536),
        scan(-1, 4096, axis=0),
        Case("x[x > 0]", (-1,), lambda x: x[x > 0], lambda x: x[x > 0]),
    ]


def seconds(call: Callable[[], object], wait: Callable[[], object]) -> float:
    times = []
    for _ in range(ROUNDS):
        wait()
        start = time.perf_counter()
        for _ in range(CALLS):
            call()
        wait()
        times.append((time.perf_counter() - start) / CALLS)
    return statistics.median(times)


def is_right(case: Case, x: Any, tensor: Any) -> bool:
    actual = torch.from_numpy(np.asarray(case.ours(x))).to(tensor.device)
    if case.exact:
        return bool(torch.equal(actual, case.theirs(tensor)))
    expected = case.theirs(tensor.double())
    return bool((actual - expected).abs().max() <= TOLERANCE * expected.abs().max())


def measure(case: Case, flat: px.Array, flat_tensor: Any) -> bool:
    x, tensor = px.reshape(flat, case.shape), flat_tensor.reshape(case.shape)
    right = is_right(case, x, tensor)
    case.theirs(tensor)
    ours = seconds(lambda: px.eval(case.ours(x)), lambda: px.synchronize(x.device))
    theirs = seconds(lambda: case.theirs(tensor), torch.cuda.synchronize if tensor.is_cuda else lambda: None)
    ratio = f"{ours / theirs:.2f}" if right else "WRONG"
    print(f"| {case.name} | {x.shape} | {ours * 1e6:,.0f} | {theirs * 1e6:,.0f} | {ratio} |", flush=True)
    return right


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--device", default="cuda", help="Phalanx's; PyTorch uses CUDA unless this is the CPU"
    )
    parser.add_argument("--power", type=int, default=26, choices=range(16, 31), help="of 2: the elements")
    arguments = parser.parse_args()
    device = px.Device(arguments.device)
    host = np.random.default_rng(0).standard_normal(1 << arguments.power, dtype=np.float32)
    x = px.asarray(host, device=device)
    tensor = torch.from_numpy(host).to("cpu" if device.accelerator == px.Accelerator.CPU else "cuda")
    print(f"float32 on {device.name} ({device}), PyTorch {torch.__version__}\n")
    print("| operation | shape | Phalanx, µs | PyTorch, µs | ratio |\n|---|---|---|---|---|")
    verdicts = [measure(case, x, tensor) for case in cases()]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
