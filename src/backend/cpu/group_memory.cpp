// The group machine's loads, stores and atomics. Each is checked against its buffer's bounds.
#include <algorithm>
#include <cstring>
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

/// Whether all threads of a chunk are active, and use one element after the other.
template <class Position>
bool is_run(const Position* positions, const std::uint8_t* mask) {
  using Unsigned = std::make_unsigned_t<Position>;
  static constexpr std::array<Unsigned, kChunk> kSteps{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  static constexpr std::array<std::uint8_t, kChunk> kAll{1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
  Unsigned gaps = 0;
#pragma GCC unroll 4
  for (std::size_t j = 0; j < kChunk; ++j)
    gaps |= static_cast<Unsigned>(positions[j]) - kSteps[j] - static_cast<Unsigned>(positions[0]);
  return gaps == 0 && positions[0] < positions[kChunk - 1] && std::memcmp(mask, kAll.data(), kChunk) == 0;
}

}  // namespace

void GroupMachine::access(Id id) {
  const Instruction& in = script_.program[id];
  const DType positions = script_.program[in.args[0]].dtype;
  if (in.code != Code::Atomic) {
    if (positions == DType::Int32) return access_by<std::int32_t>(id);
    return positions == DType::UInt32 ? access_by<std::uint32_t>(id) : access_by<std::int64_t>(id);
  }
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
  for (std::size_t part = 0; part < static_cast<std::size_t>(script_.program[id].width); ++part) {
    switch (script_.step(id).size) {
      case 1: move_elements<Position, 1>(id, part); break;
      case 2: move_elements<Position, 2>(id, part); break;
      case 4: move_elements<Position, 4>(id, part); break;
      default: move_elements<Position, 8>(id, part);
    }
  }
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
    if (width == 1 && is_run(positions, mask + t) && holds(region, positions[0], kChunk)) {
      move(chunk, element(positions[0]), kChunk * kSize);
      continue;
    }
    for (std::size_t j = 0; j < kChunk; ++j) {
      if (mask[t + j] == 0) continue;
      if (!holds(region, positions[j], width)) out_of_bounds(id, t + j);
      move(chunk + (j * kSize), element(positions[j]), kSize);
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
