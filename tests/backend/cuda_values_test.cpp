// Generated CUDA C++ and HIP, built for the host by the fake GPU, give the values that the CPU gives.
#if PHALANX_CUDA || PHALANX_ROCM

#include <cmath>
#include <cstring>

#include <gtest/gtest.h>

#include "backend/cuda_fixtures.hpp"
#include "support/ir_samples.hpp"

namespace phalanx::testing {
namespace {

using backend::cuda_hip::kAmd;
using backend::cuda_hip::kNvidia;

core::Bits element(const Memory& memory, DType dtype, std::size_t i) {
  core::Bits bits = 0;
  std::memcpy(&bits, &memory[i * itemsize(dtype)], itemsize(dtype));
  return bits;
}

/// Any NaN will do for another. Inexact results may be a few units in the last place apart.
bool agree(core::Bits a, core::Bits b, DType dtype, bool exact) {
  if (a == b || !core::is_floating(dtype)) return a == b;
  if (std::isnan(core::decode(a, dtype).as<double>())) return std::isnan(core::decode(b, dtype).as<double>());
  return !exact && std::max(a, b) - std::min(a, b) <= 4;
}

void expect_as_on_the_cpu(FakeDevice& device, IrSample sample, int lanes) {
  std::vector<backend::Handle> handles;
  std::vector<Memory*> expected;
  for (Memory& buffer : sample.buffers) {
    handles.push_back(device.copy_in(buffer));
    expected.push_back(&buffer);
  }
  device.backend->compile(sample.program)->launch(IrSample::kGroups, handles, {});
  run_program(sample.program, IrSample::kGroups, expected, {}, lanes);
  for (std::size_t b = 0; b < handles.size(); ++b) {
    const auto dtype = static_cast<DType>(b);
    const Memory got = device.copy_out<std::byte>(handles[b], expected[b]->size());
    for (std::size_t i = 0; i < got.size() / itemsize(dtype); ++i) {
      const core::Bits ours = element(got, dtype, i);
      const core::Bits theirs = element(*expected[b], dtype, i);
      ASSERT_TRUE(agree(ours, theirs, dtype, sample.exact))
          << sample.program.name << ": " << to_string(dtype) << std::hex << " element 0x" << i << " is 0x"
          << ours << ", not 0x" << theirs;
    }
  }
}

TEST(CudaValues, AreThoseOfTheCpu) {
  FakeDevice device(kNvidia);
  for (const IrSample& sample : ir_samples()) expect_as_on_the_cpu(device, sample, 32);
}

TEST(HipValues, AreThoseOfTheCpuWith64Lanes) {
  FakeDevice device(kAmd);
  for (const IrSample& sample : ir_samples()) expect_as_on_the_cpu(device, sample, 64);
}

TEST(HipValues, AreRightWhenALaunchHasToBeCutUp) {
  const IrSample sample = ir_samples().front();
  FakeDevice device(kAmd);
  device.vendor.most_on_an_axis = static_cast<std::uint64_t>(sample.program.group_size);
  expect_as_on_the_cpu(device, sample, 64);
}

}  // namespace
}  // namespace phalanx::testing

#endif
