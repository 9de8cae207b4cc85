"""Three ways to get the next token: on one rank, with each layer split, and with the layers dealt out."""

import json
from collections.abc import Callable, Iterator
from functools import partial

import phalanx as px
from checkpoint import Part
from model import Model
from phalanx.dist import Group

# Takes logits, and gives a token as an array of shape (1,).
Chooser = Callable[[px.Array], px.Array]
# Takes tokens and the position of the first, and gives the token after them, on every rank.
Decoder = Callable[[px.Array, int], px.Array]

# A graph has fixed shapes, so each serves this many positions, and reads the cache only up to its last.
POSITIONS_A_GRAPH = 128


def greedy(logits: px.Array) -> px.Array:
    return px.argmax(logits, keepdims=True)


def sampler(temperature: float, seed: int) -> Chooser:
    """The largest of the logits plus Gumbel noise is a draw from their softmax."""
    noise = px.random.Generator(seed)
    return lambda logits: greedy(logits - temperature * px.log(-px.log(noise.uniform(logits.shape))))


def alone(model: Model, choose: Chooser, capture: bool = True) -> Decoder:
    graphs: dict[int, px.Graph] = {}
    pool = px.CapturePool()

    def step(length: int, tokens: px.Array, positions: px.Array) -> px.Array:
        x = model.embed("wte", tokens) + model.embed("wpe", positions)
        return choose(model.logits(model.layers(x, positions, length)))

    def decode(tokens: px.Array, start: int) -> px.Array:
        stop = start + tokens.size
        positions = model.positions[start:stop]
        if not capture or tokens.size > 1:
            return step(stop, tokens, positions)
        length = min(stop + -stop % POSITIONS_A_GRAPH, model.positions.size)
        if length not in graphs:
            graphs[length] = px.capture(partial(step, length), tokens, positions, pool=pool)
        token: px.Array = graphs[length](tokens, positions)
        return token

    return decode


def tensor_parallel(model: Model, choose: Chooser, world: Group) -> Decoder:
    own = Part(world.rank, world.size).of(model.config.vocabulary)

    def decode(tokens: px.Array, start: int) -> px.Array:
        stop = start + tokens.size
        positions = model.positions[start:stop]
        # Each token has its row on one rank, and the others add zeros.
        is_here = (tokens >= own.start) & (tokens < own.stop)
        rows = px.where(is_here[:, None], model.embed("wte", px.where(is_here, tokens - own.start, 0)), 0)
        x = world.all_reduce_sum(rows) + model.embed("wpe", positions)
        x = model.layers(x, positions, stop, join=world.all_reduce_sum)
        logits = world.all_gather_uneven(model.logits(x))
        return world.broadcast(choose(logits) if world.rank == 0 else None, 0)

    return decode


def pipeline_parallel(model: Model, choose: Chooser, world: Group) -> Decoder:
    last = world.size - 1
    limits = {"dtypes": ["float32"], "max_elements": model.config.context * model.config.width}
    manifest = {
        "version": 1,
        "world_size": world.size,
        "groups": [{"name": "stages", "members": list(range(world.size)), "operations": ["broadcast"]}],
        "routes": [{"name": f"from {i}", "source": i, "destination": i + 1, **limits} for i in range(last)],
    }
    layout = world.apply(px.dist.Manifest.from_json(json.dumps(manifest)))

    def decode(tokens: px.Array, start: int) -> px.Array:
        stop = start + tokens.size
        positions = model.positions[start:stop]
        if world.rank == 0:
            x = model.embed("wte", tokens) + model.embed("wpe", positions)
        else:
            x = layout.routes[f"from {world.rank - 1}"].receive()
        x = model.layers(x, positions, stop)
        if world.rank < last:
            layout.routes[f"from {world.rank}"].send(x)
        token = choose(model.logits(x)) if world.rank == last else None
        return layout.groups["stages"].broadcast(token, last)

    return decode


def continuation(decode: Decoder, prompt: list[int], count: int, end_of_text: int | None) -> Iterator[int]:
    """The next `count` tokens, or those up to and including the end of the text."""
    tokens, start = px.asarray(prompt), 0
    for _ in range(count):
        tokens, start = decode(tokens, start), start + tokens.size
        yield (token := int(tokens.item()))
        if token == end_of_text:
            return
