// The primitives of arithmetic.hpp as C++ operators, so that formulas read as formulas.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <span>
#include <variant>
#include <vector>

#include "kernel/portable/arithmetic.hpp"

namespace phalanx::kernel::portable {

/// A value in the program that is being built.
struct Term {
  const Target* target;
  ir::Id id;

  [[nodiscard]] DType dtype() const { return target->builder.dtype(id); }
  [[nodiscard]] int width() const { return 8 * static_cast<int>(itemsize(dtype())); }
  [[nodiscard]] Term cast(DType to) const { return {target, target->builder.cast(id, to)}; }
  [[nodiscard]] Term bitcast(DType to) const { return {target, target->builder.bitcast(id, to)}; }
  [[nodiscard]] Term as_unsigned() const { return bitcast(width() == 32 ? DType::UInt32 : DType::UInt64); }
  [[nodiscard]] Term as_signed() const { return bitcast(width() == 32 ? DType::Int32 : DType::Int64); }
  [[nodiscard]] Term as_float() const { return bitcast(width() == 32 ? DType::Float32 : DType::Float64); }
};

/// A term, or a number that takes the dtype of the term that it meets. Integers wrap to fit.
class Operand {
 public:
  Operand(Term term) : value_(term) {}
  Operand(double number) : value_(number) {}
  Operand(std::integral auto number) : value_(static_cast<std::int64_t>(number)) {}

  [[nodiscard]] const Term* term() const { return std::get_if<Term>(&value_); }
  [[nodiscard]] Term like(Term other) const;

 private:
  std::variant<Term, double, std::int64_t> value_;
};

Term primitive(core::Op op, Term a);
/// Here and below, at least one operand is a term.
Term primitive(core::Op op, Operand a, Operand b);

Term operator-(Term a);
Term operator~(Term a);
Term operator!(Term a);
Term operator+(Operand a, Operand b);
Term operator-(Operand a, Operand b);
Term operator*(Operand a, Operand b);
/// Of floats, the driver's division. Integers must be unsigned, and the divisor positive.
Term operator/(Operand a, Operand b);
Term operator%(Term a, Term b);
/// These three also take bools.
Term operator&(Operand a, Operand b);
Term operator|(Operand a, Operand b);
Term operator^(Operand a, Operand b);
Term operator<<(Operand a, Operand b);
Term operator>>(Operand a, Operand b);
Term operator==(Operand a, Operand b);
Term operator!=(Operand a, Operand b);
Term operator<(Operand a, Operand b);
Term operator<=(Operand a, Operand b);
Term operator>(Operand a, Operand b);
Term operator>=(Operand a, Operand b);

Term abs(Term a);
Term min(Operand a, Operand b);
Term max(Operand a, Operand b);
Term clamp(Term a, Operand low, Operand high);
Term multiply_add(Operand a, Operand b, Operand c);
Term where(Term condition, Operand a, Operand b);

/// The zero that the compiler cannot know, as an unsigned integer as wide as `a`.
Term hidden_zero(Term a);
/// The same float, but the driver cannot see how it was made, and so cannot fuse or simplify across it.
/// That costs an integer operation, unless it holds already.
Term pin(Term a);
/// Like `pin`, but the driver cannot tell that the two agree. It would take `x - x` for 0, and `x / x` for 1.
Term pin_apart(Term a);

/// Replaces `values` where `condition` holds. `compute` runs in a branch, if all that it makes derives from
/// the copies of `inputs` that it is given.
std::vector<Term> rarely(Term condition, std::initializer_list<Term> values,
                         std::initializer_list<Term> inputs,
                         const std::function<std::vector<Term>(std::span<const Term>)>& compute);

}  // namespace phalanx::kernel::portable
