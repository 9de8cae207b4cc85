// The state of one group on one rank.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <phalanx/dist.hpp>

#include "core/system.hpp"
#include "dist/call.hpp"
#include "dist/device_links.hpp"
#include "dist/family.hpp"
#include "dist/rules.hpp"

namespace phalanx::dist {

/// Throws a ValueError that starts with `what` unless `timeout` is positive.
void check_timeout(Seconds timeout, const char* what);

namespace detail {

/// Admits one call at a time, numbers the calls, and remembers a breakdown. Thread-safe.
class Communicator final : public Patience {
 public:
  Communicator(std::unique_ptr<Transport> transport, Seconds timeout, Rules rules = {});

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return static_cast<int>(messages_.size()); }
  [[nodiscard]] Transport& transport() const { return *transport_; }
  [[nodiscard]] const Rules& rules() const { return rules_; }
  [[nodiscard]] bool is_forked() const { return fork_generation_ != core::fork_generation(); }
  /// Whether some thread is in a call.
  [[nodiscard]] bool is_busy() const { return busy_.test(); }
  [[nodiscard]] Family& family() { return family_; }

  [[nodiscard]] Seconds timeout() const override { return timeout_.load(); }
  void set_timeout(Seconds timeout) { timeout_.store(timeout); }
  [[nodiscard]] bool is_abandoned() const override { return family_.failed_phase().has_value(); }

  /// Waits until every member has come this far. It comes before the first call, and is not counted as one.
  void assemble();

  /// Runs `body` as the group's next collective, and throws any failure of this rank that the call holds
  /// afterwards. If `body` throws while the others may still be waiting for it, this rank leaves the group.
  void run(Verb verb, core::FunctionRef<void(Call&)> body);

  /// Likewise for a call between two members, which holds its failures in `attempts`. If `body` gives a peer,
  /// that one waits in a collective, which this call then joins, so that all hear of the mismatch.
  void run_between(Verb verb, const Attempts& attempts, core::FunctionRef<std::optional<int>()> body);

  // Only a body may use these two.
  [[nodiscard]] DeviceLinks& links();
  /// Of the last result whose length came from the peers.
  [[nodiscard]] std::int64_t& last_length() { return last_length_; }

  /// Forgets what `phase` has left unfinished. The caller has a claim that reaches this group.
  void restart(std::uint64_t phase);
  /// Tells the others that this rank will make no further call, unless one is running.
  void try_leave() noexcept;

  /// The smaller group. Once there is one, a further call shrinks that.
  [[nodiscard]] std::shared_ptr<Communicator> shrink(Seconds timeout);

 private:
  void admit(const char* name) const;
  void guarded(core::FunctionRef<std::string()> where, const Attempts& attempts,
               core::FunctionRef<void()> body, core::FunctionRef<bool()> is_in_step);
  void collective(Verb verb, core::FunctionRef<void(Call&)> body);
  void leave() noexcept;

  std::unique_ptr<Transport> transport_;
  int rank_;
  Rules rules_;
  std::atomic<Seconds> timeout_;
  unsigned fork_generation_;
  Family family_{*this};

  std::atomic_flag busy_;  ///< Guards the transport and the fields below.
  std::vector<Message> messages_;
  std::uint64_t calls_ = 0;
  std::int64_t last_length_ = 0;
  std::unique_ptr<DeviceLinks> links_;
  std::optional<Breakdown> breakdown_;
  std::optional<RemoteFailure> abandoned_;  ///< It stands from a wait that was given up until the restart.
  bool must_resume_ = false;
  std::shared_ptr<Communicator> successor_;
};

}  // namespace detail
}  // namespace phalanx::dist
