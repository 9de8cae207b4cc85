// Moves large data between all members, a chunk at a time.
#pragma once

#include "dist/mpi/link.hpp"

namespace phalanx::dist::mpi {

/// As the functions of Transport with these names.
void reduce(Link& link, const Combiner& combine, const Piece& in, const Piece& out,
            std::span<const std::size_t> bounds, const Patience& patience);
void gather(Link& link, const Piece& own, std::span<const Piece> from, const Patience& patience);
void all_to_all(Link& link, std::span<const Piece> to, std::span<const Piece> from, const Patience& patience);

}  // namespace phalanx::dist::mpi
