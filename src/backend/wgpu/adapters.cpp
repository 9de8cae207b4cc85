#include "backend/wgpu/adapters.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <map>
#include <optional>
#include <utility>

#include <fmt/format.h>
#include <phalanx/errors.hpp>

#include "core/exit.hpp"
#include "core/settings.hpp"
#include "core/system.hpp"

namespace phalanx::backend::wgpu {
namespace {

// What the schedules of plans may ask for.
constexpr std::uint32_t kLeastThreads = 512;
constexpr std::uint32_t kLeastShared = 32 << 10;
constexpr std::uint32_t kLeastBuffers = 16;
/// Metal has 31 places for buffers of all kinds.
constexpr std::uint32_t kMetalBuffers = 31;
/// The parameters, the flag for loops that were cut, and wgpu's own table of sizes.
constexpr std::uint32_t kOwnBuffers = 3;

constexpr std::uint32_t kNvidia = 0x10DE;
constexpr std::uint32_t kAmd = 0x1002;
constexpr std::uint32_t kIntel = 0x8086;

bool has_metal_limits(Accelerator accelerator) {
  return core::choice_setting("PHALANX_WGPU_LIMITS", {"metal"}) || accelerator == Accelerator::Metal;
}

/// The major version, if the driver is Mesa's.
std::optional<int> mesa_version(const AdapterInfo& info) {
  const std::string description(info.description.view());
  const std::size_t at = description.find("Mesa ");
  if (at == std::string::npos) return std::nullopt;
  return std::atoi(description.c_str() + at + 5);
}

/// The driver picks each kernel's subgroup size, so only the least can be relied on. wgpu-native 29 reports
/// 0.
int least_subgroup(const AdapterInfo& info) {
  if (info.vendor_id == kNvidia || info.vendor_id == kAmd || info.device.view().starts_with("Apple M"))
    return 32;
  return info.vendor_id == kIntel ? 8 : static_cast<int>(std::clamp(info.least_subgroup, 4U, 64U));
}

bool has(const Adapter& adapter, std::uint32_t feature) {
  return std::ranges::count(adapter.features, feature) != 0;
}

/// `twins` counts the earlier adapters of the same make.
Adapter describe(void* handle, const AdapterInfo& info, int twins, bool as_metal) {
  Adapter adapter;
  adapter.handle = handle;
  adapter.exit_hangs_after_fork = info.vendor_id == kNvidia;
  const DeviceKind kind = info.type == kDiscrete   ? DeviceKind::Discrete
                          : info.type == kSoftware ? DeviceKind::Software
                                                   : DeviceKind::Integrated;
  if (kind == DeviceKind::Discrete) adapter.heap = VulkanHeap::find(info.vendor_id, info.device_id, twins);
  adapter.info = {kind, std::string(info.device.view()),
                  adapter.heap ? adapter.heap->total_bytes() : core::host_memory().total_bytes};

  // Float16 serves only users' own WGSL.
  adapter.features = {kInt64, kSubgroups, kFloat16};
  if (!as_metal) adapter.features.insert(adapter.features.end(), {kFloat64, kFloatAtomics, kWideAtomics});
  std::erase_if(adapter.features,
                [&](std::uint32_t feature) { return api().adapter_has(handle, feature) == 0; });
  Limits& limits = adapter.limits;
  api().adapter_limits(handle, &limits);
  if (as_metal) {
    limits.storage_buffers = std::min(limits.storage_buffers, kMetalBuffers);
    limits.shared_bytes = std::min(limits.shared_bytes, kLeastShared);
  }

  const int subgroup = has(adapter, kSubgroups) ? least_subgroup(info) : 1;
  const auto most_threads = static_cast<int>(std::min({limits.threads, limits.threads_by_axis[0], 1024U}));
  // wgpu does not count processors. These are typical, and only steer how work is divided.
  adapter.shape = {subgroup, kind == DeviceKind::Discrete ? 128 : 16, most_threads};
  // The languages promise none of these. They are set where the conformance suite has shown them, which is
  // NVIDIA's own driver. Mesa has one for the same cards.
  const std::optional<int> mesa = mesa_version(info);
  const bool is_nvidia = info.vendor_id == kNvidia && !mesa && !as_metal;
  adapter.abilities = {
      .arithmetic = {.exact_division = kind == DeviceKind::Software && !as_metal,
                     .fuses = is_nvidia,
                     .converts_halves = is_nvidia,
                     .keeps_multiply_adds = is_nvidia,
                     .close_exp = is_nvidia,
                     .flushing_division = is_nvidia},
      .subgroup_size = subgroup,
      .float_atomics = has(adapter, kFloatAtomics),
      .wide_atomics = has(adapter, kWideAtomics),
      .shared_bytes = limits.shared_bytes,
      .part_bytes = std::bit_floor(std::min({limits.binding_bytes, limits.buffer_bytes, U64{1} << 31U}))};
  // Before Mesa 25, lavapipe ends all of a thread's loops after 65,535 rounds.
  adapter.dialect = {.subgroup_size = subgroup,
                     .component_stores = !as_metal,
                     .spurious_failures = as_metal,
                     .loops_are_rationed = kind == DeviceKind::Software && mesa && *mesa < 25,
                     .hides_extensions = mesa.has_value()};
  adapter.traits = {.rows_to_fill = adapter.shape.processors,
                    .float64 = has(adapter, kFloat64) && has(adapter, kWideAtomics),
                    .most_threads = most_threads,
                    .shared_bytes = limits.shared_bytes,
                    .binding_slots = static_cast<int>(std::min(limits.storage_buffers, 256U) - kOwnBuffers),
                    .slot_bytes = adapter.abilities.part_bytes};
  return adapter;
}

/// Null if it lacks nothing.
const char* what_it_lacks(const Adapter& adapter) {
  if (!has(adapter, kInt64)) return "64-bit integers";
  if (static_cast<std::uint32_t>(adapter.traits.most_threads) < kLeastThreads) return "groups of 512 threads";
  if (adapter.limits.shared_bytes < kLeastShared) return "32 KiB of shared memory";
  return adapter.limits.storage_buffers < kLeastBuffers ? "16 buffers in a kernel" : nullptr;
}

/// Without a desktop session, Mesa's layer that sorts devices prints errors, and only the environment stops
/// it.
class QuietMesa {
 public:
  QuietMesa()
      : set_(!core::environment("XDG_RUNTIME_DIR") && !core::environment("MESA_VK_DEVICE_SELECT") &&
             std::getenv(kVariable) == nullptr) {
    if (set_) setenv(kVariable, "1", 0);
  }
  ~QuietMesa() {
    if (set_) unsetenv(kVariable);
  }
  QuietMesa(const QuietMesa&) = delete;
  QuietMesa& operator=(const QuietMesa&) = delete;

