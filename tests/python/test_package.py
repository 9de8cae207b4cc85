"""Importing the package starts nothing."""

import re
import subprocess
import sys


def test_importing_loads_no_driver_and_starts_no_thread():
    # NumPy would bring its own BLAS and threads.
    source = (
        "import phalanx; phalanx.accelerators(); print(*open('/proc/self/maps'), *open('/proc/self/status'))"
    )
    process = subprocess.check_output([sys.executable, "-c", source], text=True)
    assert re.findall("libcu.*|libnv.*|.*blas.*", process) == []
    assert re.findall(r"Threads:\s*(\d+)", process) == ["1"]
