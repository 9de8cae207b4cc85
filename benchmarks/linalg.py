"""Times linear algebra beside PyTorch in one run, and checks each result by its residual.

Exits with 1 if a result is wrong. Without PyTorch, it times Phalanx alone.
"""

import argparse
import importlib
import importlib.util
import json
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import phalanx as px

Host = NDArray[Any]
PROBES = 4


@dataclass
class Case:
    name: str
    inputs: list[Host]
    run: Callable[..., Any]
    """Takes the namespace of either library, then the inputs."""
    error: Callable[..., float]
    """Takes the inputs, then the results."""
    tolerance: float = 1e-4
    dtype: str = "float32"


def mismatch(left: list[Host], right: list[Host]) -> float:
    """How far two products differ, on a few random vectors."""
    probes = np.random.default_rng(1).standard_normal((left[-1].shape[-1], PROBES), dtype=np.float32)
    images = []
    for factors in (left, right):
        image = probes
        for factor in reversed(factors):
            image = factor @ image
        images.append(image)
    return float(np.linalg.norm(images[0] - images[1]) / np.linalg.norm(images[1]))


def cases(side: int) -> list[Case]:
    generator = np.random.default_rng(0)

    def noise(*shape: int) -> Host:
        return generator.random(shape, dtype=np.float32) - np.float32(0.5)

    def positive(a: Host) -> Host:
        result: Host = a + a.mT
        diagonal = np.arange(a.shape[-1])
        result[..., diagonal, diagonal] += 2 * a.shape[-1] ** 0.5
        return result

    def cholesky(name: str, a: Host) -> Case:
        return Case(
            name, [a], lambda xp, a: xp.linalg.cholesky(a), lambda a, low: mismatch([low, low.mT], [a])
        )

    def solve(name: str, a: Host, b: Host) -> Case:
        return Case(
            name, [a, b], lambda xp, a, b: xp.linalg.solve(a, b), lambda a, b, x: mismatch([a, x], [b])
        )

    def eigh(name: str, a: Host) -> Case:
        return Case(
            name,
            [a],
            lambda xp, a: xp.linalg.eigh(a),
            lambda a, w, v: mismatch([v * w[..., None, :], v.mT], [a]),
            1e-3,
        )

    square, medium = noise(side, side), noise(side // 8, side // 8)
    large, small = positive(square), positive(noise(side * 4, 8, 8))
    # Rolling the rows makes the factorization pivot.
    shuffled = np.roll(large, side // 3, axis=0)
    return [
        Case(
            "matmul_bf16",
            [square, square[::-1]],
            lambda xp, a, b: a @ b,
            lambda a, b, c: mismatch([c], [a, b]),
            1e-2,
            "bfloat16",
        ),
        cholesky("cholesky", large),
        solve("solve", shuffled, noise(side, 1)),
        solve("solve_square", shuffled, square),
        Case("qr", [medium], lambda xp, a: xp.linalg.qr(a), lambda a, q, r: mismatch([q, r], [a])),
        Case(
            "svd",
            [medium],
            lambda xp, a: xp.linalg.svd(a),
            lambda a, u, s, vh: mismatch([u * s, vh], [a]),
            1e-3,
        ),
        eigh("eigh", positive(medium)),
        cholesky("cholesky_small", small),
        solve("solve_small", small, noise(side * 4, 8, 1)),
        eigh("eigh_small", small[:side]),
    ]


def as_tuple(result: Any) -> tuple[Any, ...]:
    return tuple(result) if isinstance(result, tuple) else (result,)


def prepare_phalanx(case: Case, device: px.Device) -> Callable[[], tuple[Any, ...]]:
    inputs = [px.astype(px.asarray(each, device=device), getattr(px, case.dtype)) for each in case.inputs]
    px.eval(*inputs)

    def call() -> tuple[Any, ...]:
        results = as_tuple(case.run(px, *inputs))
        px.eval(*results)
        px.synchronize(device)
        return results

    return call


def prepare_torch(case: Case, torch: Any, device: str) -> Callable[[], tuple[Any, ...]]:
    inputs = [torch.from_numpy(each.copy()).to(device, getattr(torch, case.dtype)) for each in case.inputs]

    def call() -> tuple[Any, ...]:
        results = as_tuple(case.run(torch, *inputs))
        if device != "cpu":
            torch.cuda.synchronize()
        return results

    return call


def milliseconds(calls: list[Callable[[], Any]], seconds: float) -> list[float]:
    """The median of each. They take turns, so that all meet the same clock speed."""
    times: list[list[float]] = [[] for _ in calls]
    end = time.perf_counter() + seconds
    while len(times[0]) < 3 or time.perf_counter() < end:
        for call, samples in zip(calls, times, strict=True):
            began = time.perf_counter()
            call()
            samples.append(time.perf_counter() - began)
    return [1e3 * statistics.median(samples) for samples in times]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default=str(px.default_device()))
    parser.add_argument("--side", type=int, default=8192, help="of the large matrices")
    parser.add_argument("--only", help="names of cases, separated by commas")
    parser.add_argument("--json", type=Path, help="also writes the rows to this file")
    options = parser.parse_args()
    device = px.Device(options.device)
    torch = importlib.import_module("torch") if importlib.util.find_spec("torch") else None
    torch_device = "cpu" if device.accelerator == px.Accelerator.CPU else "cuda"
    if torch and torch_device == "cuda" and not torch.cuda.is_available():
        torch = None

    print(f"{device.name}, in ms a call\n")
    print("| case | shape | Phalanx | PyTorch | ratio | residual |\n|---|---|--:|--:|--:|--:|")
    rows = []
    for case in cases(options.side):
        if options.only and case.name not in options.only.split(","):
            continue
        calls = [prepare_phalanx(case, device)]
        error = case.error(*case.inputs, *(np.asarray(px.astype(each, px.float32)) for each in calls[0]()))
        if torch:
            calls.append(prepare_torch(case, torch, torch_device))
            calls[1]()
        ours, *theirs = milliseconds(calls, 0.4)
        right = error <= case.tolerance
        beside = f"{theirs[0]:.3f} | {ours / theirs[0]:.2f}" if theirs else " | "
        verdict = f"{error:.1e}" + ("" if right else " WRONG")
        print(f"| {case.name} | {case.inputs[0].shape} | {ours:.3f} | {beside} | {verdict} |", flush=True)
        rows.append(
            {"case": case.name, "ms": ours, "torch_ms": theirs[0] if theirs else None, "right": right}
        )
    if options.json:
        options.json.write_text(json.dumps(rows, indent=1))
    return 0 if all(row["right"] for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
