// Discrete Fourier transforms of any length, with the names and meanings of the Python Array API standard.
// They start their work at once. Results have double precision if `x` has, and otherwise single.
#pragma once

#include <cstdint>
#include <optional>

#include <phalanx/array.hpp>

#pragma GCC visibility push(default)
namespace phalanx::fft {

/// Which direction is divided by the number of points. With Ortho, both are divided by its square root.
enum class Norm : std::uint8_t { Backward, Ortho, Forward };

// The axis is first cut, or padded with zeros, to fit `n` points.

[[nodiscard]] Array fft(const Array& x, std::optional<std::int64_t> n = {}, int axis = -1,
                        Norm norm = Norm::Backward);
[[nodiscard]] Array ifft(const Array& x, std::optional<std::int64_t> n = {}, int axis = -1,
                         Norm norm = Norm::Backward);

/// These two take real numbers, and give the first `n / 2 + 1` terms of `fft` and of `ifft`.
[[nodiscard]] Array rfft(const Array& x, std::optional<std::int64_t> n = {}, int axis = -1,
                         Norm norm = Norm::Backward);
[[nodiscard]] Array ihfft(const Array& x, std::optional<std::int64_t> n = {}, int axis = -1,
                          Norm norm = Norm::Backward);

/// Their inverses, which give `n` real numbers: for `m` terms, `2 * (m - 1)` by default.
[[nodiscard]] Array irfft(const Array& x, std::optional<std::int64_t> n = {}, int axis = -1,
                          Norm norm = Norm::Backward);
[[nodiscard]] Array hfft(const Array& x, std::optional<std::int64_t> n = {}, int axis = -1,
                         Norm norm = Norm::Backward);

// `s` has an `n` for each of `axes`, or -1 for the default. Without `axes`, it is for the last ones.

[[nodiscard]] Array fftn(const Array& x, const std::optional<Shape>& s = {}, const Axes& axes = {},
                         Norm norm = Norm::Backward);
[[nodiscard]] Array ifftn(const Array& x, const std::optional<Shape>& s = {}, const Axes& axes = {},
                          Norm norm = Norm::Backward);
/// As `rfft` and `irfft` along the last of `axes`, and as `fftn` and `ifftn` along the others.
[[nodiscard]] Array rfftn(const Array& x, const std::optional<Shape>& s = {}, const Axes& axes = {},
                          Norm norm = Norm::Backward);
[[nodiscard]] Array irfftn(const Array& x, const std::optional<Shape>& s = {}, const Axes& axes = {},
                           Norm norm = Norm::Backward);

/// The frequency of each term of `fft` and of `rfft`, for `n` samples that lie `d` apart.
[[nodiscard]] Array fftfreq(std::int64_t n, double d = 1.0, DType dtype = DType::Float32,
                            std::optional<Device> device = {});
[[nodiscard]] Array rfftfreq(std::int64_t n, double d = 1.0, DType dtype = DType::Float32,
                             std::optional<Device> device = {});

/// Moves the term of frequency 0 to the middle, and back.
[[nodiscard]] Array fftshift(const Array& x, const Axes& axes = {});
[[nodiscard]] Array ifftshift(const Array& x, const Axes& axes = {});

}  // namespace phalanx::fft
#pragma GCC visibility pop
