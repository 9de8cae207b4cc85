// One started wgpu device: its errors, its objects, and how far its work has come.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "backend/loss.hpp"
#include "backend/wgpu/adapters.hpp"

namespace phalanx::backend::wgpu {

/// Gives up our reference. wgpu keeps an object while work uses it.
struct Release {
  void (*function)(void*) = nullptr;
  unsigned generation = core::fork_generation();

  void operator()(void* object) const noexcept {
    if (!is_gone(generation)) function(object);
  }
};
using Object = std::unique_ptr<void, Release>;

/// wgpu aborts the process if it is given an object that failed, so each call that can fail is followed by
/// `take_error` or `check`. Thread-safe. It lasts as long as the process.
class Connection {
 public:
  /// Throws DriverError.
  Connection(Device device, const Adapter& adapter);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  /// Throws InvalidState if the driver is gone, and DriverError if the device is lost.
  void check_usable() const;
  /// This thread's first error since its last call.
  [[nodiscard]] std::optional<std::string> take_error();
  /// Throws DriverError if there was one.
  void check(const char* call);
  /// Work that was reported as started will not be done, so nothing on the device can be trusted.
  [[noreturn]] void lose(const char* call, const std::string& cause);

  /// Null if the device is full.
  [[nodiscard]] Object try_buffer(std::uint64_t usage, std::size_t bytes);
  /// Throws OutOfMemory instead.
  [[nodiscard]] Object buffer(std::uint64_t usage, std::size_t bytes);

  /// Submits what `encoder` holds, after the writes to the queue so far. If wgpu refuses, gives the reason.
  [[nodiscard]] std::optional<std::string> try_submit(const Object& encoder);
  /// Likewise, but a refusal loses the device.
  void submit(const Object& encoder);
  /// The submissions so far.
  [[nodiscard]] std::uint64_t submitted() const { return submitted_; }
  /// Whether the first `submissions` have finished.
  [[nodiscard]] bool is_done(std::uint64_t submissions);
  /// Waits for them. Ctrl-C ends that where work may be cancelled.
  void wait(std::uint64_t submissions);
  /// Makes a request of an idle device, and lets wgpu answer it on this thread.
  void poll_after(const std::function<void()>& request);
  /// The process is exiting, and the driver's threads must not meet its destructors. Waits a while for the
  /// work so far.
  void settle_for_exit() noexcept;

  const Device device;
  const Adapter& adapter;
  void* handle = nullptr;
  void* queue = nullptr;

 private:
  struct Failure {
    int code;
    std::string call;
    std::string cause;
  };

  void note_loss(Failure failure);

  std::string driver_;
  unsigned generation_;
  std::mutex progress_;  ///< Keeps a poll from meeting a submission.
  std::atomic<std::uint64_t> submitted_{0};
  std::atomic<std::uint64_t> finished_{0};
  mutable std::mutex reports_;  ///< Guards what follows, which callbacks write.
  std::optional<Failure> loss_;
};

}  // namespace phalanx::backend::wgpu
