"""Work on a GPU that has the CPU do a part of it, as reading the singular values of `lstsq` does."""

import pytest

import phalanx as px

PENDING = """
    gpu, cpu = px.default_device(), px.Device("cpu")
    diagonal = np.arange(200, 0, -1, dtype="float32")
    a = px.asarray(np.diag(diagonal))

    def pending_values():
        *_, values = px.linalg.lstsq(a, a[0])
        return values
"""


@pytest.fixture
def run(device, run_python):
    if device.accelerator == px.Accelerator.CPU:
        pytest.skip("it needs a GPU")
    return lambda source: run_python(PENDING + source, PHALANX_DEVICE=str(device))


def test_a_hook_of_the_cpu_never_runs_while_the_gpu_is_locked(run):
    source = """
    values = pending_values()
    cpu.memory.add_hook("look", lambda short: gpu.memory.stats())
    cpu.memory.set_budget(cpu.memory.stats().used_bytes)
    try:
        values.tolist()
    except px.BudgetExceeded as error:
        print(str(error).split()[0])
    cpu.memory.set_budget(0)
    print(np.allclose(values, diagonal))
    """
    assert run(source).split() == ["cpu:0:", "True"]


def test_fork_while_another_thread_holds_both(run):
    source = """
    import os
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as other:
        for _ in range(3):
            reading = other.submit(pending_values().tolist)
            while not reading.done():
                if (child := os.fork()) == 0:
                    os._exit(px.ones(3, device=cpu).tolist() != [1, 1, 1])
                assert os.waitpid(child, 0)[1] == 0
            print(np.allclose(reading.result(), diagonal))
    """
    assert run(source).split() == ["True"] * 3
