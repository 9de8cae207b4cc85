"""A GPT-2 checkpoint as Hugging Face stores it, and the share of it that one rank reads."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import phalanx as px

Weights = dict[str, px.Array]

# Our names for the keys of config.json.
SIZES = {
    "layers": "n_layer",
    "heads": "n_head",
    "width": "n_embd",
    "vocabulary": "vocab_size",
    "context": "n_positions",
}
# The values that model.py implements. The first is the default.
VARIANTS: dict[str, tuple[object, ...]] = {
    "model_type": ("gpt2",),
    "activation_function": ("gelu_new", "gelu_pytorch_tanh"),
    "scale_attn_weights": (True,),
    "scale_attn_by_inverse_layer_idx": (False,),
}


def find(model: str, name: str) -> Path:
    """A file of the model, which is a folder or a name on the hub."""
    if Path(model).is_dir():
        return Path(model, name)
    from huggingface_hub import hf_hub_download  # Slow to import, and a folder does not need it.

    try:
        return Path(hf_hub_download(model, name))
    except (OSError, ValueError) as error:
        raise OSError(f"'{model}' is not a folder, and the hub did not give its {name}: {error}") from error


@dataclass(frozen=True)
class Config:
    """The defaults are those of GPT-2 small."""

    layers: int = 12
    heads: int = 12
    width: int = 768
    units: int = 3072
    vocabulary: int = 50257
    context: int = 1024
    epsilon: float = 1e-5
    output_table: str = "wte.weight"
    begin_of_text: int | None = 50256
    end_of_text: int | None = 50256

    @staticmethod
    def read(path: Path) -> "Config":
        try:
            fields = dict(json.loads(path.read_bytes()))
            for key, values in VARIANTS.items():
                if fields.get(key, values[0]) not in values:
                    raise ValueError(f"{key} is {fields[key]!r}, but only {values[0]!r} is supported")
            sizes = {name: int(fields.get(key, getattr(Config, name))) for name, key in SIZES.items()}
            if min(sizes.values()) < 1 or sizes["width"] % sizes["heads"]:
                raise ValueError(f"no model has the sizes {sizes}")
            begin, end = (fields.get(key, Config.end_of_text) for key in ("bos_token_id", "eos_token_id"))
            return Config(
                **sizes,
                units=int(fields.get("n_inner") or 4 * sizes["width"]),
                epsilon=float(fields.get("layer_norm_epsilon", Config.epsilon)),
                output_table="wte.weight" if fields.get("tie_word_embeddings", True) else "lm_head.weight",
                begin_of_text=None if begin is None else int(begin),
                end_of_text=None if end is None else int(end),
            )
        except (OverflowError, TypeError, ValueError) as error:
            raise ValueError(f"cannot read '{path}': {error}") from error


@dataclass(frozen=True)
class Part:
    """One of `count` nearly equal parts."""

    index: int = 0
    count: int = 1

    def of(self, total: int, each: int = 1) -> slice:
        """Its range among `total` things that are `each` long."""
        return slice(total * self.index // self.count * each, total * (self.index + 1) // self.count * each)


WHOLE = Part()


def take_share(
    tensors: Mapping[str, px.Array], config: Config, dtype: px.DType, shard: Part = WHOLE, stage: Part = WHOLE
) -> Weights:
    """A `stage` of the layers, and in each a `shard` of the heads, the hidden units and the vocabulary.

    The result is pending. If `tensors` come from `px.load`, only its bytes will be read.
    """
    width, units = config.width, config.units
    own_heads, own_units = shard.of(config.heads, width // config.heads), shard.of(units)
    weights: Weights = {}

    def whole(name: str, *shape: int) -> px.Array:
        tensor = tensors.get(name, tensors.get(f"transformer.{name}"))
        if tensor is None or tensor.shape != shape:
            found = "is missing" if tensor is None else f"has shape {tensor.shape}"
            raise ValueError(f"the tensor {name} {found}, but config.json calls for one of shape {shape}")
        return tensor

    def keep(name: str, *shape: int, rows: slice = slice(None), columns: slice = slice(None)) -> None:
        weights[name] = px.astype(whole(name, *shape)[rows][..., columns], dtype, copy=False)

    def keep_heads(name: str, *shape: int) -> None:
        thirds = [whole(name, *shape)[..., start : start + width] for start in (0, width, 2 * width)]
        weights[name] = px.astype(px.concat([third[..., own_heads] for third in thirds], axis=-1), dtype)

    if any(name.removeprefix("transformer.").startswith(f"h.{config.layers}.") for name in tensors):
        raise ValueError(f"there are more layers than the {config.layers} that config.json calls for")
    if stage.index == 0:
        keep("wte.weight", config.vocabulary, width, rows=shard.of(config.vocabulary))
        keep("wpe.weight", config.context, width)
    for layer in range(config.layers)[stage.of(config.layers)]:
        keep_heads(f"h.{layer}.attn.c_attn.weight", width, 3 * width)
        keep_heads(f"h.{layer}.attn.c_attn.bias", 3 * width)
        keep(f"h.{layer}.attn.c_proj.weight", width, width, rows=own_heads)
        keep(f"h.{layer}.attn.c_proj.bias", width)
        keep(f"h.{layer}.mlp.c_fc.weight", width, units, columns=own_units)
        keep(f"h.{layer}.mlp.c_fc.bias", units, columns=own_units)
        keep(f"h.{layer}.mlp.c_proj.weight", units, width, rows=own_units)
        keep(f"h.{layer}.mlp.c_proj.bias", width)
        for name in ("ln_1.weight", "ln_1.bias", "ln_2.weight", "ln_2.bias"):
            keep(f"h.{layer}.{name}", width)
    if stage.index == stage.count - 1:
        keep("ln_f.weight", width)
        keep("ln_f.bias", width)
        if config.output_table not in weights:
            keep(config.output_table, config.vocabulary, width, rows=shard.of(config.vocabulary))
    return weights
