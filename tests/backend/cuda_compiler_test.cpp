// The source that the library generates compiles with the real NVRTC and hipRTC, which need no GPU.
#if PHALANX_CUDA || PHALANX_ROCM

#include <gmock/gmock.h>
#include <phalanx/phalanx.hpp>

#include "backend/cuda_fixtures.hpp"
#include "backend/cuda_hip/amd.hpp"
#include "backend/cuda_hip/nvidia.hpp"
#include "backend/cuda_hip/parameters.hpp"
#include "backend/cuda_hip/split_source.hpp"
#include "kernel/matmul.hpp"
#include "support/ir_samples.hpp"
#include "support/programs.hpp"
#include "support/simulated_gpu.hpp"

namespace phalanx::testing {
namespace {

using namespace backend::cuda_hip;
using kernel::Dialect;
using ::testing::HasSubstr;
using ::testing::StartsWith;

constexpr int kCuda13 = 13'000;
constexpr int kHip6 = 60'300'000;

struct Target {
  const char* name;
  Dialect dialect;
  int lanes;
  Compiler (*load)();

  friend std::ostream& operator<<(std::ostream& out, const Target& target) { return out << target.name; }
};

Compiler forwarded_hiprtc() {
  (void)load_nvrtc(kCuda13);
  Variables variables;
  variables.set("PHALANX_HIPRTC_LIBRARY", PHALANX_HIP_ON_CUDA);
  return hiprtc(kHip6, "sm_90");
}

const Target kSm90{"sm_90", Dialect::Cuda, 32, [] { return nvrtc(load_nvrtc(kCuda13), 90); }};
const Target kSm75{"sm_75", Dialect::Cuda, 32, [] { return nvrtc(load_nvrtc(kCuda13), 75); }};
const Target kForwarded{"hip_on_cuda", Dialect::Hip, 32, forwarded_hiprtc};
const Target kGfx90a{"gfx90a", Dialect::Hip, 64, [] { return hiprtc(kHip6, "gfx90a"); }};
const Target kGfx1100{"gfx1100", Dialect::Hip, 32, [] { return hiprtc(kHip6, "gfx1100"); }};

class RealCompiler : public ::testing::TestWithParam<Target> {
 protected:
  void SetUp() override {
    try {
      compiler = GetParam().load();
    } catch (const core::LibraryError& error) {
      GTEST_SKIP() << error.what();
    }
  }

  [[nodiscard]] static std::string compile(const Compiler& with, const kernel::ir::Program& program) {
    return with.compile({program.name, kernel::cuda_source(program, GetParam().dialect), {}}).image;
  }

