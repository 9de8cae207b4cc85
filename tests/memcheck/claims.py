"""A pytest plug-in that shares the tests among separate processes, which were all given the same command.

PHALANX_TEST_CLAIMS  a new folder. A process runs a test only if it was the first to claim it there.
PHALANX_TEST_AGAIN   a file for this copy alone. If its first failure is that a child process timed out
                     with nothing printed, and the sanitizer is stuck, the test's name is left there.
                     A copy that starts with such a file repeats that test, and removes the file if it passes.
"""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

import pytest

# A program that starts CUDA, and has nothing of Phalanx in it.
PROBE, PROBE_SECONDS = "import ctypes; ctypes.CDLL('libcuda.so.1').cuInit(0)", 30
AGAIN = Path(os.environ["PHALANX_TEST_AGAIN"])
REPEATED = AGAIN.read_text() if AGAIN.exists() else None
TIMED_OUT = pytest.StashKey[bool]()


def claim(item):
    if item.nodeid == REPEATED:
        return True
    try:
        (Path(os.environ["PHALANX_TEST_CLAIMS"]) / hashlib.sha256(item.nodeid.encode()).hexdigest()).mkdir()
    except FileExistsError:
        return False
    return True


def sanitizer_is_stuck():
    try:
        subprocess.run([sys.executable, "-c", PROBE], capture_output=True, timeout=PROBE_SECONDS, check=False)
    except subprocess.TimeoutExpired:
        return True
    return False


def pytest_runtest_makereport(item, call):
    if call.when == "call" and call.excinfo:
        error = call.excinfo.value
        # A child that printed something may have failed before it hung.
        item.stash[TIMED_OUT] = isinstance(error, subprocess.TimeoutExpired) and not (
            error.stdout or error.stderr
        )


def pytest_runtest_logreport(report):
    if report.nodeid == REPEATED and report.when == "call" and report.passed:
        AGAIN.unlink()
    # The summary comes only at the end, which a run that hangs later never reaches.
    if report.failed:
        print(f"\n{report.nodeid} failed:\n{report.longreprtext}\n{report.capstderr}", flush=True)


def pytest_runtestloop(session):
    if session.testsfailed or session.config.option.collectonly:
        return None  # The usual loop runs nothing then, and says why.
    # A slow test that started late would run on long after the other processes had ended.
    slow_first = sorted(session.items, key=lambda item: item.get_closest_marker("slow") is None)
    for item in filter(claim, slow_first):
        failures = session.testsfailed
        # The next test is not known yet, so every fixture ends with this one.
        item.ihook.pytest_runtest_protocol(item=item, nextitem=None)
        if session.testsfailed > failures and sanitizer_is_stuck():
            print(
                "\nA process without Phalanx hangs under this sanitizer too, so this copy stops.", flush=True
            )
            if session.testsfailed == 1 and item.stash.get(TIMED_OUT, False):
                AGAIN.write_text(item.nodeid)
                # The sanitizer's status tells of its own findings only if the program's is 0.
                pytest.exit("the sanitizer is stuck", returncode=0)
            break
        if session.shouldfail or session.shouldstop:
            break
    return True
