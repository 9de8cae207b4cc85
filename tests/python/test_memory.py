"""The budget, the statistics and running out of memory."""

import numpy as np
import pytest

import phalanx as px
from checks import MIB, assert_fields, assert_same, whole_numbers

FLOATS_PER_MIB = MIB // 4


def filled(mebibytes):
    x = px.arange(mebibytes * FLOATS_PER_MIB, dtype=px.float32) + 1
    px.eval(x)
    return x


def test_statistics_follow_an_array(device, memory):
    start = memory.stats()
    x = filled(24)
    px.synchronize()
    live = memory.stats()
    assert x.nbytes <= live.used_bytes - start.used_bytes < 1.15 * x.nbytes
    assert live.used_bytes <= live.reserved_bytes == live.peak_bytes
    assert live.allocations == start.allocations + 1
    assert 0 < live.device_free_bytes <= live.device_total_bytes

    del x
    assert (memory.stats().used_bytes, memory.stats().reserved_bytes) == (
        start.used_bytes,
        live.reserved_bytes,
    )
    memory.empty_cache()
    assert (memory.stats().reserved_bytes, memory.stats().peak_bytes) == (
        start.reserved_bytes,
        live.peak_bytes,
    )
    memory.reset_peak()
    assert memory.stats().peak_bytes == start.reserved_bytes


def test_freed_memory_is_used_again(device, memory):
    filled(8)
    peak = memory.stats().peak_bytes
    for _ in range(20):
        filled(8)
    assert memory.stats().peak_bytes == peak


def test_a_view_keeps_its_storage_and_takes_no_more(device, memory):
    x = filled(8)
    used = memory.stats().used_bytes
    view = x[::2]
    del x
    px.eval(view)
    assert memory.stats().used_bytes == used
    assert view[1].item() == 3


def test_the_cache_is_released_to_stay_in_the_budget(device, memory):
    budget = memory.stats().reserved_bytes + 40 * MIB
    memory.set_budget(budget)
    for size in (8, 16, 24, 32, 5, 36):
        assert filled(size)[-1].item() == size * FLOATS_PER_MIB
    assert memory.stats().peak_bytes <= memory.stats().budget_bytes == budget


def test_a_refused_result_stays_pending_and_can_be_tried_again(device, memory):
    host = whole_numbers(16 * FLOATS_PER_MIB)
    x = px.asarray(host)
    y = x + 1
    before = memory.stats()
    budget = before.reserved_bytes + 4 * MIB
    memory.set_budget(budget)
    for attempt in (lambda: px.eval(y), y.tolist, lambda: px.asarray(host)):
        with pytest.raises(px.BudgetExceeded, match="budget") as caught:
            attempt()
        assert isinstance(caught.value, MemoryError)
        assert caught.value.requested_bytes >= host.nbytes
        assert_fields(caught.value, budget_bytes=budget, used_bytes=before.used_bytes)
    assert memory.stats().peak_bytes <= budget
    assert_same(x, host)
    memory.set_budget(0)
    assert_same(y, host + 1)


@pytest.mark.parametrize("statement", ["reader = x + 1; x[0] = 9", "x += x.T"])
def test_a_write_that_the_budget_refuses_changes_nothing(device, memory, statement):
    host = whole_numbers((2048, 2048))
    x = px.asarray(host)
    memory.set_budget(memory.stats().reserved_bytes + 4 * MIB)
    with pytest.raises(px.BudgetExceeded):
        exec(statement, {"x": x})
    assert_same(x, host)


def test_a_budget_below_what_is_in_use_only_stops_growth(device, memory):
    x = filled(8)
    memory.set_budget(MIB)
    x += 1
    assert x[0].item() == 2
    with pytest.raises(px.BudgetExceeded):
        filled(8)


def test_a_broadcast_that_is_only_reduced_fits_a_small_budget(device, memory):
    x = px.asarray(whole_numbers(8000, "int32"))
    memory.set_budget(memory.stats().reserved_bytes + 4 * MIB)
    _, counts = np.unique(np.asarray(x), return_counts=True)
    assert px.sum(x[:, None] == x).item() == np.sum(counts**2)


def test_a_request_beyond_the_device_is_out_of_memory(device, memory):
    kept = filled(1)
    total = memory.stats().device_total_bytes
    with pytest.raises(px.OutOfMemory) as caught:
        px.eval(px.arange(total))
    assert isinstance(caught.value, MemoryError)
    assert caught.value.free_bytes <= total < caught.value.requested_bytes
    assert_fields(caught.value, requested_bytes=caught.value.requested_bytes)
    assert (kept + 1)[0].item() == 2


def test_statistics_and_counters_show_their_fields(device, memory):
    memory.set_budget(12345)
    assert "budget_bytes=12345" in repr(memory.stats())
    counters = device.counters()
    assert repr(counters).startswith(f"Counters(kernels_launched={counters.kernels_launched}, ")


