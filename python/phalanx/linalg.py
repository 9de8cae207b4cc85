"""Linear algebra."""

from phalanx._core._linalg import *  # noqa: F403 (linalg.pyi lists the names)
from phalanx._core._linalg import _error_class

__all__ = ["LinAlgError"]  # noqa: F405 (__getattr__ gives it)
__all__ += [name for name in globals() if not name.startswith("_")]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


def __getattr__(name: str) -> type[Exception]:
    # It derives from NumPy's, and importing Phalanx does not import NumPy.
    if name == "LinAlgError":
        return _error_class()
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
