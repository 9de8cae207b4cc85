# The public names of `phalanx.random`. A test checks that they match the extension module.

from collections.abc import Sequence
from typing import SupportsIndex, TypeAlias, final

import numpy.typing as npt

from phalanx._core import Accelerator, Array, Device, DType

_Shape: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
_DType: TypeAlias = DType | npt.DTypeLike | None

@final
class Generator:
    state: dict[str, int]
    def __init__(
        self, seed: SupportsIndex, stream: SupportsIndex = 0, device: Device | Accelerator | str | None = None
    ) -> None: ...
    @property
    def device(self) -> Device: ...
    def uniform(self, shape: _Shape, dtype: _DType = None) -> Array: ...
    def normal(self, shape: _Shape, dtype: _DType = None) -> Array: ...
    def integers(
        self,
        low: SupportsIndex,
        high: SupportsIndex,
        shape: _Shape,
        dtype: _DType = None,
        *,
        endpoint: bool = False,
    ) -> Array: ...
