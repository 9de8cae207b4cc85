"""GPT-2's decode step in PyTorch, in four forms. Each takes tokens and the position of the first."""

from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional

from gpt2_reference import Tensors

Decoder = Callable[[Any, int], Any]


def transformers_model(weights: Tensors, sizes: dict[str, int]) -> Any:
    import transformers

    with torch.device("meta"):
        model = transformers.GPT2LMHeadModel(transformers.GPT2Config(**sizes))
    model.transformer.load_state_dict({name: torch.from_numpy(w) for name, w in weights.items()}, assign=True)
    model.lm_head.weight = model.transformer.wte.weight
    # Some versions have masks here, which their default attention does not use.
    for module in model.modules():
        for name, buffer in list(module.named_buffers(recurse=False)):
            setattr(module, name, torch.ones_like(buffer, device="cpu").tril() if buffer.ndim else None)
    return model.eval().requires_grad_(False)


def with_transformers(weights: Tensors, sizes: dict[str, int], device: str, dtype: Any) -> Decoder:
    """The model's own forward pass and cache, without the overhead of `generate`."""
    model = transformers_model(weights, sizes).to(device, dtype)
    cache = None

    def decode(tokens: Any, start: int) -> Any:
        nonlocal cache
        if cache is not None and cache.get_seq_length() > start:
            cache.crop(start - cache.get_seq_length())
        output = model(tokens[None], past_key_values=cache, use_cache=True)
        cache = output.past_key_values
        return output.logits[:, -1].argmax(-1)

    return decode


class Lean:
    """As few calls as PyTorch allows, on a cache of fixed size, with matrices in `nn.Linear`'s layout."""

    def __init__(self, weights: Tensors, sizes: dict[str, int], device: str, dtype: Any, capacity: int):
        self.weights = {name: torch.from_numpy(w).to(device, dtype) for name, w in weights.items()}
        for name, w in self.weights.items():
            if name.startswith("h.") and w.ndim == 2:
                self.weights[name] = w.T.contiguous()
        self.heads = sizes["n_head"]
        shape = (2, 1, self.heads, capacity, sizes["n_embd"] // self.heads)
        self.caches = [torch.zeros(shape, device=device, dtype=dtype) for _ in range(sizes["n_layer"])]
        self.positions = torch.arange(capacity, device=device)

    def pair(self, name: str) -> tuple[Any, Any]:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]

    def norm(self, name: str, x: Any) -> Any:
        return functional.layer_norm(x, x.shape[-1:], *self.pair(name))

    def step(self, tokens: Any, positions: Any) -> Any:
        count = len(tokens)
        x = self.weights["wte.weight"][tokens] + self.weights["wpe.weight"][positions]
        mask = torch.where(self.positions <= positions[:, None], 0, -torch.inf).to(x.dtype)
        for layer, cache in enumerate(self.caches):
            qkv = functional.linear(self.norm(f"h.{layer}.ln_1", x), *self.pair(f"h.{layer}.attn.c_attn"))
            qkv = qkv.view(1, count, 3, self.heads, -1).permute(2, 0, 3, 1, 4)
            cache.index_copy_(3, positions, qkv[1:])
            y = self.attend(qkv[0], cache[0], cache[1], mask).transpose(1, 2).reshape(count, -1)
            x = x + functional.linear(y, *self.pair(f"h.{layer}.attn.c_proj"))
            y = functional.linear(self.norm(f"h.{layer}.ln_2", x), *self.pair(f"h.{layer}.mlp.c_fc"))
            y = functional.gelu(y, approximate="tanh")
            x = x + functional.linear(y, *self.pair(f"h.{layer}.mlp.c_proj"))
        return functional.linear(self.norm("ln_f", x[-1:]), self.weights["wte.weight"]).argmax(-1)

    def attend(self, queries: Any, keys: Any, values: Any, mask: Any) -> Any:
        return functional.scaled_dot_product_attention(queries, keys, values, mask)

    def eager(self, tokens: Any, start: int) -> Any:
        return self.step(tokens, self.positions[start : start + len(tokens)])


class LeanForGraphs(Lean):
    """Where calls cost nothing, two products beat the fused attention, which is made for many queries."""

    def attend(self, queries: Any, keys: Any, values: Any, mask: Any) -> Any:
        return torch.softmax(torch.add(mask, queries @ keys.mT, alpha=keys.shape[-1] ** -0.5), -1) @ values

    def as_graph(self, compiled: bool) -> Decoder:
        step = torch.compile(self.step, fullgraph=True, dynamic=False) if compiled else self.step
        token, position = torch.zeros_like(self.positions[:1]), torch.zeros_like(self.positions[:1])
        step(token, position)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            result = step(token, position)

        def decode(tokens: Any, start: int) -> Any:
            if len(tokens) > 1:
                return self.eager(tokens, start)
            token.copy_(tokens)
            position.fill_(start)
            graph.replay()
            return result

        return decode
