"""Seeded random programs of operations, views and writes agree with NumPy, also when short of memory."""

import os

import pytest

import phalanx as px
from checks import dtypes_of
from programs.generate import generate
from programs.replay import replay

BATCHES = 40


def seeds(device):
    # A GPU compiles some twenty kernels for each program.
    default = "1000" if device.accelerator == px.Accelerator.CPU else "80"
    return range(*map(int, (os.environ.get("PHALANX_TEST_SEEDS") or default).split(":")))


@pytest.mark.parametrize("batch", range(BATCHES))
def test_random_programs_agree_with_numpy(device, batch):
    chosen = seeds(device)[batch::BATCHES]
    if not chosen:
        pytest.skip("there are fewer seeds than batches")
    dtypes = dtypes_of(device)
    for seed in chosen:
        try:
            replay(generate(seed, dtypes), device, starved=seed % 5 == 0)
        except Exception as error:
            error.add_note(f"PHALANX_TEST_SEEDS={seed}:{seed + 1} runs this program alone.")
            raise


def test_a_seed_always_gives_the_same_program():
    assert generate(7) == generate(7) != generate(8)


def test_a_wrong_result_fails_with_a_program_that_repeats_it(device, monkeypatch):
    monkeypatch.setattr(px, "maximum", px.minimum)
    with pytest.raises(AssertionError) as first:
        replay("a0 = data(1, (9,), 'int32')\na1 = xp.maximum(a0, 0)\ncheck(a1)\ncheck(a0)", device)
    pasted = first.value.__notes__[0].partition("\n\n")[2]
    with pytest.raises(AssertionError) as second:
        exec(pasted, {})
    assert str(second.value) == str(first.value)
