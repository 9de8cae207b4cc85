"""GPT-2, or one rank's share of it, as plain array code.

Weights, the cache and the operands of products have the chosen dtype. All else is float32.
"""

import math
from collections.abc import Callable

import phalanx as px
from checkpoint import Config, Weights


def gelu(x: px.Array) -> px.Array:
    return 0.5 * x * (1 + px.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))


def softmax(x: px.Array) -> px.Array:
    powers = px.exp(x - px.max(x, axis=-1, keepdims=True))
    return powers / px.sum(powers, axis=-1, keepdims=True)


def product(x: px.Array, matrix: px.Array) -> px.Array:
    return px.astype(px.astype(x, matrix.dtype, copy=False) @ matrix, px.float32, copy=False)


class Model:
    """Activations have a row for each token, and `positions` says where in the text those are."""

    def __init__(self, config: Config, weights: Weights, capacity: int) -> None:
        self.config = config
        self.weights = weights
        self.positions = px.arange(capacity)
        self.depth = config.width // config.heads
        # For each layer that is here: the keys and the values, by head and position.
        self.caches: dict[int, px.Array] = {}
        for layer in range(config.layers):
            if (matrix := weights.get(f"h.{layer}.attn.c_proj.weight")) is not None:
                heads = matrix.shape[0] // self.depth
                self.caches[layer] = px.zeros((2, heads, capacity, self.depth), dtype=matrix.dtype)

    def embed(self, name: str, indices: px.Array) -> px.Array:
        return px.astype(self.weights[f"{name}.weight"][indices], px.float32, copy=False)

    def norm(self, name: str, x: px.Array) -> px.Array:
        centred = x - px.mean(x, axis=-1, keepdims=True)
        deviation = px.sqrt(px.mean(centred * centred, axis=-1, keepdims=True) + self.config.epsilon)
        return centred / deviation * self.weights[f"{name}.weight"] + self.weights[f"{name}.bias"]

    def linear(self, name: str, x: px.Array, join: Callable[[px.Array], px.Array] = px.asarray) -> px.Array:
        return join(product(x, self.weights[f"{name}.weight"])) + self.weights[f"{name}.bias"]

    def attend(self, layer: int, x: px.Array, positions: px.Array, length: int) -> px.Array:
        """Adds the tokens to the cache. Each looks at those of its first `length` that are not after it."""
        cache, count = self.caches[layer], x.shape[0]
        projected = px.astype(self.linear(f"h.{layer}.attn.c_attn", x), cache.dtype, copy=False)
        projected = px.permute_dims(px.reshape(projected, (count, 3, -1, self.depth)), (1, 2, 0, 3))
        cache[:, :, positions] = projected[1:]
        queries, keys, values = projected[0], cache[0, :, :length], cache[1, :, :length]
        scores = product(queries, keys.mT) / math.sqrt(self.depth)
        shares = softmax(px.where(px.arange(length) <= positions[:, None], scores, -math.inf))
        return px.reshape(px.permute_dims(product(shares, values), (1, 0, 2)), (count, -1))

    def layers(
        self, x: px.Array, positions: px.Array, length: int, join: Callable[[px.Array], px.Array] = px.asarray
    ) -> px.Array:
        """`join` turns this shard's partial sums into the whole sums."""
        for layer in self.caches:
            attended = self.attend(layer, self.norm(f"h.{layer}.ln_1", x), positions, length)
            x = x + self.linear(f"h.{layer}.attn.c_proj", attended, join)
            hidden = gelu(self.linear(f"h.{layer}.mlp.c_fc", self.norm(f"h.{layer}.ln_2", x)))
            x = x + self.linear(f"h.{layer}.mlp.c_proj", hidden, join)
        return x

    def logits(self, x: px.Array) -> px.Array:
        """For the token after the last, over this shard of the vocabulary."""
        return product(self.norm("ln_f", x[-1]), self.weights[self.config.output_table].T)
