"""Collectives that succeed. Every rank can make every rank's input, and so knows the right result."""

import contextlib
import functools
import gc
import itertools
import os

import numpy as np
from scenario import LARGE, SMALL, assert_same, main

import phalanx as px

DTYPES = ["bool", "int8", "uint16", "int32", "uint64", "float32", "complex64"]
with contextlib.suppress(px.Unsupported):
    DTYPES += [str(px.zeros(0, dtype=dtype).dtype) for dtype in ("float64", "complex128")]


def data(rank, shape, dtype="float32"):
    """Integers that overflow when added, and floats whose sum depends on its order."""
    random = np.random.default_rng(rank)
    if dtype == "bool":
        return np.asarray(random.random(shape) < 0.3)
    if "complex" in dtype:
        return np.asarray(data(rank, shape, "float64") + 1j * data(rank + 100, shape, "float64"), dtype)
    if "int" in dtype:
        return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype)
    return np.asarray(random.standard_normal(shape) * 10.0 ** random.integers(-4, 4, shape), dtype)


def identity(world):
    assert (world.rank, world.size) == (
        int(os.environ["PHALANX_RANK"]),
        int(os.environ["PHALANX_WORLD_SIZE"]),
    )
    assert world.members == list(range(world.size))
    assert px.dist.init(timeout=30).rank == world.rank
    assert world.timeout == 30


def sums(world):
    # 16,384 float32 values are the most that ride with the header.
    for dtype, shape in itertools.product(DTYPES, [(), (0, 3), (5, 7), (16_384,), (16_385,), (LARGE,)]):
        parts = [data(rank, shape, dtype) for rank in world.members]
        x = px.asarray(parts[world.rank])
        total = world.all_reduce_sum(x)
        assert_same(total, functools.reduce(np.add, parts))
        total[...] = False
        assert_same(x, parts[world.rank])


def half_sums(world):
    for dtype, length in itertools.product([px.float16, px.bfloat16], [SMALL, LARGE]):
        parts = [px.asarray(data(rank, length), dtype=dtype) for rank in world.members]
        total = world.all_reduce_sum(parts[world.rank])
        assert total.dtype == dtype
        wide = functools.reduce(np.add, [np.asarray(part, "float32") for part in parts])
        assert_same(total, np.asarray(px.asarray(wide, dtype=dtype)))


def views(world):
    for shape in [(3, 4, 5), (3, 401, 503)]:
        parts = [data(rank, shape) for rank in world.members]
        for view in [
            lambda x, xp: xp.permute_dims(x, (2, 0, 1)),
            lambda x, xp: x[::-1, 1:, ::2],
            lambda x, xp: xp.broadcast_to(x[:1], x.shape),
            lambda x, xp: x * 2,
        ]:
            x, expected = view(px.asarray(parts[world.rank]), px), [view(part, np) for part in parts]
            assert_same(world.all_reduce_sum(x), functools.reduce(np.add, expected))
            assert_same(world.all_gather_uneven(x, axis=1), np.concatenate(expected, axis=1))


def gathers(world):
    for axis, lengths in itertools.product(
        [0, 1, -1], [(0, 0, 0), (2, 0, 5), (0, 3, 1), (30_001, 1, 40_000)]
    ):
        shapes = [np.roll([length, 3, 4], axis) for length in lengths]
        parts = [data(rank, tuple(shapes[rank])) for rank in world.members]
        assert_same(world.all_gather_uneven(px.asarray(parts[world.rank]), axis), np.concatenate(parts, axis))
    for dtype in DTYPES:
        parts = [data(rank, (rank + 1,), dtype) for rank in world.members]
        assert_same(world.all_gather_uneven(px.asarray(parts[world.rank])), np.concatenate(parts))


def broadcasts(world):
    for root, shape in itertools.product(world.members, [(), (0,), (SMALL,), (2, LARGE)]):
        sent = data(root, shape, "int32")
        assert_same(world.broadcast(px.asarray(sent) if world.rank == root else None, root), sent)
        own = data(world.rank, shape, "int32")
        x = px.asarray(own)
        assert_same(world.broadcast(x, root), sent)
        assert_same(x, own)


def devices(world):
    x = px.ones(LARGE, device="cpu" if world.rank == 0 else None)
    for result in [world.all_reduce_sum(x), world.all_gather_uneven(x), world.broadcast(x, world.size - 1)]:
        assert result.device == x.device
        assert px.min(result).item() == px.max(result).item() > 0


def votes(world):
    vote = world.agree(True, "not counted")
    assert vote
    assert vote.failures == {}
    vote = world.agree(world.rank % 2 == 1, f"no from {world.rank}: é\0\udcff")
    assert not vote
    assert vote.failures == {rank: f"no from {rank}: é\0\\udcff" for rank in world.members[::2]}
    world.barrier()


def budget(world):
    memory = px.default_device().memory
    small = px.asarray(np.ones(1024, np.float32))
    large = px.asarray(np.ones((2048, 1024), np.float32)).T
    # A small sum needs only its result. A large one adds a piece in transit, but no copy of its input.
    for x, spare in [(small, 0), (large, 2 * 2**20)]:
        gc.collect()
        px.synchronize()
        memory.empty_cache()
        memory.reset_peak()
        limit = memory.stats().reserved_bytes + 4 * x.size + spare
        memory.set_budget(limit)
        assert_same(world.all_reduce_sum(x), np.full(x.shape, world.size, np.float32))
        assert memory.stats().peak_bytes <= limit
        memory.set_budget(0)


def everything(world):
    for scenario in [identity, sums, half_sums, views, gathers, broadcasts, devices, votes, budget]:
        scenario(world)


def beyond_32_bits(world):
    length = 2**30 + 1
    x = px.zeros(length, dtype=px.bool)
    x[-1] = True
    joined = world.all_gather_uneven(x)
    assert joined.shape == (2 * length,)
    assert px.sum(joined).item() == 2
    assert joined[length - 1].item()
    assert joined[-1].item()


main(globals())
