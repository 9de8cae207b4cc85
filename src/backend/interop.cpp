#include "backend/interop.hpp"

namespace phalanx::backend {
namespace {

// The values of DLDeviceType.
constexpr std::int32_t kCpu = 1;
constexpr std::int32_t kCuda = 2;
constexpr std::int32_t kCudaHost = 3;
constexpr std::int32_t kVulkan = 7;
constexpr std::int32_t kMetal = 8;
constexpr std::int32_t kRocm = 10;
constexpr std::int32_t kRocmHost = 11;
constexpr std::int32_t kCudaManaged = 13;

}  // namespace

std::int32_t dlpack_type(Accelerator accelerator) {
  switch (accelerator) {
    case Accelerator::Cuda: return kCuda;
    case Accelerator::Rocm: return kRocm;
    case Accelerator::Vulkan: return kVulkan;
    case Accelerator::Metal: return kMetal;
    case Accelerator::Cpu: break;
  }
  return kCpu;
}

std::optional<Accelerator> dlpack_accelerator(std::int32_t type) {
  switch (type) {
    case kCpu:
    case kCudaHost:
    case kRocmHost: return Accelerator::Cpu;
    case kCuda:
    case kCudaManaged: return Accelerator::Cuda;
    case kRocm: return Accelerator::Rocm;
    default: return std::nullopt;
  }
}

}  // namespace phalanx::backend
