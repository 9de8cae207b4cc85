// What only C++ can get wrong about ordering and subscripts with arrays: overloads, defaults and assignment.
#include <gmock/gmock.h>
#include <phalanx/phalanx.hpp>

namespace phalanx {
namespace {

using ::testing::ElementsAre;

std::vector<int> ints(const Array& x) { return x.to_vector<int>(); }

class Selections : public ::testing::Test {
 protected:
  DeviceScope host{"cpu"};
  Array x = copy(reshape(arange(6), {2, 3}));
  Array i = asarray({1, 0});
};

TEST_F(Selections, AreMadeOnlyByArrays) {
  static_assert(std::same_as<decltype(x[{0, Slice{}}]), Array>);
  EXPECT_THAT(ints(x[i]), ElementsAre(3, 4, 5, 0, 1, 2));
  EXPECT_THAT(ints(x[{i, i}] + 1), ElementsAre(5, 1));
  EXPECT_THAT(ints(x[{ellipsis, i}][0]), ElementsAre(1, 0));
  EXPECT_THAT(ints(x[x > 3]), ElementsAre(4, 5));
  EXPECT_THAT(explain(x[{i, i}]), ::testing::HasSubstr("1 kernel"));
}

TEST_F(Selections, LeaveEveryListOfPlainEntriesAView) {
  const std::vector<Index> entries{1, 2};
  static_assert(std::same_as<decltype(x[{entries.begin(), entries.end()}]), Array>);
  static_assert(std::same_as<decltype(x[{{Slice{}, 2}}]), Array>);
  x[{entries.begin(), entries.end()}] = 9;
  EXPECT_THAT(ints(x[{{Slice{}, 2}}]), ElementsAre(2, 9));
  EXPECT_THAT(ints(x[std::vector<Selector>{i, 2}]), ElementsAre(9, 2));
}

TEST_F(Selections, WriteThroughInTheirOwnExpression) {
  x[x > 3] = 0;
  x[{i, 0}] += 10;
  x[{0, i}] = x[{1, i}];
  x[{i, 2}].assign(asarray({7, 8}));
  x.assign({x == 0}, -1);
  EXPECT_THAT(ints(x), ElementsAre(13, -1, 8, 13, -1, 7));
}

TEST_F(Selections, ThatHaveANameAreCopies) {
  auto rows = x[i];
  rows.assign(1);
  rows += 1;
  rows[0] = 5;
  rows = rows * 2;
  EXPECT_THAT(ints(rows), ElementsAre(10, 10, 10, 4, 4, 4));
  EXPECT_THAT(ints(x), ElementsAre(0, 1, 2, 3, 4, 5));
}

TEST_F(Selections, OrderingHasPythonsDefaults) {
  const Array y = asarray({3, 1, 3, 0});
  EXPECT_THAT(ints(take_along_axis(y, argsort(y))), ElementsAre(0, 1, 3, 3));
  EXPECT_THAT(ints(cumulative_sum(y)), ElementsAre(3, 4, 7, 7));
  EXPECT_EQ(searchsorted(sort(y), 3).item<int>(), 2);
  EXPECT_THAT(ints(isin(y, i)), ElementsAre(0, 1, 0, 1));
  EXPECT_THAT(ints(repeat(i, 2)), ElementsAre(1, 1, 0, 0));
  const auto [values, counts] = unique_counts(y);
  EXPECT_THAT(ints(values), ElementsAre(0, 1, 3));
  EXPECT_THAT(ints(counts), ElementsAre(1, 1, 2));
}

}  // namespace
}  // namespace phalanx
