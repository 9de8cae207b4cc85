"""The links between GPUs, on one real card and on the fake ones of tests/support/fake_gpu.

PHALANX_GPU_LINK  "ipc" or "nccl" keeps the tests of a real card to that link.
"""

import ctypes.util
import os
import re
import sys
from dataclasses import dataclass

import pytest

import phalanx as px
from launching import finished, launcher, mpirun, rank_program
from test_gpu_errors import fake  # noqa: F401 (a fixture)

SLOW = pytest.mark.slow
LIBRARIES = {"cuda": "NCCL", "rocm": "RCCL"}
NAMED_DEVICES = os.environ.get("PHALANX_TEST_DEVICES", "")
REAL = [name for name in LIBRARIES if name in (NAMED_DEVICES or LIBRARIES)]
LINKS = [link for link in ("ipc", "nccl") if os.environ.get("PHALANX_GPU_LINK", link) == link]


@dataclass(frozen=True)
class Rig:
    vendor: str
    link: str
    is_fake: bool = True

    def __str__(self):
        return f"{'fake-' * self.is_fake}{self.vendor}-{self.link}"


def rigs(*quick, links=("ipc", "nccl"), real=True):
    """Of the fake ones, only those with CUDA and a link in `quick` run without --full."""
    fakes = [Rig(vendor, link) for vendor in LIBRARIES for link in links]
    cases = [
        pytest.param(rig, marks=() if rig.vendor == "cuda" and rig.link in quick else SLOW) for rig in fakes
    ]
    cases += [Rig(vendor, link, is_fake=False) for vendor in REAL for link in LINKS if real]
    return pytest.mark.parametrize("rig", cases, ids=str)


@pytest.fixture
def environment(request, rig, tmp_path):
    """Fake cards choose their link by themselves. The one real card has to be told."""
    if px.Accelerator(rig.vendor) not in px.accelerators():
        pytest.skip(f"{rig.vendor} is not in this build")
    if rig.is_fake:
        variables = request.getfixturevalue("fake")
        return {
            **variables,
            **dict.fromkeys(
                ["PHALANX_NCCL_LIBRARY", "PHALANX_RCCL_LIBRARY"], variables["PHALANX_HIP_LIBRARY"]
            ),
            "PHALANX_GPU_LINK": "auto",
            "FAKE_GPU_FOLDER": str(tmp_path),
            "FAKE_GPU_CARDS": "aaaa" if rig.link == "ipc" else "abcd",
        }
    try:
        px.Device(rig.vendor)
    except px.NoAccelerator as error:
        if NAMED_DEVICES:
            raise
        pytest.skip(f"{rig.vendor} is not available: {error}")
    library = LIBRARIES[rig.vendor]
    is_installed = f"PHALANX_{library}_LIBRARY" in os.environ or ctypes.util.find_library(library.lower())
    if rig.link == "nccl" and not is_installed and "PHALANX_GPU_LINK" not in os.environ:
        pytest.skip(f"{library} is not installed")
    return {"PHALANX_GPU_LINK": rig.link}


@pytest.fixture
def job(bin_dir, rig, environment):
    """Runs a scenario of ranks/gpu_links.py, and checks that the ranks in `passing` came to its end."""

    def run(scenario, *words, ranks, passing=None, start=None, **variables):
        name = "device IPC" if rig.link == "ipc" else LIBRARIES[rig.vendor]
        flags = ["--device", f"{rig.vendor}:0", *(["--elastic"] if passing else [])]
        start = start or launcher(bin_dir, ranks, *flags)
        program = [*rank_program("gpu_links"), scenario, name, *words]
        result = finished(*start, *program, env={**os.environ, **environment, **variables}, patience=280)
        passed = sorted(map(int, re.findall(r"^rank (\d+) passed$", result.stdout, re.MULTILINE)))
        assert passed == list(passing or range(ranks)), result.stdout + result.stderr
        assert result.returncode == 0, result.stderr
        return result.stderr

    return run


@rigs("ipc", "nccl")
def test_every_call_goes_over_the_link(job):
    job("every_call", ranks=3)


@rigs()
def test_arrays_that_are_larger_than_the_largest_depot(job):
    job("many_steps", ranks=2)


@rigs()
def test_layouts_dtypes_and_reductions(job):
    job("layouts_and_dtypes", ranks=3)


@rigs("ipc")
def test_a_depot_counts_against_the_budget(job):
    job("no_room_for_a_depot", ranks=2)


