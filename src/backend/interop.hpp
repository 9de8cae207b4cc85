// What other libraries need to share a device's memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include <phalanx/device.hpp>

namespace phalanx::backend {

class Peers;

/// The vendor's own handle. Null is the default stream, in which other libraries work unless told otherwise.
using Stream = void*;

/// Of a GPU whose Handles are plain addresses, and whose work runs in a stream.
class Interop {
 public:
  /// Kernels and libraries count on every Handle being a multiple of this.
  static constexpr std::size_t kAlignment = 256;

  virtual ~Interop() = default;

  /// The one that runs all our work. Thread-safe.
  [[nodiscard]] virtual Stream stream() const = 0;
  /// The stream for which a DLPack consumer passes `number`. Throws ValueError. Thread-safe.
  [[nodiscard]] virtual Stream dlpack_stream(std::intptr_t number) const = 0;
  /// Whether `address` lies in memory of this device. Thread-safe.
  [[nodiscard]] virtual bool holds(const void* address) const = 0;

  /// Makes the later work of `next` wait for the work so far of `first`. The host does not wait.
  virtual void order(Stream first, Stream next) = 0;
  /// These wait for the work so far of our stream, and of every stream. Thread-safe.
  virtual void finish() const = 0;
  virtual void finish_all() const = 0;

  /// Null if it cannot reach the GPUs of other processes. Thread-safe.
  [[nodiscard]] virtual Peers* peers() { return nullptr; }
};

/// DLPack's code for an accelerator's memory.
[[nodiscard]] std::int32_t dlpack_type(Accelerator accelerator);
/// The accelerator that can use another library's memory of that code in place, if there is one.
[[nodiscard]] std::optional<Accelerator> dlpack_accelerator(std::int32_t type);

}  // namespace phalanx::backend
