"""`phalanx bench`. No test here depends on how long anything takes."""

import json
import os

import pytest

from launching import finished, launcher, mpirun

COLLECTIVES = {"all_reduce_sum", "all_gather_even", "variable_all_to_all"}
SMALL = ("--device", "cpu", "--budget", "1MiB")


@pytest.fixture
def bench(bin_dir):
    return [bin_dir / "phalanx", "bench"]


def figures_of(*words):
    result = finished(*words, "--json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def names(figures):
    return {figure["name"] for figure in figures}


def test_the_figures_fit_the_budget_and_follow_from_the_times(bench):
    report = figures_of(*bench, *SMALL)
    assert (report["device"], report["ranks"], report["transport"]) == ("cpu:0", 2, "shm")
    passes = {"copy": 2, "add": 3, "sum": 1} | dict.fromkeys(COLLECTIVES, 1)
    assert names(report["bandwidth"] + report["collectives"]) == set(passes)
    for figure in report["bandwidth"] + report["collectives"]:
        moved = passes[figure["name"]] * figure["bytes"]
        assert 0 < moved <= 2**20
        assert figure["gb_per_s"] == pytest.approx(moved / figure["seconds"] / 1e9)
    assert names(report["matmul"]) == {"float32", "bfloat16"}
    for figure in report["matmul"]:
        assert figure["gflop_per_s"] == pytest.approx(2 * figure["n"] ** 3 / figure["seconds"] / 1e9)


def test_one_rank_prints_a_table_without_collectives(bench):
    result = finished(*bench, *SMALL, "-n", 1)
    assert (result.returncode, result.stderr) == (0, "")
    first_words = [line.split()[0] for line in result.stdout.splitlines() if line]
    assert first_words == ["cpu:0", "bandwidth", "copy", "add", "sum", "matmul", "float32", "bfloat16"]


def test_it_joins_a_job_whose_ranks_have_different_budgets(bin_dir, bench):
    script = 'exec "$@" --budget "$((PHALANX_RANK == 2 ? 64 : 1024))KiB"'
    report = figures_of(*launcher(bin_dir, 3, "--device", "cpu"), "sh", "-c", script, "sh", *bench)
    assert report["ranks"] == 3
    assert names(report["collectives"]) == COLLECTIVES
    assert max(figure["bytes"] for figure in report["collectives"]) < 2**16 / 3


@pytest.mark.slow
def test_it_joins_the_ranks_of_mpirun(bin_dir, bench):
    if not mpirun() or not list(bin_dir.glob("*phalanx_mpi*")):
        pytest.skip("needs MPI and its plug-in")
    report = figures_of(*mpirun(), "-n", 2, *bench, *SMALL)
    assert (report["ranks"], report["transport"]) == (2, "mpi")
    assert names(report["collectives"]) == COLLECTIVES


@pytest.mark.slow
def test_every_device_gives_right_results(bench, device):
    report = figures_of(*bench, "--device", device, "--budget", "256MiB")
    assert (report["device"], report["name"]) == (str(device), device.name)
    assert ("to the host" in names(report["bandwidth"])) == (str(device) != "cpu:0")
    assert names(report["collectives"]) == COLLECTIVES


@pytest.mark.parametrize(
    ("flags", "status", "cause"),
    [
        (["--device", "tpu"], 2, "tpu"),
        (["--device", "cpu:7"], 1, "7"),
        (["--budget", "much"], 2, "--budget"),
        (["--device", "cpu", "--budget", "1"], 1, "budget"),
    ],
)
def test_an_error_is_reported_once(bench, flags, status, cause):
    result = finished(*bench, *flags, "--json")
    assert (result.returncode, result.stdout) == (status, "")
    assert result.stderr.count("phalanx") == 1
    assert cause in result.stderr


def test_a_bad_thread_count_is_reported(bench):
    result = finished(*bench, env={**os.environ, "PHALANX_NUM_THREADS": "many"})
    assert result.returncode == 2
    assert "PHALANX_NUM_THREADS: 'many'" in result.stderr


def test_ranks_cannot_be_chosen_twice(bin_dir, bench):
    result = finished(*launcher(bin_dir, 1), *bench, "-n", 2)
    assert result.returncode == 2
    assert "leave out --ranks" in result.stderr
