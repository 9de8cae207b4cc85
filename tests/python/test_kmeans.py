"""The k-means example, against scikit-learn and against float64."""

import re

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits

from checks import dtypes_of
from launching import finished, launcher

MIB = 2**20


@pytest.fixture
def kmeans(bin_dir, device, tmp_path):
    """Runs the example in a scratch folder, on `points` if they are given and else on what is there."""

    def run(points, *words, ranks=2, budget=0, wrapper=()):
        if points is not None:
            np.save(tmp_path / "points.npy", points)
        job = launcher(bin_dir, ranks, "--device", device, "--budget", budget)
        return finished(*job, *wrapper, bin_dir / "kmeans", "points.npy", *words, cwd=tmp_path)

    return run


@pytest.fixture
def exact_sums(device):
    if "float64" not in dtypes_of(device):
        pytest.skip("the sums are less exact without float64")


def outputs(result, folder):
    assert result.returncode == 0, result.stderr
    fields = dict(re.findall(r"(\w+)=(\S+)", result.stdout))
    return np.load(folder / "centres.npy"), np.load(folder / "labels.npy"), fields


def assert_refused(result, folder, cause, ranks=2):
    assert result.returncode == 1
    assert len(re.findall(f"^kmeans: .*{cause}", result.stderr, re.MULTILINE)) == ranks, result.stderr
    assert not (folder / "labels.npy").exists()


def scikit_learn(points, start, iterations=100):
    model = KMeans(len(start), init=start, n_init=1, max_iter=iterations, tol=0, algorithm="lloyd")
    return model.fit(points.astype(np.float64))


@pytest.mark.parametrize(("ranks", "dtype"), [(1, "float32"), (2, "float32"), (3, "int64"), (2, "float64")])
@pytest.mark.usefixtures("exact_sums")
def test_digits_get_the_labels_of_scikit_learn(kmeans, device, tmp_path, ranks, dtype):
    points = load_digits().data.astype(dtype)
    result = kmeans(points, ranks=ranks)
    centres, labels, fields = outputs(result, tmp_path)
    # Integer centres give exact ties, which scikit-learn breaks by rounding error. So it joins a step later.
    start = points[:: len(points) // 10][:10]
    first = np.argmin(np.sum((points[:, None] - start) ** 2, axis=-1), axis=1)
    expected = scikit_learn(points, [points[first == j].mean(axis=0, dtype=np.float64) for j in range(10)])
    np.testing.assert_array_equal(labels, expected.labels_)
    assert centres.dtype == ("float64" if dtype == "float64" else "float32")
    np.testing.assert_allclose(
        centres, expected.cluster_centers_, rtol=np.finfo(centres.dtype).eps, atol=1e-12
    )
    assert float(fields["inertia"]) == pytest.approx(expected.inertia_, rel=1e-6)
    assert fields["converged"] == "yes"
    assert float(fields["median_ms_per_iteration"]) > 0
    assert result.stdout.count(f" on {device} ") == ranks


@pytest.mark.parametrize(("limit", "converged"), [(3, "no"), (100, "yes")])
def test_a_given_start_and_a_limit_on_iterations(kmeans, tmp_path, limit, converged):
    points = load_digits().data.astype(np.float32)
    start = points[:7] + np.random.default_rng(0).random((7, 64), np.float32)
    np.save(tmp_path / "start.npy", start)
    _, labels, fields = outputs(kmeans(points, "--init", "start.npy", "--iterations", limit), tmp_path)
    np.testing.assert_array_equal(labels, scikit_learn(points, start, limit).labels_)
    assert fields["converged"] == converged


def test_fewer_rows_than_ranks_and_an_empty_cluster(kmeans, tmp_path):
    np.save(tmp_path / "start.npy", np.float32([[0.0], [100.0]]))
    centres, labels, fields = outputs(
        kmeans(np.float32([[1.0], [3.0]]), "--init", "start.npy", ranks=3), tmp_path
    )
    assert (centres.tolist(), labels.tolist(), fields["empty_clusters"]) == ([[2], [100]], [0, 0], "1")


@pytest.mark.parametrize(
    ("points", "words", "cause"),
    [
        (None, "", "could not load: .*points.npy"),
        (np.ones(20, "float32"), "", r"shape \(20,\), but must be a matrix"),
        (np.ones((0, 2), "float32"), "", r"shape \(0, 2\)"),
        (
            np.float32([[1.0], [2.0], [3.0], [np.nan]]),
            "-k 2",
            "rank 1 could not load: .* NaN or an infinity in row 3",
        ),
        (np.ones((3, 2), "float32"), "", "cannot make 10 clusters of 3 points"),
        (np.ones((9, 3), "float32"), "--init start.npy", "rank 0 could not load: start.npy has 2 columns"),
        (np.ones((9, 2), "float32"), "--init start.npy -k 010", "-k is 10, but --init has 4 centres"),
        (np.float32([[1e30], [-1e30]]), "-k 1", "distances overflow"),
        (np.ones((9, 2), "float32"), "-k 2 --centres absent/centres.npy", "rank 0 could not save: .*absent"),
    ],
)
def test_bad_input_stops_every_rank_with_the_cause(kmeans, tmp_path, points, words, cause):
    np.save(tmp_path / "start.npy", np.ones((4, 2), "float32"))
    assert_refused(kmeans(points, *words.split()), tmp_path, cause)


@pytest.mark.parametrize("fault", ["truncated", "longer"])
def test_one_rank_sees_another_file(kmeans, tmp_path, fault):
    other = tmp_path / "other/points.npy"
    other.parent.mkdir()
    np.save(other, np.ones((30, 2), "float32"))
    if fault == "truncated":
        other.write_bytes(other.read_bytes()[:-8])
    result = kmeans(
        np.ones((20, 2), "float32"),
        wrapper=["sh", "-c", '[ $PHALANX_RANK = 0 ] || cd other; exec "$@"', "sh"],
    )
    assert_refused(
        result, tmp_path, "rank 1 could not load" if fault == "truncated" else "different numbers of rows"
    )


def test_a_budget_below_the_data(kmeans, tmp_path):
    assert_refused(
        kmeans(np.ones((4096, 16), np.float32), budget="64KiB"), tmp_path, "could not load: .*budget"
    )


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("rows", [2**19, pytest.param(2**24, marks=pytest.mark.slow)])
@pytest.mark.usefixtures("exact_sums")
def test_within_one_and_a_half_times_the_data_and_as_exact_as_float64(kmeans, tmp_path, rows, ranks):
    # Blobs so far apart that no label is in doubt, and far from 0, where a float32 sum loses most.
    random = np.random.default_rng(0)
    start = random.uniform(100, 200, (64, 16)).astype(np.float32)
    truth = random.integers(0, 64, rows)
    points = random.standard_normal((rows, 16), np.float32)
    points += start[truth]
    np.save(tmp_path / "start.npy", start)
    share = points.nbytes // ranks

    result = kmeans(points, "--init", "start.npy", ranks=ranks, budget=share * 3 // 2)
    (tmp_path / "points.npy").unlink()
    centres, labels, _ = outputs(result, tmp_path)
    np.testing.assert_array_equal(labels, truth)
    sums = np.stack([np.bincount(truth, column) for column in points.T], axis=1)
    np.testing.assert_allclose(centres, sums / np.bincount(truth)[:, None], rtol=np.finfo(np.float32).eps)
    reports = re.findall(r"peak memory (\S+) MiB of a budget of (\S+) MiB", result.stdout)
    assert len(reports) == ranks
    for peak, budget in reports:
        assert share / MIB <= float(peak) <= float(budget) == 1.5 * share / MIB
