// Our declarations of cuSOLVER and hipSOLVER agree with the vendors' headers, where those are installed.
#include "backend/cuda_hip/solver_api.hpp"

#include <string>
#include <type_traits>

#include <gtest/gtest.h>

// The two vendors' headers cannot be included together.
#if __has_include(<cusolverDn.h>)
#include <cusolverDn.h>
#define PHALANX_SOLVER(rest) cusolverDn##rest
#define PHALANX_CODE(name, nvidia_name, nvidia, amd_name, amd) \
  EXPECT_EQ(nvidia, static_cast<int>(nvidia_name));
#elif __has_include(<hipsolver/hipsolver.h>)
#define __HIP_PLATFORM_AMD__
#include <hipsolver/hipsolver.h>
#define PHALANX_SOLVER(rest) hipsolverDn##rest
#define PHALANX_CODE(name, nvidia_name, nvidia, amd_name, amd) EXPECT_EQ(amd, static_cast<int>(amd_name));
#endif

namespace phalanx::testing {
namespace {

#ifdef PHALANX_SOLVER

/// How each value is passed. One declaration of ours serves four dtypes, so all pointers are alike.
template <class Result, class... Parameters>
std::string passing(Result (* /*function*/)(Parameters...)) {
  return (std::to_string(sizeof(Result)) + ... +
          (std::is_pointer_v<Parameters> ? " *" : " " + std::to_string(sizeof(Parameters))));
}

template <class Ours, class Theirs>
void expect_alike(const char* name) {
  EXPECT_EQ(passing(static_cast<Ours*>(nullptr)), passing(static_cast<Theirs*>(nullptr))) << name;
}

// clang-format off
TEST(SolverApi, MatchesTheHeaders) {
#define PHALANX_NAMED(name, symbol, parameters) expect_alike<int parameters, decltype(symbol)>(#name);
#define PHALANX_PREFIXED(name, rest, parameters) PHALANX_NAMED(name, PHALANX_SOLVER(rest), parameters)
#define PHALANX_TYPED(name, real, complex, parameters)                                      \
  PHALANX_PREFIXED(name, S##real, parameters) PHALANX_PREFIXED(name, D##real, parameters)   \
  PHALANX_PREFIXED(name, C##complex, parameters) PHALANX_PREFIXED(name, Z##complex, parameters)
  PHALANX_SOLVER_FUNCTIONS(PHALANX_PREFIXED)
  PHALANX_NEWER_SOLVER_FUNCTIONS(PHALANX_PREFIXED)
  PHALANX_SOLVER_ROUTINES(PHALANX_TYPED)
  PHALANX_SOLVER_CONSTANTS(PHALANX_CODE)
#ifdef CUSOLVER_VERSION
  PHALANX_NAMED(triangular, cublasStrsm_v2, PHALANX_TRIANGULAR_PARAMETERS)
  PHALANX_NAMED(triangular, cublasZtrsm_v2, PHALANX_TRIANGULAR_PARAMETERS)
  PHALANX_CUSOLVER_FUNCTIONS(PHALANX_NAMED)
#if CUSOLVER_VERSION >= 11701
  PHALANX_NEWER_CUSOLVER_FUNCTIONS(PHALANX_NAMED)
#endif
#endif
}
// clang-format on

#else

TEST(SolverApi, MatchesTheHeaders) {
  GTEST_SKIP() << "neither cuSOLVER's nor hipSOLVER's headers are installed";
}

#endif

}  // namespace
}  // namespace phalanx::testing
