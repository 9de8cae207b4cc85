// GPU kernels, run in software, give what the CPU gives. The conformance suite compares the CPU with NumPy.
#include <gtest/gtest.h>
#include <phalanx/phalanx.hpp>

#include "support/programs.hpp"
#include "support/simulated_gpu.hpp"

namespace phalanx::testing {
namespace {

class Lowering : public ::testing::TestWithParam<ArrayProgram> {};

TEST_P(Lowering, AgreesWithTheCpu) {
  const std::vector<double> expected = GetParam().run(small_numbers).to_vector<double>();
  for (const kernel::GpuShape gpu : {kernel::GpuShape{32, 132}, kernel::GpuShape{64, 2, 1024}}) {
    Simulation simulation(gpu);
    const Array result = GetParam().run(
        [&](const Shape& shape, DType dtype) { return simulation.copy_in(small_numbers(shape, dtype)); });
    eval(result);
    EXPECT_FALSE(simulation.gpu().programs.empty());
    EXPECT_TRUE(result.to_device("cpu").to_vector<double>() == expected)
        << "subgroups of " << gpu.subgroup_size;
  }
}

INSTANTIATE_TEST_SUITE_P(Schedules, Lowering, ::testing::ValuesIn(schedule_programs()),
                         [](const auto& test) { return test.param.name; });

TEST(Kernels, DoNotDependOnSizesOrScalars) {
  Simulation simulation;
  for (std::int64_t length = 2; length < 300; length += 7) {
    const Array x = simulation.copy_in(small_numbers({length}, DType::Float32));
    eval(sum(x * length));
  }
  EXPECT_EQ(simulation.gpu().programs.size(), 1);
}

TEST(Kernels, ReportAnIndexOutOfRange) {
  Simulation simulation;
  const Array x = simulation.copy_in(small_numbers({3}, DType::Float32));
  const Array indices = simulation.copy_in(asarray(std::vector{0, -4, 1}, {3}, "cpu"));
  EXPECT_THROW((void)take(x, indices).to_vector<float>(), IndexError);
  EXPECT_THROW((void)scatter_add(x, indices, 1).to_vector<float>(), IndexError);
}

TEST(Kernels, ThatFailToCompileLeaveTheirArraysPending) {
  Simulation simulation;
  const Array x = simulation.copy_in(asarray(std::vector{1, 2}, {2}, "cpu"));
  const Array doubled = x * 2;
  const std::size_t used = simulation.context().pool.stats().used_bytes;
  simulation.gpu().fail_compiles = true;
  EXPECT_THROW(eval(doubled), CompileFailed);
  EXPECT_THROW(x += 1, CompileFailed);
  EXPECT_EQ(simulation.context().pool.stats().used_bytes, used);
  simulation.gpu().fail_compiles = false;
  EXPECT_EQ(doubled.to_vector<int>(), (std::vector{2, 4}));
  EXPECT_EQ(x.to_vector<int>(), (std::vector{1, 2}));
}

}  // namespace
}  // namespace phalanx::testing
