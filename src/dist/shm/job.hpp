// The anonymous memory that a launcher shares with its ranks, and the record of which of them live.
#pragma once

#include <cstdint>
#include <memory>

#include "dist/shm/backing.hpp"
#include "dist/shm/layout.hpp"

namespace phalanx::dist::shm {

/// Tells a rank which inherited file descriptor is its job's memory.
inline constexpr const char* kJobVariable = "PHALANX_JOB_FD";

/// One process's mapping of a job. Thread-safe.
class Job {
 public:
  /// Makes a job of 1 to kMaxRanks ranks. Its descriptor is closed on exec. Throws InvalidState.
  [[nodiscard]] static std::shared_ptr<Job> create(int size, int (*open_file)() = open_backing);

  /// Takes over `descriptor`, and makes this process the job's `rank` for as long as the result lives. Each
  /// rank can be joined once. Throws InvalidState.
  [[nodiscard]] static std::shared_ptr<Job> join(int descriptor, int rank);

  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job();

  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] int descriptor() const { return descriptor_; }

  /// Adds a region for a group of `size`, and gives its offset. Both throw InvalidState.
  [[nodiscard]] std::uint64_t add_region(int size) const;
  [[nodiscard]] std::shared_ptr<Commons> map_region(std::uint64_t offset, int size) const;
  /// Gives the memory of a region back, where the system can.
  void discard_region(std::uint64_t offset, int size) const noexcept;

  /// Whether its ranks outnumber the cores that those who have joined may use.
  [[nodiscard]] bool is_crowded() const;

  /// Notes for the launcher that a peer knows of the loss of this rank, by an error or by a shrink.
  void leave_out(int rank) const { roster_->ranks.at(rank).left_out = 1; }
  [[nodiscard]] bool is_left_out(int rank) const { return roster_->ranks.at(rank).left_out != 0; }
  void evict(int rank) const { roster_->ranks.at(rank).evicted = 1; }
  [[nodiscard]] bool is_evicted(int rank) const { return roster_->ranks[rank].evicted != 0; }
  /// Whether anyone has seen `rank` end.
  [[nodiscard]] bool is_marked_ended(int rank) const { return roster_->ranks[rank].departure != 0; }

  /// Whether `rank`, which is not this process, has ended. It asks the operating system, so it is for slow
  /// paths.
  [[nodiscard]] bool has_ended(int rank) const;

  /// Records that `rank` has ended; only the launcher can know that of a rank that never joined. Returns its
  /// place, from 1, in the order in which anyone first saw the ranks end.
  std::uint32_t mark_ended(int rank) const;

 private:
  Job(int descriptor, int size);

  int descriptor_;
  int size_;
  Roster* roster_;
};

}  // namespace phalanx::dist::shm
