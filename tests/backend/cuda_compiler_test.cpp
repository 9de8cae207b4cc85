// The CUDA source that the library generates compiles with the real NVRTC, which needs no GPU.
#if PHALANX_CUDA

#include <gmock/gmock.h>
#include <phalanx/phalanx.hpp>

#include "backend/cuda_hip/compiler.hpp"
#include "core/library.hpp"
#include "kernel/builder.hpp"
#include "kernel/cuda_source.hpp"
#include "support/programs.hpp"
#include "support/simulated_gpu.hpp"

namespace phalanx::testing {
namespace {

using backend::cuda::Compiler;
constexpr std::array kDTypes{DType::Bool, DType::Int32, DType::Int64, DType::Float32, DType::Float64};

class Nvrtc : public ::testing::Test {
 protected:
  void SetUp() override {
    try {
      api = backend::cuda::load_compiler(13);
    } catch (const core::LibraryError& error) {
      GTEST_SKIP() << error.what();
    }
  }

  [[nodiscard]] std::string compile(const kernel::ir::Program& program, int architecture = 90) const {
    return Compiler(api, architecture).compile(program.name, kernel::cuda_source(program));
  }

  backend::cuda::CompilerApi api;
};

kernel::ir::Program all_operations(DType dtype) {
  kernel::ir::Builder b("all_operations", 32);
  for (const DType each : kDTypes) b.add_buffer({each, true});
  const kernel::ir::Id at = b.thread_index(DType::Int32);
  const auto buffer = [](DType of) {
    return static_cast<int>(std::ranges::find(kDTypes, of) - kDTypes.begin());
  };
  const auto load = [&](DType of) { return b.load(buffer(of), at); };
  const auto store = [&](kernel::ir::Id value) { b.store(buffer(b.dtype(value)), at, value); };
  for (std::size_t i = 0; i < std::size(core::kOperations); ++i) {
    const auto op = static_cast<core::Op>(i);
    if (op == core::Op::Cast || !core::computes(core::info(op).takes, core::kind_of(dtype))) continue;
    store(b.apply(op, load(op == core::Op::Where ? DType::Bool : dtype), load(dtype), load(dtype)));
  }
  for (const DType to : kDTypes) store(b.cast(load(dtype), to));
  store(b.shuffle_xor(b.constant(dtype, core::identity(core::Reduction::Max, dtype)), 1));
  if (dtype != DType::Bool) b.atomic(kernel::ir::Atomic::Add, buffer(dtype), at, load(dtype));
  return std::move(b).finish();
}

TEST_F(Nvrtc, CompilesEveryOperationOnEveryDType) {
  for (const DType dtype : kDTypes)
    EXPECT_THAT(compile(all_operations(dtype)), ::testing::StartsWith("\177ELF"));
}

TEST_F(Nvrtc, CompilesEverySchedule) {
  Simulation simulation({32, 132});
  for (const ArrayProgram& program : schedule_programs()) {
    eval(program.run(
        [&](const Shape& shape, DType dtype) { return simulation.copy_in(small_numbers(shape, dtype)); }));
  }
  EXPECT_GT(simulation.gpu().programs.size(), 50);
  for (const kernel::ir::Program& program : simulation.gpu().programs)
    EXPECT_THAT(compile(program), ::testing::StartsWith("\177ELF"));
}

TEST_F(Nvrtc, GivesPtxWithWideAccessesForAGpuThatIsNewerThanItself) {
  Simulation simulation;
  eval(simulation.copy_in(small_numbers({1 << 16}, DType::Float32)) + 1);
  const std::string ptx = compile(simulation.gpu().programs.at(0), 990);
  EXPECT_THAT(ptx, ::testing::HasSubstr("ld.global.nc.v4"));
  EXPECT_THAT(ptx, ::testing::HasSubstr("st.global.v4"));
}

TEST_F(Nvrtc, NamesTheKernelAndTheCauseOfAFailure) {
  try {
    (void)Compiler(api, 90).compile("broken", "this is not C++");
    FAIL();
  } catch (const PtxCompileFailed& error) {
    EXPECT_EQ(error.kernel, "broken");
    EXPECT_THAT(error.log, ::testing::HasSubstr("error"));
  }
  EXPECT_THROW((void)compile(all_operations(DType::Bool), 20), PtxCompileFailed);
}

}  // namespace
}  // namespace phalanx::testing

#endif
