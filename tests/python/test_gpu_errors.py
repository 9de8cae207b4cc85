"""Each error of a CUDA or ROCm device, provoked through the fake driver of tests/support/fake_gpu."""

import os
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest

import phalanx as px

LIBRARIES = [f"PHALANX_{name}_LIBRARY" for name in ("CUDA", "NVRTC", "CUBLASLT", "HIP", "HIPRTC", "HIPBLAS")]


@dataclass
class Vendor:
    name: str
    compile_error: str
    unknown_architecture: str
    unsupported_releases: tuple[int, ...]
    driver: str
    compiler: str
    symbols: dict[str, str]


CUDA = Vendor(
    name="cuda",
    compile_error="PtxCompileFailed",
    unknown_architecture="35",
    unsupported_releases=(11080,),
    driver="PHALANX_CUDA_LIBRARY",
    compiler="PHALANX_NVRTC_LIBRARY",
    symbols={
        "init": "cuInit",
        "allocate": "cuMemAlloc_v2",
        "upload": "cuMemcpyHtoDAsync_v2",
        "download": "cuMemcpyDtoHAsync_v2",
        "launch": "cuLaunchKernelEx",
        "query": "cuStreamQuery",
        "load": "cuModuleLoadData",
        "compile": "nvrtcCompileProgram",
        "start_blas": "cublasLtCreate",
        "multiply": "cublasLtMatmul",
    },
)
ROCM = Vendor(
    name="rocm",
    compile_error="CompileFailed",
    unknown_architecture="gfx950",
    unsupported_releases=(50700000, 80000000),
    driver="PHALANX_HIP_LIBRARY",
    compiler="PHALANX_HIPRTC_LIBRARY",
    symbols={
        "init": "hipInit",
        "allocate": "hipMalloc",
        "upload": "hipMemcpyHtoDAsync",
        "download": "hipMemcpyDtoHAsync",
        "launch": "hipModuleLaunchKernel",
        "query": "hipStreamQuery",
        "load": "hipModuleLoadData",
        "compile": "hiprtcCompileProgram",
        "start_blas": "hipblasCreate",
        "multiply": "hipblasSgemmStridedBatched",
    },
)

PRELUDE = """
import contextlib, os, pickle, types

@contextlib.contextmanager
def failing(function, status):
    os.environ["FAKE_GPU_FAIL"] = f"{symbols[function]}={status}"
    yield
    os.environ["FAKE_GPU_FAIL"] = ""

@contextlib.contextmanager
def raises(kind, text="", **fields):
    caught = types.SimpleNamespace()
    try:
        yield caught
    except px.GpuError as error:
        caught.value = error
        assert type(error) is kind and text in str(error), repr(error)
        for each in (error, pickle.loads(pickle.dumps(error))):
            assert {name: getattr(each, name) for name in fields} == fields, repr(error)
    else:
        raise AssertionError(f"{kind.__name__} was not raised")

def assert_works(device=gpu):
    assert (px.arange(3, device=device) * 2).tolist() == [0, 2, 4]
"""


@pytest.fixture(params=[CUDA, ROCM], ids=lambda vendor: vendor.name)
def vendor(request):
    if px.Accelerator(request.param.name) not in px.accelerators():
        pytest.skip(f"{request.param.name} is not in this build")
    return request.param


@pytest.fixture(scope="session")
def fake(bin_dir, tmp_path_factory):
    """The environment in which both vendors' libraries are the fake one."""
    library = bin_dir / "libphalanx_fake_gpu.so"
    if not library.exists():
        pytest.skip(f"{library} is not built")
    cache = tmp_path_factory.mktemp("fake_kernels")
    # Tests switch these while they run. Adding one then could crash a thread that reads another.
    blank = {f"FAKE_GPU_{name}": "" for name in ("FAIL", "INTERRUPT", "DYING_MS", "POLL_MS", "NCCL_RELEASE")}
    return {**dict.fromkeys(LIBRARIES, str(library)), **blank, "PHALANX_CACHE_DIR": str(cache)}


@pytest.fixture
def run(vendor, fake, run_python):
    """Runs source text whose default device, `gpu`, is the vendor's fake one."""

    def run(source, **environment):
        names = f"gpu, symbols, compile_error = {vendor.name!r}, {vendor.symbols}, px.{vendor.compile_error}"
        program = names + PRELUDE + textwrap.dedent(source)
        return run_python(program, **{**fake, "PHALANX_DEVICE": vendor.name, **environment})

    return run


