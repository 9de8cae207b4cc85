// One started device, and the stream that orders all its work. Both last as long as the process.
#pragma once

#include <atomic>
#include <mutex>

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

/// While it lives, the work that this thread gives a queue goes to another stream, to be captured.
class Diversion {
 public:
  Diversion(const Queue& queue, void* stream);
  ~Diversion();
  Diversion(const Diversion&) = delete;
  Diversion& operator=(const Diversion&) = delete;

 private:
  friend class Queue;

  const Queue& queue_;
  void* stream_;
  std::scoped_lock<std::mutex> lock_;
};

/// Thread-safe.
class Queue {
 public:
  Queue(const Driver& driver, int ordinal);

  [[nodiscard]] const Driver& driver() const { return driver_; }
  [[nodiscard]] int ordinal() const { return ordinal_; }
  /// Where this thread's work goes: the main stream, unless it is diverted.
  [[nodiscard]] void* stream() const;
  [[nodiscard]] void* main_stream() const { return stream_; }
  [[nodiscard]] bool is_diverted() const { return stream() != stream_; }
  [[nodiscard]] int attribute(Attribute which) const { return driver_.attribute(ordinal_, which); }

  /// Every use of the device needs this. Throws InvalidState if the driver is gone, and DriverError once the
  /// device is lost.
  [[nodiscard]] Current enter() const;

  /// Throws DriverError unless `status` is success. A fault in a kernel loses the device.
  void check(int status, const char* call) const;

  template <class Signature, class... Arguments>
  void call(const Function<Signature>& function, Arguments... arguments) const {
    check(function(arguments...), function.name);
  }

  /// As `call`, but false if there is no memory for it.
  template <class Signature, class... Arguments>
  [[nodiscard]] bool fits(const Function<Signature>& function, Arguments... arguments) const {
    const int status = function(arguments...);
    status == kOutOfMemory ? driver_.forget_failure() : check(status, function.name);
    return status == 0;
  }

  /// Another stream, which does not wait for the default one.
  [[nodiscard]] void* create_stream() const;
  /// Waits for every stream of the device, also those of other libraries.
  void synchronize_all() const;

  /// Whether the work before `handle` is done, by the driver's query of streams or of events.
  [[nodiscard]] bool is_done(const Function<int(void*)>& query, void* handle) const;
  [[nodiscard]] bool is_idle() const { return is_done(driver_.stream_query, stream_); }

 private:
  friend class Current;
  friend class Diversion;

  const Driver& driver_;
  int ordinal_;
  void* context_ = nullptr;  ///< Null in HIP, whose contexts do not give the thread back.
  void* stream_ = nullptr;
  /// Held during a capture, which a wait for the whole device would spoil.
  mutable std::mutex capture_mutex_;
  mutable std::atomic<int> fatal_status_{0};
  mutable std::atomic<const char*> fatal_call_{nullptr};
};

}  // namespace phalanx::backend::cuda_hip
