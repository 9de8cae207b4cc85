"""Sorts the vector in an .npy file on any number of ranks, and survives the loss of some."""

import argparse
import io
import itertools
import os
import sys
from pathlib import Path

import numpy as np

import phalanx as px
from phalanx.dist import Group

# Splitters are chosen from about this many samples of each rank's values for each part.
OVERSAMPLING = 16


def read_share(group: Group, path: Path) -> tuple[px.Array, int]:
    """This rank's values, sorted, and the length of the file. Only those values are read."""
    file = px.load(path)
    if file.ndim != 1:
        raise ValueError(f"{path} has shape {file.shape}, but must be a vector")
    length = file.shape[0]
    return px.sort(file[length * group.rank // group.size : length * (group.rank + 1) // group.size]), length


def count_for_each(group: Group, share: px.Array, length: int) -> list[int]:
    """How many of the sorted `share` go to each rank, so that the ranks get rising ranges of like size."""
    step = max(1, length // (OVERSAMPLING * group.size**2))
    samples = px.sort(group.all_gather_uneven(share[::step]))
    parts = px.arange(1, group.size)
    splitters = samples[parts * samples.size // group.size]
    # Values that equal a splitter may go to either side, so a common one is spread over several ranks.
    lowest, highest = (px.searchsorted(share, splitters, side=side) for side in ("left", "right"))
    cuts = px.clip(parts * share.size // group.size, lowest, highest)
    return [stop - start for start, stop in itertools.pairwise([0, *cuts.tolist(), share.size])]


def exchange(group: Group, share: px.Array, length: int) -> px.Array:
    """This rank's part of the sorted whole."""
    if length == 0:
        return share
    received, _ = group.variable_all_to_all(share, count_for_each(group, share, length))
    return px.sort(received)


def write_part(path: Path, offset: int, values: np.ndarray) -> None:
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(values.data)
        file.flush()
        os.fsync(file.fileno())


def write(group: Group, part: px.Array, draft: Path, output: Path) -> list[int]:
    """All write into `draft`, which becomes `output` once it is whole. Returns the sizes of the parts."""
    sizes: list[int] = group.all_gather_even(px.asarray([part.size])).tolist()
    with group.phase("create"):
        values = np.asarray(part.to_device("cpu"))
        header = io.BytesIO()
        fields = {"descr": values.dtype.str, "fortran_order": False, "shape": (sum(sizes),)}
        np.lib.format.write_array_header_1_0(header, fields)
        if group.rank == 0:
            draft.write_bytes(header.getvalue())
    with group.phase("write"):
        write_part(draft, header.tell() + sum(sizes[: group.rank]) * values.itemsize, values)
    with group.phase("rename"):
        if group.rank == 0:
            draft.replace(output)
    return sizes


def sort_file(group: Group, source: Path, draft: Path, output: Path) -> list[int]:
    with group.phase("read"):
        share, length = read_share(group, source)
    with group.phase("sort"):
        part = exchange(group, share, length)
    del share
    return write(group, part, draft, output)


def sort_despite_losses(group: Group, source: Path, output: Path) -> None:
    drafts: list[Path] = []
    try:
        while True:
            # A new file each time, so that an evicted rank that wakes up can write only to an abandoned one.
            drafts.append(output.with_name(f"{output.name}.draft{len(drafts)}"))
            try:
                sizes = sort_file(group, source, drafts[-1], output)
                break
            except (px.dist.PeerFailed, px.dist.Timeout) as error:
                group = group.shrink()
                if group.rank == 0:
                    print(f"{error}; starting again on ranks {list(group.members)}", flush=True)
    finally:
        for draft in drafts:
            draft.unlink(missing_ok=True)
    if group.rank == 0:
        print(f"wrote {sum(sizes)} values to {output} in parts of {sizes}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input", type=Path, help="an .npy file that holds a vector")
    parser.add_argument("output", type=Path, help="where to write it sorted")
    parser.add_argument("--timeout", type=float, default=60, help="seconds to wait for a rank [%(default)s]")
    args = parser.parse_args()
    try:
        world = px.dist.init()
        world.timeout = args.timeout
        sort_despite_losses(world, args.input, args.output)
    except (px.Error, OSError, ValueError) as error:
        # One write, so that the lines of several ranks do not mix.
        sys.stderr.write(f"sample_sort: {error}\n")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
