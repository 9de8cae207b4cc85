// CUDA's virtual memory management, on the fake GPU.
#if PHALANX_CUDA

#include <numeric>

#include <gtest/gtest.h>
#include <phalanx/errors.hpp>

#include "backend/cuda_fixtures.hpp"
#include "backend/interop.hpp"
#include "backend/paging.hpp"

namespace phalanx::testing {
namespace {

using namespace backend::cuda_hip;

constexpr std::size_t kPage = 2 << 20;

class CudaPaging : public ::testing::Test {
 protected:
  void TearDown() override {
    device.heal();
    paging.unmap(0, paging.length());
    EXPECT_EQ(pages_held(), 0);
  }

  std::size_t pages_held() { return (free_at_start - device.backend->memory_info().free_bytes) / kPage; }
  bool is_mapped(std::size_t page) {
    return device.backend->interop()->holds(paging.start() + (page * kPage));
  }

  /// Copies across the border before `page`, and does not wait for the last copy.
  void use_across(std::size_t page) {
    std::vector<int> values(64);
    std::iota(values.begin(), values.end(), 1);
    std::byte* at = paging.start() + (page * kPage) - 128;
    device.backend->upload(at, 0, std::as_bytes(std::span(values)));
    EXPECT_EQ(device.copy_out<int>(at, 64), values);
    device.backend->copy({at, 1024}, {at, 0}, 256);
  }

  FakeDevice device{kNvidia};
  backend::Paging& paging = *device.backend->paging();
  std::size_t free_at_start = device.backend->memory_info().free_bytes;
};

TEST_F(CudaPaging, AnyPageComesAndGoesAlone) {
  EXPECT_EQ(paging.page_bytes(), kPage);
  EXPECT_EQ(paging.length(), 2 * device.backend->memory_info().total_bytes);
  ASSERT_TRUE(paging.map(kPage, 3 * kPage));
  ASSERT_TRUE(paging.map(4 * kPage, kPage));
  use_across(4);
  paging.unmap(2 * kPage, kPage);
  EXPECT_EQ(pages_held(), 3);
  for (std::size_t page = 0; page < 6; ++page)
    EXPECT_EQ(is_mapped(page), page == 1 || page == 3 || page == 4);
  use_across(4);
}

TEST_F(CudaPaging, AMoveAsksForNoMemory) {
  ASSERT_TRUE(paging.map(0, 3 * kPage));
  use_across(2);
  device.fail("cuMemCreate", kOutOfMemory);
  ASSERT_TRUE(paging.move(10 * kPage, kPage, 2 * kPage));
  EXPECT_EQ(pages_held(), 3);
  EXPECT_TRUE(is_mapped(0) && !is_mapped(1) && !is_mapped(2));
  use_across(11);
}

TEST_F(CudaPaging, MoreThanIsFreeIsRefusedBeforeAnyIsTaken) {
  device.fail("cuMemCreate", 999);
  EXPECT_FALSE(paging.map(0, ((free_at_start / kPage) + 1) * kPage));
}

TEST_F(CudaPaging, AFailureLeavesNoPages) {
  for (const auto& [symbol, nth] : {std::pair{"cuMemCreate", 3}, {"cuMemMap", 2}, {"cuMemSetAccess", 1}}) {
    device.fail(symbol, kOutOfMemory, nth);
    EXPECT_FALSE(paging.map(0, 4 * kPage)) << symbol;
    EXPECT_EQ(pages_held(), 0) << symbol;
    device.fail(symbol, 999, nth);
    EXPECT_THROW((void)paging.map(0, 4 * kPage), DriverError) << symbol;
    EXPECT_EQ(pages_held(), 0) << symbol;
  }
  for (const auto& [symbol, nth] : {std::pair{"cuMemMap", 2}, {"cuMemSetAccess", 1}, {"cuMemUnmap", 2}}) {
    ASSERT_TRUE(paging.map(0, 4 * kPage));
    device.fail(symbol, 999, nth);
    EXPECT_THROW((void)paging.move(8 * kPage, 0, 4 * kPage), DriverError) << symbol;
    EXPECT_EQ(pages_held(), 0) << symbol;
  }
  ASSERT_TRUE(paging.map(0, 4 * kPage));
  device.fail("cuMemMap", kOutOfMemory, 3);
  EXPECT_FALSE(paging.move(8 * kPage, 0, 4 * kPage));
  EXPECT_EQ(pages_held(), 0);
}

TEST_F(CudaPaging, PagesThatCouldNotBeUnmappedServeAgain) {
  ASSERT_TRUE(paging.map(0, 2 * kPage));
  use_across(1);
  device.fail("cuStreamSynchronize", 999, 1);
  paging.unmap(0, 2 * kPage);
  ASSERT_TRUE(paging.map(0, 3 * kPage));
  EXPECT_EQ(pages_held(), 3);
  use_across(2);
}

TEST(CudaWithoutPaging, HasNone) {
  EXPECT_EQ(FakeDevice(kAmd).backend->paging(), nullptr);
  for (const auto& [name, value] : {std::pair{"PHALANX_CUDA_PAGING", "off"},
                                    {"FAKE_GPU_PAGING", "0"},
                                    {"FAKE_GPU_FAIL", "cuMemAddressReserve=2"}}) {
    FakeDevice device(kNvidia);
    device.variables.set(name, value);
    EXPECT_EQ(device.backend->paging(), nullptr) << name;
  }
  FakeDevice device(kNvidia);
  device.variables.set("PHALANX_CUDA_PAGING", "never");
  EXPECT_THROW((void)device.backend->paging(), ValueError);
}

}  // namespace
}  // namespace phalanx::testing

#endif
