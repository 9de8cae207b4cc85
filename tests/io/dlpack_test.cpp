// Our declarations of DLPack agree with its header, and a program that has that header can exchange arrays.
#include <gtest/gtest.h>

#if __has_include(<dlpack/dlpack.h>)
#include <dlpack/dlpack.h>
#endif

#if DLPACK_MAJOR_VERSION == 1
#include <array>
#include <cstddef>
#include <vector>

#include <phalanx/phalanx.hpp>

#include "backend/interop.hpp"
#include "io/dlpack_abi.hpp"

namespace phalanx::testing {
namespace {

using namespace io::dlpack;

#define PHALANX_EXPECT_MEMBER(Ours, ours, Theirs, theirs)    \
  EXPECT_EQ(sizeof(Ours), sizeof(Theirs));                   \
  EXPECT_EQ(offsetof(Ours, ours), offsetof(Theirs, theirs)); \
  EXPECT_EQ(sizeof(Ours{}.ours), sizeof(Theirs{}.theirs))

TEST(DLPack, StructuresMatchTheHeader) {
  PHALANX_EXPECT_MEMBER(Tensor, data, DLTensor, data);
  PHALANX_EXPECT_MEMBER(Tensor, device.type, DLTensor, device.device_type);
  PHALANX_EXPECT_MEMBER(Tensor, device.id, DLTensor, device.device_id);
  PHALANX_EXPECT_MEMBER(Tensor, rank, DLTensor, ndim);
  PHALANX_EXPECT_MEMBER(Tensor, dtype.code, DLTensor, dtype.code);
  PHALANX_EXPECT_MEMBER(Tensor, dtype.bits, DLTensor, dtype.bits);
  PHALANX_EXPECT_MEMBER(Tensor, dtype.lanes, DLTensor, dtype.lanes);
  PHALANX_EXPECT_MEMBER(Tensor, shape, DLTensor, shape);
  PHALANX_EXPECT_MEMBER(Tensor, strides, DLTensor, strides);
  PHALANX_EXPECT_MEMBER(Tensor, byte_offset, DLTensor, byte_offset);
  PHALANX_EXPECT_MEMBER(Legacy, tensor, DLManagedTensor, dl_tensor);
  PHALANX_EXPECT_MEMBER(Legacy, manager, DLManagedTensor, manager_ctx);
  PHALANX_EXPECT_MEMBER(Legacy, deleter, DLManagedTensor, deleter);
  PHALANX_EXPECT_MEMBER(Versioned, major, DLManagedTensorVersioned, version.major);
  PHALANX_EXPECT_MEMBER(Versioned, minor, DLManagedTensorVersioned, version.minor);
  PHALANX_EXPECT_MEMBER(Versioned, manager, DLManagedTensorVersioned, manager_ctx);
  PHALANX_EXPECT_MEMBER(Versioned, deleter, DLManagedTensorVersioned, deleter);
  PHALANX_EXPECT_MEMBER(Versioned, flags, DLManagedTensorVersioned, flags);
  PHALANX_EXPECT_MEMBER(Versioned, tensor, DLManagedTensorVersioned, dl_tensor);
}

TEST(DLPack, ConstantsMatchTheHeader) {
  EXPECT_EQ(kReadOnly, DLPACK_FLAG_BITMASK_READ_ONLY);
  EXPECT_EQ(kCopied, DLPACK_FLAG_BITMASK_IS_COPIED);
  EXPECT_EQ(kHost.type, kDLCPU);
  using enum Accelerator;
  for (const auto& [accelerator, type] :
       {std::pair(Cpu, kDLCPU), {Cuda, kDLCUDA}, {Rocm, kDLROCM}, {Vulkan, kDLVulkan}, {Metal, kDLMetal}})
    EXPECT_EQ(backend::dlpack_type(accelerator), type);
  for (const auto& [accelerator, type] : {std::pair(Cpu, kDLCPU),
                                          {Cpu, kDLCUDAHost},
                                          {Cpu, kDLROCMHost},
                                          {Cuda, kDLCUDA},
                                          {Cuda, kDLCUDAManaged},
                                          {Rocm, kDLROCM}})
    EXPECT_EQ(backend::dlpack_accelerator(type), accelerator);
  EXPECT_EQ(backend::dlpack_accelerator(kDLVulkan), std::nullopt);

  for (const auto& [dtype, code] : {std::pair(DType::Bool, kDLBool),
                                    {DType::Int16, kDLInt},
                                    {DType::UInt64, kDLUInt},
                                    {DType::Float16, kDLFloat},
                                    {DType::BFloat16, kDLBfloat},
                                    {DType::Complex128, kDLComplex}}) {
    DLManagedTensorVersioned* managed = to_dlpack(zeros({2}, dtype, "cpu"));
    EXPECT_EQ(managed->dl_tensor.dtype.code, code);
    EXPECT_EQ(managed->dl_tensor.dtype.bits, 8 * itemsize(dtype));
    EXPECT_EQ(from_dlpack(managed).dtype(), dtype);
  }
}

TEST(DLPack, FlagsSayWhatTheConsumerGets) {
  const Array x = ones({3}, DType::Float32, "cpu");
  const auto flags = [](const Array& array, const DLPackRequest& request) {
    DLManagedTensorVersioned* managed = to_dlpack(array, request);
    const std::uint64_t found = managed->flags;
    managed->deleter(managed);
    return found;
  };
  EXPECT_EQ(flags(x, {}), 0);
  EXPECT_EQ(flags(x, {.copy = true}), DLPACK_FLAG_BITMASK_IS_COPIED);
  EXPECT_EQ(flags(broadcast_to(x, {2, 3}), {}), DLPACK_FLAG_BITMASK_READ_ONLY);
  EXPECT_EQ(flags(broadcast_to(x, {2, 3}), {.copy = true}), DLPACK_FLAG_BITMASK_IS_COPIED);
}

struct Producer {
  std::array<int, 7> values{9, 0, 1, 2, 3, 4, 5};
  std::array<std::int64_t, 2> shape{2, 3};
  std::array<std::int64_t, 2> strides{1, 2};
  int deletions = 0;
  DLManagedTensorVersioned managed{
      {1, 99},
      this,
      [](DLManagedTensorVersioned* self) { ++static_cast<Producer*>(self->manager_ctx)->deletions; },
      0,
      {values.data(), {kDLCPU, 0}, 2, {kDLInt, 32, 1}, shape.data(), strides.data(), sizeof(int)}};
};

TEST(DLPack, TakesOffsetsAndStridesOrNone) {
  Producer producer;
  EXPECT_EQ(from_dlpack(&producer.managed).to_vector<int>(), (std::vector{0, 2, 4, 1, 3, 5}));
  EXPECT_EQ(producer.deletions, 1);
  producer.managed.dl_tensor.strides = nullptr;
  DLManagedTensor legacy{producer.managed.dl_tensor, nullptr, nullptr};
  EXPECT_EQ(from_dlpack(&legacy).to_vector<int>(), (std::vector{0, 1, 2, 3, 4, 5}));
}

TEST(DLPack, ABadTensorIsRefusedAndDeletedOnce) {
  const std::vector<void (*)(Producer&)> faults{
      [](Producer& p) { p.managed.version.major = 2; },
      [](Producer& p) { p.managed.dl_tensor.ndim = -1; },
      [](Producer& p) { p.managed.dl_tensor.ndim = kMaxRank + 1; },
      [](Producer& p) { p.managed.dl_tensor.shape = nullptr; },
      [](Producer& p) { p.managed.dl_tensor.data = nullptr; },
      [](Producer& p) { p.managed.dl_tensor.dtype.lanes = 4; },
      [](Producer& p) { p.managed.dl_tensor.dtype.bits = 4; },
      [](Producer& p) { p.managed.dl_tensor.dtype.code = kDLOpaqueHandle; },
      [](Producer& p) { p.managed.dl_tensor.device.device_type = kDLOpenCL; },
      [](Producer& p) { p.shape[0] = -2; },
      [](Producer& p) { p.shape = {INT64_MAX, INT64_MAX}; },
      [](Producer& p) { p.strides[1] = INT64_MIN; },
  };
  for (std::size_t i = 0; i < faults.size(); ++i) {
    Producer producer;
    faults[i](producer);
    EXPECT_THROW((void)from_dlpack(&producer.managed), ValueError) << i;
    EXPECT_EQ(producer.deletions, 1) << i;
  }
}

}  // namespace
}  // namespace phalanx::testing

#else

TEST(DLPack, MatchesTheHeader) { GTEST_SKIP() << "the header of DLPack 1 is not installed"; }

#endif
