// Sorts what arrives at this process by group, and knows which ranks are still in the job.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "dist/mpi/network.hpp"

namespace phalanx::dist::mpi {

/// A count that starts again with each epoch.
struct Tally {
  std::uint64_t epoch = 0;
  std::uint64_t count = 0;

  [[nodiscard]] std::uint64_t in(std::uint64_t current) const { return epoch == current ? count : 0; }
};

/// What one member has sent to this one.
struct Inbox {
  std::array<std::list<Message>, kLanes> lanes;
  std::array<Tally, kLanes> credit;
  Tally passed;
  std::optional<Breakdown> report;
  bool has_left = false;
  bool is_shrinking = false;
  std::uint64_t probe = 0;  ///< One that has had no answer yet.
  std::uint64_t answer = 0;
};

/// What has arrived for one group. That may be before this process has made its end of the group.
struct Channel {
  std::map<int, Inbox> inboxes;                                ///< By rank in the job.
  std::map<std::uint64_t, std::map<int, std::string>> alarms;  ///< By phase, then by member.
  std::deque<std::uint64_t> alarmed_phases;                    ///< Oldest first.
  std::vector<int> members;                                    ///< Empty until the group is made here.
  Tally passed;                                                ///< By this member.
  bool has_probes = false;

  void add_alarm(std::uint64_t phase, int member, std::string reason);
};

/// The caller holds `lock()` to use a channel or any function, unless that says otherwise.
class Endpoint final : private Network::Listener {
 public:
  explicit Endpoint(Network& network) : network_(network), ranks_(network.size()) {}

  [[nodiscard]] std::unique_lock<std::mutex> lock() { return std::unique_lock(mutex_); }
  [[nodiscard]] Network& network() const { return network_; }

  /// It lasts until `close`, after which messages for the group are dropped.
  [[nodiscard]] Channel& channel(std::uint64_t group) { return channels_[group]; }
  void close(std::uint64_t group);
  /// The world's number is 0.
  [[nodiscard]] std::uint64_t new_group_number();

  /// Sends nothing to this rank or to one that has ended, and nothing at all once this one is evicted.
  void send(int rank, const Message& message);
  bool poll() { return network_.poll(*this); }
  /// Tells the members of every group how many of its rounds this one has passed.
  void tell_progress();

  /// Whether it has exited, died or been evicted.
  [[nodiscard]] bool has_ended(int rank) const;
  [[nodiscard]] bool is_evicted() const { return ranks_[network_.rank()].is_evicted; }
  /// Tells the whole job.
  void evict(const Words& ranks);
  /// The exit waits only briefly for this rank, unless it is heard from again.
  void suspect(int rank) { ranks_[rank].is_suspect = true; }

  /// From best to worst.
  enum class Parting : std::uint8_t {
    Complete,     ///< All have said goodbye.
    SomeDied,     ///< All that live have.
    RestEvicted,  ///< All but evicted ranks have, and none of them has failed.
    RestLate,     ///< Otherwise, all but evicted and suspect ranks have.
    RestRunning,
  };
  /// Says goodbye, and waits for the others to. Suspects and evicted ranks get `grace` from when the rest
  /// have, and so do all if this rank `has_failed`. The caller does not hold the lock.
  Parting part(Seconds grace, bool has_failed);
  /// Whether it has parted as a failure. One that had been evicted by then has not.
  [[nodiscard]] bool has_failed() const { return ranks_[network_.rank()].has_failed; }

 private:
  struct Rank {
    bool has_exited = false;
    bool has_failed = false;
    bool is_dead = false;
    bool is_evicted = false;
    bool is_suspect = false;

    /// If this were the only other rank.
    [[nodiscard]] Parting parting() const;
  };

  void on_message(int peer, Message message) override;
  void on_death(int peer) override { ranks_[peer].is_dead = true; }
  void note(Channel& channel, int peer, Message message);
  void tell_job(const Message& message);

  std::mutex mutex_;
  Network& network_;
  std::vector<Rank> ranks_;
  std::map<std::uint64_t, Channel> channels_;
  std::unordered_set<std::uint64_t> closed_;
  std::uint64_t groups_numbered_ = 0;
};

}  // namespace phalanx::dist::mpi
