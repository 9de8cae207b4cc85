"""Blocks that succeed on all ranks or on none."""

import contextlib
import os
import tempfile
import time
from concurrent import futures
from pathlib import Path

import numpy as np
from scenario import LARGE, assert_ring_works, assert_same, assert_usable, fails_on, raises, scenario

import phalanx as px
from phalanx.dist import CollectiveMismatch, RemoteFailure


def fail_if(condition):
    if condition:
        raise KeyError("lost")


@contextlib.contextmanager
def fails_in_phase(group, rank, name="load"):
    with fails_on(group, rank, KeyError, "lost") as caught, group.phase(name):
        yield
    if group.rank != rank:
        assert (caught.value.phase, caught.value.failures) == (name, {rank: "KeyError: 'lost'"}), caught.value


@scenario()
def success(world):
    for name in ["load", "", "é" * 500]:
        with world.phase(name):
            total = world.all_reduce_sum(px.ones(3)) * 2
            assert_ring_works(world)
        assert_same(total, np.full(3, 2 * world.size, "float32"))


@scenario()
def each_rank_in_turn(world):
    for rank in world.members:
        with fails_in_phase(world, rank):
            fail_if(world.rank == rank)
        assert_usable(world)


@scenario(least=2)
def waiting_ranks_are_told(world):
    backwards, pair = world.subgroup(world.members[::-1]), world.subgroup([1, 0])
    inner = backwards.subgroup(backwards.members)
    for wait in [
        world.barrier,
        lambda: world.all_reduce_sum(px.ones(LARGE)),
        lambda: world.broadcast(None, 1),
        lambda: world.receive(1),
        lambda: world.send(px.ones(1), 1),
        lambda: world.send(px.ones(LARGE), 1),
        lambda: world.send_receive(px.ones(1), 1, 1),
        lambda: world.subgroup([0]),
        backwards.barrier,
        inner.barrier,
        lambda: (pair or world).barrier(),
    ]:
        # The failure comes before they wait, and after.
        for late in [0, 1]:
            with fails_in_phase(world, 1):
                time.sleep(0.005 * (world.rank == late))
                fail_if(world.rank == 1)
                wait()
                raise AssertionError("the wait ended well")
            # No send is left over for these to find.
            for group in filter(None, [world, backwards, inner, pair]):
                assert_usable(group)
                assert_ring_works(group)


@scenario(least=3)
def ranks_that_wait_for_others_are_told(world):
    # Rank 0 waits for rank 2, which waits for the one that fails.
    with fails_in_phase(world, 1):
        fail_if(world.rank == 1)
        if world.rank == 2:
            world.send(world.receive(1), 0)
        world.receive(2)
    assert_ring_works(world)


@scenario(least=2)
def a_group_made_in_the_phase(world):
    with fails_in_phase(world, 1):
        group = world.subgroup(world.members[::-1])
        assert_usable(group)
        fail_if(world.rank == 1)
        group.barrier()
    assert_usable(world)


@scenario(least=2)
def several_fail(world):
    with raises(KeyError if world.rank else RemoteFailure) as caught, world.phase("load"):
        fail_if(world.rank)
    if world.rank == 0:
        assert caught.value.failures == dict.fromkeys(world.members[1:], "KeyError: 'lost'")
    with raises(KeyError), world.phase("load"):
        fail_if(True)
    assert_usable(world)


@scenario(least=2)
def a_failure_cannot_be_swallowed(world):
    with fails_in_phase(world, 1):
        fail_if(world.rank == 1)
        for _ in range(2):
            with raises(RemoteFailure):
                world.barrier()
    assert_usable(world)


@scenario(least=2)
def a_call_that_fails_in_a_phase(world):
    root = -1 if world.rank == 1 else 0
    with fails_on(world, 1, ValueError, "root -1") as caught, world.phase("share"):
        world.broadcast(px.ones(1), root)
    assert world.rank == 1 or caught.value.phase == "share"
    # Handled by all, it is no failure of the phase.
    with world.phase("share"), fails_on(world, 1, ValueError, "root -1"):
        world.broadcast(px.ones(1), root)
    assert_usable(world)


@scenario(least=2)
def nested(world):
    with fails_in_phase(world, 1, "outer"), world.phase("inner"):
        fail_if(world.rank == 1)
        world.barrier()
    with world.phase("outer"):
        with fails_in_phase(world, 1, "inner"):
            fail_if(world.rank == 1)
            world.barrier()
        assert_usable(world)
    with fails_in_phase(world, 1, "outer"):
        fail_if(world.rank == 1)
        with world.phase("inner"):
            raise AssertionError("it began without rank 1")
    assert_usable(world)


