// State of one thread that owns memory.
#pragma once

#include <utility>

namespace phalanx::core {

/// Each thread's own `T`; there is one for each type. A plain `thread_local` is destroyed before exit
/// handlers run, and before the caller's older `thread_local` objects. Those may call us, and here get a new
/// `T`, which is never freed.
template <class T>
class PerThread {
 public:
  /// Null if this thread has none.
  [[nodiscard]] static T* find() noexcept { return value; }

  [[nodiscard]] static T& get() {
    if (value == nullptr) {
      thread_local const Keeper keeper;
      value = new T;
    }
    return *value;
  }

 private:
  struct Keeper {
    Keeper() = default;
    ~Keeper() { delete std::exchange(value, nullptr); }
    Keeper(const Keeper&) = delete;
    Keeper& operator=(const Keeper&) = delete;
  };

  static constinit inline thread_local T* value = nullptr;
};

}  // namespace phalanx::core
