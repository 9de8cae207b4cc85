// cuSOLVER and hipSOLVER, for dense matrices, through the host's LAPACK.
#include "backend/solver.hpp"

#include <complex>
#include <cstring>
#include <tuple>
#include <type_traits>
#include <vector>

#include "backend/cpu/lapack.hpp"
#include "backend/cuda_hip/solver_api.hpp"
#include "support/fake_gpu/fake.hpp"

namespace phalanx::testing::fake {
namespace {

using backend::Problem;
using backend::Routine;

constexpr int kNotStarted = 1;
constexpr int kBadValue = 3;
/// The elements of workspace that each routine asks for, and fills.
constexpr int kLength = 1000;
constexpr std::size_t kDeviceBytes = kLength * sizeof(std::complex<double>);
constexpr std::size_t kHostBytes = 100;

const SolverCodes& codes() { return is_amd ? kHipsolverCodes : kCusolverCodes; }

bool is_job(int job) { return job == codes().only_values || job == codes().with_vectors; }

/// A handle holds its stream. `length` is that of the caller's workspace.
int solve(void* handle, bool valid, const Problem& problem, void* workspace, int length = kLength) {
  static backend::cpu::Workers workers(1);
  static const auto lapack = backend::cpu::load_lapack(workers);
  if (!lapack) return kNotStarted;
  if (!valid || length < kLength || !is_current(*static_cast<void**>(handle))) return kBadValue;
  if (workspace != nullptr) std::memset(workspace, 0xFF, kLength * itemsize(problem.dtype));
  std::vector<std::complex<double>> own((lapack->workspace_bytes(problem) / sizeof(std::complex<double>)) +
                                        1);
  lapack->run(problem, own.data(), 0);
  return 0;
}

struct Untyped {
  static int create(void** made) { return *made = new void* {}, 0; }
  static int set_stream(void* handle, void* stream) { return *static_cast<void**>(handle) = stream, 0; }
  static int sort(void* /*settings*/, int sorted) { return sorted == 1 ? 0 : kBadValue; }
  static int set_mode(void* /*handle*/, int mode) { return mode == codes().repeatable ? 0 : kBadValue; }
  static constexpr auto eigh_settings_create = create, svd_settings_create = create;
  static constexpr auto eigh_settings_sort = sort, svd_settings_sort = sort;
};

template <class T>
struct Typed {
  static constexpr DType kDType = dtype_of<T>;
  static constexpr std::size_t kRealBytes = sizeof(std::real(T{}));

  /// Answers through the one argument that points to an int.
  static constexpr auto size = [](auto... arguments) {
    const auto answer = []<class Argument>([[maybe_unused]] Argument argument) {
      if constexpr (std::is_same_v<Argument, int*>) *argument = kLength;
    };
    return (answer(arguments), ..., 0);
  };
  static constexpr auto cholesky_size = size, lu_size = size, qr_size = size, form_q_size = size,
                        eigh_size = size, svd_size = size, batched_eigh_size = size, batched_svd_size = size;

  static Problem problem(Routine routine, int m, int n, int k, void* a, void* info) {
    const std::size_t bytes = static_cast<std::size_t>(m) * static_cast<std::size_t>(n) * sizeof(T);
    return {.routine = routine,
            .dtype = kDType,
            .m = m,
            .n = n,
            .k = k,
            .a = {a, bytes},
            .info = {info, sizeof(int)}};
  }

  static int cholesky(void* handle, int triangle, int n, void* a, int lda, void* work, int length,
                      void* info) {
    return solve(handle, triangle == codes().lower && lda == n, problem(Routine::Cholesky, n, n, 0, a, info),
                 work, length);
  }

  static int lu(void* handle, int m, int n, void* a, int lda, void* work, void* pivots, void* info) {
    Problem p = problem(Routine::Lu, m, n, 0, a, info);
    p.pivots.data = pivots;
    return solve(handle, lda == m, p, work);
  }

  static int lu_solve(void* handle, int form, int n, int k, void* a, int lda, void* pivots, void* b, int ldb,
                      void* info) {
    Problem p = problem(Routine::LuSolve, n, n, k, a, info);
    p.transposed = form == codes().transposed;
    p.pivots.data = pivots;
    p.b.data = b;
    return solve(handle, (p.transposed || form == codes().plain) && lda == n && ldb == n, p, nullptr);
  }

