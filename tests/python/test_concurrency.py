"""Threads, `fork` and signals."""

import os
import select
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import phalanx as px
from checks import assert_same, whole_numbers
from programs.generate import generate
from programs.replay import replay

THREADS = 4


def in_threads(work):
    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(work, range(THREADS)))


def test_threads_run_their_own_programs(device):
    in_threads(lambda thread: [replay(generate(seed), device) for seed in range(thread, 24, THREADS)])


def test_threads_read_one_pending_array(device):
    host = whole_numbers((300, 300))
    for step in range(20):
        shared = px.asarray(host) + step
        for thread, result in enumerate(in_threads(lambda thread, x=shared: np.asarray(x * thread))):
            np.testing.assert_array_equal(result, (host + step) * thread)


def test_threads_write_parts_of_one_array(device):
    x = px.zeros((THREADS, 5000), dtype=px.int32)

    def count(thread):
        for step in range(1, 201):
            x[thread] += 1
            assert px.min(x[thread]).item() == step

    in_threads(count)
    assert_same(x, np.full(x.shape, 200, "int32"))


def test_after_fork_the_cpu_works_and_a_gpu_says_to_spawn(device, run_python):
    source = f"""
        import os

        def total(device):
            return px.sum(px.arange(3_000_000, device=device) % 2).item()

        inherited = px.asarray([1, 2], device="cpu") + 1
        assert total("cpu") == total("{device}")
        child = os.fork()
        if child == 0:
            print(total("cpu"), inherited.tolist())
            try:
                print(total("{device}"))
            except px.InvalidState as error:
                print(error)
        else:
            assert os.waitpid(child, 0)[1] == 0
            assert total("{device}") == 1_500_000
    """
    on_cpu, on_device = run_python(source).splitlines()
    assert on_cpu == "1500000 [2, 3]"
    assert ("1500000" if device.accelerator == px.Accelerator.CPU else "spawn") in on_device


def test_a_forked_child_exits_with_its_output_and_status_after_devices_were_listed(device, run_python):
    source = """
        import os, sys

        px.devices()
        child = os.fork()
        if child == 0:
            print("child")
            sys.exit(3)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    """
    assert run_python(source).split() == ["child", "3"]


@pytest.mark.parametrize("start", ["px.devices", "px.default_device"])
def test_fork_while_a_driver_starts(device, run_python, start):
    source = f"""
        import os, signal, sys, threading, time

        thread = threading.Thread(target={start})
        thread.start()
        time.sleep(0.005)
        child = os.fork()
        if child == 0:
            signal.alarm(20)
            sys.exit(px.sum(px.arange(3, device="cpu")).item())
        thread.join()
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), px.default_device())
    """
    assert run_python(source, PHALANX_DEVICE=str(device)) == f"3 {device}"


@pytest.mark.parametrize(
    "work", ["px.exp(px.ones(1_000_000))", "px.ones((400, 400)) @ px.ones((400, 400))"], ids=["fused", "blas"]
)
def test_fork_while_another_thread_computes(work, run_python):
    source = f"""
        import os, signal, threading

        done = threading.Event()

        def compute():
            while not done.is_set():
                px.sum({work}).item()

        px.sum({work}).item()
        thread = threading.Thread(target=compute)
        thread.start()
        statuses = set()
        for _ in range(20):
            child = os.fork()
            if child == 0:
                signal.alarm(20)
                os._exit(px.sum(px.arange(1_000_000) % 2).item() != 500_000)
            statuses.add(os.waitpid(child, 0)[1])
        done.set()
        thread.join()
        print(statuses)
    """
    assert run_python(source, PHALANX_DEVICE="cpu") == "{0}"


@pytest.mark.skipif(sys.platform != "linux", reason="watches /proc")
@pytest.mark.parametrize("call", ["solve(a, a)", "svdvals(a)"])
def test_fork_while_another_thread_loads_openblas(call, run_python):
    source = f"""
        import os, pathlib, signal, sys, threading

        def mapped():
            return pathlib.Path("/proc/self/maps").read_text().count("openblas")

        a = px.eye(512)
        px.eval(a)
        before = mapped()
        thread = threading.Thread(target=lambda: px.linalg.{call})
        thread.start()
        while mapped() == before and thread.is_alive():
            pass
        child = os.fork()
        if child == 0:
            signal.alarm(20)
            sys.exit(px.sum(a @ px.linalg.inv(a)).item() != 512)
        thread.join()
        print(os.waitpid(child, 0)[1])
    """
    for _ in range(4):
        assert run_python(source, PHALANX_DEVICE="cpu") == "0"


@pytest.mark.alone
@pytest.mark.parametrize("seconds", [1, 0.1], ids=["running", "compiling"])
def test_ctrl_c_ends_a_wait(device, seconds):
    if seconds < 1 and device.accelerator not in (px.Accelerator.CUDA, px.Accelerator.ROCM):
        pytest.skip("needs a compile that takes about that long")
    # The timer's thread can send the signal only if the read has released the GIL. The sum takes minutes.
    source = f"""
        import os, signal, threading
        import numpy as np, phalanx as px

        signal.signal(signal.SIGINT, signal.default_int_handler)
        x = px.asarray(np.linspace(0, 1, 10_000_000, dtype="float32"))
        px.max(x).item()
        angles = x[:, None] * x
        endless = px.sum(px.sin(angles) + px.cos(angles) + px.tan(angles))
        threading.Timer({seconds}, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            endless.item()
        except KeyboardInterrupt:
            print("interrupted", flush=True)
    """
    command = [sys.executable, "-c", textwrap.dedent(source)]
    environment = {
        **os.environ,
        "PHALANX_DEVICE": str(device),
        "PHALANX_CACHE_DIR": "off",
        "CUDA_CACHE_DISABLE": "1",
    }
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as child:
        try:
            assert select.select([child.stdout], [], [], 45)[0], "the read did not end"
            assert child.stdout.readline() == "interrupted\n"
        finally:
            child.kill()  # A GPU is still at work, and a normal exit may wait for it.


def test_other_threads_run_during_a_read(device, run_python):
    # With so long a switch interval, a thread loses the GIL only by releasing it.
    source = """
        import sys, threading

        x = px.asarray(np.linspace(0, 1, 1000, dtype="float32"))
        go, ran = threading.Event(), threading.Event()
        thread = threading.Thread(target=lambda: go.wait() and ran.set())
        thread.start()
        sys.setswitchinterval(1000)
        go.set()
        for _ in range(1000):
            if not ran.is_set():
                px.sum(px.sin(x[:, None] * x)).item()
        print(ran.is_set())
    """
    assert run_python(source, PHALANX_DEVICE=str(device)) == "True"
