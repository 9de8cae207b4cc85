"""Kernels in a vendor's language: CUDA C++, PTX, HIP and WGSL."""

from phalanx._core._kernels import *  # noqa: F403 (kernels.pyi lists the names)
