"""Data and comparisons that the tests share."""

import contextlib
import pickle

import numpy as np

import phalanx as px

INTEGERS = ["int32", "int64"]
FLOATS = ["float32", "float64"]
NUMBERS = INTEGERS + FLOATS
DTYPES = ["bool", *NUMBERS]
MIB = 1 << 20

# Of a result that took many roundings, relative to the size of the terms.
TOLERANCE = {"float32": 2e-5, "float64": 1e-13}


def whole_numbers(shape, dtype="float32", seed=0):
    """Random integers from -4 to 4, on which sums and products are exact in any order."""
    values = np.random.default_rng(seed).integers(-4, 5, shape)
    return np.asarray(values > 0 if dtype == "bool" else values, dtype)


def normal(shape, dtype="float32", seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(dtype)


def assert_same(x, expected):
    """The shape, the dtype and every value are equal. NaN equals NaN."""
    assert isinstance(x, px.Array)
    actual, expected = np.asarray(x), np.asarray(expected)
    assert (x.shape, str(x.dtype)) == (expected.shape, expected.dtype.name)
    if not np.array_equal(actual, expected, equal_nan=True):
        np.testing.assert_array_equal(actual, expected)


def assert_close(x, expected, scale=None):
    """`expected` is of higher precision. Errors count against `scale`, by default its largest value."""
    assert x.shape == np.shape(expected)
    if scale is None:
        scale = np.max(np.abs(expected), initial=0)
    np.testing.assert_allclose(np.asarray(x), expected, rtol=0, atol=TOLERANCE[str(x.dtype)] * float(scale))


def assert_fields(error, **fields):
    """The error is one of ours and has these attributes, also after pickling."""
    assert isinstance(error, px.Error)
    restored = pickle.loads(pickle.dumps(error))
    assert (type(restored), str(restored)) == (type(error), str(error))
    for instance in (error, restored):
        assert {name: getattr(instance, name) for name in fields} == fields


@contextlib.contextmanager
def launching(device, kernels):
    """The block launches exactly so many kernels."""
    before = device.counters().kernels_launched
    yield
    assert device.counters().kernels_launched - before == kernels
