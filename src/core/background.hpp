// Threads that do work ahead of its need.
#pragma once

#include <functional>

namespace phalanx::core {

/// Has `job`, which must not throw, run on one of as many threads as there are cores. It is dropped if the
/// process exits first, and may wait for good if the system refuses threads. So whoever needs its result must
/// be able to do without it. `fork` and the exit wait for those that run. Thread-safe.
void offer_to_background(std::function<void()> job);

}  // namespace phalanx::core
