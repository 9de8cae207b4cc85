#include "backend/cuda_hip/dense_solver.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "backend/cuda_hip/blas_api.hpp"

namespace phalanx::backend::cuda_hip {
namespace {

/// The libraries count the workspace of a call in an int.
constexpr std::int64_t kMostInCall = 1 << 14;

/// The matrices from `first` on that one call takes.
Problem next_call(const Problem& problem, std::int64_t first) {
  Problem some = problem.at(first);
  if (problem.routine == Routine::BatchedEigh || problem.routine == Routine::BatchedSvd)
    some.batch = std::min(kMostInCall, problem.batch - first);
  return some;
}

}  // namespace

DenseSolver::DenseSolver(const Queue& queue, const core::Library& library, const std::string& prefix,
                         SolverCodes codes)
    : queue_(queue), codes_(codes) {
  const auto symbol = [&](const std::string& rest) { return symbols_.emplace_back(prefix + rest).c_str(); };
  SolverApi api;
#define PHALANX_ROW(name, rest, parameters) api.name.bind(library, symbol(#rest));
  PHALANX_SOLVER_FUNCTIONS(PHALANX_ROW)
#undef PHALANX_ROW
  for (const auto& [letter, dtype] : {std::pair{'S', DType::Float32},
                                      {'D', DType::Float64},
                                      {'C', DType::Complex64},
                                      {'Z', DType::Complex128}}) {
#define PHALANX_ROW(name, real, complex, parameters) \
  routines_[dtype].name.bind(library,                \
                             symbol(letter + std::string(core::is_complex(dtype) ? #complex : #real)));
    PHALANX_SOLVER_ROUTINES(PHALANX_ROW)
#undef PHALANX_ROW
  }
  const Current current = queue.enter();
  call_blas(api.create, &handle_);
  call_blas(api.set_stream, handle_, queue.stream());
  call_blas(api.eigh_settings_create, &eigh_settings_);
  call_blas(api.eigh_settings_sort, eigh_settings_, 1);
  call_blas(api.svd_settings_create, &svd_settings_);
  call_blas(api.svd_settings_sort, svd_settings_, 1);
}

bool DenseSolver::has(Routine routine) const {
  return routine != Routine::Triangular && routine != Routine::Eig;
}

std::size_t DenseSolver::workspace_bytes(const Problem& problem) {
  const Current current = queue_.enter();
  // Some routines refuse a null workspace, even if they need none.
  return std::max<std::size_t>(ask(next_call(problem, 0)), 256);
}

void DenseSolver::run(const Problem& problem, void* workspace, std::size_t workspace_bytes) {
  const Current current = queue_.enter();
  for (std::int64_t first = 0; first < problem.batch;) {
    const Problem some = next_call(problem, first);
    start(some, workspace, workspace_bytes);
    first += some.batch;
  }
}

std::size_t DenseSolver::ask(const Problem& p) {
  const SolverRoutines& api = routines_.at(p.dtype);
  const auto batch = static_cast<int>(p.batch);
  void* const a = p.a.data;
  void* const values = p.values.data;
  int length = 0;
  const auto call = [&](const auto& function, auto... arguments) {
    call_blas(function, handle_, arguments...);
  };
  switch (p.routine) {
    case Routine::Cholesky: call(api.cholesky_size, codes_.lower, p.n, a, p.n, &length); break;
    case Routine::Lu: call(api.lu_size, p.m, p.n, a, p.m, &length); break;
    case Routine::Qr: call(api.qr_size, p.m, p.n, a, p.m, &length); break;
    case Routine::FormQ: call(api.form_q_size, p.m, p.n, p.k, a, p.m, values, &length); break;
    case Routine::Eigh: call(api.eigh_size, job(p), codes_.lower, p.n, a, p.n, values, &length); break;
    case Routine::Svd: call(api.svd_size, p.m, p.n, &length); break;
    case Routine::BatchedEigh:
      call(api.batched_eigh_size, job(p), codes_.lower, p.n, a, p.n, values, &length, eigh_settings_, batch);
      break;
    case Routine::BatchedSvd:
      call(api.batched_svd_size, job(p), p.m, p.n, a, p.m, values, p.b.data, p.m, p.c.data, p.n, &length,
           svd_settings_, batch);
      break;
    default: break;
  }
  if (length < 0)
    throw ValueError("the matrix is too large for the solver, which counts its workspace in an int");
  return static_cast<std::size_t>(length) * itemsize(p.dtype);
}

void DenseSolver::start(const Problem& p, void* workspace, std::size_t bytes) {
  const SolverRoutines& api = routines_.at(p.dtype);
  const auto batch = static_cast<int>(p.batch);
  const auto length =
      static_cast<int>(std::min<std::size_t>(bytes / itemsize(p.dtype), std::numeric_limits<int>::max()));
  void* const a = p.a.data;
  void* const b = p.b.data;
  void* const values = p.values.data;
  void* const info = p.info.data;
  const auto call = [&](const auto& function, auto... arguments) {
    call_blas(function, handle_, arguments...);
  };
  switch (p.routine) {
    case Routine::Cholesky: return call(api.cholesky, codes_.lower, p.n, a, p.n, workspace, length, info);
    case Routine::Lu: return call(api.lu, p.m, p.n, a, p.m, workspace, p.pivots.data, info);
    case Routine::LuSolve:
      return call(api.lu_solve, p.transposed ? codes_.transposed : codes_.plain, p.n, p.k, a, p.n,
                  p.pivots.data, b, p.n, info);
    case Routine::Qr: return call(api.qr, p.m, p.n, a, p.m, values, workspace, length, info);
    case Routine::FormQ: return call(api.form_q, p.m, p.n, p.k, a, p.m, values, workspace, length, info);
    case Routine::Eigh:
      return call(api.eigh, job(p), codes_.lower, p.n, a, p.n, values, workspace, length, info);
    case Routine::Svd: {
      const signed char columns = !p.vectors ? 'N' : p.k == p.n ? 'S' : 'A';
      return call(api.svd, columns, columns, p.m, p.n, a, p.m, values, b, p.m, p.c.data, p.n, workspace,
                  length, nullptr, info);
    }
    case Routine::BatchedEigh:
      return call(api.batched_eigh, job(p), codes_.lower, p.n, a, p.n, values, workspace, length, info,
                  eigh_settings_, batch);
    default:
      return call(api.batched_svd, job(p), p.m, p.n, a, p.m, values, b, p.m, p.c.data, p.n, workspace, length,
                  info, svd_settings_, batch);
  }
}

}  // namespace phalanx::backend::cuda_hip
