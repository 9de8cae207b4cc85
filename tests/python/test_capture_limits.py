"""What a capture and a replay refuse, and the memory that graphs hold."""

import contextlib
import pickle

import numpy as np
import pytest

import phalanx as px
from checks import MIB, allow, assert_block, assert_fields, assert_same, block, launching, leaking_nothing


def assert_captures_work():
    assert px.capture(lambda x: x + 1, px.zeros(2))(px.ones(2)).tolist() == [2, 2]


FORBIDDEN = {
    "item": lambda x: x[0, 0].item(),
    "bool": lambda x: bool(x[0, 0] > 0),
    "repr": repr,
    "tolist": lambda x: x.tolist(),
    "numpy": np.asarray,
    "pickle": pickle.dumps,
    "mask": lambda x: x[x > 0],
    "nonzero": px.nonzero,
    "unique": px.unique_values,
    "repeat": lambda x: px.repeat(x[0, :2], px.astype(x[0, :2], px.int32)),
    "dlpack": lambda x: x.__dlpack__(),
    "solve": lambda x: px.linalg.solve(x[:4, :4], x[0, :4]),
    "cholesky": lambda x: px.linalg.cholesky(x[:4, :4]),
    "all_reduce": lambda x: px.dist.init().all_reduce_sum(x),
    "barrier": lambda x: px.dist.init().barrier(),
    "capture": lambda x: px.capture(lambda y: y + 1, x),
    "capture of nothing": lambda x: px.capture(lambda: None),
}


@pytest.mark.parametrize("name", FORBIDDEN)
def test_what_needs_the_host_is_refused_and_leaks_nothing(memory, name):
    px.dist.init()
    x, state = px.asarray(np.eye(512, dtype="float32")), px.asarray([1, 2])

    def function(x):
        state[...] += 1
        FORBIDDEN[name](px.cumulative_sum(x, axis=0) + 1)

    with leaking_nothing(memory), pytest.raises(px.InvalidState, match="captur"):
        px.capture(function, x)
    assert state.tolist() == [1, 2]
    assert_captures_work()
    assert px.dist.init().all_reduce_sum(state).tolist() == [1, 2]


def test_outer_things_cannot_be_read_saved_or_replayed_inside(device, tmp_path):
    outer, generator = px.asarray([1.0, 2.0]), px.random.Generator(0)
    graph = px.capture(lambda: outer + 1)
    refused = [outer.tolist, graph, lambda: px.save(tmp_path / "x.npy", outer), lambda: generator.state]
    for function in refused:
        with pytest.raises(px.InvalidState):
            px.capture(function)
    assert list(tmp_path.iterdir()) == []
    assert graph().tolist() == [2, 3]


def test_a_function_may_catch_a_refusal_and_go_on(device):
    def function(x):
        y = x + 1
        for attempt in (y.tolist, lambda: px.capture(lambda: None)):
            with pytest.raises(px.InvalidState):
                attempt()
        return y * 2

    assert px.capture(function, px.zeros(2))(px.ones(2)).tolist() == [4, 4]


@pytest.mark.parametrize("kind", [KeyError, KeyboardInterrupt, StopIteration, px.BudgetExceeded])
def test_an_exception_of_the_function_passes_through_and_nothing_was_run(memory, kind):
    x, problem, generator = block(4 * MIB), kind("mine"), px.random.Generator(0)

    def function(y):
        x[...] += px.sort(y[:8])[0] + generator.integers(1, 5, ())
        raise problem

    with leaking_nothing(memory):
        with pytest.raises(kind) as caught:
            px.capture(function, x)
        assert caught.value is problem
        assert caught.traceback[-1].name == "function"
        del caught
        problem.__traceback__ = None
    assert generator.state["counter"] == 0
    assert_block(x)
    assert_captures_work()


LATER_USES = [
    lambda x: x.tolist(),
    px.eval,
    lambda x: (x + 1).tolist(),
    lambda x: x[0].item(),
    lambda x: x.__iadd__(1),
    lambda x: px.zeros(3).__iadd__(x),
    px.sort,
    lambda x: px.capture(lambda: x + 1),
    lambda x: px.capture(lambda y: y + 1, px.zeros(3))(x),
]


@pytest.mark.parametrize("fails", [False, True])
def test_an_array_that_leaks_out_cannot_be_used(device, fails):
    leaked, outer = [], px.asarray([1.0, 2.0, 3.0])

    def function(x):
        leaked.extend([x, x + 1, px.cumulative_sum(x), x * 2, outer + 1])
        return 1 / 0 if fails else leaked[3]

    with contextlib.suppress(ZeroDivisionError):
        graph = px.capture(function, outer)
    for x in leaked:
        assert x.shape == (3,)
        for use in LATER_USES:
            with pytest.raises(px.InvalidState, match="captur"):
                use(x)
    outer += 1
    assert fails or graph(outer).tolist() == [4, 6, 8]


