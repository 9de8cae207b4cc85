"""What happens when the device itself is full, and callbacks among threads and at shutdown."""

import gc
import textwrap
import threading
import weakref

import pytest

import phalanx as px
from checks import MIB, assert_block, assert_fields, block, leaking_nothing
from test_gpu_errors import fake, run, vendor  # noqa: F401 (fixtures)


@pytest.fixture
def huge(memory):
    """A pending array that no device can hold."""
    return px.arange(memory.stats().device_total_bytes // 4) + 1


def test_hooks_come_before_the_checkpoint_which_may_save_arrays(memory, huge, tmp_path):
    state, calls = block(4 * MIB, 5), []

    def checkpoint():
        calls.append("checkpoint")
        px.save(tmp_path / "state.npy", state + 1)
        with pytest.raises(px.OutOfMemory):
            px.eval(huge)

    memory.add_hook("hook", lambda short: calls.append(0 < short <= huge.nbytes + 2 * MIB))
    memory.set_oom_policy(px.CheckpointAndFail(checkpoint))
    with leaking_nothing(memory), pytest.raises(px.OutOfMemory):
        px.eval(huge)
    assert calls == [True, "checkpoint"]
    assert_block(px.load(tmp_path / "state.npy"), 6)


def test_a_checkpoint_that_raises(memory, huge):
    memory.set_oom_policy(px.CheckpointAndFail(lambda: 1 / 0))
    with leaking_nothing(memory), pytest.raises(px.CallbackFailed, match="ZeroDivisionError") as caught:
        px.eval(huge)
    assert isinstance(caught.value.__cause__, ZeroDivisionError)
    assert_fields(caught.value, callback="CheckpointAndFail")


def test_no_policy_applies_to_the_budget(memory):
    calls = []
    memory.set_budget(MIB)
    for policy in (px.CheckpointAndFail(lambda: calls.append(1)), px.WaitAndRetry(1e6)):
        memory.set_oom_policy(policy)
        with pytest.raises(px.BudgetExceeded):
            block(8 * MIB)
    assert calls == []


@pytest.mark.parametrize("seconds", [0, 0.05])
def test_waiting_ends_in_out_of_memory_and_asks_each_hook_once(memory, huge, seconds):
    calls = []
    memory.add_hook("count", calls.append)
    memory.set_oom_policy(px.WaitAndRetry(seconds))
    with pytest.raises(px.OutOfMemory):
        px.eval(huge)
    assert len(calls) == 1


def test_ctrl_c_ends_the_wait(device, run_python):
    source = """
        import os, signal, threading

        signal.signal(signal.SIGINT, signal.default_int_handler)
        memory = px.default_device().memory
        memory.set_oom_policy(px.WaitAndRetry(float("inf")))
        ctrl_c = threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT))
        memory.add_hook("soon", lambda short: ctrl_c.start())
        try:
            px.eval(px.arange(memory.stats().device_total_bytes) + 1)
        except KeyboardInterrupt:
            print(px.arange(3).tolist())
    """
    assert run_python(source, PHALANX_DEVICE=str(device)) == "[0, 1, 2]"


FULL = """
    import sys, threading

    memory = px.default_device().memory
    held = [px.asarray(np.zeros(40 << 20, bool))]
    wanted = px.arange(4 << 20) + 1
"""


@pytest.fixture
def when_full(run):  # noqa: F811
    """Runs source text on a fake GPU that has no room for `wanted` beside `held`."""
    return lambda source: run(textwrap.dedent(FULL) + textwrap.dedent(source), FAKE_GPU_MEMORY=str(64 * MIB))


def test_a_hook_and_spilling_each_save_a_full_device(when_full):
    when_full("""
        with raises(px.OutOfMemory):
            px.eval(wanted)
        assert memory.stats().oom_recoveries == 0
        memory.set_oom_policy(px.CheckpointAndFail(lambda: 1 / 0))
        memory.add_hook("drop", lambda short: held.clear())
        px.eval(wanted)
        assert memory.stats().oom_recoveries == 1 and not held
        memory.set_spill(1 << 30)
        other = px.asarray(np.ones(40 << 20, bool))
        assert memory.stats().oom_recoveries == 2 and memory.stats().spilled_bytes >= wanted.nbytes
        assert np.asarray(other).all() and np.array_equal(wanted, np.arange(4 << 20) + 1)
    """)


def test_waiting_succeeds_once_another_thread_or_process_frees_memory(when_full):
    # With so long a switch interval, a thread loses the GIL only by releasing it.
    when_full("""
        sys.setswitchinterval(1000)
        memory.set_oom_policy(px.WaitAndRetry(100))
        memory.add_hook("later", lambda short: threading.Timer(0.1, relief).start())
        relief = held.clear
        px.eval(wanted)
        assert memory.stats().oom_recoveries == 1
        relief = lambda: os.environ.update(FAKE_GPU_MEMORY=str(128 << 20))
        other = px.asarray(np.ones(40 << 20, bool))
        assert memory.stats().oom_recoveries == 2 and wanted[-1].item() == 4 << 20
    """)


def test_a_checkpoint_fails_even_if_it_frees_enough(when_full):
    when_full("""
        memory.set_oom_policy(px.CheckpointAndFail(held.clear))
        with raises(px.OutOfMemory):
            px.eval(wanted)
        assert not held and wanted[-1].item() == 4 << 20
    """)


def test_an_operator_that_holds_the_gil_lets_other_threads_run_while_it_waits(run_python):
    # An operator on shared memory runs at once. Only the timer's thread can end the wait.
    source = """
        import mmap, os, signal, sys, threading

        signal.signal(signal.SIGINT, signal.default_int_handler)
        memory = px.default_device().memory
        untouched = mmap.mmap(-1, 2 * memory.stats().device_total_bytes, mmap.MAP_PRIVATE, mmap.PROT_READ)
        vast = px.asarray(np.frombuffer(untouched, "uint8"), copy=False)
        memory.set_oom_policy(px.WaitAndRetry(100))
        ctrl_c = threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT))
        memory.add_hook("soon", lambda short: ctrl_c.start())
        sys.setswitchinterval(1000)
        try:
            vast + 1
        except KeyboardInterrupt:
            print("interrupted")
    """
    assert run_python(source, PHALANX_DEVICE="cpu") == "interrupted"


def test_policies_show_their_fields_and_are_collected():
    assert (repr(px.Fail()), repr(px.WaitAndRetry(seconds=2))) == ("Fail()", "WaitAndRetry(seconds=2.0)")
    assert px.CheckpointAndFail(callback=print).callback is print

    class Trainer:
        def save(self):
            pass

    trainer = Trainer()
    trainer.policy = px.CheckpointAndFail(trainer.save)
    gone = weakref.ref(trainer)
    del trainer
    gc.collect()
    assert gone() is None


def test_callbacks_come_and_go_while_other_threads_call_them(device, memory):
    memory.set_budget(memory.stats().reserved_bytes + 4 * MIB)
    calls, done = [], threading.Event()

    def starve():
        while not done.is_set():
            with device, pytest.raises(px.BudgetExceeded):
                block(8 * MIB)

    threads = [threading.Thread(target=starve) for _ in range(3)]
    for thread in threads:
        thread.start()
    try:
        for _ in range(30):
            called = threading.Event()
            # The last holder of the hook also drops an array, which takes the device's lock.
            memory.add_hook("brief", lambda short, x=px.ones(3), e=called: e.set())  # noqa: B008
            calls.append(called.wait(60))
            memory.remove_hook("brief")
    finally:
        done.set()
        for thread in threads:
            thread.join()
    assert calls == [True] * 30


@pytest.mark.parametrize("inside", ["hook", "capture"])
def test_the_process_exits_cleanly_while_daemon_threads_are_in_callbacks(device, run_python, inside):
    source = f"""
        import contextlib, os, sys, threading, time

        memory, running = px.default_device().memory, threading.Event()
        memory.set_budget(4 << 20)

        def linger(*arguments, held=px.ones(3), sleep=time.sleep, announce=running.set):
            announce()
            sleep(0.001)

        def work():
            while True:
                with contextlib.suppress(px.BudgetExceeded):
                    px.eval(px.arange(8 << 20) + 1) if {inside == "hook"} else px.capture(linger, px.ones(3))

        class Last:
            # By then the modules are empty.
            def __del__(self, x=px.arange(8 << 20), start=px.eval, refusal=px.BudgetExceeded, write=os.write):
                try:
                    start(x + 1)
                except refusal:
                    write(1, b"refused")

        sys.last = Last()
        memory.add_hook("linger", linger)
        memory.on_pressure(linger)
        memory.set_oom_policy(px.CheckpointAndFail(linger))
        for _ in range(3):
            threading.Thread(target=work, daemon=True).start()
        running.wait(60)
    """
    assert run_python(source, PHALANX_DEVICE=str(device)) == "refused"
