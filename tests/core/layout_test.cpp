// Properties of layouts, against plain lists of positions.
#include "core/layout.hpp"

#include <random>

#include <gtest/gtest.h>

#include "core/shapes.hpp"

namespace phalanx::core {
namespace {

std::vector<std::int64_t> positions(const Layout& layout) {
  std::vector<std::int64_t> result{layout.offset};
  for (std::size_t axis = 0; axis < layout.rank(); ++axis) {
    std::vector<std::int64_t> next;
    for (const std::int64_t start : result) {
      for (std::int64_t i = 0; i < layout.shape[axis]; ++i)
        next.push_back(start + (i * layout.strides[axis]));
    }
    result = next;
  }
  return result;
}

class Layouts : public ::testing::Test {
 protected:
  std::int64_t between(std::int64_t low, std::int64_t high) {
    return std::uniform_int_distribution(low, high)(random);
  }

  Layout any_layout() {
    Layout layout{between(0, 20), {}, {}};
    for (std::int64_t rank = between(0, 3); rank > 0; --rank) layout.add_axis(between(1, 4), between(-6, 6));
    return layout;
  }

  std::minstd_rand random{7};
};

TEST_F(Layouts, KeepTheirPositionsWhenCoalescedOrCut) {
  for (int round = 0; round < 2000; ++round) {
    const Layout layout = any_layout();
    ASSERT_EQ(positions(layout.coalesced()), positions(layout));
    const std::int64_t limit = between(1, 10);
    std::vector<std::int64_t> together;
    for_each_part(layout, limit, [&](const Layout& part) {
      EXPECT_LE(element_count(part.shape), limit);
      std::ranges::copy(positions(part), std::back_inserter(together));
    });
    ASSERT_EQ(together, positions(layout));
  }
}

TEST_F(Layouts, ComposeToWhatTwoLookUpsGive) {
  int composed = 0;
  for (int round = 0; round < 50000; ++round) {
    const Layout inner = any_layout();
    const Layout outer = any_layout();
    if (outer.range().first < 0 || outer.range().last >= element_count(inner.shape)) continue;
    const std::optional<Affine> at = compose(outer.affine(), outer.shape, inner);
    if (!at) continue;
    ++composed;
    std::vector<std::int64_t> expected = positions(outer);
    for (std::int64_t& position : expected) position = positions(inner)[static_cast<std::size_t>(position)];
    ASSERT_EQ(positions({at->offset, outer.shape, at->strides}), expected);
  }
  EXPECT_GT(composed, 1000);
}

}  // namespace
}  // namespace phalanx::core
