"""Continues a text with GPT-2, alone or on the ranks of `phalanx run` or `mpirun`."""

import argparse
import io
import itertools
import json
import math
import sys
import time

import decoders
import phalanx as px
from checkpoint import WHOLE, Config, Part, find, take_share
from model import Model
from phalanx.dist import Group
from text import encode, pieces, read_tokenizer


def load(args: argparse.Namespace, world: Group, config: Config, prompt: list[int]) -> Model:
    capacity = len(prompt) + max(args.tokens - 1, 0)  # The last token is not fed back.
    if capacity > config.context:
        raise ValueError(
            f"a prompt of {len(prompt)} tokens and {args.tokens} new ones pass "
            f"the context length of {config.context}"
        )
    own = Part(world.rank, world.size)
    shard, stage = (own, WHOLE) if args.parallel == "tensor" else (WHOLE, own)
    if shard.count > config.heads:
        raise ValueError(
            f"{world.size} ranks exceed the number of heads, {config.heads}; try --parallel pipeline"
        )
    path = find(args.model, "model.safetensors")
    weights = take_share(px.load(path), config, getattr(px, args.dtype), shard, stage)
    for name, weight in weights.items():
        px.eval(weight)
        if not px.all(px.isfinite(weight)):
            raise ValueError(f"'{path}' is damaged: the tensor {name} is not finite")
    return Model(config, weights, capacity)


def make_decoder(args: argparse.Namespace, world: Group, model: Model) -> decoders.Decoder:
    choose = decoders.sampler(args.temperature, args.seed) if args.temperature else decoders.greedy
    if world.size == 1:
        # A graph would keep all the weights on the device.
        return decoders.alone(model, choose, capture=args.spill is None)
    split = decoders.tensor_parallel if args.parallel == "tensor" else decoders.pipeline_parallel
    return split(model, choose, world)


def run(args: argparse.Namespace, world: Group) -> None:
    # In a phase, an error on any rank is an error on all.
    with world.phase("load"):
        memory = px.default_device().memory
        if args.spill is not None:
            memory.set_spill(args.spill)
        config = Config.read(find(args.model, "config.json"))
        tokenizer = read_tokenizer(find(args.model, "tokenizer.json"))
        prompt = encode(tokenizer, config, args.prompt)
        model = load(args, world, config, prompt)

    with world.phase("generate"):
        decode = make_decoder(args, world, model)
        start = time.perf_counter()
        coming = decoders.continuation(decode, prompt, args.tokens, config.end_of_text)
        if world.rank == 0 and not args.json:
            for piece in itertools.chain([args.prompt], pieces(tokenizer, coming), ["\n"]):
                print(piece, end="", flush=True)
        tokens = list(coming)
        seconds = time.perf_counter() - start
        peak = world.all_reduce(px.asarray(memory.stats().peak_bytes), "max").item()

    if world.rank == 0 and args.json:
        figures = {"tokens_per_second": len(tokens) / seconds, "peak_bytes": peak}
        print(json.dumps({"token_ids": tokens, "text": tokenizer.decode(tokens), **figures}))


def size(text: str) -> int:
    try:
        return px.parse_size(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(error) from error  # Of any other class, argparse drops the text.


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--prompt", required=True, metavar="TEXT", help="the text to continue")
    add("--tokens", required=True, type=int, metavar="N", help="the most new tokens")
    add("--model", default="openai-community/gpt2", help="a folder, or a name on the hub [%(default)s]")
    add("--parallel", choices=["tensor", "pipeline"], default="tensor", help="among ranks [%(default)s]")
    add("--dtype", choices=["float32", "bfloat16"], default="float32", help="of the weights [%(default)s]")
    add("--temperature", type=float, default=0, metavar="T", help="above 0, tokens are drawn at random")
    add("--seed", type=int, default=0, help="for those draws [%(default)s]")
    add("--spill", type=size, metavar="SIZE", help="host memory for what passes the budget, as 1GiB")
    add("--json", action="store_true", help="print one object at the end, and no stream")
    args = parser.parse_args()
    for name in ("tokens", "temperature", "seed"):
        if not 0 <= getattr(args, name) < math.inf:
            parser.error(f"--{name} must be 0 or more, not {getattr(args, name)}")
    # Beyond this, the noise would overflow, and all tokens are equally likely anyway.
    args.temperature = min(args.temperature, 1e30)
    return args


def main() -> int:
    args = parse_arguments()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    who = "gpt2"
    try:
        world = px.dist.init()
        who = f"gpt2: rank {world.rank}"
        run(args, world)
    except (px.Error, OSError, ValueError) as error:
        # One write, so that the lines of several ranks do not mix.
        sys.stderr.write(f"{who}: {error}\n")
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
