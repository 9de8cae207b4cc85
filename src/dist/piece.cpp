#include "dist/piece.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

#include "core/interrupt.hpp"
#include "core/rounding.hpp"

namespace phalanx::dist {

void Piece::read(std::size_t offset, std::span<std::byte> out) const {
  if (out.empty()) return;
  if (host != nullptr) {
    std::memcpy(out.data(), host + offset, out.size());
  } else if (stage != nullptr) {
    stage->read(start + offset, out);
  }
}

void Piece::write(std::size_t offset, std::span<const std::byte> in) const {
  if (in.empty()) return;
  if (host != nullptr) {
    std::memcpy(host + offset, in.data(), in.size());
  } else if (stage != nullptr) {
    stage->write(start + offset, in);
  }
}

Piece Piece::part(std::size_t offset, std::size_t length) const {
  return {length, host != nullptr ? host + offset : nullptr, stage, start + offset};
}

void copy(const Piece& from, const Piece& to) {
  if (from.host != nullptr && to.host != nullptr) return to.write(0, {from.host, from.bytes});
  std::vector<std::byte> buffer(std::min<std::size_t>(from.bytes, 1 << 20));
  for (std::size_t offset = 0; offset < from.bytes; offset += buffer.size()) {
    if (offset > 0) core::poll_interrupt();
    const auto part = std::span(buffer).first(std::min(buffer.size(), from.bytes - offset));
    from.read(offset, part);
    to.write(offset, part);
  }
}

std::vector<std::size_t> even_bounds(std::size_t bytes, std::size_t shares, std::size_t unit) {
  const std::size_t share = core::whole_units(bytes, shares * unit) / shares;
  std::vector<std::size_t> bounds;
  bounds.reserve(shares + 1);
  for (std::size_t i = 0; i <= shares; ++i) bounds.push_back(std::min(bytes, i * share));
  return bounds;
}

std::vector<Piece> cut(const Piece& whole, std::span<const std::size_t> bounds) {
  std::vector<Piece> parts;
  parts.reserve(bounds.size());
  for (std::size_t i = 1; i < bounds.size(); ++i)
    parts.push_back(whole.part(bounds[i - 1], bounds[i] - bounds[i - 1]));
  return parts;
}

}  // namespace phalanx::dist
