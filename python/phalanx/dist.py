"""Groups of ranks and their checked collectives."""

from phalanx._core._dist import *  # noqa: F403 (dist.pyi lists the names)
