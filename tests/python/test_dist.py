"""Collectives between real processes. The programs in ranks/ hold the checks that each rank makes.

launching.py lists the variables that choose how the ranks are started.
"""

import json
import math
import pickle
import re

import pytest

import phalanx as px
from launching import LAUNCHERS, ULFM, finished, launcher, mpirun, rank_program
from phalanx.dist import CommunicationOperation

SLOW = pytest.mark.slow


def quick(values, *chosen):
    """The values as parameters, of which only the chosen run without --full."""
    return [pytest.param(value, marks=() if value in chosen else SLOW) for value in values]


def jobs(**chosen):
    """Every launcher with every number of ranks. Only the chosen numbers of each run without --full."""
    return [
        pytest.param(name, ranks, marks=() if ranks in chosen.get(name, ()) else SLOW)
        for name in LAUNCHERS
        for ranks in [1, 2, 3, 4, 7]
    ]


@pytest.fixture(params=LAUNCHERS)
def transport(request):
    if request.param == "mpi" and mpirun() is None:
        pytest.skip("there is no mpirun")
    return request.param


@pytest.fixture
def job(bin_dir, device, transport):
    """Runs a rank program, and checks the job's status and that the ranks in `passing` came to its end."""

    def run(program, *words, ranks, passing=None, status=0, wrapper=(), flags=()):
        start = {
            "shm": lambda: launcher(bin_dir, ranks, "--device", device, *flags),
            "mpi": lambda: [*mpirun(), "-n", ranks, "env", f"PHALANX_DEVICE={device}"],
        }[transport]()
        result = finished(*start, *wrapper, *rank_program(program), *words, patience=280)
        passed = re.findall(r"^rank (\d+) passed$", result.stdout, re.MULTILINE)
        assert sorted(map(int, passed)) == list(passing or range(ranks)), result.stdout + result.stderr
        assert status in (None, result.returncode), result.stderr

    return run


@pytest.fixture
def thorough(request, device):
    """For tests that need many kernels, which a software GPU is slow to compile."""
    if device.kind == "software" and not request.config.getoption("--full"):
        pytest.skip("slow on a software GPU: runs with --full")


@pytest.fixture
def loss(job, transport, tmp_path, thorough):
    """Runs a scenario of losses.py, in which the ranks in `gone` do not come to the end."""

    def run(name, ranks=3, gone=(), under_mpi=ULFM, **options):
        if transport == "mpi" and not under_mpi:
            pytest.skip("needs a fault-tolerant MPI and PHALANX_TEST_ULFM=1")
        passing = [rank for rank in range(ranks) if rank not in gone]
        # The status of a job that lost a rank is each mpirun's own affair.
        status = 0 if transport == "shm" else None
        flags = ["--elastic"] if gone else []
        job("losses", name, tmp_path, ranks=ranks, passing=passing, status=status, flags=flags, **options)

    return run


@pytest.fixture
def only_shm(transport):
    if transport != "shm":
        pytest.skip("is about `phalanx run` and shared memory")


@pytest.mark.usefixtures("thorough")
@pytest.mark.parametrize(("transport", "ranks"), jobs(shm=[3]), indirect=["transport"])
def test_results_agree_with_numpy_to_the_bit(job, ranks):
    job("suite", "values", ranks=ranks)


@pytest.mark.usefixtures("thorough", "only_shm")
def test_large_arrays_also_pass_through_the_slots(job, device, monkeypatch):
    if str(device.accelerator) != "cpu":
        pytest.skip("only arrays on the CPU are ever read in place")
    monkeypatch.setenv("PHALANX_DIRECT_READS", "off")
    job("suite", "values", ranks=2)


@pytest.mark.usefixtures("thorough")
@pytest.mark.parametrize(("transport", "ranks"), jobs(shm=[1, 4], mpi=[3]), indirect=["transport"])
def test_faults_phases_subgroups_and_manifests(job, ranks):
    job("suite", "faults", "phases", "subgroups", "manifests", ranks=ranks)


def test_a_sample_of_every_call(job, device):
    names = ["small_and_large", "messages"]
    if device.kind != "software":
        names += ["odd_shapes", "exchanges", "random_programs"]
    job("suite", *[f"values.{name}" for name in names], "faults.failed_messages", ranks=2)


def test_calls_that_have_broken_other_libraries(job):
    job("suite", "edge_cases", ranks=4)


@SLOW
@pytest.mark.parametrize(("name", "ranks"), [("gather_beyond_32_bits", 2), ("ring_of_256_mib", 3)])
def test_huge_arrays(job, device, name, ranks):
    if device.kind == "software":
        pytest.skip("takes minutes on a software GPU")
    job("suite", f"huge.{name}", ranks=ranks)


