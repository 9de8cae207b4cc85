// The portable matmul, run in software, against a plain loop.
#include "backend/portable_blas.hpp"

#include <cstring>
#include <limits>
#include <random>

#include <gmock/gmock.h>
#include <phalanx/phalanx.hpp>

#include "support/ir_machine.hpp"
#include "support/programs.hpp"
#include "support/simulated_gpu.hpp"

namespace phalanx::testing {
namespace {

using backend::Gemm;
using ::testing::HasSubstr;
using ::testing::Not;

struct Extents {
  std::int64_t batch, m, n, k;
};

/// A stack of matrices of whole numbers from 0 to 3. Its memory ends with the last of them, and every bit
/// between them is set, which is NaN in a float.
class Stack {
 public:
  Stack(DType dtype, std::int64_t batch, std::int64_t rows, std::int64_t columns, bool transposed, int gap)
      : dtype_(dtype) {
    const std::int64_t leading = (transposed ? rows : columns) + gap;
    matrix = {&memory_, gap, leading, transposed, ((transposed ? columns : rows) * leading) + gap};
    memory_.resize(byte(batch - 1, rows - 1, columns - 1) + itemsize(dtype), std::byte{0xff});
    std::mt19937 random(static_cast<unsigned>(rows + (2 * columns)));
    for (std::int64_t i = 0; i < batch * rows * columns; ++i) {
      values_.push_back(static_cast<int>(random() % 4));
      const core::Bits bits = core::encode(values_.back(), dtype);
      std::memcpy(&memory_[byte(i / columns / rows, i / columns % rows, i % columns)], &bits,
                  itemsize(dtype));
    }
  }

  /// In row-major order.
  [[nodiscard]] const int* values() const { return values_.data(); }

  Gemm::Matrix matrix;

 private:
  [[nodiscard]] std::size_t byte(std::int64_t index, std::int64_t row, std::int64_t column) const {
    if (matrix.transposed) std::swap(row, column);
    return (matrix.offset + (index * matrix.batch_stride) + (row * matrix.leading) + column) *
           itemsize(dtype_);
  }

  DType dtype_;
  Memory memory_;
  std::vector<int> values_;
};

/// The exact products, rounded or wrapped once.
Memory reference(DType dtype, const Extents& e, const int* a, const int* b) {
  Memory result(e.batch * e.m * e.n * itemsize(dtype));
  for (std::int64_t i = 0; i < e.batch * e.m * e.n; ++i) {
    const int* row = a + (i / e.n * e.k);
    const int* column = b + (i / e.n / e.m * e.k * e.n) + (i % e.n);
    std::int64_t sum = 0;
    for (std::int64_t term = 0; term < e.k; ++term) sum += row[term] * column[term * e.n];
    const core::Bits bits = core::is_floating(dtype) ? core::encode(sum, dtype) : core::to_bits(sum);
    std::memcpy(&result[i * itemsize(dtype)], &bits, itemsize(dtype));
  }
  return result;
}

class PortableMatmul : public ::testing::Test {
 protected:
  struct Options {
    DType dtype = DType::Float32;
    int transposes = 0;  ///< One bit for each operand.
    int gap = 0;
    bool workspace = true;
  };

  void use(const backend::Traits& limits, int processors) { blas.emplace(gpu, limits, processors); }
  void SetUp() override { use({}, 1); }

  /// Gives the bytes of workspace that it took.
  std::size_t check(const Extents& e, const Options& options) {
    SCOPED_TRACE(::testing::Message() << to_string(options.dtype) << to_string(Shape{e.batch, e.m, e.n, e.k})
                                      << ", transposes " << options.transposes << ", gap " << options.gap);
    const Stack a(options.dtype, e.batch, e.m, e.k, options.transposes % 2 != 0, options.gap);
    const Stack b(options.dtype, e.batch, e.k, e.n, options.transposes / 2 != 0, options.gap);
    return check({options.dtype, e.batch, e.m, e.n, e.k, a.matrix, b.matrix},
                 reference(options.dtype, e, a.values(), b.values()), options.workspace);
  }

