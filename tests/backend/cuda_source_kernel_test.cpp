// Users' CUDA C++, PTX and HIP, on the fake GPU.
#if PHALANX_CUDA || PHALANX_ROCM

#include <unistd.h>

#include <filesystem>

#include <gmock/gmock.h>
#include <phalanx/errors.hpp>

#include "backend/cuda_fixtures.hpp"
#include "backend/cuda_hip/modules.hpp"
#include "backend/cuda_hip/parameters.hpp"

namespace phalanx::testing {
namespace {

using backend::Language;
using backend::SourceArgument;
using backend::SourceLaunch;
using namespace backend::cuda_hip;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

// Each group reverses its part of `x`, and scales it.
constexpr const char* kReverse = R"(
namespace ops {
template <class T> __global__ void reverse(T* x, T scale, int count) {
  extern __shared__ T tile[];
  T* part = x + blockIdx.y * count;
  tile[threadIdx.z] = part[threadIdx.z];
  __syncthreads();
  part[threadIdx.z] = scale * tile[count - 1 - threadIdx.z];
}
})";

class VendorSource : public ::testing::TestWithParam<const Vendor*> {
 protected:
  std::unique_ptr<backend::SourceKernel> compile(const std::string& name, const std::string& source) {
    return device.backend->compile_source(device.vendor.language, name, source);
  }

