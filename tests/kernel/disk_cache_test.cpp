#include "kernel/disk_cache.hpp"

#include <unistd.h>

#include <fstream>

#include <gmock/gmock.h>

namespace phalanx::kernel {
namespace {

namespace fs = std::filesystem;

class DiskCacheTest : public ::testing::Test {
 protected:
  void TearDown() override { fs::remove_all(folder); }

  fs::path folder = fs::temp_directory_path() / ("phalanx-cache-test-" + std::to_string(getpid()));
  DiskCache cache{folder / "kernels"};
};

TEST_F(DiskCacheTest, KeepsCodeByItsKeyInAPrivateFolder) {
  const std::string code("a\0b", 3);
  EXPECT_EQ(cache.find("key"), std::nullopt);
  cache.insert("key", code);
  EXPECT_EQ(DiskCache(folder / "kernels").find("key"), code);
  EXPECT_EQ(cache.find("other"), std::nullopt);
  EXPECT_EQ(fs::status(folder / "kernels").permissions(), fs::perms::owner_all);
}

TEST_F(DiskCacheTest, TakesADamagedEntryForAMiss) {
  for (const int length : {0, 10, 35}) {
    cache.insert("key", "some code");
    ASSERT_EQ(cache.find("key"), "some code");
    fs::resize_file(fs::directory_iterator(folder / "kernels")->path(), length);
    EXPECT_EQ(cache.find("key"), std::nullopt);
  }
}

TEST_F(DiskCacheTest, WarnsOnceIfItCannotWrite) {
  std::ofstream(folder) << "a file in the place of the folder";
  ::testing::internal::CaptureStderr();
  cache.insert("key", "code");
  cache.insert("other", "code");
  const std::string warnings = ::testing::internal::GetCapturedStderr();
  EXPECT_THAT(warnings, ::testing::HasSubstr("not cached"));
  EXPECT_EQ(std::ranges::count(warnings, '\n'), 1);
  EXPECT_EQ(cache.find("key"), std::nullopt);
}

}  // namespace
}  // namespace phalanx::kernel
