"""The GPT-2 example on a tiny random model, against NumPy in float64."""

import json
import operator
import os
import signal
import sys
from pathlib import Path

import numpy as np
import pytest

import decoders
import gpt2_reference as reference
import phalanx as px
from checkpoint import Config, Part, take_share
from launching import LAUNCHERS, finished, launcher, mpirun, started
from model import Model

pytest.importorskip("tokenizers")

SLOW = pytest.mark.slow
EXAMPLE = [sys.executable, Path(__file__).resolve().parents[2] / "examples/gpt2/generate.py"]
# Two and three ranks divide neither the heads nor the units nor the vocabulary.
SIZES = {"n_layer": 2, "n_head": 5, "n_embd": 40, "n_inner": 91, "vocab_size": 257, "n_positions": 160}
WEIGHTS = reference.random_weights(SIZES)
END = 256
PROMPT = "Grüße, 世界 🙂"


def tokenizer_file():
    """Each byte is its own token, and one more ends the text. The format has a letter for each byte."""
    plain = [*range(33, 127), *range(161, 173), *range(174, 256)]
    others = [byte for byte in range(256) if byte not in plain]
    vocabulary = {chr(byte): byte for byte in plain} | {chr(256 + i): byte for i, byte in enumerate(others)}
    by_bytes = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False}
    options = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    return {
        "version": "1.0",
        "model": {"type": "BPE", "vocab": vocabulary, "merges": []},
        "added_tokens": [{"id": END, "content": "<|endoftext|>", "special": True, **options}],
        "pre_tokenizer": by_bytes,
        "decoder": by_bytes,
    }


def ids_of(text):
    return list(text.encode())


def text_of(tokens):
    return bytes(token for token in tokens if token != END).decode(errors="replace")


def save(folder, weights=WEIGHTS, dtype=px.float32, prefix="", **fields):
    folder.mkdir(exist_ok=True)
    (folder / "config.json").write_text(
        json.dumps(SIZES | {"bos_token_id": END, "eos_token_id": None} | fields)
    )
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer_file()))
    tensors = {prefix + name: px.astype(px.asarray(w, device="cpu"), dtype) for name, w in weights.items()}
    px.save(folder / "model.safetensors", tensors)
    return folder


def greedy_tokens(prompt, count, weights=WEIGHTS, sizes=SIZES):
    tokens = ids_of(prompt) or [END]
    for _ in range(count):
        tokens.append(int(reference.logits(weights, sizes, tokens)[-1].argmax()))
    return tokens[len(tokens) - count :]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return save(tmp_path_factory.mktemp("model"))


@pytest.fixture
def run(bin_dir, folder):
    def run(
        *flags, ranks=None, job=(), on_rank_1=":", model=folder, device="cpu", prompt=PROMPT, **variables
    ):
        """`on_rank_1` is a shell's command, which may add flags for that rank with `set`."""
        job = launcher(bin_dir, ranks) if ranks else job
        script = f'if [ "${{PHALANX_RANK:-$OMPI_COMM_WORLD_RANK}}" = 1 ]; then {on_rank_1}; fi; exec "$@"'
        words = [*EXAMPLE, "--model", model, "--prompt", prompt, "--tokens", 12, *flags]
        environment = os.environ | {"PHALANX_DEVICE": str(device), "HF_HUB_OFFLINE": "1"} | variables
        return finished(*job, "sh", "-c", script, "sh", *words, env=environment)

    return run


def printed(result):
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def assert_all_name(result, ranks, *parts):
    """Each rank has ended by itself, with a message that holds all `parts`."""
    assert (result.returncode, result.stdout) == (1, ""), result.stderr
    messages = result.stderr.split("gpt2: ")[1:]
    assert sorted(message.split(":")[0] for message in messages) == [f"rank {i}" for i in range(ranks)]
    assert all(part in message for message in messages for part in parts), result.stderr
    assert "Traceback" not in result.stderr


def loaded(folder, dtype=px.float32):
    config = Config.read(folder / "config.json")
    return Model(config, take_share(px.load(folder / "model.safetensors"), config, dtype), config.context)


