"""Questions about dtypes, and about what the library and its devices support."""

import itertools

import numpy as np
import pytest

import phalanx as px
from checks import ALL_INTEGERS, FLOATS, HALVES, dtypes_of

COMPLEX = ["complex64", "complex128"]
STANDARD = ["bool", *ALL_INTEGERS, *FLOATS, *COMPLEX]
KINDS = [
    "bool",
    "signed integer",
    "unsigned integer",
    "integral",
    "real floating",
    "complex floating",
    "numeric",
]


@pytest.mark.parametrize("dtype", ["float16", *FLOATS, *COMPLEX])
def test_finfo(dtype):
    ours, theirs = px.finfo(getattr(px, dtype)), np.finfo(dtype)
    for name in ("eps", "max", "min", "smallest_normal"):
        assert (type(getattr(ours, name)), getattr(ours, name)) == (float, float(getattr(theirs, name)))
    assert (ours.bits, str(ours.dtype)) == (theirs.bits, theirs.dtype.name)


def test_finfo_of_bfloat16():
    limits = px.finfo(px.zeros(1, dtype=px.bfloat16, device="cpu"))
    assert (limits.bits, limits.eps, limits.smallest_normal) == (16, 2.0**-7, 2.0**-126)
    assert (limits.min, limits.max, limits.dtype) == (-255 * 2.0**120, 255 * 2.0**120, px.bfloat16)


@pytest.mark.parametrize("dtype", ALL_INTEGERS)
def test_iinfo(dtype):
    ours, theirs = px.iinfo(getattr(px, dtype)), np.iinfo(dtype)
    assert repr(ours) == f"IntegerInfo(bits={theirs.bits}, max={theirs.max}, min={theirs.min}, dtype={dtype})"


def test_isdtype():
    for dtype, kind in itertools.product([*STANDARD, "float16"], [*KINDS, ("bool", "real floating"), ()]):
        assert px.isdtype(getattr(px, dtype), kind) is np.isdtype(np.dtype(dtype), kind), (dtype, kind)
    assert px.isdtype(px.bfloat16, "real floating")
    assert px.isdtype(px.int8, (px.int16, px.int8))
    assert not px.isdtype(px.int8, px.uint8)


def test_can_cast():
    for source, target in itertools.product([*STANDARD, "float16"], repeat=2):
        assert px.can_cast(getattr(px, source), getattr(px, target)) is np.can_cast(source, target), (
            source,
            target,
        )
    assert px.can_cast(px.uint8, px.bfloat16)
    assert not px.can_cast(px.float16, px.bfloat16)


def test_an_array_can_be_cast_only_to_what_its_device_has(device):
    assert px.can_cast(px.zeros(1), px.float64) is ("float64" in dtypes_of(device))


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ((px.int8, px.uint64, px.float16), px.float16),
        ((px.int8, px.uint8, px.uint16), px.int32),
        ((px.float16, px.bfloat16, 1.0), px.float32),
        ((px.bool, 1, 0.5), px.float32),
        ((px.float64, 1j, px.int8), px.complex128),
        ((px.complex64, px.float64), px.complex128),
    ],
)
def test_result_type_is_the_same_in_any_order(arguments, expected):
    assert {px.result_type(*order) for order in itertools.permutations(arguments)} == {expected}


def test_what_the_library_supports(device):
    info = px.__array_namespace_info__()
    assert info.capabilities() == {
        "boolean indexing": True,
        "data-dependent shapes": True,
        "max dimensions": 32,
    }
    assert info.default_device() == device
    assert info.devices() == tuple(px.devices())
    assert info.default_dtypes(device=device) == {
        "real floating": px.asarray(0.5).dtype,
        "complex floating": px.asarray(1j).dtype,
        "integral": px.asarray(1).dtype,
        "indexing": px.argmax(px.ones(2)).dtype,
    }


def test_the_dtypes_of_a_device(device):
    info = px.__array_namespace_info__()
    lacking = [] if "float64" in dtypes_of(device) else ["float64", "complex128"]
    assert info.dtypes() == {name: getattr(px, name) for name in STANDARD if name not in lacking}
    assert list(info.dtypes(device="cpu", kind=("bool", "real floating"))) == ["bool", *FLOATS]
    assert not set(HALVES) & set(info.dtypes(kind="numeric"))


def test_an_array_names_its_namespace(device):
    x = px.zeros(1)
    assert px.__array_api_version__ == "2025.12"
    for version in (None, "2022.12", "2025.12"):
        assert x.__array_namespace__(api_version=version) is px
    with pytest.raises(px.ValueError, match=r"2019\.01.*2025\.12"):
        x.__array_namespace__(api_version="2019.01")


@pytest.mark.parametrize(
    ("call", "error"),
    [
        ("px.finfo(px.int32)", px.TypeError),
        ("px.iinfo(px.bool)", px.TypeError),
        ("px.iinfo(px.float32)", px.TypeError),
        ("px.isdtype(px.int8, ('integral', 'whole'))", px.ValueError),
        ("px.isdtype(px.int8, 3)", px.TypeError),
        ("px.can_cast(1, px.int8)", px.TypeError),
        ("px.result_type(1, 2.0)", px.TypeError),
        ("px.result_type(px.int8, px.uint64)", px.TypeError),
        ("px.__array_namespace_info__().dtypes(device='cpu', kind='float')", px.ValueError),
        ("px.__array_namespace_info__().default_dtypes(device='abacus')", px.ValueError),
    ],
)
def test_bad_arguments(call, error):
    with pytest.raises(error):
        eval(call)
