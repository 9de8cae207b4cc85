"""Runs the workloads on the CPU at one size and at ten times that, and compares their time and memory."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from report import Report, aligned
from targets import Target
from workloads import ITEM_BYTES, STREAMING, Workload, scale_of, workloads

FACTOR = 10
# In proportion is 1. Time has more room, since the smaller size still finds some of its data in a cache.
TIME_LIMIT = 1.5
MEMORY_LIMIT = 1.1


def costs(names: list[str], scale: float) -> dict[str, tuple[Workload, float, int]]:
    """Each workload with the microseconds of a call, and the most bytes held during one."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "report.json")
        flags = [
            "--device=cpu",
            "--peers=none",
            f"--only={','.join(names)}",
            f"--scale={scale}",
            f"--json={file}",
        ]
        run = subprocess.run(
            [sys.executable, Path(__file__).with_name("run.py"), *flags], capture_output=True, text=True
        )
        if run.returncode != 0:
            sys.exit(run.stdout + run.stderr)
        rows = Report.load(file).rows
    found = {}
    for name in names:
        workload, figures = workloads(scale)[name], rows[name].figures["phalanx"]
        peak = workload.read * ITEM_BYTES[workload.dtype] + figures["result_bytes"] + figures["extra_bytes"]
        found[name] = workload, figures["us"], peak
    return found


def main() -> None:
    names = [*STREAMING, "nearest"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=names, default=names, metavar="WORKLOAD")
    parser.add_argument(
        "--scale", type=scale_of, default=0.25, help="of the smaller size, as in run.py [0.25]"
    )
    options = parser.parse_args()

    smaller, larger = (costs(options.only, options.scale * factor) for factor in (1, FACTOR))
    times, peaks = {}, {}
    lines = [["", "size", "ms", "then", "growth", "peak MiB", "then", "growth"]]
    for name in options.only:
        (small, small_us, small_peak), (large, large_us, large_peak) = smaller[name], larger[name]
        # Extents are whole numbers, so this is only near FACTOR.
        size = large.read / small.read
        times[name], peaks[name] = large_us / small_us / size, large_peak / small_peak / size
        time_cells = [f"{small_us / 1000:.2f}", f"{large_us / 1000:.2f}", f"{times[name]:.2f}"]
        peak_cells = [f"{small_peak / 2**20:.0f}", f"{large_peak / 2**20:.0f}", f"{peaks[name]:.2f}"]
        lines.append([name, f"{size:.1f}x", *time_cells, *peak_cells])
    print(aligned(lines))
    print(Target("the growth of time over that of size", TIME_LIMIT, times))
    print(Target("the growth of peak memory over that of size", MEMORY_LIMIT, peaks))


if __name__ == "__main__":
    main()