@pytest.mark.parametrize("ranks", quick([3, 4, 7], 3))
@pytest.mark.parametrize("name", ["killed", "killed_in_a_transfer", "killed_in_a_phase"])
def test_a_killed_rank_is_named_and_the_rest_go_on(loss, name, ranks):
    loss(name, ranks, gone=[1])


@pytest.mark.parametrize("ranks", quick([3, 7]))
def test_a_group_shrinks_twice(loss, ranks):
    loss("killed_one_after_another", ranks, gone=[0, 1])


@pytest.mark.usefixtures("only_shm")
def test_a_death_is_noticed_while_a_script_around_the_rank_lives_on(loss):
    loss("killed", gone=[1], wrapper=["sh", "-c", '"$@" || sleep 2', "sh"])


def test_a_rank_that_ends_without_an_error_is_named(loss):
    loss("exits", gone=[1])


@pytest.mark.usefixtures("only_shm")
def test_a_rank_that_never_joins_is_named(loss):
    loss("never_joins", gone=[1])


@pytest.mark.parametrize("name", ["frozen", "interrupted"])
def test_every_rank_blames_the_same_one_even_if_it_wakes_later(loss, name):
    loss(name, under_mpi=True)


@pytest.mark.parametrize("ranks", quick([3, 4, 7], 3))
def test_a_rank_that_was_shrunk_away_is_evicted(loss, ranks):
    loss("evicted", ranks)


def test_a_minority_cannot_shrink_but_may_try_again(loss):
    loss("a_minority_cannot_shrink")


@pytest.mark.usefixtures("only_shm")
def test_nobody_waits_for_a_rank_that_shrinks(loss):
    loss("a_rank_shrinks_while_others_wait")


def test_alone_it_is_a_group_of_one(device):
    world = px.dist.init(transport="shm")
    assert (world.rank, world.size, world.members, world.timeout) == (0, 1, [0], 600)
    assert world.all_reduce_sum(px.arange(3)).tolist() == [0, 1, 2]
    world.timeout = math.inf
    assert world.agree(False, "why").failures == {0: "why"}


@pytest.mark.parametrize("timeout", [0, -1, math.nan])
def test_a_timeout_must_be_positive(timeout):
    with pytest.raises(ValueError, match="positive number of seconds"):
        px.dist.init(timeout)
    with pytest.raises(ValueError, match="positive number of seconds"):
        px.dist.init().timeout = timeout


def test_an_unknown_transport_lists_the_known_ones():
    with pytest.raises(ValueError, match=r"'pigeon' is not a transport.*shm"):
        px.dist.init(transport="pigeon")


@pytest.mark.parametrize("variable", ["OMPI_COMM_WORLD_SIZE", "PHALANX_WORLD_SIZE", "PHALANX_JOB_FD"])
def test_a_rank_that_cannot_reach_its_job_does_not_run_alone(run_python, variable):
    source = """
        try:
            px.dist.init()
        except px.InvalidState as error:
            print(error)
    """
    assert variable in run_python(source, **{variable: "99"})


def test_operations_are_ordered_and_spelled_as_text():
    names = [str(operation) for operation in sorted(set(CommunicationOperation))]
    assert names == [
        "all_reduce_sum",
        "all_gather_even",
        "all_gather_uneven",
        "variable_all_to_all",
        "send_receive",
        "broadcast",
        "barrier",
        "failure_agreement",
    ]
    assert json.loads(json.dumps(list(CommunicationOperation))) == names
    assert json.dumps({CommunicationOperation.BARRIER: 1}) == '{"barrier": 1}'
    for position, operation in enumerate(CommunicationOperation):
        assert operation.value == position
        assert CommunicationOperation(position) is operation
        assert CommunicationOperation(f" {operation.name} ") is operation
        assert CommunicationOperation(str(operation)) is operation
        assert operation.name == str(operation).upper()
        assert pickle.loads(pickle.dumps(operation)) is operation
    with pytest.raises(ValueError, match="all_reduce_sum, all_gather_even"):
        CommunicationOperation("gossip")


def test_a_phase_is_entered_once_at_a_time_and_may_be_used_again():
    phase = px.dist.init().phase("load")
    with pytest.raises(px.InvalidState, match="has not begun"):
        phase.__exit__(None, None, None)
    for _ in range(2):
        with phase, pytest.raises(px.InvalidState, match="has begun already"):
            phase.__enter__()
