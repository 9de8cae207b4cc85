// Compiled code, from the disk cache or from compiles that run side by side on threads of their own.
#pragma once

#include <functional>
#include <future>
#include <memory>

#include "backend/cuda_hip/compiler.hpp"

namespace phalanx::backend::cuda_hip {

/// Its device's lock guards it. Compiles may outlive it, and the exit of the process waits for them.
class Builds {
 public:
  /// `count` is called for each compile that is begun. Warms the compiler up, while the device starts.
  Builds(Compiler compiler, std::function<void()> count);

  /// Returns at once. The result's `get` throws CompileFailed. Dropping it never waits.
  [[nodiscard]] std::shared_future<Compiled> begin(const Unit& unit);

 private:
  struct Tools;

  std::shared_ptr<Tools> tools_;
  std::function<void()> count_;
};

}  // namespace phalanx::backend::cuda_hip
