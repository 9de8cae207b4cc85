// Which groups stem from which, and the phases that are open on them.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include <phalanx/dist.hpp>

namespace phalanx::dist {

/// One group's place among those of this process. A phase reaches its group and all below it. Thread-safe.
class Family {
 public:
  using Member = std::shared_ptr<detail::Communicator>;

  /// Keeps a group and all below it for the thread that runs a phase. A failed phase drops their unfinished
  /// calls, so each rank might drop a different one of another thread's. Any thread may drop a claim.
  class Claim {
   public:
    /// The caller is in a call of that group. Throws InvalidState if another thread is in a call or a phase
    /// of one below it.
    Claim(Family& family, std::string_view phase);
    ~Claim();
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;

   private:
    friend class Family;
    Claim(Family& family, std::string_view phase, std::thread::id thread);

    Family& family_;
    std::string phase_;
    std::thread::id thread_;
  };

  explicit Family(detail::Communicator& group) : group_(group) {}

  /// The child keeps its parent alive. An open phase keeps the child alive: if an exception dropped it, the
  /// other members would take this rank for gone before they heard of the failure.
  static void adopt(const Member& parent, const Member& child);
  /// `successor` becomes a sibling, and takes over the descendants that have none but its members.
  void hand_over(const Member& successor);
  [[nodiscard]] std::vector<Member> descendants() const;

  /// Throws an InvalidState that starts with `call` if another thread's claim reaches this group.
  void check_unclaimed(const char* call) const;

  void open_phase(std::uint64_t number, std::string name);
  /// Gives the groups that the phase has kept alive.
  std::vector<Member> close_phase(std::uint64_t number) noexcept;
  /// The phase no longer reaches this group, although it may still be open.
  void note_restart(std::uint64_t phase) { restarted_for_ = phase; }
  /// What is known so far of the outermost phase that reaches this group and has failed.
  [[nodiscard]] std::optional<RemoteFailure> failed_phase() const;

 private:
  [[nodiscard]] Family* above() const;
  [[nodiscard]] bool stems_from(const Family& ancestor) const;

  struct OpenPhase {
    std::uint64_t number;
    std::string name;
    std::vector<Member> made = {};
  };

  detail::Communicator& group_;
  Member parent_;
  std::weak_ptr<detail::Communicator> successor_;
  std::vector<std::weak_ptr<detail::Communicator>> children_;
  std::vector<OpenPhase> phases_;
  std::vector<const Claim*> claims_;
  std::atomic<std::uint64_t> restarted_for_{0};
};

}  // namespace phalanx::dist
