"""A pytest plug-in that shares the tests among separate processes, which were all given the same command.

PHALANX_TEST_CLAIMS  a new folder. A process runs a test only if it was the first to claim it there.
"""

import hashlib
import os
from pathlib import Path


def claim(item):
    try:
        (Path(os.environ["PHALANX_TEST_CLAIMS"]) / hashlib.sha256(item.nodeid.encode()).hexdigest()).mkdir()
    except FileExistsError:
        return False
    return True


def pytest_runtestloop(session):
    if session.testsfailed or session.config.option.collectonly:
        return None  # The usual loop runs nothing then, and says why.
    # A slow test that started late would run on long after the other processes had ended.
    slow_first = sorted(session.items, key=lambda item: item.get_closest_marker("slow") is None)
    for item in filter(claim, slow_first):
        # The next test is not known yet, so every fixture ends with this one.
        item.ihook.pytest_runtest_protocol(item=item, nextitem=None)
        if session.shouldfail or session.shouldstop:
            break
    return True
