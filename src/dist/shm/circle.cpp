#include "dist/shm/circle.hpp"

#include <algorithm>
#include <utility>

#include "core/system.hpp"

namespace phalanx::dist::shm {
namespace {

std::vector<Gate::Seat> seats_of(std::span<Member> records) {
  std::vector<Gate::Seat> seats;
  for (Member& record : records)
    seats.push_back({{&record.slots[0].arrival, &record.slots[1].arrival}, &record.verdict});
  return seats;
}

std::vector<Ballot*> ballots_of(std::span<Member> records) {
  std::vector<Ballot*> ballots;
  for (Member& record : records) ballots.push_back(&record.ballot);
  return ballots;
}

}  // namespace

Circle::Circle(std::shared_ptr<const Job> job, std::uint64_t region, std::vector<int> members, int rank)
    : job_(std::move(job)),
      region_(region),
      members_(std::move(members)),
      rank_(rank),
      fork_generation_(core::fork_generation()),
      crowded_(job_->is_crowded()),
      commons_(job_->map_region(region, size())),
      records_(reinterpret_cast<Member*>(commons_.get() + 1), members_.size()),
      gate_(commons_->closer, seats_of(records_), rank),
      census_(commons_->decision, ballots_of(records_), rank) {}

Circle::~Circle() {
  if (fork_generation_ != core::fork_generation()) return;
  own().departed = 1;
  if (++commons_->departures == members_.size()) job_->discard_region(region_, size());
}

bool Circle::is_gone(int member, bool thorough) const {
  const int rank = members_[member];
  return member != rank_ && (records_[member].departed != 0 || job_->is_evicted(rank) ||
                             (thorough ? job_->has_ended(rank) : job_->is_marked_ended(rank)));
}

Fate Circle::fate(int member, bool thorough) const {
  if (is_gone(member, thorough)) return Fate::Gone;
  return census_.is_waiting(member) ? Fate::Shrinking : Fate::Present;
}

void Circle::check_not_evicted() const {
  if (job_->is_evicted(members_[rank_])) throw Breakdown(Breakdown::Cause::Evicted, {});
}

std::optional<Breakdown> Circle::breakdown() const {
  if (job_->is_evicted(members_[rank_])) return Breakdown(Breakdown::Cause::Evicted, {});
  return gate_.breakdown();
}

void Circle::close(const Verdict& verdict) {
  gate_.close(verdict);
  wake_all();
}

// One that has only dropped this group is still in the job.
void Circle::note_losses(const Ranks& ranks) const {
  for (int member = 0; member < size(); ++member) {
    const int rank = members_[member];
    if (ranks[member] && member != rank_ && (job_->is_evicted(rank) || job_->has_ended(rank)))
      job_->leave_out(rank);
  }
}

void Circle::give_up() const {
  if (const auto known = gate_.breakdown(); known && known->cause == Breakdown::Cause::Ended) {
    Ranks named;
    for (const int member : known->ranks) named[member] = true;
    note_losses(named);
  }
  throw Breakdown(breakdown().value());
}

void Circle::wake_all() const {
  commons_->bell.ring();
  for (Member& record : records_) record.bell.ring();
}

void Circle::arrive() {
  gate_.arrive();
  // Of members that arrive at once, at least one sees all the others. One that sleeps later looks first.
  if (commons_->bell.sleepers != 0 && gate_.is_open()) commons_->bell.ring();
}

void Circle::pass(const Patience& patience) {
  const auto review = [&](const Vigil& vigil) {
    check_not_evicted();
    // First, so that a round which the failed rank has passed is seen to be open.
    const bool abandoned = patience.is_abandoned();
    const Seconds timeout = patience.timeout();
    const bool overdue = vigil.waited >= timeout;
    const Gate::State state =
        gate_.look([&](int member) { return fate(member, vigil.thorough || overdue); }, overdue, timeout);
    if (state == Gate::State::Closed) {
      wake_all();
      give_up();
    }
    if (state == Gate::State::Waiting && abandoned) throw Abandoned();
    return state == Gate::State::Open;
  };
  await(commons_->bell, {.crowded = crowded_}, [&] { return gate_.is_open(); }, review);
  // All have joined by now.
  if (gate_.round() == 1) crowded_ = job_->is_crowded();
}

bool Circle::review(const Ranks& awaited, core::FunctionRef<Ranks()> absent, const Vigil& vigil,
                    const Patience& patience) {
  const bool abandoned = patience.is_abandoned();
  const bool broken = breakdown().has_value();
  const Seconds timeout = patience.timeout();
  const bool overdue = vigil.waited >= timeout;
  bool is_over = false;
  const auto verdict = judge(
      size(),
      [&](int member) { return awaited[member] ? fate(member, vigil.thorough || overdue) : Fate::Present; },
      [&] {
        const Ranks ranks = absent();
        is_over = ranks.none();
        return ranks;
      },
      overdue, timeout);
  if (is_over) return true;
  check_not_evicted();
  if (verdict) close(*verdict);
  if (verdict || broken) give_up();
  if (abandoned) throw Abandoned();
  return false;
}

void Circle::wait_for(const Ranks& awaited, bool polls, core::FunctionRef<bool()> ready,
                      core::FunctionRef<void()> inspect, const Patience& patience) {
  await(own().bell, {crowded_, polls}, ready, [&](const Vigil& vigil) {
    inspect();
    return review(awaited, [&] { return ready() ? Ranks() : awaited; }, vigil, patience);
  });
}

void Circle::restart(std::uint64_t phase) {
  epoch_ = phase;
  is_restarting_ = true;
  own().round_at_restart = gate_.round();
  own().epoch = phase;
  wake_all();
}

// No slot may be written before all have stopped reading, and have said how far they had come.
bool Circle::try_resume() {
  if (!is_restarting_) return true;
  std::uint64_t latest = 0;
  for (const Member& record : records_) {
    if (record.epoch != epoch_) return false;
    latest = std::max(latest, record.round_at_restart.load());
  }
  gate_.skip_to(latest + 1);
  is_restarting_ = false;
  return true;
}

void Circle::resume(const Patience& patience) {
  const auto absent = [&] {
    Ranks ranks;
    for (int member = 0; member < size(); ++member) ranks[member] = records_[member].epoch != epoch_;
    return ranks;
  };
  while (!try_resume()) {
    await(
        commons_->bell, {.crowded = crowded_}, [&] { return try_resume(); },
        [&](const Vigil& vigil) { return review(Ranks().set(), absent, vigil, patience); });
  }
}

Count Circle::shrink(Seconds timeout) {
  check_not_evicted();
  // Those that still wait in the group learn of the dead before they see this member shrinking.
  Ranks gone;
  for (int member = 0; member < size(); ++member) gone[member] = is_gone(member, true);
  if (gone.any() && !census_.decision()) gate_.close({Breakdown::Cause::Ended, 0, gone});
  census_.join();
  wake_all();

  Census::State state = Census::State::Waiting;
  const auto look = [&](const Vigil& vigil) {
    check_not_evicted();
    const bool overdue = vigil.waited >= timeout;
    state = census_.look([&](int member) { return is_gone(member, vigil.thorough || overdue); }, overdue,
                         [&](int kept) { return job_->add_region(kept); });
    return state != Census::State::Waiting;
  };
  try {
    await(commons_->bell, {.crowded = crowded_}, [&] { return census_.is_complete() && look({}); }, look);
  } catch (...) {
    census_.withdraw();
    throw;
  }
  if (state == Census::State::NoMajority)
    throw Breakdown(Breakdown::Cause::Late, list_of(census_.late()), timeout);

  // Each member does all of this, since the one that decided may have died.
  const Count count = census_.decision().value();
  for (int member = 0; member < size(); ++member) {
    if (count.late[member]) job_->evict(members_[member]);
  }
  note_losses(~count.kept);
  if (count.late.any()) gate_.close({Breakdown::Cause::Late, timeout.count(), count.late});
  wake_all();
  if (!count.kept[rank_]) throw Breakdown(Breakdown::Cause::Evicted, {});
  return count;
}

}  // namespace phalanx::dist::shm
