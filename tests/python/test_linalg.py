"""Factorizations, by their residuals and against NumPy in double precision."""

import pickle
from functools import partial

import numpy as np
import pytest

import phalanx as px
from checks import HALVES, MIB, assert_fields, assert_same
from matrices import (
    adjoint,
    assert_near,
    assert_orthonormal,
    conditioned,
    gaussian,
    positive_definite,
    real_dtype,
    wide,
)
from matrices import dtype as dtype
from phalanx import linalg


def slow(*shapes):
    return [pytest.param(shape, marks=pytest.mark.slow, id=str(shape)) for shape in shapes]


# One thread, a small team and a large team for each matrix, alone and in batches.
SQUARES = [
    (1, 1),
    (2, 9, 3, 3),
    (9, 31, 31),
    (131, 131),
    (0, 0),
    (0, 4, 4),
    *slow((9, 67, 67), (1009, 1009), (70_001, 2, 2)),
]
OBLONGS = [(9, 7, 3), (9, 3, 7), (149, 37), (37, 149), (5, 0), (0, 5), *slow((1031, 521), (263, 1031))]


@pytest.mark.parametrize("shape", SQUARES, ids=str)
def test_cholesky_reads_and_gives_one_triangle(device, shape, dtype):
    a = positive_definite(shape, dtype)
    lower = np.linalg.cholesky(wide(a))
    below = np.tri(shape[-1], dtype=bool)
    factor = linalg.cholesky(px.asarray(np.where(below, a, np.nan)))
    assert_near(factor, lower, dtype)
    assert not np.triu(np.asarray(factor), 1).any()
    assert_near(linalg.cholesky(px.asarray(np.where(below.T, a, np.nan)), upper=True), adjoint(lower), dtype)


@pytest.mark.parametrize("shape", SQUARES, ids=str)
def test_solve_and_inv(device, shape, dtype):
    a, b = conditioned(shape, dtype), gaussian((*shape[:-1], 5), dtype, 1)
    roundings = 100 + shape[-1]
    assert_near(
        linalg.solve(px.asarray(a), px.asarray(b)), np.linalg.solve(wide(a), b), dtype, roundings=roundings
    )
    # NumPy's own inverse is off by up to 400 roundings of float64, and after a Newton step by under 10.
    inverse = np.linalg.inv(wide(a))
    inverse += inverse @ (np.eye(shape[-1]) - wide(a) @ inverse)
    assert_near(linalg.inv(px.asarray(a)), inverse, dtype, roundings=roundings)


@pytest.mark.slow
def test_many_right_hand_sides(device, dtype):
    if device.kind == "software":
        pytest.skip("it takes minutes on a software driver, which has no path of its own for this")
    a, b = conditioned((1031, 1031), dtype), gaussian((1031, 1033), dtype, 1)
    ours, expected = (px.asarray(a), px.asarray(b)), np.linalg.solve(wide(a), b)
    assert_near(linalg.solve(*ours), expected, dtype, roundings=1131)
    assert_near(linalg.lu_solve(*linalg.lu_factor(ours[0]), ours[1]), expected, dtype, roundings=1131)
    with pytest.raises(linalg.LinAlgError):
        linalg.solve(px.zeros_like(ours[0]), ours[1])


@pytest.mark.parametrize("shape", SQUARES, ids=str)
def test_determinants(device, shape, dtype):
    a = conditioned(shape, dtype)
    roundings = 100 + 5 * shape[-1]
    expected = np.linalg.slogdet(wide(a))
    result = linalg.slogdet(px.asarray(a))
    assert_near(result.sign, expected.sign, dtype, roundings=roundings)
    assert_near(result.logabsdet, expected.logabsdet, real_dtype(dtype), roundings=roundings, scale=1)
    assert_near(linalg.det(px.asarray(a)), np.linalg.det(wide(a)), dtype, roundings=roundings)


def test_determinants_at_the_extremes(device):
    singular = px.ones((3, 3))
    assert linalg.det(singular).item() == 0
    assert [each.item() for each in linalg.slogdet(singular)] == [0, -np.inf]
    assert linalg.det(px.asarray([[0.0, 2, 0], [3, 0, 0], [0, 0, 7]])).item() == -42
    # A running product would overflow, or lose its digits.
    for diagonal in ([1e30, -1e30, 1e-35], [1e-22, -1e-22, 1e30]):
        result = linalg.det(px.asarray(np.diag(np.float32(diagonal))))
        assert result.item() == pytest.approx(np.prod(diagonal), rel=1e-4, abs=0)


