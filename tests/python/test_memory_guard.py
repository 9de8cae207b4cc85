"""Reservation, hooks, pressure, and what a refusal says."""

import gc
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import phalanx as px
from checks import MIB, allow, assert_block, assert_fields, assert_same, block, leaking_nothing

# Reservation


def test_a_reservation_is_taken_at_once_and_serves_later_arrays(memory):
    start = memory.stats()
    memory.reserve(64 * MIB)
    reserved = memory.stats().reserved_bytes
    assert memory.stats().used_bytes == start.used_bytes
    assert start.used_bytes + 64 * MIB <= reserved <= start.reserved_bytes + 66 * MIB
    for sizes in ([8, 24, 16], [60], [4] * 14):
        arrays = [block(size * MIB, size) for size in sizes]
        for x, size in zip(arrays, sizes, strict=True):
            assert x[-1].item() == x.size - 1 + size
        del arrays, x
        assert start.used_bytes + 64 * MIB <= memory.stats().reserved_bytes <= reserved + 2 * MIB
    assert memory.stats().peak_bytes <= reserved + 2 * MIB


def test_a_reservation_lasts_until_the_cache_is_emptied(memory):
    start = memory.stats()
    memory.reserve(96 * MIB)
    for size in (4, 100, 8):
        block(size * MIB)
    assert memory.stats().reserved_bytes >= start.used_bytes + 96 * MIB
    memory.empty_cache()
    assert memory.stats().reserved_bytes == start.reserved_bytes


def test_a_reservation_counts_against_the_budget(memory):
    budget = allow(memory, 32 * MIB)
    before = memory.stats()
    with pytest.raises(px.BudgetExceeded):
        memory.reserve(64 * MIB)
    assert memory.stats().reserved_bytes == before.reserved_bytes
    memory.reserve(16 * MIB)
    assert_block(block(28 * MIB))
    assert memory.stats().peak_bytes <= budget


def test_a_reservation_beyond_the_device_takes_nothing(memory):
    before = memory.stats()
    with pytest.raises(px.OutOfMemory):
        memory.reserve(2 * before.device_total_bytes)
    assert memory.stats().reserved_bytes == before.reserved_bytes
    with pytest.raises((px.OutOfMemory, px.ValueError)):
        memory.reserve(2**64 - 1)
    assert memory.stats().reserved_bytes == before.reserved_bytes


# Hooks


def test_hooks_run_by_priority_until_the_request_fits(memory):
    caches = {name: [block(8 * MIB)] for name in "abcde"}
    calls = []

    def dropping(name):
        return lambda short: calls.append((name, short)) or caches[name].pop()

    for name, priority in [("a", 5), ("b", 0), ("c", -1), ("d", 0)]:
        memory.add_hook(name, dropping(name), priority=priority)
    memory.add_hook("e", dropping("e"))
    budget = allow(memory, 4 * MIB)
    x = block(24 * MIB)
    assert [name for name, _ in calls] == ["c", "b", "d"]
    for (_, short), expected in zip(calls, (20 * MIB, 12 * MIB, 4 * MIB), strict=True):
        assert abs(short - expected) <= 2 * MIB
    assert memory.stats().peak_bytes <= budget
    assert_block(x)


def test_the_cache_goes_before_any_hook_is_asked(memory):
    calls = []
    memory.add_hook("count", calls.append)
    allow(memory, 20 * MIB)
    for size in (8, 16, 12, 18):
        block(size * MIB)
    assert calls == []


def test_hooks_that_free_too_little_are_asked_once_for_each_request(memory):
    calls = []
    memory.add_hook("first", lambda short: calls.append("first"))
    memory.add_hook("second", lambda short: calls.append("second"))
    allow(memory, 4 * MIB)
    x = px.arange(4 * MIB, dtype=px.int32) + 0
    for attempts in (1, 2):
        with pytest.raises(px.BudgetExceeded):
            px.eval(x)
        assert calls == ["first", "second"] * attempts
    memory.remove_hook("first")
    memory.remove_hook("second")
    with pytest.raises(px.BudgetExceeded):
        px.eval(x)
    assert len(calls) == 4


HUNGRY = {
    "upload": lambda x, host: px.asarray(host),
    "read": lambda x, host: np.asarray(x + 1),
    "write": lambda x, host: x.__iadd__(x.T),
    "write with a reader": lambda x, host: (x + 1, x.__setitem__(0, 9))[0],
    "indexed write": lambda x, host: x.__setitem__(px.arange(len(x)), x[::-1]),
    "sort": lambda x, host: px.sort(x[:128]),
    "scan": lambda x, host: px.cumulative_sum(x, axis=1),
    "matmul": lambda x, host: x[:, :4] @ x[:4],
    "transform": lambda x, host: px.fft.rfft(x[:256]),
    "capture": lambda x, host: px.capture(lambda y: y + 1, x)(x),
    "from the CPU": lambda x, host: px.copy(px.asarray(host, device="cpu")).to_device(x.device),
}


