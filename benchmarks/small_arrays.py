"""Times operations on CPU arrays of 16 float32 from Python, beside NumPy. Phalanx evaluates each result."""

import argparse
import statistics
import timeit
from typing import Any

import numpy as np

import phalanx as px
from report import aligned
from targets import Target

LIMIT = 3
ROUNDS = 15
CALLS = 2000

# A view has nothing to evaluate. The write is spelled as an expression, and shown as `a += b`.
COMPUTED = [
    "a + b",
    "a * 2.0",
    "-a",
    "a < b",
    "xp.exp(a)",
    "xp.maximum(a, b)",
    "xp.where(mask, a, b)",
    "xp.astype(a, xp.int32)",
    "a * b + a",
    "xp.sum(a)",
    "xp.max(m, axis=1)",
    "m + m.T",
    "m @ m",
    "xp.concat([a, b])",
]
VIEW = "a[2:10]"
WRITE = "a.__iadd__(b)"


def operands(xp: Any) -> dict[str, Any]:
    a, b = np.random.default_rng(0).standard_normal((2, 16), np.float32)
    host = {"a": a, "b": b, "m": a.reshape(4, 4), "mask": a > 0}
    return {"xp": xp, "evaluate": px.eval} | {
        name: xp.asarray(x.copy(), device="cpu") for name, x in host.items()
    }


def microseconds(expression: str) -> tuple[float, float]:
    """Of Phalanx and of NumPy, which take turns."""
    ours, theirs = operands(px), operands(np)
    result, expected = np.asarray(eval(expression, ours)), eval(expression, theirs)
    np.testing.assert_allclose(result, expected, rtol=1e-5, atol=1e-6, strict=True)

    statement = expression if expression == VIEW else f"evaluate({expression})"
    timers = timeit.Timer(statement, globals=ours), timeit.Timer(expression, globals=theirs)
    before = px.Device("cpu").counters().kernels_launched
    rounds = [[timer.timeit(CALLS) / CALLS * 1e6 for timer in timers] for _ in range(ROUNDS)]
    launched = px.Device("cpu").counters().kernels_launched - before
    if expression not in (VIEW, "m @ m") and launched < ROUNDS * CALLS:
        raise RuntimeError(f"{expression}: {ROUNDS * CALLS} calls launched {launched} kernels")
    return statistics.median(r[0] for r in rounds), statistics.median(r[1] for r in rounds)


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    times = {expression: microseconds(expression) for expression in [*COMPUTED, VIEW, WRITE]}
    times["a += b"] = times.pop(WRITE)
    ratios = {name: ours / theirs for name, (ours, theirs) in times.items()}
    lines = [[name, *(f"{figure:.2f}" for figure in (*times[name], ratios[name]))] for name in times]
    print(aligned([["µs", "phalanx", "numpy", "ratio"], *lines]))
    print(Target("each operation over NumPy's", LIMIT, ratios))


if __name__ == "__main__":
    main()
