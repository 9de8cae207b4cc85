"""Replaying 200 small kernels, against launching them one by one and against PyTorch's CUDA graph.

Each result must have the bits of NumPy's, and each call of Phalanx must count 200 launches. Otherwise the
run ends with status 1.
"""

import argparse
import importlib.util
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

import phalanx as px

KERNELS = 200


@dataclass
class Program:
    name: str
    call: Callable[[], Any]
    wait: Callable[[], object]
    read: Callable[[Any], Any] = np.asarray
    queued: list[float] = field(default_factory=list)
    alone: list[float] = field(default_factory=list)

    def seconds(self, calls: int) -> float:
        self.wait()
        start = time.perf_counter()
        for _ in range(calls):
            self.call()
        self.wait()
        return (time.perf_counter() - start) / calls


def chain(x: Any, gain: Any, bias: Any, start: Callable[[Any], object] = id) -> Any:
    """Each step needs the one before. `start` keeps a lazy library from fusing them."""
    for step in range(KERNELS):
        x = x + bias if step % 2 else x * gain
        start(x)
    return x


def ours(device: px.Device, data: list[Any]) -> list[Program]:
    x, gain, bias = (px.asarray(each, device=device) for each in data)
    px.eval(x, gain, bias)
    graph = px.capture(lambda x: chain(x, gain, bias, px.eval), px.zeros_like(x))
    return [
        Program("Phalanx, replayed", lambda: graph(x), lambda: px.synchronize(device)),
        Program(
            "Phalanx, not captured", lambda: chain(x, gain, bias, px.eval), lambda: px.synchronize(device)
        ),
    ]


def theirs(data: list[Any]) -> list[Program]:
    import torch

    x, gain, bias = (torch.from_numpy(each).cuda() for each in data)
    fixed_input = x.clone()
    chain(fixed_input, gain, bias)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        fixed_output = chain(fixed_input, gain, bias)

    def bare() -> Any:
        graph.replay()
        return fixed_output

    def as_function() -> Any:
        fixed_input.copy_(x)
        return bare().clone()

    calls: dict[str, Callable[[], Any]] = {
        "replayed with copies in and out": as_function,
        "replayed bare": bare,
        "not captured": lambda: chain(x, gain, bias),
    }
    return [
        Program(
            f"PyTorch {torch.__version__}, {name}", call, torch.cuda.synchronize, lambda y: y.cpu().numpy()
        )
        for name, call in calls.items()
    ]


def launches(program: Program, device: px.Device) -> int:
    before = device.counters().kernels_launched
    program.call()
    return device.counters().kernels_launched - before


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", help="PyTorch is timed only beside CUDA")
    parser.add_argument("--elements", type=int, default=1024)
    parser.add_argument("--rounds", type=int, default=21)
    parser.add_argument("--calls", type=int, default=50, help="that are queued in a round")
    arguments = parser.parse_args()
    device = px.Device(arguments.device)
    x, gain, bias = np.random.default_rng(0).standard_normal((3, arguments.elements), dtype=np.float32)
    data = [x, 1 + gain / 100, bias]
    programs = ours(device, data)
    faults = [f"{p.name}: {n} launches" for p in programs if (n := launches(p, device)) != KERNELS]
    if device.accelerator == px.Accelerator.CUDA and importlib.util.find_spec("torch"):
        programs += theirs(data)
    else:
        print("PyTorch is skipped")
    faults += [f"{p.name}: WRONG" for p in programs if not np.array_equal(p.read(p.call()), chain(*data))]

    # In turns, so that a change in the device's clock meets them all.
    for _ in range(arguments.rounds):
        for program in programs:
            program.queued.append(program.seconds(arguments.calls))
            program.alone.append(program.seconds(1))
    print(f"{KERNELS} kernels of {arguments.elements} float32 on {device.name} ({device})\n")
    print(
        "| program | µs a call, queued | least | most | over Phalanx's replay | µs for one call and a wait |"
    )
    print("|---|---|---|---|---|---|")
    for program in programs:
        times = program.queued
        spread = " | ".join(f"{pick(times) * 1e6:,.1f}" for pick in (statistics.median, min, max))
        ratio = statistics.median(times) / statistics.median(programs[0].queued)
        print(f"| {program.name} | {spread} | {ratio:.3f} | {statistics.median(program.alone) * 1e6:,.1f} |")
    print(*faults, sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
