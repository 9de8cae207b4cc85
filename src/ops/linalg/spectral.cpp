// Singular values and eigenvalues.
#include <algorithm>
#include <memory>
#include <optional>

#include <fmt/format.h>
#include <phalanx/creation.hpp>
#include <phalanx/elementwise.hpp>
#include <phalanx/eval.hpp>
#include <phalanx/linalg.hpp>
#include <phalanx/reductions.hpp>

#include "exec/graph.hpp"
#include "ops/complex.hpp"
#include "ops/linalg/site.hpp"
#include "ops/linalg/spectral.hpp"

namespace phalanx::linalg {
namespace {

/// Past this, LAPACK cannot count its workspace in an int.
constexpr std::int64_t kLongestSide = 20'000;
constexpr const char* kDiverges = "defeats the iteration, which did not converge";

void check_side(const Stack& stack) {
  const Array& a = stack.matrices();
  if (std::min(rows(a), columns(a)) <= kLongestSide) return;
  throw ValueError(fmt::format("{}: a matrix of {} by {} is past the limit of {} for the shorter side",
                               stack.op(), rows(a), columns(a), kLongestSide));
}

/// The libraries may loop for ever, or print, on anything else.
const Array& finite(const Stack& stack, const Array& a) {
  if (!all(isfinite(a)).item<bool>())
    throw LinAlgError(fmt::format("{}: a matrix holds NaN or an infinity", stack.op()), 0);
  return a;
}

Array real_values_for(const Array& a) { return per_diagonal(a, core::real_dtype(a.dtype())); }

bool suits_batched(const Array& a, Routine routine) {
  return is_many_small(a, backend::kLargestBatched) && has_routine(a.device(), routine);
}

/// Runs a batched routine on `work`, which it fills with `a`. False if a matrix did not converge.
bool run_batched(const Stack& stack, const backend::Problem& problem, const Array& a,
                 const Operands& operands) {
  // Jacobi's method squares the elements.
  const Array largest = max(abs(finite(stack, a)), {1, 2}, true);
  const Array scale = where(largest > 0, largest, 1);
  operands.a->assign(a / scale);
  const Array info = run_routine(stack.op(), problem, operands);
  *operands.values *= squeeze(scale, -1);
  return !any(info).item<bool>();
}

/// `a` has no more columns than rows. Without vectors, `width` is 0.
SvdResult tall_svd(const Stack& stack, const Array& a, std::int64_t width) {
  const std::int64_t m = rows(a);
  const std::int64_t n = columns(a);
  check_size(stack.op(), m, width);
  if (a.size() == 0) return {identities(a, m, width), real_values_for(a), identities(a, n, n)};
  if (suits_batched(a, Routine::BatchedSvd)) {
    const Array work = working_space(a, m, n);
    const SvdResult result{working_space(a, m, m), real_values_for(a), working_space(a, n, n)};
    if (run_batched(stack, {.routine = Routine::BatchedSvd, .vectors = width > 0}, a,
                    {&work, &result.u, &result.vh, &result.s}))
      return {result.u[{ellipsis, Slice{0, width}}], result.s, adjoint(result.vh)};
  }
  const Site site(stack.op(), Routine::Svd, a);
  const Array work = working_copy(finite(stack, site.send(a)));
  const Array u = working_space(work, m, width);
  const Array s = real_values_for(work);
  const Array vh = working_space(work, n, width > 0 ? n : 0);
  const backend::Problem problem{.routine = Routine::Svd, .k = static_cast<int>(width), .vectors = width > 0};
  stack.check(run_routine(stack.op(), problem, {&work, &u, &vh, &s}), kDiverges);
  return {site.fetch(u), site.fetch(s), site.fetch(vh)};
}

EigResult hermitian_eigen(const Stack& stack, bool vectors) {
  check_side(stack);
  const Array& a = stack.matrices();
  if (a.size() == 0) return {real_values_for(a), copy(a)};
  if (suits_batched(a, Routine::BatchedEigh)) {
    const EigResult result{real_values_for(a), working_space(a, rows(a), rows(a))};
    if (run_batched(stack, {.routine = Routine::BatchedEigh, .vectors = vectors},
                    tril(a) + adjoint(tril(a, -1)),
                    {.a = &result.eigenvectors, .values = &result.eigenvalues})) {
      return result;
    }
  }
  const Site site(stack.op(), Routine::Eigh, a);
  const Array work = working_copy(tril(site.send(a)));
  const Array values = real_values_for(work);
  stack.check(run_routine(stack.op(), {.routine = Routine::Eigh, .vectors = vectors},
                          {.a = &finite(stack, work), .values = &values}),
              kDiverges);
  return {site.fetch(values), vectors ? site.fetch(work) : work};
}

/// A real matrix's conjugate pair of vectors comes as two columns: the real and the imaginary part of the
/// first.
Array unpack(const Array& values, const Array& packed) {
  if (core::is_complex(packed.dtype())) return packed;
  const Array side = expand_dims(imag(values), 1);
  return ops::make_complex(where(side < 0, roll(packed, 1, -1), packed),
                           where(side > 0, roll(packed, -1, -1), where(side < 0, -packed, 0)));
}

EigResult general_eigen(const Stack& stack, bool vectors) {
  check_side(stack);
  const Array& a = stack.matrices();
  const DType dtype = core::complex_dtype(a.dtype());
  if (a.size() == 0) return {per_diagonal(a, dtype), astype(a, dtype)};
  const Site site(stack.op(), Routine::Eig, a);
  const Array work = working_copy(finite(stack, site.send(a)));
  const Array values = per_diagonal(work, dtype);
  const Array packed = working_space(work, rows(a), vectors ? rows(a) : 0);
  stack.check(run_routine(stack.op(), {.routine = Routine::Eig, .vectors = vectors},
                          {.a = &work, .b = &packed, .values = &values}),
              kDiverges);
  return {site.fetch(values), vectors ? site.fetch(unpack(values, packed)) : packed};
}

EigResult restored(const Stack& stack, const EigResult& result) {
  return {stack.restore(result.eigenvalues), stack.restore(result.eigenvectors)};
}

Stack square_stack(std::string_view op, const Array& x) {
  check_square(op, x);
  return {op, x};
}

}  // namespace

SvdResult singular_decomposition(const Stack& stack, Vectors vectors) {
  check_side(stack);
  const Array& a = stack.matrices();
  const std::int64_t shorter = std::min(rows(a), columns(a));
  const std::int64_t longer = std::max(rows(a), columns(a));
  const std::int64_t width = vectors == Vectors::None ? 0 : vectors == Vectors::Full ? longer : shorter;
  if (rows(a) >= columns(a)) return tall_svd(stack, a, width);
  const auto [u, s, vh] = tall_svd(stack, matrix_transpose(a), width);
  return {matrix_transpose(vh), s, matrix_transpose(u)};
}

Array singular_values_on_demand(const Stack& stack) {
  const Array& a = stack.matrices();
  const Device host("cpu");
  if (a.device() == host || a.size() == 0 || !has_routine(host, Routine::Svd))
    return singular_decomposition(stack, Vectors::None).s;
  const Stack work(stack.op(), working_copy(a.to_device(host)));
  const Array s = real_values_for(work.matrices());
  eval(work.matrices());
  return from_host(stack.op(), a.device(), s, [work, s, info = std::make_shared<std::optional<Array>>()] {
    if (!*info)
      *info = run_routine(work.op(), {.routine = Routine::Svd}, {.a = &work.matrices(), .values = &s});
    work.check(**info, kDiverges);
  });
}

SvdResult svd(const Array& x, bool full_matrices) {
  const Stack stack("svd", x);
  const auto [u, s, vh] = singular_decomposition(stack, full_matrices ? Vectors::Full : Vectors::Reduced);
  return {stack.restore(u), stack.restore(s), stack.restore(vh)};
}

Array svdvals(const Array& x) {
  const Stack stack("svdvals", x);
  return stack.restore(singular_decomposition(stack, Vectors::None).s);
}

EigResult eigh(const Array& x) {
  const Stack stack = square_stack("eigh", x);
  return restored(stack, hermitian_eigen(stack, true));
}

Array eigvalsh(const Array& x) {
  const Stack stack = square_stack("eigvalsh", x);
  return stack.restore(hermitian_eigen(stack, false).eigenvalues);
}

EigResult eig(const Array& x) {
  const Stack stack = square_stack("eig", x);
  return restored(stack, general_eigen(stack, true));
}

Array eigvals(const Array& x) {
  const Stack stack = square_stack("eigvals", x);
  return stack.restore(general_eigen(stack, false).eigenvalues);
}

}  // namespace phalanx::linalg
