// Moves large data through the slots of a group, a chunk in each round.
#pragma once

#include <cstddef>
#include <span>

#include "dist/shm/circle.hpp"
#include "dist/shm/direct_reads.hpp"

namespace phalanx::dist::shm {

// As those of Transport.
void reduce(Circle& circle, const Combiner& combine, const Piece& in, const Piece& out,
            std::span<const std::size_t> bounds, const Patience& patience);
void gather(Circle& circle, DirectReads& reads, const Piece& own, std::span<const Piece> from,
            const Patience& patience);
void all_to_all(Circle& circle, DirectReads& reads, std::span<const Piece> to, std::span<const Piece> from,
                std::size_t longest, const Patience& patience);

}  // namespace phalanx::dist::shm
