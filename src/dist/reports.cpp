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

/// Empty for a call that takes no array.
std::string describe(const Arguments& arguments) {
  std::string text;
  if (arguments.dtype) text = to_string(*arguments.dtype) + " " + to_string(arguments.shape);
  if (arguments.root) text += fmt::format("{}root {}", text.empty() ? "" : " and ", *arguments.root);
  if (arguments.uneven_axis) text += fmt::format(" and axis {}", *arguments.uneven_axis);
  return text;
}

}  // namespace

std::string label(const Header& header) {
  return fmt::format("{} #{}", to_string(header.operation), header.sequence);
}

CollectiveMismatch mismatch_error(const Header& own, std::span<const Message> messages) {
  const bool same_call =
      std::ranges::all_of(messages, [&](const Message& m) { return label(m.header) == label(own); });
  std::map<int, std::string> calls;
  std::map<int, std::string> deeds;
  for (int rank = 0; const Message& message : messages) {
    const Header& header = message.header;
    const std::string passed = describe(header.arguments);
    const std::string name = header.sequence == own.sequence ? to_string(header.operation) : label(header);
    calls[rank] = passed.empty() ? name : fmt::format("{} with {}", name, passed);
    deeds[rank] = same_call ? "passed " + passed : "called " + calls[rank];
    ++rank;
  }
  return {fmt::format("{}: {}", label(own), fmt::join(clauses(deeds), ", ")), std::move(calls)};
}

RemoteFailure remote_failure(const Header& own, const std::map<int, std::string>& failures) {
  std::map<int, std::string> deeds;
  for (const auto& [rank, reason] : failures) deeds[rank] = "failed: " + reason;
  return {fmt::format("{}: {}", label(own), fmt::join(clauses(deeds), "; ")), to_string(own.operation),
          failures};
}

void throw_breakdown(const std::string& where, const Breakdown& breakdown) {
  const std::string who = fmt::format("{}: {}", where, name_ranks(breakdown.ranks));
  if (breakdown.cause == Breakdown::Cause::Late) {
    throw Timeout(
        fmt::format("{} did not arrive within {:g} s; raise the group's timeout if the work takes longer",
                    who, breakdown.waited.count()),
        breakdown.ranks);
  }
  const bool left = breakdown.cause == Breakdown::Cause::Left;
  throw PeerFailed(who + (left ? " left the group when a call was interrupted" : " exited or died"),
                   breakdown.ranks);
}

}  // namespace phalanx::dist
