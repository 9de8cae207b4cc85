#include "ops/linalg/matmul.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include <phalanx/creation.hpp>
#include <phalanx/elementwise.hpp>
#include <phalanx/errors.hpp>
#include <phalanx/linalg.hpp>
#include <phalanx/manipulation.hpp>
#include <phalanx/reductions.hpp>

#include "core/shapes.hpp"
#include "exec/context.hpp"
#include "ops/complex.hpp"
#include "ops/linalg/stacks.hpp"
#include "ops/operands.hpp"

namespace phalanx {
namespace {

using linalg::leading;

constexpr std::int64_t kLargest = std::numeric_limits<int>::max();

Shape matrix_shape(const Array& x) { return core::part(x.shape(), x.shape().size() - 2, x.shape().size()); }

/// `x` as a stack of matrices, one for each position in `batch`.
Array stacked(const Array& x, const Shape& batch) {
  const Shape matrix = matrix_shape(x);
  return reshape(broadcast_to(x, core::joined(batch, matrix)),
                 core::joined({core::element_count(batch)}, matrix));
}

/// Whether stacking `x` would copy a broadcast of it that is too large to ignore.
bool stacks_badly(const Array& x, const Shape& batch) {
  constexpr std::int64_t kLargeSlice = 1 << 14;
  if (batch.size() < 2) return false;
  const core::Layout spread = exec::layout_of(x).broadcast(core::joined(batch, matrix_shape(x)));
  const std::int64_t count = core::element_count(spread.shape);
  return count > 2 * core::footprint(spread.affine(), spread.shape) && count / batch[0] >= kLargeSlice &&
         !spread.reshaped(core::joined({core::element_count(batch)}, matrix_shape(x)));
}

/// A dense copy of a stack. A matrix that is repeated is converted once.
Array converted(const Array& x, DType dtype) {
  const Array distinct = exec::layout_of(x).strides[0] == 0 ? x[0] : x;
  return broadcast_to(astype(distinct, dtype), x.shape());
}

/// A stack in the dtype that its sums are taken in.
Array widened(const Array& x) {
  return core::is_narrow(x.dtype()) ? converted(x, core::widened(x.dtype())) : x;
}

/// A complex product from four real ones.
Array product_of_parts(const Array& a, const Array& b) {
  const auto parts = [dtype = core::real_dtype(a.dtype())](const Array& z) {
    return std::pair(converted(real(z), dtype), converted(imag(z), dtype));
  };
  const auto [a_real, a_imag] = parts(a);
  const auto [b_real, b_imag] = parts(b);
  return ops::make_complex(exec::multiply(a_real, b_real) - exec::multiply(a_imag, b_imag),
                           exec::multiply(a_real, b_imag) + exec::multiply(a_imag, b_real));
}

/// The fuser makes this one kernel on the same device, which never stores the products.
Array sum_of_products(const Array& a, const Array& b) {
  const Array products = expand_dims(widened(a), -2) * expand_dims(matrix_transpose(widened(b)), -3);
  return astype(sum(products, -1, false, products.dtype()), a.dtype(), false);
}

/// Whether fused kernels read a matrix of these as fast as a library does. Then they win where each element
/// is used once, since they also take in the work before and after the product.
bool streams_well(const Array& x) {
  return !core::is_complex(x.dtype()) && !exec::context(x.device()).traits.host_memory;
}

/// Of (batch, m, k) and (batch, k, n).
Array multiply_stacks(const Array& a, const Array& b, MatmulMode mode) {
  const std::int64_t m = a.shape()[1];
  const std::int64_t n = b.shape()[2];
  if (std::max({m, n, a.shape()[2]}) > kLargest) return sum_of_products(a, b);
  if (std::min(m, n) == 1 && streams_well(a)) return sum_of_products(a, b);
  // So few sums share each element that memory sets the pace, or a tile would be nearly empty.
  const bool thin = std::min(m, n) < 4 || m * n < 64;
  if (exec::has_blas(a, thin)) return exec::multiply(a, b, mode);
  if (!thin && core::is_complex(a.dtype()) && exec::has_blas(real(a), thin)) return product_of_parts(a, b);
  if (!thin && core::is_narrow(a.dtype())) {
    if (const Array left = widened(a); exec::has_blas(left, thin))
      return astype(exec::multiply(left, widened(b)), a.dtype());
  }
  return sum_of_products(a, b);
}

Array matmul_in(MatmulMode mode, const Array& a, const Array& b);

/// The operands have one dtype and at least two axes, and the result has elements.
Array product(const Array& a, const Array& b, const Shape& batch, MatmulMode mode) {
  const std::int64_t m = linalg::rows(a);
  const std::int64_t k = a.shape().back();
  if (stacks_badly(a, batch) || stacks_badly(b, batch)) {
    const Array left = broadcast_to(a, core::joined(batch, matrix_shape(a)));
    const Array right = broadcast_to(b, core::joined(batch, matrix_shape(b)));
    const Array result = exec::allocate(a.device(), a.dtype(), core::joined(batch, {m, b.shape().back()}));
    for (std::int64_t i = 0; i < batch[0]; ++i) result[i] = matmul_in(mode, left[i], right[i]);
    return result;
  }
  // With one right-hand matrix, a stack of rows is one taller matrix.
  const std::int64_t rows = a.size() / k;
  if (core::element_count(leading(b)) == 1 && rows <= kLargest && exec::layout_of(a).is_contiguous()) {
    return multiply_stacks(reshape(a, {1, rows, k}), stacked(b, leading(b)), mode);
  }
  return multiply_stacks(stacked(a, batch), stacked(b, batch), mode);
}

Array matmul_in(MatmulMode mode, const Array& a, const Array& b) {
  ops::check_same_device("matmul", a, b);
  const auto mismatch = [&](const char* problem) {
    return ShapeMismatch("matmul", problem, a.shape(), b.shape());
  };
  if (a.ndim() == 0 || b.ndim() == 0) throw mismatch("each operand needs at least one axis");
  const Array left = a.ndim() == 1 ? expand_dims(a, 0) : a;
  const Array right = b.ndim() == 1 ? expand_dims(b, 1) : b;
  const std::int64_t k = left.shape().back();
  if (k != linalg::rows(right)) {
    if (a.ndim() == 1 && b.ndim() == 1) throw LengthMismatch("matmul", a.size(), b.size());
    throw mismatch("inner dimensions differ");
  }
  Shape batch;
  try {
    batch = core::broadcast("matmul", leading(left), leading(right));
  } catch (const ShapeMismatch&) {
    throw mismatch("leading dimensions do not broadcast");
  }
  Shape shape = batch;
  if (a.ndim() > 1) shape.push_back(linalg::rows(a));
  if (b.ndim() > 1) shape.push_back(b.shape().back());
  core::check_shape("matmul", shape);

  const DType dtype = ops::promote("matmul", a.dtype(), b.dtype());
  if (k == 0 || core::element_count(shape) == 0) return zeros(shape, dtype, a.device());
  if (dtype != DType::Float32) mode = MatmulMode::Plain;
  return reshape(product(astype(left, dtype, false), astype(right, dtype, false), batch, mode), shape);
}

}  // namespace

Array matmul(const Array& a, const Array& b) { return matmul_in(matmul_mode(), a, b); }

Array linalg::plain_matmul(const Array& a, const Array& b) { return matmul_in(MatmulMode::Plain, a, b); }

}  // namespace phalanx
