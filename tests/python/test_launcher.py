"""The `phalanx` command."""

import importlib.util
import json
import os
import shutil
import signal
import time
from pathlib import Path

import pytest

import phalanx as px
from launching import PATIENCE, eventually, finished, launcher, rank_program, started
from ranks.processes import state_of

# Each rank is a script that waits for a child of its own, and prints the process ids of both.
WITH_A_CHILD = "sleep 300 & echo $$ $!; wait"


def pids_of(process, ranks):
    return [int(pid) for _ in range(ranks) for pid in process.stdout.readline().split()]


def all_ended(pids):
    return eventually(lambda: all(state_of(pid) in "ZX" for pid in pids))


@pytest.fixture
def shell(bin_dir):
    return lambda ranks, script, *flags: [*launcher(bin_dir, ranks, *flags), "sh", "-c", script]


def test_version(bin_dir):
    assert finished(bin_dir / "phalanx", "--version").stdout == f"phalanx {px.__version__}\n"


def test_devices_lists_each_device_and_gives_a_reason_where_there_is_none(bin_dir):
    reports = json.loads(finished(bin_dir / "phalanx", "devices", "--json").stdout)["accelerators"]
    assert [report["accelerator"] for report in reports] == [str(each) for each in px.Accelerator]
    listed = [(entry["device"], entry["name"]) for report in reports for entry in report["devices"]]
    assert listed == [(str(device), device.name) for device in px.devices()]

    table = finished(bin_dir / "phalanx", "devices").stdout
    for report in reports:
        assert bool(report["devices"]) != bool(report["reason"])
        assert (report["reason"] or report["devices"][0]["name"]) in table


@pytest.mark.parametrize("place", ["prefix", "active"])
def test_the_command_finds_the_libraries_that_pip_installed(bin_dir, tmp_path, place):
    wgpu = importlib.util.find_spec("wgpu")
    if wgpu is None or px.Accelerator.VULKAN not in px.accelerators():
        pytest.skip("needs the package wgpu and a build with Vulkan")
    (tmp_path / "prefix/bin").mkdir(parents=True)
    command = shutil.copy(bin_dir / "phalanx", tmp_path / "prefix/bin")
    environment = {**os.environ, "PHALANX_WGPU_LIBRARY": "", "VIRTUAL_ENV": str(tmp_path / "active")}

    def finds_library():
        return "PHALANX_WGPU_LIBRARY" not in finished(command, "devices", env=environment).stdout

    if finds_library():
        pytest.skip("the system has a wgpu-native of its own")
    packages = tmp_path / place / "lib/python3.12/site-packages"
    packages.mkdir(parents=True)
    (packages / "wgpu").symlink_to(Path(wgpu.origin).parent)
    assert finds_library()


def test_ranks_get_their_settings(shell):
    script = "echo $PHALANX_RANK $PHALANX_WORLD_SIZE $PHALANX_DEVICE $PHALANX_BUDGET"
    result = finished(*shell(3, script, "--device", "cpu", "--budget", "1.5GiB"))
    assert sorted(result.stdout.splitlines()) == [f"{rank} 3 cpu 1.5GiB" for rank in range(3)]
    assert (result.returncode, result.stderr) == (0, "")


def test_arguments_reach_the_program_as_typed(bin_dir):
    words = ["[a,b]", "two words", "", "--", "-n", "--help", "$HOME", '"*"']
    assert finished(*launcher(bin_dir, 1), "printf", r"%s\n", *words).stdout.splitlines() == words


def test_only_rank_0_reads_the_input(shell):
    result = finished(*shell(2, 'echo "$PHALANX_RANK:$(cat)"'), given="hello")
    assert sorted(result.stdout.split()) == ["0:hello", "1:"]


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        ("", 2, "devices"),
        ("jog", 2, "jog"),
        ("run -- echo", 2, "--ranks is required"),
        ("run -n 0 -- echo", 2, "range"),
        ("run -n two -- echo", 2, "two"),
        ("run -np 2 -- echo", 2, "as in -n 4"),
        ("run -n 0x2 -- echo", 2, "not a number of ranks"),
        ("run -n 2", 2, "no program follows --"),
        ("run -n 2 echo", 2, "-- PROGRAM"),
        ("run -n 2 --fast -- echo", 2, "'--fast' is not an option"),
        ("run -n 2 --budget lots -- echo", 2, "--budget: 'lots' is not a size"),
        ("run -n 2 --budget 1.5 GiB -- echo", 2, "needs quotes, as in --budget '1.5 GiB'"),
        ("run -n 2 --budget 1024 echo", 2, "'echo' is not an option"),
        ("run -n 2 --device abacus -- echo", 2, "abacus"),
        ("run -n 2 -- ./absent", 127, "cannot run './absent': No such file"),
        ("run -n 2 -- ./", 126, "cannot run './'"),
    ],
)
def test_a_bad_command_line_names_the_cause_and_starts_nothing(bin_dir, tmp_path, words, status, cause):
    result = finished(bin_dir / "phalanx", *words.split(), cwd=tmp_path)
    assert (result.returncode, result.stdout) == (status, "")
    assert cause in result.stderr