  static int triangular(void* handle, int side, int triangle, int form, int diagonal, int n, int k,
                        const void* alpha, void* a, int lda, void* b, int ldb) {
    Problem p = problem(Routine::Triangular, n, n, k, a, nullptr);
    p.lower = triangle == codes().lower;
    p.transposed = form == codes().transposed;
    p.unit = diagonal == codes().unit;
    p.b.data = b;
    const bool known = (p.lower || triangle == codes().upper) && (p.transposed || form == codes().plain) &&
                       (p.unit || diagonal == codes().not_unit);
    return solve(
        handle,
        known && side == codes().left && *static_cast<const T*>(alpha) == T{1} && lda == n && ldb == n, p,
        nullptr);
  }

  static int qr(void* handle, int m, int n, void* a, int lda, void* factors, void* work, int length,
                void* info) {
    Problem p = problem(Routine::Qr, m, n, 0, a, info);
    p.values.data = factors;
    return solve(handle, lda == m, p, work, length);
  }

  static int form_q(void* handle, int m, int n, int k, void* a, int lda, void* factors, void* work,
                    int length, void* info) {
    Problem p = problem(Routine::FormQ, m, n, k, a, info);
    p.values.data = factors;
    return solve(handle, lda == m && m >= n && n >= k, p, work, length);
  }

  static int eigh(void* handle, int job, int triangle, int n, void* a, int lda, void* values, void* work,
                  int length, void* info) {
    return batched_eigh(handle, job, triangle, n, a, lda, values, work, length, info, handle, 1);
  }

  static int batched_eigh(void* handle, int job, int triangle, int n, void* a, int lda, void* values,
                          void* work, int length, void* info, void* settings, int batch) {
    Problem p = problem(Routine::Eigh, n, n, 0, a, info);
    p.batch = batch;
    p.vectors = job == codes().with_vectors;
    p.values = {values, static_cast<std::size_t>(n) * kRealBytes};
    return solve(handle, is_job(job) && triangle == codes().lower && lda == n && settings != nullptr, p, work,
                 length);
  }

  static int svd(void* handle, signed char left, signed char right, int m, int n, void* a, int lda,
                 void* values, void* u, int ldu, void* vh, int ldvh, void* work, int length,
                 void* /*unconverged*/, void* info) {
    Problem p = problem(Routine::Svd, m, n, left == 'A' ? m : n, a, info);
    p.vectors = left != 'N';
    p.values.data = values;
    p.b.data = u;
    p.c.data = vh;
    return solve(handle, m >= n && left == right && lda == m && ldu == m && ldvh == n, p, work, length);
  }

  static int batched_svd(void* handle, int job, int m, int n, void* a, int lda, void* values, void* u,
                         int ldu, void* v, int ldv, void* work, int length, void* info, void* settings,
                         int batch) {
    if (!is_job(job) || settings == nullptr || m > backend::kLargestBatched) return kBadValue;
    const signed char columns = job == codes().with_vectors ? 'A' : 'N';
    std::vector<T> vh(static_cast<std::size_t>(std::int64_t{n} * n));
    for (int i = 0; i < batch; ++i) {
      const int status =
          svd(handle, columns, columns, m, n, static_cast<T*>(a) + (i * m * n), lda,
              static_cast<std::byte*>(values) + (static_cast<std::size_t>(std::int64_t{i} * n) * kRealBytes),
              static_cast<T*>(u) + (i * m * m), ldu, vh.data(), ldv, work, length, nullptr,
              static_cast<int*>(info) + i);
      if (status != 0) return status;
      for (int j = 0; j < n * n; ++j) {
        const int mirrored = (j % n * n) + (j / n);
        T& element = static_cast<T*>(v)[(i * n * n) + j] = vh[static_cast<std::size_t>(mirrored)];
        if constexpr (sizeof(T) > kRealBytes) element = std::conj(element);
      }
    }
    return 0;
  }
};

DType dtype_numbered(int type) {
  for (const DType dtype : {DType::Float32, DType::Float64, DType::Complex64}) {
    if (type_code(dtype) == type) return dtype;
  }
  return DType::Complex128;
}

struct Newer {
  static constexpr auto options_create = Untyped::create;
  static constexpr auto size = [](auto... arguments) {
    const std::tuple all{arguments...};
    *std::get<sizeof...(arguments) - 2>(all) = kDeviceBytes;
    *std::get<sizeof...(arguments) - 1>(all) = kHostBytes;
    return 0;
  };
  static constexpr auto cholesky_size = size, eig_size = size;

