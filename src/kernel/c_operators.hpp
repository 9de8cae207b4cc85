// The operations that every language of the C family writes with the same operator.
#pragma once

#include "core/operations.hpp"

namespace phalanx::kernel {

/// A format string over the operands, or null.
[[nodiscard]] constexpr const char* c_operator(core::Op op) {
  using core::Op;
  switch (op) {
    case Op::Negative: return "-{0}";
    case Op::Not: return "!{0}";
    case Op::Invert: return "~{0}";
    case Op::Add: return "{0} + {1}";
    case Op::Subtract: return "{0} - {1}";
    case Op::Multiply: return "{0} * {1}";
    case Op::Divide: return "{0} / {1}";
    case Op::Equal: return "{0} == {1}";
    case Op::NotEqual: return "{0} != {1}";
    case Op::Less: return "{0} < {1}";
    case Op::LessEqual: return "{0} <= {1}";
    case Op::Greater: return "{0} > {1}";
    case Op::GreaterEqual: return "{0} >= {1}";
    case Op::And:
    case Op::BitAnd: return "{0} & {1}";
    case Op::Or:
    case Op::BitOr: return "{0} | {1}";
    case Op::BitXor: return "{0} ^ {1}";
    default: return nullptr;
  }
}

}  // namespace phalanx::kernel
