// What the destructor of a global may do with a device.
#include <cstdlib>
#include <functional>
#include <iostream>
#include <vector>

#include "core/library.hpp"
#include "exec/guarded_device.hpp"

namespace phalanx::testing {
namespace {

/// Made before any driver is loaded, and so destroyed after all of them.
struct LateUser {
  std::vector<std::function<void()>> uses;

  ~LateUser() {
    for (const auto& use : uses) {
      try {
        use();
        std::cerr << "done ";
      } catch (const InvalidState&) {
        std::cerr << "refused ";
      }
    }
    if (uses.empty()) return;
    uses.clear();
    std::cerr << "freed";
  }
} late_user;

void exit_with_work_for_a_global(Device device) {
  const DeviceScope scope(device);
  const Array x = arange(4.0);
  eval(x);
  const Graph graph = capture([](const Array& a) { return a + 1; }, x);
  const kernels::Kernel clear("clear", 1, [](kernels::Buffer<float> y) { y[0] = 0; });
  clear.launch(1, x);
  eval(x * 2, graph(x)[0]);
  late_user.uses = {
      [=] { (void)x.to_vector<float>(); },
      [=] { eval(x * 2); },
      [=] { (void)sum(exp(x)).item<float>(); },
      [=] { (void)graph(x); },
      [=] { clear.launch(1, x); },
      [=] { (void)matmul(x[{Slice{}, newaxis}], x[{newaxis, Slice{}}]).to_vector<float>(); },
      [=] { eval(ones({1 << 20}, DType::Float32, device) + x[0]); },
      [=] { (void)linalg::svdvals(reshape(x, {2, 2})).to_vector<float>(); },
      [=] { eval(fft::rfft(x)); },
      [=] { synchronize(device); },
      [] { synchronize(); },
      [=] { (void)device.memory().stats(); },
      [] { (void)sum(ones({3}, DType::Float32, Device("cpu"))).item<float>(); },
  };
  // The mock then answers as a driver that has shut down.
  setenv("FAKE_GPU_FAIL", "cuDeviceGetAttribute=4", 1);
  std::exit(3);
}

void exit_with_collectives_for_a_global() {
  const dist::Group world = dist::init();
  const auto add_up = [=] {
    const Array x = ones({4}, DType::Float32, Device("cpu"));
    std::cerr << sum(world.all_reduce_sum(x)).item<float>() << ' ';
  };
  const auto phase = [=] { world.phase("adding", add_up); };
  phase();
  late_user.uses = {add_up, phase};
  std::exit(3);
}

TEST(LateUse, AGlobalsDestructorMayRepeatThePhasesAndCollectivesOfMain) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(exit_with_collectives_for_a_global(), ::testing::ExitedWithCode(3), "4 4 done 4 done freed");
}

void exit_with_an_import_in_use(int (*is_unfinished)(const void*)) {
  const NativeMemory owner = native_memory(ones({1000}));
  synchronize();
  const auto report = [=] { std::cerr << (is_unfinished(owner.data.get()) != 0 ? "busy" : "idle"); };
  static const Array x =
      wrap(owner.data.get(), DType::Float32, {1000}, default_device(), {.deleter = report});
  x += 1;
  report();
  std::exit(3);
}

TEST_P(GuardedDevice, TheDeleterOfAStaticImportFindsTheDeviceDone) {
  constexpr const char* kQuery = "fake_is_unfinished";
  const char* driver = std::getenv("PHALANX_CUDA_LIBRARY");
  if (device().accelerator() != Accelerator::Cuda || driver == nullptr ||
      !core::Library::at(driver).has(kQuery))
    GTEST_SKIP() << "only the mock driver tells what is unfinished";
  int (*is_unfinished)(const void*) = nullptr;
  core::Library::at(driver).bind(is_unfinished, kQuery);
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(exit_with_an_import_in_use(is_unfinished), ::testing::ExitedWithCode(3), "busyidle");
}

TEST_P(GuardedDevice, AGlobalsDestructorIsRefusedAGpuButMayFreeWhatItHolds) {
#ifndef __linux__
  GTEST_SKIP() << "the order of exit handlers is that of Linux";
#endif
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(exit_with_work_for_a_global(context().device), ::testing::ExitedWithCode(3),
              on_cpu() ? "(done ){13}freed" : "(refused ){10}(done ){3}freed");
}

}  // namespace
}  // namespace phalanx::testing
