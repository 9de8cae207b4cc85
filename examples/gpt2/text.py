"""From text to tokens and back."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import tokenizers

from checkpoint import Config


def read_tokenizer(path: Path) -> Any:
    try:
        settings = json.loads(path.read_bytes()) | {"truncation": None, "padding": None}
        tokenizer = tokenizers.Tokenizer.from_str(json.dumps(settings))
        return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer  # New in version 1.
    except Exception as error:  # The package raises nothing narrower.
        raise ValueError(f"cannot read '{path}': {error}") from error


def encode(tokenizer: Any, config: Config, text: str) -> list[int]:
    if any("\ud800" <= letter <= "\udfff" for letter in text):  # Python's stand-ins for bad bytes.
        raise ValueError("the prompt is not valid UTF-8")
    prompt: list[int] = tokenizer.encode(text).ids
    if not prompt and config.begin_of_text is not None:
        prompt = [config.begin_of_text]
    if not prompt or max(prompt) >= config.vocabulary:
        raise ValueError(f"the prompt needs some tokens, all among the model's {config.vocabulary}")
    return prompt


def pieces(tokenizer: Any, tokens: Iterable[int]) -> Iterator[str]:
    """The text as it comes. A character that is spread over several tokens waits for the last."""
    waiting: list[int] = []
    for token in tokens:
        waiting.append(token)
        if not (piece := tokenizer.decode(waiting)).endswith("\N{REPLACEMENT CHARACTER}"):
            yield piece
            waiting.clear()
    yield tokenizer.decode(waiting)