@pytest.fixture
def reason(run):
    """Why the vendor's accelerator does not start in this environment."""
    source = """
        with raises(px.NoAccelerator) as caught:
            px.Device(gpu)
        print(caught.value.reasons[px.Accelerator(gpu)])
        assert px.Device(f"{gpu},cpu") == px.Device("cpu")
        assert_works("cpu")
    """
    return lambda **environment: run(source, **environment)


def test_a_missing_library_is_named_with_its_remedy(vendor, reason, tmp_path):
    for variable in (vendor.driver, vendor.compiler):
        text = reason(**{variable: str(tmp_path / "missing.so")})
        assert variable in text
        assert "install" in text


def test_a_driver_that_cannot_be_used_says_why(vendor, reason):
    assert "found no device" in reason(FAKE_GPU_DEVICES="0")
    assert f"{vendor.symbols['init']} failed with code 999" in reason(
        FAKE_GPU_FAIL=f"{vendor.symbols['init']}=999"
    )
    for release in vendor.unsupported_releases:
        assert any(word in reason(FAKE_GPU_RELEASE=str(release)) for word in ("older", "not supported"))


def test_an_unsupported_architecture(vendor, run):
    source = """
        architecture = os.environ["FAKE_GPU_ARCHITECTURE"]
        with raises(compile_error) as caught:
            assert_works()
        assert caught.value.kernel and architecture in caught.value.log
        with raises(px.NoAccelerator, architecture):
            px.Device(f"{gpu},{gpu}")
        assert px.Device(f"{gpu},cpu") == px.Device("cpu")
    """
    run(source, FAKE_GPU_ARCHITECTURE=vendor.unknown_architecture)


@pytest.mark.parametrize("status", [0, 999], ids=["wrong result", "failure"])
def test_a_list_passes_over_a_device_whose_test_kernel_fails(run, status):
    run(f"""
        with failing("launch", {status}):
            for _ in range(2):
                assert px.Device(f"{{gpu}},cpu") == px.Device("cpu")
        assert px.Device(f"{{gpu}},cpu") == px.Device(gpu)
    """)


def test_ordinals_and_operands_on_two_devices(run):
    source = """
        with raises(px.InvalidDevice, ordinal=2, count=2):
            px.Device(f"{gpu}:2")
        x, y = px.arange(3, device=f"{gpu}:0"), px.arange(3, device=f"{gpu}:1")
        with raises(px.DeviceMismatch, expected=x.device, got=y.device):
            x + y
        with raises(px.LengthMismatch, a=3, b=2):
            x + x[1:]
        with raises(px.ShapeMismatch, op="matmul"):
            x[:, None] @ x[:, None]
        assert (x + y.to_device(x.device)).tolist() == (x.to_device(y.device) + y).tolist() == [0, 2, 4]
    """
    run(source, FAKE_GPU_DEVICES="2")


def test_a_failure_of_the_driver_leaves_the_array_pending(run):
    run("""
        for function in ("allocate", "launch", "download"):
            x = px.arange(3) * 2
            with failing(function, 999), raises(px.DriverError, code=999, call=symbols[function]):
                x.tolist()
            assert x.tolist() == [0, 2, 4]
        with failing("upload", 999), raises(px.DriverError, code=999, call=symbols["upload"]):
            px.eval(px.asarray(np.arange(3)))
        assert px.asarray(np.arange(3)).tolist() == [0, 1, 2]
    """)


@pytest.mark.parametrize("function", ["compile", "load"])
def test_one_kernel_of_a_batch_fails_and_the_other_arrays_are_right(run, function):
    source = f"""
        hosts = [np.arange(n) for n in (3, 4, 5)]
        formulas = [lambda x: x * 2, lambda x: x - 7, lambda x: x * x]
        arrays = [formula(px.asarray(host)) for formula, host in zip(formulas, hosts)]
        with failing({function!r}, "6@2"), raises(compile_error):
            px.eval(*arrays)
        for array, formula, host in zip(arrays, formulas, hosts):
            assert array.tolist() == formula(host).tolist()
    """
    run(source, PHALANX_CACHE_DIR="off")


