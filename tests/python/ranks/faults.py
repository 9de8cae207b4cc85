"""Errors that leave a group usable. Rank 1 is the one at fault."""

import contextlib
import gc
import os
import pickle
import tempfile
import threading
from pathlib import Path

import numpy as np
from scenario import (
    LARGE,
    SMALL,
    assert_ring_works,
    assert_same,
    assert_usable,
    fails_on,
    neighbours,
    raises,
    scenario,
)

import phalanx as px
from phalanx.dist import CollectiveMismatch


@contextlib.contextmanager
def fails_on_rank_1(world, error, cause):
    with fails_on(world, 1, error, cause) as caught:
        yield
    if world.rank != 1:
        assert str(caught.value).startswith(caught.value.phase)
        assert pickle.loads(pickle.dumps(caught.value)).failures == caught.value.failures
    assert_usable(world)


def to_itself(world, rows):
    return [rows * (rank == world.rank) for rank in world.members]


def collectives(world):
    """Each takes an array. Rank 1 reads its own in all of them."""
    return [
        world.all_reduce_sum,
        lambda x: world.all_reduce(x, "max"),
        world.reduce_scatter_sum,
        world.all_gather_even,
        world.all_gather_uneven,
        lambda x: world.variable_all_to_all(x, [x.shape[0] * (rank == 1) for rank in world.members]),
        lambda x: world.broadcast(x, 1),
    ]


@contextlib.contextmanager
def no_memory_if(condition):
    memory = px.default_device().memory
    gc.collect()
    memory.empty_cache()
    memory.set_budget(1 if condition else 0)
    try:
        yield
    finally:
        memory.set_budget(0)


@scenario(least=2)
def mismatches(world):
    x, counts = px.ones((2, 3)), to_itself(world, 2)
    add, gather, broadcast = world.all_reduce_sum, world.all_gather_uneven, world.broadcast
    even, exchange = world.all_gather_even, world.variable_all_to_all
    for usual, odd, text in [
        (lambda: add(px.ones(409_600)), lambda: add(px.ones(409_598)), "rank 1 passed float32 (409598,)"),
        (lambda: add(px.ones(SMALL)), lambda: add(px.ones(LARGE)), f"rank 1 passed float32 ({LARGE},)"),
        (lambda: add(x), lambda: add(x.T), "rank 1 passed float32 (3, 2)"),
        (lambda: add(x), lambda: add(px.astype(x, px.int32)), "rank 1 passed int32 (2, 3)"),
        (lambda: add(x), world.barrier, "rank 1 called barrier"),
        (lambda: add(x), lambda: world.all_reduce(x, "min"), "rank 1 called all_reduce"),
        (lambda: add(x), lambda: world.reduce_scatter_sum(x), "rank 1 called reduce_scatter_sum"),
        (lambda: world.all_reduce(x, "max"), lambda: world.all_reduce(x, "min"), "min"),
        (lambda: world.reduce_scatter_sum(x), lambda: world.reduce_scatter_sum(x[:1]), "(1, 3)"),
        (world.barrier, lambda: world.agree(True), "rank 1 called failure_agreement"),
        (world.barrier, lambda: world.subgroup([0]), "rank 1 called subgroup"),
        (lambda: even(x), lambda: even(x[:1]), "rank 1 passed float32 (1, 3)"),
        (lambda: even(x), lambda: even(x, 1), "axis 1"),
        (lambda: even(x), lambda: gather(x), "rank 1 called all_gather_uneven"),
        (lambda: gather(x), lambda: gather(x[:, :2]), "rank 1 passed float32 (2, 2) and axis 0"),
        (lambda: gather(x), lambda: gather(x[0]), "rank 1 passed float32 (3,) and axis 0"),
        (lambda: gather(x), lambda: gather(x, -1), "rank 1 passed float32 (2, 3) and axis 1"),
        (lambda: exchange(x, counts), lambda: exchange(x[:, :2], counts), "(2, 2)"),
        (lambda: exchange(x, counts), lambda: exchange(x > 0, counts), "bool"),
        (lambda: broadcast(x, 0), lambda: broadcast(x, 1), "root 1"),
        (lambda: broadcast(x, 0), lambda: broadcast(x[0], 0), "rank 1 passed float32 (3,) and root 0"),
    ]:
        with raises(CollectiveMismatch) as caught:
            (odd if world.rank == 1 else usual)()
        calls = caught.value.calls
        assert text in str(caught.value), caught.value
        assert list(calls) == world.members
        assert [rank for rank in calls if calls[rank] != calls[0]] == [1], calls
        assert pickle.loads(pickle.dumps(caught.value)).calls == calls
        assert_usable(world)


