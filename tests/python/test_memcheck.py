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
"$@" || exit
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


def test_a_file_that_cannot_be_collected_fails_the_run(memcheck, tmp_path):
    (tmp_path / "test_numbers.py").write_text(TESTS.format(failing=None))
    (tmp_path / "test_broken.py").write_text("raise ImportError")
    assert memcheck(1, sys.executable, "-m", "pytest", "-p", "claims").returncode == 1


@pytest.mark.parametrize(
    ("says", "its_status", "status"),
    [
        ("========= ERROR SUMMARY: 0 errors", 0, 0),
        ("========= ERROR SUMMARY: 1 error", 99, 99),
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
