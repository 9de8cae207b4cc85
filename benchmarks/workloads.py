"""The benchmark programs. Each is written once, from the primitives of an array namespace `xp`."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Program = Callable[..., Any]
HostArray = NDArray[Any]


@dataclass(frozen=True)
class Workload:
    name: str
    program: Program
    shapes: tuple[tuple[int, ...], ...]
    # The fewest elements that must be read and written. None where memory is not the limit.
    moved: int | None = None
    # For a program whose temporaries would be too large in NumPy.
    reference: Program | None = None

    def inputs(self, pool: HostArray) -> list[HostArray]:
        """Each operand is the start of its own row of `pool`."""
        return [pool[n, : math.prod(shape)].reshape(shape) for n, shape in enumerate(self.shapes)]


def copy(xp: Any, x: Any) -> Any:
    return xp.copy(x)


def add(xp: Any, a: Any, b: Any) -> Any:
    return a + b


def gelu_bias(xp: Any, x: Any, b: Any) -> Any:
    y = x + b
    return 0.5 * y * (1.0 + xp.tanh(0.7978845608028654 * (y + 0.044715 * y * y * y)))


def softmax(xp: Any, x: Any) -> Any:
    e = xp.exp(x - xp.max(x, axis=-1, keepdims=True))
    return e / xp.sum(e, axis=-1, keepdims=True)


def layernorm(xp: Any, x: Any, gain: Any, bias: Any) -> Any:
    centred = x - xp.mean(x, axis=-1, keepdims=True)
    return centred / xp.sqrt(xp.mean(centred * centred, axis=-1, keepdims=True) + 1e-5) * gain + bias


def sq_distance(xp: Any, a: Any, b: Any) -> Any:
    return xp.sum((a - b) * (a - b))


def column_sum(xp: Any, a: Any) -> Any:
    return xp.sum(a, axis=0)


def transpose_add(xp: Any, a: Any, b: Any) -> Any:
    return a + b.T


def stencil(xp: Any, a: Any) -> Any:
    return (a[:-2, 1:-1] + a[2:, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:]) * 0.25


def nearest(xp: Any, points: Any, centres: Any) -> Any:
    difference = points[:, None, :] - centres[None, :, :]
    return xp.argmin(xp.sum(difference * difference, axis=-1), axis=-1)


def nearest_by_product(xp: Any, points: Any, centres: Any) -> Any:
    return xp.argmin(xp.sum(centres * centres, axis=-1) - 2 * points @ centres.T, axis=-1)


def matmul(xp: Any, a: Any, b: Any) -> Any:
    return a @ b


def workloads(scale: float) -> dict[str, Workload]:
    """`scale` multiplies the number of elements of all but the tiny ones. "copy" gives the floor."""
    side = max(8, round(8192 * math.sqrt(scale)))
    square, area = (side, side), side * side
    rows = (max(1, round(16384 * scale)), 4096)
    points = (max(1, round(2**20 * scale)), 16)
    listed = [
        Workload("copy", copy, (square,), 2 * area),
        Workload("add", add, (square, square), 3 * area),
        Workload("gelu_bias", gelu_bias, (square, (side,)), 2 * area),
        Workload("softmax", softmax, (rows,), 2 * math.prod(rows)),
        Workload("layernorm", layernorm, (rows, (4096,), (4096,)), 2 * math.prod(rows)),
        Workload("sq_distance", sq_distance, (square, square), 2 * area),
        Workload("column_sum", column_sum, (square,), area),
        Workload("transpose_add", transpose_add, (square, square), 3 * area),
        Workload("stencil", stencil, (square,), 2 * area),
        Workload("nearest", nearest, (points, (64, 16)), reference=nearest_by_product),
        Workload("tiny_add", add, ((1024,), (1024,))),
        Workload("tiny_gelu", gelu_bias, ((1024,), (1024,))),
        Workload("matmul_f32", matmul, ((side // 2, side // 2),) * 2),
    ]
    return {workload.name: workload for workload in listed}


def random_pool(chosen: list[Workload], file: str) -> HostArray:
    """Writes the standard normal float32 values that all inputs come from, as an .npy file."""
    shapes = [workload.shapes for workload in chosen]
    size = (max(map(len, shapes)), max(math.prod(shape) for group in shapes for shape in group))
    pool: HostArray = np.lib.format.open_memmap(file, "w+", np.float32, size)
    for n, row in enumerate(pool):
        needed = max(math.prod(group[n]) for group in shapes if n < len(group))
        np.random.default_rng(n).standard_normal(dtype=np.float32, out=row[:needed])
    return pool
