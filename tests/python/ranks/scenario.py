"""What the rank programs share. Each is run as `PROGRAM SCENARIO [ARGS...]`, and checks its own results."""

import os
import sys

import numpy as np

import phalanx as px

# Lengths of float32 vectors that ride with the header, and that take more than one chunk.
SMALL, LARGE = 1000, 300_001


def assert_same(got, expected):
    assert got.device == px.default_device()
    np.testing.assert_array_equal(np.asarray(got), expected, strict=True)


def assert_usable(world):
    total = world.all_reduce_sum(px.asarray([world.rank + 1]))
    assert total.tolist() == [world.size * (world.size + 1) // 2]


def report_success():
    os.write(sys.stdout.fileno(), f"rank {os.environ['PHALANX_RANK']} passed\n".encode())


def main(scenarios):
    # Starting a GPU takes a while, and must not count against a scenario's deadlines.
    px.ones(1).item()
    scenarios[sys.argv[1]](px.dist.init(timeout=60), *sys.argv[2:])
    report_success()
