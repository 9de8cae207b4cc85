"""The end of a program whose daemon threads, or whose device, are still at work."""

import os
import sys
import textwrap

import pytest

from launching import finished

SKIPPED_HANDLERS = "did not end within 30 s, so exit handlers are skipped"


def run_to_status_3(source, **environment):
    """Runs a program that does not import NumPy by itself, and returns its warnings."""
    lines = ["import sys, threading, time", "import phalanx as px", textwrap.dedent(source), "print('done')"]
    program = "\n".join([*lines, "sys.exit(3)"])
    result = finished(sys.executable, "-c", program, env={**os.environ, **environment})
    assert (result.returncode, result.stdout) == (3, "done\n"), result.stderr
    return result.stderr


def slow_exit(seconds):
    """Source text that adds a C exit handler which sleeps."""
    # Without a handle for the library, ThreadSanitizer would drop the handler's argument.
    return f"""
        import ctypes

        libc = ctypes.CDLL(None)
        libc["__cxa_atexit"](libc.usleep, ctypes.c_void_p({round(seconds * 1e6)}), libc.usleep)
    """


def test_the_process_exits_cleanly_while_a_daemon_thread_computes(device, run_python):
    source = """
        import functools, itertools, threading

        running = threading.Event()

        def compute():
            # Each round needs a new kernel, so that a driver's compiler is at work too.
            for depth in itertools.cycle(range(1, 30)):
                x = px.ones(100_000)
                px.sum(functools.reduce(lambda y, _: px.sin(y), range(depth), x)).item()
                running.set()

        threading.Thread(target=compute, daemon=True).start()
        pending = px.ones(3) + 1
        print(running.wait(60))
    """
    for _ in range(3):
        assert run_python(source, PHALANX_DEVICE=str(device), PHALANX_CACHE_DIR="off") == "True"


def test_the_process_exits_while_a_driver_starts(device):
    for delay in (0.002, 0.005, 0.01, 0.1):
        source = f"""{slow_exit(0.1)}
        threading.Thread(target=px.Device, args=["{device}"], daemon=True).start()
        time.sleep({delay})
        """
        assert SKIPPED_HANDLERS not in run_to_status_3(source)


def test_a_daemon_thread_does_not_wake_during_a_slow_exit(device, run_python):
    # That handler runs after those of the driver, which is loaded later.
    source = f"""{slow_exit(3)}
        import functools, itertools, threading

        running = threading.Event()

        def compute():
            # The compiles outlast the interpreter, so that the thread is inside Phalanx at the exit.
            for depth in itertools.count(5):
                x = px.arange(100_000.0)
                y = px.sum(functools.reduce(lambda y, _: px.sin(y), range(depth), x))
                running.set()
                y.item()

        px.ones(3).tolist()
        threading.Thread(target=compute, daemon=True).start()
        print(running.wait(60))
    """
    uncached = {"PHALANX_CACHE_DIR": "off", "MESA_SHADER_CACHE_DISABLE": "true"}
    assert run_python(source, PHALANX_DEVICE=str(device), **uncached) == "True"


@pytest.mark.slow
@pytest.mark.parametrize("size", [8000, 14000])
def test_the_process_exits_while_a_daemon_thread_is_in_a_long_product(run_python, size):
    # OpenBLAS would wait for ever for its threads if it shut down under them.
    source = f"""
        import threading, time

        x = px.ones(({size}, {size}), dtype=px.float64)
        px.eval(x)
        threading.Thread(target=lambda: px.sum(x @ x).item(), daemon=True).start()
        time.sleep(0.5)
        print("done")
    """
    assert run_python(source, PHALANX_DEVICE="cpu", PHALANX_NUM_THREADS="2") == "done"


# This sum would take days.
ENDLESS = """
        a = px.arange(2.0**24)
        px.eval(a)
        endless = lambda: px.sum(px.sin(a[:, None] * a[None, :]), axis=1)
"""


@pytest.mark.parametrize("sigint", ["default_int_handler", "SIG_IGN"])
@pytest.mark.parametrize(
    "target",
    ["endless().tolist", "lambda: endless().tolist()"],
    ids=["globals are freed", "globals are kept"],
)
def test_the_exit_cancels_the_fused_loop_of_a_daemon_thread(target, sigint):
    source = f"""{ENDLESS}
        import numpy, signal

        signal.signal(signal.SIGINT, signal.{sigint})
        threading.Thread(target={target}, daemon=True).start()
        time.sleep(0.3)
    """
    assert SKIPPED_HANDLERS not in run_to_status_3(source, PHALANX_DEVICE="cpu")


