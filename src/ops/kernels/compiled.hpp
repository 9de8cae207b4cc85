// What each device has compiled of one user's kernel.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <utility>
#include <variant>

#include "exec/context.hpp"

namespace phalanx::ops {

template <class Kernel, class Variant = std::monostate>
class Compiled {
 public:
  Compiled() = default;
  Compiled(const Compiled&) = delete;
  Compiled& operator=(const Compiled&) = delete;

  /// Takes the lock of each device.
  ~Compiled() {
    for (auto& [key, kernel] : kernels_) {
      // A static kernel may outlive its driver.
      if (core::is_exiting() && !key.first->traits.host_memory) {
        (void)kernel.release();
        continue;
      }
      const exec::Lock lock(key.first->mutex);
      kernel.reset();
    }
  }

  /// Calls `compile` unless an earlier call succeeded. The caller holds the device's lock.
  template <class Compile>
  Kernel& get(exec::Context& context, const Variant& variant, const Compile& compile) {
    std::unique_lock lock(mutex_);
    std::unique_ptr<Kernel>& kernel = kernels_[{&context, variant}];
    lock.unlock();
    if (!kernel) kernel = compile();
    return *kernel;
  }

 private:
  std::mutex mutex_;  ///< Guards the map. Each entry is its device's to guard.
  std::map<std::pair<exec::Context*, Variant>, std::unique_ptr<Kernel>> kernels_;
};

}  // namespace phalanx::ops
