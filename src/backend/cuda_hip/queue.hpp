// One started device, and the stream that orders all its work. Both last as long as the process.
#pragma once

#include <atomic>

#include "backend/cuda_hip/driver.hpp"

namespace phalanx::backend::cuda_hip {

/// Makes a device current for a while, and then gives the thread back as it was, since other libraries in the
/// process take their device from it.
class Current {
 public:
  ~Current();
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;

 private:
  friend class Queue;
  explicit Current(const Queue& queue);

  const Queue& queue_;
  int previous_ = 0;
};

/// Thread-safe.
class Queue {
 public:
  Queue(const Driver& driver, int ordinal);

  [[nodiscard]] const Driver& driver() const { return driver_; }
  [[nodiscard]] int ordinal() const { return ordinal_; }
  [[nodiscard]] void* stream() const { return stream_; }
  [[nodiscard]] int attribute(Attribute which) const { return driver_.attribute(ordinal_, which); }

  /// Every use of the device needs this. Throws InvalidState after fork, and DriverError once it is lost.
  [[nodiscard]] Current enter() const;

  /// Throws DriverError unless `status` is success. A fault in a kernel loses the device.
  void check(int status, const char* call) const;

  template <class Signature, class... Arguments>
  void call(const Function<Signature>& function, Arguments... arguments) const {
    check(function(arguments...), function.name);
  }

  /// Whether the work before `handle` is done, by the driver's query of streams or of events.
  [[nodiscard]] bool is_done(const Function<int(void*)>& query, void* handle) const;
  [[nodiscard]] bool is_idle() const { return is_done(driver_.stream_query, stream_); }

 private:
  friend class Current;

  const Driver& driver_;
  int ordinal_;
  void* context_ = nullptr;  ///< Null in HIP, whose contexts do not give the thread back.
  void* stream_ = nullptr;
  mutable std::atomic<int> fatal_status_{0};
  mutable std::atomic<const char*> fatal_call_{nullptr};
};

}  // namespace phalanx::backend::cuda_hip
