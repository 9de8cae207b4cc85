// What lies in a job's shared memory: a roster, then a region for each group. All of it starts as zeros,
// which is a valid state of every field.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "core/rounding.hpp"
#include "dist/shm/bell.hpp"
#include "dist/shm/census.hpp"
#include "dist/shm/gate.hpp"

namespace phalanx::dist::shm {

/// Change the last digits with the layout: the launcher and its ranks may come from different builds.
inline constexpr std::uint64_t kMagic = 0x5048'4c58'4a4f'0002;

/// The most that a member sends in one round.
inline constexpr std::size_t kSlotBytes = std::size_t{1} << 20U;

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
  std::atomic<std::uint32_t> left_out;   ///< Another rank has learnt of its loss, or shrunk it away.
  std::atomic<std::uint32_t>
      evicted;  ///< A shrink has gone on without it, while it was not known to be gone.
};

/// Who is in the job.
struct Roster {
  Identity identity;
  std::atomic<std::uint32_t> departures;
  std::atomic<std::uint64_t> end;  ///< Of the last region. None is ever used again.
  std::int32_t launcher_cores;
  std::array<std::atomic<std::uint64_t>, 16> cores;  ///< A bit for each that some rank may run on.
  std::array<Presence, kMaxRanks> ranks;
};

/// The start of a group's region. One Member for each follows it.
struct Commons {
  alignas(kLineBytes) Word<std::uint32_t> closer;
  Bell bell;  ///< For those that wait for all.
  std::atomic<std::uint32_t> departures;
  Word<std::uint64_t> decision;
};

/// A small message shares its cache line with the word that announces it.
struct alignas(kLineBytes) Slot {
  Word<std::uint64_t> arrival;
  std::uint64_t length;
  std::array<std::byte, kSlotBytes + kLineBytes> bytes;
};

/// One message of a pipe.
struct alignas(kLineBytes) Cell {
  std::atomic<std::uint64_t> filled;  ///< 1 + the length, or 0 once it has been read.
  alignas(16) std::array<std::byte, (std::size_t{256} << 10U) + 16> bytes;
};

using Ring = std::array<Cell, 4>;

/// The halves of a call between two members, each packed into a word: the send, then the receive.
using Halves = std::array<std::atomic<std::uint64_t>, 2>;

/// A member's current call to another.
struct Desk {
  alignas(
      kLineBytes) std::atomic<std::uint64_t> state;  ///< The call's number, and below it each half's state.
  std::atomic<std::uint64_t> epoch;
  Halves halves;
  std::array<Halves, 2> standoffs;  ///< For each half, the call of the peer that found it hopeless.
  /// Both ways of its send. The sender is the last to touch them.
  Ring down;
  Ring up;
};

struct Alarm {
  std::atomic<std::uint64_t> phase;
  std::uint32_t length;
  std::array<char, Transport::kHeaderRoom> reason;
};

struct Member {
  alignas(kLineBytes) Bell bell;  ///< For when it waits for single members.
  std::atomic<std::uint32_t> departed;
  std::atomic<std::uint64_t> epoch;  ///< The phase of its last restart.
  std::atomic<std::uint64_t> round_at_restart;
  Verdict verdict;
  Ballot ballot;
  Alarm alarm;
  /// Rounds use them in turn. A member that has passed a round knows that all have read the one before.
  std::array<Slot, 2> slots;
  Desk desk;
};

/// Regions start at multiples of the largest page.
[[nodiscard]] constexpr std::uint64_t whole_pages(std::uint64_t bytes) {
  constexpr std::uint64_t kPage = 64 << 10;
  return core::whole_units(bytes, kPage);
}

[[nodiscard]] constexpr std::uint64_t region_bytes(int size) {
  return whole_pages(sizeof(Commons) + (static_cast<std::uint64_t>(size) * sizeof(Member)));
}

/// Where the region of the group of all ranks starts.
inline constexpr std::uint64_t kWorldRegion = whole_pages(sizeof(Roster));

}  // namespace phalanx::dist::shm
