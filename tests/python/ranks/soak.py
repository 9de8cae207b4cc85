"""Mixed work, round after round. Run as `soak.py FOLDER SECONDS KINDS [RANK_THAT_LEAKS]`.

The rounds differ in their shapes and values, and repeat after KINDS of them.
Each rank leaves what it held after each round in FOLDER/RANK.jsonl, for test_soak.py to judge.
"""

import ctypes
import gc
import itertools
import json
import mmap
import os
import sys
import threading
import time
from pathlib import Path

import numpy as np
from manifests import group_of_all
from phases import fail_if, fails_in_phase
from scenario import assert_ring_works, assert_usable, join, neighbours, raises, report_success

import phalanx as px

LEAST_ROUNDS = 36
FOLDER = Path(sys.argv[1])
LIBC = ctypes.CDLL(None)


class HeapInfo(ctypes.Structure):
    _fields_ = [("counts", ctypes.c_size_t * 10)]


def holdings():
    gc.collect()
    px.synchronize()
    stats = px.default_device().memory.stats()
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    held = {
        "resident": int(status["VmRSS"].split()[0]) * 1024,
        "arrays": stats.used_bytes,
        "pool": stats.reserved_bytes,
        "descriptors": len(os.listdir("/proc/self/fd")),
        "threads": int(status["Threads"]),
        "mappings": Path("/proc/self/maps").read_bytes().count(b"\n"),
    }
    # It shows a leak of a few bytes a round, which free space in the heap would hide from the resident size.
    if hasattr(LIBC, "mallinfo2"):
        LIBC.mallinfo2.restype = HeapInfo
        counts = LIBC.mallinfo2().counts
        held["heap"] = counts[4] + counts[7]  # hblkhd and uordblks
    return held


def matrix(random):
    """Whole numbers, so that sums are exact, in a shape that is seldom seen twice."""
    return random.integers(-4, 5, (random.integers(33, 64), random.integers(257, 512))).astype("float32")


def assert_near(x, expected):
    np.testing.assert_allclose(np.asarray(x), expected, rtol=0, atol=1e-4 * np.abs(expected).max())


def fused(world, random):
    host, scale = matrix(random), random.uniform(0.1, 1)
    weights = px.exp(px.asarray(host) * scale)
    expected = np.exp(host * scale)
    assert_near(weights / px.sum(weights, axis=1, keepdims=True), expected / expected.sum(1, keepdims=True))
    x = px.asarray(host)
    x[1:] += x[:-1]
    host[1:] += host[:-1]
    assert_near(x, host)


def linear_algebra(world, random):
    host = matrix(random)
    x = px.asarray(host)
    square = x @ x.T
    assert_near(px.linalg.solve(square, square), np.eye(len(host)))


def fourier(world, random):
    host = random.standard_normal(random.integers(130, 256)).astype("complex64")
    assert_near(px.fft.fft(px.asarray(host)), np.fft.fft(host))


def sorted_randoms(world, random):
    x = px.random.Generator(int(random.integers(2**31))).uniform(int(random.integers(1100, 2000)))
    assert np.array_equal(px.sort(x), np.sort(np.asarray(x)))


def captures(world, random):
    host = matrix(random)
    x = px.asarray(host)
    graph = px.capture(lambda x: px.sum(x * x, axis=1), x)
    for _ in range(2):
        assert_near(graph(x), (host * host).sum(1))
    with raises(px.InvalidState):
        px.capture(lambda x: (x * x).tolist(), x)


def files(world, random):
    host = matrix(random)
    single, several = (FOLDER / f"{world.rank}.{suffix}" for suffix in ("npy", "safetensors"))
    px.save(single, px.asarray(host))
    px.save(several, {"read": px.load(single), "unread": px.asarray(host)})
    assert_near(px.load(several)["read"][3:], host[3:])
    os.truncate(single, 200)
    with raises(px.FormatError):
        px.load(single)
    with raises(px.IoError):
        px.save(FOLDER / "missing" / "x.npy", px.asarray(host))


def errors(world, random):
    x = px.asarray(matrix(random))
    with raises(px.ShapeMismatch):
        x @ x
    with raises(IndexError):
        px.take(x, px.asarray([0, 1000]), axis=0).tolist()
    with raises(px.linalg.LinAlgError):
        px.linalg.solve(px.zeros((40, 40)), px.asarray(np.ones((40, 40), "float32")))
    x.device.memory.set_budget(64 << 20)
    with raises(px.BudgetExceeded):
        px.eval(px.ones(32 << 20))
    x.device.memory.set_budget(0)


def collectives(world, random):
    host = matrix(random)
    x, n = px.asarray(host), world.size
    assert_near(world.all_reduce_sum(x), host * n)
    assert_near(world.broadcast(x if world.rank == 0 else None, 0), host)
    assert_near(world.all_gather_uneven(x[: world.rank]), np.concatenate([host[:rank] for rank in range(n)]))
    assert_near(world.variable_all_to_all(x[:n], [1] * n)[0], host[[world.rank] * n])
    assert_near(world.send_receive(x, *neighbours(world)), host)
    tag = int(random.integers(2**30))
    if world.rank == 0:
        world.send(x, 1, tag=tag)
    elif world.rank == 1:
        assert_near(world.receive(0, tag=tag), host)
    with raises(px.dist.CollectiveMismatch):
        world.all_reduce_sum(x[world.rank :])


def groups(world, random):
    if part := world.subgroup(random.permutation(world.size)[1:].tolist()):
        assert_usable(part)
        assert_ring_works(part)
    assert_usable(group_of_all(world, ["all_reduce_sum"]))


def phases(world, random):
    failing, x = int(random.integers(world.size)), px.asarray(matrix(random))
    with fails_in_phase(world, failing, f"step {random.integers(2**30)}"):
        y = x * x
        fail_if(world.rank == failing)
        world.send(y, failing)
    with world.phase("again"):
        assert_usable(world)


def leak(kept):
    """A little of everything."""
    threading.Thread(target=threading.Event().wait, daemon=True).start()
    x = px.asarray(np.ones(1 << 18, "float32"))
    px.eval(x)
    kept += [x, os.dup(0), mmap.mmap(-1, 4096), b"x" * (1 << 18)]


WORK = [fused, linear_algebra, fourier, sorted_randoms, captures, files, errors, collectives, groups, phases]


def main(seconds, kinds, leaking_rank=-1):
    world, kept = join(), []
    world.timeout = 250
    end = time.monotonic() + seconds
    gc.freeze()
    with open(FOLDER / f"{world.rank}.jsonl", "w") as log:
        for number in itertools.count(1):
            for work in WORK:
                work(world, np.random.default_rng(number % kinds))
            if world.rank == leaking_rank:
                leak(kept)
            print(json.dumps(holdings()), file=log, flush=True)
            if world.agree(number >= LEAST_ROUNDS and time.monotonic() > end):
                break
    report_success()


main(*map(int, sys.argv[2:]))