def test_a_second_device(device):
    cpu = px.Device("cpu")
    if device == cpu:
        pytest.skip("needs a second device")
    x, far = px.ones(2), px.asarray([1.0, 2.0], device=cpu)
    graph = px.capture(lambda y: y + 1, x)
    for attempt in (
        lambda: graph(far),
        lambda: px.capture(lambda a, b: a, x, far),
        lambda: px.capture(lambda y: far + 1, x),
        lambda: px.capture(lambda y: far.__iadd__(1), x),
        lambda: px.capture(lambda y: y, x, pool=px.CapturePool(cpu)),
    ):
        with pytest.raises(px.DeviceMismatch) as caught:
            attempt()
        assert {caught.value.expected, caught.value.got} == {device, cpu}
    with pytest.raises(px.InvalidState):
        px.capture(lambda y: y.to_device(cpu), x)
    assert far.tolist() == [1, 2]
    assert px.capture(lambda y: y + 1, far).device == cpu


def test_a_replay_with_other_arguments_changes_nothing(device, memory):
    state, generator, x = px.asarray([0.0]), px.random.Generator(0), px.asarray(np.zeros((2, 3), "float32"))
    graph = px.capture(lambda x: state.__iadd__(1) + x + generator.uniform(()), x)
    with leaking_nothing(memory), launching(device, 0):
        for shape in [(3, 2), (6,), (1, 2, 3), (1, 3), (0, 3)]:
            with pytest.raises(px.ShapeMismatch) as caught:
                graph(px.zeros(shape))
            assert_fields(caught.value, expected=(2, 3), got=shape)
        for arguments in [
            (),
            (x, x),
            (px.zeros((2, 3), dtype=px.int32),),
            (1.0,),
            (np.zeros((2, 3)),),
            (None,),
        ]:
            with pytest.raises(px.TypeError):
                graph(*arguments)
    assert (state.item(), generator.state["counter"]) == (0, 0)


def test_bad_arguments_of_capture(device):
    for attempt in (
        lambda: px.capture(None),
        lambda: px.capture(px.ones(1)),
        lambda: px.capture(abs, 1.0),
        lambda: px.capture(abs, [px.ones(1)]),
        lambda: px.capture(abs, px.ones(1), pool=device),
        lambda: px.CapturePool(3),
    ):
        with pytest.raises(px.TypeError):
            attempt()
    with pytest.raises(TypeError, match="positional"):
        px.capture(lambda: None, px.ones(1))
    with pytest.raises(TypeError):
        px.Graph()


def test_an_argument_that_is_written_must_not_overlap(device):
    whole, state = px.asarray(np.arange(8, dtype="float32")), px.asarray(np.ones(4, "float32"))
    writes_argument = px.capture(lambda a, b: a.__iadd__(b + state), px.zeros(4), px.zeros(4))
    writes_state = px.capture(lambda a: state.__iadd__(a), px.zeros(4))
    for attempt in (
        lambda: writes_argument(whole[:4], whole[:4]),
        lambda: writes_argument(whole[:4], whole[3:7]),
        lambda: writes_argument(state[::-1], whole[:4]),
        lambda: writes_argument(px.broadcast_to(whole[0], (4,)), whole[4:]),
        lambda: writes_state(state),
    ):
        with pytest.raises(px.ValueError, match=r"overlap|broadcast|closed over"):
            attempt()
    assert (whole.tolist(), state.tolist()) == (list(range(8)), [1] * 4)
    writes_argument(whole[:4], whole[4:])
    assert whole.tolist() == [5, 7, 9, 11, 4, 5, 6, 7]


def test_an_index_out_of_range_is_raised_by_a_read_or_by_synchronize(device):
    table = px.asarray([10, 20, 30])
    graph = px.capture(lambda i: table[i] + 1, px.asarray([0]))
    before, bad, after = (graph(px.asarray([i])) for i in (1, 3, -1))
    for result in (bad, bad + 1):
        with pytest.raises(px.IndexError, match="3"):
            result.tolist()
    assert (before.tolist(), after.tolist()) == ([21], [31])
    graph(px.asarray([-4]))
    with pytest.raises(px.IndexError):
        px.synchronize()
    px.synchronize()
    assert graph(px.asarray([0])).tolist() == [11]


