"""GPT-2 small at its full size, against Hugging Face transformers."""

import json
import os
import sys
from pathlib import Path

import numpy as np
import pytest

import decoders
import gpt2_reference as reference
import phalanx as px
from checkpoint import Config, find, take_share
from launching import finished, launcher
from model import Model

pytestmark = pytest.mark.slow

EXAMPLE = [sys.executable, Path(__file__).resolve().parents[2] / "examples/gpt2/generate.py"]
NAME = "openai-community/gpt2"
PROMPTS = ["The meaning of life is", "def fibonacci(n):\n", "In 東京, a café costs 5 € 🙂 and"]
WEIGHT_BYTES = 4 * 124_439_808


@pytest.fixture(scope="module")
def transformers():
    pytest.importorskip("torch")
    return pytest.importorskip("transformers")


@pytest.fixture(scope="module")
def real(transformers):
    """The folder of the real weights, and 32 greedy tokens for each prompt."""
    from huggingface_hub import try_to_load_from_cache

    path = try_to_load_from_cache(NAME, "model.safetensors")
    if not isinstance(path, str):
        pytest.skip(f"needs {NAME} in the hub's cache; run the example once")
    folder = str(Path(path).parent)
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_file=str(find(folder, "tokenizer.json")))
    model = transformers.GPT2LMHeadModel.from_pretrained(folder)
    expected = {}
    for prompt in PROMPTS:
        given = tokenizer(prompt, return_tensors="pt")["input_ids"]
        output = model.generate(given, attention_mask=given * 0 + 1, max_new_tokens=32, do_sample=False)
        expected[prompt] = output[0, given.shape[1] :].tolist()
    return folder, expected


def generated(job, folder, prompt, *flags):
    words = [*job, *EXAMPLE, "--model", folder, "--prompt", prompt, "--tokens", 32, "--json", *flags]
    result = finished(*words, patience=280, env=os.environ | {"HF_HUB_OFFLINE": "1"})
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


@pytest.mark.parametrize("prompt", PROMPTS, ids=["prose", "code", "unicode"])
@pytest.mark.parametrize("mode", ["tensor", "pipeline"])
@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_the_real_tokens_on_the_cpu(real, bin_dir, ranks, mode, prompt):
    folder, expected = real
    result = generated(launcher(bin_dir, ranks, "--device", "cpu"), folder, prompt, "--parallel", mode)
    assert result["token_ids"] == expected[prompt]
    # The first and the last stage each hold the table of tokens, which is 31% of the weights.
    assert result["peak_bytes"] < WEIGHT_BYTES * (1 / ranks + (0.1 if mode == "tensor" else 0.3))


@pytest.mark.parametrize("prompt", PROMPTS, ids=["prose", "code", "unicode"])
def test_the_real_tokens_on_a_gpu(real, bin_dir, device, prompt):
    if device.accelerator == px.Accelerator.CPU:
        pytest.skip("the CPU has its own test")
    folder, expected = real
    assert (
        generated(launcher(bin_dir, 1, "--device", device), folder, prompt)["token_ids"] == expected[prompt]
    )


def test_the_real_tokens_under_a_budget_of_half_the_weights(real, bin_dir, device):
    if device.accelerator == px.Accelerator.CPU:
        pytest.skip("the CPU has nowhere to spill to")
    folder, expected = real
    job = launcher(bin_dir, 1, "--device", device, "--budget", WEIGHT_BYTES // 2)
    result = generated(job, folder, PROMPTS[0], "--spill", "1GiB")
    assert result["token_ids"] == expected[PROMPTS[0]]
    assert result["peak_bytes"] <= WEIGHT_BYTES // 2


@pytest.fixture(scope="module")
def random_model(transformers):
    """Seeded weights, a text, and PyTorch's logits after each of its tokens."""
    import torch

    from gpt2_torch import transformers_model

    weights = reference.random_weights(reference.SMALL)
    tokens = np.random.default_rng(2).integers(0, Config.vocabulary, 24).tolist()
    return (
        weights,
        tokens,
        transformers_model(weights, reference.SMALL)(torch.tensor([tokens])).logits[0].numpy(),
    )


@pytest.mark.parametrize(("dtype", "margin"), [(px.float32, 1e-4), (px.bfloat16, 0.1)], ids=str)
def test_the_logits_of_random_weights_are_pytorchs(random_model, device, dtype, margin):
    weights, tokens, expected = random_model
    tensors = {name: px.asarray(values) for name, values in weights.items()}
    model = Model(Config(), take_share(tensors, Config(), dtype), 256)
    decode = decoders.alone(model, lambda logits: logits)
    got = [decode(px.asarray(tokens[:20]), 0)] + [decode(px.asarray([tokens[i]]), i) for i in range(20, 24)]
    np.testing.assert_allclose([np.asarray(each) for each in got], expected[19:], atol=margin, rtol=0)
