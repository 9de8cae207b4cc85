"""Times an all-reduce of 8 bytes for collectives.py: from_python.py phalanx|gloo CORE,CORE FOLDER"""

import atexit
import os
import sys
import time
from collections.abc import Callable
from typing import Any

RANK, SIZE = int(os.environ["PHALANX_RANK"]), int(os.environ["PHALANX_WORLD_SIZE"])


def with_phalanx() -> Callable[[], Any]:
    import phalanx as px

    world = px.dist.init()
    x = px.asarray([1.0, 2.0], dtype=px.float32)
    return lambda: world.all_reduce_sum(x)


def with_gloo(folder: str) -> Callable[[], Any]:
    import torch
    import torch.distributed

    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.distributed.init_process_group("gloo", f"file://{folder}/store", rank=RANK, world_size=SIZE)
    atexit.register(torch.distributed.destroy_process_group)
    atexit.register(torch.distributed.barrier)
    x = torch.tensor([1.0, 2.0])

    # In place, which is Gloo at its best. Only the first result is checked.
    def call() -> Any:
        torch.distributed.all_reduce(x)
        return x

    return call


def main(library: str, cores: str, folder: str) -> None:
    # Gloo works in threads of its own, which are not held to the caller's core.
    allowed = [int(core) for core in cores.split(",")]
    os.sched_setaffinity(0, allowed if library == "gloo" else [allowed[RANK]])
    call, calls = (with_phalanx(), 5000) if library == "phalanx" else (with_gloo(folder), 100)
    if [float(value) for value in call()] != [SIZE, 2 * SIZE]:
        raise SystemExit("a result is wrong")
    times = []
    for _ in range(8):
        start = time.perf_counter()
        for _ in range(calls):
            call()
        times.append(1e6 * (time.perf_counter() - start) / calls)
    if RANK == 0:
        print("all_reduce:8", *times[1:])


if __name__ == "__main__":
    main(*sys.argv[1:])