  std::optional<Compiler> compiler;
};

class Operations : public RealCompiler {};
class Schedules : public RealCompiler {};
class Sources : public RealCompiler {};
class OfNvidia : public RealCompiler {};
class OfHopper : public RealCompiler {};
class OfAmd : public RealCompiler {};

const auto kNamed = ::testing::PrintToStringParamName();
INSTANTIATE_TEST_SUITE_P(Nvrtc, Operations, ::testing::Values(kSm90, kForwarded), kNamed);
INSTANTIATE_TEST_SUITE_P(Nvrtc, Schedules, ::testing::Values(kSm90), kNamed);
INSTANTIATE_TEST_SUITE_P(Nvrtc, Sources, ::testing::Values(kSm75, kForwarded), kNamed);
INSTANTIATE_TEST_SUITE_P(Nvrtc, OfNvidia, ::testing::Values(kSm75), kNamed);
INSTANTIATE_TEST_SUITE_P(Nvrtc, OfHopper, ::testing::Values(kSm90), kNamed);
INSTANTIATE_TEST_SUITE_P(Hiprtc, Operations, ::testing::Values(kGfx90a, kGfx1100), kNamed);
INSTANTIATE_TEST_SUITE_P(Hiprtc, Schedules, ::testing::Values(kGfx90a, kGfx1100), kNamed);
INSTANTIATE_TEST_SUITE_P(Hiprtc, Sources, ::testing::Values(kGfx90a), kNamed);
INSTANTIATE_TEST_SUITE_P(Hiprtc, OfAmd, ::testing::Values(kGfx90a), kNamed);

TEST_P(Operations, CompileOnEveryDType) {
  for (const IrSample& sample : ir_samples())
    EXPECT_THAT(compile(*compiler, sample.program), StartsWith("\177ELF"));
}

TEST_P(Schedules, Compile) {
  Simulation simulation({GetParam().lanes, 132});
  for (const ArrayProgram& program : schedule_programs()) {
    eval(program.run(
        [&](const Shape& shape, DType dtype) { return simulation.copy_in(small_numbers(shape, dtype)); }));
  }
  EXPECT_GT(simulation.gpu().programs.size(), 50);
  for (const kernel::ir::Program& program : simulation.gpu().programs)
    EXPECT_THAT(compile(*compiler, program), StartsWith("\177ELF"));
}

TEST(EarlyKernels, TouchNoMemoryBeforeTheirWait) {
  std::optional<Compiler> compiler;
  try {
    // For an architecture that it does not know, NVRTC gives PTX.
    compiler = nvrtc(load_nvrtc(kCuda13), 999);
  } catch (const core::LibraryError& error) {
    GTEST_SKIP() << error.what();
  }
  const kernel::ir::Program program = kernel::part_sum_program(DType::Float32, DType::Int32);
  const std::string ptx =
      compiler->compile({program.name, kernel::cuda_source(program, Dialect::Cuda, true), {}}).image;
  ASSERT_THAT(ptx, HasSubstr("ld.global"));
  EXPECT_LT(ptx.find("griddepcontrol.wait"), ptx.find("ld.global"));
  EXPECT_THAT(ptx, ::testing::Not(HasSubstr("ld.global.nc")));
}

TEST_P(OfHopper, SplitProductsCompile) {
  EXPECT_THAT(compiler->compile(source_unit("split_operand", split::operand_source())).image,
              StartsWith("\177ELF"));
  EXPECT_THAT(compiler->compile(source_unit("multiply_parts", split::product_source())).image,
              StartsWith("\177ELF"));
}

TEST_P(Schedules, OfThePortableMatmulCompile) {
  for (const DType dtype : {DType::Int8, DType::UInt64, DType::Float16, DType::Float32, DType::Float64}) {
    const bool wide = core::is_floating(dtype);
    const kernel::MatmulVariant variant{dtype, dtype, DType::Int32, {64, 4}, {{{true, wide}, {false, wide}}},
                                        wide};
    EXPECT_THAT(compile(*compiler, kernel::matmul_program(variant)), StartsWith("\177ELF"));
  }
  EXPECT_THAT(compile(*compiler, kernel::part_sum_program(DType::BFloat16, DType::Int64)),
              StartsWith("\177ELF"));
}

TEST_P(Sources, GiveTheirSymbolsAndParameters) {
  using Kind = Parameter::Kind;
  const std::string source = R"(
    struct Pair { float a, b; };
    extern "C" __global__ void plain() {}
    namespace ops { template <class T> __global__ void scale(const T* __restrict__, T, const short, Pair) {} }
    // The last line has no end)";
  const Compiled plain = compiler->compile(source_unit("plain", source));
  EXPECT_EQ(plain.symbols.at(0), "plain");
  EXPECT_THAT(parameters_of(plain), ::testing::IsEmpty());
  const Compiled scale = compiler->compile(source_unit("ops::scale<double>", source));
  EXPECT_THAT(scale.image, HasSubstr(scale.symbols.at(0)));
  EXPECT_EQ(
      parameters_of(scale),
      (std::vector<Parameter>{{Kind::Pointer, 8}, {Kind::Floating, 8}, {Kind::Other, 2}, {Kind::Other, 8}}));
}

TEST_P(Sources, ThatFailNameTheKernelAndTheCause) {
  try {
    (void)compiler->compile(source_unit("broken", "__global__ void broken() { undeclared_thing(); }"));
    FAIL();
  } catch (const CompileFailed& error) {
    EXPECT_EQ(error.kernel, "broken");
    EXPECT_THAT(error.log, HasSubstr("undeclared_thing"));
    EXPECT_EQ(dynamic_cast<const PtxCompileFailed*>(&error) != nullptr, GetParam().dialect == Dialect::Cuda);
  }
  for (const char* source : {"", "__device__ void wanted() {}", "__device__ int wanted;"})
    EXPECT_THROW((void)compiler->compile(source_unit("wanted", source)), CompileFailed) << source;
}

TEST_P(OfNvidia, AGpuThatIsNewerThanTheCompilerGetsPtxWithWideAccesses) {
  Simulation simulation;
  eval(simulation.copy_in(small_numbers({1 << 16}, DType::Float32)) + 1);
  const std::string ptx = compile(nvrtc(load_nvrtc(kCuda13), 990), simulation.gpu().programs.at(0));
  EXPECT_THAT(ptx, HasSubstr("ld.global.nc.v4"));
  EXPECT_THAT(ptx, HasSubstr("st.global.v4"));
}

TEST_P(OfNvidia, AGpuWithoutBfloat16Compiles) {
  const std::vector<IrSample> samples = ir_samples();
  const auto sample =
      std::ranges::find(samples, "bfloat16", [](const IrSample& s) { return s.program.name; });
  EXPECT_THAT(compile(*compiler, sample->program), StartsWith("\177ELF"));
}

TEST_P(OfNvidia, AGpuThatIsTooOldIsRefused) {
  EXPECT_THROW((void)compile(nvrtc(load_nvrtc(kCuda13), 20), ir_samples().at(0).program), PtxCompileFailed);
}

// Given this, hipRTC itself would crash.
TEST_P(OfAmd, AnUnknownArchitectureIsRefused) {
  EXPECT_THAT([] { (void)compile(hiprtc(kHip6, "gfx9999"), ir_samples().at(0).program); },
              ::testing::ThrowsMessage<CompileFailed>(HasSubstr("gfx9999")));
}

}  // namespace
}  // namespace phalanx::testing

#endif