@scenario(least=3)
def a_phase_of_a_subgroup_stays_in_it(world):
    if pair := world.subgroup([2, 0]):
        with fails_in_phase(pair, 0):
            fail_if(pair.rank == 0)
            pair.barrier()
    assert_usable(world)


@scenario(least=2)
def another_thread_is_refused(world):
    inner, sibling = world.subgroup(world.members), world.subgroup(world.members)
    innermost = inner.subgroup(inner.members)

    def begin_a_phase():
        with innermost.phase("other"):
            raise AssertionError("it began")

    calls = [
        inner.barrier,
        lambda: innermost.all_reduce_sum(px.asarray([100])),
        lambda: innermost.send(px.ones(1), 1),
        lambda: innermost.receive(1),
        innermost.shrink,
        begin_a_phase,
    ]
    with futures.ThreadPoolExecutor(1) as other:
        with fails_in_phase(inner, 1):
            # Only one rank tries, so anything that it sent would put the ranks out of step.
            for call in calls if world.rank == 0 else []:
                with raises(px.InvalidState, "another thread is in the phase 'load'"):
                    other.submit(call).result()
            for group in [world, sibling]:
                other.submit(assert_usable, group).result()
            assert_usable(innermost)
            inner.barrier()
            fail_if(world.rank == 1)
        for group in [inner, innermost]:
            other.submit(assert_usable, group).result()


@scenario(least=2)
def no_phase_begins_over_the_call_of_another_thread(world):
    inner = world.subgroup(world.members)

    # Of these two calls on rank 1, one is refused, and the other waits until the phase has been tried.
    def add():
        with contextlib.suppress(px.InvalidState):
            return inner.all_reduce_sum(px.asarray([world.rank + 1])).tolist()

    with futures.ThreadPoolExecutor(2) as others:
        calls = [others.submit(add) for _ in range(2 if world.rank == 1 else 0)]
        futures.wait(calls, return_when=futures.FIRST_COMPLETED)
        with fails_on(world, 1, px.InvalidState, "in the middle of a call"), world.phase("load"):
            raise AssertionError("it began")
        totals = [call.result() for call in calls] or [None, add()]
    assert sorted(totals, key=bool) == [None, [world.size * (world.size + 1) // 2]]
    with world.phase("load"):
        assert_usable(inner)


@scenario(least=2)
def no_phase_begins_over_the_phase_of_another_thread(world):
    inner = world.subgroup(world.members)
    phase = inner.phase("other")
    with futures.ThreadPoolExecutor(1) as other:
        other.submit(phase.__enter__).result()
        with raises(px.InvalidState, "another thread is in the phase 'other'"), world.phase("load"):
            raise AssertionError("it began")
        other.submit(phase.__exit__, None, None, None).result()
    with world.phase("load"):
        assert_usable(inner)


@scenario(least=2)
def bad_names(world):
    with raises(CollectiveMismatch, "save"), world.phase("save" if world.rank == 1 else "load"):
        raise AssertionError("it began")
    with (
        fails_on(world, 1, TypeError, "name must be a string"),
        world.phase(7 if world.rank == 1 else "load"),
    ):
        raise AssertionError("it began")
    assert_usable(world)


@scenario(least=2)
def pending_work_counts(world):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "part.npy"
        np.save(path, np.ones(1000, "float32"))
        with fails_on(world, 1, px.FormatError, "part.npy"), world.phase("load"):
            doubled = px.load(path) * 2
            if world.rank == 1:
                os.truncate(path, 200)
        with world.phase("load"):
            np.save(path.with_stem("whole"), np.ones(1000, "float32"))
            doubled = px.load(path.with_stem("whole")) * 2
        os.truncate(path.with_stem("whole"), 0)
        assert_same(doubled, np.full(1000, 2, "float32"))


@scenario(least=2)
def odd_exceptions(world):
    class Unprintable(Exception):
        def __str__(self):
            raise RuntimeError

    for error, reason in [
        (Unprintable(), "Unprintable"),
        (SystemExit(3), "SystemExit: 3"),
        (OSError("\udcff"), "OSError: \\udcff"),
        (ValueError("x" * 10_000), "ValueError: xxx"),
    ]:
        with fails_on(world, 1, type(error)) as caught, world.phase("load"):
            if world.rank == 1:
                raise error
        assert caught.value is error if world.rank == 1 else caught.value.failures[1].startswith(reason)
    assert_usable(world)
