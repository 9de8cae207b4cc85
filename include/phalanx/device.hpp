// Accelerators, devices, and the default device.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#pragma GCC visibility push(default)
namespace phalanx {

class MemoryGuard;

namespace detail {
struct [[gnu::visibility("hidden")]] Access;
}

enum class Accelerator : std::uint8_t { Cuda, Rocm, Vulkan, Metal, Cpu };

/// The lower-case name, such as "cuda".
[[nodiscard]] std::string to_string(Accelerator accelerator);

/// Ignores case and surrounding space. Throws a ValueError that lists the valid names.
[[nodiscard]] Accelerator parse_accelerator(std::string_view text);

/// The accelerators in this build, in the order of the enumeration. Starts no driver.
[[nodiscard]] std::vector<Accelerator> accelerators();

enum class DeviceKind : std::uint8_t { Discrete, Integrated, Software, Cpu };

/// The lower-case name, such as "discrete".
[[nodiscard]] std::string to_string(DeviceKind kind);

/// What one device has done in this process.
struct Counters {
  std::uint64_t kernels_launched = 0;
  std::uint64_t kernels_compiled = 0;  ///< A hit in the disk cache is not a compile.
};

/// Names one device that exists. Cheap to copy.
class Device {
 public:
  /// Takes "cpu", "cuda", "cuda:1", "cuda:discrete:1", or a list such as "cuda,cpu", which gives the first
  /// that passes a test kernel. Throws ValueError, InvalidDevice or NoAccelerator.
  Device(std::string_view text);
  Device(const char* text) : Device(std::string_view(text)) {}
  Device(const std::string& text) : Device(std::string_view(text)) {}

  [[nodiscard]] Accelerator accelerator() const { return accelerator_; }
  [[nodiscard]] int ordinal() const { return ordinal_; }
  [[nodiscard]] DeviceKind kind() const;
  /// The vendor's name for the hardware.
  [[nodiscard]] std::string name() const;
  [[nodiscard]] Counters counters() const;
  [[nodiscard]] MemoryGuard memory() const;

  friend auto operator<=>(const Device&, const Device&) = default;

 private:
  friend struct detail::Access;
  Device(Accelerator accelerator, int ordinal) : accelerator_(accelerator), ordinal_(ordinal) {}

  Accelerator accelerator_;
  int ordinal_;
};

/// Text such as "cuda:0" or "cpu:0", which parses back.
[[nodiscard]] std::string to_string(Device device);

/// Every device of every accelerator that starts.
[[nodiscard]] std::vector<Device> devices();

/// The innermost DeviceScope of this thread, else what was set, else PHALANX_DEVICE, else the first
/// hardware GPU that works, else the CPU.
[[nodiscard]] Device default_device();
void set_default_device(Device device);

/// Makes `device` the default of this thread while the object lives.
class DeviceScope {
 public:
  explicit DeviceScope(Device device);
  ~DeviceScope();
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;

 private:
  std::optional<Device> previous_;
};

}  // namespace phalanx
#pragma GCC visibility pop

template <>
struct std::hash<phalanx::Device> {
  std::size_t operator()(phalanx::Device device) const noexcept {
    return (static_cast<std::size_t>(device.ordinal()) << 8U) |
           static_cast<std::size_t>(device.accelerator());
  }
};
