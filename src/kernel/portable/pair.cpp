#include "kernel/portable/pair.hpp"

#include "kernel/portable/float_bits.hpp"

namespace phalanx::kernel::portable {
namespace {

/// Each part has half the bits, so that products of parts are exact.
Pair halve(Term x) {
  const Term high = (x.as_unsigned() & (~std::uint64_t{0} << ((Format(x).fraction / 2) + 1))).as_float();
  return {high, pin(x - high)};
}

}  // namespace

Pair pair_like(Term x, const Table& table) {
  return {Operand(table.like(x)[0]).like(x), Operand(table.like(x)[1]).like(x)};
}

Pair exact_sum(Term a, Term b) {
  a = pin(a);
  b = pin(b);
  const Term high = pin(a + b);
  return {high, pin(b - pin(high - a))};
}

Pair exact_product(Term a, Term b) {
  a = pin(a);
  b = pin(b);
  const Term high = pin(a * b);
  if (a.target->options.fuses) return {high, pin(multiply_add(a, b, -high))};
  const Pair x = halve(a);
  const Pair y = halve(b);
  Term low = -high;
  for (const Term left : {x.high, x.low}) {
    for (const Term right : {y.high, y.low}) low = pin(multiply_add(left, right, low));
  }
  return {high, low};
}

Term residual(Term c, Term a, Term b) {
  if (a.target->options.fuses) return multiply_add(-a, b, c);
  const Pair product = exact_product(a, b);
  return pin(c - product.high) - product.low;
}

Pair operator+(Term a, Pair b) {
  const Pair sum = exact_sum(a, b.high);
  return {sum.high, sum.low + b.low};
}

Pair operator+(Pair a, Pair b) {
  const Pair sum = a.high + b;
  return {sum.high, sum.low + a.low};
}

Pair operator*(Term a, Pair b) {
  const Pair product = exact_product(a, b.high);
  return {product.high, multiply_add(a, b.low, product.low)};
}

Pair operator*(Pair a, Pair b) {
  const Pair product = a.high * b;
  return {product.high, multiply_add(a.low, b.high, product.low)};
}

}  // namespace phalanx::kernel::portable
