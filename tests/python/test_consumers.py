"""Libraries written for the Array API standard compute on our arrays, and agree with their NumPy results."""

import warnings

import numpy as np
import pytest

import phalanx as px
from checks import FLOATS

# Relative to the largest value. Each result took a factorization or a chain of functions.
TOLERANCE = {"float32": 2e-4, "float64": 1e-10}

ESTIMATORS = {
    "PCA": ("decomposition", "PCA", {"n_components": 3, "svd_solver": "full"}),
    "PCA by eigh": ("decomposition", "PCA", {"n_components": 3, "svd_solver": "covariance_eigh"}),
    "PCA by sketching": (
        "decomposition",
        "PCA",
        {
            "n_components": 3,
            "svd_solver": "randomized",
            "power_iteration_normalizer": "QR",
            "random_state": 0,
        },
    ),
    "Ridge": ("linear_model", "Ridge", {"solver": "svd"}),
    "LDA": ("discriminant_analysis", "LinearDiscriminantAnalysis", {}),
}
FITTED = {
    "PCA": ["components_", "explained_variance_", "singular_values_", "mean_"],
    "Ridge": ["coef_", "intercept_"],
    "LinearDiscriminantAnalysis": ["coef_", "intercept_", "means_", "priors_", "classes_"],
}
METHODS = {
    "PCA": ["transform", "score_samples"],
    "Ridge": ["predict"],
    "LinearDiscriminantAnalysis": ["predict", "predict_proba", "decision_function"],
}

SCIPY_CALLS = {
    "special.logsumexp": lambda f, x: f(x, axis=1),
    "special.softmax": lambda f, x: f(x, axis=1),
    "special.log_softmax": lambda f, x: f(x, axis=0),
    "special.erf": lambda f, x: f(x),
    "stats.zscore": lambda f, x: f(x),
    "stats.skew": lambda f, x: f(x),
    "stats.entropy": lambda f, x: f(abs(x)),
    "stats.pearsonr": lambda f, x: f(x[:, 0], x[:, 1]).statistic,
    "stats.ttest_ind": lambda f, x: f(x[:30], x[30:]).pvalue,
    "stats.trim_mean": lambda f, x: f(x, 0.1),
    "integrate.trapezoid": lambda f, x: f(x, axis=0),
    "integrate.cumulative_trapezoid": lambda f, x: f(x, axis=0),
    "optimize.elementwise.find_root": lambda f, x: f(lambda t: t**3 - 2, (0 * x[0], 2 + abs(x[0]))).x,
    "cluster.vq.whiten": lambda f, x: f(x),
    "fft.rfft": lambda f, x: f(x, axis=0),
    "fft.fftshift": lambda f, x: f(x),
    "signal.fftconvolve": lambda f, x: f(x[:, 0], x[:7, 1]),
}


def samples(dtype):
    """Three classes whose features have different spreads, and a noisy linear response."""
    random = np.random.default_rng(0)
    labels = np.arange(90) % 3
    x = (random.standard_normal((90, 6)) + random.standard_normal((3, 6))[labels]) * np.arange(1, 7)
    response = x @ random.standard_normal(6) + random.standard_normal(90) + 5
    return x.astype(dtype), labels, response.astype(dtype)


def assert_agrees(result, expected, device, dtype, label):
    assert isinstance(result, px.Array), label
    assert (result.device, result.shape) == (device, np.shape(expected)), label
    bound = TOLERANCE[dtype] * np.max(np.abs(expected))
    np.testing.assert_allclose(np.asarray(result), expected, rtol=0, atol=bound, err_msg=label)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("case", ESTIMATORS)
def test_scikit_learn(device, pytestconfig, case, dtype):
    is_dear = device.kind == "software" and (dtype == "float64" or case == "PCA by sketching")
    if is_dear and not pytestconfig.getoption("--full"):
        pytest.skip("slow to compile on a software GPU: runs with --full")
    sklearn = pytest.importorskip("sklearn")
    module, name, options = ESTIMATORS[case]
    make = getattr(pytest.importorskip(f"sklearn.{module}"), name)
    x, labels, response = samples(dtype)
    y = response if name == "Ridge" else labels
    reference = make(**options).fit(x, y)
    expected = {field: getattr(reference, field) for field in FITTED[name]}
    expected |= {method: getattr(reference, method)(x) for method in METHODS[name]}

    ours, targets = px.asarray(x), px.asarray(y)
    # Under another default device, an array that is made in the wrong place is an error.
    with sklearn.config_context(array_api_dispatch=True), px.Device("cpu"), warnings.catch_warnings():
        warnings.simplefilter("error")
        model = make(**options).fit(ours, targets)
        results = {field: getattr(model, field) for field in FITTED[name]}
        results |= {method: getattr(model, method)(ours) for method in METHODS[name]}
        score = model.score(ours, targets)
    for label, result in results.items():
        assert_agrees(result, expected[label], device, dtype, label)
    # An accuracy is a mean of bools, which scikit-learn takes in the default dtype.
    precision = "float32" if name == "LinearDiscriminantAnalysis" else dtype
    assert score == pytest.approx(reference.score(x, y), rel=TOLERANCE[precision])
    assert_agrees(ours, x, device, dtype, "the input")


@pytest.mark.parametrize("name", SCIPY_CALLS)
def test_scipy(device, name):
    pytest.importorskip("scipy", minversion="1.17")
    module, _, function = name.rpartition(".")
    function = getattr(pytest.importorskip(f"scipy.{module}"), function)
    x, _, _ = samples("float32")
    expected = SCIPY_CALLS[name](function, x.astype("float64"))
    assert_agrees(SCIPY_CALLS[name](function, px.asarray(x)), expected, device, "float32", name)
