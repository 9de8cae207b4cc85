"""What it costs to get memory from the driver and to give it back. On CUDA, with paging on and off."""

import argparse
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable

import phalanx as px


def measure(device: px.Device, size: int) -> list[float]:
    """The median seconds to fill new memory, to fill it again from the cache, and to release it."""

    def fill() -> None:
        x = px.arange(size // 4, dtype=px.int32, device=device)
        px.eval(x)
        if device.memory.stats().used_bytes < size or x[-1].item() != size // 4 - 1:
            sys.exit("WRONG")

    def seconds(call: Callable[[], None]) -> float:
        start = time.perf_counter()
        call()
        px.synchronize(device)
        return time.perf_counter() - start

    rounds = [[seconds(call) for call in (fill, fill, device.memory.empty_cache)] for _ in range(6)]
    return [statistics.median(times) for times in zip(*rounds[1:], strict=True)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--size", type=int, default=1024, help="in MiB")
    parser.add_argument("--row", help="print only a row of this name, for the present settings")
    arguments = parser.parse_args()
    device = px.Device(arguments.device)
    if arguments.row:
        times = measure(device, arguments.size << 20)
        print(f"| {arguments.row} |", *(f"{each * 1e3:.2f} |" for each in times))
        return 0
    print(f"{arguments.size} MiB on {device.name} ({device})\n")
    print("| ms | first touch | from the cache | release |\n|---|---|---|---|", flush=True)
    rows = {f"paging {setting}": {"PHALANX_CUDA_PAGING": setting} for setting in ("on", "off")}
    for row, settings in (rows if device.accelerator == px.Accelerator.CUDA else {"Phalanx": {}}).items():
        command = [sys.executable, *sys.argv, "--row", row]
        if subprocess.run(command, env={**os.environ, **settings}, check=False).returncode != 0:
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
