#include "kernel/portable/term.hpp"

#include <algorithm>
#include <cmath>

namespace phalanx::kernel::portable {
namespace {

using core::Op;

Term first_term(std::initializer_list<Operand> operands) {
  return *std::ranges::find_if(operands, &Operand::term)->term();
}

Term on_bits(Op of_bools, Op of_integers, Operand a, Operand b) {
  return primitive(first_term({a, b}).dtype() == DType::Bool ? of_bools : of_integers, a, b);
}

Term index(Op op, Term a, Term b) { return {a.target, a.target->builder.index(op, a.id, b.id)}; }

}  // namespace

Term Operand::like(Term other) const {
  if (term() != nullptr) return *term();
  const auto constant = [&](core::Bits bits) {
    return Term{other.target, other.target->builder.constant(other.dtype(), bits)};
  };
  const auto* integer = std::get_if<std::int64_t>(&value_);
  if (!core::is_floating(other.dtype())) {
    const auto bits = static_cast<core::Bits>(std::get<std::int64_t>(value_));
    return constant(other.width() == 64 ? bits : static_cast<std::uint32_t>(bits));
  }
  const double number = integer != nullptr ? static_cast<double>(*integer) : std::get<double>(value_);
  const Term result =
      constant(other.width() == 64 ? core::to_bits(number) : core::to_bits(static_cast<float>(number)));
  // A compiler may drop code that it knows to meet an infinity or NaN.
  return std::isfinite(number) ? result : (result.as_unsigned() ^ hidden_zero(result)).as_float();
}

Term primitive(Op op, Term a) { return {a.target, a.target->builder.apply(op, a.id)}; }

Term primitive(Op op, Operand a, Operand b) {
  const Term model = first_term({a, b});
  const Term left = a.like(model);
  return {model.target, model.target->builder.apply(op, left.id, b.like(model).id)};
}

Term operator-(Term a) { return core::is_unsigned(a.dtype()) ? 0 - a : primitive(Op::Negative, a); }
Term operator~(Term a) { return primitive(Op::Invert, a); }
Term operator!(Term a) { return primitive(Op::Not, a); }
Term operator+(Operand a, Operand b) { return primitive(Op::Add, a, b); }
Term operator-(Operand a, Operand b) { return primitive(Op::Subtract, a, b); }
Term operator*(Operand a, Operand b) { return primitive(Op::Multiply, a, b); }

Term operator/(Operand a, Operand b) {
  const Term model = first_term({a, b});
  if (core::is_floating(model.dtype())) return primitive(Op::Divide, a, b);
  return index(Op::FloorDivide, a.like(model), b.like(model));
}

Term operator%(Term a, Term b) { return index(Op::Remainder, a, b); }
Term operator&(Operand a, Operand b) { return on_bits(Op::And, Op::BitAnd, a, b); }
Term operator|(Operand a, Operand b) { return on_bits(Op::Or, Op::BitOr, a, b); }
Term operator^(Operand a, Operand b) { return on_bits(Op::NotEqual, Op::BitXor, a, b); }
Term operator<<(Operand a, Operand b) { return primitive(Op::ShiftLeft, a, b); }
Term operator>>(Operand a, Operand b) { return primitive(Op::ShiftRight, a, b); }
Term operator==(Operand a, Operand b) { return primitive(Op::Equal, a, b); }
Term operator!=(Operand a, Operand b) { return primitive(Op::NotEqual, a, b); }
Term operator<(Operand a, Operand b) { return primitive(Op::Less, a, b); }
Term operator<=(Operand a, Operand b) { return primitive(Op::LessEqual, a, b); }
Term operator>(Operand a, Operand b) { return primitive(Op::Greater, a, b); }
Term operator>=(Operand a, Operand b) { return primitive(Op::GreaterEqual, a, b); }

Term abs(Term a) { return primitive(Op::Abs, a); }
Term min(Operand a, Operand b) { return primitive(Op::Minimum, a, b); }
Term max(Operand a, Operand b) { return primitive(Op::Maximum, a, b); }
Term clamp(Term a, Operand low, Operand high) { return min(max(a, low), high); }

Term multiply_add(Operand a, Operand b, Operand c) {
  const Term model = first_term({a, b, c});
  return {model.target,
          model.target->builder.multiply_add(a.like(model).id, b.like(model).id, c.like(model).id)};
}

Term where(Term condition, Operand a, Operand b) {
  const Term model = first_term({a, b});
  return {model.target,
          model.target->builder.apply(Op::Where, condition.id, a.like(model).id, b.like(model).id)};
}

Term hidden_zero(Term a) {
  return Term{a.target, a.target->zero}.cast(a.width() == 32 ? DType::UInt32 : DType::UInt64);
}

// Two exclusive ors in a row would cancel.
Term pin(Term a) {
  return a.pinned ? a : Term{a.target, (a.as_unsigned() | hidden_zero(a)).as_float().id, true};
}

Term pin_apart(Term a) { return (a.as_unsigned() + hidden_zero(a)).as_float(); }

std::vector<Term> rarely(Term condition, std::initializer_list<Term> values,
                         std::initializer_list<Term> inputs,
                         const std::function<std::vector<Term>(std::span<const Term>)>& compute) {
  ir::Builder& builder = condition.target->builder;
  const auto each = [&](std::vector<Term> terms, ir::Id (ir::Builder::*make)(ir::Id)) {
    for (Term& term : terms) term = {term.target, (builder.*make)(term.id)};
    return terms;
  };
  const std::vector<Term> results = each(values, &ir::Builder::variable);
  // The builder would move out of the branch whatever did not start from a Get inside it.
  const std::vector<Term> copies = each(inputs, &ir::Builder::variable);
  builder.when(condition.id, [&] {
    const std::vector<Term> computed = compute(each(copies, &ir::Builder::get));
    for (std::size_t i = 0; i < results.size(); ++i) builder.set(results[i].id, computed[i].id);
  });
  return each(results, &ir::Builder::get);
}

}  // namespace phalanx::kernel::portable
