// Variances, in two passes where a kernel or a cache holds each row between them, and else in about one.
#include <algorithm>
#include <cstdlib>
#include <limits>
#include <optional>
#include <vector>

#include <phalanx/constants.hpp>
#include <phalanx/creation.hpp>
#include <phalanx/elementwise.hpp>
#include <phalanx/manipulation.hpp>
#include <phalanx/reductions.hpp>

#include "core/shapes.hpp"
#include "exec/view.hpp"
#include "ops/complex.hpp"
#include "ops/operands.hpp"

namespace phalanx {
namespace {

/// From this size on, a second pass over an array finds little of it in a cache.
constexpr std::int64_t kLargeArray = 1 << 22;
constexpr std::int64_t kLongRow = 1 << 15;
/// A sample has about one in so many elements of a row, in runs that span at least `kLeastRun` in memory.
constexpr std::int64_t kSampleSpacing = 32;
constexpr std::int64_t kLeastRun = 256;

/// Using a part of what is taken by indices would store the whole.
bool is_gathered(const Array& x) {
  const exec::View& view = exec::view_of(x);
  const exec::Lock lock(view.context().mutex);
  const exec::Node* node = view.own_node();
  return node != nullptr && node->is_pending() && node->weight().may_fault;
}

class Variance {
 public:
  Variance(std::string_view op, const Array& x, const Axes& axes) : x_(x), dtype_(ops::inexact(x.dtype())) {
    const std::vector<bool> mask = core::axis_mask(op, axes, x.shape().size());
    for (int axis = 0; axis < x.ndim(); ++axis) {
      const std::int64_t extent = x.shape()[static_cast<std::size_t>(axis)];
      if (mask[static_cast<std::size_t>(axis)]) {
        axes_.push_back(axis);
        count_ *= extent;
      }
      row_shape_.push_back(mask[static_cast<std::size_t>(axis)] ? 1 : extent);
    }
  }

  [[nodiscard]] DType result_dtype() const { return core::real_dtype(dtype_); }

  /// Real, and in the widened dtype.
  [[nodiscard]] Array widened(bool keepdims, double correction) const {
    const std::optional<core::Layout> sample = pays_to_sample() ? choose_sample() : std::nullopt;
    const auto count = static_cast<double>(count_);
    return (sample ? squares_by_sample(*sample, keepdims) : squares(keepdims)) /
           (count > correction ? count - correction : constants::nan);
  }

 private:
  [[nodiscard]] Array squares(bool keepdims) const {
    const Array deviations = x_ - (sum(x_, axes_, true, core::widened(dtype_)) / static_cast<double>(count_));
    return sum(ops::squared_magnitude(deviations), axes_, keepdims);
  }

  // The corrected two-pass algorithm (Chan, Golub and LeVeque, 1983) takes deviations from any centre. The
  // mean of m of n elements lies within sqrt(n / m) standard deviations of the mean of all. So whatever the
  // data, the correction cancels under 6 bits, and for most data none.
  [[nodiscard]] Array squares_by_sample(const core::Layout& sample, bool keepdims) const {
    std::vector<int> axes = axes_;
    axes.push_back(x_.ndim());
    const std::int64_t taken = core::element_count(sample.shape) / core::element_count(row_shape_);
    const Array centre =
        sum(exec::with_layout(x_, sample), axes, false, core::widened(dtype_)) / static_cast<double>(taken);
    const Array deviations = x_ - reshape(centre, row_shape_);
    const Array total = sum(deviations, axes_, keepdims);
    // A sum of squares that overflows stays infinite, and an infinite element gives NaN.
    const double largest =
        dtype_ == DType::Float64 ? std::numeric_limits<double>::max() : std::numeric_limits<float>::max();
    const Array excess = minimum(total * (total / static_cast<double>(count_)), largest) + (total * 0);
    return maximum(sum(square(deviations), axes_, keepdims) - excess, 0);
  }

  [[nodiscard]] bool pays_to_sample() const {
    if (x_.size() < kLargeArray || core::is_complex(dtype_) || is_gathered(x_)) return false;
    const core::Layout& layout = exec::layout_of(x_);
    const auto is_innermost = [&](int axis) {
      const auto at = static_cast<std::size_t>(axis);
      return layout.shape[at] > 1 && std::abs(layout.strides[at]) <= 1;
    };
    return count_ > kLongRow || std::ranges::none_of(axes_, is_innermost);
  }

  /// Evenly spaced runs along one reduced axis. A new last axis goes along each run.
  [[nodiscard]] std::optional<core::Layout> choose_sample() const {
    core::Layout layout = exec::layout_of(x_);
    if (x_.ndim() == kMaxRank) return std::nullopt;
    for (const int axis : axes_) {
      std::int64_t& extent = layout.shape[static_cast<std::size_t>(axis)];
      std::int64_t& stride = layout.strides[static_cast<std::size_t>(axis)];
      if (stride == 0) continue;
      const std::int64_t step = stride;
      const std::int64_t run = core::ceil_div(kLeastRun, std::abs(step));
      const std::int64_t runs = core::ceil_div(extent, run * kSampleSpacing);
      if (runs < 2) continue;
      stride *= extent / runs;
      extent = runs;
      layout.add_axis(run, step);
      return layout;
    }
    return std::nullopt;
  }

  const Array& x_;
  DType dtype_;
  std::vector<int> axes_;
  Shape row_shape_;
  std::int64_t count_ = 1;
};

}  // namespace

Array var(const Array& x, const Axes& axes, bool keepdims, double correction) {
  const Variance variance("var", x, axes);
  return astype(variance.widened(keepdims, correction), variance.result_dtype(), false);
}

Array std(const Array& x, const Axes& axes, bool keepdims, double correction) {
  const Variance variance("std", x, axes);
  return astype(sqrt(variance.widened(keepdims, correction)), variance.result_dtype(), false);
}

}  // namespace phalanx
