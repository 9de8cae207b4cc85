"""A replay does what its function would, with what Python gave and took."""

import collections
import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import phalanx as px
from checks import (
    assert_close,
    assert_same,
    complex_normal,
    dtypes_of,
    launching,
    sampled,
    to_px,
    whole_numbers,
)
from programs.generate import generate
from programs.replay import FUNCTIONS, NAME, host_data
from test_source_kernels import axpy, language  # noqa: F401 (fixtures)


def softmax(x):
    e = px.exp(x - px.max(x, axis=1, keepdims=True))
    return e / px.sum(e, axis=1, keepdims=True)


def written(x, key, value):
    x[key] = value
    return x


def column(x):
    """Positions along either axis, which depend on the values."""
    return px.astype(x[:, 0], px.int32) % 8


FUNCTIONS_OF_A_MATRIX = {
    "fused": lambda x: px.tanh(x * 0.5) + 1,
    "softmax": softmax,
    "split reduction": lambda x: px.sum(px.reshape(x, (-1, 1)) * px.arange(300.0) % 3),
    "argmax": lambda x: px.argmax(x, axis=0),
    "matmul": lambda x: (x @ x.T + 1) @ x,
    "batched matmul": lambda x: px.reshape(x, (4, 4, 24)) @ x.T,
    "sort": lambda x: px.sort(px.tile(px.reshape(x, (-1,)), (13,))),
    "argsort": lambda x: px.argsort(x, axis=0),
    "search": lambda x: px.searchsorted(px.sort(x[0]), x),
    "scan": lambda x: px.cumulative_sum(px.tile(px.reshape(x, (-1,)), (30,))),
    "transform": lambda x: px.fft.irfft(px.fft.rfft(x[:, :16]) * 2),
    "transform of prime length": lambda x: px.fft.fft(x[:, :23]),
    "gather": lambda x: x[column(x)],
    "scatter_add": lambda x: px.scatter_add(x, column(x), x),
    "join": lambda x: px.concat([x, x[::-1] + 1]),
    "the argument": lambda x: x,
    "a view": lambda x: x.T[1::2],
    "a broadcast": lambda x: px.broadcast_to(x[0] + 1, (3, 24)),
    "a constant": lambda x: px.full((2, 3), 7),
    "nothing at all": lambda x: x[:0] + 1,
    "a sum of nothing": lambda x: x[:, :0] @ x[:0] + px.sum(x[:0]),
    "evaluating": lambda x: (y := x + 1, px.eval(y), y * y)[-1],
    "update": lambda x: x.__iadd__(1),
    "update with overlap": lambda x: written(x, np.s_[1:], x[:-1] + x[1:]),
    "write to a view": lambda x: written(x.T, np.s_[::2, 3], 9),
    "write after a read": lambda x: (x + 1, written(x, 0, 9))[0],
    "write to a temporary": lambda x: written(x * 2, np.s_[:, 0], x[:, 1]),
    "write to zeros": lambda x: px.zeros_like(x).__iadd__(x),
    "write to a constant": lambda x: px.asarray(np.ones(24, "float32")).__iadd__(x[0]),
    "write from the host": lambda x: written(x, 2, np.arange(24)),
    "write at one position": lambda x: written(x, column(x)[0], x[-1] + 1),
    "write a column": lambda x: written(x, (slice(None), column(x)[1]), 7),
    "write at positions": lambda x: written(x, px.argsort(x[:, 0])[:5], x[:5] * 2),
    "write at pairs": lambda x: written(x, (px.arange(16), column(x)), 8),
    "add at one position": lambda x: written(x, (i := column(x)[0]), x[i] + 1),
}


@pytest.mark.parametrize("name", FUNCTIONS_OF_A_MATRIX)
def test_replays_give_the_results_and_writes_of_the_function(device, name):
    function = FUNCTIONS_OF_A_MATRIX[name]
    hosts = [whole_numbers((16, 24), seed=seed) for seed in range(4)]
    example = px.asarray(hosts[0])
    with launching(device, 0):
        graph = px.capture(function, example)
    arguments = [px.asarray(host) for host in hosts[1:]]
    results = [graph(x) for x in arguments]
    assert graph.device == device
    assert_same(example, hosts[0])
    for host, argument, result in zip(hosts[1:], arguments, results, strict=True):
        x = px.asarray(host)
        assert_same(result, np.asarray(function(x)))
        assert_same(argument, np.asarray(x))


