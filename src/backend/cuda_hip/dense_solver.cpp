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

DenseSolver::DenseSolver(const Queue& queue, const Symbols& solver, const Symbols& blas, SolverCodes codes)
    : queue_(queue), codes_(codes) {
  SolverApi api;
#define PHALANX_ROW(name, stem, parameters) bind(api.name, solver, #stem);
  PHALANX_SOLVER_FUNCTIONS(PHALANX_ROW)
  if (solver.library.has((solver.prefix + "SetDeterministicMode").c_str())) {
    PHALANX_NEWER_SOLVER_FUNCTIONS(PHALANX_ROW)
  }
#undef PHALANX_ROW
  for (const auto& [letter, dtype] : {std::pair{'S', DType::Float32},
                                      {'D', DType::Float64},
                                      {'C', DType::Complex64},
                                      {'Z', DType::Complex128}}) {
#define PHALANX_ROW(name, real, complex, parameters) \
  bind(routines_[dtype].name, solver, letter + std::string(core::is_complex(dtype) ? #complex : #real));
    PHALANX_SOLVER_ROUTINES(PHALANX_ROW)
#undef PHALANX_ROW
    bind(routines_[dtype].triangular, blas, letter + std::string("trsm"));
  }
  const Current current = queue.enter();
  call_blas(api.create, &handle_);
  call_blas(api.set_stream, handle_, queue.stream());
  if (api.set_mode) call_blas(api.set_mode, handle_, codes.repeatable);
  call_blas(api.eigh_settings_create, &eigh_settings_);
  call_blas(api.eigh_settings_sort, eigh_settings_, 1);
  call_blas(api.svd_settings_create, &svd_settings_);
  call_blas(api.svd_settings_sort, svd_settings_, 1);
  start_blas(blas);
}

void DenseSolver::start_blas(const Symbols& blas) {
  HipblasApi api;  // These three have the same form in cuBLAS.
  bind(api.create, blas, "Create");
  bind(api.set_stream, blas, "SetStream");
  bind(api.set_atomics, {blas.library, blas.prefix}, "SetAtomicsMode");
  call_blas(api.create, &blas_handle_);
  call_blas(api.set_stream, blas_handle_, queue_.stream());
  call_blas(api.set_atomics, blas_handle_, kHipNoAtomics);
}

bool DenseSolver::has(Routine routine) const { return routine != Routine::Eig; }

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
  const int form = p.transposed ? codes_.transposed : codes_.plain;
  void* const b = p.b.data;
  void* const values = p.values.data;
  void* const info = p.info.data;
  const auto call = [&](const auto& function, auto... arguments) {
    call_blas(function, handle_, arguments...);
  };
  switch (p.routine) {
    case Routine::Cholesky: return call(api.cholesky, codes_.lower, p.n, a, p.n, workspace, length, info);
    case Routine::Lu: return call(api.lu, p.m, p.n, a, p.m, workspace, p.pivots.data, info);
    case Routine::LuSolve: return call(api.lu_solve, form, p.n, p.k, a, p.n, p.pivots.data, b, p.n, info);
    case Routine::Triangular: {
      const Factors factors(p.dtype);
      return call_blas(api.triangular, blas_handle_, codes_.left, p.lower ? codes_.lower : codes_.upper, form,
                       p.unit ? codes_.unit : codes_.not_unit, p.n, p.k, &factors.one, a, p.n, b, p.n);
    }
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
