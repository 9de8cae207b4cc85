"""Fused array programs on any accelerator, inside a memory budget, on one process or many."""

from phalanx import dist as dist
from phalanx import fft as fft
from phalanx import kernels as kernels
from phalanx import linalg as linalg
from phalanx import random as random
from phalanx._core import *  # noqa: F403 (_core.pyi lists the names)
from phalanx._core import __array_api_version__ as __array_api_version__
from phalanx._core import __array_namespace_info__ as __array_namespace_info__
from phalanx._core import __version__ as __version__
