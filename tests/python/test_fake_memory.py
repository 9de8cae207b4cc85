"""Paging, spilling and native graphs through the fake driver, which aborts where a wait is missing."""

import json

import pytest

from test_gpu_errors import CUDA, LIBRARIES, ROCM, fake, run, vendor  # noqa: F401 (fixtures)

# ruff: noqa: F811

SPILL = """
    memory, random = px.Device(gpu).memory, np.random.default_rng(0)
    memory.set_budget(16 << 20)
    memory.set_spill(128 << 20)
    sizes = random.choice([300, 70_000, 500_000, 1 << 20], 24)
    expected = [random.integers(0, 100, size, dtype=np.int32) for size in sizes]
    arrays = [px.asarray(x) for x in expected]
    for step in range(150):
        i, j = random.integers(len(arrays), size=2)
        if step % 10 == 0:
            assert np.array_equal(arrays[i], expected[i])
        elif step % 10 == 1:
            expected[i] = random.integers(0, 100, random.choice(sizes), dtype=np.int32)
            arrays[i] = px.asarray(expected[i])
        elif i != j:
            arrays[i][:300] += arrays[j][-300:]
            expected[i][:300] += expected[j][-300:]
        px.eval(arrays[i])
    assert memory.stats().spilled_bytes > 0 and memory.stats().peak_bytes <= 16 << 20
    assert all(map(np.array_equal, arrays, expected))
"""

CAPTURE = """
    import ctypes
    live_graphs = ctypes.CDLL(os.environ["PHALANX_CUDA_LIBRARY"]).fake_live_graphs
    host = np.arange(6400, dtype=np.float32).reshape(80, 80) % 3
    a, total = px.asarray(host), px.asarray(np.zeros_like(host))

    def step(x):
        total[...] += x @ a
        return total * 2

    graph = px.capture(step, a)
    assert live_graphs() == 1 and not np.asarray(total).any()
    first, second = graph(a), graph(px.asarray(host * 2))
    assert np.array_equal(first, host @ host * 2) and np.array_equal(second, host @ host * 6)
"""


def test_spilled_arrays_keep_their_values(run):
    run(SPILL)


@pytest.mark.parametrize("vendor", [CUDA], ids=["cuda"], indirect=True)
def test_paging_can_be_turned_off(run):
    run(SPILL, PHALANX_CUDA_PAGING="off", FAKE_GPU_FAIL="cuMemCreate=999")
    source = """
    try:
        assert_works()
    except ValueError as error:
        print(error)
    """
    assert "PHALANX_CUDA_PAGING" in run(source, PHALANX_CUDA_PAGING="never")


def test_each_direction_of_spilling_has_its_track(vendor, run, tmp_path):
    run(SPILL, PHALANX_TRACE=str(tmp_path / "trace.json"))
    text = json.dumps(json.loads((tmp_path / "trace.json").read_text()))
    assert f"{vendor.name}:0 to host" in text
    assert f"{vendor.name}:0 from host" in text


def test_a_capture_is_one_native_graph(vendor, run):
    source = f"""
    symbols["replay"] = "{"cu" if vendor is CUDA else "hip"}GraphLaunch"
    with failing("replay", 999), raises(px.DriverError, call=symbols["replay"]):
        graph(a)
    with failing("launch", 999):
        third = graph(a)
    assert np.array_equal(third, host @ host * 8)
    if os.fork() == 0:
        with raises(px.InvalidState, "spawn"):
            graph(a)
        del graph
    else:
        assert os.wait()[1] == 0
        graph(a)
    """
    run(CAPTURE + source)


@pytest.mark.parametrize("vendor", [ROCM], ids=["rocm"], indirect=True)
def test_both_go_through_the_library_that_forwards_hip_to_cuda(run, fake, bin_dir):
    forwarded = dict.fromkeys(LIBRARIES[3:], str(bin_dir / "libphalanx_hip_on_cuda.so"))
    run(CAPTURE + SPILL, PHALANX_TEST_CUBLAS_LIBRARY=fake["PHALANX_CUBLASLT_LIBRARY"], **forwarded)


def test_sizes_that_the_driver_would_double_can_fill_the_budget(run):
    run("""
    memory, live = px.Device(gpu).memory, []
    memory.set_budget(64 << 20)
    for size in (2**18 + 1, 2**19 + 1, 2**18 + 999):
        try:
            while True:
                live.append((px.asarray(np.full(size, len(live), np.int32)), len(live)))
        except px.BudgetExceeded:
            assert sum(x.nbytes for x, _ in live) >= 60 << 20
        assert all(np.all(np.asarray(x) == value) for x, value in live)
        del live[::2]
    assert memory.stats().peak_bytes <= 64 << 20
    live.clear()
    memory.empty_cache()
    assert memory.stats().reserved_bytes == 0
    """)
