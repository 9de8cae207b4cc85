"""Complex arrays: dtypes, transfer, views, writes, reductions and fusion."""

import itertools
import pickle

import numpy as np
import pytest

import phalanx as px
from checks import (
    ALL_DTYPES,
    COMPLEX,
    PORTABLE_DTYPES,
    assert_all_same,
    assert_close,
    assert_same,
    complex_normal,
    dtypes_of,
    from_parts,
    launching,
    to_px,
    whole_numbers,
)


def gaussian(shape, dtype="complex64", seed=0):
    """Both parts are small integers, so sums and short products are exact."""
    return from_parts(whole_numbers(shape, seed=seed), whole_numbers(shape, seed=seed + 100), dtype)


def test_promotion():
    for first, second in itertools.product(COMPLEX, ALL_DTYPES + COMPLEX):
        expected = px.complex128 if {first, second} & {"float64", "complex128"} else px.complex64
        assert px.result_type(first, second) == px.result_type(second, first) == expected
    assert (px.complex64.itemsize, px.complex128.itemsize) == (8, 16)


@pytest.mark.parametrize("dtype", ["bool", "uint64", "float16", "float32", "float64", *COMPLEX])
def test_a_complex_number_has_no_width(device, dtype):
    x = px.ones(3, dtype=dtype)
    expected = "complex128" if dtype in ("float64", "complex128") else "complex64"
    for number in (2j, np.complex64(2j), np.complex128(2j)):
        assert px.result_type(x, number) == getattr(px, expected)
        assert_same(number + x, np.full(3, 1 + 2j, expected))


@pytest.mark.parametrize("dtype", COMPLEX)
@pytest.mark.parametrize("shape", [(), (0, 3), (2,), (5, 2), (3, 1, 4), (1,) * 32])
def test_values_reach_the_device_and_return(device, shape, dtype):
    host = complex_normal(shape, dtype)
    x = px.asarray(host)
    assert (x.size, x.nbytes, x.tolist()) == (host.size, host.nbytes, host.tolist())
    assert_same(x, host)
    assert_same(pickle.loads(pickle.dumps(x)), host)
    assert_same(x.to_device("cpu").to_device(device), host)
    assert_same(px.conj(x), host.conj())


def test_plain_numbers_give_complex64(device):
    assert_same(px.asarray([1, 2.5, 3j]), np.array([1, 2.5, 3j], "complex64"))
    assert_same(px.asarray([2**70, 1j]), np.array([2**70, 1j], "complex64"))
    assert_same(px.asarray([px.ones((), dtype=px.complex64), 2.0]), np.array([1, 2], "complex64"))
    assert_same(px.asarray(1j), np.complex64(1j))
    assert_same(px.full(2, 1 - 2j), np.full(2, 1 - 2j, "complex64"))
    assert_same(px.eye(2, dtype=px.complex64), np.eye(2, dtype="complex64"))
    assert (px.asarray(1 - 2j).item(), complex(px.asarray(3.0))) == (1 - 2j, 3)


def test_complex128_goes_with_float64(device):
    if "float64" in dtypes_of(device):
        assert px.asarray(0.1j, dtype=px.complex128).item() == 0.1j
    else:
        with pytest.raises(px.Unsupported, match="complex128"):
            px.zeros(1, dtype=px.complex128)
    assert_same(px.asarray(np.array([0.1j]), dtype=px.complex64), np.array([0.1j], "complex64"))


@pytest.mark.parametrize("dtype", COMPLEX)
def test_casts_to_complex(device, dtype):
    cases = []
    for source in [*PORTABLE_DTYPES, "complex64"]:
        host = gaussian(2500) if source == "complex64" else whole_numbers(2500, source)
        cases.append((source, px.astype(to_px(host, source), dtype), host.astype(dtype)))
        cases.append((f"{source} on the host", px.asarray(host, dtype=dtype), host.astype(dtype)))
    assert_all_same(cases)
    assert_same(px.asarray(gaussian(99), dtype=px.bool), gaussian(99).astype(bool))


