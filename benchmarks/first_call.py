"""Times each workload's first call on a started device: with empty caches, and from the disk cache."""

import argparse
import sys
import tempfile
from pathlib import Path
from typing import Any

import accuracy
from report import aligned
from targets import Target
from worker import Worker, WorkerFailed
from workloads import HostArray, Workload, random_pool, scale_of, workloads

COLD_LIMIT_MS = 150
CACHED_LIMIT_MS = 10


def first_calls(
    device: str, chosen: list[Workload], expected: list[list[HostArray]], scratch: Path
) -> dict[str, dict[str, Any]]:
    """In a new process, which finds the kernels that earlier ones left in `scratch`."""
    worker = Worker(timeout=120)
    try:
        worker.ask("start", "phalanx", device, scratch)
        worker.ask("load", scratch / "pool.npy")
        figures = {workload.name: worker.ask("prepare", workload) for workload in chosen}
    finally:
        worker.close()
    for workload, wanted in zip(chosen, expected, strict=True):
        accuracy.verified_error(figures[workload.name]["samples"], wanted, workload.dtype)
    return figures


def main() -> int:
    # The operands are made with the kernel of copy, and matmul is the vendor's.
    names = [name for name in workloads(1) if name not in ("copy", "matmul_f32")]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", help="any GPU, such as cuda or vulkan:discrete [cuda]")
    parser.add_argument("--only", nargs="+", choices=names, default=names, metavar="WORKLOAD")
    # Small enough that getting memory for a result costs little beside its kernel.
    parser.add_argument("--scale", type=scale_of, default=1 / 16, help="as in run.py [0.0625]")
    options = parser.parse_args()

    chosen = [workloads(options.scale)[name] for name in options.only]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        pool = random_pool(chosen, Path(folder, "pool.npy"))
        expected = [accuracy.reference(workload, pool) for workload in chosen]
        try:
            cold, cached = (first_calls(options.device, chosen, expected, Path(folder)) for _ in range(2))
        except (WorkerFailed, ValueError) as error:
            sys.exit(f"first_call.py: {error}")

    # A workload that compiled nothing found the kernels of an earlier one.
    new = [name for name in cold if cold[name]["compiled"]]
    if not new:
        sys.exit(f"first_call.py: {options.device} compiled no kernel")
    cold_ms, cached_ms = ({name: run[name]["first_call_s"] * 1000 for name in new} for run in (cold, cached))
    lines = [["ms", "new kernels", "cold", "from disk", "compiled again"]]
    for name in new:
        times = [f"{cold_ms[name]:.1f}", f"{cached_ms[name]:.1f}"]
        lines.append([name, str(cold[name]["compiled"]), *times, str(cached[name]["compiled"])])
    print(aligned(lines))
    print(Target("ms for a first call", COLD_LIMIT_MS, cold_ms))
    print(Target("ms from the disk cache", CACHED_LIMIT_MS, cached_ms))
    return 0


if __name__ == "__main__":
    sys.exit(main())
