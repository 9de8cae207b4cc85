"""Writes give the results of running each line at once, whatever is pending and whatever overlaps."""

import numpy as np
import pytest

import phalanx as px
from checks import assert_same, whole_numbers


@pytest.mark.parametrize("side", [4, 700])
@pytest.mark.parametrize(
    "statement",
    [
        "x += x.T",
        "x[...] = x.T",
        "x[1:] = x[:-1]",
        "x[:-1] = x[1:]",
        "x[:, 1:] += x[:, :-1]",
        "x[...] = x[::-1, ::-1]",
        "x -= x[0]",
        "x *= x[1, 1, ...]",
        "x[::2] = x[1::2] * 2",
        "x -= xp.sum(x, axis=0)",
        "x -= xp.max(x, axis=1, keepdims=True)",
        "x -= xp.sum(x, axis=1)",
        "x[0] = xp.sum(x, axis=1)",
        "x[...] = x[xp.arange(len(x))[::-1]]",
        "x @= x",
    ],
)
def test_overlap_acts_as_if_the_right_side_were_copied_first(device, statement, side):
    host = whole_numbers((side, side))
    x = px.asarray(host)
    exec(statement, {"xp": px, "x": x})
    exec(statement, {"xp": np, "x": host})
    assert_same(x, host)


@pytest.mark.parametrize(
    "reader",
    ["x + 1", "(x * 2)[::-1] + 1", "xp.sum(x)", "x @ x", "xp.take(x, x)", "xp.copy(x)", "xp.concat([x, x])"],
)
@pytest.mark.parametrize("pending", [False, True])
def test_an_earlier_read_sees_the_old_values(device, reader, pending):
    x = px.arange(5) if pending else px.asarray(np.arange(5))
    y = eval(reader, {"xp": px, "x": x})
    x[0] = 3
    assert_same(y, eval(reader, {"xp": np, "x": np.arange(5)}))
    assert x.tolist() == [3, 1, 2, 3, 4]


def test_writing_a_result_leaves_its_operand_and_its_twin_alone(device):
    x = px.asarray([1, 2, 3])
    y, twin = x + 0, x + 0
    y[0] = 9
    assert (x.tolist(), y.tolist(), twin.tolist()) == ([1, 2, 3], [9, 2, 3], [1, 2, 3])


def test_a_value_is_read_when_it_is_assigned(device):
    x, value = px.zeros(2), px.ones(2)
    x[...] = value
    value += 1
    assert x.tolist() == [1, 1]


def test_assignment_broadcasts_and_casts(device):
    x = px.zeros((5, 2), dtype=px.int32)
    x[0] = 1.9
    x[1] = px.asarray([-2.5, 3.5])
    x[2] = [4, 5]
    x[3] = np.array([True])
    x[4] = px.full((1, 1, 2), 6)
    assert x.tolist() == [[1, 1], [-2, 3], [4, 5], [1, 1], [6, 6]]


def test_in_place_operators_narrow_but_keep_the_kind(device):
    x = px.ones(2, dtype=px.int32)
    x += px.asarray([1, 2])
    for statement in ("x += 0.5", "x /= 2", "x *= px.ones(2)"):
        with pytest.raises(px.TypeError, match="int32"):
            exec(statement, {"px": px, "x": x})
    assert_same(x, np.array([2, 3], "int32"))


@pytest.mark.parametrize(
    ("statement", "error"),
    [
        ("x[0] = px.ones(4)", px.ShapeMismatch),
        ("x[0] += px.ones((2, 3))", px.ShapeMismatch),
        ("x @= px.ones((3, 1))", px.ShapeMismatch),
        ("px.broadcast_to(x, (2, 3, 3))[0:] = 1", px.ValueError),
        ("y = px.broadcast_to(x, (2, 3, 3)); y += 1", px.ValueError),
        ("x[0] = 'one'", px.TypeError),
        ("del x[0]", px.TypeError),
    ],
)
def test_a_refused_write_changes_nothing(device, statement, error):
    host = whole_numbers((3, 3))
    x = px.asarray(host)
    with pytest.raises(error):
        exec(statement, {"px": px, "x": x})
    assert_same(x, host)


def test_many_readers_of_other_rows_keep_their_values(device):
    x, doubled = px.zeros((200, 4)), []
    for i in range(200):
        x[i] = i
        doubled.append(x[i] * 2)
    assert px.explain(doubled[0]).endswith("0 kernels")
    x[...] = -1
    assert [row[0].item() for row in doubled] == list(range(0, 400, 2))