def test_no_imaginary_part_is_dropped_unasked(device):
    x, z = px.zeros(2), px.ones(2, dtype=px.complex64)
    uses = [
        lambda: px.astype(z, px.float32),
        lambda: px.asarray([1j], dtype=px.float32),
        lambda: px.asarray(np.array([1j]), dtype=px.int32),
        lambda: px.full(2, 1j, dtype=px.float32),
        lambda: px.sum(z, dtype=px.float32),
        lambda: x.__setitem__(..., z),
        lambda: x.__setitem__(0, 1j),
        lambda: x.__iadd__(z),
        lambda: px.scatter_add(x, px.arange(2), z),
        lambda: float(z[0]),
    ]
    for use in uses:
        with pytest.raises(TypeError, match="complex"):
            use()
    assert x.tolist() == [0, 0]


@pytest.mark.parametrize("pending", [False, True])
def test_views(device, pending):
    host = gaussian((4, 6, 2))
    x = px.asarray(host)
    if pending:
        x, host = x * x, host * host
    assert_all_same(
        [
            ("slices", x[1:, ::-2, 1] + 0, host[1:, ::-2, 1]),
            ("permuted", px.permute_dims(x, (2, 0, 1)) * 1j, host.transpose(2, 0, 1) * 1j),
            ("reshaped", px.reshape(x.mT, (-1, 3)), host.mT.reshape(-1, 3)),
            ("broadcast", x[:, :1] * x[0], host[:, :1] * host[0]),
            ("parts", px.real(x)[0] - px.imag(x)[1], host.real[0] - host.imag[1]),
            ("joined", px.concat([x[0], px.real(x[1])]), np.concatenate([host[0], host[1].real])),
        ]
    )


def test_the_parts_write_through(device):
    z = px.zeros(3, dtype=px.complex64)
    before = z + 1
    px.real(z)[1:] = 2
    px.imag(z)[...] = px.arange(3)
    assert (z.tolist(), before.tolist()) == ([0, 2 + 1j, 2 + 2j], [1, 1, 1])


@pytest.mark.parametrize(
    "statement",
    [
        "z *= z",
        "z *= 1j",
        "z += z.T",
        "z *= z.T",
        "z[1:] = z[:-1] * 1j",
        "z *= z[-1, -1]",
        "z[...] = xp.conj(z)",
        "z[...] = xp.imag(z) + 1j * xp.real(z)",
        "z[...] = xp.imag(z)[-1, -1]",
        "z[::2, 1] = 3 - 1j",
        "y = z * z; z[0] = 0; z += y",
        "y = z * 1j; z[...] = y; z += y",
    ],
)
def test_writes_act_as_if_the_value_were_copied_first(device, statement):
    host = gaussian((67, 67))
    z = px.asarray(host)
    exec(statement, {"z": z, "xp": px})
    exec(statement, {"z": host, "xp": np})
    assert_same(z, host)


@pytest.mark.parametrize("dtype", COMPLEX)
def test_take_and_scatter_add(device, dtype):
    host, positions = gaussian((5, 3), dtype), np.array([2, 0, -1, 2])
    z, at = px.asarray(host), px.asarray(positions)
    assert_same(px.take(z, at, axis=0) * 1j, host[positions] * 1j)
    assert_same(px.take(z * 1j, at, axis=1), host[:, positions] * 1j)
    expected = host.copy()
    np.add.at(expected, positions, host[:4] * 1j + 2j)
    assert_same(px.scatter_add(px.scatter_add(z, at, z[:4] * 1j), at, 2j), expected)
    with pytest.raises(IndexError):
        np.asarray(px.take(z, at + 3, axis=0) * 1j)


@pytest.mark.parametrize("dtype", COMPLEX)
@pytest.mark.parametrize("axis", [None, 0, -1, (0, 2), ()])
def test_reductions(device, axis, dtype):
    host = (1 + complex_normal((3, 5, 7)) / 8).astype(dtype)
    z, wide = px.asarray(host), host.astype(np.clongdouble)
    for name in ("sum", "prod", "mean"):
        result = getattr(px, name)(z, axis=axis, keepdims=True)
        assert str(result.dtype) == dtype
        assert_close(result, getattr(np, name)(wide, axis=axis, keepdims=True))
    assert_close(px.var(z, axis=axis), np.var(wide, axis=axis))
    assert_same(px.any(z - px.real(z), axis=axis), np.any(host.imag, axis=axis))