@pytest.mark.parametrize("name", HUNGRY)
def test_every_kind_of_call_asks_the_hooks_and_then_gives_the_right_values(memory, name):
    host = np.random.default_rng(0).integers(-4, 5, (1024, 1024)).astype("float32")

    def outcome(x):
        result = HUNGRY[name](x, host)
        return np.asarray(x if result is None else result), np.asarray(x)

    expected = outcome(px.asarray(host))
    x, cache = px.asarray(host), [block(48 * MIB)]
    memory.add_hook("cache", lambda short: cache.clear())
    memory.set_budget(memory.stats().used_bytes + MIB // 4)
    np.testing.assert_equal(outcome(x), expected)
    assert not cache


def test_a_hook_may_use_the_library_and_is_not_called_from_within(memory):
    cache, saved, depths = [block(16 * MIB, 7)], [], []

    def save(short):
        depths.append(memory.stats().used_bytes)
        with pytest.raises(px.BudgetExceeded):
            block(64 * MIB)
        saved.append((px.max(cache[0]).item(), np.asarray(cache.pop())))
        # Another thread gets in too, so no lock is held.
        other = threading.Thread(target=lambda: saved.append(px.arange(3, device=device).tolist()))
        other.start()
        other.join()

    device = px.default_device()
    memory.add_hook("save", save)
    allow(memory, 4 * MIB)
    assert_block(block(12 * MIB))
    assert len(depths) == 1
    (largest, values), small = saved
    assert (largest, values[0], small) == (4 * MIB + 6, 7, [0, 1, 2])


def test_a_hook_may_write_to_what_the_waiting_call_reads(memory):
    x, cache = block(8 * MIB), [block(24 * MIB)]
    y = x + 1

    def meddle(short):
        cache.clear()
        x[...] = 0

    memory.add_hook("meddle", meddle)
    allow(memory, 4 * MIB)
    assert_block(y, 1)
    assert not px.any(x != 0).item()


def test_a_hook_may_remove_itself_and_what_it_holds_is_then_freed(memory):
    def once(short, held=block(16 * MIB)):  # noqa: B008 (only the hook holds it)
        memory.remove_hook("once")

    memory.add_hook("once", once)
    gone = weakref.ref(once)
    del once
    allow(memory, 4 * MIB)
    assert_block(block(12 * MIB))
    assert gone() is None


def test_a_hook_runs_in_the_thread_that_is_short(device, memory):
    cache, threads = [block(16 * MIB)], []
    memory.add_hook("where", lambda short: threads.append(threading.current_thread()) or cache.clear())
    allow(memory, 4 * MIB)
    worker = threading.Thread(target=lambda: px.eval(px.arange(MIB, device=device) + 1))
    worker.start()
    worker.join()
    assert threads == [worker]


def raising(error):
    def callback(*arguments):
        raise error

    return callback


def test_a_hook_that_raises_is_a_typed_error_and_changes_nothing(memory):
    x, problem, later = block(8 * MIB), KeyError("no cache\nat all"), []
    with leaking_nothing(memory):
        y = x + 1
        memory.add_hook("broken", raising(problem))
        memory.add_hook("later", later.append, 1)
        allow(memory, 4 * MIB)
        for attempt in (lambda y=y: px.eval(y), lambda: x.__iadd__(x[::-1])):
            with pytest.raises(px.CallbackFailed, match=r"broken.*KeyError") as caught:
                attempt()
            assert caught.value.__cause__ is problem
            assert problem.__traceback__ is not None
            assert "\n" not in str(caught.value)
            assert_fields(caught.value, callback="broken")
        assert later == []
        memory.set_budget(0)
        assert_block(x)
        assert_block(y, 1)
        del y, attempt, caught
        problem.__traceback__ = None


class Unprintable(Exception):
    def __str__(self):
        raise RuntimeError


@pytest.mark.parametrize("problem", [ValueError("two\nlines"), OSError("\udc80"), Unprintable(), px.Error()])
def test_the_message_of_a_failed_hook_is_one_line(memory, problem):
    memory.add_hook("broken", raising(problem))
    allow(memory, MIB)
    with pytest.raises(px.CallbackFailed, match=type(problem).__name__) as caught:
        block(8 * MIB)
    assert len(str(caught.value).splitlines()) == 1


@pytest.mark.parametrize("kind", [KeyboardInterrupt, SystemExit, GeneratorExit])
def test_a_request_to_stop_passes_through_a_hook_unchanged(memory, kind):
    stop = kind()
    memory.add_hook("stop", raising(stop))
    allow(memory, MIB)
    with pytest.raises(kind) as caught:
        block(8 * MIB)
    assert caught.value is stop


def test_a_guard_lets_go_of_its_callbacks(memory):
    def callback(*arguments):
        pass

    memory.add_hook("held", callback)
    memory.on_pressure(callback)
    memory.set_oom_policy(px.CheckpointAndFail(callback))
    gone = weakref.ref(callback)
    del callback
    for let_go in (
        lambda: memory.remove_hook("held"),
        lambda: memory.on_pressure(None),
        lambda: memory.set_oom_policy(px.Fail()),
    ):
        gc.collect()
        assert gone() is not None
        let_go()
    assert gone() is None


def test_each_device_has_its_own_hooks(device, memory):
    if device == px.Device("cpu"):
        pytest.skip("needs a second device")
    calls, host = [], px.Device("cpu").memory
    memory.add_hook("mine", calls.append)
    budget = host.stats().budget_bytes
    try:
        allow(host, MIB)
        with px.Device("cpu"), pytest.raises(px.BudgetExceeded):
            block(8 * MIB)
    finally:
        host.set_budget(budget)
    assert calls == []


def test_bad_arguments(memory):
    memory.add_hook("taken", print)
    with pytest.raises(px.ValueError, match="taken"):
        memory.add_hook("taken", print)
    with pytest.raises(px.ValueError, match="absent"):
        memory.remove_hook("absent")
    for call in (lambda f: memory.add_hook("other", f), memory.on_pressure, px.CheckpointAndFail):
        with pytest.raises(px.TypeError, match="expected a function, got int"):
            call(3)
    for policy in (None, "fail", px.Fail):
        with pytest.raises(px.TypeError, match="set_oom_policy"):
            memory.set_oom_policy(policy)
    for seconds in (-1, float("nan")):
        with pytest.raises(px.ValueError):
            memory.set_oom_policy(px.WaitAndRetry(seconds))
    for name in ("reserve", "set_spill"):
        with pytest.raises(px.ValueError, match=f"{name}.*negative"):
            getattr(memory, name)(-1)
        with pytest.raises(px.ValueError, match=f"{name}.*plenty"):
            getattr(memory, name)("plenty")
        for size in (1.5, [1], True):
            with pytest.raises(px.TypeError, match=name):
                getattr(memory, name)(size)


# Pressure


def test_pressure_starts_at_exact_shares_of_the_budget(memory):
    x = block(16 * MIB)
    used = memory.stats().used_bytes
    assert memory.pressure() == "none"
    levels = ["none", "low", "medium", "high", "critical"]
    for percent, below, level in zip((70, 90, 95, 100), levels, levels[1:], strict=False):
        memory.set_budget(used * 100 // percent + 1)
        assert memory.pressure() == below
        memory.set_budget(used * 100 // percent)
        assert memory.pressure() == level
    memory.set_budget(1)
    assert memory.pressure() == "critical"
    memory.set_budget(used)
    del x
    assert memory.pressure() == "none", "the cache is not in use"


def test_each_rise_of_pressure_is_told_once(memory):
    told = []
    budget = memory.stats().used_bytes + 200 * MIB
    memory.set_budget(budget)
    memory.on_pressure(lambda level: told.append((level, memory.pressure(), px.arange(2).tolist())))

    def up_to(percent):
        return block(budget * percent // 100 - memory.stats().used_bytes)

    held = [up_to(percent) for percent in (60, 75, 80, 92)]
    assert told == [(level, level, [0, 1]) for level in ("low", "medium")]
    del held[1:]
    held.append(up_to(97))
    assert [level for level, *_ in told[2:]] == ["high"]
    memory.on_pressure(lambda level: told.append(level))
    memory.set_budget(memory.stats().used_bytes)
    assert told[3:] == ["critical"]
    memory.on_pressure(None)
    memory.set_budget(0)
    memory.set_budget(1)
    assert len(told) == 4


def test_a_pressure_callback_that_raises_loses_nothing(memory):
    problem = RuntimeError("too much")
    with leaking_nothing(memory):
        memory.set_budget(memory.stats().used_bytes + 40 * MIB)
        memory.on_pressure(raising(problem))
        x = px.arange(8 * MIB, dtype=px.int32) + 3
        with pytest.raises(px.CallbackFailed) as caught:
            px.eval(x)
        assert caught.value.__cause__ is problem
        assert_fields(caught.value, callback="on_pressure")
        assert_block(x, 3)
        del x


# Refusals


def test_a_refusal_lists_the_largest_live_arrays(memory):
    shapes = [(3, MIB), (MIB // 2, 2, 2), (7 * MIB,), (1536, 1024), (5, MIB), (MIB // 2,), (9, MIB)]
    dtypes = [px.float32, px.float32, px.int8, px.int32, px.int16, px.float32, px.float32]
    arrays = [px.asarray(np.ones(shape, str(dtype))) for shape, dtype in zip(shapes, dtypes, strict=True)]
    arrays.pop()
    view, pending = arrays[0][1:], px.ones(64 * MIB) + 1
    allow(memory, MIB)
    with pytest.raises(px.BudgetExceeded, match=r"float32 \(3, 1048576\), 12(\.0*)? MiB") as caught:
        px.eval(pending)
    expected = [(x.shape, x.dtype, x.nbytes) for x in sorted(arrays, key=lambda x: -x.nbytes)[:5]]
    assert_fields(caught.value, largest_arrays=expected)
    assert view.shape == (2, MIB)


def test_after_a_refusal_freeing_something_is_enough(memory):
    x, ballast = block(8 * MIB), block(8 * MIB)
    y = px.cumulative_sum(px.arange(5)) + px.zeros((MIB // 4, 1), dtype=px.int64)
    z = x * 2
    allow(memory, 12 * MIB)
    with pytest.raises(px.BudgetExceeded):
        px.eval(y, z)
    del ballast
    px.eval(y, z)
    assert_same(y, np.tile(np.cumsum(np.arange(5)), (MIB // 4, 1)))
    assert_same(z, np.arange(2 * MIB, dtype="int32") * 2)


def test_the_free_memory_is_within_the_total(memory):
    stats = memory.stats()
    assert 0 < stats.device_free_bytes <= stats.device_total_bytes
    assert "spilled_bytes=0" in repr(stats)


# Harder cases


def test_hooks_serve_threads_that_take_each_others_room(device, memory):
    cache, lock = [], threading.Lock()

    def drop(bytes_short):
        while bytes_short > 0:
            with lock:
                bytes_short -= cache.pop(0).nbytes

    def fill():
        with device:
            for _ in range(100):
                x = block(MIB // 4)
                with lock:
                    cache.append(x)
                    del x

    budget = allow(memory, 8 * MIB)
    memory.add_hook("cache", drop)
    with ThreadPoolExecutor(4) as pool:
        for thread in [pool.submit(fill) for _ in range(4)]:
            thread.result()
    assert memory.stats().peak_bytes <= budget


def test_a_hook_whose_own_work_spills_has_freed_nothing(spilling):
    allow(spilling, 10 * MIB)
    a, b, calls = block(4 * MIB), block(4 * MIB), []

    def busy(bytes_short):
        calls.append(bytes_short)
        assert len(calls) == 1
        px.eval(b * 2)

    spilling.add_hook("busy", busy)
    with pytest.raises(px.BudgetExceeded):
        px.eval(a + b)
    assert len(calls) == 1


def test_a_lowered_budget_takes_back_pages_that_are_partly_used(memory):
    kept = [block(MIB // 4, i) for i in range(128)][::8]
    budget = memory.stats().used_bytes + 8 * MIB
    memory.set_budget(budget)
    assert memory.stats().reserved_bytes <= budget
    for i, x in enumerate(kept):
        assert_block(x, 8 * i)


def test_small_arrays_in_a_reservation_make_way(memory):
    allow(memory, 8 * MIB)
    memory.reserve(8 * MIB)
    kept = [px.asarray(np.full(2048, i, np.int32)) for i in range(900)][::2]
    assert_block(block(2 * MIB))
    assert [x[-1].item() for x in kept] == list(range(0, 900, 2))


def test_all_of_a_budget_of_any_size_can_be_reserved(memory):
    used = memory.stats().used_bytes
    memory.set_budget(used + 10**7)
    memory.reserve(10**7)
    assert 10**7 - 2 * MIB < memory.stats().reserved_bytes - used <= 10**7


def test_freed_blocks_that_are_a_little_larger_do_not_eat_the_budget(memory):
    allow(memory, 12 * MIB)
    larger = [block(4 * MIB + 2**16) for _ in range(2)]
    del larger
    for x in [block(4 * MIB) for _ in range(3)]:
        assert_block(x)


def test_pressure_that_spilling_relieved_is_reported_when_it_returns(spilling):
    allow(spilling, 40 * MIB)
    levels = []
    spilling.on_pressure(levels.append)
    arrays = [block(size * MIB) for size in (38, 4, 26)]
    assert levels == ["high", "low"]
    assert_block(arrays[0])
