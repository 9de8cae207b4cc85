"""Kills or freezes a random rank at a random moment of tests/dist/chaos/rank.cpp, and compares what all saw.

PHALANX_CHAOS_SEEDS  the seeds of the slow test, such as "17:18" to repeat one. The default is "0:500".
"""

import contextlib
import os
import random
import signal
import tempfile
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from launching import launcher, started
from ranks.processes import state_of

# A frozen rank stays so, is woken once it is evicted, or is woken at about the time that the others decide.
FAULTS = ["kill", "freeze", "kill", "wake", "pause"]
FREEZE_TIMEOUT = 0.15
# A death must be noticed without the help of a timeout.
KILL_TIMEOUT = 20
HANG = 60


def ranks_in(text):
    return [int(rank) for rank in text.split(",")]


class Job:
    """The running ranks, and what they have announced."""

    def __init__(self, process, size):
        self.process = process
        self.pids = {}
        self.members = list(range(size))
        self.evicted = set()
        self.deadlocked = False
        self.wait_until(lambda: len(self.pids) == size)

    def wait_until(self, condition):
        while not condition():
            line = self.process.stdout.readline()
            assert line, "the job hung or ended early"
            rank, event, *rest = line.split()
            assert event != "error", line
            if event == "ready":
                self.pids[int(rank)] = int(rest[0])
            elif event == "left":
                self.members = min(self.members, ranks_in(rest[0]), key=len)
            elif event == "evicted":
                self.evicted.add(int(rank))
            elif event == "minority":
                self.deadlocked |= len(ranks_in(rest[0])) == 2

    def signal(self, rank, number):
        # The launcher reaps no rank before it ends, so until then the id is that rank's.
        if self.process.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pids[rank], number)

    def inflict(self, fault, victim, rng):
        time.sleep(rng.uniform(0, 0.05))
        self.signal(victim, signal.SIGKILL if fault == "kill" else signal.SIGSTOP)
        if fault == "pause":
            time.sleep(FREEZE_TIMEOUT * rng.uniform(0.8, 2.6))
            self.signal(victim, signal.SIGCONT)
            return
        self.wait_until(lambda: victim not in self.members or self.deadlocked)
        if victim in self.members:
            # On a busy machine honest ranks are evicted too, and one of the last two is no majority.
            self.signal(victim, signal.SIGKILL)
            self.wait_until(lambda: victim not in self.members)
        elif fault == "wake":
            self.signal(victim, signal.SIGCONT)
            self.wait_until(lambda: victim in self.evicted)


def check_agreement(logs):
    """Returns the ranks that finished. An epoch is the life of one group."""
    endings = defaultdict(dict)
    completed = defaultdict(lambda: defaultdict(set))
    for rank, lines in logs.items():
        for line in lines:
            event, *rest = line.split()
            assert event != "error", f"rank {rank}: {line}"
            if event == "done":
                completed[int(rest[0])][tuple(rest[1:])].add(rank)
            elif event in ("shrunk", "finished"):
                endings[int(rest[0])][rank] = (event, rest[1])

    for epoch, by_rank in endings.items():
        assert len(set(by_rank.values())) == 1, f"epoch {epoch} ended in different ways: {by_rank}"
        assert all(rank in ranks_in(members) for rank, (_, members) in by_rank.items()), by_rank
        for (step, members, what), ranks in completed[epoch].items():
            missing = (set(ranks_in(members)) & by_rank.keys()) - ranks
            assert not missing, f"{what} {epoch}/{step} of {members} completed on {ranks}, not on {missing}"

    last = endings[max(endings)]
    event, members = next(iter(last.values()))
    assert (event, sorted(last)) == ("finished", ranks_in(members)), last
    return sorted(last)


def run_once(bin_dir, seed, folder):
    rng = random.Random(seed)
    fault, size = FAULTS[seed % len(FAULTS)], rng.randint(3, 5)
    victim = rng.randrange(size)
    timeout = KILL_TIMEOUT if fault == "kill" else FREEZE_TIMEOUT
    scratch = folder / "scratch"
    scratch.mkdir()
    words = [
        *launcher(bin_dir, size, "--elastic", "--device", "cpu"),
        bin_dir / "chaos_rank",
        seed,
        timeout,
        folder,
    ]
    with started(*words, cwd=scratch, env={**os.environ, "TMPDIR": str(scratch)}) as process:
        watchdog = threading.Timer(HANG, process.kill)
        watchdog.start()
        try:
            job = Job(process, size)
            job.inflict(fault, victim, rng)
            process.send_signal(signal.SIGUSR1)
            # The streams close only when every process of the job has ended.
            _, errors = process.communicate(timeout=2 * HANG)
        except AssertionError as error:
            process.kill()
            raise AssertionError(f"{error}\n{process.communicate()[1]}") from error
        finally:
            watchdog.cancel()

    assert process.returncode == 0, errors
    assert errors.count("by signal") == errors.count(f"rank {victim} was ended by signal 9"), errors
    assert all(state_of(pid) == "X" for pid in job.pids.values())
    assert not [*scratch.iterdir(), *Path("/dev/shm").glob("*phalanx*")]
    logs = {rank: (folder / str(rank)).read_text().splitlines() for rank in range(size)}
    finishers = check_agreement(logs)
    assert fault == "pause" or victim not in finishers
    if fault == "kill":
        assert len(finishers) == size - 1
        assert not [
            line for lines in logs.values() for line in lines if line.startswith(("timeout", "minority"))
        ]


def failure_of(bin_dir, seed):
    with tempfile.TemporaryDirectory() as folder:
        try:
            run_once(bin_dir, seed, Path(folder))
        except AssertionError as error:
            logs = sorted(Path(folder).glob("[0-9]"))
            ends = [f"  rank {log.name}: {log.read_text().splitlines()[-4:]}" for log in logs]
            return "\n".join([f"seed {seed} ({FAULTS[seed % len(FAULTS)]}): {error}", *ends])
    return None


def check_seeds(bin_dir, seeds):
    with ThreadPoolExecutor(min(8, max(2, len(os.sched_getaffinity(0)) // 2))) as pool:
        failures = list(filter(None, pool.map(lambda seed: failure_of(bin_dir, seed), seeds)))
    assert not failures, "\n".join([f"{len(failures)} of {len(seeds)} runs failed", *failures[:8]])


def test_a_few_random_faults(bin_dir):
    check_seeds(bin_dir, range(500, 510))


@pytest.mark.slow
def test_many_random_faults(bin_dir):
    check_seeds(bin_dir, range(*map(int, os.environ.get("PHALANX_CHAOS_SEEDS", "0:500").split(":"))))