@pytest.mark.parametrize("shape", SQUARES + OBLONGS, ids=str)
def test_lu_factor(device, shape, dtype):
    a = conditioned(shape, dtype)
    lu, pivots = linalg.lu_factor(px.asarray(a))
    side = min(shape[-2:])
    assert (str(lu.dtype), pivots.dtype, pivots.shape) == (dtype, px.int32, (*shape[:-2], side))
    lower = np.tril(wide(lu), -1)[..., :side] + np.eye(shape[-2], side)
    assert np.all(np.abs(lower) <= (1.42 if "complex" in dtype else 1))
    pivots = np.asarray(pivots)
    for index in np.ndindex(pivots.shape):
        pair = [index[-1], pivots[index] - 1]
        a[index[:-1]][pair] = a[index[:-1]][pair[::-1]]
    assert_near(lower @ np.triu(wide(lu))[..., :side, :], a, dtype, roundings=100 + side)


@pytest.mark.parametrize("shape", SQUARES, ids=str)
def test_lu_solve(device, shape, dtype):
    a, b = conditioned(shape, dtype), gaussian((*shape[:-1], 5), dtype, 1)
    factors = linalg.lu_factor(px.asarray(a))
    for flag, matrix in ((False, a), (True, adjoint(a))):
        x = linalg.lu_solve(*factors, px.asarray(b), adjoint=flag)
        assert_near(x, np.linalg.solve(wide(matrix), b), dtype, roundings=100 + shape[-1])


@pytest.mark.parametrize("shape", SQUARES, ids=str)
@pytest.mark.parametrize("upper", [False, True])
def test_solve_triangular(device, shape, dtype, upper):
    lower = np.linalg.cholesky(positive_definite(shape, dtype))
    a, b = adjoint(lower) if upper else lower, gaussian((*shape[:-1], 5), dtype, 1)
    spoiled = np.where(a == 0, np.nan, a)
    x = linalg.solve_triangular(px.asarray(spoiled), px.asarray(b), upper=upper)
    assert_near(x, np.linalg.solve(wide(a), b), dtype)
    by_columns = px.asarray(spoiled.mT.copy()).mT
    x = linalg.solve_triangular(by_columns, px.asarray(b), upper=upper, unitriangular=True)
    assert_near(x, np.linalg.solve(np.where(np.eye(shape[-1]), 1, wide(a)), b), dtype)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((3, 3), (3,)),
        ((2, 3, 3), (3,)),
        ((3, 3), (4, 2, 3, 5)),
        ((2, 1, 3, 3), (4, 3, 5)),
        ((1, 3, 3), (3, 0)),
    ],
    ids=str,
)
def test_systems_broadcast(device, left, right):
    a, b = conditioned(left), gaussian(right)
    expected = np.linalg.solve(wide(a), b)
    ours = px.asarray(a), px.asarray(b)
    assert_near(linalg.solve(*ours), expected, "float32")
    assert_near(linalg.lu_solve(*linalg.lu_factor(ours[0]), ours[1]), expected, "float32")
    assert_near(linalg.lstsq(*ours).solution, expected, "float32")


@pytest.mark.parametrize("shape", SQUARES + OBLONGS, ids=str)
def test_qr(device, shape, dtype):
    a = conditioned(shape, dtype)
    for mode in ("reduced", "complete"):
        q, r = linalg.qr(px.asarray(a), mode=mode)
        expected = np.linalg.qr(wide(a), mode=mode)
        assert (q.shape, r.shape) == (expected.Q.shape, expected.R.shape)
        assert_orthonormal(q, dtype)
        assert_near(wide(q) @ wide(r), a, dtype)
        assert not np.tril(np.asarray(r), -1).any()
        # A pivot near zero may take either sign.
        assert_near(np.abs(wide(r)), np.abs(expected.R), dtype)


@pytest.mark.parametrize("scale", [0, 1e-30, 1e30])
def test_qr_of_extreme_sizes(device, scale):
    a = conditioned((7, 3)) * np.float32(scale)
    q, r = linalg.qr(px.asarray(a))
    assert_orthonormal(q, "float32")
    assert_near(wide(q) @ wide(r), a, "float32")


