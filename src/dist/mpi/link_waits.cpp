// How a member waits, and whom it blames.
#include <algorithm>
#include <utility>

#include "core/interrupt.hpp"
#include "dist/mpi/link.hpp"

namespace phalanx::dist::mpi {
namespace {

using namespace std::chrono_literals;
using Cause = Breakdown::Cause;

constexpr Seconds kInterruptPeriod = 20ms;
constexpr Seconds kLongestGrace = 2s;
/// A longer gap between two polls means that this process was itself stopped.
constexpr Seconds kLongestGap = 500ms;

bool holds(const Members& members, int member) { return std::ranges::find(members, member) != members.end(); }

std::optional<Cause> cause_of_absence(bool has_ended, const Inbox& inbox) {
  if (has_ended) return Cause::Ended;
  if (inbox.has_left) return Cause::Left;
  if (inbox.is_shrinking) return Cause::Shrinking;
  return std::nullopt;
}

}  // namespace

/// What was known at one moment. All that the members sent before it has been queued by then.
struct Link::Troubles {
  std::optional<Breakdown> reported;
  std::optional<Breakdown> reported_later;  ///< By a member that had passed the open round.
  std::map<Cause, Members> absent;

  [[nodiscard]] bool any() const { return reported || reported_later || !absent.empty(); }

