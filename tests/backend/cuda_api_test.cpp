// Our declarations of NVIDIA's libraries agree with NVIDIA's headers, where those are installed.
#include <gtest/gtest.h>

#if PHALANX_CUDA && __has_include(<cublasLt.h>) && __has_include(<cuda.h>) && __has_include(<nvrtc.h>)
#include <cublasLt.h>
#include <cuda.h>
#include <nvrtc.h>

#include <cstddef>
#include <string>
#include <type_traits>

#include "backend/cuda_hip/api.hpp"

namespace phalanx::backend::cuda {
namespace {

/// How a value is passed. A pointer to a handle, a struct or nothing is just a pointer.
template <class T>
std::string passing() {
  if constexpr (std::is_pointer_v<T>) {
    using Target = std::remove_cv_t<std::remove_pointer_t<T>>;
    if constexpr (std::is_void_v<Target> || std::is_class_v<Target>) {
      return "*";
    } else {
      return passing<Target>() + "*";
    }
  } else {
    return (std::is_floating_point_v<T> ? "f" : "i") + std::to_string(sizeof(T));
  }
}

template <class Result, class... Parameters>
std::string signature(Result (* /*function*/)(Parameters...)) {
  return (passing<Result>() + ... + passing<Parameters>().insert(0, " "));
}

TEST(CudaApi, FunctionsMatch){
#define PHALANX_ROW(name, symbol, parameters)                   \
  EXPECT_EQ(signature(static_cast<int(*) parameters>(nullptr)), \
            signature(static_cast<decltype(&symbol)>(nullptr))) \
      << #symbol;
    PHALANX_DRIVER_FUNCTIONS(PHALANX_ROW) PHALANX_COMPILER_FUNCTIONS(PHALANX_ROW)
        PHALANX_BLAS_FUNCTIONS(PHALANX_ROW)
#undef PHALANX_ROW
}

// The headers turn a plain name into that of its newest version, and an older one behaves differently.
TEST(CudaApi, SymbolsAreTheCurrentVersions){
#define PHALANX_TEXT(symbol) #symbol
#define PHALANX_ROW(name, symbol, parameters) EXPECT_STREQ(#symbol, PHALANX_TEXT(symbol));
    PHALANX_DRIVER_FUNCTIONS(PHALANX_ROW)
#undef PHALANX_ROW
#undef PHALANX_TEXT
}

TEST(CudaApi, ConstantsMatch) {
#define PHALANX_ROW(name, vendor_name, value) EXPECT_EQ(name, static_cast<int>(vendor_name)) << #vendor_name;
  PHALANX_CUDA_CONSTANTS(PHALANX_ROW)
#undef PHALANX_ROW
  EXPECT_EQ(sizeof(Heuristic), sizeof(cublasLtMatmulHeuristicResult_t));
  EXPECT_EQ(offsetof(Heuristic, workspace_bytes), offsetof(cublasLtMatmulHeuristicResult_t, workspaceSize));
}

}  // namespace
}  // namespace phalanx::backend::cuda

#else

TEST(CudaApi, MatchesTheHeaders) { GTEST_SKIP() << "NVIDIA's headers are not installed"; }

#endif
