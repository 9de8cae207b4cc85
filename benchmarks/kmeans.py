"""Times the k-means example under a memory budget, beside PyTorch. README.md gives the method."""

import argparse
import dataclasses
import functools
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans

from kmeans_result import Clustering
from report import aligned, cell
from workloads import HostArray

WIDTH = 16
BUDGET_FACTOR = 1.5
MIB = 1 << 20
# float32 settles near ties otherwise than float64, and each iteration carries that into the next.
LIMIT = 2e-3


def write_points(file: Path, count: int, clusters: int) -> HostArray:
    """Overlapping blobs, on which the iteration does not end early."""
    points: HostArray = np.lib.format.open_memmap(file, "w+", np.float32, (count, WIDTH))
    middles = np.random.default_rng(0).standard_normal((clusters, WIDTH), np.float32)

    def fill(first: int) -> None:
        random, part = np.random.default_rng([1, first]), points[first : first + MIB]
        random.standard_normal(dtype=np.float32, out=part)
        part += middles[random.integers(clusters, size=len(part))]

    with ThreadPoolExecutor() as pool:
        list(pool.map(fill, range(0, count, MIB)))
    return points


def run_example(options: argparse.Namespace, scratch: Path, ranks: int) -> Clustering:
    budget = int(BUDGET_FACTOR * options.points * WIDTH * 4 / ranks)
    launcher = [
        options.bin_dir / "phalanx",
        "run",
        "-n",
        ranks,
        "--device",
        options.device,
        "--budget",
        budget,
    ]
    example = [
        options.bin_dir / "kmeans",
        "points.npy",
        "--init",
        "start.npy",
        "--iterations",
        options.iterations,
    ]
    command = [str(word) for word in (*launcher, "--", *example)]
    done = subprocess.run(
        command, cwd=scratch, capture_output=True, text=True, timeout=options.timeout, check=False
    )
    if done.returncode != 0:
        raise RuntimeError(done.stderr)
    (milliseconds,) = re.findall(r"median_ms_per_iteration=([\d.]+)", done.stdout)
    peak = max(map(float, re.findall(r"peak memory ([\d.]+) MiB", done.stdout)))
    if peak > round(budget / MIB, 2):
        raise RuntimeError(f"a peak of {peak} MiB passes the budget")
    centres, labels = np.load(scratch / "centres.npy"), np.load(scratch / "labels.npy")
    return Clustering(centres, labels, float(milliseconds), peak, budget / MIB)


def programs(
    options: argparse.Namespace, scratch: Path, points: HostArray, start: HostArray
) -> dict[str, Callable[[], Clustering]]:
    found: dict[str, Callable[[], Clustering]] = {
        "phalanx, 1 rank": functools.partial(run_example, options, scratch, 1),
        "phalanx, 2 ranks": functools.partial(run_example, options, scratch, 2),
    }
    if options.peers == "none":
        return found
    try:
        import kmeans_torch
    except ImportError as error:
        print(f"torch skipped: {error}")
        return found
    arguments = points, start, options.iterations, options.device
    return found | {
        name: functools.partial(kmeans_torch.lloyd, name, *arguments) for name in kmeans_torch.VARIANTS
    }


@dataclasses.dataclass
class Figures:
    ms_per_iteration: float
    peak_mib: float | None
    budget_mib: float | None
    labels_differing: float
    centre_error: float

    def right(self) -> bool:
        return self.labels_differing <= LIMIT and self.centre_error <= LIMIT

    def cells(self) -> list[str]:
        forms = [".2f", ".0f", ".0f", ".0e", ".0e"]
        return [*map(cell, dataclasses.astuple(self), forms), "ok" if self.right() else "WRONG"]


def judged(result: Clustering, expected: KMeans) -> Figures:
    centres = expected.cluster_centers_
    error = float(np.linalg.norm(result.centres - centres) / np.linalg.norm(centres))
    differing = float(np.mean(result.labels != expected.labels_))
    return Figures(result.ms_per_iteration, result.peak_mib, result.budget_mib, differing, error)


def parse_options() -> argparse.Namespace:
    bin_dir = os.environ.get("PHALANX_BIN_DIR", Path(__file__).parents[1] / "build/dev/bin")
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("--device", default="cuda", help="cpu, cuda or cuda:N")
    parser.add_argument("--points", type=int, default=2**24, help=f"rows of {WIDTH} values")
    parser.add_argument("--clusters", type=int, default=64, help="centres")
    parser.add_argument("--iterations", type=int, default=10, help="of Lloyd's algorithm")
    parser.add_argument("--peers", choices=["torch", "none"], default="torch", help="what to compare with")
    parser.add_argument("--bin-dir", type=Path, default=bin_dir, help="holds phalanx and kmeans")
    parser.add_argument("--timeout", type=float, default=120, help="seconds for one run of the example")
    parser.add_argument("--json", type=Path, help="also write the figures to this file")
    options = parser.parse_args()
    if not (options.points >= options.clusters > 0 and options.iterations > 0):
        parser.error("--clusters must be from 1 to --points, and --iterations positive")
    options.bin_dir = options.bin_dir.resolve()
    if not all((options.bin_dir / name).is_file() for name in ("phalanx", "kmeans")):
        parser.error(f"{options.bin_dir} lacks phalanx or kmeans; build them, or give --bin-dir")
    return options


def main() -> int:
    options = parse_options()
    figures: dict[str, Figures] = {}
    succeeded = True
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        points = write_points(scratch / "points.npy", options.points, options.clusters)
        start = np.array(points[: options.clusters])
        np.save(scratch / "start.npy", start)
        expected = KMeans(
            options.clusters, init=start, n_init=1, max_iter=options.iterations, tol=0, copy_x=False
        )
        expected.fit(points.astype(np.float64))
        for name, program in programs(options, scratch, points, start).items():
            try:
                figures[name] = judged(program(), expected)
                print(f"{name}: {figures[name].ms_per_iteration:.2f} ms", flush=True)
            except Exception as error:
                print(f"{name} failed: {type(error).__name__}: {str(error)[:600]}", flush=True)
            if name.startswith("phalanx"):
                succeeded &= name in figures and figures[name].right()

    heading = f"{options.points} x {WIDTH}, k={options.clusters}, {options.device}"
    columns = ["ms/iteration", "peak MiB", "budget MiB", "labels off", "centres off", "check"]
    print(aligned([[heading, *columns], *([name, *row.cells()] for name, row in figures.items())]))
    if options.json:
        options.json.write_text(json.dumps(figures, indent=1, default=dataclasses.asdict) + "\n")
    return 0 if succeeded else 1


if __name__ == "__main__":
    sys.exit(main())
