"""How scripts/memcheck shares out tests and judges a run, with a mock in the place of compute-sanitizer."""

import os
import sys
from pathlib import Path

import pytest

from launching import finished

SCRIPT = Path(__file__).resolve().parents[2] / "scripts/memcheck"
# Only the second copy has something to say.
MOCK = """#!/usr/bin/env bash
while [[ $1 == --* ]]; do shift 2; done
export FINDING=$PWD/finding-$$
"$@" || exit
[[ ! -e $FINDING ]] || exit 99
if ((GTEST_SHARD_INDEX == 1)); then
  printf %s "${MOCK_SAYS-}"
  exit "${MOCK_STATUS-0}"
fi
"""
TESTS = """
import pytest

@pytest.mark.parametrize("number", [*range(39), pytest.param(39, marks=pytest.mark.slow)])
def test_number(number):
    with open("ran.txt", "a") as file:
        print(number, file=file)
    assert number != {failing}
"""
# A plan says what its test does at each try. After that the test passes.
PLANNED_TESTS = """
import os, pathlib, subprocess, claims, pytest

claims.PROBE = "pass"

@pytest.mark.parametrize(("number", "plan"), list(enumerate(os.environ["PLANS"].split())))
def test_plan(number, plan):
    tries = pathlib.Path(f"tries-{number}")
    with tries.open("a") as file:
        file.write(".")
    step = [*plan.split(","), "pass"][len(tries.read_text()) - 1]
    if "stuck" in step:
        claims.PROBE, claims.PROBE_SECONDS = "import time; time.sleep(60)", 0.1
    if step in ("stuck", "late"):
        raise subprocess.TimeoutExpired("child", 1)
    if step in ("output-and-stuck", "stderr-and-stuck"):
        raise subprocess.TimeoutExpired("child", 1, **{step.partition("-")[0]: b"AssertionError"})
    if step == "skip":
        pytest.skip()
    if step == "finding":
        pathlib.Path(os.environ["FINDING"]).touch()
    assert "wrong" not in step
"""


@pytest.fixture
def memcheck(tmp_path):
    mock = tmp_path / "compute-sanitizer"
    mock.write_text(MOCK)
    mock.chmod(0o755)

    def run(*words, **variables):
        path = f"{tmp_path}{os.pathsep}{os.environ['PATH']}"
        return finished(SCRIPT, *words, cwd=tmp_path, env={**os.environ, "PATH": path, **variables})

    return run


@pytest.mark.parametrize(("failing", "status"), [(None, 0), (17, 1)])
def test_each_test_runs_once_and_its_failure_counts(memcheck, tmp_path, failing, status):
    (tmp_path / "test_numbers.py").write_text(TESTS.format(failing=failing))
    result = memcheck(3, sys.executable, "-m", "pytest", "-p", "claims", "test_numbers.py")
    assert result.returncode == status, result.stdout
    assert sorted(map(int, (tmp_path / "ran.txt").read_text().split())) == list(range(40))


def test_slow_tests_start_first(memcheck, tmp_path):
    (tmp_path / "test_numbers.py").write_text(TESTS.format(failing=None))
    assert memcheck(1, sys.executable, "-m", "pytest", "-p", "claims").returncode == 0
    assert list(map(int, (tmp_path / "ran.txt").read_text().split())) == [39, *range(39)]


@pytest.mark.parametrize(
    ("probe", "seconds", "ran"), [("pass", 60, 40), ("import time; time.sleep(60)", 0.1, 2)]
)
def test_a_failure_stops_a_copy_only_if_its_sanitizer_is_stuck(memcheck, tmp_path, probe, seconds, ran):
    (tmp_path / "test_numbers.py").write_text(TESTS.format(failing=0))
    (tmp_path / "conftest.py").write_text(
        f"import claims\nclaims.PROBE, claims.PROBE_SECONDS = {probe, seconds}"
    )
    result = memcheck(1, sys.executable, "-m", "pytest", "-p", "claims")
    assert result.returncode == 1
    assert len((tmp_path / "ran.txt").read_text().split()) == ran
    assert ("this copy stops" in result.stdout) == (ran < 40)
    assert "assert 0 != 0" in result.stdout.partition("= FAILURES =")[0]


@pytest.mark.parametrize(
    ("copies", "plans", "status", "tries"),
    [
        (1, "pass stuck pass", 0, [1, 2, 1]),
        (3, "stuck pass pass pass", 0, [2, 1, 1, 1]),
        (1, "late pass", 1, [1, 1]),
        (1, "wrong-and-stuck", 1, [1]),
        (1, "output-and-stuck", 1, [1]),
        (1, "stderr-and-stuck", 1, [1]),
        (1, "stuck,wrong", 1, [2]),
        (1, "stuck,skip", 1, [2]),
        (1, "stuck,stuck pass", 1, [2]),
        (1, "stuck stuck pass", 1, [2, 1]),
        (1, "wrong stuck", 1, [1, 1]),
        (1, "finding stuck", 99, [1, 1]),
        (1, "stuck,finding", 99, [2]),
    ],
)
def test_only_a_timeout_under_a_stuck_sanitizer_is_repeated(memcheck, tmp_path, copies, plans, status, tries):
    (tmp_path / "test_plans.py").write_text(PLANNED_TESTS)
    result = memcheck(copies, sys.executable, "-m", "pytest", "-p", "claims", PLANS=plans)
    counts = [len(path.read_text()) for path in sorted(tmp_path.glob("tries-*"))]
    assert (result.returncode, counts) == (status, tries), result.stdout
    assert result.stdout.count("repeated under a new sanitizer: test_plans.py::") == tries.count(2)


def test_a_finding_outranks_the_failure_of_a_later_copy(memcheck):
    assert memcheck(3, "bash", "-c", "((GTEST_SHARD_INDEX < 2))", MOCK_STATUS="99").returncode == 99


def test_a_file_that_cannot_be_collected_fails_the_run(memcheck, tmp_path):
    (tmp_path / "test_numbers.py").write_text(TESTS.format(failing=None))
    (tmp_path / "test_broken.py").write_text("raise ImportError")
    assert memcheck(1, sys.executable, "-m", "pytest", "-p", "claims").returncode == 1


@pytest.mark.parametrize(
    ("says", "its_status", "status"),
    [
        ("========= ERROR SUMMARY: 0 errors", 0, 0),
        ("========= ERROR SUMMARY: 1 error", 99, 99),
        ("========= ERROR SUMMARY: 10 errors", 0, 1),
        ("========= Invalid __global__ write of size 4 bytes", 0, 1),
        ("...========= Error in printing record", 0, 1),
        ("========= Error in printing record", 99, 99),
        ("========= Internal Sanitizer Error: it didn't track the launch", 0, 1),
        ("========= Target application terminated before first instrumented API call", 0, 1),
        ("Segmentation fault", 139, 1),
    ],
)
def test_the_verdict_of_one_copy_is_that_of_the_run(memcheck, says, its_status, status):
    result = memcheck(3, "true", MOCK_SAYS=says, MOCK_STATUS=str(its_status))
    assert (result.returncode, result.stdout) == (status, f"[1] {says}\n")


@pytest.mark.parametrize("words", [(), (3,), (0, "true"), ("many", "true")])
def test_bad_arguments_get_the_usage(memcheck, words):
    result = memcheck(*words)
    assert result.returncode == 2
    assert result.stderr.startswith("usage:")
