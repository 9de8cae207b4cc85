"""Linear algebra."""

from phalanx._core._linalg import *  # noqa: F403 (linalg.pyi lists the names)
