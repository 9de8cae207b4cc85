"""Runs one library in a process of its own, so that all compile at once and a crash loses only one."""

import functools
import multiprocessing
import os
import signal
import statistics
import sys
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np

from accuracy import results_of
from libraries import LIBRARIES
from workloads import ITEM_BYTES, Program, Workload

Call = Callable[[], Any]

BATCHES = 5
# A GPU's batch is longer, so that starting it and waiting for it cost little.
GPU_BATCH_SECONDS = 0.025
CPU_BATCH_SECONDS = 0.012
# A call that takes this long is timed fewer times.
SLOW_SECONDS = 0.05
SLOW_BATCHES = 3
CACHE_VARIABLES = (
    "PHALANX_CACHE_DIR",
    "TORCHINDUCTOR_CACHE_DIR",
    "TRITON_CACHE_DIR",
    "CUPY_CACHE_DIR",
    "CUDA_CACHE_PATH",
    "__GL_SHADER_DISK_CACHE_PATH",
    "MESA_SHADER_CACHE_DIR",
)


class Bench:
    """The worker's side. Its public methods are the requests. It keeps no operands between them."""

    def start(self, name: str, device: str, caches: Path) -> str:
        # Empty caches make each first call pay for its compile.
        for variable in CACHE_VARIABLES:
            (caches / variable).mkdir(mode=0o700, parents=True, exist_ok=True)
            os.environ[variable] = str(caches / variable)
        self.on_cpu = device == "cpu"
        self.library = LIBRARIES[name](device)
        self.functions: dict[str, Program] = {}
        return self.library.version

    def load(self, pool_file: Path) -> None:
        self.pool = self.library.upload(np.load(pool_file, mmap_mode="r"))

    def prepare(self, workload: Workload) -> dict[str, Any]:
        """Makes the first call, and returns samples of its results and what it cost."""
        self.functions[workload.name] = self.library.function(workload.program)
        return self._with_operands(workload, functools.partial(self._first_call, workload))

    def measure(self, workload: Workload) -> dict[str, Any]:
        return self._with_operands(workload, self._timed)

    def _with_operands(self, workload: Workload, use: Callable[[Call], dict[str, Any]]) -> dict[str, Any]:
        try:
            return use(
                functools.partial(self.functions[workload.name], *self.library.inputs(workload, self.pool))
            )
        finally:
            self.library.release()
            if self.on_cpu:
                wait_until_idle()

    def _first_call(self, workload: Workload, call: Call) -> dict[str, Any]:
        compiled = self.library.compiles()
        began = time.perf_counter()
        returned = call()
        self.library.wait(returned)
        seconds = time.perf_counter() - began
        compiled = self.library.compiles() - compiled
        results = results_of(returned)
        written = sum(int(result.nbytes) for result in results)
        if workload.written and written != workload.written * ITEM_BYTES[workload.dtype]:
            raise ValueError(f"wrong result: {written} bytes are not {workload.written} of {workload.dtype}")
        return {
            "samples": [self.library.sample(result, workload) for result in results],
            "first_call_s": seconds,
            "compiled": compiled,
            "result_bytes": written,
            "extra_bytes": self.library.extra_bytes(call),
        }

    def _batches(self, call: Call) -> tuple[int, int]:
        """How many batches to time, and how many calls each has. This also warms up."""
        wanted, count = CPU_BATCH_SECONDS if self.on_cpu else GPU_BATCH_SECONDS, 1
        if self._seconds(call, 1) > SLOW_SECONDS:
            return SLOW_BATCHES, 1
        while (seconds := self._seconds(call, count)) < wanted / 4:
            count *= 2
        return BATCHES, max(1, round(count * wanted / seconds))

    def _timed(self, call: Call) -> dict[str, Any]:
        batches, count = self._batches(call)
        before = self.library.launches()
        times = [self._seconds(call, count) / count * 1e6 for _ in range(batches)]
        after = self.library.launches()
        figures = {"us": statistics.median(times), "min_us": min(times), "max_us": max(times)}
        if before is not None and after is not None:
            figures["launches"], rest = divmod(after - before, count * batches)
            if rest != 0 or figures["launches"] == 0:
                raise RuntimeError(f"{count * batches} calls launched {after - before} kernels")
        return figures

    def _seconds(self, call: Call, count: int) -> float:
        began = time.perf_counter()
        for _ in range(count - 1):
            call()
        self.library.wait(call())
        return time.perf_counter() - began


def wait_until_idle() -> None:
    """Thread pools spin after their last task, which would slow the library that is timed next."""
    nap = 0.01
    for _ in range(50):
        before = time.process_time()
        time.sleep(nap)
        if time.process_time() - before < nap / 4:
            return


def serve(connection: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    bench = Bench()
    while True:
        try:
            method, arguments = connection.recv()
        except EOFError:
            return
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
        self.process = context.Process(target=serve, args=(theirs,), daemon=True)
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
        """Ends the process, and with it any request that another thread is waiting for."""
        self.process.terminate()
        self.process.join(3)
        self.process.kill()
