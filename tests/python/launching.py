"""Runs the built programs as a user would.

PHALANX_TEST_LAUNCHERS  how the suite of `dist` starts its ranks: "shm", "mpi" or, by default, "shm,mpi".
PHALANX_TEST_MPIRUN     the words that come before `-n N`, split as by a shell. The default is the system's
                        Open MPI, confined to this host.
PHALANX_TEST_ULFM       1 if that MPI is fault-tolerant, so that ranks can be killed and groups shrunk.
"""

import contextlib
import os
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

PATIENCE = 120
LAUNCHERS = [name.strip() for name in (os.environ.get("PHALANX_TEST_LAUNCHERS") or "shm,mpi").split(",")]
ULFM = os.environ.get("PHALANX_TEST_ULFM") == "1"
OPEN_MPI_FLAGS = (
    "--allow-run-as-root --oversubscribe --bind-to none --mca mpi_yield_when_idle 1 "
    "--mca pml ob1 --mca btl ^tcp,openib,ofi,uct,usnic --mca oob_tcp_if_include lo"
)


@contextlib.contextmanager
def started(*words, **options):
    """A running program with its streams piped. It is killed if the block leaves it running."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([str(word) for word in words], text=True, **pipes, **options) as process:
        try:
            yield process
        finally:
            # Only if it is asked first does mpirun take its ranks with it.
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(2)
            process.kill()


def finished(*words, given="", patience=PATIENCE, **options):
    with started(*words, **options) as process:
        try:
            out, err = process.communicate(given, timeout=patience)
        except subprocess.TimeoutExpired as late:
            print(
                b"".join(filter(None, [late.stdout, late.stderr])).decode(errors="replace"), file=sys.stderr
            )
            raise
    return subprocess.CompletedProcess(words, process.returncode, out, err)


def launcher(bin_dir, ranks, *flags):
    """The words that come before a program to run it as several ranks."""
    return [bin_dir / "phalanx", "run", "-n", ranks, *flags, "--"]


def mpirun():
    """The words that come before `-n N`, or None if there is no MPI."""
    if words := os.environ.get("PHALANX_TEST_MPIRUN"):
        return shlex.split(words)
    program = shutil.which("mpirun.openmpi") or shutil.which("mpirun")
    return [program, *OPEN_MPI_FLAGS.split()] if program else None


def rank_program(name):
    return [sys.executable, Path(__file__).parent / "ranks" / f"{name}.py"]


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True