@scenario(least=2)
def wrong_counts(world):
    odd, n = world.rank == 1, world.size
    for rows in [2, LARGE // 2]:
        x, right = px.ones(n * rows), [rows] * n
        # The second has the right total.
        for expected in [[rows + 1, *right[1:]], [rows + 1, rows - 1, *right[2:]]]:
            with raises(CollectiveMismatch, str(rows + 1)):
                world.variable_all_to_all(x, right, expected if odd else None)
            assert_usable(world)
    x, right = px.ones(2 * n), [2] * n
    for error, counts in [
        (ValueError, [-1, 5, *right[2:]]),
        (ValueError, [4, *right[2:]]),
        (ValueError, [*right, 0]),
        (ValueError, [3, *right[1:]]),
        (ValueError, [2**63 - 1] * n),
        (ValueError, [2**64] * n),
        (TypeError, [2.0] * n),
        (TypeError, np.ones(n, bool)),
        (TypeError, px.ones((n, 1), dtype=px.int32)),
        (TypeError, "22"),
        (TypeError, None),
    ]:
        with fails_on_rank_1(world, error, "send_counts"):
            world.variable_all_to_all(x, counts if odd else right)
    with fails_on_rank_1(world, TypeError, "recv_counts"):
        world.variable_all_to_all(x, right, 2 if odd else right)
    with fails_on_rank_1(world, ValueError, "recv_counts"):
        world.variable_all_to_all(x, right, right[1:] if odd else right)


@scenario(least=2)
def bad_arguments(world):
    odd, x, n = world.rank == 1, px.ones(3), world.size
    with fails_on_rank_1(world, ValueError, f"root {n} is not a rank of this group of {n}"):
        world.broadcast(x, n if odd else 0)
    with fails_on_rank_1(world, ValueError, "root 1099511627776 is out of range"):
        world.broadcast(x, 2**40 if odd else 0)
    with fails_on_rank_1(world, ValueError, "must pass an array"):
        world.broadcast(None, 1)
    for gather in [world.all_gather_even, world.all_gather_uneven]:
        with fails_on_rank_1(world, px.AxisError, "axis 1"):
            gather(x, 1 if odd else 0)
        with fails_on_rank_1(world, TypeError, "axis must be an integer"):
            gather(x, None if odd else 0)
    with fails_on_rank_1(world, ValueError, "mean.*sum, min, max"):
        world.all_reduce(x, "mean" if odd else "sum")
    with fails_on_rank_1(world, TypeError, "op must be a string"):
        world.all_reduce(x, max if odd else "max")
    with fails_on_rank_1(world, TypeError, "complex"):
        world.all_reduce(px.ones(3, dtype=px.complex64) if odd else x, "min")
    with fails_on_rank_1(world, ValueError, ""):
        world.reduce_scatter_sum(x[0] if odd else x)
    with fails_on_rank_1(world, ValueError, ""):
        world.variable_all_to_all(x[0] if odd else x, to_itself(world, 3))
    with fails_on_rank_1(world, ValueError, "ambiguous"):
        world.agree(np.ones(3) if odd else True)
    for call in collectives(world):
        with fails_on_rank_1(world, TypeError, "expected a phalanx array"):
            call(np.ones(3) if odd else x)
        for length in [SMALL, LARGE]:
            with fails_on_rank_1(world, IndexError, "out of range"):
                call(px.take(x, px.full(length, 7 if odd else 0)))


@scenario(least=2)
def all_fail_at_once(world):
    with raises(ValueError, f"root {-1 - world.rank} "):
        world.broadcast(px.ones(1), -1 - world.rank)
    assert_usable(world)


@scenario()
def bad_peers(world):
    x = px.ones(1)
    for peer in [world.rank, world.size, -1, 2**40]:
        with raises(ValueError):
            world.send(x, peer)
        with raises(ValueError):
            world.receive(peer)
    with raises(TypeError, "dst must be an integer"):
        world.send(x, "1")
    with raises(TypeError, "src must be an integer"):
        world.receive(None)
    assert_ring_works(world)


@scenario(least=2)
def failed_messages(world):
    def from_1_to_0(x, error, cause):
        with fails_on(world, 1, error, cause):
            world.send(x, 0, 5) if world.rank == 1 else world.receive(1, 5)

    if world.rank < 2:
        from_1_to_0([1], TypeError, "expected a phalanx array")
        for length in [SMALL, LARGE]:
            from_1_to_0(px.take(px.ones(3), px.full(length, 7 * world.rank)), IndexError, "out of range")
            x = px.asarray(np.ones(length, "float32"))
            with fails_on(world, 1, px.BudgetExceeded, "budget"), no_memory_if(world.rank == 1):
                world.receive(0) if world.rank == 1 else world.send(x, 1)
    assert_ring_works(world)

    # Only the two that wait for rank 1 hear of it.
    after, before = neighbours(world)
    if 1 in (world.rank, after, before):
        with fails_on(world, 1, TypeError, "expected a phalanx array"):
            world.send_receive(None if world.rank == 1 else px.ones(LARGE), after, before)
    else:
        assert world.send_receive(px.ones(LARGE), after, before).shape == (LARGE,)
    assert_ring_works(world)


@scenario(least=2, transport="shm")
def messages_that_cannot_match(world):
    if (pair := world.subgroup([0, 1])) is None:
        return
    x, other = px.ones(SMALL), 1 - pair.rank
    for calls in [
        [lambda: pair.send(x, other)] * 2,
        [lambda: pair.send(px.ones(LARGE), other)] * 2,
        [lambda: pair.receive(other)] * 2,
        [lambda: pair.send(x, other, tag=1), lambda: pair.receive(other, tag=2)],
        [lambda: pair.send(x, other), pair.barrier],
        [lambda: pair.all_reduce_sum(x), lambda: pair.receive(other)],
    ]:
        with raises(CollectiveMismatch) as caught:
            calls[pair.rank]()
        assert list(caught.value.calls) == [0, 1]
        assert_usable(pair)
        assert_ring_works(pair)


@scenario(least=2)
def small_budget(world):
    for length in [SMALL, LARGE]:
        values = np.arange(length, dtype=np.float32)
        x = px.asarray(values)
        for call in [
            *collectives(world),
            lambda x: world.broadcast(x if world.rank == 0 else None, 0),
            lambda x: world.broadcast(x + 1, 1),
        ]:
            with fails_on_rank_1(world, px.BudgetExceeded, "budget"), no_memory_if(world.rank == 1):
                call(x)
            assert_same(x, values)


@scenario(least=2)
def bad_files(world):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / f"part{world.rank}.npy"
        for length in [SMALL, LARGE]:
            np.save(path, np.ones(length, np.float32))
            x = px.load(path)
            if world.rank == 1:
                os.truncate(path, 200)
            with fails_on_rank_1(world, px.FormatError, "part1.npy"):
                world.all_reduce_sum(x)


@scenario(least=2)
def a_second_thread(world):
    # Rank 0 lets neither of rank 1's calls end until one of them has been refused.
    aside, refused = world.subgroup([0, 1]), []

    def call():
        try:
            world.barrier()
        except px.InvalidState as error:
            refused.append(error)
            aside.barrier()

    if world.rank == 1:
        thread = threading.Thread(target=call)
        thread.start()
        call()
        thread.join()
        assert len(refused) == 1
    else:
        if world.rank == 0:
            aside.barrier()
        world.barrier()
    assert_usable(world)


@scenario()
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
