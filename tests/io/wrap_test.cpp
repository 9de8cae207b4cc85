// Arrays in the caller's memory, and the memory of arrays.
#include <complex>
#include <vector>

#include "ops/kernels/rig.hpp"

namespace phalanx::testing {
namespace {

TEST(Wrap, ASpanIsSharedAndReadAtOnce) {
  std::vector<int> values{1, 2, 3, 4};
  const std::size_t used = Device("cpu").memory().stats().used_bytes;
  const Array x = wrap(std::span(values), {2, 2});
  EXPECT_EQ(Device("cpu").memory().stats().used_bytes, used);
  const Array doubled = x * 2;
  values[0] = 7;
  x[1] = 0;
  EXPECT_EQ(values, (std::vector{7, 2, 0, 0}));
  EXPECT_EQ(ints(doubled), (std::vector{2, 4, 6, 8}));
}

TEST(Wrap, ConstElementsAreReadOnly) {
  const std::vector<std::complex<double>> values{{1, 2}, {3, 4}};
  const Array x = wrap(std::span(values), {2});
  EXPECT_THAT([&] { x[0] = 0; }, throws<ValueError>("read-only"));
  EXPECT_EQ(x.to_vector<std::complex<double>>(), values);
  EXPECT_TRUE(native_memory(x).read_only);
}

TEST(Wrap, TheDeleterRunsAfterTheLastViewAndMayUseTheDevice) {
  std::vector<int> values{1, 2, 3};
  int sum_at_deletion = 0;
  std::optional<Array> x =
      wrap(std::span(values), {3}, [&] { sum_at_deletion += sum(asarray(values, {3}, "cpu")).item<int>(); });
  const Array table = (*x)[{ellipsis, newaxis}] * *x;
  std::optional<Array> view = (*x)[1];
  x.reset();
  EXPECT_EQ(sum_at_deletion, 0);
  view.reset();
  EXPECT_EQ(sum_at_deletion, 6);
  values = {0, 0, 0};
  EXPECT_EQ(ints(table), (std::vector{1, 2, 3, 2, 4, 6, 3, 6, 9}));
}

TEST(Wrap, ARefusalCallsTheDeleter) {
  std::vector<int> values(4);
  int deletions = 0;
  const auto count = [&] { ++deletions; };
  void* odd = reinterpret_cast<char*>(values.data()) + 1;
  EXPECT_THROW((void)wrap(std::span(values), {5}, count), LengthMismatch);
  EXPECT_THROW((void)wrap(nullptr, DType::Int32, {1}, "cpu", {.deleter = count}), BufferError);
  EXPECT_THROW((void)wrap(odd, DType::Int32, {1}, "cpu", {.deleter = count}), BufferError);
  EXPECT_THROW((void)wrap(values.data(), DType::Int32, {4}, "cpu", {Shape{1, 1}, false, count}), ValueError);
  EXPECT_EQ(deletions, 4);
}

class NativeMemoryTest : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    try {
      scope_.emplace(Device(GetParam()));
    } catch (const NoAccelerator& error) {
      GTEST_SKIP() << error.what();
    }
  }

  /// Another array in the memory of `x`.
  static Array alias(const Array& x) {
    const NativeMemory memory = native_memory(x);
    return wrap(memory.data.get(), x.dtype(), x.shape(), x.device(), {memory.strides, false, [memory] {}});
  }

 private:
  std::optional<DeviceScope> scope_;
};

TEST_P(NativeMemoryTest, AViewGivesItsAddressAndStrides) {
  const Array x = reshape(arange(12, {}, 1, DType::Int32), {3, 4});
  const Array view = x[{Slice{.step = -2}, Slice{1, 3}}];
  const NativeMemory memory = native_memory(view);
  EXPECT_EQ(memory.data.get(), static_cast<int*>(native_memory(x).data.get()) + 9);
  EXPECT_EQ(memory.strides, (Shape{-8, 1}));
  EXPECT_EQ(native_stream(x.device()) == nullptr, GetParam() == "cpu");
  alias(view).assign(-1);
  EXPECT_EQ(ints(x), (std::vector{0, -1, -1, 3, 4, 5, 6, 7, 8, -1, -1, 11}));
}

TEST_P(NativeMemoryTest, AKernelSeesAliasesAsTheyWereAndRefusesToWriteBoth) {
  using namespace kernels;
  const Kernel add("add", 64, [](Buffer<int> to, Buffer<const int> from) {
    const auto i = global_index();
    to[i] += from[i];
  });
  const Array x = ones({1025}, DType::Int32);
  add.launch(1024, alias(x[Slice{1}]), alias(x[Slice{0, -1}]));
  EXPECT_EQ(sum(x).item<int>(), 2049);

  const Kernel both("both", 64, [](Buffer<int> a, Buffer<int> b) {
    a[global_index()] = 1;
    b[global_index()] = 2;
  });
  EXPECT_THAT(([&] { both.launch(64, alias(x[Slice{0, 64}]), alias(x[Slice{63, 127}])); }),
              throws<ValueError>("overlap"));
  both.launch(64, alias(x[Slice{0, 64}]), alias(x[Slice{64, 128}]));
  EXPECT_EQ(sum(x[Slice{0, 128}]).item<int>(), 192);
}

INSTANTIATE_TEST_SUITE_P(, NativeMemoryTest, ::testing::Values("cpu", "cuda", "rocm"),
                         [](const auto& device) { return device.param; });

}  // namespace
}  // namespace phalanx::testing
