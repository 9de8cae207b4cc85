"""Times the workloads in Phalanx and in its peers. README.md gives the method."""

import argparse
import collections
import contextlib
import re
import signal
import sys
import tempfile
import time
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import accuracy
import chart
import host
import targets
from libraries import COMPILED_PEERS, EAGER_PEERS, LIBRARIES
from report import Report, Row
from worker import Worker, WorkerFailed
from workloads import HostArray, Workload, random_pool, scale_of, workloads

GPU_PEERS = "vulkan,torch,cupy,torch.compile,torch.tuned,jax.jit"
CPU_PEERS = "numpy,numexpr,torch,torch.compile,jax.jit"
# A copy rate this far below the best of the run means that something else was using the device.
# Then a GPU's workload is timed again. A CPU's rate varies more, and its peers are too slow for repeats.
GPU_SAG, GPU_ATTEMPTS = 0.95, 3
CPU_SAG, CPU_ATTEMPTS = 0.6, 1


class Run:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options, self.scratch = options, scratch
        self.pool_file = scratch / "pool.npy"
        listed = workloads(options.scale)
        self.workloads = {name: listed[name] for name in dict.fromkeys(["copy", *options.only])}
        rows = {name: Row(workload.moved_bytes) for name, workload in self.workloads.items()}
        self.report = Report(options.device, options.scale, host.processor(), options.threads, rows)
        self.workers = {
            library: [Worker(options.timeout) for _ in range(self._processes(library))]
            for library in ["phalanx", *options.peers]
        }
        # By library and workload, the worker that has compiled it.
        self.prepared: dict[tuple[str, str], Worker] = {}
        self.copy_rates: list[float] = []
        self.everyone = [worker for workers in self.workers.values() for worker in workers]
        self.threads = ThreadPoolExecutor(len(self.everyone))
        self.references = ThreadPoolExecutor(min(8, options.threads))

    def _processes(self, library: str) -> int:
        kind = LIBRARIES[library]
        wanted = kind.cpu_processes if self.options.device == "cpu" else kind.gpu_processes
        return max(1, min(wanted * min(16, self.options.threads) // 16, len(self.workloads) // 3))

    def prepare(self) -> None:
        """Imports, compiles and checks, in all libraries at once. A library's workers share one queue."""
        self.deadline = time.monotonic() + self.options.timeout
        pool = self.references.submit(random_pool, self.workloads.values(), self.pool_file)
        self.expected = {
            name: self.references.submit(lambda w: accuracy.reference(w, pool.result()), workload)
            for name, workload in self.workloads.items()
        }
        self.report.versions = dict.fromkeys(self.workers, "")
        tasks = []
        for library, workers in self.workers.items():
            names = [name for name in self.workloads if name != "copy" or library not in COMPILED_PEERS]
            # The later ones take the longest to compile.
            queue = collections.deque(reversed(names))
            tasks += [self.threads.submit(self._serve, library, w, queue, pool) for w in workers]
        for task in tasks:
            task.result()
        self.report.versions = {name: version for name, version in self.report.versions.items() if version}

    def _serve(
        self, library: str, worker: Worker, queue: collections.deque[str], pool: Future[HostArray]
    ) -> None:
        try:
            version = worker.ask("start", library, self.options.device, self.scratch / library)
            pool.result()
            worker.ask("load", self.pool_file)
        except WorkerFailed as error:
            self.report.note(f"{library} skipped: {error}")
            return
        self.report.versions[library] = version
        # The checks come last, so that a slow reference holds up no compile.
        answers = {}
        with contextlib.suppress(IndexError):
            while name := queue.popleft():
                try:
                    if time.monotonic() > self.deadline:
                        raise WorkerFailed("not compiled in time; raise --timeout")
                    answers[name] = worker.ask("prepare", self.workloads[name])
                except WorkerFailed as error:
                    self.report.note(f"{library} {name}: {error}")
        for name, figures in answers.items():
            expected, dtype = self.expected[name].result(), self.workloads[name].dtype
            peer = library in EAGER_PEERS + COMPILED_PEERS
            try:
                figures["error"] = accuracy.verified_error(figures.pop("samples"), expected, dtype, peer)
            except ValueError as error:
                self.report.note(f"{library} {name}: {error}")
            else:
                self.report.rows[name].figures[library] = figures
                self.prepared[library, name] = worker

    def measure(self, workload: Workload) -> None:
        """Times one library after the other, between two measurements of the copy rate."""
        row = self.report.rows[workload.name]
        sag, attempts = (CPU_SAG, CPU_ATTEMPTS) if self.options.device == "cpu" else (GPU_SAG, GPU_ATTEMPTS)
        for _ in range(attempts):
            for library in list(row.figures):
                try:
                    row.figures[library] |= self.prepared[library, workload.name].ask("measure", workload)
                except WorkerFailed as error:
                    self.report.note(f"{library} {workload.name}: {error}")
                    del row.figures[library]
            self._measure_copy_rate()
            if not (rates := self.copy_rates[-2:]):
                return
            row.copy_gb_per_s = max(rates)
            if min(rates) >= sag * max(self.copy_rates):
                return
        self.report.note(f"{workload.name}: the copy rate sagged while it was timed")

    def _measure_copy_rate(self) -> None:
        """In GB/s, by the library whose copy is the fastest."""
        row, copy = self.report.rows["copy"], self.workloads["copy"]
        timed = {library: figures["us"] for library, figures in row.figures.items() if "us" in figures}
        for library in sorted(timed, key=timed.__getitem__):
            with contextlib.suppress(WorkerFailed):
                microseconds = self.prepared[library, "copy"].ask("measure", copy)["us"]
                self.copy_rates.append(copy.moved_bytes / microseconds / 1000)
                return

    def close(self) -> None:
        with ThreadPoolExecutor(len(self.everyone)) as closing:
            list(closing.map(Worker.close, self.everyone))
        self.references.shutdown(cancel_futures=True)
        self.threads.shutdown()


def parse_options() -> argparse.Namespace:
    names, peers = list(workloads(1)), list(LIBRARIES)[1:]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", help="cpu, cuda or cuda:N [cuda]")
    parser.add_argument("--only", default=",".join(names), help=f"some of {', '.join(names)}")
    parser.add_argument(
        "--peers", help=f"none, or some of {', '.join(peers)} [{GPU_PEERS}; cpu: {CPU_PEERS}]"
    )
    parser.add_argument("--scale", type=scale_of, help="multiplies the number of elements [1; cpu: 0.0625]")
    parser.add_argument("--threads", type=int, default=host.cores(), help="for every library [%(default)s]")
    parser.add_argument("--timeout", type=float, help="seconds for a library to compile all [90; cpu: 900]")
    parser.add_argument("--json", type=Path, help="also write every figure to this file")
    parser.add_argument("--chart", type=Path, help="also draw the ratios into this SVG file")
    options = parser.parse_args()

    if not re.fullmatch(r"cpu|cuda(:\d+)?", options.device):
        parser.error(f"--device: '{options.device}' is not cpu, cuda or cuda:N")
    on_cpu = options.device == "cpu"
    if options.scale is None:
        options.scale = 1 / 16 if on_cpu else 1
    if options.timeout is None:
        options.timeout = 900 if on_cpu else 90
    if not 1 <= options.threads <= host.cores():
        parser.error(f"--threads must be from 1 to {host.cores()}")
    options.only = options.only.split(",")
    chosen = options.peers or (CPU_PEERS if on_cpu else GPU_PEERS)
    options.peers = [] if chosen == "none" else chosen.split(",")
    if unknown := (set(options.only) - set(names)) | (set(options.peers) - set(peers)):
        parser.error(f"unknown workload or peer: {', '.join(sorted(unknown))}")
    if on_cpu and {"cupy", "vulkan"} & set(options.peers):
        parser.error("cupy and vulkan need a GPU")
    for file in (options.json, options.chart):
        if file and (file.is_dir() or not file.parent.is_dir()):
            parser.error(f"cannot write {file}: it must be a file in a folder that exists")
    return options


def main() -> int:
    options = parse_options()
    host.use_threads(options.threads)
    # A run that is cut short still reports what it has.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        began = time.monotonic()
        run = Run(options, Path(scratch))
        try:
            run.prepare()
            print(f"compiled and checked in {time.monotonic() - began:.0f} s", file=sys.stderr)
            for workload in run.workloads.values():
                run.measure(workload)
        finally:
            print(run.report, *targets.verdicts(run.report), sep="\n", flush=True)
            if options.json:
                run.report.save(options.json)
            run.close()
    if options.chart:
        try:
            options.chart.write_text(chart.draw(run.report), encoding="utf-8")
        except ValueError as error:
            sys.exit(f"--chart: {error}")
    return 0 if all(row.microseconds("phalanx") for row in run.report.rows.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
