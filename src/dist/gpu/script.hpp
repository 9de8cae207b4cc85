// A coroutine that stops to say what it needs next.
#pragma once

#include <coroutine>
#include <optional>
#include <utility>

namespace phalanx::dist::gpu {

/// It starts at the first `resume`.
template <class Need>
class Script {
 public:
  // NOLINTNEXTLINE(readability-identifier-naming): the language asks for this name
  struct promise_type {
    Script get_return_object() { return Script(Handle::from_promise(*this)); }
    std::suspend_always initial_suspend() noexcept { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    std::suspend_always yield_value(Need next) {
      need = next;
      return {};
    }
    void return_void() {}
    void unhandled_exception() { throw; }

    std::optional<Need> need;
  };

  Script(Script&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  Script& operator=(Script&&) = delete;
  ~Script() {
    if (handle_) handle_.destroy();
  }

  /// Runs it up to its next need, or gives nothing if it has ended. Throws what it throws.
  [[nodiscard]] std::optional<Need> resume() {
    handle_.resume();
    return std::exchange(handle_.promise().need, std::nullopt);
  }

 private:
  using Handle = std::coroutine_handle<promise_type>;

  explicit Script(Handle handle) : handle_(handle) {}

  Handle handle_;
};

}  // namespace phalanx::dist::gpu
