// Index arithmetic in the kernel IR, written with operators.
#pragma once

#include <cstdint>

#include "kernel/builder.hpp"

namespace phalanx::kernel::ir {

/// An integer in a program that is being built. The rules of Code::Index hold. The right operand of an
/// operator is another one, which is cast to this one's dtype, or a constant.
class IndexValue {
 public:
  IndexValue() = default;
  IndexValue(Builder& builder, Id id) : builder_(&builder), id_(id) {}

  [[nodiscard]] Id id() const { return id_; }

  IndexValue operator+(auto other) const { return index(core::Op::Add, other); }
  IndexValue operator*(auto other) const { return index(core::Op::Multiply, other); }
  IndexValue operator/(auto other) const { return index(core::Op::FloorDivide, other); }
  IndexValue operator%(auto other) const { return index(core::Op::Remainder, other); }
  IndexValue operator-(auto other) const { return {*builder_, apply(core::Op::Subtract, other)}; }
  [[nodiscard]] IndexValue at_most(auto other) const { return {*builder_, apply(core::Op::Minimum, other)}; }
  /// Gives a bool.
  Id operator<(auto other) const { return apply(core::Op::Less, other); }

 private:
  [[nodiscard]] Id operand(IndexValue other) const { return builder_->cast(other.id_, builder_->dtype(id_)); }
  [[nodiscard]] Id operand(std::int64_t other) const {
    return builder_->integer(builder_->dtype(id_), other);
  }
  [[nodiscard]] Id apply(core::Op op, auto other) const { return builder_->apply(op, id_, operand(other)); }
  [[nodiscard]] IndexValue index(core::Op op, auto other) const {
    return {*builder_, builder_->index(op, id_, operand(other))};
  }

  Builder* builder_ = nullptr;
  Id id_ = kNone;
};

}  // namespace phalanx::kernel::ir
