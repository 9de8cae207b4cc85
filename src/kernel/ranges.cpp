#include "kernel/ranges.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

namespace phalanx::kernel::ir {
namespace {

using core::Op;

/// Below this, sums of doubles are exact.
constexpr double kExact = 0x1p52;

Range whole_range(DType dtype) {
  if (dtype == DType::Bool) return {0, 1};
  const double count = std::ldexp(1.0, static_cast<int>(itemsize(dtype) * 8));
  return core::is_unsigned(dtype) ? Range{0, count - 1} : Range{-count / 2, (count / 2) - 1};
}

/// What `op` gives if nothing wraps.
std::optional<Range> ideal_range(Op op, const Range& a, const Range& b, const Range& c) {
  switch (op) {
    case Op::Cast: return Range{a.low, a.high};
    case Op::Add: return Range{a.low + b.low, a.high + b.high, true};
    case Op::Subtract: return Range{a.low - b.high, a.high - b.low};
    case Op::Multiply: {
      const auto [low, high] = std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
      return Range{low, high, true};
    }
    case Op::Minimum: return Range{std::min(a.low, b.low), std::min(a.high, b.high)};
    case Op::Maximum: return Range{std::max(a.low, b.low), std::max(a.high, b.high)};
    case Op::Where: return Range{std::min(b.low, c.low), std::max(b.high, c.high)};
    case Op::BitAnd:
      if (a.low < 0 && b.low < 0) break;
      return Range{0, a.low < 0 ? b.high : b.low < 0 ? a.high : std::min(a.high, b.high)};
    case Op::FloorDivide:
      if (a.low < 0 || b.low < 1 || a.high >= kExact) break;
      return Range{std::floor(a.low / b.high), std::floor(a.high / b.low), true};
    case Op::Remainder:
      if (b.low < 1) break;
      return Range{0, b.high - 1, a.low >= 0};
    default: break;
  }
  return std::nullopt;
}

std::optional<Range> range_of(const Program& program, const Instruction& in,
                              const std::vector<Range>& ranges) {
  const auto operand = [&](std::size_t i) {
    return in.args[i] == kNone ? Range{} : ranges[static_cast<std::size_t>(in.args[i])];
  };
  const Range whole = whole_range(in.dtype);
  switch (in.code) {
    case Code::Constant: {
      const auto value = core::decode(in.bits, in.dtype).as<double>();
      return Range{value, value};
    }
    case Code::ThreadIndex: return Range{0, program.group_size - 1.0};
    case Code::GroupIndex: return Range{0, whole.high};
    case Code::SubgroupSize: return Range{1, 64};
    case Code::Apply:
      if (core::is_floating(program[in.args[0]].dtype)) return std::nullopt;
      return ideal_range(in.op, operand(0), operand(1), operand(2));
    case Code::Index: {
      Range second = operand(1);
      if (in.op == Op::FloorDivide || in.op == Op::Remainder) second.low = std::max(second.low, 1.0);
      const Range ideal = ideal_range(in.op, operand(0), second, {}).value_or(whole);
      return Range{std::max(ideal.low, whole.low), std::min(ideal.high, whole.high)};
    }
    case Code::Loop:
      if (operand(2).low < 0 || operand(1).high - 1 + operand(2).high > std::min(whole.high, kExact)) break;
      return Range{operand(0).low, std::max(operand(0).low, operand(1).high - 1)};
    default: break;
  }
  return std::nullopt;
}

}  // namespace

std::vector<Range> find_ranges(const Program& program) {
  std::vector<Range> ranges(program.instructions.size());
  for (const Id id : program.order) {
    const Instruction& in = program[id];
    const Range whole = whole_range(in.dtype);
    const std::optional<Range> range =
        core::is_integer(in.dtype) ? range_of(program, in, ranges) : std::nullopt;
    const bool holds =
        range && range->low >= std::max(whole.low, -kExact) && range->high <= std::min(whole.high, kExact);
    ranges[static_cast<std::size_t>(id)] = holds ? *range : whole;
  }
  return ranges;
}

}  // namespace phalanx::kernel::ir
