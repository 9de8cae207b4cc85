// What PHALANX_TRACE records. All of it is thread-safe, and does nothing while tracing is off.
#pragma once

#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <phalanx/device.hpp>

namespace phalanx::core::trace {

using Clock = std::chrono::steady_clock;

/// A Launch is the host's part in work that a device times by itself.
enum class Kind : std::uint8_t { Kernel, Compile, Copy, Replay, Collective, Launch };

/// The variable is read at the first call.
[[nodiscard]] bool enabled() noexcept;

/// Something that took time.
struct Slice {
  Kind kind;
  std::string name;  ///< Any bytes.
  std::optional<Device> device;
  std::size_t bytes = 0;  ///< Not shown if 0.
  bool failed = false;
  Clock::time_point begin;
  Clock::time_point end;
};

/// Shows `slice` on the track of that name, or without one, on the calling thread's.
void write(const Slice& slice, std::string_view track = {}) noexcept;

struct Memory {
  std::size_t used = 0;
  std::size_t reserved = 0;
  std::size_t spilled = 0;
  std::size_t budget = 0;

  bool operator==(const Memory&) const = default;
};

/// Moves the device's counters, if they differ from the last ones.
void count_memory(Device device, const Memory& memory) noexcept;

/// Shows its own lifetime on the calling thread's track, as failed if an exception ends it.
class Span {
 public:
  /// `name` is text, or a function that gives it and is called only while tracing is on.
  template <class Name>
  Span(Kind kind, const Name& name, std::optional<Device> device = {}, std::size_t bytes = 0) {
    if (!enabled()) return;
    if constexpr (std::invocable<const Name&>) {
      start(kind, name(), device, bytes);
    } else {
      start(kind, name, device, bytes);
    }
  }
  ~Span() {
    if (slice_) finish();
  }
  Span(const Span&) = delete;
  Span& operator=(const Span&) = delete;

  /// What will be shown, which may still be changed. Null while tracing is off.
  [[nodiscard]] Slice* slice() const { return slice_.get(); }
  /// Whether an exception is ending it.
  [[nodiscard]] bool is_failing() const;

 private:
  void start(Kind kind, std::string_view name, std::optional<Device> device, std::size_t bytes);
  void finish() noexcept;

  std::unique_ptr<Slice> slice_;
  int exceptions_ = 0;
};

}  // namespace phalanx::core::trace
