// Compiled code, from the disk cache or from compiles that run side by side on threads of their own.
#pragma once

#include <functional>
#include <future>
#include <memory>
#include <optional>

#include <phalanx/errors.hpp>

#include "backend/cuda_hip/compiler.hpp"

namespace phalanx::backend::cuda_hip {

/// Code that is there, or on its way. Dropping it never waits.
struct Build {
  std::shared_future<Compiled> result;
  std::optional<Unit> cached;  ///< What it was made from, if it comes from the disk cache.
};

/// Its device's lock guards it. Compiles may outlive it, and the exit of the process waits for them.
class Builds {
 public:
  /// `count` is called for each compile that is begun. Warms the compiler up, while the device starts.
  Builds(Compiler compiler, std::function<void()> count);

  /// Returns at once.
  [[nodiscard]] Build begin(Unit unit);

  /// Waits for the code, and returns what `load` makes of it. If that throws CompileFailed for code from the
  /// cache, it is compiled again, for `load` and for the cache. Throws CompileFailed.
  template <class Load>
  [[nodiscard]] auto finish(const Build& build, Load load) {
    try {
      return load(awaited(build.result));
    } catch (const CompileFailed&) {
      if (!build.cached) throw;
    }
    return load(awaited(compile(*build.cached)));
  }

 private:
  struct Tools;

  [[nodiscard]] std::shared_future<Compiled> compile(Unit unit);
  [[nodiscard]] static const Compiled& awaited(const std::shared_future<Compiled>& result);

  std::shared_ptr<Tools> tools_;
  std::function<void()> count_;
};

}  // namespace phalanx::backend::cuda_hip
