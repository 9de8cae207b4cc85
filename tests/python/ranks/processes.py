"""The states of other processes on this host."""

import os
import signal
import time
from pathlib import Path


def state_of(pid):
    """The letter that `ps` shows, or "X" if the process is gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except (FileNotFoundError, ProcessLookupError):
        return "X"


def wait_for_state(pid, letter):
    deadline = time.monotonic() + 60
    while (state := state_of(pid)) != letter:
        assert time.monotonic() < deadline, f"process {pid} is in state {state}, and not {letter}"
        time.sleep(0.01)


def wake(pid):
    """Continues a process that stops itself. It would miss a signal that came before it had stopped."""
    wait_for_state(pid, "T")
    os.kill(pid, signal.SIGCONT)
