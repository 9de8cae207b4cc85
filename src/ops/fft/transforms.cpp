// The public transforms: their arguments, padding and scale.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <string_view>

#include <fmt/format.h>
#include <phalanx/creation.hpp>
#include <phalanx/elementwise.hpp>
#include <phalanx/errors.hpp>
#include <phalanx/fft.hpp>
#include <phalanx/manipulation.hpp>

#include "core/shapes.hpp"
#include "exec/graph.hpp"
#include "ops/complex.hpp"
#include "ops/fft/algorithms.hpp"

namespace phalanx::fft {
namespace {

using Kind = ops::TransformKind;

/// The axes of a call, from 0, and the points along each.
struct Domain {
  std::vector<int> axes;
  Shape lengths;

  void add(std::string_view op, Kind kind, const Array& x, int axis, const std::optional<std::int64_t>& n) {
    const std::size_t position = core::normalize_axis(op, axis, x.shape().size());
    const std::int64_t extent = x.shape()[position];
    axes.push_back(static_cast<int>(position));
    lengths.push_back(n.value_or(kind == Kind::ToReal ? 2 * (extent - 1) : extent));
    if (lengths.back() < 1) {
      throw ValueError(
          fmt::format("{}: a transform needs at least 1 point, and that along axis {} of {} has {}", op, axis,
                      to_string(x.shape()), lengths.back()));
    }
  }

  /// With these lengths, or if `halved`, as many terms as stand for the real numbers along the last axis.
  [[nodiscard]] Shape fit(Shape shape, bool halved) const {
    for (std::size_t i = 0; i < axes.size(); ++i) shape[static_cast<std::size_t>(axes[i])] = lengths[i];
    if (halved) shape[static_cast<std::size_t>(axes.back())] = (lengths.back() / 2) + 1;
    return shape;
  }

  /// Its first `count` axes in rising order, without those of one point, where a transform does nothing.
  [[nodiscard]] Domain essential(std::size_t count) const {
    Domain result;
    for (int axis = 0; axis < kMaxRank; ++axis) {
      const auto i = static_cast<std::size_t>(std::ranges::find(axes, axis) - axes.begin());
      if (i >= count || lengths[i] == 1) continue;
      result.axes.push_back(axis);
      result.lengths.push_back(lengths[i]);
    }
    return result;
  }

