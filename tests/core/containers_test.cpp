#include <future>
#include <latch>
#include <memory>
#include <thread>
#include <vector>

#include <gmock/gmock.h>
#include <phalanx/shape.hpp>

#include "core/background.hpp"
#include "core/recycler.hpp"
#include "core/small_vector.hpp"
#include "core/system.hpp"

namespace phalanx::testing {
namespace {

template <class List>
auto as_vector(const List& list) {
  return std::vector(list.begin(), list.end());
}

TEST(Shape, KeepsItsValuesAtEveryLength) {
  Shape shape;
  Shape assigned{1, 2, 3, 4, 5, 6, 7};
  std::vector<std::int64_t> expected;
  for (std::int64_t extent = 0; extent < 40; ++extent) {
    Shape longer = shape;
    longer.push_back(extent);
    EXPECT_EQ(as_vector(shape), expected);
    EXPECT_NE(longer, shape);
    assigned = shape;
    EXPECT_EQ(assigned, shape);
    shape = Shape(std::move(longer));
    expected.push_back(extent);
  }
}

TEST(SmallVector, OwnsItsElementsInsideAndOnTheHeap) {
  const auto shared = std::make_shared<int>(1);
  for (long count = 0; count < 12; ++count) {
    core::SmallVector<std::shared_ptr<int>, 3> list;
    for (long i = 0; i < count; ++i) list.push_back(shared);
    core::SmallVector<std::shared_ptr<int>, 3> other{shared, shared, shared, shared};
    other = std::move(list);
    EXPECT_EQ(shared.use_count(), 1 + count);
    other.truncate(other.begin() + (count / 2));
    EXPECT_EQ(shared.use_count(), 1 + (count / 2));
  }
  EXPECT_EQ(shared.use_count(), 1);
}

TEST(SmallVector, ExtendsByMoreThanItHolds) {
  core::SmallVector<int, 2> list{7};
  std::ranges::fill_n(list.extend(9), 9, 8);
  EXPECT_THAT(as_vector(list), ::testing::ElementsAre(7, 8, 8, 8, 8, 8, 8, 8, 8, 8));
}

TEST(Recycler, ObjectsMayOutliveTheirThread) {
  std::vector<std::shared_ptr<int>> made;
  const auto make = [&] {
    made.resize(made.size() / 2);
    while (made.size() < 600) made.push_back(std::allocate_shared<int>(core::Recycler<int>(), made.size()));
  };
  for (int round = 0; round < 2; ++round) {
    std::thread(make).join();
    make();
  }
  for (std::size_t i = 0; i < made.size(); ++i) EXPECT_EQ(*made[i], i);
}

TEST(Background, JobsRunSideBySide) {
  if (core::usable_cores() < 2) GTEST_SKIP() << "there is one core";
  const auto both = std::make_shared<std::latch>(2);
  const auto done = std::make_shared<std::promise<void>>();
  core::offer_to_background([both] { both->arrive_and_wait(); });
  core::offer_to_background([both, done] {
    both->arrive_and_wait();
    done->set_value();
  });
  EXPECT_EQ(done->get_future().wait_for(std::chrono::minutes(1)), std::future_status::ready);
}

}  // namespace
}  // namespace phalanx::testing
