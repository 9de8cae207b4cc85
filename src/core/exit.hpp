// Work that has to come before the destructors of other libraries.
#pragma once

#include <functional>

namespace phalanx::core {

/// Calls `function` once when the process exits. On Linux, if the main thread loaded this library and is the
/// one that exits, that is before all exit handlers, even those that are registered later. Thread-safe.
void before_exit(std::function<void()> function);

}  // namespace phalanx::core
