"""Masks and several integer arrays in subscripts, to read and to assign, and `take_along_axis`."""

import numpy as np
import pytest

import phalanx as px
from checks import assert_same, cast, launching, normal, sampled, to_px, whole_numbers

VIEWS = ["x", "x[::-1, 1:, ::2]", "xp.permute_dims(x, (2, 0, 3, 1))"]
KEYS = [
    "i, j",
    ":, i, j",
    "i, :, j",
    "i, ..., j",
    "i, None, j",
    ":, i, 1, j",
    "1, :, j",
    ":, 0, ..., j, 1",
    "i, j, j, i",
    "z, j",
    "::-1, j",
    "[], []",
    "[[0], [1]], [0, 1, 0]",
    "y > 100",
    "y[..., 0] % 3 == 0",
    ":, y[0, :, :, 0] % 4 != 1",
    "..., y[0, 0, 0] % 2 == 0",
    "y[:, 0, 0, 0] >= 0, :, z",
    "1, :, y[0, 0] % 2 == 0",
    "y < 0",
    "True",
    "False",
    ":, np.True_, j",
    "True, ..., True",
    "y[0, 0, 0, 0] >= 0",
]


def names(xp, view):
    """`y` is a view of `x`, and the others are index arrays."""
    x = xp.asarray(np.arange(360, dtype="int32").reshape(3, 4, 5, 6))
    return {
        "np": np,
        "x": x,
        "y": eval(view, {"x": x, "xp": xp}),
        "i": xp.asarray(np.array([[2], [-1], [0]])),
        "j": xp.asarray(np.array([0, -3, 1, 2], "int8")),
        "z": xp.asarray(np.array(-2)),
    }


@pytest.mark.parametrize("key", KEYS)
@pytest.mark.parametrize(
    "view", [VIEWS[0], *(pytest.param(view, marks=pytest.mark.slow) for view in VIEWS[1:])]
)
def test_reading_and_assigning(device, view, key):
    ours, theirs = names(px, view), names(np, view)
    expected = eval(f"y[{key}]", theirs)
    assert_same(eval(f"y[{key}]", ours), expected)
    for scope in (ours, theirs):
        scope["v"] = -np.arange(expected.size, dtype="int32").reshape(expected.shape)
        exec(f"y[{key}] = v", scope)
    assert_same(ours["x"], theirs["x"])


def random_subscript(random, shape):
    entries, axis = [], 0
    length = int(random.integers(1, 4))
    while axis < len(shape) and (not entries or random.random() < 0.85):
        extent, choice = shape[axis], random.integers(7)
        if choice == 0:
            entries.append(int(random.integers(-extent, extent)))
        elif choice == 1:
            entries.append(slice(int(random.integers(2)), None, int(random.choice([1, 2, -1]))))
        elif choice == 2:
            entries.append(None)
        elif choice == 3:
            covered = shape[axis : axis + int(random.integers(1, 3))]
            mask = np.zeros(covered, bool)
            mask.flat[random.choice(mask.size, length if length <= mask.size else 1, replace=False)] = True
            entries.append(mask)
            axis += len(covered) - 1
        elif choice == 4 and not any(entry is ... for entry in entries):
            entries.append(...)
            axis = int(random.integers(axis, len(shape) + 1)) - 1
        else:
            entries.append(random.integers(-extent, extent, [(length,), (2, 1), ()][random.integers(3)]))
        axis += choice != 2
    if any(entry is ... for entry in entries):
        entries += [slice(None)] * (len(shape) - axis)
    return tuple(entries)


def test_random_subscripts(device):
    # A GPU compiles kernels for nearly every one.
    for seed in range(1500 if device.accelerator == px.Accelerator.CPU else 6):
        random = np.random.default_rng(seed)
        view = VIEWS[seed % len(VIEWS)]
        ours, theirs = names(px, view), names(np, view)
        key = random_subscript(random, theirs["y"].shape)
        expected = theirs["y"][key]
        assert_same(ours["y"][key], expected)
        shape = [extent if random.random() < 0.7 else 1 for extent in expected.shape]
        values = random.integers(-999, 0, shape[random.integers(2) :], "int32")
        ours["y"][key] = px.asarray(values)
        theirs["y"][key] = values
        assert_same(ours["x"], theirs["x"])


