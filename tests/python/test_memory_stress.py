"""The budget holds among threads, and fragmentation does not waste it."""

import collections
import contextlib
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import phalanx as px
from checks import (
    MIB,
    allow,
    assert_block,
    assert_close,
    assert_same,
    block,
    leaking_nothing,
    whole_numbers,
)

KIB = 1 << 10
THREADS = 8


class Worker:
    """One thread's seeded mix of work. Each step checks its values."""

    def __init__(self, seed, scale, cache):
        self.random = random.Random(seed)
        self.scale = scale
        self.cache = cache
        self.held = []

    def matrix(self, rows, columns):
        return whole_numbers((rows, columns), seed=self.random.randrange(1000))

    def hold(self):
        first = self.random.randrange(1000)
        self.held.append((block(self.random.randint(KIB, 2 * MIB * self.scale), first), first))
        del self.held[:-8]

    def revisit(self):
        if self.held:
            x, first = self.held.pop(self.random.randrange(len(self.held)))
            x += 1
            assert_block(x, first + 1)
            self.held.append((x, first + 1))

    def fill_cache(self):
        self.cache.append(block(MIB * self.scale))

    def multiply(self):
        a, b = self.matrix(self.random.randint(33, 96) * self.scale, 64), self.matrix(64, 64)
        assert_same(px.asarray(a) @ px.asarray(b), a @ b)

    def solve(self):
        a, b = self.matrix(48, 48) + 200 * np.eye(48, dtype="float32"), self.matrix(48, 4)
        assert_close(px.linalg.solve(px.asarray(a), px.asarray(b)), np.linalg.solve(a.astype("float64"), b))

    def capture(self):
        a, b = self.matrix(64, 64), self.matrix(64, 64)
        weights = px.asarray(b)
        graph = px.capture(lambda x: px.sum((x + 1) @ weights, axis=0), px.asarray(a))
        for step in range(2):
            assert_same(graph(px.asarray(a + step)), np.sum((a + step + 1) @ b, axis=0))

    def run(self, steps):
        choices = [self.hold] * 4 + [self.revisit, self.fill_cache, self.multiply, self.solve, self.capture]
        done = collections.Counter()
        for step in self.random.choices(choices, k=steps):
            try:
                step()
                done[step.__name__] += 1
            except px.BudgetExceeded:
                del self.held[::2]
        return done


@pytest.mark.parametrize(
    ("scale", "steps"), [(1, 40), pytest.param(8, 400, marks=[pytest.mark.slow, pytest.mark.alone])]
)
def test_eight_threads_never_pass_the_budget(device, memory, scale, steps):
    cache, shortages = [], []
    can_spill = device.accelerator != px.Accelerator.CPU

    def drop_cache(short):
        shortages.append(memory.stats())
        cache.clear()

    def work(seed):
        with device:
            return Worker(seed, scale, cache).run(steps)

    # What the device keeps after its first product and solution is no leak.
    work(THREADS)
    cache.clear()
    with leaking_nothing(memory):
        if can_spill:
            memory.set_spill(256 * MIB * scale)
        memory.add_hook("cache", drop_cache)
        budget = allow(memory, 32 * MIB * scale)
        with ThreadPoolExecutor(THREADS) as pool:
            done = sum(pool.map(work, range(THREADS)), collections.Counter())
        cache.clear()
    assert memory.stats().peak_bytes <= budget
    assert shortages
    assert all(stats.used_bytes <= stats.reserved_bytes <= budget for stats in shortages)
    assert any(stats.spilled_bytes > 0 for stats in shortages) == can_spill
    assert min(done[name] for name in ("multiply", "solve", "capture", "revisit")) >= THREADS


# Each gives a size in bytes, for a budget of `whole`.
SIZES = {
    "tiny": lambda choices, whole: choices.randint(4, 16) * KIB * (4 if whole < 1024 * MIB else 1),
    "about a page": lambda choices, whole: choices.randint(MIB // 2, 3 * MIB),
    "just over a page": lambda choices, whole: choices.choice([MIB, 2 * MIB]) + 4,
    "uniform": lambda choices, whole: choices.randint(4, whole // 32),
    "of every order": lambda choices, whole: int(whole / 32 / 2 ** choices.uniform(0, 14)),
    "small and large": lambda choices, whole: 40 * KIB if choices.random() < 0.97 else whole // 32,
}


@pytest.mark.parametrize(
    ("name", "whole"),
    [
        *((name, 128 * MIB) for name in ("tiny", "just over a page", "of every order")),
        *(pytest.param(name, 1024 * MIB, marks=pytest.mark.slow) for name in SIZES),
    ],
)
def test_live_data_can_fill_the_budget_after_random_allocation_and_freeing(memory, name, whole):
    choices, live = random.Random(name), []
    budget = allow(memory, whole)

    def fill(sizes):
        with contextlib.suppress(px.BudgetExceeded):
            while True:
                first = choices.randrange(1 << 20)
                live.append((block(sizes(), first), first))
        return sum(x.nbytes for x, _ in live)

    def usual():
        return SIZES[name](choices, whole)

    fill(usual)
    for _ in range(1 if name == "tiny" else 2):
        live[:] = [entry for entry in live if choices.random() < 0.6]
        assert fill(usual) >= 0.95 * whole
    # The holes are now smaller than any request.
    del live[::2]
    assert fill(lambda: whole // 40) >= 0.95 * whole
    choices.shuffle(live)
    del live[::2]
    rest = int(0.96 * whole) - sum(x.nbytes for x, _ in live)
    live.append((block(rest), 0))
    assert memory.stats().peak_bytes <= budget
    for x, first in live:
        assert np.array_equal(x, np.arange(first, first + x.size, dtype="int32"))
