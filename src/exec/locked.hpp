// Runs work under a device's lock, and tries it again when a shortage of memory could be mended outside.
#pragma once

#include <optional>
#include <type_traits>
#include <utility>

#include "core/function_ref.hpp"
#include "exec/context.hpp"

namespace phalanx::exec {

/// Everything that may take device memory, or look at an array's elements, goes through here. `work` must be
/// safe to begin again after BudgetExceeded or OutOfMemory, since the user's callbacks run with no lock held.
/// If it is `cancellable`, Ctrl-C may end it as well, as for core::run_cancellably.
///
/// Work on a GPU may run some on the CPU, but not the reverse. That inner work calls no callbacks.
void run_locked(Context& context, core::FunctionRef<void()> work, bool cancellable = false);

template <class Work>
auto locked(Context& context, const Work& work) {
  if constexpr (std::is_void_v<decltype(work())>) {
    run_locked(context, work);
  } else {
    std::optional<decltype(work())> result;
    run_locked(context, [&] { result.emplace(work()); });
    return std::move(*result);
  }
}

template <class Work>
void locked_cancellably(Context& context, const Work& work) {
  run_locked(context, work, true);
}

}  // namespace phalanx::exec