  static bool has_room(std::size_t bytes, void* host, std::size_t host_bytes) {
    return bytes >= kDeviceBytes && host_bytes >= kHostBytes &&
           std::memset(host, 0xFF, host_bytes) != nullptr;
  }

  static int cholesky(void* handle, void* /*options*/, int triangle, std::int64_t n, int type, void* a,
                      std::int64_t lda, int compute, void* work, std::size_t bytes, void* host,
                      std::size_t host_bytes, void* info) {
    const auto side = static_cast<int>(n);
    return solve(
        handle, triangle == codes().lower && lda == n && compute == type && has_room(bytes, host, host_bytes),
        {.routine = Routine::Cholesky,
         .dtype = dtype_numbered(type),
         .m = side,
         .n = side,
         .a = {a},
         .info = {info}},
        work);
  }

  static int eig(void* handle, void* /*options*/, int left_job, int job, std::int64_t n, int type, void* a,
                 std::int64_t lda, int values_type, void* values, int /*left_type*/, void* /*left*/,
                 std::int64_t /*ldl*/, int right_type, void* right, std::int64_t ldr, int compute, void* work,
                 std::size_t bytes, void* host, std::size_t host_bytes, void* info) {
    const auto side = static_cast<int>(n);
    const DType dtype = dtype_numbered(type);
    const bool types_fit =
        values_type == type_code(core::complex_dtype(dtype)) && right_type == type && compute == type;
    return solve(handle,
                 left_job == codes().only_values && is_job(job) && lda == n && ldr == n && types_fit &&
                     has_room(bytes, host, host_bytes),
                 {.routine = Routine::Eig,
                  .dtype = dtype,
                  .m = side,
                  .n = side,
                  .vectors = job == codes().with_vectors,
                  .a = {a},
                  .b = {right},
                  .values = {values},
                  .info = {info}},
                 work);
  }
};

}  // namespace

#define PHALANX_SERVE_SOLVERS(name, rest, parameters) \
  PHALANX_SERVE_BOTH(name, cusolverDn##rest, hipsolverDn##rest, parameters)

namespace untyped {
using Served = Untyped;
PHALANX_SOLVER_FUNCTIONS(PHALANX_SERVE_SOLVERS)
PHALANX_NEWER_SOLVER_FUNCTIONS(PHALANX_SERVE_SOLVERS)
}  // namespace untyped

namespace typed {
struct Served {
  using S = Typed<float>;
  using D = Typed<double>;
  using C = Typed<std::complex<float>>;
  using Z = Typed<std::complex<double>>;
};
#define PHALANX_ROW(name, real, complex, parameters)     \
  PHALANX_SERVE_SOLVERS(S::name, S##real, parameters)    \
  PHALANX_SERVE_SOLVERS(D::name, D##real, parameters)    \
  PHALANX_SERVE_SOLVERS(C::name, C##complex, parameters) \
  PHALANX_SERVE_SOLVERS(Z::name, Z##complex, parameters)
PHALANX_SOLVER_ROUTINES(PHALANX_ROW)
#undef PHALANX_ROW
PHALANX_SERVE_BOTH(S::triangular, cublasStrsm_v2, hipblasStrsm, PHALANX_TRIANGULAR_PARAMETERS)
PHALANX_SERVE_BOTH(D::triangular, cublasDtrsm_v2, hipblasDtrsm, PHALANX_TRIANGULAR_PARAMETERS)
PHALANX_SERVE_BOTH(C::triangular, cublasCtrsm_v2, hipblasCtrsm, PHALANX_TRIANGULAR_PARAMETERS)
PHALANX_SERVE_BOTH(Z::triangular, cublasZtrsm_v2, hipblasZtrsm, PHALANX_TRIANGULAR_PARAMETERS)
}  // namespace typed

namespace newer {
using Served = Newer;
PHALANX_CUSOLVER_FUNCTIONS(PHALANX_SERVE)
PHALANX_NEWER_CUSOLVER_FUNCTIONS(PHALANX_SERVE)
}  // namespace newer

}  // namespace phalanx::testing::fake
