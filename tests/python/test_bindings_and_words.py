"""What shading languages make hard: small bindings and few of them, and memory that comes in whole words."""

import numpy as np
import pytest

import phalanx as px
from checks import MIB, assert_same, launching, whole_numbers

# Lavapipe's binding holds 128 MiB.
PAST_A_BINDING = 128 * MIB // 4 + 4096


def test_an_array_larger_than_a_binding(device):
    host = np.arange(PAST_A_BINDING, dtype="int32")
    x = px.asarray(host)
    x += 1
    assert_same(x, host + 1)
    seam = 128 * MIB // 4
    assert_same(x[seam - 3 : seam + 3], host[seam - 3 : seam + 3] + 1)
    positions = px.asarray([0, seam - 1, seam, -1])
    assert px.take(x, positions).tolist() == [1, seam, seam + 1, PAST_A_BINDING]
    assert px.argmax(x).item() == PAST_A_BINDING - 1
    added = px.scatter_add(x, positions, 5)
    assert px.take(added, positions).tolist() == [6, seam + 5, seam + 6, PAST_A_BINDING + 5]


def test_slices_that_span_some_of_the_bindings(device):
    seam = 128 * MIB
    x = px.zeros(2 * seam + 64, dtype=px.uint8)
    values = np.arange(1, 9, dtype="uint8")
    for at in (seam - 4, seam + 8, 2 * seam - 4, 2 * seam + 8):
        x[at : at + 8] = px.asarray(values) * 2
        assert_same(x[at : at + 8], values * 2)
        assert_same(x[at : at + 8][::-1] + 1, values[::-1] * 2 + 1)


def test_more_operands_than_a_kernel_has_bindings(device):
    # A large broadcast is spared the cut of long chains, so all of them reach the fuser at once.
    hosts = [whole_numbers((40, 1) if i % 2 else (40,), seed=i) for i in range(32)]
    assert_same(px.sum(sum(map(px.asarray, hosts)), axis=1), sum(hosts).sum(axis=1))
    groups = [[whole_numbers(7, seed=10 * i + j) for j in range(2)] for i in range(8)]
    results = [px.asarray(a) * px.asarray(b) for a, b in groups]
    with launching(device, 1):
        px.eval(*results)
    for result, (a, b) in zip(results, groups, strict=True):
        assert_same(result, a * b)


def test_reading_one_half_while_writing_the_other(device):
    host = whole_numbers(1 << 16)
    x = px.asarray(host)
    x[: 1 << 15] = x[1 << 15 :] * 2
    assert_same(x, np.concatenate([host[1 << 15 :] * 2, host[1 << 15 :]]))


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "float16"])
def test_a_write_leaves_the_rest_of_its_word_alone(device, dtype):
    host = whole_numbers(70_003, "int8").astype(dtype)
    other = whole_numbers(70_003, "int8", seed=1).astype(dtype)
    x, y = px.asarray(host), px.asarray(other)
    for key in (slice(1, None, 3), slice(2, 66_002), slice(5, 6), slice(4, 66_004)):
        x[key] = y[key]
        host[key] = other[key]
        assert_same(x, host)


def test_copies_begin_and_end_at_any_byte(device):
    host = np.arange(23, dtype="uint8")
    for length in range(1, 10):
        assert_same(px.asarray(host[:length]), host[:length])
    x = px.asarray(host)
    for begin in range(5):
        for end in range(begin, begin + 10):
            assert_same(x[begin:end], host[begin:end])


def test_additions_that_carry_between_words(device):
    values = np.random.default_rng(0).integers(-(2**62), 2**62, 50_000)
    for size in (3, 5000):
        positions = np.arange(values.size) % size
        expected = np.zeros(size, "int64")
        np.add.at(expected, positions, values)
        assert_same(
            px.scatter_add(px.zeros(size, dtype=px.int64), px.asarray(positions), px.asarray(values)),
            expected,
        )


def test_an_extended_integer_compares_with_constants(device):
    host = np.array([-(2**31), -1, 0, 2**31 - 1], "int32")
    assert_same(px.sign(px.astype(px.asarray(host), px.int64)), np.sign(host.astype("int64")))
    assert px.take(px.arange(3), px.asarray(host[1:3])).tolist() == [2, 0]
