"""Reads and updates arrays that total four times the budget, against the rate of PyTorch's pinned transfers.

The results must have the bits of a run with no budget, and the peak must be within the budget. Otherwise the
run ends with status 1.
"""

import argparse
import importlib.util
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

import phalanx as px

OVERSUBSCRIPTION = 4


def in_place(x: px.Array) -> px.Array:
    x[...] = x * 0.75 + 0.5
    return x


def anew(x: px.Array) -> px.Array:
    return x * 0.75 + 0.5


def read(x: px.Array) -> px.Array:
    px.eval(px.sum(x))
    return x


@dataclass(frozen=True)
class Program:
    device: px.Device
    count: int
    array_bytes: int
    passes: int

    def run(self, update: Callable[[px.Array], px.Array]) -> tuple[list[px.Array], float]:
        """The final arrays, and the median seconds of a pass. The first, which pins memory, is left out."""
        generator = px.random.Generator(0, device=self.device)
        arrays = []
        for _ in range(self.count):
            arrays.append(generator.uniform((self.array_bytes // 4,)))
            px.eval(arrays[-1])
        times = []
        for _ in range(1 + self.passes):
            start = time.perf_counter()
            for i in range(self.count):
                arrays[i] = update(arrays[i])
                px.eval(arrays[i])
            px.synchronize(self.device)
            times.append(time.perf_counter() - start)
        return arrays, statistics.median(times[1:])


def pinned_rates(size: int) -> dict[str, float]:
    """Bytes a second in each direction."""
    import torch

    def copier(to_host: bool) -> Callable[[], None]:
        pair = [
            torch.ones(size, dtype=torch.uint8, pin_memory=True),
            torch.ones(size, dtype=torch.uint8).cuda(),
        ]
        to, source = pair if to_host else pair[::-1]
        stream = torch.cuda.Stream()

        def copy() -> None:
            with torch.cuda.stream(stream):
                to.copy_(source, non_blocking=True)

        return copy

    def rate(*copies: Callable[[], None]) -> float:
        torch.cuda.synchronize()
        start = time.perf_counter()
        for copy in copies * 8:
            copy()
        torch.cuda.synchronize()
        return 8 * size / (time.perf_counter() - start)

    out, back = copier(to_host=True), copier(to_host=False)
    kinds = {"to the host": [out], "from the host": [back], "both at once": [out, back]}
    return {name: statistics.median(rate(*copies) for _ in range(5)) for name, copies in kinds.items()}


def has_bits(x: px.Array, expected: Any) -> bool:
    return np.array_equal(np.asarray(x).view(np.uint32), expected.view(np.uint32))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", help="a GPU; PyTorch is timed only beside CUDA")
    parser.add_argument("--budget", type=int, default=1024, help="in MiB")
    parser.add_argument("--arrays", type=int, default=32)
    parser.add_argument("--passes", type=int, default=5)
    arguments = parser.parse_args()
    device, budget = px.Device(arguments.device), arguments.budget << 20
    total = OVERSUBSCRIPTION * budget
    program = Program(device, arguments.arrays, total // arguments.arrays, arguments.passes)
    print(f"{program.count} arrays of {total >> 20} MiB in all, in {budget >> 20} MiB of {device.name}")

    rates: dict[str, float] = {}
    if device.accelerator == px.Accelerator.CUDA and importlib.util.find_spec("torch"):
        rates = pinned_rates(256 << 20)
        print(
            "Pinned transfers, GB/s:", ", ".join(f"{name} {rate / 1e9:.1f}" for name, rate in rates.items())
        )
    else:
        print("PyTorch is skipped")

    expected = {}
    for update in (read, anew):
        arrays, seconds = program.run(update)
        expected[update] = [np.asarray(x) for x in arrays]
        del arrays
    expected[in_place] = expected[anew]
    print(f"With no budget a pass takes {seconds * 1e3:.1f} ms\n")
    print("| pass | ms | GB/s out | GB/s in | of pinned copies alike | of one way | peak, MiB | result |")
    print("|---" * 8 + "|")
    device.memory.empty_cache()
    device.memory.set_budget(budget)
    device.memory.set_spill(2 * total)
    status = 0
    for update in (read, in_place, anew):
        device.memory.reset_peak()
        arrays, seconds = program.run(update)
        peak = device.memory.stats().peak_bytes
        right = peak <= budget and all(map(has_bits, arrays, expected[update]))
        del arrays
        # The least recently used array is needed soonest, so in a pass each comes in, and goes out if it
        # has changed.
        rate = total / seconds
        out, ways = (0, "from the host") if update is read else (rate, "both at once")
        shares = f"{rate / rates[ways]:.0%} | {rate / rates['from the host']:.0%}" if rates else "- | -"
        cells = f"{update.__name__} | {seconds * 1e3:.1f} | {out / 1e9:.1f} | {rate / 1e9:.1f} | {shares}"
        print(f"| {cells} | {peak >> 20} | {'same bits' if right else 'WRONG'} |")
        status |= not right
    return status


if __name__ == "__main__":
    sys.exit(main())
