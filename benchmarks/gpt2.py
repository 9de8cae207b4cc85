"""The time for a token of GPT-2 small in examples/gpt2, beside PyTorch, on seeded random weights.

Every program fills its cache from one prompt, and then decodes greedily up to position 256, reading each
token on the host as a stream must. Each has to be the best by NumPy's logits, within a margin for the dtype.
Otherwise the run ends with status 1.
"""

import argparse
import functools
import importlib.util
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import gpt2_reference as reference
import phalanx as px

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "examples/gpt2"))

import decoders
from checkpoint import Config, take_share
from model import Model

CAPACITY = 256
# The logits have a deviation of 1, so a wrong token falls short by about 4.
MARGINS = {"float32": 1e-3, "bfloat16": 0.25}
PEERS = {
    "transformers": "transformers, eager",
    "eager": "PyTorch, lean and eager",
    "graph": "PyTorch, as a CUDA graph",
    "compiled": "PyTorch, compiled and as a CUDA graph",
}


@dataclass
class Program:
    name: str
    decode: Callable[[Any, int], Any]
    as_tokens: Callable[[list[int]], Any]

    def measure(self, prompt: list[int], rounds: int) -> tuple[list[int], list[float]]:
        """The tokens, and the seconds a token in each round after one that warms up."""
        first = self.decode(self.as_tokens(prompt), 0)
        seconds = []
        for _ in range(rounds + 1):
            token, tokens = first, [int(first.item())]
            start = time.perf_counter()
            for position in range(len(prompt), CAPACITY):
                token = self.decode(token, position)
                tokens.append(token.item())
            seconds.append((time.perf_counter() - start) / (CAPACITY - len(prompt)))
        return tokens, seconds[1:]


def ours(weights: reference.Tensors, dtype: str) -> Program:
    tensors = {name: px.asarray(values) for name, values in weights.items()}
    model = Model(Config(), take_share(tensors, Config(), getattr(px, dtype)), CAPACITY)
    px.eval(*model.weights.values(), *model.caches.values(), model.positions)
    return Program("Phalanx", decoders.alone(model, decoders.greedy), px.asarray)


def theirs(peer: str, weights: reference.Tensors, device: str, dtype: str) -> Program:
    import torch

    import gpt2_torch

    torch.set_grad_enabled(False)
    setting = (weights, reference.SMALL, device, getattr(torch, dtype))
    if peer == "transformers":
        decode = gpt2_torch.with_transformers(*setting)
    elif peer == "eager":
        decode = gpt2_torch.Lean(*setting, CAPACITY).eager
    else:
        decode = gpt2_torch.LeanForGraphs(*setting, CAPACITY).as_graph(compiled=peer == "compiled")
    return Program(PEERS[peer], decode, functools.partial(torch.tensor, device=device))


def peers_beside(device: px.Device, wanted: list[str]) -> list[str]:
    able = {px.Accelerator.CUDA: list(PEERS), px.Accelerator.CPU: ["transformers", "eager"]}
    peers = [peer for peer in wanted if peer in able.get(device.accelerator, [])]
    needs = {peer: {"torch", "transformers" if peer == "transformers" else "torch"} for peer in peers}
    return [peer for peer in peers if all(map(importlib.util.find_spec, needs[peer]))]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--devices", nargs="+", default=["cuda", "vulkan", "cpu"])
    parser.add_argument("--dtypes", nargs="+", choices=list(MARGINS), default=list(MARGINS))
    parser.add_argument("--peers", nargs="*", choices=list(PEERS), default=list(PEERS), help="may be none")
    parser.add_argument("--tokens", type=int, choices=range(1, 129), default=32, metavar="N", help="a round")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    weights = reference.random_weights(reference.SMALL)
    prompt = np.random.default_rng(1).integers(0, Config.vocabulary, CAPACITY - arguments.tokens).tolist()
    outputs: list[tuple[str, str, list[int]]] = []

    def report(program: Program, device: px.Device, dtype: str, base: float | None = None) -> float:
        tokens, seconds = program.measure(prompt, arguments.rounds)
        outputs.append((f"{program.name} on {device}", dtype, tokens))
        median = statistics.median(seconds)
        times = " | ".join(f"{each * 1e6:,.0f}" for each in (median, min(seconds), max(seconds)))
        ratio = median / (base or median)
        print(f"| {device} | {dtype} | {program.name} | {times} | {ratio:.2f} |", flush=True)
        return median

    notes = []
    print("| device | dtype | program | µs a token | least | most | over Phalanx |")
    print("|---|---|---|---|---|---|---|")
    for name in arguments.devices:
        try:
            device = px.Device(name)
        except px.NoAccelerator as error:
            notes.append(f"{name} is skipped: {error}")
            continue
        peers = peers_beside(device, arguments.peers)
        notes.append(f"{device} is {device.name}. Peers that could run there: {', '.join(peers) or 'none'}.")
        for dtype in arguments.dtypes:
            with device:
                base = report(ours(weights, dtype), device, dtype)
            for peer in peers:
                report(theirs(peer, weights, str(device), dtype), device, dtype, base)

    # Last, so that NumPy's threads disturb no timing.
    @functools.cache
    def shortfall(*tokens: int) -> float:
        return reference.shortfall(weights, reference.SMALL, prompt, list(tokens), np.float32)

    faults = [f"WRONG: {who} in {dtype}" for who, dtype, ids in outputs if shortfall(*ids) > MARGINS[dtype]]
    print("", *notes, *(faults or ["All tokens are right."]), sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
