#include <phalanx/reductions.hpp>

#include <fmt/format.h>
#include <phalanx/creation.hpp>
#include <phalanx/elementwise.hpp>
#include <phalanx/errors.hpp>
#include <phalanx/manipulation.hpp>

#include "core/shapes.hpp"
#include "ops/operands.hpp"

namespace phalanx {
namespace {

using core::Reduction;

/// One array with the axes that a call reduces.
class Reducing {
 public:
  Reducing(std::string_view op, const Array& x, const Axes& axes, bool keepdims)
      : op_(op), x_(x), mask_(core::axis_mask(op, axes, x.shape().size())) {
    for (std::size_t axis = 0; axis < mask_.size(); ++axis) {
      if (mask_[axis]) count_ *= x.shape()[axis];
      if (!mask_[axis] || keepdims) shape_.push_back(mask_[axis] ? 1 : x.shape()[axis]);
    }
  }

  /// The elements in each reduction.
  [[nodiscard]] double count() const { return static_cast<double>(count_); }

  /// Casts to `dtype` first. A narrow one accumulates widened, and is rounded or wrapped once.
  [[nodiscard]] Array by(Reduction reduction, DType dtype) const {
    if (count_ > 1) {
      const Array operand = core::is_narrow(dtype) ? astype(x_, dtype, false) : x_;
      const Array result = exec::reduce(reduction, operand, core::widened(dtype), mask_);
      return reshape(core::gives_position(reduction) ? result : astype(result, dtype, false), shape_);
    }
    // Zeros that depend on the operand, so that an index error in it is not lost.
    if (core::gives_position(reduction)) return reshape(where(x_, 0, 0), shape_);
    if (count_ == 1) return reshape(ops::cast(x_, dtype), shape_);
    return exec::constant(x_.device(), dtype, shape_, core::identity(reduction, core::real_dtype(dtype)));
  }

  [[nodiscard]] Array extreme(Reduction reduction) const {
    if (core::is_complex(x_.dtype()))
      throw TypeError(fmt::format("{}: {} has no order; use abs, real or imag", op_, to_string(x_.dtype())));
    if (count_ == 0) {
      throw ValueError(
          fmt::format("{}: there are no elements to reduce in shape {}", op_, to_string(x_.shape())));
    }
    return by(reduction, x_.dtype());
  }

 private:
  std::string_view op_;
  const Array& x_;
  std::vector<bool> mask_;
  Shape shape_;
  std::int64_t count_ = 1;
};

}  // namespace

Array sum(const Array& x, const Axes& axes, bool keepdims, std::optional<DType> dtype) {
  return Reducing("sum", x, axes, keepdims).by(Reduction::Sum, dtype.value_or(ops::total_dtype(x.dtype())));
}

Array prod(const Array& x, const Axes& axes, bool keepdims, std::optional<DType> dtype) {
  return Reducing("prod", x, axes, keepdims).by(Reduction::Prod, dtype.value_or(ops::total_dtype(x.dtype())));
}

Array mean(const Array& x, const Axes& axes, bool keepdims) {
  const Reducing reducing("mean", x, axes, keepdims);
  const DType dtype = ops::inexact(x.dtype());
  return astype(reducing.by(Reduction::Sum, core::widened(dtype)) / reducing.count(), dtype, false);
}

Array max(const Array& x, const Axes& axes, bool keepdims) {
  return Reducing("max", x, axes, keepdims).extreme(Reduction::Max);
}

Array min(const Array& x, const Axes& axes, bool keepdims) {
  return Reducing("min", x, axes, keepdims).extreme(Reduction::Min);
}

Array argmax(const Array& x, const Axes& axes, bool keepdims) {
  return Reducing("argmax", x, axes, keepdims).extreme(Reduction::ArgMax);
}

Array argmin(const Array& x, const Axes& axes, bool keepdims) {
  return Reducing("argmin", x, axes, keepdims).extreme(Reduction::ArgMin);
}

Array any(const Array& x, const Axes& axes, bool keepdims) {
  return Reducing("any", x, axes, keepdims).by(Reduction::Max, DType::Bool);
}

Array all(const Array& x, const Axes& axes, bool keepdims) {
  return Reducing("all", x, axes, keepdims).by(Reduction::Min, DType::Bool);
}

Array count_nonzero(const Array& x, const Axes& axes, bool keepdims) {
  const Array truths = astype(x, DType::Bool, false);
  return Reducing("count_nonzero", truths, axes, keepdims).by(Reduction::Sum, DType::Int64);
}

}  // namespace phalanx