def test_a_step_of_training_agrees_with_numpy(device):
    inputs, targets = whole_numbers((32, 8)), whole_numbers((32, 2), seed=1)
    weights, expected = px.zeros((8, 2)), np.zeros((8, 2))

    def step(x, y):
        error = x @ weights - y
        weights[...] -= 0.002 * (x.T @ error)
        return px.mean(error * error)

    x, y = px.asarray(inputs), px.asarray(targets)
    graph = px.capture(step, x, y)
    for loss in [graph(x, y) for _ in range(10)]:
        error = inputs @ expected - targets
        expected -= 0.002 * (inputs.T @ error)
        assert_close(loss, np.mean(error * error))
    assert_close(weights, expected)


@pytest.mark.parametrize("dtype", sampled("bool", "int8", "float16", "int64"))
def test_each_dtype_at_odd_lengths_and_offsets(device, dtype):
    def reverse(x):
        x[...] = x[::-1]
        return x[1:]

    host = whole_numbers(13, dtype)
    whole = to_px(host, dtype)
    graph = px.capture(reverse, whole[:7])
    for start in (0, 3, 6):
        result = graph(whole[start : start + 7])
        host[start : start + 7] = host[start : start + 7][::-1].copy()
        assert_same(result, host[start + 1 : start + 7], dtype)
    assert_same(whole, host, dtype)


def test_complex_arguments_and_results(device):
    def rotate(z):
        z *= 1j
        return px.conj(z), px.real(z)

    host = complex_normal((3, 5))
    z = px.asarray(host)
    graph = px.capture(rotate, z)
    for _ in range(2):
        conjugate, real = graph(z)
        host = host * np.complex64(1j)
        assert_same(conjugate, host.conj())
        assert_same(real, host.real)
    assert_same(z, host)


ARGUMENTS = {
    "a part": lambda x: x[2:6, :4],
    "rows": lambda x: x[4:8].T[:4],
    "reversed": lambda x: x[::-2, ::-2],
    "pending": lambda x: x[:4, :4] + 1,
    "a pending view": lambda x: (x + 1).T[1:5, 1:5],
}


@pytest.mark.parametrize("name", ARGUMENTS)
def test_an_argument_of_any_layout_is_read_and_written(device, name):
    def double(x):
        before = x + 0
        x *= 2
        return before

    host = np.arange(64, dtype="float32").reshape(8, 8)
    whole = px.asarray(host)
    argument, expected = ARGUMENTS[name](whole), ARGUMENTS[name](host)
    for example in (px.zeros((4, 4)), argument):
        graph, reader = px.capture(double, example), argument + 0
        assert_same(graph(argument), double(expected))
        assert_same(reader, expected / 2)
        assert_same(argument, expected)
    assert_same(whole, host)


def test_arguments_that_are_only_read_may_overlap_and_be_broadcasts(device):
    x = px.arange(4.0)
    graph = px.capture(lambda a, b: a * b + x, x, x)
    assert graph(x, x[::-1]).tolist() == [0, 3, 4, 3]
    assert graph(px.broadcast_to(x[2], (4,)), x).tolist() == [0, 3, 6, 9]
    assert graph(px.ones(4), px.full(4, 5.0)).tolist() == [5, 6, 7, 8]


def test_results_are_ordinary_arrays_of_their_own(device):
    state, x = px.zeros(3), px.ones(3)
    graph = px.capture(lambda x: (x, state, state.__iadd__(x) * 2), x)
    first = graph(x)
    second = graph(first[2])
    for result in first:
        result += 10
    del graph
    assert [each.tolist() for each in (*first, *second, x, state)] == [
        [value] * 3 for value in (11, 11, 12, 2, 3, 6, 1, 3)
    ]


def test_closed_over_arrays_are_evaluated_and_then_read_at_each_replay(device):
    source = px.arange(4.0)
    scale, factor = source + 1, 2
    graph = px.capture(lambda x: x * scale[::-1] * factor, source)
    with launching(device, 0):
        px.eval(scale)
    source[...], factor = 1, 100
    assert graph(source).tolist() == [8, 6, 4, 2]
    scale[:2] = 0
    assert graph(source).tolist() == [8, 6, 0, 0]
    scale += source
    scale = None
    assert graph(source).tolist() == [10, 8, 2, 2]


def test_a_closed_over_constant_and_file_can_be_written_later(device, tmp_path):
    np.save(tmp_path / "x.npy", np.arange(6, dtype="float32"))
    constant, stored = px.zeros(3), px.load(tmp_path / "x.npy")
    graph = px.capture(lambda: constant + stored[3:])
    assert graph().tolist() == [3, 4, 5]
    constant += 10
    stored[2:4] = 0
    assert graph().tolist() == [10, 14, 15]


