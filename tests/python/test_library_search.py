"""Which copy of a library is loaded. tests/wheel has the searches of a real installation."""

import ctypes.util
import os

import pytest

import phalanx as px
from launching import finished


@pytest.fixture
def loads_nvrtc_from(bin_dir, tmp_path):
    """Whether the command, run in `tmp_path` on a driver of `release`, loads an NVRTC put at `place`."""
    fake_gpu = bin_dir / "libphalanx_fake_gpu.so"
    if not fake_gpu.exists() or px.Accelerator.CUDA not in px.accelerators():
        pytest.skip("needs a build with CUDA and the tests")

    def check(place, release, package_path):
        file = tmp_path / place
        file.parent.mkdir(parents=True)
        # It lacks every function, so that the report names it.
        finished("cc", "-shared", "-xc", os.devnull, "-o", file).check_returncode()
        environment = {
            "LD_LIBRARY_PATH": os.environ.get("LD_LIBRARY_PATH", ""),
            "PHALANX_CUDA_LIBRARY": str(fake_gpu),
            "FAKE_GPU_RELEASE": str(release),
            "PHALANX_PACKAGE_PATH": package_path,
        }
        report = finished(bin_dir / "phalanx", "devices", env=environment, cwd=tmp_path)
        report.check_returncode()
        return f"{place} has no function" in report.stdout

    return check


@pytest.mark.parametrize(
    ("place", "release", "is_loaded"),
    [
        ("nvidia/cu13/lib/libnvrtc.so.13", 13000, True),
        ("nvidia/cu13/lib/libnvrtc.so.13", 12060, False),
        ("nvidia/cuda_nvrtc/lib/libnvrtc.so.12", 12060, True),
        ("nvidia/cuda_nvrtc/lib/libnvrtc.so.12", 13000, True),
    ],
)
def test_nvidias_wheels_are_used_if_the_driver_runs_them(
    loads_nvrtc_from, tmp_path, place, release, is_loaded
):
    assert loads_nvrtc_from(place, release, f"{tmp_path}/none::{tmp_path}") == is_loaded


def test_nothing_is_loaded_from_a_relative_folder(loads_nvrtc_from):
    assert not loads_nvrtc_from("nvidia/cu13/lib/libnvrtc.so.13", 13000, ":.")


def test_the_openblas_of_the_system_serves_too(run_python):
    library = ctypes.util.find_library("openblas")
    if library is None:
        pytest.skip("the system has no OpenBLAS")
    source = """
        a = px.eye(64, device="cpu") * px.arange(1, 65, device="cpu")
        print(px.linalg.svdvals(a @ a)[0].item())
    """
    assert run_python(source, PHALANX_OPENBLAS_LIBRARY=library) == "4096.0"
