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