  FakeDevice device{*GetParam()};
  backend::Handle x = device.copy_in<float>({9, 1, 2, 3, 4, 5, 6});
  std::vector<SourceArgument> arguments{
      {DType::Float32, 0, x, 4, 24}, {DType::Float32, core::to_bits(2.0F)}, {DType::Int32, 3}};
  SourceLaunch launch{{1, 2, 1}, {1, 1, 3}, 12, arguments};
};

INSTANTIATE_TEST_SUITE_P(Fake, VendorSource, ::testing::Values(&kNvidia, &kAmd),
                         [](const auto& info) { return info.param->name; });

TEST_P(VendorSource, RunsFromTheCompilerAndFromTheDiskCache) {
  const std::filesystem::path cache = ::testing::TempDir() + "phalanx-sources-" + std::to_string(getpid());
  device.variables.set("PHALANX_CACHE_DIR", cache);
  device.reopen();
  compile("ops::reverse<float>", kReverse)->launch(launch);
  EXPECT_THAT(device.copy_out<float>(x, 7), ElementsAre(9, 6, 4, 2, 12, 10, 8));
  launch.shared_bytes = 60 << 10;
  compile("ops::reverse<float>", kReverse)->launch(launch);
  EXPECT_THAT(device.copy_out<float>(x, 7), ElementsAre(9, 4, 8, 12, 16, 20, 24));
  EXPECT_EQ(device.backend->kernels_compiled(), 1);

  // The driver refuses what the cache holds.
  device.variables.set("FAKE_GPU_FAIL", std::string(device.driver->module_load.name) + "=200@1");
  compile("ops::reverse<float>", kReverse)->launch(launch);
  EXPECT_THAT(device.copy_out<float>(x, 7), ElementsAre(9, 24, 16, 8, 48, 40, 32));
  EXPECT_EQ(device.backend->kernels_compiled(), 2);
  std::filesystem::remove_all(cache);
}

TEST_P(VendorSource, RefusesWhatDoesNotFitBeforeTheDriverSeesIt) {
  const auto kernel = compile("ops::reverse<float>", kReverse);
  const auto expect_refused = [&](const SourceLaunch& bad, const char* cause) {
    EXPECT_THAT([&] { kernel->launch(bad); }, ThrowsMessage<ValueError>(HasSubstr(cause)));
  };
  const auto expect_mistyped = [&](const SourceLaunch& bad, const char* cause) {
    EXPECT_THAT([&] { kernel->launch(bad); }, ThrowsMessage<TypeError>(HasSubstr(cause)));
  };
  const auto expect_argument_refused = [&](std::size_t i, SourceArgument bad, const char* cause) {
    std::vector<SourceArgument> changed = arguments;
    changed[i] = bad;
    expect_mistyped({launch.groups, launch.threads, 12, changed}, cause);
  };
  expect_mistyped({.arguments = std::span(arguments).first(2)}, "takes 3 arguments, but was given 2");
  expect_argument_refused(0, {DType::Int64, 8}, "argument 0 must be a pointer");
  expect_argument_refused(1, {DType::Int32, 2}, "argument 1 must be a float");
  expect_argument_refused(2, {DType::Int64, 3}, "of 4 bytes, but is a scalar of int64");
  expect_refused({.groups = {1, 0, 1}, .arguments = arguments}, "on each axis");
  expect_refused({.groups = {1, 70000, 1}, .arguments = arguments}, "70000 groups");
  expect_refused({.threads = {1, 1, 2000}, .arguments = arguments}, "2000 threads on one axis");
  expect_refused({.threads = {32, 32, 1}, .arguments = arguments}, "the most here is 512");
  expect_refused({.shared_bytes = std::size_t{1} << 32U, .arguments = arguments}, "shared memory");
  if (GetParam() == &kAmd) expect_refused({{1 << 24, 1, 1}, {256, 1, 1}, 0, arguments}, "axis of a launch");
  EXPECT_THAT(device.copy_out<float>(x, 3), ElementsAre(9, 1, 2));
}

TEST_P(VendorSource, LeavesOtherLanguagesAlone) {
  const Language other = GetParam() == &kAmd ? Language::Ptx : Language::Hip;
  EXPECT_EQ(device.backend->compile_source(other, "k", ""), nullptr);
}

// The fake aborts if a module is unloaded while its device is busy.
TEST_P(VendorSource, UnloadsADroppedKernelOnceTheDeviceIsIdle) {
  int (*loaded_modules)() = nullptr;
  core::Library({"PHALANX_CUDA_LIBRARY", {}, {}, {}}).bind(loaded_modules, "fake_loaded_modules");
  const int before = loaded_modules();
  const char* source = "__global__ void k() {}";
  const auto kept = compile("k", source);
  for (int i = 0; i < 2; ++i) compile("k", source)->launch({});
  EXPECT_EQ(loaded_modules(), before + 2);
  kept->launch({});
}

TEST(Ptx, ThatDoesNotLoadGivesTheDriversLog) {
  for (const char* release : {"12000", "13000"}) {
    FakeDevice device(kNvidia, release);
    EXPECT_THAT([&] { (void)device.backend->compile_source(Language::Ptx, "k", "nonsense"); },
                ThrowsMessage<PtxCompileFailed>(HasSubstr("PTX is not faked")));
  }
}

TEST(Ptx, ArgumentsAreCheckedByTheSizesThatANewerDriverGives) {
  const std::string image = [] {
    const FakeDevice device(kNvidia);
    return kNvidia.compiler(*device.driver, 0)
        .compile({"k", "extern \"C\" __global__ void k(float*, short) {}", {"k"}})
        .image;
  }();
  const auto parameters = [&](const char* release) {
    const FakeDevice device(kNvidia, release);
    const Queue queue(*device.driver, 0);
    return parameters_of(queue, Modules(queue).load("k", image, "k").get());
  };
  EXPECT_EQ(parameters("12030"), std::nullopt);
  const std::vector<Parameter> known = parameters("12040").value();
  std::vector<SourceArgument> arguments{{DType::UInt64}, {DType::Float16}};
  check_arguments("k", known, arguments);
  arguments[1].dtype = DType::Int32;
  EXPECT_THAT([&] { check_arguments("k", known, arguments); },
              ThrowsMessage<TypeError>(HasSubstr("of 2 bytes")));
}

}  // namespace
}  // namespace phalanx::testing

#endif
