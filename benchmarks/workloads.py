"""The programs with their operands, and the random values that those are cut from."""

import argparse
import contextlib
import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import formulas

Program = Callable[..., Any]
HostArray = NDArray[Any]

ITEM_BYTES = {"float32": 4, "float16": 2, "bfloat16": 2}


@dataclass(frozen=True)
class Operand:
    shape: tuple[int, ...]
    # The axis that corresponds to the workload's `along`, if a result needs only its own index on it.
    along: int | None = None
    positive: bool = False

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def values(self, normal: Any) -> Any:
        """From standard normal float32 values, with the same bits in every library."""
        return abs(normal) + 0.5 if self.positive else normal


@dataclass(frozen=True)
class Workload:
    name: str
    program: Program
    operands: list[Operand]
    # The elements of all results. None where memory is not the limit.
    written: int | None = None
    # Of all operands and results.
    dtype: str = "float32"
    # The axis on which the results are sampled for checking. With None they are checked whole.
    along: int | None = 0

    @property
    def read(self) -> int:
        return sum(operand.size for operand in self.operands)

    @property
    def moved_bytes(self) -> int | None:
        """The fewest that must be read and written."""
        return None if self.written is None else (self.read + self.written) * ITEM_BYTES[self.dtype]

    def places(self) -> Iterator[tuple[Operand, slice]]:
        """Each operand with its part of the pool."""
        ends = itertools.accumulate(operand.size for operand in self.operands)
        return ((o, slice(end - o.size, end)) for o, end in zip(self.operands, ends, strict=True))


def rows(*shape: int, positive: bool = False) -> Operand:
    return Operand(shape, 0, positive)


def whole(*shape: int, positive: bool = False) -> Operand:
    return Operand(shape, None, positive)


def classic(scale: float) -> list[Workload]:
    """Eight common programs on round sizes. They are held to their floor as well as to the peers."""
    side = square_side(scale)
    square, area = rows(side, side), side * side
    tokens = rows(max(1, round(16384 * scale)), 4096)
    return [
        Workload("add", formulas.add, [square, square], area),
        Workload("gelu_bias", formulas.gelu_bias, [square, whole(side)], area),
        Workload("softmax", formulas.softmax, [tokens], tokens.size),
        Workload("layernorm", formulas.layernorm, [tokens, whole(4096), whole(4096)], tokens.size),
        Workload("sq_distance", formulas.sq_distance, [whole(side, side)] * 2, 1, along=None),
        Workload("column_sum", formulas.column_sum, [whole(side, side)], side, along=None),
        Workload("transpose_add", formulas.transpose_add, [square, Operand((side, side), 1)], area),
        Workload("stencil", formulas.stencil, [whole(side, side)], (side - 2) ** 2),
    ]


def irregular(scale: float) -> list[Workload]:
    """Odd sizes, very short and very long rows, other axes, several results and half precision."""

    def odd(extent: int, dimensions: int = 1) -> int:
        return max(3, int(extent * scale ** (1 / dimensions)) | 1)

    hidden = rows(odd(12_001), 5120)
    weights = rows(odd(20_000_003))
    moment = rows(weights.size, positive=True)
    logits = rows(odd(2047), 50_257)
    scores = rows(48, odd(1_000_003))
    vectors = rows(odd(20_000_003), 3)
    maps = Operand((odd(65), 64, 111, 111), along=1)
    table = Operand((odd(500_009), 127), along=1)
    series = rows(odd(257), 1001, 383)
    gated = rows(odd(6001), 2 * 11_008)
    heads = Operand((12, odd(2047), 32, 128), along=1)
    angles = rows(odd(2047), 1, 64)
    prices = rows(odd(25_000_009), positive=True)
    side = odd(401, dimensions=3)
    images = rows(odd(129), 383, 383, 3)
    features = rows(odd(65), 128, 110, 110)
    return [
        Workload(
            "add_rms_norm", formulas.add_rms_norm, [hidden, hidden, whole(5120)], 2 * hidden.size, "bfloat16"
        ),
        Workload("adam", formulas.adam, [weights, weights, weights, moment], 3 * weights.size),
        Workload("logsumexp", formulas.logsumexp, [logits], logits.shape[0]),
        Workload("long_softmax", formulas.softmax, [scores], scores.size),
        Workload("unit_vectors", formulas.unit_vectors, [vectors], vectors.size),
        Workload("batch_norm", formulas.batch_norm, [maps, rows(64), rows(64)], maps.size, along=1),
        Workload("standardize", formulas.standardize, [table], table.size, along=1),
        Workload("moments", formulas.moments, [series], 2 * series.size // 1001),
        Workload("swiglu", formulas.swiglu, [gated], gated.size // 2, "float16"),
        Workload("rotary", formulas.rotary, [heads, angles, angles], heads.size, "bfloat16", along=1),
        Workload("black_scholes", formulas.black_scholes, [prices] * 3, 2 * prices.size),
        Workload("laplacian", formulas.laplacian, [whole(side, side, side)], (side - 2) ** 3),
        Workload("to_planes", formulas.to_planes, [images, whole(3), whole(3, positive=True)], images.size),
        Workload("max_pool", formulas.max_pool, [features], features.size // 4),
    ]


def scale_of(text: str) -> float:
    """Reads the flag --scale, such as 0.25 or 1/16."""
    with contextlib.suppress(ValueError, ArithmeticError):
        if (scale := float(Fraction(text))) > 0:
            return scale
    raise argparse.ArgumentTypeError(f"'{text}' is not a positive number, such as 0.25 or 1/16")


def square_side(scale: float) -> int:
    return max(8, round(8192 * math.sqrt(scale)))


def workloads(scale: float) -> dict[str, Workload]:
    """`scale` multiplies the number of elements of all but the tiny ones. "copy" gives the floor."""
    side = square_side(scale)
    listed = [
        Workload("copy", formulas.copy, [rows(side, side)], side * side),
        *classic(scale),
        *irregular(scale),
        Workload("nearest", formulas.nearest, [rows(max(1, round(2**20 * scale)), 16), whole(64, 16)]),
        Workload("tiny_add", formulas.add, [whole(1024)] * 2, along=None),
        Workload("tiny_gelu", formulas.gelu_bias, [whole(1024)] * 2, along=None),
        Workload("matmul_f32", formulas.matmul, [rows(side // 2, side // 2), whole(side // 2, side // 2)]),
    ]
    return {workload.name: workload for workload in listed}


CLASSIC = [workload.name for workload in classic(1)]
STREAMING = [*CLASSIC, *(workload.name for workload in irregular(1))]


def random_pool(chosen: Iterable[Workload], file: Path) -> HostArray:
    """Writes the standard normal float32 values that all inputs come from, as an .npy file."""
    size, piece = max(workload.read for workload in chosen), 2**22
    pool: HostArray = np.lib.format.open_memmap(file, "w+", np.float32, (size,))

    def fill(start: int) -> None:
        np.random.default_rng(start).standard_normal(dtype=np.float32, out=pool[start : start + piece])

    with ThreadPoolExecutor() as filling:
        list(filling.map(fill, range(0, size, piece)))
    return pool
