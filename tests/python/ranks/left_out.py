"""Ranks 0 and 2 shrink without rank 1, whose fate is the argument. It prints its process id."""

import os
import signal
import sys
import time

import pytest
from processes import wait_for_state, wake

import phalanx as px

fate = sys.argv[1]
world = px.dist.init()
pid = int(world.broadcast(px.asarray(os.getpid()), 1))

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

wait_for_state(pid, {"exits": "Z", "busy": "S"}.get(fate, "T"))
world.timeout = 0.2
while True:
    try:
        survivors = world.shrink()
        break
    except px.dist.Timeout:  # The other survivor is late.
        continue
assert list(survivors.members) == [0, 2]
if fate == "woken" and world.rank == 0:
    wake(pid)
    wait_for_state(pid, "Z")