def test_a_kernel_that_does_not_compile_or_load(run):
    source = """
        x = px.arange(3) * 2
        for function in ("compile", "load"):
            with failing(function, 6), raises(compile_error) as caught:
                px.eval(x)
            assert caught.value.kernel and caught.value.log
        assert x.tolist() == [0, 2, 4]
    """
    run(source, PHALANX_CACHE_DIR="off")


def test_a_full_device_and_a_budget(run):
    source = """
        held = px.asarray(np.zeros(40 << 20, bool))
        px.eval(held)
        wanted = px.arange(4 << 20)
        with raises(px.OutOfMemory, requested_bytes=32 << 20, free_bytes=24 << 20) as caught:
            px.eval(wanted)
        assert isinstance(caught.value, MemoryError)
        del held
        px.Device(gpu).memory.set_budget(1 << 20)
        with raises(px.BudgetExceeded, requested_bytes=32 << 20, budget_bytes=1 << 20):
            px.eval(wanted)
        px.Device(gpu).memory.set_budget(0)
        assert wanted[-1].item() == (4 << 20) - 1
    """
    run(source, FAKE_GPU_MEMORY=str(64 << 20))


PRODUCT = """
    a, b = (np.arange(24, dtype=np.float32).reshape(shape) for shape in ((2, 3, 4), (2, 3, 4)))
    product = px.asarray(a)[:, 1:] @ px.asarray(b).mT
    expected = (a[:, 1:] @ b.swapaxes(1, 2)).tolist()
"""


def test_a_failure_of_the_blas_library(run):
    source = """
        with failing("start_blas", 1), raises(px.BlasError, status=1, call=symbols["start_blas"]):
            px.eval(px.ones((2, 2)) @ px.ones((2, 2)))
    """
    rest = """
        with failing("multiply", 13), raises(px.BlasError, status=13, call=symbols["multiply"]):
            px.eval(product)
        assert product.tolist() == expected
    """
    run("".join(map(textwrap.dedent, (source, PRODUCT, rest))))


@pytest.mark.parametrize("vendor", [ROCM], ids=["rocm"], indirect=True)
def test_hipblas_is_not_used_without_kernels_for_the_device(run, tmp_path):
    source = PRODUCT + '    print("hipBLAS" in px.explain(product), product.tolist() == expected)'
    (tmp_path / "TensileLibrary_lazy_gfx942.dat").touch()
    assert run(source, ROCBLAS_TENSILE_LIBPATH=str(tmp_path)) == "False True"
    (tmp_path / "TensileLibrary_lazy_gfx90a.dat").touch()
    assert run(source, ROCBLAS_TENSILE_LIBPATH=str(tmp_path)) == "True True"


def test_a_lost_device_stays_lost(run):
    source = """
        x = px.arange(3) * 2
        px.eval(x)
        with failing("query", 700), raises(px.DriverError, "lost", code=700, call=symbols["query"]):
            px.synchronize(gpu)
        for use in (x.tolist, assert_works, px.synchronize):
            with raises(px.DriverError, "lost", code=700):
                use()
        assert px.Device(f"{gpu}:0,cpu") == px.Device("cpu")
        del x
        assert_works(f"{gpu}:1")
        assert_works("cpu")
    """
    run(source, FAKE_GPU_DEVICES="2")


def test_after_fork_the_child_has_only_the_cpu(run):
    source = """
        x = px.arange(3) * 2
        px.eval(x)
        if os.fork() == 0:
            for use in (x.tolist, assert_works, lambda: assert_works(f"{gpu}:1"), lambda: px.eval(x + 1)):
                with raises(px.InvalidState, "spawn") as caught:
                    use()
                assert caught.value.message == str(caught.value)
            assert px.Device(f"{gpu},cpu") == px.Device("cpu")
            assert_works("cpu")
        else:
            assert os.wait()[1] == 0
            assert x.tolist() == [0, 2, 4]
    """
    run(source, FAKE_GPU_DEVICES="2")


@pytest.mark.parametrize("step", ["allocate", "compile", "load", "launch"])
def test_a_ctrl_c_in_an_earlier_step_ends_the_wait_to_load_a_kernel(run, step):
    source = f"""
        import signal

        signal.signal(signal.SIGINT, signal.default_int_handler)
        assert_works()
        total = px.sum(px.sin(px.arange(4e6)))
        os.environ["FAKE_GPU_INTERRUPT"] = symbols["{step}"]
        signal.alarm(30)
        try:
            total.item()
        except KeyboardInterrupt:
            os.environ["FAKE_GPU_INTERRUPT"] = ""
            print("interrupted", abs(total.item() - np.sin(np.arange(4e6)).sum()) < 0.01)
    """
    assert run(source, PHALANX_CACHE_DIR="off", PHALANX_CUDA_PAGING="off") == "interrupted True"


