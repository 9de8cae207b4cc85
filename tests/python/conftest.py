"""Fixtures and options of the conformance suite.

PHALANX_TEST_DEVICES  the devices to test, separated by commas. One that is named must start.
                      The default is "cpu,cuda,rocm,vulkan,metal", where a GPU that is missing is skipped.
PHALANX_TEST_SEEDS    the number of random programs for each device, or a range such as "200:300".
PHALANX_BIN_DIR       the folder of the built programs; by default build/dev/bin.
--full                also runs the tests marked `slow`.
"""

import gc
import importlib.util
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import phalanx as px

pytest.register_assert_rewrite("checks")

ROOT = Path(__file__).resolve().parents[2]
NAMED_DEVICES = os.environ.get("PHALANX_TEST_DEVICES", "")
DEVICES = [name.strip() for name in (NAMED_DEVICES or "cpu,cuda,rocm,vulkan,metal").split(",")]

# SciPy reads this once, when it is imported.
os.environ.setdefault("SCIPY_ARRAY_API", "1")

# The package under test need not be installed beside the one that holds wgpu-native.
if wgpu := importlib.util.find_spec("wgpu"):
    for library in Path(wgpu.origin).parent.glob("resources/libwgpu_native-release.*"):
        os.environ.setdefault("PHALANX_WGPU_LIBRARY", str(library))


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the tests marked slow")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--full"):
        for item in items:
            if item.get_closest_marker("slow"):
                item.add_marker(pytest.mark.skip(reason="slow: runs with --full"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    from checks import dtypes_of  # Only now are its assertions rewritten.

    try:
        return (yield)
    except px.Unsupported as error:
        parts = {"complex64": "float32", "complex128": "float64"}.get(str(error.dtype), str(error.dtype))
        if parts not in dtypes_of(error.device):
            pytest.skip(f"{error.device} has no {error.dtype}")
        raise


@pytest.fixture(scope="session", params=DEVICES)
def session_device(request):
    try:
        return px.Device(request.param)
    except px.NoAccelerator as error:
        if NAMED_DEVICES:
            raise
        pytest.skip(f"{request.param} is not available: {error}")


@pytest.fixture
def device(session_device):
    """Each device under test, which is also the default device during the test."""
    with session_device:
        yield session_device


class BorrowedGuard:
    """A MemoryGuard that notes the names of its hooks."""

    def __init__(self, guard):
        self.guard = guard
        self.hooks = set()

    def __getattr__(self, name):
        return getattr(self.guard, name)

    def add_hook(self, name, *arguments, **keywords):
        self.guard.add_hook(name, *arguments, **keywords)
        self.hooks.add(name)

    def remove_hook(self, name):
        self.guard.remove_hook(name)
        self.hooks.discard(name)


@pytest.fixture
def memory(device):
    """The device's memory guard, with no garbage and an empty cache. Its settings are put back afterwards."""
    guard = BorrowedGuard(device.memory)
    budget = guard.stats().budget_bytes
    gc.collect()
    px.synchronize(device)
    guard.empty_cache()
    guard.reset_peak()
    yield guard
    for name in list(guard.hooks):
        guard.remove_hook(name)
    guard.on_pressure(None)
    guard.set_oom_policy(px.Fail())
    if device.accelerator != px.Accelerator.CPU:
        guard.set_spill(0)
    guard.set_budget(budget)
    guard.empty_cache()


@pytest.fixture
def spilling(device, memory):
    """The memory guard of a device that can spill, with 1 GiB of the host to spill to."""
    if device.accelerator == px.Accelerator.CPU:
        pytest.skip("the CPU has nowhere to spill to")
    memory.set_spill(1 << 30)
    return memory


@pytest.fixture(scope="session")
def bin_dir():
    """The folder that holds the `phalanx` command and the examples."""
    return Path(os.environ.get("PHALANX_BIN_DIR", ROOT / "build/dev/bin")).resolve()


@pytest.fixture
def run_python():
    """Runs source text in a new interpreter with extra environment variables, and returns what it printed."""

    def run(source, **environment):
        program = "import numpy as np\nimport phalanx as px\n" + textwrap.dedent(source)
        result = subprocess.run(
            [sys.executable, "-c", program],
            env={**os.environ, **environment},
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
        assert result.returncode == 0, result.stderr
        return result.stdout.strip()

    return run
