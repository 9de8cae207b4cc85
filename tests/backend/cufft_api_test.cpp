// Our declarations of cuFFT agree with NVIDIA's header, where that is installed.
#include <gtest/gtest.h>

#if __has_include(<cufft.h>)
#include <cufft.h>

#include "backend/cuda_hip/cufft.hpp"
#include "backend/cuda_signatures.hpp"

namespace phalanx::testing {
namespace {

using Pointer = void*;

// clang-format off
TEST(CufftApi, MatchesTheHeader) {
  PHALANX_CUFFT_FUNCTIONS(PHALANX_EXPECT_FUNCTION)
  PHALANX_CUFFT_CONSTANTS(PHALANX_EXPECT_CONSTANT)
}
// clang-format on

}  // namespace
}  // namespace phalanx::testing

#else

TEST(CufftApi, MatchesTheHeader) { GTEST_SKIP() << "cufft.h is not installed"; }

#endif
