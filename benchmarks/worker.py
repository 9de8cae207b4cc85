"""Runs one library in a process of its own, so that all compile at once and a crash loses only one."""

import functools
import multiprocessing
import os
import statistics
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np

from accuracy import sample
from libraries import LIBRARIES
from workloads import Workload

BATCHES = 7
BATCH_SECONDS = 0.02
CACHE_VARIABLES = ("PHALANX_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR", "CUPY_CACHE_DIR")


class Bench:
    """The worker's side. Its public methods are the requests."""

    def start(self, name: str, device: str, scratch: Path) -> str:
        # Empty caches make each first call pay for its compile.
        os.environ.update({variable: str(scratch / name / variable) for variable in CACHE_VARIABLES})
        self.pool_file = scratch / "pool.npy"
        self.library = LIBRARIES[name](device)
        self.calls: dict[str, Callable[[], Any]] = {}
        return self.library.version

    def prepare(self, workload: Workload) -> dict[str, Any]:
        """Makes the first call, and returns a sample of its result and what it cost."""
        inputs = [self.library.upload(x) for x in workload.inputs(np.load(self.pool_file, mmap_mode="r"))]
        self.library.wait(None)
        began = time.perf_counter()
        call = functools.partial(self.library.function(workload.program), *inputs)
        result = call()
        self.library.wait(result)
        seconds = time.perf_counter() - began
        self.calls[workload.name] = call
        return {
            "sample": sample(self.library.download(result)),
            "first_call_s": seconds,
            "extra_bytes": self.library.extra_bytes(call),
        }

    def measure(self, name: str) -> dict[str, Any]:
        call = self.calls[name]
        self._seconds_per_call(call, 2)
        count = max(2, round(BATCH_SECONDS / self._seconds_per_call(call, 5)))
        before = self.library.launches()
        times = [self._seconds_per_call(call, count) * 1e6 for _ in range(BATCHES)]
        after = self.library.launches()
        figures = {"us": statistics.median(times), "min_us": min(times), "max_us": max(times)}
        if before is not None and after is not None:
            figures["launches"], rest = divmod(after - before, count * BATCHES)
            if rest != 0 or figures["launches"] == 0:
                raise RuntimeError(f"{count * BATCHES} calls launched {after - before} kernels")
        return figures

    def _seconds_per_call(self, call: Callable[[], Any], count: int) -> float:
        began = time.perf_counter()
        for _ in range(count - 1):
            call()
        self.library.wait(call())
        return (time.perf_counter() - began) / count


def serve(connection: Connection) -> None:
    bench = Bench()
    for method, arguments in iter(connection.recv, None):
        try:
            connection.send((True, getattr(bench, method)(*arguments)))
        except ModuleNotFoundError as error:
            connection.send((False, f"{error.name} is not installed"))
        except Exception as error:
            connection.send((False, f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"))


class WorkerFailed(Exception):
    pass


class Worker:
    """The coordinator's side."""

    def __init__(self, timeout: float) -> None:
        context = multiprocessing.get_context("spawn")
        self.timeout = timeout
        self.connection, theirs = context.Pipe()
        self.process = context.Process(target=serve, args=(theirs,))
        self.process.start()
        theirs.close()

    def ask(self, method: str, *arguments: Any) -> Any:
        """Calls a method of the worker's Bench. A worker that does not answer in time is ended."""
        try:
            self.connection.send((method, arguments))
            if not self.connection.poll(self.timeout):
                self.process.kill()
                raise WorkerFailed(f"no answer in {self.timeout:.0f} s")
            succeeded, answer = self.connection.recv()
        except (EOFError, OSError) as error:
            raise WorkerFailed("its process has ended") from error
        if not succeeded:
            raise WorkerFailed(answer)
        return answer

    def close(self) -> None:
        try:
            self.connection.send(None)
        except OSError:
            self.process.kill()
        self.process.join(5)
        self.process.kill()
