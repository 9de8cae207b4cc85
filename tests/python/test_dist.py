"""Collectives between real processes. The programs in ranks/ hold the checks that each rank makes."""

import ast
import math
import pickle
import signal
from pathlib import Path

import pytest

import phalanx as px
from launching import finished, launcher, rank_program
from phalanx.dist import CommunicationOperation
from test_package import declarations, public


@pytest.fixture
def scenario(bin_dir, device):
    """Runs a scenario, and checks the job's status and that the ranks in `passing` came to its end."""

    def run(program, *words, ranks=3, passing=None, status=0, wrapper=()):
        result = finished(
            *launcher(bin_dir, ranks, "--device", device), *wrapper, *rank_program(program), *words
        )
        expected = [f"rank {rank} passed" for rank in passing or range(ranks)]
        assert sorted(result.stdout.splitlines()) == expected, result.stderr
        assert result.returncode == status, result.stderr

    return run


@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_results_agree_with_numpy_to_the_bit(scenario, ranks):
    scenario("values", "everything", ranks=ranks)


@pytest.mark.slow
def test_a_gather_beyond_32_bits(scenario, device):
    if device.kind == "software":
        pytest.skip("takes minutes on a software GPU")
    scenario("values", "beyond_32_bits", ranks=2)


@pytest.mark.parametrize("fault", ["mismatches", "bad_arguments", "small_budget", "forks"])
def test_a_fault_is_a_typed_error_and_the_group_goes_on(scenario, fault):
    scenario("faults", fault)


def test_a_truncated_or_missing_file_on_one_rank(scenario, tmp_path):
    scenario("faults", "bad_files", tmp_path)


@pytest.mark.parametrize("loss", ["killed", "killed_in_a_transfer"])
def test_a_killed_rank_is_named(scenario, loss):
    scenario("losses", loss, passing=[0, 2], status=128 + signal.SIGKILL)


def test_a_death_is_noticed_while_a_script_around_the_rank_lives_on(scenario):
    scenario("losses", "killed", passing=[0, 2], wrapper=["sh", "-c", '"$@" || sleep 2', "sh"])


@pytest.mark.parametrize("loss", ["exits", "never_joins"])
def test_a_rank_that_ends_without_an_error_is_named(scenario, loss):
    scenario("losses", loss, passing=[0, 2])


@pytest.mark.parametrize("loss", ["frozen", "interrupted"])
def test_every_rank_blames_the_same_one_even_if_it_wakes_later(scenario, loss):
    scenario("losses", loss)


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
    for operation in CommunicationOperation:
        assert CommunicationOperation(str(operation)) is operation
        assert operation.name == str(operation).upper()
        assert pickle.loads(pickle.dumps(operation)) is operation
    with pytest.raises(ValueError, match="all_reduce_sum, all_gather_even"):
        CommunicationOperation("gossip")


def test_the_public_names_are_those_of_the_stub():
    stub = declarations(ast.parse(Path(px.dist.__file__).with_suffix(".pyi").read_text()).body)
    assert public(vars(px.dist)) == public(stub)
    for name in ["Group", "Vote"]:
        assert public(vars(getattr(px.dist, name))) == public(declarations(stub[name].body))
