#include "ops/kernels/rig.hpp"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <set>

#include "backend/cuda_hip/amd.hpp"
#include "backend/cuda_hip/nvidia.hpp"
#include "core/text.hpp"

namespace phalanx::testing {
namespace {

const char* named_devices() {
  const char* names = std::getenv("PHALANX_TEST_DEVICES");
  return names != nullptr && *names != 0 ? names : nullptr;
}

std::vector<std::string> device_names() {
  std::vector<std::string> names = real_device_names();
  // The numbers are the sizes of their subgroups.
  names.insert(names.end(), {"simulated:1", "simulated:8", "simulated:64"});
  return names;
}

}  // namespace

std::vector<std::string> real_device_names() {
  return core::split(named_devices() != nullptr ? named_devices() : "cpu,vulkan,cuda,rocm", ',');
}

std::string name_of_test(const ::testing::TestParamInfo<std::string>& device) {
  std::string name = device.param;
  std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return name;
}

void OnEachDevice::SetUp() {
  if (GetParam().starts_with("simulated:")) {
    simulation =
        std::make_unique<Simulation>(kernel::GpuShape{std::stoi(core::split(GetParam(), ':')[1]), 4});
    return;
  }
  try {
    device_ = Device(GetParam());
  } catch (const NoAccelerator& error) {
    if (named_devices() != nullptr) throw;
    GTEST_SKIP() << error.what();
  }
}

void OnEachDevice::TearDown() {
#if PHALANX_CUDA || PHALANX_ROCM
  using namespace backend::cuda_hip;
  const bool amd = GetParam() == "simulated:64";
  if (!amd && GetParam() != "simulated:8") return;
  std::optional<Compiler> compiler;
  try {
    compiler = amd ? hiprtc(60'300'000, "gfx90a") : nvrtc(load_nvrtc(13'000), 90);
  } catch (const core::LibraryError&) {
    return;  // The tests of that compiler say that it is missing.
  }
  static std::set<std::string> done;
  for (const kernel::ir::Program& program : simulation->gpu().programs) {
    const std::string source =
        kernel::cuda_source(program, amd ? kernel::Dialect::Hip : kernel::Dialect::Cuda);
    if (!program.name.starts_with("kernel_") || !done.insert(source).second) continue;
    EXPECT_THAT(compiler->compile({program.name, source, {}}).image, ::testing::StartsWith("\177ELF"));
  }
#endif
}

Array OnEachDevice::put(const Array& x) const {
  return simulation ? simulation->copy_in(x) : copy(x).to_device(*device_);
}

exec::Context& OnEachDevice::context() const {
  return simulation ? simulation->context() : exec::context(*device_);
}

INSTANTIATE_TEST_SUITE_P(Kernels, OnEachDevice, ::testing::ValuesIn(device_names()), name_of_test);

}  // namespace phalanx::testing
