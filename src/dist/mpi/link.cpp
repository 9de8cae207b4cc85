#include "dist/mpi/link.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "core/system.hpp"

namespace phalanx::dist::mpi {
namespace {

/// How many chunks a lane may hold.
constexpr std::size_t kWindow = 4;

/// Larger groups use smaller chunks, since all their lanes may be full at once.
std::size_t chunk_for(std::size_t members) {
  return std::clamp<std::size_t>(std::bit_floor((2U << 20) / members), 16 << 10, 256 << 10);
}

std::size_t index(Kind lane) { return static_cast<std::size_t>(lane); }

bool carries_data(Kind kind) { return kind >= Kind::Bulk && kind <= Kind::Backward; }

}  // namespace

Link::Link(Endpoint& endpoint, std::uint64_t group, std::vector<int> members)
    : endpoint_(endpoint),
      group_(group),
      members_(std::move(members)),
      rank_(static_cast<int>(std::ranges::find(members_, endpoint.network().rank()) - members_.begin())),
      chunk_bytes_(chunk_for(members_.size())),
      generation_(core::fork_generation()),
      flows_(members_.size()) {
  const auto lock = endpoint_.lock();
  channel_ = &endpoint_.channel(group_);
  channel_->members = members_;
  for (const int member : members_) inboxes_.push_back(&channel_->inboxes[member]);
}

Link::~Link() {
  // In a fork, a thread that no longer exists may hold the lock.
  if (generation_ != core::fork_generation()) return;
  send_to_all(Message(envelope(Kind::Left)));
  const auto lock = endpoint_.lock();
  endpoint_.close(group_);
}

Members Link::others(core::FunctionRef<bool(int)> test) const {
  Members found;
  for (int member = 0; member < size(); ++member) {
    if (member != rank_ && test(member)) found.push_back(member);
  }
  return found;
}

Envelope Link::envelope(Kind kind, std::uint64_t number, int tag) const {
  return {kind, tag, number, group_, epoch_};
}

bool Link::has_room(int member, Kind lane) const {
  const auto lock = endpoint_.lock();
  return flows_[member][index(lane)].sent - inboxes_[member]->credit[index(lane)].in(epoch_) <
         kWindow * chunk_bytes_;
}

void Link::send(int member, const Message& message) {
  const Kind kind = message.envelope().kind;
  if (carries_data(kind)) flows_[member][index(kind)].sent += message.bytes().size();
  const auto lock = endpoint_.lock();
  endpoint_.send(members_[member], message);
}

void Link::send_to_all(const Message& message) {
  for (int step = 1; step < size(); ++step) send((rank_ + step) % size(), message);
}

std::optional<Message> Link::front(int member, Kind lane) {
  const auto lock = endpoint_.lock();
  std::list<Message>& queue = inboxes_[member]->lanes[index(lane)];
  const auto first = std::ranges::find_if(queue, [&](const Message& message) {
    return lane == Kind::Ballot || message.envelope().epoch == epoch_;
  });
  // Other epochs may lie ahead, but not those that the sender was in before this one.
  if (first == queue.end()) return std::nullopt;
  return *queue.erase(queue.begin(), first);
}

void Link::pop(int member, Kind lane) {
  const auto lock = endpoint_.lock();
  std::list<Message>& queue = inboxes_[member]->lanes[index(lane)];
  Flow& flow = flows_[member][index(lane)];
  flow.taken += queue.front().bytes().size();
  queue.pop_front();
  if (!carries_data(lane) || flow.taken - flow.credited < chunk_bytes_) return;
  flow.credited = flow.taken;
  endpoint_.send(members_[member], Message(envelope(Kind::Credit, flow.taken, static_cast<int>(lane))));
}

void Link::restart(std::uint64_t epoch) {
  const auto lock = endpoint_.lock();
  for (Inbox* inbox : inboxes_) {
    for (std::size_t lane = 0; lane < index(Kind::Ballot); ++lane)
      inbox->lanes[lane].remove_if(
          [&](const Message& message) { return message.envelope().epoch == epoch_; });
  }
  epoch_ = epoch;
  rounds_passed_ = 0;
  channel_->passed = {epoch, 0};
  flows_.assign(members_.size(), {});
}

void Link::pass_round() {
  const auto lock = endpoint_.lock();
  channel_->passed.count = ++rounds_passed_;
}

void Link::leave() {
  if (breakdown_) return;
  send_to_all(Message(envelope(Kind::Broken, rounds_passed_), encode({Breakdown::Cause::Left, {rank_}})));
}

void Link::raise_alarm(std::uint64_t phase, std::string_view reason) {
  const Message message({.kind = Kind::Alarm, .tag = rank_, .number = phase, .group = group_},
                        std::as_bytes(std::span(reason)));
  const auto lock = endpoint_.lock();
  endpoint_.tell_progress();
  channel_->add_alarm(phase, rank_, std::string(reason));
  for (const int member : members_) endpoint_.send(member, message);
}

std::map<int, std::string> Link::alarms(std::uint64_t phase) const {
  const auto lock = endpoint_.lock();
  const auto found = channel_->alarms.find(phase);
  return found == channel_->alarms.end() ? std::map<int, std::string>{} : found->second;
}

}  // namespace phalanx::dist::mpi
