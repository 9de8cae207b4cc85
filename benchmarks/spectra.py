"""Times Fourier transforms and random numbers on the default device, beside PyTorch on CUDA or else NumPy."""

import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import phalanx as px

TRANSFORMS = [
    ("fft", (4096, 4096)),
    ("ifft", (4096, 4096)),
    ("fft", (1 << 24,)),
    ("fft", (16, 1_000_003)),
    ("fft", (1024,)),
    ("rfft", (256, 44_100)),
    ("irfft", (4096, 2049)),
    ("fftn", (4096, 4096)),
    ("rfftn", (256, 256, 256)),
]
DRAWN = 1 << 26


def microseconds(call: Callable[[], Any], wait: Callable[[], Any]) -> float:
    def batch(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            call()
        wait()
        return (time.perf_counter() - start) / calls

    batch(1)
    calls = max(1, int(0.02 / batch(1)))
    return statistics.median(batch(calls) for _ in range(3)) * 1e6


class Peer:
    def __init__(self) -> None:
        rng = np.random.default_rng(0)
        self.library: Any = np
        self.asarray: Callable[[Any], Any] = np.asarray
        self.wait: Callable[[], Any] = lambda: None
        self.draws: list[Callable[[], Any]] = [
            lambda: rng.random(DRAWN, np.float32),
            lambda: rng.standard_normal(DRAWN, np.float32),
            lambda: rng.integers(0, 1000, DRAWN),
        ]
        if str(px.default_device().accelerator) == "cuda":
            import torch

            self.library, self.wait = torch, torch.cuda.synchronize
            self.asarray = lambda x: torch.asarray(x, device="cuda")
            self.draws = [
                lambda: torch.rand(DRAWN, device="cuda"),
                lambda: torch.randn(DRAWN, device="cuda"),
                lambda: torch.randint(1000, (DRAWN,), device="cuda"),
            ]

    def compare(self, label: str, ours: Callable[[], px.Array], theirs: Callable[[], Any]) -> None:
        times = microseconds(lambda: px.eval(ours()), px.synchronize), microseconds(theirs, self.wait)
        print(f"{label:28}{times[0]:12.1f}{times[1]:12.1f}", flush=True)

    def compare_transform(self, name: str, x: px.Array) -> None:
        ours, theirs, copy = (
            getattr(px.fft, name),
            getattr(self.library.fft, name),
            self.asarray(np.asarray(x)),
        )
        self.compare(f"{name} {x.shape}", lambda: ours(x), lambda: theirs(copy))


def main() -> None:
    peer, generator = Peer(), px.random.Generator(0)
    print(f"{f'microseconds on {generator.device}':28}{'phalanx':>12}{peer.library.__name__:>12}")
    for name, shape in TRANSFORMS:
        peer.compare_transform(name, generator.normal(shape, px.float32 if name[0] == "r" else px.complex64))
    peer.compare(f"uniform {DRAWN}", lambda: generator.uniform(DRAWN), peer.draws[0])
    peer.compare(f"normal {DRAWN}", lambda: generator.normal(DRAWN), peer.draws[1])
    peer.compare(f"integers {DRAWN}", lambda: generator.integers(0, 1000, DRAWN), peer.draws[2])


if __name__ == "__main__":
    main()
