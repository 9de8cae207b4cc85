// Our declarations of AMD's libraries agree with AMD's headers, where those are installed. Debian's are those
// of HIP 5, which lack two of the functions.
#include <cstddef>

#include <gtest/gtest.h>

#include "backend/cuda_hip/blas_api.hpp"
#include "backend/cuda_signatures.hpp"

#define __HIP_PLATFORM_AMD__ 1
// It leaves out the overloads for C++.
#define __HIP_DISABLE_CPP_FUNCTIONS__ 1
#if __has_include(<hip/hip_runtime_api.h>)
#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>
#endif
#if __has_include(<hipblas/hipblas.h>)
#include <hipblas/hipblas.h>
#endif
#if __has_include(<amd_comgr/amd_comgr.h>)
#include <amd_comgr/amd_comgr.h>
#elif __has_include(<amd_comgr.h>)
#include <amd_comgr.h>
#endif

namespace phalanx::testing {
namespace {

using namespace backend::cuda_hip;
using Pointer = void*;

// clang-format off
TEST(HipApi, TheRuntimeAndHiprtcMatch) {
#ifdef HIP_VERSION_MAJOR
  EXPECT_EQ(sizeof(Uuid), sizeof(hipUUID));
  EXPECT_EQ(sizeof(IpcHandle), sizeof(hipIpcMemHandle_t));
#if HIP_VERSION_MAJOR >= 6
  EXPECT_EQ(kLazyPeerAccess, unsigned{hipIpcMemLazyEnablePeerAccess});
  EXPECT_EQ(sizeof(HipProperties), sizeof(hipDeviceProp_tR0600));
  EXPECT_EQ(alignof(HipProperties), alignof(hipDeviceProp_tR0600));
  EXPECT_EQ(offsetof(HipProperties, architecture), offsetof(hipDeviceProp_tR0600, gcnArchName));
#else
  enum { hipDrvGetErrorString, hipGetDevicePropertiesR0600 };  // NOLINT(readability-identifier-naming)
#endif
#define PHALANX_ROW(name, nvidia, amd, parameters) PHALANX_EXPECT_FUNCTION(name, amd, parameters)
  PHALANX_DRIVER_FUNCTIONS(PHALANX_ROW)
  PHALANX_COMPILER_FUNCTIONS(PHALANX_ROW)
#undef PHALANX_ROW
  PHALANX_HIP_FUNCTIONS(PHALANX_EXPECT_FUNCTION)
#define PHALANX_ROW(name, nvidia, amd, value) PHALANX_EXPECT_CONSTANT(name, amd, value)
  PHALANX_CONSTANTS(PHALANX_ROW)
#undef PHALANX_ROW
#define PHALANX_ROW(name, nvidia, code, amd, value) PHALANX_EXPECT_CONSTANT(name, hipDeviceAttribute##amd, value)
  PHALANX_DEVICE_ATTRIBUTES(PHALANX_ROW)
#undef PHALANX_ROW
#else
  GTEST_SKIP() << "HIP's headers are not installed";
#endif
}

TEST(HipApi, ComgrMatches) {
#ifdef AMD_COMGR_API
  PHALANX_COMGR_FUNCTIONS(PHALANX_EXPECT_FUNCTION)
#else
  GTEST_SKIP() << "comgr's header is not installed";
#endif
}

TEST(HipApi, HipblasMatches) {
#ifdef HIPBLAS_H
  PHALANX_HIPBLAS_FUNCTIONS(PHALANX_EXPECT_FUNCTION)
  PHALANX_HIPBLAS_CONSTANTS(PHALANX_EXPECT_CONSTANT)
#else
  GTEST_SKIP() << "hipBLAS's headers are not installed";
#endif
}
// clang-format on

}  // namespace
}  // namespace phalanx::testing