  [[nodiscard]] double scale(Norm norm, bool inverse) const {
    const auto points = static_cast<double>(core::element_count(lengths));
    if (norm == Norm::Ortho) return 1 / std::sqrt(points);
    return (norm == Norm::Backward) == inverse ? 1 / points : 1;
  }
};

/// Cuts `x`, and pads it with zeros.
Array resized(const Array& x, const Shape& shape, DType dtype) {
  std::vector<Index> common;
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    common.emplace_back(Slice{0, std::min(shape[axis], x.shape()[axis])});
  const Array kept = x[common];
  if (kept.shape() == shape) return astype(kept, dtype, false);
  Array padded = zeros(shape, dtype, x.device());
  padded[common] = kept;
  return padded;
}

Array scaled(const Array& x, double scale) { return scale == 1 ? x : x * scale; }

/// A real signal cannot have an imaginary part at frequency 0 or at half its length. NumPy ignores them.
Array to_real(const Array& terms, int axis, std::int64_t n, double scale) {
  Shape line = core::filled(static_cast<std::size_t>(terms.ndim() - axis), 1);
  line[0] = (n / 2) + 1;
  const Array k = reshape(exec::iota(terms.device(), line[0]), line);
  const Array own =
      ops::make_complex(real(terms) * scale, where((k == 0) | (k * 2 == n), 0, imag(terms) * scale));
  return ops::transform(Kind::ToReal, own, {axis}, {n});
}

/// With `conjugated`, a real transform goes in the other direction.
Array run(std::string_view op, Kind kind, const Array& x, const Domain& domain, Norm norm, bool conjugated) {
  if (kind == Kind::FromReal && core::is_complex(x.dtype()))
    throw TypeError(fmt::format("{}: expected real numbers, got {}", op, to_string(x.dtype())));
  const DType complex = core::complex_dtype(x.dtype());
  const DType real = core::real_dtype(complex);
  core::check_shape(op, domain.fit(x.shape(), false));
  if (!std::ranges::all_of(domain.lengths, ops::can_transform)) {
    throw ValueError(fmt::format("{}: a length above 2**31 must have no prime factor above 13, got {}", op,
                                 to_string(domain.lengths)));
  }
  const Shape shape = domain.fit(x.shape(), kind == Kind::FromReal);
  if (core::element_count(shape) == 0) return zeros(shape, kind == Kind::ToReal ? real : complex, x.device());

  const double scale = domain.scale(norm, (kind == Kind::Inverse || kind == Kind::ToReal) != conjugated);
  Array y = resized(x, domain.fit(x.shape(), kind == Kind::ToReal), kind == Kind::FromReal ? real : complex);
  const bool is_real = kind == Kind::FromReal || kind == Kind::ToReal;
  Domain rest = domain.essential(domain.axes.size() - (is_real ? 1 : 0));
  if (kind == Kind::FromReal) {
    rest.axes.push_back(domain.axes.back());
    rest.lengths.push_back(domain.lengths.back());
  }
  if (!rest.axes.empty())
    y = ops::transform(kind == Kind::ToReal ? Kind::Inverse : kind, y, rest.axes, rest.lengths);
  if (conjugated) y = conj(y);
  if (kind == Kind::ToReal) return to_real(y, domain.axes.back(), domain.lengths.back(), scale);
  return rest.axes.empty() ? copy(y) : scaled(y, scale);
}

Array along_axis(std::string_view op, Kind kind, const Array& x, std::optional<std::int64_t> n, int axis,
                 Norm norm, bool conjugated = false) {
  Domain domain;
  domain.add(op, kind, x, axis, n);
  return run(op, kind, x, domain, norm, conjugated);
}

Array over_axes(std::string_view op, Kind kind, const Array& x, const std::optional<Shape>& s,
                const Axes& axes, Norm norm) {
  std::vector<int> list(s ? s->size() : x.shape().size());
  std::iota(list.begin(), list.end(), -static_cast<int>(list.size()));
  list = axes.list().value_or(list);
  if (s && s->size() != list.size())
    throw ValueError(fmt::format("{}: s has {} lengths, for {} axes", op, s->size(), list.size()));
  if (list.empty() && (kind == Kind::FromReal || kind == Kind::ToReal))
    throw ValueError(fmt::format("{}: a real transform needs at least one axis", op));
  (void)core::axis_mask(op, list, x.shape().size());
  Domain domain;
  for (std::size_t i = 0; i < list.size(); ++i) {
    std::optional<std::int64_t> n;
    if (s && (*s)[i] != -1) n = (*s)[i];
    domain.add(op, i + 1 == list.size() ? kind : Kind::Forward, x, list[i], n);
  }
  return run(op, kind, x, domain, norm, false);
}

}  // namespace

Array fft(const Array& x, std::optional<std::int64_t> n, int axis, Norm norm) {
  return along_axis("fft", Kind::Forward, x, n, axis, norm);
}

Array ifft(const Array& x, std::optional<std::int64_t> n, int axis, Norm norm) {
  return along_axis("ifft", Kind::Inverse, x, n, axis, norm);
}

Array rfft(const Array& x, std::optional<std::int64_t> n, int axis, Norm norm) {
  return along_axis("rfft", Kind::FromReal, x, n, axis, norm);
}

Array ihfft(const Array& x, std::optional<std::int64_t> n, int axis, Norm norm) {
  return along_axis("ihfft", Kind::FromReal, x, n, axis, norm, true);
}

Array irfft(const Array& x, std::optional<std::int64_t> n, int axis, Norm norm) {
  return along_axis("irfft", Kind::ToReal, x, n, axis, norm);
}

Array hfft(const Array& x, std::optional<std::int64_t> n, int axis, Norm norm) {
  return along_axis("hfft", Kind::ToReal, x, n, axis, norm, true);
}

Array fftn(const Array& x, const std::optional<Shape>& s, const Axes& axes, Norm norm) {
  return over_axes("fftn", Kind::Forward, x, s, axes, norm);
}

Array ifftn(const Array& x, const std::optional<Shape>& s, const Axes& axes, Norm norm) {
  return over_axes("ifftn", Kind::Inverse, x, s, axes, norm);
}

Array rfftn(const Array& x, const std::optional<Shape>& s, const Axes& axes, Norm norm) {
  return over_axes("rfftn", Kind::FromReal, x, s, axes, norm);
}

Array irfftn(const Array& x, const std::optional<Shape>& s, const Axes& axes, Norm norm) {
  return over_axes("irfftn", Kind::ToReal, x, s, axes, norm);
}

}  // namespace phalanx::fft