def test_reductions_of_nothing_and_of_much(device):
    nothing = px.zeros((0, 2), dtype=px.complex64)
    assert (px.sum(nothing, axis=0).tolist(), px.prod(nothing, axis=0).tolist()) == ([0, 0], [1, 1])
    host = gaussian(300_001)
    z = px.asarray(host)
    assert_same(px.sum(z), host.sum())
    assert_same(px.sum(z * px.conj(z)), (host * host.conj()).sum())
    assert px.prod(px.full(1003, 1j)).item() == -1j


@pytest.mark.parametrize(
    "expression",
    ["xp.mean((z - xp.mean(z)) * z)", "xp.mean(xp.conj(z) - xp.mean(z - xp.mean(z) / 2))"],
)
def test_reductions_that_feed_each_other_over_one_long_row(device, expression):
    host = complex_normal(100_000) + (1 + 2j)
    expected = eval(expression, {"z": host.astype("complex128"), "xp": np})
    assert_close(eval(expression, {"z": px.asarray(host), "xp": px}), expected, scale=4)


def test_complex_work_fuses(device):
    host = complex_normal((50, 40))
    z, wide = px.asarray(host), host.astype("complex128")
    cases = [
        (px.exp(1j * px.real(z)) * z / (px.conj(z) + 9), np.exp(1j * wide.real) * wide / (wide.conj() + 9)),
        (abs(z * z + z), abs(wide * wide + wide)),
        (px.sum(z * z[0], axis=1) * 1j, np.sum(wide * wide[0], axis=1) * 1j),
        (z - px.sum(z * z, axis=1, keepdims=True), wide - np.sum(wide * wide, axis=1, keepdims=True)),
    ]
    for result, expected in cases:
        with launching(device, 1):
            px.eval(result)
        assert_close(result, expected)


def test_a_product_is_written_in_place(device, memory):
    z = px.asarray(gaussian(100_000))
    before = memory.stats().allocations
    with launching(device, 1):
        z *= 2 + 1j
    assert memory.stats().allocations == before
    assert_same(z, gaussian(100_000) * (2 + 1j))


def test_a_long_chain_is_cut(device):
    z = px.asarray([1, 1j])
    for _ in range(202):
        z = z * 1j
    assert z.tolist() == [-1, -1j]
    z = px.asarray([-1 + 0j, -1j])
    # A function is many real operations, so fewer of them share a kernel.
    with launching(device, 3):
        for _ in range(24):
            z = px.sqrt(z)
        px.eval(z)
    assert_close(z, np.array([-1, -1j]) ** 2.0**-24)


@pytest.mark.parametrize("seed", range(12))
def test_random_expressions_over_views(device, seed):
    random = np.random.default_rng(seed)
    steps = [
        lambda xp, a, b: a + b.T,
        lambda xp, a, b: xp.conj(a) - b[::-1],
        lambda xp, a, b: a * 1j + xp.imag(b),
        lambda xp, a, b: xp.where(xp.real(a) > 0, a, b[0]),
        lambda xp, a, b: a * xp.sign(xp.real(b)) * (1 - 1j),
        lambda xp, a, b: a - xp.sum(b, axis=0),
        lambda xp, a, b: xp.reshape(a.T, (-1,))[3] + b,
    ]
    extent = int(random.choice([2, 3]))
    hosts = [gaussian((extent, extent), seed=seed + i) for i in range(2)]
    arrays = [px.asarray(host) for host in hosts]
    for step in random.choice(steps, 6):
        j = random.integers(len(hosts))
        hosts.append(step(np, hosts[-1], hosts[j]))
        arrays.append(step(px, arrays[-1], arrays[j]))
    assert_same(arrays[-1], hosts[-1])


def test_printing(device):
    z = px.asarray([1 + 2j, complex(-0.5, -0.0), complex("nan+infj")])
    assert repr(z) == f"Array([  1.+2.j, -0.5-0.j, nan+infj], dtype=complex64, device={device})"