@rigs("nccl")
def test_a_rank_that_is_killed_in_a_sum_is_named(job):
    job("lost", "killed", "sum", ranks=3, passing=[0, 2])


@rigs()
@pytest.mark.parametrize(("how", "call"), [("killed", "send"), ("frozen", "sum"), ("frozen", "send")])
def test_a_rank_that_is_lost_in_a_transfer_is_named(job, how, call):
    job("lost", how, call, ranks=3, passing=[0, 2])


@rigs("nccl", links=["nccl"], real=False)
@pytest.mark.parametrize(
    ("call", "ranks"),
    [("send", 2), ("receive", 2), ("ring", 2), ("ring", 4), pytest.param("sum", 3, marks=SLOW)],
)
def test_a_rank_is_named_though_its_link_fails_long_before_it_has_ended(job, call, ranks):
    job("slow_death", call, ranks=ranks, passing=[rank for rank in range(ranks) if rank != 1])


@rigs("nccl", links=["nccl"], real=False)
def test_the_cards_and_the_setting_choose_the_link(job):
    job("choices", ranks=3, FAKE_GPU_CARDS="aab")


@rigs(links=["ipc"], real=False)
def test_the_host_steps_in_for_a_driver_that_cannot_share_unless_ipc_is_forced(job, rig):
    calls = {"cuda": ["cuIpcGetMemHandle", "cuIpcOpenMemHandle_v2"], "rocm": ["hipIpcOpenMemHandle"]}
    for call in calls[rig.vendor]:
        job("refusals", "FAKE_GPU_FAIL", f"{call}=801", ranks=2)


@rigs(links=["nccl"], real=False)
def test_the_host_steps_in_for_a_missing_or_old_library_unless_it_is_forced(job, rig):
    job("refusals", f"PHALANX_{LIBRARIES[rig.vendor]}_LIBRARY", "/no/such/library", ranks=2)
    job("refusals", "FAKE_GPU_NCCL_RELEASE", "21700", ranks=2)


@rigs(links=["nccl"], real=False)
def test_a_group_outlives_errors_and_stalls_of_the_library(job):
    job("library_errors", ranks=2)


@rigs("nccl", links=["nccl"], real=False)
def test_a_rank_that_fails_in_a_send_does_not_break_the_link_under_its_peer(job):
    job("late_abort", ranks=2)


@pytest.mark.parametrize("rig", [Rig("cuda", "nccl")], ids=str)
def test_a_phase_blames_the_rank_whose_link_failed(job):
    job("mixed_links_in_a_phase", ranks=4, FAKE_GPU_CARDS="aabc")


@rigs("nccl", links=["nccl"])
def test_the_exit_waits_for_aborts(job):
    assert "skipped" not in job("drop_groups_last", ranks=3, FAKE_GPU_ABORT_MS="300")


@rigs(links=["nccl"], real=False)
def test_the_exit_waits_for_aborts_that_a_busy_host_makes_slow(job):
    assert "skipped" not in job("drop_groups_last", ranks=2, FAKE_GPU_ABORT_MS="7000")


IN_A_WORKER = """
import os, runpy, sys, threading, time
del sys.argv[:2]
sys.path.insert(0, os.path.dirname(sys.argv[0]))
worker = threading.Thread(target=runpy.run_path, args=[sys.argv[0]])
worker.start()
worker.join()
time.sleep(1.3)
"""


@rigs("nccl", links=["nccl"], real=False)
def test_the_exit_waits_for_aborts_though_a_worker_imported_the_package(job, rig, bin_dir):
    start = [*launcher(bin_dir, 2, "--device", f"{rig.vendor}:0"), sys.executable, "-c", IN_A_WORKER]
    assert "skipped" not in job("drop_groups_last", ranks=2, start=start, FAKE_GPU_ABORT_MS="2000")


@SLOW
@pytest.mark.parametrize("transport", ["shm", "mpi"])
@pytest.mark.parametrize("rig", [Rig("cuda", "nccl")], ids=str)
def test_a_job_ends_well_though_an_abort_never_does(job, transport):
    if transport == "mpi" and mpirun() is None:
        pytest.skip("there is no mpirun")
    start = [*mpirun(), "-n", 2, "env", "PHALANX_DEVICE=cuda:0"] if transport == "mpi" else None
    errors = job("drop_groups_last", ranks=2, start=start, FAKE_GPU_ABORT_MS="1000000")
    assert errors.count("the abort of a communicator did not end within 30 s") == 2