@pytest.mark.parametrize("budget", [2_000_000_000, np.int64(2_000_000_000), 2e9, "2GB", " 2000 MB"])
def test_a_budget_is_a_number_or_a_text(memory, budget):
    memory.set_budget(budget)
    assert memory.stats().budget_bytes == 2_000_000_000


def test_bad_budgets(memory):
    for budget in (-1, -2e9):
        with pytest.raises(px.ValueError, match="negative"):
            memory.set_budget(budget)
    with pytest.raises(px.ValueError, match=r"set_budget.*plenty"):
        memory.set_budget("plenty")
    for budget in (1.5, float("inf"), float("nan"), 1j, True, [1]):
        with pytest.raises(px.TypeError, match="set_budget"):
            memory.set_budget(budget)


def test_the_budget_from_the_environment(device, run_python):
    source = f"""
        try:
            print(px.Device("{device}").memory.stats().budget_bytes)
        except px.ValueError as error:
            print(error)
    """
    assert run_python(source, PHALANX_BUDGET="2GiB") == str(2 << 30)
    assert "PHALANX_BUDGET" in run_python(source, PHALANX_BUDGET="plenty")


def test_small_pending_results_do_not_pin_their_dropped_operands(device, memory):
    megabyte = np.ones(2**18, np.float32)
    resident = px.asarray(np.ones(2**22, np.float32))
    memory.set_budget(memory.stats().used_bytes + 5 * megabyte.nbytes)
    sums = [px.sum(px.asarray(megabyte) * i) for i in range(40)]
    total, state, peaks = px.zeros(()), px.asarray(megabyte), []
    for _ in range(40):
        total = total + px.sum(px.asarray(megabyte))
        state = state + 1
        peaks.append(px.max(state))
        px.eval(state)
    assert [each.item() for each in sums] == [i * 2**18 for i in range(40)]
    assert [each.item() for each in peaks] == list(range(2, 42))
    assert total.item() == 40 * 2**18
    assert resident[0].item() == 1


def test_a_shortage_frees_what_only_a_small_pending_result_holds(device, memory):
    host = np.ones(2**22, np.float32)
    memory.set_budget(memory.stats().used_bytes + 3 * host.nbytes)
    total = px.sum(px.asarray(host))
    assert px.asarray(np.ones(5 * 2**21, np.float32))[0].item() == 1
    assert total.item() == 2**22


def test_dropped_operands_do_not_pile_up_without_a_budget(device, memory):
    host = np.ones(2**22, np.float32)
    sums = [px.sum(px.asarray(host)) for _ in range(64)]
    assert memory.stats().peak_bytes < 32 * host.nbytes
    assert [each.item() for each in sums] == [2**22] * 64


def test_a_running_total_of_products_needs_no_more_than_line_by_line(device, memory):
    x, w = px.asarray(np.ones((8192, 8), np.float32)), px.asarray(np.ones((8, 128), np.float32))
    memory.set_budget(memory.stats().used_bytes + 17 * 2**20)
    total = 0
    for _ in range(20):
        total = total + x @ w
    assert px.min(total).item() == px.max(total).item() == 160


def test_subtracting_a_row_of_the_target_copies_only_that_row(device, memory):
    host = np.arange(2**20, dtype=np.float32).reshape(1024, 1024)
    x = px.asarray(host)
    memory.set_budget(memory.stats().used_bytes + 2**20)
    x -= x[1]
    np.testing.assert_array_equal(np.asarray(x), host - host[1])


def test_matmul_does_not_copy_out_a_broadcast_batch(device, memory):
    random = np.random.default_rng(0)
    a, b = (random.integers(-3, 4, shape).astype(np.float32) for shape in [(8, 1, 128, 128), (64, 128, 2)])
    memory.set_budget(memory.stats().used_bytes + 8 * 2**20)
    np.testing.assert_array_equal(np.asarray(px.asarray(a) @ px.asarray(b)), a @ b)


def test_a_file_larger_than_the_budget_can_be_summed_in_parts_printed_and_copied(device, memory, tmp_path):
    host = np.arange(2**22, dtype=np.int32).reshape(4096, 1024)
    np.save(tmp_path / "big.npy", host)
    memory.set_budget(memory.stats().used_bytes + 5 * 2**20)
    x = px.load(tmp_path / "big.npy")
    sums = [px.sum(x[i : i + 512]) for i in range(0, 4096, 512)]
    px.eval(*sums)
    stacked = px.stack([px.sum(x[i : i + 512]) for i in range(0, 4096, 512)])
    assert [each.item() for each in sums] == stacked.tolist() == host.reshape(8, -1).sum(axis=1).tolist()
    assert f"{2**22 - 1}]]" in repr(x)
    px.save(tmp_path / "copy.npy", x)
    np.testing.assert_array_equal(np.load(tmp_path / "copy.npy"), host)
