#include "ops/linalg/factors.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <phalanx/creation.hpp>
#include <phalanx/eval.hpp>
#include <phalanx/indexing.hpp>
#include <phalanx/manipulation.hpp>

#include "exec/context.hpp"
#include "exec/graph.hpp"
#include "ops/linalg/blocked.hpp"
#include "ops/linalg/library.hpp"
#include "ops/linalg/panels.hpp"
#include "ops/linalg/stacks.hpp"

namespace phalanx::linalg {
namespace {

/// Up to this size, our kernels on a whole batch beat a call of a GPU's library for each matrix.
constexpr std::int64_t kLargestSmallFactor = 512;
constexpr std::int64_t kManySides = 1024;

/// `largest` is the largest stack that the routine touches.
bool uses_library(std::string_view op, Routine routine, const Array& a, const Array& largest) {
  const bool fits_kernels = largest.size() <= kMostElements / (core::is_complex(a.dtype()) ? 2 : 1);
  if (fits_kernels && is_many_small(a, kLargestSmallFactor)) return false;
  if (has_routine(a.device(), routine)) return true;
  if (fits_kernels) return false;
  throw ValueError(fmt::format("{}: on {}, a stack is limited to {} real numbers, and one has the shape {}",
                               op, to_string(a.device()), kMostElements, to_string(largest.shape())));
}

const Array& larger(const Array& a, const Array& b) { return a.size() >= b.size() ? a : b; }

/// With memory, and dense in one order or the other.
Array stored(const Array& a) {
  const bool dense =
      exec::layout_of(a).is_contiguous() || exec::layout_of(matrix_transpose(a)).is_contiguous();
  const Array result = dense ? a : working_copy(a);
  eval(result);
  return result;
}

}  // namespace

Array factor_cholesky(std::string_view op, const Array& a) {
  if (a.size() == 0) return clean_info(a);
  if (uses_library(op, Routine::Cholesky, a, a)) return run_routine(op, {.routine = Routine::Cholesky}, {&a});
  const Array info = clean_info(a);
  blocked::cholesky(stored(a), info);
  return info;
}

Pivoting factor_lu(std::string_view op, const Array& a) {
  const Array pivots = per_diagonal(a, DType::Int32);
  if (a.size() == 0) return {pivots, clean_info(a)};
  if (uses_library(op, Routine::Lu, a, a))
    return {pivots, run_routine(op, {.routine = Routine::Lu}, {.a = &a, .pivots = &pivots})};
  const Array info = clean_info(a);
  blocked::lu(stored(a), pivots, info);
  return {pivots, info};
}

void substitute_lu(std::string_view op, const Array& lu, const Array& pivots, const Array& b,
                   bool transposed) {
  if (b.size() == 0) return;
  if (!uses_library(op, Routine::LuSolve, lu, larger(lu, b)))
    return blocked::substitute_lu(stored(lu), pivots, stored(b), transposed);
  run_routine(op, {.routine = Routine::LuSolve, .k = static_cast<int>(columns(b)), .transposed = transposed},
              {.a = &lu, .b = &b, .pivots = &pivots});
}

Array solve_lu(std::string_view op, const Array& lu, const Array& pivots, const Array& b) {
  const bool is_wide = b.shape()[0] == 1 && columns(b) >= kManySides && rows(b) >= kManySides;
  if (!is_wide || exec::context(b.device()).traits.host_memory ||
      !has_routine(b.device(), Routine::LuSolve) || !has_routine(b.device(), Routine::Triangular)) {
    const Array x = working_copy(b);
    substitute_lu(op, lu, pivots, x, false);
    return x;
  }
  // A GPU's library swaps one pair of rows after another, which is a fifth of its time here. So one column of
  // positions is swapped, and the copy takes the rows in that order. No matrix has 2^24 rows.
  const Array order =
      stored(copy(reshape(arange(0, rows(b), 1, DType::Float32, b.device()), {1, rows(b), 1})));
  panels::swap_rows(order, pivots, 0, rows(b), false);
  const Array x = working_copy(take(b, astype(reshape(order, {rows(b)}), DType::Int32), 1));
  substitute(op, lu, {.lower = true, .unit = true}, x);
  substitute(op, lu, {}, x);
  return x;
}

void substitute(std::string_view op, const Array& a, Triangle triangle, const Array& b) {
  if (b.size() == 0) return;
  if (!uses_library(op, Routine::Triangular, a, larger(a, b)))
    return blocked::substitute(stored(a), triangle, stored(b));
  // To the library, a row-major matrix is its transpose.
  const bool transposed = exec::layout_of(a).is_contiguous();
  const Array passed = transposed ? matrix_transpose(a) : a;
  run_routine(op,
              {.routine = Routine::Triangular,
               .k = static_cast<int>(columns(b)),
               .transposed = transposed,
               .lower = triangle.lower != transposed,
               .unit = triangle.unit},
              {.a = &passed, .b = &b});
}

QrResult factor_qr(std::string_view op, const Array& a, std::int64_t width) {
  check_size(op, rows(a), width);
  const Array q = identities(a, rows(a), width);
  if (a.size() == 0) return {q, zeros({a.shape()[0], width, columns(a)}, a.dtype(), a.device())};
  const bool library = uses_library(op, Routine::Qr, a, larger(a, q));
  const Array packed = working_copy(a);
  const Array factors = per_diagonal(a, a.dtype());
  if (library) {
    const Slice reflectors{0, columns(factors)};
    run_routine(op, {.routine = Routine::Qr}, {.a = &packed, .values = &factors});
    q[{ellipsis, reflectors}] = packed[{ellipsis, reflectors}];
    run_routine(op, {.routine = Routine::FormQ, .k = static_cast<int>(columns(factors))},
                {.a = &q, .values = &factors});
  } else {
    blocked::qr(stored(packed), factors);
    blocked::form_q(packed, factors, stored(q));
  }
  return {q, triu(packed[{Slice{}, Slice{0, width}}])};
}

}  // namespace phalanx::linalg