def test_a_pending_reader_keeps_the_value_from_before_a_replay(device):
    state = px.asarray([1, 2, 3])
    readers = [state * 10]
    graph = px.capture(lambda: state.__iadd__(1)[0])
    for _ in range(3):
        readers.append(state * 10)
        graph()
    assert [each[0].item() for each in readers] == [10, 10, 20, 30]
    assert state.tolist() == [4, 5, 6]


def test_what_is_loaded_inside_is_frozen_and_fresh_at_each_replay(device, tmp_path):
    host = np.arange(4, dtype="float32")
    np.save(tmp_path / "x.npy", host)

    def function(x):
        copied, loaded = px.asarray(host), px.load(tmp_path / "x.npy")
        copied += x
        loaded[1:] += x[1:]
        return copied + loaded

    graph = px.capture(function, px.ones(4))
    host[...] = -1
    (tmp_path / "x.npy").write_bytes(b"")
    for _ in range(3):
        assert graph(px.ones(4)).tolist() == [1, 4, 6, 8]


def test_a_cache_is_filled_at_a_position_that_advances(device):
    cache, position = px.zeros((5, 3)), px.asarray(0)

    def append(row):
        cache[position] = row
        position[...] += 1

    graph = px.capture(append, px.zeros(3))
    assert [graph(px.full(3, value)) for value in (1.0, 2.0, 3.0)] == [None] * 3
    assert (cache[:, 0].tolist(), position.item()) == ([1, 2, 3, 0, 0], 3)


def test_a_replay_adds_its_launches_to_the_counter(device):
    state = px.zeros(64)
    px.eval(state)

    def steps():
        for step in range(200):
            state[...] += step

    with launching(device, 0):
        graph = px.capture(steps)
    graph()
    compiled = device.counters().kernels_compiled
    with launching(device, 200):
        graph()
    assert device.counters().kernels_compiled == compiled
    assert_same(state, np.full(64, 199 * 200, "float32"))


def test_a_kernel_in_a_vendors_language(axpy):  # noqa: F811
    total = px.zeros(100)

    def accumulate(x):
        axpy(total, x * x, 0.5)
        axpy(x[::2], total[:50], 1)
        return total + 1

    graph = px.capture(accumulate, px.zeros(100))
    for round_ in (1, 2):
        x = px.full(100, 2.0)
        assert graph(x).tolist() == [2 * round_ + 1] * 100
        assert x.tolist() == [2 + 2 * round_, 2] * 50


# The form of the results

Pair = collections.namedtuple("Pair", "first second")


def listed(value):
    """With each array as a list, and each container beside its type."""
    if isinstance(value, dict):
        return type(value), [(key, listed(item)) for key, item in value.items()]
    if isinstance(value, tuple | list):
        return type(value), [listed(item) for item in value]
    return value.tolist() if isinstance(value, px.Array) else value


@pytest.mark.parametrize(
    "function",
    [
        lambda x: None,
        lambda x: 3,
        lambda x: (),
        lambda x: (x + 1,),
        lambda x: [y := x + 1, y, "text", None],
        lambda x: {"z": x + 1, (1, 2): [Pair(x * 2, {"deep": (x, 1.5)})], "a": {}},
        lambda x: collections.OrderedDict(b=x + 1, a=collections.defaultdict(list, c=x)),
    ],
)
def test_a_replay_gives_the_form_that_the_function_gave(device, function):
    graph = px.capture(function, px.zeros(2))
    for x in (px.ones(2), px.arange(2.0)):
        result = graph(x)
        assert listed(result) == listed(function(x))
        if isinstance(result, list | dict):
            result.clear()


def test_a_result_that_holds_itself_is_refused(device):
    endless = []
    endless.append(endless)
    with pytest.raises(RecursionError):
        px.capture(lambda: endless)


def test_a_graph_keeps_its_frozen_values_but_not_its_function_and_is_collected(device):
    class Model:
        def forward(self, x):
            return x + 1, self

    def function(x):
        return x

    graph, gone = px.capture(function, px.ones(1)), weakref.ref(function)
    del function
    assert gone() is None
    assert repr(graph) == f"Graph(device='{device}')"
    model = Model()
    model.graph = px.capture(model.forward, px.ones(1))
    assert model.graph(px.ones(1))[1] is model
    gone = weakref.ref(model)
    del model
    gc.collect()
    assert gone() is None


# Random numbers


def draws(generator):
    return generator.uniform((3, 5)), generator.normal(7), generator.integers(-5, 1 << 40, 3)


def assert_same_draws(got, expected):
    for x, y in zip(got, expected, strict=True):
        assert_same(x, np.asarray(y))


