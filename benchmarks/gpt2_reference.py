"""Seeded random weights for GPT-2, and its logits in NumPy. The benchmark and the tests judge by these."""

from typing import Any

import numpy as np

Tensors = dict[str, Any]

# The keys of a checkpoint's config.json.
SMALL = {"n_layer": 12, "n_head": 12, "n_embd": 768, "vocab_size": 50257, "n_positions": 1024}


def random_weights(sizes: dict[str, int], seed: int = 0) -> Tensors:
    """Large enough that every layer has a say in the next token."""
    generator = np.random.default_rng(seed)
    width = sizes["n_embd"]
    units = sizes.get("n_inner", 4 * width)

    def draw(deviation: float, *shape: int) -> Any:
        values = generator.random(shape, dtype=np.float32)
        values -= 0.5
        values *= deviation * 12**0.5
        return values

    weights = {
        "wte.weight": draw(width**-0.5, sizes["vocab_size"], width),
        "wpe.weight": draw(1, sizes["n_positions"], width),
    }
    norms = ["ln_f"]
    matrices = {
        "attn.c_attn": (width, 3 * width),
        "attn.c_proj": (width, width),
        "mlp.c_fc": (width, units),
        "mlp.c_proj": (units, width),
    }
    for layer in range(sizes["n_layer"]):
        norms += [f"h.{layer}.ln_1", f"h.{layer}.ln_2"]
        for name, (rows, columns) in matrices.items():
            weights[f"h.{layer}.{name}.weight"] = draw(rows**-0.5, rows, columns)
            weights[f"h.{layer}.{name}.bias"] = draw(0.1, columns)
    for name in norms:
        weights[f"{name}.weight"], weights[f"{name}.bias"] = 1 + draw(0.1, width), draw(0.1, width)
    return weights


def logits(weights: Tensors, sizes: dict[str, int], tokens: list[int], dtype: Any = np.float64) -> Any:
    """For the token after each of `tokens`, with no cache."""

    def norm(name: str, x: Any) -> Any:
        scaled = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)
        return scaled * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    def linear(name: str, x: Any) -> Any:
        return x @ weights[f"{name}.weight"] + weights[f"{name}.bias"]

    count = len(tokens)
    x = weights["wte.weight"][tokens].astype(dtype) + weights["wpe.weight"][:count]
    for name in (f"h.{layer}" for layer in range(sizes["n_layer"])):
        thirds = np.split(linear(f"{name}.attn.c_attn", norm(f"{name}.ln_1", x)), 3, axis=1)
        heads = []
        for q, k, v in zip(*(np.split(third, sizes["n_head"], axis=1) for third in thirds), strict=True):
            powers = np.tril(np.exp(q @ k.T / q.shape[1] ** 0.5))
            heads.append(powers / powers.sum(-1, keepdims=True) @ v)
        x = x + linear(f"{name}.attn.c_proj", np.hstack(heads))
        h = linear(f"{name}.mlp.c_fc", norm(f"{name}.ln_2", x))
        h = h / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (h + 0.044715 * h * h * h)))
        x = x + linear(f"{name}.mlp.c_proj", h)
    return norm("ln_f", x) @ weights["lm_head.weight" if "lm_head.weight" in weights else "wte.weight"].T


def shortfall(
    weights: Tensors, sizes: dict[str, int], prompt: list[int], tokens: list[int], dtype: Any = np.float64
) -> float:
    """The most by which the logit of one of `tokens` lies below the best. Greedy decoding gives 0."""
    rows = logits(weights, sizes, prompt + tokens[:-1], dtype)[len(prompt) - 1 :]
    return float(np.max(rows.max(-1) - rows[np.arange(len(tokens)), tokens]))
