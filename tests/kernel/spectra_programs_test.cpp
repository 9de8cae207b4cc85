// The programs of transforms and random numbers, in the simulator and through NVRTC.
#include <complex>
#include <cstring>
#include <numbers>
#include <numeric>

#include <gmock/gmock.h>
#include <phalanx/phalanx.hpp>

#include "exec/graph.hpp"
#include "kernel/butterfly.hpp"
#include "kernel/fourier.hpp"
#include "support/ir_machine.hpp"
#include "support/simulated_gpu.hpp"

#if PHALANX_CUDA
#include "backend/cuda_hip/nvidia.hpp"
#endif

namespace phalanx::testing {
namespace {

using Number = std::complex<double>;

Memory memory_of(const std::vector<Number>& numbers) {
  const auto bytes = std::as_bytes(std::span(numbers));
  return {bytes.begin(), bytes.end()};
}

Number root(std::int64_t k, std::int64_t n) {
  return std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(k % n) / static_cast<double>(n));
}

/// Both operations of random numbers. In some runs of neighbours the block changes, and in some the key.
Array mixed_words(const Array& counts) {
  const auto apply = [](core::Op op, const std::vector<Array>& operands) {
    std::vector<exec::Input> inputs;
    inputs.reserve(operands.size());
    for (const Array& operand : operands) inputs.push_back({DType::UInt64, &operand});
    return exec::apply(op, DType::UInt64, operands[0].shape(), inputs);
  };
  const Array fixed = counts[7] * 0x9E3779B97F4A7C15;
  return apply(core::Op::MultiplyHigh, {apply(core::Op::Philox, {counts + 1, fixed, fixed}),
                                        apply(core::Op::Philox, {counts >> 4, fixed, counts})});
}

Array counts() { return arange(1 << 15, {}, 1, DType::UInt64, Device("cpu")); }

TEST(Radices, AreFewAndMultiplyToTheLength) {
  EXPECT_THAT(kernel::choose_radices(4096, 16), ::testing::ElementsAre(16, 16, 16));
  EXPECT_THAT(kernel::choose_radices(2048, 1024), ::testing::ElementsAre(64, 32));
  for (std::int64_t n = 2; n < 5000; ++n) {
    if (!kernel::is_smooth(n, 16)) continue;
    const std::vector<int> radices = kernel::choose_radices(n, 16);
    EXPECT_EQ(std::reduce(radices.begin(), radices.end(), 1, std::multiplies()), n);
    EXPECT_LE(std::ranges::max(radices), 16);
  }
}

// Only arrays of many gigabytes get these indices from the library.
TEST(FourierProgram, TransformsWithWideIndices) {
  constexpr std::int64_t kLength = 60;
  constexpr std::int64_t kInner = 3;
  std::vector<Number> x;
  std::vector<Number> roots;
  for (std::int64_t i = 0; i < 2 * kLength * kInner; ++i) x.push_back(root(i * i * i, 101));
  for (std::int64_t k = 0; k < kLength; ++k) roots.push_back(root(k, kLength));
  Memory data = memory_of(x);
  Memory table = memory_of(roots);
  for (std::int64_t span = 1; const int radix : {12, 5}) {
    const kernel::FourierVariant variant{DType::Float64, radix, DType::Int64};
    const kernel::FourierPass pass{2, kLength, kInner, std::exchange(span, span * radix), 0, false};
    Memory result(data.size());
    run_program(kernel::fourier_program(variant), pass.groups(variant), {&data, &table, &result},
                pass.parameters(variant));
    data = result;
  }
  std::vector<Number> y(x.size());
  std::memcpy(y.data(), data.data(), data.size());
  for (std::int64_t i = 0; i < std::ssize(y); ++i) {
    const std::int64_t k = i / kInner % kLength;
    Number sum;
    for (std::int64_t j = 0; j < kLength; ++j) sum += x[i + ((j - k) * kInner)] * root(j * k, kLength);
    EXPECT_LT(std::abs(y[i] - sum), 1e-13) << i;
  }
}

TEST(PhiloxProgram, AgreesWithTheCpu) {
  Simulation simulation;
  EXPECT_EQ(mixed_words(simulation.copy_in(counts())).to_vector<std::uint64_t>(),
            mixed_words(counts()).to_vector<std::uint64_t>());
}

#if PHALANX_CUDA
TEST(SpectraPrograms, CompileWithNvrtc) {
  using namespace backend::cuda_hip;
  std::optional<Compiler> compiler;
  try {
    compiler = nvrtc(load_nvrtc(13'000), 90);
  } catch (const core::LibraryError& error) {
    GTEST_SKIP() << error.what();
  }
  Simulation simulation;
  eval(mixed_words(simulation.copy_in(counts())));
  std::vector<kernel::ir::Program> programs = simulation.gpu().programs;
  programs.push_back(kernel::fourier_program({DType::Float32, 16}));
  programs.push_back(kernel::fourier_program({DType::Float64, 13, DType::Int64}));
  for (const kernel::ir::Program& program : programs) {
    EXPECT_THAT(
        compiler->compile({program.name, kernel::cuda_source(program, kernel::Dialect::Cuda), {}}).image,
        ::testing::StartsWith("\177ELF"));
  }
}
#endif

}  // namespace
}  // namespace phalanx::testing
