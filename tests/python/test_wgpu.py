"""How Vulkan fails to start, and the limits that only its devices and Metal's have."""

import subprocess

import pytest

import phalanx as px
from checks import assert_fields

WHY_NOT = """
    try:
        px.Device("vulkan")
    except px.NoAccelerator as error:
        print(px.Device("vulkan,cpu"), error.reasons[px.Accelerator.VULKAN])
"""


@pytest.fixture
def vulkan(device):
    if device.accelerator != px.Accelerator.VULKAN:
        pytest.skip("is about Vulkan")
    return device


@pytest.fixture
def lavapipe(vulkan):
    if "llvmpipe" not in vulkan.name:
        pytest.skip("is about lavapipe")
    return vulkan


def test_without_wgpu_native(vulkan, run_python, tmp_path):
    said = run_python(WHY_NOT, PHALANX_WGPU_LIBRARY=str(tmp_path / "none.so"))
    assert said.startswith("cpu:0")
    assert "install wgpu-native 29" in said


def test_with_wgpu_native_of_another_version(vulkan, run_python, tmp_path):
    library = tmp_path / "old.so"
    source = "unsigned wgpuGetVersion(void) { return 0x1b000400; }"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, "-xc", "-"], input=source, text=True, check=True)
    assert "version 27, not 29" in run_python(WHY_NOT, PHALANX_WGPU_LIBRARY=str(library))


def test_without_a_driver(vulkan, run_python, tmp_path):
    nowhere = dict.fromkeys(["VK_DRIVER_FILES", "VK_ICD_FILENAMES"], str(tmp_path / "none.json"))
    assert "found no device; install" in run_python(WHY_NOT, **nowhere)


def test_a_software_device_is_used_only_by_name(lavapipe, run_python):
    assert (lavapipe.kind, px.Device("vulkan:software").kind) == ("software", "software")
    assert run_python("print(px.default_device().kind)", PHALANX_DEVICE="") != "software"
    count = sum(d.accelerator == lavapipe.accelerator and d.kind == "software" for d in px.devices())
    with pytest.raises(px.InvalidDevice) as caught:
        px.Device("vulkan:software:7")
    assert_fields(caught.value, ordinal=7, count=count)


def test_a_dtype_that_the_device_lacks_is_unsupported(vulkan, run_python, tmp_path):
    source = f"""
        x = px.ones(3)
        px.save("{tmp_path}/x.npy", px.zeros(3, dtype=px.float64, device="cpu"))
        for attempt in [
            lambda: px.zeros(3, dtype=px.float64),
            lambda: px.asarray(np.ones(3)),
            lambda: px.astype(x, px.float64),
            lambda: px.sum(x, dtype=px.float64),
            lambda: px.arange(3, dtype=px.float64),
            lambda: px.load("{tmp_path}/x.npy"),
            lambda: px.ones(3, dtype=px.float64, device="cpu").to_device(x.device),
        ]:
            try:
                print(attempt())
            except px.Unsupported as error:
                assert isinstance(error, TypeError) and error.op in str(error)
                assert (error.dtype, error.device) == (px.float64, x.device)
        print(px.sum(x + px.asarray(np.ones(3), dtype=px.float32) + px.asarray([0.5])).item())
    """
    assert run_python(source, PHALANX_DEVICE=str(vulkan), PHALANX_WGPU_LIMITS="metal") == "7.5"


def test_unknown_limits_are_refused(vulkan, run_python):
    source = """
        try:
            px.Device("vulkan")
        except px.ValueError as error:
            print(error)
    """
    assert "'wood'" in run_python(source, PHALANX_WGPU_LIMITS="wood")


def test_arrays_past_all_bindings_are_refused_at_once(lavapipe):
    x = px.zeros(2**32, dtype=px.uint8)
    with pytest.raises((px.Unsupported, px.OutOfMemory), match=r"bindings|memory"):
        px.eval(x)
    assert px.sum(x[:5] + 1).item() == 5


def test_a_long_loop_gives_the_right_value_or_an_error(lavapipe, run_python):
    # Two passes over rows that cannot be split, and long enough for 65,535 rounds. No row has memory.
    source = """
        row = px.broadcast_to(px.asarray([1], dtype=px.int32), (16, 2**28))
        try:
            print(set(px.sum(row - px.min(row, axis=1, keepdims=True) + 1, axis=1).tolist()) == {2**28})
        except px.DriverError as error:
            print("Mesa 25" in str(error))
    """
    assert run_python(source, PHALANX_DEVICE=str(lavapipe)) == "True"
