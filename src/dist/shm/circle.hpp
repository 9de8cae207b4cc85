// One member's place in a group's region: who is there, and how to wait for them.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "dist/shm/job.hpp"

namespace phalanx::dist::shm {

/// The functions that wait throw as those of a Transport do.
class Circle {
 public:
  /// `members` are ranks of the job.
  Circle(std::shared_ptr<const Job> job, std::uint64_t region, std::vector<int> members, int rank);
  /// The others then count this member as gone.
  ~Circle();
  Circle(const Circle&) = delete;
  Circle& operator=(const Circle&) = delete;

  [[nodiscard]] const std::shared_ptr<const Job>& job() const { return job_; }
  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return static_cast<int>(members_.size()); }
  [[nodiscard]] std::span<const int> members() const { return members_; }
  [[nodiscard]] Member& operator[](int member) const { return records_[member]; }
  [[nodiscard]] Member& own() const { return records_[rank_]; }

  /// This member's slot for the next round, and that of `member` in the last.
  [[nodiscard]] Slot& next_slot() const { return own().slots[(gate_.round() + 1) % 2]; }
  [[nodiscard]] const Slot& last_slot(int member) const { return records_[member].slots[gate_.round() % 2]; }
  /// A round in two steps. No other call may come between them.
  void arrive();
  void pass(const Patience& patience);
  /// Whether `member` waits in the round that this one has yet to come to.
  [[nodiscard]] bool is_in_next_round(int member) { return try_resume() && gate_.is_ahead(member); }

  /// Waits on this member's own bell. `inspect` runs before each sleep.
  void wait_for(const Ranks& awaited, bool polls, core::FunctionRef<bool()> ready,
                core::FunctionRef<void()> inspect, const Patience& patience);

  [[nodiscard]] std::uint64_t epoch() const { return epoch_; }
  void restart(std::uint64_t phase);
  void resume(const Patience& patience);

  /// Takes part in the census, and carries out its decision, which keeps this member.
  [[nodiscard]] Count shrink(Seconds timeout);

  [[nodiscard]] std::optional<Breakdown> breakdown() const;
  void close(const Verdict& verdict);
  void wake_all() const;

 private:
  [[nodiscard]] bool is_gone(int member, bool thorough) const;
  [[nodiscard]] Fate fate(int member, bool thorough) const;
  [[nodiscard]] bool try_resume();
  void check_not_evicted() const;
  /// Tells the launcher that this member knows that those of `ranks` which are out of the job are lost.
  void note_losses(const Ranks& ranks) const;
  /// Throws the group's breakdown.
  [[noreturn]] void give_up() const;
  /// The review of a wait that is not a round. `absent` is empty once the wait is over.
  [[nodiscard]] bool review(const Ranks& awaited, core::FunctionRef<Ranks()> absent, const Vigil& vigil,
                            const Patience& patience);

  std::shared_ptr<const Job> job_;
  std::uint64_t region_;
  std::vector<int> members_;
  int rank_;
  unsigned fork_generation_;
  bool crowded_;
  std::shared_ptr<Commons> commons_;
  std::span<Member> records_;
  Gate gate_;
  Census census_;
  std::uint64_t epoch_ = 0;
  bool is_restarting_ = false;
};

}  // namespace phalanx::dist::shm
