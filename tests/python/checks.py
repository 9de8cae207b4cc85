"""Data and comparisons that the tests share."""

import contextlib
import functools
import gc
import math
import pickle

import numpy as np
import pytest

import phalanx as px

INTEGERS = ["int32", "int64"]
FLOATS = ["float32", "float64"]
NUMBERS = INTEGERS + FLOATS
DTYPES = ["bool", *NUMBERS]
HALVES = ["float16", "bfloat16"]
ALL_INTEGERS = ["int8", "int16", *INTEGERS, "uint8", "uint16", "uint32", "uint64"]
ALL_FLOATS = HALVES + FLOATS
ALL_NUMBERS = ALL_INTEGERS + ALL_FLOATS
ALL_DTYPES = ["bool", *ALL_NUMBERS]
# The lists above are of real dtypes only.
COMPLEX = ["complex64", "complex128"]
# Every device has these.
PORTABLE_DTYPES = [dtype for dtype in ALL_DTYPES if dtype != "float64"]
# NumPy lacks bfloat16, so its values are held as float32.
HOST_DTYPES = {dtype: dtype for dtype in ALL_DTYPES} | {"bfloat16": "float32"}
MIB = 1 << 20

# Of a result that took many roundings, relative to the size of the terms.
TOLERANCE = {"float32": 2e-5, "float64": 1e-13, "complex64": 2e-5, "complex128": 1e-13}


def sampled(*dtypes):
    """All dtypes as parameters, of which only these run without --full. A GPU compiles kernels for each."""
    return [pytest.param(dtype, marks=() if dtype in dtypes else pytest.mark.slow) for dtype in ALL_DTYPES]


def dtypes_of(device):
    try:
        px.zeros(0, dtype=px.float64, device=device)
    except px.Unsupported:
        return PORTABLE_DTYPES
    return ALL_DTYPES


def kind(dtype):
    """One of "b", "i" and "f"."""
    return np.dtype(HOST_DTYPES[dtype]).kind.replace("u", "i")


def nearest_bfloat16(values):
    """By arithmetic, since the library does it by bits. There are eight digits, down to 2 ** -133."""
    values = values.astype("float64")
    unit = np.ldexp(1.0, np.maximum(np.frexp(values)[1] - 8, -133))
    return (np.rint(values / unit) * unit).astype("float32")


def cast(values, dtype):
    """What `astype` should give."""
    values = np.asarray(values)
    with np.errstate(over="ignore", invalid="ignore"):
        if values.dtype.kind == "f" and kind(dtype) == "i":
            low, high = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
            values = np.trunc(np.nan_to_num(values.astype("float64")))
            over = values >= float(high + 1)
            return np.where(over, high, np.where(over, 0, np.maximum(values, low)).astype(dtype))
        if dtype in HALVES and values.dtype.kind != "f":
            values = values.astype("float32")
        return np.asarray(nearest_bfloat16(values)) if dtype == "bfloat16" else values.astype(dtype)


def to_px(values, dtype):
    return px.asarray(values, dtype=dtype)


@functools.cache
def flushes(device, dtype):
    """Vulkan and Metal let a driver take a subnormal for zero, and give zero for one."""
    least_normal = px.asarray(np.full(1, np.finfo(dtype).tiny, dtype), device=device)
    return (least_normal * 0.5).item() == 0


def may_flush(values, dtype=None):
    """Marks the values that the device under test may replace with zero, in `dtype` or else their own."""
    dtype = dtype or values.dtype.name
    if dtype not in FLOATS:
        return np.zeros(values.shape, bool)
    subnormal = (values != 0) & (np.abs(values) < np.finfo(dtype).tiny)
    return subnormal & (bool(subnormal.any()) and flushes(px.default_device(), dtype))


def unflushed(result, expected):
    """The values of a result, with those put back that its device was free to flush."""
    actual = np.asarray(result)
    dtype = actual.dtype.name
    return np.where(may_flush(expected, dtype) & (actual == 0), cast(expected, dtype), actual)


def every_half(dtype):
    bits = np.arange(1 << 16, dtype="uint32")
    return bits.astype("uint16").view("float16") if dtype == "float16" else (bits << 16).view("float32")


