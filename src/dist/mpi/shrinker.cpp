#include "dist/mpi/shrinker.hpp"

#include <algorithm>

namespace phalanx::dist::mpi {

Shrinker::Survivors Shrinker::run(Seconds timeout) {
  tell_all(Join);
  const auto all_are_here = [&] {
    serve();
    return decision_ || missing().empty();
  };
  (void)link_.watch(all_are_here, [&] { return missing(); }, timeout, Link::Manner::Open);

  const auto present = [&] { return link_.others([&](int member) { return is_present(member); }); };
  while (!decision_) {
    const Members others = present();
    if (!is_quorum(others)) {
      tell_all(Withdraw);
      const Members late = missing();
      const auto lock = link_.endpoint().lock();
      for (const int member : late) link_.endpoint().suspect(link_.members()[member]);
      throw Breakdown(Breakdown::Cause::Late, late, timeout);
    }
    if (others.empty() || link_.rank() < others.front()) {
      lead(timeout);
    } else {
      await([&](int member) { return member == others.front(); }, timeout);
    }
  }
  return conclude(timeout);
}

void Shrinker::send(int member, Step step, std::uint64_t ballot, const Words& body) {
  link_.send(member, Message(link_.envelope(Kind::Ballot, ballot, step), body));
}

void Shrinker::tell_all(Step step, const Words& body) {
  link_.send_to_all(Message(link_.envelope(Kind::Ballot, 0, step), body));
}

void Shrinker::serve() {
  // Ends are noted first: a decision that evicts a member must be seen no later than the eviction.
  for (int member = 0; member < link_.size(); ++member) peers_[member].has_ended = link_.has_ended(member);
  for (int member = 0; member < link_.size(); ++member) {
    while (const auto message = link_.front(member, Kind::Ballot)) {
      link_.pop(member, Kind::Ballot);
      handle(member, *message);
    }
  }
}

void Shrinker::handle(int member, const Message& message) {
  Peer& peer = peers_[member];
  const auto step = static_cast<Step>(message.envelope().tag);
  const std::uint64_t ballot = message.envelope().number;
  peer.is_silent = false;
  peer.has_joined = step != Withdraw;
  if (step == Decided) {
    decision_ = message.words();
  } else if ((step == Prepare || step == Accept) && ballot < promised_) {
    send(member, Refuse, ballot, {static_cast<std::int64_t>(promised_)});
  } else if (step == Prepare) {
    promised_ = ballot;
    Words body = accepted_.value;
    body.push_back(static_cast<std::int64_t>(accepted_.ballot));
    send(member, Promise, ballot, body);
  } else if (step == Accept) {
    promised_ = ballot;
    accepted_ = {ballot, message.words()};
    send(member, Accepted, ballot);
  } else if (step != Join && step != Withdraw && ballot == ballot_) {
    if (step == Refuse) promised_ = std::max<std::uint64_t>(promised_, message.words().front());
    peer.reply = message;
  }
}

bool Shrinker::is_present(int member) const {
  return peers_[member].has_joined && !peers_[member].is_silent && !peers_[member].has_ended;
}

Members Shrinker::missing() const {
  return link_.others([&](int member) { return !is_present(member) && !peers_[member].has_ended; });
}

bool Shrinker::is_quorum(const Members& others) const {
  const auto lives = [&](int member) { return !peers_[member].has_ended; };
  return 2 * (std::ranges::count_if(others, lives) + 1) > std::ssize(link_.others(lives)) + 1;
}

void Shrinker::await(core::FunctionRef<bool(int)> is_awaited, Seconds timeout) {
  const auto awaited = [&] {
    return link_.others([&](int member) { return is_present(member) && is_awaited(member); });
  };
  const auto done = [&] {
    serve();
    return decision_ || awaited().empty();
  };
  while (true) {
    const Members silent = link_.watch(done, awaited, timeout, Link::Manner::Agreeing);
    if (silent.empty()) return;
    for (const int member : silent) peers_[member].is_silent = true;
  }
}

std::optional<Members> Shrinker::ask(Step request, Step consent, const Words& body, Seconds timeout) {
  const Members asked = link_.others([&](int member) { return is_present(member); });
  for (Peer& peer : peers_) peer.reply.reset();
  for (const int member : asked) send(member, request, ballot_, body);
  const auto consents = [&](int member) {
    return peers_[member].reply && peers_[member].reply->envelope().tag == consent;
  };
  await(
      [&](int member) {
        return promised_ == ballot_ && std::ranges::binary_search(asked, member) && !consents(member);
      },
      timeout);
  const Members consenting = link_.others(consents);
  if (decision_ || promised_ != ballot_ || !is_quorum(consenting)) return std::nullopt;
  return consenting;
}

void Shrinker::lead(Seconds timeout) {
  const auto size = static_cast<std::uint64_t>(link_.size());
  promised_ = ballot_ = (promised_ / size + 1) * size + link_.rank();
  const std::optional<Members> promisers = ask(Prepare, Promise, {}, timeout);
  if (!promisers) return;

  Proposal latest = accepted_;
  for (const int member : *promisers) {
    Words body = peers_[member].reply.value().words();
    const auto ballot = static_cast<std::uint64_t>(body.back());
    body.pop_back();
    if (ballot > latest.ballot) latest = {ballot, body};
  }
  if (latest.value.empty()) {
    const auto lock = link_.endpoint().lock();
    latest.value.push_back(static_cast<std::int64_t>(link_.endpoint().new_group_number()));
    // One that has joined since it would have been asked is in time too.
    for (int member = 0; member < link_.size(); ++member) {
      if (member == link_.rank() || is_present(member)) latest.value.push_back(member);
    }
  }
  accepted_ = {ballot_, latest.value};
  if (ask(Accept, Accepted, latest.value, timeout)) decision_ = latest.value;
}

Shrinker::Survivors Shrinker::conclude(Seconds timeout) {
  const Words& decision = decision_.value();
  const auto survives = [&](int member) {
    return std::binary_search(decision.begin() + 1, decision.end(), member);
  };
  // Each member repeats it, since it answers no more ballots and the one that told it may have died.
  tell_all(Decided, decision);
  Survivors survivors{static_cast<std::uint64_t>(decision.front()), {}};
  Words evicted;
  for (int member = 0; member < link_.size(); ++member) {
    if (survives(member)) {
      survivors.ranks.push_back(link_.members()[member]);
    } else {
      evicted.push_back(link_.members()[member]);
    }
  }
  {
    const auto lock = link_.endpoint().lock();
    link_.endpoint().evict(evicted);
  }
  if (!survives(link_.rank())) throw Breakdown(Breakdown::Cause::Evicted, {});
  link_.flush(link_.others([&](int member) { return is_present(member); }), timeout);
  return survivors;
}

}  // namespace phalanx::dist::mpi
