#include "dist/mpi/endpoint.hpp"

#include <algorithm>
#include <utility>

namespace phalanx::dist::mpi {
namespace {

/// An alarm matters only while its phase is open, and phases nest far less deeply than this.
constexpr std::size_t kPhasesRemembered = 1024;

}  // namespace

void Channel::add_alarm(std::uint64_t phase, int member, std::string reason) {
  if (!alarms.contains(phase)) alarmed_phases.push_back(phase);
  alarms[phase].emplace(member, std::move(reason));
  if (alarmed_phases.size() <= kPhasesRemembered) return;
  alarms.erase(alarmed_phases.front());
  alarmed_phases.pop_front();
}

void Endpoint::close(std::uint64_t group) {
  channels_.erase(group);
  closed_.insert(group);
}

std::uint64_t Endpoint::new_group_number() { return ++groups_numbered_ * ranks_.size() + network_.rank(); }

void Endpoint::send(int rank, const Message& message) {
  if (rank != network_.rank() && !has_ended(rank) && !is_evicted()) network_.send(rank, message);
}

void Endpoint::tell_progress() {
  for (const auto& [group, channel] : channels_) {
    const Message message({.kind = Kind::Passed,
                           .number = channel.passed.count,
                           .group = group,
                           .epoch = channel.passed.epoch});
    for (const int rank : channel.members) send(rank, message);
  }
}

bool Endpoint::has_ended(int rank) const {
  return ranks_[rank].has_exited || ranks_[rank].is_dead || ranks_[rank].is_evicted;
}

void Endpoint::evict(const Words& ranks) {
  if (ranks.empty()) return;
  tell_job(Message({.kind = Kind::Evict}, ranks));
  for (const std::int64_t rank : ranks) ranks_[rank].is_evicted = true;
}

Endpoint::Parting Endpoint::Rank::parting() const {
  if (has_exited) return Parting::Complete;
  if (is_dead) return Parting::SomeDied;
  if (is_evicted) return Parting::RestEvicted;
  return is_suspect ? Parting::RestLate : Parting::RestRunning;
}

Endpoint::Parting Endpoint::part(Seconds grace, bool has_failed) {
  auto held = lock();
  poll();
  // The job goes on without an evicted rank, so nothing that it has seen or done may end the job.
  if (is_evicted()) {
    has_failed = false;
    for (Rank& rank : ranks_) rank.is_suspect = false;
  }
  Words suspects;
  for (int rank = 0; rank < network_.size(); ++rank) {
    if (ranks_[rank].is_suspect) suspects.push_back(rank);
  }
  tell_job(Message({.kind = Kind::Goodbye, .tag = has_failed ? 1 : 0}, suspects));
  ranks_[network_.rank()].has_exited = true;
  ranks_[network_.rank()].has_failed = has_failed;

  const Seconds start = network_.now();
  for (Seconds deadline = start + grace;;) {
    poll();
    const Seconds now = network_.now();
    Parting parting = Parting::Complete;
    bool is_flushed = true;
    for (int rank = 0; rank < network_.size(); ++rank) {
      parting = std::max(parting, ranks_[rank].parting());
      is_flushed &= network_.is_flushed(rank);
    }
    if (parting <= Parting::SomeDied && is_flushed) return parting;
    if (parting == Parting::RestRunning && !has_failed) deadline = now + grace;
    if (now >= deadline) {
      // A minority must not end the job: it may be the one that is cut off.
      const auto is_late = [](const Rank& rank) { return rank.parting() == Parting::RestLate; };
      if (std::ranges::count_if(ranks_, is_late) > std::ranges::count_if(ranks_, &Rank::has_exited))
        return Parting::RestRunning;
      const bool any_failed = std::ranges::any_of(ranks_, &Rank::has_failed);
      return parting == Parting::RestEvicted && any_failed ? Parting::RestLate : parting;
    }
    held.unlock();
    network_.pause(now - start, deadline);
    held.lock();
  }
}

void Endpoint::on_message(int peer, Message message) {
  const Envelope& envelope = message.envelope();
  Rank& sender = ranks_[peer];
  sender.is_suspect = false;
  if (envelope.kind == Kind::Goodbye) {
    sender.has_exited = true;
    sender.has_failed = envelope.tag == 1;
  }
  if (sender.is_evicted) return;
  if (envelope.kind == Kind::Goodbye) {
    for (const std::int64_t rank : message.words()) ranks_[rank].is_suspect = true;
  } else if (envelope.kind == Kind::Evict) {
    for (const std::int64_t rank : message.words()) ranks_[rank].is_evicted = true;
  } else if (!closed_.contains(envelope.group)) {
    note(channels_[envelope.group], peer, std::move(message));
  }
}

void Endpoint::note(Channel& channel, int peer, Message message) {
  const Envelope envelope = message.envelope();
  Inbox& inbox = channel.inboxes[peer];
  switch (envelope.kind) {
    case Kind::Credit: inbox.credit[envelope.tag] = {envelope.epoch, envelope.number}; break;
    case Kind::Broken: inbox.report = decode_breakdown(message.words()); [[fallthrough]];
    case Kind::Passed: inbox.passed = {envelope.epoch, envelope.number}; break;
    case Kind::Left: inbox.has_left = true; break;
    case Kind::Alarm:
      channel.add_alarm(envelope.number, envelope.tag,
                        {reinterpret_cast<const char*>(message.body().data()), message.body().size()});
      break;
    case Kind::Probe:
      inbox.probe = envelope.number;
      channel.has_probes = true;
      break;
    case Kind::Answer: inbox.answer = envelope.number; break;
    case Kind::Ballot: inbox.is_shrinking = true; [[fallthrough]];
    default: inbox.lanes[static_cast<std::size_t>(envelope.kind)].push_back(std::move(message));
  }
}

void Endpoint::tell_job(const Message& message) {
  for (int rank = 0; rank < network_.size(); ++rank) {
    if (rank != network_.rank() && !ranks_[rank].is_dead) network_.send(rank, message);
  }
}

}  // namespace phalanx::dist::mpi
