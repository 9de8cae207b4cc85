"""PyTorch's primitives under the names and keywords of the array standard."""

from typing import Any

import torch

Axes = int | tuple[int, ...]

bfloat16 = torch.bfloat16
float16 = torch.float16
float32 = torch.float32

copy = torch.clone
erf = torch.erf
exp = torch.exp
log = torch.log
permute_dims = torch.permute
reshape = torch.reshape
sqrt = torch.sqrt
tanh = torch.tanh


def astype(x: Any, dtype: Any) -> Any:
    return x.to(dtype)


def ascontiguousarray(x: Any) -> Any:
    return x.contiguous()


def concat(arrays: list[Any], axis: int) -> Any:
    return torch.cat(arrays, axis)


def sum(x: Any, axis: int | None = None, keepdims: bool = False) -> Any:
    return torch.sum(x) if axis is None else torch.sum(x, axis, keepdims)


def mean(x: Any, axis: Axes, keepdims: bool = False) -> Any:
    return torch.mean(x, axis, keepdims)


def var(x: Any, axis: Axes, keepdims: bool = False) -> Any:
    return torch.var(x, axis, correction=0, keepdim=keepdims)


def std(x: Any, axis: Axes, keepdims: bool = False) -> Any:
    return torch.std(x, axis, correction=0, keepdim=keepdims)


def max(x: Any, axis: Axes, keepdims: bool = False) -> Any:
    return torch.amax(x, axis, keepdims)


def argmin(x: Any, axis: int) -> Any:
    return torch.argmin(x, axis)
