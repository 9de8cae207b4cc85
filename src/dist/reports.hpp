// Puts what went wrong between ranks into errors that people can act on.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>

#include <phalanx/dist.hpp>

#include "dist/header.hpp"
#include "dist/transport.hpp"

namespace phalanx::dist {

/// Names a call in messages, as in "all_reduce_sum #41".
[[nodiscard]] std::string label(const Header& header);

/// What a rank passed, or nothing if the call takes no array.
[[nodiscard]] std::string describe(const Header& header);
/// A call between two ranks, which has at least one half.
[[nodiscard]] std::string describe(std::optional<Half> send, std::optional<Half> receive);

/// `own` is this rank's header. `messages` and `passed` hold every rank's.
[[nodiscard]] CollectiveMismatch mismatch_error(const Header& own, std::span<const Message> messages,
                                                const std::map<int, std::string>& passed);
[[nodiscard]] CollectiveMismatch standoff_error(Verb verb, const std::map<int, std::string>& calls);

[[nodiscard]] RemoteFailure remote_failure(const std::string& where, const std::string& phase,
                                           const std::map<int, std::string>& failures);
[[nodiscard]] RemoteFailure phase_failure(const std::string& name,
                                          const std::map<int, std::string>& failures);

/// Throws PeerFailed, Timeout or Evicted, with a message that starts with `where`.
[[noreturn]] void throw_breakdown(const std::string& where, const Breakdown& breakdown);

}  // namespace phalanx::dist
