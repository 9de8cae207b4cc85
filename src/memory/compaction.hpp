// Closes the holes between the blocks of an arena, so that whole pages come free.
#pragma once

#include <cstddef>
#include <vector>

#include "memory/arena.hpp"
#include "memory/buffer.hpp"
#include "memory/spill.hpp"

namespace phalanx::memory {

/// Slides loose blocks that are not large towards the start of the arena, until `wanted` bytes of pages are
/// spare, or none is worth moving. It takes no memory from the driver. `blocks` are all that are in the
/// arena. If this throws, one of them may be left `lifted`.
void compact(Arena& arena, backend::Backend& backend, SpillArea& spill, std::vector<Block*> blocks,
             std::size_t wanted);

}  // namespace phalanx::memory
