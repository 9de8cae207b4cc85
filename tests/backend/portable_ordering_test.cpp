// The programs that scan, sort and search, in the simulator of the IR, which checks bounds and races. The
// conformance suite checks their values for every dtype, but only with the subgroups of the devices at hand.
#include "backend/portable_ordering.hpp"

#include <algorithm>
#include <deque>
#include <numeric>
#include <random>

#include <gmock/gmock.h>

#include "backend/cuda_hip/amd.hpp"
#include "backend/cuda_hip/nvidia.hpp"
#include "core/shapes.hpp"
#include "kernel/ordering/positions.hpp"
#include "support/ir_machine.hpp"
#include "support/simulated_gpu.hpp"

namespace phalanx::testing {
namespace {

using backend::Handle;
using Longs = std::vector<std::int64_t>;

/// Each input has some elements before its first.
constexpr std::int64_t kFirst = 3;

class PortableOrdering : public ::testing::TestWithParam<int> {
 protected:
  /// Gives the programs to the compiler of the vendor with such subgroups, where that is installed.
  void TearDown() override {
#if PHALANX_CUDA || PHALANX_ROCM
    using namespace backend::cuda_hip;
    if (GetParam() < 32) return;
    const kernel::Dialect dialect = GetParam() == 32 ? kernel::Dialect::Cuda : kernel::Dialect::Hip;
    try {
      const Compiler compiler =
          GetParam() == 32 ? nvrtc(load_nvrtc(13'000), 90) : hiprtc(60'300'000, "gfx90a");
      for (const kernel::ir::Program& program : gpu.programs) {
        EXPECT_THAT(compiler.compile({program.name, kernel::cuda_source(program, dialect), {}}).image,
                    ::testing::StartsWith("\177ELF"));
      }
    } catch (const core::LibraryError&) {
      return;  // The tests of that compiler say that it is missing.
    }
#endif
  }

  Handle allocate(std::size_t bytes) { return &memories.emplace_back(bytes, std::byte{1}); }

  template <class Call>
  std::vector<Handle> workspaces(const Call& call) {
    std::vector<Handle> handles;
    for (const std::size_t bytes : ordering->workspaces(call)) handles.push_back(allocate(bytes));
    return handles;
  }

  template <class T>
  backend::Elements put(const std::vector<T>& values, std::int64_t first = kFirst) {
    const Handle memory = allocate((first + values.size()) * sizeof(T));
    gpu.upload(memory, first * sizeof(T), std::as_bytes(std::span(values)));
    return {memory, first};
  }

  template <class T>
  std::vector<T> get(Handle memory) {
    std::vector<T> values(static_cast<Memory*>(memory)->size() / sizeof(T));
    gpu.download(std::as_writable_bytes(std::span(values)), memory, 0);
    return values;
  }

  template <class T>
  std::vector<T> numbers(std::int64_t count, int low, int high) {
    std::vector<T> values(count);
    for (T& value : values) value = static_cast<T>(std::uniform_int_distribution(low, high)(random));
    return values;
  }

  template <class T>
  void check_sort(std::int64_t rows, std::int64_t length, bool descending, int rounds = 1) {
    const std::vector<T> x = numbers<T>(rows * length, -1000, 1000);
    const Handle values = allocate(x.size() * sizeof(T));
    const Handle positions = allocate(x.size() * sizeof(std::int64_t));
    const backend::Sort sort{dtype_of<T>, descending, rows, length, put(x), values, positions};
    const std::vector<Handle> room = workspaces(sort);
    for (int round = 0; round < rounds; ++round) ordering->sort(sort, room);
    Longs order(x.size());
    std::vector<T> sorted;
    for (std::int64_t at = 0; at < std::ssize(x); at += length) {
      const std::span row(&order[at], length);
      std::iota(row.begin(), row.end(), 0);
      std::ranges::stable_sort(row, {},
                               [&](std::int64_t i) { return x[at + i] * (descending ? -1.0 : 1.0); });
      for (const std::int64_t i : row) sorted.push_back(x[at + i]);
    }
    EXPECT_EQ(get<T>(values), sorted) << rows << " x " << length;
    EXPECT_EQ(get<std::int64_t>(positions), order) << rows << " x " << length;
  }

  const kernel::GpuShape shape{GetParam(), 1};
  SimulatedGpu gpu{shape, {.shared_bytes = std::size_t{GetParam() < 32 ? 32U : 48U} << 10U}};
  const std::unique_ptr<backend::Ordering> ordering = backend::portable_ordering(gpu, shape);
  std::deque<Memory> memories;
  std::mt19937 random{1};
};

INSTANTIATE_TEST_SUITE_P(Subgroups, PortableOrdering, ::testing::Values(1, 32, 64),
                         ::testing::PrintToStringParamName());

TEST_P(PortableOrdering, Scans) {
  for (const core::Reduction reduction : {core::Reduction::Sum, core::Reduction::Prod}) {
    for (const Shape& sizes : {Shape{700, 7, 1}, {5, 1000, 1}, {5, 4000, 1}, {2, 16'001, 1}, {2, 301, 3}}) {
      const std::int64_t length = sizes[1];
      const std::int64_t inner = sizes[2];
      // Products of odd numbers never become zero.
      std::vector<std::uint8_t> x = numbers<std::uint8_t>(core::element_count(sizes), 0, 255);
      for (std::uint8_t& value : x) value |= 1U;
      std::vector<std::uint32_t> totals(x.begin(), x.end());
      for (std::int64_t i = 0; i < std::ssize(x); ++i) {
        if (i / inner % length == 0) continue;
        totals[i] = reduction == core::Reduction::Sum ? totals[i - inner] + x[i] : totals[i - inner] * x[i];
      }
      const Handle out = allocate(x.size() * sizeof(std::uint32_t));
      const backend::Scan scan{reduction, DType::UInt8, DType::UInt32, 1,  sizes[0],
                               length,    inner,        put(x),        out};
      ordering->scan(scan, workspaces(scan));
      EXPECT_EQ(get<std::uint32_t>(out), totals) << to_string(sizes);
    }
  }
}

TEST_P(PortableOrdering, Sorts) {
  check_sort<double>(30, 13, true);
  check_sort<std::int16_t>(70, 67, false);
  check_sort<std::int64_t>(1, 1500, true);
  check_sort<float>(2, 4400, false);
}

TEST_P(PortableOrdering, SortsAgainInTheSameWorkspaces) {
  check_sort<std::int8_t>(1, 4400, false, 2);
  check_sort<std::int16_t>(1, 4400, true, 2);
}

TEST_P(PortableOrdering, ListsWhatIsTrue) {
  const std::vector<std::uint8_t> flags = numbers<std::uint8_t>(kernel::ordering::kMaskRun + 500, 0, 1);
  const backend::Elements mask = put(flags);
  const Handle counts = allocate(2 * sizeof(std::int64_t));
  ordering->count_true(mask, std::ssize(flags), counts);
  Longs ends = get<std::int64_t>(counts);
  ends[1] += ends[0];
  Longs expected;
  for (std::int64_t i = 0; i < std::ssize(flags); ++i) {
    if (flags[i] != 0) expected.push_back(i);
  }
  ASSERT_EQ(ends[1], std::ssize(expected));
  const Handle list = allocate(expected.size() * sizeof(std::int64_t));
  ordering->list_true(mask, std::ssize(flags), put(ends, 0).memory, list);
  EXPECT_EQ(get<std::int64_t>(list), expected);
}

TEST_P(PortableOrdering, SearchesAndScatters) {
  const Handle found = allocate(5 * sizeof(std::int64_t));
  ordering->search({DType::Float32, true, put(std::vector<float>{-1, 0, 0, 2, 5}), 5,
                    put(std::vector<float>{-2, -0.0F, 1, 5, 9}), 5, found});
  EXPECT_EQ(get<std::int64_t>(found), (Longs{0, 3, 3, 5, 5}));

  const Handle target = put(std::vector<std::int16_t>(6), 0).memory;
  ordering->scatter({DType::Int16,
                     {3, 2},
                     2,
                     {target, {0, {0, 1}}},
                     {put(Longs{2, -1, 0}).memory, {kFirst, {1}}},
                     {put(std::vector<std::int16_t>{1, 2, 3, 4, 5, 6}).memory, {kFirst, {2, 1}}}});
  EXPECT_THAT(get<std::int16_t>(target), ::testing::ElementsAre(5, 6, 0, 0, 1, 2));
}

}  // namespace
}  // namespace phalanx::testing
