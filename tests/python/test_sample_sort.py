"""The sample sort example, against NumPy."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest

from launching import finished, launcher, rank_program

EXAMPLE = [sys.executable, Path(__file__).resolve().parents[2] / "examples/sample_sort/sample_sort.py"]


def floats():
    values = np.random.default_rng(1).standard_normal(100_003).astype(np.float32)
    values[::1000], values[1::1000], values[2::1000] = np.nan, np.inf, -np.inf
    return values


@pytest.fixture
def run(bin_dir, tmp_path):
    def run(values, ranks, *flags, program=EXAMPLE, device="cpu", output="sorted.npy"):
        np.save(tmp_path / "values.npy", values)
        job = launcher(bin_dir, ranks, "--elastic", "--device", device)
        return finished(*job, *program, "values.npy", output, *flags, cwd=tmp_path)

    return run


def checked_parts(result, folder):
    """The sizes of the ranks' parts."""
    assert result.returncode == 0, result.stderr
    assert sorted(path.name for path in folder.iterdir()) == ["sorted.npy", "values.npy"]
    expected = np.sort(np.load(folder / "values.npy"))
    np.testing.assert_array_equal(np.load(folder / "sorted.npy"), expected, strict=True)
    return json.loads(result.stdout.rpartition("parts of ")[2])


def test_the_survivors_of_a_killed_rank_sort_the_whole_file(run, device, tmp_path):
    program = [*rank_program("sort_with_loss"), 1, "SIGKILL", "count_for_each"]
    result = run(floats(), 3, program=program, device=device)
    parts = checked_parts(result, tmp_path)
    assert "starting again on ranks [0, 2]" in result.stdout
    assert max(parts) < 1.2 * min(parts)


@pytest.mark.parametrize(
    ("name", "timeout"), [("SIGKILL", 60), pytest.param("SIGSTOP", 3, marks=pytest.mark.slow)]
)
def test_the_rank_that_made_the_draft_is_lost_while_the_others_write(run, tmp_path, name, timeout):
    program = [*rank_program("sort_with_loss"), 0, name, "write_part"]
    assert len(checked_parts(run(floats(), 3, "--timeout", timeout, program=program), tmp_path)) == 2


def test_a_common_value_is_spread_over_the_ranks(run, tmp_path):
    values = np.random.default_rng(2).choice([-5, 7, 2**62], 30_000, p=[0.02, 0.96, 0.02])
    parts = checked_parts(run(values, 3), tmp_path)
    assert max(parts) < 1.2 * min(parts)


@pytest.mark.parametrize(("length", "ranks"), [(0, 2), (2, 3), (50, 1)])
def test_few_values_or_one_rank(run, tmp_path, length, ranks):
    assert sum(checked_parts(run(np.arange(length, 0, -1, dtype=np.int16), ranks), tmp_path)) == length


@pytest.mark.parametrize(
    ("shape", "output", "cause"),
    [((2, 3), "sorted.npy", "must be a vector"), (6, "absent/a.npy", "No such file")],
)
def test_every_rank_names_the_cause_of_a_failure(run, tmp_path, shape, output, cause):
    result = run(np.ones(shape), 2, output=output)
    assert (result.returncode, result.stderr.count(cause)) == (1, 2), result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["values.npy"]