@pytest.mark.parametrize(
    "shape", [(131, 131), (149, 37), (37, 149), *slow((100_003, 11), (1031, 521))], ids=str
)
def test_lstsq(device, shape, dtype):
    a, b = conditioned(shape, dtype), gaussian((shape[0], 5), dtype, 1)
    b += a @ gaussian((shape[1], 5), dtype, 2)
    solution, residuals, rank, values = np.linalg.lstsq(wide(a), wide(b))
    result = linalg.lstsq(px.asarray(a), px.asarray(b))
    assert_near(result.solution, solution, dtype)
    assert_near(result.residuals, residuals, real_dtype(dtype))
    assert_same(result.rank, np.int64(rank))
    assert_near(result.singular_values, values, real_dtype(dtype))


@pytest.mark.parametrize("shape", [(7, 3), (3, 7)], ids=str)
def test_what_lacks_full_rank(device, shape, dtype):
    a = (wide(conditioned((shape[0], 2), dtype)) @ conditioned((2, shape[1]), dtype, 1)).astype(dtype)
    b = gaussian(shape[:1], dtype)
    inverse = np.linalg.pinv(wide(a), rtol=1e-5)
    assert_near(linalg.pinv(px.asarray(a)), inverse, dtype)
    assert_same(linalg.matrix_rank(px.asarray(a)), np.int64(2))
    result = linalg.lstsq(px.asarray(a), px.asarray(b))
    assert_near(result.solution, inverse @ b, dtype)
    assert (result.rank.item(), result.residuals.shape) == (2, (0,))


def test_tolerances_of_rank(device):
    a = px.asarray(np.float32([np.diag([1, 0.1, 0.01])] * 2))
    assert linalg.matrix_rank(a, rtol=0.05).tolist() == [2, 2]
    assert linalg.matrix_rank(a, rtol=px.asarray([0.5, 0.001])).tolist() == [1, 3]
    assert_near(linalg.pinv(a[0], rtol=0.05), np.diag([1, 10, 0]), "float32")
    assert_near(linalg.lstsq(a[0], px.ones(3), 0.05).solution, [1, 10, 0], "float32")
    assert linalg.matrix_rank(px.zeros((3, 3))).item() == 0
    assert linalg.lstsq(px.zeros((7, 3)), px.ones(7)).solution.tolist() == [0, 0, 0]


def rotations(shape):
    """The roundings to allow an iteration, which turns each row a few times for each of the others."""
    return 100 + 4 * max(shape[-2:])


@pytest.mark.parametrize("shape", SQUARES + OBLONGS, ids=str)
def test_svd(device, shape, dtype):
    near = partial(assert_near, roundings=rotations(shape))
    a = conditioned(shape, dtype)
    side = min(shape[-2:])
    for full in (False, True):
        u, s, vh = linalg.svd(px.asarray(a), full_matrices=full)
        expected = np.linalg.svd(wide(a), full_matrices=full)
        assert (u.shape, vh.shape) == (expected.U.shape, expected.Vh.shape)
        near(s, expected.S, real_dtype(dtype))
        assert_orthonormal(u, dtype, rotations(shape))
        assert_orthonormal(vh.mT, dtype, rotations(shape))
        near(wide(u)[..., :side] * wide(s)[..., None, :] @ wide(vh)[..., :side, :], a, dtype, scale=2)
    near(linalg.svdvals(px.asarray(a)), expected.S, real_dtype(dtype))


@pytest.mark.parametrize("shape", SQUARES, ids=str)
def test_eigh_reads_the_lower_triangle(device, shape, dtype):
    near = partial(assert_near, roundings=rotations(shape))
    a = positive_definite(shape, dtype) - np.eye(shape[-1], dtype=dtype)
    lower = px.asarray(np.where(np.tri(shape[-1]), a, np.nan))
    expected = np.linalg.eigvalsh(wide(a))
    values, vectors = linalg.eigh(lower)
    near(values, expected, real_dtype(dtype))
    near(linalg.eigvalsh(lower), expected, real_dtype(dtype))
    assert_orthonormal(vectors, dtype, rotations(shape))
    near(wide(a) @ wide(vectors), wide(vectors) * wide(values)[..., None, :], dtype, scale=3)


