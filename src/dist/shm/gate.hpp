// A barrier between processes that opens for all of its members or for none.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "dist/shm/job.hpp"
#include "dist/transport.hpp"

namespace phalanx::dist::shm {

/// Arriving and giving up are both a compare-and-swap on one word, and a member can give up on a round only
/// while that round lacks an arrival. So wherever a member dies or stalls, all that go on agree on which
/// rounds were passed, and on why the next was not.
class Gate {
 public:
  Gate(std::shared_ptr<const Job> job, int rank);

  /// How many rounds this member has arrived at.
  [[nodiscard]] std::uint64_t round() const { return round_; }

  /// Arrives at the next round, and waits for the others. What each wrote before is then visible to all.
  /// Throws Breakdown, or what `core::poll_interrupt` throws.
  void pass(Seconds timeout);

  /// Closes the gate for good, unless it is closed. A round that all have arrived at still opens.
  void leave() noexcept;

 private:
  [[nodiscard]] bool is_open(std::uint64_t word) const;
  [[nodiscard]] bool is_decided(std::uint64_t word) const;
  void arrive();
  [[nodiscard]] bool spin() const;
  void sleep(Seconds timeout);
  [[nodiscard]] std::optional<Verdict> judge(bool overdue, Seconds timeout) const;
  bool close(std::uint64_t word, const Verdict& verdict);
  void ring();

  std::shared_ptr<const Job> job_;
  GateState& state_;
  int rank_;
  bool crowded_;  ///< There are more ranks than cores, so a spin may hold up the very rank that it waits for.
  std::uint64_t round_ = 0;
};

}  // namespace phalanx::dist::shm
