"""The processor that the benchmarks run on."""

import os
import platform
import re
import sys
from pathlib import Path

THREAD_VARIABLES = (
    "PHALANX_NUM_THREADS",
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "NUMEXPR_MAX_THREADS",
)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def processor() -> str:
    listing = Path("/proc/cpuinfo")
    model = (
        re.search(r"^model name\s*: (.+)$", listing.read_text(), re.MULTILINE) if listing.exists() else None
    )
    return model[1] if model else platform.machine()


def use_threads(count: int) -> None:
    """For the processes started from now on. JAX has no such variable, and counts its cores."""
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(count)))
    if sys.platform == "linux":
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:count])
