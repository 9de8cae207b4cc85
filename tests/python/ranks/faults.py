"""Errors that leave a group of three usable. Rank 1 is the one at fault."""

import contextlib
import gc
import os
import pickle
from pathlib import Path

import numpy as np
import pytest
from scenario import LARGE, SMALL, assert_same, assert_usable, main

import phalanx as px


@contextlib.contextmanager
def fails_on_rank_1(world, error, cause):
    with pytest.raises(error if world.rank == 1 else px.dist.RemoteFailure, match=cause) as caught:
        yield
    if world.rank != 1:
        assert list(caught.value.failures) == [1]
        assert str(caught.value).startswith(caught.value.phase)
        assert pickle.loads(pickle.dumps(caught.value)).failures == caught.value.failures
    assert_usable(world)


def mismatches(world):
    x = px.ones((2, 3))
    add, gather, broadcast = world.all_reduce_sum, world.all_gather_uneven, world.broadcast
    for usual, odd, text in [
        (
            lambda: add(px.ones(409_600)),
            lambda: add(px.ones(409_598)),
            "all_reduce_sum #1: rank 1 passed float32 (409598,), ranks 0 and 2 passed float32 (409600,)",
        ),
        (lambda: add(px.ones(SMALL)), lambda: add(px.ones(LARGE)), f"rank 1 passed float32 ({LARGE},)"),
        (lambda: add(x), lambda: add(x.T), "rank 1 passed float32 (3, 2)"),
        (lambda: add(x), lambda: add(px.astype(x, px.int32)), "rank 1 passed int32 (2, 3)"),
        (lambda: add(x), world.barrier, "rank 1 called barrier, ranks 0 and 2 called all_reduce_sum"),
        (world.barrier, lambda: world.agree(True), "rank 1 called failure_agreement"),
        (lambda: gather(x), lambda: gather(x[:, :2]), "rank 1 passed float32 (2, 2) and axis 0"),
        (lambda: gather(x), lambda: gather(x[0]), "rank 1 passed float32 (3,) and axis 0"),
        (lambda: gather(x), lambda: gather(x, -1), "rank 1 passed float32 (2, 3) and axis 1"),
        (lambda: broadcast(x, 0), lambda: broadcast(None, 2), "rank 1 passed root 2"),
        (lambda: broadcast(x, 0), lambda: broadcast(x[0], 0), "rank 1 passed float32 (3,) and root 0"),
    ]:
        with pytest.raises(px.dist.CollectiveMismatch) as caught:
            (odd if world.rank == 1 else usual)()
        calls = caught.value.calls
        assert text in str(caught.value)
        assert calls[0] == calls[2] != calls[1]
        assert_usable(world)


def bad_arguments(world):
    odd, x = world.rank == 1, px.ones(3)
    with fails_on_rank_1(world, ValueError, "root 3 is not a rank of this group of 3"):
        world.broadcast(x, 3 if odd else 0)
    with fails_on_rank_1(world, ValueError, "root 1099511627776 is out of range"):
        world.broadcast(x, 2**40 if odd else 0)
    with fails_on_rank_1(world, ValueError, "must pass an array"):
        world.broadcast(None, 1)
    with fails_on_rank_1(world, px.AxisError, "axis 1"):
        world.all_gather_uneven(x, 1 if odd else 0)
    with fails_on_rank_1(world, TypeError, "axis must be an integer"):
        world.all_gather_uneven(x, None if odd else 0)
    with fails_on_rank_1(world, TypeError, "expected a phalanx array"):
        world.all_reduce_sum(np.ones(3) if odd else x)
    with fails_on_rank_1(world, ValueError, "ambiguous"):
        world.agree(np.ones(3) if odd else True)
    for length in [SMALL, LARGE]:
        with fails_on_rank_1(world, IndexError, "out of range"):
            world.all_reduce_sum(px.take(x, px.full(length, 7 if odd else 0)))


def small_budget(world):
    memory = px.default_device().memory
    for length in [SMALL, LARGE]:
        values = np.arange(length, dtype=np.float32)
        x = px.asarray(values)
        for call in [
            world.all_reduce_sum,
            world.all_gather_uneven,
            lambda x: world.broadcast(x if world.rank == 0 else None, 0),
            lambda x: world.broadcast(x + 1, 1),
        ]:
            gc.collect()
            memory.empty_cache()
            with fails_on_rank_1(world, px.BudgetExceeded, "budget"):
                try:
                    memory.set_budget(1 if world.rank == 1 else 0)
                    call(x)
                finally:
                    memory.set_budget(0)
            assert_same(x, values)


def bad_files(world, folder):
    path = Path(folder) / f"part{world.rank}.npy"
    for length in [SMALL, LARGE]:
        np.save(path, np.ones(length, np.float32))
        x = px.load(path)
        if world.rank == 1:
            os.truncate(path, 200)
        with fails_on_rank_1(world, px.FormatError, "part1.npy"):
            world.all_reduce_sum(x)

    if world.rank == 1:
        path.unlink()
    try:
        px.load(path)
        vote = world.agree(True)
    except px.FormatError as error:
        vote = world.agree(False, error)
    assert list(vote.failures) == [1]
    assert "part1.npy" in vote.failures[1]


def forks(world):
    child = os.fork()
    if child == 0:
        try:
            world.barrier()
        except px.InvalidState:
            os._exit(0)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0
    assert_usable(world)


main(globals())
