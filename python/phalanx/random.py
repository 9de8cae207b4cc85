"""Random numbers."""

from phalanx._core._random import *  # noqa: F403 (random.pyi lists the names)