# The model


@pytest.mark.parametrize(("dtype", "margin"), [(px.float32, 2e-5), (px.bfloat16, 0.08)], ids=str)
def test_the_logits_of_a_prompt_and_of_replayed_steps(device, folder, dtype, margin):
    tokens = np.random.default_rng(0).integers(0, END, 131).tolist()
    decode = decoders.alone(loaded(folder, dtype), lambda logits: logits)
    # The steps go from one graph to the next.
    got = [decode(px.asarray(tokens[:126]), 0)] + [
        decode(px.asarray([tokens[i]]), i) for i in range(126, 131)
    ]
    expected = reference.logits(WEIGHTS, SIZES, tokens)[125:]
    np.testing.assert_allclose([np.asarray(each) for each in got], expected, atol=margin, rtol=0)


@pytest.mark.parametrize("mode", ["shard", "stage"])
def test_a_rank_reads_only_its_share(tmp_path, mode):
    sizes = SIZES | {"n_layer": 4, "n_head": 4, "n_embd": 256, "n_inner": 1024}
    path = save(tmp_path, reference.random_weights(sizes), **sizes) / "model.safetensors"
    memory = px.Device("cpu").memory
    memory.empty_cache()
    memory.reset_peak()
    before = memory.stats().peak_bytes
    config = Config.read(tmp_path / "config.json")
    share = take_share(px.load(path, device="cpu"), config, px.float32, **{mode: Part(1, 4)})
    px.eval(*share.values())
    assert memory.stats().peak_bytes - before < 0.4 * path.stat().st_size


def test_draws_follow_the_softmax():
    with px.Device("cpu"):
        logits, draw = px.asarray([0.0, 1.0, 2.0]), decoders.sampler(2.0, 0)
        counts = np.bincount([draw(logits).item() for _ in range(3000)])
    powers = np.exp([0, 0.5, 1])
    np.testing.assert_allclose(counts / 3000, powers / powers.sum(), atol=0.03)


# The program


def test_json_has_the_tokens_the_text_and_the_figures(run):
    result = printed(run("--json"))
    assert list(result) == ["token_ids", "text", "tokens_per_second", "peak_bytes"]
    assert result["token_ids"] == greedy_tokens(PROMPT, 12)
    assert len(set(result["token_ids"])) > 4
    assert result["text"] == text_of(result["token_ids"])
    assert result["tokens_per_second"] > 0
    assert result["peak_bytes"] > sum(w.nbytes for w in WEIGHTS.values())


@pytest.mark.parametrize("mode", ["tensor", "pipeline"])
@pytest.mark.parametrize("ranks", [pytest.param(2, marks=SLOW), 3, pytest.param(5, marks=SLOW)])
def test_ranks_give_the_same_tokens_with_uneven_heads_and_empty_stages(run, ranks, mode):
    assert printed(run("--json", "--parallel", mode, ranks=ranks))["token_ids"] == greedy_tokens(PROMPT, 12)


@SLOW
@pytest.mark.parametrize("mode", ["tensor", "pipeline"])
@pytest.mark.parametrize(("dtype", "margin"), [("float32", 1e-4), ("bfloat16", 0.1)])
def test_ranks_on_each_device(run, device, mode, dtype, margin):
    tokens = printed(run("--json", "--parallel", mode, "--dtype", dtype, ranks=2, device=device))["token_ids"]
    assert reference.shortfall(WEIGHTS, SIZES, ids_of(PROMPT), tokens) <= margin


@pytest.mark.skipif("mpi" not in LAUNCHERS or mpirun() is None, reason="needs an mpirun")
def test_under_mpirun_one_rank_streams_the_text(run):
    result = run(job=[*mpirun(), "-n", 2], prompt="Hello")
    text = text_of(greedy_tokens("Hello", 12))
    assert result.stdout.splitlines() == f"Hello{text}\n".splitlines(), result.stderr


