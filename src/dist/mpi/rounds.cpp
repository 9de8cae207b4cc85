// A uniform round goes on after the messages. Each member tells member 0 that it has them all, and member 0
// passes once all have. Then the verdict goes up the ranks: each member waits until every lower one has
// spoken or is absent, takes the verdict of the highest that spoke, and tells all higher ones.
//
// Take the lowest member that nobody counts as absent. All above it hear it, so each of their verdicts is a
// copy of its own. Hence all members agree, but for those that died or were found late.
#include "dist/mpi/rounds.hpp"

#include <algorithm>

namespace phalanx::dist::mpi {
namespace {

using Manner = Link::Manner;

/// The tag of a message in the lane of verdicts.
enum Say : std::uint8_t { HasAll, Pass, Fail, Abstain };

/// Drops what comes late from a member that an earlier round went on without.
std::optional<Message> current(Link& link, int member, Kind lane) {
  std::optional<Message> message;
  while ((message = link.front(member, lane)) && message->envelope().number < link.round())
    link.pop(member, lane);
  return message;
}

void await_all(Link& link, Kind lane, const Patience& patience) {
  int next = 0;
  const auto ready = [&] {
    while (next < link.size() && (next == link.rank() || current(link, next, lane))) ++next;
    return next == link.size();
  };
  const auto missing = [&] { return link.others([&](int member) { return !current(link, member, lane); }); };
  link.await(ready, missing, patience, Manner::Collective);
}

Message say(const Link& link, Say what, const Words& body = {}) {
  return {link.envelope(Kind::Verdict, link.round(), what), body};
}

void tell_higher(Link& link, const Message& verdict) {
  for (int member = link.rank() + 1; member < link.size(); ++member) link.send(member, verdict);
}

/// `late` gets the members that this one gave up on.
Message hear_lower(Link& link, const Patience& patience, Members& late) {
  Members awaited = link.others([&](int member) { return member < link.rank(); });
  std::map<int, Message> verdicts;
  const auto go_on_without = [&](int member, const Breakdown& why) {
    if (member == 0) verdicts.emplace(0, say(link, Fail, encode(why)));
    if (why.cause == Breakdown::Cause::Late) late.push_back(member);
  };
  const auto is_settled = [&](int member) {
    const std::optional<Breakdown> absence = link.absence(member);
    if (const auto verdict = current(link, member, Kind::Verdict)) {
      if (verdict->envelope().tag != Abstain) verdicts.emplace(member, *verdict);
      return true;
    }
    if (absence) go_on_without(member, *absence);
    return absence.has_value();
  };
  const auto done = [&] {
    const bool abandoned = link.is_abandoned(patience);
    std::erase_if(awaited, is_settled);
    if (awaited.empty() || !abandoned) return awaited.empty();
    tell_higher(link, say(link, Abstain));
    throw Abandoned();
  };
  while (!awaited.empty()) {
    const Members silent = link.watch(done, [&] { return awaited; }, patience.timeout(), Manner::Agreeing);
    for (const int member : silent) {
      go_on_without(member, {Breakdown::Cause::Late, silent, patience.timeout()});
      std::erase(awaited, member);
    }
  }
  return verdicts.rbegin()->second;
}

/// Returns if the round passes, with the members that are not worth waiting for.
Members agree(Link& link, const Patience& patience) {
  Members late;
  if (link.rank() == 0) {
    await_all(link, Kind::Verdict, patience);
    tell_higher(link, say(link, Pass));
    return late;
  }
  link.send(0, say(link, HasAll));
  const Message verdict = hear_lower(link, patience, late);
  tell_higher(link, verdict);
  if (verdict.envelope().tag == Fail) link.fail(decode_breakdown(verdict.words()));
  return late;
}

}  // namespace

std::vector<Message> run_round(Link& link, std::span<const std::byte> own, Transport::Outcome outcome,
                               const Patience& patience) {
  const Message sent(link.envelope(Kind::Round, link.round(), static_cast<int>(outcome)), own);
  link.send_to_all(sent);
  await_all(link, Kind::Round, patience);
  std::vector<Message> messages;
  messages.reserve(link.size());
  for (int member = 0; member < link.size(); ++member) {
    messages.push_back(member == link.rank() ? sent : link.front(member, Kind::Round).value());
    if (member != link.rank()) link.pop(member, Kind::Round);
  }
  // Members whose calls differ may ask for different outcomes, and those that want no verdict give none.
  const bool is_uniform = std::ranges::all_of(messages, [](const Message& message) {
    return message.envelope().tag == static_cast<int>(Transport::Outcome::Uniform);
  });
  const Members late = is_uniform ? agree(link, patience) : Members{};
  link.pass_round();
  link.flush(link.others([&](int member) { return std::ranges::count(late, member) == 0; }),
             patience.timeout());
  return messages;
}

}  // namespace phalanx::dist::mpi
