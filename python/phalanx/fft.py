"""Fourier transforms."""

from phalanx._core._fft import *  # noqa: F403 (fft.pyi lists the names)