@pytest.mark.parametrize(
    ("handler", "counts"), [("signal.default_int_handler", "0"), ("lambda *_: None", "1")]
)
def test_a_ctrl_c_while_the_argument_of_a_replay_is_prepared_leaves_its_writes_whole(run, handler, counts):
    source = f"""
        import signal

        signal.signal(signal.SIGINT, {handler})
        x, count = px.ones(3), px.zeros(3)
        graph = px.capture(lambda x: count.__iadd__(px.abs(x)), x)
        before = count[0].item()
        os.environ["FAKE_GPU_INTERRUPT"] = symbols["load"]
        with contextlib.suppress(KeyboardInterrupt):
            graph(px.cos(x - 1))
        os.environ["FAKE_GPU_INTERRUPT"] = ""
        print(round(count[0].item() - before))
    """
    assert run(source) == counts


def test_a_daemon_thread_stays_out_of_a_driver_that_is_slow_to_shut_down(run):
    source = """
        import threading, time

        def compute():
            y = px.ones(100)
            while True:
                y = px.sin(y)
                running.set()
                px.sum(y).item()

        running = threading.Event()
        assert_works()
        threading.Thread(target=compute, daemon=True).start()
        print(running.wait(60))
        # The thread is now in a compile, and has yet to read the result.
        time.sleep(0.05)
    """
    assert run(source, PHALANX_CACHE_DIR="off", FAKE_GPU_SHUTDOWN_MS="3000") == "True"


STARTING = """
        import pathlib, signal, sys, threading, time

        threading.Thread(target=px.default_device, daemon=True).start()
        while "fake_gpu" not in pathlib.Path("/proc/self/maps").read_text():
            pass
        time.sleep(0.1)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="watches /proc")
def test_the_exit_waits_for_a_driver_that_is_slow_to_start(run):
    assert (
        run(STARTING + "        print('done')", FAKE_GPU_START_MS="500", FAKE_GPU_SHUTDOWN_MS="1000")
        == "done"
    )


@pytest.mark.skipif(sys.platform != "linux", reason="watches /proc")
@pytest.mark.parametrize(
    ("start_ms", "error"),
    [("500", "InvalidState"), pytest.param("9000", "NoAccelerator", marks=pytest.mark.slow)],
    ids=["it waits", "it gives up"],
)
def test_fork_meets_a_driver_that_is_slow_to_start(run, start_ms, error):
    source = f"""{STARTING}
        if os.fork() == 0:
            signal.alarm(20)
            with raises(px.{error}, "spawn"):
                assert_works()
            assert_works("cpu")
            sys.exit(3)
        print(os.waitstatus_to_exitcode(os.wait()[1]))
        assert_works()
    """
    assert run(source, FAKE_GPU_START_MS=start_ms) == "3"


@pytest.mark.parametrize("vendor", [ROCM], ids=["rocm"], indirect=True)
def test_the_library_that_forwards_hip_to_cuda(run, fake, bin_dir):
    forwarded = dict.fromkeys(LIBRARIES[3:], str(bin_dir / "libphalanx_hip_on_cuda.so"))
    source = """
        with px.Device("rocm:1"):
            assert px.sum(px.astype(px.arange(100), px.float16)).item() == 4952
        print("hipBLAS" in px.explain(product), product.tolist() == expected)
    """
    program = textwrap.dedent(PRODUCT) + textwrap.dedent(source)
    cublas = fake["PHALANX_CUBLASLT_LIBRARY"]
    assert run(program, FAKE_GPU_DEVICES="2", PHALANX_TEST_CUBLAS_LIBRARY=cublas, **forwarded) == "True True"


@pytest.mark.slow
@pytest.mark.timeout(1200)
def test_the_fake_device_passes_the_tests_of_values(vendor, fake):
    files = [Path(__file__).with_name(f"test_{name}.py") for name in ("reductions", "positions", "matmul")]
    environment = {**os.environ, **fake, "PHALANX_TEST_DEVICES": vendor.name}
    command = [sys.executable, "-m", "pytest", "--quiet", *files]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout
