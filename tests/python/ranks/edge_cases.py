"""Calls that have broken other libraries, few enough to run on every device. huge.py has the large ones."""

from scenario import assert_usable, raises, scenario

import phalanx as px


@scenario(least=4)
def one_rank_sends_and_receives_nothing(world):
    counts = [0, 0, 0, 0] if world.rank == 2 else [1, 1, 0, 1]
    y, received = world.variable_all_to_all(px.asarray([world.rank] * sum(counts), dtype=px.int64), counts)
    assert (y.tolist(), received) == ([] if world.rank == 2 else [0, 1, 3], counts)


@scenario(least=4)
def a_subgroup_in_reverse(world):
    assert world.subgroup([3, 2, 1, 0]).all_gather_even(px.asarray([world.rank])).tolist() == [3, 2, 1, 0]


@scenario(least=2)
def lengths_that_nearly_agree(world):
    with raises(px.dist.CollectiveMismatch, r"rank 1 passed float32 \(409598,\)"):
        world.all_reduce_sum(px.ones(409_598 if world.rank == 1 else 409_600))
    assert_usable(world)