 private:
  static constexpr const char* kVariable = "NODEVICE_SELECT";
  bool set_;
};

Adapters find(Accelerator accelerator) {
  const bool metal = accelerator == Accelerator::Metal;
  const bool as_metal = has_metal_limits(accelerator);
  Adapters found{{},
                 metal ? "Metal found no device"
                       : "Vulkan found no device; install its loader and the GPU's driver (apt: libvulkan1, "
                         "and mesa-vulkan-drivers or the vendor's)",
                 core::fork_generation()};
  (void)api();
  const QuietMesa quiet;
  // With no flag at all, wgpu would take its defaults, which may turn on validation layers.
  const InstanceExtras extras{.backends = metal ? kMetal : kVulkan, .flags = kDiscardLabels};
  const InstanceDescriptor descriptor{&extras};
  void* instance = api().create_instance(&descriptor);
  if (instance == nullptr) return found;
  std::vector<void*> handles(api().list_adapters(instance, nullptr, nullptr));
  if (!handles.empty()) api().list_adapters(instance, nullptr, handles.data());
  std::map<std::pair<U32, U32>, int> seen;
  for (void* handle : handles) {
    AdapterInfo info;
    if (api().adapter_info(handle, &info) != kSuccess) continue;
    Adapter adapter = describe(handle, info, seen[{info.vendor_id, info.device_id}]++, as_metal);
    api().free_adapter_info(info);
    if (adapter.exit_hangs_after_fork) core::skip_exit_handlers_after_fork();
    if (const char* lack = what_it_lacks(adapter)) {
      found.reason = fmt::format("{} lacks {}", adapter.info.name, lack);
    } else {
      found.usable.push_back(std::move(adapter));
    }
  }
  return found;
}

}  // namespace

// Like the instances, these last as long as the process.
const Adapters& adapters(Accelerator accelerator) {
  if (accelerator == Accelerator::Metal) {
    static const auto& metal = *new Adapters(find(accelerator));
    return metal;
  }
  static const auto& vulkan = *new Adapters(find(accelerator));
  return vulkan;
}

}  // namespace phalanx::backend::wgpu
