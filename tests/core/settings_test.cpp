#include "core/settings.hpp"

#include <gmock/gmock.h>
#include <phalanx/errors.hpp>

#include "backend/cuda_fixtures.hpp"

namespace phalanx::core {
namespace {

class Settings : public ::testing::Test {
 protected:
  static constexpr const char* kName = "PHALANX_TEST_SETTING";
  testing::Variables variables;
};

TEST_F(Settings, ASwitchTakesTheUsualWords) {
  for (const char* text : {"", "on", "1", "True", "YES\r"}) {
    variables.set(kName, text);
    EXPECT_TRUE(switch_setting(kName)) << text;
  }
  for (const char* text : {" OFF ", "0", "False", "no", "\"off\"\r"}) {
    variables.set(kName, text);
    EXPECT_FALSE(switch_setting(kName)) << text;
  }
  variables.set(kName, "of");
  EXPECT_THROW((void)switch_setting(kName), ValueError);
}

TEST_F(Settings, AChoiceIsReadInAnyCase) {
  const auto read = [] { return choice_setting(kName, {"ipc", "nccl"}); };
  EXPECT_EQ(read(), std::nullopt);
  variables.set(kName, "NCCL\r");
  EXPECT_EQ(read(), "nccl");
  variables.set(kName, "tcp");
  EXPECT_THAT(read, ::testing::ThrowsMessage<ValueError>(::testing::HasSubstr("ipc, nccl")));
}

TEST_F(Settings, TheCacheLiesWhereItsUserMeant) {
  variables.set("HOME", "/home/a");
  const auto with = [&](const char* text) {
    variables.set("PHALANX_CACHE_DIR", text);
    return cache_directory();
  };
  EXPECT_EQ(with("~/k\r"), "/home/a/k");
  EXPECT_EQ(with("'/My Kernels'"), "/My Kernels");
  EXPECT_EQ(with("k"), std::filesystem::current_path() / "k");
  for (const char* text : {"off", "OFF\r", "0", "none"}) EXPECT_EQ(with(text), std::nullopt) << text;
  variables.set("XDG_CACHE_HOME", "/caches");
  EXPECT_EQ(with(""), "/caches/phalanx");
  variables.set("XDG_CACHE_HOME", "relative");
  EXPECT_THAT(with("").value().native(), ::testing::StartsWith("/home/a/"));
}

TEST_F(Settings, TheCacheHasASize) {
  variables.set("PHALANX_CACHE_SIZE", "");
  EXPECT_EQ(cache_size_setting(), 256U << 20U);
  variables.set("PHALANX_CACHE_SIZE", "1 GB");
  EXPECT_EQ(cache_size_setting(), 1'000'000'000);
  variables.set("PHALANX_CACHE_SIZE", "0");
  EXPECT_THROW((void)cache_size_setting(), ValueError);
}

}  // namespace
}  // namespace phalanx::core
