// Functions that make arrays. Without a device they use `default_device()`.
#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <phalanx/array.hpp>

#pragma GCC visibility push(default)
namespace phalanx {

namespace detail {
// <ranges> would add a tenth to the time that these headers take to compile.
template <class Range>
using ElementIn = typename decltype(std::span(std::declval<const Range&>()))::value_type;
}  // namespace detail

/// Copies elements in row-major order from the host. Throws LengthMismatch if `bytes` has another length.
[[nodiscard]] Array asarray(std::span<const std::byte> bytes, DType dtype, const Shape& shape,
                            std::optional<Device> device = {});

/// Likewise from a contiguous range, such as a vector or a span.
template <class Range, Element T = detail::ElementIn<Range>>
[[nodiscard]] Array asarray(const Range& values, const Shape& shape, std::optional<Device> device = {}) {
  return asarray(std::as_bytes(std::span(values)), dtype_of<T>, shape, device);
}

/// A vector of `values`.
template <class Range, Element = detail::ElementIn<Range>>
[[nodiscard]] Array asarray(const Range& values) {
  return asarray(values, Shape{static_cast<std::int64_t>(std::span(values).size())});
}

template <Element T>
[[nodiscard]] Array asarray(std::initializer_list<T> values) {
  return asarray(std::span(values.begin(), values.size()));
}

/// `x` itself, unless the dtype or the device changes or `copy` is true. If `copy` is false, such a change is
/// a ValueError.
[[nodiscard]] Array asarray(const Array& x, std::optional<DType> dtype = {},
                            std::optional<Device> device = {}, std::optional<bool> copy = {});

/// Without a dtype, the kind of `value` gives bool, int64, float32 or complex64.
[[nodiscard]] Array full(const Shape& shape, Scalar value, std::optional<DType> dtype = {},
                         std::optional<Device> device = {});
[[nodiscard]] Array zeros(const Shape& shape, DType dtype = DType::Float32,
                          std::optional<Device> device = {});
[[nodiscard]] Array ones(const Shape& shape, DType dtype = DType::Float32, std::optional<Device> device = {});
/// The values are unspecified.
[[nodiscard]] Array empty(const Shape& shape, DType dtype = DType::Float32,
                          std::optional<Device> device = {});

/// These take the shape of `x`, and by default its dtype and device.
[[nodiscard]] Array full_like(const Array& x, Scalar value, std::optional<DType> dtype = {},
                              std::optional<Device> device = {});
[[nodiscard]] Array zeros_like(const Array& x, std::optional<DType> dtype = {},
                               std::optional<Device> device = {});
[[nodiscard]] Array ones_like(const Array& x, std::optional<DType> dtype = {},
                              std::optional<Device> device = {});
[[nodiscard]] Array empty_like(const Array& x, std::optional<DType> dtype = {},
                               std::optional<Device> device = {});

/// From `start` up to but not including `stop`; without `stop`, from 0 up to `start`.
[[nodiscard]] Array arange(Scalar start, std::optional<Scalar> stop = {}, Scalar step = 1,
                           std::optional<DType> dtype = {}, std::optional<Device> device = {});
[[nodiscard]] Array linspace(double start, double stop, std::int64_t num, bool endpoint = true,
                             DType dtype = DType::Float32, std::optional<Device> device = {});
/// The dtype must be complex, and is complex64 by default.
[[nodiscard]] Array linspace(std::complex<double> start, std::complex<double> stop, std::int64_t num,
                             bool endpoint = true, std::optional<DType> dtype = {},
                             std::optional<Device> device = {});
/// Ones on the `k`-th diagonal.
[[nodiscard]] Array eye(std::int64_t n_rows, std::optional<std::int64_t> n_cols = {}, std::int64_t k = 0,
                        DType dtype = DType::Float32, std::optional<Device> device = {});

/// Each matrix in the last two axes, with zeros above its `k`-th diagonal, or for `triu`, below it.
[[nodiscard]] Array tril(const Array& x, std::int64_t k = 0);
[[nodiscard]] Array triu(const Array& x, std::int64_t k = 0);

/// With Ij, the n-th vector runs along the n-th axis of a grid. Xy swaps the first two.
enum class Indexing : std::uint8_t { Xy, Ij };
/// A new array for each of `arrays`, which are flattened. All have one shape, with an axis for each.
[[nodiscard]] std::vector<Array> meshgrid(const std::vector<Array>& arrays, Indexing indexing = Indexing::Xy);

/// A new, contiguous array with the values of `x`.
[[nodiscard]] Array copy(const Array& x);

/// Casts. A float that an integer dtype cannot hold saturates, and NaN gives 0; an integer wraps. With `copy`
/// false, an array that has the dtype and the device already is returned as it is.
[[nodiscard]] Array astype(const Array& x, DType dtype, bool copy = true, std::optional<Device> device = {});

}  // namespace phalanx
#pragma GCC visibility pop
