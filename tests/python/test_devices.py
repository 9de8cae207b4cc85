"""Accelerators, device names and the default device."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import phalanx as px
from checks import assert_fields, assert_same, whole_numbers

NO_GPU = {
    "CUDA_VISIBLE_DEVICES": "-1",
    "HIP_VISIBLE_DEVICES": "-1",
    "VK_DRIVER_FILES": "/none.json",
    "VK_ICD_FILENAMES": "/none.json",
}


@pytest.fixture
def gpu(device):
    if device.accelerator == px.Accelerator.CPU:
        pytest.skip("needs a device other than the CPU")
    return device


def test_accelerators_are_ordered_and_spelled_in_lower_case():
    members = list(px.Accelerator)
    assert [str(member) for member in members] == ["cuda", "rocm", "vulkan", "metal", "cpu"]
    assert sorted(set(members)) == members
    assert px.Accelerator(" CUDA ") is px.Accelerator.CUDA
    assert pickle.loads(pickle.dumps(members)) == members
    assert px.accelerators() == sorted(px.accelerators())
    assert px.Accelerator.CPU in px.accelerators()
    with pytest.raises(px.ValueError, match=r"tpu.*cuda.*rocm.*vulkan.*metal.*cpu"):
        px.Accelerator("tpu")


def test_a_device_describes_itself_and_parses_back(device):
    assert str(device) == f"{device.accelerator}:{device.ordinal}"
    assert repr(device) == f"Device('{device}')"
    assert device.kind in ("discrete", "integrated", "software", "cpu")
    assert device.name
    assert device in px.devices()
    assert {px.Device(str(device)), px.Device(device), pickle.loads(pickle.dumps(device))} == {device}
    assert px.Device(device.accelerator).accelerator == device.accelerator


@pytest.mark.parametrize("text", ["", "gpu", "cpu:", "cpu:x", "cpu:0:0", "cpu:99999999999999999999", "cpu\0"])
def test_bad_device_names(text):
    with pytest.raises(px.ValueError):
        px.Device(text)


@pytest.mark.parametrize(
    "form", ["{}:{}", " {} : {} ", "{}:{}\r\n", "\ufeff{}:{}", "{}:\xa0{}", "{}:0{}", "{}:{},", "{}:{}, CPU"]
)
def test_device_names_as_people_type_them(device, form):
    for name in (str(device.accelerator).upper(), str(device.accelerator).title()):
        text = form.format(name, device.ordinal)
        assert px.Device(text) == px.zeros(1, device=text).device == device


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" , ", "names no device"),
        ("GPU:0", "write 'cuda,rocm,vulkan,metal'"),
        ("hip", "write 'rocm'"),
        ("mps", "write 'metal'"),
        ("cuda0", "A colon comes before the number: 'cuda:0'"),
        ("CUDA 1", "A colon comes before the number: 'cuda:1'"),
        ("cuda:0,1", "A number follows its accelerator, as in 'cuda:1'"),
        ("cuda;cpu", "commas part the devices of a list"),
        ("vulkan:fast", "The kinds are discrete, integrated"),
        ("cuda\uff1a0", r"'cuda\xef\xbc\x9a0'"),
        ("cpu\0", r"'cpu\x00'; the valid names are"),
    ],
    ids=ascii,
)
def test_a_slip_in_a_device_name_is_named(text, cause):
    with pytest.raises(px.ValueError) as caught:
        px.Device(text)
    assert cause in str(caught.value)


def test_a_number_is_not_a_device():
    with pytest.raises(px.TypeError, match="Device"):
        px.zeros(1, device=0)


def test_an_ordinal_out_of_range(device):
    count = sum(other.accelerator == device.accelerator for other in px.devices())
    with pytest.raises(px.InvalidDevice, match="99") as caught:
        px.zeros(1, device=f"{device.accelerator}:99")
    assert_fields(caught.value, ordinal=99, count=count)


def test_an_accelerator_that_cannot_start_says_why():
    missing = next(member for member in px.Accelerator if member not in px.accelerators())
    with pytest.raises(px.NoAccelerator) as caught:
        px.Device(str(missing))
    assert caught.value.reasons[missing] in str(caught.value)
    assert_fields(caught.value, reasons={missing: caught.value.reasons[missing]})
    assert px.Device(f"{missing},cpu") == px.Device("cpu")


def test_without_a_gpu_the_default_is_the_cpu(run_python):
    source = """
        try:
            px.Device("cuda")
        except px.NoAccelerator as error:
            print(*error.reasons, px.default_device(), px.Device("cuda,cpu"))
    """
    assert run_python(source, PHALANX_DEVICE="", **NO_GPU) == "cuda cpu:0 cpu:0"


def test_the_environment_and_then_the_program_set_the_default(device, run_python):
    source = f"""
        print(px.zeros(1).device)
        px.set_default_device("{device}")
        print(px.zeros(1).device)
    """
    assert run_python(source, PHALANX_DEVICE="cpu").split() == ["cpu:0", str(device)]


def test_a_bad_device_in_the_environment_is_an_error_on_first_use(run_python):
    source = """
        try:
            px.zeros(1)
        except px.ValueError as error:
            print(error)
    """
    assert "abacus" in run_python(source, PHALANX_DEVICE="abacus")


def test_scopes_nest_and_belong_to_one_thread(gpu):
    with ThreadPoolExecutor(1) as other:
        outside = other.submit(px.default_device).result()
        with px.Device("cpu") as cpu:
            assert px.zeros(1).device == cpu
            assert other.submit(px.default_device).result() == outside
    assert px.zeros(1).device == gpu


def test_leaving_a_scope_that_was_not_entered():
    with pytest.raises(px.InvalidState) as caught:
        px.Device("cpu").__exit__(None, None, None)
    assert_fields(caught.value, message=str(caught.value))


def test_moving_between_devices(gpu):
    host = whole_numbers((300, 5000))
    there = (px.asarray(host, device="cpu").T + 1).to_device(gpu)
    back = px.asarray(there[::-1], device="cpu", dtype=px.int32)
    assert (there.device, str(back.device), px.zeros_like(back).device) == (gpu, "cpu:0", back.device)
    assert_same(back, (host.T + 1)[::-1].astype(np.int32))


def test_copies_between_any_two_devices(device):
    host = whole_numbers((33, 7), "int8")
    for other in px.devices():
        moved = (px.asarray(host).T + 1).to_device(other)
        assert moved.device == other
        assert_same(moved[::2].to_device(device), (host.T + 1)[::2])


@pytest.mark.parametrize("statement", ["x + y", "x @ y", "x[...] = y", "px.take(x, y)", "px.concat([x, y])"])
def test_operands_on_different_devices(gpu, statement):
    x, y = px.arange(2), px.arange(2, device="cpu")
    with pytest.raises(px.DeviceMismatch) as caught:
        exec(statement, {"px": px, "x": x, "y": y})
    assert_fields(caught.value, expected=gpu, got=y.device)


def test_the_disk_cache_spares_a_second_process_the_compile(gpu, run_python, tmp_path):
    if gpu.accelerator in (px.Accelerator.VULKAN, px.Accelerator.METAL):
        pytest.skip("its driver keeps its own cache")
    source = """
        assert px.sum(px.arange(10) * 3).item() == 135
        print(px.default_device().counters().kernels_compiled)
    """
    settings = {"PHALANX_DEVICE": str(gpu), "PHALANX_CACHE_DIR": str(tmp_path)}
    assert int(run_python(source, **settings)) > 0
    assert int(run_python(source, **settings)) == 0
    for entry in tmp_path.rglob("*"):
        if entry.is_file():
            entry.write_bytes(entry.read_bytes()[:100])
    assert int(run_python(source, **settings)) > 0