  std::size_t check(Gemm gemm, const Memory& expected, bool with_workspace) {
    Memory result(expected.size(), std::byte{0xff});
    gemm.c = &result;
    Memory workspace(with_workspace ? blas->wanted_workspace(gemm) : 0, std::byte{0xff});
    blas->multiply(gemm, &workspace, workspace.size());
    EXPECT_TRUE(result == expected);
    return workspace.size();
  }

  [[nodiscard]] std::size_t last_shared_bytes() const {
    const kernel::ir::Buffer& shared = gpu.programs.back().buffers.back();
    return shared.shared_size * itemsize(shared.dtype);
  }

  SimulatedGpu gpu;
  std::optional<backend::PortableBlas> blas;
};

TEST_F(PortableMatmul, IsRightForEachTileTransposeAndAlignment) {
  const std::array<std::pair<kernel::MatmulTile, Extents>, 3> cases{
      {{{128, 8}, {1, 252, 124, 20}}, {{64, 4}, {2, 124, 60, 36}}, {{32, 4}, {3, 36, 28, 32}}}};
  for (const auto& [tile, e] : cases) {
    for (int transposes = 0; transposes < 4; ++transposes) {
      check(e, {.transposes = transposes, .gap = 4});
      check({e.batch, e.m - 1, e.n - 1, e.k - 1}, {.transposes = transposes, .gap = 1});
      EXPECT_EQ(last_shared_bytes(), tile.shared_bytes(DType::Float32));
    }
  }
  EXPECT_EQ(gpu.programs.size(), 3 * 4 * 2);
}

TEST_F(PortableMatmul, TakesWideAccessesOnlyWhereEachIsAlignedAndInside) {
  for (int transposes = 0; transposes < 4; ++transposes) {
    for (const Extents& e : {Extents{2, 6, 8, 8}, {2, 8, 6, 8}, {2, 8, 8, 6}, {2, 8, 8, 8}, {1, 1, 1, 1}})
      check(e, {.transposes = transposes, .gap = 2});
  }
}

TEST_F(PortableMatmul, RoundsOrWrapsOnceInEveryDTypeWithAndWithoutParts) {
  for (const DType dtype :
       {DType::Int8, DType::Int16, DType::Int32, DType::Int64, DType::UInt8, DType::UInt16, DType::UInt32,
        DType::UInt64, DType::Float16, DType::BFloat16, DType::Float64}) {
    EXPECT_GT(check({2, 4, 8, 1100}, {.dtype = dtype}), 0);
    check({1, 5, 3, 300}, {.dtype = dtype, .gap = 1});
  }
}

TEST_F(PortableMatmul, DoesWithoutAWorkspaceUnlessALoopWouldBeTooLong) {
  EXPECT_GT(check({1, 5, 7, 2501}, {}), 0);
  check({1, 5, 7, 2501}, {.workspace = false});

  constexpr std::int64_t kLongestLoop = 65535;
  Gemm large{DType::Float32, 1, 8192, 8192, 8192, {}, {}};
  EXPECT_FALSE(blas->needs_workspace(large));
  EXPECT_EQ(blas->wanted_workspace(large), 0);
  large.k = 3 * kLongestLoop * kernel::MatmulTile::kDepth;
  EXPECT_TRUE(blas->needs_workspace(large));
  EXPECT_GT(blas->wanted_workspace(large), 3 * large.m * large.n * sizeof(float));
}

TEST_F(PortableMatmul, ComputesOnlyTheMarkedSquares) {
  constexpr int kSide = backend::PortableBlas::kMarkedSide;
  const Extents e{2, kSide + 1, kSide + 3, 5};
  const Stack a(DType::Float32, e.batch, e.m, e.k, false, 1);
  const Stack b(DType::Float32, e.batch, e.k, e.n, true, 0);
  const std::array<std::int32_t, 8> wanted{0, 1, 0, 0, 1, 0, 0, 1};
  Memory marks(sizeof wanted);
  std::memcpy(marks.data(), wanted.data(), sizeof wanted);
  Memory expected = reference(DType::Float32, e, a.values(), b.values());
  for (std::int64_t i = 0; i < e.batch * e.m * e.n; ++i) {
    if (wanted.at((i / e.n / e.m * 4) + (i / e.n % e.m / kSide * 2) + (i % e.n / kSide)) == 0)
      std::memset(&expected[i * sizeof(float)], 0xff, sizeof(float));
  }
  Memory result(expected.size(), std::byte{0xff});
  blas->multiply_marked({DType::Float32, e.batch, e.m, e.n, e.k, a.matrix, b.matrix, &result}, &marks);
  EXPECT_TRUE(result == expected);
}

TEST_F(PortableMatmul, KeepsToTheLimitsOfTheDevice) {
  use({.shared_bytes = 16 << 10}, 1);
  for (const DType dtype : {DType::Float32, DType::Float64}) {
    check({1, 252, 124, 4}, {.dtype = dtype});
    EXPECT_LE(last_shared_bytes(), 16 << 10);
  }
  use({.most_threads = 128}, 1);
  check({1, 252, 124, 4}, {});
  EXPECT_LE(gpu.programs.back().group_size, 128);
}

TEST_F(PortableMatmul, TakesWideIndicesWhereNarrowOnesWouldOverflow) {
  const Extents e{1, 5, 7, 1};
  Stack a(DType::Float32, e.batch, e.m, e.k, true, 0);
  const Stack b(DType::Float32, e.batch, e.k, e.n, false, 0);
  a.matrix.leading = std::numeric_limits<int>::max();
  check({DType::Float32, e.batch, e.m, e.n, e.k, a.matrix, b.matrix},
        reference(DType::Float32, e, a.values(), b.values()), true);
  EXPECT_EQ(gpu.programs.back().parameters.at(0), DType::Int64);
}

TEST_F(PortableMatmul, CompilesNothingForANewSize) {
  for (std::int64_t size = 1; size < 32; size += 2) check({1 + (size % 3), size, 32 - size, 3 * size}, {});
  EXPECT_EQ(gpu.programs.size(), 1);
}

TEST(PortableMatmulOnADevice, BindsAnArrayOnceThoughItIsBothOperands) {
  Simulation simulation;
  const Array host = small_numbers({12, 20}, DType::Int32);
  const Array x = simulation.copy_in(host);
  EXPECT_EQ(matmul(x, matrix_transpose(x)).to_vector<int>(),
            matmul(host, matrix_transpose(host)).to_vector<int>());
  ASSERT_EQ(simulation.gpu().programs.size(), 1);
  EXPECT_EQ(simulation.gpu().programs[0].buffers.size(), 3) << "one input, the result and shared memory";
}

TEST(PortableMatmulOnADevice, IsNamedByExplainAndLeavesThinProductsToTheFuser) {
  Simulation simulation;
  const auto explained = [&](const Shape& a, const Shape& b, DType dtype) {
    return explain(
        matmul(simulation.copy_in(small_numbers(a, dtype)), simulation.copy_in(small_numbers(b, dtype))));
  };
  for (const DType dtype : {DType::Float32, DType::Float16, DType::Int8}) {
    EXPECT_THAT(explained({40, 30}, {30, 20}, dtype), HasSubstr("matmul by the portable kernel"));
    EXPECT_THAT(explained({40, 1, 30}, {30, 20}, dtype), HasSubstr("matmul by the portable kernel"));
    const auto fused = ::testing::AllOf(HasSubstr(": 1 kernel\n"), Not(HasSubstr("matmul")));
    EXPECT_THAT(explained({40, 30}, {30}, dtype), fused);
    EXPECT_THAT(explained({50, 4, 4}, {50, 4, 4}, dtype), fused);
  }
}

}  // namespace
}  // namespace phalanx::testing