@pytest.mark.parametrize("positions", [4, [0, 4, 1], [2, -5]], ids=str)
@pytest.mark.parametrize("raised_by", ["read", "synchronize"])
def test_a_write_at_a_bad_index_writes_nothing(device, positions, raised_by):
    target, bad = px.asarray([1, 2, 3, 4]), px.asarray(positions)
    graph = px.capture(lambda i: target.__setitem__(i, 9), bad)
    graph(bad)
    with pytest.raises(px.IndexError):
        target.tolist() if raised_by == "read" else px.synchronize()
    assert target.tolist() == [1, 2, 3, 4]
    graph(px.zeros_like(bad))
    px.synchronize()
    assert target.tolist() == [9, 2, 3, 4]


def test_a_bad_index_spoils_no_array_that_the_graph_writes(device):
    table, row, count = px.asarray([[1, 2], [3, 4]]), px.asarray([0, 0]), px.asarray(0)

    def step(i):
        row[...] = table[i]
        count[...] += 1
        return row * 2

    graph = px.capture(step, px.asarray(0))
    graph(px.asarray(0))
    with pytest.raises(px.IndexError):
        graph(px.asarray(9)).tolist()
    assert (row.tolist(), count.item()) == ([1, 2], 2)
    assert graph(px.asarray(1)).tolist() == [6, 8]


def test_a_replay_writes_nothing_that_stems_from_an_earlier_bad_index(device):
    table, cache = px.asarray([1, 2]), px.asarray([0, 0])
    graph = px.capture(cache.__setitem__, px.asarray(0), px.asarray(0))
    with pytest.raises(px.IndexError):
        graph(px.asarray(1), table[px.asarray(9)] + 5)
    assert cache.tolist() == [0, 0]


@pytest.mark.parametrize("own", [False, True])
def test_what_is_made_from_a_write_at_a_bad_index_raises(device, own):
    outer, out = px.asarray([1, 1]), px.asarray([2, 2])

    def step(i):
        target = px.ones(2, dtype=px.int64) if own else outer
        target[i] = 5
        out[...] = target * 2

    px.capture(step, px.asarray(0))(px.asarray(9))
    with pytest.raises(px.IndexError):
        out.tolist()
    assert out.tolist() == [2, 2]


def test_many_replays_past_the_end_raise_once(device):
    history, position = px.zeros(3, dtype=px.int64), px.asarray(0)

    def step():
        history[position] = position + 1
        position[...] += 1

    graph = px.capture(step)
    for _ in range(600):
        graph()
    with pytest.raises(px.IndexError, match="index 3 "):
        history.tolist()
    assert (history.tolist(), position.item()) == ([1, 2, 3], 600)
    px.synchronize()


def test_writes_at_the_same_indices_take_one_launch_each(device):
    def launches(count):
        caches = [px.zeros((2, 4, 3)) for _ in range(count)]

        def step(i, rows):
            for cache in caches:
                cache[:, i] = rows[1:]

        arguments = px.asarray([-2]), px.asarray(np.ones((3, 1, 3), np.float32))
        graph, before = px.capture(step, *arguments), device.counters().kernels_launched
        graph(*arguments)
        spent = device.counters().kernels_launched - before
        assert [cache[1, :, 0].tolist() for cache in caches] == [[0, 0, 1, 0]] * count
        return spent

    assert launches(4) - launches(1) == 3


def test_writes_share_no_positions_that_differ(device):
    long, short = px.zeros(6, dtype=px.int64), px.zeros(3, dtype=px.int64)

    def step(i):
        long[i[0]] = 1
        long[i[1]] = 2
        short[i[1]] = 3
        i += 2
        short[i[1]] = 4

    px.capture(step, px.asarray([0, 0]))(px.asarray([2, -1]))
    assert (long.tolist(), short.tolist()) == ([0, 0, 1, 0, 0, 2], [0, 4, 3])


def test_a_fault_between_two_writes_at_the_same_indices_skips_the_second(device):
    table, first, second = px.asarray([7, 8]), px.asarray([0, 0]), px.asarray([0, 0])

    def step(i, j):
        first[i] = 1
        value = table[j]
        second[i] = value
        return value

    with pytest.raises(px.IndexError):
        px.capture(step, px.asarray(0), px.asarray(0))(px.asarray(1), px.asarray(2)).item()
    assert (first.tolist(), second.tolist()) == ([0, 1], [0, 0])


# Memory


def test_temporaries_that_grow_share_their_blocks(device, memory):
    def grow(x):
        for _ in range(40):
            x = px.concat([x, x[:4096]]) + 1
        return x

    x = px.zeros(2**16)
    before = memory.stats().used_bytes
    graph = px.capture(grow, x)
    assert memory.stats().used_bytes - before < 12 * graph(x).nbytes


def with_temporaries(x):
    """Of one number, with two stored temporaries of 8 MiB."""
    wide = px.cumulative_sum(
        px.broadcast_to(x, (2048, 1024)) + px.zeros(1024, dtype=px.int32), axis=1, dtype=px.int32
    )
    return px.max(wide)


