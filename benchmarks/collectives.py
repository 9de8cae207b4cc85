"""Times Phalanx's collectives on one host beside MPI's and Gloo's, against their targets."""

import argparse
import importlib.util
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from report import aligned, cell

SOURCES = Path(__file__).parent / "collectives_ranks"
OPERATIONS = ["all_reduce", "gather", "all_to_all"]
KIB, MIB = 1 << 10, 1 << 20
SMALL = [8, 64, 512, 4 * KIB]
LARGE = [256 * KIB, MIB, 4 * MIB, 16 * MIB, 64 * MIB]
WAIT_MS = 1000

# Microseconds, by case and then by library.
Samples = defaultdict[str, defaultdict[str, list[float]]]


@dataclass
class Library:
    name: str
    launcher: list[str]
    program: list[str]
    # Options for more ranks than cores. None for a library that only spins.
    crowded: list[str] | None = None


@dataclass
class Row:
    title: str
    times: dict[str, float]
    # The most that Phalanx may take, given the time of the fastest peer.
    limit: Callable[[float], float]


def phalanx_running(bin_dir: Path, name: str, *program: str | Path) -> Library:
    launcher = [str(bin_dir / "phalanx"), "run", "--device", "cpu"]
    return Library(name, launcher, ["--", *map(str, program)], crowded=[])


def compile_mpi(prefix: Path, program: Path) -> Library:
    mpirun = str(prefix / "bin/mpirun")
    words = subprocess.run([mpirun, "--version"], capture_output=True, text=True, check=True).stdout.split()
    version = next(word for word in words if word[0].isdigit())
    compiler = os.environ.get("CXX", "c++")
    flags = [
        "-std=c++20",
        "-O2",
        "-DOMPI_SKIP_MPICXX",
        "-DMPICH_SKIP_MPICXX",
        f"-Wl,-rpath,{prefix.resolve()}/lib",
    ]
    subprocess.run(
        [str(prefix / "bin/mpicc"), *flags, str(SOURCES / "with_mpi.cpp"), "-o", str(program)],
        env={**os.environ, "OMPI_CC": compiler, "MPICH_CC": compiler},
        check=True,
    )
    if "HYDRA" in words:
        return Library(f"MPICH {version}", [mpirun], [str(program)])
    # The ranks pin themselves. Open MPI would yield by itself only if it counted too few cores.
    launcher = [mpirun, "--allow-run-as-root", "--bind-to", "none", "--oversubscribe"]
    return Library(f"Open MPI {version}", launcher, [str(program)], ["--mca", "mpi_yield_when_idle", "1"])


def usable_cores() -> list[int]:
    """One thread of each core comes before the second of any."""

    def thread_number(core: int) -> int:
        siblings = Path(f"/sys/devices/system/cpu/cpu{core}/topology/thread_siblings_list")
        first = siblings.read_text().replace("-", ",").split(",")[0] if siblings.exists() else core
        return int(int(first) != core)

    return sorted(sorted(os.sched_getaffinity(0)), key=thread_number)


def cases(operations: list[str], sizes: list[int]) -> list[str]:
    return [f"{operation}:{size}" for operation in operations for size in sizes]


def size_of(case: str) -> int:
    return int(case.partition(":")[2])


def title_of(case: str) -> str:
    size = size_of(case)
    unit, name = (MIB, "MiB") if size >= MIB else (KIB, "KiB") if size >= KIB else (1, "B")
    return f"{case.partition(':')[0]} {size // unit} {name}"


class Session:
    """Runs the libraries in turns, and notes those that fail."""

    def __init__(self, cores: list[int]) -> None:
        self.cores = cores
        self.failures: dict[str, str] = {}

    def first_cores(self, count: int) -> str:
        return ",".join(map(str, self.cores[:count]))

    def medians(
        self, libraries: list[Library], ranks: int, turns: list[list[str]], crowded: bool = False
    ) -> dict[str, dict[str, float]]:
        """Starts each library once with the arguments of each turn."""
        samples: Samples = defaultdict(lambda: defaultdict(list))
        for turn, arguments in enumerate(turns):
            for library in reversed(libraries) if turn % 2 else libraries:
                options = library.crowded if crowded else []
                if options is None:
                    continue
                words = [*library.launcher, *options, "-n", str(ranks), *library.program, *arguments]
                for case, *times in self.lines(f"{library.name} on {ranks} ranks", words):
                    samples[case][library.name] += map(float, times)
        return {
            case: {name: statistics.median(times) for name, times in by_library.items()}
            for case, by_library in samples.items()
        }

    def lines(self, name: str, words: list[str]) -> list[list[str]]:
        if name in self.failures:
            return []
        done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            self.failures[name] = f"status {done.returncode}: {done.stderr.strip()[:500]}"
            return []
        lines = map(str.split, done.stdout.splitlines())
        return [line for line in lines if line and line[0].partition(":")[0] in [*OPERATIONS, "wait"]]


