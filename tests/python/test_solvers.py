"""Our calls of cuSOLVER, hipSOLVER and the BLAS libraries, on the fake ones of tests/support/fake_gpu."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import phalanx as px

LIBRARIES = ("CUDA", "NVRTC", "CUBLASLT", "CUSOLVER", "HIP", "HIPRTC", "HIPBLAS", "HIPSOLVER")
PREFIXES = {"cuda": "cusolverDn", "rocm": "hipsolverDn"}


@pytest.fixture(params=PREFIXES)
def fake(request, bin_dir, tmp_path_factory):
    """The environment whose default device is a vendor's fake one."""
    library = bin_dir / "libphalanx_fake_gpu.so"
    if px.Accelerator(request.param) not in px.accelerators() or not library.exists():
        pytest.skip(f"there is no fake {request.param} in this build")
    return {
        **{f"PHALANX_{name}_LIBRARY": str(library) for name in LIBRARIES},
        "PHALANX_CACHE_DIR": str(tmp_path_factory.getbasetemp() / "fake_solver_kernels"),
        "PHALANX_DEVICE": request.param,
        "PHALANX_TEST_DEVICES": request.param,
        "FAKE_GPU_FAIL": "",
    }


def test_a_failure_of_the_library(fake, run_python):
    symbols = [PREFIXES[fake["PHALANX_DEVICE"]] + rest for rest in ("Create", "Sgetrf_bufferSize", "Sgetrs")]
    source = f"""
        import os
        a, b = px.asarray([[2.0, 0], [1, 1]]), px.asarray([2.0, 4])
        for symbol in {symbols}:
            os.environ["FAKE_GPU_FAIL"] = symbol + "=6"
            try: px.linalg.solve(a, b)
            except px.BlasError as error: print(error.call, error.status)
        os.environ["FAKE_GPU_FAIL"] = ""
        print(px.linalg.solve(a, b).tolist())
    """
    assert run_python(source, **fake).split("\n") == [f"{symbol} 6" for symbol in symbols] + ["[1.0, 3.0]"]


@pytest.mark.slow
@pytest.mark.timeout(1200)
def test_each_routine_gives_the_right_values(fake):
    folder = Path(__file__).parent
    large = "131 and (cholesky or lu_solve or triangular or inv or qr or svd or eig)"
    batched = "31 and 9 and (svd or eigh)"
    products = "matmul_of_views or halves_are_rounded"
    command = [sys.executable, "-m", "pytest", "-q", "-k", f"({large}) or ({batched}) or {products}"]
    command += [folder / "test_linalg.py", folder / "test_products.py"]
    result = subprocess.run(command, env=os.environ | fake, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout


def test_a_huge_stack_of_empty_matrices_takes_no_memory(device):
    assert px.linalg.cholesky(px.zeros((2**40, 0, 0))).shape == (2**40, 0, 0)
