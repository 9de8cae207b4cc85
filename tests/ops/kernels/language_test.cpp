// Each part of the kernel language, against plain C++ or the array functions.
#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "ops/kernels/rig.hpp"

namespace phalanx::testing {
namespace {

using namespace kernels;
using ::testing::Each;
using ::testing::ElementsAre;

template <class A, class B>
concept Adds = requires(A a, B b) { a + b; };
template <class A, class B>
using Sum = decltype(std::declval<A>() + std::declval<B>());

static_assert(std::same_as<Sum<Int, int>, Int> && std::same_as<Sum<double, Int>, Float>);
static_assert(std::same_as<Sum<Value<std::uint8_t>, Int>, Int> &&
              std::same_as<Sum<Var<double>&, Float>, Value<double>>);
static_assert(std::same_as<Sum<Value<std::int64_t>, Float>, Float> &&
              std::same_as<Sum<Place<Float16>, double>, Value<Float16>>);
static_assert(!Adds<Int, Value<unsigned>> && !Adds<Int, Bool> && !Adds<Place<int>&, int>);
static_assert(!std::is_convertible_v<Float, Int> && !std::is_convertible_v<double, Int> &&
              !std::is_convertible_v<Bool, bool>);
static_assert(!std::is_assignable_v<Int&, Int> && !std::is_convertible_v<Buffer<const int>, Buffer<int>>);

TEST_P(OnEachDevice, IndicesCoverAGridOfThreeAxes) {
  const Kernel mark("mark", {4, 3, 2}, [](Buffer<int> out) {
    const Int flat = (((global_index(2) * 6) + global_index(1)) * 12) + global_index(0);
    for (int axis = 0; axis < 3; ++axis)
      out[(flat * 3) + axis] = (1000 * group_count(axis)) + (100 * group_index(axis)) +
                               (10 * local_index(axis)) + group_size(axis);
  });
  const Array out = filled({8, 6, 12, 3}, -1);
  mark.launch({9, 5, 7}, out);
  EXPECT_EQ(ints(out), tabulate(8 * 6 * 12 * 3, [](int i) {
              const std::array at{i / 3 % 12, i / 36 % 6, i / 216};
              const auto axis = static_cast<std::size_t>(i % 3);
              const int size = std::array{4, 3, 2}[axis];
              return (1000 * std::array{3, 2, 4}[axis]) + (100 * (at[axis] / size)) +
                     (10 * (at[axis] % size)) + size;
            }));
}

TEST_P(OnEachDevice, ThreadsTakeTheirOwnBranchesAndLoops) {
  const Kernel wander("wander", 50, [](Buffer<int> out) {
    const Int start = global_index() + 1;
    Var n = start;
    Var steps = 0;
    while_([&] { return n != 1; },
           [&] {
             if_(n % 2 == 0, [&] { n /= 2; }, [&] { n = (3 * n) + 1; });
             steps += 1;
           });
    for_(start % 3, start % 11, 2, [&](Int i) {
      const Var before = steps;
      for_(0, 100, [&](Int j) {
        if_(j > i, [&] { if_((start + j) % 4 == 0, break_); });
        steps += 1000;
      });
      if_(steps - before > 8000, [&] {
        break_();
        steps = -1;
      });
    });
    out[start - 1] = steps;
  });
  const Array out = filled({150}, 0);
  wander.launch(150, out);
  EXPECT_EQ(ints(out), tabulate(150, [](int thread) {
              const int start = thread + 1;
              int steps = 0;
              for (int n = start; n != 1; ++steps) n = n % 2 == 0 ? n / 2 : (3 * n) + 1;
              for (int i = start % 3; i < start % 11; i += 2) {
                const int before = steps;
                for (int j = 0; j <= i || (start + j) % 4 != 0; ++j) steps += 1000;
                if (steps - before > 8000) break;
              }
              return steps;
            }));
}

TEST_P(OnEachDevice, SharedMemoryTransposesTiles) {
  const Kernel transpose(
      "transpose", {8, 8}, [](Buffer<float> out, Buffer<const float> in, Int rows, Int columns) {
        const Shared<float> tile(64);
        const Int x = local_index(0);
        const Int y = local_index(1);
        if_((global_index(0) < columns) & (global_index(1) < rows),
            [&] { tile[(y * 8) + x] = in[(global_index(1) * columns) + global_index(0)]; });
        barrier();
        const Int row = (group_index(1) * 8) + x;
        const Int column = (group_index(0) * 8) + y;
        if_((row < rows) & (column < columns), [&] { out[(column * rows) + row] = tile[(x * 8) + y]; });
      });
  const Array in = reshape(arange(0.0, 21 * 35), {21, 35});
  const Array out = filled({35, 21}, 0, DType::Float32);
  transpose.launch({35, 21}, out, put(in), 21, 35);
  EXPECT_EQ(ints(out), ints(permute_dims(in, {1, 0})));
}

TEST_P(OnEachDevice, SubgroupsOfAnySizeAgreeWithLoops) {
  const Kernel across("across", {16, 8}, [](Buffer<int> out, Buffer<const std::int16_t> in) {
    const Int i = (global_index(1) * 16) + global_index(0);
    const Value x = in[i];
    const std::vector<Int> results{subgroup_size(),
                                   subgroup_lane(),
                                   subgroup_shuffle(x, subgroup_lane() - 3),
                                   subgroup_broadcast(x),
                                   subgroup_sum(x),
                                   subgroup_min(x),
                                   cast<int>(subgroup_max(x * 0.5) * 2),
                                   cast<int>(subgroup_prefix_sum(cast<std::int64_t>(x))),
                                   cast<int>(subgroup_any(x == 7)),
                                   cast<int>(subgroup_all(x != -9))};
    for (std::size_t k = 0; k < results.size(); ++k) out[(i * 10) + k] = results[k];
  });
  const std::vector<int> in = tabulate(256, [](int i) { return (i * 37 % 101) - 50; });
  const Array out = filled({256, 10}, 0);
  across.launch({16, 16}, out, put(astype(asarray(in), DType::Int16)));
  const std::vector<int> got = ints(out);
  const int size = got[0];
  ASSERT_TRUE(std::has_single_bit(static_cast<unsigned>(size)) && size <= 64);
  for (int i = 0; i < 256; ++i) {
    const int lane = i % size;
    const std::span all(in.begin() + (i - lane), static_cast<std::size_t>(size));
    const std::span row(got.begin() + (i * 10), 10);
    ASSERT_THAT(std::vector(row.begin(), row.end()),
                ElementsAre(size, lane, all.begin()[(lane + (4 * size) - 3) % size], all[0],
                            std::reduce(all.begin(), all.end()), std::ranges::min(all), std::ranges::max(all),
                            std::reduce(all.begin(), all.begin() + lane + 1), std::ranges::count(all, 7) > 0,
                            std::ranges::count(all, -9) == 0));
  }
}

TEST_P(OnEachDevice, AtomicsLoseNoUpdate) {
  constexpr int kCount = 64 * 300;
  const Kernel contend("contend", 64,
                       [](Buffer<int> cells, Buffer<int> tickets, Buffer<unsigned> largest,
                          Buffer<float> total, Buffer<std::int64_t> big) {
                         const Int i = global_index();
                         tickets[atomic_add(cells[0], 1)] = i;
                         atomic_min(cells[1], 5 - i);
                         atomic_and(cells[2], ~(Int(1) << (i % 8)));
                         atomic_or(cells[3], (i % 3) << 4);
                         atomic_xor(cells[4], i + 1);
                         atomic_add(cells[6], atomic_exchange(cells[5], 3));
                         if_(atomic_compare_exchange(cells[7], 0, 9) == 0, [&] { atomic_add(cells[8], 1); });
                         atomic_max(largest[0], bit_cast<unsigned>(3 - i));
                         atomic_add(big[0], std::int64_t{1} << 31U);
                         const Shared<float> part(1);
                         if_(local_index() == 0, [&] { part[0] = 0; });
                         barrier();
                         atomic_add(part[0], 0.5);
                         barrier();
                         if_(local_index() == 0, [&] { atomic_add(total[0], part[0]); });
                       });
  const Array cells = put(std::vector{0, 0, 0xfff, 1, 0, 0, 0, 0, 0});
  const Array tickets = filled({kCount}, -1);
  const Array largest = filled({1}, 0, DType::UInt32);
  const Array total = filled({1}, 0, DType::Float32);
  const Array big = filled({1}, 0, DType::Int64);
  contend.launch(kCount, cells, tickets, largest, total, big);
  EXPECT_THAT(ints(cells), ElementsAre(kCount, 6 - kCount, 0xf00, 0x31, kCount, 3, 3 * (kCount - 1), 9, 1));
  std::vector<int> drawn = ints(tickets);
  std::ranges::sort(drawn);
  EXPECT_EQ(drawn, tabulate(kCount, [](int i) { return i; }));
  EXPECT_EQ(largest.item<unsigned>(), ~0U);
  EXPECT_EQ(total.item<float>(), kCount / 2);
  EXPECT_EQ(big.item<std::int64_t>(), std::int64_t{kCount} << 31U);
}

TEST_P(OnEachDevice, EveryDTypeIsReadSharedAndWritten) {
  const auto check = [&]<class T>(T) {
    if (dtype_of<T> == DType::Float64 && !context().traits.float64) return;
    const Kernel reverse("reverse", 19, [](Buffer<T> out, Buffer<const T> in, Value<T> floor) {
      const Shared<T> tile(19);
      tile[local_index()] = maximum(in[local_index()], floor);
      barrier();
      out[local_index()] = tile[18 - local_index()];
      if constexpr (!std::same_as<T, bool>) atomic_add(out[19], 2);
    });
    constexpr bool kBool = std::same_as<T, bool>;
    const Array out = filled({22}, 0, dtype_of<T>);
    const Array in = put(astype(arange(22) % (kBool ? 2 : 22), dtype_of<T>));
    reverse.launch(19, out[Slice{1, 21}], in[Slice{3}], kBool ? Scalar(false) : Scalar(5));
    EXPECT_EQ(ints(out), tabulate(22,
                                  [](int i) {
                                    if (i == 0 || i > 19) return i == 20 && !kBool ? 38 : 0;
                                    return kBool ? (22 - i) % 2 : std::max(22 - i, 5);
                                  }))
        << to_string(dtype_of<T>);
  };
  std::apply([&](auto... zero) { (check(zero), ...); },
             std::tuple<bool, std::int8_t, std::int16_t, int, std::int64_t, std::uint8_t, std::uint16_t,
                        unsigned, std::uint64_t, Float16, BFloat16, float, double>());
}

// The same text is an expression of arrays and of a kernel's values.
const auto real_functions = [](const auto& a, const auto& b) {
  using Result = std::remove_cvref_t<decltype(a)>;
  const auto flag = [&](const auto& holds) { return where(holds, a, b); };
  return std::vector<Result>{-a,
                             abs(a),
                             sign(a),
                             sqrt(b),
                             exp(a),
                             expm1(a),
                             log(b),
                             log1p(b),
                             log2(b),
                             log10(b),
                             sin(a),
                             cos(a),
                             tan(a),
                             asin(a / 4),
                             acos(a / 4),
                             atan(a),
                             sinh(a),
                             cosh(a),
                             tanh(a),
                             asinh(a),
                             acosh(b + 1),
                             atanh(a / 4),
                             erf(a),
                             floor(a),
                             ceil(a),
                             round(a),
                             trunc(a),
                             a + b,
                             a - b,
                             a * b,
                             a / b,
                             a % b,
                             floor_divide(a, b),
                             pow(b, a),
                             atan2(a, b),
                             hypot(a, b),
                             copysign(b, a),
                             nextafter(b, a),
                             minimum(a, b),
                             maximum(a, b),
                             clip(a, -1, 2),
                             flag(signbit(a)),
                             flag(isnan(sqrt(a))),
                             flag(isinf(b / floor(a))),
                             flag(isfinite(b / floor(a))),
                             flag(!(a < b)),
                             flag((a <= 0.5) ^ (b >= 1)),
                             flag((a == 0.5) | (b > 2)),
                             flag(a != 0.5)};
};
const auto integer_functions = [](const auto& a, const auto& b) {
  using Result = std::remove_cvref_t<decltype(a)>;
  return std::vector<Result>{~a,    a * 100, a % b,       floor_divide(a, b), a & b,
                             a | b, a ^ b,   a << abs(b), a >> abs(b),        pow(a, abs(b))};
};

template <class T>
Kernel tabulating(const auto& functions) {
  return Kernel("functions", 32, [&](Buffer<T> out, Buffer<const T> a, Buffer<const T> b) {
    Var at = local_index();
    for (const Value<T>& result : functions(a[local_index()], b[local_index()])) {
      out[at] = result;
      at += 32;
    }
  });
}

TEST_P(OnEachDevice, FunctionsAreThoseOfArrays) {
  const auto check = [&]<class T>(T, const auto& functions, const Array& a, const Array& b) {
    const std::vector<double> expected = concat(functions(a, b)).template to_vector<double>();
    const Array out = filled({std::ssize(expected)}, 0, dtype_of<T>);
    tabulating<T>(functions).launch(32, out, put(a), put(b));
    const std::vector<T> got = out.to_vector<T>();
    for (std::size_t i = 0; i < got.size(); ++i) {
      SCOPED_TRACE(::testing::Message() << "function " << i / 32 << " at " << i % 32);
      if (std::isinf(expected[i])) {
        ASSERT_EQ(got[i], expected[i]);
      } else {
        ASSERT_NEAR(got[i], expected[i], 1e-6 * std::abs(expected[i]));
      }
    }
  };
  check(float{}, real_functions, (arange(0.0, 32) - 15) / 4, (arange(0.0, 32) * 5 % 13 + 1) / 4);
  check(std::int8_t{}, integer_functions, astype(arange(32) * 8 - 128, DType::Int8),
        astype(arange(32) % 19 - 9, DType::Int8));
}

TEST_P(OnEachDevice, IntegerDivisionRoundsDownWhetherOrNotTheSignIsKnown) {
  const Kernel divide("divide", 16, [](Buffer<int> out) {
    const Int i = local_index();
    out[i] = (i / 3 * 1000) + ((i - 7) / 3 * 100) + ((i - 7) % 3 * 10) + (i % (i / 4));
    out[i + 16] = ((i + 0x7ffffff8) / 2) + cast<int>(fma(i, 0.5, -2));
  });
  const Array out = filled({32}, 0);
  divide.launch(16, out);
  EXPECT_EQ(ints(out), tabulate(32, [](int at) {
              const int i = at % 16;
              if (at >= 16)
                return (static_cast<int>(0x7ffffff8U + static_cast<unsigned>(i)) >> 1) + ((i - 4) / 2);
              return (i / 3 * 1000) + ((((i + 2) / 3) - 3) * 100) + ((i + 2) % 3 * 10) +
                     (i < 4 ? 0 : i % (i / 4));
            }));
}

TEST_P(OnEachDevice, AnyIdentifierNamesAKernel) {
  for (const char* name : {"main", "float", "fn", "__global__", "b0", "_"}) {
    const Array out = filled({3}, 0);
    Kernel(name, 3, [](Buffer<int> x) { x[local_index()] = 7; }).launch(3, out);
    EXPECT_THAT(ints(out), Each(7));
  }
}

}  // namespace
}  // namespace phalanx::testing
