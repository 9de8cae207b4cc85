#include "dist/reports.hpp"

#include <algorithm>
#include <tuple>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace phalanx::dist {
namespace {

/// "rank 2", or "ranks 0, 1 and 3".
std::string name_ranks(std::span<const int> ranks) {
  if (ranks.size() == 1) return fmt::format("rank {}", ranks.front());
  return fmt::format("ranks {} and {}", fmt::join(ranks.first(ranks.size() - 1), ", "), ranks.back());
}

/// Says each text once, after the ranks that it is true of. The odd ones out come first.
std::vector<std::string> clauses(const std::map<int, std::string>& texts) {
  std::map<std::string, std::vector<int>> ranks_of;
  for (const auto& [rank, text] : texts) ranks_of[text].push_back(rank);
  std::vector<std::pair<std::string, std::vector<int>>> parties(ranks_of.begin(), ranks_of.end());
  std::ranges::sort(parties, {},
                    [](const auto& party) { return std::tuple(party.second.size(), party.second[0]); });

  std::vector<std::string> result;
  result.reserve(parties.size());
  for (const auto& [text, ranks] : parties) result.push_back(name_ranks(ranks) + " " + text);
  return result;
}

std::string describe_half(const char* name, const char* preposition, Half half) {
  return fmt::format("{} {} rank {} with tag {}", name, preposition, half.peer, half.tag);
}

}  // namespace

std::string describe(const Header& header) {
  const Arguments& arguments = header.arguments;
  std::vector<std::string> parts;
  if (arguments.dtype) parts.push_back(to_string(*arguments.dtype) + " " + to_string(arguments.own_shape()));
  if (header.verb == Verb::AllReduce) parts.push_back(to_string(arguments.reduction));
  if (operation_of(header.verb) == CommunicationOperation::SendReceive) {
    parts.push_back(fmt::format("peer {}", arguments.root.value()));
  } else if (arguments.root) {
    parts.push_back(fmt::format("root {}", *arguments.root));
  }
  if (arguments.axis) parts.push_back(fmt::format("axis {}", *arguments.axis));
  return fmt::format("{}", fmt::join(parts, " and "));
}

std::string describe(std::optional<Half> send, std::optional<Half> receive) {
  if (!send) return describe_half("receive", "from", receive.value());
  const std::string sending = describe_half("send", "to", *send);
  return receive ? sending + " and " + describe_half("receive", "from", *receive) : sending;
}

std::string label(const Header& header) {
  return fmt::format("{} #{}", name_of(header.verb), header.sequence);
}

CollectiveMismatch mismatch_error(const Header& own, std::span<const Message> messages,
                                  const std::map<int, std::string>& passed) {
  const bool same_call =
      std::ranges::all_of(messages, [&](const Message& m) { return m.header.verb == own.verb; });
  std::map<int, std::string> calls;
  std::map<int, std::string> deeds;
  for (const auto& [rank, text] : passed) {
    const char* name = name_of(messages[rank].header.verb);
    calls[rank] = text.empty() ? name : fmt::format("{} with {}", name, text);
    deeds[rank] = same_call ? "passed " + text : "called " + calls[rank];
  }
  return {fmt::format("{}: {}", label(own), fmt::join(clauses(deeds), ", ")), std::move(calls)};
}

CollectiveMismatch standoff_error(Verb verb, const std::map<int, std::string>& calls) {
  std::map<int, std::string> deeds;
  for (const auto& [rank, call] : calls) deeds[rank] = "waits in a " + call;
  return {fmt::format("{}: these can never match: {}", name_of(verb), fmt::join(clauses(deeds), "; ")),
          calls};
}

RemoteFailure remote_failure(const std::string& where, const std::string& phase,
                             const std::map<int, std::string>& failures) {
  std::map<int, std::string> deeds;
  for (const auto& [rank, reason] : failures) deeds[rank] = "failed: " + reason;
  return {fmt::format("{}: {}", where, fmt::join(clauses(deeds), "; ")), phase, failures};
}

RemoteFailure phase_failure(const std::string& name, const std::map<int, std::string>& failures) {
  return remote_failure(fmt::format("phase '{}'", name), name, failures);
}

void throw_breakdown(const std::string& where, const Breakdown& breakdown) {
  using enum Breakdown::Cause;
  if (breakdown.cause == Evicted) {
    throw dist::Evicted(where +
                        ": the other ranks shrank a group without this one, which is now out of the job");
  }
  const std::string who = fmt::format("{}: {}", where, name_ranks(breakdown.ranks));
  if (breakdown.cause == Late) {
    throw Timeout(
        fmt::format("{} did not arrive within {:g} s; raise the group's timeout if the work takes longer",
                    who, breakdown.waited.count()),
        breakdown.ranks);
  }
  const char* deed = breakdown.ranks.size() == 1 ? " exited, died, was evicted or dropped the group"
                                                 : " exited, died, were evicted or dropped the group";
  if (breakdown.cause == Left) deed = " left the group when a call was interrupted";
  if (breakdown.cause == Shrinking) deed = " left the group to shrink it; call shrink to stay with it";
  throw PeerFailed(who + deed, breakdown.ranks);
}

}  // namespace phalanx::dist