def pinned_rows(
    session: Session, libraries: list[Library], ranks: int, args: argparse.Namespace
) -> Iterator[Row]:
    small, large = ([8, 4 * KIB], [256 * KIB, 4 * MIB]) if args.quick else (SMALL, LARGE)
    place = ["pinned", session.first_cores(ranks)]
    turns = [place + cases(args.only, small + large)] * (1 if args.quick else 3)
    # Short calls vary most from one start to the next.
    turns += [place + cases(args.only, small)] * (0 if args.quick else 2)
    for case, times in session.medians(libraries, ranks, turns).items():
        limit = (lambda peer: 1.25 * peer + 0.5) if size_of(case) in SMALL else (lambda peer: peer)
        yield Row(f"{ranks} ranks, {title_of(case)}", times, limit)


def crowded_rows(session: Session, libraries: list[Library], args: argparse.Namespace) -> Iterator[Row]:
    turns = [["floating", session.first_cores(2), *cases(args.only, [8])]] * (1 if args.quick else 3)
    for case, times in session.medians(libraries, 4, turns, crowded=True).items():
        yield Row(f"4 ranks on 2 cores, {title_of(case)}", times, lambda peer: 3 * peer)


def waiting_rows(session: Session, libraries: list[Library]) -> Iterator[Row]:
    for times in session.medians(
        libraries, 2, [["pinned", session.first_cores(2), f"wait:{WAIT_MS}"]]
    ).values():
        yield Row(f"CPU time of a wait of {WAIT_MS} ms", times, lambda _: 0.01 * WAIT_MS * 1000)


def python_rows(session: Session, bin_dir: Path, folder: str) -> Iterator[Row]:
    libraries = [
        phalanx_running(bin_dir, name, sys.executable, SOURCES / "from_python.py", name.lower())
        for name, module in [("Phalanx", "phalanx"), ("Gloo", "torch")]
        if importlib.util.find_spec(module)
    ]
    for case, times in session.medians(libraries, 2, [[session.first_cores(2), folder]]).items():
        yield Row(f"2 ranks from Python, {title_of(case)}", times, lambda peer: peer / 20)


def table(rows: list[Row]) -> str:
    names = list(dict.fromkeys(name for row in rows for name in row.times))
    lines = [["µs", *names, "ratio", "limit", "target"]]
    for row in rows:
        ours = row.times.get("Phalanx")
        peer = min((time for name, time in row.times.items() if name != "Phalanx"), default=None)
        verdict = ["-"] * 3
        if ours is not None and peer:
            limit = row.limit(peer)
            verdict = [f"{ours / peer:.3f}", f"{limit:.2f}", "met" if ours <= limit else "MISSED"]
        lines.append([row.title, *(cell(row.times.get(name), ".2f") for name in names), *verdict])
    return aligned(lines)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin-dir", type=Path, required=True, help="has phalanx and collectives_benchmark")
    parser.add_argument(
        "--ranks", type=int, nargs="+", help="time only these numbers of ranks, one on each core"
    )
    parser.add_argument(
        "--mpi", type=Path, nargs="*", metavar="PREFIX", help="each has bin/mpicc [that on PATH]"
    )
    parser.add_argument("--only", nargs="+", choices=OPERATIONS, default=OPERATIONS)
    parser.add_argument("--quick", action="store_true", help="four sizes, and one start of each library")
    args = parser.parse_args()
    if args.mpi is None:
        mpicc = shutil.which("mpicc")
        args.mpi = [Path(mpicc).parent.parent] if mpicc else []
    wanted = [args.bin_dir / "collectives_benchmark", *(prefix / "bin/mpicc" for prefix in args.mpi)]
    if missing := [str(path) for path in wanted if not path.exists()]:
        parser.error(f"cannot find {', '.join(missing)}")
    if not all(1 <= ranks <= len(usable_cores()) for ranks in args.ranks or [2]):
        parser.error(f"each rank needs a core, and there are {len(usable_cores())}")
    return args


def main() -> int:
    args = parse_arguments()
    session = Session(usable_cores())
    rows: list[Row] = []
    with tempfile.TemporaryDirectory() as folder:
        libraries = [phalanx_running(args.bin_dir, "Phalanx", args.bin_dir / "collectives_benchmark")]
        libraries += [compile_mpi(prefix, Path(folder, f"mpi{i}")) for i, prefix in enumerate(args.mpi)]
        for ranks in args.ranks or ([2, 8] if len(session.cores) >= 16 else [2]):
            rows += pinned_rows(session, libraries, ranks, args)
        if not args.ranks:
            rows += crowded_rows(session, libraries, args)
            rows += waiting_rows(session, libraries)
            rows += python_rows(session, args.bin_dir, folder)
    print(table(rows))
    for name, failure in session.failures.items():
        print(f"{name} failed with {failure}")
    return int(any(name.startswith("Phalanx") for name in session.failures))


if __name__ == "__main__":
    sys.exit(main())
