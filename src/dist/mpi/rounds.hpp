// Rounds, in which each member sends one message to all.
#pragma once

#include <vector>

#include "dist/mpi/link.hpp"

namespace phalanx::dist::mpi {

/// As `Transport::exchange`. Gives the message of each member.
[[nodiscard]] std::vector<Message> run_round(Link& link, std::span<const std::byte> own,
                                             Transport::Outcome outcome, const Patience& patience);

}  // namespace phalanx::dist::mpi
