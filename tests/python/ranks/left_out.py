"""Ranks 0 and 2 shrink without rank 1, whose fate is the argument. It prints its process id."""

import os
import signal
import sys
import time
from pathlib import Path

import pytest

import phalanx as px

fate = sys.argv[1]
world = px.dist.init()
pid = int(world.broadcast(px.asarray(os.getpid()), 1))


def wait_for_state(letters):
    while Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] not in letters:
        time.sleep(0.01)


if world.rank == 1:
    print(pid, flush=True)
    if fate == "busy":
        time.sleep(300)
    elif fate not in ("exits", "named"):
        os.kill(pid, signal.SIGSTOP)
    os._exit(3)

if fate == "named":  # They go on without a shrink.
    with pytest.raises(px.dist.PeerFailed):
        world.barrier()
    sys.exit()

wait_for_state({"exits": "Z", "busy": "S"}.get(fate, "T"))
world.timeout = 0.2
while True:
    try:
        survivors = world.shrink()
        break
    except px.dist.Timeout:  # The other survivor is late.
        continue
assert list(survivors.members) == [0, 2]
if fate == "woken" and world.rank == 0:
    os.kill(pid, signal.SIGCONT)
    wait_for_state("Z")
