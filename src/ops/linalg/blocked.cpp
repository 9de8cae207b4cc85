#include "ops/linalg/blocked.hpp"

#include <algorithm>

#include <phalanx/creation.hpp>
#include <phalanx/elementwise.hpp>
#include <phalanx/eval.hpp>

#include "core/shapes.hpp"
#include "exec/graph.hpp"
#include "ops/linalg/matmul.hpp"
#include "ops/linalg/panels.hpp"
#include "ops/linalg/stacks.hpp"
#include "ops/operands.hpp"

namespace phalanx::linalg::blocked {
namespace {

using panels::kWidth;

/// The most reflectors that are applied as one.
constexpr std::int64_t kMostReflectors = 128;

Slice from(std::int64_t first) { return {first}; }
Slice before(std::int64_t end) { return {0, end}; }

Array block(const Array& a, Slice down, Slice across = {}) { return a[{Slice{}, down, across}]; }

/// Where to cut a length that is above `unit`.
std::int64_t half(std::int64_t length, std::int64_t unit = kWidth) {
  return core::round_up(length / 2, unit);
}

/// `c -= a b`. The product is laid out as `c` is.
void subtract_product(const Array& c, const Array& a, const Array& b) {
  if (c.size() == 0) return;
  if (exec::layout_of(c).strides[2] == 1) return c -= plain_matmul(a, b);
  matrix_transpose(c) -= plain_matmul(matrix_transpose(b), matrix_transpose(a));
}

/// `a` starts at row `first` of the whole matrix.
void cholesky_from(const Array& a, std::int64_t first, const Array& info) {
  if (rows(a) <= kWidth) return panels::cholesky(a, first, info);
  const std::int64_t cut = half(rows(a));
  const Array corner = block(a, before(cut), before(cut));
  const Array below = block(a, from(cut), before(cut));
  const Array rest = block(a, from(cut), from(cut));
  cholesky_from(corner, first, info);
  substitute(ops::evaluated(conjugate(corner)), {.lower = true}, matrix_transpose(below));
  subtract_product(rest, below, adjoint(below));
  cholesky_from(rest, first + cut, info);
}

/// Applies the factored columns `done` of `a` to its columns `next`.
void eliminate(const Array& a, Slice done, Slice next) {
  const Array top = block(a, done, next);
  if (top.size() == 0) return;
  const Slice below = from(done.stop.value());
  substitute(block(a, done, done), {.lower = true, .unit = true}, top);
  subtract_product(block(a, below, next), block(a, below, done), top);
}

void lu_columns(const Array& a, std::int64_t first, std::int64_t end, const Array& pivots,
                const Array& info) {
  if (end - first <= kWidth) {
    panels::lu(block(a, from(first), {first, end}), first, pivots, info);
    for (const Slice others : {before(first), from(end)})
      panels::swap_rows(block(a, {}, others), pivots, first, end, false);
    return;
  }
  const std::int64_t cut = first + half(end - first);
  lu_columns(a, first, cut, pivots, info);
  eliminate(a, {first, cut}, {cut, end});
  lu_columns(a, cut, end, pivots, info);
}

/// Multiplies `c` by the product of the reflectors below the diagonal of `packed`, or by its adjoint. With
/// vectors V and factors D, that product is I - V (I + D S)^-1 D V*, where S is V* V above its diagonal.
void reflect(const Array& packed, const Array& factors, const Array& c, bool by_adjoint) {
  if (c.size() == 0) return;
  const Array ones = eye(rows(packed), columns(packed), 0, packed.dtype(), packed.device());
  const Array v = ops::evaluated(tril(packed, -1) + ones);
  const Array vh = adjoint(v);
  const Array d = expand_dims(by_adjoint ? conjugate(factors) : factors, -1);
  const Array weights = ops::evaluated(d * plain_matmul(vh, c));
  substitute(ops::evaluated(d * plain_matmul(vh, v)), {.lower = by_adjoint, .unit = true}, weights);
  subtract_product(c, v, weights);
}

void qr_columns(const Array& a, std::int64_t first, std::int64_t end, const Array& factors) {
  const std::int64_t width = panels::widest_qr(rows(a) - first);
  if (end - first <= width) return panels::qr(block(a, from(first), {first, end}), first, factors);
  const std::int64_t cut = first + half(end - first, width);
  qr_columns(a, first, cut, factors);
  reflect(block(a, from(first), {first, cut}), factors[{Slice{}, Slice{first, cut}}],
          block(a, from(first), {cut, end}), true);
  qr_columns(a, cut, end, factors);
}

}  // namespace

void cholesky(const Array& a, const Array& info) { cholesky_from(a, 0, info); }

void lu(const Array& a, const Array& pivots, const Array& info) {
  const std::int64_t count = columns(pivots);
  lu_columns(a, 0, count, pivots, info);
  eliminate(a, before(count), from(count));
}

void substitute(const Array& a, Triangle triangle, const Array& b) {
  if (rows(a) <= kWidth) return panels::substitute(a, triangle, b);
  const std::int64_t cut = half(rows(a));
  const Slice early = triangle.lower ? before(cut) : from(cut);
  const Slice late = triangle.lower ? from(cut) : before(cut);
  substitute(block(a, early, early), triangle, block(b, early));
  subtract_product(block(b, late), block(a, late, early), block(b, early));
  substitute(block(a, late, late), triangle, block(b, late));
}

void substitute_lu(const Array& lu, const Array& pivots, const Array& b, bool transposed) {
  const Array a = transposed ? matrix_transpose(lu) : lu;
  if (!transposed) panels::swap_rows(b, pivots, 0, rows(a), false);
  substitute(a, {.lower = true, .unit = !transposed}, b);
  substitute(a, {.lower = false, .unit = transposed}, b);
  if (transposed) panels::swap_rows(b, pivots, 0, rows(a), true);
}

void qr(const Array& a, const Array& factors) {
  for (std::int64_t first = 0; first < columns(factors); first += kMostReflectors) {
    const std::int64_t end = std::min(first + kMostReflectors, columns(factors));
    qr_columns(a, first, end, factors);
    reflect(block(a, from(first), {first, end}), factors[{Slice{}, Slice{first, end}}],
            block(a, from(first), from(end)), true);
  }
}

void form_q(const Array& packed, const Array& factors, const Array& q) {
  for (std::int64_t end = columns(factors); end > 0;) {
    const std::int64_t first = (end - 1) / kMostReflectors * kMostReflectors;
    reflect(block(packed, from(first), {first, end}), factors[{Slice{}, Slice{first, end}}],
            block(q, from(first), from(first)), false);
    end = first;
  }
}

}  // namespace phalanx::linalg::blocked
