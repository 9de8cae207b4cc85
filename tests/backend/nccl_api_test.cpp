// Our declarations of NCCL agree with NVIDIA's header, where that is installed.
#include <gtest/gtest.h>

#if __has_include(<nccl.h>) && __has_include(<cuda_runtime.h>)
#include <nccl.h>

#include <cstddef>

#include "backend/cuda_hip/nccl_api.hpp"
#include "backend/cuda_signatures.hpp"

namespace phalanx::testing {
namespace {

using namespace backend::cuda_hip;
using Pointer = void*;

// clang-format off
TEST(NcclApi, FunctionsAndConstantsMatch) {
  PHALANX_NCCL_FUNCTIONS(PHALANX_EXPECT_FUNCTION)
  PHALANX_NCCL_CONSTANTS(PHALANX_EXPECT_CONSTANT)
  expect_signature<Pointer, std::remove_pointer_t<decltype(NcclApi::error_string)>, decltype(ncclGetErrorString)>(
      "ncclGetErrorString");
  expect_signature<Pointer, std::remove_pointer_t<decltype(NcclApi::last_error)>, decltype(ncclGetLastError)>(
      "ncclGetLastError");
}
// clang-format on

TEST(NcclApi, StructuresMatch) {
  const ncclConfig_t theirs = NCCL_CONFIG_INITIALIZER;
  const NcclConfig ours;
  EXPECT_EQ(sizeof(NcclId), sizeof(ncclUniqueId));
  EXPECT_EQ(ours.magic, theirs.magic);
  EXPECT_EQ(ours.version, unsigned{NCCL_VERSION(2, 14, 0)});
  EXPECT_EQ(ours.cluster_size, theirs.cgaClusterSize);
  EXPECT_EQ(offsetof(NcclConfig, magic), offsetof(ncclConfig_t, magic));
  EXPECT_EQ(offsetof(NcclConfig, version), offsetof(ncclConfig_t, version));
  EXPECT_EQ(offsetof(NcclConfig, blocking), offsetof(ncclConfig_t, blocking));
  EXPECT_EQ(offsetof(NcclConfig, cluster_size), offsetof(ncclConfig_t, cgaClusterSize));
  EXPECT_EQ(sizeof(NcclConfig), offsetof(ncclConfig_t, minCTAs));
}

}  // namespace
}  // namespace phalanx::testing

#else

TEST(NcclApi, MatchesTheHeader) { GTEST_SKIP() << "nccl.h is not installed"; }

#endif
