"""PHALANX_TRACE."""

import json
import os
import sys
import textwrap
from pathlib import Path

import pytest

import phalanx as px
from launching import finished, launcher

START = """
import os, sys
import numpy as np
import phalanx as px

def work(rounds=1):
    for _ in range(rounds):
        assert px.sum(px.asarray(np.ones(8, np.float32)) + 1).item() == 16
"""


def events(path):
    return json.loads(path.read_text(encoding="utf-8"))["traceEvents"]


def slices(path, category):
    return [event for event in events(path) if event.get("cat") == category]


def process_of(path):
    (named,) = (event for event in events(path) if event["name"] == "process_name")
    assert {event["pid"] for event in events(path)} == {named["pid"]}
    return named["pid"], named["args"]["name"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.json"


@pytest.fixture
def trace(path):
    """Runs source text under a trace."""

    def run(source, device="cpu", *, to=path, before=(), status=0):
        settings = {"PHALANX_TRACE": str(to), "PHALANX_DEVICE": str(device), "PHALANX_CACHE_DIR": "off"}
        program = START + textwrap.dedent(source)
        result = finished(
            *before, sys.executable, "-c", program, env={**os.environ, **settings}, cwd=path.parent
        )
        assert result.returncode == status, result.stderr
        return result

    return run


def test_kernels_compiles_copies_and_memory(device, trace, path):
    source = """
        device = px.default_device()
        device.memory.set_budget(2**26)
        x = px.asarray(np.ones((64, 64), np.float32))
        np.asarray(px.sort(x @ x + 1))
        counters = device.counters()
        print(counters.kernels_launched, counters.kernels_compiled)
    """
    launched, compiled = map(int, trace(source, device).stdout.split())
    kernels = slices(path, "kernel")
    assert len(kernels) == launched
    assert {event["args"]["device"] for event in kernels} == {str(device)}
    assert all(event["dur"] > 0 and event["name"] for event in kernels)
    # Vulkan and Metal also compile a kernel that tries the driver.
    assert compiled <= len(slices(path, "compile")) <= compiled + 1
    copies = {(event["name"], event["args"]["bytes"]) for event in slices(path, "copy")}
    assert {("upload", 64 * 64 * 4), ("download", 64 * 64 * 4)} <= copies

    counts = [event["args"] for event in slices(path, "memory") if event["name"] == f"{device} memory"]
    assert all(count["used"] <= count["reserved"] for count in counts)
    assert any(count["used"] >= 2 * 64 * 64 * 4 and count["budget"] == 2**26 for count in counts)

    tracks = {event["tid"]: event["args"]["name"] for event in events(path) if event["name"] == "thread_name"}
    is_timed = device.accelerator in {px.Accelerator.CUDA, px.Accelerator.ROCM}
    assert {tracks[event["tid"]] for event in kernels} == {str(device) if is_timed else "thread 0"}


def test_replays_and_spills(device, trace, path):
    spills = device.accelerator != px.Accelerator.CPU
    source = f"""
        arrays = [px.asarray(np.ones(2**20, np.float32))]
        graph = px.capture(lambda x: x[:8] + 1, arrays[0][:8])
        for _ in range(3):
            px.eval(graph(arrays[0][:8]))
        del graph
        if {spills}:
            px.default_device().memory.set_budget(2**24)
            px.default_device().memory.set_spill(2**26)
            arrays += [px.asarray(np.ones(2**20, np.float32)) for _ in range(6)]
            assert px.sum(arrays[0]).item() == 2**20
    """
    trace(source, device)
    assert len(slices(path, "replay")) == 3
    if spills:
        copies = {(event["name"], event["args"]["bytes"]) for event in slices(path, "copy")}
        assert {("spill", 2**22), ("restore", 2**22)} <= copies
        assert max(event["args"]["spilled"] for event in slices(path, "memory")) >= 2**22


def test_each_rank_has_a_file(trace, path, bin_dir):
    trace("px.dist.init().all_reduce_sum(px.ones(4))", before=launcher(bin_dir, 2))
    assert sorted(file.name for file in path.parent.iterdir()) == ["run.0.json", "run.1.json"]
    for rank in range(2):
        own = path.with_name(f"run.{rank}.json")
        assert process_of(own)[1] == f"rank {rank}"
        assert "all_reduce_sum" in [event["name"] for event in slices(own, "collective")]


def test_each_thread_has_a_track(trace, path):
    source = """
        import threading
        threads = [threading.Thread(target=work, args=(200,)) for _ in range(4)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    """
    trace(source)
    tracks = [event["tid"] for event in slices(path, "copy") if event["name"] == "upload"]
    assert sum(tracks.count(track) >= 200 for track in set(tracks)) == 4


@pytest.mark.parametrize(
    ("ending", "status", "least"),
    [("sys.exit(3)", 3, 1000), ("raise KeyError", 1, 1000), ("os.kill(os.getpid(), 9)", -9, 500)],
)
def test_the_file_is_valid_however_the_program_ends(trace, path, ending, status, least):
    path.write_text("older and longer " * 200_000)
    trace(f"work(1000); {ending}", status=status)
    assert len(slices(path, "kernel")) >= least


def test_a_compile_that_fails_says_so(device, trace, path):
    language = {"cuda": "CUDA", "rocm": "HIP", "vulkan": "WGSL", "metal": "WGSL"}.get(str(device.accelerator))
    if language is None:
        pytest.skip(f"{device} takes no vendor's source")
    source = f"""
        from phalanx.kernels import Language, SourceKernel
        SourceKernel(Language.{language}, "broken", "?").launch(px.ones(1), groups=1)
    """
    assert "CompileFailed" in trace(source, device, status=1).stderr
    assert [event["name"] for event in slices(path, "compile") if "failed" in event["args"]] == ["broken"]


@pytest.mark.parametrize("name", ["missing/run.json", ".", "pipe", "/dev/full"])
def test_a_file_that_cannot_be_written_is_one_warning(trace, path, name):
    if name == "/dev/full" and not Path(name).exists():
        pytest.skip("there is no /dev/full")
    os.mkfifo(path.parent / "pipe")
    (warning,) = trace("work(1000)", to=name).stderr.splitlines()
    assert f"PHALANX_TRACE: cannot write '{name}'" in warning


def test_a_file_that_can_grow_no_more_stays_valid(trace, path):
    source = """
        import resource, signal
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
        work(1000)
    """
    assert len(trace(source).stderr.splitlines()) == 1
    assert 0 < len(slices(path, "kernel")) < 1000


@pytest.mark.parametrize("earlier", [0, 5])
def test_children_leave_the_file_of_their_parent_alone(trace, path, earlier):
    source = f"""
        import subprocess
        work({earlier})
        for leave in (sys.exit, os._exit):
            if (child := os.fork()) == 0:
                work(20)
                leave(0)
            assert os.waitpid(child, 0)[1] == 0
        work(1)
        subprocess.run([sys.executable, "-c", {START + "work(20)"!r}], check=True)
        work(1)
        print(os.getpid(), px.default_device().counters().kernels_launched)
    """
    parent, launched = map(int, trace(source).stdout.split())
    assert process_of(path) == (parent, "phalanx")
    assert len(slices(path, "kernel")) == launched
    children = set(path.parent.iterdir()) - {path}
    assert len(children) == 3
    for own in children:
        assert own.name == f"run.{process_of(own)[0]}.json"
        assert len(slices(own, "kernel")) >= 20
