"""Times the workloads in Phalanx and in its peers. README.md gives the method."""

import argparse
import dataclasses
import json
import re
import sys
import tempfile
import time
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import accuracy
from libraries import COMPILED_PEERS, LIBRARIES
from report import Report, Row
from worker import Worker, WorkerFailed
from workloads import HostArray, Workload, random_pool, workloads

GPU_PEERS = "vulkan,torch,cupy,torch.compile,torch.tuned,jax.jit"
CPU_PEERS = "numpy,torch"
# A copy rate this far below the best of the run means that something else was using the device.
SAG = 0.95
ATTEMPTS = 3


class Run:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options, self.scratch = options, scratch
        listed = workloads(options.scale)
        self.workloads = {name: listed[name] for name in dict.fromkeys(["copy", *options.only])}
        self.report = Report(options.device, options.scale, {name: Row() for name in self.workloads})
        self.workers = {name: Worker(options.timeout) for name in ["phalanx", *options.peers]}
        self.best_copy_rate = 0.0

    def prepare(self) -> None:
        """Imports, compiles and checks, in all libraries at once."""
        deadline = time.monotonic() + self.options.timeout
        with ThreadPoolExecutor(len(self.workers)) as asking, ThreadPoolExecutor(4) as computing:
            starts = {
                name: asking.submit(worker.ask, "start", name, self.options.device, self.scratch)
                for name, worker in self.workers.items()
            }
            pool = random_pool(list(self.workloads.values()), str(self.scratch / "pool.npy"))
            expected = {
                name: computing.submit(accuracy.reference, w, pool) for name, w in self.workloads.items()
            }
            tasks = {
                name: asking.submit(self._prepare, name, starts[name], expected, deadline) for name in starts
            }
            self.report.versions = {name: version for name in tasks if (version := tasks[name].result())}

    def _prepare(
        self, library: str, start: Future[str], expected: dict[str, Future[HostArray]], deadline: float
    ) -> str | None:
        if start.exception():
            self.report.notes.append(f"{library} skipped: {start.exception()}")
            return None
        for name, workload in self.workloads.items():
            if name == "copy" and library in COMPILED_PEERS:
                continue
            try:
                if time.monotonic() > deadline:
                    raise WorkerFailed("not compiled in time; raise --timeout")
                figures = self.workers[library].ask("prepare", workload)
                figures["error"] = accuracy.verified_error(figures.pop("sample"), expected[name].result())
                self.report.rows[name].figures[library] = figures
            except (WorkerFailed, ValueError) as error:
                self.report.notes.append(f"{library} {name}: {error}")
        return start.result()

    def measure(self, workload: Workload) -> None:
        """Times one library after the other, between two measurements of the copy rate."""
        row = self.report.rows[workload.name]
        for _ in range(ATTEMPTS):
            before = self._copy_rate()
            for library in list(row.figures):
                try:
                    row.figures[library] |= self.workers[library].ask("measure", workload.name)
                except WorkerFailed as error:
                    self.report.notes.append(f"{library} {workload.name}: {error}")
                    del row.figures[library]
            rates = [rate for rate in (before, self._copy_rate()) if rate]
            if not rates:
                return
            row.copy_gb_per_s = max(rates)
            row.floor_us = 4 * workload.moved / max(rates) / 1000 if workload.moved else None
            if min(rates) >= SAG * self.best_copy_rate:
                return
        self.report.notes.append(f"{workload.name}: the copy rate sagged in all {ATTEMPTS} attempts")

    def _copy_rate(self) -> float | None:
        """In GB/s, by the library whose copy is the fastest."""
        row, moved = self.report.rows["copy"], self.workloads["copy"].moved or 0
        timed = {library: figures["us"] for library, figures in row.figures.items() if "us" in figures}
        for library in sorted(timed, key=timed.__getitem__):
            try:
                rate: float = 4 * moved / self.workers[library].ask("measure", "copy")["us"] / 1000
            except WorkerFailed:
                continue
            self.best_copy_rate = max(self.best_copy_rate, rate)
            return rate
        return None

    def close(self) -> None:
        with ThreadPoolExecutor(len(self.workers)) as closing:
            list(closing.map(Worker.close, self.workers.values()))


def parse_options() -> argparse.Namespace:
    names, peers = list(workloads(1)), list(LIBRARIES)[1:]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", help="cpu, cuda or cuda:N [cuda]")
    parser.add_argument("--only", default=",".join(names), help=f"some of {', '.join(names)}")
    parser.add_argument(
        "--peers", help=f"none, or some of {', '.join(peers)} [{GPU_PEERS}; cpu: {CPU_PEERS}]"
    )
    parser.add_argument("--scale", type=float, help="multiplies the number of elements [1; cpu: 0.0625]")
    parser.add_argument("--timeout", type=float, default=90, help="seconds for a library to compile all [90]")
    parser.add_argument("--json", type=Path, help="also write every figure to this file")
    options = parser.parse_args()

    if not re.fullmatch(r"cpu|cuda(:\d+)?", options.device):
        parser.error(f"--device: '{options.device}' is not cpu, cuda or cuda:N")
    on_cpu = options.device == "cpu"
    if options.scale is None:
        options.scale = 1 / 16 if on_cpu else 1
    if not options.scale > 0:
        parser.error("--scale must be positive")
    options.only = options.only.split(",")
    chosen = options.peers or (CPU_PEERS if on_cpu else GPU_PEERS)
    options.peers = [] if chosen == "none" else chosen.split(",")
    if unknown := (set(options.only) - set(names)) | (set(options.peers) - set(peers)):
        parser.error(f"unknown workload or peer: {', '.join(sorted(unknown))}")
    if on_cpu and "cupy" in options.peers:
        parser.error("cupy needs a GPU")
    return options


def main() -> int:
    options = parse_options()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        run = Run(options, Path(scratch))
        try:
            run.prepare()
            for workload in run.workloads.values():
                run.measure(workload)
        finally:
            print(run.report, flush=True)
            run.close()
            if options.json:
                options.json.write_text(json.dumps(dataclasses.asdict(run.report), indent=1) + "\n")
    return 0 if all(row.microseconds("phalanx") for row in run.report.rows.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