@pytest.mark.parametrize("dtype", ["float32", pytest.param("bfloat16", marks=SLOW)])
def test_with_spill_half_the_weights_are_budget_enough(run, device, tmp_path, dtype):
    if device.accelerator == px.Accelerator.CPU:
        pytest.skip("the CPU has nowhere to spill to")
    sizes = SIZES | {"n_layer": 6, "n_head": 4, "n_embd": 128, "n_inner": 512, "vocab_size": 4000}
    weights = reference.random_weights(sizes)
    budget = sum(w.size for w in weights.values()) * getattr(px, dtype).itemsize // 2
    settings = {"model": save(tmp_path, weights, **sizes), "device": device, "PHALANX_BUDGET": str(budget)}
    result = printed(
        run("--json", "--tokens", 3, "--dtype", dtype, "--spill", "64 MiB", prompt="a", **settings)
    )
    shortfall = reference.shortfall(weights, sizes, ids_of("a"), result["token_ids"])
    assert shortfall <= (1e-4 if dtype == "float32" else 0.1)
    assert result["peak_bytes"] <= budget


def test_a_character_is_streamed_whole_and_as_soon_as_it_is_complete(folder):
    from text import pieces, read_tokenizer

    tokens = iter(ids_of("é世a🙂")[:-1])
    stream = pieces(read_tokenizer(folder / "tokenizer.json"), tokens)
    left = [(piece, operator.length_hint(tokens)) for piece in stream]
    assert left == [("é", 7), ("世", 4), ("a", 3), ("\ufffd", 0)]


@pytest.mark.parametrize(
    ("prompt", "count"), [("", 5), ("a", 0), ("a" * 158, 3)], ids=["empty", "none", "full"]
)
def test_the_shortest_and_the_longest_texts(run, prompt, count):
    assert printed(run("--json", "--tokens", count, prompt=prompt))["token_ids"] == greedy_tokens(
        prompt, count
    )


def test_all_ranks_stop_at_the_end_of_the_text(run, tmp_path):
    tokens = greedy_tokens(PROMPT, 12)
    result = run("--json", "--parallel", "pipeline", ranks=2, model=save(tmp_path, eos_token_id=tokens[4]))
    assert printed(result)["token_ids"] == tokens[: tokens.index(tokens[4]) + 1]


def test_a_seed_fixes_the_draws_on_any_number_of_ranks(run):
    flags = ("--json", "--temperature", 1, "--seed", 7)
    alone, split = (printed(run(*flags, ranks=ranks))["token_ids"] for ranks in (None, 2))
    assert alone == split != greedy_tokens(PROMPT, 12)


@pytest.mark.parametrize(("dtype", "prefix"), [(px.float16, "transformer."), (px.bfloat16, "")], ids=str)
def test_checkpoints_in_half_precision_and_with_a_prefix(tmp_path, dtype, prefix):
    with px.Device("cpu"):
        rounded = {
            k: np.asarray(px.astype(px.asarray(w, dtype=dtype), px.float32)) for k, w in WEIGHTS.items()
        }
        decode = decoders.alone(loaded(save(tmp_path, dtype=dtype, prefix=prefix)), lambda logits: logits)
        got = np.asarray(decode(px.asarray([1, 2, 3]), 0))
    np.testing.assert_allclose(got, reference.logits(rounded, SIZES, [1, 2, 3])[-1], atol=2e-5, rtol=0)


def test_a_checkpoint_with_an_output_table_of_its_own(run, tmp_path):
    weights = WEIGHTS | {"lm_head.weight": WEIGHTS["wte.weight"][::-1]}
    result = run("--json", model=save(tmp_path, weights, tie_word_embeddings=False))
    assert printed(result)["token_ids"] == greedy_tokens(PROMPT, 12, weights)


# Bad input


@pytest.mark.parametrize(
    ("damage", "cause"),
    [(Path.unlink, "no such file"), (lambda path: os.truncate(path, 50_000), "truncated")],
)
@pytest.mark.parametrize("mode", ["tensor", pytest.param("pipeline", marks=SLOW)])
def test_a_missing_or_damaged_file_on_one_rank(run, tmp_path, mode, damage, cause):
    damage(save(tmp_path) / "model.safetensors")
    result = run("--parallel", mode, ranks=2, on_rank_1=f'set -- "$@" --model "{tmp_path}"')
    assert_all_name(result, 2, "rank 1", "model.safetensors", cause)


