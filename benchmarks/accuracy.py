"""Compares samples of results with NumPy's in float64."""

import math
from typing import Any

import numpy as np

from numpy_primitives import Primitives
from workloads import HostArray, Workload

# For float32, several times what it loses, and well under what TF32 does. For a half, its epsilon.
FLOAT_LIMITS = {"float32": 1e-5, "float16": 2**-10, "bfloat16": 2**-7}
# The share of positions that may differ, which near ties explain.
POSITION_LIMIT = 1e-4
# NumPy adds up a long column one row after another, and a peer that is left out would flatter Phalanx.
PEER_ALLOWANCE = 20
# A prime, so that the sample meets every place in a tile.
STRIDE = 61


def results_of(returned: Any) -> tuple[Any, ...]:
    return returned if isinstance(returned, tuple) else (returned,)


def sample(x: Any, axis: int | None) -> Any:
    """Every STRIDE-th index on `axis`, counted from the last, and at least four. `x` is of any library."""
    if axis is None:
        return x
    last = x.shape[axis] - 1
    stride = max(1, min(STRIDE, last // 3))
    return x[(slice(None),) * axis + (slice(last % stride, None, stride),)]


def rounded(x: HostArray, dtype: str) -> HostArray:
    """Finite float32 values as they are after a cast to `dtype`, in float64."""
    if dtype == "bfloat16":
        bits = x.view(np.uint32)
        return ((bits + 0x7FFF + (bits >> 16 & 1)) >> 16 << 16).view(np.float32).astype(np.float64)
    return x.astype(dtype, copy=False).astype(np.float64)


def reference(workload: Workload, pool: HostArray) -> list[HostArray]:
    """The sample of each result. Where the operands can be sampled instead, the rest is never computed."""
    xp: Any = Primitives(np, "math")
    xp.float32, xp.erf = np.float64, np.vectorize(math.erf, otypes=[np.float64])
    inputs = [
        rounded(operand.values(sample(pool[place].reshape(operand.shape), operand.along)), workload.dtype)
        for operand, place in workload.places()
    ]
    axis = workload.along if all(operand.along is None for operand in workload.operands) else None
    return [np.array(sample(result, axis)) for result in results_of(workload.program(xp, *inputs))]


def verified_error(
    results: list[HostArray], expected: list[HostArray], dtype: str, peer: bool = False
) -> float:
    """The largest error. Raises ValueError unless each is within the limit, which NaN never is."""
    errors = []
    for result, wanted in zip(results, expected, strict=True):
        if result.shape != wanted.shape:
            raise ValueError(f"wrong result: a sample of shape {result.shape}, expected {wanted.shape}")
        if wanted.dtype.kind == "i":
            error, limit = float(np.mean(result != wanted)), POSITION_LIMIT
        else:
            error = math.sqrt(np.sum(np.square(result - wanted)) / np.sum(np.square(wanted)))
            limit = FLOAT_LIMITS[dtype] * (PEER_ALLOWANCE if peer else 1)
        if not error <= limit:
            raise ValueError(f"wrong result: the error is {error:.1e}, and the limit {limit:.0e}")
        errors.append(error)
    return max(errors)
