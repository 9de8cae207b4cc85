"""Compares results with NumPy's in float64."""

import numpy as np

from workloads import HostArray, Workload

# Several times what float32 arithmetic loses, and well under what TF32 does.
FLOAT_LIMIT = 1e-5
# The share of positions that may differ, which near ties explain.
POSITION_LIMIT = 1e-4
# A prime, so that the sample meets every row and column.
STRIDE = 61


def sample(result: HostArray) -> HostArray:
    """All of a small result. Of a large one, every STRIDE-th element counted from the last."""
    flat = np.ravel(result)
    return np.array(flat if flat.size <= 2**20 else flat[::-STRIDE])


def reference(workload: Workload, pool: HostArray) -> HostArray:
    program = workload.reference or workload.program
    return sample(program(np, *(x.astype(np.float64) for x in workload.inputs(pool))))


def verified_error(result: HostArray, expected: HostArray) -> float:
    """Of two samples. Raises ValueError unless it is within the limit, which NaN never is."""
    if result.shape != expected.shape:
        raise ValueError(f"wrong result: {result.size} sampled values, expected {expected.size}")
    if expected.dtype.kind == "i":
        error, limit = float(np.mean(result != expected)), POSITION_LIMIT
    else:
        error, limit = float(np.linalg.norm(result - expected) / np.linalg.norm(expected)), FLOAT_LIMIT
    if not error <= limit:
        raise ValueError(f"wrong result: the error is {error:.1e}, and the limit {limit:.0e}")
    return error
