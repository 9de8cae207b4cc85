"""The code around cuFFT, against the stand-in of tests/support/fake_gpu."""

import textwrap

import pytest

import phalanx as px

PRELUDE = """
import os

def check(name, shape, dtype, view=lambda x: x, **options):
    parts = np.random.default_rng(0).standard_normal((2, *shape))
    x = (parts[0] if "float" in dtype else parts[0] + 1j * parts[1]).astype(dtype)
    given = px.asarray(x)
    result = getattr(px.fft, name)(view(given), **options)
    expected = getattr(np.fft, name)(view(x), **options)
    np.testing.assert_allclose(np.asarray(result), expected, atol=500 * np.finfo(dtype).eps, strict=True)
    assert np.array_equal(np.asarray(given), x)

def launches(*arguments, **options):
    before = px.default_device().counters().kernels_launched
    check(*arguments, **options)
    return px.default_device().counters().kernels_launched - before
"""


@pytest.fixture(scope="module")
def run(bin_dir, tmp_path_factory):
    library = bin_dir / "libphalanx_fake_gpu.so"
    if px.Accelerator.CUDA not in px.accelerators() or not library.exists():
        pytest.skip(f"CUDA or {library} is not built")
    environment = {f"PHALANX_{name}_LIBRARY": str(library) for name in ("CUDA", "NVRTC", "CUFFT")}
    environment |= {"PHALANX_DEVICE": "cuda", "PHALANX_CACHE_DIR": str(tmp_path_factory.mktemp("kernels"))}
    environment["FAKE_GPU_FAIL"] = ""
    return lambda run_python, source, **more: run_python(
        PRELUDE + textwrap.dedent(source), **environment | more
    )


def test_each_type_and_layout(run, run_python):
    source = """
        for real, complex_ in [("float32", "complex64"), ("float64", "complex128")]:
            assert launches("fftn", (2, 3, 4, 5), complex_, axes=(1, 2, 3)) == 1
            assert launches("fftn", (3, 4, 5), complex_, axes=(1, 0)) == 1
            assert launches("rfftn", (3, 17), real) == 1
            assert launches("irfft", (3, 5), complex_) == 2
        assert launches("ifft", (3, 5), "complex64", lambda x: x[1:], norm="forward") == 1
        check("rfft", (2, 5), "float32", lambda x: x[1])
        check("rfft", (6, 3), "float32", axis=0)
        check("fftn", (2, 3, 2, 3), "complex64")
        check("fftn", (2, 3, 4), "complex64", axes=(0, 2))
        check("irfftn", (2, 3, 4), "complex64", s=(3, 7), axes=(1, 2))
    """
    run(run_python, source)


def test_plans_are_reused_and_bounded(run, run_python):
    source = """
        for n in range(2, 80):
            check("fft", (n,), "complex64")
        os.environ["FAKE_GPU_FAIL"] = "cufftCreate=5"
        for n in range(48, 80):
            check("fft", (n,), "complex64")
    """
    run(run_python, source, FAKE_GPU_PLANS="33")


def test_the_workspace_counts_against_the_budget(run, run_python):
    source = """
        import pytest
        memory = px.default_device().memory
        memory.set_budget(2 << 20)
        with pytest.raises(px.BudgetExceeded):
            check("fft", (8,), "complex64")
        memory.set_budget(8 << 20)
        check("fft", (8,), "complex64")
    """
    run(run_python, source)


def test_a_failure_is_a_driver_error(run, run_python):
    source = """
        import pytest
        for call, status in [("cufftMakePlanMany64", 5), ("cufftExecC2C", 6)]:
            os.environ["FAKE_GPU_FAIL"] = f"{call}={status}"
            with pytest.raises(px.DriverError) as caught:
                check("fft", (8,), "complex64")
            assert (caught.value.call, caught.value.code) == (call, status)
        os.environ["FAKE_GPU_FAIL"] = ""
        check("fft", (8,), "complex64")
    """
    run(run_python, source, FAKE_GPU_PLANS="1")


@pytest.mark.parametrize(
    "environment",
    [{"PHALANX_CUFFT_LIBRARY": "/no/such/library"}, {"FAKE_GPU_FAIL": "cufftMakePlanMany64=16"}],
)
def test_the_portable_kernel_takes_over(run, run_python, environment):
    run(run_python, """assert launches("fft", (3, 64), "complex64") == 3""", **environment)