@pytest.mark.parametrize("shape", SQUARES, ids=str)
def test_eig(device, shape, dtype):
    near = partial(assert_near, roundings=rotations(shape))
    a = conditioned(shape, dtype)
    complex_dtype = np.result_type(dtype, "complex64").name
    values, vectors = linalg.eig(px.asarray(a))
    assert (str(values.dtype), str(vectors.dtype)) == (complex_dtype, complex_dtype)
    near(np.linalg.norm(wide(vectors), axis=-2), np.ones(shape[:-1]), dtype)
    near(wide(a) @ wide(vectors), wide(vectors) * wide(values)[..., None, :], dtype, scale=2)
    expected = np.linalg.eigvals(wide(a))
    for found in (values, linalg.eigvals(px.asarray(a))):
        distances = np.abs(wide(found)[..., None, :] - expected[..., None]).min(axis=-1, initial=np.inf)
        assert np.all(distances < np.sqrt(np.finfo(dtype).eps) * 4)


@pytest.mark.parametrize("name", ["int32", "bool", *HALVES])
def test_other_dtypes_are_computed_in_float32(device, name):
    a = px.asarray([[1, 1, 0], [0, 1, 0], [0, 0, 1]], dtype=name)
    result = name if name in HALVES else "float32"
    assert_same(
        linalg.inv(a), np.asarray(px.asarray([[1, -1, 0], [0, 1, 0], [0, 0, 1]], dtype=result)), result
    )
    assert [str(each.dtype) for each in (*linalg.svd(a), *linalg.qr(a), linalg.solve(a, a))] == [result] * 6
    assert (linalg.eigvals(a).dtype, linalg.matrix_rank(a).dtype) == (px.complex64, px.int64)


def test_operands_may_be_any_view_and_keep_their_values(device):
    whole = px.asarray(gaussian((7, 7)))
    for a in (whole[::2, ::2][:3, :3], whole[2::-1, 4:].T, whole[:3, :3] + 1):
        before = np.asarray(a)
        result = linalg.solve(a, a[:, 0])
        linalg.qr(a), linalg.svd(a), linalg.eig(a), linalg.lu_factor(a)
        assert_same(a, before)
        a[...] = a * 2
        assert_near(result, [1, 0, 0], "float32", roundings=10 * np.linalg.cond(before))


def test_results_repeat_bit_for_bit(device):
    a = px.asarray(conditioned((131, 131)))
    for function in (linalg.inv, linalg.pinv, lambda x: linalg.qr(x).Q):
        assert_same(function(a), np.asarray(function(a)))


