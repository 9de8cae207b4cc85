// The types that the kernel language gives to numbers, counters and sums.
#include <array>
#include <limits>

#include "ops/kernels/rig.hpp"

namespace phalanx::testing {
namespace {

using namespace kernels;
using ::testing::Each;
using ::testing::ElementsAre;

template <class A, class B, class Step>
concept Counts =
    requires(A begin, B end, Step step, void (*body)(Value<std::int64_t>)) { for_(begin, end, step, body); };

static_assert(Counts<Int, int, Value<std::uint8_t>>);
static_assert(!Counts<Int, int, Value<std::uint32_t>>);
static_assert(!Counts<int, Value<std::uint64_t>, Int>);
static_assert(!Counts<int, Value<Float16>, int>);
static_assert(!Counts<int, Int, double>);

TEST_P(OnEachDevice, ALoopCountsOverEveryIntegerType) {
  const auto check = [&]<class T>(T) {
    // A counter of type T would wrap after the last round, if T is narrow.
    const T last = sizeof(T) < 4 ? std::numeric_limits<T>::max() : std::numeric_limits<T>::max() - 2;
    const Array out = filled({2}, 0);
    Kernel("count", 1, [](Buffer<int> x, Value<T> begin, Value<T> end, Value<T> step) {
      for_(begin, end, step, [&](auto i) { x[0] += cast<int>(end - i); });
      for_(std::is_signed_v<T> ? -3 : 0, step, [&](auto) { x[1] += 1; });
    }).launch(1, out, last - 7, last, 3);
    EXPECT_THAT(ints(out), ElementsAre(7 + 4 + 1, std::is_signed_v<T> ? 6 : 3)) << to_string(dtype_of<T>);
  };
  std::apply([&](auto... zero) { (check(zero), ...); },
             std::tuple<std::int8_t, std::int16_t, int, std::int64_t, std::uint8_t, std::uint16_t, unsigned,
                        std::uint64_t>());
}

TEST_P(OnEachDevice, NarrowValuesIndexShuffleAndAccumulate) {
  const Array out = filled({256}, 0);
  Kernel("narrow", 64, [](Buffer<int> x) {
    const Shared<std::uint8_t> bytes(2);
    const Shared<Float16> halves(2);
    const Value lane = cast<std::int8_t>(local_index());
    if_(lane < 2, [&] {
      bytes[lane] = 0;
      halves[lane] = 0;
    });
    barrier();
    atomic_add(bytes[lane % 2], 9);
    atomic_add(halves[lane % 2], 0.5);
    barrier();
    const Value mirrored = subgroup_shuffle(cast<BFloat16>(lane), cast<std::uint8_t>(subgroup_lane()));
    x[cast<std::uint8_t>(lane) + 192] =
        cast<int>(fma(halves[1], bytes[std::size_t{0}], 1)) + cast<int>(mirrored);
  }).launch(64, out);
  EXPECT_EQ(ints(out), tabulate(256, [](int i) { return i < 192 ? 0 : (16 * 32) + 1 + i - 192; }));
}

template <class Got, class T>
constexpr bool kIs = std::same_as<kernels::detail::ElementOf<Got>, T>;

static_assert(kIs<decltype(Value(std::uint8_t{1})), std::uint8_t>);
static_assert(kIs<decltype(Var(0.1F)), float>);
static_assert(kIs<decltype(where(std::declval<Value<bool>>(), 1, 0.5F)), float>);
static_assert(
    kIs<decltype(where(std::declval<Value<bool>>(), 0.1, std::declval<Value<Float16>>())), Float16>);
static_assert(kIs<decltype(0.5 * std::declval<Value<std::int64_t>>()), float>);
static_assert(kIs<decltype(std::declval<Value<std::int8_t>>() + std::size_t{1}), std::int8_t>);
static_assert(kIs<decltype(fma(0.1, 2, std::declval<Value<Float16>>())), Float16>);

TEST_P(OnEachDevice, ANumberThatMeetsNoValueKeepsItsType) {
  const Array words = filled({2}, 0, DType::UInt32);
  Kernel("whole", 1, [](Buffer<unsigned> x) {
    Var bits = 1U;
    bits <<= 31;
    x[0] = bits >> 31;
    for_(4000000000U, 4000000001U, [&](auto i) { x[1] = i; });
  }).launch(1, words);
  EXPECT_THAT(words.to_vector<unsigned>(), ElementsAre(1, 4000000000U));

  if (!context().traits.float64) return;
  const Array reals = filled({2}, 0, DType::Float64);
  Kernel("real", 1, [](Buffer<double> x) {
    const Var tenth = 0.1;
    x[0] = tenth;
    x[1] = where(global_index() == 1, 0.1, 0.2);
  }).launch(1, reals);
  EXPECT_THAT(reals.to_vector<double>(), ElementsAre(0.1, 0.2));
}

TEST_P(OnEachDevice, RoundingKeepsAnInteger) {
  constexpr int kNoFloat = (1 << 24) + 1;
  const Array out = filled({4}, kNoFloat);
  Kernel("rounding", 1, [](Buffer<int> x) {
    x[0] = floor(x[0]);
    x[1] = ceil(x[1]);
    x[2] = round(x[2]);
    x[3] = trunc(x[3]);
  }).launch(1, out);
  EXPECT_THAT(ints(out), Each(kNoFloat));
}

TEST_P(OnEachDevice, SubgroupSumsCountBools) {
  const Array out = filled({64, 3}, 0);
  Kernel("votes", 64, [](Buffer<int> x) {
    const Int i = local_index();
    x[3 * i] = subgroup_size();
    x[(3 * i) + 1] = subgroup_sum(subgroup_lane() != 0);
    x[(3 * i) + 2] = subgroup_prefix_sum(subgroup_lane() != 0);
  }).launch(64, out);
  const int size = ints(out)[0];
  EXPECT_EQ(ints(out),
            tabulate(192, [&](int at) { return std::array{size, size - 1, at / 3 % size}[at % 3]; }));
}

}  // namespace
}  // namespace phalanx::testing
