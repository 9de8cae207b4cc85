#include "core/text.hpp"

#include <gtest/gtest.h>
#include <phalanx/errors.hpp>

namespace phalanx::core {
namespace {

TEST(Sizes, AreReadAsPeopleTypeThem) {
  EXPECT_EQ(parse_size("1024", "size"), 1024);
  EXPECT_EQ(parse_size(" 1.5 GiB\r\n", "size"), 3U << 29U);
  EXPECT_EQ(parse_size("2GB", "size"), 2'000'000'000);
  EXPECT_EQ(parse_size("512m", "size"), 512U << 20U);
}

TEST(Sizes, ThatMakeNoSenseAreRefused) {
  for (const char* text : {"", "GiB", "-1", "1,5GiB", "nan", "inf", "1e30", "2 apples"}) {
    EXPECT_THROW((void)parse_size(text, "size"), ValueError) << text;
  }
}

}  // namespace
}  // namespace phalanx::core
