"""Calls that need gigabytes."""

from scenario import neighbours, scenario

import phalanx as px


@scenario(least=2)
def gather_beyond_32_bits(world):
    length = 2**30 + 1
    x = px.zeros(length, dtype=px.bool)
    x[-1] = True
    joined = world.all_gather_uneven(x)
    assert joined.shape == (world.size * length,)
    assert px.sum(joined).item() == world.size
    assert joined[length - 1].item()
    assert joined[-1].item()


@scenario(least=2)
def ring_of_256_mib(world):
    after, before = neighbours(world)
    positions = px.arange(2**26, dtype=px.int32)
    got = world.send_receive(positions + world.rank, after, before)
    assert px.all(got == positions + before).item()
