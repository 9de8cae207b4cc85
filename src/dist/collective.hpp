// The steps that all collectives of arrays share.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "dist/communicator.hpp"
#include "dist/staging.hpp"

namespace phalanx::dist {

/// Runs `body(call, staging)` as the group's next collective, and gives the result that it reserved.
template <class Body>
Array run_collective(detail::Communicator& group, Verb verb, const Body& body) {
  std::optional<Array> result;
  group.run(verb, [&](Call& call) {
    Staging staging(call);
    body(call, staging);
    if (!call.has_failed()) result.emplace(staging.result());
  });
  return std::move(result).value();
}

/// Declares `arguments`, with the elements of the input after `lead` bytes if they can ride along. Otherwise
/// it evaluates and holds the input. Gives the place of those bytes.
inline std::span<std::byte> offer(Call& call, Staging& staging, const Arguments& arguments,
                                  std::size_t lead = 0) {
  const std::size_t bytes = arguments.bytes();
  const bool rides = call.rides_along(bytes);
  const auto payload = call.declare(arguments, lead + (rides ? bytes : 0));
  rides ? staging.copy_input(payload.subspan(lead)) : staging.hold_input();
  return payload.first(lead);
}

/// Whether the input that was offered rides along, and a small result is sure to fit. Then the first round
/// may start before that result is reserved.
inline bool may_post(const Call& call) {
  const Arguments& offered = call.header().arguments;
  return offered.has_room && call.rides_along(offered.bytes());
}

/// For a small result that is like the input but for its length along `axis`, which only the first round
/// tells. Loops repeat their lengths, so this reserves one of the `last` length while that round is under
/// way.
inline void guess_result(Call& call, Staging& staging, const Array& x, int axis, std::int64_t last) {
  if (!may_post(call) || x.size() == 0) return;
  const std::size_t step = x.nbytes() / static_cast<std::size_t>(x.shape()[axis]);
  if (std::cmp_greater(last, call.transport().eager_bytes() / step)) return;
  call.post();
  Shape shape = x.shape();
  shape[axis] = last;
  staging.reserve(x.dtype(), shape);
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
