#include "backend/registry.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>

#include "backend/cpu/cpu_backend.hpp"
#include "core/library_start.hpp"
#include "core/names.hpp"
#if PHALANX_CUDA || PHALANX_ROCM
#include "backend/cuda_hip/cuda_backend.hpp"
#endif
#if PHALANX_VULKAN || PHALANX_METAL
#include "backend/wgpu/wgpu_backend.hpp"
#endif

namespace phalanx::backend {
namespace {

struct Entry {
  Accelerator accelerator;
  Probe (*probe)(Accelerator);
  std::unique_ptr<Backend> (*open)(Accelerator, int ordinal);
};

constexpr std::array kEntries{
#if PHALANX_CUDA
    Entry{Accelerator::Cuda, cuda_hip::probe, cuda_hip::open},
#endif
#if PHALANX_ROCM
    Entry{Accelerator::Rocm, cuda_hip::probe, cuda_hip::open},
#endif
#if PHALANX_VULKAN
    Entry{Accelerator::Vulkan, wgpu::probe, wgpu::open},
#endif
#if PHALANX_METAL
    Entry{Accelerator::Metal, wgpu::probe, wgpu::open},
#endif
    Entry{Accelerator::Cpu, [](Accelerator) { return cpu::probe(); },
          [](Accelerator, int ordinal) { return cpu::open(ordinal); }},
};

constexpr const char* kForkedDuringStart =
    "it cannot be used after fork, since the parent was starting a driver; spawn the process instead, or use "
    "the CPU";

const Entry* find(Accelerator accelerator) {
  return std::ranges::find(kEntries, accelerator, &Entry::accelerator);
}

}  // namespace

bool is_built(Accelerator accelerator) { return find(accelerator) != kEntries.end(); }

const Probe& probe(Accelerator accelerator) {
  struct Slot {
    std::once_flag once;
    std::atomic<bool> is_known{false};
    Probe found;
  };
  static auto& slots = *new std::array<Slot, core::kAccelerators.size()>;
  Slot& slot = slots.at(static_cast<std::size_t>(accelerator));
  if (slot.is_known) return slot.found;
  if (accelerator != Accelerator::Cpu && is_built(accelerator) && core::LibraryStart::was_cut_by_fork()) {
    static const auto& refusal = *new Probe{{}, kForkedDuringStart};
    return refusal;
  }
  const core::LibraryStart start;
  std::call_once(slot.once, [&] {
    slot.found =
        is_built(accelerator) ? find(accelerator)->probe(accelerator) : Probe{{}, "it is not in this build"};
    slot.is_known = true;
  });
  return slot.found;
}

std::unique_ptr<Backend> open(Device device) {
  return find(device.accelerator())->open(device.accelerator(), device.ordinal());
}

}  // namespace phalanx::backend
