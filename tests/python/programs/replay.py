"""Runs a program with NumPy and with Phalanx, and compares them."""

import operator
import re
import tempfile
import types

import numpy as np

import phalanx as px
from checks import assert_close, assert_same, cast, whole_numbers

NAME = re.compile(r"\b[avr]\d+\b")
# Rounded results are made only from values up to this size, which bounds what cancellation can cost.
LARGEST_ROUNDED_INPUT = 8


def positions(seed, shape, extent, dtype):
    return (
        np.random.default_rng(seed)
        .integers(0 if dtype.startswith("u") else -extent, max(extent, 1), shape)
        .astype(dtype)
    )


def host_data(seed, shape, dtype):
    return whole_numbers(shape, dtype, seed)


def stored(*arguments):
    with tempfile.NamedTemporaryFile(suffix=".npy") as file:
        np.save(file.name, host_data(*arguments))
        return px.load(file.name)


FUNCTIONS = {
    "xp": px,
    "data": lambda *arguments: px.asarray(host_data(*arguments)),
    "stored": stored,
    "positions": lambda *arguments: px.asarray(positions(*arguments)),
}


def scatter_add(x, indices, values, axis):
    result = np.array(x)
    key = (slice(None),) * axis + (indices,)
    # Left to broadcast the values itself, add.at can read past their end.
    np.add.at(result, key, np.broadcast_to(values, result[key].shape))
    return result


def over_any_axes(function):
    """NumPy's argmax and argmin, counting through several axes in row-major order."""

    def reduce(x, axis=None, keepdims=False):
        if not isinstance(axis, tuple):
            return function(x, axis=axis, keepdims=keepdims)
        axes = sorted(a % x.ndim for a in axis)
        moved = np.moveaxis(x, axes, range(-len(axes), 0))
        count = int(np.prod([x.shape[a] for a in axes]))
        result = function(moved.reshape(*moved.shape[: x.ndim - len(axes)], count), axis=-1)
        return np.expand_dims(result, axes) if keepdims else result

    return reduce


class Reference:
    """The NumPy side of a program."""

    def __init__(self):
        extras = {
            "argmax": over_any_axes(np.argmax),
            "argmin": over_any_axes(np.argmin),
            "astype": lambda x, dtype: cast(x, dtype if dtype == "bfloat16" else np.dtype(dtype).name),
            "bfloat16": "bfloat16",
            "eval": lambda *arrays: None,
            "scatter_add": scatter_add,
            "synchronize": lambda: None,
        }
        xp = types.SimpleNamespace(**{**vars(np), **extras})
        self.functions = {"xp": xp, "data": host_data, "stored": host_data, "positions": positions}
        self.arrays = {}
        self.rounded_dtypes = {}

    def value(self, expression, arrays=None):
        with np.errstate(all="ignore"):
            return np.asarray(eval(expression, self.functions, arrays or self.arrays))

    def run(self, line):
        name, _, expression = line.partition(" = ")
        if not NAME.fullmatch(name):
            if expression:
                # NumPy misses the overlap in `x[::2] = x[:n]`.
                line = f"{name} = xp.copy({expression})"
            with np.errstate(all="ignore"):
                exec(line, self.functions, self.arrays)
        elif name.startswith("r"):
            self.rounded_dtypes[name] = self.value(expression).dtype.name
            precise = {n: self.arrays[n].astype(np.longdouble) for n in NAME.findall(expression)}
            self.arrays[name] = self.value(expression, precise)
        elif name.startswith("v"):
            self.arrays[name] = self.value(expression)
        else:
            # Whether a later reshape is a view depends on the layout, and Phalanx's results are row-major.
            self.arrays[name] = np.array(self.value(expression), order="C")


def with_least_memory(step, *arguments):
    """Repeats a step with a growing budget until it succeeds. The failures on the way must leave no trace."""
    memory, room = px.default_device().memory, 1
    while True:
        memory.empty_cache()
        memory.set_budget(memory.stats().reserved_bytes + room)
        try:
            return step(*arguments)
        except px.BudgetExceeded:
            room = max(512, 2 * room)
        finally:
            memory.set_budget(0)


def replay(program, device, starved=False):
    """Fails at the first line whose result differs, with a note that can be pasted to repeat it."""
    reference = Reference()
    arrays = {}

    def check(name):
        expected = reference.arrays[name]
        if name.startswith("r"):
            assert str(arrays[name].dtype) == reference.rounded_dtypes[name]
            assert_close(arrays[name], expected, scale=np.max(np.abs(expected), initial=1))
        else:
            assert_same(arrays[name], expected)

    attempt = with_least_memory if starved else operator.call
    lines = program.strip().splitlines()
    with px.Device(device):
        for count, line in enumerate(lines, 1):
            try:
                if line.startswith("check("):
                    attempt(check, NAME.search(line).group())
                else:
                    reference.run(line)
                    attempt(exec, line, FUNCTIONS, arrays)
            except Exception as error:
                so_far = "\n".join(lines[:count])
                error.add_note(
                    "The last line fails. With tests/python on PYTHONPATH:\n\n"
                    f'from programs.replay import replay\nreplay("""\n{so_far}\n""", "{device}", {starved=})'
                )
                raise
