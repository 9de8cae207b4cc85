// What lies in a job's shared memory. It starts as zeros, which is a valid state of every field.
#pragma once

#include <array>
#include <atomic>
#include <bitset>
#include <cstddef>
#include <cstdint>

#include "dist/transport.hpp"

namespace phalanx::dist::shm {

inline constexpr int kMaxRanks = 1024;

/// Change the last digits with the layout: the launcher and its ranks may come from different builds.
inline constexpr std::uint64_t kMagic = 0x5048'4c58'4a4f'0001;

/// Large payloads move in pieces of this size.
inline constexpr std::size_t kChunkBytes = std::size_t{1} << 20U;

/// Two cache lines, since processors fetch them in pairs.
inline constexpr std::size_t kLineBytes = 128;

static_assert(std::atomic<std::uint64_t>::is_always_lock_free,
              "a lock would not be shared between processes");

struct Identity {
  std::uint64_t magic;
  std::int64_t size;
};

struct Presence {
  std::atomic<std::uint32_t> joined;
  std::atomic<std::uint32_t> departure;  ///< 0 while the rank lives, then its place among those that ended.
};

/// Who is in the job.
struct Roster {
  Identity identity;
  std::atomic<std::uint32_t> departures;
  std::array<Presence, kMaxRanks> ranks;
};

/// The part of a group's memory that every member writes.
struct GateState {
  /// The arrivals of all rounds so far, and above them 1 + the member that closed the gate, if one has.
  alignas(kLineBytes) std::atomic<std::uint64_t> word;
  alignas(kLineBytes) std::atomic<std::uint32_t> bell;  ///< Sleepers wait for it to change.
  std::atomic<std::uint32_t> sleepers;
};

/// A Breakdown, as the member that closes the gate leaves it for the others.
struct Verdict {
  Breakdown::Cause cause;
  double waited_seconds;
  std::bitset<kMaxRanks> ranks;
};

struct alignas(kLineBytes) Slot {
  std::uint64_t length;
  alignas(16) std::array<std::byte, kChunkBytes> bytes;
};

/// The part of a group's memory that one member writes and the others only read.
struct Mailbox {
  alignas(kLineBytes) std::atomic<std::uint64_t> round;  ///< The last that this member arrived at.
  Verdict verdict;
  /// Rounds use them in turn. A member that has passed round n knows that all have finished reading round n
  /// - 1.
  std::array<Slot, 2> slots;
};

/// One Mailbox for each rank follows it.
struct Segment {
  Roster roster;
  GateState gate;
};

}  // namespace phalanx::dist::shm