def test_replays_continue_the_sequence_of_a_generator(device):
    generator, twin = px.random.Generator(3, 4), px.random.Generator(3, 4)
    graph = px.capture(lambda: draws(generator))
    assert generator.state == twin.state
    results = [graph(), graph(), draws(generator), graph()]
    for result in results:
        assert_same_draws(result, draws(twin))
    assert generator.state == twin.state
    for counter in (0, 2**32 - 2, 2**61):
        generator.state = twin.state = {"seed": 2**63 + counter, "stream": 2**40, "counter": counter}
        assert_same_draws(graph(), draws(twin))
        assert generator.state == twin.state


def test_a_graph_draws_from_several_generators_and_outlives_them(device):
    def both(a, b):
        return a.uniform(4), b.uniform(4), a.uniform(4)

    generators, twins = ([px.random.Generator(seed) for seed in (1, 2)] for _ in range(2))
    graph = px.capture(lambda: both(*generators))
    generators.clear()
    for _ in range(2):
        assert_same_draws(graph(), both(*twins))


def test_a_generator_that_is_made_inside_repeats(device):
    graph = px.capture(lambda: draws(px.random.Generator(9)))
    for _ in range(2):
        assert_same_draws(graph(), draws(px.random.Generator(9)))


def test_a_replay_past_the_end_of_a_stream_takes_nothing(device):
    generator = px.random.Generator(0)
    graph = px.capture(lambda: generator.uniform(100))
    generator.state = last = {"seed": 0, "stream": 0, "counter": 2**62 - 1}
    with pytest.raises(px.Error) as eager:
        generator.uniform(100)
    with pytest.raises(eager.type):
        graph()
    assert generator.state == last


# Threads


def test_other_threads_work_during_a_capture(device):
    shared = px.arange(4.0) + 1

    def elsewhere():
        with device:
            own = px.capture(lambda y: y + shared, shared)
            return (shared * 2).tolist(), own(px.ones(4)).tolist()

    def function(x):
        y = x + shared
        with ThreadPoolExecutor(1) as pool:
            assert pool.submit(elsewhere).result() == ([2, 4, 6, 8], [2, 3, 4, 5])
        return y * 2

    assert px.capture(function, shared)(px.zeros(4)).tolist() == [2, 4, 6, 8]


def test_threads_replay_one_graph(device):
    count = px.zeros((), dtype=px.int32)
    graph = px.capture(lambda x: (count.__iadd__(1) + 0, px.cumulative_sum(x)), px.zeros(3))

    def replays(thread):
        results = [graph(px.full(3, float(thread), device=device)) for _ in range(25)]
        assert all(sums.tolist() == [thread, 2 * thread, 3 * thread] for _, sums in results)
        return [turn.item() for turn, _ in results]

    with ThreadPoolExecutor(4) as pool:
        assert sorted(turn for turns in pool.map(replays, range(4)) for turn in turns) == list(range(1, 101))


# Random programs


def check_replays_of(program):
    """The program's first array is an argument, and its second is closed over."""
    first, second, *lines = program.splitlines()
    inputs = [eval(line.partition("(")[2].removesuffix(")")) for line in (first, second)]

    def run(argument, closed_over):
        arrays, seen = {"a0": argument, "a1": closed_over}, []
        for line in lines:
            if line.startswith("check("):
                name = NAME.search(line).group()
                seen.append((name, px.copy(arrays[name])))
            elif line != "xp.synchronize()":
                exec(line, FUNCTIONS, arrays)
        return seen

    def fresh(round_):
        return [px.asarray(host_data(seed + round_, shape, dtype)) for seed, shape, dtype in inputs]

    example, state = fresh(0)
    graph = px.capture(lambda x: run(x, state), example)
    replays = []
    for round_ in range(3):
        argument, state[...] = fresh(round_)
        replays.append([*graph(argument), ("a0", argument), ("a1", px.copy(state))])
    for round_, replayed in enumerate(replays):
        argument, closed_over = fresh(round_)
        eager = [*run(argument, closed_over), ("a0", argument), ("a1", closed_over)]
        for (name, got), (_, expected) in zip(replayed, eager, strict=True):
            values = np.asarray(expected)
            if name.startswith("r"):
                assert_close(got, values, scale=np.max(np.abs(values[np.isfinite(values)]), initial=1))
            else:
                assert_same(got, values)


@pytest.mark.parametrize("batch", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in range(1, 10))])
def test_replays_of_random_programs_equal_running_them(device, batch):
    count = 60 if device.accelerator == px.Accelerator.CPU else 12
    for seed in range(batch * count, (batch + 1) * count):
        program = generate(seed, dtypes_of(device))
        try:
            check_replays_of(program)
        except Exception as error:
            error.add_note(f"The program of seed {seed} is:\n{program}")
            raise
