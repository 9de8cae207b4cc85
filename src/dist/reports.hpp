// Puts what went wrong between ranks into errors that people can act on.
#pragma once

#include <map>
#include <span>
#include <string>

#include <phalanx/dist.hpp>

#include "dist/header.hpp"
#include "dist/transport.hpp"

namespace phalanx::dist {

/// Names a call in messages, as in "all_reduce_sum #41".
[[nodiscard]] std::string label(const Header& header);

/// `own` is this rank's header, and `messages` holds every rank's.
[[nodiscard]] CollectiveMismatch mismatch_error(const Header& own, std::span<const Message> messages);

[[nodiscard]] RemoteFailure remote_failure(const Header& own, const std::map<int, std::string>& failures);

/// Throws PeerFailed or Timeout, with a message that starts with `where`.
[[noreturn]] void throw_breakdown(const std::string& where, const Breakdown& breakdown);

}  // namespace phalanx::dist
