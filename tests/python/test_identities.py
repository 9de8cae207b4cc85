"""No compiler simplifies a fused formula by rules that hold only for real numbers."""

import numpy as np
import pytest

import phalanx as px
from checks import FLOATS, normal

FORMULAS = {
    "difference from itself": lambda xp, a, b: a - a,
    "sum with its negative": lambda xp, a, b: a + -a,
    "quotient by itself": lambda xp, a, b: a / a,
    "sum undone": lambda xp, a, b: (a + b) - b,
    "product undone": lambda xp, a, b: a * b / b,
    "common factor": lambda xp, a, b: a * b + a * a,
    "negated difference": lambda xp, a, b: -(a - b),
    "reciprocal twice": lambda xp, a, b: xp.reciprocal(xp.reciprocal(a)),
    "root squared": lambda xp, a, b: xp.square(xp.sqrt(a)),
    "product with a mask": lambda xp, a, b: (a > b) * b,
    "negated comparison": lambda xp, a, b: xp.where(~(a < b), a, b),
    "comparison with itself": lambda xp, a, b: xp.where(a != a, b, a),
}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("dtype", FLOATS)
def test_formulas_round_as_written(device, dtype):
    special = np.array([0, -0.0, 1, -1, 1e18, np.inf, -np.inf, np.nan], dtype)
    a, b = (
        np.append(grid, normal(500, dtype, seed)) for seed, grid in enumerate(np.meshgrid(special, special))
    )
    for name, formula in FORMULAS.items():
        actual, expected = np.asarray(formula(px, px.asarray(a), px.asarray(b))), formula(np, a, b)
        np.testing.assert_array_equal(actual, expected, err_msg=name, strict=True)
        zeros = expected == 0
        np.testing.assert_array_equal(np.signbit(actual[zeros]), np.signbit(expected[zeros]), err_msg=name)
