"""Random matrices, and comparisons for the tests of linear algebra."""

import numpy as np
import pytest

import phalanx as px

INEXACT = ["float32", "float64", "complex64", "complex128"]


@pytest.fixture(params=INEXACT)
def dtype(request, device):
    """A software GPU is slow to compile, so without --full it gets float32, and complex64 in one shape."""
    if device.kind == "software" and not request.config.getoption("--full"):
        shape = request.node.callspec.params.get("shape")
        if request.param != "float32" and (request.param, shape) != ("complex64", (9, 31, 31)):
            pytest.skip("slow: runs with --full")
    return request.param


def wide(x):
    x = np.asarray(x)
    return x.astype(np.result_type(x, np.float64))


def real_dtype(dtype):
    return np.finfo(dtype).dtype.name


def adjoint(x):
    return np.conj(np.swapaxes(x, -1, -2))


def gaussian(shape, dtype="float32", seed=0):
    real, imaginary = np.random.default_rng(seed).standard_normal((2, *shape))
    return np.asarray(real + 1j * imaginary if np.dtype(dtype).kind == "c" else real, dtype)


def conditioned(shape, dtype="float32", seed=0):
    """Dense matrices whose singular values run from 2 down to 1/2."""
    u, s, vh = np.linalg.svd(wide(gaussian(shape, dtype, seed)), full_matrices=False)
    return ((u * np.geomspace(2, 0.5, s.shape[-1])) @ vh).astype(dtype)


def positive_definite(shape, dtype="float32", seed=0):
    a = wide(conditioned(shape, dtype, seed))
    return (a @ adjoint(a)).astype(dtype)


def assert_near(x, expected, dtype, *, roundings=100, scale=None):
    """Within so many roundings of `dtype` at `scale`, by default the largest expected value.

    One of our arrays must also have that dtype.
    """
    if isinstance(x, px.Array):
        assert str(x.dtype) == dtype
    assert x.shape == np.shape(expected)
    if scale is None:
        scale = np.max(np.abs(expected), initial=0)
    error = np.max(np.abs(wide(x) - expected), initial=0)
    assert error <= roundings * np.finfo(dtype).eps * scale, (
        f"off by {error / scale / np.finfo(dtype).eps:.0f} roundings"
    )


def assert_orthonormal(q, dtype, roundings=100):
    assert str(q.dtype) == dtype
    products = adjoint(wide(q)) @ wide(q)
    assert_near(products, np.broadcast_to(np.eye(q.shape[-1]), products.shape), dtype, roundings=roundings)
