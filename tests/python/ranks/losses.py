"""A group of three loses rank 1."""

import os
import signal
import sys
import threading
import time

import pytest
from scenario import LARGE, main, report_success

import phalanx as px


def assert_lost(call, error):
    with pytest.raises(error, match="rank 1 ") as caught:
        call()
    assert caught.value.ranks == [1]


def assert_stays_lost(world, error):
    assert_lost(world.barrier, error)
    assert_lost(lambda: world.agree(True), error)


def killed(world):
    if world.rank == 1:
        os.kill(os.getpid(), signal.SIGKILL)
    start = time.monotonic()
    assert_lost(world.barrier, px.dist.PeerFailed)
    assert time.monotonic() - start < 1
    assert_stays_lost(world, px.dist.PeerFailed)


def killed_in_a_transfer(world):
    def add_for_ever():
        while True:
            total = world.all_reduce_sum(px.ones(4 * LARGE))
            assert px.all(total == 3).item()

    if world.rank == 1:
        threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGKILL]).start()
    assert_lost(add_for_ever, px.dist.PeerFailed)


def exits(world):
    if world.rank == 1:
        sys.exit(0)
    assert_stays_lost(world, px.dist.PeerFailed)


def frozen(world):
    victim = world.broadcast(px.asarray(os.getpid()), 1).item()
    if world.rank == 1:
        os.kill(victim, signal.SIGSTOP)
    if world.rank == 0:
        world.timeout = 1
        start = time.monotonic()
        assert_lost(world.barrier, px.dist.Timeout)
        assert time.monotonic() - start >= 1
        os.kill(victim, signal.SIGCONT)
    assert_stays_lost(world, px.dist.Timeout)


def interrupted(world):
    absent = world.broadcast(px.asarray(os.getpid()), 2).item()
    if world.rank == 2:
        os.kill(absent, signal.SIGSTOP)
    if world.rank == 1:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        # The timer's thread can run only if the wait has released the GIL.
        threading.Timer(1, os.kill, [os.getpid(), signal.SIGINT]).start()
        with pytest.raises(KeyboardInterrupt):
            world.barrier()
        os.kill(absent, signal.SIGCONT)
    assert_stays_lost(world, px.dist.PeerFailed)


if sys.argv[1] != "never_joins":
    main(globals())
elif os.environ["PHALANX_RANK"] != "1":
    assert_lost(px.dist.init, px.dist.PeerFailed)
    report_success()
