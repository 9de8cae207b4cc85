"""The budget as NVIDIA's driver sees it, and a card that another process has filled.

These need the card to themselves, so they run only with PHALANX_TEST_WHOLE_CARD=1, one at a time.
"""

import contextlib
import gc
import os
import time
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np
import pytest

import phalanx as px
from whole_card import Driver, Management, Rival

pytestmark = pytest.mark.skipif(
    os.environ.get("PHALANX_TEST_WHOLE_CARD") != "1",
    reason="needs an NVIDIA card to itself: runs in the part `memory` of scripts/gpu-suite",
)

MIB = 1 << 20
# What may lie outside the budget: the driver's context, and then the code and handles of the libraries.
CONTEXT_BYTES, LOADED_BYTES = 576 * MIB, 192 * MIB
THREADS, ARRAYS, STEPS = 8, 6, 40
SIZE = 256 * MIB


@pytest.fixture(scope="module")
def card():
    try:
        device = px.Device("cuda")
    except px.NoAccelerator as error:
        pytest.skip(f"CUDA is not available: {error}")
    return device


@pytest.fixture
def guard(card):
    def reset():
        gc.collect()
        card.memory.set_oom_policy(px.Fail())
        card.memory.set_spill(0)
        card.memory.set_budget(0)
        card.memory.empty_cache()
        card.memory.reset_peak()

    reset()
    with card:
        yield card.memory
    reset()


@pytest.fixture(scope="module")
def gauge(card):
    """The name of the driver's figure, a function that reads it, and by how much it may pass the budget."""
    driver = Driver(card.ordinal)
    free_before = driver.free_bytes()
    with contextlib.suppress(OSError):
        management = Management()
        if context := management.own_bytes():
            name = f"NVML's figure, of which {context // MIB} MiB were there before any work"
            return name, lambda: management.own_bytes() or 0, CONTEXT_BYTES + LOADED_BYTES
    name = "the drop in free memory since the context started"
    return name, lambda: free_before - driver.free_bytes(), LOADED_BYTES


def assert_near(actual, expected):
    assert np.linalg.norm(np.asarray(actual) - expected) <= 1e-4 * np.linalg.norm(expected)


def work(device, seed, array_bytes, side=256):
    """One thread's matmuls, solvers and captures, between updates of arrays that do not all fit."""
    random = np.random.default_rng(seed)
    host = random.standard_normal((side, side))
    host = host @ host.T / side + np.eye(side)
    with device:
        a = px.asarray(host.astype(np.float32))
        arrays, added = [], [0] * ARRAYS
        for _ in range(ARRAYS):
            arrays.append(px.arange(array_bytes // 4, dtype=px.int32))
            px.eval(arrays[-1])
        for step in range(STEPS):
            which = random.integers(ARRAYS)
            arrays[which] += step
            added[which] += step
            px.eval(arrays[which])
            match random.integers(5):
                case 0:
                    assert_near(a @ a, host @ host)
                case 1:
                    assert_near(px.linalg.solve(a, a * 2), np.eye(side) * 2)
                case 2:
                    lower = px.linalg.cholesky(a)
                    assert_near(lower @ lower.mT, host)
                case 3:
                    q, r = px.linalg.qr(a)
                    assert_near(q @ r, host)
                case _:
                    graph = px.capture(lambda x: px.tanh(x @ a) + 1, a)
                    assert_near(graph(a * 0.5), np.tanh(host @ host / 2) + 1)
        for x, amount in zip(arrays, added, strict=True):
            assert px.all(x == px.arange(x.size, dtype=px.int32) + amount).item()


@pytest.mark.parametrize("budget", [512 * MIB, 1024 * MIB], ids=["512MiB", "1GiB"])
def test_the_drivers_figure_stays_within_the_budget_and_a_fixed_overhead(gauge, card, guard, budget):
    name, read, allowance = gauge
    guard.set_budget(budget)
    guard.set_spill(4 * budget)
    most = most_spilled = samples = 0
    with ThreadPoolExecutor(THREADS) as pool:
        threads = [pool.submit(work, card, seed, budget // 16) for seed in range(THREADS)]
        while wait(threads, timeout=0.001).not_done:
            most, samples = max(most, read()), samples + 1
            # This one waits for the device's lock.
            if samples % 16 == 0:
                most_spilled = max(most_spilled, guard.stats().spilled_bytes)
    for thread in threads:
        thread.result()
    most, peak = max(most, read()), guard.stats().peak_bytes
    print(
        f"\nbudget {budget // MIB} MiB, peak {peak // MIB} MiB, spilled {most_spilled // MIB} MiB. "
        f"In {samples} samples the driver showed at most {most // MIB} MiB: "
        f"an overhead of {(most - budget) // MIB} MiB, by {name}"
    )
    assert most_spilled > 0
    assert 0.9 * budget <= peak <= budget
    assert 0.9 * budget <= most <= budget + allowance


def pending():
    return px.arange(SIZE // 4, dtype=px.int32) * 3


def assert_computes(x):
    px.eval(x)
    assert x[-1].item() == (SIZE // 4 - 1) * 3


@pytest.fixture(scope="module")
def rival_process(card):
    with contextlib.closing(Rival(card.ordinal)) as process:
        yield process


@pytest.fixture
def rival(rival_process, guard):
    # On a full card there would be no room to load the kernel either.
    assert_computes(pending())
    guard.empty_cache()
    yield rival_process
    rival_process.release()


def test_a_full_card_fails_at_once_and_changes_nothing(guard, rival):
    print(f"\nthe other process took {rival.fill() // MIB} MiB")
    x, before = pending(), guard.stats().reserved_bytes
    with pytest.raises(px.OutOfMemory) as caught:
        px.eval(x)
    print(caught.value)
    assert caught.value.free_bytes < caught.value.requested_bytes == SIZE
    assert guard.stats().reserved_bytes == before
    rival.release()
    assert_computes(x)


def test_waiting_gives_up_or_outlasts_the_other_process(guard, rival):
    rival.fill()
    x, recoveries, start = pending(), guard.stats().oom_recoveries, time.monotonic()
    guard.set_oom_policy(px.WaitAndRetry(0.3))
    with pytest.raises(px.OutOfMemory):
        px.eval(x)
    assert time.monotonic() - start >= 0.3
    guard.set_oom_policy(px.WaitAndRetry(20))
    rival.release_in(1)
    assert_computes(x)
    assert guard.stats().oom_recoveries > recoveries


def test_a_checkpoint_is_saved_from_a_full_card(guard, rival, tmp_path):
    values = np.arange(1000, dtype=np.float32)
    state, x = px.asarray(values), pending()
    px.eval(state)
    guard.set_oom_policy(px.CheckpointAndFail(lambda: px.save(tmp_path / "state.npy", state)))
    rival.fill()
    with pytest.raises(px.OutOfMemory):
        px.eval(x)
    np.testing.assert_array_equal(np.load(tmp_path / "state.npy"), values)
    rival.release()
    assert_computes(x)


def test_a_reservation_keeps_memory_from_the_other_process(guard, rival):
    guard.reserve(4 * SIZE)
    rival.fill()
    arrays = [pending() for _ in range(4)]
    for x in arrays:
        assert_computes(x)
    with pytest.raises(px.OutOfMemory):
        px.eval(pending())
    del arrays, x
    gc.collect()
    assert rival.fill() < 16 * MIB
    assert_computes(pending())
    guard.empty_cache()
    assert rival.fill() > 4 * SIZE - 16 * MIB