FAULTS = {
    "solve": (lambda: linalg.solve(px.ones((2, 2)), px.ones(2)), "solve: the matrix is singular", 2),
    "inv": (lambda: linalg.inv(px.zeros((1, 1))), "inv: the matrix is singular", 1),
    "late": (lambda: linalg.inv(px.eye(131) * (px.arange(131) != 99)), "singular", 100),
    "stack": (
        lambda: linalg.inv(px.eye(3) * px.reshape(px.arange(18) != 13, (2, 9, 1, 1))),
        r"at \(1, 4\)",
        1,
    ),
    "power": (lambda: linalg.matrix_power(px.ones((2, 2)), -2), "singular", 2),
    "lu_factor": (lambda: linalg.lu_factor(px.ones((2, 2))), "singular", 2),
    "triangular": (lambda: linalg.solve_triangular(px.eye(3, k=1), px.ones(3), upper=True), "singular", 1),
    "cholesky": (
        lambda: linalg.cholesky(px.eye(131) * (99.5 - px.arange(131))),
        "not positive definite",
        101,
    ),
    "cholesky of NaN": (lambda: linalg.cholesky(px.full((3, 3), np.nan)), "not positive definite", 1),
    "svd": (lambda: linalg.svd(px.full((3, 3), np.inf)), "NaN or an infinity", 0),
    "eig": (lambda: linalg.eig(px.full((3, 3), np.nan)), "NaN or an infinity", 0),
    "eigh": (lambda: linalg.eigh(px.full((9, 3, 3), np.nan)), "NaN or an infinity", 0),
    "lstsq": (lambda: linalg.lstsq(px.full((7, 3), np.nan), px.ones(7)), "NaN or an infinity", 0),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_bad_matrix_is_an_error_of_the_call(device, name):
    call, text, info = FAULTS[name]
    with pytest.raises(np.linalg.LinAlgError, match=text) as caught:
        call()
    assert type(caught.value) is linalg.LinAlgError
    assert_fields(caught.value, info=info)
    assert linalg.inv(px.eye(2)).tolist() == [[1, 0], [0, 1]]


def test_the_error_is_bound_whichever_way_it_is_first_needed(run_python):
    check = "print(type(error).__module__, isinstance(error, np.linalg.LinAlgError), error.info)"
    raised = f"try: px.linalg.inv(px.zeros((1, 1), device='cpu'))\nexcept px.Error as error: {check}"
    unpickled = f"import pickle; error = pickle.loads({pickle.dumps(singular_error())!r}); {check}"
    assert run_python(raised) == run_python(unpickled) == "phalanx.linalg True 1"


def singular_error():
    with pytest.raises(linalg.LinAlgError) as caught:
        linalg.inv(px.zeros((1, 1), device="cpu"))
    return caught.value


def test_bad_arguments(device):
    square, oblong, vector = px.eye(3), px.ones((3, 2)), px.ones(3)
    for function in (linalg.cholesky, linalg.inv, linalg.det, linalg.slogdet, linalg.eig, linalg.eigvalsh):
        with pytest.raises(px.ShapeMismatch, match=f"{function.__name__}: it needs square"):
            function(oblong)
    for function in (linalg.qr, linalg.svd, linalg.pinv, linalg.matrix_rank, linalg.lu_factor, linalg.inv):
        with pytest.raises(px.ShapeMismatch, match="at least two axes"):
            function(vector)
    for right in (px.ones(2), px.ones((2, 3)), px.ones(()), px.ones((4, 3, 1))):
        with pytest.raises(px.ShapeMismatch, match="solve: "):
            linalg.solve(px.broadcast_to(square, (2, 3, 3)), right)
    with pytest.raises(px.ValueError, match="mode"):
        linalg.qr(square, mode="raw")
    with pytest.raises(px.ShapeMismatch):
        linalg.pinv(square, rtol=vector)
    for pivots, error in (
        ([0, 2, 3], px.IndexError),
        ([1, 2, 2**32 + 1], px.IndexError),
        ([1, 2], px.ShapeMismatch),
        ([1.0, 2, 3], px.TypeError),
    ):
        with pytest.raises(error, match="lu_solve: "):
            linalg.lu_solve(square, px.asarray(pivots), vector)
    if device != px.Device("cpu"):
        with pytest.raises(px.DeviceMismatch):
            linalg.solve(square, vector.to_device("cpu"))


def test_what_is_past_a_limit_is_refused_at_once(memory):
    for function, shape in (
        (linalg.inv, (50_000, 50_000)),
        (linalg.qr, (2**31, 1)),
        (linalg.svd, (50_000, 1)),
        (linalg.eigh, (30_000, 30_000)),
    ):
        with pytest.raises(px.ValueError, match="past the limit"):
            function(px.ones(shape))
    assert memory.stats().peak_bytes - memory.stats().used_bytes < 4 * MIB


def test_the_budget_holds(memory):
    a = px.asarray(conditioned((131, 131)))
    stack = px.broadcast_to(a, (200, 131, 131))
    before = memory.stats()
    memory.set_budget(before.reserved_bytes + 8 * MIB)
    with pytest.raises(px.BudgetExceeded):
        linalg.inv(stack)
    assert memory.stats().used_bytes - before.used_bytes < MIB
    assert_near(linalg.inv(a), np.linalg.inv(wide(a)), "float32", roundings=231)


def test_explain_shows_each_trip_through_the_host(device):
    a = px.asarray(conditioned((7, 3)))
    on_device = (linalg.inv(a[:3]), linalg.det(a[:3]), *linalg.qr(a), linalg.lstsq(a, px.ones(7)).solution)
    assert "host" not in px.explain(*on_device)
    if device.accelerator in (px.Accelerator.VULKAN, px.Accelerator.METAL):
        assert "from the host: svd by LAPACK" in px.explain(linalg.svd(a).U)
        assert "from the host: eigh by LAPACK" in px.explain(linalg.eigh(a[:3]).eigenvalues + 1)


def test_the_cpu_without_lapack(run_python):
    source = """
        a = px.asarray([[4.0, 2], [2, 5]], device="cpu")
        print(px.linalg.cholesky(a).tolist(), px.linalg.det(a).item())
        try: px.linalg.svd(a)
        except px.Unsupported as error: print("install OpenBLAS" in str(error))
    """
    assert run_python(source, PHALANX_OPENBLAS_LIBRARY="missing").split("\n") == [
        "[[2.0, 0.0], [1.0, 2.0]] 16.0",
        "True",
    ]
