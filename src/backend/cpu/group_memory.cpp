// The group machine's loads, stores and atomics. Each is checked against its buffer's bounds.
#include <algorithm>
#include <cstring>
#include <limits>
#include <type_traits>

#include <fmt/format.h>
#include <phalanx/errors.hpp>

#include "backend/cpu/atomics.hpp"
#include "backend/cpu/group_machine.hpp"

namespace phalanx::backend::cpu {
namespace {

using kernel::ir::Code;
using kernel::ir::Instruction;

/// Whether the `count` elements from `position` on may be used.
bool holds(const Region& region, std::int64_t position, std::int64_t count) {
  return position >= region.first && position - region.first <= region.count - count;
}

/// How the positions of a chunk lie.
enum class Spread : std::uint8_t { Run, Inside, Unknown };

// The tests have no branches, so that they vectorize.
template <class Position>
Spread find_spread(const Position* positions, const Region& region) {
  using Unsigned = std::make_unsigned_t<Position>;
  static constexpr std::array<Unsigned, kChunk> kSteps{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  constexpr std::int64_t kMost = std::numeric_limits<Position>::max();
  if (region.first != 0 || region.count == 0) return Spread::Unknown;
  const auto last = static_cast<Unsigned>(std::min(region.count - 1, kMost));
  Unsigned gaps = 0;
  Unsigned signs = 0;
#pragma GCC unroll 4
  for (std::size_t j = 0; j < kChunk; ++j) {
    const auto position = static_cast<Unsigned>(positions[j]);
    gaps |= position - kSteps[j] - static_cast<Unsigned>(positions[0]);
    signs |= position | (last - position);
  }
  return signs > kMost ? Spread::Unknown : gaps == 0 ? Spread::Run : Spread::Inside;
}

bool is_all_active(const std::uint8_t* mask) {
  static constexpr std::array<std::uint8_t, kChunk> kAll{1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
  return std::memcmp(mask, kAll.data(), kChunk) == 0;
}

}  // namespace

void GroupMachine::access(Id id) {
  const Instruction& in = script_.program[id];
  if (in.code != Code::Atomic)
    return script_.step(in.args[0]).size == 4 ? access_by<std::int32_t>(id) : access_by<std::int64_t>(id);
  const Region& region = buffers_[static_cast<std::size_t>(in.number)];
  const std::size_t size = script_.step(id).size;
  for (std::size_t t = 0; t < script_.threads; ++t) {
    if (!is_active(t)) continue;
    const std::int64_t position = integer(in.args[0], t);
    if (!holds(region, position, 1)) out_of_bounds(id, t);
    const core::Bits old =
        update_atomically(in.atomic, in.dtype, region.data + (static_cast<std::size_t>(position) * size),
                          bits(in.args[1], t), in.args[2] == kernel::ir::kNone ? 0 : bits(in.args[2], t));
    std::memcpy(place(id) + (t * size), &old, size);
  }
}

template <class Position>
void GroupMachine::access_by(Id id) {
  core::dispatch_size(script_.step(id).size, [&]<class Word>(Word) {
    for (std::size_t part = 0; part < static_cast<std::size_t>(script_.program[id].width); ++part)
      move_elements<Position, sizeof(Word)>(id, part);
  });
}

template <class Position, std::size_t kSize>
void GroupMachine::move_elements(Id id, std::size_t part) {
  const Instruction& in = script_.program[id];
  const Region region = buffers_[static_cast<std::size_t>(in.number)];
  const std::int64_t width = in.width;
  const bool loads = in.code == Code::Load;
  const Input at = input(in.args[0]);
  std::byte* values = loads ? place(id, part) : place(in.args[part + 1]);
  const std::size_t varies = input(loads ? id : in.args[part + 1]).mask;
  const std::uint8_t* mask = blocks_[depth_].mask.data();
  const auto element = [=](Position position) {
    return region.data + ((static_cast<std::size_t>(position) + part) * kSize);
  };
  if (loads && at.mask == 0) {
    const Position position = *static_cast<const Position*>(at.data);
    if (!holds(region, position, width))
      out_of_bounds(id, static_cast<std::size_t>(std::find(mask, mask + script_.lanes, 1) - mask));
    for (std::size_t j = 0; j < kChunk; ++j) std::memcpy(values + (j * kSize), element(position), kSize);
    return;
  }
  const auto move = [loads](std::byte* value, std::byte* memory, std::size_t bytes) {
    std::memcpy(loads ? value : memory, loads ? memory : value, bytes);
  };
  for (std::size_t t = 0, lanes = script_.lanes; t < lanes; t += kChunk) {
    const Position* positions = static_cast<const Position*>(at.data) + (t & at.mask);
    std::byte* chunk = values + ((t & varies) * kSize);
    const Spread spread =
        width == 1 && is_all_active(mask + t) ? find_spread(positions, region) : Spread::Unknown;
    if (spread == Spread::Run) {
      move(chunk, element(positions[0]), kChunk * kSize);
    } else if (spread == Spread::Inside && loads) {
      for (std::size_t j = 0; j < kChunk; ++j) std::memcpy(chunk + (j * kSize), element(positions[j]), kSize);
    } else {
      for (std::size_t j = 0; j < kChunk; ++j) {
        if (mask[t + j] == 0) continue;
        if (!holds(region, positions[j], width)) out_of_bounds(id, t + j);
        move(chunk + (j * kSize), element(positions[j]), kSize);
      }
    }
  }
}

void GroupMachine::out_of_bounds(Id id, std::size_t thread) const {
  const Instruction& in = script_.program[id];
  const auto buffer = static_cast<std::size_t>(in.number);
  const std::size_t passed = buffers_.size() - shared_.size();
  const Region& region = buffers_[buffer];
  throw IndexError(fmt::format(
      "kernel {}: index {} is out of range for {} {}, which has {} elements ({} by thread {} of group {})",
      script_.program.name, integer(in.args[0], thread) - region.first,
      buffer < passed ? "buffer" : "shared array", buffer < passed ? buffer : buffer - passed, region.count,
      in.code == Code::Load ? "read" : "written", thread, group_));
}

}  // namespace phalanx::backend::cpu
