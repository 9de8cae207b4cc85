// The rounds of one large transfer.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

#include "dist/shm/circle.hpp"
#include "dist/shm/direct_reads.hpp"

namespace phalanx::dist::shm {

inline constexpr std::size_t kCacheLine = 64;

/// Each slot is cut into cells of equal length, and a piece moves through its cell a step at a time.
class Rounds {
 public:
  Rounds(Circle& circle, const Patience& patience, std::size_t cells, std::size_t result_bytes);

  /// Tries to do without the slots: fills `from[m]` with `sent[index]` of each member `m`. It is false on all
  /// members if one of them could not.
  [[nodiscard]] bool read_directly(DirectReads& reads, std::span<const Piece> sent, int index,
                                   std::span<const Piece> from);

  [[nodiscard]] std::size_t step() const { return step_; }
  /// How many of `total` bytes lie in the step that starts at `offset`.
  [[nodiscard]] std::size_t length(std::size_t total, std::size_t offset) const {
    return offset < total ? std::min(step_, total - offset) : 0;
  }

  [[nodiscard]] std::byte* outgoing(int cell) const { return &circle_.next_slot().bytes[start_of(cell)]; }
  [[nodiscard]] const std::byte* incoming(int member, int cell) const {
    return &circle_.last_slot(member).bytes[start_of(cell)];
  }

  void put(const Piece& piece, std::size_t offset, int cell) const {
    piece.read(offset, {outgoing(cell), length(piece.bytes, offset)});
  }
  void take(const Piece& piece, std::size_t offset, int member, int cell) const {
    write(piece, offset, {incoming(member, cell), length(piece.bytes, offset)});
  }
  /// For a piece of the result.
  void write(const Piece& piece, std::size_t offset, std::span<const std::byte> bytes) const;

  void arrive() { circle_.arrive(); }
  void pass();

  /// Each member starts with its neighbour, so that they do not all read one slot at once.
  template <class Visit>
  void each_peer(const Visit& visit) const {
    for (int i = 1; i < circle_.size(); ++i) visit((circle_.rank() + i) % circle_.size());
  }

 private:
  [[nodiscard]] std::size_t start_of(int cell) const {
    return kCacheLine - offsetof(Slot, bytes) + (cell * step_);
  }
  /// A round that is true on all if `ok` is.
  [[nodiscard]] bool vote(bool ok);

  Circle& circle_;
  const Patience& patience_;
  std::size_t step_;
  bool streams_;
  std::size_t count_ = 0;
};

}  // namespace phalanx::dist::shm