  [[nodiscard]] std::optional<Breakdown> ending_a_wait_for(const Members& awaited) const {
    if (reported) return reported;
    const auto is_awaited = [&](int member) { return holds(awaited, member); };
    if (reported_later && reported_later->cause == Cause::Late &&
        std::ranges::any_of(reported_later->ranks, is_awaited)) {
      return reported_later;
    }
    for (const auto& [cause, members] : absent) {
      Members named;
      std::ranges::copy_if(members, std::back_inserter(named), is_awaited);
      if (!named.empty()) return reported_later.value_or(Breakdown(cause, named));
    }
    return std::nullopt;
  }
};

Link::Troubles Link::troubles(Manner manner) const {
  const auto lock = endpoint_.lock();
  Troubles found;
  for (int member = 0; member < size(); ++member) {
    const Inbox& inbox = *inboxes_[member];
    if (inbox.report) {
      const bool is_later = manner == Manner::Collective && inbox.passed.in(epoch_) >= round();
      auto& place = is_later ? found.reported_later : found.reported;
      if (!place) place = inbox.report;
    }
    if (const auto cause = cause_of_absence(endpoint_.has_ended(members_[member]), inbox))
      found.absent[*cause].push_back(member);
  }
  return found;
}

bool Link::poll(Manner manner) {
  const auto lock = endpoint_.lock();
  const bool moved = endpoint_.poll();
  if (endpoint_.is_evicted()) throw Breakdown(Cause::Evicted, {});
  if (manner >= Manner::Open && std::exchange(channel_->has_probes, false)) {
    for (int member = 0; member < size(); ++member) {
      if (const std::uint64_t probe = std::exchange(inboxes_[member]->probe, 0); probe != 0)
        endpoint_.send(members_[member], Message(envelope(Kind::Answer, probe)));
    }
  }
  return moved;
}

Members Link::watch(core::FunctionRef<bool()> done, core::FunctionRef<Members()> awaited, Seconds timeout,
                    Manner manner) {
  Network& network = endpoint_.network();
  const bool probes = manner >= Manner::Collective;
  const Seconds grace = std::min(timeout / 2, kLongestGrace);
  const Seconds period = probes ? timeout - grace : timeout;
  Seconds now = network.now();
  Seconds due = now + period;
  Seconds last_move = now;
  Seconds last_interrupt = now;
  bool has_probed = false;
  bool was_extended = false;
  while (true) {
    const bool moved = poll(manner);
    if (done()) return {};
    if (now >= due) {
      Members late = awaited();
      if (probes && !has_probed) {
        const Message probe(envelope(Kind::Probe, ++probes_));
        for (const int member : late) send(member, probe);
        has_probed = true;
        due = now + grace;
        continue;
      }
      if (probes) {
        const auto lock = endpoint_.lock();
        const auto has_answered = [&](int member) { return inboxes_[member]->answer == probes_; };
        const bool gives_up = was_extended && manner == Manner::Collective;
        if (!gives_up || !std::ranges::all_of(late, has_answered)) std::erase_if(late, has_answered);
      }
      if (!late.empty()) return late;
      has_probed = false;
      was_extended = true;
      due = now + period;
    }
    if (moved) last_move = now;
    const Seconds idle = now - last_move;
    network.pause(manner == Manner::Polling ? std::min<Seconds>(idle, 4ms) : idle, due);
    if (now - last_interrupt >= kInterruptPeriod) {
      core::poll_interrupt();
      last_interrupt = now;
    }
    const Seconds before = std::exchange(now, network.now());
    if (now - std::max(before, due) > kLongestGap) has_probed = false;
  }
}

void Link::await(core::FunctionRef<bool()> ready, core::FunctionRef<Members()> awaited,
                 const Patience& patience, Manner manner) {
  const auto done = [&] {
    const Troubles known = troubles(manner);
    const bool abandoned = manner == Manner::Collective ? is_abandoned(patience) : patience.is_abandoned();
    // A member that comes late must not pass a round that the others have given up.
    if (known.reported && manner == Manner::Collective) fail(*known.reported);
    if (ready()) return true;
    if (abandoned) throw Abandoned();
    if (known.any()) {
      if (const auto breakdown = known.ending_a_wait_for(awaited())) fail(*breakdown);
    }
    return false;
  };
  Members late = watch(done, awaited, patience.timeout(), manner);
  if (late.empty()) return;
  std::ranges::sort(late);
  late.erase(std::unique(late.begin(), late.end()), late.end());
  fail({Cause::Late, std::move(late), patience.timeout()});
}

void Link::flush(const Members& members, Seconds timeout) {
  const auto unflushed = [&] {
    const auto lock = endpoint_.lock();
    Members found;
    for (const int member : members) {
      const int rank = members_[member];
      const Inbox& inbox = *inboxes_[member];
      if (!endpoint_.network().is_flushed(rank) && !endpoint_.has_ended(rank) && !inbox.has_left &&
          !inbox.report)
        found.push_back(member);
    }
    return found;
  };
  if (!unflushed().empty())
    (void)watch([&] { return unflushed().empty(); }, unflushed, timeout, Manner::Open);
}

bool Link::has_ended(int member) const {
  const auto lock = endpoint_.lock();
  return endpoint_.has_ended(members_[member]);
}

std::optional<Breakdown> Link::absence(int member) const {
  const auto lock = endpoint_.lock();
  if (inboxes_[member]->report) return inboxes_[member]->report;
  if (const auto cause = cause_of_absence(endpoint_.has_ended(members_[member]), *inboxes_[member]))
    return Breakdown(*cause, {member});
  for (const Inbox* inbox : inboxes_) {
    if (inbox->report && inbox->report->cause == Cause::Late && holds(inbox->report->ranks, member))
      return inbox->report;
  }
  return std::nullopt;
}

bool Link::is_abandoned(const Patience& patience) const {
  if (!patience.is_abandoned()) return false;
  const auto lock = endpoint_.lock();
  return std::ranges::none_of(inboxes_,
                              [&](const Inbox* inbox) { return inbox->passed.in(epoch_) >= round(); });
}

std::optional<Breakdown> Link::breakdown() {
  {
    const auto lock = endpoint_.lock();
    // A broken group never waits again, and would otherwise not hear of an eviction.
    if (breakdown_) endpoint_.poll();
    if (endpoint_.is_evicted()) return Breakdown(Cause::Evicted, {});
  }
  if (!breakdown_) {
    if (const auto reported = troubles(Manner::Pairwise).reported) report(*reported);
  }
  return breakdown_;
}

void Link::fail(const Breakdown& breakdown) {
  report(breakdown);
  throw breakdown;
}

// A member repeats what it was told, so that nobody sees it exit or shrink before hearing why.
void Link::report(const Breakdown& breakdown) {
  if (breakdown_) return;
  breakdown_ = breakdown;
  send_to_all(Message(envelope(Kind::Broken, rounds_passed_), encode(breakdown)));
  if (breakdown.cause != Cause::Late) return;
  const auto lock = endpoint_.lock();
  for (const int member : breakdown.ranks) endpoint_.suspect(members_[member]);
}

}  // namespace phalanx::dist::mpi
