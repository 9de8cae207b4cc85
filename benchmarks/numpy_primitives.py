"""The names that the programs use, for NumPy and the libraries that imitate it."""

import functools
import importlib
from typing import Any


class Primitives:
    """`special` names the module that has `erf`. That and ml_dtypes are imported when they are needed."""

    def __init__(self, module: Any, special: str) -> None:
        self.module, self.special = module, special
        self.concat, self.permute_dims = module.concatenate, module.transpose

    def __getattr__(self, name: str) -> Any:
        value = getattr(self.module, name)
        setattr(self, name, value)
        return value

    @staticmethod
    def astype(x: Any, dtype: Any) -> Any:
        return x.astype(dtype)

    @functools.cached_property
    def erf(self) -> Any:
        return importlib.import_module(self.special).erf

    @functools.cached_property
    def bfloat16(self) -> Any:
        return importlib.import_module("ml_dtypes").bfloat16
