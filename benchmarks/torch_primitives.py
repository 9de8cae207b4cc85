"""PyTorch's primitives under the names and keywords of the array standard."""

from typing import Any

import torch

copy = torch.clone
exp = torch.exp
sqrt = torch.sqrt
tanh = torch.tanh


def sum(x: Any, axis: int | None = None, keepdims: bool = False) -> Any:
    return torch.sum(x) if axis is None else torch.sum(x, axis, keepdims)


def mean(x: Any, axis: int, keepdims: bool = False) -> Any:
    return torch.mean(x, axis, keepdims)


def max(x: Any, axis: int, keepdims: bool = False) -> Any:
    return torch.amax(x, axis, keepdims)


def argmin(x: Any, axis: int) -> Any:
    return torch.argmin(x, axis)
