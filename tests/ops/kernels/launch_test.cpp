// A launch among other work: order, views, shared storage, files, bounds and threads.
#include <unistd.h>

#include <filesystem>
#include <thread>

#include "ops/kernels/rig.hpp"

namespace phalanx::testing {
namespace {

using namespace kernels;
using ::testing::Each;
using ::testing::ElementsAre;

Kernel make_axpy() {
  return {"axpy", 64, [](Buffer<int> y, Buffer<const int> x, Int a) {
            const Int i = global_index();
            if_(i < y.size(), [&] { y[i] += a * x[i]; });
          }};
}

Array counting(int count) { return arange(count, {}, 1, DType::Int32); }

TEST_P(OnEachDevice, ALaunchComesInOrder) {
  const Kernel axpy = make_axpy();
  const Array x = put(counting(4));
  const Array y = x + 10;
  const Array before = y * 2;
  const Array large = y[{Slice{}, newaxis}] + put(counting(100));
  axpy.launch(4, y, (x * x)[Slice{}], 100);
  const Array after = y + 1;
  x.assign(0);
  EXPECT_THAT(ints(after), ElementsAre(11, 112, 413, 914));
  EXPECT_THAT(ints(before), ElementsAre(20, 22, 24, 26));
  EXPECT_THAT(ints(large[{Slice{}, 1}]), ElementsAre(11, 12, 13, 14));
}

TEST_P(OnEachDevice, AKernelIsCompiledOnceAndEachLaunchIsCounted) {
  const Kernel axpy = make_axpy();
  const Array x = filled({1000}, 1);
  const Array y = filled({1000}, 0);
  axpy.launch(1000, y, x, 1);
  const auto compiled = context().backend->kernels_compiled();
  const std::uint64_t launched = context().kernels_launched;
  for (int i = 1; i <= 5; ++i) Kernel(axpy).launch(1000 - i, y[Slice{i}], x[Slice{i}], i);
  axpy.launch(0, y, x, 1);
  EXPECT_EQ(context().backend->kernels_compiled(), compiled);
  EXPECT_EQ(context().kernels_launched, launched + 5);
  EXPECT_THAT(ints(y[Slice{0, 7}]), ElementsAre(1, 2, 4, 7, 11, 16, 16));
}

TEST_P(OnEachDevice, ArgumentsMayShareStorage) {
  const Kernel axpy = make_axpy();
  const Array x = put(counting(6));
  axpy.launch(3, x[Slice{3}], x[Slice{0, 3}], 10);
  EXPECT_THAT(ints(x), ElementsAre(0, 1, 2, 3, 14, 25));
  axpy.launch(6, x, x, 1);
  EXPECT_THAT(ints(x), ElementsAre(0, 2, 4, 6, 28, 50));
}

TEST_P(OnEachDevice, ViewsOfAnyLayoutAreReadAndWritten) {
  const Kernel axpy = make_axpy();
  const Array x = put(counting(6));
  axpy.launch(3, x[Slice{{}, {}, 2}], x[Slice{{}, {}, -2}], 10);
  EXPECT_THAT(ints(x), ElementsAre(50, 1, 32, 3, 14, 5));
  axpy.launch(6, permute_dims(reshape(x, {2, 3}), {1, 0}), broadcast_to(put(counting(2)), {3, 2}), 100);
  EXPECT_THAT(ints(x), ElementsAre(50, 1, 32, 103, 114, 105));
  axpy.launch(64, x[Slice{2, 2}], x[Slice{0, 0}], 1);
  axpy.launch(2, x[Slice{0, 2}], (x + 1)[Slice{4}], 1);
  EXPECT_THAT(ints(x), ElementsAre(165, 107, 32, 103, 114, 105));
  EXPECT_THAT([&] { axpy.launch(6, broadcast_to(x[0], {6}), x, 1); },
              throws<ValueError>("argument 0 is a broadcast"));
}

TEST_P(OnEachDevice, CopyingAViewBackNeverUndoesAWrite) {
  const Kernel both("both", 4, [](Buffer<int> a, Buffer<int> b) {
    a[local_index()] += 1;
    b[local_index()] += 20;
  });
  const Array x = filled({2, 4}, 0);
  const Array left = x[{Slice{}, Slice{0, 2}}];
  both.launch(4, left, x[{Slice{}, Slice{2}}]);
  both.launch(4, x[{Slice{}, Slice{0, {}, 2}}], x[{Slice{}, Slice{1, {}, 2}}]);
  both.launch(4, left, left);
  EXPECT_THAT([&] { both.launch(4, x[0], left); },
              throws<ValueError>("arrays 1 and 0 are writable and may overlap"));
  EXPECT_THAT(ints(x), ElementsAre(23, 42, 21, 40, 23, 42, 21, 40));
}

TEST_P(OnEachDevice, ViewsOfAFileWriteThrough) {
  if (simulation) GTEST_SKIP() << "files load only on real devices";
  const auto path =
      std::filesystem::temp_directory_path() / ("phalanx-kernel-" + std::to_string(getpid()) + ".npy");
  save(path, reshape(counting(12), {4, 3}));
  const Array x = load(path, context().device);
  std::filesystem::remove(path);
  const Kernel axpy = make_axpy();
  axpy.launch(3, x[1], x[3], 100);
  axpy.launch(4, x[{Slice{}, 0}], x[{Slice{}, 2}], -1);
  EXPECT_THAT(ints(x), ElementsAre(-2, 1, 2, -202, 1004, 1105, -2, 7, 8, -2, 10, 11));
}

TEST_P(OnEachDevice, ResultsInheritABadIndex) {
  const Array x = put(counting(8));
  for (const int step : {1, 2}) {
    const Array y = filled({2}, 0);
    make_axpy().launch(2, y[Slice{{}, {}, step == 1 ? 1 : -1}], take(x, put(std::vector{1, 99})), 1);
    EXPECT_THAT([&] { (void)ints(y); }, throws<IndexError>("index 99"));
  }
  EXPECT_EQ(ints(x)[7], 7);
}

TEST_P(OnEachDevice, AnAccessOutOfBoundsTouchesNothingElse) {
  const Kernel stray("stray", 1, [](Buffer<int> x, Buffer<int> seen, Int kind, Value<std::int64_t> far) {
    const Shared<int> tile(4);
    const Int near = cast<int>(far);
    tile[0] = 0;
    if_(kind == 0, [&] { x[far] = 1; });
    if_(kind == 1, [&] { seen[0] = x[near]; });
    if_(kind == 2, [&] { seen[0] = atomic_add(x[near], 1); });
    if_(kind == 3, [&] { tile[near] = 1; });
    if_(kind == 4, [&] { seen[0] = tile[far]; });
  });
  const Array all = put(std::vector{7, 7, 0, 0, 0, 0, 7, 7});
  const Array seen = filled({1}, 0);
  for (int kind = 0; kind < 5; ++kind) {
    for (const std::int64_t index :
         {std::int64_t{-1}, std::int64_t{4}, std::int64_t{1} << (kind % 4 == 0 ? 32 : 30)}) {
      const auto launch = [&] { stray.launch(1, all[Slice{2, 6}], seen, kind, index); };
      if (on_cpu()) {
        EXPECT_THAT(launch, throws<IndexError>("kernel stray: index " + std::to_string(index) +
                                               " is out of range for " +
                                               (kind < 3 ? "buffer 0" : "shared array 0") + ", which has 4"));
      } else {
        launch();
      }
      EXPECT_NE(seen.item<int>(), 7);
    }
  }
  if (!on_cpu()) stray.launch(1, all[Slice{0, 0}], seen, 0, 0);
  EXPECT_THAT(ints(all), ElementsAre(7, 7, 0, 0, 0, 0, 7, 7));
}

TEST_P(OnEachDevice, ThreadsLaunchAndDropKernelsAtOnce) {
  const Kernel shared = make_axpy();
  const Array x = filled({300}, 1);
  const Array y = filled({300}, 0);
  std::vector<std::thread> threads;
  for (int thread = 0; thread < 3; ++thread) {
    threads.emplace_back([&] {
      for (int round = 0; round < 10; ++round)
        (round % 5 == 0 ? make_axpy() : shared).launch(300, y, x + 1, 1);
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_THAT(ints(y), Each(60));
}

TEST_P(OnEachDevice, AStaticKernelTakesALongGridAndALargeAllocation) {
  if (simulation) GTEST_SKIP() << "the limits are those of real devices";
  static const Kernel ends("ends", 2, [](Buffer<std::uint8_t> x) {
    if_(group_index() == group_count() - 1, [&] { x[local_index() * (x.size() - 1)] = 9; });
  });
  // More groups than one axis of a Vulkan grid has, and more bytes than one binding of lavapipe.
  const Array x = empty({(128 << 20) + 11}, DType::UInt8, context().device);
  x[Slice{0, 3}] = 1;
  x[Slice{-3}] = 1;
  ends.launch(2 * 70'001, x[Slice{1, -1}]);
  EXPECT_THAT(ints(concat({x[Slice{0, 3}], x[Slice{-3}]})), ElementsAre(1, 9, 1, 1, 9, 1));
}

TEST_P(OnEachDevice, AGroupMayUseAllThatTheDeviceHas) {
  const backend::Traits& traits = context().traits;
  const Array x = filled({1}, 0);
  const auto with_shared = [&](std::size_t bytes) {
    const auto size = static_cast<int>(bytes);
    Kernel("roomy", std::min(traits.most_threads, 1024), [&](Buffer<int> out) {
      const Shared<std::uint8_t> tile(size);
      tile[size - 1 - local_index()] = 5;
      barrier();
      atomic_add(out[0], tile[size - group_size() + local_index()]);
    }).launch(1, x);
  };
  EXPECT_THAT([&] { with_shared(traits.shared_bytes + 1); }, throws<ValueError>("bytes of shared memory"));
  with_shared(traits.shared_bytes);
  EXPECT_EQ(x.item<int>(), 5 * std::min(traits.most_threads, 1024));
}

TEST_P(OnEachDevice, ArraysMustShareADevice) {
  if (context().device == Device("cpu")) GTEST_SKIP() << "needs a second device";
  EXPECT_THROW(make_axpy().launch(4, filled({4}, 0), counting(4), 1), DeviceMismatch);
}

}  // namespace
}  // namespace phalanx::testing
