// Wins back what a driver rounds up, on a device with plain addresses and no virtual memory.
#pragma once

#include <cstddef>
#include <vector>

#include "memory/buffer.hpp"
#include "memory/heap.hpp"
#include "memory/spill.hpp"

namespace phalanx::memory {

/// Moves loose blocks out of wasteful allocations, and side by side into new ones, through the host. It stops
/// once `wanted` bytes are won, and does nothing if they cannot be. `blocks` are all that are on the device.
/// If the driver fails, or another process takes the memory meanwhile, some are left `lifted`.
void repack(Heap& heap, backend::Backend& backend, SpillArea& spill, const std::vector<Block*>& blocks,
            std::size_t wanted);

}  // namespace phalanx::memory