def special_values(dtype):
    if dtype == "bool":
        return np.array([False, True])
    if kind(dtype) == "i":
        limits = np.iinfo(dtype)
        small = cast(np.array([-7, -3, -1, 0, 1, 2, 3, 7, 8, 16, 31, 32, 63, 64]), dtype)
        return np.append(
            np.array([limits.min, limits.min + 1, limits.max // 2 + 1, limits.max], dtype), small
        )
    limits = np.finfo(HOST_DTYPES[dtype])
    least, most = (
        (2.0**-133, 255 * 2.0**120) if dtype == "bfloat16" else (limits.smallest_subnormal, limits.max)
    )
    sizes = [0, least, limits.tiny, 1e-20, 0.1, 0.5, 1, 1.5, 2, 2.5, 3, 7, 44, 45, 88.5, 89, 100]
    sizes = np.array([*sizes, 709.5, 710, 1000, 2**23 + 1, 1e10, 1e30, most, math.inf], "float64")
    values = cast(np.array([math.nan, *sizes, *-sizes]), dtype)
    return values[~may_flush(values)]


def whole_numbers(shape, dtype="float32", seed=0):
    """Random integers from -4, or if unsigned 0, to 4, on which sums and products are exact in any order."""
    values = np.random.default_rng(seed).integers(0 if dtype.startswith("u") else -4, 5, shape)
    return np.asarray(values > 0 if dtype == "bool" else values, HOST_DTYPES[dtype])


def normal(shape, dtype="float32", seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(dtype)


def from_parts(real, imaginary, dtype):
    """Unlike `real + 1j * imaginary`, this keeps infinities and the signs of zeros."""
    z = np.empty(np.shape(real), dtype)
    z.real, z.imag = real, imaginary
    return z


def complex_normal(shape, dtype="complex64", seed=0):
    return from_parts(normal(shape, "float64", seed), normal(shape, "float64", seed + 1000), dtype)


def assert_same(x, expected, dtype=None):
    """The shape, the dtype and every value are equal. NaN equals NaN. Only bfloat16 has to be named."""
    assert isinstance(x, px.Array)
    actual, expected = np.asarray(x), np.asarray(expected)
    assert (x.shape, str(x.dtype)) == (expected.shape, dtype or expected.dtype.name)
    assert actual.dtype.name == expected.dtype.name
    if expected.dtype.kind == "c":
        # Compared whole, a NaN in one part would hide the other.
        np.testing.assert_array_equal([actual.real, actual.imag], [expected.real, expected.imag])
    elif not np.array_equal(actual, expected, equal_nan=True):
        np.testing.assert_array_equal(unflushed(x, expected), expected)


def assert_all_same(cases, compare=assert_same):
    """Each case is a label and the arguments of `compare`. Together they need far fewer kernels compiled."""
    cases = list(cases)
    assert cases
    px.eval(*(case[1] for case in cases))
    for label, *arguments in cases:
        try:
            compare(*arguments)
        except AssertionError as error:
            error.add_note(f"The case is {label}.")
            raise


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


def block(nbytes, first=0):
    """An evaluated int32 array of so many bytes, which counts up from `first`."""
    x = px.arange(nbytes // 4, dtype=px.int32) + first
    px.eval(x)
    return x


def assert_block(x, first=0):
    assert_same(x, np.arange(first, first + x.size, dtype="int32"))


def allow(memory, nbytes):
    """Sets and gives a budget of so much beyond what is held now."""
    memory.empty_cache()
    budget = memory.stats().reserved_bytes + nbytes
    memory.set_budget(budget)
    memory.reset_peak()
    return budget


@contextlib.contextmanager
def leaking_nothing(memory):
    before = memory.stats()
    yield
    gc.collect()
    px.synchronize()
    after = memory.stats()
    assert after.used_bytes + after.spilled_bytes == before.used_bytes + before.spilled_bytes


@contextlib.contextmanager
def launching(device, kernels):
    """The block launches exactly so many kernels."""
    before = device.counters().kernels_launched
    yield
    assert device.counters().kernels_launched - before == kernels
