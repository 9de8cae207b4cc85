// Every schedule gives on real drivers what the CPU gives.
#include "ops/kernels/rig.hpp"
#include "support/programs.hpp"

namespace phalanx::testing {
namespace {

TEST_P(OnEachDevice, EveryScheduleAgreesWithTheCpu) {
  // A GPU with no subgroups is the one simulation that the tests of the lowering lack. It takes a sample.
  const bool sampled = GetParam() == "simulated:1";
  if (on_cpu() || (simulation && !sampled)) GTEST_SKIP() << "the tests of the lowering cover it";
  const std::vector<ArrayProgram> programs = schedule_programs();
  for (std::size_t i = 0; i < programs.size(); i += sampled ? 7 : 1) {
    try {
      const Array result =
          programs[i].run([&](const Shape& shape, DType dtype) { return put(small_numbers(shape, dtype)); });
      EXPECT_TRUE(result.to_device("cpu").to_vector<double>() ==
                  programs[i].run(small_numbers).to_vector<double>())
          << programs[i];
    } catch (const Unsupported& error) {
      EXPECT_TRUE(error.dtype == DType::Float64 && !context().traits.float64) << error.what();
    }
  }
}

}  // namespace
}  // namespace phalanx::testing
