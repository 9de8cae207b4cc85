// Capture as C++ spells it, and with traced kernels.
#include <optional>
#include <stdexcept>
#include <thread>

#include "exec/guarded_device.hpp"

namespace phalanx::testing {
namespace {

using ::testing::ElementsAre;

kernels::Kernel make_shift() {
  using namespace kernels;
  return {"shift", 32, [](Buffer<int> to, Buffer<const int> from, Int by) {
            const Int i = global_index();
            if_(i < from.size(), [&] { to[i] += from[i] + by; });
          }};
}

TEST_P(GuardedDevice, ACapturedFunctionGivesNothingAnArrayOrSeveral) {
  const Array x = asarray({1, 2});
  const Array y = asarray({10, 20});
  const Graph none = capture([](const Array& a) { a.assign(a * 2); }, x);
  const Graph one = capture([&] { return x + y; });
  const Graph two = capture([](const Array& a, const Array& b) { return std::vector{b - a, sum(a)}; }, x, y);
  const Graph any = capture([](const std::vector<Array>& all) { return std::vector{concat(all)}; }, {x, y});
  EXPECT_THAT(ints(x), ElementsAre(1, 2));
  EXPECT_TRUE(none(x).empty());
  EXPECT_THAT(ints(one().at(0)), ElementsAre(12, 24));
  const std::vector<Array> results = two(y, x);
  EXPECT_THAT(ints(results.at(0)), ElementsAre(-8, -16));
  EXPECT_EQ(results.at(1).item<int>(), 30);
  EXPECT_THAT(ints(any(std::vector{y, x}).at(0)), ElementsAre(10, 20, 2, 4));
  EXPECT_EQ(one.device(), device());
}

TEST_P(GuardedDevice, AGraphOutlivesItsKernelItsArraysAndItsPool) {
  const std::size_t before = live_bytes();
  {
    const Graph graph = [] {
      const kernels::Kernel shift = make_shift();
      const Array total = asarray({0, 0, 0});
      const auto function = [&](const Array& x) {
        shift.launch(3, total, x * 10, 1);
        shift.launch(2, x[Slice{{}, {}, -2}], total[Slice{1}], 0);
        return total;
      };
      return Graph(capture(CapturePool(), function, total + 1));
    }();
    const Array x = asarray({1, 2, 3});
    const Array first = graph(x).at(0);
    EXPECT_THAT(ints(x), ElementsAre(32, 2, 24));
    EXPECT_THAT(ints(graph(x).at(0)), ElementsAre(332, 42, 272));
    EXPECT_THAT(ints(first), ElementsAre(11, 21, 31));
  }
  EXPECT_EQ(live_bytes(), before);
}

TEST_P(GuardedDevice, AKernelThatIsTracedInsideIsCapturedAndCounted) {
  const Array total = asarray({0, 0});
  const Array step = asarray({1, 2});
  const std::uint64_t launched = device().counters().kernels_launched;
  const Graph graph = capture([&] {
    const kernels::Kernel shift = make_shift();
    for (int by = 0; by < 5; ++by) shift.launch(2, total, step, by);
  });
  EXPECT_EQ(device().counters().kernels_launched, launched);
  graph();
  graph();
  EXPECT_EQ(device().counters().kernels_launched, launched + 10);
  EXPECT_THAT(ints(total), ElementsAre(30, 40));
}

TEST_P(GuardedDevice, AReplayWritesAtAHeldIndexAndDrawsOn) {
  random::Generator generator(7);
  random::Generator twin = generator;
  const Array drawn = zeros({3}, DType::Int64);
  const Graph graph =
      capture([&](const Array& at) { drawn[at] = generator.integers(0, 1000, {}); }, full({}, 0));
  std::vector<int> expected;
  for (int i = 0; i < 3; ++i) {
    graph(full({}, i));
    expected.push_back(twin.integers(0, 1000, {}).item<int>());
  }
  EXPECT_EQ(ints(drawn), expected);
  EXPECT_EQ(generator.state(), twin.state());
}

TEST_P(GuardedDevice, MisuseOfCaptureIsATypedErrorAndLeaksNothing) {
  const Array x = asarray({1, 2});
  const auto twice = [](const Array& a) { return cumulative_sum(a) * 2; };
  const CapturePool pool(device());
  const Graph graph = capture(pool, twice, x);
  CapturePool(pool).seal();
  const std::size_t before = live_bytes();
  EXPECT_THAT([&] { (void)capture(pool, twice, x); }, throws<InvalidState>("sealed"));
  EXPECT_THROW((void)capture([&](const Array& a) { (void)capture(twice, twice(a)); }, x), InvalidState);
  EXPECT_THROW((void)capture([&](const Array& a) { return graph(a); }, x), InvalidState);
  EXPECT_THROW((void)capture([&](const Array& a) { (void)ints(twice(a)); }, x), InvalidState);
  EXPECT_THROW((void)capture([&](const Array& a) { eval(twice(a)), throw std::range_error("mine"); }, x),
               std::range_error);
  EXPECT_THROW((void)capture(CapturedFunction(), {x}), ValueError);
  EXPECT_THROW(graph(), TypeError);
  EXPECT_THROW(graph(astype(x, DType::Float32)), TypeError);
  EXPECT_THROW(graph(x[Slice{1}]), ShapeMismatch);
  EXPECT_EQ(live_bytes(), before);
  EXPECT_THAT(ints(graph(x).at(0)), ElementsAre(2, 6));
}

TEST_P(GuardedDevice, ThreadsCaptureOnOnePoolAndDrawFromOneGenerator) {
  const CapturePool pool;
  random::Generator generator(1);
  random::Generator twin = generator;
  {
    std::vector<std::jthread> threads;
    for (int thread = 0; thread < 4; ++thread) {
      threads.emplace_back([&, thread] {
        const DeviceScope scope(device());
        const auto function = [&](const Array& x) {
          return cumulative_sum(x + thread) + generator.integers(0, 1, {2});
        };
        for (int round = 0; round < 10; ++round) {
          const Array x = asarray({round, 1});
          EXPECT_THAT(ints(capture(pool, function, x)(x).at(0)),
                      ElementsAre(round + thread, round + (2 * thread) + 1));
        }
      });
    }
  }
  for (int draw = 0; draw < 40; ++draw) (void)twin.integers(0, 1, {2});
  EXPECT_EQ(generator.state(), twin.state());
}

}  // namespace
}  // namespace phalanx::testing
