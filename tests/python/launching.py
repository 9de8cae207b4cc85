"""Runs the built programs as a user would."""

import contextlib
import subprocess
import sys
import time
from pathlib import Path

PATIENCE = 120


@contextlib.contextmanager
def started(*words, **options):
    """A running program with its streams piped. It is killed if the block leaves it running."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([str(word) for word in words], text=True, **pipes, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def finished(*words, given="", **options):
    with started(*words, **options) as process:
        out, err = process.communicate(given, timeout=PATIENCE)
    return subprocess.CompletedProcess(words, process.returncode, out, err)


def launcher(bin_dir, ranks, *flags):
    """The words that come before a program to run it as several ranks."""
    return [bin_dir / "phalanx", "run", "-n", ranks, *flags, "--"]


def rank_program(name):
    return [sys.executable, Path(__file__).parent / "ranks" / f"{name}.py"]


def state_of(pid):
    """The letter that `ps` shows, or "X" if the process is gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except (FileNotFoundError, ProcessLookupError):
        return "X"


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True
