"""What only the MPI transport has: its plug-in, its neighbours in the process, and the end of a job.

test_dist.py holds the collectives, and launching.py the variables that choose the MPI.
"""

import re
import sys

import pytest

from launching import LAUNCHERS, ULFM, finished, mpirun, rank_program

SLOW = pytest.mark.slow
pytestmark = pytest.mark.skipif("mpi" not in LAUNCHERS or mpirun() is None, reason="needs an mpirun")

INIT = """
import phalanx as px
try:
    px.dist.init()
except px.InvalidState as error:
    print(error)
"""


def run(*scenario, ranks=2, passing=None):
    """Checks that the ranks in `passing` came to the end, and gives the job's status."""
    result = finished(
        *mpirun(), "-n", ranks, "env", "PHALANX_DEVICE=cpu", *rank_program("mpi_only"), *scenario
    )
    passed = sorted(map(int, re.findall(r"^rank (\d+) passed$", result.stdout, re.MULTILINE)))
    assert passed == list(range(ranks) if passing is None else passing), result.stdout + result.stderr
    return result.returncode


@pytest.mark.parametrize("level", ["single", pytest.param("multiple", marks=SLOW)])
def test_it_works_beside_an_mpi_that_the_program_started(level):
    pytest.importorskip("mpi4py")
    assert run("program_starts_mpi", level) == 0


def test_the_program_may_use_and_finalize_the_mpi_that_init_started():
    pytest.importorskip("mpi4py")
    assert run("program_comes_second_and_finalizes") == 0


@SLOW
@pytest.mark.parametrize("scenario", ["groups_in_threads", "a_fork_exits", "joins_late", "waits_for_long"])
def test_a_job_ends_well(scenario):
    assert run(scenario) == 0


def test_a_rank_that_exits_is_named_on_any_mpi_and_the_job_ends_well():
    assert run("leaves", 0, ranks=3, passing=[0, 2]) == 0


@SLOW
def test_the_others_can_report_a_rank_that_fails_before_the_job_does():
    assert run("leaves", 3, ranks=3, passing=[0, 2]) != 0


@SLOW
@pytest.mark.skipif(ULFM, reason="a fault-tolerant launcher lets the others go on")
def test_a_failed_rank_ends_a_job_whose_other_ranks_make_no_call():
    assert run("fails_while_the_others_compute", passing=[]) != 0


@SLOW
def test_a_group_shrinks_past_a_frozen_rank_which_does_not_keep_the_job_from_ending():
    assert run("never_wakes", ranks=3, passing=[0, 2]) == 0


@SLOW
def test_nor_does_it_hold_up_the_finalize_of_mpi4py():
    pytest.importorskip("mpi4py")
    assert run("never_wakes_beside_mpi4py", ranks=3, passing=[0, 2]) == 0


@SLOW
def test_an_evicted_rank_that_wakes_and_fails_does_not_end_the_job():
    assert run("wakes_evicted", ranks=3, passing=[0, 2]) == 0


def test_a_missing_plug_in_names_the_launcher_and_the_way_out(run_python, tmp_path):
    variables = {"PMI_SIZE": "2", "PMI_RANK": "0", "PHALANX_MPI_LIBRARY": str(tmp_path / "none.so")}
    assert re.search(r"PMI_SIZE .* one of 2 ranks.*none\.so.*mpicxx", run_python(INIT, **variables))


@SLOW
def test_a_rank_that_its_mpi_finds_alone_is_refused():
    claims = ["OMPI_COMM_WORLD_SIZE=2", "OMPI_COMM_WORLD_RANK=0"]
    result = finished(*mpirun(), "-n", 1, "env", *claims, sys.executable, "-c", INIT)
    # MPICH is refused before it starts, since it would end the process.
    cause = "(finds it alone|uses MPICH)"
    assert re.search(rf"OMPI_COMM_WORLD_SIZE .* {cause}.*mpicxx", result.stdout), result.stderr
    assert result.returncode == 0