def test_after_a_failure_the_rest_get_5_seconds_and_the_first_status_counts(shell):
    script = (
        f"case $PHALANX_RANK in 0) sleep 2; echo reported >&2; exit 4;; 1) {WITH_A_CHILD};; 2) exit 3;; esac"
    )
    start = time.monotonic()
    result = finished(*shell(3, script))
    assert time.monotonic() - start >= 5
    assert result.returncode == 3
    assert result.stderr.splitlines() == [
        "phalanx run: rank 2 exited with status 3",
        "reported",
        "phalanx run: stopping rank 1 after 5 s",
    ]
    assert all_ended(result.stdout.split())


def test_elastic_survivors_outlast_the_grace_and_give_the_status(shell):
    result = finished(*shell(2, "[ $PHALANX_RANK = 0 ] || exit 3; sleep 7; echo done", "--elastic"))
    assert (result.returncode, result.stdout) == (0, "done\n")
    assert result.stderr == "phalanx run: rank 1 exited with status 3\n"


@pytest.mark.parametrize(
    ("ends", "status"),
    [
        (["kill -KILL $$", "exit 0", "kill -TERM $$"], 0),
        (["kill -KILL $$", "exit 0", "exit 4"], 4),
        (["ulimit -c 0; kill -ABRT $$", "exit 0"], 128 + signal.SIGABRT),
        (["kill -KILL $$", "exit 4"], 4),
        (["kill -KILL $$", "kill -KILL $$"], 128 + signal.SIGKILL),
        (["exit 0", "kill -TERM $PPID; sleep 300"], 128 + signal.SIGTERM),
    ],
)
def test_an_elastic_job_fails_if_a_survivor_does_or_there_is_none(shell, ends, status):
    cases = " ".join(f"{rank}) {end};;" for rank, end in enumerate(ends))
    assert (
        finished(*shell(len(ends), f"case $PHALANX_RANK in {cases} esac", "--elastic")).returncode == status
    )


@pytest.mark.parametrize(
    ("fate", "flags", "status", "said"),
    [
        ("frozen", [], 0, "stopping evicted rank 1"),
        ("busy", ["--elastic"], 0, "stopping evicted rank 1"),
        ("woken", [], 0, "evicted rank 1 exited with status 3"),
        ("exits", [], 3, "rank 1 exited with status 3"),
        ("exits", ["--elastic"], 0, "rank 1 exited with status 3"),
        ("named", ["--elastic"], 0, "rank 1 exited with status 3"),
    ],
)
def test_a_rank_that_the_others_shrink_away(bin_dir, fate, flags, status, said):
    result = finished(*launcher(bin_dir, 3, "--device", "cpu", *flags), *rank_program("left_out"), fate)
    assert (result.returncode, result.stderr) == (status, f"phalanx run: {said}\n")
    assert all_ended(result.stdout.split())


@pytest.mark.parametrize("closed", [">&- 2>&-", "<&- 2>&-", "<&- >&- 2>&-"])
def test_closed_streams_do_not_cut_the_grace_short(shell, tmp_path, closed):
    words = shell(2, "[ $PHALANX_RANK = 0 ] || exit 3; sleep 0.5; echo unseen && touch survived")
    assert finished("sh", "-c", f'exec "$@" {closed}', "sh", *words, cwd=tmp_path).returncode == 3
    assert (tmp_path / "survived").exists()


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_nothing_outlives_the_launcher(shell, number):
    with started(*shell(2, WITH_A_CHILD)) as process:
        pids = pids_of(process, 2)
        assert len(pids) == 4
        process.send_signal(number)
        assert process.wait(PATIENCE) == (-number if number == signal.SIGKILL else 128 + number)
        assert all_ended(pids)


@pytest.mark.parametrize("name", ["INT", "TERM", "HUP", "USR1"])
def test_signals_reach_every_rank(shell, name):
    number = signal.Signals[f"SIG{name}"]
    words = shell(2, f"trap 'echo caught; exit 0' {name}; {WITH_A_CHILD}")
    # Whatever runs the tests may be ignoring the signal, and the launcher would respect that.
    with started(*words, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as process:
        pids = pids_of(process, 2)
        process.send_signal(number)
        assert process.wait(PATIENCE) == 0
        assert process.stdout.read().split() == ["caught", "caught"]
        assert all_ended(pids)


def test_a_signal_that_the_launcher_ignores_is_ignored_by_its_ranks_and_no_other_is(shell):
    def as_under_nohup():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)

    result = finished(*shell(1, "kill -HUP $PPID $$; echo alive; kill -TERM $$"), preexec_fn=as_under_nohup)
    assert (result.returncode, result.stdout) == (128 + signal.SIGTERM, "alive\n")


def test_suspending_the_launcher_suspends_the_ranks(shell):
    with started(
        *shell(2, WITH_A_CHILD), preexec_fn=lambda: signal.signal(signal.SIGTSTP, signal.SIG_DFL)
    ) as process:
        pids = [*pids_of(process, 2), process.pid]
        process.send_signal(signal.SIGTSTP)
        assert eventually(lambda: all(state_of(pid) == "T" for pid in pids))
        process.send_signal(signal.SIGCONT)
        assert eventually(lambda: all(state_of(pid) == "S" for pid in pids))


def test_a_count_with_leading_zeros_is_decimal(bin_dir):
    result = finished(bin_dir / "phalanx", "run", "-n", "010", "--", "sh", "-c", "echo $PHALANX_WORLD_SIZE")
    assert result.stdout.split() == ["10"] * 10
