"""Which stream waits for which when memory is shared, as the fake driver of tests/support records it."""

import textwrap

import pytest

from test_gpu_errors import fake, run, vendor  # noqa: F401 (fixtures)

PRELUDE = """
import ctypes

driver = ctypes.CDLL(os.environ["PHALANX_CUDA_LIBRARY"])
DEFAULT, THEIRS, ALL = 0, 0x1000, -1

def waits():
    '''The pairs (waiting, awaited) since the last call.'''
    pair, found = (ctypes.c_ssize_t * 2)(), []
    while driver.fake_take_wait(pair):
        found.append(tuple(pair))
    return found

class Producer:
    def __init__(self, x):
        self.x, self.__dlpack_device__ = x, x.__dlpack_device__

    def __dlpack__(self, *, stream, **options):
        global OURS
        OURS = stream
        return self.x.__dlpack__(stream=stream, **options)

x = px.asarray(np.arange(70_000, dtype="float32"))
px.from_dlpack(Producer(x))
waits()
"""


@pytest.fixture
def check(run):  # noqa: F811
    return lambda source: run(PRELUDE + textwrap.dedent(source))


def test_an_export_and_its_end_are_ordered_with_the_consumer(check):
    check("""
        for stream, before, after in [
            (None, [(DEFAULT, OURS)], [(OURS, DEFAULT)]),
            (1 if gpu == "cuda" else 0, [(DEFAULT, OURS)], [(OURS, DEFAULT)]),
            (THEIRS, [(THEIRS, OURS)], [(ALL, ALL)]),
            (OURS, [], [(OURS, DEFAULT)]),
            (-1, [], [(OURS, DEFAULT)]),
        ]:
            capsule = x.__dlpack__(stream=stream)
            assert waits() == before, stream
            del capsule
            assert waits() == after, stream
        for stream in [-2, 0] if gpu == "cuda" else [-2, 1, 2]:
            with contextlib.suppress(px.ValueError):
                raise AssertionError(x.__dlpack__(stream=stream))
    """)


def test_only_work_on_shared_memory_is_ordered_with_the_default_stream(check):
    check("""
        part = px.from_dlpack(Producer(x[1:-3]))
        doubled = part + part
        assert waits() == [(OURS, DEFAULT), (DEFAULT, OURS)]
        assert np.array_equal(doubled, np.arange(1, 69_997) * 2)
        assert waits() == []
        part[...] = doubled
        assert waits() == [(OURS, DEFAULT), (DEFAULT, OURS)]
        assert x[2].item() == 4
        assert waits() == [(OURS, DEFAULT), (DEFAULT, OURS)]
    """)


def test_host_memory_that_claims_to_be_on_the_gpu_is_refused(check):
    check("""
        capsule = np.ones(3).__dlpack__()
        get = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        tensor = get(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
        ctypes.c_int32.from_address(tensor + 8).value = x.__dlpack_device__()[0]
        with contextlib.suppress(px.BufferError):
            raise AssertionError(px.from_dlpack(capsule).device)
        assert x[3].item() == 3
    """)
