"""Writes the files that the fuzzer starts from into the folder given: whole ones, and their bare headers."""

import io
import sys
from pathlib import Path

import numpy as np
import safetensors.numpy


def main(folder: Path) -> None:
    seeds = []
    for dtype, shape, version in [
        ("?", (), (1, 0)),
        ("<f4", (2, 3), (1, 0)),
        (">c8", (3, 1), (2, 0)),
        ("<c16", (0, 2**58), (3, 0)),
        (">u2", (1,) * 31 + (12,), (1, 0)),
    ]:
        out = io.BytesIO()
        np.lib.format.write_array(out, np.ones(shape, dtype, order="F"), version=version)
        whole = out.getvalue()
        seeds += [whole, whole[whole.index(b"{") : whole.index(b"}") + 1]]
    for arrays, metadata in [
        ({"a": np.ones((2, 3), "f4")}, None),
        ({"é\n": np.ones((), "c8"), "b": np.ones((0, 5), "?"), "c": np.ones(8, "f2")}, {"format": "pt"}),
    ]:
        whole = safetensors.numpy.save(arrays, metadata)
        seeds += [whole, whole[8 : 8 + int.from_bytes(whole[:8], "little")]]
    seeds.append(b'{"a":{"dtype":"BF16","x":[{"y":[null,true,-1,2e3]}],"shape":[12],"data_offsets":[0,24]}}')
    for number, seed in enumerate(seeds):
        (folder / f"seed-{number}").write_bytes(seed)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
