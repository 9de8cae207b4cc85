// The steps that all collectives of arrays share.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include "dist/communicator.hpp"
#include "dist/staging.hpp"

namespace phalanx::dist {

/// Runs `body(call, staging)` as the group's next collective, and gives the result that it reserved. Its
/// first attempt fills `staging`, so that holds a value once a round has passed.
template <class Body>
Array run_collective(detail::Communicator& group, Verb verb, const Body& body) {
  std::optional<Array> result;
  group.run(verb, [&](Call& call) {
    std::optional<Staging> staging;
    body(call, staging);
    if (!call.has_failed()) result.emplace(staging.value().take_result());
  });
  return std::move(result).value();
}

/// Declares `arguments`, with the elements of the input after `lead` bytes if they can ride along. Otherwise
/// it evaluates and holds the input. Gives the place of those bytes.
inline std::span<std::byte> offer(Call& call, Staging& staging, Arguments& arguments, std::size_t lead = 0) {
  const std::size_t bytes = arguments.bytes();
  const bool rides = call.rides_along(bytes);
  const auto payload = call.declare(arguments, lead + (rides ? bytes : 0));
  rides ? staging.copy_input(payload.subspan(lead)) : staging.hold_input();
  arguments.has_room = staging.has_room();
  call.declare(arguments, payload.size());
  return payload.first(lead);
}

/// Whether the first round said that a small result fits on every rank.
inline bool all_have_room(std::span<const Message> messages) {
  return std::ranges::all_of(messages, [](const Message& m) { return m.header.arguments.has_room; });
}

/// Every rank's, or none if one of them has none.
inline std::vector<Site> sites_of(std::span<const Message> messages) {
  std::vector<Site> sites;
  for (const Message& message : messages) {
    if (message.header.arguments.site == nullptr) return {};
    sites.push_back(*message.header.arguments.site);
  }
  return sites;
}

}  // namespace phalanx::dist