def test_weights_that_are_not_finite_on_one_rank(run, tmp_path):
    path = save(tmp_path) / "model.safetensors"
    data = path.read_bytes()
    path.write_bytes(data[: len(data) // 2].ljust(len(data), b"\xff"))
    result = run(ranks=2, on_rank_1=f'set -- "$@" --model "{tmp_path}"')
    assert_all_name(result, 2, "rank 1", "model.safetensors", "not finite")


@pytest.mark.parametrize(
    ("mode", "budget", "phase"), [("tensor", "16KiB", "load"), ("pipeline", "512KiB", "generate")]
)
def test_a_budget_too_small_on_one_rank(run, mode, budget, phase):
    small = f"export PHALANX_BUDGET={budget}"
    result = run("--json", "--parallel", mode, ranks=2, on_rank_1=small, prompt="a" * 149)
    assert_all_name(result, 2, "rank 1", "budget")
    assert phase in result.stderr


@pytest.mark.skipif("mpi" not in LAUNCHERS or mpirun() is None, reason="needs an mpirun")
@SLOW
def test_a_missing_folder_on_one_rank_under_mpirun(run, tmp_path):
    result = run(job=[*mpirun(), "-n", 2], on_rank_1=f'set -- "$@" --model "{tmp_path}/absent"')
    assert_all_name(result, 2, "rank 1", "absent' is not a folder")


@pytest.mark.parametrize(("length", "count"), [(161, 0), (158, 4)])
def test_a_text_past_the_context(run, length, count):
    result = run("--tokens", count, ranks=2, prompt="a" * length)
    assert_all_name(result, 2, f"{length} tokens", "context length of 160")


def test_spill_on_the_cpu(run):
    assert_all_name(run("--spill", "1GiB"), 1, "spill", "cpu")


def test_a_prompt_that_is_not_utf8(run):
    assert_all_name(run(prompt="caf\udce9"), 1, "not valid UTF-8")


def test_more_ranks_than_heads(run, tmp_path):
    assert_all_name(run(ranks=2, model=save(tmp_path, n_head=1)), 2, "2 ranks", "heads, 1")


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"n_layer": 3}, r"h\.2\.attn\.c_attn\.weight is missing"),
        ({"n_layer": 1}, "more layers than the 1 "),
        ({"n_inner": None}, r"c_fc\.weight has shape \(40, 91\).*\(40, 160\)"),
        ({"n_head": 3}, "no model has the sizes"),
        ({"n_embd": None}, "config.json"),
        ({"n_layer": float("inf")}, "config.json"),
        ({"model_type": "llama"}, "model_type is 'llama'"),
    ],
)
def test_a_configuration_that_does_not_fit(tmp_path, fields, cause):
    with px.Device("cpu"), pytest.raises(ValueError, match=cause):
        loaded(save(tmp_path, **fields))


@SLOW
def test_ctrl_c_ends_all_ranks_without_a_traceback(bin_dir, tmp_path):
    sizes = SIZES | {"n_positions": 20_000}
    flags = [
        "--model",
        save(tmp_path, reference.random_weights(sizes), **sizes),
        "--prompt",
        "a",
        "--tokens",
        19_000,
    ]
    with started(*launcher(bin_dir, 2, "--device", "cpu"), *EXAMPLE, *flags) as job:
        job.stdout.read(3)
        job.send_signal(signal.SIGINT)
        errors = job.communicate(timeout=20)[1]
    assert job.returncode in (1, 130)
    assert "Traceback" not in errors


@pytest.mark.parametrize("flags", [("--tokens", -1), ("--spill", "lots")], ids=str)
def test_a_bad_flag(run, flags):
    result = run(*flags)
    assert result.returncode == 2
    assert flags[0] in result.stderr.splitlines()[-1]
