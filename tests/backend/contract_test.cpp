// What every backend promises about copies, bound work and its link to the host.
#include <algorithm>
#include <array>
#include <numeric>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <phalanx/errors.hpp>

#include "backend/host_link.hpp"
#include "backend/registry.hpp"
#include "support/simulated_gpu.hpp"

namespace phalanx::testing {
namespace {

using backend::Handle;
using Words = std::vector<std::uint32_t>;

constexpr std::size_t kWord = sizeof(std::uint32_t);

Words counting(std::size_t count, std::uint32_t first = 0) {
  Words words(count);
  std::iota(words.begin(), words.end(), first);
  return words;
}

/// Adds `step` to the first `count` elements of each of `arrays` bindings, which have `size` elements.
kernel::Plan adding(std::uint32_t step, std::int64_t count, std::int64_t size, int arrays = 1) {
  using Kind = kernel::Value::Kind;
  kernel::Plan plan;
  plan.axes = {{count, kernel::Group::Row}};
  const auto add = [&](Kind kind, const auto& describe) {
    kernel::Value value;
    value.kind = kind;
    value.dtype = DType::UInt32;
    describe(value);
    return plan.add(value);
  };
  const core::Affine dense{0, {1}};
  const kernel::ValueId constant = add(Kind::Constant, [&](kernel::Value& value) { value.bits = step; });
  for (int binding = 0; binding < arrays; ++binding) {
    plan.bindings.push_back({DType::UInt32, size, true});
    const kernel::ValueId old = add(Kind::Load, [&](kernel::Value& value) {
      value.binding = binding;
      value.at = dense;
    });
    const kernel::ValueId sum = add(Kind::Apply, [&](kernel::Value& value) {
      value.op = core::Op::Add;
      value.args = {old, constant, kernel::kNoValue};
    });
    plan.stores.push_back({.value = sum, .binding = binding, .at = dense});
  }
  kernel::finish(plan);
  return plan;
}

class BackendContract : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    try {
      device =
          GetParam() == "simulated" ? std::make_unique<SimulatedGpu>() : backend::open(Device(GetParam()));
    } catch (const NoAccelerator& error) {
      GTEST_SKIP() << error.what();
    }
  }

  void TearDown() override {
    for (const Handle memory : held) device->free(memory);
  }

  Handle allocate(std::size_t bytes) { return held.emplace_back(device->allocate(bytes)); }

  Handle put(const Words& words) {
    const Handle memory = allocate(words.size() * kWord);
    device->upload(memory, 0, std::as_bytes(std::span(words)));
    return memory;
  }

  Words get(Handle memory, std::size_t count, std::size_t offset = 0) {
    Words words(count);
    device->download(std::as_writable_bytes(std::span(words)), memory, offset);
    return words;
  }

  std::unique_ptr<backend::Backend> device;
  std::vector<Handle> held;
};

INSTANTIATE_TEST_SUITE_P(Devices, BackendContract,
                         ::testing::Values("cpu", "simulated", "cuda", "rocm", "vulkan", "metal"),
                         [](const auto& test) { return test.param; });

TEST_P(BackendContract, CopiesARangeAndNothingElse) {
  for (const std::size_t count : {1, 1000, 900'001}) {
    const Handle to = put(Words(count + 5, 7));
    device->copy({to, 3 * kWord}, {put(counting(count + 2)), kWord}, count * kWord);
    Words expected(count + 5, 7);
    std::ranges::copy(counting(count, 1), expected.begin() + 3);
    EXPECT_TRUE(get(to, count + 5) == expected) << count;
  }
}

TEST_P(BackendContract, CopiesAcrossBindings) {
  const std::size_t slot = device->traits().slot_bytes;
  if (slot == 0) GTEST_SKIP() << "allocations have no parts here";
  const Handle from = allocate(slot + 4096);
  const Handle to = allocate(slot + 4096);
  ASSERT_TRUE(from != nullptr && to != nullptr);
  const Words words = counting(100, 1);
  device->upload(from, slot - 40, std::as_bytes(std::span(words)));
  device->copy({to, slot - 100}, {from, slot - 40}, words.size() * kWord);
  EXPECT_EQ(get(to, words.size(), slot - 100), words);
}

TEST_P(BackendContract, CopiesInOrderWithKernels) {
  std::array buffers{put(counting(300)), put(Words(300))};
  for (std::uint32_t round = 1; round <= 100; ++round) {
    device->run(adding(round, 300, 300), std::span(buffers).first(1));
    device->copy({buffers[1]}, {buffers[0]}, 300 * kWord);
    std::swap(buffers[0], buffers[1]);
  }
  EXPECT_EQ(get(buffers[0], 300), counting(300, 5050));
}

TEST_P(BackendContract, BoundWorkIsCompiledAtOnceAndRunsAtEachCall) {
  const Handle x = put(counting(300));
  backend::Work one = device->bind(adding(1, 300, 300), {x});
  backend::Work thousand = device->bind(adding(1000, 300, 300), {x});
  const std::uint64_t compiled = device->kernels_compiled();
  EXPECT_EQ(get(x, 300), counting(300));
  for (int round = 0; round < 70; ++round) {
    one();
    backend::Work{thousand}();
  }
  one = thousand = nullptr;
  EXPECT_EQ(get(x, 300), counting(300, 70'070));
  EXPECT_EQ(device->kernels_compiled(), compiled);
}

TEST_P(BackendContract, BindRefusesTooManyBindings) {
  if (device->traits().slot_bytes == 0) GTEST_SKIP() << "a kernel has no such limit here";
  const int arrays = device->traits().binding_slots + 1;
  while (std::ssize(held) < arrays) allocate(512);
  EXPECT_THROW((void)device->bind(adding(1, 128, 128, arrays), held), Unsupported);
}

TEST_P(BackendContract, ABlockComesBackFromTheHost) {
  backend::HostLink* link = device->host_link();
  ASSERT_EQ(link == nullptr, device->traits().host_memory);
  if (link == nullptr) return;
  EXPECT_EQ(link->allocate_host(std::size_t{1} << 60U), nullptr);

  constexpr std::size_t kBytes = 300 * kWord;
  const std::array block{put(counting(300))};
  const Handle other = allocate(kBytes);
  std::byte* host = link->allocate_host(kBytes);
  ASSERT_NE(host, nullptr);
  device->run(adding(5, 300, 300), block);
  const auto filled = link->evict(host, block[0], kBytes, link->mark(), false);
  link->claim(block[0], kBytes);
  device->run(adding(100, 300, 300), block);
  link->restore(other, host, kBytes, filled);
  EXPECT_EQ(get(other, 300), counting(300, 5));

  link->await(link->evict(host, block[0], kBytes, backend::HostLink::kNow, true));
  const Words expected = counting(300, 5);
  EXPECT_TRUE(std::ranges::equal(std::span(host, kBytes), std::as_bytes(std::span(expected))));
  link->free_host(host);
}

TEST(GpuBackend, BindThrowsIfTheKernelDoesNotCompile) {
  SimulatedGpu gpu;
  gpu.fail_compiles = true;
  EXPECT_THROW((void)gpu.bind(adding(1, 300, 300), {nullptr}), CompileFailed);
}

}  // namespace
}  // namespace phalanx::testing