def added_by(memory, make):
    before = memory.stats().used_bytes
    made = make()
    return made, memory.stats().used_bytes - before


def test_a_replay_leaves_an_array_of_the_size_of_its_temporary_untouched(memory):
    x = px.asarray(2, dtype=px.int32)
    graph = px.capture(with_temporaries, x)
    memory.empty_cache()
    others = [block(8 * MIB, first) for first in range(3)]
    assert graph(x).item() == 2048
    for first, other in enumerate(others):
        assert_block(other, first)


def test_a_graph_holds_its_memory_until_it_dies(memory):
    x = px.asarray(2, dtype=px.int32)
    with leaking_nothing(memory):
        held = [block(16 * MIB)]
        graph, added = added_by(memory, lambda: px.capture(lambda y: with_temporaries(y) + held[0][1], x))
        held.clear()
        assert added >= 8 * MIB
        assert memory.stats().used_bytes >= 24 * MIB
        last = graph(x)
        del graph
        assert last.item() == 2049
        del last


def test_temporaries_are_used_again_within_a_graph(memory):
    def repeated(x):
        for _ in range(5):
            x = with_temporaries(x) // 1024
            px.eval(x)
        return x

    x = px.asarray(2, dtype=px.int32)
    graph, added = added_by(memory, lambda: px.capture(repeated, x))
    assert added < 32 * MIB
    assert graph(x).item() == 2


def test_graphs_in_one_pool_share_their_temporaries(device, memory):
    x = px.asarray(2, dtype=px.int32)
    with leaking_nothing(memory):
        pools = [px.CapturePool(device)]
        first, much = added_by(memory, lambda: px.capture(with_temporaries, x, pool=pools[0]))
        second, little = added_by(
            memory, lambda: px.capture(lambda y: with_temporaries(y + 1), x, pool=pools[0])
        )
        assert little < MIB < 8 * MIB <= much
        results = [graph(x) for graph in (second, first, first, second)]
        del first, pools[0]
        assert [each.item() for each in (*results, second(x))] == [3072, 2048, 2048, 3072, 3072]
        del second, results


def test_a_sealed_pool_replays_and_captures_no_more(device, memory):
    pool, x, calls = px.CapturePool(), px.asarray(2, dtype=px.int32), []
    graph = px.capture(with_temporaries, x, pool=pool)
    assert (pool.device, pool.sealed) == (device, False)
    pool.seal()
    pool.seal()
    assert repr(pool) == f"CapturePool(device='{device}', sealed=True)"
    with leaking_nothing(memory), pytest.raises(px.InvalidState, match="sealed"):
        px.capture(calls.append, x, pool=pool)
    assert calls == []
    assert graph(x).item() == 2048
    assert_captures_work()


def test_a_failed_capture_gives_back_what_it_added_to_a_pool(memory):
    pool, x = px.CapturePool(), px.asarray(2, dtype=px.int32)
    with leaking_nothing(memory), pytest.raises(px.InvalidState):
        px.capture(lambda y: with_temporaries(y).item(), x, pool=pool)
    assert px.capture(with_temporaries, x, pool=pool)(x).item() == 2048


def test_a_capture_is_within_the_budget_and_can_be_tried_again(memory):
    x, ballast = px.asarray(2, dtype=px.int32), block(24 * MIB)
    budget = allow(memory, 4 * MIB)
    with leaking_nothing(memory), pytest.raises(px.BudgetExceeded):
        px.capture(with_temporaries, x)
    del ballast
    assert px.capture(with_temporaries, x)(x).item() == 2048
    assert memory.stats().peak_bytes <= budget


def test_a_replay_that_the_budget_refuses_changes_nothing(memory):
    state, generator, x = px.asarray(0, dtype=px.int32), px.random.Generator(0), block(8 * MIB)

    def function(y):
        state[...] += 1
        y += 1
        return y + generator.integers(0, 1, (), dtype=px.int32)

    graph = px.capture(function, x)
    allow(memory, 4 * MIB)
    with leaking_nothing(memory), pytest.raises(px.BudgetExceeded):
        graph(x)
    assert (state.item(), generator.state["counter"]) == (0, 0)
    assert_block(x)
    memory.set_budget(0)
    assert_same(graph(x), np.arange(1, x.size + 1, dtype="int32"))
    assert state.item() == 1


def test_a_hook_that_runs_during_a_capture_is_not_captured(memory):
    x, cache, saved = px.asarray(2, dtype=px.int32), [block(24 * MIB)], []
    memory.add_hook("save", lambda short: saved.append(px.max(cache.pop()).item()))
    allow(memory, 4 * MIB)
    assert px.capture(with_temporaries, x)(x).item() == 2048
    assert saved == [6 * MIB - 1]