def test_an_atexit_handler_can_still_join_a_daemon_thread():
    source = """
        import atexit

        atexit.register(lambda: (px.ones(1).item(), thread.join(), print(sums == [20000**2])))

        import threading
        import phalanx as px

        a = px.ones(20000, dtype=px.int64)
        sums = []
        work = lambda: sums.append(px.sum(a[:, None] // a[None, :]).item())
        thread = threading.Thread(target=work, daemon=True)
        thread.start()
    """
    result = finished(
        sys.executable, "-c", textwrap.dedent(source), env={**os.environ, "PHALANX_DEVICE": "cpu"}
    )
    assert (result.returncode, result.stdout) == (0, "True\n"), result.stderr


def test_a_finalizer_sees_no_part_of_the_writes_of_a_daemon_thread():
    source = """
        import functools, json, os

        a, x = px.arange(2.0**23), px.zeros(2**23)
        px.eval(a, x)

        def step(a):
            x[...] = x + px.where(functools.reduce(lambda y, _: px.sin(y), range(25), a) < 5, 1.0, 0.0)
            return a[0]

        class Checkpoint:
            def __del__(self, px=px, x=x, write=os.write):
                write(2, b"whole" if px.min(x).item() == px.max(x).item() else b"torn")

        def replay(graph):
            while True:
                graph(a)
                running.set()

        json.checkpoint, running = Checkpoint(), threading.Event()
        threading.Thread(target=replay, args=[px.capture(step, a)], daemon=True).start()
        assert running.wait(60)
        # The thread needs the GIL to begin its next replay.
        time.sleep(0.02)
    """
    # The thread keeps the globals alive, but not those of another module.
    assert run_to_status_3(source, PHALANX_DEVICE="cpu", PHALANX_NUM_THREADS="1") == "whole"


@pytest.mark.slow
def test_the_exit_gives_up_on_a_software_gpu(device):
    if device.kind != "software":
        pytest.skip("only a software GPU runs its work inside the process")
    source = f"""{ENDLESS}
        import os, signal

        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(2, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            endless().tolist()
        except KeyboardInterrupt:
            pass
    """
    assert SKIPPED_HANDLERS in run_to_status_3(source, PHALANX_DEVICE=str(device))


@pytest.mark.parametrize(
    ("method", "call"),
    [
        ("__array__", "px.asarray([slow])"),
        ("__call__", "px.capture(slow, x)"),
        ("__call__", "setattr(warnings, 'showwarning', slow), px.Device.__new__(px.Device).kind"),
        ("__del__", "px.from_dlpack(slow)"),
        ("__del__", "px.from_dlpack(owning_array()).size"),
        ("__del__", "px.asarray(owning_array(), copy=False).size"),
        ("__dlpack_device__", "px.from_dlpack(slow)"),
        ("__fspath__", "px.load(slow)"),
        ("__index__", "x[slow]"),
        ("__index__", "px.ones(slow)"),
        ("__index__", "px.eye(2, k=slow)"),
        ("__repr__", "px.ones(2, dtype=slow)"),
        ("find_spec", "sys.meta_path.insert(0, slow), x.tolist()"),
    ],
)
def test_a_daemon_thread_is_in_python_code_that_phalanx_called(method, call):
    # Python ends the thread when it next asks for the GIL, and the slow exit leaves time for that.
    source = f"""{slow_exit(0.2)}
        import warnings

        inside = threading.Event()

        class Slow:
            def __dlpack__(self): ...

            def __dlpack_device__(self):
                return Slow()

            def {method}(self, *arguments, **keywords):
                while threading.current_thread().daemon:
                    inside.set()
                    time.sleep(0.001)

        def owning_array():
            import numpy

            return numpy.ones(1024).view(type("Owner", (numpy.ndarray,), dict(__del__=Slow.__del__)))

        slow, x = Slow(), px.ones(3)
        threading.Thread(target=lambda: ({call}), daemon=True).start()
        assert inside.wait(60)
    """
    run_to_status_3(source, PHALANX_DEVICE="cpu")


@pytest.mark.skipif(sys.platform != "linux", reason="it names a function of libstdc++")
def test_a_stray_exception_is_not_taken_for_the_end_of_a_thread():
    source = """
        import ctypes

        class Throwing:
            def __index__(self):
                ctypes.PyDLL("libstdc++.so.6")._ZSt21__throw_runtime_errorPKc(b"stray")

        try:
            px.ones(Throwing())
        except RuntimeError as error:
            sys.stderr.write(str(error))
    """
    assert run_to_status_3(source, PHALANX_DEVICE="cpu") == "stray"
