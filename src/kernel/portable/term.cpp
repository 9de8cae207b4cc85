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

Term hidden(Term constant) { return (constant.as_unsigned() ^ hidden_zero(constant)).as_float(); }

/// A float sum, difference or product as the multiply-add that has its bits.
Term as_multiply_add(Op op, Term a, Term b) {
  if (op == Op::Multiply) return multiply_add(a, b, hidden(Operand(-0.0).like(a)));
  return multiply_add(b, hidden(Operand(op == Op::Add ? 1 : -1).like(a)), a);
}

/// Whether the driver can know nothing of how a value was made.
bool is_opaque(const Target& target, ir::Id id) {
  const ir::Program& program = target.builder.so_far();
  const ir::Instruction& in = program[id];
  switch (in.code) {
    case ir::Code::Parameter: return true;
    case ir::Code::MultiplyAdd: return target.options.keeps_multiply_adds;
    // What a kernel stores, its driver may pass on to a load.
    case ir::Code::Load: {
      const ir::Buffer& buffer = program.buffers[static_cast<std::size_t>(in.number)];
      return !buffer.written && buffer.shared_size == 0;
    }
    case ir::Code::Element:
    case ir::Code::Bitcast: return is_opaque(target, in.args[0]);
    case ir::Code::Apply: {
      if (in.op == Op::BitOr) {
        const ir::Instruction& mask = program[in.args[1]];
        return (mask.casts() ? mask.args[0] : in.args[1]) == target.zero;
      }
      const bool of_half =
          in.casts() && (core::is_half(in.dtype) || core::is_half(program[in.args[0]].dtype));
      return of_half && is_opaque(target, in.args[0]);
    }
    default: return false;
  }
}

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
  return std::isfinite(number) ? result : hidden(result);
}

Term primitive(Op op, Term a) { return {a.target, a.target->builder.apply(op, a.id)}; }

Term primitive(Op op, Operand a, Operand b) {
  const Term model = first_term({a, b});
  const Term left = a.like(model);
  const Term right = b.like(model);
  if (model.target->options.keeps_multiply_adds && core::is_floating(model.dtype()) &&
      (op == Op::Add || op == Op::Subtract || op == Op::Multiply))
    return as_multiply_add(op, left, right);
  return {model.target, model.target->builder.apply(op, left.id, right.id)};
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
  if (is_opaque(*a.target, a.id)) return a;
  // Pinning a constant costs nothing in a loop.
  const ir::Instruction in = a.target->builder.so_far()[a.id];
  if (in.code == ir::Code::Apply && in.op == Op::Where && is_opaque(*a.target, in.args[1]) &&
      a.target->builder.so_far()[in.args[2]].code == ir::Code::Constant)
    return where({a.target, in.args[0]}, Term{a.target, in.args[1]}, pin({a.target, in.args[2]}));
  return (a.as_unsigned() | hidden_zero(a)).as_float();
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
