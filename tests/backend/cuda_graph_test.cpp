// Native graphs, on the fake GPU.
#if PHALANX_CUDA || PHALANX_ROCM

#include <future>
#include <stdexcept>

#include <gmock/gmock.h>
#include <phalanx/errors.hpp>

#include "backend/cuda_fixtures.hpp"
#include "backend/interop.hpp"

namespace phalanx::testing {
namespace {

using namespace backend::cuda_hip;
using backend::Work;
using ::testing::ElementsAre;

class VendorGraph : public ::testing::TestWithParam<const Vendor*> {
 protected:
  Work graph_of(const std::vector<Work>& steps) { return device.backend->as_graph(steps); }
  std::vector<float> values() { return device.copy_out<float>(x, 4); }
  [[nodiscard]] int new_graphs() const { return FakeDevice::ask("fake_live_graphs") - graphs_at_start; }

  /// What another library's wait for the whole device does to a capture.
  void spoil() { EXPECT_NE(device.driver->synchronize(), 0); }

  FakeDevice device{*GetParam()};
  backend::Handle x = device.copy_in<float>({1, 2, 3, 4});
  backend::Handle y = device.copy_in<float>({0, 0, 0, 0});
  Work square = [this] {
    device.backend->blas(DType::Float32)
        ->multiply({DType::Float32, 1, 2, 2, 2, {x, 0, 2}, {x, 0, 2}, y}, {}, 0);
  };
  Work copy_back = [this] { device.backend->copy({x}, {y}, 16); };
  int graphs_at_start = FakeDevice::ask("fake_live_graphs");
};

INSTANTIATE_TEST_SUITE_P(Fake, VendorGraph, ::testing::Values(&kNvidia, &kAmd),
                         [](const auto& info) { return info.param->name; });

TEST_P(VendorGraph, RunsNothingUntilItIsReplayed) {
  std::unique_ptr<backend::SourceKernel> kernel;
  const Work subtract = [&] {
    kernel = device.backend->compile_source(device.vendor.language, "k",
                                            "__global__ void k(float* x, float a) { x[threadIdx.x] -= a; }");
    const std::vector<backend::SourceArgument> arguments{{DType::Float32, 0, x, 0, 16},
                                                         {DType::Float32, core::to_bits(7.0F)}};
    kernel->launch({{1, 1, 1}, {4, 1, 1}, 0, arguments});
  };
  // A graph that is dropped during the capture is not unloaded in it.
  Work dropped = graph_of({copy_back});
  const Work graph = graph_of({[&] { dropped = nullptr; }, square, copy_back, subtract});
  EXPECT_THAT(values(), ElementsAre(1, 2, 3, 4));
  graph();
  EXPECT_THAT(values(), ElementsAre(0, 3, 8, 15));
  graph();
  EXPECT_THAT(values(), ElementsAre(17, 38, 113, 242));
  square();
  EXPECT_EQ(device.copy_out<float>(y, 1).at(0), (17 * 17) + (38 * 113));
}

TEST_P(VendorGraph, OtherThreadsKeepTheMainStream) {
  backend::Interop& interop = *device.backend->interop();
  const backend::Stream main = interop.stream();
  std::future<void> wait_for_all;
  int tries = 0;
  const Work disturb = [&] {
    ++tries;
    std::async(std::launch::async, [&] {
      EXPECT_EQ(interop.stream(), main);
      interop.finish();
    }).get();
    wait_for_all = std::async(std::launch::async, [&] { interop.finish_all(); });
    EXPECT_EQ(wait_for_all.wait_for(std::chrono::milliseconds(20)), std::future_status::timeout);
  };
  graph_of({square, disturb, copy_back})();
  wait_for_all.get();
  EXPECT_EQ(tries, 1);
  EXPECT_THAT(values(), ElementsAre(7, 10, 15, 22));
}

TEST_P(VendorGraph, ASpoiltCaptureIsTriedAgainButNotForEver) {
  int tries = 0;
  const Work spoil_twice = [&] { ++tries <= 2 ? spoil() : void(); };
  graph_of({spoil_twice, square, copy_back})();
  EXPECT_EQ(tries, 3);
  for (const Work& last : {copy_back, Work([] {})})
    EXPECT_THROW((void)graph_of({[&] { spoil(); }, last}), DriverError);
  EXPECT_THAT(values(), ElementsAre(7, 10, 15, 22));
}

TEST_P(VendorGraph, AFailureEndsTheCaptureAndLeaksNothing) {
  EXPECT_THROW((void)graph_of({square, [] { throw std::bad_alloc(); }}), std::bad_alloc);
  const Driver& driver = *device.driver;
  for (const char* symbol : {driver.capture_begin.name, driver.copy.name, driver.capture_end.name,
                             driver.graph_instantiate.name, driver.graph_upload.name}) {
    if (symbol == nullptr) continue;
    device.fail(symbol, 999);
    EXPECT_THROW((void)graph_of({square, copy_back}), DriverError) << symbol;
  }
  device.heal();
  EXPECT_THAT(values(), ElementsAre(1, 2, 3, 4));
  graph_of({square, copy_back})();
  EXPECT_THAT(values(), ElementsAre(7, 10, 15, 22));
  EXPECT_EQ(new_graphs(), 1);
}

// The fake aborts if a graph is unloaded while it runs.
TEST_P(VendorGraph, ADroppedGraphGoesAtTheNextCapture) {
  const Work kept = graph_of({square});
  for (int i = 0; i < 4; ++i) graph_of({copy_back})();
  EXPECT_EQ(new_graphs(), 2);
  kept();
}

}  // namespace
}  // namespace phalanx::testing

#endif
