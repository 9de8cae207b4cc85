"""Four ranks do the mixed work of ranks/soak.py, and must hold no more at the end than once they were warm.

PHALANX_TEST_SOAK_SECONDS  the length of the long run, by default 600. `--capture=no` shows its figures.
"""

import json
import os
import sys

import pytest

import phalanx as px
from checks import MIB
from launching import finished, launcher, rank_program

RANKS = 4
SECONDS = int(os.environ.get("PHALANX_TEST_SOAK_SECONDS") or 600)
PATIENCE = 280

# What a rank's peaks may gain. The heap's is unknown without glibc.
ALLOWED = {
    "descriptors": 0,
    "threads": 0,
    "arrays": 0,
    "mappings": 8,
    "pool": MIB // 2,
    "heap": MIB // 16,
    "resident": 4 * MIB,
}
# With new shapes in each round, the caches of plans and blocks turn over. They fill in some 400 rounds.
ALLOWED_WITH_NEW_SHAPES = ALLOWED | {"pool": 2 * MIB, "heap": 2 * MIB, "resident": 8 * MIB}

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def gains(log):
    """The most that a rank held in the last third of its rounds, less the most before that."""
    rounds = [json.loads(line) for line in log.read_text().splitlines()]
    cut = len(rounds) * 2 // 3
    early, late = (
        {name: max(held[name] for held in part) for name in part[0]} for part in (rounds[:cut], rounds[cut:])
    )
    print(f"rank {log.stem}, {len(rounds)} rounds:", *(f"{key} {early[key]} -> {late[key]};" for key in late))
    return {name: late[name] - early[name] for name in late}


@pytest.fixture
def soak(bin_dir, tmp_path):
    """Runs the job, and gives for each rank the names of what it gained too much of."""

    def run(device, allowed, *, seconds, kinds, leaking_rank=-1):
        # Or a sanitizer would hold on to what is freed.
        environment = os.environ | {"ASAN_OPTIONS": "detect_leaks=0:quarantine_size_mb=0"}
        start = [*launcher(bin_dir, RANKS, "--device", device), *rank_program("soak"), tmp_path]
        result = finished(*start, seconds, kinds, leaking_rank, env=environment, patience=seconds + PATIENCE)
        assert (result.returncode, result.stdout.count("passed")) == (0, RANKS), result.stderr
        gained = [gains(tmp_path / f"{rank}.jsonl") for rank in range(RANKS)]
        return [{name for name, most in allowed.items() if gain.get(name, 0) > most} for gain in gained]

    return run


def test_only_the_rank_that_leaks_on_purpose_gains_anything(soak):
    first, second, leaking, last = soak("cpu", ALLOWED, seconds=0, kinds=4, leaking_rank=2)
    assert first == second == last == set()
    assert leaking >= ALLOWED.keys() - {"heap"}


@pytest.mark.slow
@pytest.mark.timeout(SECONDS + 2 * PATIENCE)
def test_a_long_run_gains_nothing(soak):
    gained = soak(px.default_device(), ALLOWED_WITH_NEW_SHAPES, seconds=SECONDS, kinds=2**31)
    assert gained == [set()] * RANKS
