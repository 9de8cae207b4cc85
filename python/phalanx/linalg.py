"""Linear algebra."""

from phalanx._core._linalg import *  # noqa: F403 (linalg.pyi lists the names)
from phalanx._core._linalg import _error_class


def __getattr__(name: str) -> type[Exception]:
    # It derives from NumPy's, and importing Phalanx does not import NumPy.
    if name == "LinAlgError":
        return _error_class()
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
