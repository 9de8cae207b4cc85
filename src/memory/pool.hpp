// Hands out one device's memory, and makes room by moving and spilling blocks that are not in use.
#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <optional>
#include <span>

#include <phalanx/device.hpp>
#include <phalanx/memory.hpp>

#include "memory/buffer.hpp"
#include "memory/heap.hpp"
#include "memory/spill.hpp"

namespace phalanx::memory {

/// Its device's lock guards it.
class Pool {
 public:
  /// While it lives, counts the bytes that its thread's buffers give back to one pool, less those that they
  /// take.
  class Tally {
   public:
    explicit Tally(const Pool& pool);
    ~Tally();
    Tally(const Tally&) = delete;
    Tally& operator=(const Tally&) = delete;

    [[nodiscard]] std::int64_t freed() const { return freed_; }

   private:
    friend class Pool;

    const Pool& pool_;
    Tally* outer_;
    std::int64_t freed_ = 0;
  };

  Pool(Device device, backend::Backend& backend, std::size_t budget);

  /// A pinned block. Throws BudgetExceeded or OutOfMemory, and changes no value.
  [[nodiscard]] Buffer allocate(std::size_t bytes, Placement placement = Placement::Anywhere);
  /// What a block of `bytes` can hold.
  [[nodiscard]] static std::size_t rounded(std::size_t bytes);

  /// As those of the backend. A block that is spilled comes back for the first, and not for the second.
  void upload(const Buffer& to, std::size_t offset, std::span<const std::byte> from);
  void download(std::span<std::byte> to, const Buffer& from, std::size_t offset);

  /// The budget, or without one, the device's size.
  [[nodiscard]] std::size_t capacity() const { return budget() != 0 ? budget() : total_bytes_; }
  /// It needs no lock.
  [[nodiscard]] std::size_t budget() const { return heap_.ledger().budget(); }
  [[nodiscard]] std::size_t used() const { return heap_.used(); }
  [[nodiscard]] std::size_t cached() const { return heap_.ledger().reserved() - used(); }
  /// On the device or spilled.
  [[nodiscard]] std::size_t live() const { return used() + spill_.spilled(); }
  /// The part of the capacity that is not in use, or that spilling would free.
  [[nodiscard]] std::size_t headroom() const;
  /// With spill, the most that the arrays of one launch can take. Without it, they are all there anyway.
  [[nodiscard]] std::optional<std::size_t> room_for_a_launch() const;
  /// The capacity, or else the most that the device would let this pool hold.
  [[nodiscard]] std::int64_t limit(bool by_budget) const;

  void set_budget(std::size_t bytes);
  /// Throws Unsupported.
  void set_spill(std::size_t host_bytes);
  /// While this is set, a request is refused before anything is spilled for it.
  void defer_spill(bool defer) { spill_is_deferred_ = defer; }
  /// Whether only that keeps something from being spilled.
  [[nodiscard]] bool could_spill() const { return spill_is_deferred_ && spillable() > 0; }
  /// Throws BudgetExceeded or OutOfMemory.
  void reserve(std::size_t bytes);
  [[nodiscard]] bool has_reservation() const { return heap_.has_reservation(); }
  void empty_cache();
  void reset_peak() { heap_.reset_peak(); }
  [[nodiscard]] std::uint64_t recoveries() const { return recoveries_; }
  void count_recovery() { ++recoveries_; }
  [[nodiscard]] MemoryStats stats() const;

  [[nodiscard]] Pressure pressure() const;
  /// The pressure, if it has risen since the last call.
  [[nodiscard]] std::optional<Pressure> take_rise();

  /// For tests: the `count`-th request from now on is refused, or none if it is 0. Gives what was left of the
  /// earlier count.
  std::uint64_t refuse_request(std::uint64_t count);

 private:
  friend class Buffer;
  friend class Pins;

  void pin(Block& block) noexcept;
  void unpin(Block& block, backend::HostLink::Mark now) noexcept;
  void fetch(Block& block, bool written);
  void drop(Block& block) noexcept;

  /// Memory for a block, by all means.
  [[nodiscard]] Extent place(std::size_t bytes, Placement placement = Placement::Anywhere);
  /// These two give false if they had nothing to try.
  [[nodiscard]] bool close_holes(std::size_t bytes, std::int64_t room);
  [[nodiscard]] bool spill(std::size_t bytes, std::int64_t room);
  /// Moves blocks together until so many bytes are free to go, if it can. False if this device's cannot move.
  bool pack(std::size_t wanted);
  /// Pages that are partly used may be all that exceeds a budget which was lowered.
  void shrink_to_budget();
  void send_away(Block& block);
  [[nodiscard]] std::size_t spillable() const;
  [[nodiscard]] std::int64_t left(bool by_budget) const;
  [[noreturn]] void refuse(std::size_t bytes, bool by_budget) const;
  void tally(std::int64_t freed) const noexcept;
  void trace() const noexcept;

  Device device_;
  backend::Backend& backend_;
  std::size_t total_bytes_;
  Heap heap_;
  std::list<Block> loose_;  ///< The least recently used first.
  std::list<Block> others_;
  std::list<Block>
      spare_;  ///< The entry of a dropped block, which spares a loop an allocation for each array.
  SpillArea spill_;
  std::size_t loose_bytes_ = 0;
  bool spill_is_deferred_ = false;
  Pressure known_pressure_ = Pressure::None;
  std::uint64_t allocations_ = 0;
  std::uint64_t recoveries_ = 0;
  std::uint64_t until_refusal_ = 0;
};

}  // namespace phalanx::memory
