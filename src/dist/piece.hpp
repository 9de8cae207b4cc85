// A run of bytes that a transport reads or fills, wherever they lie.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace phalanx::dist {

/// Reaches bytes that are on a GPU, or not dense. Both ends of a range fall between elements. A failure is
/// held back for the next round, so these throw only an interrupt.
class Stage {
 public:
  virtual ~Stage() = default;
  virtual void read(std::size_t offset, std::span<std::byte> out) = 0;
  virtual void write(std::size_t offset, std::span<const std::byte> bytes) = 0;
};

/// A rank that has failed keeps in step with pieces that have neither `host` nor `stage`. Reading one gives
/// any bytes, and what is written to one is dropped.
struct Piece {
  /// Ranges that start at multiples of this, and end at one or at the piece's end, split no element.
  static constexpr std::size_t kUnit = 16;

  std::size_t bytes = 0;
  std::byte* host = nullptr;  ///< Set if they lie in order in host memory. They go when the call ends.
  Stage* stage = nullptr;
  std::size_t start = 0;  ///< Where they start in `stage`.

  void read(std::size_t offset, std::span<std::byte> out) const;
  void write(std::size_t offset, std::span<const std::byte> in) const;
  [[nodiscard]] Piece part(std::size_t offset, std::size_t length) const;
};

/// They have one length, and do not overlap.
void copy(const Piece& from, const Piece& to);

/// Where each of about equal shares of `bytes` starts, at a multiple of `unit` unless it is empty, and where
/// the last ends.
[[nodiscard]] std::vector<std::size_t> even_bounds(std::size_t bytes, std::size_t shares, std::size_t unit);
/// The parts from each bound to the next.
[[nodiscard]] std::vector<Piece> cut(const Piece& whole, std::span<const std::size_t> bounds);

}  // namespace phalanx::dist