@pytest.mark.parametrize("dtype", sampled("bool", "float16", "float32", "uint64"))
def test_the_last_value_for_a_position_stays(device, dtype):
    random = np.random.default_rng(0)
    for count in (50, 6000):
        host, values = whole_numbers(1001, dtype), whole_numbers(count, dtype, 1)
        at = random.integers(-count // 10, count // 10, count)
        x = to_px(host, dtype)
        x[px.asarray(at)] = to_px(values, dtype)
        host[at] = values
        assert_same(x, host, dtype)


def test_complex_elements(device):
    host = (normal((4, 5)) + 1j * normal((4, 5), seed=1)).astype("complex64")
    x = px.asarray(host)
    for array in (x, host):
        array[[3, 0, 3], [1, 2, 1]] = array[[0, 1, 2], 4]
        array[1:, [0, 2]] = 2j
        array[array.real > 1 if array is host else px.real(x) > 1] = 1 - 1j
    assert_same(x, host)


def test_one_value_under_a_mask_is_one_kernel(device):
    host = normal((30, 40))
    x = px.asarray(host)
    mask = px.asarray(host < 0)
    with launching(device, 1):
        x[mask] = 0
    assert_same(x, np.maximum(host, 0))


def test_values_are_cast_and_may_be_updated_in_place(device):
    x = px.arange(5)
    x[[0, 1]] = px.asarray([[2.9, -2.9]])
    x[x > 2] *= 10
    x[[2, 2]] += 1
    x[[True, False, False, False, False]] = [7]
    assert_same(x, cast([7, -2, 3, 30, 40], "int64"))


def test_a_write_acts_as_if_its_operands_were_copied_first(device):
    x = px.asarray([1, 2, 3, 0])
    before, picked = x + 1, x[[0, 1]]
    x[x] = x
    assert (x.tolist(), before.tolist(), picked.tolist()) == ([0, 1, 2, 3], [2, 3, 4, 1], [1, 2])
    x[[1, 2, 3]] = x[:3]
    assert x.tolist() == [0, 0, 1, 2]


def test_a_write_to_a_few_elements_copies_nothing(device, memory):
    x = px.asarray(np.zeros((1000, 4, 1000), "float32"))
    used = memory.stats().reserved_bytes
    x[::2][[1, 2], 1:, [3, 4]] = 1
    assert memory.stats().peak_bytes < used + x.nbytes // 4
    assert np.count_nonzero(np.asarray(x)[[2, 4], 1:, [3, 4]]) == np.count_nonzero(np.asarray(x)) == 6


def test_a_loaded_array_is_read_and_written_at_positions(device, tmp_path):
    host = normal((6, 7))
    np.save(tmp_path / "x.npy", host)
    x = px.load(tmp_path / "x.npy")
    assert_same(x[1::2, 2:5][[2, 0], [1, 2]], host[1::2, 2:5][[2, 0], [1, 2]])
    for array in (x, host):
        array[1::2, 2:5][[2, 0], [1, 2]] = [8, 9]
    assert_same(x, host)


# Most of these would land on another element if only their sum were checked.
@pytest.mark.parametrize(
    ("key", "bad"),
    [("[0, 1], [0, 3]", 3), ("[1], [-4]", -4), ("[0, 2]", 2), (":, [2**62]", 2**62), ("[5], :0", 5)],
)
def test_a_position_out_of_range_is_an_index_error_and_nothing_is_written(device, key, bad):
    x = px.asarray(np.zeros((2, 3), "float32"))
    for statement in (f"x[{key}].tolist()", f"x[{key}] = 1"):
        with pytest.raises(px.IndexError, match=f"index {bad} is out of range"):
            exec(statement)
        px.synchronize(device)
    assert_same(x, np.zeros((2, 3), "float32"))


def test_spoiled_values_are_not_written(device):
    x = px.arange(3)
    with pytest.raises(px.IndexError, match="9"):
        x[[0, 1]] = x[[2, 9]]
    assert x.tolist() == [0, 1, 2]


def test_a_mask_without_elements_selects_nothing(device):
    x = px.ones((2, 3))
    x[px.zeros(0, dtype=px.bool)] = 5
    assert x[px.zeros(0, dtype=px.bool)].shape == (0, 3)
    assert_same(x, np.ones((2, 3), "float32"))


@pytest.mark.parametrize(
    ("shape", "indices", "axis"),
    [
        ((5,), (9,), 0),
        ((4, 5, 6), (4, 2, 6), 1),
        ((4, 5, 6), (7, 1, 6), 0),
        ((1, 5), (3, 2), -1),
        ((3, 0), (3, 0), 1),
        ((0, 3), (0, 2), 1),
    ],
)
def test_take_along_axis(device, shape, indices, axis):
    host, extent = normal(shape), max(shape[axis], 1)
    at = np.random.default_rng(0).integers(-extent, extent, indices)
    actual = px.take_along_axis(px.flip(px.asarray(host)), px.asarray(at), axis=axis)
    assert_same(actual, np.take_along_axis(np.flip(host), at, axis))


@pytest.mark.parametrize(
    ("statement", "error", "message"),
    [
        ("x[[True, False, True]]", px.IndexError, "does not fit"),
        ("x[x > 0, 0]", px.IndexError, "too many"),
        ("x[i, i, i]", px.IndexError, "too many"),
        ("x[..., i, ...]", px.IndexError, "ellipsis"),
        ("x[i, [0, 1, 0]]", px.IndexError, "broadcast"),
        ("x[:0][i, i]", px.IndexError, "extent 0"),
        ("x[x * 1j]", px.IndexError, "complex64"),
        ("x[i] = px.ones(3)", px.ShapeMismatch, "assign"),
        ("x[x == 0] = px.ones(3)", px.ShapeMismatch, "assign"),
        ("i[i] = 2**63", px.OverflowError, "int64"),
        ("px.broadcast_to(x, (2, 2, 2))[i] = 1", px.ValueError, "broadcast"),
        ("px.take_along_axis(x, i)", px.ShapeMismatch, "numbers of axes"),
        ("px.take_along_axis(x, px.zeros((3, 1), dtype=px.int32))", px.ShapeMismatch, "broadcast"),
        ("px.take_along_axis(x, x)", px.TypeError, "integers"),
        ("px.take_along_axis(x, i[None] + 1).tolist()", px.IndexError, "index 2"),
    ],
)
def test_what_is_refused(device, statement, error, message):
    with pytest.raises(error, match=message):
        exec(statement, {"px": px, "x": px.zeros((2, 2)), "i": px.arange(2)})


def test_shared_memory_is_read_at_once_and_written_through():
    host = np.arange(12).reshape(3, 4)
    x = px.from_dlpack(host[:, 1:])
    few, many = x[[0, 2], [1, 2]], x[[2] * 50, [0] * 50]
    x[[0, 1], [1, 1]] = x[[1, 0], [1, 1]]
    assert host[:, 2].tolist() == [6, 2, 10]
    host[...] = 0
    assert (few.tolist(), many.tolist()) == ([2, 11], [9] * 50)
    host.flags.writeable = False
    with pytest.raises(px.ValueError, match="read-only"):
        px.from_dlpack(host)[[0, 1]] = 1


def test_assigning_at_an_integer_array_without_axes_is_as_at_an_integer(device, memory):
    x = px.zeros((2, 1 << 18))
    px.eval(x)
    memory.empty_cache()
    memory.set_budget(memory.stats().reserved_bytes + (1 << 19))
    x[px.asarray(1, device="cpu")] = x[0] + 3
    assert x[:, -1].tolist() == [0, 3]
