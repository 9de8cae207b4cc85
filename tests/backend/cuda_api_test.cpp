// Our declarations of NVIDIA's libraries agree with NVIDIA's headers, where those are installed.
#include <gtest/gtest.h>

#if __has_include(<cublas_v2.h>) && __has_include(<cuda.h>) && __has_include(<nvrtc.h>)
#include <cublasLt.h>
#include <cublas_v2.h>
#include <cuda.h>
#include <nvrtc.h>

#include <cstddef>

#include "backend/cuda_hip/blas_api.hpp"
#include "backend/cuda_signatures.hpp"
#include "support/hip_on_cuda/cublas_api.hpp"

namespace phalanx::testing {
namespace {

using namespace backend::cuda_hip;
using Pointer = CUdeviceptr;

// clang-format off
TEST(CudaApi, FunctionsMatch) {
#define PHALANX_ROW(name, nvidia, amd, parameters) PHALANX_EXPECT_FUNCTION(name, nvidia, parameters)
  PHALANX_DRIVER_FUNCTIONS(PHALANX_ROW)
  PHALANX_COMPILER_FUNCTIONS(PHALANX_ROW)
#undef PHALANX_ROW
  PHALANX_CUDA_FUNCTIONS(PHALANX_EXPECT_FUNCTION)
#if CUDA_VERSION >= 12040
  PHALANX_NEWER_CUDA_FUNCTIONS(PHALANX_EXPECT_FUNCTION)
#endif
  PHALANX_NVRTC_FUNCTIONS(PHALANX_EXPECT_FUNCTION)
  PHALANX_CUBLASLT_FUNCTIONS(PHALANX_EXPECT_FUNCTION)
  PHALANX_CUBLAS_FUNCTIONS(PHALANX_EXPECT_FUNCTION)
}

// The headers turn a plain name into that of its newest version, and an older one behaves differently.
// But drivers before 12.8 have only the first version of this one, which serves for events that are done.
#undef cuEventElapsedTime
TEST(CudaApi, SymbolsAreTheCurrentVersions) {
#define PHALANX_TEXT(symbol) #symbol
#define PHALANX_ROW(name, symbol, ...) EXPECT_STREQ(#symbol, PHALANX_TEXT(symbol));
  PHALANX_DRIVER_FUNCTIONS(PHALANX_ROW)
  PHALANX_CUDA_FUNCTIONS(PHALANX_ROW)
  PHALANX_CUBLAS_FUNCTIONS(PHALANX_ROW)
#undef PHALANX_ROW
#undef PHALANX_TEXT
}

TEST(CudaApi, ConstantsMatch) {
#define PHALANX_ROW(name, nvidia, amd, value) PHALANX_EXPECT_CONSTANT(name, nvidia, value)
  PHALANX_CONSTANTS(PHALANX_ROW)
#undef PHALANX_ROW
#define PHALANX_ROW(name, nvidia, value, ...) PHALANX_EXPECT_CONSTANT(name, CU_DEVICE_ATTRIBUTE_##nvidia, value)
  PHALANX_DEVICE_ATTRIBUTES(PHALANX_ROW)
#undef PHALANX_ROW
  PHALANX_CUDA_CONSTANTS(PHALANX_EXPECT_CONSTANT)
  PHALANX_CUBLASLT_CONSTANTS(PHALANX_EXPECT_CONSTANT)
  EXPECT_EQ(sizeof(Heuristic), sizeof(cublasLtMatmulHeuristicResult_t));
  EXPECT_EQ(offsetof(Heuristic, workspace_bytes), offsetof(cublasLtMatmulHeuristicResult_t, workspaceSize));
  // What support/hip_on_cuda relies on.
  EXPECT_EQ(kHipTransposed - kHipPlain, CUBLAS_OP_T - CUBLAS_OP_N);
  EXPECT_EQ(CUBLAS_OP_N, 0);
  EXPECT_EQ(kHipNoAtomics, CUBLAS_ATOMICS_NOT_ALLOWED);
}
// clang-format on

TEST(CudaApi, TheStructuresOfALaunchMatch) {
  EXPECT_EQ(sizeof(LaunchOption), sizeof(CUlaunchAttribute));
  EXPECT_EQ(offsetof(LaunchOption, value), offsetof(CUlaunchAttribute, value));
  EXPECT_EQ(sizeof(LaunchConfig), sizeof(CUlaunchConfig));
  EXPECT_EQ(offsetof(LaunchConfig, threads), offsetof(CUlaunchConfig, blockDimX));
  EXPECT_EQ(offsetof(LaunchConfig, stream), offsetof(CUlaunchConfig, hStream));
  EXPECT_EQ(offsetof(LaunchConfig, options), offsetof(CUlaunchConfig, attrs));
  EXPECT_EQ(offsetof(LaunchConfig, option_count), offsetof(CUlaunchConfig, numAttrs));
}

TEST(CudaApi, TheStructuresOfIpcMatch) {
  EXPECT_EQ(sizeof(Uuid), sizeof(CUuuid));
  EXPECT_EQ(sizeof(IpcHandle), sizeof(CUipcMemHandle));
  EXPECT_EQ(kLazyPeerAccess, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS);
}

TEST(CudaApi, TheStructuresOfPagingMatch) {
  EXPECT_EQ(sizeof(PageLocation), sizeof(CUmemLocation));
  EXPECT_EQ(offsetof(PageLocation, device), offsetof(CUmemLocation, id));
  EXPECT_EQ(sizeof(PageProperties), sizeof(CUmemAllocationProp));
  EXPECT_EQ(offsetof(PageProperties, exports), offsetof(CUmemAllocationProp, requestedHandleTypes));
  EXPECT_EQ(offsetof(PageProperties, location), offsetof(CUmemAllocationProp, location));
  EXPECT_EQ(offsetof(PageProperties, flags), offsetof(CUmemAllocationProp, allocFlags));
  EXPECT_EQ(sizeof(PageAccess), sizeof(CUmemAccessDesc));
  EXPECT_EQ(offsetof(PageAccess, rights), offsetof(CUmemAccessDesc, flags));
}

}  // namespace
}  // namespace phalanx::testing

#else

TEST(CudaApi, MatchesTheHeaders) { GTEST_SKIP() << "NVIDIA's headers are not installed"; }

#endif
