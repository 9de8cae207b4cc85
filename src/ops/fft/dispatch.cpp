// Breaks a transform down until the device's library or a portable algorithm takes it.
#include <algorithm>

#include <phalanx/creation.hpp>
#include <phalanx/elementwise.hpp>
#include <phalanx/manipulation.hpp>

#include "core/shapes.hpp"
#include "kernel/butterfly.hpp"
#include "kernel/fourier.hpp"
#include "ops/fft/algorithms.hpp"
#include "ops/slicing.hpp"

namespace phalanx::ops {
namespace {

using Kind = TransformKind;

Array complex_lines(const Array& x, bool inverse) {
  const std::int64_t n = x.shape()[1];
  if (n == 1) return copy(x);
  return kernel::is_smooth(n, kernel::kLargestRadix) ? stockham_transform(x, inverse)
                                                     : bluestein_transform(x, inverse);
}

/// Along the middle axis of three. The copies let go of the halves that are not needed.
Array portable_lines(Kind kind, const Array& x, std::int64_t n) {
  if (kind == Kind::FromReal)
    return copy(
        slice_along(complex_lines(astype(x, core::complex_dtype(x.dtype())), false), 1, {0, (n / 2) + 1}));
  if (kind != Kind::ToReal) return complex_lines(x, kind == Kind::Inverse);
  return copy(real(complex_lines(concat({x, conj(slice_along(x, 1, {(n - 1) / 2, 0, -1}))}, 1), true)));
}

}  // namespace

bool can_transform(std::int64_t n) {
  // A convolution squares each position, in int64.
  return n <= std::int64_t{1} << 31U || kernel::is_smooth(n, kernel::kLargestRadix);
}

Array transform(Kind kind, const Array& x, const std::vector<int>& axes, const Shape& lengths) {
  if (std::ranges::find(lengths, 1) == lengths.end()) {
    if (std::optional<Array> result = library_transform(kind, x, axes, lengths)) return *result;
  }
  if (const std::size_t others = axes.size() - 1; others > 0) {
    return transform(kind == Kind::FromReal ? Kind::Forward : kind,
                     transform(kind, x, {axes.back()}, {lengths.back()}), {axes.begin(), axes.end() - 1},
                     core::part(lengths, 0, others));
  }
  Shape shape = x.shape();
  const auto axis = static_cast<std::size_t>(axes[0]);
  const Array lines = portable_lines(
      kind, reshape(x, {core::element_count(core::part(shape, 0, axis)), shape[axis], -1}), lengths[0]);
  shape[axis] = lines.shape()[1];
  return reshape(lines, shape);
}

}  // namespace phalanx::ops
